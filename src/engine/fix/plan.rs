//! Makes a plan: scans, drafts the steps, and tries each on the server.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use jiff::Timestamp;

use crate::check::finding::Type;
use crate::convention::spec_edits;
use crate::engine::journal::Journal;
use crate::engine::scan::Scan;
use crate::engine::select::Selection;
use crate::engine::state::{Engine, PLANS_AT_ONCE};
use crate::object::kinds::Catalog;
use crate::object::{Id, Reason, text, time};
use crate::repair::assessment::Assessment;
use crate::repair::flags::RepairFlags;
use crate::repair::plan;
use crate::repair::record::Action;
use crate::repair::resource_steps::status_entry;
use crate::repair::step::{Outcome, Step};
use crate::repair::task::Task;

pub(crate) const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Plan {
    pub scan: Scan,
    /// The tasks of each resource that has any, in the scan's order.
    pub(super) resources: Vec<(Id, Vec<Task>)>,
    /// From `--wait`.
    pub(super) wait: Option<Duration>,
    /// The journal's name, once anything has been written.
    pub journal: Option<String>,
    /// How long the repairs were watched.
    pub watched: Option<Duration>,
    /// Whether the pods of a repaired resource did not become ready.
    pub has_stalled: bool,
}

/// How long a resource's operator may take to react. `flag` is `--wait`.
pub(crate) fn wait_for(assessment: &Assessment, flag: Option<Duration>) -> Duration {
    flag.or(assessment.checked.restraints.wait).unwrap_or(DEFAULT_WAIT)
}

impl Plan {
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.resources
            .iter()
            .flat_map(|(_, tasks)| tasks)
            .map(|task| &task.step)
    }

    /// Skips those of the resource's steps that `is_meant` picks.
    pub(crate) fn skip(&mut self, resource: &Id, is_meant: impl Fn(&Step) -> bool, why: &Reason) {
        let tasks = self
            .resources
            .iter_mut()
            .filter(|(id, _)| id == resource)
            .flat_map(|(_, tasks)| tasks);
        for task in tasks.filter(|task| is_meant(&task.step)) {
            task.step.outcome = Outcome::Skipped(why.clone());
        }
    }

    /// Updates the report's decisions where the server has contradicted what the built-in tables predicted.
    pub(super) fn correct_decisions(&mut self) {
        for assessment in &mut self.scan.assessments {
            let Ok(position) = self.resources.binary_search_by(|(id, _)| id.cmp(assessment.id())) else {
                continue;
            };
            for decision in assessment
                .decisions
                .iter_mut()
                .filter(|decision| decision.fix.repair().is_some())
            {
                if let Some(task) = self.resources[position]
                    .1
                    .iter()
                    .find(|task| task.step.is_about(&decision.finding))
                {
                    task.correct(&mut decision.fix);
                }
            }
        }
    }
}

impl Engine<'_> {
    pub(crate) async fn plan(
        &self,
        selection: &Selection,
        flags: &RepairFlags,
        wait: Option<Duration>,
        journals: &Path,
    ) -> Result<Plan> {
        let mut scan = self.scanner.scan(&mut self.scanner.empty_store(), selection).await?;
        // A report on all namespaces may have seen a child, or siblings that confirm a finding, which this scan has not
        // seen.
        if has_idle_only(&scan, flags, &self.cluster.catalog) && !selection.namespace.is_empty() {
            let mut everywhere = selection.clone();
            everywhere.searches_everywhere = true;
            scan = self.scanner.scan(&mut self.scanner.empty_store(), &everywhere).await?;
        }
        // A flag that names something which no selected resource has is a mistake, and must not pass for success.
        if scan.errors.is_empty() {
            check_only(&scan, flags, &self.cluster.catalog)?;
            check_managers(&scan, flags)?;
        }
        check_finalizers(&scan, flags)?;
        self.let_operator_react(&mut scan, wait).await;
        // What cannot be verified here fails again in its own dry run, where it is reported.
        self.scanner.verify(self.cluster, &mut scan).await;

        let earlier_runs = OnceCell::new();
        let total = scan
            .assessments
            .iter()
            .filter(|assessment| assessment.has_drift())
            .count();
        let plan_one = async |assessment| {
            (
                assessment,
                self.tasks_of(assessment, flags, journals, &earlier_runs).await,
            )
        };
        let mut planned = stream::iter(&scan.assessments)
            .map(plan_one)
            .buffer_unordered(PLANS_AT_ONCE);
        let mut resources = Vec::new();
        while let Some((assessment, tasks)) = planned.next().await {
            if !tasks.is_empty() {
                resources.push((assessment.id().clone(), tasks));
                self.progress.counting(&format!(
                    "planning {} of {}",
                    resources.len(),
                    total.max(resources.len())
                ));
            }
        }
        drop(planned);
        resources.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut plan = Plan {
            scan,
            resources,
            wait,
            journal: None,
            watched: None,
            has_stalled: false,
        };
        plan.correct_decisions();
        Ok(plan)
    }

    /// Reads these resources again, and plans each anew with its own flags.
    pub(crate) async fn plan_again(&self, plan: &mut Plan, flags: &BTreeMap<Id, RepairFlags>, journals: &Path) {
        let ids: BTreeSet<Id> = flags.keys().cloned().collect();
        let mut fresh = self.scanner.rescan(&ids).await;
        self.scanner.verify(self.cluster, &mut fresh).await;
        plan.scan.update(&ids, fresh);
        plan.resources.retain(|(id, _)| !ids.contains(id));
        let earlier_runs = OnceCell::new();
        let plan_one = async |(id, flags): (&Id, &RepairFlags)| {
            let tasks = self.tasks_of(plan.scan.find(id)?, flags, journals, &earlier_runs).await;
            Some((id.clone(), tasks))
        };
        let planned: Vec<_> = stream::iter(flags)
            .map(plan_one)
            .buffered(PLANS_AT_ONCE)
            .collect()
            .await;
        plan.resources.extend(planned.into_iter().flatten());
        plan.resources.sort_by(|(a, _), (b, _)| a.cmp(b));
        plan.correct_decisions();
    }

    /// One resource's steps, each tried on the server. The journals are read when a step first needs them.
    pub(super) async fn tasks_of(
        &self,
        assessment: &Assessment,
        flags: &RepairFlags,
        journals: &Path,
        earlier_runs: &OnceCell<Vec<Journal>>,
    ) -> Vec<Task> {
        let mut tasks = plan::draft(assessment, flags, &self.cluster.catalog);
        for task in tasks
            .iter_mut()
            .filter(|task| matches!(task.step.action, Action::Create | Action::HandBack))
        {
            let earlier_runs = earlier_runs.get_or_init(|| Journal::all(journals).0);
            plan::resume(
                task,
                &assessment.checked.resource,
                earlier_runs.iter().flat_map(Journal::written),
            );
        }
        self.dry_run(&mut tasks, &assessment.checked, flags).await;
        tasks
    }

    /// Waits until each drifted resource's last spec change is as old as that resource's wait, since the operator may
    /// yet follow the change.
    async fn let_operator_react(&self, scan: &mut Scan, wait: Option<Duration>) {
        let mut ids = BTreeSet::new();
        let mut pause = Duration::ZERO;
        for assessment in &scan.assessments {
            let may_pass = assessment
                .findings()
                .any(|finding| !matches!(finding.kind, Type::StalePods | Type::Stuck | Type::Schema));
            if (may_pass || assessment.awaits_dry_run())
                && let Some(age) = age_of_spec(assessment)
                && age < wait_for(assessment, wait)
            {
                ids.insert(assessment.id().clone());
                pause = pause.max(wait_for(assessment, wait) - age);
            }
        }
        if !ids.is_empty() {
            let doing = format!(
                "a spec has just changed; giving the operator {} to follow it",
                time::brief(pause)
            );
            self.poll(&doing, pause, async || false).await;
            scan.update(&ids, self.scanner.rescan(&ids).await);
        }
    }
}

