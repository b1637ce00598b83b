//! Tells the values that an operator would choose again from those that it makes up.
//!
//! Example: two builds give `cluster.id=Xk3` and `cluster.id=9fQ`, so the twin keeps `cluster.id=***`.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::convention::vocabulary;
use crate::infer::name::NameWords;
use crate::object::withheld::{MASK, Withheld, may_stand_for};
use crate::object::{Json, Object, Path};

/// The first build's objects, with every value withheld that differs in the second build.
pub(crate) fn merge(first: &[Object], second: &[Object]) -> Vec<Object> {
    let mut unpaired: Vec<&Object> = second
        .iter()
        .filter(|other| first.iter().all(|object| object.id() != other.id()))
        .collect();
    let mut merged = Vec::new();
    for object in first {
        let namesake = second.iter().find(|other| other.id() == object.id());
        // An object that only one build made cannot be relied on, and is dropped.
        let other = namesake.or_else(|| take_most_alike(object, &mut unpaired));
        merged.extend(other.map(|other| merge_object(object, other)));
    }
    merged
}

/// Takes from `unpaired` the object of the same kind and namespace whose name shares the longest start with `object`'s.
fn take_most_alike<'a>(object: &Object, unpaired: &mut Vec<&'a Object>) -> Option<&'a Object> {
    let likeness = |other: &Object| common_start(other.name(), object.name());
    let is_alike = |other: &Object| other.id().kind == object.id().kind && other.namespace() == object.namespace();
    let best = (0..unpaired.len())
        .filter(|at| is_alike(unpaired[*at]))
        .max_by_key(|at| likeness(unpaired[*at]))?;
    Some(unpaired.remove(best))
}

fn merge_object(first: &Object, second: &Object) -> Object {
    let mut merged = first.json().clone();
    for (key, value) in first
        .entries()
        .filter(|(key, _)| !["metadata", "status"].contains(&key.as_str()))
    {
        merged[key] = agreed(value, &second[key]);
    }
    for field in ["labels", "annotations"] {
        if let Some(marks) = first["metadata"].get(field) {
            merged["metadata"][field] = agreed(marks, &second["metadata"][field]);
        }
    }
    let withheld = Withheld::matching(&merged, |path, text| {
        let is_generated_name = *path == Path::dotted("metadata.name") && first.name() != second.name();
        is_generated_name || first.withheld().is_placeholder(text) || path.get(first).is_none_or(|value| value != text)
    });
    first.with_json(merged).with_withheld(withheld)
}

/// Whether the object's name is made up anew in each build.
pub(crate) fn has_unstable_name(object: &Object) -> bool {
    object.withheld().paths().contains(&Path::dotted("metadata.name"))
}

fn agreed(first: &Value, second: &Value) -> Value {
    match (first, second) {
        _ if first == second => first.clone(),
        (Value::Object(map), _) => map
            .iter()
            .map(|(key, inner)| (key.clone(), agreed(inner, &second[key])))
            .collect(),
        (Value::Array(items), _) => {
            let item = |(index, item): (usize, &Value)| agreed(item, counterpart(index, item, second));
            items.iter().enumerate().map(item).collect()
        }
        (Value::String(first), Value::String(second)) if first.split('\n').count() == second.split('\n').count() => {
            let others: Vec<&str> = second.split('\n').collect();
            let line = |(line, other): (&str, &&str)| {
                if others.contains(&line) {
                    line.into()
                } else {
                    agreed_text(line, other)
                }
            };
            first
                .split('\n')
                .zip(&others)
                .map(line)
                .collect::<Vec<_>>()
                .join("\n")
                .into()
        }
        (Value::String(first), Value::String(second)) => agreed_text(first, second).into(),
        _ => MASK.into(),
    }
}

/// The counterpart of `item` in a list that may be in another order: an equal item, else an item of the same name, else
/// the item at `index`.
pub(crate) fn counterpart<'a>(index: usize, item: &Value, list: &'a Value) -> &'a Value {
    let equal = list.items().iter().find(|other| *other == item);
    let namesake = || {
        list.items()
            .iter()
            .find(|other| item["name"].is_string() && other["name"] == item["name"])
    };
    equal.or_else(namesake).unwrap_or(&list[index])
}

