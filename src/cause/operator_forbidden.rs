//! The server refuses one of the operator's requests, and its RBAC bears that out.
//!
//! Example: a new release reads disruption budgets, and its ClusterRole is still that of the old release.

use derive_more::Display;

use super::complaints::{Complaint, Witness};
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use crate::convention::refusals::{self, Forbidden};
use crate::object::{Explanation, Id};
use crate::operator::rights::{Access, Account};

/// A cache that cannot fill says so at least once a minute, so only the end of a log is searched for that.
const LAST_ERRORS: usize = 20;

#[derive(Debug, Display)]
#[display("The operator is forbidden: {account} may not {request}, and no role allows it; {witness} says: {quote}")]
struct OperatorIsForbidden {
    account: Account,
    request: String,
    witness: Witness,
    quote: String,
}

impl Explanation for OperatorIsForbidden {}

#[derive(Debug, Display)]
#[display("Allow it to {_0}, as with a rule in {_1}")]
struct AddRule(String, Id);

impl Explanation for AddRule {}

pub(super) fn find(inquiry: &Inquiry, complaints: &[Complaint]) -> Vec<Cause> {
    let mut texts: Vec<(&str, Witness)> = complaints
        .iter()
        .map(|complaint| (complaint.text, complaint.witness))
        .collect();
    // A cache that may not be filled, or a Lease that may not be taken, holds every resource up and names none.
    if inquiry.lags() || (inquiry.subject.has_drift && !inquiry.is_settled()) {
        for log in inquiry.serving.iter().flat_map(|(_, logs)| *logs) {
            let errors = log.lines.iter().rev().filter(|line| line.is_error).take(LAST_ERRORS);
            let of_caches = errors.filter(|line| {
                refusals::forbidden(&line.message)
                    .is_some_and(|refusal| ["list", "watch"].contains(&refusal.verb) || refusal.resource == "leases")
            });
            texts.extend(of_caches.map(|line| (line.message.as_str(), Witness::Log)));
        }
    }
    Vec::from_iter(
        texts
            .into_iter()
            .find_map(|(text, witness)| cause(inquiry, text, witness)),
    )
}

/// `None` if the text has no refusal of this operator, or if the right has been granted since.
fn cause(inquiry: &Inquiry, text: &str, witness: Witness) -> Option<Cause> {
    if refusals::is_escalation(text) {
        let (install, _) = inquiry.serving.first()?;
        let request = "hold the rights that it gives to others".to_owned();
        let message = OperatorIsForbidden {
            account: install.account.clone(),
            request: "grant rights that it lacks".into(),
            witness,
            quote: inquiry.quote(text),
        };
        return Some(Cause::new(
            CauseType::OperatorForbidden,
            Some(install.id()),
            message,
            AddRule(request, install.role.clone()),
        ));
    }
    // An Event is only a record, and nothing waits for it.
    let Forbidden {
        user,
        verb,
        resource,
        group,
        namespace,
    } = refusals::forbidden(text).filter(|refusal| refusal.resource != "events")?;
    let account = Account::of_user(user)?;
    let install = inquiry
        .operators
        .installs
        .iter()
        .find(|install| install.account == account)?;
    if inquiry.operators.rights.as_ref()?.may_allow(
        &account,
        &Access {
            verb,
            group,
            resource,
            namespace,
        },
    ) {
        return None;
    }
    let kind = if group.is_empty() {
        resource.into()
    } else {
        format!("{resource}.{group}")
    };
    let place = if namespace.is_empty() {
        "across the cluster".into()
    } else {
        format!("in namespace {namespace}")
    };
    let request = inquiry.quote(&format!("{verb} {kind} {place}"));
    let next = AddRule(request.clone(), install.role.clone());
    let message = OperatorIsForbidden {
        account,
        request,
        witness,
        quote: inquiry.quote(text),
    };
    Some(Cause::new(
        CauseType::OperatorForbidden,
        Some(install.id()),
        message,
        next,
    ))
}
