//! Describes a live child by a sample of it, which a snapshot or a twin holds.

use serde_json::Value;

use crate::expected::child::{ExpectedChild, Extent, Habits, Provenance};
use crate::expected::limits::FieldLimit;
use crate::expected::trust::FieldTrust;
use crate::infer::sample::SampleChild;
use crate::object::{Id, Object};

/// What a source has made of a sample.
pub(super) struct Description {
    pub content: Value,
    /// Whether the source knows of values that `content` lacks.
    pub has_gaps: bool,
    pub trust: FieldTrust,
    pub provenance: Provenance,
}

/// `owner` is the resource that the `sample` was made for, and `id` names the live child.
pub(super) fn expected_child(id: &Id, sample: &SampleChild, owner: &Object, description: Description) -> ExpectedChild {
    let Description {
        mut content,
        has_gaps,
        trust,
        provenance,
    } = description;
    content["apiVersion"] = id.api_version.as_str().into();
    content["kind"] = id.kind.as_str().into();
    content["metadata"]["name"] = id.name.as_str().into();
    content["metadata"]["namespace"] = id.namespace.as_str().into();
    let is_whole = !has_gaps && !sample.has_other_owners(owner) && !sample.lost_selector();
    let extent = if is_whole { Extent::Whole } else { Extent::WholeWithGaps };
    let mut expected = ExpectedChild::new(id.clone(), content, extent, trust, provenance);
    if id.is(&["Pod"]) {
        expected.limits.fields.push(FieldLimit::on_operators_pod());
    }
    expected.habits = Habits {
        manager: sample.operator.as_ref().map(|operator| operator.manager.clone()),
        applies: sample.operator.as_ref().map(|operator| operator.applies),
        owner: sample.owner_link(owner),
        earlier_owners: None,
    };
    expected
}
