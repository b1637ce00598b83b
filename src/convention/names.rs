//! Whether a name is generated, and what the rest of it says.

use std::sync::LazyLock;

use regex::Regex;

use super::vocabulary;
use crate::object::{Id, Json, Object};

/// Whether it stands for one version of the spec. Its name then ends in what it gives as its own hash or revision, as
/// `web-675b755c88` does with `pod-template-hash: 675b755c88`.
pub(crate) fn is_revision(object: &Object) -> bool {
    let Some((_, ending)) = object.name().rsplit_once('-') else {
        return false;
    };
    let names_it = |(key, value): (&String, &serde_json::Value)| {
        let is_about_version = ["hash", "revision", "generation"]
            .iter()
            .any(|word| key.to_lowercase().contains(word));
        // A member of a cluster, such as the pod `db-0`, may well have a generation of 0.
        let is_same = match ending.parse::<u16>() {
            Ok(number) => object.id().is_custom() && value.text().parse() == Ok(number),
            Err(_) => value == ending,
        };
        is_about_version && is_same
    };
    object.id().kind.ends_with("Revision")
        || object
            .labels()
            .entries()
            .chain(object.annotations().entries())
            .any(names_it)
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

/// Kubernetes' random suffixes have five characters and no vowel. Five consonants alone are more likely a word such as
/// `https`.
fn is_random_suffix(word: &str) -> bool {
    let has_digit = word.contains(|c: char| c.is_ascii_digit());
    !word.contains(['a', 'e', 'i', 'o', 'u', 'y']) && (word.len() > 5 || (word.len() == 5 && has_digit))
}

/// The words of a child's name, without the resource's own name: `web` for `shop-web`.
pub(crate) fn words_in(name: &str, resource: &str) -> Vec<String> {
    vocabulary::component_words(&pattern(name, resource).unwrap_or_else(|| name.into()))
}

/// What the members of one group have in common: `db-` for `db-1` and `db-2`.
pub(crate) fn group_of<'a>(child: &'a Object, resource: &Object) -> &'a str {
    let generated = child["metadata"]["generateName"].as_str();
    generated
        .or_else(|| Some(stem(child.name(), resource)?.0))
        .unwrap_or(child.name())
}

static UID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("a valid pattern"));

/// The name with a `*` for each uid and hash in it, if it has any: `web-*-config` for `web-7f2bd5c8-config`.
pub(crate) fn name_pattern(name: &str, resource: &str) -> Option<String> {
    let without_uids = UID.replace_all(name, "*");
    let parts = without_uids.split('-').map(|part| {
        if is_hash(part) && !resource.contains(part) {
            "*"
        } else {
            part
        }
    });
    Some(parts.collect::<Vec<_>>().join("-")).filter(|pattern| pattern != name)
}

/// Whether `other` may be another version of the same thing: `web-9x4kq2m7` of `web-7f2bd5c8`.
pub(crate) fn is_same_series(id: &Id, other: &Id) -> bool {
    other != id && series_of(other) == series_of(id)
}

/// What all versions of one thing share: the kind, the namespace, and the name without its last part.
pub(crate) fn series_of(id: &Id) -> (&str, &str, Option<&str>) {
    (&id.kind, &id.namespace, id.name.rsplit_once('-').map(|(stem, _)| stem))
}

/// A name without the part that tells the members of a group apart, and that part: `web-` and `0` or `7f2bd`.
pub(crate) fn stem<'a>(name: &'a str, resource: &Object) -> Option<(&'a str, &'a str)> {
    let (stem, last) = name.rsplit_once('-')?;
    if resource.name().ends_with(&format!("-{last}")) && name.ends_with(resource.name()) {
        return None;
    }
    let is_ordinal = !last.is_empty() && last.chars().all(|c| c.is_ascii_digit());
    let is_generated = is_ordinal
        || ((is_hash(last) || is_random_suffix(last))
            && !resource["spec"]
                .scalars()
                .iter()
                .any(|word| word.text().ends_with(last)));
    is_generated.then_some((&name[..=stem.len()], last))
}

/// The parts of the text around each place where the name stands as a whole word. `workshop` does not hold `shop`.
pub(crate) fn split_at_name<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut reached = 0;
    for (at, _) in text.match_indices(name) {
        let end = at + name.len();
        if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            parts.push(&text[reached..at]);
            reached = end;
        }
    }
    parts.push(&text[reached..]);
    parts
}

/// `*-web` for `shop-web`, if the resource is `shop`. `None` if the name does not hold the resource's.
pub(crate) fn pattern(name: &str, resource: &str) -> Option<String> {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
    let mut places = name
        .match_indices(resource)
        .map(|(at, _)| (&name[..at], &name[at + resource.len()..]));
    let (before, after) =
        places.find(|(before, after)| is_edge(before.chars().last()) && is_edge(after.chars().next()))?;
    Some(format!("{before}*{after}"))
}
