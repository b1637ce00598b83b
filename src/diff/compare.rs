//! Compares one expected child with its live object.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::compared::{Compared, Fields, ForeignOwner, Pods, Standing};
use super::filters::reasons::NotDrift;
use super::subject::Subject;
use super::{fields, pods, resolve};
use crate::convention::tasks;
use crate::expected::child::{Author, ExpectedChild, Extent};
use crate::expected::excuse::{Ignored, Significance};
use crate::expected::hold;
use crate::expected::mistake::Mistake;
use crate::expected::trust::Trust;
use crate::object::edit::{self, Edit};
use crate::object::json::Json;
use crate::object::metadata::name_of;
use crate::object::{Object, Path, release};
use crate::schema::validate::{self, Fault};
use crate::schema::{Shape, additions, normal, shortcut};

/// A desired value has the wrong type, so the child cannot be compared.
#[derive(Debug)]
pub(crate) enum WrongType {
    /// A person wrote the value in a profile, and can correct it.
    Declared(Box<Mistake>),
    Recorded,
}

pub(crate) fn compare(
    subject: &Subject,
    mut expected: ExpectedChild,
    live: Option<Object>,
) -> Result<Compared, WrongType> {
    let later_descriptions = std::mem::take(&mut expected.later_descriptions);
    let mut compared = compare_fields(subject, expected, live.clone())?;
    let is_settled = compared.expected.is_declared() && compared.expected.extent == Extent::Whole;
    for later in later_descriptions.into_iter().filter(|_| !is_settled) {
        let Ok(later) = compare_fields(subject, later, live.clone()) else {
            continue;
        };
        match (&compared.standing, &later.standing) {
            (Standing::NotNeeded, Standing::Missing) => compared = later,
            (Standing::Present, _) => resolve::merge(&mut compared, later.fields),
            _ => {}
        }
    }
    if let (Standing::Present, Some(claims)) = (&compared.standing, subject.claims.get(compared.id())) {
        let mut later = fields::judge_claims(subject, &compared, claims);
        let is_new = |entry: &Ignored| !compared.fields.speaks_of(&entry.path);
        let mut ignored: Vec<Ignored> = later.ignored.drain(..).filter(is_new).collect();
        resolve::merge(&mut compared, later);
        compared.fields.ignored.append(&mut ignored);
    }
    if matches!(compared.standing, Standing::Present | Standing::Missing) {
        compared.pods = pods::compare(subject, &compared);
    }
    Ok(compared)
}

fn compare_fields(subject: &Subject, expected: ExpectedChild, live: Option<Object>) -> Result<Compared, WrongType> {
    let shape = subject.context.shapes.of(&expected.id, subject.context.store);
    let mut compared = Compared {
        standing: standing(&expected, live.as_ref(), subject.resource),
        expected,
        shape,
        live,
        fields: Fields::default(),
        pruned: Vec::new(),
        pods: Pods::default(),
        as_written: OnceLock::new(),
        resource: subject.resource.clone(),
        minor_version: subject.context.store.catalog.minor_version,
        operator: OnceLock::new(),
    };
    let Compared {
        expected, shape, live, ..
    } = &compared;
    // What a server has stored has the right types, unless a CRD has changed since. A file may hold anything.
    let has_right_types = !expected.id.is_custom() && !subject.context.store.is_from_files();
    let agrees = |live: &Object| shortcut::surely_agree(&expected.id, shape, &expected.object, live);
    if expected.extent != Extent::Nothing && has_right_types && live.as_ref().is_some_and(agrees) {
        return Ok(compared);
    }
    let content = normal::content(&expected.object);
    let pruned = pruned_fields(subject, expected, shape, &content, live.as_ref())?;
    let mut unwanted: Vec<Edit> = pruned.iter().map(|(path, _)| Edit::Remove(path.clone())).collect();
    if let Some(live) = live {
        unwanted.extend(additions::used_up(&expected.id, &content, live));
    }
    compared.as_written = normal::as_written(shape, edit::apply_to(content, &unwanted)).into();
    match compared.standing {
        Standing::Present if compared.expected.extent == Extent::Nothing => return Ok(compared),
        Standing::Present => compared.fields = fields::compare(subject, &compared),
        Standing::Missing => excuse_absence(&mut compared),
        Standing::NotNeeded | Standing::Foreign(_) | Standing::Held(_) => {}
    }
    if matches!(compared.standing, Standing::Present | Standing::Missing) {
        compared.pruned = pruned;
    }
    Ok(compared)
}

