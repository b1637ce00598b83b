//! The manifest of a Helm release, from Helm's Secret or from the resource's status.

use derive_more::Display;
use serde_json::{Value, json};

use super::child::add_child;
use super::{decode, flux};
use crate::children::links;
use crate::children::operator::Operator;
use crate::convention::people::People;
use crate::expected::child::{ExpectedChild, OwnerLink};
use crate::expected::expectations::{Expectations, SpecCoverage};
use crate::expected::hold::Hold;
use crate::expected::limits::ResourceWrite;
use crate::files::read::Text;
use crate::files::{objects, syntax};
use crate::mask::withholder::Withholder;
use crate::object::edit::set;
use crate::object::id::is_valid_name;
use crate::object::managed_fields::UNKNOWN_MANAGER;
use crate::object::release::is_release;
use crate::object::store::{Lookup, Store};
use crate::object::unread::{Unchecked, Unread};
use crate::object::withheld::Withheld;
use crate::object::{Explanation, Id, Json, Object, Path, release};
use crate::source::interface::{IndexNeeded, Source, SourceContext};

/// Where the Operator SDK's Helm operator keeps the manifest.
const MANIFEST_IN_STATUS: &str = "status.deployedRelease.manifest";

#[derive(Debug, Display)]
enum ReleaseState {
    #[display("there is no Helm release {name} in namespace {namespace}")]
    NoRelease { name: String, namespace: String },
    #[display("its newest Helm release, number {version}, is {status}")]
    NotDeployed { version: String, status: String },
    #[display("its newest Helm release failed")]
    ReleaseFailed,
    #[display("a Helm release has no operator, and is written only by Helm")]
    OnlyHelmWritesIt,
}

impl Explanation for ReleaseState {}

struct Release {
    name: String,
    namespace: String,
    manifest: String,
    /// Whether a snapshot has taken values out of the manifest.
    has_withheld_values: bool,
    owner: OwnerLink,
    /// Whether Helm wrote the release by server-side apply, if the record says.
    applies: Option<bool>,
    /// The chart's values, and those that the user gave.
    values: Value,
}

pub(crate) struct HelmSource;

impl Source for HelmSource {
    fn expect(
        &self,
        resource: &Object,
        _: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        // Without the index, a later source would have the release read and decoded twice.
        let index = context.index()?;
        let mut answer = Expectations::default();
        if let Err(why) = add_release(resource, context.store, context.people, &mut answer) {
            if matches!(why, Unread::Pending) {
                // The manifest will name these children, so they are read together with it.
                for child in index
                    .children(resource)
                    .iter()
                    .filter(|child| !child.id.is(&["Secret"]))
                {
                    context.store.ask_for(&child.id);
                }
            }
            answer.remarks.unchecked.push(Unchecked::described(
                format!("the Helm release of {}", resource.id()),
                why,
            ));
        }
        Ok(answer)
    }
}

fn add_release(resource: &Object, store: &Store, people: &People, answer: &mut Expectations) -> Result<(), Unread> {
    let mut storage = flux::storage(resource);
    if is_release(resource.id()) {
        storage = Some((resource.namespace().into(), resource.name().into()));
        for write in [ResourceWrite::Nudge, ResourceWrite::Status, ResourceWrite::Finalizer] {
            answer
                .restraints
                .forbidden
                .push((write, ReleaseState::OnlyHelmWritesIt.into()));
        }
    }
    let release = match storage {
        Some((namespace, name)) => in_secret(namespace, name, store, answer)?,
        None => in_status(resource, store, answer),
    };
    let Some(release) = release else { return Ok(()) };
    // A plain release asks for nothing but its manifest.
    if is_release(resource.id()) {
        answer.coverage.spec = SpecCoverage::Changes;
    }
    for secret in flux::secrets_with_values(resource)
        .iter()
        .filter_map(|id| store.get(id).found())
    {
        answer.masker.learn_settings(&secret);
    }
    let objects = objects_in(&release.manifest)?;
    answer.masker.learn_named(&release.values, &Vec::from_iter(&objects));
    for mut object in objects {
        answer.masker.learn(&object);
        let id = id_in(&release, &object, store);
        let lacks_data = release.has_withheld_values && !Withheld::wherever_masked(&object["data"]).is_empty();
        if answer.knows(&id) || lacks_data {
            continue;
        }
        let live = store.get(&id);
        // The Job or Pod has run, and been cleaned up.
        if id.is(&["Job", "Pod"]) && live.is_absent() {
            continue;
        }
        add_helms_marks(&mut object, &release, &live);
        object["metadata"]["namespace"] = id.namespace.as_str().into();
        answer.restraints.ignore.extend(flux::rules(resource, &object));
        let owner = if links::is_kept(&object) {
            OwnerLink::None
        } else {
            release.owner
        };
        add_child(answer, id, object, owner).habits.applies = release.applies;
    }
    name_managers(resource, store, people, &mut answer.children);
    Ok(())
}

