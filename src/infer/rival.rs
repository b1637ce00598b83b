//! Other spec fields that would explain a child's value as well as the one that it was tied to.
//!
//! Example: a claim of `20Gi` was tied to `spec.data.size`, which is now `80Gi`. But `spec.cache.size` is `20Gi` too.

use serde_json::Value;

use crate::convention::names;
use crate::convention::words::words;
use crate::object::{Json, Object, Path, walk};

/// The spec fields that have the same name as one of the `inputs` but another value, and whose value is found in
/// `live`.
pub(crate) fn rivals(resource: &Object, inputs: &[Path], live: &Value) -> Vec<Path> {
    let fields = walk::fields(Path::dotted("spec"), &resource["spec"]);
    fields
        .into_iter()
        .filter(|(path, value)| is_rival(path, value, resource, inputs, live))
        .map(|(path, _)| path)
        .collect()
}

fn is_rival(path: &Path, value: &Value, resource: &Object, inputs: &[Path], live: &Value) -> bool {
    let explains_it = value == live || (value.text().len() > 2 && live.text().contains(value.text()));
    let is_namesake = |input: &Path| input.last_field() == path.last_field() && input.get(resource) != Some(value);
    explains_it && inputs.iter().any(is_namesake) && !inputs.iter().any(|input| input.overlaps(path))
}

/// A rival that the child's name fits better than any input, as `shop-cache` fits `spec.cache.size`.
pub(crate) fn better_rival(resource: &Object, inputs: &[Path], child: &Object, live: &Value) -> Option<Path> {
    let mut own_words = names::words_in(child.name(), resource.name());
    own_words.retain(|word| word.len() > 2);
    let closeness = |path: &Path| {
        words(&path.to_string())
            .iter()
            .filter(|word| own_words.contains(word))
            .count()
    };
    let best_input = inputs.iter().map(closeness).max()?;
    rivals(resource, inputs, live)
        .into_iter()
        .find(|rival| closeness(rival) > best_input)
}
