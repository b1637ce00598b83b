//! What a check may look at, and where it puts what it finds.

use serde_json::Value;

use super::finding::{Finding, Suspicion};
use super::remedy::{Detected, Remedy};
use super::verdict::TracedChange;
use crate::check::finding::Type;
use crate::convention::activity::Activity;
use crate::convention::{activity, credentials};
use crate::diff::compared::Compared;
use crate::diff::subject::Subject;
use crate::expected::excuse::{Ignored, Significance};
use crate::expected::expectations::Expectations;
use crate::expected::ignore::Rule;
use crate::expected::pin::{DesiredPin, Pin};
use crate::mask;
use crate::mask::{Masker, Shown};
use crate::object::json::Json;
use crate::object::store::Store;
use crate::object::unread::Unchecked;
use crate::object::{Id, Object, Path, Reason};
use crate::schema::normal;

pub(crate) struct Scene<'a> {
    pub subject: &'a Subject<'a>,
    pub resource: &'a Object,
    pub store: &'a Store,
    /// The expectations without their children. The children that could be compared are in `children`.
    pub expectations: &'a Expectations,
    pub children: &'a [Compared],
    /// Every expected child, compared or not.
    pub expected_ids: &'a [Id],
    pub masker: &'a Masker,
    /// The live children and grandchildren that keep pods running.
    pub workloads: &'a [Object],
}

#[derive(Default)]
pub(crate) struct Output {
    pub findings: Vec<Detected>,
    pub suspicions: Vec<Suspicion>,
    pub ignored: Vec<Ignored>,
    pub notes: Vec<Reason>,
    pub unchecked: Vec<Unchecked>,
    pub changes: Vec<TracedChange>,
    /// Whether a workload's pods are seen not to run what its template says.
    pub has_unfinished_rollout: bool,
}

impl Scene<'_> {
    /// False while the resource is held.
    pub(crate) fn is_judged(&self) -> bool {
        self.expectations.restraints.allow_judging()
    }

    /// What the resource's status shows of its operator. For a resource with no status, this reads the kind's schema.
    pub(crate) fn activity(&self) -> Activity {
        let id = self.resource.id();
        activity::of(self.resource, || {
            let schema = self.store.schema(&id.api_version, &id.kind).found();
            schema.is_some_and(|schema| !schema["properties"]["status"]["properties"].is_blank())
        })
    }

    /// False while the resource is held. Also false while the CRD is outdated, since the operator then cannot write the
    /// status that it means to.
    pub(crate) fn is_status_judged(&self) -> bool {
        self.is_judged() && self.expectations.resource.outdated_crd.is_empty()
    }

    fn rule_for(&self, finding: &Finding, object: &Value) -> Option<&Rule> {
        let (rules, Finding { object: id, path, .. }) = (&self.subject.rules, finding);
        rules.covering(id, path, &[object]).or_else(|| {
            rules.accepting(
                id,
                path,
                object,
                self.desired_of(finding).as_ref(),
                Some(&finding.kind.to_string()),
            )
        })
    }

    /// The unmasked value that the finding's live value was compared with.
    fn desired_of(&self, finding: &Finding) -> Option<Value> {
        if !finding.about.is_empty() {
            return Some(finding.about.as_str().into());
        }
        if finding.kind == Type::Unobserved {
            return Some(self.resource.generation().into());
        }
        let child = self.children.iter().find(|child| *child.id() == finding.object);
        let described = child.and_then(|child| child.desired_at(&finding.path));
        described
            .or(finding.desired.as_ref().map(Shown::value).filter(|_| child.is_none()))
            .cloned()
    }

    /// Adds to a finding the details that come from the live object: its pins, its uid and the time of the last write.
    fn complete(&self, mut finding: Finding, object: &Value) -> Finding {
        let id = &finding.object;
        let path = &finding.path;
        let desired = self.desired_of(&finding);
        let is_desired_secret = desired
            .as_ref()
            .is_some_and(|value| finding.is_redacted() || self.masker.show(id, path, value).is_redacted());
        let is_unknown = desired.is_none() && finding.kind == Type::Edited;
        finding.desired_pin = Some(if is_desired_secret || is_unknown {
            DesiredPin::to_spec(self.resource)
        } else {
            DesiredPin::to_value(desired.as_ref(), self.resource)
        });
        finding.uid = self.subject.rules.uid_for(object).into();
        if !path.is_empty() {
            finding.may_be_accepted = self.subject.rules.had_secret_accepted(id, path);
            let is_secret = path.get(object).is_some_and(|value| {
                finding.is_redacted()
                    || self.masker.show(id, path, value).is_redacted()
                    || mask::is_named_credential(path, object)
            });
            finding.pin = Some(if is_secret {
                Pin::to_secret(object, path)
            } else {
                Pin::to_value(object, path)
            });
        }
        if let Some(manager) = &finding.manager {
            let mut all = [self.resource]
                .into_iter()
                .chain(self.children.iter().filter_map(|child| child.live.as_ref()));
            let entries = all.find(|live| live.id() == id).map_or(&[][..], Object::managed_fields);
            let own = entries
                .iter()
                .filter(|entry| entry.manager == *manager && (path.is_under("status") || !entry.is_on_status()));
            finding.last_write = own.filter_map(|entry| entry.time).max();
        }
        finding
    }

    /// A value from the resource.
    pub(crate) fn show(&self, path: &Path, value: Option<&Value>) -> Option<Shown> {
        value.map(|value| self.masker.show(self.resource.id(), path, value))
    }

    /// A value from a child, masked and without its defaults. A value that comes from a spec field such as `password`
    /// is masked too.
    pub(crate) fn show_in(&self, child: &Compared, path: &Path, value: Option<&Value>) -> Option<Shown> {
        let value = normal::without_defaults(child.shape.at(path), value?);
        let is_from_credential = value.is_string()
            && child
                .inputs_at(path)
                .iter()
                .any(|input| credentials::holds_credential(input.last_field()));
        if is_from_credential || mask::is_named_credential(path, child.live_json()) {
            Some(Shown::secret(&value))
        } else {
            Some(self.masker.show(child.id(), path, &value))
        }
    }
}

impl Output {
    /// Adds a finding, or lists it as ignored if a rule covers it. Rules look for list items in `object`.
    pub(crate) fn report(&mut self, scene: &Scene, object: &Value, finding: Finding, remedy: Remedy) {
        match scene.rule_for(&finding, object) {
            // Two checks may come upon the same field.
            Some(_)
                if self
                    .ignored
                    .iter()
                    .any(|entry| entry.path == finding.path && entry.object == finding.object) => {}
            Some(rule) => self.ignored.push(Ignored::new(
                &finding.object,
                &finding.path,
                Significance::Notable,
                rule.clone(),
            )),
            None => match scene
                .subject
                .rules
                .perhaps_covering(&finding.object, &finding.path, object)
            {
                Some(rule) => self.suspect(scene, object, finding, rule.clone()),
                None => self.findings.push(Detected {
                    finding: scene.complete(finding, object),
                    remedy,
                }),
            },
        }
    }

    /// Adds a suspicion, unless a rule covers it.
    pub(crate) fn suspect(&mut self, scene: &Scene, object: &Value, finding: Finding, doubt: impl Into<Reason>) {
        if scene.rule_for(&finding, object).is_none() {
            let finding = scene.complete(finding, object);
            self.suspicions.push(Suspicion {
                can_be_confirmed: false,
                finding,
                doubt: doubt.into(),
            });
        }
    }

    pub(crate) fn note(&mut self, note: impl Into<Reason>) {
        self.notes.push(note.into());
    }
}
