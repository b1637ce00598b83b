//! Tells a leftover from a field that the operator adds whenever it updates a child. A fresh build has neither.
//!
//! Example: a live StatefulSet has the annotation `storageCapacity`, and the twin's has not. The twin's gains it too once
//! the twin's replicas are changed, though a fresh build with those replicas lacks it.

use serde_json::Value;

use crate::convention::people::is_kubernetes;
use crate::object::{Object, Path};
use crate::schema::pod_spec;
use crate::twin::fields;

/// The fields that the operator has written in a live child, and that the twin's child lacks.
pub(crate) fn extra_fields(built: &Object, live: &Object) -> Vec<Path> {
    let is_operators =
        |manager: &str| !is_kubernetes(manager) && built.managed_fields().iter().any(|entry| entry.manager == manager);
    let entries = Vec::from_iter(
        live.managed_fields()
            .iter()
            .filter(|entry| is_operators(&entry.manager)),
    );
    let mut paths = gained(built, live);
    paths.retain(|path| entries.iter().any(|entry| entry.owns(path, live)));
    paths
}

fn gained(before: &Object, after: &Object) -> Vec<Path> {
    let changes = fields::between(&fields::content(before), &fields::content(after));
    changes
        .into_iter()
        .filter(|change| change.before.is_none())
        .map(|change| change.path)
        .collect()
}

/// Whether the step from one fresh child to the other is an update that the server would accept. Most of a workload
/// is immutable, apart from its template and its replicas.
pub(crate) fn is_plain_update(unchanged: &Object, changed: &Object) -> bool {
    let changes = fields::between(&fields::content(unchanged), &fields::content(changed));
    let is_mutable = |path: &Path| {
        !pod_spec::is_workload(changed) || pod_spec::is_in_template(path, changed) || path.is_under("spec.replicas")
    };
    let mut in_body = changes
        .iter()
        .map(|change| &change.path)
        .filter(|path| !path.is_under("metadata"))
        .peekable();
    in_body.peek().is_some() && in_body.all(is_mutable)
}

/// The fields that a child has gained in an update, and that a `fresh` build of the updated spec lacks.
pub(crate) fn added_by_update(built: &Object, updated: &Object, fresh: &Value) -> Vec<Path> {
    let mut paths = gained(built, updated);
    paths.retain(|path| path.get(fresh).is_none());
    paths
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    fn set(annotations: &str, spec: &str) -> Object {
        let head = "apiVersion: apps/v1, kind: StatefulSet";
        Object::new(yaml(&format!(
            "{{{head}, metadata: {{annotations: {{{annotations}}}}}, spec: {{{spec}}}}}"
        )))
    }

    #[test]
    fn only_what_a_fresh_build_lacks_comes_from_the_update() {
        let (built, fresh) = (set("", "replicas: 1"), set("large: 'yes'", "replicas: 2"));
        assert!(is_plain_update(&built, &fresh));
        assert!(!is_plain_update(&built, &set("", "replicas: 1, serviceName: other")));
        assert!(!is_plain_update(&built, &set("a: b", "replicas: 1")));
        let updated = set("large: 'yes', storageCapacity: ''", "replicas: 2");
        assert_eq!(
            added_by_update(&built, &updated, &fresh),
            [Path::dotted("metadata.annotations.storageCapacity")]
        );
    }
}
