//! What a GitOps resource says to leave alone: an Argo CD Application's `spec.ignoreDifferences`, and a Flux
//! Kustomization's `spec.ignore`. A rule that cannot be evaluated holds each child that it may cover.

use derive_more::Display;
use serde_json::Value;

use super::flux;
use crate::expected::expectations::Expectations;
use crate::expected::hold::Hold;
use crate::expected::ignore::Rule;
use crate::object::managed_fields::FieldSet;
use crate::object::{Explanation, Json, Object, Path, Segment};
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
        let (field, read): (&str, Reader) = match (resource.id().group(), resource.id().kind.as_str()) {
            ("argoproj.io", "Application") => ("spec.ignoreDifferences", argo_paths),
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => ("spec.ignore", flux_paths),
            _ => return Ok(answer),
        };
        let Some(list) = Path::dotted(field).get(resource).filter(|list| !list.is_blank()) else { return Ok(answer) };
        for child in context.index()?.children(resource) {
            let Some(live) = context.store.get(&child.id).found() else { continue };
            let lists: Option<Vec<Vec<Path>>> =
                list.as_array().and_then(|entries| entries.iter().map(|entry| read(entry, &live)).collect());
            match lists {
                Some(lists) => answer.restraints.ignore.extend(
                    lists
                        .concat()
                        .into_iter()
                        .map(|path| Rule::for_object(&child.id, path, format!("{field} covers it"))),
                ),
                None => {
                    let mut held = undescribed(&child.id);
                    held.hold = Some(Hold::Stated(RuleNotUnderstood(field).into()));
                    answer.children.push(held);
                }
            }
        }
        Ok(answer)
    }
}

fn flux_paths(entry: &Value, live: &Object) -> Option<Vec<Path>> {
    if !flux::is_target(&entry["target"], live) {
        return Some(Vec::new());
    }
    Some(entry["paths"].as_array()?.iter().map(|pointer| flux::path_of(pointer.text(), live)).collect())
}

/// <https://argo-cd.readthedocs.io/en/stable/user-guide/diffing/>
fn argo_paths(entry: &Value, live: &Object) -> Option<Vec<Path>> {
    let id = live.id();
    let fits = |field: &str, actual: &str| {
        entry[field].is_blank() || entry[field] == actual || entry[field].text().contains('*')
    };
    if !(fits("group", id.group())
        && fits("kind", &id.kind)
        && fits("name", &id.name)
        && fits("namespace", &id.namespace))
    {
        return Some(Vec::new());
    }
    let mut paths: Vec<Path> =
        entry["jsonPointers"].items().iter().map(|pointer| flux::path_of(pointer.text(), live)).collect();
    for writer in live.managed_fields() {
        if entry["managedFieldsManagers"].items().iter().any(|manager| *manager == writer.manager) {
            paths.extend(writer.fields.sole_paths(&FieldSet::default(), live));
        }
    }
    for expression in entry["jqPathExpressions"].items() {
        paths.push(plain_jq_path(expression.text())?);
    }
    Some(paths)
}

/// A jq expression that only names fields and all items, as `.webhooks[]?.clientConfig.caBundle` does.
fn plain_jq_path(expression: &str) -> Option<Path> {
    let mut path = Path::default();
    for part in expression.trim().strip_prefix('.')?.split('.') {
        let part = part.trim_end_matches('?');
        let name = part.trim_end_matches("[]");
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return None;
        }
        path = if name == part { path.field(name) } else { path.field(name).join(Segment::Any) };
    }
    Some(path)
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
                (argo("{kind: Deployment, jqPathExpressions: ['.spec.template.spec.containers[]?.image']}"), "Rule"),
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
