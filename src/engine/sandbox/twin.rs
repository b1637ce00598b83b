//! Builds twins in a sandbox: twice, to learn which values are made up, and then with single fields changed.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::host::Host;
use super::plan::SandboxPlan;
use super::session::{Sandbox, with_log};
use crate::engine::scanner::Scanner;
use crate::engine::twin::read::{Build, Reader};
use crate::files::snapshot::{BuildRecord, Waiting};
use crate::object::store::LogName;
use crate::object::text::excerpt;
use crate::object::{Id, Object};
use crate::operator::log::{Line, Log};
use crate::sandbox::audit::Audit;
use crate::sandbox::failure::Problem;
use crate::sandbox::waiting::{self, Observed, Stage};
use crate::source::Sources;
use crate::twin::{copy, family};

/// A build is repeated if the operator has asked for something that the cluster has, at most this often.
const MAX_REPEATS: usize = 3;

/// The twins of one operator's resources.
pub(crate) struct Twins {
    /// The copies and their children, with what is secret or made up withheld.
    pub built: Build,
    pub record: BuildRecord,
    pub warnings: Vec<String>,
}

impl Twins {
    /// The twins of two operators together. Both may have copied the same input.
    pub(crate) fn joined(mut self, other: Self) -> Self {
        let known: BTreeSet<Id> = self
            .built
            .copies
            .iter()
            .chain(&self.built.children)
            .map(|object| object.id().clone())
            .collect();
        let is_new = |object: &Object| !known.contains(object.id());
        self.built.copies.extend(other.built.copies.into_iter().filter(is_new));
        self.built
            .children
            .extend(other.built.children.into_iter().filter(is_new));
        let record = &mut self.record;
        record.operator_images.extend(other.record.operator_images);
        record.waiting.extend(other.record.waiting);
        record.with_placeholders.extend(other.record.with_placeholders);
        record.webhooks.extend(other.record.webhooks);
        record.added_by_updates.extend(other.record.added_by_updates);
        record.moves.extend(other.record.moves);
        record.finished = Some(record.waiting.is_empty());
        self
    }
}

/// One build, and what was seen while it was made.
pub(super) struct Round {
    pub build: Build,
    pub observed: Observed,
    /// The copies that the server did not accept.
    pub refusals: Vec<Problem>,
}

impl Host<'_> {
    pub(crate) async fn build_twins(&self, plan: &SandboxPlan) -> Result<Twins> {
        self.in_sandbox(plan, async |sandbox| sandbox.build_twins().await).await
    }
}

