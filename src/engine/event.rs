//! The Event that records a repair on its resource.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde_json::json;

use super::state::Engine;
use crate::cluster::{Mode, RetryBudget};
use crate::object::Object;
use crate::object::managed_fields::OUR_MANAGER;
use crate::repair::step::Step;

const MAX_MESSAGE: usize = 1000;
/// The longest start of an Event's name that leaves room for the suffix, within the limit on names.
const MAX_STEM: usize = 200;

impl Engine<'_> {
    /// An Event that cannot be written, as in a namespace that is being deleted, does not fail the repair.
    pub(super) async fn record_event(&self, resource: &Object, reason: &str, steps: impl Iterator<Item = &Step>) {
        let done: Vec<String> = steps.filter(|step| step.outcome.is_done()).map(describe).collect();
        if done.is_empty() {
            return;
        }
        let event = json!(event(resource, reason, &done.join("; ")));
        let mut budget = RetryBudget::for_reads();
        while let Err(failure) = self.cluster.create(&event, Mode::Real).await {
            if failure.already_exists() {
                return;
            }
            if !failure.is_transient() || !budget.wait_after(&failure).await {
                return self.progress.say(&format!(
                    "warning: no Event was recorded on {}: {failure}",
                    resource.id()
                ));
            }
        }
    }
}

fn describe(step: &Step) -> String {
    let paths = step
        .repairs
        .iter()
        .map(|repaired| &repaired.finding.path)
        .chain(step.reverts.iter().map(|field| &field.path));
    let paths: Vec<String> = paths.filter(|path| !path.is_empty()).map(ToString::to_string).collect();
    if paths.is_empty() {
        step.title()
    } else {
        format!("{} ({})", step.title(), paths.join(", "))
    }
}

fn event(resource: &Object, reason: &str, message: &str) -> Event {
    let id = resource.id();
    let now = Timestamp::now();
    let stem: String = id.name.chars().take(MAX_STEM).collect();
    let namespace = Some(id.namespace.clone()).filter(|namespace| !namespace.is_empty());
    Event {
        metadata: ObjectMeta {
            name: Some(format!(
                "{}.{:x}",
                stem.trim_end_matches(['.', '-']),
                now.as_nanosecond()
            )),
            namespace: namespace.clone().or_else(|| Some("default".into())),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference {
            api_version: Some(id.api_version.clone()),
            kind: Some(id.kind.clone()),
            name: Some(id.name.clone()),
            namespace,
            uid: Some(resource.uid().into()),
            ..ObjectReference::default()
        },
        type_: Some("Normal".into()),
        reason: Some(reason.into()),
        message: Some(message.chars().take(MAX_MESSAGE).collect()),
        source: Some(EventSource {
            component: Some(OUR_MANAGER.into()),
            host: None,
        }),
        first_timestamp: Some(Time(now)),
        last_timestamp: Some(Time(now)),
        count: Some(1),
        ..Event::default()
    }
}
