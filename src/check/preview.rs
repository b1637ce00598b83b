//! Shows what the children would become under a spec that the resource does not have. None of it is drift.
//!
//! Example: a twin was built with `spec.memory: 4Gi`, so the heap size would go from `1g` to `2g`.

use std::fmt::Debug;

use derive_more::Display;

use super::changed;
use super::finding::{Finding, Type};
use super::scene::Scene;
use super::verdict::Preview;
use crate::diff::cause::DriftKind;
use crate::diff::compare::compare;
use crate::diff::subject::Subject;
use crate::object::Explanation;
use crate::preview::outcome::FieldChange;

#[derive(Debug, Display)]
#[display("it would be created")]
struct WouldBeCreated;

impl Explanation for WouldBeCreated {}

pub(crate) fn of(scene: &Scene) -> Option<Preview> {
    let proposed = scene.expectations.preview.as_ref().filter(|_| scene.is_judged())?;
    let subject = Subject::new(scene.subject.context, scene.resource, scene.expectations);
    let subject = Subject {
        claims: Default::default(),
        linked: &[],
        ..subject
    };
    let mut effects = Vec::new();
    for expected in &proposed.children {
        let lookup = scene.store.get(&expected.id);
        if lookup.is_absent() {
            effects.push(Finding::new(Type::Missing, &expected.id, WouldBeCreated));
        } else if let Some(live) = lookup.found()
            && let Ok(child) = compare(&subject, expected.clone(), Some(live))
        {
            let with_defaults = child.with_defaults();
            // A field that a person has added is present drift, and not an effect of the proposed change.
            let drift = child
                .fields
                .drift
                .iter()
                .filter(|drift| matches!(drift.kind, DriftKind::Changed | DriftKind::Leftover));
            effects.extend(drift.map(|drift| changed::finding(scene, &child, drift, &with_defaults)));
        }
    }
    let changes = proposed
        .changes
        .iter()
        .map(|(object, change)| FieldChange::new(object, change, scene.masker))
        .collect();
    Some(Preview {
        changes,
        effects,
        lacks: proposed.lacks.clone(),
    })
}
