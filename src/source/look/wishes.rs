//! Finds the parts of a spec that have the name and the shape of one of Kubernetes' own fields.
//!
//! Example: `spec.query.nodeSelector` is a map of strings, so it asks for the `nodeSelector` of the pods of `query`.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::section::Section;
use super::words;
use crate::convention::switches::is_switched_off;
use crate::object::path::with_segments;
use crate::object::{Json, Object, Path};
use crate::schema::quantity::{Quantity, Rounding};
use crate::schema::{Shape, builtin, validate};

/// What holds the field that a wish is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Holder {
    Pod,
    Container,
    /// The metadata of any child, or of its pods.
    Metadata,
    /// The spec of a child of this kind.
    Spec(&'static str),
}

/// How a wish is compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Topic {
    /// The child must have all that the wish has.
    Field,
    /// A bare `cpu` or `memory`, which may be a limit or a request.
    Amount,
    Replicas,
    Image,
    /// A version that stands in an image's tag.
    Version,
    Schedule,
}

#[derive(Clone, Debug)]
pub(crate) struct Wish {
    pub(crate) from: Path,
    pub(crate) section: Section,
    pub(crate) topic: Topic,
    pub(crate) holder: Holder,
    /// Within its holder.
    pub(crate) field: Path,
    pub(crate) value: Value,
    /// Whether its key is Kubernetes' own name for the field, with nothing else that it could mean.
    pub(crate) is_exact: bool,
}

const CLAIM: Holder = Holder::Spec("PersistentVolumeClaim");
const SERVICE: Holder = Holder::Spec("Service");
const INGRESS: Holder = Holder::Spec("Ingress");

/// Fields that a key names by ending in their name, as `masterNodeSelector` and `node_selector` do.
const OWN_NAMES: [(Holder, &str); 8] = [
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
    (Holder::Spec("StatefulSet"), "podManagementPolicy minReadySeconds persistentVolumeClaimRetentionPolicy"),
    (
        SERVICE,
        "externalTrafficPolicy externalIPs loadBalancerClass loadBalancerIP loadBalancerSourceRanges sessionAffinity \
         trafficDistribution ipFamilyPolicy",
    ),
    (CLAIM, "storageClassName accessModes"),
    (INGRESS, "ingressClassName"),
    (Holder::Spec("HorizontalPodAutoscaler"), "minReplicas maxReplicas"),
];

const STORAGE: &str = "storage volume persistence persistent disk pvc claim";
const BUDGET: &str = "budget pdb disruption";

/// Other endings: the key, the field that it means, and words of which its section must have one, if any are given.
const OTHER_NAMES: [(&str, Holder, &str, &str); 24] = [
    ("resourceRequirements", Holder::Container, "resources", ""),
    ("envVars", Holder::Container, "env", ""),
    ("pullPolicy", Holder::Container, "imagePullPolicy", ""),
    ("containerSecurityContext", Holder::Container, "securityContext", ""),
    ("pullSecrets", Holder::Pod, "imagePullSecrets", ""),
    ("priorityClass", Holder::Pod, "priorityClassName", ""),
    ("nodeAffinity", Holder::Pod, "affinity.nodeAffinity", ""),
    ("podAffinity", Holder::Pod, "affinity.podAffinity", ""),
    ("podAntiAffinity", Holder::Pod, "affinity.podAntiAffinity", ""),
    ("strategy", Holder::Spec("Deployment"), "strategy", "deployment"),
    ("storageClass", CLAIM, "storageClassName", ""),
    ("class", CLAIM, "storageClassName", STORAGE),
    ("className", CLAIM, "storageClassName", STORAGE),
    ("size", CLAIM, "resources.requests.storage", STORAGE),
    ("capacity", CLAIM, "resources.requests.storage", STORAGE),
    ("storage", CLAIM, "resources.requests.storage", ""),
    ("className", INGRESS, "ingressClassName", "ingress"),
    ("rules", INGRESS, "rules", "ingress"),
    ("tls", INGRESS, "tls", "ingress"),
    ("ports", SERVICE, "ports", "service"),
    ("minAvailable", Holder::Spec("PodDisruptionBudget"), "minAvailable", ""),
    ("maxUnavailable", Holder::Spec("PodDisruptionBudget"), "maxUnavailable", BUDGET),
    ("concurrencyPolicy", Holder::Spec("CronJob"), "concurrencyPolicy", ""),
    ("timeZone", Holder::Spec("CronJob"), "timeZone", ""),
];

