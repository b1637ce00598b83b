//! Makes a claim of each difference between a description and the live child, and judges claims about fields.

use std::sync::Arc;

use serde_json::Value;

use super::cause::{self};
use super::compared::{Compared, Drift, Fields};
use super::filters::list::FILTERS;
use super::filters::trial::Trial;
use super::subject::Subject;
use super::walk::{AtomicLists, Sides, Walk};
use crate::children::writers::{Role, Writer, Writers};
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::claim::{Claim, Statement};
use crate::expected::difference::{Difference, Mismatch};
use crate::expected::excuse::{Case, Certainty, Excuse, Ignored, Significance};
use crate::expected::grounds::Grounds;
use crate::expected::trust::Trust;
use crate::object::{Object, Path, Segment, edit};
use crate::schema::{Shape, additions, normal, shortcut};

/// Compares the child with its description.
pub(super) fn compare(subject: &Subject, child: &Compared) -> Fields {
    let Some(live) = &child.live else {
        return Fields::default();
    };
    // The description may agree now that its nulls and zeros are gone.
    if shortcut::surely_agree(child.id(), &child.shape, child.as_written(), live) {
        return Fields::default();
    }
    let expected = &child.expected;
    let desired = child.with_defaults();
    let content = additions::strip(
        child.id(),
        &child.shape,
        normal::live_with_defaults(&child.shape, live),
        &desired,
    );
    if desired == content {
        return Fields::default();
    }
    let writers = Writers::new(live, &content, &child.shape, child.operator(), subject.context.people);
    let may_lack_fields = expected.extent != Extent::Whole
        || expected.trust.from_spec <= Trust::Inferred
        || matches!(*child.shape, Shape::Unknown);
    let atomic_lists = if may_lack_fields {
        AtomicLists::ItemByItem
    } else {
        AtomicLists::Whole
    };
    let sides = Sides {
        as_written: Some(child.as_written()),
        with_defaults: Some(&desired),
        live: Some(&content),
    };
    let judge = Judge {
        subject,
        child,
        live,
        writers: &writers,
        both_sides: [&content, &desired],
    };
    let grounds = Arc::new(Grounds::of(expected));
    let mut claims = Vec::new();
    for difference in (Walk {
        writers: &writers,
        atomic_lists,
    })
    .differences(&child.shape, sides)
    {
        let mut inputs = grounds.provenance.excuses.proven_inputs(&difference);
        if inputs.is_empty() {
            inputs = inputs_of(expected, &difference);
        }
        if inputs.is_empty() {
            inputs = grounds.provenance.excuses.likely_inputs(&judge.case(
                &difference,
                writer_of(&writers, &difference),
                &[],
                &grounds,
            ));
        }
        let statement = Statement::Field(Box::new(difference));
        claims.push(Claim {
            object: child.id().clone(),
            statement,
            inputs,
            grounds: grounds.clone(),
            certainty: Certainty::Proven,
        });
    }
    judge.all(claims)
}

/// Judges the claims that sources have made of the child's fields without describing it.
pub(super) fn judge_claims(subject: &Subject, child: &Compared, claims: &[&Claim]) -> Fields {
    let Some(live) = &child.live else {
        return Fields::default();
    };
    let content = normal::live_with_defaults(&child.shape, live);
    let writers = Writers::new(live, &content, &child.shape, child.operator(), subject.context.people);
    let differences = claims.iter().filter_map(|claim| claim.difference());
    let target = edit::apply(&content, differences.flat_map(|difference| &difference.edits));
    Judge {
        subject,
        child,
        live,
        writers: &writers,
        both_sides: [&content, &target],
    }
    .all(claims.iter().copied().cloned())
}

struct Judge<'a> {
    subject: &'a Subject<'a>,
    child: &'a Compared,
    live: &'a Object,
    writers: &'a Writers<'a>,
    both_sides: [&'a Value; 2],
}

