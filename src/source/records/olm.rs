//! What OLM puts into an operator's Deployment from its Subscription, in place of what the ClusterServiceVersion says.
//! <https://github.com/operator-framework/operator-lifecycle-manager/blob/master/doc/design/subscription-config.md>

use serde_json::Value;

use crate::expected::ignore::Covered;
use crate::object::Object;
use crate::object::json::Json;
use crate::object::path::{Path, Segment};
use crate::object::selector::Selector;
use crate::object::store::Store;

/// The `spec.config` of each Subscription that has installed this ClusterServiceVersion.
pub(super) fn configs(version: &Object, store: &Store) -> Value {
    let Some(kind) = store.catalog.in_group(version.id().group(), "Subscription") else {
        return Value::Null;
    };
    let subscriptions = store
        .select(&kind.api_version, &kind.kind, version.namespace(), &Selector::default())
        .unwrap_or_default();
    let is_for_it = |subscription: &&Object| {
        ["installedCSV", "currentCSV"]
            .iter()
            .any(|field| subscription["status"][field] == version.name())
    };
    subscriptions
        .iter()
        .filter(is_for_it)
        .map(|subscription| subscription["spec"]["config"].clone())
        .collect()
}

/// The fields of a Deployment that the config decides.
pub(super) fn reach(config: &Value, live: &Object) -> Vec<Covered> {
    let pod = Path::dotted("spec.template.spec");
    let container = pod.field("containers").join(Segment::Any);
    let mut paths = Vec::new();
    for (key, value) in config
        .entries()
        .filter(|(_, value)| live.id().is(&["Deployment"]) && !value.is_blank())
    {
        let holder = if ["env", "envFrom", "resources", "volumeMounts"].contains(&key.as_str()) {
            &container
        } else {
            &pod
        };
        match key.as_str() {
            "env" | "volumes" | "volumeMounts" => {
                paths.extend(
                    value
                        .items()
                        .iter()
                        .map(|item| holder.field(key).join(Segment::key_of(item, &["name".into()]))),
                );
            }
            "annotations" => {
                for place in ["metadata.annotations", "spec.template.metadata.annotations"].map(Path::dotted) {
                    paths.extend(value.entries().map(|(name, _)| place.field(name)));
                }
            }
            _ => paths.push(holder.field(key)),
        }
    }
    paths.into_iter().map(Covered::All).collect()
}
