//! Desired against live, giving findings and the target of a repair.

pub mod admission;
pub mod child;
pub mod edits;
pub mod fields;
pub mod finding;
pub mod guards;
mod inexact;
mod judge;
mod notes;
pub mod own;
pub mod pods;
mod rules;
mod since;
pub mod strays;
pub mod writers;

use std::cell::RefCell;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use self::admission::Rewrites;
use self::child::{Change, Compared};
use self::finding::{Basis, Effect, Finding, Ignored, State, Verdict};
use self::rules::Rules;
use self::strays::Stray;
use self::writers::People;
pub use crate::desired::Unchecked;
use crate::desired::ignore::Rule;
use crate::desired::{Desired, Source, Write, markers};
use crate::object::mask::Masker;
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json};
use crate::schema::Shapes;

/// What every comparison of one scan shares.
pub struct Context<'a> {
    pub store: &'a Store,
    pub shapes: &'a Shapes,
    pub people: &'a People,
    /// From the command line.
    pub ignore: &'a [Rule],
    pub rewrites: &'a Rewrites,
    pub now: Timestamp,
    /// How long an object must have been terminating to be stuck.
    pub patience: Duration,
    /// Whether a plan may be made even for a resource that has no findings.
    pub is_for_repair: bool,
}

/// The resource whose children are being compared.
pub struct Subject<'a> {
    context: &'a Context<'a>,
    resource: &'a Value,
    id: Id,
    rules: Rules<'a>,
    masker: RefCell<Masker>,
    has_children: bool,
    forbidden: &'a [(Write, String)],
}

impl Subject<'_> {
    fn forbids(&self, write: Write) -> Option<&str> {
        forbids(self.forbidden, write)
    }
}

fn forbids(forbidden: &[(Write, String)], write: Write) -> Option<&str> {
    forbidden.iter().find(|(known, _)| *known == write).map(|(_, why)| why.as_str())
}

/// A verdict, with the unmasked objects that a plan is made from.
#[derive(Debug)]
pub struct Assessment {
    pub verdict: Verdict,
    pub resource: Value,
    pub children: Vec<Compared>,
    /// The findings on the resource's own status and spec.
    pub own: Vec<Change>,
    /// The objects that should go, or are trying to.
    pub strays: Vec<Stray>,
    forbidden: Vec<(Write, String)>,
    /// Every desired child, compared or not.
    pub child_ids: Vec<Id>,
    /// Why the resource as a whole is left alone.
    pub hold: Option<String>,
    pub failing_conditions: Vec<String>,
    pub wait: Option<Duration>,
    pub unchecked: Vec<Unchecked>,
    pub errors: Vec<String>,
    pub masker: Masker,
}

