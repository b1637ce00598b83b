//! Merges what two sources say of one child, field by field.
//!
//! Each is compared with the live object by itself. The first keeps each field that it is sure of. A fallback speaks
//! for the fields that the first does not describe, withholds, doubts or only guesses. Each such field keeps the trust,
//! the inputs and the limits of the source that gave it.

use std::sync::Arc;

use super::compared::{Compared, Drift, Standing};
use super::judge::DriftKind;
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::limits::Permission;
use crate::expected::trust::Trust;
use crate::object::Path;

/// Whether there is anything left for a fallback to say.
pub(super) fn is_useful(first: &Compared) -> bool {
    let expected = &first.expected;
    !(expected.is_declared() && expected.extent == Extent::Whole)
        && matches!(first.standing, Standing::Present | Standing::NotNeeded)
}

pub(super) fn merge(first: &mut Compared, later: Compared) {
    if matches!((&first.standing, &later.standing), (Standing::NotNeeded, Standing::Missing)) {
        *first = later;
        return;
    }
    let describer = Arc::new(later.expected);
    for drift in later.fields.drift {
        if prevails(&drift, &describer, first) {
            adopt(first, drift, &describer);
        }
    }
    if first.expected.is_rebuilt || describer.is_rebuilt {
        for (drift, doubt) in later.fields.suspected {
            let path = &drift.difference.path;
            if !vouches_for(first, path) && !is_reported(first, path) {
                first.expected.borrowed.push((path.clone(), describer.clone()));
                first.fields.suspected.push((drift, doubt));
            }
        }
    }
    first.fields.drift.sort_by(|a, b| a.difference.path.cmp(&b.difference.path));
}

fn is_reported(child: &Compared, path: &Path) -> bool {
    let suspected = child.fields.suspected.iter().map(|(drift, _)| drift);
    child.fields.drift.iter().chain(suspected).any(|drift| drift.difference.path.overlaps(path))
}

fn trust_in(drift: &Drift, child: &ExpectedChild) -> Trust {
    child.trust_at(&drift.difference.path, drift.difference.desired.as_ref(), &[])
}

fn prevails(drift: &Drift, describer: &ExpectedChild, first: &Compared) -> bool {
    let path = &drift.difference.path;
    let mut own = first.fields.drift.iter().filter(|own| own.difference.path.overlaps(path)).peekable();
    if own.peek().is_none() {
        return !vouches_for(first, path);
    }
    let offered = trust_in(drift, describer);
    drift.kind != DriftKind::Edited
        && own.all(|own| {
            let trust = trust_in(own, &first.expected);
            // A value from the present spec beats what was once written. Otherwise the later source has the newer word.
            let is_outdated = trust < Trust::Declared
                && own.inputs.is_empty()
                && offered >= Trust::Recorded
                && own.difference.desired != drift.difference.desired;
            own.kind == DriftKind::Edited || (trust <= Trust::Guessed && offered > trust) || is_outdated
        })
}

/// Whether the first source knows this field, and finds it right.
pub(super) fn vouches_for(first: &Compared, path: &Path) -> bool {
    let expected = &first.expected;
    let is_described = path.get(&first.as_written).is_some()
        || !expected.inputs_at(path).is_empty()
        || (expected.extent == Extent::Whole && expected.trust.constants >= Trust::Recorded);
    let is_excused = first.fields.ignored.iter().any(|ignored| ignored.path.overlaps(path));
    if expected.is_rebuilt {
        return !is_excused && !is_reported(first, path);
    }
    let trust = expected.trust_at(path, None, &[]);
    is_described && trust > Trust::Guessed && (!is_excused || trust >= Trust::Recorded)
}

fn adopt(first: &mut Compared, drift: Drift, describer: &Arc<ExpectedChild>) {
    let path = drift.difference.path.clone();
    let limit = describer.limits.on_field(&path, &[first.live_json()]);
    if limit.permission != Permission::Write {
        first.expected.limits.fields.push(limit);
    }
    let is_from_others = |other: &Drift| !std::ptr::eq(first.expected.describer(&other.difference.path), &**describer);
    first.fields.drift.retain(|other| !(other.difference.path.overlaps(&path) && is_from_others(other)));
    first.fields.suspected.retain(|(other, _)| !other.difference.path.overlaps(&path));
    first.fields.ignored.retain(|ignored| ignored.path != path);
    first.fields.drift.push(drift);
    first.expected.borrowed.push((path, describer.clone()));
}

#[cfg(test)]
mod tests {
    use crate::expected::trust::{FieldTrust, Trust};
    use crate::testing::{samples::*, views::*, *};

    fn recorded(world: World, mode: &str) -> World {
        let record = format!(r#"'{{"metadata": {{"name": "shop"}}, "data": {{"mode": "{mode}"}}}}'"#);
        world.write(OPERATOR, "data.mode", mode).write(
            OPERATOR,
            "metadata.annotations['kapp.k14s.io/original']",
            &record,
        )
    }

    #[test]
    fn a_later_source_speaks_where_the_first_is_silent_unsure_or_older() {
        let desired = |world: &World| {
            let decision = world.assess().decisions.remove(0);
            format!("{} {}", serde_json::json!(decision.finding.desired), fix_name(&decision.fix))
        };
        let edited = |world: World| world.write(PERSON, "data.mode", "mine");
        let partial = || World::with(CONFIG_MAP).key("partial", "true");
        table(
            desired,
            [
                (edited(recorded(partial(), "new")), r#""fast" InPlace"#),
                (edited(recorded(partial().want("data", "{}"), "new")), r#""new" InPlace"#),
                (edited(recorded(World::new().child(CONFIG_MAP).saved(), "new")), r#""new" InPlace"#),
                (
                    World::with(CONFIG_MAP).profile("learnedFrom", "[other]").saved().write(PERSON, "data.mode", "~"),
                    r#""fast" InPlace"#,
                ),
            ],
        );
        let guessed = edited(recorded(partial(), "new"))
            .assess_after(&Default::default(), |expected| expected.children[0].trust = FieldTrust::all(Trust::Guessed));
        assert_eq!(serde_json::json!(guessed.decisions[0].finding.desired), "new");
    }
}
