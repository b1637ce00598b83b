//! How a twin's copy of an object differs from the live object. Any such difference makes the twin a preview.

use crate::children::links;
use crate::convention::people::is_stamp;
use crate::convention::spec_edits;
use crate::expected::expectations::SpecChange;
use crate::expected::hold;
use crate::infer::changes;
use crate::object::Object;
use crate::object::id::Id;
use crate::object::metadata::is_record;
use crate::object::path::Path;

/// The changes that lead from the live object to the twin's copy. A field that only pauses an operator does not count.
pub(super) fn between(live: &Object, copy: &Object) -> Vec<(Id, SpecChange)> {
    let is_custom = live.id().is_custom();
    let mut found = changes::below(&Path::dotted(if is_custom { "spec" } else { "data" }), copy, live);
    if is_custom {
        for place in ["metadata.labels", "metadata.annotations"].map(Path::dotted) {
            let marks = changes::below(&place, copy, live);
            // Operators copy labels to their children, so a comparison with a twin can allow for a label that the twin
            // lacks.
            let is_new_label = |change: &SpecChange| change.before.is_none() && change.path.is_under("metadata.labels");
            found.extend(
                marks
                    .into_iter()
                    .filter(|change| !is_new_label(change) && may_steer_operator(&change.path, live, copy)),
            );
        }
    }
    let pauses = hold::pauses(live);
    found.retain(|change| !hold::is_pause_switch(&change.path) && !pauses.contains(&change.path));
    let reversed = |SpecChange { path, before, after }| {
        (
            live.id().clone(),
            SpecChange {
                path,
                before: after,
                after: before,
            },
        )
    };
    found.into_iter().map(reversed).collect()
}

/// Whether a label or annotation may change what the operator builds. Any may, unless it is a tool's own note or the
/// operator wrote it.
fn may_steer_operator(path: &Path, live: &Object, copy: &Object) -> bool {
    let key = path.last_field();
    let is_note = is_record(key) || is_stamp(key) || links::is_delivery_mark(key) || key.starts_with("kubectl-drift/");
    !is_note && !spec_edits::is_operators_field(live, path) && !spec_edits::is_operators_field(copy, path)
}
