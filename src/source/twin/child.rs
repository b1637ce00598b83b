//! What is expected of a live child, from its counterpart in a twin.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::excuses::{TwinExcuses, Weakness};
use super::made_up::MadeUp;
use super::trace::Tracer;
use crate::convention::health::Health;
use crate::convention::{health, roles};
use crate::expected::child::{Author, ExpectedChild, Provenance};
use crate::expected::trust::{FieldTrust, Trust};
use crate::infer::sample::{Sample, SampleChild};
use crate::object::edit::{self, Edit};
use crate::object::withheld::{MASK, Withheld};
use crate::object::{Id, Json, Object, Path, Segment};
use crate::schema::normal;
use crate::source::from_sample::{self, Description};
use crate::twin::Twin;

/// One resource's twin, beside the live resource.
pub(super) struct Model<'a> {
    pub sample: &'a Sample,
    pub resource: &'a Object,
    /// Traces values to the twin's own resource.
    pub tracer: Tracer<'a>,
    /// Traces values to each of the other resources that the operator reads.
    pub related: Vec<Tracer<'a>>,
    pub is_preview: bool,
    pub made_up: MadeUp<'a>,
    pub has_finished: bool,
    pub weakness: Option<Weakness>,
    pub twin: &'a Twin,
    /// The objects that any pod refers to, or `None` if there are no pods.
    pub used: Option<HashSet<Id>>,
}

impl Model<'_> {
    pub(crate) fn expected(&self, id: &Id, child: &SampleChild) -> ExpectedChild {
        let built_for = &self.sample.resource;
        let content = self.content(child);
        let withheld = Withheld::wherever_masked(&content);
        let has_gaps = !withheld.is_empty() || id != child.id() || id.is(&["Secret"]);
        let set_up = Withheld::matching(&content, |path, text| {
            holds_settings(path)
                && text
                    .lines()
                    .chain([path.parent().to_string().as_str()])
                    .any(roles::is_for_set_up)
        });
        let mut exceptions: Vec<(Path, Trust)> = set_up
            .paths()
            .iter()
            .map(|path| (path.clone(), Trust::Guessed))
            .collect();
        // An operator fills in a child's `data` as the system comes up, so an unfinished twin may lack some.
        if !self.has_finished {
            exceptions.push((Path::dotted("data"), Trust::Guessed));
        }
        let is_unused = self
            .used
            .as_ref()
            .is_some_and(|used| !used.contains(id) && !used.contains(child.id()));
        let record = &self.twin.build;
        let added = record.added_by_updates.iter().filter(|field| field.kind == id.kind);
        let moves = record
            .moves
            .iter()
            .filter(|moved| moved.resource == *built_for.id() && moved.object == *child.id());
        let excuses = TwinExcuses {
            built: child.object.clone(),
            content: normal::with_defaults(&child.shape, &content),
            operator: child.operator.clone(),
            built_for: built_for.clone(),
            is_settled: health::of(self.resource) <= Some(Health::Healthy),
            related: self
                .related
                .iter()
                .map(|other| (other.resource.clone(), other.origin(child, &content)))
                .collect(),
            is_preview: self.is_preview,
            has_finished: self.has_finished,
            weakness: self.weakness.clone(),
            is_own_state: id.is(&["ConfigMap", "Secret"]) && is_unused,
            had_placeholders: self.twin.had_placeholders(built_for),
            was_waiting: self.twin.waited_for(built_for).is_some(),
            added_by_updates: added.map(|field| field.path.clone()).collect(),
            webhooks: record.webhooks.clone(),
            moves: moves.cloned().collect(),
        };
        let origin = self.tracer.origin(child, &content);
        let content = normal::without_defaults(&child.shape, &content);
        let trust = FieldTrust {
            exceptions,
            withheld,
            ..FieldTrust::all(Trust::Rebuilt)
        };
        let provenance = Provenance {
            noun: "twin",
            file: String::new(),
            author: Author::User,
            excuses: Arc::new(excuses),
        };
        let description = Description {
            content,
            has_gaps,
            trust,
            provenance,
        };
        ExpectedChild {
            origin: origin.into(),
            ..from_sample::expected_child(id, child, built_for, description)
        }
    }

    /// What the operator wrote, with all that is secret or made up masked.
    fn content(&self, child: &SampleChild) -> Value {
        let built_for = &self.sample.resource;
        let mut content = child.unedited();
        self.made_up.mask(&mut content);
        let mut edits = chosen_addresses(child, &built_for["spec"]);
        // A child can be created without its hashes and stamps, and the operator adds them again.
        for place in ["metadata.labels", "metadata.annotations"].map(Path::dotted) {
            let masked = place
                .get(&content)
                .unwrap_or_default()
                .entries()
                .filter(|(_, value)| value.text().contains(MASK));
            edits.extend(masked.map(|(key, _)| Edit::Remove(place.field(key))));
        }
        if child.id().is(&["PersistentVolumeClaim"]) {
            edits.push(Edit::Remove(Path::dotted("spec.volumeName")));
        }
        edit::apply(&content, &edits)
    }
}

/// A Service's address and node ports are the server's choice, unless the spec gives them.
fn chosen_addresses(child: &SampleChild, spec: &Value) -> Vec<Edit> {
    let ports = (0..child.object["spec"]["ports"].items().len())
        .map(|index| Path::dotted("spec.ports").join(Segment::Index(index)).field("nodePort"));
    let mut edits = Vec::new();
    for path in ports.chain([Path::dotted("spec.clusterIP")]) {
        if let Some(value) = path.get(&child.object).filter(|value| spec.scalars().contains(value)) {
            edits.push(Edit::Set(path, value.clone()));
        }
    }
    edits
}

fn holds_settings(path: &Path) -> bool {
    path.is_under("data")
        || ["env", "args"]
            .iter()
            .any(|list| path.0.contains(&Segment::Field((*list).into())))
}
