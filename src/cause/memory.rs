//! Keeps what many resources share, so that an operator is looked up, and its log is read, once in a run.

use std::collections::HashMap;
use std::sync::Arc;

use crate::object::answers::Answers;
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::unread::Unread;
use crate::object::{Id, Json, Object};
use crate::operator::install::{Install, Operators};
use crate::operator::log::Log;

/// A namespace's warnings, by the kind and name of the object that each is about.
pub(super) type Warnings = HashMap<(String, String), Vec<Object>>;

/// A repair reads its resource again before each write, and goes on with what its plan knew of the operator.
#[derive(Default)]
pub(crate) struct Memory {
    operators: Answers<Operators>,
    logs: Answers<Result<Vec<Log>, Unread>>,
    warnings: Answers<Result<Warnings, Unread>>,
    statuses: Answers<Statuses>,
}

/// How many resources of a kind are looked at, to see whether its operator writes a status.
const SAMPLE: usize = 32;

/// How many of a sample of a kind's resources have a status, and how many have none.
pub(super) struct Statuses {
    pub written: usize,
    pub blank: usize,
}

impl Memory {
    pub(super) fn operators(&self, resource: &Id, store: &Store) -> Arc<Operators> {
        self.operators
            .get(format!("{}.{}", resource.kind, resource.group()), store, |store| {
                Operators::read(resource, store)
            })
    }

    pub(super) fn logs(&self, install: &Install, store: &Store) -> Arc<Result<Vec<Log>, Unread>> {
        // Until the pods have been read there is nothing to remember.
        self.logs
            .get(format!("{} {}", install.id(), install.pods.len()), store, |store| {
                install.read_logs(store)
            })
    }

    /// The sample is of one namespace, or of all if `namespace` is empty.
    pub(super) fn statuses(&self, resource: &Id, namespace: &str, store: &Store) -> Arc<Statuses> {
        self.statuses.get(
            format!("{} {} {namespace}", resource.kind, resource.api_version),
            store,
            |store| {
                let ids = store
                    .select_ids(&resource.api_version, &resource.kind, namespace, &Selector::default())
                    .unwrap_or_default();
                let sample = ids
                    .iter()
                    .step_by(ids.len().div_ceil(SAMPLE).max(1))
                    .filter_map(|id| store.get(id).found());
                let (blank, written): (Vec<Object>, Vec<Object>) =
                    sample.partition(|other| other["status"].is_all_blank());
                Statuses {
                    written: written.len(),
                    blank: blank.len(),
                }
            },
        )
    }

    /// The Events of a cluster-scoped object are in the namespace `default`.
    pub(super) fn warnings(&self, namespace: &str, store: &Store) -> Arc<Result<Warnings, Unread>> {
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        self.warnings.get(namespace.into(), store, |store| {
            let mut warnings = Warnings::new();
            for event in store.select_where("Event", namespace, "type", "Warning")? {
                let about = &event["involvedObject"];
                warnings
                    .entry((about["kind"].plain(), about["name"].plain()))
                    .or_default()
                    .push(event);
            }
            Ok(warnings)
        })
    }
}
