//! A snapshot as a source: each child as it was, with the values that come from changed spec fields brought up to date.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use derive_more::Display;
use serde_json::Value;

use super::interface::{IndexNeeded, Source, SourceContext};
use super::records::newest_release;
use crate::children::builder::build_index;
use crate::children::index::ChildIndex;
use crate::children::reach::Reach;
use crate::children::writers::{Role, Writer};
use crate::convention::names;
use crate::convention::people::People;
use crate::expected::child::{Author, ExpectedChild, Provenance};
use crate::expected::excuse::{Case, Excuse, Excuses, Significance};
use crate::expected::expectations::{Basis, Expectations, History, Search, SpecChange, SpecCoverage};
use crate::expected::limits::{FieldLimit, Permission};
use crate::expected::trust::{FieldTrust, Trust};
use crate::infer::bind::Binder;
use crate::infer::changes;
use crate::infer::evaluate::{Evaluated, evaluate};
use crate::infer::node::fields_of;
use crate::infer::sample::{Sample, SampleChild, is_short_lived};
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::withheld::{Withheld, may_stand_for};
use crate::object::{Explanation, Id, Object, Reason};
use crate::schema::{equality, normal};
use crate::source::from_sample::{self, Description};

#[derive(Debug, Display)]
enum SnapshotReason {
    #[display("it is not in the snapshot")]
    NotInSnapshot,
    #[display("the snapshot has an earlier resource of this name, and was not used")]
    EarlierResource,
    #[display("it is in the snapshot, and no longer exists")]
    ResourceGone,
    #[display("its Helm release is newer than the snapshot, so its children were compared with that")]
    NewerRelease,
    #[display("made since the snapshot")]
    ChildMade,
    #[display("gone since the snapshot; the operator may have removed it for the present spec")]
    ChildRemoved,
    #[display("the spec has changed since the snapshot, and this may depend on it")]
    MayDependOnChange,

    #[display("the snapshot withholds its value")]
    WithheldAndUnwritten,
    #[display("the snapshot withholds its value, which may have been rotated; if so, take a new snapshot")]
    MayBeRotated,
    #[display("it has not changed since the snapshot")]
    Unchanged,
    #[display("the operator has changed it since the snapshot")]
    ChangedByOperator,
    #[display("the operator has written since the snapshot, and may have dropped it")]
    MaybeDroppedByOperator,
}

impl Explanation for SnapshotReason {}

/// This source says nothing unless the user gave a snapshot.
pub(crate) struct SnapshotSource(Option<Baseline>);

/// An earlier state of the cluster.
struct Baseline {
    store: Store,
    index: ChildIndex,
}

impl Baseline {
    fn is_older_than(&self, release: &Object) -> bool {
        self.store.get(release.id()).is_absent()
    }
}

impl SnapshotSource {
    pub(crate) fn new(snapshot: Option<Store>, people: &People) -> Self {
        Self(snapshot.map(|store| Baseline {
            index: build_index(&store, &Reach::default(), people),
            store,
        }))
    }
}

impl Source for SnapshotSource {
    fn is_needed(&self, known: &Expectations) -> bool {
        self.0.is_some() && known.search != Search::Pointless
    }

    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        let Some(baseline) = &self.0 else { return Ok(answer) };
        let present: Vec<&Id> = context
            .index()?
            .children(resource)
            .into_iter()
            .map(|child| &child.id)
            .collect();
        match baseline.store.get(resource.id()).found() {
            None => answer.note(SnapshotReason::NotInSnapshot),
            Some(earlier) if earlier.uid() != resource.uid() => answer.note(SnapshotReason::EarlierResource),
            Some(earlier) => {
                let former: BTreeSet<&Id> = baseline
                    .index
                    .children(&earlier)
                    .into_iter()
                    .map(|child| &child.id)
                    .collect();
                let children = former.iter().filter_map(|id| baseline.store.get(id).found()).collect();
                let sample = Sample::new(earlier, children, context.shapes, context.store, context.people);
                let spec_changes = changes::between(&sample.resource, resource);
                answer = Timeline {
                    sample,
                    resource,
                    spec_changes,
                    former,
                    present,
                }
                .expect(known, context.store);
                if newest_release(resource, context.store).is_some_and(|release| baseline.is_older_than(&release)) {
                    answer.children.clear();
                    answer.note(SnapshotReason::NewerRelease);
                }
            }
        }
        Ok(answer)
    }

    fn known_resources(&self) -> Vec<(Id, Reason)> {
        let Some(Baseline { store, index }) = &self.0 else {
            return Vec::new();
        };
        let kinds = index.read.iter().filter(|kind| kind.is_custom());
        let ids = kinds.filter_map(|kind| {
            store
                .select_ids(&kind.api_version, &kind.kind, "", &Selector::default())
                .ok()
        });
        ids.flatten()
            .map(|id| (id, SnapshotReason::ResourceGone.into()))
            .collect()
    }
}

