//! The differences that Argo CD is told to ignore: by an Application, by an ApplicationSet, and in `argocd-cm`.
//! <https://argo-cd.readthedocs.io/en/stable/user-guide/diffing/>

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::flux;
use crate::expected::ignore::Covered;
use crate::files::read::Text;
use crate::files::syntax;
use crate::object::Object;
use crate::object::id::Id;
use crate::object::json::Json;
use crate::object::managed_fields::FieldSet;
use crate::object::path::{Path, Segment};
use crate::object::store::Store;
use crate::object::text::fits;

/// What one entry covers in one object.
pub(super) fn reach(entry: &Value, live: &Object) -> Vec<Covered> {
    let id = live.id();
    let fields = [
        ("group", id.group()),
        ("kind", &id.kind),
        ("name", &id.name),
        ("namespace", &id.namespace),
    ];
    if !fields
        .iter()
        .all(|(field, actual)| entry[field].is_blank() || fits(entry[field].text(), actual))
    {
        return Vec::new();
    }
    let mut paths: Vec<Path> = entry["jsonPointers"]
        .items()
        .iter()
        .map(|pointer| flux::path_of(pointer.text(), live))
        .collect();
    for writer in live.managed_fields() {
        if entry["managedFieldsManagers"]
            .items()
            .iter()
            .any(|manager| *manager == writer.manager)
        {
            paths.extend(writer.fields.sole_paths(&FieldSet::default(), live));
        }
    }
    let by_expression = entry["jqPathExpressions"]
        .items()
        .iter()
        .map(|expression| jq_reach(expression.text()));
    paths.into_iter().map(Covered::All).chain(by_expression).collect()
}

/// A jq expression that only names fields and all items, as `.webhooks[]?.clientConfig.caBundle` does.
fn plain_jq_path(expression: &str) -> Option<Path> {
    let mut path = Path::default();
    for part in expression.trim().strip_prefix('.')?.split('.') {
        let part = part.trim_end_matches('?');
        let name = part.trim_end_matches("[]");
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return None;
        }
        path = if name == part {
            path.field(name)
        } else {
            path.field(name).join(Segment::Any)
        };
    }
    Some(path)
}

/// The fields that a jq expression may cover. Whatever follows the plain path at its start can only pick among the
/// fields below that path. The usual filter, as in `.containers[] | select(.name == "proxy")`, picks one item.
fn jq_reach(expression: &str) -> Covered {
    static FILTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\|\s*select\(\s*\.(\w+)\s*==\s*"([^"\\]*)"\s*\)"#).expect("a valid pattern"));
    if let Some(path) = plain_jq_path(expression) {
        return Covered::All(path);
    }
    let end = ["|", "[\""]
        .iter()
        .filter_map(|mark| expression.find(mark))
        .min()
        .unwrap_or(0);
    let (start, rest) = expression.split_at(end);
    let is_one_path = !rest.contains(',') && !rest.contains("//");
    let Some(path) = plain_jq_path(start).filter(|_| is_one_path) else {
        return Covered::Part(Path::default());
    };
    let Some(filter) = FILTER.captures(rest).filter(|_| path.0.last() == Some(&Segment::Any)) else {
        return Covered::Part(path);
    };
    let item = path
        .parent()
        .join(Segment::Keyed(vec![(filter[1].into(), filter[2].into())]));
    match rest[filter[0].len()..].trim_matches([' ', '|']) {
        "" => Covered::All(item),
        tail => match plain_jq_path(tail) {
            Some(below) => Covered::All(item.concat(&below)),
            None => Covered::Part(item),
        },
    }
}

/// The ignore entries in `argocd-cm`, which apply to all Applications, in the form of an Application's own entries.
pub(super) fn system_entries(application: &Object, store: &Store) -> Value {
    let namespace = application["status"]["controllerNamespace"]
        .as_str()
        .unwrap_or(application.namespace());
    let Some(config) = store.get(&Id::new("v1", "ConfigMap", namespace, "argocd-cm")).found() else {
        return Value::Null;
    };
    let mut entries = Vec::new();
    for (key, text) in config["data"].entries() {
        if let Some(target) = key.strip_prefix("resource.customizations.ignoreDifferences.") {
            entries.extend(entry_for(target, '_', text));
        }
    }
    for (target, settings) in parse(&config["data"]["resource.customizations"]).entries() {
        entries.extend(entry_for(target, '/', &settings["ignoreDifferences"]));
    }
    entries.into()
}

/// `target` is `all`, `KIND`, or a group and a kind with the `separator` between them.
fn entry_for(target: &str, separator: char, text: &Value) -> Option<Value> {
    let mut entry = Some(parse(text)).filter(Value::is_object)?;
    if target != "all" {
        let (group, kind) = target.split_once(separator).unwrap_or(("", target));
        entry["group"] = group.into();
        entry["kind"] = kind.into();
    }
    Some(entry)
}

fn parse(yaml: &Value) -> Value {
    let documents = syntax::documents(&Text {
        name: "argocd-cm".into(),
        text: yaml.text().into(),
    });
    documents.unwrap_or_default().pop().unwrap_or_default()
}
