//! Compares a resource's children, runs every check, and gives the verdict.

use std::collections::BTreeSet;

use derive_more::Display;

use super::checked::Checked;
use super::finding::{Finding, Type};
use super::list::{CHILD_CHECKS, RESOURCE_CHECKS};
use super::remedy::Detected;
use super::scene::{Output, Scene};
use super::verdict::{State, Verdict};
use super::{failing, not_compared, object_diff, operator, preview, state, whole_objects};
use crate::convention::activity::Activity;
use crate::convention::health;
use crate::diff::compare::{WrongType, compare};
use crate::diff::compared::{Compared, Standing};
use crate::diff::subject::{Context, Subject};
use crate::expected::child::ExpectedChild;
use crate::expected::expectations::{Basis, Expectations, Remarks, SpecCoverage};
use crate::object::store::Lookup;
use crate::object::unread::{Unchecked, Unread};
use crate::object::{Explanation, Id, Object, Path};
use crate::schema::pod_spec;

#[derive(Debug, Display)]
#[display("what was recorded of it has a field of the wrong type")]
struct RecordHasWrongType;

impl Explanation for RecordHasWrongType {}

pub(crate) fn run(resource: Object, mut expectations: Expectations, context: &Context) -> (Checked, Vec<Detected>) {
    let mut expected = std::mem::take(&mut expectations.children);
    let mut remarks = std::mem::take(&mut expectations.remarks);
    let mut masker = std::mem::take(&mut expectations.masker);
    let mut child_ids: Vec<Id> = expected.iter().map(|child| child.id.clone()).collect();
    if !expectations.restraints.allow_judging() || !expectations.resource.outdated_crd.is_empty() {
        expected.clear();
    }

    whole_objects::soften(&resource, &expectations.workloads, &mut expectations.claims);
    let subject = Subject::new(context, &resource, &expectations);
    let children = compare_children(&subject, expected, &mut remarks);

    for live in children.iter().filter_map(|child| child.live.as_ref()) {
        masker.learn(live);
    }

    let workloads = workloads(expectations.workloads.clone(), &children);
    let users = children
        .iter()
        .flat_map(Compared::live_and_desired)
        .chain(workloads.iter().map(Object::json));
    masker.learn_named(&resource["spec"], &Vec::from_iter(users));
    let scene = Scene {
        workloads: &workloads,
        subject: &subject,
        resource: &resource,
        store: context.store,
        expectations: &expectations,
        children: &children,
        expected_ids: &child_ids,
        masker: &masker,
    };
    let output = run_checks(&scene);
    let state = state::state(&scene, &output, &remarks);
    let Output {
        findings,
        suspicions,
        ignored,
        notes,
        unchecked,
        changes,
        ..
    } = output;
    let activity = if findings.is_empty() && suspicions.is_empty() {
        Activity::Silent
    } else {
        scene.activity()
    };
    let absent_needs = absent_needs(&scene, &findings);
    remarks.unchecked.extend(unchecked);
    let failing_conditions = failing::conditions(&scene);
    let family: BTreeSet<&Id> = child_ids.iter().chain(&expectations.linked).collect();
    let family: Vec<Id> = family.into_iter().cloned().collect();
    let suspected = suspicions.iter().map(|suspicion| &suspicion.finding);
    let seen: Vec<&Finding> = findings
        .iter()
        .map(|detected| &detected.finding)
        .chain(suspected)
        .collect();
    let verdict = Verdict {
        id: resource.id().clone(),
        state,
        diagnosis: operator::diagnosis(&scene, &family, &seen),
        child_states: operator::child_states(&scene, &family),
        health: health::of(&resource),
        suspicions,
        basis: expectations.coverage.basis,
        profiles: expectations.coverage.profiles.clone(),
        compared: expectations.coverage.compared.clone(),
        not_compared: not_compared::fields(&scene, &ignored),
        has_unread_part: !remarks.unchecked.is_empty() || !remarks.mistakes.is_empty(),
        is_childless: expectations.coverage.is_childless && state == State::Unverified,
        can_be_learned: expectations.coverage.has_own_children
            && expectations.preview.is_none()
            && expectations.coverage.basis < Basis::Snapshot,
        notes: [
            state::notes(&scene, &findings),
            failing_conditions.clone(),
            remarks.notes,
            remarks.offers,
            notes,
        ]
        .concat(),
        // A verdict that waits for a read is thrown away.
        diffs: children
            .iter()
            .filter(|_| !context.store.has_needs())
            .filter_map(|child| object_diff::of(&scene, child, &findings))
            .collect(),
        changes,
        preview: preview::of(&scene),
        ignored,
    };

    let leaving = findings.iter().filter_map(|detected| detected.remedy.leaving_object());
    child_ids.extend(leaving.map(|object| object.id().clone()).chain(expectations.linked));
    let missing = expectations
        .claims
        .into_iter()
        .filter(|claim| claim.is_missing() && claim.is_proven());
    child_ids.extend(missing.map(|claim| claim.object));
    child_ids.sort();
    child_ids.dedup();
    let checked = Checked {
        nested: expectations.nested,
        workloads,
        activity,
        absent_needs,
        unaccounted: expectations.coverage.unaccounted,
        verdict,
        resource,
        children,
        child_ids,
        restraints: expectations.restraints,
        has_written_profile: expectations.coverage.spec == SpecCoverage::Whole,
        failing_conditions,
        unchecked: remarks.unchecked,
        mistakes: remarks.mistakes,
        masker,
        targets: Default::default(),
    };
    (checked, findings)
}

