//! The variables of one profile for one resource.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::template::Template;
use super::{Binding, Hold, Profile, Read};
use crate::desired::Unchecked;
use crate::desired::expression::{Expression, Failure, Variables};
use crate::object::id::is_valid_name;
use crate::object::mask::Masker;
use crate::object::selector::Selector;
use crate::object::store::{Lookup, NOT_READ, Store};
use crate::object::{Id, Json, text};
use crate::schema::check::type_of;

const RESOURCE_PARTS: [&str; 3] = ["metadata", "spec", "status"];

/// Why a profile gave no answer.
#[derive(Debug)]
pub enum Stop {
    Mistake(String),
    Unknown(Unchecked),
}

pub struct Scope<'a> {
    pub profile: &'a Profile,
    pub resource: &'a Value,
    pub store: &'a Store,
    pub masker: Masker,
    variables: Variables,
    bound: HashSet<String>,
}

impl<'a> Scope<'a> {
    pub fn new(profile: &'a Profile, resource: &'a Value, store: &'a Store) -> Self {
        Self {
            profile,
            resource,
            store,
            masker: Masker::default(),
            variables: Variables::default(),
            bound: HashSet::new(),
        }
    }

    pub fn set(&mut self, name: &str, value: &Value) {
        self.masker.learn(value);
        self.variables.set(name, Some(value));
        self.bound.insert(name.into());
    }

    pub fn mistake(&self, template: &Template, problem: &str) -> Stop {
        Stop::Mistake(mistake(&self.profile.source, template.line, template.source(), &Id::of(self.resource), problem))
    }

    pub fn evaluate(&mut self, template: &Template, expression: &Expression) -> Result<Option<Value>, Stop> {
        self.run(template, expression, |variables| variables.evaluate(expression))
    }

