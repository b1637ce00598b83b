//! What dry runs have shown about admission: values that the server stores differently from how they are sent.

use std::collections::HashMap;

use serde_json::Value;

use crate::expected::difference::Difference;
use crate::object::{Id, Path};

/// What was sent in a dry run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Admitted {
    Child(Id),
    /// A pod of this workload.
    PodOf(Id),
}

#[derive(Debug, Default)]
pub(crate) struct Rewrites(HashMap<Admitted, Vec<Rewrite>>);

#[derive(Debug)]
struct Rewrite {
    path: Path,
    sent: Option<Value>,
    stored: Option<Value>,
}

impl Rewrites {
    /// Notes what a dry run that repaired `difference` stored at its path.
    pub(crate) fn record(&mut self, admitted: &Admitted, difference: &Difference, stored: Option<&Value>) {
        let rewrites = self.0.entry(admitted.clone()).or_default();
        rewrites.retain(|known| known.path != difference.path);
        rewrites.push(Rewrite {
            path: difference.path.clone(),
            sent: difference.desired.clone(),
            stored: stored.cloned(),
        });
    }

    pub(crate) fn was_tried(&self, admitted: &Admitted, difference: &Difference) -> bool {
        let mut tried = self.0.get(admitted).into_iter().flatten();
        tried.any(|known| known.path == difference.path && known.sent == difference.desired)
    }

    /// Whether a dry run has shown that admission turns the desired value into exactly the live value.
    pub(crate) fn explains(&self, admitted: &Admitted, difference: &Difference) -> bool {
        self.0.get(admitted).into_iter().flatten().any(|known| {
            known.path == difference.path && known.sent == difference.desired && known.stored == difference.live
        })
    }
}
