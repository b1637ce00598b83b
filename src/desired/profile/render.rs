//! Applies a profile to a resource.

use serde_json::{Value, json};

use super::scope::{Scope, Stop};
use super::template::Template;
use super::{ChildTemplate, Hold, Profile, RuleTemplate};
use crate::desired::ignore::Rule;
use crate::desired::origin::Origin;
use crate::desired::{Child, Desired, Evidence, Policy, Source, Unchecked};
use crate::object::edit::set;
use crate::object::id::is_valid_name;
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json, Path};

const MAX_REPEATS: usize = 10_000;

impl Profile {
    /// Adds what this profile wants for `resource`. A child that an earlier source knows stays as that one gave it.
    pub fn render(&self, resource: &Value, store: &Store, desired: &mut Desired) {
        let mut scope = Scope::new(self, resource, store);
        if let Err(stop) = self.render_in(&mut scope, desired) {
            record(stop, desired);
        }
        desired.masker.absorb(&scope.masker);
    }

    /// The apiVersion and kind of each child that every resource has.
    pub fn usual_kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        let usual = self.children.iter().filter(|child| child.when.is_none() && child.for_each.is_none());
        usual.filter_map(|child| {
            Some((child.template.get("apiVersion")?.literal()?, child.template.get("kind")?.literal()?))
        })
    }

    pub fn fits(&self, resource: &Value, store: &Store) -> bool {
        self.fits_in(&mut Scope::new(self, resource, store)).unwrap_or(false)
    }

    fn fits_in(&self, scope: &mut Scope) -> Result<bool, Stop> {
        self.fits.iter().try_fold(true, |fits, condition| Ok(fits && scope.condition(condition)?))
    }

    fn render_in(&self, scope: &mut Scope, desired: &mut Desired) -> Result<(), Stop> {
        if !self.fits_in(scope)? {
            return Ok(());
        }
        self.own.render_forbidden(scope, &mut desired.own);
        desired.profiles.push(self.name.clone());
        desired.wait = desired.wait.max(self.wait);
        desired.is_described |= self.children.iter().any(|child| child.policy.source == Source::Profile);
        desired.inputs.extend(self.inputs.iter().cloned());
        // A profile that cannot say whether it holds the resource, or what it ignores, must not let another repair it.
        let guard = self.guards(scope, desired).inspect_err(|_| desired.is_undecided = true);
        if guard? {
            return Ok(());
        }
        if let Err(stop) = self.own.render(scope, &mut desired.own) {
            record(stop, desired);
        }
        let earlier = desired.children.len();
        for template in &self.children {
            match template.render(scope, &mut desired.unwanted) {
                Ok(children) => {
                    for child in children {
                        match desired.children.iter().position(|known| known.id == child.id) {
                            Some(index) if index < earlier => {}
                            Some(_) => record(
                                scope.mistake(&template.template, &format!("it describes {} twice", child.id)),
                                desired,
                            ),
                            None => desired.children.push(child),
                        }
                    }
                }
                Err(stop) => record(stop, desired),
            }
        }
        Ok(())
    }

    /// Adds the ignore rules and the hold, and says whether judging must stop here.
    fn guards(&self, scope: &mut Scope, desired: &mut Desired) -> Result<bool, Stop> {
        if self.own.render_outdated_crd(scope, &mut desired.own)? {
            return Ok(true);
        }
        if let Some(reason) = first_hold(scope, &self.holds, true)? {
            desired.holds.push(reason);
            return Ok(true);
        }
        for RuleTemplate { rule, name, when } in &self.ignore {
            if when.as_ref().map_or(Ok(true), |when| scope.condition(when))? {
                let name = name.as_ref().map(|name| scope.text(Some(name))).transpose()?.map(Option::unwrap_or_default);
                desired.ignore.push(Rule { name, ..rule.clone() });
            }
        }
        Ok(false)
    }
}

fn record(stop: Stop, desired: &mut Desired) {
    match stop {
        Stop::Mistake(message) => desired.errors.push(message),
        Stop::Unknown(unchecked) => desired.unchecked.push(unchecked),
    }
}

/// A hold that looks at the live child cannot apply to one that is missing.
fn first_hold(scope: &mut Scope, holds: &[Hold], has_live: bool) -> Result<Option<String>, Stop> {
    for hold in holds.iter().filter(|hold| has_live || !(hold.when.uses("live") || hold.reason.uses("live"))) {
        if let Some(reason) = scope.reason(hold)? {
            return Ok(Some(reason));
        }
    }
    Ok(None)
}

