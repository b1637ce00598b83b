//! YAML whose strings hold expressions. Values are filled in after parsing, so text can never become structure.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::scope::{Scope, Stop};
use crate::desired::expression::Expression;
use crate::desired::origin::{Origin, scalars_of};
use crate::object::{Json, Path};

/// Stands for the entries of a map, or as a list item's only key for the items of a list.
pub const SPLICE: &str = "$splice";

/// Words a problem with a part of a template.
type Fail<'a> = &'a dyn Fn(&Template, &str) -> Stop;

#[derive(Debug)]
pub struct Template {
    pub line: u64,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    Literal(Value),
    Text {
        source: Arc<str>,
        parts: Vec<Part>,
        /// The resource's fields that it depends on, through any variables.
        inputs: Vec<Path>,
    },
    List(Vec<Template>),
    Map {
        when: Option<Box<Template>>,
        pairs: Vec<(Template, Template)>,
    },
}

#[derive(Debug)]
pub enum Part {
    Text(String),
    Expression(Expression),
}

impl Template {
    /// This template and all below it.
    fn nodes(&self) -> Vec<&Self> {
        let below: Vec<&Self> = match &self.form {
            Form::List(items) => items.iter().collect(),
            Form::Map { when, pairs } => {
                pairs.iter().flat_map(|(key, value)| [key, value]).chain(when.as_deref()).collect()
            }
            Form::Literal(_) | Form::Text { .. } => Vec::new(),
        };
        [self].into_iter().chain(below.into_iter().flat_map(Self::nodes)).collect()
    }

    pub fn inputs(&self) -> Vec<Path> {
        let own = self.nodes().into_iter().filter_map(|node| match &node.form {
            Form::Text { inputs, .. } => Some(inputs),
            _ => None,
        });
        own.flatten().cloned().collect()
    }

    pub fn uses(&self, variable: &str) -> bool {
        let is_use = |part: &Part| matches!(part, Part::Expression(expression) if expression.variables().any(|name| name == variable));
        self.nodes().iter().any(|node| matches!(&node.form, Form::Text { parts, .. } if parts.iter().any(is_use)))
    }

    /// The expression, if that is all that this is.
    pub fn lone(&self) -> Option<&Expression> {
        match &self.form {
            Form::Text { parts, .. } => match parts.as_slice() {
                [Part::Expression(expression)] => Some(expression),
                _ => None,
            },
            _ => None,
        }
    }

