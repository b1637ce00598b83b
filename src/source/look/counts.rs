//! Compares the numbers of replicas and the schedules in a spec with its workloads.

use super::family::Family;
use super::lead::{Evidence, Lead, Leads, Strength};
use super::slots::{self, Slot};
use super::wishes::{Topic, Wish};
use super::{fields, pairing};
use crate::object::{Json, Path};

pub(crate) fn compare_replicas(family: &Family, wishes: &[Wish], leads: &mut Leads) {
    if family.ids().any(|id| id.kind.contains("Autoscaler") || id.kind.starts_with("Scaled")) {
        return;
    }
    for wish in wishes.iter().filter(|wish| wish.topic == Topic::Replicas) {
        let slots = slots::of(wish, family);
        let mut named = pairing::named(wish, wishes, &slots);
        if named.is_empty() {
            named = slots.iter().filter(|slot| fields::does_rest_agree(wish, wishes, slot, family)).collect();
        }
        let counts: Vec<i64> = named.iter().map(|slot| slot.json()["replicas"].int()).collect();
        let wanted = wish.value.int();
        // The pods may be spread over several workloads, have one each, or have none.
        let totals = [counts.iter().sum(), counts.len() as i64, slots::bare_pods(family).len() as i64];
        if counts.contains(&wanted) || (counts.len() != 1 && totals.contains(&wanted)) {
            leads.compared.push(wish.from.clone());
            continue;
        }
        let is_someone_elses = |slot: &Slot| {
            pairing::rivals(wish, wishes)
                .any(|other| other.value == slot.json()["replicas"] && other.section.is_general())
        };
        named.retain(|slot| !is_someone_elses(slot));
        pairing::keep_best(&mut named, |slot| slot.object.id().is(&["StatefulSet"]));
        if named.iter().all(|slot| slot.role == named[0].role) {
            let strength =
                if wish.is_exact && named.len() == 1 { Strength::IfSpecHasChanged } else { Strength::IfSpecIsNewer };
            for slot in named {
                let path = Path::dotted("spec.replicas");
                leads.all.push(Lead::value(
                    &slot.object,
                    path,
                    wish.value.clone(),
                    &wish.from,
                    Evidence::SameShape,
                    strength,
                ));
                leads.compared.push(wish.from.clone());
            }
        }
    }
}

/// A CronJob whose schedule is none of the spec's has either missed a change, or should be gone.
pub(crate) fn compare_schedules(family: &Family, wishes: &[Wish], leads: &mut Leads) {
    let schedules: Vec<&Wish> = wishes.iter().filter(|wish| wish.topic == Topic::Schedule).collect();
    let Some(first) = schedules.first() else { return };
    let jobs = slots::of(first, family);
    let has = |job: &Slot, wish: &Wish| job.json()["schedule"].text().ends_with(wish.value.text());
    let unmet: Vec<&Wish> = schedules.iter().copied().filter(|wish| !jobs.iter().any(|job| has(job, wish))).collect();
    for job in jobs.iter().filter(|job| !schedules.iter().any(|wish| has(job, wish))) {
        let by_name = unmet.iter().find(|wish| !pairing::named(wish, wishes, std::slice::from_ref(job)).is_empty());
        leads.all.push(match by_name.or(unmet.first()) {
            Some(wish) => {
                let path = Path::dotted("spec.schedule");
                Lead::value(
                    &job.object,
                    path,
                    wish.value.clone(),
                    &wish.from,
                    Evidence::SameShape,
                    Strength::IfSpecHasChanged,
                )
            }
            None => Lead::unwanted(
                &job.object,
                Some(&first.from.parent()),
                Evidence::ScheduleNotInSpec,
                Strength::IfSpecIsNewer,
            ),
        });
    }
    if !jobs.is_empty() {
        leads.compared.extend(schedules.iter().map(|wish| wish.from.clone()));
    }
}