impl Judge<'_> {
    fn all(&self, claims: impl IntoIterator<Item = Claim>) -> Fields {
        let mut fields = Fields {
            by_controllers: self.writers.by(Role::Controller).cloned().collect(),
            ..Fields::default()
        };
        for claim in claims {
            self.one(claim, &mut fields);
        }
        fields
    }

    fn one(&self, claim: Claim, fields: &mut Fields) {
        let Claim {
            object,
            statement: Statement::Field(difference),
            inputs,
            grounds,
            certainty: claimed,
        } = claim
        else {
            return;
        };
        let writer = writer_of(self.writers, &difference);
        let (kind, cause) = cause::of(
            &self.case(&difference, writer, &inputs, &grounds),
            &grounds,
            self.subject.context.now,
        );
        let manager = writer.map(|writer| writer.entry.manager.clone());
        let role = writer.map(|writer| writer.role);
        let mut drift = Drift {
            kind,
            cause,
            difference: *difference,
            inputs,
            grounds,
            manager,
            role,
        };
        let certainty = self.filter(&mut drift, &claimed, fields);

        let path = &drift.difference.path;
        let owned = self.child.shape.owned_part(path);
        if let Some(Writer {
            entry,
            role: Role::Controller,
        }) = writer
            && owned != *path
            && drift.difference.mismatch == Mismatch::Extra
            && !matches!(certainty, Certainty::Proven)
        {
            fields.shared.push((owned, entry.clone()));
        }
        let is_described = drift.grounds.extent != Extent::Nothing;
        match certainty {
            Certainty::NotDrift(significance, reason) => {
                fields.ignored.push(Ignored::new(&object, path, significance, reason))
            }
            _ if !is_described && role == Some(Role::Person) => fields.guesses.push((drift, claimed)),
            Certainty::Suspected(doubt) if !self.is_confirmed(&drift, fields) => fields.suspected.push((drift, doubt)),
            Certainty::Suspected(_) | Certainty::Proven => fields.drift.push(drift),
        }
    }

    /// Asks each filter in turn. If several filters doubt the drift, the last doubt is kept, since the later filters
    /// know more about the source.
    fn filter(&self, drift: &mut Drift, claimed: &Certainty, fields: &mut Fields) -> Certainty {
        let writer = writer_of(self.writers, &drift.difference);
        let mut certainty = Certainty::Proven;
        for filter in FILTERS {
            let trial = Trial {
                case: self.case(&drift.difference, writer, &drift.inputs, &drift.grounds),
                kind: drift.kind,
                grounds: &drift.grounds,
                claimed,
                is_doubted: matches!(certainty, Certainty::Suspected(_)),
                child: self.child,
                subject: self.subject,
                both_sides: self.both_sides,
            };
            match filter(&trial) {
                None | Some(Excuse::AtMost(Certainty::Proven)) => {}
                Some(Excuse::AtMost(dismissal @ Certainty::NotDrift(..))) => return dismissal,
                Some(Excuse::AtMost(suspicion)) => certainty = suspicion,
                Some(Excuse::NeedsDryRun(doubt)) => {
                    fields.to_try.push(drift.difference.clone());
                    certainty = Certainty::Suspected(doubt);
                }
                Some(Excuse::ValueUnknown) => {
                    if let Some(writer) = writer {
                        (drift.kind, drift.cause) = cause::of_edit(writer, self.subject.context.now);
                        certainty = Certainty::Proven;
                    }
                }
                Some(Excuse::ExpectInstead(value, reason)) if drift.difference.live.as_ref() == Some(&value) => {
                    return Certainty::NotDrift(Significance::Immaterial, reason);
                }
                Some(Excuse::ExpectInstead(value, _)) => drift.difference.set_desired(value),
            }
        }
        certainty
    }

    /// Whether `fix --only` names the field, and so confirms a suspicion. The flag cannot confirm a suspicion that a
    /// dry run can settle.
    fn is_confirmed(&self, drift: &Drift, fields: &Fields) -> bool {
        let path = &drift.difference.path;
        drift.grounds.level().can_be_confirmed()
            && fields.to_try.last().is_none_or(|tried| tried.path != *path)
            && self.subject.is_confirmed(self.child.id(), path, self.live)
    }

    fn case<'a>(
        &'a self,
        difference: &'a Difference,
        writer: Option<Writer<'a>>,
        inputs: &'a [Path],
        grounds: &'a Grounds,
    ) -> Case<'a> {
        Case {
            difference,
            inputs,
            writer,
            writers: self.writers,
            resource: self.subject.resource,
            live: self.live,
            shape: &self.child.shape,
            origin: &grounds.origin,
        }
    }
}

fn writer_of<'a>(writers: &Writers<'a>, difference: &Difference) -> Option<Writer<'a>> {
    match difference.mismatch {
        // If a list item's key changed, and the operator wrote the item under its old key, then the absence of the new
        // key is the operator's doing.
        Mismatch::Value => writers.latest(&difference.path).or_else(|| {
            writers
                .responsible(difference.counterpart.as_ref()?)
                .filter(|writer| writer.role == Role::Operator)
        }),
        Mismatch::Extra => writers.responsible(&difference.path),
        Mismatch::Order => None,
    }
}

/// The spec fields behind a difference. When a list item's key changes (port 80 to 8080), the old item looks like an
/// extra, and gets the spec fields that set the new key.
fn inputs_of(expected: &ExpectedChild, difference: &Difference) -> Vec<Path> {
    let inputs = expected.inputs_at(&difference.path);
    if inputs.is_empty()
        && difference.mismatch == Mismatch::Extra
        && let Some(new_item) = &difference.counterpart
        && let Some(Segment::Keyed(keys)) = new_item.0.last()
    {
        return keys
            .iter()
            .flat_map(|(key, _)| expected.inputs_at(&new_item.field(key)))
            .collect();
    }
    inputs
}
