//! What Argo CD, Flux and OLM are told to leave alone or to override. Where a rule cannot be evaluated, what it may
//! cover is a suspicion.

use serde_json::Value;

use super::{argo, flux, olm};
use crate::expected::expectations::Expectations;
use crate::expected::ignore::{Covered, Rule};
use crate::object::store::Store;
use crate::object::{Id, Json, Object, Path};
use crate::source::interface::{IndexNeeded, Source, SourceContext};

/// What one entry of a list covers in one object.
type EntryReader = fn(&Value, &Object) -> Vec<Covered>;

pub(crate) struct IgnoreListSource;

impl Source for IgnoreListSource {
    fn expect(
        &self,
        resource: &Object,
        _: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        for (place, list, read) in lists_of(resource, context.store)
            .into_iter()
            .filter(|(_, list, _)| !list.is_blank())
        {
            for child in context.index()?.children(resource) {
                let Some(live) = context.store.get(&child.id).found() else {
                    continue;
                };
                let reaches = match list.as_array() {
                    Some(entries) => entries.iter().flat_map(|entry| read(entry, &live)).collect(),
                    None => vec![Covered::Part(Path::default())],
                };
                answer
                    .restraints
                    .ignore
                    .extend(reaches.into_iter().map(|reach| rule(&child.id, reach, place)));
            }
        }
        Ok(answer)
    }
}

fn rule(child: &Id, reach: Covered, place: &str) -> Rule {
    match reach {
        Covered::All(path) => Rule::for_object(child, path, format!("{place} covers it")),
        Covered::Part(path) => {
            let reason = format!("{place} may cover it, with a rule that cannot be evaluated");
            Rule {
                is_uncertain: true,
                ..Rule::for_object(child, path, reason)
            }
        }
    }
}

/// Each ignore list that applies to this resource's children, with where the list is kept and how its entries are read.
fn lists_of(resource: &Object, store: &Store) -> Vec<(&'static str, Value, EntryReader)> {
    let in_spec = |field: &'static str, read: EntryReader| {
        (
            field,
            Path::dotted(field).get(resource).cloned().unwrap_or_default(),
            read,
        )
    };
    match (resource.id().group(), resource.id().kind.as_str()) {
        ("argoproj.io", "Application") => {
            vec![
                in_spec("spec.ignoreDifferences", argo::reach),
                ("argocd-cm", argo::system_entries(resource, store), argo::reach),
            ]
        }
        ("argoproj.io", "ApplicationSet") => vec![in_spec("spec.ignoreApplicationDifferences", argo::reach)],
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => vec![in_spec("spec.ignore", flux_reach)],
        ("operators.coreos.com", "ClusterServiceVersion") => {
            vec![(
                "its Subscription's spec.config",
                olm::configs(resource, store),
                olm::reach,
            )]
        }
        _ => Vec::new(),
    }
}

fn flux_reach(entry: &Value, live: &Object) -> Vec<Covered> {
    if !flux::is_target(&entry["target"], live) {
        return Vec::new();
    }
    match entry["paths"].as_array() {
        Some(pointers) => pointers
            .iter()
            .map(|pointer| Covered::All(flux::path_of(pointer.text(), live)))
            .collect(),
        None => vec![Covered::Part(Path::default())],
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_rule_is_honoured_or_makes_a_suspicion_of_what_it_may_cover() {
        let edited = |api_version: &str, kind: &str, field: &str, rule: &str| {
            let resource = World::new().resource("apiVersion", api_version).resource("kind", kind);
            resource
                .resource(field, &format!("[{rule}]"))
                .child(DEPLOYMENT)
                .write(PERSON, IMAGE, "shop:2.0")
        };
        let argo = |rule: &str| edited("argoproj.io/v1alpha1", "Application", "spec.ignoreDifferences", rule);
        let flux = |rule: &str| edited("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "spec.ignore", rule);
        let in_argocd_cm = |data: &str| {
            argo("").object(
                PERSON,
                &CONFIG_MAP.replace("shop", "argocd-cm").replace("mode: fast", data),
            )
        };
        let subscribed = |config: &str| {
            let version = World::new()
                .resource("apiVersion", "operators.coreos.com/v1alpha1")
                .resource("kind", "ClusterServiceVersion");
            let head = "apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: a}";
            let subscription = format!("{{{head}, spec: {{config: {config}}}, status: {{installedCSV: shop}}}}");
            version
                .child(DEPLOYMENT)
                .write(PERSON, ENV, "[{name: PROXY, value: a}]")
                .object(PERSON, &subscription)
        };
        table(
            judged,
            [
                (
                    argo("{kind: Deployment, jsonPointers: [/spec/template/spec/containers/0/image]}"),
                    "Rule",
                ),
                (argo("{kind: Service, jsonPointers: [/spec]}"), "Edited: WrittenByHand"),
                (argo("{kind: '*', managedFieldsManagers: [kubectl-edit]}"), "Rule"),
                (
                    argo("{group: '*.k8s.io', kind: '*', jsonPointers: [/spec]}"),
                    "Edited: WrittenByHand",
                ),
                (
                    in_argocd_cm("resource.customizations.ignoreDifferences.apps_Deployment: 'jsonPointers: [/spec]'"),
                    "Rule",
                ),
                (
                    in_argocd_cm("resource.customizations.ignoreDifferences.all: 'jsonPointers: [/spec]'"),
                    "Rule",
                ),
                (
                    in_argocd_cm("resource.customizations.ignoreDifferences.Service: 'jsonPointers: [/spec]'"),
                    "Edited: WrittenByHand",
                ),
                (
                    in_argocd_cm(
                        r#"resource.customizations: 'apps/Deployment: {ignoreDifferences: "jsonPointers: [/spec]"}'"#,
                    ),
                    "Rule",
                ),
                (
                    edited(
                        "argoproj.io/v1alpha1",
                        "ApplicationSet",
                        "spec.ignoreApplicationDifferences",
                        "{jsonPointers: [/spec]}",
                    ),
                    "Rule",
                ),
                (subscribed("{env: [{name: PROXY, value: a}]}"), "Rule"),
                (subscribed("{env: [{name: OTHER, value: a}]}"), "Edited: WrittenByHand"),
                (
                    argo("{kind: Deployment, jqPathExpressions: ['.spec.template.spec.containers[]?.image']}"),
                    "Rule",
                ),
                (
                    argo("{kind: Deployment, jqPathExpressions: ['.spec.template.spec.containers[] | select(.a)']}"),
                    "Edited? Rule",
                ),
                (
                    argo("{kind: Deployment, jqPathExpressions: ['.metadata.labels | select(.a)']}"),
                    "Edited: WrittenByHand",
                ),
                (
                    argo("{jqPathExpressions: ['.spec.template.spec.containers[].env[] | select(.a)']}"),
                    "Edited: WrittenByHand",
                ),
                (
                    argo(r#"{jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "app")']}"#),
                    "Rule",
                ),
                (
                    argo(
                        r#"{jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "app") | .env']}"#,
                    ),
                    "Edited: WrittenByHand",
                ),
                (
                    argo(r#"{jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "b")']}"#),
                    "Edited: WrittenByHand",
                ),
                (
                    argo("{kind: Deployment, jqPathExpressions: ['.spec | select(.a)']}"),
                    "Edited? Rule",
                ),
                (flux("{paths: [/spec/template], target: {kind: Deployment}}"), "Rule"),
                (
                    flux("{paths: [/spec/template], target: {kind: Service}}"),
                    "Edited: WrittenByHand",
                ),
            ],
        );
    }
}
