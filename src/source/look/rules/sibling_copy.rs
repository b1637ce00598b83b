//! Describes a missing child that its siblings have, so that `fix --only` can create it.
//!
//! Example: 199 Sites each have a Service with their own name in its selector and their own `spec.port` as its port. So
//! `shop` gets one with its name and its port. Any other difference among the siblings' children, such as a hash or a
//! computed value, means that there is no copy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use derive_more::Display;
use regex::Regex;
use serde_json::Value;

use crate::convention::names;
use crate::expected::child::{Author, ExpectedChild, Provenance};
use crate::expected::excuse::NoExcuses;
use crate::expected::trust::{FieldTrust, Trust};
use crate::infer::sample::{Sample, SampleChild};
use crate::object::metadata::is_record;
use crate::object::{Explanation, Id, Json, Object, Path, walk};
use crate::schema::normal;
use crate::source::from_sample::{self, Description};
use crate::source::interface::SourceContext;

/// Fewer examples than this may agree by chance.
const LEAST_EXAMPLES: usize = 3;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+").expect("a valid pattern"));

#[derive(Debug, Display)]
pub(crate) enum NoCopy {
    #[display("{_0} cannot be copied from the other resources: this one is unlike them in {_1}")]
    FieldIsUnlike(String, Path),
    #[display("{_0} cannot be copied from the other resources: theirs differ in ways that their specs do not explain")]
    ChildrenDiffer(String),
}

impl Explanation for NoCopy {}

/// A sibling, and its child of the missing child's kind and name.
struct Example {
    resource: Object,
    child: SampleChild,
}

/// The resource that lacks the child, and the siblings to copy it from.
struct Copier<'a> {
    resource: &'a Object,
    siblings: Vec<&'a Object>,
    /// The value of each field in each of the siblings, if they all have the field.
    fields: Vec<(Vec<&'a Value>, Path)>,
}

/// `pairs` are the ids of some siblings, each with that of its child. `None` if there is nothing to copy from.
pub(crate) fn describe(
    id: &Id,
    resource: &Object,
    pairs: &[(Id, Id)],
    context: &SourceContext,
) -> Option<Result<ExpectedChild, NoCopy>> {
    if id.is(&["Secret"]) {
        return None;
    }
    // Every look-up is made before any is judged, so that all are read at once.
    let examples: Vec<Option<Example>> = pairs.iter().map(|pair| read_example(pair, context)).collect();
    let mut examples: Vec<Example> = examples.into_iter().collect::<Option<_>>()?;
    examples.retain(|example| example.child.edited.is_empty());
    (examples.len() >= LEAST_EXAMPLES).then(|| copy(id, resource, &examples))
}

fn copy(id: &Id, resource: &Object, examples: &[Example]) -> Result<ExpectedChild, NoCopy> {
    let name = id.within(resource.namespace());
    let siblings = examples.iter().map(|example| &example.resource).collect();
    let copier = Copier::new(resource, siblings).map_err(|field| NoCopy::FieldIsUnlike(name.clone(), field))?;
    let contents: Vec<&Value> = examples.iter().map(|example| &example.child.content).collect();
    let are_alike = examples.iter().all(|example| is_like(example, &examples[0]));
    let Some(content) = copier.value(&contents).filter(|_| are_alike) else {
        return Err(NoCopy::ChildrenDiffer(name));
    };
    let first = &examples[0];
    let description = Description {
        content: normal::without_defaults(&first.child.shape, &content),
        has_gaps: false,
        trust: FieldTrust::all(Trust::Guessed),
        provenance: Provenance {
            noun: "copy of another resource's child",
            file: String::new(),
            author: Author::ClusterWriter,
            excuses: Arc::new(NoExcuses),
        },
    };
    Ok(from_sample::expected_child(
        id,
        &first.child,
        &first.resource,
        description,
    ))
}

fn read_example((sibling, child): &(Id, Id), context: &SourceContext) -> Option<Example> {
    let [resource, child] = [sibling, child].map(|id| context.store.get(id).found());
    let mut sample = Sample::new(resource?, vec![child?], context.shapes, context.store, context.people);
    Some(Example {
        child: sample.children.pop()?,
        resource: sample.resource,
    })
}

