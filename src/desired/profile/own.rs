//! The keys of a profile that are about the resource itself, and not about its children.

use anyhow::Result;
use serde_json::json;

use super::Hold;
use super::reader::Reader;
use super::scope::{Scope, Stop};
use super::template::Template;
use crate::desired::origin::Origin;
use crate::desired::{Own, Write};
use crate::files::located::Node;
use crate::object::Path;

const WRITES: [(&str, Write); 3] =
    [("nudge", Write::Nudge), ("status", Write::Status), ("finalizer", Write::Finalizer)];

#[derive(Debug)]
pub struct OwnTemplates {
    status: Option<Template>,
    observed: Option<Hold>,
    stale_conditions: Vec<(String, Hold)>,
    outdated_crd: Vec<(Path, Hold)>,
    /// No kind of write means all of them.
    forbid: Vec<(Option<Write>, Hold)>,
    notes: Vec<(Template, Template)>,
}

impl OwnTemplates {
    pub fn parse(reader: &Reader, profile: &Node) -> Result<Self> {
        let stale = |node: &Node| {
            let hold = reader.hold(node, "a stale condition", "type when reason")?;
            Ok((reader.required_string(node, "a stale condition", "type")?, hold))
        };
        let outdated = |node: &Node| {
            let hold = reader.hold(node, "outdatedCrd", "path when reason")?;
            reader.required(node, "outdatedCrd", "path")?;
            Ok((reader.parsed(node, "path", str::parse)?.unwrap_or_default(), hold))
        };
        let forbid = |node: &Node| {
            Ok((reader.choice(node, "write", &WRITES)?, reader.hold(node, "forbid", "write when reason")?))
        };
        let note = |node: &Node| {
            reader.keys(node, "a note", "when text")?;
            Ok((
                reader.condition(reader.required(node, "a note", "when")?, "when")?,
                reader.template(reader.required(node, "a note", "text")?)?,
            ))
        };
        profile.get("status").map(|status| reader.pairs(status, "status")).transpose()?;
        Ok(Self {
            status: reader.optional_template(profile, "status")?,
            observed: profile.get("observed").map(|node| reader.hold(node, "observed", "when reason")).transpose()?,
            stale_conditions: reader.list(profile, "staleConditions")?.iter().map(stale).collect::<Result<_>>()?,
            outdated_crd: reader.list(profile, "outdatedCrd")?.iter().map(outdated).collect::<Result<_>>()?,
            forbid: reader.list(profile, "forbid")?.iter().map(forbid).collect::<Result<_>>()?,
            notes: reader.list(profile, "notes")?.iter().map(note).collect::<Result<_>>()?,
        })
    }

    /// A rule that cannot be evaluated forbids its write.
    pub fn render_forbidden(&self, scope: &mut Scope, own: &mut Own) {
        for (write, hold) in &self.forbid {
            let reason = scope.reason(hold).unwrap_or_else(|stop| match stop {
                Stop::Mistake(message) => Some(message),
                Stop::Unknown(unchecked) => {
                    Some(format!("whether that is safe depends on {}: {}", unchecked.what, unchecked.why))
                }
            });
            let writes =
                WRITES.iter().map(|(_, known)| *known).filter(|known| write.is_none_or(|write| write == *known));
            own.forbidden.extend(writes.filter_map(|write| Some((write, reason.clone()?))));
        }
    }

    /// Says whether the CRD is outdated.
    pub fn render_outdated_crd(&self, scope: &mut Scope, own: &mut Own) -> Result<bool, Stop> {
        for (path, hold) in &self.outdated_crd {
            if let Some(reason) =
                scope.reason(hold)?.filter(|_| own.outdated_crd.iter().all(|(known, _)| known != path))
            {
                own.outdated_crd.push((path.clone(), reason));
            }
        }
        Ok(!own.outdated_crd.is_empty())
    }

    pub fn render(&self, scope: &mut Scope, own: &mut Own) -> Result<(), Stop> {
        if let Some(Hold { when, reason }) = self.observed.as_ref().filter(|_| own.unobserved.is_none()) {
            // If it cannot be evaluated, the general check that it replaces must not run either.
            own.unobserved = Some(None);
            own.unobserved = Some((!scope.condition(when)?).then(|| scope.remark(reason)).transpose()?);
        }
        if let Some((Some(status), origin)) = self.status.as_ref().map(|status| status.render(scope)).transpose()? {
            own.statuses.push((
                json!({"status": status}),
                Origin { fields: [("status".to_owned(), origin)].into(), ..Origin::default() },
            ));
        }
        for (when, text) in &self.notes {
            own.notes.extend(scope.condition(when)?.then(|| scope.remark(text)).transpose()?);
        }
        let conditions = scope.resource["status"]["conditions"].as_array().into_iter().flatten();
        for (kind, hold) in self
            .stale_conditions
            .iter()
            .filter(|(kind, _)| conditions.clone().any(|condition| condition["type"] == *kind))
        {
            own.stale_conditions.extend(scope.reason(hold)?.map(|reason| (kind.clone(), reason)));
        }
        Ok(())
    }
}
