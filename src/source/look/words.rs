//! The words by which a part of a spec and a child are seen to be about the same component.

use crate::convention::names;
use crate::convention::words::words;
use crate::object::{Id, Object};

/// Words with which specs group their fields, and which name no component.
const GENERIC: &str = "additional advanced all app application base cluster common component config configuration \
    container core custom customization default detail extra general global group instance k k8s kube kubernete main \
    node operator option override overwrite param parameter patch placement policy pool request requirement resource \
    runtime scheduling set setting spec template value workload";

/// Words that say what kind of object is meant, and not which.
const KINDS: &str = "autoscaler autoscaling budget claim daemon daemonset deployment disk disruption expose hpa \
    ingress networking pdb persistence persistent pod pvc service stateful statefulset storage svc volume";

/// Words for one component. The first stands for the rest.
const SYNONYMS: [&str; 2] = ["metric exporter monitoring", "database db"];

pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub(crate) fn has_any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is_among(word, list))
}

/// The words of a text, each as the first of its synonyms.
pub(crate) fn of(text: &str) -> Vec<String> {
    let usual = |word: String| {
        let group = SYNONYMS.iter().find(|group| is_among(&word, group));
        group.and_then(|group| group.split(' ').next()).map_or(word, Into::into)
    };
    words(text).into_iter().map(usual).collect()
}

/// Those that tell one component from another: `exporter` in `redisExporterConfig`, for the kind `Redis`.
pub(crate) fn telling(words: &[String], resource: &Id) -> Vec<String> {
    let (kind, whole_kind) = (of(&resource.kind), resource.kind.to_lowercase());
    let is_telling = |word: &&String| {
        let is_of_kind = kind.contains(word) || (word.len() > 2 && whole_kind.starts_with(*word));
        !is_among(word, GENERIC) && !is_among(word, KINDS) && !is_of_kind
    };
    words.iter().filter(is_telling).cloned().collect()
}

/// The words of a child's name, without the resource's own.
pub(crate) fn of_name(name: &str, resource: &Id) -> Vec<String> {
    of(&names::pattern(name, &resource.name).unwrap_or_else(|| name.into()))
}

/// What the members of one group have in common: `db-` for `db-1` and `db-2`.
pub(crate) fn stem<'a>(child: &'a Object, resource: &Object) -> &'a str {
    let generated = child["metadata"]["generateName"].as_str();
    generated.or_else(|| Some(names::stem(child.name(), resource)?.0)).unwrap_or(child.name())
}
