//! The resource whose children are being compared, and what the comparison may look at.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::admission::Rewrites;
use super::rules::Rules;
use crate::cause::diagnose::Search;
use crate::convention::people::People;
use crate::expected::claim::Claim;
use crate::expected::expectations::Expectations;
use crate::expected::ignore::Rule;
use crate::object::store::Store;
use crate::object::{Id, Object, Path};
use crate::schema::Shapes;

/// What every comparison of one scan shares.
pub(crate) struct Context<'a> {
    pub store: &'a Store,
    pub shapes: &'a Shapes,
    pub people: &'a People,
    /// The ignore rules from the command line.
    pub ignore: &'a [Rule],
    /// The fields that `fix --only` names. A suspected guess about one of these fields counts as drift.
    pub confirmed: &'a [Rule],
    pub rewrites: &'a Rewrites,
    pub now: Timestamp,
    /// How long an object must have been terminating to be stuck.
    pub stuck_after: Duration,
    /// `None` for a command that does not report causes.
    pub causes: Option<Search<'a>>,
    /// Whether the report shows each child's readiness and age, and the spec fields that were not compared.
    pub is_verbose: bool,
}

pub(crate) struct Subject<'a> {
    pub context: &'a Context<'a>,
    pub resource: &'a Object,
    pub rules: Rules<'a>,
    /// Every child that is linked to the resource.
    pub linked: &'a [Id],
    /// What sources have claimed of single fields, by the child.
    pub claims: HashMap<&'a Id, Vec<&'a Claim>>,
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
        let mut claims: HashMap<&Id, Vec<&Claim>> = HashMap::new();
        for claim in expectations.claims.iter().filter(|claim| claim.difference().is_some()) {
            claims.entry(&claim.object).or_default().push(claim);
        }
        Self {
            context,
            resource,
            linked: &expectations.linked,
            claims,
            rules: Rules {
                in_force,
                expired,
                uncertain,
                resource,
                catalog: &context.store.catalog,
            },
        }
    }

    /// Whether `--only` names exactly this field. Naming a parent of the field is not enough.
    pub(crate) fn is_confirmed(&self, id: &Id, path: &Path, live: &serde_json::Value) -> bool {
        let mut rules = self.context.confirmed.iter();
        rules.any(|rule| rule.is_for(id, &self.context.store.catalog) && rule.path.names(path, &[live]))
    }
}
