//! How many pods a change restarts. A pod that only comes or only goes, as in scaling, is not restarted.
//!
//! An operator may ask its pods before it replaces any, and no pod answers in the sandbox. So a changed template counts
//! as much as a pod that was seen to be replaced.

use std::collections::BTreeSet;

use super::state::State;
use crate::object::{Id, Object};
use crate::schema::{pod_spec, workload};

/// `child` is `None` for the pods that are children themselves.
pub(super) fn count(child: Option<&Id>, before: &State, after: &State) -> usize {
    let none = BTreeSet::new();
    let [old, new] = [before, after].map(|state| state.pods.get(&child.cloned()).unwrap_or(&none));
    let seen = old.difference(new).count().min(new.difference(old).count());
    let objects = child.and_then(|id| before.children.get(id).zip(after.children.get(id)));
    let implied = objects.map_or(0, |(earlier, later)| by_templates(earlier, later, old.len()));
    // In the middle of a rollout there are more pods than the workload is meant to have.
    if implied > 0 { implied } else { seen }
}

fn by_templates(before: &Object, after: &Object, running: usize) -> usize {
    let paths = pod_spec::template_paths(before);
    let changed = paths
        .iter()
        .filter(|path| path.get(after).is_some_and(|now| Some(now) != path.get(before)));
    let changed = changed.count();
    let never_rolls = after.id().is(&["ReplicaSet", "ReplicationController"]) || after["spec"]["paused"] == true;
    if changed == 0 || never_rolls {
        return 0;
    }
    // A pod set has a template for each pod.
    if paths.len() > 1 {
        return changed.min(running);
    }
    let kept = after["spec"]["replicas"]
        .as_u64()
        .map_or(running, |wanted| running.min(wanted as usize));
    kept.saturating_sub(workload::partition(after).unsigned_abs() as usize)
}
