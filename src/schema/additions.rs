//! What the server allocates, generates or admits into an object of a built-in kind. None of it is ever drift.

use std::sync::LazyLock;

use serde_json::Value;

use super::shape::Shape;
use crate::object::edit::{self, Edit};
use crate::object::{Id, Json, Path, Segment, text};

/// Decides whether a value is the server's addition, given the value, its path and the whole object.
type Test = fn(&Value, &Path, &Value) -> bool;

const ALWAYS: Test = |_, _, _| true;

const IS_HTTP1: Test = |protocol, _, _| protocol == "HTTP1";

const JOB_LABEL: Test = |_, path, _| {
    matches!(
        path.last_field().trim_start_matches("batch.kubernetes.io/"),
        "controller-uid" | "job-name"
    )
};

const TEMPLATE_LABEL: Test =
    |value, path, object| object["spec"]["template"]["metadata"]["labels"][path.last_field()] == *value;

const TOKEN_VOLUME: Test = |item, _, _| item["name"].text().starts_with("kube-api-access-");

/// A container's request defaults to its limit.
const REQUEST_FROM_LIMIT: Test = |value, path, object| {
    path.parent()
        .parent()
        .get(object)
        .is_some_and(|resources| resources["limits"][path.last_field()] == *value)
};

/// Each row has a kind, paths separated by spaces, and the test that a value at those paths must pass.
const ADDITIONS: &[(&str, &str, Test)] = &[
    ("Service", "spec.clusterIP", |address, _, _| address != "None"),
    (
        "Service",
        "spec.clusterIPs spec.ipFamilies spec.healthCheckNodePort spec.ports[*].nodePort",
        ALWAYS,
    ),
    ("Service", "spec.ipFamilyPolicy", |policy, _, service| {
        let has_no_endpoints_of_its_own =
            service["spec"]["clusterIP"] == "None" && service["spec"]["selector"].is_blank();
        policy == "SingleStack" || (policy == "RequireDualStack" && has_no_endpoints_of_its_own)
    }),
    ("Job", "spec.selector", ALWAYS),
    ("Job", "spec.template.metadata.labels[*] metadata.labels[*]", JOB_LABEL),
    ("Job", "metadata.labels[*]", TEMPLATE_LABEL),
    ("Job", "spec.parallelism spec.completions", |count, _, _| count == 1),
    ("Job", "spec.backoffLimit", |limit, _, job| {
        limit
            == if job["spec"]["backoffLimitPerIndex"].is_null() {
                6
            } else {
                i32::MAX
            }
    }),
    ("Job", "spec.completionMode", |mode, _, _| mode == "NonIndexed"),
    ("Job", "spec.suspend spec.manualSelector", |flag, _, _| flag == false),
    ("Job", "spec.podReplacementPolicy", |policy, _, job| {
        policy
            == if job["spec"]["podFailurePolicy"].is_null() {
                "TerminatingOrFailed"
            } else {
                "Failed"
            }
    }),
    (
        "ReplicationController",
        "metadata.labels[*] spec.selector[*]",
        TEMPLATE_LABEL,
    ),
    (
        "DaemonSet",
        "metadata.annotations['deprecated.daemonset.template.generation']",
        ALWAYS,
    ),
    (
        "Deployment",
        "metadata.annotations['deployment.kubernetes.io/revision']",
        ALWAYS,
    ),
    ("HorizontalPodAutoscaler", "metadata.annotations[*]", |_, path, _| {
        path.last_field().starts_with("autoscaling.alpha.")
    }),
    (
        "Namespace",
        "metadata.labels['kubernetes.io/metadata.name'] spec.finalizers",
        ALWAYS,
    ),
    (
        "PersistentVolumeClaim",
        "spec.dataSource spec.dataSourceRef",
        |_, _, claim| claim["spec"]["dataSource"] == claim["spec"]["dataSourceRef"],
    ),
    (
        "Pod",
        "spec.nodeName spec.priority spec.preemptionPolicy spec.overhead spec.ephemeralContainers",
        ALWAYS,
    ),
    (
        "Pod",
        "spec.containers[*][*].httpGet.protocol spec.initContainers[*][*].httpGet.protocol",
        IS_HTTP1,
    ),
    (
        "Pod",
        "spec.containers[*].lifecycle[*].httpGet.protocol spec.initContainers[*].lifecycle[*].httpGet.protocol",
        IS_HTTP1,
    ),
    // A pod's resources are worked out from those of its containers.
    ("Pod", "spec.resources.requests[*] spec.resources.limits[*]", ALWAYS),
    // These labels are copied from the node.
    (
        "Pod",
        "metadata.labels['topology.kubernetes.io/zone'] metadata.labels['topology.kubernetes.io/region']",
        ALWAYS,
    ),
    ("Pod", "spec.schedulingGroup", ALWAYS),
    ("Pod", "spec.enableServiceLinks", |flag, _, _| flag == true),
    ("Pod", "spec.serviceAccountName", |name, _, _| name == "default"),
    ("Pod", "spec.tolerations[*]", |toleration, _, _| {
        let taints =
            "not-ready unreachable memory-pressure disk-pressure pid-pressure unschedulable network-unavailable";
        toleration["key"]
            .text()
            .strip_prefix("node.kubernetes.io/")
            .is_some_and(|key| taints.split(' ').any(|taint| taint == key))
    }),
    (
        "Pod",
        "spec.volumes[*] spec.containers[*].volumeMounts[*] spec.initContainers[*].volumeMounts[*]",
        TOKEN_VOLUME,
    ),
    (
        "Pod",
        "spec.containers[*].resources.requests[*] spec.initContainers[*].resources.requests[*]",
        REQUEST_FROM_LIMIT,
    ),
    (
        "Pod",
        "spec.containers[*].ports[*].hostPort spec.initContainers[*].ports[*].hostPort",
        |_, _, pod| pod["spec"]["hostNetwork"] == true,
    ),
];

