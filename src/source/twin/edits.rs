//! Whether someone has changed a spec, and when. An operator's own defaults raise the generation too, and do not count.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::expected::hold;
use crate::object::managed_fields::Entry;
use crate::object::{Object, Path};

/// The entries for the spec: the operator's, and everyone else's.
fn spec_writers(resource: &Object) -> (Vec<&Entry>, Vec<&Entry>) {
    let (entries, spec) = (resource.managed_fields(), Path::dotted("spec"));
    let is_operators = |entry: &&Entry| {
        !entry.manager.starts_with("kubectl")
            && entries.iter().any(|other| other.manager == entry.manager && other.is_on_status())
    };
    entries.iter().filter(|entry| entry.owns(&spec, resource)).partition(is_operators)
}

pub(crate) fn has_been_edited(resource: &Object) -> bool {
    let (by_operator, by_others) = spec_writers(resource);
    let has_later_write = by_others.len() > 1 || by_others.iter().any(|entry| entry.time > resource.created());
    resource.generation() > 2 || (resource.generation() == 2 && (by_operator.is_empty() || has_later_write))
}

/// When the spec was last changed, as far as that is recorded. Taking a field out leaves no time behind.
pub(crate) fn last_edit(resource: &Object) -> Option<Timestamp> {
    if !has_been_edited(resource) {
        return None;
    }
    spec_writers(resource).1.iter().filter_map(|entry| entry.time).max()
}

/// The spec fields that were written after the resource was created, by another manager than its creator.
pub(crate) fn edited_fields(resource: &Object) -> Vec<Path> {
    let (_, mut entries) = spec_writers(resource);
    entries.sort_by_key(|entry| (entry.time, Reverse(entry.fields.leaves())));
    let Some(last) = entries.last().filter(|_| entries.len() > 1) else { return Vec::new() };
    let mut paths = last.fields.sole_paths(&Entry::union(entries[..entries.len() - 1].iter().copied()), resource);
    paths.retain(|path| path.is_under("spec") && !hold::is_pause_switch(path));
    paths
}
