//! Desired against live, giving findings and the target of a repair.

pub mod admission;
pub mod child;
pub mod fields;
pub mod finding;
pub mod guards;
mod judge;
mod notes;
pub mod pods;
mod rules;
pub mod writers;

use std::cell::RefCell;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use self::admission::Rewrites;
use self::child::Compared;
use self::finding::{State, Verdict};
use self::rules::Rules;
use self::writers::People;
use crate::desired::Desired;
pub use crate::desired::Unchecked;
use crate::desired::ignore::Rule;
use crate::object::Id;
use crate::object::mask::Masker;
use crate::object::store::{Lookup, Store};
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
}

/// The resource whose children are being compared.
pub struct Subject<'a> {
    context: &'a Context<'a>,
    resource: &'a Value,
    id: Id,
    rules: Rules<'a>,
    masker: RefCell<Masker>,
}

/// A verdict, with the unmasked objects that a plan is made from.
#[derive(Debug)]
pub struct Assessment {
    pub verdict: Verdict,
    pub resource: Value,
    pub children: Vec<Compared>,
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
        children,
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
    let subject = Subject { context, resource: &resource, id: id.clone(), rules, masker: RefCell::new(masker) };

    let child_ids = children.iter().map(|child| child.id.clone()).collect();
    let mut found = Vec::new();
    for child in children.into_iter().filter(|_| holds.is_empty() && !is_undecided) {
        match if child.unmatched.is_some() { Lookup::Absent } else { context.store.get(&child.id) } {
            Lookup::Found(live) => {
                subject.masker.borrow_mut().learn(&live);
                found.push((child, Some(live)));
            }
            Lookup::Absent => found.push((child, None)),
            Lookup::Unknown(_) if subject.rules.covering(&child.id, &Default::default(), &[]).is_some() => {}
            Lookup::Unknown(why) => unchecked.push(Unchecked { what: child.id.to_string(), why }),
        }
    }
    let compared = found.into_iter().map(|(child, live)| Compared::new(&subject, child, live));
    let children: Vec<Compared> =
        compared.filter_map(|result| result.map_err(|mistake| errors.push(mistake)).ok()).collect();
    unchecked.extend(children.iter().filter_map(|child| child.pods.unchecked.clone()));

    let findings: Vec<_> =
        children.iter().flat_map(|child| &child.changes).map(|change| change.finding.clone()).collect();
    let held = children.iter().filter_map(|child| {
        Some(format!("{} is held: {}", child.id().within(&id.namespace), child.child.hold.as_ref()?))
    });
    let mut notes: Vec<String> = holds.iter().map(|reason| format!("held: {reason}")).chain(held).collect();
    let is_doubtful =
        children.iter().flat_map(|child| &child.ignored).any(|ignored| ignored.reason == judge::WRITER_UNKNOWN);
    let state = match () {
        () if !findings.is_empty() => State::Drifted,
        () if !notes.is_empty() => State::Held,
        () if children.is_empty() || is_doubtful || !unchecked.is_empty() || !errors.is_empty() => State::Unverified,
        () => State::InSync,
    };
    notes.extend(
        (is_doubtful && context.store.is_closed())
            .then(|| "save objects with --show-managed-fields, so that additions can be judged".into()),
    );
    let failing_conditions = notes::failing_conditions(&subject);
    notes.extend(failing_conditions.iter().cloned());
    notes.extend(
        children.iter().flat_map(|child| child.notes.iter().cloned().chain(notes::outdated_claims(&subject, child))),
    );
    let is_relevant = |rule: &&&Rule| {
        children.iter().map(Compared::id).chain([&id]).any(|id| rule.is_for(id, &context.store.catalog))
    };
    notes.extend(
        expired.iter().filter(is_relevant).map(|rule| format!("an ignore rule has expired: {}", rule.explain())),
    );

    let mut ignored: Vec<_> = children.iter().flat_map(|child| child.ignored.iter().cloned()).collect();
    if !children.is_empty() {
        let operators: Vec<&str> =
            children.iter().filter_map(|child| Some(child.operator.as_ref()?.manager.as_str())).collect();
        ignored.extend(notes::ignored_fields(&subject, &inputs, &operators));
    }
    let needs_restart = children
        .iter()
        .any(|child| !child.pods.outdated.is_empty() && guards::against_restarting(&child.child).is_none());
    let diffs = children.iter().filter_map(|child| child.diff(&subject)).collect();
    let masker = subject.masker.take();
    let verdict = Verdict { id: id.clone(), state, profiles, findings, ignored, notes, needs_restart, diffs };
    Assessment {
        verdict,
        resource,
        children,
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
    pub fn child(&self, id: &Id) -> Option<&Compared> {
        self.children.iter().find(|child| child.id() == id)
    }
}
