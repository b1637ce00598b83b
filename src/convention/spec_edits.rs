//! Whether someone has changed a spec, and when. An operator's own defaults raise the generation too, and do not count.

use jiff::Timestamp;
use serde_json::Value;

use crate::object::json::Json;
use crate::object::managed_fields::Entry;
use crate::object::{Object, Path};

/// The entries for the spec: the operator's, and everyone else's.
fn spec_writers(resource: &Object) -> (Vec<&Entry>, Vec<&Entry>) {
    let entries = resource.managed_fields();
    let spec = Path::dotted("spec");
    entries
        .iter()
        .filter(|entry| entry.owns(&spec, resource))
        .partition(|entry| is_operators(entry, resource))
}

/// A resource with no generation, as in a file that was written by hand, may have been.
pub(crate) fn has_been_edited(resource: &Object) -> bool {
    if resource.generation() != 2 {
        return !resource.is_first_generation();
    }
    let (by_operator, by_others) = spec_writers(resource);
    by_operator.is_empty() || by_others.len() > 1 || by_others.iter().any(|entry| entry.time > resource.created())
}

/// When the spec was last changed, as far as that is recorded. Taking a field out leaves no time behind.
pub(crate) fn last_edit(resource: &Object) -> Option<Timestamp> {
    if !has_been_edited(resource) {
        return None;
    }
    spec_writers(resource).1.iter().filter_map(|entry| entry.time).max()
}

/// The latest time at which this field of the spec can have been changed, as far as that is recorded.
pub(crate) fn last_edit_of(resource: &Object, path: &Path) -> Option<Timestamp> {
    let owners = spec_writers(resource)
        .1
        .into_iter()
        .filter(|entry| entry.owns(path, resource));
    owners
        .filter_map(|entry| entry.time)
        .max()
        .or_else(|| last_edit(resource))
}

/// When anyone last wrote the spec, the operator included.
pub(crate) fn last_write(resource: &Object) -> Option<Timestamp> {
    let (by_operator, by_others) = spec_writers(resource);
    by_operator
        .iter()
        .chain(&by_others)
        .filter_map(|entry| entry.time)
        .chain(resource.created())
        .max()
}

/// Whether the operator alone wrote this field of the resource, as it does when it fills in a default.
pub(crate) fn is_operators_field(resource: &Object, path: &Path) -> bool {
    let mut owners = resource
        .managed_fields()
        .iter()
        .filter(|entry| entry.owns(path, resource))
        .peekable();
    owners.peek().is_some() && owners.all(|entry| is_operators(entry, resource))
}

/// Whether a value in the spec asks for anything. An empty section does if a person wrote it, as with
/// `tls: {selfSigned: {}}`. Operators and webhooks write empty sections too, and mean nothing by them.
pub(crate) fn says_something(resource: &Object, path: &Path, value: &Value) -> bool {
    if !value.is_all_blank() {
        return true;
    }
    let entries = resource.managed_fields();
    let is_by_person = entries.is_empty()
        || entries
            .iter()
            .any(|entry| entry.owns(path, resource) && !is_operators(entry, resource));
    value.is_object() && path.is_under("spec") && path.0.len() > 1 && is_by_person
}

/// The operator is whoever looks after the resource's status or finalizers.
fn is_operators(entry: &Entry, resource: &Object) -> bool {
    let mut own_entries = resource
        .managed_fields()
        .iter()
        .filter(|other| other.manager == entry.manager);
    !entry.manager.starts_with("kubectl") && own_entries.any(|other| other.manages(resource))
}
