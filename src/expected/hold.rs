//! Why an object must be neither judged nor repaired now, and the marks with which people pause operators.

use derive_more::Display;

use crate::convention::marks::says_pause;
use crate::convention::vendors::{PAUSE_MARKERS, PAUSE_MODES, PAUSE_SWITCHES};
use crate::object::{Explanation, Id, Json, Object, Path, Reason};

#[derive(Clone, Debug, Display)]
pub(crate) enum Hold {
    #[display("it is being deleted")]
    Terminating,
    #[display("paused by the annotation {_0}")]
    Annotation(&'static str),
    #[display("paused by the label {_0}")]
    Label(&'static str),
    #[display("paused by {_0}")]
    OwnMark(Path),
    #[display("paused by {_0}")]
    SpecField(&'static str),
    #[display("spec.kubeConfig aims it at another cluster")]
    OtherCluster,
    #[display("{_0} tells the operator to keep off")]
    SpecMode(&'static str),
    #[display("it is part of {_0}, which is held: {_1}")]
    Parent(Id, Box<Hold>),
    /// A source's own reason.
    #[display("{_0}")]
    Stated(Reason),
}

impl Explanation for Hold {}

/// Why any object must be left alone, if it must.
pub(crate) fn on_object(object: &Object) -> Option<Hold> {
    if object.is_terminating() {
        return Some(Hold::Terminating);
    }
    by_marker(object)
}

/// The hold that an object's labels or annotations ask for. No other field is read, so this also works on an object
/// from a record.
pub(crate) fn by_marker(object: &serde_json::Value) -> Option<Hold> {
    let [annotations, labels] = object["metadata"].pick(["annotations", "labels"]);
    let by_annotation = marker_in(annotations).map(Hold::Annotation);
    by_annotation.or_else(|| marker_in(labels).map(Hold::Label))
}

/// Why a custom resource must be left alone, if it must.
pub(crate) fn on_resource(resource: &Object) -> Option<Hold> {
    if let Some(hold) = on_object(resource) {
        return Some(hold);
    }
    if let Some(path) = pause_marks(resource).into_iter().next() {
        return Some(Hold::OwnMark(path));
    }
    if let Some(path) = switches_on(resource).next() {
        return Some(Hold::SpecField(path));
    }
    if let Some(path) = modes_off(resource).next() {
        return Some(Hold::SpecMode(path));
    }
    let is_flux = resource.id().group().ends_with(".toolkit.fluxcd.io");
    (is_flux && !resource["spec"]["kubeConfig"].is_blank()).then_some(Hold::OtherCluster)
}

fn marker_in(marks: &serde_json::Value) -> Option<&'static str> {
    let is_marker = |key: &String| PAUSE_MARKERS.iter().any(|(marker, _)| marker == key);
    let marks = marks.as_object().filter(|marks| marks.keys().any(is_marker))?;
    PAUSE_MARKERS.iter().find_map(|(key, values)| {
        let value = marks.get(*key)?.plain();
        let counts = match values {
            [] => value != "false",
            _ => values.iter().any(|wanted| wanted.eq_ignore_ascii_case(&value)),
        };
        counts.then_some(*key)
    })
}

/// The marks and fields that pause this resource.
pub(crate) fn pauses(resource: &serde_json::Value) -> Vec<Path> {
    let mut found = pause_marks(resource);
    found.extend(switches_on(resource).chain(modes_off(resource)).map(Path::dotted));
    found
}

fn pause_marks(resource: &serde_json::Value) -> Vec<Path> {
    let mut found = Vec::new();
    for place in ["annotations", "labels"] {
        for (key, value) in resource["metadata"][place].entries() {
            if marker_in(&serde_json::json!({key: value})).is_some() || says_pause(key, value) {
                found.push(Path::dotted("metadata").field(place).field(key));
            }
        }
    }
    found
}

/// Whether this field only pauses an operator, and so says nothing of the children.
pub(crate) fn is_pause_switch(path: &Path) -> bool {
    PAUSE_SWITCHES.iter().any(|switch| path.is(switch))
}

fn switches_on(resource: &serde_json::Value) -> impl Iterator<Item = &'static str> {
    let spec = &resource["spec"];
    let switches = PAUSE_SWITCHES.iter().copied();
    switches.filter(|path| field_of(spec, path) == true)
}

/// The value at a path that starts with `spec.`.
fn field_of<'a>(spec: &'a serde_json::Value, dotted: &str) -> &'a serde_json::Value {
    let below = dotted.strip_prefix("spec.").unwrap_or_default();
    match below.bytes().position(|byte| byte == b'.') {
        Some(_) => below.split('.').fold(spec, |value, field| &value[field]),
        None => &spec[below],
    }
}

fn modes_off(resource: &serde_json::Value) -> impl Iterator<Item = &'static str> {
    let spec = &resource["spec"];
    PAUSE_MODES
        .iter()
        .filter(|(path, values)| is_one_of(field_of(spec, path), values))
        .map(|(path, _)| *path)
}

fn is_one_of(mode: &serde_json::Value, values: &[&str]) -> bool {
    !mode.is_null() && mode.is_scalar() && values.iter().any(|value| value.eq_ignore_ascii_case(&mode.plain()))
}
