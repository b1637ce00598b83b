//! The bodies of writes, all derived from the target.

use serde_json::{Value, json};

use crate::desired::{Child, Ownership};
use crate::object::edit::{self, Edit};
use crate::object::meta::take;
use crate::object::ownership::Entry;
use crate::object::{Id, Json, Path, Segment};
use crate::schema::{Shape, additions, diff, normal};

/// An apply of just the edited fields, guarded by uid and resourceVersion. `None` where an apply cannot do it: it
/// removes nothing, would delete what an earlier one of ours set, and starts ownership records where there were none.
pub fn apply(shape: &Shape, live: &Value, target: &Value, edits: &[Edit]) -> Option<Value> {
    let entries = Entry::all(live);
    if entries.is_empty() || entries.iter().any(Entry::is_ours) {
        return None;
    }
    let mut body = json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": only(&live["metadata"], "name namespace uid resourceVersion")});
    // Naming a list's items first gives them their order.
    for edit in edits {
        if let Edit::Order(path, keys) = edit {
            for item in keys.iter().map(|key| path.join(key.clone())).filter(|item| item.get(target).is_some()) {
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
                edit::set(body, &item.0, keys.iter().map(|(key, _)| (key.clone(), whole[key].clone())).collect());
            }
            Segment::Index(_) | Segment::Any => return None,
            _ => {}
        }
    }
    Some(())
}

fn only(map: &Value, keys: &str) -> Value {
    keys.split(' ').filter_map(|key| Some((key, map.get(key).filter(|value| !value.is_blank())?.clone()))).collect()
}

/// An object without what the server keeps for itself.
pub fn creatable(object: &Value) -> Value {
    let mut object = object.clone();
    object["metadata"] = only(&object["metadata"], "name namespace labels annotations ownerReferences finalizers");
    take(&mut object, "status");
    object
}

/// A missing child, owned by the resource as it is now.
pub fn new_child(child: &Child, resource: &Value) -> Value {
    let mut object = creatable(&child.object);
    let owner = Id::of(resource);
    // A reference across namespaces would get the child collected at once.
    let can_own = owner.namespace.is_empty() || owner.namespace == child.id.namespace;
    if can_own && child.policy.owner != Ownership::None && !object.is_owned_by(resource) {
        let mut reference =
            json!({"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": resource.uid()});
        if child.policy.owner == Ownership::Controller {
            (reference["controller"], reference["blockOwnerDeletion"]) = (true.into(), true.into());
        }
        object["metadata"]["ownerReferences"] = object.owners().iter().cloned().chain([reference]).collect();
    }
    object
}

/// What takes an object's place. It keeps a Service's addresses and what other controllers set, but not what ties a
/// Job or a Pod to its old self.
pub fn replacement(shape: &Shape, target: &Value, given: &Value) -> Value {
    let (id, mut object) = (Id::of(target), creatable(target));
    if !id.is(&["Service"]) {
        return additions::strip(&id, shape, object, given);
    }
    // An update clears what the new type has no use for, but a create refuses it.
    let spec = &mut object["spec"];
    let has_node_ports = spec["type"] == "NodePort" || spec["type"] == "LoadBalancer";
    if spec["type"] != "LoadBalancer" || spec["externalTrafficPolicy"] != "Local" {
        take(spec, "healthCheckNodePort");
    }
    if spec["type"] == "ExternalName" {
        ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]
            .into_iter()
            .for_each(|field| drop(take(spec, field)));
    }
    for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten().filter(|_| !has_node_ports) {
        take(port, "nodePort");
    }
    object
}

/// The replacement as it can be tried beside the old object, which still holds its node ports.
pub fn beside(replacement: &Value, old: &Value) -> Value {
    let held: Vec<&Value> = old["spec"]["ports"]
        .items()
        .iter()
        .map(|port| &port["nodePort"])
        .chain([&old["spec"]["healthCheckNodePort"]])
        .collect();
    let mut edits = Vec::new();
    for pattern in ["spec.ports[*].nodePort", "spec.healthCheckNodePort"]
        .into_iter()
        .filter(|_| Id::of(old).is(&["Service"]))
        .flat_map(str::parse::<Path>)
    {
        additions::expand(&Shape::Any, replacement, &pattern.0, Path::default(), &mut |path, port| {
            edits.extend(held.contains(&port).then_some(Edit::Remove(path)))
        });
    }
    edit::apply(replacement, &edits)
}

/// Where what a dry run gave is not the target. What admission adds is no miss, but what was meant to go is.
pub fn misses(shape: &Shape, live: &Value, target: &Value, result: &Value) -> Vec<Path> {
    let id = Id::of(live);
    let form = |object: &Value| normal::stored(shape, object);
    let (live, result) = (form(live), form(result));
    let target = form(target);
    // Allocated values are the server's to keep or drop, unless the repair sets them.
    let allocated = |object: &Value| additions::find(&id, shape, object, &Value::Null);
    let (kept, mut theirs) = (allocated(&target), allocated(&result));
    theirs.retain(|path| path.get(&target).is_none());
    theirs.extend(kept.into_iter().filter(|path| diff::same_at(shape, path, &live, &target)));
    let is_miss = |edit: &&Edit| {
        !theirs.iter().any(|path| edit.path().starts_with(path))
            && (!matches!(edit, Edit::Remove(_)) || edit.path().get(&live).is_some())
    };
    diff::edits(shape, &result, &target).iter().filter(is_miss).map(|edit| edit.path().clone()).collect()
}
