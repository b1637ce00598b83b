//! What Argo CD, Flux and OLM are told to leave alone or to override. A rule that cannot be evaluated holds each child
//! that it may cover.

use super::{argo, olm};
use derive_more::Display;
use serde_json::Value;

use super::flux;
use crate::expected::expectations::Expectations;
use crate::expected::hold::Hold;
use crate::expected::ignore::Rule;
use crate::object::store::Store;
use crate::object::{Explanation, Json, Object, Path};
use crate::source::interface::{IndexNeeded, Source, SourceContext};
use crate::source::ownership::undescribed;

#[derive(Debug, Display)]
#[display("{_0} may cover it, with a rule that cannot be evaluated")]
struct RuleNotUnderstood(&'static str);

impl Explanation for RuleNotUnderstood {}

/// The paths that one entry of a list covers in one object. `None` if that cannot be told.
type Reader = fn(&Value, &Object) -> Option<Vec<Path>>;

pub(crate) struct IgnoreListSource;

impl Source for IgnoreListSource {
    fn expect(
        &self,
        resource: &Object,
        _: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        for (place, list, read) in lists_of(resource, context.store).into_iter().filter(|(_, list, _)| !list.is_blank())
        {
            for child in context.index()?.children(resource) {
                let Some(live) = context.store.get(&child.id).found() else { continue };
                let paths: Option<Vec<Vec<Path>>> =
                    list.as_array().and_then(|entries| entries.iter().map(|entry| read(entry, &live)).collect());
                if let Some(paths) = paths {
                    let rules = paths
                        .concat()
                        .into_iter()
                        .map(|path| Rule::for_object(&child.id, path, format!("{place} covers it")));
                    answer.restraints.ignore.extend(rules);
                } else if !answer.knows(&child.id) {
                    let mut held = undescribed(&child.id);
                    held.hold = Some(Hold::Stated(RuleNotUnderstood(place).into()));
                    answer.children.push(held);
                }
            }
        }
        Ok(answer)
    }
}

/// Each list that is for this resource's children, with where it is kept and how its entries are read.
fn lists_of(resource: &Object, store: &Store) -> Vec<(&'static str, Value, Reader)> {
    let in_spec = |field: &'static str, read: Reader| {
        (field, Path::dotted(field).get(resource).cloned().unwrap_or_default(), read)
    };
    match (resource.id().group(), resource.id().kind.as_str()) {
        ("argoproj.io", "Application") => {
            vec![
                in_spec("spec.ignoreDifferences", argo::paths),
                ("argocd-cm", argo::system_entries(resource, store), argo::paths),
            ]
        }
        ("argoproj.io", "ApplicationSet") => vec![in_spec("spec.ignoreApplicationDifferences", argo::paths)],
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => vec![in_spec("spec.ignore", flux_paths)],
        ("operators.coreos.com", "ClusterServiceVersion") => {
            vec![("its Subscription's spec.config", olm::configs(resource, store), olm::paths)]
        }
        _ => Vec::new(),
    }
}

fn flux_paths(entry: &Value, live: &Object) -> Option<Vec<Path>> {
    if !flux::is_target(&entry["target"], live) {
        return Some(Vec::new());
    }
    Some(entry["paths"].as_array()?.iter().map(|pointer| flux::path_of(pointer.text(), live)).collect())
}

#[cfg(test)]
mod tests {
    use crate::testing::{samples::*, views::*, *};

    #[test]
    fn a_rule_is_honoured_or_holds_what_it_may_cover() {
        let edited = |api_version: &str, kind: &str, field: &str, rule: &str| {
            let resource = World::new().resource("apiVersion", api_version).resource("kind", kind);
            resource.resource(field, &format!("[{rule}]")).child(DEPLOYMENT).write(PERSON, IMAGE, "shop:2.0")
        };
        let argo = |rule: &str| edited("argoproj.io/v1alpha1", "Application", "spec.ignoreDifferences", rule);
        let flux = |rule: &str| edited("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "spec.ignore", rule);
        let in_argocd_cm =
            |data: &str| argo("").object(PERSON, &CONFIG_MAP.replace("shop", "argocd-cm").replace("mode: fast", data));
        let subscribed = |config: &str| {
            let version = World::new()
                .resource("apiVersion", "operators.coreos.com/v1alpha1")
                .resource("kind", "ClusterServiceVersion");
            let head = "apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: a}";
            let subscription = format!("{{{head}, spec: {{config: {config}}}, status: {{installedCSV: shop}}}}");
            version.child(DEPLOYMENT).write(PERSON, ENV, "[{name: PROXY, value: a}]").object(PERSON, &subscription)
        };
        let outcome = |world: &World| {
            let hold = world.assess().checked.children[0].hold().map(|hold| format!("{hold:?}"));
            hold.unwrap_or_else(|| judged(world))
        };
        table(
            outcome,
            [
                (argo("{kind: Deployment, jsonPointers: [/spec/template/spec/containers/0/image]}"), "Rule"),
                (argo("{kind: Service, jsonPointers: [/spec]}"), "Edited: WrittenByHand"),
                (argo("{kind: '*', managedFieldsManagers: [kubectl-edit]}"), "Rule"),
                (argo("{group: '*.k8s.io', kind: '*', jsonPointers: [/spec]}"), "Edited: WrittenByHand"),
                (
                    in_argocd_cm("resource.customizations.ignoreDifferences.apps_Deployment: 'jsonPointers: [/spec]'"),
                    "Rule",
                ),
                (in_argocd_cm("resource.customizations.ignoreDifferences.all: 'jsonPointers: [/spec]'"), "Rule"),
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
                (argo("{kind: Deployment, jqPathExpressions: ['.spec.template.spec.containers[]?.image']}"), "Rule"),
                (
                    argo("{kind: Deployment, jqPathExpressions: ['.spec.template.spec.containers[] | select(.a)']}"),
                    "Rule",
                ),
                (
                    argo("{kind: Deployment, jqPathExpressions: ['.metadata.labels | select(.a)']}"),
                    "Edited: WrittenByHand",
                ),
                (
                    argo("{jqPathExpressions: ['.spec.template.spec.containers[].env[] | select(.a)']}"),
                    "Edited: WrittenByHand",
                ),
                (argo(r#"{jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "app")']}"#), "Rule"),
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
                    r#"Stated(RuleNotUnderstood("spec.ignoreDifferences"))"#,
                ),
                (flux("{paths: [/spec/template], target: {kind: Deployment}}"), "Rule"),
                (flux("{paths: [/spec/template], target: {kind: Service}}"), "Edited: WrittenByHand"),
            ],
        );
    }
}
