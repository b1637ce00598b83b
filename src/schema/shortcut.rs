//! Sees that a live object is just what was written, without making a normal form of either. Most children of a fleet
//! are such objects. Whatever is not understood here is left to the full comparison.

use serde_json::Value;

use super::shape::{Shape, Struct};
use super::{additions, normal};
use crate::object::{Id, Json};

/// Whether `live` has all that `written` has, and beyond that only defaults and the server's additions. `false` does
/// not mean that the two differ. `written` may be a whole object, or its normal form.
pub(crate) fn surely_agree(id: &Id, shape: &Shape, written: &Value, live: &Value) -> bool {
    let mut walk = Walk::default();
    let is_body = |(key, _): &(&String, &Value)| !normal::OUTSIDE_BODY.contains(&key.as_str());
    let agrees = walk.members(shape, written, live, is_body)
        && walk.members(
            shape.field("metadata"),
            &written["metadata"],
            &live["metadata"],
            |(key, _)| normal::MARKS.contains(&key.as_str()),
        );
    if !agrees || walk.unexplained.is_empty() {
        return agrees;
    }
    let paths = additions::find(id, shape, live, written);
    let added: Vec<&Value> = paths.iter().filter_map(|path| path.get(live)).collect();
    let is_added = |value: &&Value| added.iter().any(|addition| std::ptr::eq(*addition, *value));
    walk.unexplained.iter().all(is_added)
}

#[derive(Default)]
struct Walk<'a> {
    /// The live values that were not written, and that have no default.
    unexplained: Vec<&'a Value>,
}

impl<'a> Walk<'a> {
    fn value(&mut self, shape: &Shape, written: &Value, live: &'a Value) -> bool {
        match (written, live) {
            (Value::Object(_), Value::Object(_)) => self.members(shape, written, live, |_| true),
            (Value::Array(written), Value::Array(live)) => {
                let mut pairs = written.iter().zip(live);
                written.len() == live.len() && pairs.all(|(written, live)| self.value(shape.item(), written, live))
            }
            _ => written == live,
        }
    }

    /// Goes through the members of two maps that `count`. Both maps are sorted by key.
    fn members(
        &mut self,
        shape: &Shape,
        written: &Value,
        live: &'a Value,
        counts: impl Fn(&(&String, &Value)) -> bool,
    ) -> bool {
        let mut wanted = written.entries().filter(&counts).peekable();
        for (key, inner) in live.entries().filter(&counts) {
            let agrees = match (wanted.next_if(|(name, _)| *name == key), shape) {
                (Some((_, written)), _) => self.value(shape.field(key), written, inner),
                (None, Shape::Struct(layout)) => self.unwritten(layout, live, key, inner),
                (None, _) => self.leave(inner),
            };
            if !agrees {
                return false;
            }
        }
        wanted.next().is_none()
    }

    /// Judges the field `key` of the live struct `parent`.
    fn unwritten(&mut self, layout: &Struct, parent: &Value, key: &str, value: &'a Value) -> bool {
        if let Some(default) = normal::default_in(layout, parent, key) {
            return *default == *value;
        }
        if normal::is_left_out(layout, parent, key, value) {
            return true;
        }
        match layout.fields.get(key).map(|field| &*field.shape) {
            Some(map @ Shape::Map { .. }) if value.is_object() => self.members(map, &Value::Null, value, |_| true),
            _ => self.leave(value),
        }
    }