/// One resource as it was and as it is.
struct Timeline<'a> {
    sample: Sample,
    resource: &'a Object,
    spec_changes: Vec<SpecChange>,
    /// The resource's children in the snapshot. `present` has its live children.
    former: BTreeSet<&'a Id>,
    present: Vec<&'a Id>,
}

impl Timeline<'_> {
    fn expect(self, known: &Expectations, store: &Store) -> Expectations {
        let mut answer = Expectations::default();
        let mut turnover = Vec::new();
        let mut binder = Binder::new(&self.sample.resource);
        let mut described: HashSet<Id> = HashSet::new();
        for child in &self.sample.children {
            let mut ids = self.successors(child);
            let is_gone = store.get(child.id()).is_absent();
            if is_gone && ids.is_empty() && self.may_be_unwanted(child, &binder) && !known.knows(child.id()) {
                turnover.push((child.id().clone(), SnapshotReason::ChildRemoved.into()));
                continue;
            }
            if !is_gone || ids.is_empty() {
                ids.insert(0, child.id());
            }
            let node = binder.child(child, &child.content, Vec::new());
            // A grandchild, such as a pod of a pod set, follows the child that controls it and not the spec.
            let is_grandchild = child.is_grandchild(&self.sample.resource);
            let spec = if is_grandchild {
                &self.sample.resource
            } else {
                self.resource
            };
            if !is_grandchild {
                answer.coverage.inputs.extend(node.inputs().into_iter().cloned());
            }
            for id in ids {
                if described.insert(id.unversioned()) {
                    let evaluated = evaluate(&node, &child.shape, &self.sample.resource, spec);
                    answer.children.push(self.expected(id, child, evaluated));
                }
            }
        }
        for id in &self.present {
            let is_accounted_for = self.former.contains(id) || described.contains(&id.unversioned());
            if !is_accounted_for && !is_short_lived(&Object::named(id)) {
                turnover.push(((*id).clone(), SnapshotReason::ChildMade.into()));
            }
        }
        if self.resource.generation() != self.sample.resource.generation() {
            let withheld = self
                .sample
                .resource
                .withheld()
                .paths()
                .iter()
                .filter(|path| path.is_under("spec"));
            answer.coverage.unaccounted.extend(withheld.cloned());
        }
        answer.coverage.basis = Basis::Snapshot;
        answer.coverage.spec = SpecCoverage::Changes;
        answer.coverage.history = Some(History {
            spec_changes: self.spec_changes,
            turnover,
        });
        answer
    }

    /// The new children that have replaced a child with a generated name: `web-9x4kq` for `web-7f2bd`.
    fn successors(&self, child: &SampleChild) -> Vec<&Id> {
        let Some(stem) = child.generated_stem(&self.sample.resource) else {
            return Vec::new();
        };
        let new = self.present.iter().copied().filter(|id| !self.former.contains(id));
        new.filter(|id| has_same_stem(id, &child.id().kind, stem)).collect()
    }

    /// Whether a change in the spec can be why the child is gone.
    fn may_be_unwanted(&self, child: &SampleChild, binder: &Binder) -> bool {
        let id = child.id();
        let before = &self.sample.resource;
        let is_renamed =
            fields_of(&binder.name(&id.kind, &id.name)).any(|field| field.get(self.resource) != field.get(before));
        let is_one_of_several =
            child.generated_stem(before).is_some() || names::stem(&id.name, self.resource).is_some();
        is_renamed
            || self
                .spec_changes
                .iter()
                .any(|change| changes::takes_away(change) || (is_one_of_several && changes::lowers(change)))
    }

    fn expected(&self, id: &Id, child: &SampleChild, evaluated: Evaluated) -> ExpectedChild {
        let Evaluated {
            content,
            origin,
            mut unsure,
            withheld,
        } = evaluated;
        if self.spec_changes.is_empty() {
            unsure.clear();
        }

        let mut limits = Vec::new();
        for path in &unsure {
            let reason = Some(SnapshotReason::MayDependOnChange.into());
            limits.push(FieldLimit {
                path: path.clone(),
                permission: Permission::Never,
                reason,
            });
        }
        let has_gaps = !withheld.is_empty()
            || !limits.is_empty()
            || id.is(&["Pod"])
            || child.generated_stem(&self.sample.resource).is_some();
        let trust = FieldTrust {
            constants: Trust::Recorded,
            from_spec: Trust::Inferred,
            exceptions: unsure
                .into_iter()
                .map(|path| (path, Trust::Guessed))
                .chain(withheld.into_iter().map(|path| (path, Trust::Withheld)))
                .collect(),
            withheld: self.withheld_in(&content, &child.object),
        };
        let excuses = Arc::new(SnapshotExcuses {
            earlier: child.object.clone(),
            has_spec_changed: !self.spec_changes.is_empty(),
        });
        let provenance = Provenance {
            noun: "snapshot",
            file: String::new(),
            author: Author::User,
            excuses,
        };

        let description = Description {
            content,
            has_gaps,
            trust,
            provenance,
        };
        let mut expected = from_sample::expected_child(id, child, &self.sample.resource, description);
        expected.origin = origin.into();
        expected.limits.fields.splice(0..0, limits);
        expected.habits.earlier_owners = Some(child.object.owners().to_vec());
        expected
    }

    /// The placeholders that came from the earlier child, or from a present resource that is itself from a snapshot.
    fn withheld_in(&self, content: &Value, earlier: &Object) -> Withheld {
        if self.resource.withheld().is_empty() {
            Withheld::matching(content, |_, text| earlier.withheld().is_placeholder(text))
        } else {
            Withheld::wherever_masked(content)
        }
    }
}

