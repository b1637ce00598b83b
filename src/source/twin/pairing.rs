//! Pairs a twin's child whose name is made up, or holds a uid or a hash, with its live counterpart.
//!
//! Example: the twin has `check-7f2bd5c8`, and the cluster has `check-9e41aa07` in its place.

use crate::convention::{names, spec_edits};
use crate::infer::sample::{Sample, SampleChild};
use crate::object::Object;
use crate::object::id::Id;
use crate::object::store::Store;
use crate::twin::stability;

pub(super) struct Pairing<'a> {
    pub sample: &'a Sample,
    pub resource: &'a Object,
    /// The live children that the twin does not have under the same name.
    pub others: Vec<&'a Id>,
    pub store: &'a Store,
    pub is_preview: bool,
}

impl Pairing<'_> {
    /// Whether the child's name is made up, so that a live child of another name may be its counterpart.
    pub(crate) fn is_made_up(&self, child: &SampleChild) -> bool {
        if stability::has_unstable_name(&child.object) {
            return true;
        }
        if is_named_after_content(child) {
            let is_absent = self.store.get(child.id()).is_absent();
            return is_absent
                && self
                    .counterparts(child)
                    .iter()
                    .any(|live| !self.is_outdated(live, child));
        }
        child.generated_stem(&self.sample.resource).is_some() || self.pattern(child.id()).is_some()
    }

    /// Whether the spec has changed since the live ConfigMap was made. The twin's ConfigMap is then its next version,
    /// and not its counterpart.
    fn is_outdated(&self, live: &Object, child: &SampleChild) -> bool {
        let is_spec_newer = self.is_preview || spec_edits::last_edit(self.resource) > live.created();
        live.id().is(&["ConfigMap"]) && is_spec_newer && live["data"] != child.object["data"]
    }

    pub(crate) fn counterparts(&self, child: &SampleChild) -> Vec<Object> {
        let id = child.id();
        let pattern = self.pattern(id);
        let counterparts = self.others.iter().filter(|other| match pattern {
            Some(_) => other.kind == id.kind && other.namespace == id.namespace && self.pattern(other) == pattern,
            None => names::is_same_series(id, other),
        });
        let found = counterparts.filter_map(|other| self.store.get(other).found());
        // Of several versions, only the newest is meant to follow the spec.
        if is_named_after_content(child) {
            found.max_by_key(Object::created).into_iter().collect()
        } else {
            found.collect()
        }
    }

    fn pattern(&self, id: &Id) -> Option<String> {
        names::name_pattern(&id.name, self.resource.name())
    }
}

fn is_named_after_content(child: &SampleChild) -> bool {
    names::is_versioned(&child.object) && !child.id().is(&["Pod"])
}
