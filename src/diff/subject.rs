//! The resource whose children are being compared, and what the comparison may look at.

use std::time::Duration;

use jiff::Timestamp;

use super::admission::Rewrites;
use super::rules::Rules;
use crate::convention::people::People;
use crate::expected::clue::Clue;
use crate::expected::expectations::Expectations;
use crate::expected::ignore::Rule;
use crate::object::Path;
use crate::object::store::Store;
use crate::object::{Id, Object};
use crate::schema::Shapes;

/// What every comparison of one scan shares.
pub(crate) struct Context<'a> {
    pub store: &'a Store,
    pub shapes: &'a Shapes,
    pub people: &'a People,
    /// From the command line.
    pub ignore: &'a [Rule],
    /// The fields that `fix --only` names. A guess that is only suspected there is taken for drift.
    pub(crate) confirmed: &'a [Rule],
    pub rewrites: &'a Rewrites,
    pub now: Timestamp,
    /// How long an object must have been terminating to be stuck.
    pub stuck_after: Duration,
}

pub(crate) struct Subject<'a> {
    pub context: &'a Context<'a>,
    pub resource: &'a Object,
    pub rules: Rules<'a>,
    /// Every child that is linked to the resource.
    pub linked: &'a [Id],
    pub(crate) clues: &'a [Clue],
}

impl<'a> Subject<'a> {
    pub(crate) fn new(context: &'a Context<'a>, resource: &'a Object, expectations: &'a Expectations) -> Self {
        let ignore = &expectations.restraints.ignore;
        let (expired, current): (_, Vec<&Rule>) = context
            .ignore
            .iter()
            .chain(ignore)
            .filter(|rule| rule.is_under(resource.id(), &context.store.catalog))
            .partition(|rule| rule.has_expired(context.now));
        let (uncertain, in_force) = current.into_iter().partition(|rule| rule.is_uncertain);
        Self {
            context,
            resource,
            linked: &expectations.linked,
            clues: &expectations.clues,
            rules: Rules { in_force, expired, uncertain, resource, catalog: &context.store.catalog },
        }
    }

    /// Whether `--only` names this very field. Naming what holds it is not enough.
    pub(crate) fn is_confirmed(&self, id: &Id, path: &Path, live: &serde_json::Value) -> bool {
        let mut rules = self.context.confirmed.iter();
        rules.any(|rule| rule.is_for(id, &self.context.store.catalog) && rule.path.names(path, &[live]))
    }
}
