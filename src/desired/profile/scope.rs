//! The variables of one profile for one resource.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::template::Template;
use super::{Binding, Profile, Read};
use crate::desired::Unchecked;
use crate::desired::expression::{Expression, Failure, Variables};
use crate::object::id::is_valid_name;
use crate::object::mask::Masker;
use crate::object::selector::Selector;
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json, text};
use crate::schema::check::type_of;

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
        self.bind_variables(expression)?;
        self.variables.evaluate(expression).map_err(|failure| self.failed(template, expression, failure))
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

    fn bind_variables(&mut self, expression: &Expression) -> Result<(), Stop> {
        for name in expression.variables() {
            if self.bound.contains(&name) {
                continue;
            }
            match self.profile.bindings.iter().find(|(bound, _)| *bound == name).map(|(_, binding)| binding) {
                Some(Binding::Let(template)) => self.bind_let(&name, template)?,
                Some(Binding::Read(read)) => {
                    let value = self.read(read)?;
                    self.set(&name, &value);
                }
                None if name == "schema" => {
                    let id = Id::of(self.resource);
                    match self.store.schema(&id.api_version, &id.kind) {
                        Lookup::Found(schema) => self.set(&name, &schema),
                        Lookup::Unknown(why) if !self.store.is_closed() => {
                            return Err(Stop::Unknown(Unchecked { what: format!("the schema of {}", id.kind), why }));
                        }
                        _ => self.set(&name, &json!({})),
                    }
                }
                None => {
                    let mut part =
                        self.resource.get(&name).filter(|part| !part.is_null()).cloned().unwrap_or_else(|| json!({}));
                    if name == "metadata" {
                        crate::object::meta::take(&mut part, "managedFields");
                    }
                    self.set(&name, &part);
                }
            }
        }
        Ok(())
    }

    fn bind_let(&mut self, name: &str, template: &Template) -> Result<(), Stop> {
        if let Some(expression) = template.lone() {
            self.bind_variables(expression)?;
            self.variables.bind(name, expression).map_err(|failure| self.failed(template, expression, failure))?;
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
