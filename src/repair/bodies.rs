//! The bodies of writes, all derived from the target.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Value, json};

use crate::expected::child::{ExpectedChild, OwnerLink};
use crate::object::edit::{self, Edit};
use crate::object::json::take;
use crate::object::metadata::owners_of;
use crate::object::{Id, Json, Object, Path, Segment};
use crate::schema::{Shape, additions, equality, normal};

/// The body of a server-side apply of just the edited fields, guarded by uid and resourceVersion.
///
/// `None` where an apply is unsuitable: an apply cannot remove a field, would delete what an earlier apply of ours set,
/// and would start managedFields on an object that has none.
pub(crate) fn apply(shape: &Shape, live: &Object, target: &Value, edits: &[Edit]) -> Option<Value> {
    if live.managed_fields().is_empty() || live.has_our_fields() {
        return None;
    }
    let mut body = json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": only(&live["metadata"], "name namespace uid resourceVersion")});
    // Naming a list's items first gives them their order.
    for edit in edits {
        if let Edit::Order(path, keys) = edit {
            for item in keys
                .iter()
                .map(|key| path.join(key.clone()))
                .filter(|item| item.get(target).is_some())
            {
                name_items(&mut body, &item, target)?;
            }
        }
    }
    for edit in edits {
        match edit {
            Edit::Remove(path) if path.get(live).is_some() => return None,
            Edit::Set(path, _) => {
                let owned = shape.owned_part(path);
                name_items(&mut body, &owned, target)?;
                edit::set(&mut body, &owned.0, owned.get(target)?.clone());
            }
            Edit::Remove(_) | Edit::Order(..) => {}
        }
    }
    Some(body)
}

/// Adds the list items on the way to `path`, with their keys alone.
fn name_items(body: &mut Value, path: &Path, target: &Value) -> Option<()> {
    for (depth, segment) in path.0.iter().enumerate() {
        let item = path.prefix(depth + 1);
        match segment {
            Segment::Keyed(keys) if item.get(body).is_none() => {
                let whole = item.get(target)?;
                edit::set(
                    body,
                    &item.0,
                    keys.iter().map(|(key, _)| (key.clone(), whole[key].clone())).collect(),
                );
            }
            Segment::Index(_) | Segment::Any => return None,
            _ => {}
        }
    }
    Some(())
}

fn only(map: &Value, keys: &str) -> Value {
    keys.split(' ')
        .filter_map(|key| Some((key, map.get(key).filter(|value| !value.is_blank())?.clone())))
        .collect()
}

/// An object without what the server keeps for itself.
fn creatable(object: &Value) -> Value {
    let mut object = object.clone();
    object["metadata"] = only(
        &object["metadata"],
        "name namespace labels annotations ownerReferences finalizers",
    );
    take(&mut object, "status");
    object
}

/// A missing child, owned by the resource as it is now.
pub(crate) fn new_child(child: &ExpectedChild, resource: &Object) -> Value {
    let mut object = creatable(&child.object);
    let owner = resource.id();
    let mut references = owners_of(&object);
    // A reference across namespaces would get the child collected at once.
    let can_own = owner.namespace.is_empty() || owner.namespace == child.id.namespace;
    if can_own && child.habits.owner != OwnerLink::None && !references.iter().any(|known| resource.is_target_of(known))
    {
        let as_controller = (child.habits.owner == OwnerLink::Controller).then_some(true);
        references.push(OwnerReference {
            api_version: owner.api_version.clone(),
            kind: owner.kind.clone(),
            name: owner.name.clone(),
            uid: resource.uid().into(),
            controller: as_controller,
            block_owner_deletion: as_controller,
        });
        object["metadata"]["ownerReferences"] = json!(references);
    }
    object
}

/// The object without this finalizer, or `None` if it does not have it.
pub(crate) fn without_finalizer(object: &Object, name: &str) -> Option<Value> {
    let all = object.finalizers();
    let mut target = object.json().clone();
    target["metadata"]["finalizers"] = all.iter().copied().filter(|finalizer| *finalizer != name).collect();
    all.contains(&name).then_some(target)
}