fn common_start(a: &str, b: &str) -> usize {
    a.chars()
        .zip(b.chars())
        .take_while(|(a, b)| a == b)
        .map(|(a, _)| a.len_utf8())
        .sum()
}

/// The words that both texts begin and end with, and a mask between them. Only whole words count, since two random
/// words may share a letter by chance.
fn agreed_text(first: &str, second: &str) -> String {
    let is_in_word = |c: char| !" \t\n=:,;@\"'()[]{}<>?&".contains(c);
    let start = first[..common_start(first, second)].trim_end_matches(is_in_word);
    let first = &first[start.len()..];
    let second = &second[start.len()..];
    let shared: usize = first
        .chars()
        .rev()
        .zip(second.chars().rev())
        .take_while(|(a, b)| a == b)
        .map(|(a, _)| a.len_utf8())
        .sum();
    let end = first[first.len() - shared..].trim_start_matches(|c: char| is_in_word(c) || c == '=');
    format!("{start}{MASK}{end}")
}

static MADE_UP: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}[0-9:.+Z-]*",
        r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        r"(?-u:\b)[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?-u:\b)",
        r"(?-u:\b)[0-9a-f]{16,}(?-u:\b)",
        r"[0-9A-Za-z+/]{40,}=*",
        r"[0-9A-Za-z_-]{20,}",
    ];
    Regex::new(&forms.join("|")).expect("a valid pattern")
});

/// Whether a match is a time, an id, an address or a hash, and not a long name or a path.
fn is_made_up(word: &str) -> bool {
    let count = |test: fn(&char) -> bool| word.chars().filter(test).count();
    let is_random = count(char::is_ascii_digit) > 0
        && count(char::is_ascii_uppercase) * 4 > word.len()
        && count(char::is_ascii_lowercase) > 1;
    let is_number = word.chars().all(|c| c.is_ascii_hexdigit() || "-.:+TZ ".contains(c));
    is_random || (is_number && !["0.0.0.0", "127.0.0.1"].contains(&word))
}

pub(crate) fn has_made_up_part(text: &str) -> bool {
    MADE_UP.find_iter(text).any(|found| is_made_up(found.as_str()))
}

