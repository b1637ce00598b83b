//! A mutating webhook or policy leaves no trace: its writes are recorded as the operator's. So a difference in an
//! object that a webhook or policy matches is only suspected, until a dry run has shown what becomes of the desired
//! value.
//!
//! Example: the operator sends `shop:1`, and a webhook stores `mirror.example/shop:1`.

use serde_json::Value;

use super::reasons::Doubt;
use super::trial::Trial;
use crate::children::writers::Role;
use crate::convention::spec_edits;
use crate::diff::admission::Admitted;
use crate::expected::excuse::{Case, Excuse, Excuses};
use crate::object::Object;
use crate::object::id::Id;
use crate::object::image::Image;
use crate::object::json::Json;
use crate::object::selector::Selector;
use crate::object::store::Store;

const GROUP: &str = "admissionregistration.k8s.io";

pub(super) fn perhaps_rewritten(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    let context = trial.subject.context;
    // A source that was recorded on this cluster already has the values as admission left them.
    let is_open = !trial.is_doubted
        && trial.grounds.level().knows_present_spec()
        && matches!(case.role(), None | Some(Role::Operator))
        && case.difference.live.is_some()
        && !is_older_release(case)
        && !context
            .rewrites
            .was_tried(&Admitted::Child(case.live.id().clone()), case.difference);
    if !is_open {
        return None;
    }
    let mutator = matching(case.live, &*trial.grounds.provenance.excuses, context.store)?;
    Some(Excuse::NeedsDryRun(Doubt::MayBeRewritten(mutator.within("")).into()))
}

/// Whether the live image has another tag than the desired image, and the spec has changed since the operator last
/// wrote the field.
fn is_older_release(case: &Case) -> bool {
    let Case {
        difference,
        live,
        resource,
        ..
    } = case;
    let tag =
        |image: &Option<Value>| Some(Image::parse(image.as_ref()?.text()).tag.to_owned()).filter(|tag| !tag.is_empty());

    let written = live
        .managed_fields()
        .iter()
        .filter(|entry| entry.owns(&difference.path, live))
        .filter_map(|entry| entry.time)
        .max();
    difference.path.last_field() == "image"
        && case.depends_on_spec()
        && tag(&difference.live)
            .zip(tag(&difference.desired))
            .is_some_and(|(now, wanted)| now != wanted)
        && spec_edits::last_edit(resource) > written
}

/// The first webhook configuration or policy that may change this object, and that the source has not allowed for.
fn matching(object: &Object, source: &dyn Excuses, store: &Store) -> Option<Id> {
    let configurations = all("MutatingWebhookConfiguration", store);
    let by_webhook = configurations.iter().find(|configuration| {
        configuration["webhooks"]
            .items()
            .iter()
            .filter(|webhook| !source.has_passed(configuration.name(), webhook["name"].text()))
            .any(|webhook| matches(&webhook["rules"], webhook, object, store))
    });
    let policies = all("MutatingAdmissionPolicy", store);
    let by_policy = policies.iter().find(|policy| {
        let constraints = &policy["spec"]["matchConstraints"];
        matches(&constraints["resourceRules"], constraints, object, store) && is_bound(policy, object, store)
    });
    by_webhook.or(by_policy).map(|mutator| mutator.id().clone())
}

fn all(kind: &str, store: &Store) -> Vec<Object> {
    let Some(served) = store.catalog.in_group(GROUP, kind) else {
        return Vec::new();
    };
    store
        .select(&served.api_version, kind, "", &Selector::default())
        .unwrap_or_default()
}

fn is_bound(policy: &Object, object: &Object, store: &Store) -> bool {
    all("MutatingAdmissionPolicyBinding", store).iter().any(|binding| {
        binding["spec"]["policyName"] == policy.name() && selects(&binding["spec"]["matchResources"], object, store)
    })
}

/// Whether a webhook or policy applies to `object`. `selectors` holds its object selector and its namespace selector. A
/// CEL condition is assumed to be met.
fn matches(rules: &Value, selectors: &Value, object: &Object, store: &Store) -> bool {
    let id = object.id();
    let Some(kind) = store.catalog.in_group(id.group(), &id.kind) else {
        return false;
    };
    rules
        .items()
        .iter()
        .any(|rule| is_for_writes_to(rule, id.group(), &kind.plural))
        && selects(selectors, object, store)
}

fn is_for_writes_to(rule: &Value, group: &str, plural: &str) -> bool {
    let has = |list: &Value, words: &[&str]| {
        list.items()
            .iter()
            .any(|item| item == "*" || words.contains(&item.text()))
    };
    has(&rule["apiGroups"], &[group])
        && has(&rule["resources"], &[plural, "*/*"])
        && has(&rule["operations"], &["CREATE", "UPDATE"])
}

/// A namespace that cannot be read is taken to match.
fn selects(selectors: &Value, object: &Object, store: &Store) -> bool {
    if !Selector::of(&selectors["objectSelector"]).matches(object.labels()) {
        return false;
    }
    let wanted = Selector::of(&selectors["namespaceSelector"]);
    if wanted.is_empty() || object.namespace().is_empty() {
        return true;
    }
    store
        .get(&Id::new("v1", "Namespace", "", object.namespace()))
        .found()
        .is_none_or(|namespace| wanted.matches(namespace.labels()))
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_value_that_a_webhook_may_have_rewritten_is_only_suspected() {
        let with_webhook = |world: World, resource: &str, selector: &str| {
            let rules = format!("[{{apiGroups: [apps], resources: [{resource}], operations: [CREATE]}}]");
            let head = "apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration";
            world.object(
                "installer",
                &format!(
                    "{{{head}, metadata: {{name: a}}, webhooks: [{{rules: {rules}, objectSelector: {selector}}}]}}"
                ),
            )
        };
        let mirrored = |writer: &str| World::with(DEPLOYMENT).write(writer, IMAGE, "mirror/shop:1.0");
        let upgraded =
            World::with(DEPLOYMENT)
                .tie(IMAGE, "image", "a")
                .write_resource(PERSON, "spec.image", "shop:2.0");
        table(
            judged,
            [
                (
                    with_webhook(mirrored(OPERATOR), "deployments", "{}"),
                    "Changed? MayBeRewritten",
                ),
                (
                    with_webhook(mirrored(OPERATOR), "daemonsets", "{}"),
                    "Changed: OperatorDiffers",
                ),
                (
                    with_webhook(mirrored(OPERATOR), "deployments", "{matchLabels: {a: b}}"),
                    "Changed: OperatorDiffers",
                ),
                (
                    with_webhook(mirrored(PERSON), "deployments", "{}"),
                    "Changed: ChangedByHand",
                ),
                (with_webhook(upgraded, "deployments", "{}"), "Changed: NotFollowed"),
            ],
        );
    }
}