/// The object to create in a re-create. It keeps a Service's addresses and what other controllers set, but not the
/// fields that tie a Job or a Pod to the deleted object.
pub(crate) fn replacement(shape: &Shape, target: &Value, as_written: &Value) -> Value {
    let id = Id::of(target);
    let mut object = creatable(target);
    if !id.is(&["Service"]) {
        return additions::strip(&id, shape, object, as_written);
    }
    // An update clears the fields that the Service's new type does not use, but a create refuses them.
    let spec = &mut object["spec"];
    let has_node_ports = spec["type"] == "NodePort" || spec["type"] == "LoadBalancer";
    if spec["type"] != "LoadBalancer" || spec["externalTrafficPolicy"] != "Local" {
        take(spec, "healthCheckNodePort");
    }
    if spec["type"] == "ExternalName" {
        for field in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            take(spec, field);
        }
    }
    if !has_node_ports {
        for port in spec
            .get_mut("ports")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            take(port, "nodePort");
        }
    }
    object
}

/// The replacement without the node ports that the old object still holds, so that a dry run can create it.
pub(crate) fn beside(replacement: &Value, old: &Object) -> Value {
    if !old.id().is(&["Service"]) {
        return replacement.clone();
    }
    let held: Vec<&Value> = node_ports(old).iter().filter_map(|path| path.get(old)).collect();
    let clashes = node_ports(replacement)
        .into_iter()
        .filter(|path| path.get(replacement).is_some_and(|port| held.contains(&port)));
    edit::apply(replacement, &clashes.map(Edit::Remove).collect::<Vec<_>>())
}

/// Where a Service can have node ports.
fn node_ports(service: &Value) -> Vec<Path> {
    let of_port = |index: usize| Path::dotted("spec.ports").join(Segment::Index(index)).field("nodePort");
    (0..service["spec"]["ports"].items().len())
        .map(of_port)
        .chain([Path::dotted("spec.healthCheckNodePort")])
        .collect()
}

/// The paths at which a dry run's `result` differs from `target`. A field that admission added does not count, but a
/// field that the repair should have removed does.
pub(crate) fn misses(shape: &Shape, live: &Value, target: &Value, result: &Value) -> Vec<Path> {
    let id = Id::of(live);
    let form = |object: &Value| normal::live_with_defaults(shape, object);
    let live = form(live);
    let result = form(result);
    let target = form(target);
    // Allocated values are the server's to keep or drop, unless the repair sets them.
    let allocated = |object: &Value| additions::find(&id, shape, object, &Value::Null);
    let kept = allocated(&target);
    let mut theirs = allocated(&result);
    theirs.retain(|path| path.get(&target).is_none());
    theirs.extend(
        kept.into_iter()
            .filter(|path| equality::same_at(shape, path, &live, &target)),
    );
    let mut missed = Vec::new();
    for edit in equality::edits(shape, &result, &target) {
        let is_allocated = theirs.iter().any(|path| edit.path().starts_with(path));
        let is_new_field = matches!(edit, Edit::Remove(_)) && edit.path().get(&live).is_none();
        if !is_allocated && !is_new_field {
            missed.push(edit.path().clone());
        }
    }
    missed
}

/// Whether `made` has every value that changes between `old` and `new`.
pub(crate) fn has_changes(shape: &Shape, old: &Value, new: &Value, made: &Value) -> bool {
    let [old, new, made] = [old, new, made].map(|object| normal::live_with_defaults(shape, object));
    // The server fills in a field that `new` only leaves out, such as an address, so removals do not count.
    let edits = equality::edits(shape, &old, &new);
    let mut changes = edits.iter().filter(|edit| matches!(edit, Edit::Set(..)));
    changes.all(|edit| equality::same_at(shape, edit.path(), &new, &made))
}
