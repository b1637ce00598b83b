//! How a resource's spec differs from what a snapshot has.

use serde_json::Value;

use super::facts::segment;
use crate::desired::SpecChange;
use crate::object::mask::MASK;
use crate::object::{Json, Path};
use crate::schema::quantity::Quantity;

/// Operators write empty structs into a spec and respell its quantities, and mean nothing by it.
pub fn is_same(before: Option<&Value>, after: Option<&Value>) -> bool {
    let mut found = Vec::new();
    walk(Path::default(), before, after, &mut found);
    found.is_empty()
}

pub fn between(before: &Value, after: &Value) -> Vec<SpecChange> {
    let mut found = Vec::new();
    walk(Path::dotted("spec"), before.get("spec"), after.get("spec"), &mut found);
    found
}

fn walk(path: Path, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<SpecChange>) {
    let (old, new) = (before.unwrap_or_default(), after.unwrap_or_default());
    // `1.20` and `1.2` are one amount but two versions, so only a unit makes a quantity.
    let has_unit = [old, new].iter().any(|value| value.text().ends_with(char::is_alphabetic));
    let amount = |value: &Value| Quantity::parse(&value.plain(), false).filter(|_| has_unit);
    let is_named = |list: &Value| {
        (0..list.items().len()).all(|index| matches!(segment(list.items(), index), crate::object::Segment::Keyed(_)))
    };
    if old == new
        || (old.is_hollow() && new.is_hollow())
        || (amount(old).is_some() && amount(old) == amount(new))
        || (old.text().contains(MASK) && !new.is_null())
    {
    } else if [old, new].iter().all(|value| value.is_object() || value.is_null()) {
        let keys: std::collections::BTreeSet<&String> =
            old.entries().chain(new.entries()).map(|(key, _)| key).collect();
        keys.into_iter().for_each(|key| walk(path.field(key), old.get(key), new.get(key), found));
    } else if old.is_array()
        && new.is_array()
        && ((is_named(old) && is_named(new)) || (old.items().len() == new.items().len() && old[0].is_object()))
    {
        let segments =
            [old, new].into_iter().flat_map(|list| (0..list.items().len()).map(|index| segment(list.items(), index)));
        for segment in segments.collect::<std::collections::BTreeSet<_>>() {
            match (segment.get(old), segment.get(new)) {
                (Some(old), Some(new)) => walk(path.join(segment), Some(old), Some(new), found),
                (old, new) => {
                    found.push(SpecChange { path: path.join(segment), before: old.cloned(), after: new.cloned() })
                }
            }
        }
    } else {
        found.push(SpecChange { path, before: before.cloned(), after: after.cloned() });
    }
}

/// Whether a change can be a reason for the operator to remove a child: something is gone, off, or fewer.
pub fn takes_away(change: &SpecChange, is_numbered: bool) -> bool {
    match (&change.before, &change.after) {
        (_, None) | (_, Some(Value::Bool(_))) => true,
        (Some(Value::Array(old)), Some(Value::Array(new))) => old.iter().any(|item| !new.contains(item)),
        (Some(Value::Number(old)), Some(Value::Number(new))) => {
            new.as_f64() < old.as_f64() && (is_numbered || new.as_i64() == Some(0))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn respellings_and_empty_structs_are_no_change() {
        let before = json!({"spec": {"cpu": "2000m", "version": "1.20", "password": MASK, "env": [{"name": "A", "value": "1"}]}});
        let after = json!({"spec": {"cpu": "2", "version": "1.2", "password": "x", "tls": {"name": ""}, "env": [{"name": "B"}, {"name": "A", "value": "2"}]}});
        let paths: Vec<String> = between(&before, &after).iter().map(|change| change.path.to_string()).collect();
        assert_eq!(paths, ["spec.env[name=A].value", "spec.env[name=B]", "spec.version"]);
    }
}
