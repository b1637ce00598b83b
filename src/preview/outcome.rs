//! What a change does to one resource, from its states before and after. Every value in it is masked.

use std::collections::BTreeSet;

use derive_more::Display;
use serde::Serialize;
use serde_json::Value;

use super::restarts;
use super::state::State;
use crate::expected::expectations::SpecChange;
use crate::mask::{Masker, Shown};
use crate::object::edit::{self, Edit};
use crate::object::{Explanation, Id, Json, Object, Path, Reason};
use crate::twin::fields;

#[derive(Debug, Display)]
pub(crate) enum PreviewNote {
    #[display("with no change at all, the operator wrote {_0} when it started; that is left out here")]
    WroteAtStart(String),
    #[display("it is paused, so the operator may act only once the pause is lifted")]
    Paused,
    #[display("kubectl apply has never written it, so a field that the file leaves out stays as it is")]
    NeverApplied,
    #[display("it does not exist yet, and would be created")]
    New,
    #[display("no fresh build was made for {_0}, so it is not known whether the operator follows that")]
    NotTried(String),
}

impl Explanation for PreviewNote {}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Change,
    Create,
    Delete,
    Recreate,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct FieldChange {
    pub object: Id,
    pub path: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposed: Option<Shown>,
}

pub(crate) struct ChildEffect {
    pub object: Id,
    pub action: Action,
    /// Empty for a child that comes or goes.
    pub fields: Vec<FieldChange>,
    pub before: Option<Shown>,
    pub after: Option<Shown>,
    pub pods_restarted: usize,
}

/// A write that the server would refuse: the user's own, or one of the operator's.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RefusedWrite {
    pub object: Id,
    pub message: String,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub resource: Id,
    /// What the file changes in the resource and in its inputs.
    pub changes: Vec<FieldChange>,
    pub children: Vec<ChildEffect>,
    pub pods_restarted: usize,
    /// The changed spec fields that a fresh build uses, and that the update did not.
    pub not_followed: Vec<Path>,
    pub refused: Vec<RefusedWrite>,
    /// Why more may happen than the preview shows.
    pub incomplete: Option<String>,
    pub notes: Vec<Reason>,
}

/// What changes at every turn of the operator, such as a time in an annotation. An empty path stands for a child that
/// is made anew each time.
#[derive(Default)]
pub(crate) struct Noise(BTreeSet<(Id, Path)>);

impl Noise {
    /// The operator has had the same spec in both states, and has started anew in between.
    pub(crate) fn add(&mut self, first: &State, second: &State) {
        for (id, earlier) in &first.children {
            let later = second.children.get(id);
            if later.is_none_or(|later| later.uid() != earlier.uid()) {
                self.0.insert((id.clone(), Path::default()));
            }
            let changes = later.map(|later| changes_of(earlier, later)).unwrap_or_default();
            self.0
                .extend(changes.into_iter().map(|change| (id.clone(), change.path)));
        }
    }

    fn has(&self, id: &Id, path: &Path) -> bool {
        self.0.contains(&(id.clone(), path.clone()))
    }
}

pub(crate) fn changes_of(before: &Object, after: &Object) -> Vec<SpecChange> {
    fields::between(&fields::content(before), &fields::content(after))
}

/// The children that are not the same in two states.
pub(crate) fn written_children<'a>(before: &'a State, after: &'a State) -> Vec<&'a Id> {
    let ids: BTreeSet<&Id> = before.children.keys().chain(after.children.keys()).collect();
    let is_written = |id: &&Id| match (before.children.get(id), after.children.get(id)) {
        (Some(old), Some(new)) => old.uid() != new.uid() || !changes_of(old, new).is_empty(),
        _ => true,
    };
    ids.into_iter().filter(is_written).collect()
}

/// The states of one resource before and after the change.
pub(crate) struct Comparison<'a> {
    pub before: &'a State,
    pub after: &'a State,
    pub noise: &'a Noise,
    pub masker: &'a Masker,
}

impl Comparison<'_> {
    /// `applied` are the objects in the user's file as the server stored them, before the operator wrote to them.
    pub(crate) fn outcome(&self, resource: &Id, applied: &[Object]) -> Outcome {
        let mut changes = Vec::new();
        for later in applied {
            let id = later.id();
            if let Some(earlier) = self.before.holders.get(id) {
                changes.extend(
                    changes_of(earlier, later)
                        .iter()
                        .map(|change| FieldChange::new(id, change, self.masker)),
                );
            }
        }
        let written = written_children(self.before, self.after).into_iter();
        let mut children: Vec<ChildEffect> = written.filter_map(|id| self.effect_on(id)).collect();
        // An operator may also restart the pods of a workload that it leaves as it is.
        for id in self.after.children.keys() {
            let pods_restarted = restarts::count(Some(id), self.before, self.after);
            let is_told = children.iter().any(|effect| effect.object == *id);
            if pods_restarted > 0 && !is_told && !self.noise.0.iter().any(|(noisy, _)| noisy == id) {
                children.push(self.effect(id, Action::Change, Vec::new()));
            }
        }
        let of_workloads: usize = children.iter().map(|effect| effect.pods_restarted).sum();
        Outcome {
            resource: resource.clone(),
            changes,
            pods_restarted: of_workloads + restarts::count(None, self.before, self.after),
            children,
            ..Outcome::default()
        }
    }

    /// `None` if all that has happened to the child is noise.
    fn effect_on(&self, id: &Id) -> Option<ChildEffect> {
        let is_always_made_anew = self.noise.has(id, &Path::default());
        match (self.before.children.get(id), self.after.children.get(id)) {
            (Some(earlier), Some(later)) => {
                let mut changes = changes_of(earlier, later);
                changes.retain(|change| !self.noise.has(id, &change.path));
                let is_new = earlier.uid() != later.uid() && !is_always_made_anew;
                let action = if is_new { Action::Recreate } else { Action::Change };
                (is_new || !changes.is_empty()).then(|| self.effect(id, action, changes))
            }
            (Some(_), None) => Some(self.effect(id, Action::Delete, Vec::new())),
            (None, _) => Some(self.effect(id, Action::Create, Vec::new())),
        }
    }

    fn effect(&self, id: &Id, action: Action, changes: Vec<SpecChange>) -> ChildEffect {
        let whole = |state: &State| {
            let child = state.children.get(id)?;
            let mut content = fields::content(child);
            for (_, path) in self
                .noise
                .0
                .iter()
                .filter(|(noisy, path)| noisy == id && !path.is_empty())
            {
                content = edit::apply(&content, &[Edit::Remove(path.clone())]);
            }
            Some(self.masker.show(id, &Path::default(), &content))
        };
        ChildEffect {
            object: id.clone(),
            action,
            fields: changes
                .iter()
                .map(|change| FieldChange::new(id, change, self.masker))
                .collect(),
            before: whole(self.before),
            after: whole(self.after),
            pods_restarted: restarts::count(Some(id), self.before, self.after),
        }
    }
}

