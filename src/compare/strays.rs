//! Objects that should go and have not: unexpected children, and whatever is stuck behind a finalizer.

use serde_json::Value;

use super::child::Compared;
use super::finding::{Cause, Finding, Repair, Type};
use super::{Subject, guards};
use crate::desired::origin::is_identity;
use crate::desired::{Action, Child, Unchecked, Write, markers};
use crate::object::kinds::is_builtin_group;
use crate::object::store::Lookup;
use crate::object::{Id, Json, time};

#[derive(Clone, Debug)]
pub struct Stray {
    pub finding: Finding,
    /// Perhaps only its metadata.
    pub object: Value,
}

pub(super) fn find<'a>(
    subject: &Subject,
    children: &[Compared],
    unwanted: impl Iterator<Item = &'a Child>,
    orphans: &[(Id, bool)],
    unchecked: &mut Vec<Unchecked>,
) -> Vec<Stray> {
    let (resource, store) = (subject.resource, subject.context.store);
    let is_ours = |live: &&Value| live.is_terminating() && (live.controller().is_none() || live.is_owned_by(resource));
    let mut terminating: Vec<Value> = [resource]
        .into_iter()
        .chain(children.iter().filter_map(|child| child.live.as_ref()).filter(is_ours))
        .cloned()
        .collect();
    let mut strays = Vec::new();
    for child in unwanted
        .filter(|child| child.hold.is_none() && store.catalog.find(&child.id.api_version, &child.id.kind).is_some())
    {
        match store.get(&child.id) {
            Lookup::Found(live) if live.is_terminating() && live.is_owned_by(resource) => terminating.push(live),
            Lookup::Found(live) if live.is_owned_by(resource) && markers::on_object(&live).is_none() => {
                strays.push(unexpected(subject, child, live))
            }
            Lookup::Unknown(why) if !store.is_closed() => unchecked.push(Unchecked { what: child.id.to_string(), why }),
            _ => {}
        }
    }
    for (id, is_referenced) in orphans {
        match store.get(id) {
            Lookup::Found(live) if live.is_terminating() => terminating.push(live),
            Lookup::Found(live)
                if markers::on_object(&live).is_none()
                    && live.owners().len() == usize::from(*is_referenced)
                    && live.owners().iter().all(|owner| owner["uid"] != resource.uid()) =>
            {
                strays.push(orphan(subject, live, *is_referenced));
            }
            _ => {}
        }
    }
    // After a foreground delete the owner waits for its dependents, so it is they that must be looked at.
    let waits = |object: &&Value| is_stuck(subject, object) && finalizers(object).contains(&FOREGROUND);
    let dependents: Vec<Value> =
        terminating.iter().filter(waits).flat_map(|object| store.dependents(object).0).collect();
    for object in terminating.iter().chain(&dependents).filter(|object| is_stuck(subject, object)) {
        if strays.iter().all(|stray| stray.object.uid() != object.uid() || object.uid().is_empty()) {
            strays.push(Stray { finding: stuck(subject, object), object: object.clone() });
        }
    }
    strays
}

fn unexpected(subject: &Subject, child: &Child, object: Value) -> Stray {
    let id = &child.id;
    let from = child.origin.condition.iter().filter(|input| !is_identity(input)).cloned().collect();
    let mut finding = Finding { from, ..Finding::new(Type::Unexpected, id, Cause::NoLongerWanted, Repair::Prune) };
    let needs_name = if id.is(&["Secret"]) || !is_builtin_group(id.group()) {
        Some("what it holds or stands for cannot be made again")
    } else {
        guards::borrows_rights(child, &subject.id)
    };
    if id.is(guards::NEVER_DELETED) {
        finding.refuse(format!("a {} is never deleted", id.kind));
    } else if child.policy.keep_running || child.policy.on_changed == Action::Never {
        finding.refuse("the profile forbids deleting it");
    } else if object.owners().len() > 1 {
        finding.refuse("it has another owner too");
    } else if let Some(why) = needs_name {
        (finding.only, finding.repair_note) =
            (Some(format!("{}/{}", id.kind.to_lowercase(), id.name)), Some(why.into()));
    }
    Stray { finding, object }
}

fn orphan(subject: &Subject, object: Value, is_referenced: bool) -> Stray {
    let mut stray = unexpected(subject, &Child::new(Id::of(&object), "", Default::default()), object);
    stray.finding.cause = Cause::OwnerGone(is_referenced);
    if !is_referenced {
        stray.finding.refuse("a label is no proof that it is unwanted; delete it yourself if it is");
    }
    stray
}

const FOREGROUND: &str = "foregroundDeletion";

fn finalizers(object: &Value) -> Vec<&str> {
    object["metadata"]["finalizers"].items().iter().map(Json::text).collect()
}

fn is_stuck(subject: &Subject, object: &Value) -> bool {
    let deleted = object["metadata"]["deletionTimestamp"].time();
    !finalizers(object).is_empty()
        && deleted.is_some_and(|then| time::since(then, subject.context.now) >= subject.context.patience)
}

fn stuck(subject: &Subject, object: &Value) -> Finding {
    let id = Id::of(object);
    let since = object["metadata"]["deletionTimestamp"]
        .time()
        .map(|then| time::since(then, subject.context.now))
        .unwrap_or_default();
    let names: Vec<String> = finalizers(object).into_iter().map(Into::into).collect();
    let cause = Cause::Terminating { since, finalizers: names.clone() };
    let mut finding =
        Finding { finalizers: names.clone(), ..Finding::new(Type::Stuck, &id, cause, Repair::RemoveFinalizer) };
    let removable = names.iter().filter(|name| against_removing(name, &id).is_none());
    finding.flags = removable.flat_map(|name| ["--remove-finalizer".into(), name.clone()]).collect();
    let obstacle = names.iter().find_map(|name| against_removing(name, &id)).filter(|_| finding.flags.is_empty());
    if let Some(why) = subject.forbids(Write::Finalizer).filter(|_| id == subject.id).map(Into::into).or(obstacle) {
        finding.refuse(why);
    }
    finding
}

/// Why this finalizer is never removed.
pub fn against_removing(finalizer: &str, id: &Id) -> Option<String> {
    let domain = finalizer.split('/').next().unwrap_or_default();
    let protects_storage = domain.ends_with("kubernetes.io")
        && (finalizer.ends_with("-protection") || domain.contains("volume") || domain.contains("storage"));
    match () {
        () if finalizer == FOREGROUND => Some("it is waiting for its dependents; release those, and it follows".into()),
        () if finalizer == "orphan" => Some("the garbage collector is still orphaning its dependents".into()),
        () if protects_storage => Some(format!("{finalizer} protects storage that is in use")),
        () => id.is(guards::NEVER_DELETED).then(|| format!("that would delete a {}", id.kind)),
    }
}