    /// Variables are bound from left to right until there is an answer. One that cannot be had matters only if evaluation reaches it, which `&&` and `||` may not.
    fn run<T>(
        &mut self,
        template: &Template,
        expression: &Expression,
        mut job: impl FnMut(&mut Variables) -> Result<T, Failure>,
    ) -> Result<T, Stop> {
        let (own, defined): (Vec<&str>, Vec<&str>) =
            expression.variables().partition(|name| RESOURCE_PARTS.contains(name));
        own.iter().try_for_each(|name| self.bind(name))?;
        let mut unavailable: Vec<(&&str, Stop)> = Vec::new();
        loop {
            let failure = match job(&mut self.variables) {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            let Some(next) = defined
                .iter()
                .find(|name| !self.bound.contains(**name) && unavailable.iter().all(|(tried, _)| tried != name))
            else {
                let reached = unavailable.into_iter().find(|(name, _)| failure == Failure::Unbound((**name).into()));
                return Err(reached.map_or_else(|| self.failed(template, expression, failure), |(_, stop)| stop));
            };
            match self.bind(next) {
                Err(Stop::Unknown(unchecked)) if unchecked.why == NOT_READ => return Err(Stop::Unknown(unchecked)),
                result => unavailable.extend(result.err().map(|stop| (next, stop))),
            }
        }
    }

    pub fn value(&mut self, template: &Template) -> Result<Option<Value>, Stop> {
        Ok(template.render(self)?.0)
    }

    /// An absent optional is false.
    pub fn condition(&mut self, template: &Template) -> Result<bool, Stop> {
        let value = self.value(template)?.unwrap_or(Value::Bool(false));
        value
            .as_bool()
            .ok_or_else(|| self.mistake(template, &format!("it gives {}, not true or false", type_of(&value))))
    }

    pub fn text(&mut self, template: Option<&Template>) -> Result<Option<String>, Stop> {
        Ok(template.map(|template| self.value(template)).transpose()?.flatten().map(|value| value.plain()))
    }

    /// Text for the report, which may quote the resource.
    pub fn remark(&mut self, template: &Template) -> Result<String, Stop> {
        let text = self.text(Some(template))?.unwrap_or_else(|| "its profile says so".into());
        Ok(self.masker.message(text.trim()))
    }

    /// The reason, while the condition is true.
    pub fn reason(&mut self, hold: &Hold) -> Result<Option<String>, Stop> {
        self.condition(&hold.when)?.then(|| self.remark(&hold.reason)).transpose()
    }

    pub fn selector(&mut self, template: &Template) -> Result<Selector, Stop> {
        let selector = Selector::of(&self.value(template)?.unwrap_or_default());
        if selector.is_empty() {
            Err(self.mistake(template, "a selector needs at least one label"))
        } else {
            Ok(selector)
        }
    }

    /// The namespace that an object of this kind is in, if the profile gives `namespace` or none.
    pub fn namespace_for(&self, api_version: &str, kind: &str, namespace: &str) -> String {
        match self.store.catalog.find(api_version, kind) {
            Some(known) if !known.namespaced => String::new(),
            _ if namespace.is_empty() => self.resource["metadata"]["namespace"].text().into(),
            _ => namespace.into(),
        }
    }

    fn bind(&mut self, name: &str) -> Result<(), Stop> {
        if self.bound.contains(name) {
            return Ok(());
        }
        let value = match self.profile.bindings.iter().find(|(bound, _)| bound == name).map(|(_, binding)| binding) {
            Some(Binding::Let(template)) => return self.bind_let(name, template),
            Some(Binding::Read(read)) => self.read(read)?,
            None if name == "managedFields" => self.resource["metadata"]["managedFields"].items().into(),
            None if name == "schema" => {
                let id = Id::of(self.resource);
                match self.store.schema(&id.api_version, &id.kind) {
                    Lookup::Found(schema) => (*schema).clone(),
                    Lookup::Unknown(why) if !self.store.is_closed() => {
                        return Err(Stop::Unknown(Unchecked { what: format!("the schema of {}", id.kind), why }));
                    }
                    _ => json!({}),
                }
            }
            None => self.resource[name]
                .entries()
                .filter(|(key, _)| name != "metadata" || *key != "managedFields")
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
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

    /// An absent object reads as `{}`.
    fn read(&mut self, read: &Read) -> Result<Value, Stop> {
        let namespace = self.text(read.namespace.as_ref())?.unwrap_or_default();
        let namespace = self.namespace_for(&read.api_version, &read.kind, &namespace);
        let unknown = |what: String| move |why| Stop::Unknown(Unchecked { what, why });
        if read.name.is_none() {
            let selector =
                read.selector.as_ref().map(|selector| self.selector(selector)).transpose()?.unwrap_or_default();
            let list = self.store.select(&read.api_version, &read.kind, &namespace, &selector);
            let list = list.map_err(unknown(format!("each {} in {namespace}", read.kind)))?;
            list.iter().for_each(|object| self.masker.learn(object));
            return Ok(list.into());
        }
        let id =
            Id::new(&read.api_version, &read.kind, &namespace, &self.text(read.name.as_ref())?.unwrap_or_default());
        match if is_valid_name(&id.name) { self.store.get(&id) } else { Lookup::Absent } {
            Lookup::Found(object) => Ok(object),
            Lookup::Absent => Ok(json!({})),
            Lookup::Unknown(why) => Err(unknown(id.to_string())(why)),
        }
    }

    fn failed(&self, template: &Template, expression: &Expression, failure: Failure) -> Stop {
        let key = match failure {
            Failure::Other(problem) => return self.mistake(template, &problem),
            Failure::Unbound(name) => return self.mistake(template, &format!("{name} has no value here")),
            Failure::NoSuchKey(key) => key,
        };
        let prefixes =
            expression.references.iter().flat_map(|path| (1..=path.0.len()).map(|length| path.prefix(length)));
        let absent = prefixes
            .filter(|path| path.last_field() == key)
            .find(|path| path.get(self.resource).is_none_or(Value::is_null));
        let Some(path) = absent else { return self.mistake(template, &format!("there is no field {key}")) };
        let siblings =
            path.parent().get(self.resource).into_iter().flat_map(Json::entries).map(|(name, _)| name.as_str());
        let advice = match text::suggestion(&key, siblings.filter(|name| *name != key)) {
            near if near.is_empty() => format!("; if it is optional, write {}.?{key}", path.parent()),
            near => near,
        };
        self.mistake(template, &format!("there is no {path}{advice}"))
    }
}

/// `file:line: expression fails on resource: problem`.
pub fn mistake(file: &str, line: u64, expression: &str, resource: &Id, problem: &str) -> String {
    let subject = if expression.is_empty() { "the profile".into() } else { super::reader::excerpt(expression) };
    format!("{file}:{line}: {subject} fails on {resource}: {problem}")
}
