//! Which of Kubernetes' own fields a key in a spec stands for, going by the key's name and the shape of its value.
//!
//! Example: `masterNodeSelector` holds a map of strings, so it stands for a pod's `nodeSelector`.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::vocabulary::kind_named_by;
use super::words::{WordSet, words};
use crate::object::image::Image;
use crate::object::{Json, Path};
use crate::schema::quantity::{Quantity, Rounding};
use crate::schema::{Shape, builtin, validate};

/// The part of a child that holds a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holder {
    Pod,
    Container,
    /// The metadata of any child, or of its pods.
    Metadata,
    /// The spec of any workload that has a number of replicas.
    Workload,
    /// The spec of a child of this kind.
    Spec(&'static str),
}

/// How a value is compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Topic {
    /// The child must have all that the spec's value has.
    Field,
    /// A bare `cpu` or `memory`, which may be a limit or a request.
    Amount,
    Replicas,
    Image,
    /// A version that stands in an image's tag.
    Version,
    Schedule,
}

/// One key of a spec.
pub(crate) struct Key<'a> {
    pub words: &'a [String],
    pub value: &'a Value,
    /// The map that has the key.
    pub parent: &'a Value,
    /// The words of every key above this one.
    pub above: &'a [String],
    pub is_in_container: bool,
}

/// What a key stands for.
#[derive(Clone, Debug)]
pub(crate) struct Meaning {
    pub topic: Topic,
    pub holder: Holder,
    /// The field's path within its holder.
    pub field: Path,
    /// The value as Kubernetes would write it.
    pub value: Value,
    /// How many of the key's last words name the field. The words before them name a component.
    pub length: usize,
    /// Whether the key could mean nothing else, and only a workload could have the field.
    pub needs_pods: bool,
    /// For an image that is given in parts, the key that has the tag.
    pub tag_key: Option<&'static str>,
}

pub(crate) const CLAIM: Holder = Holder::Spec("PersistentVolumeClaim");
const SERVICE: Holder = Holder::Spec("Service");
const INGRESS: Holder = Holder::Spec("Ingress");
const BUDGET: Holder = Holder::Spec("PodDisruptionBudget");
const CRON_JOB: Holder = Holder::Spec("CronJob");

/// Fields that a key names by ending in their name, as `masterNodeSelector` and `node_selector` do.
const OWN_NAMES: [(Holder, &str); 11] = [
    (
        Holder::Container,
        "resources env envFrom imagePullPolicy livenessProbe readinessProbe startupProbe lifecycle volumeMounts command args",
    ),
    (
        Holder::Pod,
        "affinity automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks hostAliases hostIPC hostNetwork \
         hostPID imagePullSecrets nodeSelector priorityClassName runtimeClassName schedulerName securityContext \
         serviceAccountName shareProcessNamespace terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes",
    ),
    (Holder::Metadata, "labels annotations"),
    (Holder::Workload, "minReadySeconds"),
    (
        Holder::Spec("StatefulSet"),
        "podManagementPolicy persistentVolumeClaimRetentionPolicy",
    ),
    (
        SERVICE,
        "externalTrafficPolicy externalIPs loadBalancerClass loadBalancerIP loadBalancerSourceRanges sessionAffinity \
         trafficDistribution ipFamilyPolicy",
    ),
    (CLAIM, "storageClassName accessModes"),
    (INGRESS, "ingressClassName"),
    (BUDGET, "minAvailable"),
    (CRON_JOB, "concurrencyPolicy"),
    (Holder::Spec("HorizontalPodAutoscaler"), "minReplicas maxReplicas"),
];

/// Other endings of a key, each with the field that it means.
const OTHER_NAMES: [(&str, Holder, &str); 12] = [
    ("resourceRequirements", Holder::Container, "resources"),
    ("envVars", Holder::Container, "env"),
    ("environmentVariables", Holder::Container, "env"),
    ("pullPolicy", Holder::Container, "imagePullPolicy"),
    ("containerSecurityContext", Holder::Container, "securityContext"),
    ("pullSecrets", Holder::Pod, "imagePullSecrets"),
    ("priorityClass", Holder::Pod, "priorityClassName"),
    ("nodeAffinity", Holder::Pod, "affinity.nodeAffinity"),
    ("podAffinity", Holder::Pod, "affinity.podAffinity"),
    ("podAntiAffinity", Holder::Pod, "affinity.podAntiAffinity"),
    ("deploymentStrategy", Holder::Spec("Deployment"), "strategy"),
    ("storageClass", CLAIM, "storageClassName"),
];

/// Endings that mean a field only where the key, or one above it, names the holder's kind, as in `ingress.className`.
const NAMES_WITHIN_KIND: [(&str, Holder, &str); 10] = [
    ("class", CLAIM, "storageClassName"),
    ("className", CLAIM, "storageClassName"),
    ("size", CLAIM, "resources.requests.storage"),
    ("capacity", CLAIM, "resources.requests.storage"),
    ("storage", CLAIM, "resources.requests.storage"),
    ("className", INGRESS, "ingressClassName"),
    ("rules", INGRESS, "rules"),
    ("tls", INGRESS, "tls"),
    ("ports", SERVICE, "ports"),
    ("maxUnavailable", BUDGET, "maxUnavailable"),
];