/// A lower bound on the time since the spec changed. The server cuts times to the second, so one second is taken off.
fn age_of_spec(assessment: &Assessment) -> Option<Duration> {
    let changed = spec_edits::last_write(&assessment.checked.resource)?;
    Some(time::since(changed, Timestamp::now()).saturating_sub(Duration::from_secs(1)))
}

/// Whether some `--only` names no finding, and a wider search could change that. A child that has been found needs no
/// wider search unless a field is named, so a repeated command sees what it saw the first time.
fn has_idle_only(scan: &Scan, flags: &RepairFlags, catalog: &Catalog) -> bool {
    let findings = || scan.assessments.iter().flat_map(Assessment::findings);
    scan.assessments
        .iter()
        .any(|assessment| !assessment.checked.has_written_profile)
        && flags.only.iter().any(|only| {
            let mut family = scan
                .assessments
                .iter()
                .flat_map(|assessment| assessment.checked.family());
            let may_be_more = only.has_path() || !family.any(|id| only.names(id, catalog));
            may_be_more && !findings().any(|finding| only.names(&finding.object, catalog))
        })
}

fn check_only(scan: &Scan, flags: &RepairFlags, catalog: &Catalog) -> Result<()> {
    for only in &flags.only {
        let may_name_something = scan
            .assessments
            .iter()
            .map(|assessment| &assessment.checked)
            .any(|checked| {
                let are_children_unknown = checked.hold().is_some() || !checked.mistakes.is_empty();
                are_children_unknown || checked.family().any(|id| only.names(id, catalog))
            });
        ensure!(
            may_name_something,
            "--only {} names no child of the selected resources",
            only.text
        );
    }
    Ok(())
}

fn check_managers(scan: &Scan, flags: &RepairFlags) -> Result<()> {
    let resources = || scan.assessments.iter().map(|assessment| &assessment.checked.resource);
    for manager in &flags.release_status {
        let managers = resources()
            .flat_map(|resource| resource.managed_fields())
            .map(|entry| entry.manager.as_str());
        ensure!(
            resources().any(|resource| status_entry(resource, manager).is_some()),
            "--release-status: {manager:?} owns nothing in the status of the selected resources{}",
            text::suggestion(manager, managers.filter(|known| known != manager))
        );
    }
    Ok(())
}

fn check_finalizers(scan: &Scan, flags: &RepairFlags) -> Result<()> {
    let findings = scan.assessments.iter().flat_map(Assessment::findings);
    let present: Vec<&str> = findings
        .flat_map(|finding| finding.finalizers())
        .map(String::as_str)
        .collect();
    for name in &flags.remove_finalizers {
        ensure!(
            scan.assessments.is_empty() || present.contains(&name.as_str()),
            "--remove-finalizer: no selected object is terminating and held by {name:?}{}",
            text::suggestion(name, present.iter().copied())
        );
    }
    Ok(())
}