fn standing(expected: &ExpectedChild, live: Option<&Object>, resource: &Object) -> Standing {
    if let Some(hold) = expected.hold.clone().or_else(|| hold::on_object(live?)) {
        return Standing::Held(hold);
    }
    match live {
        Some(live) => foreign_owner(expected, live, resource).map_or(Standing::Present, Standing::Foreign),
        None => Standing::Missing,
    }
}

fn foreign_owner(expected: &ExpectedChild, live: &Object, resource: &Object) -> Option<ForeignOwner> {
    // `helm install --take-ownership` moves an object to another release, and leaves it in the old one's manifest.
    if [release::NAME_MARK, release::NAMESPACE_MARK]
        .iter()
        .any(|key| has_other_mark(expected, live, key))
        && expected.provenance.author == Author::ClusterWriter
    {
        return Some(ForeignOwner::OtherOwner {
            kind: "Helm release".into(),
            name: live.annotations()[release::NAME_MARK].plain(),
        });
    }
    let owner = live.controller()?;
    // A child that was found by labels and not by name, such as a StatefulSet's pod, may be a grandchild.
    let is_named = name_of(&expected.object) == expected.id.name;
    let has_known_owners = expected.habits.earlier_owners.as_deref() == Some(live.owners());
    if live.is_owned_by(resource) || !is_named || has_known_owners {
        return None;
    }
    let kind = owner.kind.clone();
    let name = owner.name.clone();
    if kind == resource.id().kind && name == resource.name() {
        Some(ForeignOwner::EarlierResource { kind, name })
    } else {
        Some(ForeignOwner::OtherOwner { kind, name })
    }
}

fn has_other_mark(expected: &ExpectedChild, live: &Object, key: &str) -> bool {
    let wanted = &expected.object["metadata"]["annotations"][key];
    wanted.is_string() && live.annotations().get(key).is_some_and(|mark| mark != wanted)
}

fn excuse_absence(compared: &mut Compared) {
    let expected = &compared.expected;
    let whole = Path::default();
    let mut reason = expected
        .provenance
        .excuses
        .absence(&compared.resource, &expected.inputs_at(&whole));
    if !expected.is_declared() && tasks::is_one_off(&expected.id) {
        reason = Some(NotDrift::Spent.into());
    }
    if let Some(reason) = reason {
        compared
            .fields
            .ignored
            .push(Ignored::new(&expected.id, &whole, Significance::Routine, reason));
        compared.standing = Standing::NotNeeded;
    }
}

/// Checks the desired content against the schema, and returns the fields that the installed CRD would drop.
fn pruned_fields(
    subject: &Subject,
    expected: &ExpectedChild,
    shape: &Shape,
    content: &Value,
    live: Option<&Object>,
) -> Result<Vec<(Path, Value)>, WrongType> {
    let mut faults = validate::faults(shape, content);
    if expected.id.is(&["Secret"]) {
        // Folding `stringData` into `data` skips what is not a string, so those are checked as they were written.
        let written = json!({"data": expected.object["data"], "stringData": expected.object["stringData"]});
        faults.extend(validate::faults(shape, &written));
    }
    let mut pruned = Vec::new();
    for (path, fault) in faults {
        match fault {
            Fault::Pruned if live.is_none_or(|live| path.get(live).is_none()) => {
                let value = path.get(content).cloned().unwrap_or_default();
                pruned.push((path, value));
            }
            Fault::Pruned | Fault::Misspelt(_) => {}
            // A placeholder is always a string, whatever the type of the value that it stands for.
            Fault::WrongType { .. }
                if path
                    .get(content)
                    .is_some_and(|value| expected.trust.withheld.affects(value)) => {}
            Fault::WrongType { .. } => match expected.trust.constants {
                Trust::Declared => {
                    let mistake = expected.mistake(&path, subject.resource.id(), &fault.describe(&path));
                    return Err(WrongType::Declared(Box::new(mistake)));
                }
                Trust::Recorded | Trust::Rebuilt => return Err(WrongType::Recorded),
                // The operator may convert the spec's value, so the rest of the child can still be compared.
                Trust::Inferred | Trust::Guessed | Trust::Withheld => {}
            },
        }
    }
    Ok(pruned)
}
