//! The live objects that a replay loads. Whatever is left out, a controller would make anew, as a false change.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::{Id, Json, Object};
use crate::sandbox::failure::Problem;
use crate::schema::pod_spec;

/// The kinds that built-in controllers make for a child, with each owner before what it owns.
const MADE_FOR_CHILDREN: [(&str, &str); 4] = [
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "ControllerRevision"),
    ("batch/v1", "Job"),
    ("v1", "Pod"),
];

/// `family` are the resources, their inputs and their children. This adds their revisions and their pods, and the
/// claims, accounts and nodes of those pods.
pub(crate) fn of(family: Vec<Object>, store: &Store) -> Result<Vec<Object>, Problem> {
    let mut all: BTreeMap<Id, Object> = family.into_iter().map(|object| (object.id().clone(), object)).collect();
    let namespaces: BTreeSet<String> = all
        .keys()
        .map(|id| id.namespace.clone())
        .filter(|name| !name.is_empty())
        .collect();
    let mut lists = Vec::new();
    for (api_version, kind) in MADE_FOR_CHILDREN {
        for namespace in &namespaces {
            let list = store.select(api_version, kind, namespace, &Selector::default());
            lists.push(list.map_err(|why| Problem::CannotRead {
                what: format!("the {kind}s in namespace {namespace}"),
                why: why.to_string(),
            }));
        }
    }
    let mut uids: HashSet<String> = all.values().map(|object| object.uid().into()).collect();
    for list in lists {
        for object in list? {
            if object.owners().iter().any(|owner| uids.contains(&owner.uid)) {
                uids.insert(object.uid().into());
                all.insert(object.id().clone(), object);
            }
        }
    }
    let needed: BTreeSet<Id> = all
        .values()
        .filter(|object| object.id().is(&["Pod"]))
        .flat_map(needed_by)
        .collect();
    for id in needed {
        if let Some(object) = store.get(&id).found() {
            all.entry(id).or_insert(object);
        }
    }
    Ok(all.into_values().collect())
}

fn needed_by(pod: &Object) -> Vec<Id> {
    let references = pod_spec::references(pod).into_iter().map(|reference| reference.id);
    let mut ids: Vec<Id> = references.filter(|id| id.is(&["PersistentVolumeClaim"])).collect();
    ids.push(Id::new(
        "v1",
        "ServiceAccount",
        pod.namespace(),
        pod["spec"]["serviceAccountName"].text(),
    ));
    ids.push(Id::new("v1", "Node", "", pod["spec"]["nodeName"].text()));
    ids.retain(|id| !id.name.is_empty());
    ids
}

/// The object as it is stored in the sandbox. `content` is the object, perhaps with placeholders. It keeps only the
/// owners that are `loaded` too, or the garbage collector would delete it.
pub(crate) fn stored(original: &Object, mut content: Value, loaded: &HashSet<&str>) -> Value {
    let owners = original["metadata"]["ownerReferences"].items().iter();
    let metadata = &mut content["metadata"];
    metadata["ownerReferences"] = owners
        .filter(|owner| loaded.contains(owner["uid"].text()))
        .cloned()
        .collect();
    metadata["managedFields"] = original.managed_fields_json();
    content
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::*;
    use crate::testing::*;

    #[test]
    fn a_childs_pods_are_loaded_and_a_strangers_are_not() {
        let stranger = POD.replacen("name: shop", "name: stranger", 1);
        let world = World::new()
            .child(&workload("StatefulSet"))
            .pod(POD)
            .object(PERSON, &stranger);
        let loaded = of(world.objects()[..2].to_vec(), &world.present_store()).unwrap();
        let pods = Vec::from_iter(loaded.iter().filter(|object| object.id().is(&["Pod"])));
        assert!(matches!(pods[..], [pod] if pod.name() != "stranger"));
        assert_eq!(
            stored(pods[0], pods[0].json().clone(), &HashSet::new())["metadata"]["ownerReferences"],
            yaml("[]")
        );
    }
}