    /// The template under a literal key of this map.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let Form::Map { pairs, .. } = &self.form else { return None };
        pairs.iter().find(|(key, _)| matches!(&key.form, Form::Literal(key) if key == name)).map(|(_, value)| value)
    }

    pub fn literal(&self) -> Option<&str> {
        if let Form::Literal(value) = &self.form { value.as_str() } else { None }
    }

    pub fn source(&self) -> &str {
        match &self.form {
            Form::Text { source, .. } => source,
            _ => "",
        }
    }

    /// The literal parts, with null for each expression: what can be checked without a resource.
    pub fn outline(&self) -> (Value, Origin) {
        let (value, origin) = self
            .build(&mut |_| Ok::<_, Stop>(None), &mut |_| Ok(true), &|_, problem| Stop::Mistake(problem.into()))
            .unwrap_or_default();
        (value.unwrap_or_default(), origin)
    }

    /// `None` if it is an absent optional, or a map whose `$when` is false.
    pub fn render(&self, scope: &mut Scope) -> Result<(Option<Value>, Origin), Stop> {
        let scope = std::cell::RefCell::new(scope);
        self.build(
            &mut |text| text.fill(&mut scope.borrow_mut()),
            &mut |when| scope.borrow_mut().condition(when),
            &|part, problem| scope.borrow().mistake(part, problem),
        )
    }

    fn fill(&self, scope: &mut Scope) -> Result<Option<Value>, Stop> {
        let Form::Text { parts, .. } = &self.form else { return Ok(None) };
        if let Some(expression) = self.lone() {
            return scope.evaluate(self, expression);
        }
        let mut text = String::new();
        for part in parts {
            match part {
                Part::Text(literal) => text += literal,
                Part::Expression(expression) => match scope.evaluate(self, expression)? {
                    Some(Value::Array(_) | Value::Object(_)) => {
                        return Err(scope.mistake(self, "a list or a map cannot be part of a string"));
                    }
                    Some(scalar) => text += &scalar.plain(),
                    None => return Ok(None),
                },
            }
        }
        Ok(Some(text.into()))
    }

    fn build(
        &self,
        fill: &mut dyn FnMut(&Self) -> Result<Option<Value>, Stop>,
        holds: &mut dyn FnMut(&Self) -> Result<bool, Stop>,
        fail: Fail,
    ) -> Result<(Option<Value>, Origin), Stop> {
        let mut origin = Origin { line: self.line, ..Origin::default() };
        let value = match &self.form {
            Form::Literal(value) => Some(value.clone()),
            Form::Text { source, inputs, .. } => {
                (origin.expression, origin.inputs) = (Some(source.clone()), inputs.clone());
                fill(self)?
            }
            Form::List(items) => {
                let mut list = Vec::new();
                for item in items {
                    if let Some(spliced) = item
                        .get(SPLICE)
                        .filter(|_| matches!(&item.form, Form::Map { when: None, pairs } if pairs.len() == 1))
                    {
                        let (value, inner) = spliced.build(fill, holds, fail)?;
                        let Value::Array(items) = value.unwrap_or(Value::Array(Vec::new())) else {
                            return Err(fail(spliced, "$splice needs a list here"));
                        };
                        origin.items.extend(items.iter().map(|item| (scalars_of(item), inner.clone())));
                        list.extend(items);
                        continue;
                    }
                    let (value, inner) = item.build(fill, holds, fail)?;
                    origin.items.push((value.as_ref().map_or_else(|| item.naming_fields(fill), scalars_of), inner));
                    list.extend(value);
                }
                Some(list.into())
            }
            Form::Map { when, pairs } => {
                origin.condition = when.as_ref().map(|when| when.inputs()).unwrap_or_default();
                let is_wanted = when.as_ref().map_or(Ok(true), |when| holds(when))?;
                let mut map = Map::new();
                for (key, template) in pairs.iter().filter(|_| is_wanted) {
                    let Some(name) = key.build(fill, holds, fail)?.0.map(|name| name.plain()) else { continue };
                    let (value, mut inner) = template.build(fill, holds, fail)?;
                    if matches!(&key.form, Form::Literal(key) if key == SPLICE) {
                        let Value::Object(entries) = value.unwrap_or(Value::Object(Map::new())) else {
                            return Err(fail(template, "$splice needs a map here"));
                        };
                        origin.fields.extend(entries.keys().map(|name| (name.clone(), inner.clone())));
                        map.extend(entries);
                        continue;
                    }
                    inner.condition.extend(key.inputs());
                    inner.line = if inner.expression.is_some() { inner.line } else { key.line };
                    map.extend(value.map(|value| (name.clone(), value)));
                    origin.fields.insert(name, inner);
                }
                is_wanted.then(|| map.into())
            }
        };
        origin.omitted = value.is_none();
        Ok((value, origin))
    }

    /// What an omitted item would have been called, as far as that can be told.
    fn naming_fields(&self, fill: &mut dyn FnMut(&Self) -> Result<Option<Value>, Stop>) -> Value {
        let Form::Map { pairs, .. } = &self.form else { return Value::Null };
        let mut scalar = |template: &Self| match &template.form {
            Form::Literal(value) => Some(value.clone()),
            Form::Text { .. } => fill(template).ok()?,
            _ => None,
        };
        pairs.iter().filter_map(|(key, value)| Some((scalar(key)?.plain(), scalar(value)?))).collect()
    }
}