/// Masks the values in a child that look made up. Two builds on one cluster may well agree on such a value, so
/// comparing builds does not find them all. `names` are the twin's generated names, and `spec` has what a person asked
/// for.
pub(crate) fn mask_made_up(value: &mut Value, key: &str, names: &[&str], spec: &str) {
    match value {
        Value::Object(map) => {
            let item_name = map.get("name").map(Json::plain).unwrap_or_default();
            for (key, inner) in map {
                mask_made_up(inner, if key == "value" { &item_name } else { key }, names, spec);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_made_up(item, key, names, spec)),
        Value::String(text) if key != "image" && !spec.contains(text.as_str()) => {
            if NameWords::default()
                .then(key.rsplit('/').next().unwrap_or_default())
                .ends_in_any(vocabulary::MADE_UP)
            {
                *text = MASK.into();
            }
            for name in names {
                *text = text.replace(name, MASK);
            }
            let mask = |found: &Captures| {
                if is_made_up(&found[0]) && !spec.contains(&found[0]) {
                    MASK.to_owned()
                } else {
                    found[0].to_owned()
                }
            };
            *text = MADE_UP.replace_all(text, mask).into_owned();
        }
        _ => {}
    }
}

/// `desired`, with each masked part as it is in `live`, as far as it can be found there.
pub(crate) fn with_live_parts(desired: &Value, live: &Value) -> Value {
    match desired {
        Value::Object(map) => map
            .iter()
            .map(|(key, inner)| (key.clone(), with_live_parts(inner, &live[key])))
            .collect(),
        Value::Array(items) => (0..items.len())
            .map(|index| item_with_live_parts(items, index, live))
            .collect(),
        Value::String(text) if text.contains(MASK) && !live.is_null() => {
            if !text.contains('\n') {
                return if may_stand_for(text, live) {
                    live.clone()
                } else {
                    desired.clone()
                };
            }
            let wanted: Vec<&str> = text.split('\n').collect();
            let mut others: Vec<&str> = live.text().split('\n').filter(|line| !wanted.contains(line)).collect();
            wanted
                .iter()
                .map(|line| take_live_line(line, &mut others))
                .collect::<Vec<_>>()
                .join("\n")
                .into()
        }
        _ => desired.clone(),
    }
}

fn item_with_live_parts(items: &[Value], index: usize, live: &Value) -> Value {
    let item = &items[index];
    let is_meant =
        |other: &&Value| item.text().contains(MASK) && !items.contains(other) && may_stand_for(item.text(), other);
    let other = if is_meant(&&live[index]) {
        None
    } else {
        live.items().iter().find(is_meant)
    };
    with_live_parts(item, other.unwrap_or(counterpart(index, item, live)))
}

/// Takes from `others` the first line that the masked `line` may stand for. Without a match, returns `line` itself.
fn take_live_line<'a>(line: &'a str, others: &mut Vec<&'a str>) -> &'a str {
    match others
        .iter()
        .position(|other| may_stand_for(line, &Value::from(*other)))
    {
        Some(at) => others.remove(at),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{table, yaml};

    fn map(name: &str, data: &str) -> Object {
        Object::new(yaml(&format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {data}}}"
        )))
    }

    #[test]
    fn what_two_builds_disagree_on_is_masked() {
        table(
            |(first, second): &(&str, &str)| agreed(&yaml(first), &yaml(second)).to_string(),
            [
                (("id=Xk3a", "id=X9fa"), r#""id=***""#),
                (("'db://me:é1@db'", "'db://me:é2@db'"), r#""db://me:***@db""#),
                ((r#""a\nid: 1\nb""#, r#""b\nid: 2\na""#), r#""a\nid: ***\nb""#),
                (
                    ("{port: 31000, size: 1}", "{port: 32000, size: 1}"),
                    r#"{"port":"***","size":1}"#,
                ),
                (
                    ("[{name: A, value: x}, {name: B}]", "[{name: B}, {name: A, value: z}]"),
                    r#"[{"name":"A","value":"***"},{"name":"B"}]"#,
                ),
            ],
        );
    }

    #[test]
    fn a_made_up_name_is_marked_and_what_one_build_lacks_is_dropped() {
        let merged = merge(
            &[map("a-1x", "{k: v}"), map("b", "{k: v}"), map("c", "{}")],
            &[map("b", "{k: w}"), map("a-2y", "{k: v}")],
        );
        let seen: Vec<_> = merged
            .iter()
            .map(|object| (object.name(), has_unstable_name(object), object["data"]["k"].text()))
            .collect();
        assert_eq!(seen, [("a-1x", true, "v"), ("b", false, MASK)]);
    }

    #[test]
    fn one_build_shows_what_looks_made_up() {
        let masked = |text: &&str| {
            let mut value = Value::from(*text);
            mask_made_up(&mut value, "value", &["web-x7k2q"], "10.1.1.1");
            value.plain()
        };
        table(
            masked,
            [
                ("a=10.2.2.2,b=10.1.1.1,c=0.0.0.0", "a=***,b=10.1.1.1,c=0.0.0.0"),
                (
                    "id 3f2a9c1e-0b1d-4c55-9a0e-6d7f8e9a0b1c at 2026-01-02T03:04:05Z",
                    "id *** at ***",
                ),
                ("cluster.id=MkU3OEVBNTcwNTJENDM2Qk", "cluster.id=***"),
                ("host=web-x7k2q", "host=***"),
                (
                    "/usr/share/elasticsearch/config/transport-remote-certs",
                    "/usr/share/elasticsearch/config/transport-remote-certs",
                ),
                ("-XX:MaxDirectMemorySize=805306368", "-XX:MaxDirectMemorySize=805306368"),
            ],
        );
    }
}