/// Sets the field manager of each child. Helm's manager is named after the program that ran Helm. A person's tool is
/// never chosen, though a person who has replaced an object owns all of its fields.
fn name_managers(resource: &Object, store: &Store, people: &People, children: &mut [ExpectedChild]) {
    let managers: Vec<Option<String>> = children
        .iter()
        .map(|child| manager_of(child, resource, store, people))
        .collect();
    let by_kind = if is_release(resource.id()) {
        Some("helm".to_owned())
    } else if flux::storage(resource).is_some() {
        Some("helm-controller".to_owned())
    } else {
        Operator::of_status(resource, people).map(|operator| operator.manager)
    };
    let usual = managers.iter().flatten().next().cloned().or(by_kind);
    for (child, manager) in children.iter_mut().zip(managers) {
        child.habits.manager = manager.or_else(|| usual.clone());
    }
}

/// The field manager that installed the live child: the owner of Helm's annotation, or else the operator that is found.
fn manager_of(child: &ExpectedChild, resource: &Object, store: &Store, people: &People) -> Option<String> {
    let mark = Path::dotted("metadata.annotations").field(release::NAME_MARK);
    let live = store.get(&child.id).found()?;
    let by_mark = live
        .managed_fields()
        .iter()
        .find(|entry| !entry.is_ours() && !people.contains(&entry.manager) && entry.owns(&mark, &live));
    let by_share = || Some(Operator::find(&live, resource, &child.object)?.manager);
    by_mark
        .map(|entry| entry.manager.clone())
        .or_else(by_share)
        .filter(|manager| !people.contains(manager) && manager != UNKNOWN_MANAGER)
}

/// The Secret that holds the resource's newest release, if it has one.
pub(crate) fn newest_release(resource: &Object, store: &Store) -> Option<Object> {
    let in_status = || {
        Some((
            resource.namespace().into(),
            resource["status"]["deployedRelease"]["name"].as_str()?.into(),
        ))
    };
    let (namespace, name) = flux::storage(resource).or_else(in_status)?;
    store.newest_release(&namespace, &name).ok()?
}

/// After a failed upgrade, the release that is still marked as deployed is older than the live objects.
fn unless_deployed(secret: &Object) -> Option<ReleaseState> {
    let version = secret.labels()["version"].plain();
    let status = secret.labels()["status"].text();
    (status != "deployed").then(|| ReleaseState::NotDeployed {
        version,
        status: status.into(),
    })
}

fn in_secret(
    namespace: String,
    name: String,
    store: &Store,
    answer: &mut Expectations,
) -> Result<Option<Release>, Unread> {
    let Some(secret) = store.newest_release(&namespace, &name)? else {
        answer.note(ReleaseState::NoRelease { name, namespace });
        return Ok(None);
    };
    if let Some(state) = unless_deployed(&secret) {
        answer.restraints.holds.push(Hold::Stated(state.into()));
        return Ok(None);
    }
    let record = secret["data"]["release"].text();
    if secret.withheld().is_placeholder(record) {
        return Ok(None);
    }
    let decoded = if secret.id().is(&["Secret"]) {
        decode::helm_release(record)
    } else {
        decode::helm_release_in_config_map(record)
    };
    let release = decoded.map_err(Unread::failed)?;

    Ok(Some(Release {
        name,
        namespace: if is_valid_name(&release.namespace) {
            release.namespace
        } else {
            namespace
        },
        manifest: release.manifest,
        has_withheld_values: false,
        applies: Some(release.apply_method == "ssa"),
        values: Value::Array(vec![release.config, release.chart.values]),
        owner: OwnerLink::None,
    }))
}