    fn leave(&mut self, value: &'a Value) -> bool {
        self.unexplained.push(value);
        true
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;

    use super::*;
    use crate::schema::builtin;
    use crate::testing::{table, yaml};

    /// What the shortcut says, and what the full comparison says.
    fn verdicts(written: &Value, live: &Value) -> (bool, bool) {
        let id = Id::of(live);
        let shape = builtin::shape(&id.api_version, &id.kind).map_or(&Shape::Any, |shape| shape);
        let as_written = normal::as_written(shape, normal::content(written));
        let desired = normal::with_defaults(shape, &as_written);
        let content = additions::strip(&id, shape, normal::live_with_defaults(shape, live), &desired);
        let agrees = |written| surely_agree(&id, shape, written, live);
        (agrees(written) || agrees(&as_written), desired == content)
    }

    #[test]
    fn defaults_and_additions_need_no_full_comparison() {
        let agree = |(kind, written, live): &(&str, &str, &str)| {
            let version = if *kind == "Service" { "v1" } else { "apps/v1" };
            let object = |rest| yaml(&format!("{{apiVersion: {version}, kind: {kind}, {rest}}}"));
            verdicts(&object(written), &object(live)).0.to_string()
        };
        let port = "spec: {ports: [{port: 80}]}";
        let account = "spec: {template: {metadata: {name: a}, spec: {serviceAccountName: a}}}";
        let both = "spec: {template: {metadata: {name: a, creationTimestamp: null}, spec: {serviceAccountName: a, serviceAccount: a}}}";
        let revision =
            "metadata: {uid: a, annotations: {deployment.kubernetes.io/revision: '2'}}, status: {replicas: 1}";
        table(
            agree,
            [
                (("Service", port, "spec: {ports: [{port: 80, targetPort: 80}]}"), "true"),
                (
                    ("Service", port, "spec: {ports: [{port: 80, targetPort: 81}]}"),
                    "false",
                ),
                (("Service", port, "spec: {clusterIP: a, ports: [{port: 80}]}"), "true"),
                (
                    ("Service", port, "spec: {clusterIP: None, ports: [{port: 80}]}"),
                    "false",
                ),
                (("Service", port, "spec: {}"), "false"),
                (("Deployment", account, both), "true"),
                (("Deployment", "spec: {}", revision), "true"),
                (("Deployment", "spec: {}", "metadata: {annotations: {a: b}}"), "false"),
            ],
        );
    }

    fn part_of(value: &Value, random: &mut Rng) -> Value {
        let Value::Object(map) = value else {
            return match value {
                Value::Array(items) => items.iter().map(|item| part_of(item, random)).collect(),
                _ => value.clone(),
            };
        };
        let mut part = json!({});
        for (key, inner) in map {
            if ["apiVersion", "kind"].contains(&key.as_str()) || random.u8(..5) > 0 {
                part[key] = part_of(inner, random);
            }
        }
        part
    }

    /// Changes, removes or adds one value. `rich` has fields to add.
    fn disturb(value: &mut Value, rich: &Value, random: &mut Rng) {
        let keys = Vec::from_iter(value.entries().chain(rich.entries()).map(|(key, _)| key.clone()));
        match (&mut *value, random.choice(keys)) {
            (Value::Array(items), _) if !items.is_empty() => {
                let at = random.usize(..items.len());
                disturb(&mut items[at], &rich[at], random);
            }
            (Value::Object(map), Some(key)) if random.u8(..6) > 0 => match map.get_mut(&key) {
                Some(_) if random.u8(..6) == 0 => drop(map.remove(&key)),
                Some(inner) => disturb(inner, &rich[&key], random),
                None => drop(map.insert(key.clone(), rich[&key].clone())),
            },
            _ => *value = yaml(["null", "{}", "[]", "0", "false", "''", "other", "7"][random.usize(..8)]),
        }
    }

    #[test]
    fn the_shortcut_never_passes_what_the_full_comparison_would_not() {
        let samples = yaml(include_str!("../../tests/cluster/samples.yaml"));
        let mut random = Rng::with_seed(0);
        let mut passed = 0;
        let mut differing = 0;
        for (_, rich) in samples["objects"].entries() {
            let shape =
                builtin::shape(rich["apiVersion"].text(), rich["kind"].text()).map_or(&Shape::Any, |shape| shape);
            for _ in 0..400 {
                let mut written = part_of(rich, &mut random);
                if random.bool() {
                    disturb(&mut written, rich, &mut random);
                }
                let mut live = if random.u8(..4) == 0 {
                    written.clone()
                } else {
                    normal::live_with_defaults(shape, &written)
                };
                for _ in 0..random.u8(..3) {
                    disturb(&mut live, rich, &mut random);
                }
                let (Value::Object(first), Value::Object(second)) = (&mut written, &mut live) else {
                    continue;
                };
                for map in [first, second] {
                    map.extend(["apiVersion", "kind"].map(|key| (key.into(), rich[key].clone())));
                }
                let (is_passed, is_equal) = verdicts(&written, &live);
                assert!(is_equal || !is_passed, "{written}\n{live}");
                passed += usize::from(is_passed);
                differing += usize::from(!is_equal);
            }
        }
        assert!(passed > 1000 && differing > 1000, "{passed}, {differing}");
    }
}
