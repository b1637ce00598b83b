//! Takes the secrets out of whole objects, for snapshots and for learning.

use std::collections::HashSet;

use serde_json::Value;

use super::masker::{Masker, Shown};
use crate::object::json::Json;
use crate::object::path::Path;
use crate::object::stored::Object;
use crate::object::withheld::Withheld;

/// Masks a resource and what belongs to it, and still keeps the words that tie them together. A Secret often holds
/// such a word beside its password: with `host: orders` in a Secret, the label `app: orders` must stay readable.
pub(crate) struct Withholder {
    pub masker: Masker,
    /// The names of objects, and what the spec says in the clear.
    public: HashSet<String>,
}

/// From this length on, a label or a name that equals a Secret's value is no coincidence, and stays masked.
const WORD_LENGTH: usize = 12;

/// What a string in an object is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    NameOrLabel,
    Other,
}

/// The object with nothing left to read but its identity and its keys.
pub(crate) fn wholly(object: &Object) -> Object {
    let mut masked = Shown::secret(object).value().clone();
    restore(
        &mut masked,
        object,
        &[
            "apiVersion",
            "kind",
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "metadata.ownerReferences",
        ],
    );
    let withheld = Withheld::wherever_masked(&masked);
    object.with_json(masked).with_withheld(withheld)
}

/// Puts these fields of `object` back into its masked copy.
fn restore(masked: &mut Value, object: &Object, fields: &[&str]) {
    for field in fields.iter().map(|field| Path::dotted(field)) {
        if let (Some(slot), Some(original)) = (field.get_mut(masked), field.get(object)) {
            slot.clone_from(original);
        }
    }
}

impl Withholder {
    /// `related` should include the Secrets that the resource names, so that copies of their values are known.
    pub(crate) fn new<'a>(resource: &'a Object, related: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut this = Self {
            masker: Masker::default(),
            public: HashSet::new(),
        };
        let related: Vec<&Object> = related.into_iter().collect();
        for object in related.iter().copied().chain([resource]) {
            this.masker.learn(object);
            this.public
                .extend([object.name(), object.namespace()].map(String::from));
        }
        this.masker.learn_named(
            &resource["spec"],
            &Vec::from_iter(related.into_iter().map(Object::json)),
        );
        let masked = this.object(resource);
        this.public.extend(
            masked["spec"]
                .scalars()
                .into_iter()
                .filter_map(Value::as_str)
                .map(String::from),
        );
        this
    }

    pub(crate) fn object(&self, object: &Object) -> Object {
        let mut masked = self.masker.show(object.id(), &Path::default(), object).value().clone();
        restore(&mut masked, object, &["apiVersion", "kind", "metadata.ownerReferences"]);
        for (key, inner) in masked.as_object_mut().into_iter().flatten() {
            let is_secret_data = object.id().is(&["Secret"]) && (key == "data" || key == "stringData");
            if !is_secret_data {
                self.restore_public(inner, &object[key], Purpose::Other);
            }
        }
        let withheld = Withheld::matching(&masked, |path, text| {
            path.get(object).is_none_or(|original| original != text) || object.withheld().paths().contains(path)
        });
        object.with_json(masked).with_withheld(withheld)
    }

    fn restore_public(&self, masked: &mut Value, original: &Value, purpose: Purpose) {
        match masked {
            Value::Object(map) => {
                for (key, inner) in map {
                    let is_name = ["name", "labels", "matchLabels", "selector"].contains(&key.as_str())
                        || (purpose == Purpose::NameOrLabel && inner.is_string());
                    let purpose = if is_name { Purpose::NameOrLabel } else { Purpose::Other };
                    self.restore_public(inner, &original[key], purpose);
                }
            }
            Value::Array(items) => {
                for (item, original) in items.iter_mut().zip(original.items()) {
                    self.restore_public(item, original, Purpose::Other);
                }
            }
            _ => {
                let Some(text) = original.as_str() else { return };
                if self.public.contains(text) || (purpose == Purpose::NameOrLabel && text.len() < WORD_LENGTH) {
                    masked.clone_from(original);
                }
            }
        }
    }
}