/// Names that other things have too, such as the `args` of a plug-in.
const AMBIGUOUS: &str = "args command labels annotations volumes volumeMounts timeZone accessModes";

/// Below these words a spec describes other objects, or pods that run only now and then.
const ELSEWHERE: &str = "selector match relabeling job hook restore ephemeral empty";

struct Name {
    ending: Vec<String>,
    holder: Holder,
    field: Path,
    within: &'static str,
}

/// The longest endings first.
static NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| {
    let own =
        OWN_NAMES.iter().flat_map(|(holder, names)| names.split_whitespace().map(|name| (name, *holder, name, "")));
    let name =
        |(key, holder, field, within)| Name { ending: words::of(key), holder, field: Path::dotted(field), within };
    let mut names: Vec<Name> = own.chain(OTHER_NAMES).map(name).collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.ending.len()));
    names
});

impl Holder {
    pub(crate) fn shape(self) -> Arc<Shape> {
        match self {
            Self::Pod => builtin::named("PodSpec"),
            Self::Container => builtin::named("Container"),
            Self::Metadata => builtin::named("ObjectMeta"),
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

/// The wishes at and below `root`, which is the spec or a part of it.
pub(crate) fn of(resource: &Object, root: &Path) -> Vec<Wish> {
    let mut reader = Reader { resource, found: Vec::new() };
    reader.read(root, root.get(resource).unwrap_or_default(), &Section::default());
    reader.found
}

struct Reader<'a> {
    resource: &'a Object,
    found: Vec<Wish>,
}

/// One field of a spec.
struct Field<'a> {
    path: Path,
    key: Vec<String>,
    value: &'a Value,
    /// The map that it is in.
    parent: &'a Value,
    section: &'a Section,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path, value: &Value, section: &Section) {
        if is_switched_off(value) {
            return;
        }
        for (name, inner) in value.entries().filter(|(_, inner)| !inner.is_blank()) {
            let field = Field { path: path.field(name), key: words::of(name), value: inner, parent: value, section };
            if !self.resource.withheld().is_placeholder(inner.text()) && self.recognise(&field).is_none() {
                self.descend(&field);
            }
        }
    }

    fn descend(&mut self, field: &Field) {
        if field.value.is_scalar() || words::has_any(&field.key, ELSEWHERE) {
            return;
        }
        let id = self.resource.id();
        let below = if field.key == ["metadata"] { field.section.clone() } else { field.section.below(&field.key, id) };
        self.read(&field.path, field.value, &below);
        let are_containers = field.key.last().is_some_and(|word| word == "container" || word == "sidecar");
        for (segment, item) in with_segments(field.value.items()) {
            let section = match item["name"].as_str() {
                Some(name) if are_containers => Section { container: Some(name.into()), ..field.section.clone() },
                _ => below.inside(item, id),
            };
            self.read(&field.path.join(segment), item, &section);
        }
    }

    /// Adds a wish for a field whose key ends in `length` words of its name. The words before those name a component.
    fn add(
        &mut self,
        field: &Field,
        length: usize,
        topic: Topic,
        (holder, name): (Holder, &str),
        value: Value,
    ) -> &mut Wish {
        let section = field.section.below(&field.key[..field.key.len() - length], self.resource.id());
        let (from, field) = (field.path.clone(), Path::dotted(name));
        self.found.push_mut(Wish { from, section, topic, holder, field, value, is_exact: false })
    }

