//! All that one run reports.

use std::collections::{BTreeMap, BTreeSet};

use derive_more::Display;
use jiff::Timestamp;
use serde::Serialize;

use crate::check::finding::{FailOn, Finding, Severity};
use crate::check::verdict::{State, Verdict};
use crate::diff::compared::Compared;
use crate::expected::expectations::Basis;
use crate::object::text::count;
use crate::object::unread::Unchecked;
use crate::object::{Id, Reason};
use crate::repair::assessment::{Assessment, Decision, ReportedFinding};
use crate::repair::policy::{Proposal, Repair, decide};
use crate::repair::step::Step;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    api_version: &'static str,
    kind: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    time: String,
    /// The config file that was in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// The patterns by which the config file left namespaces out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excluded_namespaces: Vec<String>,
    /// Each cluster of a run that checks several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contexts: Vec<ContextEntry>,
    pub summary: Summary,
    pub resources: Vec<ResourceReport>,
    pub unchecked: Vec<UncheckedEntry>,
    /// What might have shown a cause, and could not be read. It does not make a run incomplete.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undiagnosed: Vec<UncheckedEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// What would repair the drift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
    /// The name under which `undo` knows this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub journal: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unused_rules: Vec<UnusedRule>,
    /// How many plain Helm releases there are beside the selected resources, if `--helm` is off.
    #[serde(skip_serializing_if = "is_zero")]
    pub unchecked_helm_releases: usize,
    /// The `show --sandbox` command for what the first look cannot tell.
    #[serde(skip)]
    pub to_ask: Option<String>,
    /// The `learn` command that would help most.
    #[serde(skip)]
    pub to_learn: Option<String>,
    /// Whether a check that a source asked for could not run.
    #[serde(skip)]
    is_incomplete: bool,
    /// For a run on one cluster. `contexts` says this for each of several.
    #[serde(skip)]
    pub was_reached: bool,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

#[derive(Debug, Serialize)]
pub(crate) struct ContextEntry {
    pub name: String,
    /// Why the cluster could not be checked at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
}

/// A rule of the config file that covered nothing.
#[derive(Debug, Serialize)]
pub(crate) struct UnusedRule {
    pub line: u64,
    pub reason: String,
}

#[derive(Debug)]
pub(crate) struct ResourceReport {
    /// Empty unless the report is of several clusters.
    pub context: String,
    pub verdict: Verdict,
    pub findings: Vec<ReportedFinding>,
    /// The children whose pods a repair without `--restart-pods` would leave on an old template.
    pub to_restart: Vec<Id>,
    /// Each child and grandchild, after its parent.
    pub family: Vec<(Id, Id)>,
    /// The suggested commands that repair this resource alone.
    pub commands: Vec<String>,
}

/// What text says of a resource, the most urgent first. It tells apart the reasons for the state `unverified`.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Headline {
    #[display("drifted")]
    Drifted,
    #[display("may have drifted")]
    Suspected,
    #[display("in trouble")]
    HasCause,
    #[display("not fully checked")]
    PartlyChecked,
    #[display("on hold")]
    Held,
    #[display("no drift found")]
    NoDriftFound,
    #[display("in sync")]
    InSync,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct UncheckedEntry {
    pub what: String,
    pub why: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    pub resources: usize,
    pub drifted: usize,
    pub in_sync: usize,
    pub held: usize,
    pub unverified: usize,
    /// How many of the unverified resources have no children by nature.
    pub childless: usize,
    /// How many of the unverified resources have a suspicion.
    #[serde(skip)]
    pub suspected: usize,
    /// How many of the other unverified resources have a cause.
    #[serde(skip)]
    pub with_cause: usize,
    /// How many of the remaining unverified resources could not be read in full.
    #[serde(skip)]
    pub partly_checked: usize,
    pub findings: usize,
    pub suspicions: usize,
    pub checked: BasisCounts,
}

/// How many resources had their children compared with each kind of source.
#[derive(Debug, Serialize)]
pub(crate) struct BasisCounts {
    pub profile: usize,
    pub twin: usize,
    pub snapshot: usize,
    pub record: usize,
    pub ownership: usize,
    pub nothing: usize,
}

/// How a run went, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Conclusion {
    Clean,
    /// Nothing is wrong that could be seen, but a resource is held or unverified, or something was passed over.
    Doubtful,
    /// A check that a source asked for could not run.
    Incomplete,
    Drift,
    Error,
}