fn compare_children(subject: &Subject, expected: Vec<ExpectedChild>, remarks: &mut Remarks) -> Vec<Compared> {
    let mut children = Vec::new();
    for child in expected {
        let id = child.id.clone();
        let lookup = if child.is_unmatched {
            Lookup::Absent
        } else {
            subject.context.store.get(&id)
        };
        if let Lookup::Unknown(why) = lookup {
            if subject.rules.covering(&id, &Path::default(), &[]).is_none() {
                remarks.unchecked.push(Unchecked::object(&id, why));
            }
            continue;
        }
        match compare(subject, child, lookup.found()) {
            Ok(compared) => {
                remarks.unchecked.extend(compared.pods.unchecked.clone());
                children.push(compared);
            }
            Err(WrongType::Declared(mistake)) => remarks.mistakes.push(*mistake),
            Err(WrongType::Recorded) => remarks
                .unchecked
                .push(Unchecked::object(&id, Unread::failed(RecordHasWrongType))),
        }
    }
    children
}

fn run_checks(scene: &Scene) -> Output {
    let mut output = Output::default();
    for child in scene.children {
        output.ignored.extend_from_slice(&child.fields.ignored);
        for check in CHILD_CHECKS {
            check(scene, child, &mut output);
        }
    }
    for check in RESOURCE_CHECKS {
        check(scene, &mut output);
    }
    // What is wrong with the resource's own status comes first, since it often explains the rest.
    output
        .findings
        .sort_by_key(|Detected { finding, .. }| finding.object != *scene.resource.id() || finding.kind == Type::Stuck);
    output
}

/// The resource's workloads, each listed once. A held child is not added, since it is not judged.
fn workloads(mut found: Vec<Object>, children: &[Compared]) -> Vec<Object> {
    let present = children
        .iter()
        .filter(|child| matches!(child.standing, Standing::Present));
    found.extend(present.filter_map(|child| child.live.clone()));
    found.retain(|object| pod_spec::is_workload(object));
    found.sort_by(|a, b| a.id().cmp(b.id()));
    found.dedup_by(|a, b| a.id() == b.id());
    found
}

fn absent_needs(scene: &Scene, findings: &[Detected]) -> Vec<Id> {
    let mut absent = Vec::new();
    for Detected { finding, remedy } in findings {
        if let Some(child) = scene.children.iter().find(|child| *child.id() == finding.object) {
            let edits = remedy.difference().map_or(&[][..], |difference| &difference.edits);
            absent.extend(
                child
                    .new_needs(edits)
                    .into_iter()
                    .filter(|id| scene.store.exists(id) == Some(false)),
            );
        }
    }
    absent
}
