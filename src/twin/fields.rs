//! Where two states of one object differ. Both come from API servers of one version, so they are compared as they are.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::expected::expectations::SpecChange;
use crate::object::json::take;
use crate::object::metadata::is_record;
use crate::object::path::with_segments;
use crate::object::{Json, Object, Path, Segment};
use crate::schema::normal;

/// The annotations in which built-in controllers count a workload's templates.
const COUNTERS: [&str; 2] = [
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

/// What someone has asked for in an object: no status, no record of an earlier write, and no address from the sandbox.
pub(crate) fn content(object: &Object) -> Value {
    let mut content = normal::content(object);
    if let Some(Value::Object(annotations)) = content.pointer_mut("/metadata/annotations") {
        annotations.retain(|key, _| !is_record(key) && !COUNTERS.contains(&key.as_str()));
    }
    if object.id().is(&["Service"]) && object["spec"]["clusterIP"] != "None" {
        for field in ["clusterIP", "clusterIPs"] {
            take(&mut content["spec"], field);
        }
    }
    content
}

pub(crate) fn between(before: &Value, after: &Value) -> Vec<SpecChange> {
    let mut found = Vec::new();
    collect(Path::default(), Some(before), Some(after), &mut found);
    found
}

fn collect(path: Path, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<SpecChange>) {
    if before == after {
        return;
    }
    let (old, new) = (before.unwrap_or_default(), after.unwrap_or_default());
    // A section that comes or goes is told field by field, unless it is a list's item or has no fields.
    let are_maps = [old, new]
        .iter()
        .all(|side| side.is_object() || (side.is_null() && !path.is_item()));
    if are_maps && (!(old.is_blank() && new.is_blank()) || path.is_under("metadata")) {
        let keys: BTreeSet<&String> = old.entries().chain(new.entries()).map(|(key, _)| key).collect();
        for key in keys {
            collect(path.field(key), old.get(key), new.get(key), found);
        }
    } else if let Some(segments) = shared_segments(old, new) {
        for segment in segments {
            let (old, new) = (segment.get(old), segment.get(new));
            collect(path.join(segment), old, new, found);
        }
    } else {
        found.push(SpecChange {
            path,
            before: before.cloned(),
            after: after.cloned(),
        });
    }
}

/// The items of two lists, if they can be paired: by their names, or by their places where both hold as many maps.
/// Lists in another order cannot be.
fn shared_segments(old: &Value, new: &Value) -> Option<Vec<Segment>> {
    let segments = |list: &[Value]| Vec::from_iter(with_segments(list).map(|(segment, _)| segment));
    let (earlier, later) = (segments(old.as_array()?), segments(new.as_array()?));
    if earlier == later {
        return old[0].is_object().then_some(earlier);
    }
    let are_named = earlier
        .iter()
        .chain(&later)
        .all(|segment| matches!(segment, Segment::Keyed(_)));
    let kept = earlier.iter().filter(|segment| later.contains(segment));
    if !are_named || !kept.eq(later.iter().filter(|segment| earlier.contains(segment))) {
        return None;
    }
    let added = later.iter().filter(|segment| !earlier.contains(segment));
    Some(earlier.iter().chain(added).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    #[test]
    fn every_difference_has_a_place() {
        let paths = |(before, after): &(&str, &str)| {
            let changes = between(&yaml(before), &yaml(after));
            Vec::from_iter(changes.iter().map(|change| change.path.to_string())).join(" ")
        };
        table(
            paths,
            [
                (("{a: 1G}", "{a: 1000M}"), "a"),
                (("{}", "{a: {b: 1, c: 2}}"), "a.b a.c"),
                (("{}", "{a: {}}"), "a"),
                (("{metadata: {annotations: {}}}", "{}"), ""),
                (
                    ("{a: [{name: x, v: 1}]}", "{a: [{name: z}, {name: x, v: 2}]}"),
                    "a[name=x].v a[name=z]",
                ),
                (("{a: [{name: x}, {name: z}]}", "{a: [{name: z}, {name: x}]}"), "a"),
                (("{a: [{port: 1}]}", "{a: [{port: 2}]}"), "a[0].port"),
                (("{a: [x, y]}", "{a: [x, z]}"), "a"),
            ],
        );
    }
}