impl FieldChange {
    pub(crate) fn new(object: &Id, SpecChange { path, before, after }: &SpecChange, masker: &Masker) -> Self {
        let show = |value: &Option<Value>| value.as_ref().map(|value| masker.show(object, path, value));
        Self {
            object: object.clone(),
            path: path.clone(),
            live: show(before),
            proposed: show(after),
        }
    }
}

impl Outcome {
    /// Whether a child would get the new value of this spec field, as it is.
    pub(crate) fn shows_value_of(&self, field: &Path) -> bool {
        let changed = self.changes.iter().filter(|change| change.path == *field);
        let fields = self.children.iter().flat_map(|effect| &effect.fields);
        let written: Vec<&Value> = fields
            .flat_map(|field| &field.proposed)
            .flat_map(|shown| shown.value().scalars())
            .collect();
        changed
            .flat_map(|change| &change.proposed)
            .any(|shown| written.contains(&shown.value()))
    }

    /// Whether any child would be written, or any write be refused.
    pub(crate) fn has_effect(&self) -> bool {
        !self.children.is_empty() || !self.refused.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    /// A StatefulSet with this uid, image and further spec, and pods whose uids are the letters of `pods`.
    fn state((uid, image, spec, pods): (&str, &str, &str, &str)) -> State {
        let template = format!("template: {{spec: {{containers: [{{name: a, image: '{image}'}}]}}}}");
        let set = format!(
            "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db, uid: {uid}}}, spec: {{{template}, {spec}}}}}"
        );
        let owner = format!("ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: {uid}}}]");
        let pod =
            |name: char| format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, uid: {name}, {owner}}}}}");
        let pods: Vec<Object> = pods.chars().map(|name| Object::new(yaml(&pod(name)))).collect();
        State::new(Vec::new(), vec![Object::new(yaml(&set))], &pods)
    }

    fn outcome(before: &State, after: &State, noise: &Noise) -> String {
        let masker = &Masker::default();
        let outcome = Comparison {
            before,
            after,
            noise,
            masker,
        }
        .outcome(&Id::default(), &[]);
        let actions = outcome.children.iter().map(|effect| format!("{:?} ", effect.action));
        format!("{}{}", actions.collect::<String>(), outcome.pods_restarted)
    }

    #[test]
    fn pods_restart_if_they_were_replaced_or_their_template_changed() {
        let before = state(("u", "1", "replicas: 3", "abc"));
        let partitioned = "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}";
        table(
            |after: &(&str, &str, &str, &str)| outcome(&before, &state(*after), &Noise::default()),
            [
                (("u", "1", "replicas: 3", "abc"), "0"),
                (("u", "2", "replicas: 3", "def"), "Change 3"),
                (("u", "2", "replicas: 3", "abc"), "Change 3"),
                (("u", "2", "replicas: 2", "de"), "Change 2"),
                (("u", "2", partitioned, "abd"), "Change 1"),
                (("u", "1", "replicas: 5", "abcde"), "Change 0"),
                (("u", "1", "replicas: 1", "a"), "Change 0"),
                (("u", "1", "replicas: 3", "abd"), "Change 1"),
                (("v", "1", "replicas: 3", "abc"), "Recreate 0"),
                (("v", "1", "replicas: 3", "def"), "Recreate 3"),
            ],
        );
        assert_eq!(outcome(&before, &State::default(), &Noise::default()), "Delete 0");
        assert_eq!(outcome(&State::default(), &before, &Noise::default()), "Create 0");
    }

    #[test]
    fn what_changes_at_every_turn_is_left_out() {
        let [first, second, third] = ["turn: 1", "turn: 2", "turn: 3"].map(|spec| state(("u", "1", spec, "a")));
        let mut noise = Noise::default();
        assert_eq!(outcome(&second, &third, &noise), "Change 0");
        noise.add(&first, &second);
        assert_eq!(outcome(&second, &third, &noise), "0");
        assert_eq!(outcome(&second, &state(("u", "2", "turn: 3", "b")), &noise), "Change 1");
    }
}
