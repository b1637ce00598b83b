//! The Event that records a repair on its resource.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cluster::Mode;
use crate::engine::Engine;
use crate::object::ownership::OUR_MANAGER;
use crate::object::{Id, Json};
use crate::plan::step::{Outcome, Step};

const MAX_MESSAGE: usize = 1000;

impl Engine<'_> {
    /// An Event that cannot be written, as in a namespace that is being deleted, does not fail the repair.
    pub(in crate::engine) async fn record_event(
        &self,
        resource: &Value,
        reason: &str,
        steps: impl Iterator<Item = &Step>,
    ) {
        let describe = |step: &Step| {
            let paths =
                step.repairs.iter().map(|finding| &finding.path).chain(step.reverts.iter().map(|field| &field.path));
            let paths: Vec<String> = paths.filter(|path| !path.is_empty()).map(ToString::to_string).collect();
            if paths.is_empty() { step.title() } else { format!("{} ({})", step.title(), paths.join(", ")) }
        };
        let done: Vec<String> = steps.filter(|step| step.outcome == Outcome::Done).map(describe).collect();
        if done.is_empty() {
            return;
        }
        let (id, now) = (Id::of(resource), Timestamp::now());
        let mut subject = json!(id);
        subject["uid"] = resource.uid().into();
        let stem = id.name.chars().take(200).collect::<String>();
        let time = now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let event = json!({
            "apiVersion": "v1", "kind": "Event",
            "metadata": {
                "name": format!("{}.{:x}", stem.trim_end_matches(['.', '-']), now.as_nanosecond()),
                "namespace": if id.namespace.is_empty() { "default" } else { &id.namespace },
            },
            "involvedObject": subject, "type": "Normal", "reason": reason,
            "message": done.join("; ").chars().take(MAX_MESSAGE).collect::<String>(),
            "source": {"component": OUR_MANAGER}, "firstTimestamp": time, "lastTimestamp": time, "count": 1,
        });
        let mut result = self.cluster.create(&event, Mode::Real).await;
        if result.as_ref().is_err_and(|failure| failure.is_transient()) {
            result = self.cluster.create(&event, Mode::Real).await;
        }
        if let Some(failure) = result.err().filter(|failure| !failure.already_exists()) {
            self.progress.say(&format!("warning: no Event was recorded on {id}: {failure}"));
        }
    }
}
