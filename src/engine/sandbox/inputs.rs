//! Copies into the sandbox what the operator has looked for there and the cluster has.

use anyhow::Result;
use serde_json::Value;

use super::session::Sandbox;
use crate::object::{Id, Object};
use crate::sandbox::audit::Read;
use crate::sandbox::reads::Reads;
use crate::sandbox::setup::detached;

impl Sandbox<'_> {
    /// Returns the objects that were copied.
    pub(super) async fn copy_what_was_read(&mut self) -> Result<Vec<Id>> {
        let reads = self.new_reads();
        let work = &self.plan.work;
        let mut known = Reads {
            namespaces: work.namespaces.keys().map(String::as_str).collect(),
            passed_over: self.setup.objects.keys().cloned().collect(),
            index: &self.plan.index,
        };
        known.namespaces.insert(&self.setup.programs[0].workload.namespace);
        let present: Vec<Object> = self.audit.lock().objects.values().cloned().collect();
        let others = work.workplace().objects.into_iter().chain(&self.copied).chain(&present);
        known.passed_over.extend(others.map(|object| object.id().clone()));
        let scanner = self.host.live.scanner;
        let answers = scanner
            .answer(&mut scanner.empty_store(), |store| known.answers(&reads, store))
            .await;
        self.replaced.extend(answers.unreadable_secrets);
        let copies: Vec<Value> = answers.found.iter().map(|original| self.copy_of(original)).collect();
        self.etcd.put(&copies, &self.host.live.cluster.catalog).await?;
        self.copied.extend(copies.into_iter().map(Object::new));
        Ok(answers.found.iter().map(|original| original.id().clone()).collect())
    }

    /// The reads that have not been looked up yet. What the operator has made itself after looking for it is a child.
    fn new_reads(&mut self) -> Vec<Read> {
        let audit = self.audit.lock();
        let open = audit
            .reads
            .iter()
            .filter(|read| !audit.objects.contains_key(&read.key()));
        open.filter(|read| self.answered.insert((*read).clone()))
            .cloned()
            .collect()
    }

    /// Only what lies in a resource's own namespace may keep its credentials. The rest may be the operator's.
    fn copy_of(&mut self, original: &Object) -> Value {
        let namespace = original.namespace();
        let is_resources = self.plan.work.namespaces.contains_key(namespace);
        let is_operators = self
            .setup
            .accounts()
            .iter()
            .any(|account| account.namespace == namespace);
        self.masker.learn(original);
        if self.plan.has_real_values && is_resources && !is_operators {
            return detached(original.json().clone());
        }
        if is_resources && original.id().is(&["Secret"]) {
            self.replaced.insert(original.id().clone());
        }
        let scrubbed = original.with_json(self.setup.copier.scrubbed(original));
        detached(self.plan.copier("read").scrubbed(&scrubbed))
    }
}
