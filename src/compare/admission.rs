//! What dry runs have shown about admission: values that the server stores differently from how they are sent.

use std::collections::HashMap;

use serde_json::Value;

use super::fields::Difference;
use crate::object::{Id, Path};

#[derive(Debug, Default)]
pub struct Rewrites(HashMap<(Id, bool), Vec<Rewrite>>);

#[derive(Debug)]
struct Rewrite {
    path: Path,
    sent: Option<Value>,
    stored: Option<Value>,
}

impl Rewrites {
    /// Notes what a dry run that repaired `difference` stored at its path. `in_pods` is for the pods of the workload `id`.
    pub fn record(&mut self, id: &Id, in_pods: bool, difference: &Difference, stored: Option<&Value>) {
        let rewrites = self.0.entry((id.clone(), in_pods)).or_default();
        rewrites.retain(|known| known.path != difference.path);
        rewrites.push(Rewrite {
            path: difference.path.clone(),
            sent: difference.desired.clone(),
            stored: stored.cloned(),
        });
    }

    /// Whether the live value is just what the desired one becomes.
    pub fn explains(&self, id: &Id, in_pods: bool, difference: &Difference) -> bool {
        let is_match = |known: &Rewrite| {
            known.path == difference.path && known.sent == difference.desired && known.stored == difference.live
        };
        !self.0.is_empty() && self.0.get(&(id.clone(), in_pods)).is_some_and(|rewrites| rewrites.iter().any(is_match))
    }
}