/// Whether the example's child is wholly its operator's own, and is owned and written as the first example's is.
fn is_like(Example { resource, child }: &Example, first: &Example) -> bool {
    !child.has_other_owners(resource)
        && !child.lost_selector()
        && child.owner_link(resource) == first.child.owner_link(&first.resource)
        && child.operator == first.child.operator
}

/// All that an operator may go by: the spec, the labels, and the annotations that are no copy of the resource.
fn scalars_of(resource: &Object) -> BTreeMap<Path, &Value> {
    let parts = ["spec", "metadata.labels", "metadata.annotations"].map(Path::dotted);
    let fields = parts.into_iter().filter_map(|part| Some((part.get(resource)?, part)));
    fields
        .flat_map(|(value, part)| walk::fields(part, value))
        .filter(|(path, value)| value.is_scalar() && (path.is_under("spec") || !is_record(path.last_field())))
        .collect()
}

/// The value that every item is.
fn unanimous<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}

/// Whether each sibling has a value of its own, and all differ from `own` in one and the same number, as ports do. Any
/// other new value may be a choice among a few, and a new choice may change anything.
fn is_one_more(own: Option<&Value>, theirs: &[Option<Value>]) -> bool {
    let texts: BTreeSet<String> = theirs.iter().flatten().map(Json::plain).collect();
    let Some(own) = own.map(Json::plain).filter(|_| texts.len() == theirs.len()) else {
        return false;
    };
    NUMBER.find_iter(&own).any(|number| {
        texts.iter().all(|text| {
            let rest = text.strip_prefix(&own[..number.start()]);
            let middle = rest.and_then(|rest| rest.strip_suffix(&own[number.end()..]));
            middle.is_some_and(|middle| middle.parse::<u64>().is_ok())
        })
    })
}

impl<'a> Copier<'a> {
    /// Fails with a field in which the resource is unlike its siblings. Their children cannot show what that changes.
    fn new(resource: &'a Object, siblings: Vec<&'a Object>) -> Result<Self, Path> {
        let own = scalars_of(resource);
        let theirs: Vec<BTreeMap<Path, &Value>> = siblings.iter().map(|sibling| scalars_of(sibling)).collect();
        let paths: BTreeSet<&Path> = theirs.iter().chain([&own]).flat_map(BTreeMap::keys).collect();
        let mut copier = Self {
            resource,
            siblings,
            fields: Vec::new(),
        };
        for path in paths {
            let values = || theirs.iter().map(|spec| spec.get(path).copied());
            let in_all: Option<Vec<&Value>> = values().collect();
            let renamed: Vec<Option<Value>> = values()
                .zip(&copier.siblings)
                .map(|(value, sibling)| value.map(|value| copier.with_own_name(value, sibling)))
                .collect();
            let own = own.get(path).copied();
            if !renamed.iter().any(|value| value.as_ref() == own) && !is_one_more(own, &renamed) {
                return Err(path.clone());
            }
            copier.fields.extend(in_all.map(|values| (values, path.clone())));
        }
        Ok(copier)
    }

    /// The resource's counterpart of a value that each sibling's child has in one place.
    fn value(&self, values: &[&Value]) -> Option<Value> {
        if let Some(constant) = unanimous(values.iter().copied()) {
            return Some(constant.clone());
        }
        match values[0] {
            Value::Object(_) => {
                let keys = unanimous(
                    values
                        .iter()
                        .map(|value| value.entries().map(|(key, _)| key).collect::<Vec<_>>()),
                )?;
                let copy_of = |key: &String| {
                    let inner: Vec<&Value> = values.iter().map(|value| &value[key]).collect();
                    Some((key.clone(), self.value(&inner)?))
                };
                keys.into_iter().map(copy_of).collect::<Option<_>>().map(Value::Object)
            }
            Value::Array(_) => {
                let length = unanimous(values.iter().map(|value| value.items().len()))?;
                let copy_of = |index: usize| self.value(&values.iter().map(|value| &value[index]).collect::<Vec<_>>());
                (0..length).map(copy_of).collect()
            }
            _ => self.scalar(values),
        }
    }

