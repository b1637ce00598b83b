//! Builds a twin twice, and cleans up however that ends.

use anyhow::{Result, anyhow, bail};

use super::build::Build;
use super::plan::TwinPlan;
use super::session::{Lock, Session};
use crate::convention::{activity, health};
use crate::engine::state::Engine;
use crate::files::snapshot::{BuildRecord, ReadKind, Snapshot};
use crate::object::kinds::Kind;
use crate::object::text::{count, excerpt, first_few};
use crate::object::time::brief;
use crate::object::{Json, Object};
use crate::twin::{family, stability};

pub(crate) struct Built {
    pub file: Snapshot,
    /// What the user should know about the twin.
    pub remarks: Vec<String>,
    pub warnings: Vec<String>,
}

/// A twin may have been built though the clean-up failed, and the other way round.
pub(crate) struct Ending {
    pub twin: Result<Built>,
    pub clean_up: Result<()>,
}

const MAX_NAMED: usize = 20;

impl<'a> Engine<'a> {
    /// This engine's cluster must be a scratch cluster that has been vetted.
    pub(crate) async fn build_twin(&'a self, plan: &TwinPlan) -> Result<Ending> {
        let session = loop {
            match Session::open(self).await? {
                Lock::Fresh(session) => break session,
                Lock::Abandoned(session) => {
                    self.progress
                        .say("An earlier run did not finish, so what it left is removed first.");
                    session.while_holding(session.clean()).await??;
                    session.release().await?;
                }
            }
        };
        let (twin, mut clean_up) = session.while_holding(self.build_twice(&session, plan)).await?;
        if clean_up.is_ok() {
            clean_up = session.release().await;
        }
        Ok(Ending { twin, clean_up })
    }

    async fn build_twice(&self, session: &Session<'_>, plan: &TwinPlan) -> (Result<Built>, Result<()>) {
        // Someone may have deleted the ledger of an earlier run, and left the rest.
        if !session.own(&session.survey().await.objects).is_empty()
            && let Err(error) = session.clean().await
        {
            return (Err(anyhow!("an earlier twin is in the way")), Err(error));
        }
        let first = session
            .build(plan, &plan.children, "build 1 of 2")
            .await
            .and_then(|build| self.require_children(build, plan));
        let clean_up = session.clean().await;
        let first = match first {
            Ok(first) if clean_up.is_ok() => first,
            Ok(_) => return (Err(anyhow!("the twin could not be built a second time")), clean_up),
            Err(error) => return (Err(error), clean_up),
        };
        let second = session
            .build(plan, &first.children, "build 2 of 2")
            .await
            .and_then(|build| self.require_children(build, plan));
        let clean_up = session.clean().await;
        (second.map(|second| self.finish_twin(first, second, plan)), clean_up)
    }

    fn require_children(&self, build: Build, plan: &TwinPlan) -> Result<Build> {
        if !build.children.is_empty() {
            return Ok(build);
        }
        let statuses: Vec<String> = twins_of(plan, &build.copies)
            .map(|twin| format!("{} {}", twin.id(), status_of(twin)))
            .collect();
        bail!(
            "the operator on {} built nothing: {}. See whether it is running there and watches every namespace; a slow one needs a longer --timeout",
            self.cluster.context,
            statuses.join("; ")
        )
    }

    fn finish_twin(&self, first: Build, second: Build, plan: &TwinPlan) -> Built {
        let copies = stability::merge(&first.copies, &second.copies);
        let children = stability::merge(&first.children, &second.children);
        let mut remarks: Vec<String> = twins_of(plan, &copies)
            .map(|twin| format!("The twin of {} {}.", twin.id(), status_of(twin)))
            .collect();
        let absent = family::not_built(&plan.children, &children, &plan.resources[0]);
        let built = format!("The operator built {}", count(children.len(), "object"));
        let names = first_few(
            absent.iter().map(|id| id.within(plan.resources[0].namespace())),
            MAX_NAMED,
        );
        remarks.push(if !names.is_empty() {
            format!(
                "{built}. These children of the original did not appear, and will not be compared: {}.",
                names.join(", ")
            )
        } else if plan.children.is_empty() {
            format!("{built}.")
        } else {
            format!("{built}, with every child that the original has.")
        });
        let mut warnings = Vec::new();
        let is_quiet = first.is_quiet && second.is_quiet;
        let is_waiting = twins_of(plan, &first.copies).any(|twin| !activity::of(twin, || false).shows_no_work());
        let build = BuildRecord {
            operator_images: first.operator_images,
            finished: Some(is_quiet && !is_waiting),
        };
        if is_quiet && is_waiting {
            warnings.push(
                "by its status the twin is not finished, so less of what differs from it will count as drift".into(),
            );
        }
        if !is_quiet {
            warnings.push(format!(
                "the operator was still at work after {}, so the twin may be unfinished; --timeout waits longer",
                brief(self.timeout)
            ));
        }
        let objects = [copies, children].concat();
        let is_saved = |kind: &&Kind| {
            objects
                .iter()
                .any(|object| object.id().kind == kind.kind && object.id().api_version == kind.api_version)
        };
        let kinds = self
            .cluster
            .catalog
            .kinds
            .iter()
            .filter(is_saved)
            .map(|kind| ReadKind::new(kind, None))
            .collect();
        Built {
            file: Snapshot::twin(&self.cluster.context, build, kinds, objects),
            remarks,
            warnings,
        }
    }
}

fn twins_of<'a>(plan: &'a TwinPlan, copies: &'a [Object]) -> impl Iterator<Item = &'a Object> {
    copies
        .iter()
        .filter(|copy| plan.resources.iter().any(|resource| resource.id() == copy.id()))
}

/// Describes the twin's status by its phases, and by the conditions that speak of its health.
fn status_of(twin: &Object) -> String {
    let mut parts: Vec<String> = health::phases(twin)
        .into_iter()
        .map(|(field, phase)| format!("{} is {phase}", field.last_field()))
        .collect();
    for condition in twin
        .conditions()
        .iter()
        .filter(|condition| health::of_condition(condition).is_some())
    {
        let why = [&condition["message"], &condition["reason"]]
            .into_iter()
            .map(Json::text)
            .find(|text| !text.is_empty());
        let why = why.map(|why| format!(" ({})", excerpt(why))).unwrap_or_default();
        parts.push(format!(
            "{} is {}{why}",
            condition["type"].text(),
            condition["status"].text()
        ));
    }
    if twin["status"].is_blank() {
        "has no status".into()
    } else if parts.is_empty() {
        "has a status with no phase or condition".into()
    } else {
        format!("says: {}", parts.join(", "))
    }
}
