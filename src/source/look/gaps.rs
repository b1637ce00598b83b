//! Where a live value lacks what a wish has. Whatever else it has may be the operator's own.

use serde_json::Value;

use crate::object::{Json, Path, Segment};
use crate::schema::{ListKind, Shape, equality};

#[derive(Debug, Default)]
pub(crate) struct Gaps {
    /// Each place, within the value, with what should be there.
    pub(crate) open: Vec<(Path, Value)>,
    /// How many single values agree.
    pub(crate) agreeing: usize,
}

pub(crate) fn between(shape: &Shape, wanted: &Value, live: &Value) -> Gaps {
    let mut gaps = Gaps::default();
    gaps.walk(shape, Path::default(), wanted, live);
    gaps
}

/// Go writes `0`, `""` and `false` for what nobody set.
fn is_unset(wanted: &Value) -> bool {
    wanted.scalars().into_iter().all(|value| value.is_blank() || *value == 0 || value == "0" || *value == false)
}

/// Whether the operator is meant to fill something in.
fn has_placeholder(text: &str) -> bool {
    ["{{", "${", "$(", "%s"].iter().any(|mark| text.contains(mark))
}

impl Gaps {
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
                    if is_renamed(shape.item(), item, &key, live) {
                        continue;
                    }
                    self.walk(shape.item(), path.join(key.clone()), item, key.get(live).unwrap_or_default());
                }
            }
            (Value::Array(items), _) => self.walk_list(shape.item(), path, items, live.items()),
            _ if equality::same(shape, wanted, live) || wanted.plain() == live.plain() => self.agreeing += 1,
            _ if has_placeholder(wanted.text()) || is_extended(&path, wanted, live) => {}
            _ => self.open.push((path, wanted.clone())),
        }
    }

    /// For a list that is written as a whole. The operator's own items stay, where items can be told apart.
    fn walk_list(&mut self, shape: &Shape, path: Path, wanted: &[Value], live: &[Value]) {
        let is_present = |item: &&Value| {
            live.iter().any(|other| {
                let is_inside = item.is_string() && other.text().contains(' ') && other.text().contains(item.text());
                is_inside || between(shape, item, other).open.is_empty()
            })
        };
        let (present, absent): (Vec<&Value>, Vec<&Value>) = wanted.iter().partition(is_present);
        self.agreeing += present.len();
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
        self.open.push((path, desired.into()));
    }
}

/// What an item of an unkeyed list is about: a toleration's key, or the `--level` of `--level=debug`.
fn identity(item: &Value) -> Option<&str> {
    match item.as_str() {
        Some(flag) if flag.starts_with('-') => flag.split('=').next(),
        _ => item["key"].as_str(),
    }
}

/// Operators put their own options around the user's, and their own prefix before a name.
fn is_extended(path: &Path, wanted: &Value, live: &Value) -> bool {
    let (wanted, live) = (wanted.text(), live.text());
    let is_among_words = live.split([' ', ',', '\n', ':', ';']).count() > 1 && live.contains(wanted);
    let is_prefixed = path.last_field().to_lowercase().ends_with("name") && live.ends_with(&format!("-{wanted}"));
    wanted.len() > 2 && (is_among_words || is_prefixed)
}

/// Whether a volume is there under another name, as operators give one to keep it apart from their own.
fn is_renamed(shape: &Shape, item: &Value, key: &Segment, live: &Value) -> bool {
    let has_same_source =
        |other: &Value| between(shape, item, other).open.iter().all(|(path, _)| *path == Path::dotted("name"));
    shape.type_name() == "Volume" && key.get(live).is_none() && live.items().iter().any(has_same_source)
}