/// Names that other things have too, such as the `args` of a plug-in.
const AMBIGUOUS: [&str; 4] = ["args", "command", "volumes", "volumeMounts"];

struct FieldName {
    ending: Vec<String>,
    holder: Holder,
    field: Path,
    needs_kind: bool,
}

/// The longest endings come first.
static NAMES: LazyLock<Vec<FieldName>> = LazyLock::new(|| {
    let own = OWN_NAMES
        .iter()
        .flat_map(|(holder, names)| names.split(' ').map(|name| (name, *holder, name)));
    let anywhere = own.chain(OTHER_NAMES).map(|name| (name, false));
    let mut names = Vec::new();
    for ((key, holder, field), needs_kind) in anywhere.chain(NAMES_WITHIN_KIND.map(|name| (name, true))) {
        names.push(FieldName {
            ending: words(key),
            holder,
            field: Path::dotted(field),
            needs_kind,
        });
    }
    names.sort_by_key(|name| Reverse(name.ending.len()));
    names
});

impl Holder {
    pub(crate) fn shape(self) -> Arc<Shape> {
        match self {
            Self::Pod => builtin::named("PodSpec"),
            Self::Container => builtin::named("Container"),
            Self::Metadata => builtin::named("ObjectMeta"),
            Self::Workload => Self::Spec("StatefulSet").shape(),
            Self::Spec(kind) => {
                let known = builtin::kinds().find(|known| known.kind == kind);
                let shape = known.and_then(|known| builtin::shape(&known.api_version, kind));
                match shape.map(|shape| &**shape) {
                    Some(Shape::Struct(layout)) => layout.fields["spec"].shape.clone(),
                    _ => Arc::new(Shape::Any),
                }
            }
        }
    }
}

impl Meaning {
    fn new(topic: Topic, holder: Holder, field: &str, value: Value) -> Self {
        Self {
            topic,
            holder,
            field: Path::dotted(field),
            value,
            length: 1,
            needs_pods: false,
            tag_key: None,
        }
    }
}

impl Key<'_> {
    /// The kind that this key names, or else the nearest key above it.
    fn kind(&self) -> Option<&'static str> {
        kind_named_by(self.words).or_else(|| kind_named_by(self.above))
    }

    pub(crate) fn meaning(&self) -> Option<Meaning> {
        let mut names = NAMES.iter().filter(|name| self.words.ends_with(&name.ending));
        names
            .find_map(|name| self.as_named(name))
            .or_else(|| self.as_image())
            .or_else(|| self.as_count())
            .or_else(|| self.by_value())
    }

    fn as_named(&self, name: &FieldName) -> Option<Meaning> {
        let is_of_container = self.is_in_container && self.words == ["security", "context"];
        let holder = if is_of_container {
            Holder::Container
        } else {
            name.holder
        };
        let value = as_list(&name.field, self.value);
        let is_size = name.field.is_under("resources.requests");
        if (name.needs_kind && self.kind().map(Holder::Spec) != Some(holder))
            || (is_size && (!value.text().ends_with(['i', 'G', 'T']) || WordSet("limit").has_any(self.above)))
            || !fits(holder.shape().at(&name.field), &value)
        {
            return None;
        }
        let is_of_pods = matches!(
            holder,
            Holder::Pod | Holder::Container | Holder::Workload | Holder::Spec("StatefulSet")
        );
        Some(Meaning {
            field: name.field.clone(),
            length: name.ending.len(),
            needs_pods: is_of_pods && !AMBIGUOUS.contains(&name.field.last_field()),
            ..Meaning::new(Topic::Field, holder, "", value)
        })
    }

    /// `image: shop:2`, `image: {repository: shop, tag: 2}`, and `image: shop` beside `imageTag: 2`.
    fn as_image(&self) -> Option<Meaning> {
        let length = match self.words {
            [.., last] if last == "image" => 1,
            [.., image, name] if image == "image" && name == "name" => 2,
            _ => return None,
        };
        let (mut image, tag) = match self.value.as_str() {
            Some(image) => (
                image.to_owned(),
                first_of(self.parent, "imageTag image_tag tag image_version imageVersion"),
            ),
            None => (
                first_of(self.value, "repository repo name image")?.1,
                first_of(self.value, "tag version"),
            ),
        };
        if let Some((_, registry)) = first_of(self.value, "registry") {
            image = format!("{registry}/{image}");
        }
        let tag = tag.filter(|_| Image::parse(&image).release().is_empty());
        if let Some((_, tag)) = &tag {
            image = format!("{image}:{tag}");
        }
        if image.contains(char::is_whitespace) || image.contains("://") {
            return None;
        }
        let meaning = Meaning::new(Topic::Image, Holder::Container, "image", image.into());
        Some(Meaning {
            length,
            needs_pods: true,
            tag_key: tag.map(|(key, _)| key),
            ..meaning
        })
    }

    /// A number of pods. Below `storage` and the like, a `count` or `replicas` is a number of something else.
    fn as_count(&self) -> Option<Meaning> {
        let key: Vec<&str> = self.words.iter().map(String::as_str).collect();
        let length = match key.as_slice() {
            ["number", "of", "instance" | "node" | "replica"] => 3,
            ["num", "instance" | "node" | "replica"]
            | ["node" | "instance", "count"]
            | ["cluster", "size"]
            | [.., "replica", "count"] => 2,
            ["size" | "count" | "instance" | "member" | "node"] | [.., "replica"] => 1,
            _ => return None,
        };
        if !self.value.is_u64() || self.kind().is_some_and(|kind| kind != "Pod") {
            return None;
        }
        let meaning = Meaning::new(Topic::Replicas, Holder::Workload, "replicas", self.value.clone());
        Some(Meaning {
            length,
            needs_pods: WordSet("replica instance").has_any(self.words),
            ..meaning
        })
    }

    /// Fields whose names vary, and whose values say what they are.
    fn by_value(&self) -> Option<Meaning> {
        let last = self.words.last()?.as_str();
        let text = self.value.plain();
        let value = self.value.clone();
        let mut service_types = ["ClusterIP", "NodePort", "LoadBalancer"].into_iter();
        if let Some(name) = service_types.find(|name| name.eq_ignore_ascii_case(&text)) {
            Some(Meaning::new(Topic::Field, SERVICE, "type", name.into()))
        } else if is_schedule(&text) {
            Some(Meaning {
                length: usize::from(last == "schedule"),
                ..Meaning::new(Topic::Schedule, CRON_JOB, "schedule", value)
            })
        } else if last == "memory" && text.ends_with('m') {
            // A JVM's `512m` is in megabytes, where Kubernetes' is half a byte.
            None
        } else if ["cpu", "memory"].contains(&last) && Quantity::parse(&text, Rounding::Thousandths).is_some() {
            Some(Meaning::new(
                Topic::Amount,
                Holder::Container,
                &format!("resources.limits.{last}"),
                value,
            ))
        } else if ["version", "tag"].contains(&last) && is_version(&text) {
            Some(Meaning::new(Topic::Version, Holder::Container, "image", text.into()))
        } else if ["host", "hostname"].contains(&last) && value.is_string() && self.kind() == Some("Ingress") {
            Some(Meaning::new(Topic::Field, INGRESS, "rules", json!([{"host": value}])))
        } else if value.is_u64() && self.is_service_port() {
            Some(Meaning::new(Topic::Field, SERVICE, "ports", json!([{"port": value}])))
        } else {
            None
        }
    }

    fn is_service_port(&self) -> bool {
        self.words == ["service", "port"] || (self.words == ["port"] && WordSet("service").has_last(self.above))
    }
}

