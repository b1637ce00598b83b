//! The objects that an operator reads beside a resource, and without which it would build something else.
//!
//! Example: the ConfigMap that `spec.configRef` names, and a node pool whose label names the resource.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::children::index::ChildIndex;
use crate::children::operator::{Operator, is_input};
use crate::convention::people::People;
use crate::convention::tasks;
use crate::convention::words::words;
use crate::object::id::is_valid_name;
use crate::object::kinds::Kind;
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::{Id, Json, Object};

/// Built-in kinds that a spec names by their name alone.
pub(crate) const NAMED_KINDS: [&str; 3] = ["ConfigMap", "Secret", "ServiceAccount"];

/// The cluster puts objects with these names into every namespace.
const ALWAYS_THERE: [&str; 3] = ["default", "kube-root-ca.crt", "openshift-service-ca.crt"];

/// The part of an API group that one project's kinds and labels share: `strimzi.io` for `kafka.strimzi.io`.
pub(crate) fn domain(group: &str) -> &str {
    match group.rmatch_indices('.').nth(1) {
        Some((at, _)) if !group.ends_with("k8s.io") => &group[at + 1..],
        _ => group,
    }
}

/// Whether the key of a label or an annotation belongs to the resource's operator.
pub(crate) fn is_operators_key(key: &str, resource: &Id) -> bool {
    key.split_once('/')
        .is_some_and(|(prefix, _)| domain(prefix) == domain(resource.group()))
}

/// The resource's inputs, and their inputs in turn.
pub(crate) fn of(resource: &Object, index: &ChildIndex, store: &Store, people: &People) -> Vec<Object> {
    let mut found = vec![resource.clone()];
    let mut next = 0;
    while let Some(holder) = found.get(next).cloned() {
        next += 1;
        if !holder.id().is_custom() {
            continue;
        }
        for id in named_by(&holder, store)
            .into_iter()
            .chain(tied_by_label(&holder, store, people))
        {
            if found.iter().all(|known| !known.id().is_same(&id))
                && let Some(object) = store.get(&id).found()
                && !found.iter().any(|known| is_made_for(&object, known, index, people))
            {
                found.push(object);
            }
        }
    }
    found.split_off(1)
}

/// Whether the operator made `object` for the resource. The twin's operator makes such an object anew.
fn is_made_for(object: &Object, resource: &Object, index: &ChildIndex, people: &People) -> bool {
    let is_linked = index.children(resource).iter().any(|child| child.id == *object.id());
    is_linked
        && !is_input(
            object,
            resource,
            Operator::find(object, resource, object).as_ref(),
            people,
        )
}

/// Whether `kind` is a custom kind of the resource's own operator. A task such as a restore does not count, since a
/// copy of it would be carried out again.
fn is_related(kind: &Kind, resource: &Id) -> bool {
    let id = Id::new(&kind.api_version, &kind.kind, "", "");
    let is_task = tasks::is_one_off(&id) || tasks::may_be_one_off(&id);
    kind.is_custom() && domain(kind.group()) == domain(resource.group()) && !is_task
}

fn is_named_kind(kind: &Kind) -> bool {
    kind.api_version == "v1" && NAMED_KINDS.contains(&kind.kind.as_str())
}

/// A word in a spec that may be an object's name, with what stands beside it.
struct Mention<'a> {
    name: &'a str,
    namespace: &'a str,
    /// The kind that the spec gives beside the name, or empty.
    kind: &'a str,
    /// The keys that lead to the word, run together in lower case.
    place: String,
}

fn collect<'a>(value: &'a Value, place: &str, home: &'a str, found: &mut Vec<Mention<'a>>) {
    if let Some(name) = value.as_str() {
        found.push(Mention {
            name,
            namespace: home,
            kind: "",
            place: place.into(),
        });
    }
    for item in value.items() {
        collect(item, place, home, found);
    }
    for (key, inner) in value.entries() {
        match inner.as_str() {
            Some(name) if key == "name" || key == "secretName" => {
                let namespace = value["namespace"]
                    .as_str()
                    .filter(|namespace| is_valid_name(namespace))
                    .unwrap_or(home);
                found.push(Mention {
                    name,
                    namespace,
                    kind: value["kind"].text(),
                    place: place.into(),
                });
            }
            _ => collect(inner, &(place.to_owned() + &key.to_lowercase()), home, found),
        }
    }
}

impl Mention<'_> {
    /// A custom kind is meant only if the spec says so, as `issuerRef` and `clusterName` do.
    fn may_be_of(&self, kind: &Kind, holder: &Id) -> bool {
        if !self.kind.is_empty() {
            return self.kind == kind.kind && (is_named_kind(kind) || is_related(kind, holder));
        }
        let is_said = words(&kind.kind)
            .last()
            .is_some_and(|word| self.place.contains(word.as_str()));
        is_named_kind(kind) || (is_related(kind, holder) && is_said)
    }
}

