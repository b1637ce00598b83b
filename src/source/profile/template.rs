//! YAML whose strings hold expressions. Values are filled in after parsing, so text can never become structure.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::expression::Expression;
use crate::expected::origin::{Origin, scalars_of};
use crate::object::{Json, Path};

/// The key that inserts the entries of another map. As a list item's only key, it inserts the items of another list.
pub(crate) const SPLICE: &str = "$splice";

#[derive(Debug)]
pub(crate) struct Template {
    pub line: u64,
    pub form: Form,
}

#[derive(Debug)]
pub(crate) enum Form {
    Literal(Value),
    Text {
        source: Arc<str>,
        parts: Vec<TextPart>,
        /// The resource's fields that the text depends on, directly or through variables.
        inputs: Vec<Path>,
    },
    List(Vec<Template>),
    Map {
        when: Option<Box<Template>>,
        pairs: Vec<(Template, Template)>,
    },
}

#[derive(Debug)]
pub(crate) enum TextPart {
    Text(String),
    Expression(Expression),
}

/// Gives a template's expressions their values.
pub(crate) trait Filler {
    type Error;

    /// The result of the expression, or `None` if that is null or an absent optional.
    fn evaluate(&mut self, template: &Template, expression: &Expression) -> Result<Option<Value>, Self::Error>;

    fn condition(&mut self, template: &Template) -> Result<bool, Self::Error>;

    fn mistake(&self, template: &Template, problem: &str) -> Self::Error;
}

/// A filler that leaves out every expression, and keeps every map.
struct Blanks;

impl Filler for Blanks {
    type Error = ();

    fn evaluate(&mut self, _: &Template, _: &Expression) -> Result<Option<Value>, ()> {
        Ok(None)
    }

    fn condition(&mut self, _: &Template) -> Result<bool, ()> {
        Ok(true)
    }

    fn mistake(&self, _: &Template, _: &str) {}
}

impl Template {
    /// This template and all below it.
    fn nodes(&self) -> Vec<&Self> {
        let below: Vec<&Self> = match &self.form {
            Form::List(items) => items.iter().collect(),
            Form::Map { when, pairs } => pairs
                .iter()
                .flat_map(|(key, value)| [key, value])
                .chain(when.as_deref())
                .collect(),
            Form::Literal(_) | Form::Text { .. } => Vec::new(),
        };
        [self]
            .into_iter()
            .chain(below.into_iter().flat_map(Self::nodes))
            .collect()
    }

    pub(crate) fn inputs(&self) -> Vec<Path> {
        let mut all = Vec::new();
        for node in self.nodes() {
            if let Form::Text { inputs, .. } = &node.form {
                all.extend_from_slice(inputs);
            }
        }
        all
    }

    pub(crate) fn uses(&self, variable: &str) -> bool {
        self.nodes().iter().any(|node| matches!(&node.form, Form::Text { parts, .. } if parts.iter().any(|part| uses_variable(part, variable))))
    }

    /// The expression, if this template is one expression and nothing else.
    pub(crate) fn lone(&self) -> Option<&Expression> {
        let Form::Text { parts, .. } = &self.form else {
            return None;
        };
        match parts.as_slice() {
            [TextPart::Expression(expression)] => Some(expression),
            _ => None,
        }
    }