fn has_same_stem(id: &Id, kind: &str, stem: &str) -> bool {
    id.kind == kind && id.name.strip_prefix(stem).is_some_and(|rest| !rest.contains('-'))
}

/// A snapshot shows one good state, and the operator is free to move on from it.
#[derive(Debug)]
struct SnapshotExcuses {
    earlier: Object,
    has_spec_changed: bool,
}

impl Excuses for SnapshotExcuses {
    fn difference(&self, case: &Case) -> Option<Excuse> {
        let path = &case.difference.path;
        let then = normal::live_with_defaults(case.shape, &self.earlier);
        if let Some(placeholder) = path.get(&then).filter(|value| self.earlier.withheld().affects(value))
            && let Some(writer) = case.writer
        {
            return self.for_withheld(case, placeholder, writer);
        }
        if equality::same_at(
            case.shape,
            path,
            &then,
            &normal::live_with_defaults(case.shape, case.live),
        ) {
            // If the spec field has changed and the child's value has not, that is exactly the drift that a snapshot is
            // for.
            return if case.depends_on_spec() {
                None
            } else {
                Some(Excuse::routine(SnapshotReason::Unchanged))
            };
        }
        if case.is_operators_doing() {
            return Some(Excuse::not_drift(
                Significance::OperatorReacted,
                SnapshotReason::ChangedByOperator,
            ));
        }
        if case.difference.live.is_none() && case.writers.has_operator_written_since(&self.earlier) {
            let reason = SnapshotReason::MaybeDroppedByOperator;
            return Some(if self.has_spec_changed {
                Excuse::not_drift(Significance::ValueDoubtful, reason)
            } else {
                Excuse::suspected(reason)
            });
        }
        None
    }
}

