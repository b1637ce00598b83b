//! What the server makes of an object: list keys, defaults, quantities and the normal form.

pub mod additions;
pub mod builtin;
pub mod check;
pub mod defaults;
pub mod diff;
pub mod immutable;
pub mod normal;
mod openapi;
pub mod quantity;
pub mod workload;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

pub use self::openapi::Shapes;
use crate::object::{Path, Segment};

#[derive(Clone, Debug)]
pub enum Shape {
    /// The schema could not be read, so any extra field may be a default.
    Unknown,
    /// The schema allows anything. Maps are merged by key and lists are atomic.
    Any,
    Scalar(Scalar),
    /// The server rounds the quantities in a resource list up to thousandths.
    Quantity {
        rounded: bool,
    },
    List {
        items: Arc<Shape>,
        kind: ListKind,
    },
    Map {
        values: Arc<Shape>,
        atomic: bool,
    },
    Struct(Struct),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ListKind {
    /// Owned as a whole.
    Atomic {
        ordered: bool,
    },
    Set,
    Keyed(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Struct {
    /// The built-in type's name; empty for a custom kind.
    pub name: &'static str,
    pub atomic: bool,
    /// Whether the server drops the fields that are not listed.
    pub prunes: bool,
    pub fields: BTreeMap<String, Field>,
    /// What the server fills in. It follows from the rest, and is worked out when it is first needed.
    defaults: OnceLock<Defaults>,
}

#[derive(Clone, Debug)]
struct Defaults {
    fixed: Vec<(String, Value)>,
    computed: Vec<&'static defaults::Computed>,
    /// Whether this is an object of a built-in kind inside another, as a claim template is.
    is_embedded: bool,
}

impl Struct {
    fn defaults(&self) -> &Defaults {
        self.defaults.get_or_init(|| {
            let fixed = |(name, field): (&String, &Field)| {
                Some((name.clone(), field.default.clone().or_else(|| field.always.then(|| serde_json::json!({})))?))
            };
            Defaults {
                fixed: self.fields.iter().filter_map(fixed).collect(),
                computed: defaults::computed(self.name).collect(),
                is_embedded: !self.name.is_empty() && self.fields.contains_key("metadata"),
            }
        })
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub shape: Arc<Shape>,
    /// Whether `false`, `0` or `""` differs from absence.
    pub keeps_zero: bool,
    /// Whether `{}` and absence are the same, so that defaults inside it always apply.
    pub always: bool,
    pub nullable: bool,
    pub immutable: bool,
    pub default: Option<Value>,
}

impl Shape {
    pub fn child(&self, segment: &Segment) -> &Self {
        match segment {
            Segment::Field(name) => self.field(name),
            _ => self.item(),
        }
    }

    pub fn field(&self, name: &str) -> &Self {
        match self {
            Self::Struct(layout) => layout.fields.get(name).map_or(&Self::Any, |field| &field.shape),
            Self::Map { values, .. } => values,
            Self::Unknown => self,
            _ => &Self::Any,
        }
    }

    pub fn item(&self) -> &Self {
        match self {
            Self::List { items, .. } => items,
            Self::Unknown => self,
            _ => &Self::Any,
        }
    }

    pub fn at(&self, path: &Path) -> &Self {
        path.0.iter().fold(self, Self::child)
    }

    pub fn list_kind(&self) -> &ListKind {
        match self {
            Self::List { kind, .. } => kind,
            _ => &ListKind::Atomic { ordered: true },
        }
    }

    /// The name of a built-in type, or `""`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Struct(layout) => layout.name,
            _ => "",
        }
    }

    /// The segment that names an item of this list.
    pub fn segment_for(&self, index: usize, item: &Value) -> Segment {
        match self.list_kind() {
            ListKind::Keyed(keys) if keys.iter().any(|key| item.get(key).is_some()) => Segment::key_of(item, keys),
            _ => Segment::Index(index),
        }
    }

    /// The part of `path` that has an owner: it ends at the first list, map or struct that is owned as a whole.
    pub fn owned_part(&self, path: &Path) -> Path {
        let mut shape = self;
        for (depth, segment) in path.0.iter().enumerate() {
            let is_atomic = match shape {
                Self::Map { atomic, .. } | Self::Struct(Struct { atomic, .. }) => *atomic,
                _ => !matches!(segment, Segment::Field(_)) && matches!(shape.list_kind(), ListKind::Atomic { .. }),
            };
            if is_atomic {
                return path.prefix(depth);
            }
            shape = shape.child(segment);
        }
        path.clone()
    }
}