    /// The template under a literal key of this map.
    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        let Form::Map { pairs, .. } = &self.form else {
            return None;
        };
        pairs
            .iter()
            .find(|(key, _)| key.literal() == Some(name))
            .map(|(_, value)| value)
    }

    pub(crate) fn literal(&self) -> Option<&str> {
        if let Form::Literal(value) = &self.form {
            value.as_str()
        } else {
            None
        }
    }

    pub(crate) fn source(&self) -> &str {
        match &self.form {
            Form::Text { source, .. } => source,
            _ => "",
        }
    }

    /// The literal parts: what can be checked without a resource.
    pub(crate) fn outline(&self) -> (Value, Origin) {
        let mut origin = Origin::default();
        let value = self.render(&mut Blanks, Some(&mut origin)).unwrap_or_default();
        (value.unwrap_or_default(), origin)
    }

    /// The template's value, which is `None` for an absent optional, or a map whose `$when` is false. If there is an
    /// `origin`, it is filled in. The filler gets the same questions in the same order either way.
    pub(crate) fn render<F: Filler>(
        &self,
        filler: &mut F,
        mut origin: Option<&mut Origin>,
    ) -> Result<Option<Value>, F::Error> {
        let value = match &self.form {
            Form::Literal(value) => Some(value.clone()),
            Form::Text { parts, .. } => self.render_text(parts, filler)?,
            Form::List(items) => Some(render_list(items, filler, origin.as_deref_mut())?),
            Form::Map { when: Some(when), .. } if !filler.condition(when)? => None,
            Form::Map { pairs, .. } => Some(render_map(pairs, filler, origin.as_deref_mut())?),
        };
        if let Some(origin) = origin {
            self.describe(origin);
            origin.omitted = value.is_none();
        }
        Ok(value)
    }

    /// Fills in the parts of an origin that are the same for every resource.
    fn describe(&self, origin: &mut Origin) {
        origin.line = self.line;
        match &self.form {
            Form::Text { source, inputs, .. } => {
                origin.expression = Some(source.clone());
                origin.inputs.clone_from(inputs);
            }
            Form::Map { when: Some(when), .. } => origin.condition = when.inputs(),
            Form::Literal(_) | Form::List(_) | Form::Map { .. } => {}
        }
    }

    fn render_text<F: Filler>(&self, parts: &[TextPart], filler: &mut F) -> Result<Option<Value>, F::Error> {
        if let Some(expression) = self.lone() {
            return filler.evaluate(self, expression);
        }
        let mut text = String::new();
        for part in parts {
            match part {
                TextPart::Text(literal) => text += literal,
                TextPart::Expression(expression) => match filler.evaluate(self, expression)? {
                    Some(Value::Array(_) | Value::Object(_)) => {
                        return Err(filler.mistake(self, "a list or a map cannot be part of a string"));
                    }
                    Some(scalar) => text += &scalar.plain(),
                    None => return Ok(None),
                },
            }
        }
        Ok(Some(text.into()))
    }

    /// The list to insert, if this list item is only `$splice: ...`.
    fn spliced_list(&self) -> Option<&Self> {
        match &self.form {
            Form::Map { when: None, pairs } if pairs.len() == 1 => self.get(SPLICE),
            _ => None,
        }
    }

    /// The scalar fields of an omitted list item, as far as they can be rendered. A keyed path finds the item by them.
    fn naming_fields(&self, filler: &mut impl Filler) -> Value {
        let Form::Map { pairs, .. } = &self.form else {
            return Value::Null;
        };
        pairs
            .iter()
            .filter_map(|(key, value)| Some((key.render_scalar(filler)?.plain(), value.render_scalar(filler)?)))
            .collect()
    }

    fn render_scalar(&self, filler: &mut impl Filler) -> Option<Value> {
        match &self.form {
            Form::Literal(value) => Some(value.clone()),
            Form::Text { parts, .. } => self.render_text(parts, filler).ok()?,
            Form::List(_) | Form::Map { .. } => None,
        }
    }
}

fn uses_variable(part: &TextPart, variable: &str) -> bool {
    match part {
        TextPart::Expression(expression) => expression.variables().any(|name| name == variable),
        TextPart::Text(_) => false,
    }
}

fn render_list<F: Filler>(
    items: &[Template],
    filler: &mut F,
    mut origin: Option<&mut Origin>,
) -> Result<Value, F::Error> {
    let mut list = Vec::with_capacity(items.len());
    for item in items {
        let mut inner = origin.is_some().then(Origin::default);
        if let Some(spliced) = item.spliced_list() {
            let value = spliced.render(filler, inner.as_mut())?;
            let Value::Array(items) = value.unwrap_or(Value::Array(Vec::new())) else {
                return Err(filler.mistake(spliced, "$splice needs a list here"));
            };
            if let (Some(origin), Some(inner)) = (&mut origin, inner) {
                let traced = items.iter().map(|item| (scalars_of(item), inner.clone()));
                origin.items.extend(traced);
            }
            list.extend(items);
            continue;
        }
        let value = item.render(filler, inner.as_mut())?;
        let left_out = value.is_none().then(|| item.naming_fields(filler));
        if let (Some(origin), Some(inner)) = (&mut origin, inner) {
            let scalars = value.as_ref().map(scalars_of).or(left_out);
            origin.items.push((scalars.unwrap_or_default(), inner));
        }
        list.extend(value);
    }
    Ok(list.into())
}

fn render_map<F: Filler>(
    pairs: &[(Template, Template)],
    filler: &mut F,
    mut origin: Option<&mut Origin>,
) -> Result<Value, F::Error> {
    let mut map = Map::new();
    for (key, template) in pairs {
        let name = match key.literal() {
            Some(literal) => Some(literal.to_owned()),
            None => key.render(filler, None)?.map(|name| name.plain()),
        };
        let Some(name) = name else { continue };
        let mut inner = origin.is_some().then(Box::<Origin>::default);
        let value = template.render(filler, inner.as_deref_mut())?;
        if key.literal() == Some(SPLICE) {
            let Value::Object(entries) = value.unwrap_or(Value::Object(Map::new())) else {
                return Err(filler.mistake(template, "$splice needs a map here"));
            };
            if let (Some(origin), Some(inner)) = (&mut origin, inner) {
                let traced = entries.keys().map(|name| (name.clone(), inner.clone()));
                origin.fields.extend(traced);
            }
            map.extend(entries);
            continue;
        }
        if let (Some(origin), Some(mut inner)) = (&mut origin, inner) {
            if let Form::Text { inputs, .. } = &key.form {
                inner.condition.extend_from_slice(inputs);
            }
            if inner.expression.is_none() {
                inner.line = key.line;
            }
            origin.fields.insert(name.clone(), inner);
        }
        if let Some(value) = value {
            map.insert(name, value);
        }
    }
    Ok(map.into())
}
