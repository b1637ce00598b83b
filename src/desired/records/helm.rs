//! The manifest of a Helm release, from Helm's Secret or from the resource's status.

use serde_json::Value;

use super::{flux, unpack};
use crate::desired::{Desired, Ownership, Unchecked};
use crate::files::read::Text;
use crate::files::{objects, syntax};
use crate::object::edit::set;
use crate::object::id::is_valid_name;
use crate::object::mask::MASK;
use crate::object::store::{Lookup, Store};
use crate::object::withhold::{Withholder, is_withheld};
use crate::object::{Id, Json, Path};

const IN_STATUS: &str = "status.deployedRelease.manifest";

struct Release {
    name: String,
    namespace: String,
    manifest: String,
}

pub fn is_release(object: &Value) -> bool {
    object.labels()["owner"] == "helm" && object.name().starts_with("sh.helm.release.")
}

pub fn add(resource: &Value, store: &Store, desired: &mut Desired) {
    let unread = |why| Unchecked { what: format!("the Helm release of {}", Id::of(resource)), why };
    let (found, owner) = match flux::storage(resource) {
        Some((namespace, name)) => (in_secret(&namespace, &name, store, desired), Ownership::None),
        None => (Ok(in_status(resource, store, desired)), Ownership::Controller),
    };
    let added = found
        .and_then(|release| release.map_or(Ok(()), |release| add_children(&release, owner, resource, store, desired)));
    desired.unchecked.extend(added.err().map(unread));
}

/// The newest release's Secret.
fn newest(namespace: &str, name: &str, store: &Store) -> Result<Option<Value>, String> {
    let selector = format!("owner=helm,name={name},status!=superseded").parse()?;
    let secrets = store.select("v1", "Secret", namespace, &selector)?;
    Ok(secrets.into_iter().max_by_key(|secret| secret.labels()["version"].plain().parse::<u64>().ok()))
}

/// After a failed upgrade, the release that is still marked as deployed is older than the live objects.
fn hold(secret: &Value) -> Option<String> {
    let (version, status) = (secret.labels()["version"].plain(), secret.labels()["status"].text());
    (status != "deployed").then(|| format!("its newest Helm release, number {version}, is {status}"))
}

fn in_secret(namespace: &str, name: &str, store: &Store, desired: &mut Desired) -> Result<Option<Release>, String> {
    let Some(secret) = newest(namespace, name, store)? else {
        desired.own.notes.push(format!("there is no Helm release {name} in namespace {namespace}"));
        return Ok(None);
    };
    desired.holds.extend(hold(&secret));
    if !desired.holds.is_empty() || secret["data"]["release"] == MASK {
        return Ok(None);
    }
    let release = unpack::json(secret["data"]["release"].text())?;
    let namespace = release["namespace"].as_str().filter(|target| is_valid_name(target)).unwrap_or(namespace);
    Ok(Some(Release { name: name.into(), namespace: namespace.into(), manifest: release["manifest"].text().into() }))
}

fn in_status(resource: &Value, store: &Store, desired: &mut Desired) -> Option<Release> {
    let manifest = Path::dotted(IN_STATUS).get(resource)?.as_str()?;
    let name = resource["status"]["deployedRelease"]["name"].as_str().unwrap_or(resource.name());
    let namespace = resource["metadata"]["namespace"].text();
    let has_failed = resource["status"]["conditions"]
        .items()
        .iter()
        .any(|condition| condition["type"] == "ReleaseFailed" && condition["status"] == "True");
    // Helm's own Secret also knows of an upgrade that is under way, for a user who may read it.
    let by_secret = newest(namespace, name, store).ok().flatten().and_then(|secret| hold(&secret));
    desired.holds.extend(by_secret.or(has_failed.then(|| "its newest Helm release failed".into())));
    desired.holds.is_empty().then(|| Release {
        name: name.into(),
        namespace: namespace.into(),
        manifest: manifest.into(),
    })
}

fn objects_in(manifest: &str) -> Result<Vec<Value>, String> {
    objects::in_manifest(&Text { name: "its manifest".into(), text: manifest.into() })
        .map_err(|error| format!("{error:#}"))
}

fn add_children(
    release: &Release,
    owner: Ownership,
    resource: &Value,
    store: &Store,
    desired: &mut Desired,
) -> Result<(), String> {
    for mut object in objects_in(&release.manifest)? {
        desired.masker.learn(&object);
        let mut id = Id::of(&object);
        if store.catalog.find(&id.api_version, &id.kind).is_some_and(|kind| !kind.namespaced) {
            id.namespace.clear();
        } else if id.namespace.is_empty() {
            id.namespace.clone_from(&release.namespace);
        }
        if desired.knows(&id) || is_withheld(&object["data"]) {
            continue;
        }
        let live = store.get(&id);
        let is_spent = id.is(&["Job", "Pod"]) && live == Lookup::Absent;
        if is_spent {
            continue;
        }
        // Helm adds these as it writes, and would refuse to upgrade an object that lacks them.
        let marks = [
            ("labels", "app.kubernetes.io/managed-by", "Helm"),
            ("annotations", "meta.helm.sh/release-name", &release.name),
            ("annotations", "meta.helm.sh/release-namespace", &release.namespace),
        ];
        for (place, key, value) in marks {
            let path = Path::dotted("metadata").field(place).field(key);
            if !matches!(&live, Lookup::Found(live) if path.get(live).is_none()) {
                set(&mut object, &path.0, value.into());
            }
        }
        object["metadata"]["namespace"] = id.namespace.as_str().into();
        desired.ignore.extend(flux::rules(resource, &object));
        let owner = if crate::desired::links::is_kept(&object) { Ownership::None } else { owner };
        desired.children.push(super::child(id, object, "the Helm release", owner));
    }
    Ok(())
}

/// A manifest in a status is text, which holds the chart's Secrets whole. `masked` gets it without their values.
pub fn withhold_manifest(resource: &Value, masked: &mut Value, withholder: &mut Withholder) {
    let path = Path::dotted(IN_STATUS);
    let (Some(manifest), Some(slot)) = (path.get(resource), path.get_mut(masked)) else { return };
    let objects = objects_in(manifest.text()).unwrap_or_default();
    objects.iter().for_each(|object| withholder.masker.learn(object));
    let documents = objects.iter().filter_map(|object| syntax::to_yaml(&withholder.object(object)).ok());
    *slot = documents.map(|document| format!("---\n{document}")).collect::<String>().into();
}
