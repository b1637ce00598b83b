//! The narrowest rule that covers a finding or a suspicion.

use jiff::civil::Date;
use serde_json::{Value, json};

use crate::check::finding::Finding;
use crate::expected::pin::Pin;
use crate::files::syntax::reads_as_other_type;
use crate::object::{Id, Json, text};

/// A rule's keys and values, in the order in which they are written.
#[derive(Clone, PartialEq)]
pub(crate) struct NewRule(Vec<(&'static str, Value)>);

impl NewRule {
    /// `cluster` is `None` for objects from files.
    pub(crate) fn covering(
        finding: &Finding,
        resource: &Id,
        cluster: Option<&str>,
        reason: &str,
        until: Option<Date>,
    ) -> Self {
        let Id {
            kind, namespace, name, ..
        } = &finding.object;
        let mut fields = Vec::new();
        for (key, word) in [("kind", kind), ("namespace", namespace), ("name", name)] {
            if !word.is_empty() {
                fields.push((key, json!(word)));
            }
        }
        // A child whose name is not known can only be told by its resource.
        if name.is_empty() {
            fields.push(("resource", json!(format!("{}/{}", resource.kind, resource.name))));
        }
        if !finding.path.is_empty() {
            fields.push(("path", json!(finding.path)));
        }
        fields.push(match &finding.pin {
            None => ("type", json!(finding.kind)),
            Some(Pin::Absent) => ("absent", json!(true)),
            Some(Pin::Value(value)) => ("value", value.clone()),
            Some(Pin::Sha256(sum)) => ("sha256", json!(sum)),
            Some(Pin::Version(version)) => ("version", json!(version)),
        });
        fields.extend(finding.desired_pin.as_ref().map(|pin| ("desired", json!(pin.0))));
        fields.push(("reason", json!(reason)));
        fields.extend(until.map(|until| ("until", json!(until))));
        if !finding.uid.is_empty() {
            fields.push(("uid", json!(finding.uid)));
        }
        fields.extend(cluster.map(|cluster| ("cluster", json!(cluster))));
        Self(fields)
    }

    pub(super) fn to_json(&self) -> Value {
        self.0.iter().cloned().collect()
    }

    /// One line of YAML.
    pub(crate) fn to_line(&self) -> String {
        let fields: Vec<String> = self
            .0
            .iter()
            .map(|(key, value)| format!("{key}: {}", scalar(value)))
            .collect();
        format!("{{{}}}", fields.join(", "))
    }
}

fn scalar(value: &Value) -> String {
    let word = value.text();
    let is_plain = word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))
        && !reads_as_other_type(word);
    if is_plain {
        word.into()
    } else {
        text::line(&value.to_string())
    }
}
