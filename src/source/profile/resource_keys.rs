//! The keys of a profile that are about the resource itself, and not about its children.

use anyhow::Result;
use derive_more::Display;
use serde_json::json;

use super::definition::{ResourceTemplates, WhenReason};
use super::reader::Reader;
use super::replay;
use super::scope::{Scope, Stop};
use super::template::Filler;
use crate::expected::expectations::{Expectations, Observed};
use crate::expected::limits::ResourceWrite;
use crate::expected::origin::Origin;
use crate::files::located::Located;
use crate::object::unread::Unchecked;
use crate::object::{Explanation, Reason};

const WRITES: [(&str, ResourceWrite); 3] = [
    ("nudge", ResourceWrite::Nudge),
    ("status", ResourceWrite::Status),
    ("finalizer", ResourceWrite::Finalizer),
];

#[derive(Debug, Display)]
#[display("whether that is safe depends on {}: {}", _0.what, _0.why)]
struct SafetyUnknown(Unchecked);

impl Explanation for SafetyUnknown {}

impl ResourceTemplates {
    pub(crate) fn parse(reader: &Reader, profile: &Located) -> Result<Self> {
        if let Some(status) = profile.get("status") {
            reader.pairs(status, "status")?;
        }
        let mut keys = Self {
            status: reader.optional_template(profile, "status")?.map(Into::into),
            observed: profile
                .get("observed")
                .map(|node| reader.when_reason(node, "observed", "when reason"))
                .transpose()?,
            stale_conditions: Vec::new(),
            outdated_crd: Vec::new(),
            forbid: Vec::new(),
            notes: Vec::new(),
        };
        for node in reader.list(profile, "staleConditions")? {
            let rule = reader.when_reason(node, "a stale condition", "type when reason")?;
            keys.stale_conditions
                .push((reader.required_string(node, "a stale condition", "type")?, rule));
        }
        for node in reader.list(profile, "outdatedCrd")? {
            let rule = reader.when_reason(node, "outdatedCrd", "path when reason")?;
            reader.required(node, "outdatedCrd", "path")?;
            keys.outdated_crd
                .push((reader.parsed(node, "path", str::parse)?.unwrap_or_default(), rule));
        }
        for node in reader.list(profile, "forbid")? {
            let write = reader.choice(node, "write", &WRITES)?;
            keys.forbid
                .push((write, reader.when_reason(node, "forbid", "write when reason")?));
        }
        for node in reader.list(profile, "notes")? {
            reader.keys(node, "a note", "when text")?;
            let when = reader.condition(reader.required(node, "a note", "when")?, "when")?;
            keys.notes.push(WhenReason {
                when,
                reason: reader.template(reader.required(node, "a note", "text")?)?,
            });
        }
        Ok(keys)
    }

    /// A rule that cannot be evaluated forbids its write.
    pub(crate) fn render_forbidden(&self, scope: &mut Scope, answer: &mut Expectations) {
        for (only, rule) in &self.forbid {
            let reason: Reason = match scope.reason(rule) {
                Ok(None) => continue,
                Ok(Some(reason)) => reason.into(),
                Err(Stop::Mistake(mistake)) => (*mistake).into(),
                Err(Stop::Unknown(unchecked)) => SafetyUnknown(*unchecked).into(),
            };
            for (_, write) in WRITES {
                if only.is_none_or(|only| only == write) {
                    answer.restraints.forbidden.push((write, reason.clone()));
                }
            }
        }
    }

    pub(crate) fn render_outdated_crd(&self, scope: &mut Scope, answer: &mut Expectations) -> Result<(), Stop> {
        let outdated = &mut answer.resource.outdated_crd;
        for (path, rule) in &self.outdated_crd {
            if let Some(reason) = scope.reason(rule)?
                && outdated.iter().all(|(known, _)| known != path)
            {
                outdated.push((path.clone(), reason.into()));
            }
        }
        Ok(())
    }

    pub(crate) fn render(&self, scope: &mut Scope, answer: &mut Expectations) -> Result<(), Stop> {
        if let Some(WhenReason { when, reason }) = &self.observed
            && matches!(answer.resource.observed, Observed::UseGeneration)
        {
            // If `observed` cannot be evaluated, the general check that it replaces must not run either.
            answer.resource.observed = Observed::Yes;
            if !scope.condition(when)? {
                answer.resource.observed = Observed::No(scope.remark(reason)?.into());
            }
        }
        if let Some(template) = &self.status
            && let (Some(status), origin) = replay::render(template, scope)?
        {
            let origin = Origin {
                fields: [("status".to_owned(), Box::new(Origin::clone(&origin)))].into(),
                ..Origin::default()
            };
            answer.resource.statuses.push((json!({"status": status}), origin));
        }
        for note in &self.notes {
            if let Some(text) = scope.reason(note)? {
                answer.note(text);
            }
        }
        for (kind, rule) in &self.stale_conditions {
            if scope
                .resource
                .conditions()
                .iter()
                .any(|condition| condition["type"] == *kind)
                && let Some(reason) = scope.reason(rule)?
            {
                answer.resource.stale_conditions.push((kind.clone(), reason.into()));
            }
        }
        Ok(())
    }
}