impl Sandbox<'_> {
    async fn build_twins(&mut self) -> Result<Twins> {
        let progress = self.host.live.progress;
        self.start_programs().await?;
        progress.waiting(Some("waiting for the operator to build"));
        let first = self.build_with_all_inputs().await?;
        self.warnings.extend(first.refusals.iter().map(Problem::to_string));
        let waiting = self.waiting(&first);
        if first.build.children.is_empty() {
            return Err(self.built_nothing(&waiting));
        }
        progress.waiting(Some("building again, to learn which values are made up"));
        self.remove(&first.build.copies, &first.build.children).await?;
        let second = self.build_plan("second", Some(&first)).await?;
        let built = first.build.agreed_with(&second.build);
        let work = &self.plan.work;
        let is_affected = |id: &&Id| {
            let mut secrets = self.replaced.iter();
            secrets.any(|secret| id.namespace.is_empty() || secret.namespace == id.namespace)
        };
        let custom = built
            .copies
            .iter()
            .chain(&built.children)
            .map(Object::id)
            .filter(|id| id.is_custom());
        let with_placeholders = custom.filter(is_affected).cloned().collect();
        let probed = self.probe(&work.resources, &built, &second).await?;
        Ok(Twins {
            built,
            record: BuildRecord {
                operator_images: self.setup.release.clone(),
                finished: Some(waiting.is_empty()),
                waiting,
                with_placeholders,
                webhooks: self.setup.mutating_webhooks(&self.deaf),
                moves: probed.moves,
                added_by_updates: probed.added_by_updates,
            },
            warnings: std::mem::take(&mut self.warnings),
        })
    }

    async fn build_with_all_inputs(&mut self) -> Result<Round> {
        let mut round = self.build_plan("first", None).await?;
        for _ in 0..MAX_REPEATS {
            let copied = self.copy_what_was_read().await?;
            if copied.is_empty() {
                break;
            }
            self.remove(&round.build.copies, &round.build.children).await?;
            // An operator may read its own settings only once.
            if copied
                .iter()
                .any(|id| !self.plan.work.namespaces.contains_key(&id.namespace))
            {
                self.start_programs().await?;
            }
            let doing = "building again, with what the operator has asked for";
            self.host.live.progress.waiting(Some(doing));
            round = self.build_plan("first", None).await?;
        }
        Ok(round)
    }

    /// The copy of a resource or an input that goes into the sandbox.
    pub(super) fn copies(&self, seed: &str, originals: &[Object]) -> Vec<Value> {
        let copier = self.plan.copier(seed);
        let copy = |original: &Object| {
            if self.plan.keeps_values_of(original.id()) {
                copy::fresh(original)
            } else {
                copier.copy(original)
            }
        };
        originals.iter().map(copy).collect()
    }

    /// One resource that a webhook refuses does not stop the others. Without one of the inputs, any may be wrong.
    async fn build_plan(&mut self, seed: &str, earlier: Option<&Round>) -> Result<Round> {
        let work = &self.plan.work;
        let mut round = self
            .build(self.copies(seed, &work.originals()), &work.children, earlier)
            .await?;
        let is_built = |original: &Object| round.build.copies.iter().any(|copy| copy.id() == original.id());
        let may_go_on = work.inputs.iter().all(is_built) && work.resources.iter().any(is_built);
        if !round.refusals.is_empty() && !may_go_on {
            return Err(round.refusals.remove(0).into());
        }
        Ok(round)
    }

    /// Waits for the children of the `earlier` build or, if there is none, for the `expected` ones.
    pub(super) async fn build(
        &mut self,
        copies: Vec<Value>,
        expected: &[Object],
        earlier: Option<&Round>,
    ) -> Result<Round> {
        let work = &self.plan.work;
        let mark = self.mark().await?;
        let mut sent = Vec::new();
        let mut refusals = Vec::new();
        for copy in copies {
            match self.create(&copy).await {
                Ok(()) => sent.push(copy),
                Err(failure) => refusals.push(Problem::CopyRefused {
                    object: Id::of(&copy),
                    said: failure.masked(&self.masker).to_string(),
                }),
            }
        }
        let mut resources: BTreeSet<Id> = sent.iter().map(Id::of).collect();
        resources.retain(|id| work.resources.iter().any(|resource| resource.id() == id));
        let expected = earlier.map_or(expected, |earlier| &earlier.build.children);
        let busy_for = earlier.map(|earlier| earlier.observed.busy_for);
        let stage = |audit: &Audit, elapsed: Duration| {
            let present: Vec<Object> = audit.objects.values().cloned().collect();
            let has_all = family::not_built(expected, &present, &work.resources[0]).is_empty();
            if has_all && busy_for.is_some_and(|busy_for| elapsed >= busy_for) {
                return Stage::Repeated;
            }
            let copies = present.iter().filter(|object| resources.contains(object.id()));
            Stage::of(copies, has_all, audit.has_operator_created)
        };
        let observed = if resources.is_empty() {
            Observed::default()
        } else {
            self.settle(mark, stage).await?
        };
        Ok(Round {
            build: self.read(&sent).await?,
            observed,
            refusals,
        })
    }

    /// The copies as they are now, and their descendants, with secrets withheld.
    pub(super) async fn read(&self, sent: &[Value]) -> Result<Build> {
        let scanner = self.scanner();
        let mut build = self.reader(&scanner).read(sent, &self.plan.work.from_file).await?;
        build.children.retain(|child| !self.is_given(child.id()));
        Ok(build.withheld(&self.secrets_around()))
    }

    pub(super) fn scanner(&self) -> Scanner<'_> {
        let people = self.host.live.scanner.settings.people.clone();
        Scanner::new(Some(&self.cluster), Sources::none(), people)
    }

    pub(super) fn reader<'a>(&'a self, scanner: &'a Scanner<'a>) -> Reader<'a> {
        Reader {
            cluster: &self.cluster,
            scanner,
        }
    }

    /// Whether the object is part of the operator's installation, or was copied because the operator asked for it.
    pub(super) fn is_given(&self, id: &Id) -> bool {
        self.setup.objects.contains_key(id) || self.copied.iter().any(|copy| copy.id() == id)
    }

    /// The Secrets whose values a child may repeat, beside those that were sent and built.
    pub(super) fn secrets_around(&self) -> Vec<Object> {
        let loaded = self.setup.objects.values().chain(self.copied.iter().map(Object::json));
        let mut secrets = vec![copy::placeholders_in(loaded.clone())];
        secrets.extend(
            loaded
                .filter(|object| object["kind"] == "Secret")
                .cloned()
                .map(Object::new),
        );
        secrets.extend(
            self.plan
                .work
                .inputs
                .iter()
                .filter(|input| input.id().is(&["Secret"]))
                .cloned(),
        );
        secrets
    }

    /// The resources that the operator has not finished, and the resources nested in those.
    fn waiting(&self, round: &Round) -> Vec<Waiting> {
        let mut all = Vec::new();
        for copy in round.build.twins(&self.plan.work) {
            let Some(reason) = self.wait_of(copy, &round.observed) else {
                continue;
            };
            let nested = round
                .build
                .children
                .iter()
                .filter(|child| child.id().is_custom() && child.is_owned_by(copy));
            all.extend([copy].into_iter().chain(nested).map(|resource| Waiting {
                resource: resource.id().clone(),
                reason: reason.clone(),
            }));
        }
        all
    }

    /// What the operator is waiting for, masked. `None` if it has finished with this resource.
    pub(super) fn wait_of(&self, resource: &Object, observed: &Observed) -> Option<String> {
        let mut parts: Vec<String> = waiting::waits(resource, observed)
            .iter()
            .map(ToString::to_string)
            .collect();
        if parts.is_empty() {
            return None;
        }
        let log = Log::parse(LogName::default(), &self.programs[0].running.log().join("\n"));
        let last_error = log.about(resource.id()).into_iter().rfind(|line| line.is_error);
        // A status often repeats the error.
        let is_told = |error: &&Line| {
            let mut messages = resource
                .conditions()
                .iter()
                .filter_map(|condition| condition["message"].as_str());
            messages.any(|message| !message.is_empty() && error.message.ends_with(message))
        };
        if let Some(error) = last_error.filter(|error| !is_told(error)) {
            parts.push(format!(
                "its last error was: {}",
                excerpt(&self.masker.message(&error.message))
            ));
        }
        Some(self.masker.message(&parts.join("; ")))
    }

    fn built_nothing(&self, waiting: &[Waiting]) -> anyhow::Error {
        let problem = Problem::BuiltNothing {
            operator: self.setup.programs[0].workload.clone(),
            why: waiting
                .first()
                .map_or("it gave no reason", |first| &first.reason)
                .into(),
        };
        with_log(problem, &self.programs[0].running, &self.masker)
    }
}
