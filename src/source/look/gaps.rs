//! Where a live value lacks what the spec's value has. Whatever else the live value has may be the operator's own.

use serde_json::Value;

use crate::convention::reworked::{self, Rework};
use crate::object::{Json, Path, Segment};
use crate::schema::{ListKind, Shape, equality};

pub(crate) struct Gap {
    pub path: Path,
    pub desired: Value,
    /// How the operator seems to have made the live value from the spec's.
    pub rework: Option<Rework>,
}

#[derive(Default)]
pub(crate) struct Gaps {
    pub all: Vec<Gap>,
    /// How many single values agree.
    pub agreeing: usize,
}

/// `path` is where the live value stands, and the gaps' paths start with it.
pub(crate) fn between(shape: &Shape, path: Path, wanted: &Value, live: &Value) -> Gaps {
    let mut gaps = Gaps::default();
    gaps.walk(shape, path, wanted, live);
    gaps
}

/// Go writes `0`, `""` and `false` for what nobody set.
fn is_unset(wanted: &Value) -> bool {
    wanted
        .scalars()
        .into_iter()
        .all(|value| value.is_blank() || *value == 0 || value == "0" || *value == false)
}

impl Gaps {
    /// Whether the live value has all that the spec asks for, as it is or reworked.
    pub(crate) fn matches(&self) -> bool {
        self.all.iter().all(|gap| gap.rework.is_some())
    }

    fn walk(&mut self, shape: &Shape, path: Path, wanted: &Value, live: &Value) {
        if is_unset(wanted) && !(*wanted == false && *live == true) {
            return;
        }
        match (wanted, shape.list_kind()) {
            (Value::Object(map), _) if live.is_object() || matches!(shape, Shape::Map { .. }) => {
                for (key, inner) in map {
                    self.walk(shape.field(key), path.field(key), inner, &live[key]);
                }
            }
            (Value::Array(items), ListKind::Keyed(keys)) => {
                for item in items {
                    let key = Segment::key_of(item, keys);
                    let namesake = key.get(live);
                    if namesake.is_some() || !is_renamed(shape.item(), item, live) {
                        self.walk(shape.item(), path.join(key), item, namesake.unwrap_or_default());
                    }
                }
            }
            (Value::Array(items), _) => self.walk_list(shape.item(), path, items, live.items()),
            _ if equality::same(shape, wanted, live) || wanted.plain() == live.plain() => self.agreeing += 1,
            _ => self.all.push(Gap {
                rework: reworked::value(&path, wanted, live),
                path,
                desired: wanted.clone(),
            }),
        }
    }

    /// For a list that is written as a whole. The operator's own items stay, where items can be told apart.
    fn walk_list(&mut self, shape: &Shape, path: Path, wanted: &[Value], live: &[Value]) {
        let absent: Vec<&Value> = wanted.iter().filter(|item| !is_among(shape, item, live)).collect();
        self.agreeing += wanted.len() - absent.len();
        if absent.is_empty() {
            return;
        }
        let mut desired = wanted.to_vec();
        if absent.iter().all(|item| identity(item).is_some()) {
            desired = live.to_vec();
            for item in absent {
                match desired.iter_mut().find(|other| identity(other) == identity(item)) {
                    Some(namesake) => *namesake = item.clone(),
                    None => desired.push(item.clone()),
                }
            }
        } else if let ([item], [only]) = (wanted, live)
            && item.is_object()
        {
            return self.walk(shape, path.join(Segment::Index(0)), item, only);
        }
        self.all.push(Gap {
            path,
            desired: desired.into(),
            rework: None,
        });
    }
}

/// An argument may also stand inside a script.
fn is_among(shape: &Shape, item: &Value, live: &[Value]) -> bool {
    live.iter().any(|other| {
        let is_in_script = item.is_string() && other.text().contains(' ') && other.text().contains(item.text());
        is_in_script || between(shape, Path::default(), item, other).matches()
    })
}

/// What an item of an unkeyed list is about: a toleration's key, or the `--level` of `--level=debug`.
fn identity(item: &Value) -> Option<&str> {
    match item.as_str() {
        Some(flag) if flag.starts_with('-') => flag.split('=').next(),
        _ => item["key"].as_str(),
    }
}

/// Whether a volume is there under another name, as operators give one to keep it apart from their own.
fn is_renamed(shape: &Shape, item: &Value, live: &Value) -> bool {
    let mut others = live
        .items()
        .iter()
        .map(|other| between(shape, Path::default(), item, other));
    shape.type_name() == "Volume" && others.any(|gaps| gaps.all.iter().all(|gap| gap.path == Path::dotted("name")))
}
