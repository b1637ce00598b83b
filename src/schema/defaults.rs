//! Facts about built-in types that the generated table cannot hold. The property tests check them on a real server.

use serde_json::{Value, json};

use crate::object::Json;
use crate::object::image::Image;

/// A default that depends on the field's siblings, or that the table's probe cannot see.
#[derive(Debug)]
pub(crate) struct Computed {
    /// Type names, separated by spaces.
    types: &'static str,
    pub field: &'static str,
    /// The sibling field that this default follows. A repair of the sibling resets this field.
    pub follows: &'static str,
    /// The default, given the struct with its fixed defaults.
    pub value: fn(&Value) -> Option<Value>,
}

const fn row(
    types: &'static str,
    field: &'static str,
    follows: &'static str,
    value: fn(&Value) -> Option<Value>,
) -> Computed {
    Computed {
        types,
        field,
        follows,
        value,
    }
}

const WEBHOOKS: &str = "MutatingWebhook ValidatingWebhook";

const COMPUTED: &[Computed] = &[
    row("Container EphemeralContainer", "imagePullPolicy", "image", |c| {
        Some(pull_policy(c["image"].text()))
    }),
    row("ImageVolumeSource", "pullPolicy", "reference", |v| {
        Some(pull_policy(v["reference"].text()))
    }),
    row("Volume", "emptyDir", "", |v| {
        v.entries()
            .all(|(key, _)| key == "name" || key == "emptyDir")
            .then(|| json!({}))
    }),
    row(
        "DeploymentStrategy DaemonSetUpdateStrategy StatefulSetUpdateStrategy",
        "rollingUpdate",
        "type",
        |s| (s["type"] == "RollingUpdate").then(|| json!({})),
    ),
    row("RollingUpdateStatefulSetStrategy", "maxUnavailable", "", |_| {
        Some(json!(1))
    }),
    row("ServicePort", "targetPort", "port", |p| p.get("port").cloned()),
    row("ServiceSpec", "internalTrafficPolicy", "type", |s| {
        (s["type"] != "ExternalName").then(|| json!("Cluster"))
    }),
    row("ServiceSpec", "externalTrafficPolicy", "type", |s| {
        let is_external = s["type"] == "NodePort" || s["type"] == "LoadBalancer";
        (is_external || (s["type"] == "ClusterIP" && !s["externalIPs"].is_blank())).then(|| json!("Cluster"))
    }),
    row("ServiceSpec", "allocateLoadBalancerNodePorts", "type", |s| {
        (s["type"] == "LoadBalancer").then_some(Value::Bool(true))
    }),
    row("ServiceSpec", "sessionAffinityConfig", "sessionAffinity", |s| {
        (s["sessionAffinity"] == "ClientIP").then(|| json!({}))
    }),
    row("SessionAffinityConfig", "clientIP", "", |_| Some(json!({}))),
    row("ClientIPConfig", "timeoutSeconds", "", |_| Some(json!(10800))),
    row("NetworkPolicySpec", "policyTypes", "egress", |s| {
        Some(if s["egress"].is_blank() {
            json!(["Ingress"])
        } else {
            json!(["Ingress", "Egress"])
        })
    }),
    row("Subject", "apiGroup", "kind", |s| {
        (s["kind"] != "ServiceAccount").then(|| json!("rbac.authorization.k8s.io"))
    }),
    row("CSIDriverSpec", "volumeLifecycleModes", "", |_| {
        Some(json!(["Persistent"]))
    }),
    row("v2.HorizontalPodAutoscalerSpec", "metrics", "", |_| {
        Some(
            json!([{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}}]),
        )
    }),
    row("v2.HorizontalPodAutoscalerBehavior", "scaleUp", "", |_| {
        Some(
            json!({"stabilizationWindowSeconds": 0, "policies": [scaling_policy("Pods", 4), scaling_policy("Percent", 100)]}),
        )
    }),
    row("v2.HorizontalPodAutoscalerBehavior", "scaleDown", "", |_| {
        Some(json!({"policies": [scaling_policy("Percent", 100)]}))
    }),
    row("LimitRangeItem", "default", "max", |item| {
        for_containers(item, &["max"])
    }),
    row("LimitRangeItem", "defaultRequest", "default", |item| {
        for_containers(item, &["min", "default"])
    }),
    row("MutatingAdmissionPolicySpec", "failurePolicy", "", |_| {
        Some(json!("Fail"))
    }),
    row(
        "MutatingWebhook ValidatingWebhook ValidatingAdmissionPolicySpec",
        "failurePolicy",
        "",
        |_| Some(json!("Fail")),
    ),
    row(
        "MutatingWebhook ValidatingWebhook MatchResources",
        "matchPolicy",
        "",
        |_| Some(json!("Equivalent")),
    ),
    row(
        "MutatingWebhook ValidatingWebhook MatchResources",
        "namespaceSelector",
        "",
        |_| Some(json!({})),
    ),
    row(
        "MutatingWebhook ValidatingWebhook MatchResources",
        "objectSelector",
        "",
        |_| Some(json!({})),
    ),
    row(WEBHOOKS, "timeoutSeconds", "", |_| Some(json!(10))),
    row("MutatingWebhook", "reinvocationPolicy", "", |_| Some(json!("Never"))),
    row("RuleWithOperations NamedRuleWithOperations", "scope", "", |_| {
        Some(json!("*"))
    }),
    row("ServiceReference", "port", "", |_| Some(json!(443))),
];