fn in_status(resource: &Object, store: &Store, answer: &mut Expectations) -> Option<Release> {
    let manifest = Path::dotted(MANIFEST_IN_STATUS).get(resource)?.as_str()?;
    let name = resource["status"]["deployedRelease"]["name"]
        .as_str()
        .unwrap_or(resource.name());
    // Helm's own Secret also knows of an upgrade that is under way, for a user who may read it.
    let secret = store.newest_release(resource.namespace(), name).ok().flatten();
    let mut state = secret.as_ref().and_then(unless_deployed);
    let has_failed = |condition: &Value| condition["type"] == "ReleaseFailed" && condition["status"] == "True";
    if state.is_none() && resource.conditions().iter().any(has_failed) {
        state = Some(ReleaseState::ReleaseFailed);
    }
    if let Some(state) = state {
        answer.restraints.holds.push(Hold::Stated(state.into()));
        return None;
    }
    Some(Release {
        name: name.into(),
        namespace: resource.namespace().into(),
        manifest: manifest.into(),
        has_withheld_values: resource.withheld().is_placeholder(manifest),
        owner: OwnerLink::Controller,
        applies: None,
        values: Value::Null,
    })
}

fn objects_in(manifest: &str) -> Result<Vec<Value>, Unread> {
    let file = Text {
        name: "its manifest".into(),
        text: manifest.into(),
    };
    objects::in_manifest(&file).map_err(|error| Unread::failed(format!("{error:#}")))
}

fn id_in(release: &Release, object: &Value, store: &Store) -> Id {
    let mut id = Id::of(object);
    if store
        .catalog
        .find(&id.api_version, &id.kind)
        .is_some_and(|kind| !kind.namespaced)
    {
        id.namespace.clear();
    } else if id.namespace.is_empty() {
        id.namespace.clone_from(&release.namespace);
    }
    id
}

/// Adds the label and annotations that Helm adds as it writes, and without which Helm refuses to upgrade an object. A
/// mark that the live object lacks is not added.
/// <https://github.com/helm/helm/blob/main/pkg/action/validate.go>
fn add_helms_marks(object: &mut Value, release: &Release, live: &Lookup<Object>) {
    let marks = [
        ("labels", "app.kubernetes.io/managed-by", "Helm"),
        ("annotations", release::NAME_MARK, &release.name),
        ("annotations", release::NAMESPACE_MARK, &release.namespace),
    ];
    for (place, key, value) in marks {
        let path = Path::dotted("metadata").field(place).field(key);
        if !matches!(live, Lookup::Found(live) if path.get(live).is_none()) {
            set(object, &path.0, value.into());
        }
    }
}

/// Removes Secret values from the manifest in a resource's status, which is text that holds the chart's Secrets whole.
/// `masked` is the resource as `withholder` has left it, and is returned with the cleaned manifest.
pub(crate) fn withhold_manifest(resource: &Object, masked: Object, withholder: &mut Withholder) -> Object {
    let path = Path::dotted(MANIFEST_IN_STATUS);
    let Some(manifest) = path.get(resource) else {
        return masked;
    };
    let objects = objects_in(manifest.text()).unwrap_or_default();
    for object in &objects {
        withholder.masker.learn(object);
    }
    let objects: Vec<Object> = objects
        .into_iter()
        .map(|object| withholder.object(&Object::new(object)))
        .collect();
    let documents = objects.iter().filter_map(|object| syntax::to_yaml(object).ok());
    let text: String = documents.map(|document| format!("---\n{document}")).collect();

    let mut paths = masked.withheld().paths().to_vec();
    paths.retain(|other| *other != path);
    if resource.withheld().affects(manifest) || objects.iter().any(|object| !object.withheld().is_empty()) {
        paths.push(path.clone());
    }
    let mut json = masked.json().clone();
    set(&mut json, &path.0, json!(text));
    let withheld = Withheld::at(paths, &json);
    masked.with_json(json).with_withheld(withheld)
}

#[cfg(test)]
mod tests {
    use base64::prelude::*;

    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    fn flux() -> World {
        World::new()
            .resource("apiVersion", "helm.toolkit.fluxcd.io/v2")
            .resource("kind", "HelmRelease")
    }

    fn released(status: &str) -> World {
        let release =
            BASE64_STANDARD.encode(BASE64_STANDARD.encode(serde_json::json!({"manifest": SERVICE}).to_string()));
        let labels = format!("{{owner: helm, name: shop, version: '1', status: {status}}}");
        flux().object("helm", &format!("{{apiVersion: v1, kind: Secret, metadata: {{name: sh.helm.release.v1.shop.v1, labels: {labels}}}, data: {{release: {release}}}}}"))
    }

