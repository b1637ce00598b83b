//! Finds a Service that selects no workload, which is what a deleted workload leaves behind.
//!
//! Seen on: Oracle's ORDS and LREST, the Logging operator, and in a bug report on another operator.

use std::collections::HashMap;

use derive_more::Display;
use serde_json::Value;

use super::mentioned::MayNeverHaveExisted;
use crate::convention::fields::Topic;
use crate::convention::roles;
use crate::expected::claim::{Claim, Statement};
use crate::expected::excuse::Certainty;
use crate::object::selector::Selector;
use crate::object::{Explanation, Json, Object};
use crate::schema::progress::{self, Progress};
use crate::source::look::family::Family;
use crate::source::look::spec_fields::SpecField;

#[derive(Debug, Display)]
#[display("{_0} selects pods that no workload makes")]
struct SelectsNothing(String);

impl Explanation for SelectsNothing {}

pub(crate) fn find(family: &Family, fields: &[SpecField]) -> Vec<Claim> {
    let is_scaled_down = fields
        .iter()
        .any(|field| field.meaning.topic == Topic::Replicas && field.meaning.value == 0);
    let has_idle_workload = family.templates.is_empty() && family.ids().any(|id| id.is(&["ReplicaSet", "Job", "Pod"]));
    // An operator may take a Service out of use while it rolls a workload.
    let is_rolling = family
        .workloads()
        .into_iter()
        .any(|object| progress::of(object) == Progress::UnderWay);
    // The Services are asked for before the workloads have arrived, so that both are read at once.
    family
        .ids()
        .filter(|id| id.is(&["Service"]))
        .for_each(|id| family.store.ask_for(id));
    if family.has_gaps || is_rolling || is_scaled_down || has_idle_workload {
        return Vec::new();
    }
    let labels = PodLabels::of(family);
    let mut claims = Vec::new();
    for service in family
        .of_kind("Service")
        .iter()
        .filter(|service| selects_nothing(service, &labels, family))
    {
        let evidence = SelectsNothing(service.id().within(family.resource.namespace()));
        claims.push(Claim::guess(
            service.id().clone(),
            Statement::WorkloadMissing,
            evidence,
            Certainty::suspected(MayNeverHaveExisted),
        ));
    }
    claims
}

/// The labels of each pod template, by each key and value among them.
struct PodLabels<'a>(HashMap<&'a str, HashMap<String, Vec<&'a Value>>>);

impl<'a> PodLabels<'a> {
    fn of(family: &'a Family) -> Self {
        let mut index = Self(HashMap::new());
        for labels in family
            .templates
            .iter()
            .map(|template| &template.json()["metadata"]["labels"])
        {
            for (key, value) in labels.entries() {
                index
                    .0
                    .entry(key)
                    .or_default()
                    .entry(value.plain())
                    .or_default()
                    .push(labels);
            }
        }
        index
    }

    fn having(&self, (key, value): (&str, &str)) -> &[&'a Value] {
        self.0
            .get(key)
            .and_then(|values| values.get(value))
            .map_or(&[], Vec::as_slice)
    }

    fn any_matches(&self, selector: &Selector) -> bool {
        let fewest = selector
            .required_labels()
            .into_iter()
            .map(|label| self.having(label))
            .min_by_key(|all| all.len());
        fewest.is_some_and(|all| all.iter().any(|labels| selector.matches(labels)))
    }
}

fn selects_nothing(service: &Object, labels: &PodLabels, family: &Family) -> bool {
    let mut fixed = service["spec"]["selector"].as_object().cloned().unwrap_or_default();
    fixed.retain(|key, value| !roles::is_moving(key, value.text(), family.resource.name()));
    // A key that no template has is put on the pods later, as a role is.
    fixed.retain(|key, _| family.templates.is_empty() || labels.0.contains_key(key.as_str()));
    let selector = Selector::of(&fixed.into());
    if selector.is_empty() || labels.any_matches(&selector) {
        return false;
    }
    let pods = family.store.select_ids("v1", "Pod", service.namespace(), &selector);
    pods.map_or(family.store.is_from_files(), |pods| pods.is_empty())
}
