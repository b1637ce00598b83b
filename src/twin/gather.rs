//! What is copied along with one resource, and whether copying it is safe at all.

use std::collections::BTreeSet;

use derive_more::Display;

use super::{family, hazards, inputs};
use crate::children::index::ChildIndex;
use crate::children::operator::is_named_in_spec;
use crate::convention::people::People;
use crate::object::Object;
use crate::object::id::Id;
use crate::object::store::Store;

#[derive(Debug, Display)]
#[display(
    "{_variant}. Its operator may act outside the cluster, where a copy would stand for the original's own data, so nothing was created"
)]
pub(crate) enum Unsafe {
    #[display("{_0} is not seen to have a workload")]
    NoWorkload(Id),
    #[display("{_0}, which the spec names, has no workload")]
    ExternalInput(Id),
    #[display("{_0} is one of the children, and has a finalizer and no workload")]
    ExternalChild(Id),
}

impl std::error::Error for Unsafe {}

pub(crate) struct Gathered {
    pub inputs: Vec<Object>,
    /// The namespaces in which the operator will put children.
    pub namespaces: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// Why the copies must not go to a scratch cluster. From a sandbox, no operator reaches anything outside.
    pub refusal: Option<Unsafe>,
}

impl Gathered {
    /// `selected` are all the resources that the user asked for.
    pub(crate) fn of(
        resource: &Object,
        selected: &[Object],
        index: &ChildIndex,
        store: &Store,
        people: &People,
    ) -> Self {
        let descendants = |object: &Object| family::descendants(std::slice::from_ref(object), index, store);
        let mut found = inputs::of(resource, index, store, people);
        let holders: Vec<Object> = found.iter().chain([resource]).cloned().collect();
        let family = family::descendants(&holders, index, store);
        let mut gathered = Self {
            inputs: Vec::new(),
            namespaces: namespaces_of(resource, &family),
            warnings: hazards::of(resource, &family).iter().map(ToString::to_string).collect(),
            refusal: hazards::external_child(&family, descendants)
                .map(|child| Unsafe::ExternalChild(child.id().clone())),
        };
        // A resource that is selected along with others may only configure them, and is then judged as an input.
        let is_only_input = selected.len() > 1
            && store
                .get(resource.id())
                .found()
                .is_some_and(|live| hazards::is_only_read(&live));
        if !is_only_input && !has_workload(resource, &holders, index, store) {
            gathered.refusal = Some(Unsafe::NoWorkload(resource.id().clone()));
        }
        for feeder in inputs::feeders(resource, &gathered.namespaces, index, store)
            .into_iter()
            .filter(hazards::is_only_read)
        {
            found.extend(
                inputs::of(&feeder, index, store, people)
                    .into_iter()
                    .filter(|input| !input.id().is_custom()),
            );
            found.push(feeder);
        }
        for input in found {
            if !input.id().is_custom()
                || hazards::is_only_read(&input)
                || hazards::runs_on_cluster(&descendants(&input))
            {
                gathered.inputs.retain(|known| known.id() != input.id());
                gathered.inputs.push(input);
            } else if inputs::is_named(&input, &holders, store) {
                gathered
                    .refusal
                    .get_or_insert(Unsafe::ExternalInput(input.id().clone()));
                gathered.inputs.push(input);
            } else {
                gathered.warnings.push(format!(
                    "{} is not copied, since its operator may act outside the cluster",
                    input.id()
                ));
            }
        }
        gathered
    }
}

/// For a resource that is only in a file, how many live resources of its kind are examined in its place.
const MAX_SIBLINGS: usize = 10;

/// A cluster-scoped resource says in its spec where its children go.
fn namespaces_of(resource: &Object, family: &[Object]) -> BTreeSet<String> {
    let named = family
        .iter()
        .map(Object::namespace)
        .filter(|namespace| resource.namespace().is_empty() && is_named_in_spec(namespace, resource));
    named
        .chain([resource.namespace()])
        .filter(|namespace| !namespace.is_empty())
        .map(String::from)
        .collect()
}

/// `holders` are the resource and its inputs. A node pool holds workloads for the cluster that its label names. For a
/// resource that is only in a file, others of its kind show what the operator does.
fn has_workload(resource: &Object, holders: &[Object], index: &ChildIndex, store: &Store) -> bool {
    let mut witnesses: Vec<Object> = holders
        .iter()
        .filter(|holder| inputs::names_by_label(holder, resource.name(), resource.id()))
        .cloned()
        .collect();
    witnesses.push(resource.clone());
    if store.get(resource.id()).is_absent() {
        let others = index.of_same_kind(resource.id()).iter().take(MAX_SIBLINGS);
        witnesses.extend(others.filter_map(|id| store.get(id).found()));
    }
    hazards::runs_on_cluster(&family::descendants(&witnesses, index, store))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::children::builder::build_index;
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    /// The refusal, or else the kinds that are copied.
    fn gathered(world: &World) -> String {
        let store = world.present_store();
        let people = People::default();
        let resource = world.objects().remove(0);
        let index = build_index(&store, &Default::default(), &people);
        let gathered = Gathered::of(&resource, std::slice::from_ref(&resource), &index, &store, &people);
        let kinds = gathered.inputs.iter().map(|input| input.id().kind.as_str());
        gathered.refusal.as_ref().map_or_else(|| kinds.collect(), name)
    }

    #[test]
    fn only_what_is_seen_to_stay_on_the_cluster_is_copied() {
        let running = || World::new().child(DEPLOYMENT);
        let named = || running().resource("spec.widgetRef.name", "shop").object(PERSON, WIDGET);
        table(
            gathered,
            [
                (running(), ""),
                (World::new().child(SERVICE), ""),
                (World::new().child(SECRET), "NoWorkload"),
                (named(), "Widget"),
                (named().set("status.arn", "a"), "ExternalInput"),
                (named().set("metadata.finalizers", "[a]"), "ExternalInput"),
                (
                    running().child(WIDGET).set("metadata.finalizers", "[a]"),
                    "ExternalChild",
                ),
                (running().object(PERSON, WIDGET).set("status.active", "true"), "Widget"),
                (running().object(PERSON, WIDGET).set("status.arn", "a"), ""),
            ],
        );
    }

    #[test]
    fn a_cluster_scoped_resource_gets_the_namespace_that_its_spec_names() {
        let resource = Object::new(yaml("{metadata: {name: platform}, spec: {controlNamespace: logs}}"));
        let family = ["logs", "operator"].map(|namespace| Object::named(&Id::new("v1", "Pod", namespace, "a")));
        assert_eq!(Vec::from_iter(namespaces_of(&resource, &family)), ["logs"]);
    }
}
