//! What a HelmRelease says of its release: where Helm keeps it, and which differences to accept.

use std::collections::HashMap;

use regex::Regex;
use serde_json::Value;

use crate::expected::ignore::Rule;
use crate::object::id::is_valid_name;
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::{Id, Json, Path, Segment, release};

/// The namespace of the release's Secrets, and the release's name.
pub(crate) fn storage(resource: &Value) -> Option<(String, String)> {
    let id = Id::of(resource);
    if (id.group(), id.kind.as_str()) != ("helm.toolkit.fluxcd.io", "HelmRelease") {
        return None;
    }
    let spec = &resource["spec"];
    let status = &resource["status"];
    let first = |fields: [&Value; 2]| fields.into_iter().find(|field| !field.is_blank()).map(Json::plain);
    let by_default = || {
        spec["targetNamespace"]
            .as_str()
            .map_or(id.name.clone(), |target| format!("{target}-{}", id.name))
    };
    let name = first([&status["history"][0]["name"], &spec["releaseName"]]).unwrap_or_else(by_default);
    Some((
        first([&status["storageNamespace"], &spec["storageNamespace"]]).unwrap_or(id.namespace),
        name,
    ))
}

/// The Secrets from which a HelmRelease takes values.
pub(crate) fn secrets_with_values(resource: &Value) -> Vec<Id> {
    let sources = resource["spec"]["valuesFrom"]
        .items()
        .iter()
        .filter(|source| source["kind"] == "Secret");
    sources
        .map(|source| {
            Id::new(
                "v1",
                "Secret",
                resource["metadata"]["namespace"].text(),
                source["name"].text(),
            )
        })
        .filter(|id| is_valid_name(&id.name))
        .collect()
}

/// `spec.driftDetection.ignore`, as rules for one object of the manifest.
pub(crate) fn rules(resource: &Value, object: &Value) -> Vec<Rule> {
    let id = Id::of(object);
    let entries = resource["spec"]["driftDetection"]["ignore"]
        .items()
        .iter()
        .filter(|entry| is_target(&entry["target"], object));
    let rule = |pointer: &Value| {
        Rule::for_object(
            &id,
            path_of(pointer.text(), object),
            "spec.driftDetection.ignore covers it".into(),
        )
    };
    entries.flat_map(|entry| entry["paths"].items()).map(rule).collect()
}

/// Whether an ignore entry's `target` selects `object`. A pattern or selector that cannot be parsed matches, since
/// ignoring too much causes no write.
pub(super) fn is_target(target: &Value, object: &Value) -> bool {
    let id = Id::of(object);
    let version = id.api_version.rsplit('/').next().unwrap_or_default();
    let fields = [
        ("group", id.group()),
        ("version", version),
        ("kind", &id.kind),
        ("namespace", &id.namespace),
        ("name", &id.name),
    ];
    let selects = |(field, map): &(&str, &str)| {
        target[field]
            .text()
            .parse::<Selector>()
            .ok()
            .is_none_or(|selector| selector.matches(&object["metadata"][map]))
    };
    fields
        .iter()
        .all(|(field, value)| matches_pattern(&target[field], value))
        && [("labelSelector", "labels"), ("annotationSelector", "annotations")]
            .iter()
            .all(selects)
}

/// A pattern that is blank, or is not a valid regular expression, matches every value.
fn matches_pattern(pattern: &Value, value: &str) -> bool {
    pattern.is_blank()
        || Regex::new(&format!("^(?:{})$", pattern.text()))
            .ok()
            .is_none_or(|regex| regex.is_match(value))
}

/// A JSON pointer, in which a number is a position unless the object has a map there.
pub(super) fn path_of(pointer: &str, object: &Value) -> Path {
    pointer
        .split('/')
        .skip(1)
        .fold(Path::default(), |path, token| match token.parse() {
            Ok(index) if !path.get(object).is_some_and(Value::is_object) => path.join(Segment::Index(index)),
            _ => path.field(&token.replace("~1", "/").replace("~0", "~")),
        })
}

/// Maps each release that Flux looks after to its HelmRelease. A HelmRelease may be in any namespace, so all are
/// listed. If that fails, only `namespace` is listed.
pub(crate) fn keepers(store: &Store, namespace: &str) -> HashMap<Id, Id> {
    let Some(kind) = store.catalog.in_group("helm.toolkit.fluxcd.io", "HelmRelease") else {
        return HashMap::new();
    };
    let list = |namespace| store.select(&kind.api_version, &kind.kind, namespace, &Selector::default());
    let mut keepers = HashMap::new();
    for resource in list("").or_else(|_| list(namespace)).unwrap_or_default() {
        if let Some((namespace, name)) = storage(&resource).filter(|_| resource["spec"]["kubeConfig"].is_blank()) {
            keepers.insert(release::id(&namespace, &name), resource.id().clone());
        }
    }
    keepers
}
