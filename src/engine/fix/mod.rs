//! `fix`: plan, carry out, watch.

mod carry_out;
mod clean_up;
mod event;
mod own;
mod watch;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::Engine;
use super::journal::{Header, Journal, Stage};
use super::scan::Scan;
use super::select::Selection;
use crate::compare::Assessment;
use crate::compare::finding::{Repair, Type};
use crate::object::ownership::Entry;
use crate::object::{Id, Json, text, time};
use crate::plan::own::status_entry;
use crate::plan::step::{Action, Outcome, Step};
use crate::plan::{self, Options, Task};

pub const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub struct Plan {
    pub scan: Scan,
    /// The tasks of each resource that has any, in the scan's order.
    resources: Vec<(Id, Vec<Task>)>,
    /// From `--wait`.
    wait: Option<Duration>,
    /// The journal's name, once anything has been written.
    pub journal: Option<String>,
    /// How long the repairs were watched.
    pub watched: Option<Duration>,
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.resources.iter().flat_map(|(_, tasks)| tasks).map(|task| &task.step)
    }

    fn assessment<'a>(scan: &'a Scan, id: &Id) -> Option<&'a Assessment> {
        Some(&scan.assessments[scan.assessments.binary_search_by(|assessment| assessment.verdict.id.cmp(id)).ok()?])
    }

    /// Lets the report say what the dry runs found out, where the tables had guessed otherwise.
    fn correct_findings(&mut self) {
        for (id, tasks) in &self.resources {
            let assessments = self.scan.assessments.iter_mut().filter(|assessment| assessment.verdict.id == *id);
            for finding in assessments
                .flat_map(|assessment| &mut assessment.verdict.findings)
                .filter(|finding| finding.repair != Repair::None)
            {
                match tasks.iter().find(|task| task.step.is_about(finding)).map(|task| (&task.step.outcome, task)) {
                    Some((Outcome::Undone(_), _)) => {
                        finding.refuse("it was repaired, and then undone; change what undoes it")
                    }
                    Some((Outcome::Skipped(why), task)) if task.is_refused => finding.refuse(why),
                    Some((_, task)) if task.step.action == Action::Recreate => finding.repair = Repair::Recreate,
                    _ => {}
                }
            }
        }
    }
}

