//! A child as a record describes it.

use std::sync::Arc;

use derive_more::Display;
use serde_json::Value;

use crate::expected::child::{Author, ExpectedChild, Extent, OwnerLink, Provenance};
use crate::expected::difference::Mismatch;
use crate::expected::excuse::{Case, Excuse, Excuses};
use crate::expected::expectations::{Basis, Expectations};
use crate::expected::hold;
use crate::expected::trust::{FieldTrust, Trust};
use crate::object::{Explanation, Id};

pub(crate) fn add_child(answer: &mut Expectations, id: Id, object: Value, owner: OwnerLink) -> &mut ExpectedChild {
    let provenance = Provenance {
        noun: "record",
        file: String::new(),
        author: Author::ClusterWriter,
        excuses: Arc::new(RecordExcuses),
    };
    let mut child = ExpectedChild::new(id, object, Extent::Whole, FieldTrust::all(Trust::Recorded), provenance);
    child.habits.owner = owner;
    child.hold = hold::by_marker(&child.object);
    answer.coverage.basis = Basis::Record;
    answer.children.push_mut(child)
}

#[derive(Debug, Display)]
#[display("the operator wrote this and it depends on no spec field; what was last applied may be out of date")]
struct RecordMayBeOlder;

impl Explanation for RecordMayBeOlder {}

/// A value that the operator itself wrote is not drift. An absent field is still drift: the operator renews the record
/// with each write, so it wants every field in the record.
#[derive(Debug)]
struct RecordExcuses;

impl Excuses for RecordExcuses {
    fn difference(&self, case: &Case) -> Option<Excuse> {
        if !case.is_operators_doing() {
            return None;
        }
        // Operators routinely add to what they record, as Flux adds its labels to a chart's objects.
        match case.difference.mismatch {
            Mismatch::Extra => Some(Excuse::routine(RecordMayBeOlder)),
            Mismatch::Value | Mismatch::Order => Some(Excuse::notable(RecordMayBeOlder)),
        }
    }
}
