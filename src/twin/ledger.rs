//! What a run has put on the scratch cluster, and so which objects the run may delete.
//!
//! The ledger is kept in a ConfigMap on that cluster, so that the next run can finish the clean-up of a killed run.

use std::collections::BTreeSet;
use std::fmt::Debug;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::guard;
use crate::convention::people::{People, is_kubernetes};
use crate::infer::text::TextKind;
use crate::object::managed_fields::OUR_MANAGER;
use crate::object::{Id, Json, Object, Path};
use crate::schema::workload;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    /// When the run began, by the scratch cluster's clock. No object that is as old as this is deleted.
    pub since: Option<Timestamp>,
    /// The namespaces and the copies. Each is listed here before it is created.
    pub created: BTreeSet<Id>,
    /// The uids of the created objects, and of the objects that were found to descend from them.
    pub uids: BTreeSet<String>,
    /// The field managers that have looked after the copies.
    pub operators: BTreeSet<String>,
}

fn makes_pods(id: &Id) -> bool {
    workload::is_workload_or_pod(id) || id.is(&["Job", "CronJob"])
}

pub(crate) fn id() -> Id {
    Id::new("v1", "ConfigMap", "kube-system", guard::NAME)
}

/// Whether the `twin` command created this object for its own use.
pub(crate) fn is_ours(object: &Object) -> bool {
    object.labels().get(guard::LABEL).is_some() && object.has_our_fields()
}

/// Whether `twin` made this object as a volume for a claim, or as a namespace in a run whose ledger has been lost.
fn is_stand_in(object: &Object) -> bool {
    object.id().is(&["PersistentVolume", "Namespace"]) && is_ours(object)
}

impl Ledger {
    /// Notes what the objects of the cluster show of the twin, before they are deleted.
    pub(crate) fn learn(&mut self, objects: &[Object]) {
        // A create may have lost the race for its name, and then the object of that name is someone else's.
        let is_created = |object: &&Object| self.created.contains(object.id()) && object.has_our_fields();
        for copy in objects
            .iter()
            .filter(|object| is_created(object) || is_stand_in(object))
        {
            self.uids.insert(copy.uid().into());
            let operators = copy.managed_fields().iter().filter(|entry| entry.manages(copy));
            self.operators.extend(operators.map(|entry| entry.manager.clone()));
        }
        let owners = Path::dotted("metadata.ownerReferences");
        for child in objects
            .iter()
            .filter(|object| object.owners().iter().any(|owner| self.uids.contains(&owner.uid)))
        {
            let writers = child.managed_fields().iter().filter(|entry| entry.owns(&owners, child));
            self.operators.extend(writers.map(|entry| entry.manager.clone()));
        }
        self.operators
            .retain(|manager| !is_kubernetes(manager) && manager != OUR_MANAGER);
        // A chain of owners may be listed in any order.
        loop {
            let namespaces: Vec<&str> = self.namespaces(objects).collect();
            let is_new =
                |object: &&Object| !self.uids.contains(object.uid()) && self.is_made_for_twin(object, &namespaces);
            let found: Vec<String> = objects
                .iter()
                .filter(is_new)
                .map(|object| object.uid().into())
                .collect();
            if found.is_empty() {
                return;
            }
            self.uids.extend(found);
        }
    }

    pub(crate) fn has(&self, object: &Object) -> bool {
        self.uids.contains(object.uid())
    }

