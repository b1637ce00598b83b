//! Applies ignore rules to differences.

use serde_json::Value;

use crate::expected::difference::{Difference, Mismatch};
use crate::expected::ignore::Rule;
use crate::expected::pin::Pin;
use crate::object::edit::{self, Edit};
use crate::object::kinds::Catalog;
use crate::object::{Id, Object, Path, Segment};
use crate::schema::{Shape, additions, normal};

/// The rules for one resource.
pub(crate) struct Rules<'a> {
    pub in_force: Vec<&'a Rule>,
    pub expired: Vec<&'a Rule>,
    pub uncertain: Vec<&'a Rule>,
    pub resource: &'a Object,
    pub catalog: &'a Catalog,
}

impl<'a> Rules<'a> {
    fn on(&self, id: &Id) -> impl Iterator<Item = &'a Rule> {
        self.in_force
            .iter()
            .copied()
            .filter(move |rule| rule.is_blanket() && rule.is_for(id, self.catalog))
    }

    /// The first rule that accepts this difference, among the rules that are limited to one value or one type of
    /// finding.
    pub(crate) fn accepting(
        &self,
        id: &Id,
        path: &Path,
        live: &Value,
        desired: Option<&Value>,
        finding_type: Option<&str>,
    ) -> Option<&'a Rule> {
        let is_known = desired.is_some() || finding_type != Some("edited");
        let accepts = |rule: &&Rule| {
            rule.finding_type
                .as_deref()
                .is_none_or(|wanted| Some(wanted) == finding_type)
                && rule.uid.as_deref().is_none_or(|uid| uid == self.uid_for(live))
                && rule
                    .desired
                    .as_ref()
                    .is_none_or(|pin| pin.holds(desired, is_known, self.resource))
                && match &rule.pin {
                    Some(pin) => rule.path == *path && pin.holds(live, path),
                    None => rule.path.covers(path, &[live]),
                }
        };
        let mut narrow = self
            .in_force
            .iter()
            .copied()
            .filter(|rule| !rule.is_blanket() && rule.is_for(id, self.catalog));
        narrow.find(accepts).map(Rule::mark_used)
    }

    /// The uid by which a rule knows this object. For an object that does not exist, this is the resource's uid.
    pub(crate) fn uid_for<'v>(&'v self, live: &'v Value) -> &'v str {
        live["metadata"]["uid"].as_str().unwrap_or(self.resource.uid())
    }

    pub(crate) fn had_secret_accepted(&self, id: &Id, path: &Path) -> bool {
        let is_it = |rule: &&Rule| {
            matches!(rule.pin, Some(Pin::Version(_))) && rule.path == *path && rule.is_for(id, self.catalog)
        };
        self.in_force.iter().any(is_it)
    }

    /// The first rule that covers `path` in the object `id`. `objects` are consulted for list items.
    pub(crate) fn covering(&self, id: &Id, path: &Path, objects: &[&Value]) -> Option<&'a Rule> {
        self.on(id)
            .find(|rule| rule.path.covers(path, objects))
            .map(Rule::mark_used)
    }

    /// The first rule that may cover this field, and cannot be evaluated.
    pub(crate) fn perhaps_covering(&self, id: &Id, path: &Path, live: &Value) -> Option<&'a Rule> {
        let may_cover = |rule: &&Rule| rule.is_for(id, self.catalog) && rule.path.touches(path, &[live]);
        self.uncertain
            .iter()
            .copied()
            .find(may_cover)
            .filter(|_| !path.is_empty())
    }

    /// A rule on the resource's own fields also covers whatever comes from those fields alone.
    pub(crate) fn covering_inputs(&self, inputs: &[Path]) -> Option<&'a Rule> {
        let rules: Option<Vec<&Rule>> = inputs
            .iter()
            .map(|input| self.covering(self.resource.id(), input, &[]))
            .collect();
        rules?.first().copied()
    }

    /// The desired value with the live value's parts copied in wherever a rule covers them, and the last rule that did.
    pub(crate) fn with_ignored_parts(
        &self,
        id: &Id,
        shape: &Shape,
        difference: &Difference,
        objects: &[&Value],
    ) -> Option<(Value, &'a Rule)> {
        let (Some(live), Some(desired), Mismatch::Value) = (&difference.live, &difference.desired, difference.mismatch)
        else {
            return None;
        };
        let shape = shape.at(&difference.path);
        let mut target = normal::with_defaults(shape, desired);
        let mut last_rule = None;
        for rule in self.on(id) {
            if let Some(pattern) = rule.path.remainder_below(&difference.path, objects) {
                target = with_live_parts(shape, &target, live, pattern);
                last_rule = Some(rule.mark_used());
            }
        }
        Some((target, last_rule?))
    }
}

/// A copy of `target` in which every part that matches `pattern` is taken from `live`.
fn with_live_parts(shape: &Shape, target: &Value, live: &Value, pattern: &[Segment]) -> Value {
    let mut edits = Vec::new();
    additions::expand(shape, target, pattern, Path::default(), &mut |path, _| {
        if Path(pattern.to_vec()).covers(&path, &[live]) && path.get(live).is_none() {
            edits.push(Edit::Remove(path));
        }
    });
    additions::expand(shape, live, pattern, Path::default(), &mut |path, value| {
        // A field is kept only in an item that is still wanted.
        if path.is_item() || path.parent().get(target).is_some() {
            edits.push(Edit::Set(path, value.clone()));
        }
    });
    edit::apply(target, &edits)
}
