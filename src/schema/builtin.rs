//! Reads the tables of built-in kinds: `builtin.txt`, which a test derives from a real server, and `newer.txt`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::defaults;
use super::quantity::Rounding;
use super::shape::{Field, ListKind, Scalar, Shape, Struct};
use crate::object::kinds::Kind;

/// The newest Kubernetes that the tables cover is 1.38.
pub(crate) const NEWEST_MINOR: u32 = 38;

type Words = Vec<&'static str>;

#[derive(Default)]
struct Table {
    kinds: Vec<(Kind, Arc<Shape>)>,
    /// Each type's own row, then its fields' rows.
    rows: HashMap<&'static str, Vec<Words>>,
    built: HashMap<&'static str, Arc<Shape>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    let mut kinds = Vec::new();
    let mut current = "";
    let lines = include_str!("builtin.txt")
        .lines()
        .chain(include_str!("newer.txt").lines());
    for line in lines.filter(|line| !line.starts_with('#')) {
        let words: Words = line.split_whitespace().collect();
        if line.starts_with("kind ") {
            kinds.push(words);
            continue;
        }
        if line.starts_with("type ") {
            current = words[1];
            if table.rows.contains_key(current) {
                continue;
            }
        }
        table.rows.entry(current).or_default().push(words);
    }
    for words in kinds {
        let kind = Kind {
            api_version: words[1].into(),
            kind: words[2].into(),
            plural: words[3].into(),
            namespaced: words[4] == "namespaced",
            aliases: words[6..].iter().map(|name| (*name).into()).collect(),
            categories: Vec::new(),
            has_status: false,
        };
        let shape = table.named(words[5]);
        table.kinds.push((kind, shape));
    }
    table
});

/// Reads the tables now, and not on first use.
pub(crate) fn prepare() {
    LazyLock::force(&TABLE);
}

pub(crate) fn kinds() -> impl Iterator<Item = &'static Kind> {
    TABLE.kinds.iter().map(|(kind, _)| kind)
}

pub(crate) fn shape(api_version: &str, kind: &str) -> Option<&'static Arc<Shape>> {
    TABLE
        .kinds
        .iter()
        .find(|(known, _)| known.kind == kind && known.api_version == api_version)
        .map(|(_, shape)| shape)
}

/// A type by its name in the table.
pub(crate) fn named(name: &str) -> Arc<Shape> {
    TABLE.built[name].clone()
}

impl Table {
    fn named(&mut self, name: &'static str) -> Arc<Shape> {
        if let Some(shape) = self.built.get(name) {
            return shape.clone();
        }
        let rows = self.rows.remove(name).unwrap_or_default();
        let mut layout = Struct {
            name,
            atomic: rows.first().is_some_and(|row| row.get(2).is_some()),
            ..Struct::default()
        };
        for row in rows.iter().skip(1) {
            let field = row[0];
            let mut flags = row[2..].to_vec();
            if defaults::is_unordered(name, field) {
                flags.push("unordered");
            }
            // The table shows what an empty object gets, which for these fields is only one of the possibilities.
            let is_fixed = !defaults::is_computed(name, field);
            let default = flags
                .iter()
                .find_map(|flag| serde_json::from_str(flag.strip_prefix("default=")?).ok());
            let definition = Field {
                shape: self.parse(row[1], &flags),
                keeps_zero: flags.contains(&"zero"),
                always: (is_fixed && flags.contains(&"always")) || defaults::is_nothing_when_empty(name, field),
                nullable: false,
                immutable: false,
                default: if is_fixed { default } else { None },
            };
            layout.fields.insert(field.into(), definition);
        }
        self.built
            .entry(name)
            .or_insert(Arc::new(Shape::Struct(layout)))
            .clone()
    }

    fn parse(&mut self, shape: &'static str, flags: &[&str]) -> Arc<Shape> {
        let atomic = flags.contains(&"atomic");
        Arc::new(match shape {
            "string" => Shape::Scalar(Scalar::String),
            "integer" => Shape::Scalar(Scalar::Integer),
            "number" => Shape::Scalar(Scalar::Number),
            "boolean" => Shape::Scalar(Scalar::Boolean),
            "intstr" => Shape::Scalar(Scalar::IntOrString),
            "quantity" => Shape::Quantity(Rounding::Billionths),
            "any" => Shape::Any,
            "{}quantity" => Shape::Map {
                values: Arc::new(Shape::Quantity(Rounding::Thousandths)),
                atomic,
            },
            _ if shape.starts_with("{}") => Shape::Map {
                values: self.parse(&shape[2..], &[]),
                atomic,
            },
            _ if shape.starts_with("[]") => {
                let kind = match flags.iter().find_map(|flag| flag.strip_prefix("key=")) {
                    Some(keys) => ListKind::Keyed(keys.split(',').map(Into::into).collect()),
                    None if flags.contains(&"set") => ListKind::Set,
                    None => ListKind::Atomic {
                        ordered: !flags.contains(&"unordered"),
                    },
                };
                Shape::List {
                    items: self.parse(&shape[2..], &[]),
                    kind,
                }
            }
            name => {
                let shared = self.named(name);
                match &*shared {
                    Shape::Struct(layout) if atomic => Shape::Struct(Struct {
                        atomic,
                        ..layout.clone()
                    }),
                    _ => return shared,
                }
            }
        })
    }
}
