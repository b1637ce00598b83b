//! The variables of one profile for one resource.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::definition::{Binding, Profile, Read, WhenReason};
use super::expression::{EvaluationError, Expression, Variables};
use super::template::{Filler, Template};
use crate::expected::expectations::Remarks;
use crate::expected::mistake::Mistake;
use crate::mask::Masker;
use crate::object::id::is_valid_name;
use crate::object::selector::Selector;
use crate::object::store::{Lookup, Store};
use crate::object::unread::{Unchecked, Unread};
use crate::object::{Id, Json, Object, text};
use crate::schema::validate::type_of;

const RESOURCE_PARTS: [&str; 3] = ["metadata", "spec", "status"];
/// A longer text is evaluated by CEL, which counts it against the limit on cost.
const MAX_PLAIN_BYTES: usize = 4096;

/// Why a profile gave no answer.
#[derive(Debug)]
pub(crate) enum Stop {
    Mistake(Box<Mistake>),
    Unknown(Box<Unchecked>),
}

impl Stop {
    pub(crate) fn unknown(what: String, why: Unread) -> Self {
        Self::Unknown(Box::new(Unchecked::described(what, why)))
    }

    pub(crate) fn add_to(self, remarks: &mut Remarks) {
        match self {
            Self::Mistake(mistake) => remarks.mistakes.push(*mistake),
            Self::Unknown(unchecked) => remarks.unchecked.push(*unchecked),
        }
    }

    fn is_pending(&self) -> bool {
        matches!(self, Self::Unknown(unchecked) if matches!(unchecked.why, Unread::Pending))
    }
}

pub(crate) struct Scope<'a> {
    pub profile: &'a Profile,
    pub resource: &'a Object,
    pub store: &'a Store,
    pub masker: Masker,
    variables: Variables,
    bound: HashSet<String>,
}

impl Filler for Scope<'_> {
    type Error = Stop;

    fn evaluate(&mut self, template: &Template, expression: &Expression) -> Result<Option<Value>, Stop> {
        // Most expressions only copy a word or a number, and CEL would first convert the whole spec.
        if let Some(field) = &expression.plain_field
            && expression.variables().all(|name| RESOURCE_PARTS.contains(&name))
            && let Some(value) = field.get(self.resource)
            && (value.is_i64() || value.is_boolean() || (value.is_string() && value.text().len() <= MAX_PLAIN_BYTES))
        {
            return Ok(Some(value.clone()));
        }
        self.run(template, expression, |variables| variables.evaluate(expression))
    }

    /// An absent optional is false.
    fn condition(&mut self, template: &Template) -> Result<bool, Stop> {
        let value = self.value(template)?.unwrap_or(Value::Bool(false));
        value
            .as_bool()
            .ok_or_else(|| self.mistake(template, &format!("it gives {}, not true or false", type_of(&value))))
    }

    fn mistake(&self, template: &Template, problem: &str) -> Stop {
        Stop::Mistake(Box::new(Mistake::new(
            &self.profile.source,
            template.line,
            template.source(),
            self.resource.id(),
            problem,
        )))
    }
}