impl Engine<'_> {
    pub async fn plan(
        &self,
        selection: &Selection,
        options: &Options,
        wait: Option<Duration>,
        journals: &Path,
    ) -> Result<Plan> {
        let mut scan = self.scanner.scan(self.scanner.empty_store(), selection).await?;
        for only in &options.only {
            let names = |assessment: &Assessment| {
                assessment
                    .child_ids
                    .iter()
                    .chain([&assessment.verdict.id])
                    .any(|id| only.names(id, &self.cluster.catalog))
            };
            let may_be_hidden = |assessment: &Assessment| assessment.hold.is_some() || !assessment.errors.is_empty();
            ensure!(
                !scan.errors.is_empty()
                    || scan.assessments.iter().any(|assessment| names(assessment) || may_be_hidden(assessment)),
                "--only {} names no child of the selected resources",
                only.text
            );
        }
        check_requests(&scan, options)?;
        self.let_operator_react(&mut scan, wait).await;
        // What cannot be verified here fails again in its own dry run, where it is reported.
        self.scanner.verify(self.cluster, &mut scan).await;
        let mut resources: Vec<(Id, Vec<Task>)> = Vec::new();
        let mut earlier = None;
        for assessment in &scan.assessments {
            let mut tasks = plan::draft(assessment, options, &self.cluster.catalog);
            for task in tasks.iter_mut().filter(|task| matches!(task.step.action, Action::Create | Action::HandBack)) {
                resume(task, assessment, earlier.get_or_insert_with(|| Journal::all(journals).0));
            }
            self.rehearse(&mut tasks, assessment, options).await;
            resources.extend((!tasks.is_empty()).then(|| (assessment.verdict.id.clone(), tasks)));
        }
        let mut plan = Plan { scan, resources, wait, journal: None, watched: None };
        plan.correct_findings();
        Ok(plan)
    }

    /// Lets each drifted resource's last spec change get as old as its wait, since the operator may yet follow it.
    async fn let_operator_react(&self, scan: &mut Scan, wait: Option<Duration>) {
        let remaining = |assessment: &Assessment| {
            let (resource, wait) = (&assessment.resource, wait.or(assessment.wait).unwrap_or(DEFAULT_WAIT));
            let writes = Entry::all(resource)
                .into_iter()
                .filter(|entry| entry.owns(&crate::object::Path::dotted("spec"), resource));
            let changed = writes.filter_map(|entry| entry.time).chain(resource.created()).max()?;
            // The time was cut to the second, so the change may be up to one second younger.
            let age = time::since(changed, Timestamp::now()).saturating_sub(Duration::from_secs(1));
            Some((assessment.verdict.id.clone(), wait.saturating_sub(age)))
                .filter(|(_, remaining)| !remaining.is_zero())
        };
        let is_drifted = |assessment: &&Assessment| {
            assessment
                .verdict
                .findings
                .iter()
                .any(|finding| !matches!(finding.kind, Type::StalePods | Type::Stuck | Type::Schema))
        };
        let (ids, pauses): (BTreeSet<Id>, Vec<Duration>) =
            scan.assessments.iter().filter(is_drifted).filter_map(remaining).unzip();
        if let Some(pause) = pauses.into_iter().max() {
            let what = format!("a spec has just changed; giving the operator {} to follow it", time::brief(pause));
            self.poll(&what, pause, async || None::<()>).await;
            scan.update(&ids, self.scanner.rescan(&ids).await);
        }
    }

    pub(super) async fn journal_header(&self, undoes: Option<String>) -> Header {
        Header::new(&self.cluster.context, &self.cluster.server, self.cluster.identity().await, undoes)
    }
}

/// A flag that names something which no selected resource has is a slip, and must not pass for success.
fn check_requests(scan: &Scan, options: &Options) -> Result<()> {
    let resources = || scan.assessments.iter().map(|assessment| &assessment.resource);
    for manager in options.release_status.iter().filter(|_| scan.errors.is_empty()) {
        let entries: Vec<Entry> = resources().flat_map(Entry::all).collect();
        let near = text::suggestion(
            manager,
            entries.iter().map(|entry| entry.manager.as_str()).filter(|known| known != manager),
        );
        ensure!(
            resources().any(|resource| status_entry(resource, manager).is_some()),
            "--release-status: {manager:?} owns nothing in the status of the selected resources{near}"
        );
    }
    for name in options.remove_finalizers.iter().filter(|_| !scan.assessments.is_empty()) {
        let held: Vec<&str> = scan
            .assessments
            .iter()
            .flat_map(|assessment| &assessment.strays)
            .flat_map(|stray| &stray.finding.finalizers)
            .map(String::as_str)
            .collect();
        ensure!(
            held.contains(&name.as_str()),
            "--remove-finalizer: no selected object is terminating and held by {name:?}{}",
            text::suggestion(name, held.iter().copied())
        );
    }
    Ok(())
}

/// If the last write to this child was a re-create that was cut short, this step finishes it, with the addresses and
/// other controllers' fields that only the journal still has.
fn resume(task: &mut Task, assessment: &Assessment, journals: &[Journal]) {
    let resource = &assessment.resource;
    let last = journals
        .iter()
        .flat_map(Journal::written)
        .find(|record| record.object == task.step.object && record.revision.0 == resource.uid());
    let Some(record) = last.filter(|record| {
        (record.action, record.stage, record.revision.1)
            == (Action::Recreate, Stage::Writing, resource["metadata"]["generation"].int())
    }) else {
        return;
    };
    // With a uid, the new object was created; if it is missing now, someone has deleted it since.
    if task.live.is_some() || record.after.uid().is_empty() {
        task.resumes = Some((record.before.clone(), record.after.clone()));
        task.step.outcome = Outcome::Planned;
        task.step.notes.push("this finishes a re-create that was cut short".into());
    }
}