fn named_by(holder: &Object, store: &Store) -> BTreeSet<Id> {
    let mut mentions = Vec::new();
    let mut ids = BTreeSet::new();
    collect(&holder["spec"], "", holder.namespace(), &mut mentions);
    mentions.retain(|mention| is_valid_name(mention.name) && !ALWAYS_THERE.contains(&mention.name));
    for kind in store.catalog.stored() {
        for mention in mentions.iter().filter(|mention| mention.may_be_of(kind, holder.id())) {
            let namespace = if kind.namespaced { mention.namespace } else { "" };
            if kind.namespaced && namespace.is_empty() {
                continue;
            }
            // Most words are not names of objects, and one list of metadata shows that without a request for each word.
            let id = Id::new(&kind.api_version, &kind.kind, namespace, mention.name);
            if store.is_listed(kind, &id) {
                ids.insert(id);
            }
        }
    }
    ids
}

/// Whether one of the `holders` names this input in its spec, so that the operator cannot do without it.
pub(crate) fn is_named(input: &Object, holders: &[Object], store: &Store) -> bool {
    holders
        .iter()
        .any(|holder| holder.id().is_custom() && named_by(holder, store).contains(input.id()))
}

/// The operator's other resources in these namespaces that have no children. They may feed `resource` without naming
/// it, as the flows of a logging system do.
pub(crate) fn feeders(
    resource: &Object,
    namespaces: &BTreeSet<String>,
    index: &ChildIndex,
    store: &Store,
) -> Vec<Object> {
    let id = resource.id();
    let mut found = Vec::new();
    for kind in store
        .catalog
        .stored()
        .filter(|kind| kind.namespaced && kind.kind != id.kind && is_related(kind, id))
    {
        for namespace in namespaces {
            found.extend(
                store
                    .select(&kind.api_version, &kind.kind, namespace, &Selector::default())
                    .unwrap_or_default(),
            );
        }
    }
    found.retain(|other| other.owners().is_empty() && !index.has_kind_children(other.id()));
    found
}

pub(crate) fn names_by_label(object: &Object, name: &str, resource: &Id) -> bool {
    object
        .labels()
        .entries()
        .any(|(key, value)| value == name && is_operators_key(key, resource))
}

/// The objects that name `holder` in one of the operator's own labels, or that `holder` names in such a label.
fn tied_by_label(holder: &Object, store: &Store, people: &People) -> Vec<Id> {
    let id = holder.id();
    let mut ids = Vec::new();
    if id.namespace.is_empty() {
        return ids;
    }
    let own_labels = holder.labels().entries().filter(|(key, _)| is_operators_key(key, id));
    let named: BTreeSet<&str> = own_labels.map(|(_, value)| value.text()).collect();
    for kind in store
        .catalog
        .stored()
        .filter(|kind| kind.namespaced && kind.kind != id.kind && (is_named_kind(kind) || is_related(kind, id)))
    {
        for object in store.metadata_of(kind, &id.namespace, &id.name).into_iter().flatten() {
            let is_by_hand = object
                .managed_fields()
                .iter()
                .all(|entry| people.contains(&entry.manager));
            if names_by_label(&object, &id.name, id) && (kind.is_custom() || is_by_hand) {
                ids.push(object.id().clone());
            }
        }
        let others = named
            .iter()
            .map(|name| Id::new(&kind.api_version, &kind.kind, &id.namespace, name));
        ids.extend(others.filter(|other| kind.is_custom() && store.is_listed(kind, other)));
    }
    ids
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::children::builder::build_index;
    use crate::testing::samples::*;
    use crate::testing::*;

    fn inputs(world: &World) -> String {
        let store = world.present_store();
        let people = People::default();
        let found = of(
            &world.objects()[0],
            &build_index(&store, &Default::default(), &people),
            &store,
            &people,
        );
        found
            .iter()
            .map(|input| input.id().kind.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn what_a_spec_names_or_a_label_ties_is_an_input() {
        let with = |spec: &str| World::new().resource("spec", spec);
        let pool = |kind: &str, key: &str| {
            format!(
                "{{apiVersion: example.com/v1, kind: {kind}, metadata: {{name: pool, labels: {{{key}: shop}}}}, spec: {{login: shop}}}}"
            )
        };
        table(
            inputs,
            [
                (with("{login: shop}").object(PERSON, SECRET), "Secret"),
                (with("{login: shop}").child(SECRET), ""),
                (
                    with("{login: {name: shop, namespace: other}}").object(PERSON, SECRET),
                    "",
                ),
                (
                    with("{login: {name: shop, kind: ConfigMap}}")
                        .object(PERSON, SECRET)
                        .object(PERSON, CONFIG_MAP),
                    "ConfigMap",
                ),
                (with("{widgetRef: {name: shop}}").object(PERSON, WIDGET), "Widget"),
                (with("{title: shop}").object(PERSON, WIDGET), ""),
                (
                    with("{}")
                        .object(PERSON, &pool("Widget", "example.com/site"))
                        .object(PERSON, SECRET),
                    "Widget Secret",
                ),
                (with("{}").object(PERSON, &pool("Widget", "app")), ""),
                (with("{}").object(PERSON, &pool("Restore", "example.com/site")), ""),
            ],
        );
    }
}
