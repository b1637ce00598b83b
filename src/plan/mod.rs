//! Findings to guarded steps.

pub mod bodies;
pub mod dependencies;
pub mod effects;
pub mod hand_back;
pub mod only;
pub mod reversal;
pub mod step;

use serde_json::Value;

use self::only::Only;
use self::step::{Action, Outcome, Step};
use crate::compare::child::{Change, Compared};
use crate::compare::finding::{Finding, Repair, Type};
use crate::compare::{Assessment, guards};
use crate::object::Json;
use crate::object::kinds::Catalog;
use crate::object::ownership::Entry;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub only: Vec<Only>,
    pub restart_pods: bool,
    pub recreate: bool,
}

/// A step, with the unmasked data that carrying it out takes.
#[derive(Clone, Debug)]
pub struct Task {
    pub step: Step,
    /// The changes that the user was shown.
    pub changes: Vec<Change>,
    pub live: Option<Value>,
    /// The child as this step would leave it.
    pub target: Value,
    /// Whether an apply gave the target. If not, a JSON patch is used.
    pub applies: bool,
    /// Whether the dry run showed that no `fix` can make this repair.
    pub is_refused: bool,
    /// The old and the new object, if this step finishes a re-create that was cut short.
    pub resumes: Option<(Value, Value)>,
}

/// The steps for one resource, in order, before any has been tried on the server.
pub fn draft(assessment: &Assessment, options: &Options, catalog: &Catalog) -> Vec<Task> {
    let mut tasks: Vec<Task> =
        assessment.children.iter().flat_map(|compared| for_child(assessment, compared, options, catalog)).collect();
    tasks.sort_by_key(dependencies::rank);
    tasks
}

fn for_child(assessment: &Assessment, compared: &Compared, options: &Options, catalog: &Catalog) -> Vec<Task> {
    let named: Vec<&Only> = options.only.iter().filter(|only| only.names(compared.id(), catalog)).collect();
    let names_resource =
        options.only.iter().any(|only| only.names(&assessment.verdict.id, catalog) && only.path.is_empty());
    let objects = [compared.live.as_ref().unwrap_or_default(), &compared.given];
    let covers = |only: &Only, finding: &Finding| only.path.covers(&finding.path, &objects);
    let is_selected =
        |finding: &Finding| options.only.is_empty() || names_resource || named.iter().any(|only| covers(only, finding));
    let is_allowed = |finding: &Finding| {
        let needs_path = finding.only.as_ref().is_some_and(|only| only.ends_with(&format!(":{}", finding.path)));
        let is_named = named.iter().any(|only| covers(only, finding) && (!needs_path || only.path.0.len() > 1));
        finding.repair != Repair::None && (finding.only.is_none() || is_named)
    };
    let selected = compared.changes.iter().filter(|change| is_selected(&change.finding));
    let (stale, content): (Vec<&Change>, Vec<&Change>) =
        selected.partition(|change| change.finding.kind == Type::StalePods);
    let (allowed, refused): (Vec<&Change>, Vec<&Change>) =
        content.into_iter().partition(|change| is_allowed(&change.finding));
    let task = |action: Action, changes: &[&Change]| Task {
        step: Step::new(
            &assessment.verdict.id,
            compared.id(),
            action,
            changes.iter().map(|change| change.finding.clone()).collect(),
        ),
        changes: changes.iter().copied().cloned().collect(),
        live: compared.live.clone(),
        target: compared.target(allowed.iter().copied()),
        applies: false,
        is_refused: false,
        resumes: None,
    };
    let action = if compared.live.is_none() { Action::Create } else { Action::Patch };
    let mut tasks = Vec::new();
    if !allowed.is_empty() {
        tasks.push(task(action, &allowed));
    } else if let Some(change) =
        refused.iter().find(|change| matches!(change.finding.kind, Type::Missing | Type::Foreign))
    {
        // It stands in the plan so that what depends on it is skipped too.
        let mut skipped = task(action, &[change]);
        skipped.step.outcome = Outcome::Skipped(change.finding.repair_note.clone().unwrap_or_default());
        tasks.push(skipped);
    } else if has_our_entry(compared)
        && compared.child.hold.is_none()
        && (options.only.is_empty() || names_resource || !named.is_empty())
    {
        tasks.push(task(Action::HandBack, &[]));
    }
    let stale: Vec<&Change> = stale.into_iter().filter(|change| is_allowed(&change.finding)).collect();
    let touches_pods = !stale.is_empty()
        || allowed.iter().any(|change| change.finding.path.is_empty() || change.finding.path.is_under("spec.template"));
    if options.restart_pods
        && touches_pods
        && !compared.pods.outdated.is_empty()
        && guards::against_restarting(&compared.child).is_none()
    {
        let mut restart = task(Action::RestartPods, &stale);
        restart.step.pods = compared.pods.outdated.keys().cloned().collect();
        tasks.push(restart);
    }
    tasks
}

