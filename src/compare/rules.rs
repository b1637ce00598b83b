//! Applies ignore rules to differences.

use serde_json::Value;

use super::fields::{Difference, Mismatch};
use crate::desired::ignore::Rule;
use crate::object::edit::{self, Edit};
use crate::object::kinds::Catalog;
use crate::object::{Id, Path};
use crate::schema::{Shape, additions, diff, normal};

/// The rules in force for one resource.
pub struct Rules<'a> {
    pub rules: Vec<&'a Rule>,
    pub resource: &'a Id,
    pub catalog: &'a Catalog,
}

impl Rules<'_> {
    fn on<'a>(&'a self, id: &'a Id) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().copied().filter(|rule| rule.is_for(id, self.catalog))
    }

    /// The reason of the first rule that covers `path` in the object `id`.
    pub fn covering(&self, id: &Id, path: &Path, objects: &[&Value]) -> Option<String> {
        self.on(id).find(|rule| rule.path.covers(path, objects)).map(Rule::explain)
    }

    /// A rule on the resource's own fields also covers what comes from those fields alone.
    pub fn covering_inputs(&self, inputs: &[Path]) -> Option<String> {
        let reasons: Option<Vec<String>> =
            inputs.iter().map(|input| self.covering(self.resource, input, &[])).collect();
        reasons?.into_iter().next()
    }

    /// For rules that point inside a value that differs as a whole, such as an atomic list: keeps the live parts that
    /// they cover out of the repair. Returns a reason if nothing else differs.
    pub fn spare(&self, id: &Id, shape: &Shape, difference: &mut Difference, objects: &[&Value]) -> Option<String> {
        let (Some(live), Some(desired), Mismatch::Value) = (&difference.live, &difference.desired, difference.mismatch)
        else {
            return None;
        };
        let shape = shape.at(&difference.path);
        let (mut target, mut reason) = (normal::full(shape, desired), None);
        for rule in self.on(id) {
            let Some(rest) = rule.path.remainder_below(&difference.path, objects) else { continue };
            let mut edits = Vec::new();
            additions::expand(shape, &target, rest, Path::default(), &mut |path, _| {
                edits.extend(
                    Path(rest.to_vec())
                        .covers(&path, &[live])
                        .then(|| Edit::Remove(path.clone()))
                        .filter(|_| path.get(live).is_none()),
                );
            });
            additions::expand(shape, live, rest, Path::default(), &mut |path, value| {
                // A field is kept only in an item that is still wanted.
                if path.last_field().is_empty() || path.parent().get(&target).is_some() {
                    edits.push(Edit::Set(path, value.clone()));
                }
            });
            target = edit::apply(&target, &edits);
            reason = Some(rule.explain());
        }
        if diff::same(shape, &target, live) {
            return reason;
        }
        if reason.is_some() {
            difference.edits[0] = Edit::Set(difference.path.clone(), target.clone());
            difference.desired = Some(target);
        }
        None
    }
}
