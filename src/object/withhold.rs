//! Whole objects without their secrets, for snapshots and for learning.

use std::collections::HashSet;

use serde_json::Value;

use super::mask::{MASK, Masker};
use super::{Id, Json, Path};

/// Whether any part of a value was withheld.
pub fn is_withheld(value: &Value) -> bool {
    value.scalars().iter().any(|scalar| scalar.text().contains(MASK))
}

/// Masks a resource and what belongs to it, and still keeps the words that tie them together. A Secret often holds
/// such a word beside its password: a host's name, or the product's.
pub struct Withholder {
    pub masker: Masker,
    /// The names of objects, and what the spec says in the clear.
    public: HashSet<String>,
}

/// Longer than this, a label or a name that equals a Secret's value is no coincidence.
const WORD_LENGTH: usize = 12;

impl Withholder {
    /// `related` should include the Secrets that the resource names, so that copies of their values are known.
    pub fn new<'a>(resource: &'a Value, related: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut this = Self { masker: Masker::default(), public: HashSet::new() };
        for object in related.into_iter().chain([resource]) {
            this.masker.learn(object);
            this.public.extend([object.name(), object["metadata"]["namespace"].text()].map(String::from));
        }
        this.masker.learn_named(&resource["spec"]);
        let spec = this.object(resource)["spec"].take();
        this.public.extend(spec.scalars().into_iter().filter_map(Value::as_str).map(String::from));
        this
    }

    pub fn object(&self, object: &Value) -> Value {
        let id = Id::of(object);
        let mut masked = self.masker.show(&id, &Path::default(), object, false).value().clone();
        for field in ["apiVersion", "kind", "metadata.managedFields", "metadata.ownerReferences"].map(Path::dotted) {
            if let (Some(slot), Some(original)) = (field.get_mut(&mut masked), field.get(object)) {
                slot.clone_from(original);
            }
        }
        for (key, inner) in masked.as_object_mut().into_iter().flatten() {
            if !(id.is(&["Secret"]) && ["data", "stringData"].contains(&key.as_str())) {
                self.restore(inner, &object[key], false);
            }
        }
        masked
    }

    fn restore(&self, masked: &mut Value, original: &Value, is_name: bool) {
        match masked {
            Value::Object(map) => map.iter_mut().for_each(|(key, inner)| {
                let names = ["name", "labels", "matchLabels", "selector"].contains(&key.as_str());
                self.restore(inner, &original[key], names || (is_name && inner.is_string()));
            }),
            Value::Array(items) => {
                items.iter_mut().zip(original.items()).for_each(|(item, before)| self.restore(item, before, false));
            }
            _ if original.is_string()
                && (self.public.contains(original.text()) || (is_name && original.text().len() < WORD_LENGTH)) =>
            {
                masked.clone_from(original);
            }
            _ => {}
        }
    }
}
