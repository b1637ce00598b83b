//! How a resource's spec differs from an earlier one.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::convention::spec_edits;
use crate::expected::expectations::SpecChange;
use crate::object::path::with_segments;
use crate::object::withheld::may_stand_for;
use crate::object::{Json, Object, Path, Segment};
use crate::schema::quantity::{Quantity, Rounding};

pub(crate) fn between(before: &Object, after: &Object) -> Vec<SpecChange> {
    below(&Path::dotted("spec"), before, after)
}

pub(crate) fn has_changed(field: &Path, before: &Object, after: &Object) -> bool {
    !below(field, before, after).is_empty()
}

pub(crate) fn below(path: &Path, before: &Object, after: &Object) -> Vec<SpecChange> {
    let mut found = Vec::new();
    walk(
        path.clone(),
        path.get(before),
        path.get(after),
        [before, after],
        &mut found,
    );
    found
}

/// Collects the changes at or below `path`. `objects` are the whole objects that `before` and `after` are parts of.
fn walk(path: Path, before: Option<&Value>, after: Option<&Value>, objects: [&Object; 2], found: &mut Vec<SpecChange>) {
    let withheld = objects[0].withheld();
    let old = before.unwrap_or_default();
    let new = after.unwrap_or_default();
    let cannot_tell = !new.is_null()
        && old
            .as_str()
            .is_some_and(|text| withheld.is_placeholder(text) && may_stand_for(text, new));
    let are_sections = [old, new].iter().all(|value| value.is_object() || value.is_null());
    if old == new || cannot_tell || (!are_sections && means_the_same(old, new)) {
        return;
    }
    if are_sections && old.is_blank() && new.is_blank() {
        if spec_edits::says_something(objects[0], &path, old) || spec_edits::says_something(objects[1], &path, new) {
            found.push(SpecChange {
                path,
                before: before.cloned(),
                after: after.cloned(),
            });
        }
    } else if are_sections {
        let keys: BTreeSet<&String> = old.entries().chain(new.entries()).map(|(key, _)| key).collect();
        for key in keys {
            walk(path.field(key), old.get(key), new.get(key), objects, found);
        }
    } else if can_pair_items(old, new) {
        for segment in segments(old).chain(segments(new)).collect::<BTreeSet<_>>() {
            match (segment.get(old), segment.get(new)) {
                (Some(old), Some(new)) => walk(path.join(segment), Some(old), Some(new), objects, found),
                (old, new) => found.push(SpecChange {
                    path: path.join(segment),
                    before: old.cloned(),
                    after: new.cloned(),
                }),
            }
        }
    } else {
        found.push(SpecChange {
            path,
            before: before.cloned(),
            after: after.cloned(),
        });
    }
}

/// Operators write `name: ""` into a spec and respell `2000m` as `2`, and mean nothing by it. But `1.20` and `1.2` are
/// two versions, so only a unit makes a quantity.
fn means_the_same(old: &Value, new: &Value) -> bool {
    if old == new || (old.is_all_blank() && new.is_all_blank()) {
        return true;
    }
    let has_unit = [old, new]
        .iter()
        .any(|value| value.text().ends_with(char::is_alphabetic));
    let amount = |value: &Value| Quantity::parse(&value.plain(), Rounding::Billionths);
    has_unit && amount(old).is_some() && amount(old) == amount(new)
}

fn segments(list: &Value) -> impl Iterator<Item = Segment> {
    with_segments(list.items()).map(|(segment, _)| segment)
}

fn can_pair_items(old: &Value, new: &Value) -> bool {
    let are_named = segments(old)
        .chain(segments(new))
        .all(|segment| matches!(segment, Segment::Keyed(_)));
    old.is_array() && new.is_array() && (are_named || (old.items().len() == new.items().len() && old[0].is_object()))
}

/// Whether a change can be a reason for the operator to remove any child: something is gone, switched or zero.
pub(crate) fn takes_away(change: &SpecChange) -> bool {
    match (&change.before, &change.after) {
        (_, None | Some(Value::Bool(_))) => true,
        (Some(Value::Array(old)), Some(Value::Array(new))) => old.iter().any(|item| !new.contains(item)),
        (_, Some(new)) => lowers(change) && new.as_i64() == Some(0),
    }
}

/// Whether a number went down, as when `replicas` goes from 3 to 2 and `web-2` is removed.
pub(crate) fn lowers(change: &SpecChange) -> bool {
    match (&change.before, &change.after) {
        (Some(Value::Number(old)), Some(Value::Number(new))) => new.as_f64() < old.as_f64(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::withheld::Withheld;

    #[test]
    fn respellings_empty_structs_and_withheld_values_are_no_change() {
        let before = json!({"spec": {"cpu": "2000m", "version": "1.20", "password": "***", "banner": "*** a", "env": [{"name": "A", "value": "1"}]}});
        let after = json!({"spec": {"cpu": "2", "version": "1.2", "password": "x", "banner": "*** b", "tls": {"name": ""}, "env": [{"name": "B"}, {"name": "A", "value": "2"}]}});
        let withheld = Withheld::at(vec![Path::dotted("spec.password")], &before);
        let changes = between(&Object::new(before).with_withheld(withheld), &Object::new(after));
        let paths: Vec<String> = changes.iter().map(|change| change.path.to_string()).collect();
        assert_eq!(
            paths,
            [
                "spec.banner",
                "spec.env[name=A].value",
                "spec.env[name=B]",
                "spec.version"
            ]
        );
    }
}
