//! Findings to guarded steps.

pub mod bodies;
pub mod dependencies;
pub mod effects;
pub mod hand_back;
pub mod only;
pub mod own;
pub mod reversal;
pub mod step;

use serde_json::Value;

use self::only::Only;
use self::step::{Action, Outcome, Step};
use crate::compare::child::{Change, Compared};
use crate::compare::finding::{Finding, Repair, Type};
use crate::compare::{Assessment, guards};
use crate::object::kinds::Catalog;
use crate::object::ownership::Entry;
use crate::object::{Id, Json};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub only: Vec<Only>,
    pub restart_pods: bool,
    pub recreate: bool,
    pub prune: bool,
    pub nudge: bool,
    pub remove_finalizers: Vec<String>,
    pub release_status: Vec<String>,
}

impl Options {
    /// Whether `--only` lets this finding of `resource` through. `objects` are consulted for list items.
    fn selects(&self, finding: &Finding, resource: &Id, objects: &[&Value], catalog: &Catalog) -> bool {
        let covers = |only: &Only| {
            (only.names(resource, catalog) && only.path.is_empty())
                || (only.names(&finding.object, catalog) && only.path.covers(&finding.path, objects))
        };
        self.only.is_empty() || self.only.iter().any(covers)
    }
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
    /// Its number in the journal.
    pub record: Option<usize>,
}

/// The steps for one resource, in order, before any has been tried on the server.
pub fn draft(assessment: &Assessment, options: &Options, catalog: &Catalog) -> Vec<Task> {
    let mut tasks: Vec<Task> =
        assessment.children.iter().flat_map(|compared| for_child(assessment, compared, options, catalog)).collect();
    tasks.extend(own::draft(assessment, options, catalog));
    tasks.sort_by_key(dependencies::rank);
    tasks
}

fn for_child(assessment: &Assessment, compared: &Compared, options: &Options, catalog: &Catalog) -> Vec<Task> {
    let named: Vec<&Only> = options.only.iter().filter(|only| only.names(compared.id(), catalog)).collect();
    let names_resource =
        options.only.iter().any(|only| only.names(&assessment.verdict.id, catalog) && only.path.is_empty());
    let objects = [compared.live.as_ref().unwrap_or_default(), &compared.given];
    let covers = |only: &Only, finding: &Finding| only.path.covers(&finding.path, &objects);
    let is_selected = |finding: &Finding| {
        finding.repair != Repair::Nudge && options.selects(finding, &assessment.verdict.id, &objects, catalog)
    };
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
    let task = |action: Action, changes: &[&Change]| {
        let (changes, target) = (changes.iter().copied().cloned().collect(), compared.target(allowed.iter().copied()));
        Task::new(&assessment.verdict.id, compared.id(), action, changes, compared.live.clone(), target)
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
    } else if compared.live.as_ref().is_some_and(has_our_entry)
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
fn has_our_entry(object: &Value) -> bool {
    Entry::all(object).iter().any(Entry::is_ours)
}

/// Whether a killed run left something on this resource or its children for the next to finish.
pub fn is_unfinished(assessment: &Assessment) -> bool {
    let objects = assessment.children.iter().filter_map(|compared| compared.live.as_ref());
    own::is_nudged(&assessment.resource) || objects.chain([&assessment.resource]).any(has_our_entry)
}

/// The resource as it has just been read again, or why no write may be made for it any more.
pub fn same_resource(planned: &Assessment, fresh: Option<Assessment>) -> Result<Assessment, String> {
    let changed = |why: &str| Err(format!("{why} since the plan was made"));
    match fresh.filter(|fresh| fresh.resource.uid() == planned.resource.uid()) {
        None => changed("the resource was deleted"),
        Some(fresh) if fresh.resource["spec"] != planned.resource["spec"] => changed("the resource's spec has changed"),
        Some(Assessment { hold: Some(reason), .. }) => Err(format!("it is now held: {reason}")),
        Some(fresh) => Ok(fresh),
    }
}

/// How a task stands against its child as that has just been read again.
pub enum Standing<'a> {
    /// All is as it was shown. These are the same changes, made against the fresh object.
    Unchanged(&'a Compared, Vec<&'a Change>),
    /// None of the findings is left.
    Settled(&'a Compared),
    Changed(String),
    Unreadable(String),
}

impl Task {
    fn new(
        resource: &Id,
        object: &Id,
        action: Action,
        changes: Vec<Change>,
        live: Option<Value>,
        target: Value,
    ) -> Self {
        let step = Step::new(resource, object, action, changes.iter().map(|change| change.finding.clone()).collect());
        Self { step, changes, live, target, applies: false, is_refused: false, resumes: None, record: None }
    }

    /// Whether it brings a desired child into line, as opposed to writing the resource or removing something.
    pub fn is_for_child(&self) -> bool {
        self.step.object != self.step.resource && !self.step.action.is_clean_up()
    }

    /// The object that a create sends.
    pub fn creation(&self, assessment: &Assessment) -> Value {
        match (&self.resumes, assessment.child(&self.step.object)) {
            (Some((_, new)), _) => new.clone(),
            (None, Some(compared)) => bodies::new_child(&compared.child, &assessment.resource),
            (None, None) => Value::Null,
        }
    }

    /// A finding that stands where this task repairs one.
    pub fn returned_in<'a>(&self, now: &'a Assessment) -> Option<&'a Finding> {
        let counts = |finding: &&Finding| !matches!(finding.kind, Type::StalePods | Type::Schema);
        let shown = || self.changes.iter().map(|change| &change.finding).filter(counts);
        let is_near = |a: &Finding, b: &Finding| {
            a.object == b.object && a.path.overlaps(&b.path) && (self.is_for_child() || a.kind == b.kind)
        };
        now.verdict.findings.iter().filter(counts).find(|finding| shown().any(|shown| is_near(shown, finding)))
    }

    /// The fresh changes that are just as they were shown.
    pub fn unchanged_among<'a>(&self, fresh: &'a [Change]) -> Vec<&'a Change> {
        let is_same = |change: &Change, shown: &Change| {
            let values = |change: &Change| {
                change.difference.as_ref().map(|difference| (difference.live.clone(), difference.desired.clone()))
            };
            let (now, then) = (&change.finding, &shown.finding);
            (now.kind, &now.path, now.repair, &now.only) == (then.kind, &then.path, then.repair, &then.only)
                && values(change) == values(shown)
        };
        self.changes.iter().filter_map(|shown| fresh.iter().find(|change| is_same(change, shown))).collect()
    }

    pub fn standing<'a>(&self, planned: &Assessment, fresh: &'a Assessment) -> Standing<'a> {
        let changed = |why: &str| Standing::Changed(format!("{why} since the plan was made"));
        let compared = fresh.child(&self.step.object);
        if let Some(reason) = compared.and_then(|compared| compared.child.hold.as_ref()) {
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
        let same = self.unchanged_among(&compared.changes);
        match (self.live.as_ref().map(Json::uid), compared.live.as_ref().map(Json::uid)) {
            _ if self.step.action == Action::RestartPods => Standing::Unchanged(compared, Vec::new()),
            (Some(_), None) => changed("it was deleted"),
            _ if self.returned_in(fresh).is_none() => Standing::Settled(compared),
            (None, Some(_)) => changed("another object has taken its name"),
            (then, now) if then != now => changed("it was replaced"),
            _ if same.len() < self.changes.len() => changed("it has changed"),
            _ => Standing::Unchanged(compared, same),
        }
    }
}
