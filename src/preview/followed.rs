//! Whether an update has followed a changed spec field, going by what the field does to a fresh build.
//!
//! Example: a fresh build has `-Xmx3g`, one with the old `spec.memory` has `-Xmx1g`, and the updated child still has
//! `-Xmx1g`. A field that changes no fresh build is not reported: the pods may read it themselves.

use serde_json::Value;

use super::outcome;
use super::state::State;
use crate::expected::expectations::SpecChange;
use crate::expected::explained::new_lines;
use crate::infer::sample::is_short_lived;
use crate::object::withheld::MASK;
use crate::object::{Json, Object};
use crate::schema::protected::is_protected;
use crate::twin::fields;
use crate::twin::stability;

pub(crate) struct Builds<'a> {
    /// The children of a fresh build of the new spec, with whatever is made up withheld.
    pub with_field: &'a [Object],
    /// The children of a fresh build in which only this field has its old value.
    pub without_field: &'a [Object],
    /// The new spec as text. A value that stands there is not made up, however it looks.
    pub spec: &'a str,
}

impl Builds<'_> {
    /// Whether the update has left out any part of what the field does.
    pub(crate) fn is_not_followed(&self, before: &State, after: &State) -> bool {
        let is_lasting = |child: &&Object| !is_short_lived(child) && !stability::has_unstable_name(child);
        let find = |build: &[Object], child: &Object| build.iter().find(|other| other.id() == child.id()).cloned();
        for fresh in self.with_field.iter().filter(is_lasting) {
            let is_left_out = match (find(self.without_field, fresh), after.children.get(fresh.id())) {
                (None, updated) => updated.is_none() && !is_made_by_another(fresh, self.with_field),
                (Some(old), Some(updated)) => self.keeps_old_value(&old, fresh, updated, before, after),
                (Some(_), None) => false,
            };
            if is_left_out {
                return true;
            }
        }
        // A child whose name holds a hash has a successor, and stays for the pods that still use it.
        let has_successor = |old: &Object| {
            let mut others = self.with_field.iter().filter(|fresh| fresh.id().kind == old.id().kind);
            others.any(|fresh| fresh.id() == old.id() || find(self.without_field, fresh).is_none())
        };
        let mut dropped = self
            .without_field
            .iter()
            .filter(is_lasting)
            .filter(|old| !has_successor(old));
        dropped.any(|old| after.children.contains_key(old.id()) && !is_protected(old.id()))
    }

    fn keeps_old_value(&self, old: &Object, fresh: &Object, updated: &Object, before: &State, after: &State) -> bool {
        let mut wanted = fields::content(fresh);
        stability::mask_made_up(&mut wanted, "", &[], self.spec);
        // A StatefulSet's claim template is immutable, so operators follow a new size in the claims themselves.
        let written = outcome::written_children(before, after);
        let has_written_claim = written
            .iter()
            .any(|id| id.is(&["PersistentVolumeClaim"]) && before.children.contains_key(id));
        let before = before.children.get(fresh.id()).map(fields::content).unwrap_or_default();
        let updated = fields::content(updated);
        let mut effects = fields::between(&fields::content(old), &wanted);
        effects.retain(|effect| !(has_written_claim && effect.path.is_under("spec.volumeClaimTemplates")));
        effects.iter().any(|effect| {
            let [was, now] = [&before, &updated].map(|child| effect.path.get(child).unwrap_or_default());
            is_left(effect, was, now)
        })
    }
}

fn is_made_by_another(child: &Object, build: &[Object]) -> bool {
    build.iter().any(|owner| child.is_owned_by(owner))
}

/// `effect` leads from the fresh build with the old field to the one with the new field.
fn is_left(effect: &SpecChange, was: &Value, now: &Value) -> bool {
    let old = effect.before.as_ref().unwrap_or_default();
    let wanted = effect.after.as_ref().unwrap_or_default();
    let fits = |other: &Value| stability::with_live_parts(wanted, other) == *other;
    if fits(old) || fits(now) || wanted.text() == MASK {
        return false;
    }
    // In a file, the update may have followed another field and not this one.
    let replaced = new_lines(old, wanted);
    let missing = new_lines(old, now);
    was == now || (!replaced.is_empty() && replaced.iter().all(|line| !missing.contains(line)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    /// Each word is a ConfigMap, as `NAME=TEXT` with a comma for the end of a line.
    fn children(words: &str) -> Vec<Object> {
        let child = |word: &str| {
            let (name, text) = word.split_once('=').unwrap();
            let text = text.replace(',', "\\n");
            Object::new(yaml(&format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{file: \"{text}\"}}}}"
            )))
        };
        words.split_whitespace().map(child).collect()
    }

    #[test]
    fn a_field_is_not_followed_if_a_fresh_build_uses_it_and_the_update_did_not() {
        let is_not_followed = |[without, with, before, after]: &[&str; 4]| {
            let builds = Builds {
                with_field: &children(with),
                without_field: &children(without),
                spec: "",
            };
            let [before, after] = [before, after].map(|words| State::new(Vec::new(), children(words), &[]));
            builds.is_not_followed(&before, &after).to_string()
        };
        table(
            is_not_followed,
            [
                (["a=1", "a=2", "a=1", "a=2"], "false"),
                (["a=1", "a=2", "a=1", "a=1"], "true"),
                (["a=1", "a=1", "a=1", "a=1"], "false"),
                (["a=1", "a=2", "a=2", "a=2"], "false"),
                (["a=1 b=1", "a=2 b=2", "a=1 b=1", "a=2 b=1"], "true"),
                (["a=x1,y2", "a=x2,y2", "a=x1,y1", "a=x1,y2"], "true"),
                (["a=id:7", "a=id:***", "a=id:8", "a=id:8"], "false"),
                (["a=0123456789abcdef00", "a=0123456789abcdef11", "a=x", "a=x"], "false"),
                (["a=1", "a=1 b=1", "a=1", "a=1"], "true"),
                (["a=1 b=1", "a=1", "a=1 b=1", "a=1 b=1"], "true"),
                (["a-x1=1", "a-x2=2", "a-x1=1", "a-x1=1 a-x2=2"], "false"),
            ],
        );
    }
}
