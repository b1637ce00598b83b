//! The places in a resource's children that could hold the value of a spec field.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::family::{Family, PodTemplate};
use super::spec_fields::SpecField;
use crate::convention::fields::{CLAIM, Holder};
use crate::convention::{marks, names, vocabulary};
use crate::object::image::Image;
use crate::object::metadata::name_of;
use crate::object::{Id, Json, Object, Path, Segment};

/// One container, pod spec, claim or the like.
#[derive(Clone)]
pub(crate) struct Target {
    pub object: Object,
    pub path: Path,
    /// A container's path with its position in place of its name, which spares a search through the pod's containers.
    by_position: Option<Path>,
    /// The words of the object's name and component labels, and of the container's or claim template's name.
    pub words: Vec<String>,
    /// The words that tell the object's group from the resource's other children.
    pub component: Vec<String>,
    /// The same for the like places in the members of one group, such as the main containers of `db-1` and `db-2`.
    pub group: String,
    /// The same for the like places in workloads that run one program in one way. Other objects have none.
    pub program: Option<String>,
    pub container: Option<String>,
    /// Whether this is a sidecar, an init container or the like, which a field is unlikely to mean unless it names it.
    pub is_minor: bool,
}

impl Target {
    pub(crate) fn json(&self) -> &Value {
        let path = self.by_position.as_ref().unwrap_or(&self.path);
        path.get(&self.object).unwrap_or_default()
    }

    pub(crate) fn image(&self) -> Image<'_> {
        Image::parse(self.json()["image"].text())
    }

    fn new(family: &Family, object: &Object, path: Path) -> Self {
        let components = object.labels().entries().filter(|(key, _)| marks::names_component(key));
        let texts = components.map(|(_, value)| value.text()).chain([object.name()]);
        let resource = family.resource;
        let component = vocabulary::telling(
            &names::words_in(names::group_of(object, resource), resource.name()),
            resource.id(),
        );
        Self {
            object: object.clone(),
            path,
            by_position: None,
            component,
            words: texts
                .flat_map(|text| names::words_in(text, family.resource.name()))
                .collect(),
            group: format!("{} {}", object.id().kind, names::group_of(object, family.resource)),
            program: None,
            container: None,
            is_minor: object["spec"]["clusterIP"] == "None",
        }
    }

    fn of_template(family: &Family, template: &PodTemplate, path: Path) -> Self {
        let id = template.object.id();
        let main = &template.spec()["containers"][0];
        let repository = Image::parse(main["image"].text()).repository;
        Self {
            program: Some(format!(
                "{} {repository} {} {} {}",
                id.kind, main["command"], main["args"], main["ports"]
            )),
            is_minor: id.is(&["CronJob"]) && family.runs_steady_pods,
            ..Self::new(family, &template.object, path)
        }
    }

    fn named(mut self, name: &str, family: &Family) -> Self {
        self.words.extend(names::words_in(name, family.resource.name()));
        self.group = format!("{} {}", self.group, name.replace(self.object.name(), ""));
        self
    }
}

/// The groups and programs of some targets. A value that those targets have should reach their peers too.
pub(crate) struct Peers<'a> {
    marks: HashSet<&'a String>,
    objects: HashSet<&'a Id>,
}

impl<'a> Peers<'a> {
    pub(crate) fn of(targets: impl Iterator<Item = &'a Target> + Clone) -> Self {
        Self {
            marks: targets
                .clone()
                .flat_map(|target| target.program.iter().chain([&target.group]))
                .collect(),
            objects: targets.map(|target| target.object.id()).collect(),
        }
    }

    /// Another place in an object that has the value is no peer.
    pub(crate) fn include(&self, target: &Target) -> bool {
        !self.objects.contains(target.object.id())
            && target
                .program
                .iter()
                .chain([&target.group])
                .any(|mark| self.marks.contains(mark))
    }
}

/// For labels and annotations, the kind that the spec says they are for.
pub(crate) fn kind_of_metadata(field: &SpecField) -> Option<&'static str> {
    if field.meaning.holder == Holder::Metadata {
        vocabulary::kind_named_by(&field.section.all)
    } else {
        None
    }
}