impl ChildTemplate {
    fn render(&self, scope: &mut Scope, unwanted: &mut Vec<Child>) -> Result<Vec<Child>, Stop> {
        let Some(for_each) = &self.for_each else { return self.render_one(scope, unwanted) };
        let list = scope.value(for_each)?.unwrap_or_else(|| json!([]));
        if !list.is_array() || list.items().len() > MAX_REPEATS {
            return Err(scope.mistake(for_each, &format!("forEach needs a list of at most {MAX_REPEATS} items")));
        }
        let mut children = Vec::new();
        for (index, item) in list.items().iter().enumerate() {
            scope.set("item", item);
            scope.set("index", &json!(index));
            children.extend(self.render_one(scope, unwanted)?);
        }
        Ok(children)
    }

    fn render_one(&self, scope: &mut Scope, unwanted: &mut Vec<Child>) -> Result<Vec<Child>, Stop> {
        if !self.when.as_ref().map_or(Ok(true), |when| scope.condition(when))? {
            unwanted.extend(self.name_only(scope));
            return Ok(Vec::new());
        }
        let (Some(mut object), origin) = self.template.render(scope)? else { return Ok(Vec::new()) };
        scope.masker.learn(&object);
        let mut id = Id::of(&object);
        id.namespace = scope.namespace_for(&id.api_version, &id.kind, &id.namespace);
        if !id.namespace.is_empty() {
            set(&mut object, &Path::dotted("metadata.namespace").0, id.namespace.as_str().into());
        }
        let warning = self.warning.as_ref().map(|warning| scope.remark(warning)).transpose()?;
        let mut child = Child { object, origin, warning, ..self.blank(scope, id) };
        let is_namespaced =
            scope.store.catalog.find(&child.id.api_version, &child.id.kind).is_some_and(|kind| kind.namespaced);
        let invalid = |field: &str| {
            let (path, resource) = (Path::dotted(field), Id::of(scope.resource));
            Stop::Mistake(child.mistake(&path, &resource, &format!("{field} is absent, or not a valid name")))
        };
        if (is_namespaced || !child.id.namespace.is_empty()) && !is_valid_name(&child.id.namespace) {
            return Err(invalid("metadata.namespace"));
        }
        let Some(selector) = &self.selector else {
            return if is_valid_name(&child.id.name) {
                Ok(vec![self.held(scope, child)?])
            } else {
                Err(invalid("metadata.name"))
            };
        };
        let selector = scope.selector(selector)?;
        let Id { api_version, kind, namespace, .. } = &child.id;
        let unknown = |why| Stop::Unknown(Unchecked { what: format!("each {kind} with {selector}"), why });
        let mut ids = scope.store.select_ids(api_version, kind, namespace, &selector).map_err(unknown)?;
        if ids.is_empty() {
            ids.push(Id { name: selector.to_string(), ..child.id.clone() });
            child.unmatched = Some(selector);
        }
        ids.into_iter().map(|id| self.held(scope, Child { id, ..child.clone() })).collect()
    }

    fn blank(&self, scope: &Scope, id: Id) -> Child {
        let samples = &scope.profile.learned_from;
        let evidence = match samples.iter().any(|name| name == scope.resource.name()) {
            true => Evidence::Itself,
            false if samples.len() > 1 => Evidence::Several,
            false => Evidence::Another,
        };
        Child::new(id, &scope.profile.source, Policy { evidence, ..self.policy.clone() })
    }

    /// A child that is not wanted, if its name can be told without the fields that would want it.
    fn name_only(&self, scope: &mut Scope) -> Option<Child> {
        let metadata = self.template.get("metadata").filter(|_| self.selector.is_none())?;
        let mut text = |template: Option<&Template>| scope.text(template).ok().map(Option::unwrap_or_default);
        let (api_version, kind) = (text(self.template.get("apiVersion"))?, text(self.template.get("kind"))?);
        let (name, namespace) =
            (text(metadata.get("name")).filter(|name| is_valid_name(name))?, text(metadata.get("namespace"))?);
        let id = Id::new(&api_version, &kind, &scope.namespace_for(&api_version, &kind, &namespace), &name);
        let origin = Origin { condition: self.when.as_ref()?.inputs(), ..Origin::default() };
        self.held(scope, Child { origin, ..self.blank(scope, id) }).ok()
    }

    fn held(&self, scope: &mut Scope, mut child: Child) -> Result<Child, Stop> {
        let mut has_live = false;
        if !self.holds.is_empty()
            && child.unmatched.is_none()
            && let Lookup::Found(mut live) = scope.store.get(&child.id)
        {
            crate::object::meta::take(&mut live["metadata"], "managedFields");
            scope.set("live", &live);
            has_live = true;
        }
        child.hold = first_hold(scope, &self.holds, has_live)?;
        Ok(child)
    }
}

impl Child {
    /// A message about the part of the profile that gave the value at `path`.
    pub fn mistake(&self, path: &Path, resource: &Id, problem: &str) -> String {
        let node = self.origin.nearest(path).0;
        super::scope::mistake(
            &self.source,
            node.line,
            node.expression.as_deref().unwrap_or_default(),
            resource,
            problem,
        )
    }
}
