//! Renders one entry of a profile's `children`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::definition::{Accuracy, ChildTemplate, WhenReason};
use super::inexact::InexactExcuses;
use super::learned::LearnedExcuses;
use super::replay;
use super::scope::{Scope, Stop};
use super::template::{Filler, Template};
use crate::expected::child::{Author, ExpectedChild, Provenance};
use crate::expected::excuse::{Excuses, NoExcuses};
use crate::expected::hold::Hold;
use crate::expected::origin::Origin;
use crate::expected::trust::{FieldTrust, Trust};
use crate::object::edit::set;
use crate::object::id::is_valid_name;
use crate::object::withheld::{MASK, Withheld};
use crate::object::{Id, Json, Object, Path};
use crate::schema::normal;

const MAX_REPEATS: usize = 10_000;

impl ChildTemplate {
    /// Returns the children that are wanted, and adds to `unwanted` those whose `when` is false.
    pub(crate) fn render(
        &self,
        scope: &mut Scope,
        unwanted: &mut Vec<ExpectedChild>,
    ) -> Result<Vec<ExpectedChild>, Stop> {
        let Some(for_each) = &self.for_each else {
            return self.render_one(scope, unwanted);
        };
        let list = scope.value(for_each)?.unwrap_or_else(|| json!([]));
        if !list.is_array() || list.items().len() > MAX_REPEATS {
            return Err(scope.mistake(
                for_each,
                &format!("forEach needs a list of at most {MAX_REPEATS} items"),
            ));
        }
        let mut children = Vec::new();
        for (index, item) in list.items().iter().enumerate() {
            scope.set("item", item);
            scope.set("index", &json!(index));
            children.extend(self.render_one(scope, unwanted)?);
        }
        Ok(children)
    }

    fn render_one(&self, scope: &mut Scope, unwanted: &mut Vec<ExpectedChild>) -> Result<Vec<ExpectedChild>, Stop> {
        if !scope.allows(self.when.as_ref())? {
            unwanted.extend(self.name_only(scope));
            return Ok(Vec::new());
        }
        let (Some(mut object), origin) = replay::render(&self.template, scope)? else {
            return Ok(Vec::new());
        };
        scope.masker.learn(&object);
        let mut id = Id::of(&object);
        id.namespace = scope.namespace_for(&id.api_version, &id.kind, &id.namespace);
        if !id.namespace.is_empty() {
            set(
                &mut object,
                &Path::dotted("metadata.namespace").0,
                id.namespace.as_str().into(),
            );
        }
        let mut child = self.expected(scope, id, object);
        child.origin = origin;
        child.warning = self.warning.as_ref().map(|warning| scope.remark(warning)).transpose()?;

        let id = &child.id;
        let is_namespaced = scope
            .store
            .catalog
            .find(&id.api_version, &id.kind)
            .is_some_and(|kind| kind.namespaced);
        if (is_namespaced || !id.namespace.is_empty()) && !is_valid_name(&id.namespace) {
            return Err(invalid_name(scope, &child, "metadata.namespace"));
        }
        match &self.selector {
            Some(selector) => self.found_by_labels(scope, selector, child),
            None if is_valid_name(&id.name) => Ok(vec![self.beside_live(scope, child)?]),
            None => Err(invalid_name(scope, &child, "metadata.name")),
        }
    }

    /// One child for each object that matches `selector`, or one missing child if no object matches.
    fn found_by_labels(
        &self,
        scope: &mut Scope,
        selector: &Template,
        mut child: ExpectedChild,
    ) -> Result<Vec<ExpectedChild>, Stop> {
        let selector = scope.selector(selector)?;
        let Id {
            api_version,
            kind,
            namespace,
            ..
        } = &child.id;
        let ids = scope.store.select_ids(api_version, kind, namespace, &selector);
        let ids = ids.map_err(|why| Stop::unknown(format!("each {kind} with {selector}"), why))?;
        if ids.is_empty() {
            child.id.name = selector.to_string();
            child.is_unmatched = true;
            return Ok(vec![self.with_hold(scope, child)?]);
        }
        ids.into_iter()
            .map(|id| self.beside_live(scope, ExpectedChild { id, ..child.clone() }))
            .collect()
    }

