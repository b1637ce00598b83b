//! Finds status fields that are not what a source says they should be. Other tools read them.
//!
//! Example: the operator never fills in `status.replicas`, so an autoscaler that targets the resource sees none.

use serde_json::{Value, json};

use super::finding::{Finding, Type};
use super::outdated_crd::{self, CrdFault};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::diff::cause::Cause;
use crate::expected::difference::{Difference, Mismatch};
use crate::expected::origin::{Origin, is_identity};
use crate::object::Path;
use crate::object::edit::{self, Edit};
use crate::schema::validate::{self, Fault};
use crate::schema::{Shape, equality, normal};

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    let resource = scene.resource;
    let statuses = &scene.expectations.resource.statuses;
    if statuses.is_empty() || !scene.is_status_judged() {
        return;
    }
    let shape = scene.subject.context.shapes.of(resource.id(), scene.store);
    let mut differences: Vec<(Difference, &Origin)> = Vec::new();
    for (wanted, origin) in statuses {
        for edit in shortfall(&shape, resource, &normal::as_written(&shape, wanted.clone())) {
            let path = edit.path().clone();
            if path.is_under("status") && differences.iter().all(|(known, _)| !known.path.overlaps(&path)) {
                let live = path.get(resource).cloned();
                let desired = path.get(wanted).cloned();
                differences.push((
                    Difference::new(path, Mismatch::Value, live, desired, vec![edit]),
                    origin,
                ));
            }
        }
    }
    if differences.is_empty() {
        return;
    }
    let target = edit::apply(
        resource,
        differences.iter().flat_map(|(difference, _)| &difference.edits),
    );
    let faults = crd_faults(scene, &shape, &target["status"]);
    if faults.is_empty() {
        for (difference, origin) in differences {
            output.report(
                scene,
                resource,
                finding(scene, &shape, &difference, origin),
                Remedy::EditStatus(difference),
            );
        }
    }
    for (path, fault) in faults {
        outdated_crd::report(scene, path, fault.into(), output);
    }
}

/// The edits that give `live` all that `wanted` has. The other fields of `live` are left alone.
fn shortfall(shape: &Shape, live: &Value, wanted: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    for edit in equality::edits(shape, live, wanted) {
        match edit {
            // Split the edit into single fields, so that a finding names the exact field and a repair replaces nothing
            // beside it.
            Edit::Set(path, value) if value.is_object() && !path.is_item() => {
                let inner = shortfall(shape.at(&path), &json!({}), &value);
                edits.extend(
                    inner
                        .iter()
                        .map(|edit| Edit::to(path.concat(edit.path()), edit.path().get(&value))),
                );
            }
            Edit::Set(..) => edits.push(edit),
            Edit::Remove(_) | Edit::Order(..) => {}
        }
    }
    edits
}

fn finding(scene: &Scene, shape: &Shape, difference: &Difference, origin: &Origin) -> Finding {
    let resource = scene.resource;
    let path = &difference.path;
    let writers = resource
        .managed_fields()
        .iter()
        .filter(|entry| entry.owns(&shape.owned_part(path), resource));
    let (manager, cause) = match writers.max_by_key(|entry| entry.time) {
        _ if difference.live.is_none() => (None, Cause::Absent),
        Some(entry) => (
            Some(entry.manager.clone()),
            Cause::ChangedByController(entry.manager.clone()),
        ),
        None => (None, Cause::Unattributed),
    };
    Finding {
        path: path.clone(),
        live: scene.show(path, difference.live.as_ref()),
        desired: scene.show(path, difference.desired.as_ref()),
        from: origin
            .inputs_at(path)
            .into_iter()
            .filter(|input| !is_identity(input))
            .collect(),
        manager,
        ..Finding::new(Type::Status, resource.id(), cause)
    }
}

/// Why the installed CRD would not store this status.
fn crd_faults(scene: &Scene, shape: &Shape, status: &Value) -> Vec<(Path, CrdFault)> {
    let id = scene.resource.id();
    let root = Path::dotted("status");
    let mut faults = Vec::new();
    for (path, fault) in validate::faults(shape.field("status"), status) {
        let path = root.concat(&path);
        if fault == Fault::Pruned && path.get(scene.resource).is_none() {
            faults.push((path, CrdFault::Pruned));
        }
    }
    if let Some(schema) = scene.store.schema(&id.api_version, &id.kind).found() {
        let absent = validate::absent_but_required(&schema["properties"]["status"], status, &root);
        faults.extend(absent.into_iter().map(|path| (path, CrdFault::Required)));
    }
    faults
}

#[cfg(test)]
mod tests {
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn only_the_fields_that_are_given_are_compared() {
        let world = || World::new().profile("status", "{replicas: 2}");
        table(
            findings,
            [
                (world(), "Status: Absent"),
                (world().resource("status", "{replicas: 2, phase: Up}"), ""),
                (world().resource("status.replicas", "1"), "Status: Unattributed"),
                (
                    world().write_resource("site-operator/status", "status.replicas", "1"),
                    "Status: ChangedByController",
                ),
            ],
        );
    }
}
