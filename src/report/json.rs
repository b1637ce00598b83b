//! A resource and a finding as JSON. These fields are an interface: one may be added, and none changed or removed.

use serde::{Serialize, Serializer};

use super::commands;
use super::model::ResourceReport;
use crate::cause::diagnosis::{Cause, Moment};
use crate::check::finding::{Detail, Earlier, Finding, Severity, Suspicion, Type};
use crate::check::verdict::{Preview, State, TracedChange};
use crate::convention::health::Health;
use crate::expected::excuse::Ignored;
use crate::expected::expectations::Basis;
use crate::mask::Shown;
use crate::object::{Id, Path, Reason};
use crate::repair::assessment::ReportedFinding;
use crate::repair::policy::{Fix, Repair};

#[derive(Serialize)]
struct ResourceJson<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    context: &'a str,
    #[serde(flatten)]
    id: &'a Id,
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    health: Option<Health>,
    basis: Basis,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    profiles: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    compared: &'a [Path],
    #[serde(rename = "notCompared", skip_serializing_if = "<[_]>::is_empty")]
    not_compared: &'a [Path],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    childless: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    changes: &'a [TracedChange],
    #[serde(skip_serializing_if = "Option::is_none")]
    operator: Option<OperatorJson<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    causes: &'a [Cause],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    timeline: &'a [Moment],
    findings: &'a [ReportedFinding],
    suspicions: &'a [Suspicion],
    #[serde(skip_serializing_if = "Option::is_none")]
    preview: Option<&'a Preview>,
    ignored: &'a [Ignored],
    notes: Vec<&'a Reason>,
}

#[derive(Serialize)]
struct OperatorJson<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
}

impl Serialize for ResourceReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let verdict = &self.verdict;
        let json = ResourceJson {
            context: &self.context,
            id: &verdict.id,
            state: verdict.state,
            health: verdict.health,
            suspicions: &verdict.suspicions,
            basis: verdict.basis,
            profiles: &verdict.profiles,
            compared: &verdict.compared,
            not_compared: &verdict.not_compared,
            childless: verdict.is_childless,
            changes: &verdict.changes,
            findings: &self.findings,
            preview: verdict.preview.as_ref(),
            ignored: &verdict.ignored,
            notes: verdict.notes.iter().chain(&verdict.diagnosis.remark).collect(),
            operator: verdict.diagnosis.operator.as_ref().map(|id| OperatorJson {
                kind: &id.kind,
                namespace: &id.namespace,
                name: &id.name,
            }),
            causes: &verdict.diagnosis.causes,
            timeline: &verdict.diagnosis.timeline,
        };
        json.serialize(serializer)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingJson<'a> {
    id: String,
    severity: Severity,
    #[serde(rename = "type")]
    kind: Type,
    object: &'a Id,
    #[serde(skip_serializing_if = "Path::is_empty")]
    path: &'a Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    live: Option<&'a Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    desired: Option<&'a Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier: Option<&'a Earlier>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    from: &'a [Path],
    #[serde(skip_serializing_if = "Option::is_none")]
    manager: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_write: Option<jiff::Timestamp>,
    cause: &'a Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<&'a Reason>,
    repair: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    repair_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    only: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_suggested: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pods: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    finalizers: &'a [String],
}

impl Serialize for ReportedFinding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            finding,
            fix,
            unadvised,
        } = self;
        let repair_note = match fix {
            Fix::Automatic(_) => None,
            Fix::OptIn(_, gate) => Some(gate.risk.to_string()),
            Fix::Refused(refusal) => Some(refusal.to_string()),
        };
        let json = FindingJson {
            repair: fix.repair().map_or("none", word_for),
            repair_note,
            only: fix.gate().map(ToString::to_string),
            not_suggested: unadvised.as_ref().map(ToString::to_string),
            ..FindingJson::new(finding)
        };
        json.serialize(serializer)
    }
}

impl Serialize for Suspicion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FindingJson {
            repair_note: Some(self.doubt.to_string()),
            only: commands::to_confirm(self),
            ..FindingJson::new(&self.finding)
        }
        .serialize(serializer)
    }
}

impl<'a> FindingJson<'a> {
    /// The JSON of a finding, without its repair.
    fn new(finding: &'a Finding) -> Self {
        let mut json = Self {
            id: finding.id(),
            severity: finding.severity,
            kind: finding.kind,
            object: &finding.object,
            path: &finding.path,
            live: finding.live.as_ref(),
            desired: finding.desired.as_ref(),
            earlier: None,
            redacted: finding.is_redacted(),
            from: &finding.from,
            manager: finding.manager.as_deref(),
            last_write: finding.last_write,
            cause: &finding.cause,
            evidence: finding.evidence.as_ref(),
            repair: "none",
            repair_note: None,
            only: None,
            not_suggested: None,
            pods: &[],
            condition: None,
            finalizers: &[],
        };
        match &finding.detail {
            Detail::None => {}
            Detail::Earlier(earlier) => json.earlier = Some(earlier),
            Detail::Pods(pods) => json.pods = pods,
            Detail::Condition(condition) => json.condition = Some(condition),
            Detail::Finalizers(finalizers) => json.finalizers = finalizers,
        }
        json
    }
}

fn word_for(repair: &Repair) -> &'static str {
    match repair {
        Repair::InPlace => "in-place",
        Repair::Create => "create",
        Repair::Recreate => "recreate",
        Repair::RestartPods => "restart-pods",
        Repair::Nudge => "nudge",
        Repair::Prune => "prune",
        Repair::ReleaseStatus(_) => "release-status",
        Repair::RemoveFinalizers(_) => "remove-finalizer",
    }
}