impl ResourceReport {
    pub(crate) fn new(Assessment { checked, decisions }: Assessment) -> Self {
        let needs_restart = |child: &&Compared| {
            !child.pods.outdated.is_empty() && decide(Proposal::RestartPods(child)).refusal().is_none()
        };
        let to_restart = checked
            .children
            .iter()
            .filter(needs_restart)
            .map(|child| child.id().clone())
            .collect();
        let children = checked
            .child_ids
            .into_iter()
            .map(|child| (checked.verdict.id.clone(), child));
        let family = children.chain(checked.nested).collect();
        let findings = decisions
            .into_iter()
            .map(
                |Decision {
                     finding,
                     fix,
                     unadvised,
                     ..
                 }| ReportedFinding {
                    finding,
                    fix,
                    unadvised,
                },
            )
            .collect();
        Self {
            context: String::new(),
            verdict: checked.verdict,
            findings,
            to_restart,
            family,
            commands: Vec::new(),
        }
    }

    pub(super) fn headline(&self) -> Headline {
        match self.verdict.state {
            State::Drifted => Headline::Drifted,
            State::Held => Headline::Held,
            State::InSync => Headline::InSync,
            State::Unverified if !self.verdict.suspicions.is_empty() => Headline::Suspected,
            State::Unverified if !self.verdict.diagnosis.causes.is_empty() => Headline::HasCause,
            State::Unverified if self.verdict.has_unread_part => Headline::PartlyChecked,
            State::Unverified => Headline::NoDriftFound,
        }
    }

    /// Whether the resource has a finding, a suspicion or a cause.
    pub(super) fn has_something_against_it(&self) -> bool {
        !self.findings.is_empty() || !self.verdict.suspicions.is_empty() || !self.verdict.diagnosis.causes.is_empty()
    }

    /// Whether the resource's repair evicts pods or deletes anything.
    pub(super) fn is_repair_disruptive(&self) -> bool {
        let mut repairs = self.findings.iter().filter_map(|reported| reported.fix.repair());
        !self.to_restart.is_empty() || repairs.any(|repair| !matches!(repair, Repair::InPlace | Repair::Create))
    }

    /// `shop/web`, or `prod:shop/web` among several clusters.
    pub(crate) fn place(&self) -> String {
        let place = place_of(&self.verdict.id);
        if self.context.is_empty() {
            place
        } else {
            format!("{}:{place}", self.context)
        }
    }

    pub(crate) fn title(&self) -> String {
        format!("{} {}", self.verdict.id.kind, self.place())
    }

    /// The finding that says most, if only one can be named: a major one, and a whole object before a field.
    pub(crate) fn foremost(&self) -> Option<&Finding> {
        let findings = self.findings.iter().map(|reported| &reported.finding);
        findings.min_by_key(|finding| (finding.severity == Severity::Minor, !finding.path.is_empty()))
    }

    pub(crate) fn fails(&self, fail_on: FailOn) -> bool {
        match fail_on {
            FailOn::Major => self
                .findings
                .iter()
                .any(|reported| reported.finding.severity == Severity::Major),
            FailOn::Minor => !self.findings.is_empty(),
            FailOn::Suspected => !self.findings.is_empty() || !self.verdict.suspicions.is_empty(),
        }
    }
}

pub(super) fn place_of(id: &Id) -> String {
    if id.namespace.is_empty() {
        id.name.clone()
    } else {
        format!("{}/{}", id.namespace, id.name)
    }
}

impl UncheckedEntry {
    pub(crate) fn new(Unchecked { what, why }: &Unchecked) -> Self {
        Self {
            what: what.to_string(),
            why: why.to_string(),
        }
    }

