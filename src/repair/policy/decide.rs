//! The one function that says whether a write may be made.

use serde_json::Value;

use super::fix::{Fix, Gate, Refusal, Repair, Risk};
use super::undo::SinceRepair;
use super::{advice, causes, child, removal, resource, undo};
use crate::check::checked::Checked;
use crate::check::finding::Finding;
use crate::check::remedy::{Detected, Remedy};
use crate::diff::compared::Compared;
use crate::expected::child::ExpectedChild;
use crate::expected::hold::Hold;
use crate::expected::limits::ResourceWrite;
use crate::object::managed_fields::Entry;
use crate::object::{Id, Object, Path};
use crate::repair::record::Record;

/// A write that someone has in mind, with the facts that bear on it.
pub(crate) enum Proposal<'a> {
    /// Whatever would make this finding go away.
    Remedy(&'a Detected, &'a Checked),
    /// Suggesting the command for a repair that has been allowed.
    Suggest(&'a Finding, &'a Fix, &'a Checked),
    /// Writing the spec's value where it is only suspected to belong, once `--only` has named that field.
    Confirm(&'a Finding, &'a Checked),
    /// Evicting a workload's pods, once its template is right.
    RestartPods(&'a Compared),
    /// Deleting a child and creating it anew, since the server will not change it in place.
    Recreate(&'a ExpectedChild),
    /// Deleting an object, along with a dependent that the garbage collector would then delete too.
    DeleteWith(&'a Id),
    /// Writing to the custom resource itself.
    WriteResource(ResourceWrite, &'a Checked),
    /// An empty apply to the status under this entry's name, as `--release-status` asks.
    ReleaseStatus(&'a Entry, &'a Checked),
    RemoveFinalizer {
        name: &'a str,
        object: &'a Id,
        checked: &'a Checked,
    },
    /// Reversing a write at all. `now` is the object as it is, and `hold` is a hold on the object or on its resource.
    Undo {
        record: &'a Record,
        now: Option<&'a Object>,
        hold: Option<&'a Hold>,
    },
    /// Putting back any of the fields that a repair changed.
    UndoChange { record: &'a Record, now: &'a Object },
    /// Putting one changed field back, which would turn `now` into `target`.
    UndoField {
        record: &'a Record,
        now: &'a Object,
        target: &'a Value,
        field: SinceRepair,
    },
    /// Deleting what a repair created. `changed` is a field that someone has changed since.
    UndoCreate {
        record: &'a Record,
        now: &'a Object,
        changed: Option<&'a Path>,
    },
}

pub(crate) fn decide(proposal: Proposal) -> Fix {
    let (repair, refusal) = match proposal {
        Proposal::Remedy(detected, checked) => {
            let fix = unless_accepted(&detected.finding, for_remedy(detected, checked));
            return causes::heed(&detected.finding, fix, checked);
        }
        Proposal::Suggest(finding, fix, checked) => {
            return match advice::why_not_suggest(finding, fix, checked) {
                Some(risk) => Fix::Refused(Refusal::NotAdvised(risk)),
                None => fix.clone(),
            };
        }
        Proposal::Confirm(finding, checked) => {
            return child::confirm(finding, checked).unwrap_or(Fix::Refused(Refusal::NoDesiredValue));
        }
        Proposal::RestartPods(compared) => (Repair::RestartPods, child::why_not_restart(compared)),
        Proposal::Recreate(expected) => (Repair::Recreate, child::why_not_recreate(expected)),
        Proposal::DeleteWith(dependent) => (Repair::Prune, removal::why_not_cascade(dependent)),
        Proposal::WriteResource(write, checked) => (Repair::InPlace, resource::why_not_write(write, checked)),
        Proposal::ReleaseStatus(entry, checked) => {
            let refusal = resource::why_not_release(entry, checked)
                .or_else(|| resource::why_not_write(ResourceWrite::Status, checked));
            (Repair::ReleaseStatus(entry.manager.clone()), refusal)
        }
        Proposal::RemoveFinalizer { name, object, checked } => {
            let refusal =
                removal::why_not_remove(name, object).or_else(|| removal::finalizers_forbidden(object, checked));
            (Repair::RemoveFinalizers(vec![name.into()]), refusal)
        }
        Proposal::Undo { record, now, hold } => (Repair::InPlace, undo::why_not_undo(record, now, hold)),
        Proposal::UndoChange { record, now } => (Repair::InPlace, undo::why_not_revert(record, now)),
        Proposal::UndoField {
            record,
            now,
            target,
            field,
        } => (Repair::InPlace, undo::why_not_put_back(record, now, target, field)),
        Proposal::UndoCreate { record, now, changed } => (Repair::Prune, undo::why_not_delete(record, now, changed)),
    };
    Fix::new(repair, refusal, None)
}

/// Requires `--only` for a secret value that may have been accepted. Any write to the object ends such an acceptance,
/// even a write by `fix` to another field.
fn unless_accepted(finding: &Finding, fix: Fix) -> Fix {
    match fix {
        Fix::Automatic(repair) if finding.may_be_accepted => Fix::OptIn(
            repair,
            Gate {
                object: finding.object.clone(),
                field: Some(finding.path.clone()),
                risk: Risk::WasAccepted,
            },
        ),
        other => other,
    }
}

fn for_remedy(Detected { finding, remedy }: &Detected, checked: &Checked) -> Fix {
    let for_child = |decide: &dyn Fn(&Compared) -> Fix| {
        checked
            .child(&finding.object)
            .map_or(Fix::Refused(Refusal::NoDesiredValue), decide)
    };
    match remedy {
        Remedy::Create => for_child(&|compared| child::create(compared, checked)),
        Remedy::EditChild(difference) => for_child(&|compared| child::edit(finding, difference, compared, checked)),
        Remedy::PutBack(difference, to) => {
            for_child(&|compared| child::put_back(finding, difference, *to, compared, checked))
        }
        Remedy::Restore => Fix::Refused(Refusal::OnlyNameKnown),
        Remedy::RestartPods => for_child(&|compared| child::restart(&finding.path, compared, checked)),
        Remedy::EditStatus(_) => Fix::new(
            Repair::InPlace,
            resource::forbidden(ResourceWrite::Status, checked),
            None,
        ),
        Remedy::ReleaseCondition {
            owners,
            current_conditions,
        } => resource::release(owners, current_conditions, checked),
        Remedy::DeleteUnwanted(live, expected) => removal::prune_unwanted(live, expected, checked),
        Remedy::DeleteOrphan(live, evidence) => removal::prune_orphan(live, *evidence, checked),
        Remedy::RemoveFinalizers(live) => removal::remove_finalizers(live, checked),
        Remedy::SupplyValue => Fix::Refused(Refusal::NoDesiredValue),
        Remedy::UnblockRollout => Fix::Refused(Refusal::RolloutMustBeUnblocked),
        Remedy::FreeName => Fix::Refused(Refusal::OtherController),
        Remedy::UpdateCrd => Fix::Refused(Refusal::CrdOutdated),
        Remedy::RunOperator => Fix::Refused(match resource::forbidden(ResourceWrite::Nudge, checked) {
            Some(_) => Refusal::OperatorMustAct,
            None => Refusal::OperatorMustActOrBeNudged,
        }),
    }
}

#[cfg(test)]
mod tests {
    use crate::expected::pin::Pin;
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_secret_value_that_was_accepted_is_not_plainly_repaired() {
        let edited = || World::with(CONFIG_MAP).write(PERSON, "data.password", "sesame");
        table(
            fixes,
            [
                (edited(), "InPlace"),
                (
                    edited().accept("data.password", Pin::Version("earlier".into())),
                    "InPlace if named: WasAccepted",
                ),
                (edited().accept("data.password", Pin::Value("other".into())), "InPlace"),
                (edited().accept("data.password", Pin::Value("sesame".into())), ""),
            ],
        );
    }
}
