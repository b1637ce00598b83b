//! Finds a workload that does not have the spec's number of replicas.
//!
//! Seen on: RabbitMQ, which refuses to scale down, and in a bug report on another operator.

use crate::convention::fields::Topic;
use crate::convention::reworked;
use crate::object::{Json, Path};
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};
use crate::source::look::spec_fields::SpecField;
use crate::source::look::targets::{self, Peers, Target};
use crate::source::look::tie::{self, Anchors};

pub(crate) fn compare(family: &Family, fields: &[SpecField], seen: &mut Observations) {
    let counts: Vec<&SpecField> = fields
        .iter()
        .filter(|field| field.meaning.topic == Topic::Replicas)
        .collect();
    if counts.is_empty()
        || family
            .ids()
            .any(|id| id.kind.contains("Autoscaler") || id.kind.starts_with("Scaled"))
    {
        return;
    }
    let workloads = targets::of(counts[0], family);
    let bare_pods = family.ids().filter(|id| id.is(&["Pod"])).count() as i64;
    let path = Path::dotted("spec.replicas");
    for (field, own) in tie::by_field(&counts, &tie::all(&counts, &workloads, &Anchors::of(fields))) {
        let wanted = &field.meaning.value;
        let live: Vec<i64> = own.iter().map(|one| replicas(one.target)).collect();
        // The pods may be spread over several workloads, have a workload each, or have none.
        let totals = [live.iter().sum(), live.len() as i64, bare_pods];
        if live.len() > 1 && totals.contains(&wanted.int()) {
            seen.compared.push(field.from.clone());
            continue;
        }
        let unexplained = own.iter().filter(|one| {
            one.ties
                .iter()
                .all(|tie| tie.field.meaning.value != replicas(one.target))
        });
        let mut differing: Vec<&Target> = unexplained.map(|one| one.target).collect();
        let mut signal = Signal::SameShape;
        if live.contains(&wanted.int()) {
            let peers = Peers::of(
                own.iter()
                    .map(|one| one.target)
                    .filter(|target| *wanted == replicas(target)),
            );
            differing.retain(|target| peers.include(target));
            signal = Signal::PeersFollowed;
        } else {
            tie::keep_best(&mut differing, |target| target.object.id().is(&["StatefulSet"]));
            if differing.len() != 1 {
                continue;
            }
        }
        seen.compared.push(field.from.clone());
        for target in differing {
            let rework = reworked::value(&path, wanted, &target.json()["replicas"]);
            seen.value(
                &target.object,
                path.clone(),
                wanted.clone(),
                &field.from,
                rework.map_or(signal.clone(), Signal::Reworked),
            );
        }
    }
}

fn replicas(workload: &Target) -> i64 {
    workload.json()["replicas"].int()
}
