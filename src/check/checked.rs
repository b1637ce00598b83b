//! One resource after every check has run.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::verdict::Verdict;
use crate::convention::activity::Activity;
use crate::diff::compared::Compared;
use crate::expected::expectations::Restraints;
use crate::expected::hold::Hold;
use crate::expected::mistake::Mistake;
use crate::mask::Masker;
use crate::object::unread::Unchecked;
use crate::object::{Id, Object, Path, Reason};

/// A verdict, with the unmasked objects that a plan is made from.
#[derive(Debug)]
pub(crate) struct Checked {
    pub verdict: Verdict,
    pub resource: Object,
    pub children: Vec<Compared>,
    /// Every child, compared or not.
    pub child_ids: Vec<Id>,
    /// The children of the resource's nested resources, as pairs of parent and child.
    pub nested: Vec<(Id, Id)>,
    /// The live children and grandchildren that keep pods running.
    pub workloads: Vec<Object>,
    /// What the status shows of the operator. The status is read only if there is something to repair.
    pub activity: Activity,
    /// The absent objects that a repaired pod template would newly need.
    pub absent_needs: Vec<Id>,
    /// The spec fields that may have changed, and that no source can tie to a child.
    pub unaccounted: Vec<Path>,
    pub restraints: Restraints,
    /// Whether a person has written down which children the resource has, so that a search for others is optional.
    pub has_written_profile: bool,
    pub failing_conditions: Vec<Reason>,
    pub unchecked: Vec<Unchecked>,
    pub mistakes: Vec<Mistake>,
    pub masker: Masker,
    /// The target of each child for which one has been asked.
    pub(super) targets: Mutex<HashMap<Id, Arc<Value>>>,
}

impl Checked {
    pub(crate) fn child(&self, id: &Id) -> Option<&Compared> {
        self.children.iter().find(|child| child.id() == id)
    }

    /// The [`Compared::target`] of one of the `children`. Each of a child's findings needs it, so it is made only once.
    pub(crate) fn target(&self, child: &Compared) -> Arc<Value> {
        let mut targets = self.targets.lock();
        let target = targets.entry(child.id().clone());
        target.or_insert_with(|| Arc::new(child.target())).clone()
    }

    /// The resource, its children, and whatever else a report of it names.
    pub(crate) fn family(&self) -> impl Iterator<Item = &Id> {
        let suspected = self
            .verdict
            .suspicions
            .iter()
            .map(|suspicion| &suspicion.finding.object);
        self.child_ids.iter().chain(suspected).chain([&self.verdict.id])
    }

    /// The live objects that may hold a pod's spec.
    pub(crate) fn pod_holders(&self) -> Vec<Object> {
        self.children
            .iter()
            .filter_map(|child| child.live.clone())
            .chain(self.workloads.iter().cloned())
            .collect()
    }

    /// Why the resource as a whole is left alone.
    pub(crate) fn hold(&self) -> Option<&Hold> {
        self.restraints.holds.first()
    }

    /// Keeps only what a report needs. A fleet would not fit in memory with all of its objects parsed.
    pub(crate) fn forget_objects(&mut self) {
        // The report says which of these children need `--restart-pods`.
        self.children.retain(|child| !child.pods.outdated.is_empty());
        self.children.shrink_to_fit();
        self.workloads = Vec::new();
        self.targets = Mutex::default();
        self.resource = self.resource.emptied();
        self.masker = Masker::default();
    }
}