    fn expected(&self, scope: &Scope, id: Id, object: Value) -> ExpectedChild {
        let (trust, excuses): (Trust, Arc<dyn Excuses>) = match &scope.profile.accuracy {
            Accuracy::Exact => (Trust::Declared, Arc::new(NoExcuses)),
            Accuracy::Inexact => (Trust::Declared, Arc::new(InexactExcuses)),
            Accuracy::Learned(samples) => (
                Trust::Inferred,
                Arc::new(LearnedExcuses::new(
                    samples,
                    scope.resource,
                    &id,
                    &object,
                    &self.data_keys,
                )),
            ),
        };
        let provenance = Provenance {
            noun: "profile",
            file: scope.profile.source.clone(),
            author: Author::User,
            excuses,
        };
        let mut child = ExpectedChild::new(id, object, self.extent, FieldTrust::all(trust), provenance);
        child.habits = self.habits.clone();
        child.limits = self.limits.clone();
        child
    }

    /// The name of a child whose `when` is false, if the name can be rendered without the spec fields that are unset.
    fn name_only(&self, scope: &mut Scope) -> Option<ExpectedChild> {
        if self.selector.is_some() {
            return None;
        }
        let metadata = self.template.get("metadata")?;
        let mut text = |template: Option<&Template>| scope.text(template).ok().map(Option::unwrap_or_default);
        let api_version = text(self.template.get("apiVersion"))?;
        let kind = text(self.template.get("kind"))?;
        let name = text(metadata.get("name")).filter(|name| is_valid_name(name))?;
        let namespace = text(metadata.get("namespace"))?;
        let id = Id::new(
            &api_version,
            &kind,
            &scope.namespace_for(&api_version, &kind, &namespace),
            &name,
        );
        let mut child = self.expected(scope, id, Value::Null);
        let origin = Origin {
            condition: self.when.as_ref()?.inputs(),
            ..Origin::default()
        };
        child.origin = origin.into();
        self.with_hold(scope, child).ok()
    }

    /// Adds the parts of the child that depend on the live object: its lost data keys and its hold.
    fn beside_live(&self, scope: &mut Scope, mut child: ExpectedChild) -> Result<ExpectedChild, Stop> {
        if !self.data_keys.is_empty()
            && let Some(live) = scope.store.get(&child.id).found()
        {
            expect_lost_keys(&mut child, &self.data_keys, &live);
        }
        self.with_hold(scope, child)
    }

    fn with_hold(&self, scope: &mut Scope, mut child: ExpectedChild) -> Result<ExpectedChild, Stop> {
        if self.holds.is_empty() {
            return Ok(child);
        }
        let live = if child.is_unmatched {
            None
        } else {
            scope.store.get(&child.id).found()
        };
        if let Some(live) = &live {
            scope.set("live", live);
        }
        // A hold that looks at the live child cannot apply to a missing child.
        let applies = |hold: &&WhenReason| live.is_some() || !(hold.when.uses("live") || hold.reason.uses("live"));
        child.hold = scope
            .first_reason(self.holds.iter().filter(applies))?
            .map(|reason| Hold::Stated(reason.into()));
        Ok(child)
    }
}

/// Expects a placeholder for each of the `keys` that the live object lacks. The placeholder is never written. A key
/// that the live object has may have any value.
fn expect_lost_keys(child: &mut ExpectedChild, keys: &[Path], live: &Object) {
    let described = normal::content(&child.object);
    let lost = keys
        .iter()
        .filter(|key| key.get(live).is_none() && key.get(&described).is_none());
    let lost: Vec<Path> = lost.cloned().collect();
    for key in &lost {
        set(&mut child.object, &key.0, MASK.into());
    }
    child.trust.withheld = Withheld::at(lost, &child.object);
}

fn invalid_name(scope: &Scope, child: &ExpectedChild, field: &str) -> Stop {
    let problem = format!("{field} is absent, or not a valid name");
    Stop::Mistake(Box::new(child.mistake(
        &Path::dotted(field),
        scope.resource.id(),
        &problem,
    )))
}
