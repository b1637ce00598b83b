//! Traces a difference between a twin's child and the live one to the spec.
//!
//! Example: the twin's config has the line `workers = 8`, the live one has not, and `spec.workers` is 8.

use serde_json::{Value, json};

use crate::expected::difference::Difference;
use crate::expected::explained::new_lines;
use crate::expected::origin::Origin;
use crate::infer::bind::Binder;
use crate::infer::evaluate::evaluate;
use crate::infer::facts::{self, Fact};
use crate::infer::name::NameWords;
use crate::infer::sample::SampleChild;
use crate::infer::text::{self, TextKind};
use crate::object::{Json, Object, Path};

/// Traces the values of a twin's children to one resource.
pub(super) struct Tracer<'a> {
    pub resource: &'a Object,
    binder: Binder<'a>,
    /// The resource with an empty spec. Only a field that differs between two resources counts as an input.
    bare: Object,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(resource: &'a Object) -> Self {
        let mut bare = resource.json().clone();
        bare["spec"] = json!({});
        Self {
            resource,
            binder: Binder::new(resource),
            bare: Object::new(bare),
        }
    }

    /// Where a child's values come from in the resource.
    pub(super) fn origin(&self, child: &SampleChild, content: &Value) -> Origin {
        let node = self.binder.clone().child(child, content, Vec::new());
        evaluate(&node, &child.shape, &self.bare, self.resource).origin
    }
}

/// The resource's fields whose values the twin has in this place, and the live child has not.
pub(crate) fn fields(resource: &Object, origin: &Origin, difference: &Difference) -> Vec<Path> {
    let Some(desired) = &difference.desired else {
        return Vec::new();
    };
    let live = difference.live.as_ref().map(Json::plain).unwrap_or_default();
    let mut inputs = origin.inputs_at(&difference.path);
    inputs.retain(|input| explains_change(input, resource, desired, &live));
    if inputs.is_empty() {
        return in_new_lines(
            resource,
            &new_lines(desired, difference.live.as_ref().unwrap_or_default()),
            &difference.path,
        );
    }
    inputs
}

/// Whether `input` is a spec field that equals the desired value, or has a part that the live value lacks.
fn explains_change(input: &Path, resource: &Object, desired: &Value, live: &str) -> bool {
    let value = input.get(resource).unwrap_or_default();
    input.is_under("spec")
        && (value.plain() == desired.plain() || value.scalars().iter().any(|part| !live.contains(&part.plain())))
}

/// The spec fields whose values appear in `lines`.
fn in_new_lines(resource: &Object, lines: &[String], place: &Path) -> Vec<Path> {
    let plain = facts::of(resource)
        .into_iter()
        .filter(|fact| fact.path.is_under("spec") && fact.value.is_scalar() && !fact.is_key());
    plain
        .filter(|fact| lines.iter().any(|line| is_in_line(fact, line, place)))
        .map(|fact| fact.path)
        .collect()
}

/// Whether `line` has the fact's value, either under a similar name or as a value too distinctive to be chance.
fn is_in_line(fact: &Fact, line: &str, place: &Path) -> bool {
    let value = fact.value.plain();
    text::places(line, &value, TextKind::Other).any(|at| {
        let label = text::label(line, at.start);
        let name = if label.is_empty() {
            NameWords::of(place)
        } else {
            NameWords::default().then(label)
        };
        name.is_like(&fact.name) || (value.len() > 7 && value.contains(|c: char| c.is_ascii_digit()))
    })
}
