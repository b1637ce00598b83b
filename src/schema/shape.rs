//! The shape of an object or a field: its type, how its lists are merged, and its defaults.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde_json::Value;

use super::defaults;
use super::quantity::Rounding;
use crate::object::{Path, Segment};

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// The schema could not be read, so any extra field may be a default.
    Unknown,
    /// The schema allows anything. Maps are merged by key and lists are atomic.
    Any,
    Scalar(Scalar),
    Quantity(Rounding),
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
pub(crate) enum Scalar {
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ListKind {
    /// The list is owned as a whole.
    Atomic {
        ordered: bool,
    },
    Set,
    Keyed(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Struct {
    /// The built-in type's name; empty for a custom kind.
    pub name: &'static str,
    pub atomic: bool,
    /// Whether the server drops the fields that are not listed.
    pub prunes: bool,
    pub fields: HashMap<String, Field>,
    /// What the server fills in. This follows from the other fields, and is worked out when it is first needed.
    pub(super) defaults: OnceLock<Defaults>,
}

#[derive(Clone, Debug)]
pub(crate) struct Defaults {
    /// The value that each absent field gets, with its own defaults in turn.
    pub fixed: Vec<(String, Value)>,
    pub computed: Vec<&'static defaults::Computed>,
    /// Whether this is an object of a built-in kind inside another, as a claim template is.
    pub is_embedded: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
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
    pub(crate) fn child(&self, segment: &Segment) -> &Self {
        match segment {
            Segment::Field(name) => self.field(name),
            _ => self.item(),
        }
    }

    pub(crate) fn field(&self, name: &str) -> &Self {
        match self {
            Self::Struct(layout) => layout.fields.get(name).map_or(&Self::Any, |field| &field.shape),
            Self::Map { values, .. } => values,
            Self::Unknown => self,
            _ => &Self::Any,
        }
    }

    pub(crate) fn item(&self) -> &Self {
        match self {
            Self::List { items, .. } => items,
            Self::Unknown => self,
            _ => &Self::Any,
        }
    }

    pub(crate) fn at(&self, path: &Path) -> &Self {
        path.0.iter().fold(self, Self::child)
    }

    pub(crate) fn list_kind(&self) -> &ListKind {
        match self {
            Self::List { kind, .. } => kind,
            _ => &ListKind::Atomic { ordered: true },
        }
    }

    /// The name of a built-in type, or `""`.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Struct(layout) => layout.name,
            _ => "",
        }
    }

    /// The segment that names an item of this list.
    pub(crate) fn segment_for(&self, index: usize, item: &Value) -> Segment {
        match self.list_kind() {
            ListKind::Keyed(keys) if keys.iter().any(|key| item.get(key).is_some()) => Segment::key_of(item, keys),
            _ => Segment::Index(index),
        }
    }

    /// The part of `path` that has an owner: it ends at the first list, map or struct that is owned as a whole.
    pub(crate) fn owned_part(&self, path: &Path) -> Path {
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
