//! What has happened in the sandbox, from the API server's audit log: each object as it was last written, what the
//! operator has read, and which of its writes were refused.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::storage;
use crate::convention::health;
use crate::object::kinds::{Catalog, Kind};
use crate::object::{Id, Json, Object};

/// An object that the operator has rewritten this often is in a loop, and its writes no longer count as work.
const MAX_REWRITES: usize = 30;

/// A read that found nothing, or a list. A list has no name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    pub group: String,
    pub plural: String,
    pub namespace: String,
    pub name: String,
}

/// A write by the operator that the server refused. The message is not masked.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub verb: String,
    pub target: Read,
    pub message: String,
    pub is_invalid: bool,
}

#[derive(Default)]
pub(crate) struct Audit {
    /// By their keys in etcd. They lack their managedFields.
    pub objects: BTreeMap<String, Object>,
    /// How many writes have changed something, and how many reads were new.
    pub changes: u64,
    /// Whether the operator has created anything in its present piece of work.
    pub has_operator_created: bool,
    /// Whether it has sent any write in that time, with or without effect.
    pub has_operator_written: bool,
    pub reads: BTreeSet<Read>,
    /// The refusals that no later write to the same object has made good, by the object's key.
    pub refusals: BTreeMap<String, Refusal>,
    rewrites: HashMap<String, usize>,
    /// What the operator has read in its present piece of work.
    asked: BTreeSet<Read>,
}

impl Audit {
    /// Marks the start of a piece of the operator's work.
    pub(crate) fn begin(&mut self) {
        self.has_operator_created = false;
        self.has_operator_written = false;
        self.asked.clear();
        self.refusals.clear();
        self.rewrites.clear();
    }

    /// Takes in one line of the log.
    pub(crate) fn record(&mut self, line: &str) {
        let Ok(mut event) = serde_json::from_str::<Value>(line) else {
            return;
        };
        if event["objectRef"].is_null() {
            return;
        }
        let response = event["responseObject"].take();
        let target = target_of(&event, &response);
        let code = event["responseStatus"]["code"].int();
        let is_for_object = event["objectRef"]["subresource"].is_null();
        if ["get", "list", "watch"].contains(&event["verb"].text()) {
            // An operator that reads something for the first time is at work. One that polls is not.
            self.changes += u64::from(self.asked.insert(target.clone()));
        } else {
            self.has_operator_written |= is_by_operator(&event);
        }
        match event["verb"].text() {
            "get" if code == 404 => drop(self.reads.insert(target)),
            // An informer for one object lists by that object's name.
            "list" | "watch" if code < 300 => drop(self.reads.insert(target)),
            "get" | "list" | "watch" => {}
            _ if event["requestURI"].text().contains("dryRun=") => {}
            _ if code < 300 => self.record_write(&event, &target, response),
            // A conflict and an object that is gone are part of any controller's day.
            verb if is_by_operator(&event) && is_for_object && matches!(code, 400 | 403 | 422 | 500) => {
                let refusal = Refusal {
                    verb: verb.into(),
                    message: response["message"].plain(),
                    is_invalid: code == 422,
                    target,
                };
                self.refusals.insert(refusal.target.key(), refusal);
            }
            _ => {}
        }
    }

    fn record_write(&mut self, event: &Value, target: &Read, response: Value) {
        let key = target.key();
        let verb = event["verb"].text();
        let subresource = event["objectRef"]["subresource"].text();
        if is_by_operator(event) && subresource.is_empty() {
            // An invalid update stays refused when another write goes through, unless the object is made anew.
            if verb == "create" || self.refusals.get(&key).is_some_and(|refusal| !refusal.is_invalid) {
                self.refusals.remove(&key);
            }
            self.has_operator_created |= verb == "create";
        }
        if verb == "deletecollection" {
            for item in response["items"].items() {
                self.objects.remove(&format!("{key}{}", Id::of(item).name));
            }
            self.changes += response["items"].items().len() as u64;
            return;
        }
        let written = Object::new(response);
        if is_gone(verb, &written) {
            self.objects.remove(&key);
            self.changes += 1;
            return;
        }
        // The answer to a token's request, a scaling or an eviction is not the object itself.
        if !["", "status"].contains(&subresource) || written.id().kind == "PartialObjectMetadata" {
            return;
        }
        let earlier = self.objects.insert(key.clone(), written.clone());
        if earlier.is_some_and(|earlier| !is_progress(&earlier, &written, subresource)) {
            return;
        }
        let rewrites = self.rewrites.entry(key).or_default();
        *rewrites += usize::from(is_by_operator(event));
        self.changes += u64::from(*rewrites <= MAX_REWRITES);
    }

    /// Whether the operator has begun to watch this kind.
    pub(crate) fn has_listed(&self, group: &str, plural: &str) -> bool {
        let mut lists = self.reads.iter().filter(|read| read.name.is_empty());
        lists.any(|read| read.group == group && read.plural == plural)
    }

    pub(crate) fn keys_of(&self, is_wanted: impl Fn(&Object) -> bool) -> Vec<String> {
        let wanted = self.objects.iter().filter(|(_, object)| is_wanted(object));
        wanted.map(|(key, _)| key.clone()).collect()
    }

