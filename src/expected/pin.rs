//! What a field held when its drift was accepted. Any other value in that field is drift again.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::object::text::hex;
use crate::object::{Json, Object, Path, Segment};

/// A longer value would make a rule hard to read.
const MAX_LENGTH: usize = 120;
/// Text under these fields can be a copy of any Secret. A Secret that is not the resource's own has not been read, so
/// its copies cannot be masked.
const FREE_TEXT: [&str; 7] = [
    "env",
    "args",
    "command",
    "data",
    "binaryData",
    "stringData",
    "annotations",
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Pin {
    Absent,
    Value(Value),
    /// The hash of a long value, or of free text.
    Sha256(String),
    /// The version of the object that holds a secret value. Not even a hash of such a value is stored.
    Version(String),
}

impl Pin {
    /// Pins a value that is not secret.
    pub(crate) fn to_value(object: &Value, path: &Path) -> Self {
        match path.get(object).filter(|value| !value.is_null()) {
            None => Self::Absent,
            Some(value) if !is_fit_to_store(value, path) => Self::Sha256(digest(value)),
            Some(value) => Self::Value(value.clone()),
        }
    }

    pub(crate) fn to_secret(object: &Value, path: &Path) -> Self {
        Self::Version(version(object, path))
    }

    pub(crate) fn holds(&self, object: &Value, path: &Path) -> bool {
        let live = path.get(object).unwrap_or_default();
        match self {
            Self::Absent => live.is_null(),
            Self::Value(value) => value == live,
            Self::Sha256(sum) => *sum == digest(live),
            Self::Version(then) => *then == version(object, path),
        }
    }
}

/// What was desired when drift was accepted. If another value becomes desired, the field has drifted again.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DesiredPin(pub(crate) String);

impl DesiredPin {
    /// Pins a desired value that is not secret. `None` is for a field that should be absent.
    pub(crate) fn to_value(desired: Option<&Value>, resource: &Object) -> Self {
        Self(format!("{}@{}", fingerprint(desired), resource.generation()))
    }

    /// Pins the resource's generation, for a desired value that is unknown, or is secret and must not be hashed.
    pub(crate) fn to_spec(resource: &Object) -> Self {
        Self(format!("generation:{}", resource.generation()))
    }

    /// Whether the desired value is still the pinned one. Another source may know more or less than the source that was
    /// used to accept the drift. So if the value was or is unknown, the resource's generation is compared instead.
    pub(crate) fn holds(&self, desired: Option<&Value>, is_known: bool, resource: &Object) -> bool {
        match self.0.split_once('@') {
            Some((value, _)) if is_known => value == fingerprint(desired),
            Some((_, generation)) => generation == resource.generation().to_string(),
            None => *self == Self::to_spec(resource),
        }
    }
}

fn fingerprint(desired: Option<&Value>) -> String {
    desired.map_or_else(|| "none".into(), |value| format!("sha256:{}", &digest(value)[..16]))
}

fn is_fit_to_store(value: &Value, path: &Path) -> bool {
    let is_free_text = path
        .0
        .iter()
        .any(|segment| matches!(segment, Segment::Field(name) if FREE_TEXT.contains(&name.as_str())));
    // Text with settings in it, such as a connection string, may hold a key under a name that is not known.
    let has_settings = value.text().contains(['=', ';', '?']);
    value.is_scalar() && !(value.is_string() && is_free_text) && !has_settings && value.text().len() <= MAX_LENGTH
}

fn digest(value: &Value) -> String {
    hex(&Sha256::digest(value.to_string()))
}

/// The object's uid and a counter of its changes. The generation ignores writes to the status, but counts only changes
/// to the spec, so other fields use the resourceVersion.
fn version(object: &Value, path: &Path) -> String {
    let metadata = &object["metadata"];
    let counter = if path.is_under("spec") && metadata["generation"].is_number() {
        "generation"
    } else {
        "resourceVersion"
    };
    format!("{}/{}", metadata["uid"].text(), metadata[counter].plain())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn a_pin_holds_only_until_the_value_may_have_changed() {
        let object = |value: &str, version: u32| {
            yaml(&format!(
                "{{metadata: {{uid: u, resourceVersion: '{version}'}}, data: {{a: {value}}}}}"
            ))
        };
        let path = Path::dotted("data.a");
        let long = "x".repeat(200);
        for value in ["~", "1", &long] {
            let pin = Pin::to_value(&object(value, 1), &path);
            assert!(
                pin.holds(&object(value, 2), &path) && !pin.holds(&object("'1'", 1), &path),
                "{pin:?}"
            );
        }
        assert!(matches!(Pin::to_value(&object("copied", 1), &path), Pin::Sha256(_)));
        let pin = Pin::to_secret(&object("sesame", 1), &path);
        assert_eq!(pin, Pin::Version("u/1".into()));
        assert!(pin.holds(&object("sesame", 1), &path) && !pin.holds(&object("other", 2), &path));
    }
}
