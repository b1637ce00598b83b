//! What a filter may look at.

use serde_json::Value;

use crate::children::writers::Role;
use crate::diff::cause::DriftKind;
use crate::diff::compared::Compared;
use crate::diff::subject::Subject;
use crate::expected::child::Extent;
use crate::expected::excuse::{Case, Certainty};
use crate::expected::grounds::Grounds;

/// One claim about a field, as far as it has been judged.
pub(in crate::diff) struct Trial<'a> {
    pub case: Case<'a>,
    pub kind: DriftKind,
    pub grounds: &'a Grounds,
    /// How sure the claim's source is.
    pub claimed: &'a Certainty,
    /// Whether an earlier filter has doubted the claim.
    pub is_doubted: bool,
    pub child: &'a Compared,
    pub subject: &'a Subject<'a>,
    /// The live and the desired content, in which rules look for list items.
    pub both_sides: [&'a Value; 2],
}

impl Trial<'_> {
    /// Whether a person wrote the live value, and no description gives the desired value. The hand edit is then
    /// reported by itself, and the guess only says which value could be put back.
    pub(in crate::diff) fn is_guess_at_hand_edit(&self) -> bool {
        self.grounds.extent == Extent::Nothing && self.case.role() == Some(Role::Person)
    }
}
