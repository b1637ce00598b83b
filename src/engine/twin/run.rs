//! Builds a twin twice, and cleans up however that ends.

use anyhow::{Result, anyhow, bail};

use super::build::Round;
use super::plan::TwinPlan;
use super::session::{Lock, Session};
use crate::convention::activity;
use crate::engine::state::Engine;
use crate::files::snapshot::{BuildRecord, Snapshot};
use crate::object::time::brief;
use crate::twin::status;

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
            .build(plan, &first.build.children, "build 2 of 2")
            .await
            .and_then(|build| self.require_children(build, plan));
        let clean_up = session.clean().await;
        (second.map(|second| self.finish_twin(first, second, plan)), clean_up)
    }

    fn require_children(&self, round: Round, plan: &TwinPlan) -> Result<Round> {
        if !round.build.children.is_empty() {
            return Ok(round);
        }
        let statuses: Vec<String> = round
            .build
            .twins(plan)
            .map(|twin| format!("{} {}", twin.id(), status::describe(twin)))
            .collect();
        bail!(
            "the operator on {} built nothing: {}. See whether it is running there and watches every namespace; a slow one needs a longer --timeout",
            self.cluster.context,
            statuses.join("; ")
        )
    }

    fn finish_twin(&self, first: Round, second: Round, plan: &TwinPlan) -> Built {
        let build = first.build.agreed_with(&second.build);
        let mut warnings = Vec::new();
        let is_quiet = first.is_quiet && second.is_quiet;
        let is_waiting = first
            .build
            .twins(plan)
            .any(|twin| !activity::of(twin, || false).shows_no_work());
        let record = BuildRecord {
            operator_images: first.operator_images,
            finished: Some(is_quiet && !is_waiting),
            ..BuildRecord::default()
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
        Built {
            remarks: build.remarks(plan),
            file: build.into_file(&self.cluster.context, record, &self.cluster.catalog),
            warnings,
        }
    }
}