    /// The entries for what was not checked, sorted and without repeats.
    pub(crate) fn all(unchecked: &[Unchecked]) -> Vec<Self> {
        unchecked
            .iter()
            .map(Self::new)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Groups the entries by their reason, so that each reason is printed once.
    pub(crate) fn by_reason(entries: &[Self]) -> BTreeMap<&str, Vec<&str>> {
        let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for entry in entries.iter().collect::<BTreeSet<_>>() {
            groups.entry(&entry.why).or_default().push(&entry.what);
        }
        groups
    }
}

impl Summary {
    fn of(resources: &[ResourceReport]) -> Self {
        let with = |state: State| {
            resources
                .iter()
                .filter(|resource| resource.verdict.state == state)
                .count()
        };
        let by = |basis: Basis| {
            resources
                .iter()
                .filter(|resource| resource.verdict.basis == basis)
                .count()
        };
        let headed = |headline: Headline| {
            resources
                .iter()
                .filter(|resource| resource.headline() == headline)
                .count()
        };
        Self {
            suspected: headed(Headline::Suspected),
            with_cause: headed(Headline::HasCause),
            partly_checked: headed(Headline::PartlyChecked),
            resources: resources.len(),
            drifted: with(State::Drifted),
            in_sync: with(State::InSync),
            held: with(State::Held),
            unverified: with(State::Unverified),
            childless: resources
                .iter()
                .filter(|resource| resource.verdict.is_childless)
                .count(),
            findings: resources.iter().map(|resource| resource.findings.len()).sum(),
            suspicions: resources.iter().map(|resource| resource.verdict.suspicions.len()).sum(),
            checked: BasisCounts {
                profile: by(Basis::Profile),
                twin: by(Basis::Twin),
                snapshot: by(Basis::Snapshot),
                record: by(Basis::Record),
                ownership: by(Basis::Ownership),
                nothing: by(Basis::Nothing),
            },
        }
    }
}

impl Report {
    pub(crate) fn new(
        context: &str,
        resources: Vec<ResourceReport>,
        unchecked: &[Unchecked],
        errors: &[Reason],
    ) -> Self {
        let undiagnosed: Vec<Unchecked> = resources
            .iter()
            .flat_map(|resource| resource.verdict.diagnosis.unread.clone())
            .collect();
        Self {
            undiagnosed: UncheckedEntry::all(&undiagnosed),
            api_version: "kubectl-drift/v1",
            kind: "Report",
            context: context.into(),
            time: Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            summary: Summary::of(&resources),
            resources,
            was_reached: true,
            is_incomplete: !unchecked.is_empty(),
            unchecked: UncheckedEntry::all(unchecked),
            errors: errors
                .iter()
                .map(Reason::to_string)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            config: None,
            excluded_namespaces: Vec::new(),
            contexts: Vec::new(),
            unused_rules: Vec::new(),
            unchecked_helm_releases: 0,
            commands: Vec::new(),

            to_ask: None,
            to_learn: None,
            steps: None,
            journal: None,
        }
    }

    /// The report of a run on one cluster, which could not be reached.
    pub(crate) fn of_unreachable(context: &str, error: String) -> Self {
        Self {
            errors: vec![error],
            was_reached: false,
            ..Self::new(context, Vec::new(), &[], &[])
        }
    }

    /// Merges the reports of several contexts. A context that has no report gives its error instead.
    pub(crate) fn of_contexts(parts: Vec<(String, Result<Self, String>)>) -> Self {
        let mut all = Self::new("", Vec::new(), &[], &[]);
        for (name, part) in parts {
            let part = match part {
                Ok(part) => part,
                Err(error) => {
                    all.errors.push(format!("{name}: {error}"));
                    all.contexts.push(ContextEntry {
                        name,
                        error: Some(error),
                        summary: None,
                    });
                    continue;
                }
            };
            all.resources
                .extend(part.resources.into_iter().map(|resource| ResourceReport {
                    context: name.clone(),
                    ..resource
                }));
            let placed = |entry: UncheckedEntry| UncheckedEntry {
                what: format!("{name}: {}", entry.what),
                ..entry
            };
            all.unchecked.extend(part.unchecked.into_iter().map(placed));
            all.undiagnosed.extend(part.undiagnosed.into_iter().map(placed));
            all.errors
                .extend(part.errors.iter().map(|error| format!("{name}: {error}")));
            all.commands.extend(part.commands);
            all.unchecked_helm_releases += part.unchecked_helm_releases;
            all.to_ask = all.to_ask.or(part.to_ask);
            all.to_learn = all.to_learn.or(part.to_learn);
            all.is_incomplete |= part.is_incomplete;
            all.contexts.push(ContextEntry {
                name,
                error: None,
                summary: Some(part.summary),
            });
        }
        all.summary = Summary::of(&all.resources);
        all
    }

    /// The context of one of the report's resources. Resources from files have none.
    pub(crate) fn context_of<'a>(&'a self, resource: &'a ResourceReport) -> &'a str {
        if resource.context.is_empty() {
            &self.context
        } else {
            &resource.context
        }
    }

    pub(crate) fn remark_on_releases(&self) -> Option<String> {
        let releases = count(self.unchecked_helm_releases, "Helm release");
        (self.unchecked_helm_releases > 0).then(|| format!("Not checked without --helm: {releases}."))
    }

    /// Whether every check that a source asked for has run.
    pub(crate) fn is_complete(&self) -> bool {
        self.errors.is_empty() && !self.is_incomplete
    }

    pub(crate) fn conclusion(&self, fail_on: FailOn) -> Conclusion {
        let summary = &self.summary;
        let has_drift = self.resources.iter().any(|resource| resource.fails(fail_on));
        if !self.errors.is_empty() {
            Conclusion::Error
        } else if has_drift || self.steps.iter().flatten().any(Step::is_unmet_request) {
            Conclusion::Drift
        } else if self.is_incomplete {
            Conclusion::Incomplete
        } else if summary.held + summary.unverified > 0 || self.resources.is_empty() || !self.unchecked.is_empty() {
            Conclusion::Doubtful
        } else {
            Conclusion::Clean
        }
    }
}