impl<'a> Scope<'a> {
    pub(crate) fn new(profile: &'a Profile, resource: &'a Object, store: &'a Store) -> Self {
        Self {
            profile,
            resource,
            store,
            masker: Masker::default(),
            variables: Variables::default(),
            bound: HashSet::new(),
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: &Value) {
        self.masker.learn(value);
        self.variables.set(name, Some(value));
        self.bound.insert(name.into());
    }

    /// Runs `job` on an expression, binding its variables from left to right until there is an answer. A variable that
    /// cannot be read matters only if evaluation reaches it: `false && pods.size() > 0` needs no pods.
    fn run<T>(
        &mut self,
        template: &Template,
        expression: &Expression,
        mut job: impl FnMut(&mut Variables) -> Result<T, EvaluationError>,
    ) -> Result<T, Stop> {
        let (parts, defined): (Vec<&str>, Vec<&str>) =
            expression.variables().partition(|name| RESOURCE_PARTS.contains(name));
        for name in parts {
            self.bind(name)?;
        }
        for name in &expression.with_nulls {
            self.variables.set_with_nulls(
                name,
                &self.resource[name].as_object().cloned().unwrap_or_default().into(),
            );
        }
        let mut unavailable: Vec<(&str, Stop)> = Vec::new();
        loop {
            let error = match job(&mut self.variables) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let is_untried =
                |name: &&str| !self.bound.contains(*name) && unavailable.iter().all(|(tried, _)| tried != name);
            let Some(next) = defined.iter().copied().find(is_untried) else {
                let reached = unavailable
                    .into_iter()
                    .find(|(name, _)| error == EvaluationError::Unbound((*name).into()));
                return Err(reached.map_or_else(|| self.failed(template, expression, error), |(_, stop)| stop));
            };
            match self.bind(next) {
                Ok(()) => {}
                Err(stop) if stop.is_pending() => return Err(stop),
                Err(stop) => unavailable.push((next, stop)),
            }
        }
    }

    pub(crate) fn value(&mut self, template: &Template) -> Result<Option<Value>, Stop> {
        template.render(self, None)
    }

    /// True if there is no condition.
    pub(crate) fn allows(&mut self, when: Option<&Template>) -> Result<bool, Stop> {
        when.map_or(Ok(true), |when| self.condition(when))
    }

    pub(crate) fn text(&mut self, template: Option<&Template>) -> Result<Option<String>, Stop> {
        let Some(template) = template else { return Ok(None) };
        Ok(self.value(template)?.map(|value| value.plain()))
    }

    /// Text for the report, which may quote the resource.
    pub(crate) fn remark(&mut self, template: &Template) -> Result<String, Stop> {
        let text = self
            .text(Some(template))?
            .unwrap_or_else(|| "its profile says so".into());
        Ok(self.masker.message(text.trim()))
    }

    /// The reason, while the condition is true.
    pub(crate) fn reason(&mut self, rule: &WhenReason) -> Result<Option<String>, Stop> {
        if self.condition(&rule.when)? {
            self.remark(&rule.reason).map(Some)
        } else {
            Ok(None)
        }
    }

    /// The reason of the first rule whose condition is true.
    pub(crate) fn first_reason<'r>(
        &mut self,
        rules: impl IntoIterator<Item = &'r WhenReason>,
    ) -> Result<Option<String>, Stop> {
        for rule in rules {
            if let Some(reason) = self.reason(rule)? {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }

    pub(crate) fn selector(&mut self, template: &Template) -> Result<Selector, Stop> {
        let selector = Selector::of(&self.value(template)?.unwrap_or_default());
        if selector.is_empty() {
            return Err(self.mistake(template, "a selector needs at least one label"));
        }
        Ok(selector)
    }

    /// The namespace of an object of this kind. `namespace` is what the profile gives, and may be empty.
    pub(crate) fn namespace_for(&self, api_version: &str, kind: &str, namespace: &str) -> String {
        match self.store.catalog.find(api_version, kind) {
            Some(known) if !known.namespaced => String::new(),
            _ if namespace.is_empty() => self.resource.namespace().into(),
            _ => namespace.into(),
        }
    }

    fn bind(&mut self, name: &str) -> Result<(), Stop> {
        if self.bound.contains(name) {
            return Ok(());
        }
        let value = match self
            .profile
            .bindings
            .iter()
            .find(|(bound, _)| bound == name)
            .map(|(_, binding)| binding)
        {
            Some(Binding::Let(template)) => return self.bind_let(name, template),
            Some(Binding::Read(read)) => self.read(read)?,
            None if name == "managedFields" => self.resource.managed_fields_json().items().into(),
            None if name == "schema" => self.schema()?,
            None => self.resource[name].as_object().cloned().unwrap_or_default().into(),
        };
        self.set(name, &value);
        Ok(())
    }

    fn bind_let(&mut self, name: &str, template: &Template) -> Result<(), Stop> {
        if let Some(expression) = template.lone() {
            self.run(template, expression, |variables| variables.bind(name, expression))?;
        } else {
            let value = self.value(template)?;
            self.variables.set(name, value.as_ref());
        }
        self.bound.insert(name.into());
        Ok(())
    }

    fn schema(&self) -> Result<Value, Stop> {
        let id = self.resource.id();
        match self.store.schema(&id.api_version, &id.kind) {
            Lookup::Found(schema) => Ok((*schema).clone()),
            Lookup::Unknown(why) if !self.store.is_from_files() => {
                Err(Stop::unknown(format!("the schema of {}", id.kind), why))
            }
            Lookup::Unknown(_) | Lookup::Absent => Ok(json!({})),
        }
    }

    /// An absent object reads as `{}`.
    fn read(&mut self, read: &Read) -> Result<Value, Stop> {
        let namespace = self.text(read.namespace.as_ref())?.unwrap_or_default();
        let namespace = self.namespace_for(&read.api_version, &read.kind, &namespace);
        if read.name.is_none() {
            return self.read_list(read, &namespace);
        }
        let id = Id::new(
            &read.api_version,
            &read.kind,
            &namespace,
            &self.text(read.name.as_ref())?.unwrap_or_default(),
        );
        if !is_valid_name(&id.name) {
            return Ok(json!({}));
        }
        match self.store.get(&id) {
            Lookup::Found(object) => Ok(object.to_json_with_managed_fields()),
            Lookup::Absent => Ok(json!({})),
            Lookup::Unknown(why) => Err(Stop::Unknown(Box::new(Unchecked::object(&id, why)))),
        }
    }

    fn read_list(&mut self, read: &Read, namespace: &str) -> Result<Value, Stop> {
        let selector = match &read.selector {
            Some(selector) => self.selector(selector)?,
            None => Selector::default(),
        };
        let list = self.store.select(&read.api_version, &read.kind, namespace, &selector);
        let list = list.map_err(|why| Stop::unknown(format!("each {} in {namespace}", read.kind), why))?;
        for object in &list {
            self.masker.learn(object);
        }
        Ok(list.iter().map(Object::to_json_with_managed_fields).collect())
    }

    fn failed(&self, template: &Template, expression: &Expression, error: EvaluationError) -> Stop {
        let problem = match error {
            EvaluationError::Other(problem) => problem,
            EvaluationError::Unbound(name) => format!("{name} has no value here"),
            EvaluationError::NoSuchKey(key) => self.describe_absent_field(expression, &key),
        };
        self.mistake(template, &problem)
    }

    fn describe_absent_field(&self, expression: &Expression, key: &str) -> String {
        let mut prefixes = expression
            .references
            .iter()
            .flat_map(|path| (1..=path.0.len()).map(|length| path.prefix(length)));
        let absent =
            prefixes.find(|path| path.last_field() == key && path.get(self.resource).is_none_or(Value::is_null));
        let Some(path) = absent else {
            return format!("there is no field {key}");
        };
        let siblings = path
            .parent()
            .get(self.resource)
            .unwrap_or_default()
            .entries()
            .map(|(name, _)| name.as_str());
        match text::nearest(key, siblings.filter(|name| *name != key)) {
            Some(near) => format!("there is no {path}; did you mean {near:?}?"),
            None => format!("there is no {path}; if it is optional, write {}.?{key}", path.parent()),
        }
    }
}