    fn recognise(&mut self, field: &Field) -> Option<()> {
        self.by_name(field).or_else(|| self.image(field)).or_else(|| self.by_value(field))
    }

    fn by_name(&mut self, field: &Field) -> Option<()> {
        for name in NAMES.iter().filter(|name| field.key.ends_with(&name.ending)) {
            let is_within =
                name.within.is_empty() || field.section.has_any(name.within) || words::has_any(&field.key, name.within);
            let is_in_container =
                field.section.container.is_some() || field.section.all.last().is_some_and(|word| word == "container");
            let holder =
                if is_in_container && field.key == ["security", "context"] { Holder::Container } else { name.holder };
            let value = as_list(&name.field, field.value);
            let is_size = name.field.is_under("resources.requests");
            let is_no_size = is_size && (!value.text().ends_with(['i', 'G', 'T']) || field.section.has_any("limit"));
            if is_within && !is_no_size && fits(holder.shape().at(&name.field), &value) {
                let wish = self.add(field, name.ending.len(), Topic::Field, (holder, ""), value);
                wish.field = name.field.clone();
                wish.is_exact = !words::is_among(name.field.last_field(), AMBIGUOUS);
                return Some(());
            }
        }
        None
    }

    /// `image: shop:2`, `image: {repository: shop, tag: 2}`, and `image: shop` beside `imageTag: 2`.
    fn image(&mut self, field: &Field) -> Option<()> {
        let length = if field.key.ends_with(&["image".into(), "name".into()]) { 2 } else { 1 };
        if field.key.get(field.key.len().checked_sub(length)?)? != "image" {
            return None;
        }
        let first = |map: &Value, keys: &[&'static str]| {
            keys.iter()
                .find(|key| map[**key].is_scalar() && !map[**key].is_blank())
                .map(|key| (*key, map[*key].plain()))
        };
        let (mut image, tag) = match field.value.as_str() {
            Some(image) => (
                image.to_owned(),
                first(field.parent, &["imageTag", "image_tag", "tag", "image_version", "imageVersion"]),
            ),
            None => (
                first(field.value, &["repository", "repo", "name", "image"])?.1,
                first(field.value, &["tag", "version"]),
            ),
        };
        if let Some((_, registry)) = first(field.value, &["registry"]) {
            image = format!("{registry}/{image}");
        }
        let mut from = field.path.clone();
        if let Some((key, tag)) = tag.filter(|_| !image.rsplit('/').next().unwrap_or_default().contains(':')) {
            image = format!("{image}:{tag}");
            from = if field.value.is_string() { from.parent() } else { from }.field(key);
        }
        if image.contains(char::is_whitespace) || image.contains("://") {
            return None;
        }
        let wish = self.add(field, length, Topic::Image, (Holder::Container, "image"), image.into());
        (wish.from, wish.is_exact) = (from, true);
        if field.value.is_object() {
            let (section, known) = (wish.section.clone(), self.found.len());
            self.read(&field.path, field.value, &section);
            let others = self.found.split_off(known).into_iter().filter(|wish| wish.topic == Topic::Field);
            self.found.extend(others);
        }
        Some(())
    }