pub(crate) fn of(field: &SpecField, family: &Family) -> Vec<Target> {
    match (field.meaning.holder, field.meaning.field.last_field()) {
        (Holder::Container, _) => containers(family),
        (Holder::Pod, "securityContext") => [in_templates(family, "spec"), containers(family)].concat(),
        (Holder::Pod, "imagePullSecrets") => [
            in_templates(family, "spec"),
            in_objects(family, "ServiceAccount", Path::default()),
        ]
        .concat(),
        (Holder::Pod, _) => in_templates(family, "spec"),
        (Holder::Metadata, _) => metadata(family, kind_of_metadata(field)),
        (CLAIM, _) => claims(family),
        (Holder::Workload, _) => {
            let counted = family
                .templates
                .iter()
                .filter(|template| template.object["spec"]["replicas"].is_u64());
            let mut targets: Vec<Target> = counted
                .map(|template| Target::of_template(family, template, Path::dotted("spec")))
                .collect();
            targets.dedup_by(|a, b| a.object.id() == b.object.id());
            targets
        }
        (Holder::Spec(kind), _) => in_objects(family, kind, Path::dotted("spec")),
    }
}

fn in_templates(family: &Family, field: &str) -> Vec<Target> {
    family
        .templates
        .iter()
        .map(|template| Target::of_template(family, template, template.path.field(field)))
        .collect()
}

fn in_objects(family: &Family, kind: &str, path: Path) -> Vec<Target> {
    family
        .of_kind(kind)
        .iter()
        .map(|object| Target::new(family, object, path.clone()))
        .collect()
}

fn metadata(family: &Family, kind: Option<&str>) -> Vec<Target> {
    let path = Path::dotted("metadata");
    match kind {
        Some("Pod") => in_templates(family, "metadata"),
        Some(kind) => in_objects(family, kind, path),
        None => {
            let kinds = ["Deployment", "StatefulSet", "DaemonSet", "Service"];
            let others = kinds.iter().flat_map(|kind| in_objects(family, kind, path.clone()));
            in_templates(family, "metadata")
                .into_iter()
                .chain(others.map(|target| Target {
                    is_minor: true,
                    ..target
                }))
                .collect()
        }
    }
}

pub(crate) fn containers(family: &Family) -> Vec<Target> {
    let mut targets = Vec::new();
    for template in &family.templates {
        let pod = Target::of_template(family, template, Path::default());
        // The main container is the one that the workload is named after, or else the first.
        let own = template.spec()["containers"]
            .items()
            .iter()
            .map(|container| container["name"].text());
        let main = own
            .into_iter()
            .position(|name| template.object.name() == name || template.object.name().ends_with(&format!("-{name}")))
            .unwrap_or(0);
        let mut counts = HashMap::<Path, usize>::new();
        for (position, (path, container)) in template.containers().into_iter().enumerate() {
            let name = container["name"].text();
            let count = counts.entry(path.parent()).or_default();
            let by_position = path.parent().join(Segment::Index(*count));
            *count += 1;
            targets.push(Target {
                path,
                by_position: Some(by_position),
                program: pod.program.clone().filter(|_| position == main),
                container: Some(name.into()),
                is_minor: position != main || pod.is_minor,
                ..pod.clone().named(name, family)
            });
        }
    }
    targets
}

/// The claim templates, and the claims that were not made from a template.
fn claims(family: &Family) -> Vec<Target> {
    let mut targets = Vec::new();
    let mut stems = HashSet::new();
    for set in family
        .workloads()
        .into_iter()
        .filter(|object| object.id().is(&["StatefulSet"]))
    {
        for (index, template) in set["spec"]["volumeClaimTemplates"].items().iter().enumerate() {
            let path = Path::dotted("spec.volumeClaimTemplates")
                .join(Segment::Index(index))
                .field("spec");
            targets.push(Target::new(family, set, path).named(name_of(template), family));
            stems.insert(format!("{}-{}", name_of(template), set.name()));
        }
    }
    for claim in family.claims() {
        if !claim
            .name()
            .rsplit_once('-')
            .is_some_and(|(stem, _)| stems.contains(stem))
        {
            targets.push(Target::new(family, &claim, Path::dotted("spec")));
        }
    }
    targets
}
