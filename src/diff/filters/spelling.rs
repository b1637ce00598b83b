//! Two spellings of one value, where the schema says only that it is a string.

use jiff::SignedDuration;
use serde_json::Value;

use super::reasons::NotDrift;
use super::trial::Trial;
use crate::expected::difference::Difference;
use crate::expected::excuse::{Excuse, Significance};
use crate::files::read::Text;
use crate::files::syntax;
use crate::object::{Id, Json, Path};

fn means_the_same(id: &Id, path: &Path, desired: &Value, live: &Value) -> bool {
    let (Some(desired), Some(live)) = (desired.as_str(), live.as_str()) else {
        return false;
    };
    if id.is(&["ConfigMap"]) && path.is_under("data") {
        let wanted = documents(path.last_field(), desired);
        return wanted.is_some() && wanted == documents(path.last_field(), live);
    }
    id.is_custom() && is_same_duration(desired, live)
}

/// Go writes `90m` back as `1h30m0s`. Its form always ends in seconds, which a quantity such as `500m` never does.
fn is_same_duration(a: &str, b: &str) -> bool {
    let parse = |text: &str| text.parse::<SignedDuration>().ok();
    (a.ends_with('s') || b.ends_with('s')) && parse(a).is_some() && parse(a) == parse(b)
}

/// Parses text as YAML or JSON. Other formats can pass for YAML, so YAML is tried only if `key` ends in `.yaml` or
/// `.yml`.
fn documents(key: &str, text: &str) -> Option<Vec<Value>> {
    let documents = if key.ends_with(".yaml") || key.ends_with(".yml") {
        syntax::documents(&Text {
            name: key.into(),
            text: text.into(),
        })
        .ok()?
    } else {
        vec![serde_json::from_str(text).ok()?]
    };
    (!documents.is_empty() && !documents.iter().any(Json::is_scalar)).then_some(documents)
}

pub(super) fn same_meaning(trial: &Trial) -> Option<Excuse> {
    let Difference {
        path, desired, live, ..
    } = trial.case.difference;
    let is_same = means_the_same(trial.child.id(), path, desired.as_ref()?, live.as_ref()?);
    is_same.then(|| Excuse::not_drift(Significance::Immaterial, NotDrift::OtherSpelling))
}
