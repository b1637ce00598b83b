//! A twin that was read from a file.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::children::builder::build_index;
use crate::children::index::ChildIndex;
use crate::children::reach::Reach;
use crate::convention::activity;
use crate::convention::people::People;
use crate::files::snapshot::BuildRecord;
use crate::infer::sample::Sample;
use crate::mask::withholder::Withholder;
use crate::object::store::Store;
use crate::object::{Id, Object};
use crate::schema::Shapes;

/// The objects of one twin file. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Twin {
    pub file: String,
    pub build: BuildRecord,
    pub store: Arc<Store>,
    pub index: Arc<ChildIndex>,
}

impl Twin {
    pub(crate) fn new(file: String, store: Store, build: BuildRecord, people: &People) -> Self {
        Self {
            file,
            build,
            index: Arc::new(build_index(&store, &Reach::default(), people)),
            store: Arc::new(store),
        }
    }

    /// Whether the operator had done all that it meant to for this copy.
    pub(crate) fn has_finished(&self, copy: &Object) -> bool {
        let is_cut_short = if self.build.waiting.is_empty() {
            self.build.finished == Some(false)
        } else {
            self.waited_for(copy).is_some()
        };
        !is_cut_short && activity::of(copy, || false).shows_no_work()
    }

    /// What the operator was still waiting for in the sandbox, if it had not finished this copy.
    pub(crate) fn waited_for(&self, copy: &Object) -> Option<&str> {
        let waiting = self
            .build
            .waiting
            .iter()
            .find(|waiting| waiting.resource == *copy.id())?;
        Some(&waiting.reason)
    }

    /// Whether a sandbox lacked the real values of this copy's Secrets.
    pub(crate) fn had_placeholders(&self, copy: &Object) -> bool {
        self.build.with_placeholders.contains(copy.id())
    }

    /// Every resource in the twin, sorted.
    pub(crate) fn resources(&self) -> Vec<Object> {
        let ids: BTreeSet<&Id> = self.index.resources().collect();
        ids.into_iter().filter_map(|id| self.store.get(id).found()).collect()
    }

    /// What the operator built for one of the twin's resources. A plain dump has Secret values, which are withheld
    /// here.
    pub(crate) fn sample(&self, resource: &Object, shapes: &Shapes, live: &Store, people: &People) -> Sample {
        let children = self.read(self.index.children(resource).into_iter().map(|child| child.id.clone()));
        let secrets = self.read(self.index.secrets_of(resource, &children));
        let withholder = Withholder::new(resource, children.iter().chain(&secrets));
        let children = children.iter().map(|child| withholder.object(child)).collect();
        let sample = Sample::new(withholder.object(resource), children, shapes, live, people);
        Sample {
            may_be_partial: true,
            ..sample
        }
    }

    fn read(&self, ids: impl IntoIterator<Item = Id>) -> Vec<Object> {
        ids.into_iter().filter_map(|id| self.store.get(&id).found()).collect()
    }
}