    /// Fields whose names vary, and whose values say what they are.
    fn by_value(&mut self, field: &Field) -> Option<()> {
        let (last, text, value) = (field.key.last()?.as_str(), field.value.text(), field.value.clone());
        let service_type =
            ["ClusterIP", "NodePort", "LoadBalancer"].into_iter().find(|name| name.eq_ignore_ascii_case(text));
        let is_in_ingress = field.section.has_any("ingress") || words::has_any(&field.key, "ingress");
        let is_in_service =
            field.section.all.last().is_some_and(|word| word == "service") || words::has_any(&field.key, "service");
        if let Some(name) = service_type {
            self.add(field, 1, Topic::Field, (SERVICE, "type"), name.into());
        } else if is_schedule(text) {
            self.add(
                field,
                usize::from(last == "schedule"),
                Topic::Schedule,
                (Holder::Spec("CronJob"), "schedule"),
                value,
            );
        } else if ["cpu", "memory"].contains(&last) && Quantity::parse(&value.plain(), Rounding::Thousandths).is_some()
        {
            self.add(field, 1, Topic::Amount, (Holder::Container, &format!("resources.limits.{last}")), value);
        } else if ["version", "tag"].contains(&last) && is_version(&value.plain()) {
            let key: Vec<String> = field.key.iter().filter(|word| *word != "image").cloned().collect();
            let mut section = field.section.clone();
            section.parts.retain(|part| *part != ["image"]);
            let field = Field { path: field.path.clone(), key, section: &section, ..*field };
            self.add(&field, 1, Topic::Version, (Holder::Container, "image"), value.plain().into());
        } else if let Some(length) = counts_pods(&field.key).filter(|_| value.is_u64()) {
            let wish = self.add(field, length, Topic::Replicas, (Holder::Spec("StatefulSet"), "replicas"), value);
            wish.is_exact = words::has_any(&field.key, "replica instance");
        } else if is_in_ingress && ["host", "hostname"].contains(&last) && value.is_string() {
            self.add(field, 1, Topic::Field, (INGRESS, "rules"), json!([{"host": value}]));
        } else if is_in_service
            && last == "port"
            && value.is_u64()
            && !words::has_any(&field.key, "node target container")
        {
            self.add(field, 1, Topic::Field, (SERVICE, "ports"), json!([{"port": value}]));
        } else {
            return None;
        }
        Some(())
    }
}

/// How many of the key's last words say that it is a number of pods, if they do.
fn counts_pods(key: &[String]) -> Option<usize> {
    match key.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["replica" | "node" | "instance", "count"] | ["cluster", "size"] => Some(2),
        [.., "replica", "count"] => Some(2),
        ["size" | "count" | "instance" | "member" | "node"] | [.., "replica"] => Some(1),
        _ => None,
    }
}

/// Charts and operators often take variables as a map, and pull secrets as plain names.
fn as_list(field: &Path, value: &Value) -> Value {
    match (field.last_field(), value) {
        ("env", Value::Object(map)) if map.values().all(Json::is_scalar) => {
            map.iter().map(|(name, value)| json!({"name": name, "value": value.plain()})).collect()
        }
        ("imagePullSecrets", Value::String(name)) => json!([{"name": name}]),
        ("imagePullSecrets", Value::Array(names)) if names.iter().all(Value::is_string) => {
            names.iter().map(|name| json!({"name": name})).collect()
        }
        _ => value.clone(),
    }
}

/// Whether the value has the types of this shape, and no field that the shape lacks.
fn fits(shape: &Shape, value: &Value) -> bool {
    fn has_only_known_fields(shape: &Shape, value: &Value) -> bool {
        let is_known = |key: &str| !matches!(shape, Shape::Struct(layout) if !layout.fields.contains_key(key));
        value.entries().all(|(key, inner)| is_known(key) && has_only_known_fields(shape.field(key), inner))
            && value.items().iter().all(|item| has_only_known_fields(shape.item(), item))
    }
    // A claim's `resources` look like a container's.
    let is_of_claim = !value["requests"]["storage"].is_null();
    !is_of_claim && has_only_known_fields(shape, value) && validate::faults(shape, value).is_empty()
}

fn is_schedule(text: &str) -> bool {
    let is_field = |field: &str| field.chars().all(|c| c.is_ascii_digit() || "*/,-?".contains(c));
    let fields: Vec<&str> = text.split(' ').collect();
    words::is_among(text, "@hourly @daily @weekly @monthly")
        || (fields.len() == 5 && text.contains('*') && fields[..3].iter().all(|field| is_field(field)))
}

/// `16`, `v3.1.2` or `8.0.36-28`, and not `v1` or `latest`.
fn is_version(text: &str) -> bool {
    let starts_with_digit = text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    starts_with_digit && !text.contains([' ', '*', 'x']) && (text.contains('.') || text.parse::<u8>().is_ok())
}
