//! Which fields of the resource each part of a desired object comes from.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::object::{Json, Path, Segment};

/// A tree that mirrors the desired object, and says where each part comes from. It also has the parts that were left
/// out, since a field of the resource decided that too.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub line: u64,
    /// The expression that gave this value and all below it.
    pub expression: Option<Arc<str>>,
    pub inputs: Vec<Path>,
    /// The inputs of this map's `$when`.
    pub condition: Vec<Path>,
    pub omitted: bool,
    /// Boxed, since a map's node has room for eleven values, and most of these maps hold two or three.
    pub fields: BTreeMap<String, Box<Origin>>,
    /// Each item's scalar fields, by which a keyed path finds it.
    pub items: Vec<(Value, Origin)>,
}

type Trace = Box<dyn FnOnce() -> Origin + Send>;

/// An origin that is worked out when it is first read. Most children have no difference to explain. Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct LazyOrigin(Arc<LazyLock<Origin, Trace>>);

impl LazyOrigin {
    pub(crate) fn new(trace: impl FnOnce() -> Origin + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(trace))))
    }
}

impl From<Origin> for LazyOrigin {
    fn from(origin: Origin) -> Self {
        Self::new(|| origin)
    }
}

impl Deref for LazyOrigin {
    type Target = Origin;

    fn deref(&self) -> &Origin {
        &self.0
    }
}

impl Origin {
    fn child(&self, segment: &Segment) -> Option<&Self> {
        let found = match segment {
            Segment::Field(name) => return self.fields.get(name).map(Box::as_ref),
            Segment::Index(index) => self.items.iter().filter(|(_, origin)| !origin.omitted).nth(*index),
            Segment::Keyed(keys) => self
                .items
                .iter()
                .filter(|(item, _)| has_keys(item, keys))
                .min_by_key(|(_, origin)| origin.omitted),
            Segment::Any => None,
        };
        found.map(|(_, origin)| origin)
    }

    /// The deepest node on the way to `path`.
    pub(crate) fn nearest(&self, path: &Path) -> &Self {
        self.descend(path).0
    }

    /// The deepest node on the way to `path`, and how many segments of the path lead to that node.
    fn descend(&self, path: &Path) -> (&Self, usize) {
        let mut node = self;
        for (depth, segment) in path.0.iter().enumerate() {
            match node.child(segment) {
                Some(child) if !node.omitted => node = child,
                _ => return (node, depth),
            }
        }
        (node, path.0.len())
    }

    /// The node that decides what is at `path`: the path's own node, or a node above it that was left out or is a
    /// single expression.
    fn deciding(&self, path: &Path) -> Option<&Self> {
        let (node, depth) = self.descend(path);
        (depth == path.0.len() || node.omitted || node.expression.is_some()).then_some(node)
    }

    /// The fields that decide the value at `path`, or its absence.
    pub(crate) fn inputs_at(&self, path: &Path) -> Vec<Path> {
        let mut inputs = BTreeSet::new();
        let mut paths = vec![path.clone()];
        if path.is_under("data") && self.fields.contains_key("stringData") {
            paths.push(Path([&[Segment::Field("stringData".into())], &path.0[1..]].concat()));
        }
        for node in paths.iter().filter_map(|path| self.deciding(path)) {
            node.collect(&mut inputs);
        }
        inputs
            .iter()
            .filter(|input| !inputs.iter().any(|other| other != *input && input.starts_with(other)))
            .cloned()
            .collect()
    }

    /// Whether any field of the resource gave a value at or below this node, as opposed to leaving one out.
    pub(crate) fn is_given_by_input(&self) -> bool {
        let mut below = self.below();
        !self.omitted && (self.inputs.iter().any(|input| !is_identity(input)) || below.any(Self::is_given_by_input))
    }

    fn below(&self) -> impl Iterator<Item = &Self> {
        let fields = self.fields.values().map(Box::as_ref);
        fields.chain(self.items.iter().map(|(_, origin)| origin))
    }

    fn collect(&self, inputs: &mut BTreeSet<Path>) {
        inputs.extend(self.inputs.iter().chain(&self.condition).cloned());
        if !self.omitted {
            self.below().for_each(|inner| inner.collect(inputs));
        }
    }
}

/// Whether the list item has these keys. A key that the item lacks is left to its default, and so matches.
fn has_keys(item: &Value, keys: &[(String, String)]) -> bool {
    let given: Vec<bool> = keys
        .iter()
        .filter_map(|(key, value)| Some(item.get(key)?.plain() == *value))
        .collect();
    !given.is_empty() && !given.contains(&false)
}

/// Whether an input is the resource's name, namespace or uid, which never change and so explain no drift.
pub(crate) fn is_identity(input: &Path) -> bool {
    ["metadata.name", "metadata.namespace", "metadata.uid"]
        .iter()
        .any(|field| input.is_under(field))
}

/// The fields by which a keyed path finds a list item.
pub(crate) fn scalars_of(item: &Value) -> Value {
    item.entries()
        .filter(|(_, value)| value.is_scalar())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}
