//! Finds a CronJob that has none of the spec's schedules, where one of those schedules is in no CronJob.
//!
//! No capture has this yet. A schedule is Kubernetes' own type, and its form sets it apart from any other value.

use std::collections::HashSet;

use crate::convention::fields::Topic;
use crate::object::{Json, Path};
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};
use crate::source::look::spec_fields::SpecField;
use crate::source::look::targets::{self, Target};
use crate::source::look::tie::{self, Anchors};

pub(crate) fn compare(family: &Family, fields: &[SpecField], seen: &mut Observations) {
    let mut unmet: Vec<&SpecField> = fields
        .iter()
        .filter(|field| field.meaning.topic == Topic::Schedule)
        .collect();
    let Some(first) = unmet.first() else { return };
    let mut jobs = targets::of(first, family);
    let wanted: HashSet<&str> = unmet.iter().map(|field| field.text()).collect();
    let live: HashSet<String> = jobs.iter().map(|job| schedule_of(job).into()).collect();
    seen.compared.extend(
        unmet
            .iter()
            .filter(|field| live.contains(field.text()))
            .map(|field| field.from.clone()),
    );
    unmet.retain(|field| !live.contains(field.text()));
    jobs.retain(|job| !wanted.contains(schedule_of(job)));
    for tied in tie::all(&unmet, &jobs, &Anchors::of(fields)) {
        let field = if unmet.len() == 1 && jobs.len() == 1 {
            Some(unmet[0])
        } else {
            tied.best().next()
        };
        if let Some(field) = field {
            seen.compared.push(field.from.clone());
            seen.value(
                &tied.target.object,
                Path::dotted("spec.schedule"),
                field.meaning.value.clone(),
                &field.from,
                Signal::SameShape,
            );
        }
    }
}

/// The schedule without a time zone, which an operator may put before it.
fn schedule_of(job: &Target) -> &str {
    let schedule = job.json()["schedule"].text();
    match schedule.split_once(' ') {
        Some((zone, rest)) if zone.contains("TZ=") => rest,
        _ => schedule,
    }
}