    /// The keys of the objects that `is_doomed` picks, and of all that those or the `dead` uids own. Their uids are
    /// added to `dead`.
    pub(crate) fn with_dependents(
        &self,
        is_doomed: impl Fn(&Object) -> bool,
        dead: &mut HashSet<String>,
    ) -> Vec<String> {
        loop {
            let known = dead.len();
            let mut keys = Vec::new();
            for (key, object) in &self.objects {
                if is_doomed(object) || object.owners().iter().any(|owner| dead.contains(&owner.uid)) {
                    dead.insert(object.uid().into());
                    keys.push(key.clone());
                }
            }
            if dead.len() == known {
                return keys;
            }
        }
    }

    /// Forgets objects that are taken out of etcd directly, which the log does not show. Returns those objects.
    pub(crate) fn forget(&mut self, keys: &[String]) -> Vec<Object> {
        keys.iter().filter_map(|key| self.objects.remove(key)).collect()
    }
}

impl Read {
    pub(crate) fn kind<'a>(&self, catalog: &'a Catalog) -> Option<&'a Kind> {
        let mut kinds = catalog.stored();
        kinds.find(|kind| kind.group() == self.group && kind.plural == self.plural)
    }

    pub(crate) fn id(&self, catalog: &Catalog) -> Id {
        match self.kind(catalog) {
            Some(kind) => Id::new(&kind.api_version, &kind.kind, &self.namespace, &self.name),
            None => Id::new("", &self.plural, &self.namespace, &self.name),
        }
    }

    pub(crate) fn key(&self) -> String {
        storage::key(&self.group, &self.plural, &self.namespace, &self.name)
    }
}

fn target_of(event: &Value, response: &Value) -> Read {
    let reference = &event["objectRef"];
    let plural = reference["resource"].text();
    // The server gives a Namespace itself as its own namespace.
    let namespace = if plural == "namespaces" {
        ""
    } else {
        reference["namespace"].text()
    };
    let generated_name = response["metadata"]["name"].text();
    Read {
        group: reference["apiGroup"].text().into(),
        plural: plural.into(),
        namespace: namespace.into(),
        name: reference["name"].as_str().unwrap_or(generated_name).into(),
    }
}

fn is_by_operator(event: &Value) -> bool {
    event["user"]["username"].text().starts_with("system:serviceaccount:")
}

fn is_gone(verb: &str, written: &Object) -> bool {
    if written.is_terminating() {
        written.finalizers().is_empty() && written["metadata"]["deletionGracePeriodSeconds"].int() == 0
    } else {
        verb == "delete"
    }
}

/// A write that leaves the resourceVersion alone changed nothing. Many operators put the time into a status at every
/// turn, so a custom resource's status counts only when it says something new of the resource's state.
fn is_progress(earlier: &Object, written: &Object, subresource: &str) -> bool {
    if subresource == "status" && written.id().is_custom() {
        return state_of(earlier) != state_of(written);
    }
    earlier.resource_version() != written.resource_version()
}

fn state_of(resource: &Object) -> Vec<&str> {
    let phases = health::phases(resource).into_iter().map(|(_, phase)| phase);
    let conditions = resource.conditions().iter();
    let parts = conditions.flat_map(|condition| ["type", "status", "reason"].map(|part| condition[part].text()));
    phases.chain(parts).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::yaml;

    fn record(audit: &mut Audit, request: &str, code: u16, response: &str) {
        let mut parts = request.split('/');
        let (verb, subresource) = (parts.next(), parts.next());
        let event = json!({
            "verb": verb, "user": {"username": "system:serviceaccount:ops:op"}, "responseStatus": {"code": code},
            "objectRef": {"apiGroup": "example.com", "resource": "sites", "namespace": "a", "name": "shop", "subresource": subresource},
            "responseObject": yaml(response),
        });
        audit.record(&event.to_string());
    }

    fn site(version: usize, status: &str) -> String {
        format!(
            "{{apiVersion: example.com/v1, kind: Site, metadata: {{name: shop, resourceVersion: '{version}'}}, status: {status}}}"
        )
    }

    #[test]
    fn only_writes_that_change_something_count() {
        let mut audit = Audit::default();
        let steps = [
            ("create", site(1, "{}"), 1),
            ("update", site(1, "{}"), 1),
            ("update/status", site(2, "{phase: Ready}"), 2),
            ("update/status", site(3, "{phase: Ready, checkedAt: now}"), 2),
            ("delete", "{kind: Status}".into(), 3),
        ];
        for (request, response, changes) in steps {
            record(&mut audit, request, 200, &response);
            assert_eq!(audit.changes, changes, "{request} {response}");
        }
        assert!(audit.objects.is_empty());
    }

    #[test]
    fn an_object_that_is_rewritten_for_ever_stops_counting() {
        let mut audit = Audit::default();
        for version in 0..100 {
            record(&mut audit, "update", 200, &site(version, "{}"));
        }
        assert_eq!(audit.changes, MAX_REWRITES as u64);
    }

    #[test]
    fn a_refusal_stands_until_it_is_made_good() {
        let mut audit = Audit::default();
        record(&mut audit, "update", 409, "{message: conflict}");
        assert!(audit.refusals.is_empty());
        record(&mut audit, "update", 500, "{message: webhook down}");
        record(&mut audit, "update", 200, &site(1, "{}"));
        assert!(audit.refusals.is_empty());
        record(&mut audit, "update", 422, "{message: immutable}");
        record(&mut audit, "patch", 200, &site(2, "{}"));
        assert_eq!(
            audit.refusals["/registry/example.com/sites/a/shop"].message,
            "immutable"
        );
        record(&mut audit, "create", 201, &site(1, "{}"));
        assert!(audit.refusals.is_empty());
    }
}