pub fn assess(resource: Value, desired: Desired, context: &Context) -> Assessment {
    let Desired {
        profiles,
        offers,
        children,
        unwanted,
        family,
        orphans,
        since,
        is_described: _,
        own,
        holds,
        is_undecided,
        ignore,
        inputs,
        wait,
        mut unchecked,
        mut errors,
        mut masker,
    } = desired;
    masker.learn_named(&resource["spec"]);
    let id = Id::of(&resource);
    let (expired, in_force): (Vec<&Rule>, Vec<&Rule>) =
        context.ignore.iter().chain(&ignore).partition(|rule| rule.has_expired(context.now));
    let rules = Rules { rules: in_force, resource: &id, catalog: &context.store.catalog };
    let subject = Subject {
        context,
        resource: &resource,
        id: id.clone(),
        rules,
        masker: RefCell::new(masker),
        has_children: children.iter().any(|child| child.policy.source >= Source::Learned),
        forbidden: &own.forbidden,
    };
    let is_judged = holds.is_empty() && !is_undecided;

    let mut child_ids: Vec<Id> = children.iter().map(|child| child.id.clone()).collect();
    let basis = match children.iter().map(|child| child.policy.source).max() {
        Some(Source::Profile | Source::Learned) => Basis::Profile,
        _ if !profiles.is_empty() && !holds.is_empty() => Basis::Profile,
        _ if since.is_some() => Basis::Snapshot,
        Some(Source::Record) => Basis::Record,
        _ if !family.is_empty() => Basis::Ownership,
        _ => Basis::Nothing,
    };
    let mut found = Vec::new();
    for child in children.into_iter().filter(|_| is_judged && own.outdated_crd.is_empty()) {
        match if child.unmatched.is_some() { Lookup::Absent } else { context.store.get_lean(&child.id) } {
            Lookup::Found(live) => {
                subject.masker.borrow_mut().learn(&live);
                found.push((child, Some(live)));
            }
            Lookup::Absent => found.push((child, None)),
            Lookup::Unknown(_) if subject.rules.covering(&child.id, &Default::default(), &[]).is_some() => {}
            Lookup::Unknown(why) => unchecked.push(Unchecked { what: child.id.to_string(), why }),
        }
    }
    let mut children = Vec::new();
    for (child, live) in found {
        let (what, source) = (child.id.clone(), child.policy.source);
        match Compared::new(&subject, child, live) {
            Ok(compared) => children.push(compared),
            Err(mistake) if source >= Source::Learned => errors.push(mistake),
            Err(_) => unchecked.push(Unchecked {
                what: what.to_string(),
                why: "its record or snapshot has a field of the wrong type".into(),
            }),
        }
    }
    unchecked.extend(children.iter().filter_map(|child| child.pods.unchecked.clone()));

    let mut ignored: Vec<_> = children.iter().flat_map(|child| child.ignored.iter().cloned()).collect();
    let mut changes = if is_judged { own::compare(&subject, &own) } else { Vec::new() };
    let unwanted = unwanted.iter().filter(|child| is_judged && !child_ids.contains(&child.id));
    let mut strays = strays::find(&subject, &children, unwanted, &orphans, &mut unchecked);
    child_ids.extend(strays.iter().map(|stray| stray.finding.object.clone()).chain(family));
    let mut is_unruled = |finding: &Finding| {
        let reason = subject.rules.covering(&finding.object, &finding.path, &[&resource]);
        let entry = reason.map(|reason| Ignored {
            object: finding.object.clone(),
            path: finding.path.clone(),
            reason,
            quiet: false,
        });
        entry.map(|entry| ignored.push(entry)).is_none()
    };
    changes.retain(|change| is_unruled(&change.finding));
    strays.retain(|stray| is_unruled(&stray.finding));

    let all = changes.iter().chain(children.iter().flat_map(|child| &child.changes)).map(|change| &change.finding);
    let findings: Vec<_> = all.chain(strays.iter().map(|stray| &stray.finding)).cloned().collect();
    let spec_writers =
        resource["metadata"]["managedFields"].items().iter().filter(|entry| !entry["fieldsV1"]["f:spec"].is_null());
    let is_unfinished = children
        .iter()
        .filter_map(|child| child.live.as_ref())
        .any(|live| live["metadata"].get("managedFields").is_some());
    if !findings.is_empty() || context.is_for_repair || is_unfinished || spec_writers.count() > 1 {
        children.iter_mut().for_each(|child| child.load_writers(&subject));
    }
    let held = children.iter().filter_map(|child| {
        Some(format!("{} is held: {}", child.id().within(&id.namespace), child.child.hold.as_ref()?))
    });
    let mut notes: Vec<String> = holds.iter().map(|reason| format!("held: {reason}")).chain(held).collect();
    let is_doubtful =
        children.iter().flat_map(|child| &child.ignored).any(|ignored| ignored.reason == judge::WRITER_UNKNOWN);
    let is_withheld = context.store.is_closed()
        && ignored.iter().any(|ignored| ignored.reason == inexact::WITHHELD && !ignored.quiet);
    let mut state = match () {
        () if !findings.is_empty() => State::Drifted,
        () if !notes.is_empty() => State::Held,
        () if children.is_empty()
            || !matches!(basis, Basis::Profile | Basis::Snapshot)
            || is_doubtful
            || is_withheld
            || !unchecked.is_empty()
            || !errors.is_empty() =>
        {
            State::Unverified
        }
        () => State::InSync,
    };
    notes.extend(
        (is_doubtful && context.store.is_closed())
            .then(|| "save objects with --show-managed-fields, so that additions can be judged".into()),
    );
    let failing_conditions = notes::failing_conditions(&subject);
    notes.retain(|note| strays.is_empty() || !note.ends_with(markers::TERMINATING));
    notes.extend(failing_conditions.iter().chain(&own.notes).chain(&offers).cloned());
    notes.extend(
        children.iter().flat_map(|child| child.notes.iter().cloned().chain(notes::outdated_claims(&subject, child))),
    );
    let is_relevant = |rule: &&&Rule| {
        children.iter().map(Compared::id).chain([&id]).any(|id| rule.is_for(id, &context.store.catalog))
    };
    notes.extend(
        expired.iter().filter(is_relevant).map(|rule| format!("an ignore rule has expired: {}", rule.explain())),
    );

    if is_judged && (!children.is_empty() || !subject.has_children) {
        let operators: Vec<&str> =
            children.iter().filter_map(|child| Some(child.operator.as_ref()?.manager.as_str())).collect();
        ignored.extend(notes::ignored_fields(&subject, &inputs, &operators));
    }
    let spec_changes = since
        .filter(|_| is_judged)
        .map(|since| since::changes(&subject, &since, &inputs, &children, &findings, &mut ignored, &mut notes))
        .unwrap_or_default();
    if state == State::InSync
        && basis == Basis::Snapshot
        && spec_changes.iter().any(|change| change.effect == Effect::Unknown)
    {
        state = State::Unverified;
    }
    let needs_restart = children
        .iter()
        .any(|child| !child.pods.outdated.is_empty() && guards::against_restarting(&child.child).is_none());
    let diffs = children.iter().filter_map(|child| child.diff(&subject)).collect();
    let masker = subject.masker.take();
    let verdict = Verdict {
        id: id.clone(),
        state,
        basis,
        profiles,
        changes: spec_changes,
        findings,
        ignored,
        notes,
        needs_restart,
        diffs,
    };
    Assessment {
        verdict,
        resource,
        children,
        own: changes,
        strays,
        forbidden: own.forbidden,
        child_ids,
        hold: holds.into_iter().next(),
        failing_conditions,
        wait,
        unchecked,
        errors,
        masker,
    }
}

impl Assessment {
    /// Why the resource must not be written in this way.
    pub fn forbids(&self, write: Write) -> Option<&str> {
        forbids(&self.forbidden, write)
    }

    pub fn child(&self, id: &Id) -> Option<&Compared> {
        self.children.iter().find(|child| child.id() == id)
    }
}
