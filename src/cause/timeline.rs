//! What last happened to a resource: who wrote its spec, when the operator last wrote, and the last warnings.

use derive_more::Display;

use super::diagnosis::Moment;
use super::inquiry::{Inquiry, last_status_write, time_of_event};
use crate::children::operator::Operator;
use crate::convention::{refusals, spec_edits};
use crate::object::managed_fields::Entry;
use crate::object::{Explanation, Json, Object, Path};

const MAX_WARNINGS: usize = 3;

#[derive(Debug, Display)]
enum Happened {
    #[display("{_0} wrote the spec")]
    SpecWritten(String),
    #[display("the last write in the operator's name was to {_0}")]
    OperatorWrote(String),
    #[display("warning on {_0}: {_1}")]
    Warning(String, String),
}

impl Explanation for Happened {}

pub(super) fn of(inquiry: &Inquiry) -> Vec<Moment> {
    let resource = inquiry.resource;
    let mut moments = Vec::new();
    for object in inquiry.subject.workloads.iter().chain([resource]) {
        for event in inquiry
            .warnings_about(object)
            .into_iter()
            .filter(|event| !refusals::is_conflict(event["message"].text()))
        {
            let said = inquiry.quote(&format!("{}: {}", event["reason"].text(), event["message"].text()));
            let what = Happened::Warning(object.id().within(resource.namespace()), said).into();
            moments.extend(time_of_event(event).map(|time| Moment { time, what }));
        }
    }
    moments.sort_by_key(|moment| moment.time);
    moments.drain(..moments.len().saturating_sub(MAX_WARNINGS));
    moments.splice(0..0, spec_write(resource).into_iter().chain(operators_write(inquiry)));
    moments.sort_by_key(|moment| moment.time);
    moments
}

fn spec_write(resource: &Object) -> Option<Moment> {
    let edit = spec_edits::last_edit(resource);
    let spec = Path::dotted("spec");
    let writers = resource
        .managed_fields()
        .iter()
        .filter(|entry| entry.owns(&spec, resource) && (edit.is_none() || entry.time == edit));
    // Within one second, an edit comes after the write that made the spec.
    let has_made_spec = |entry: &Entry| entry.fields.at(&spec, resource).is_some_and(|fields| fields.member);
    let entry = writers.min_by_key(|entry| (entry.time, has_made_spec(entry) == edit.is_some()))?;
    Some(Moment {
        time: entry.time?,
        what: Happened::SpecWritten(entry.manager.clone()).into(),
    })
}

fn operators_write(inquiry: &Inquiry) -> Option<Moment> {
    let resource = inquiry.resource;
    let children = inquiry.subject.children.iter().filter_map(|id| inquiry.store.peek(id));
    let writes = children.filter_map(|child| {
        Some((
            Operator::last_write(&child, resource)?,
            child.id().within(resource.namespace()),
        ))
    });
    let (time, what) = writes
        .chain(last_status_write(resource).map(|time| (time, "the status".into())))
        .max()?;
    Some(Moment {
        time,
        what: Happened::OperatorWrote(what).into(),
    })
}