impl SnapshotExcuses {
    /// Judges a withheld value. The value cannot be compared, but a write to it would change its writer's managedFields
    /// entry.
    fn for_withheld(&self, case: &Case, placeholder: &Value, writer: Writer) -> Option<Excuse> {
        if writer.role == Role::Operator || self.earlier.managed_fields().contains(writer.entry) {
            return Some(Excuse::routine(SnapshotReason::WithheldAndUnwritten));
        }
        let live = case.difference.live.as_ref().unwrap_or_default();
        match (writer.role, placeholder.as_str()) {
            (Role::Person, Some(_)) => Some(Excuse::ValueUnknown),
            (Role::Controller, Some(text)) if may_stand_for(text, live) => {
                Some(Excuse::suspected(SnapshotReason::MayBeRotated))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    fn saved() -> World {
        World::new()
            .resource("spec", "{image: 'shop:1.0', expose: true}")
            .child(DEPLOYMENT)
            .saved()
    }

    #[test]
    fn neither_an_empty_section_nor_a_name_like_a_hash_passes_for_in_sync() {
        let saved = World::new()
            .resource("spec.issuer", "https://old.example")
            .child(DEPLOYMENT)
            .saved();
        assert_eq!(
            [
                state(&saved),
                state(&saved.write_resource(PERSON, "spec.tls", "{selfSigned: {}}"))
            ],
            ["InSync", "Unverified"]
        );
        let with = |name: &str| {
            let config = |name: &str, data: &str| CONFIG_MAP.replace("shop", name).replace("mode: fast", data);
            let world = World::new()
                .resource("spec.issuer", "https://old.example")
                .child(&config(name, "issuer: 'https://old.example'"));
            world
                .child(&config("shop-config", "a: b"))
                .saved()
                .resource("spec.issuer", "https://new.example")
        };
        table(
            findings,
            [
                (with("shop-oauth2proxy"), "Changed: NotFollowed"),
                (with("shop-7f2bd5c8"), "Changed: NotFollowed"),
            ],
        );
    }

    #[test]
    fn the_operator_may_move_on_from_a_snapshot_and_a_person_may_not() {
        let history = "spec.revisionHistoryLimit";
        let with_history = || World::new().child(DEPLOYMENT).write(OPERATOR, history, "3").saved();
        table(
            judged,
            [
                (saved(), ""),
                (saved().resource("spec.image", "shop:2.0"), "Changed: NotFollowed"),
                (saved().write(PERSON, "spec.replicas", "5"), "Changed: ChangedByHand"),
                (saved().write(OPERATOR, "spec.replicas", "5"), "ChangedByOperator"),
                (saved().deleted(), "Missing: DoesNotExist"),
                (
                    saved().deleted().resource("spec.expose", "false"),
                    "ChangeIgnored; ChildRemoved",
                ),
                (saved().child(SERVICE), "ChildMade"),
                (
                    World::new()
                        .child(CONFIG_MAP)
                        .saved()
                        .write(PERSON, "data.mode", "~")
                        .write(OPERATOR, "metadata.labels.a", "b"),
                    "Changed? MaybeDroppedByOperator; ChangedByOperator",
                ),
                (with_history().write(OPERATOR, history, "3"), ""),
                (World::new().child(SECRET).saved(), "WithheldAndUnwritten"),
                (
                    World::new().child(SECRET).saved().write(PERSON, "data.key", "eA=="),
                    "Edited: WrittenByHand",
                ),
                (
                    World::new()
                        .child(CONFIG_MAP)
                        .write(CONTROLLER, "data.ca", "pem")
                        .saved()
                        .write(OPERATOR, "data.ca", "pem"),
                    "Unchanged",
                ),
            ],
        );
    }

    #[test]
    fn a_text_with_a_password_is_still_compared() {
        let saved = || {
            World::new()
                .child(CONFIG_MAP)
                .write(OPERATOR, "data.conf", r#""port=1\npassword=sesame""#)
                .saved()
        };
        table(
            judged,
            [
                (saved(), "WithheldAndUnwritten"),
                (saved().write(PERSON, "data.conf", "~"), "Changed: Absent"),
                (
                    saved().write(CONTROLLER, "data.conf", r#""port=2\npassword=sesame""#),
                    "Changed: ChangedByController",
                ),
                (
                    saved().write(CONTROLLER, "data.conf", r#""port=1\npassword=other""#),
                    "Changed? MayBeRotated",
                ),
            ],
        );
    }

    #[test]
    fn it_is_used_only_for_the_resource_that_it_saved() {
        table(
            notes,
            [
                (saved().resource("metadata.name", "other"), "NotInSnapshot"),
                (saved().resource("metadata.uid", "other"), "EarlierResource"),
            ],
        );
    }

    #[test]
    fn what_it_is_unsure_of_is_never_written() {
        let refusal = |world: &World| format!("{:?}", world.assess().decisions[0].fix);
        let computed = World::new()
            .child(CONFIG_MAP)
            .write(OPERATOR, "data.heap", "'805306368'")
            .saved();
        table(
            refusal,
            [
                (computed.clone().write(PERSON, "data.heap", "'1'"), "Automatic(InPlace)"),
                (
                    computed
                        .resource("spec.memory", "2Gi")
                        .write(PERSON, "data.heap", "'1'"),
                    "Refused(Stated(MayDependOnChange))",
                ),
                (
                    World::new()
                        .child(POD)
                        .saved()
                        .write(PERSON, "spec.containers[name=app].image", "a"),
                    "Refused(Stated(OperatorManagesPod))",
                ),
            ],
        );
    }

    #[test]
    fn it_knows_which_resources_existed() {
        use super::{SnapshotSource, Source};
        let text = crate::files::read::Text {
            name: String::new(),
            text: WIDGET.into(),
        };
        let mut saved = crate::files::objects::Saved::default();
        saved.add_file(text).unwrap();
        let store = crate::files::objects::into_store(saved, [].iter()).unwrap();
        let known = SnapshotSource::new(Some(store), &Default::default()).known_resources();
        assert_eq!(
            (known[0].0.name.as_str(), name(&known[0].1).as_str()),
            ("shop", "ResourceGone")
        );
    }
}