    /// The names of the twin's namespaces among `objects`.
    pub(crate) fn namespaces<'a>(&self, objects: &'a [Object]) -> impl Iterator<Item = &'a str> {
        objects
            .iter()
            .filter(|object| object.id().is(&["Namespace"]) && self.has(object))
            .map(Object::name)
    }

    fn is_made_for_twin(&self, object: &Object, namespaces: &[&str]) -> bool {
        if namespaces.contains(&object.namespace()) {
            return true;
        }
        if object.created() <= self.since || self.since.is_none() || object.id().is(&["CustomResourceDefinition"]) {
            return false;
        }
        // An operator may run a twin's Job in its own namespace, under any name and with any owner.
        if makes_pods(object.id()) && self.is_by_operator(object) {
            return true;
        }
        if !object.owners().is_empty() {
            return object.owners().iter().all(|owner| self.uids.contains(&owner.uid));
        }
        self.is_by_operator(object) && self.is_mentioned_in(object)
    }

    /// Whether a program made this object during the run, and the object would start pods once the guard is lifted. An
    /// object that Kubernetes' own controllers made does not count, since its owner is judged instead.
    pub(crate) fn would_start_pods(&self, object: &Object, people: &People) -> bool {
        let mut writers = object.content_writers();
        self.is_new_pod_maker(object)
            && writers.any(|entry| !is_kubernetes(&entry.manager) && !people.contains(&entry.manager))
    }

    pub(crate) fn is_new_pod_maker(&self, object: &Object) -> bool {
        makes_pods(object.id()) && self.since.is_some() && object.created() > self.since
    }

    /// Whether the twin's operator created the object, and nobody else has written more than its status.
    pub(crate) fn is_by_operator(&self, object: &Object) -> bool {
        let mut writers = object
            .content_writers()
            .filter(|entry| !is_kubernetes(&entry.manager))
            .peekable();
        object.created() > self.since
            && writers.peek().is_some()
            && writers.all(|entry| self.operators.contains(&entry.manager))
    }

    /// Whether the object's name, labels or annotations mention the twin, as `shop-orders-reader` mentions the resource
    /// `orders` and the namespace `shop`.
    fn is_mentioned_in(&self, object: &Object) -> bool {
        let named = self.created.iter().filter(|id| id.is_custom() || id.is(&["Namespace"]));
        let marks: Vec<&str> = named.map(|id| &id.name).chain(&self.uids).map(String::as_str).collect();
        let places = [&object["metadata"]["name"], object.labels(), object.annotations()];
        let mut texts = places.into_iter().flat_map(Json::scalars).map(Json::text);
        texts.any(|text| marks.iter().any(|mark| places_in(text, mark)))
    }
}

fn places_in(name: &str, mark: &str) -> bool {
    crate::infer::text::places(name, mark, TextKind::Name).next().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{table, yaml};

    fn object(kind: &str, metadata: &str, manager: &str, second: u8) -> Object {
        let api_version = if kind == "Site" { "example.com/v1" } else { "v1" };
        let writers = format!("[{{manager: {manager}}}, {{manager: operator, subresource: status}}]");
        Object::new(yaml(&format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{{metadata}, managedFields: {writers}, creationTimestamp: '2027-01-01T00:00:0{second}Z'}}}}"
        )))
    }

    /// Beside a twin that began at second 1, in a namespace that `creator` made.
    fn is_deleted(creator: &str, other: &Object) -> String {
        let own = [
            object("Namespace", "name: a, uid: u-1", creator, 2),
            object("Site", "name: shop, namespace: a, uid: u-2", OUR_MANAGER, 2),
        ];
        let created = own.iter().map(|object| object.id().clone()).collect();
        let mut ledger = Ledger {
            since: "2027-01-01T00:00:01Z".parse().ok(),
            created,
            ..Ledger::default()
        };
        ledger.learn(&[std::slice::from_ref(other), &own].concat());
        ledger.has(other).to_string()
    }

    #[test]
    fn only_what_the_twin_made_is_deleted() {
        let other = |metadata: &str, manager: &str, second: u8| {
            object("Secret", &format!("uid: x, {metadata}"), manager, second)
        };
        table(
            |other| is_deleted(OUR_MANAGER, other),
            [
                (other("name: x, namespace: a", "anyone", 3), "true"),
                (other("name: shop-reader", "operator", 3), "true"),
                (other("name: shop-reader", "operator", 1), "false"),
                (other("name: shop-reader", "installer", 3), "false"),
                (other("name: workshop", "operator", 3), "false"),
                (other("name: x, ownerReferences: [{uid: u-2}]", "anyone", 3), "true"),
                (
                    other("name: x, ownerReferences: [{uid: u-2}, {uid: u-9}]", "anyone", 3),
                    "false",
                ),
            ],
        );
        assert_eq!(
            is_deleted("someone-quicker", &other("name: x, namespace: a", "anyone", 3)),
            "false"
        );
    }
}
