//! The places in a family where a wish could have been granted.

use serde_json::Value;

use super::family::{Family, Template};
use super::wishes::{Holder, Topic, Wish};
use super::words;
use crate::object::metadata::name_of;
use crate::object::{Json, Object, Path, Segment};

/// One container, pod spec, claim or the like.
#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) object: Object,
    /// Of what holds the field.
    pub(crate) path: Path,
    /// Those of its object's name and labels, and its own name.
    pub(crate) words: Vec<String>,
    /// The same for the like places in the members of one group, such as the main containers of `db-1` and `db-2`.
    pub(crate) role: String,
    pub(crate) container: Option<String>,
    /// Whether it is a sidecar or an init container, or else unlikely to be meant unless it is named.
    pub(crate) is_minor: bool,
}

impl Slot {
    pub(crate) fn json(&self) -> &Value {
        self.path.get(&self.object).unwrap_or_default()
    }

    fn new(family: &Family, object: &Object, path: Path) -> Self {
        let resource = family.resource.id();
        let mut words = words::of_name(object.name(), resource);
        for (key, value) in object.labels().entries() {
            if words::has_any(
                &words::of(key.rsplit('/').next().unwrap_or_default()),
                "component group pool role tier type",
            ) {
                words.extend(words::of_name(value.text(), resource));
            }
        }
        let role = format!("{} {}", object.id().kind, words::stem(object, family.resource));
        let is_side_job = object.id().is(&["CronJob"])
            && family.ids().any(|id| id.is(&["Deployment", "StatefulSet", "DaemonSet", "Pod"]));
        let is_minor = is_side_job || object["spec"]["clusterIP"] == "None";
        Self { object: object.clone(), path, words, role, container: None, is_minor }
    }

    fn named(mut self, name: &str, family: &Family) -> Self {
        self.words.extend(words::of_name(name, family.resource.id()));
        self.role = format!("{} {}", self.role, name.replace(self.object.name(), ""));
        self
    }
}

pub(crate) fn of(wish: &Wish, family: &Family) -> Vec<Slot> {
    let in_templates = |field: &str| -> Vec<Slot> {
        family
            .templates
            .iter()
            .map(|template| Slot::new(family, &template.object, template.path.field(field)))
            .collect()
    };
    let in_objects = |kind: &str, path: Path| -> Vec<Slot> {
        family.of_kind(kind).iter().map(|object| Slot::new(family, object, path.clone())).collect()
    };
    match (wish.holder, wish.field.last_field()) {
        (Holder::Container, _) => containers(family),
        (Holder::Pod, "securityContext") => [in_templates("spec"), containers(family)].concat(),
        (Holder::Pod, "imagePullSecrets") => {
            [in_templates("spec"), in_objects("ServiceAccount", Path::default())].concat()
        }
        (Holder::Pod, _) => in_templates("spec"),
        (Holder::Metadata, _) => match kind_in(wish) {
            Some("Pod") => in_templates("metadata"),
            Some(kind) => in_objects(kind, Path::dotted("metadata")),
            None => {
                let kinds = ["Deployment", "StatefulSet", "DaemonSet", "Service"];
                let others = kinds.iter().flat_map(|kind| in_objects(kind, Path::dotted("metadata")));
                in_templates("metadata").into_iter().chain(others.map(|slot| Slot { is_minor: true, ..slot })).collect()
            }
        },
        (Holder::Spec("PersistentVolumeClaim"), _) => claims(family),
        (Holder::Spec("StatefulSet"), field) if wish.topic == Topic::Replicas || field == "minReadySeconds" => {
            let workloads = family.workloads().into_iter().filter(|object| object["spec"]["replicas"].is_u64());
            workloads.map(|object| Slot::new(family, object, Path::dotted("spec"))).collect()
        }
        (Holder::Spec(kind), _) => in_objects(kind, Path::dotted("spec")),
    }
}

/// The kind that labels or annotations are for, going by the last word on their way that names one.
fn kind_in(wish: &Wish) -> Option<&'static str> {
    let kind_of = |word: &String| match word.as_str() {
        "pod" => Some("Pod"),
        "account" => Some("ServiceAccount"),
        "service" | "svc" | "expose" => Some("Service"),
        "ingress" => Some("Ingress"),
        "claim" | "pvc" | "storage" | "persistence" | "volume" => Some("PersistentVolumeClaim"),
        "budget" | "pdb" => Some("PodDisruptionBudget"),
        "hpa" | "autoscaler" | "autoscaling" => Some("HorizontalPodAutoscaler"),
        _ => None,
    };
    wish.section.all.iter().rev().find_map(kind_of)
}

pub(crate) fn containers(family: &Family) -> Vec<Slot> {
    let of_template = |template: &Template| -> Vec<Slot> {
        let whole = Slot::new(family, &template.object, Path::default());
        let slot = |(position, (path, container)): (usize, (Path, &Value))| {
            let name = container["name"].text();
            let is_minor = position > 0 || whole.is_minor;
            Slot { path, container: Some(name.into()), is_minor, ..whole.clone().named(name, family) }
        };
        template.containers().into_iter().enumerate().map(slot).collect()
    };
    family.templates.iter().flat_map(of_template).collect()
}

/// The pods that the operator makes itself.
pub(crate) fn bare_pods(family: &Family) -> Vec<Slot> {
    let pods = family.workloads().into_iter().filter(|object| object.id().is(&["Pod"]));
    pods.map(|pod| Slot::new(family, pod, Path::default())).collect()
}

/// Claim templates, and the claims that were made from none.
fn claims(family: &Family) -> Vec<Slot> {
    let (mut slots, mut prefixes) = (Vec::new(), Vec::new());
    for set in family.workloads().into_iter().filter(|object| object.id().is(&["StatefulSet"])) {
        for (index, template) in set["spec"]["volumeClaimTemplates"].items().iter().enumerate() {
            let path = Path::dotted("spec.volumeClaimTemplates").join(Segment::Index(index)).field("spec");
            slots.push(Slot::new(family, set, path).named(name_of(template), family));
            prefixes.push(format!("{}-{}-", name_of(template), set.name()));
        }
    }
    for claim in family.claims().iter().filter(|claim| !prefixes.iter().any(|prefix| claim.name().starts_with(prefix)))
    {
        slots.push(Slot::new(family, claim, Path::dotted("spec")));
    }
    slots
}
