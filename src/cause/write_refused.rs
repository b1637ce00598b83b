//! The server or a webhook refuses one of the operator's writes.
//!
//! Example: a new storage class would change a StatefulSet's claim templates, which are immutable.

use derive_more::Display;

use super::complaints::{Complaint, Witness};
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use crate::convention::refusals::{self, Refusal};
use crate::object::{Explanation, Id};

#[derive(Debug, Display)]
#[display("The operator's write{target} is refused; {witness} says: {quote}")]
struct WriteIsRefused {
    target: String,
    witness: Witness,
    quote: String,
}

impl Explanation for WriteIsRefused {}

#[derive(Debug, Display)]
enum LetItWrite {
    #[display(
        "Put back the spec field that would change the immutable field, or re-create the child in the way that the operator documents"
    )]
    PutBack,
    #[display("Raise the namespace's quota, or ask for less")]
    RaiseQuota,
    #[display("Change the spec so that the policy allows it, or exempt the operator from the policy")]
    MeetPolicy,
    #[display("Bring the webhook back, or remove its configuration if it is no longer installed")]
    MendWebhook,
    #[display("Correct the spec field that the refused value comes from")]
    CorrectSpec,
}

impl Explanation for LetItWrite {}

pub(super) fn find(inquiry: &Inquiry, complaints: &[Complaint]) -> Vec<Cause> {
    let mut lasting = complaints
        .iter()
        .filter(|complaint| complaint.is_repeated || inquiry.has_symptom);
    let Some((complaint, refusal)) =
        lasting.find_map(|complaint| Some((complaint, refusals::refusal(complaint.text)?)))
    else {
        return Vec::new();
    };
    let next = match refusal {
        Refusal::Immutable => LetItWrite::PutBack,
        Refusal::Quota => LetItWrite::RaiseQuota,
        Refusal::Policy => LetItWrite::MeetPolicy,
        Refusal::WebhookDown => LetItWrite::MendWebhook,
        Refusal::Invalid => LetItWrite::CorrectSpec,
    };
    let object = refused_object(inquiry, complaint.text);
    let target = object
        .as_ref()
        .map(|id| format!(" of {}", id.within(inquiry.resource.namespace())))
        .unwrap_or_default();
    let message = WriteIsRefused {
        target,
        witness: complaint.witness,
        quote: inquiry.quote(complaint.text),
    };
    vec![Cause::new(CauseType::WriteRefused, object.as_ref(), message, next)]
}

/// The object may not exist, if it is its creation that is refused.
fn refused_object(inquiry: &Inquiry, text: &str) -> Option<Id> {
    let (word, name) = refusals::subject(text)?;
    let kind = inquiry
        .store
        .catalog
        .kinds
        .iter()
        .find(|kind| kind.kind == word || kind.plural == word)?;
    let known = inquiry
        .subject
        .children
        .iter()
        .find(|child| child.kind == kind.kind && child.name == name);
    let namespace = if kind.namespaced {
        inquiry.resource.namespace()
    } else {
        ""
    };
    Some(
        known
            .cloned()
            .unwrap_or_else(|| Id::new(&kind.api_version, &kind.kind, namespace, &inquiry.quote(name))),
    )
}
