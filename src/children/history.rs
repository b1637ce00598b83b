//! Children that record the past. They do not follow the spec, and they come and go without anything being wrong.

use crate::object::{Id, Json, Object};
use regex::Regex;
use std::sync::LazyLock;

/// Endings of the kinds that ask for one thing to be done once, such as `CertificateRequest` and `TaskRun`.
const ONE_OFF_KINDS: [&str; 4] = ["Request", "Run", "Order", "Challenge"];

/// Endings of kinds that often do, though a `FlinkSessionJob` runs for ever.
const TASK_KINDS: [&str; 9] =
    ["Job", "Task", "Backup", "Snapshot", "Restore", "Switchover", "Failover", "Migration", "Operation"];

/// Whether creating it again might do something again that was meant to be done once.
pub(crate) fn may_be_one_off(id: &Id) -> bool {
    let is_schedule = id.kind.contains("Schedule") || id.kind.contains("Cron");
    id.is_custom() && !is_schedule && TASK_KINDS.iter().any(|ending| id.kind.ends_with(ending))
}

/// Whether it is a request that is spent once it has been answered.
pub(crate) fn is_one_off(id: &Id) -> bool {
    id.is(&["CertificateSigningRequest"])
        || (id.is_custom() && ONE_OFF_KINDS.iter().any(|ending| id.kind.ends_with(ending)))
}

/// Whether it stands for one version of the spec. Its name then ends in what it gives as its own hash or revision, as
/// `web-675b755c88` does with `pod-template-hash: 675b755c88`.
pub(crate) fn is_revision(object: &Object) -> bool {
    let Some((_, ending)) = object.name().rsplit_once('-') else { return false };
    let names_it = |(key, value): (&String, &serde_json::Value)| {
        let is_about_version = ["hash", "revision", "generation"].iter().any(|word| key.to_lowercase().contains(word));
        // A member of a cluster, such as the pod `db-0`, may well have a generation of 0.
        let is_same = match ending.parse::<u16>() {
            Ok(number) => object.id().is_custom() && value.text().parse() == Ok(number),
            Err(_) => value == ending,
        };
        is_about_version && is_same
    };
    object.id().kind.ends_with("Revision")
        || object.labels().entries().chain(object.annotations().entries()).any(names_it)
}

/// Whether it is a revision, or config that is made anew under another name whenever its content changes.
pub(crate) fn is_versioned(object: &Object) -> bool {
    is_revision(object)
        || (object.id().is(&["ConfigMap", "Secret"]) && object.name().rsplit('-').next().is_some_and(is_hash))
}

/// `675b755c88` and `9x4kq2m7` are hashes. `oauth2proxy` is not, since some of its letters make a word.
fn is_hash(word: &str) -> bool {
    let is_word = |letters: &str| letters.len() >= 4 && letters.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    let is_hex = word.chars().all(|c| c.is_ascii_hexdigit());
    let is_random =
        word.chars().all(|c| c.is_ascii_alphanumeric()) && !word.split(|c: char| c.is_ascii_digit()).any(is_word);
    word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit()) && (is_hex || is_random)
}

static UID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("a valid pattern"));

/// The name with a `*` for each uid and hash in it, if it has any: `web-*-config` for `web-7f2bd5c8-config`.
pub(crate) fn name_pattern(name: &str, resource: &str) -> Option<String> {
    let without_uids = UID.replace_all(name, "*");
    let parts = without_uids.split('-').map(|part| if is_hash(part) && !resource.contains(part) { "*" } else { part });
    Some(parts.collect::<Vec<_>>().join("-")).filter(|pattern| pattern != name)
}

/// Whether `other` may be another version of the same thing: `web-9x4kq2m7` of `web-7f2bd5c8`.
pub(crate) fn is_same_series(id: &Id, other: &Id) -> bool {
    let stem = |id: &Id| id.name.rsplit_once('-').map(|(stem, _)| stem.to_owned());
    other != id && other.kind == id.kind && other.namespace == id.namespace && stem(other) == stem(id)
}