    /// Every explanation of the siblings' values must give the same value for the resource.
    fn scalar(&self, values: &[&Value]) -> Option<Value> {
        let tied = self.fields.iter().filter(|(theirs, _)| theirs == values);
        let from_spec = tied.map(|(_, path)| path.get(self.resource).cloned());
        unanimous(self.renamed(values).into_iter().map(Some).chain(from_spec))?
    }

    /// The text that the values share, if they differ only in holding their own resource's name.
    fn renamed(&self, values: &[&Value]) -> Option<Value> {
        let pairs = values.iter().zip(&self.siblings);
        unanimous(pairs.map(|(value, sibling)| self.with_own_name(value, sibling)))
    }

    /// A sibling's value, with the resource's name in place of the sibling's.
    fn with_own_name(&self, value: &Value, sibling: &Object) -> Value {
        match value.as_str() {
            Some(text) => names::split_at_name(text, sibling.name())
                .join(self.resource.name())
                .into(),
            None => value.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::edit::set;
    use crate::object::metadata::LAST_APPLIED;

    #[test]
    fn a_resource_is_like_its_siblings_only_where_they_show_what_its_value_does() {
        let cases = json!([
            [["prod", "live", "prod"], "live", true],
            [["prod", "live", "prod"], "dev", false],
            [["prod", "prod", "prod"], "dev", false],
            [["prod", "live", "main"], "dev", false],
            [[81, 82, 83], "none", false],
            [["prod1", "prod2", "prod3"], "prod4", true],
            [["prod1", "prod2", "prod3"], "dev4", false],
            [["prod", "prod", "prod"], null, false],
            [[null, null, null], "dev", false],
            [["prod", null, "live"], null, true],
            [["prod", null, "live"], "dev", false],
            [
                ["blog.prod.example", "wiki.prod.example", "chat.prod.example"],
                "shop.prod.example",
                true
            ],
            [["prod1", "live1", "main1"], "dev1", false],
            [["prod-eu", "live-eu", "main-eu"], "dev-eu", false],
            [
                ["prod.example.com", "live.example.com", "main.example.com"],
                "dev.example.com",
                false
            ],
            [["prod-a", "prod-b", "prod-c"], "non-prod", false],
            [
                ["blog.prod.example", "wiki.prod.example", "chat.prod.example"],
                "shop.dev.example",
                false
            ],
            [["blog", "wiki", "chat"], "blog", false],
            [
                ["h0.prod.example", "h1.prod.example", "h2.prod.example"],
                "h3.prod.example",
                true
            ],
            [
                ["h0.prod.example", "h1.prod.example", "h2.prod.example"],
                "h3.dev.example",
                false
            ],
            [["eu-west-1a", "eu-west-1b", "eu-west-1c"], "us-east-2a", false],
            [[81, 82, 83], 84, true],
            [["10.0.0.1", "10.0.0.2", "10.0.0.30"], "10.0.0.4", true],
            [["10.0.0.1", "10.0.0.2", "10.0.0.3"], "192.168.9.9", false],
            [["10.0.0.1", "10.0.0.2", "10.0.0.3"], "10.0.1.1", false],
            [["7.1", "7.2", "7.4"], "8.0", false],
            [[2, 3, 3], 1, false],
        ]);
        let places = ["spec", "metadata.labels", "metadata.annotations"];
        for (case, place) in cases.items().iter().flat_map(|case| places.map(|place| (case, place))) {
            let site = |name: &str, value: &Value| {
                let mut site = json!({"metadata": {"name": name, "annotations": {LAST_APPLIED: format!("{name}s")}}});
                if !value.is_null() {
                    set(&mut site, &Path::dotted(place).field("field").0, value.clone());
                }
                Object::new(site)
            };
            let names = ["blog", "wiki", "chat"].into_iter();
            let siblings: Vec<Object> = names
                .zip(case[0].items())
                .map(|(name, value)| site(name, value))
                .collect();
            let resource = site("shop", &case[1]);
            assert_eq!(
                Copier::new(&resource, siblings.iter().collect()).is_ok(),
                case[2],
                "{case} in {place}"
            );
        }
    }
}