fn pull_policy(image: &str) -> Value {
    let Image { tag, digest, .. } = Image::parse(image);
    let floats = tag == "latest" || (tag.is_empty() && digest.is_empty() && !image.is_empty());
    json!(if floats { "Always" } else { "IfNotPresent" })
}

fn scaling_policy(kind: &str, value: u32) -> Value {
    json!({"type": kind, "value": value, "periodSeconds": 15})
}

fn for_containers(item: &Value, sources: &[&str]) -> Option<Value> {
    let merged: Value = sources
        .iter()
        .flat_map(|source| item[source].entries())
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect();
    (item["type"] == "Container" && !merged.is_blank()).then_some(merged)
}

fn listed(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

pub(crate) fn computed(type_name: &str) -> impl Iterator<Item = &'static Computed> {
    COMPUTED
        .iter()
        .filter(move |row| !type_name.is_empty() && row.types.contains(type_name) && listed(row.types, type_name))
}

pub(super) fn is_computed(type_name: &str, field: &str) -> bool {
    computed(type_name).any(|row| row.field == field)
}

/// Tables of fields by type.
type FieldTable = &'static [(&'static str, &'static str)];

fn has(table: FieldTable, type_name: &str, field: &str) -> bool {
    table
        .iter()
        .any(|(name, fields)| *name == type_name && listed(fields, field))
}

/// Whether the server stores this struct when it is empty, though it then means nothing. An empty selector or volume
/// source, in contrast, has a meaning.
pub(super) fn is_nothing_when_empty(type_name: &str, field: &str) -> bool {
    const FIELDS: FieldTable = &[
        ("Container", "securityContext lifecycle"),
        ("SecurityContext", "capabilities seLinuxOptions windowsOptions"),
        ("PodSecurityContext", "seLinuxOptions windowsOptions"),
        ("PodSpec", "affinity dnsConfig resources"),
        ("Affinity", "nodeAffinity podAffinity podAntiAffinity"),
        ("StatefulSetSpec", "ordinals"),
    ];
    has(FIELDS, type_name, field)
}

/// Atomic lists whose order means nothing.
pub(super) fn is_unordered(type_name: &str, field: &str) -> bool {
    const FIELDS: FieldTable = &[
        ("PodSpec", "tolerations readinessGates"),
        ("Container", "resizePolicy"),
        ("v2.HorizontalPodAutoscalerSpec", "metrics"),
        ("Capabilities", "add drop"),
        ("PodSecurityContext", "supplementalGroups sysctls"),
        ("LabelSelector", "matchExpressions"),
        ("LabelSelectorRequirement", "values"),
        ("NodeSelector", "nodeSelectorTerms"),
        ("NodeSelectorTerm", "matchExpressions matchFields"),
        ("NodeSelectorRequirement", "values"),
        ("PersistentVolumeClaimSpec", "accessModes"),
        ("PersistentVolumeSpec", "accessModes"),
        ("ServiceSpec", "externalIPs loadBalancerSourceRanges"),
        ("NetworkPolicySpec", "ingress egress policyTypes"),
        ("NetworkPolicyIngressRule", "from ports"),
        ("NetworkPolicyEgressRule", "to ports"),
        ("IPBlock", "except"),
        ("Role", "rules"),
        ("ClusterRole", "rules"),
        ("PolicyRule", "apiGroups nonResourceURLs resourceNames resources verbs"),
        ("RoleBinding", "subjects"),
        ("ClusterRoleBinding", "subjects"),
        ("Endpoints", "subsets"),
        ("EndpointSubset", "addresses notReadyAddresses ports"),
        ("ResourceQuotaSpec", "scopes"),
    ];
    has(FIELDS, type_name, field)
}

/// Whether two different fields of a type cannot both be set.
pub(crate) fn excludes(type_name: &str, field: &str, other: &str) -> bool {
    const ONE_OF: FieldTable = &[
        ("EnvVar", "value valueFrom"),
        ("Probe", "exec grpc httpGet tcpSocket"),
        ("VolumeMount", "subPath subPathExpr"),
        ("PodDisruptionBudgetSpec", "minAvailable maxUnavailable"),
        ("IngressBackend", "resource service"),
        ("ServiceBackendPort", "name number"),
        ("WebhookClientConfig", "service url"),
        ("SeccompProfile", "localhostProfile oci"),
        ("WorkloadPodGroupSchedulingPolicy", "basic gang"),
        ("WorkloadPodGroupDisruptionMode", "all single"),
        (
            "WorkloadPodGroupResourceClaim",
            "resourceClaimName resourceClaimTemplateName",
        ),
    ];
    field != other
        && match type_name {
            "Volume" => field != "name" && other != "name",
            "EnvVarSource" | "LifecycleHandler" => true,
            _ => has(ONE_OF, type_name, field) && has(ONE_OF, type_name, other),
        }
}

/// The field that mirrors `field`, and would bring the old value back if it stayed.
pub(crate) fn mirror(type_name: &str, field: &str) -> Option<&'static str> {
    match (type_name, field) {
        ("PodSpec", "serviceAccountName") => Some("serviceAccount"),
        ("ServiceSpec", "clusterIP") => Some("clusterIPs"),
        _ => None,
    }
}