/// Whether a run that was killed left its field manager behind.
pub fn has_our_entry(compared: &Compared) -> bool {
    compared.live.as_ref().is_some_and(|live| Entry::all(live).iter().any(Entry::is_ours))
}

/// How a task stands against the resource as it has just been read again.
pub enum Standing<'a> {
    /// All is as it was shown. These are the same changes, made against the fresh object.
    Unchanged(&'a Compared, Vec<&'a Change>),
    /// None of the findings is left.
    Settled(&'a Compared),
    Changed(String),
    Unreadable(String),
}

impl Task {
    /// The object that a create sends.
    pub fn creation(&self, assessment: &Assessment) -> Value {
        match (&self.resumes, assessment.child(&self.step.object)) {
            (Some((_, new)), _) => new.clone(),
            (None, Some(compared)) => bodies::new_child(&compared.child, &assessment.resource),
            (None, None) => Value::Null,
        }
    }

    /// A finding that stands where this task repairs one.
    pub fn returned<'a>(&self, now: &'a Compared) -> Option<&'a Finding> {
        let shown = || self.changes.iter().map(|change| &change.finding).filter(|shown| shown.kind != Type::StalePods);
        let findings = now
            .changes
            .iter()
            .map(|change| &change.finding)
            .filter(|finding| !matches!(finding.kind, Type::StalePods | Type::Schema));
        findings.into_iter().find(|finding| shown().any(|shown| shown.path.overlaps(&finding.path)))
    }

    pub fn standing<'a>(&self, planned: &Assessment, fresh: Option<&'a Assessment>) -> Standing<'a> {
        let changed = |why: &str| Standing::Changed(format!("{why} since the plan was made"));
        let Some(fresh) = fresh.filter(|fresh| fresh.resource.uid() == planned.resource.uid()) else {
            return changed("the resource was deleted");
        };
        if fresh.resource["spec"] != planned.resource["spec"] {
            return changed("the resource's spec has changed");
        }
        let compared = fresh.child(&self.step.object);
        if let Some(reason) = fresh.hold.as_ref().or_else(|| compared?.child.hold.as_ref()) {
            return Standing::Changed(format!("it is now held: {reason}"));
        }
        let Some(compared) = compared else {
            let why = fresh.errors.first().or(fresh.unchecked.first().map(|unchecked| &unchecked.why));
            return why
                .map_or_else(|| changed("it has stopped being desired"), |why| Standing::Unreadable(why.clone()));
        };
        if planned.child(compared.id()).is_none_or(|then| then.child.object != compared.child.object) {
            return changed("its desired state has changed");
        }
        let is_same = |change: &Change, shown: &Change| {
            let values = |change: &Change| {
                change.difference.as_ref().map(|difference| (difference.live.clone(), difference.desired.clone()))
            };
            let (now, then) = (&change.finding, &shown.finding);
            (now.kind, &now.path, now.repair, &now.only) == (then.kind, &then.path, then.repair, &then.only)
                && values(change) == values(shown)
        };
        let same: Vec<&Change> = self
            .changes
            .iter()
            .filter_map(|shown| compared.changes.iter().find(|change| is_same(change, shown)))
            .collect();
        match (self.live.as_ref().map(Json::uid), compared.live.as_ref().map(Json::uid)) {
            _ if self.step.action == Action::RestartPods => Standing::Unchanged(compared, Vec::new()),
            (Some(_), None) => changed("it was deleted"),
            _ if self.returned(compared).is_none() => Standing::Settled(compared),
            (None, Some(_)) => changed("another object has taken its name"),
            (then, now) if then != now => changed("it was replaced"),
            _ if same.len() < self.changes.len() => changed("it has changed"),
            _ => Standing::Unchanged(compared, same),
        }
    }
}
