//! Whether a difference from a twin lies wholly in what a sandbox has seen to move with a spec field.
//!
//! Example: `-Xmx2g -Dzone=a` became `-Xmx4g -Dzone=a` when `spec.memory` was doubled. That explains a live
//! `-Xmx1g -Dzone=a`, and does not explain a live `-Xmx1g -Dzone=b`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use similar::{Algorithm, DiffTag};

use super::stability;
use crate::expected::difference::Difference;
use crate::files::snapshot::Move;
use crate::object::{Json, Path};

/// The spec fields that each explain the whole difference. `moves` are those of the twin's child, which has `content`.
pub(crate) fn explaining(moves: &[Move], content: &Value, difference: &Difference) -> Vec<Path> {
    let fields: BTreeSet<&Path> = moves.iter().map(|moved| &moved.field).collect();
    let explains = |field: &&Path| {
        let mut varied = content.clone();
        for moved in moves.iter().filter(|moved| moved.field == **field) {
            if let Some(slot) = moved.path.get_mut(&mut varied) {
                slot.clone_from(&moved.value);
            }
        }
        match (difference.path.get(content), difference.path.get(&varied)) {
            (Some(built), Some(varied)) => is_within_move(built, varied, difference),
            _ => false,
        }
    };
    fields.into_iter().filter(explains).cloned().collect()
}

fn is_within_move(built: &Value, varied: &Value, difference: &Difference) -> bool {
    let Some(live) = &difference.live else {
        // The name of a new list item is in its path, and needs no explanation.
        let mut pairs = built.scalars().into_iter().zip(varied.scalars());
        return built != varied && pairs.all(|(part, moved)| part != moved || *part == built["name"]);
    };
    let built = words(&stability::with_live_parts(built, live));
    let (differing, has_extra) = changed_positions(&built, &words(live));
    let (moving, _) = changed_positions(&built, &words(&stability::with_live_parts(varied, live)));
    !has_extra && !differing.is_empty() && differing.is_subset(&moving)
}

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)[A-Za-z0-9.]+|.").expect("a valid pattern"));

/// The words of a value, and each character between them.
fn words(value: &Value) -> Vec<String> {
    let text = value.plain();
    WORD.find_iter(&text).map(|word| word.as_str().to_owned()).collect()
}

/// The positions of the words that `other` lacks, and whether `other` has more words than those that replace them.
fn changed_positions(words: &[String], other: &[String]) -> (BTreeSet<usize>, bool) {
    let mut positions = BTreeSet::new();
    let mut has_extra = false;
    for operation in similar::capture_diff_slices(Algorithm::Myers, words, other) {
        if operation.tag() != DiffTag::Equal {
            has_extra |= operation.new_range().len() > operation.old_range().len();
            positions.extend(operation.old_range());
        }
    }
    (positions, has_extra)
}
