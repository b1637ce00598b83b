//! Writing to the custom resource itself: a nudge, a patch of its status, or the release of a manager's status.

use super::fix::{Fix, Refusal, Repair};
use crate::check::checked::Checked;
use crate::expected::limits::ResourceWrite;
use crate::object::managed_fields::Entry;

/// Why a source forbids this write, if one does.
pub(crate) fn forbidden(write: ResourceWrite, checked: &Checked) -> Option<Refusal> {
    let (_, reason) = checked.restraints.forbidden.iter().find(|(known, _)| *known == write)?;
    Some(Refusal::Stated(reason.clone()))
}

pub(crate) fn why_not_write(write: ResourceWrite, checked: &Checked) -> Option<Refusal> {
    checked
        .hold()
        .cloned()
        .map(Refusal::Held)
        .or_else(|| forbidden(write, checked))
}

/// Decides on releasing a stale condition. `current_conditions` are the conditions of the same owners that are not
/// stale.
pub(crate) fn release(owners: &[Entry], current_conditions: &[String], checked: &Checked) -> Fix {
    let owner = match owners {
        [] => return Fix::Refused(Refusal::NoManager),
        [owner] => owner,
        _ => return Fix::Refused(Refusal::SeveralManagers),
    };
    let mut refusal = why_not_release(owner, checked);
    if refusal.is_none() && !current_conditions.is_empty() {
        refusal = Some(Refusal::OwnsCurrentConditions(owner.manager.clone()));
    }
    let refusal = refusal.or_else(|| forbidden(ResourceWrite::Status, checked));
    Fix::new(Repair::ReleaseStatus(owner.manager.clone()), refusal, None)
}

/// Why an empty apply under this entry's name would not clear just its conditions.
pub(crate) fn why_not_release(entry: &Entry, checked: &Checked) -> Option<Refusal> {
    let manager = entry.manager.clone();
    if entry.owns_conditions_as_one(&checked.resource) {
        Some(Refusal::AtomicConditions(manager))
    } else if !entry.applies {
        Some(Refusal::NotApplied(manager))
    } else if !entry.is_on_status() {
        Some(Refusal::NoStatusSubresource(manager))
    } else {
        None
    }
}
