//! Picks, for each field of a child, the source whose claim is reported.
//!
//! Each source's claims are judged by themselves, so that no source can hide what another finds. The first source keeps
//! each field that it is sure of. A later source speaks for the fields that the first does not describe, withholds,
//! doubts or only guesses. Each claim keeps the trust, the inputs and the limits of the source that made it.

use super::cause::DriftKind;
use super::compared::{Compared, Drift, Fields};
use crate::expected::child::Extent;
use crate::expected::excuse::Significance;
use crate::expected::trust::Trust;
use crate::object::Path;

/// A judged claim, and whether the claim is a finding or only a suspicion.
#[derive(Clone, Copy)]
struct Contender<'a> {
    drift: &'a Drift,
    is_proven: bool,
}

/// Adds the claims of a later source that win, and drops the earlier claims that they displace.
pub(super) fn merge(child: &mut Compared, mut later: Fields) {
    later
        .drift
        .retain(|drift| prevails(Contender { drift, is_proven: true }, child));
    later.suspected.retain(|(drift, _)| {
        prevails(
            Contender {
                drift,
                is_proven: false,
            },
            child,
        )
    });

    let won: Vec<Path> = later.reported().map(|drift| drift.difference.path.clone()).collect();
    let is_lost = |drift: &Drift| won.iter().any(|path| path.overlaps(&drift.difference.path));
    let fields = &mut child.fields;
    fields.drift.retain(|drift| !is_lost(drift));
    fields.suspected.retain(|(drift, _)| !is_lost(drift));
    fields.ignored.retain(|ignored| !won.contains(&ignored.path));
    fields.drift.append(&mut later.drift);
    fields.suspected.append(&mut later.suspected);
    fields.guesses.append(&mut later.guesses);
    fields.drift.sort_by(|a, b| a.difference.path.cmp(&b.difference.path));
    if fields.by_controllers.is_empty() {
        fields.by_controllers = later.by_controllers;
    }
}

fn prevails(claim: Contender, child: &Compared) -> bool {
    let path = &claim.drift.difference.path;
    let findings = child
        .fields
        .drift
        .iter()
        .map(|drift| Contender { drift, is_proven: true });
    let suspicions = child.fields.suspected.iter().map(|(drift, _)| Contender {
        drift,
        is_proven: false,
    });
    let mut standing = findings
        .chain(suspicions)
        .filter(|other| other.drift.difference.path.overlaps(path))
        .peekable();
    if standing.peek().is_none() {
        !is_contradicted(claim, child)
    } else {
        standing.all(|other| displaces(claim, other))
    }
}

fn displaces(claim: Contender, standing: Contender) -> bool {
    let is_same_value = claim.drift.difference.path == standing.drift.difference.path
        && claim.drift.difference.desired == standing.drift.difference.desired;
    // A claim that knows the desired value beats a claim that knows only of a hand edit.
    if standing.drift.kind == DriftKind::Edited && claim.drift.kind != DriftKind::Edited {
        return claim.is_proven || !standing.is_proven;
    }
    if !claim.is_proven || standing.drift.grounds.level() == Trust::Declared {
        return false;
    }
    if !standing.is_proven {
        return claim.drift.grounds.level() > Trust::Guessed || is_same_value;
    }
    let offered = claim.drift.trust(&[]);
    let held = standing.drift.trust(&[]);
    // For a constant, the later source has the newer value: a Helm release is newer than a snapshot.
    let is_outdated = standing.drift.inputs.is_empty() && offered >= Trust::Recorded && !is_same_value;
    claim.drift.kind != DriftKind::Edited && ((held <= Trust::Guessed && offered > held) || is_outdated)
}

/// Whether the first source knows the claim's field, and finds the live value right.
fn is_contradicted(claim: Contender, child: &Compared) -> bool {
    let expected = &child.expected;
    let level = expected.trust.constants;
    let path = &claim.drift.difference.path;
    // A guess comes from the present spec, so a source that knows only the past cannot contradict it.
    let is_guess = claim.drift.grounds.level() == Trust::Guessed;
    if is_guess && level != Trust::Declared && (claim.is_proven || !level.knows_present_spec()) {
        return false;
    }
    let mut excuses = child
        .fields
        .ignored
        .iter()
        .filter(|ignored| ignored.significance > Significance::Immaterial);
    let is_excused = excuses.any(|ignored| ignored.path.overlaps(path));
    // A rebuilt child has every field that the operator writes, and its source excuses the fields that it cannot judge.
    if level.knows_present_spec() && level < Trust::Declared {
        return !is_excused;
    }
    let is_described = path.get(child.as_written()).is_some()
        || !expected.inputs_at(path).is_empty()
        || (expected.extent == Extent::Whole && level >= Trust::Recorded);
    let trust = expected.trust_at(path, None, &[]);
    is_described && trust > Trust::Guessed && (!is_excused || trust >= Trust::Recorded)
}

#[cfg(test)]
mod tests {
    use crate::expected::trust::{FieldTrust, Trust};
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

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
            format!(
                "{} {}",
                serde_json::json!(decision.finding.desired),
                fix_name(&decision.fix)
            )
        };
        let edited = |world: World| world.write(PERSON, "data.mode", "mine");
        let partial = || World::with(CONFIG_MAP).key("partial", "true");
        table(
            desired,
            [
                (edited(recorded(partial(), "new")), r#""fast" InPlace"#),
                (
                    edited(recorded(partial().want("data", "{}"), "new")),
                    r#""new" InPlace"#,
                ),
                (
                    edited(recorded(World::new().child(CONFIG_MAP).saved(), "new")),
                    r#""new" InPlace"#,
                ),
                (
                    World::with(CONFIG_MAP)
                        .profile("learnedFrom", "[other]")
                        .saved()
                        .write(PERSON, "data.mode", "~"),
                    r#""fast" InPlace"#,
                ),
            ],
        );
        let guessed = edited(recorded(partial(), "new")).assess_after(&Default::default(), |expected| {
            expected.children[0].trust = FieldTrust::all(Trust::Guessed)
        });
        assert_eq!(serde_json::json!(guessed.decisions[0].finding.desired), "new");
    }
}