    #[test]
    fn a_release_knows_its_own_objects_and_its_own_manager() {
        let taken = released("deployed")
            .object("helm", SERVICE)
            .set("metadata.annotations['meta.helm.sh/release-name']", "new");
        let replaced = released("deployed").object("kubectl-replace", &SERVICE.replace("app: shop", "app: mine"));
        table(
            findings,
            [(taken, "Foreign: ByOtherOwner"), (replaced, "Changed: ChangedByHand")],
        );
        let habits = released("deployed").assess().checked.children[0]
            .expected
            .habits
            .clone();
        assert_eq!(
            (habits.manager.as_deref(), habits.applies),
            (Some("helm-controller"), Some(false))
        );
    }

    #[test]
    fn a_release_is_read_from_a_config_map_and_past_a_generated_name() {
        let manifest = format!("{{apiVersion: batch/v1, kind: Job, metadata: {{generateName: a-}}}}\n---\n{SERVICE}");
        let release = BASE64_STANDARD.encode(serde_json::json!({"manifest": manifest}).to_string());
        let metadata =
            "{name: sh.helm.release.v1.shop.v1, labels: {owner: helm, name: shop, version: '1', status: deployed}}";
        let world = flux().object(
            "helm",
            &format!("{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}, data: {{release: {release}}}}}"),
        );
        assert_eq!(findings(&world), "Missing: DoesNotExist");
        let storage = world.last();
        assert!(
            crate::mask::Masker::default()
                .show(storage.id(), &Default::default(), &storage)
                .is_redacted()
        );
    }

    #[test]
    fn a_release_that_is_newer_than_a_snapshot_wins() {
        let labels = "{owner: helm, name: shop, version: '2', status: deployed}";
        let empty = BASE64_STANDARD.encode(BASE64_STANDARD.encode(r#"{"manifest": ""}"#));
        let next = format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: sh.helm.release.v1.shop.v2, labels: {labels}}}, data: {{release: {empty}}}}}"
        );
        let removed = released("deployed").child(SERVICE).saved().deleted();
        table(
            |world| format!("{}|{}", findings(world), notes(world)),
            [
                (removed.clone(), "Missing: DoesNotExist|"),
                (removed.object("helm", &next), "|NewerRelease"),
            ],
        );
    }

    #[test]
    fn a_deployed_release_gives_the_children_and_any_other_holds() {
        let all = |world: &World| {
            format!(
                "{}|{}|{:?}",
                findings(world),
                notes(world),
                world.assess().checked.hold()
            )
        };
        let in_status = || World::new().resource("status.deployedRelease.manifest", &format!("'{SERVICE}'"));
        table(
            all,
            [
                (released("deployed"), "Missing: DoesNotExist||None"),
                (
                    released("deployed").resource("spec.driftDetection.ignore", "[{paths: ['']}]"),
                    "||None",
                ),
                (
                    released("failed"),
                    r#"|ResourceHeld|Some(Stated(NotDeployed { version: "1", status: "failed" }))"#,
                ),
                (flux(), "|NoRelease|None"),
                (
                    World::new().resource(
                        "status.deployedRelease.manifest",
                        &format!(
                            "'{}'",
                            SERVICE.replace(
                                "name: shop",
                                "name: shop, annotations: {helm.toolkit.fluxcd.io/driftDetection: disabled}"
                            )
                        ),
                    ),
                    "|ChildHeld|None",
                ),
                (in_status(), "Missing: DoesNotExist||None"),
                (
                    in_status().resource("status.conditions", "[{type: ReleaseFailed, status: 'True'}]"),
                    "|ResourceHeld; FailingCondition|Some(Stated(ReleaseFailed))",
                ),
            ],
        );
    }

    #[test]
    fn only_helm_writes_a_plain_release() {
        let release = World::new()
            .resource("apiVersion", "helm.sh/v3")
            .resource("kind", "Release")
            .assess();
        let reasons: Vec<String> = release
            .checked
            .restraints
            .forbidden
            .iter()
            .map(|(_, why)| name(why))
            .collect();
        assert_eq!(reasons, ["OnlyHelmWritesIt"; 3]);
    }
}
