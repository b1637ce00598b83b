//! Replicas that an autoscaler has set.

use super::reasons::{Doubt, NotDrift};
use super::trial::Trial;
use crate::children::writers::Role;
use crate::convention::people;
use crate::diff::subject::Context;
use crate::expected::excuse::Excuse;
use crate::object::selector::Selector;
use crate::object::unread::Unread;
use crate::object::{Id, Object};
/// The name of the HorizontalPodAutoscaler that targets this object.
pub(crate) fn autoscaler_of(id: &Id, context: &Context) -> Result<Option<String>, Unread> {
    let scalers = context.store.select(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        &id.namespace,
        &Selector::default(),
    )?;
    Ok(scalers
        .iter()
        .find(|scaler| scales(scaler, id))
        .map(|scaler| scaler.name().into()))
}

fn scales(autoscaler: &Object, id: &Id) -> bool {
    let target = &autoscaler["spec"]["scaleTargetRef"];
    target["kind"] == id.kind && target["name"] == id.name
}

pub(super) fn by_autoscaler(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    let context = trial.subject.context;
    // A custom kind may keep its replicas in any field, but the scale subresource can write no other field.
    let scaler = case
        .writer
        .filter(|writer| writer.entry.subresource == "scale")
        .map(|writer| writer.entry.manager.clone());
    if matches!(case.role(), Some(Role::Person | Role::Operator)) || (scaler.is_none() && !case.is_replicas()) {
        return None;
    }
    if let Some(manager) = &scaler
        && (people::is_kubernetes(manager) || people::is_autoscaler(manager))
    {
        return Some(Excuse::routine(NotDrift::ScaledByController(manager.clone())));
    }
    match (autoscaler_of(case.live.id(), context), scaler) {
        (Ok(Some(name)), _) => Some(Excuse::routine(NotDrift::Autoscaled(name))),
        (_, Some(manager)) => Some(Excuse::suspected(Doubt::PersonOrController(manager))),
        (Err(_), None) if !context.store.is_from_files() => Some(Excuse::suspected(Doubt::AutoscalersUnread)),
        (_, None) => None,
    }
}
