//! Works out what a child would be for another spec, from what was inferred about it.

use serde_json::{Map, Value};

use super::changes;
use super::node::{Node, Part, Uncertainty, fields_of, fill};
use crate::expected::origin::{Origin, scalars_of};
use crate::object::{Json, Object, Path, Segment};
use crate::schema::{Shape, normal};

pub(crate) struct Evaluated {
    pub content: Value,
    /// Only the fields that differ between the two specs count as inputs.
    pub origin: Origin,
    /// Places that keep their old value, though that may depend on the spec.
    pub unsure: Vec<Path>,
    /// Places whose value is withheld. Each keeps its placeholder, so that its removal can be seen.
    pub withheld: Vec<Path>,
}

/// `node` was inferred from the resource `before`, and is evaluated for `after`.
pub(crate) fn evaluate(node: &Node, shape: &Shape, before: &Object, after: &Object) -> Evaluated {
    let mut evaluator = Evaluator {
        before,
        after,
        unsure: Vec::new(),
        withheld: Vec::new(),
    };
    let (content, origin) = evaluator.value(node, shape, Path::default());
    Evaluated {
        content: content.unwrap_or_default(),
        origin,
        unsure: evaluator.unsure,
        withheld: evaluator.withheld,
    }
}

struct Evaluator<'a> {
    before: &'a Object,
    after: &'a Object,
    unsure: Vec<Path>,
    withheld: Vec<Path>,
}

/// The origin of a value that is a copy of a whole field.
fn copied_from(field: &Path) -> Origin {
    Origin {
        inputs: vec![field.clone()],
        expression: Some(field.to_string().into()),
        ..Origin::default()
    }
}

impl Evaluator<'_> {
    fn has_changed(&self, field: &Path) -> bool {
        changes::has_changed(field, self.before, self.after)
    }

    fn value(&mut self, node: &Node, shape: &Shape, path: Path) -> (Option<Value>, Origin) {
        let mut origin = Origin::default();
        let value = match node {
            Node::Constant(value) => Some(value.clone()),
            Node::Unsure {
                why: Uncertainty::Withheld,
                seen,
            } => {
                self.withheld.push(path.clone());
                Some(seen.clone())
            }
            Node::Unsure { seen, .. } => {
                self.unsure.push(path);
                Some(seen.clone())
            }
            Node::Field { from, seen, .. } if !self.has_changed(from) => Some(seen.clone()),
            Node::Field {
                from, cast, fallback, ..
            } => {
                origin = self.origin_of(from);
                from.get(self.after).map(|value| cast.apply(value)).or(fallback.clone())
            }
            Node::Text(parts) => {
                origin.inputs = fields_of(parts)
                    .filter(|field| self.has_changed(field))
                    .cloned()
                    .collect();
                fill(
                    parts,
                    if origin.inputs.is_empty() {
                        self.before
                    } else {
                        self.after
                    },
                )
                .map(Into::into)
            }
            Node::Map(entries) => Some(self.map(entries, shape, &path, &mut origin)),
            Node::List(items) => Some(self.list(items, shape, &path, &mut origin)),
            Node::Splice(_) => None,
        };
        origin.omitted = value.is_none();
        (value, origin)
    }

    /// The origin of a copied field. A map gets an origin for each key, so that a finding names the exact field.
    fn origin_of(&self, from: &Path) -> Origin {
        let old = from.get(self.before).unwrap_or_default();
        let new = from.get(self.after).unwrap_or_default();
        if !old.is_object() || !new.is_object() {
            return Origin {
                omitted: new.is_null(),
                ..copied_from(from)
            };
        }
        let keys = old
            .entries()
            .chain(new.entries())
            .map(|(key, _)| key)
            .filter(|key| self.has_changed(&from.field(key)));
        Origin {
            fields: keys
                .map(|key| (key.clone(), Box::new(self.origin_of(&from.field(key)))))
                .collect(),
            ..Origin::default()
        }
    }

    fn map(&mut self, entries: &[(Vec<Part>, Node)], shape: &Shape, path: &Path, origin: &mut Origin) -> Value {
        let mut map = Map::new();
        for (key, node) in entries {
            if let Node::Splice(from) = node {
                let spliced = from.get(self.after).unwrap_or_default().entries();
                map.extend(spliced.map(|(key, value)| (key.clone(), value.clone())));
                origin.fields.extend(self.origin_of(from).fields);
            } else if let Some(key) = fill(key, self.before) {
                let (value, inner) = self.value(node, shape.field(&key), path.field(&key));
                if let Some(value) = value {
                    map.insert(key.clone(), value);
                }
                origin.fields.insert(key, Box::new(inner));
            }
        }
        map.into()
    }

    fn list(&mut self, items: &[Node], shape: &Shape, path: &Path, origin: &mut Origin) -> Value {
        let mut list = Vec::new();
        for node in items {
            if let Node::Splice(from) = node {
                list.extend_from_slice(self.spliced_items(from, origin));
                continue;
            }
            let first_unsure = self.unsure.len();
            let first_withheld = self.withheld.len();
            let (value, inner) = self.value(node, shape.item(), path.join(Segment::Index(list.len())));
            origin
                .items
                .push((value.as_ref().map(scalars_of).unwrap_or_default(), inner));
            let Some(value) = value else { continue };
            // An item's own path is known only once its keys are.
            let segment = shape.segment_for(list.len(), &normal::with_defaults(shape.item(), &value));
            for place in self.unsure[first_unsure..]
                .iter_mut()
                .chain(&mut self.withheld[first_withheld..])
            {
                place.0[path.0.len()] = segment.clone();
            }
            list.push(value);
        }
        list.into()
    }

    /// The items that a list in the spec has after the change. The items that came or went get that list as their
    /// input.
    fn spliced_items(&self, from: &Path, origin: &mut Origin) -> &[Value] {
        let old = from.get(self.before).unwrap_or_default().items();
        let new = from.get(self.after).unwrap_or_default().items();
        for item in new {
            origin.items.push((
                scalars_of(item),
                if old.contains(item) {
                    Origin::default()
                } else {
                    copied_from(from)
                },
            ));
        }
        for item in old.iter().filter(|item| !new.contains(item)) {
            origin.items.push((
                scalars_of(item),
                Origin {
                    omitted: true,
                    ..copied_from(from)
                },
            ));
        }
        new
    }
}
