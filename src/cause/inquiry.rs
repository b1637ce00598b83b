//! What a cause may look at.

use jiff::Timestamp;

use super::memory::Warnings;
use crate::convention::conditions::observed_generation;
use crate::convention::health::{self, Health};
use crate::mask::Masker;
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::{Id, Json, Object};
use crate::operator::install::{Install, Operators};
use crate::operator::log::Log;
use crate::schema::workload;

/// A quote is cut to this many bytes.
const MAX_QUOTE: usize = 400;

/// A resource, and what the checks have made of it.
pub(crate) struct Subject<'a> {
    pub resource: &'a Object,
    pub children: &'a [Id],
    /// The workloads and the bare pods among its descendants.
    pub workloads: &'a [Object],
    /// Whether it has a finding or a suspicion.
    pub has_drift: bool,
    /// Whether resources like it have no children by nature.
    pub is_childless: bool,
    /// The workloads whose pod template has a finding or a suspicion.
    pub with_wrong_template: Vec<&'a Id>,
    pub masker: &'a Masker,
}

pub(super) struct Inquiry<'a> {
    pub subject: &'a Subject<'a>,
    pub resource: &'a Object,
    pub store: &'a Store,
    pub operators: &'a Operators,
    /// The installs that can see the resource, each with its logs.
    pub serving: Vec<(&'a Install, &'a [Log])>,
    /// Whether the log of an install in `serving` could not be read.
    pub lacks_log: bool,
    pub warnings: Option<&'a Warnings>,
    /// Whether anything is seen to be wrong. A resource that was merely named has no symptom.
    pub has_symptom: bool,
    /// Whether the operator should have written a status or a child by now, and has not.
    pub is_untouched: bool,
    /// The server's time or, for files, the latest time that they show.
    pub now: Timestamp,
}

impl Inquiry<'_> {
    pub(super) fn seconds_since(&self, time: Timestamp) -> i64 {
        self.now.as_second() - time.as_second()
    }

    /// Text from the cluster, masked and on one line.
    pub(super) fn quote(&self, text: &str) -> String {
        let flat = self
            .subject
            .masker
            .message(text)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        // An error says what was being done at its start, and what went wrong at its end.
        if flat.len() <= MAX_QUOTE {
            return flat;
        }
        let head = flat.floor_char_boundary(MAX_QUOTE / 2);
        let tail = flat.ceil_char_boundary(flat.len() - MAX_QUOTE / 2);
        format!("{} ... {}", &flat[..head], &flat[tail..])
    }

    /// The warnings about an object, oldest first, without those about an earlier object of its name.
    pub(super) fn warnings_about(&self, object: &Object) -> Vec<&Object> {
        let all = self
            .warnings
            .and_then(|warnings| warnings.get(&(object.id().kind.clone(), object.name().into())));
        let mut own: Vec<&Object> = all.into_iter().flatten().collect();
        own.retain(|event| {
            event["involvedObject"]["uid"]
                .as_str()
                .is_none_or(|uid| uid == object.uid())
        });
        own.sort_by_key(|event| time_of_event(event));
        own
    }

    pub(super) fn pods_of(&self, object: &Object) -> Vec<Object> {
        let own = Some(Selector::of(&object["spec"]["selector"]))
            .filter(|selector| object.id().is_custom() && !selector.is_empty());
        let selector = workload::pod_selector(object).or(own);
        let pods = selector.and_then(|selector| self.store.select("v1", "Pod", object.namespace(), &selector).ok());
        pods.into_iter().flatten().filter(|pod| !pod.is_terminating()).collect()
    }

    /// Whether the status says that the operator has seen the present spec, and that all is well.
    pub(super) fn is_settled(&self) -> bool {
        let holders = [&self.resource["status"]].into_iter().chain(self.resource.conditions());
        holders.filter_map(observed_generation).max() == Some(self.resource.generation())
            && health::of(self.resource) <= Some(Health::Healthy)
    }

    /// Whether the status shows that the operator has not seen the present spec.
    pub(super) fn lags(&self) -> bool {
        self.is_untouched
            || observed_generation(&self.resource["status"]).is_some_and(|seen| seen < self.resource.generation())
    }
}

pub(super) fn time_of_event(event: &Object) -> Option<Timestamp> {
    [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
    ]
    .iter()
    .find_map(|time| time.time())
    .or(event.created())
}

/// When anyone last wrote the object, apart from its status.
pub(super) fn last_write(object: &Object) -> Option<Timestamp> {
    object.content_writers().filter_map(|entry| entry.time).max()
}

pub(super) fn last_status_write(object: &Object) -> Option<Timestamp> {
    object
        .managed_fields()
        .iter()
        .filter(|entry| entry.is_on_status())
        .filter_map(|entry| entry.time)
        .max()
}