static PARSED: LazyLock<Vec<(&str, Path, Test)>> = LazyLock::new(|| {
    let paths = |(kind, paths, test): &(&'static str, &'static str, Test)| {
        paths
            .split(' ')
            .map(|path| (*kind, path.parse().expect("a valid path"), *test))
            .collect::<Vec<_>>()
    };
    ADDITIONS.iter().flat_map(paths).collect()
});

/// The paths of what the server put into `live` and `desired` does not ask for.
pub(crate) fn find(id: &Id, shape: &Shape, live: &Value, desired: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    for (_, pattern, test) in PARSED.iter().filter(|(kind, ..)| *kind == id.kind && id.is(&[kind])) {
        expand(shape, live, &pattern.0, Path::default(), &mut |path, value| {
            let is_desired = match path.0.last() {
                Some(Segment::Index(_)) => path
                    .parent()
                    .get(desired)
                    .is_some_and(|list| list.items().contains(value)),
                _ => path.get(desired).is_some(),
            };
            // A Job gets one completion by default only if it gives no parallelism either.
            let is_no_default = path.last_field() == "completions" && !desired["spec"]["parallelism"].is_null();
            if !is_desired && !is_no_default && test(value, &path, live) {
                found.push(path);
            }
        });
    }
    found
}

/// `live` without the server's additions that [`find`] finds.
pub(crate) fn strip(id: &Id, shape: &Shape, live: Value, desired: &Value) -> Value {
    let removals: Vec<Edit> = find(id, shape, &live, desired).into_iter().map(Edit::Remove).collect();
    edit::apply_to(live, &removals)
}

