//! The words that specs use in the names of their fields.

use super::words::{WordSet, words};
use crate::object::Id;

/// Words that say nothing of which value a field holds.
pub(crate) const FILLERS: WordSet = WordSet(
    "app config count default enable enabled io is k8s key kubernetes metadata name num number of ref seconds size spec \
     template the threshold type value",
);

/// Words with which specs group their fields, and which name no component.
const GROUPINGS: WordSet = WordSet(
    "additional advanced all app application base cluster common component config configuration container core custom \
     customization default details extra general global group image instance k k8s kube kubernetes main metadata node \
     operator options override overwrite params parameters patch placement policy pool requests requirements resources \
     runtime scheduling set settings spec template values workload",
);

/// Words that say which kind of object is meant, and not which one of that kind.
const KIND_WORDS: [(&str, WordSet); 8] = [
    ("Pod", WordSet("pod")),
    ("ServiceAccount", WordSet("account")),
    ("Service", WordSet("service svc expose")),
    ("Ingress", WordSet("ingress")),
    (
        "PersistentVolumeClaim",
        WordSet("claim pvc storage persistence persistent volume disk"),
    ),
    ("PodDisruptionBudget", WordSet("budget pdb disruption")),
    ("HorizontalPodAutoscaler", WordSet("hpa autoscaler autoscaling")),
    (
        "",
        WordSet("daemon daemonset deployment stateful statefulset networking"),
    ),
];

/// Kubernetes' own word for a thing, with the other words for it.
pub(crate) const SYNONYMS: [(&str, WordSet); 3] = [
    (
        "replica",
        WordSet("replicas size instances nodes members count servers workers brokers scale"),
    ),
    ("storage", WordSet("storage size capacity disk volume")),
    ("image", IMAGE_PARTS),
];

/// The usual word for a component, with the other words for it.
const COMPONENTS: [(&str, WordSet); 2] = [("metric", WordSet("exporter monitoring")), ("database", WordSet("db"))];

/// Parts of a spec that are handed to Kubernetes as they are. A value inside `spec.affinity` can only end up inside a
/// child's affinity.
pub(crate) const SELF_CONTAINED: WordSet = WordSet("affinity annotations selector tolerations topology probe");

/// Words that make two names that are otherwise alike mean different things.
pub(crate) const QUALIFIERS: WordSet = WordSet("min max minimum maximum");

/// Below these words a spec describes other objects, or pods that run only now and then.
pub(crate) const ELSEWHERE: WordSet = WordSet("selector match relabelings job hook restore ephemeral empty");

/// The last word in the name of a map whose keys are the application's own settings.
pub(crate) const SETTINGS: WordSet =
    WordSet("conf config configuration ini options params parameters properties settings");

/// Words for a field that only points at another object.
pub(crate) const POINTERS: WordSet = WordSet("ref reference from selector");

/// Words for a part of a status or a spec that is about the past, or only about the start.
pub(crate) const PAST: WordSet = WordSet("conditions last history previous old bootstrap init pull");

/// The last word in the name of a value that is made anew each time.
pub(crate) const MADE_UP: WordSet = WordSet("hash checksum digest revision timestamp uid");

/// The last word in the name of a list of containers.
pub(crate) const CONTAINERS: WordSet = WordSet("containers sidecars");

pub(crate) const IMAGE_PARTS: WordSet = WordSet("image version tag repository registry repo");
pub(crate) const PARTS_OF_POD: WordSet = WordSet("container volume port env");
pub(crate) const IDENTIFIERS: WordSet = WordSet("name id");
pub(crate) const TIMINGS: WordSet = WordSet("seconds threshold");

/// The words of a text, each component under its usual word.
pub(crate) fn component_words(text: &str) -> Vec<String> {
    let mut all = words(text);
    for word in &mut all {
        if let Some((usual, _)) = COMPONENTS.iter().find(|(_, others)| others.has(word)) {
            *word = (*usual).into();
        }
    }
    all
}

/// The words that tell one component from another: `exporter` in `redisExporterConfig`, for the kind `Redis`.
pub(crate) fn telling(all: &[String], resource: &Id) -> Vec<String> {
    let kind_words = component_words(&resource.kind);
    let kind = resource.kind.to_lowercase();
    let mut telling = all.to_vec();
    telling.retain(|word| !GROUPINGS.has(word) && KIND_WORDS.iter().all(|(_, words)| !words.has(word)));
    telling.retain(|word| !(kind_words.contains(word) || (word.len() > 2 && kind.starts_with(word))));
    telling
}

/// The kind that the last of these words to name one stands for: `Service` for `spec.expose.annotations`.
pub(crate) fn kind_named_by(all: &[String]) -> Option<&'static str> {
    let kinds = all
        .iter()
        .rev()
        .filter_map(|word| KIND_WORDS.iter().find(|(_, words)| words.has(word)));
    kinds.map(|(kind, _)| *kind).find(|kind| !kind.is_empty())
}

/// The version and kind of the object whose name a field holds: a Secret for `adminSecretName` or `secretRef`.
pub(crate) fn kind_in_name_field(key: &str) -> Option<(&'static str, &'static str)> {
    let kinds = [
        ("v1", "Secret"),
        ("v1", "Service"),
        ("v1", "ConfigMap"),
        ("v1", "Pod"),
        ("apps/v1", "StatefulSet"),
        ("apps/v1", "Deployment"),
    ];
    let mut key = words(key);
    while WordSet("name ref reference").has_last(&key) {
        key.pop();
    }
    let key = key.concat();
    kinds.into_iter().find(|(_, kind)| key.ends_with(&kind.to_lowercase()))
}

/// Whether a key of a Secret or a ConfigMap names a file that may be made from the spec.
pub(crate) fn is_document(key: &str) -> bool {
    key.rsplit_once('.')
        .is_some_and(|(_, ending)| WordSet("yml yaml json conf cfg ini toml xml properties gz").is_in(ending))
}
