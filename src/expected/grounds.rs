//! What stands behind a claim: how far its source is trusted, and what that source allows.

use std::sync::Arc;

use super::child::{Author, ExpectedChild, Extent, Provenance};
use super::excuse::NoExcuses;
use super::limits::Limits;
use super::origin::{LazyOrigin, Origin};
use super::trust::{FieldTrust, Trust};
use crate::object::Reason;

#[derive(Clone, Debug)]
pub(crate) struct Grounds {
    pub trust: FieldTrust,
    pub extent: Extent,
    pub provenance: Provenance,
    pub origin: LazyOrigin,
    pub limits: Limits,
    /// The evidence for a claim that does not come from a description of the child.
    pub evidence: Option<Reason>,
}

impl Grounds {
    pub(crate) fn of(child: &ExpectedChild) -> Self {
        Self {
            trust: child.trust.clone(),
            extent: child.extent,
            provenance: child.provenance.clone(),
            origin: child.origin.clone(),
            limits: child.limits.clone(),
            evidence: None,
        }
    }

    /// Whoever may write the resource chose the value, so a guess has no more rights than a record.
    pub(crate) fn of_guess(evidence: Reason) -> Self {
        Self {
            trust: FieldTrust::all(Trust::Guessed),
            extent: Extent::Nothing,
            provenance: Provenance {
                noun: "spec",
                file: String::new(),
                author: Author::ClusterWriter,
                excuses: Arc::new(NoExcuses),
            },
            origin: Origin::default().into(),
            limits: Limits::default(),
            evidence: Some(evidence),
        }
    }

    /// The trust in the source as a whole. A single value may have less.
    pub(crate) fn level(&self) -> Trust {
        self.trust.constants
    }
}