/// Edits that drop what the server derived for `live` and would not derive for `target`, such as a Job's copy of its
/// pods' labels. Such a value would look like the operator's if it stayed.
pub(crate) fn outdated(id: &Id, shape: &Shape, live: &Value, target: &Value, desired: &Value) -> Vec<Edit> {
    let still = find(id, shape, target, desired);
    let is_outdated = |path: &Path| !still.contains(path) && !path.is_item() && path.get(live) == path.get(target);
    let mut paths: Vec<Path> = find(id, shape, live, desired).into_iter().filter(is_outdated).collect();
    // A Service keeps its old `ipFamilyPolicy` if the field is only removed.
    let policy = Path::dotted("spec.ipFamilyPolicy");
    let is_dropped =
        id.is(&["Service"]) && policy.get(live).is_some() && (paths.contains(&policy) || policy.get(target).is_none());
    paths.retain(|path| *path != policy);
    let mut edits: Vec<Edit> = paths.into_iter().map(Edit::Remove).collect();
    if is_dropped {
        edits.extend(
            ["spec.ipFamilies", "spec.clusterIPs"].map(|list| Edit::Remove(Path::dotted(list).join(Segment::Index(1)))),
        );
        edits.push(Edit::Set(policy, "SingleStack".into()));
    }
    edits
}

/// Edits that drop from `desired` what is meant to be used up: a pod's scheduling gates that have been lifted.
pub(crate) fn used_up(id: &Id, desired: &Value, live: &Value) -> Vec<Edit> {
    if !id.is(&["Pod"]) {
        return Vec::new();
    }
    let wanted = desired["spec"]["schedulingGates"].items().iter().enumerate();
    let lifted = wanted.filter(|(_, gate)| !live["spec"]["schedulingGates"].items().contains(gate));
    lifted
        .map(|(index, _)| Edit::Remove(Path::dotted("spec.schedulingGates").join(Segment::Index(index))))
        .collect()
}

/// Visits what a pattern matches.
pub(crate) fn expand(
    shape: &Shape,
    value: &Value,
    pattern: &[Segment],
    mut path: Path,
    visit: &mut impl FnMut(Path, &Value),
) {
    let Some((segment, rest)) = pattern.split_first() else {
        return visit(path, value);
    };
    if let Segment::Field(name) = segment
        && !name.contains('*')
    {
        if let Some(inner) = value.get(name) {
            path.0.push(segment.clone());
            expand(shape.field(name), inner, rest, path, visit);
        }
        return;
    }
    for (key, inner) in value.entries() {
        if *segment == Segment::Any || matches!(segment, Segment::Field(name) if text::fits(name, key)) {
            expand(shape.field(key), inner, rest, path.field(key), visit);
        }
    }
    for (index, item) in value
        .items()
        .iter()
        .enumerate()
        .filter(|(index, item)| segment.selects(*index, item))
    {
        expand(
            shape.item(),
            item,
            rest,
            path.join(shape.segment_for(index, item)),
            visit,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::builtin;
    use crate::testing::yaml;

    #[test]
    fn what_newer_servers_add_to_a_pod_is_known() {
        let pod = yaml(
            "{metadata: {labels: {topology.kubernetes.io/zone: a}}, spec: {resources: {limits: {cpu: '1'}}, containers: [{name: app, \
             livenessProbe: {httpGet: {protocol: HTTP1}}, readinessProbe: {httpGet: {protocol: HTTP2}}, lifecycle: {preStop: {httpGet: {protocol: HTTP1}}}}]}}",
        );
        let found = find(
            &Id::new("v1", "Pod", "", ""),
            &builtin::named("Pod"),
            &pod,
            &Value::Null,
        );
        assert_eq!(
            found.iter().map(ToString::to_string).collect::<Vec<_>>(),
            [
                "spec.containers[name=app].livenessProbe.httpGet.protocol",
                "spec.containers[name=app].lifecycle.preStop.httpGet.protocol",
                "spec.resources.limits.cpu",
                r#"metadata.labels["topology.kubernetes.io/zone"]"#,
            ]
        );
    }
}