/// The first of these keys that the map has, with its value.
fn first_of(map: &Value, keys: &'static str) -> Option<(&'static str, String)> {
    let key = keys
        .split(' ')
        .find(|key| map[*key].is_scalar() && !map[*key].is_blank())?;
    Some((key, map[key].plain()))
}

/// Charts and operators often take variables as a map, and pull secrets as plain names.
fn as_list(field: &Path, value: &Value) -> Value {
    match (field.last_field(), value) {
        ("env", Value::Object(map)) if map.values().all(Json::is_scalar) => map
            .iter()
            .map(|(name, value)| json!({"name": name, "value": value.plain()}))
            .collect(),
        ("imagePullSecrets", Value::String(name)) => json!([{"name": name}]),
        ("imagePullSecrets", Value::Array(names)) if names.iter().all(Value::is_string) => {
            names.iter().map(|name| json!({"name": name})).collect()
        }
        _ => value.clone(),
    }
}

/// Whether the value has the types of this shape, and no field that the shape lacks.
fn fits(shape: &Shape, value: &Value) -> bool {
    // A claim's `resources` look like a container's.
    let is_of_claim = !value["requests"]["storage"].is_null();
    !is_of_claim && has_only_known_fields(shape, value) && validate::faults(shape, value).is_empty()
}

fn has_only_known_fields(shape: &Shape, value: &Value) -> bool {
    if let Shape::Struct(layout) = shape
        && value
            .entries()
            .any(|(key, _)| !layout.fields.contains_key(key.as_str()))
    {
        return false;
    }
    value
        .entries()
        .all(|(key, inner)| has_only_known_fields(shape.field(key), inner))
        && value
            .items()
            .iter()
            .all(|item| has_only_known_fields(shape.item(), item))
}

fn is_schedule(text: &str) -> bool {
    let fields: Vec<&str> = text.splitn(6, ' ').collect();
    let mut numeric = fields.iter().take(3).flat_map(|field| field.chars());
    ["@hourly", "@daily", "@weekly", "@monthly"].contains(&text)
        || (fields.len() == 5 && text.contains('*') && numeric.all(|c| c.is_ascii_digit() || "*/,-?".contains(c)))
}

/// `16`, `v3.1.2` or `8.0.36-28`, and not `v1` or `latest`.
fn is_version(text: &str) -> bool {
    let starts_with_digit = text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    starts_with_digit && !text.contains([' ', '*', 'x']) && (text.contains('.') || text.parse::<u8>().is_ok())
}
