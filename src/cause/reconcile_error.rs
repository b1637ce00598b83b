//! The operator keeps failing on this resource, for a reason that no other cause covers.
//!
//! Example: each attempt ends with `secrets "shop-login" not found`.

use derive_more::Display;

use super::complaints::{Complaint, Witness};
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use crate::convention::refusals;
use crate::object::Explanation;

#[derive(Debug, Display)]
#[display("The operator fails on this resource; {_0} says: {_1}")]
struct KeepsFailing(Witness, String);

impl Explanation for KeepsFailing {}

#[derive(Debug, Display)]
#[display("Mend what the error names, and the operator will try again")]
struct MendIt;

impl Explanation for MendIt {}

/// A report shows a failing condition already. A refusal by RBAC that is no cause has been mended since.
pub(super) fn find(inquiry: &Inquiry, complaints: &[Complaint]) -> Option<Cause> {
    let has_seen_rights = inquiry.operators.rights.is_some() && !inquiry.serving.is_empty();
    let mut lasting = complaints
        .iter()
        .filter(|complaint| complaint.witness != Witness::Condition && (complaint.is_repeated || inquiry.lags()));
    let complaint = lasting.find(|complaint| !has_seen_rights || refusals::forbidden(complaint.text).is_none())?;
    Some(Cause::new(
        CauseType::ReconcileError,
        None,
        KeepsFailing(complaint.witness, inquiry.quote(complaint.text)),
        MendIt,
    ))
}
