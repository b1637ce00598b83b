//! Walks a desired and a live object side by side and lists where they differ.

use std::collections::BTreeSet;

use serde_json::Value;

use super::writers::{Role, Writers};
use crate::object::edit::Edit;
use crate::object::{Json, Path, Segment};
use crate::schema::{ListKind, Shape, defaults, diff, normal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatch {
    /// The desired object gives a value, and the live one has another or none.
    Value,
    /// The live object has what the desired one lacks or leaves to a default.
    Extra,
    Order,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub path: Path,
    pub mismatch: Mismatch,
    pub live: Option<Value>,
    pub desired: Option<Value>,
    /// What removes the difference, with the fields that must change along with it.
    pub edits: Vec<Edit>,
    /// For a list item whose key seems to have changed, such as a renumbered port: the item under its other key.
    pub counterpart: Option<Path>,
    /// Whether it is a new item or key in a list or an atomic map that the desired object gives.
    pub extends_given: bool,
}

/// One place in three trees: what is asked for, the same with defaults, and what is live, with defaults.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub given: Option<&'a Value>,
    pub full: Option<&'a Value>,
    pub live: Option<&'a Value>,
}

impl<'a> Sides<'a> {
    fn field(self, name: &str) -> Self {
        let get = |side: Option<&'a Value>| side?.get(name);
        Self { given: get(self.given), full: get(self.full), live: get(self.live) }
    }

    fn item(self, desired: Option<usize>, live: Option<usize>) -> Self {
        let get = |side: Option<&'a Value>, index: Option<usize>| side?.get(index?);
        Self { given: get(self.given, desired), full: get(self.full, desired), live: get(self.live, live) }
    }

    fn lists(self) -> (&'a [Value], &'a [Value]) {
        (self.full.map_or(&[], Json::items), self.live.map_or(&[], Json::items))
    }
}

/// `loose` compares the items of atomic lists field by field, for a desired object that is not known to be whole.
pub fn differences(shape: &Shape, sides: Sides, writers: &Writers, loose: bool) -> Vec<Difference> {
    let mut walk = Walk { writers, loose, found: Vec::new() };
    walk.value(shape, &Path::default(), sides, true);
    walk.found
}

struct Walk<'a> {
    writers: &'a Writers<'a>,
    loose: bool,
    found: Vec<Difference>,
}

impl Walk<'_> {
    /// `open` says that this map or struct means nothing by itself, so that only its fields can differ.
    fn value(&mut self, shape: &Shape, path: &Path, sides: Sides, open: bool) {
        if sides.full == sides.live {
            return;
        }
        let all = |test: fn(&Value) -> bool| [sides.full, sides.live].into_iter().flatten().all(test);
        let both = sides.full.is_some() && sides.live.is_some();
        let is_shared_extra =
            || sides.full.is_none() && (self.loose || !path.last_field().is_empty()) && self.writers.is_mixed(path);
        let (wanted, present) = sides.lists();
        if all(Value::is_object) && (both || open || matches!(shape, Shape::Map { .. }) || is_shared_extra()) {
            return self.map(shape, path, sides);
        }
        match shape.list_kind() {
            ListKind::Keyed(_) if all(Value::is_array) && sides.live.is_some() => {
                return self.keyed_list(shape, path, sides);
            }
            ListKind::Set if all(Value::is_array) && sides.live.is_some() => return self.set(shape, path, sides),
            _ => {}
        }
        if sides.full.zip(sides.live).is_some_and(|(full, live)| diff::same(shape, full, live)) {
        } else if self.loose
            && !wanted.is_empty()
            && wanted.len() == present.len()
            && wanted.iter().all(Value::is_object)
        {
            for index in 0..wanted.len() {
                self.value(
                    shape.item(),
                    &path.join(Segment::Index(index)),
                    sides.item(Some(index), Some(index)),
                    false,
                );
            }
        } else if sides.given.is_some() {
            self.push(path, Mismatch::Value, sides, vec![Edit::to(path.clone(), sides.full)]);
        } else if sides.live.is_some() {
            self.push(path, Mismatch::Extra, sides, vec![Edit::Remove(path.clone())]);
        }
    }

    fn push(&mut self, path: &Path, mismatch: Mismatch, sides: Sides, edits: Vec<Edit>) {
        self.found.push(Difference {
            path: path.clone(),
            mismatch,
            live: sides.live.cloned(),
            desired: sides.given.cloned(),
            edits,
            counterpart: None,
            extends_given: false,
        });
    }

    /// An item that a controller injected is not ours to judge, but an item that a person put inside it is.
    fn additions_within(&mut self, shape: &Shape, path: &Path, sides: Sides) {
        let role = |path: &Path| self.writers.keeper(path).map(|(_, role)| role);
        if self.loose || role(path) != Some(Role::Controller) || !self.writers.is_mixed(path) {
            return;
        }
        let mut inner = Walk { found: Vec::new(), ..*self };
        inner.map(shape, path, sides);
        inner.found.retain(|difference| {
            difference.path.last_field().is_empty() && role(&difference.path) == Some(Role::Person)
        });
        self.found.append(&mut inner.found);
    }

    fn note_extension(&mut self, first: usize, member: &Path, parent: Sides) {
        self.found[first..]
            .iter_mut()
            .for_each(|difference| difference.extends_given |= parent.given.is_some() && difference.path == *member);
    }

    fn pair(&mut self, first: usize, counterpart: Option<Path>) {
        self.found[first..].iter_mut().for_each(|difference| difference.counterpart.clone_from(&counterpart));
    }

    fn map(&mut self, shape: &Shape, path: &Path, sides: Sides) {
        let keys: BTreeSet<&String> =
            [sides.full, sides.live].into_iter().flatten().flat_map(Json::entries).map(|(key, _)| key).collect();
        let (parent, type_name) = (sides.live.unwrap_or(&Value::Null), shape.type_name());
        for key in &keys {
            let inner = sides.field(key);
            if inner.full == inner.live || (inner.given.is_none() && normal::is_default(shape, parent, key)) {
                continue;
            }
            let open = *key == "metadata"
                || matches!(shape, Shape::Struct(layout) if layout.fields.get(*key).is_some_and(|field| field.always));
            let first = self.found.len();
            self.value(shape.field(key), &path.field(key), inner, open);
            if matches!(shape, Shape::Map { atomic: true, .. }) {
                self.note_extension(first, &path.field(key), sides);
            }
            let followers = defaults::computed(type_name)
                .filter(|row| row.follows == key.as_str())
                .map(|row| row.field)
                .filter(|field| {
                    let follower = sides.field(field);
                    follower.given.is_none()
                        && follower.live != follower.full
                        && (follower.full.is_none() || normal::is_default(shape, parent, field))
                });
            let rivals = keys.iter().map(|other| other.as_str()).filter(|other| {
                inner.given.is_some() && sides.field(other).given.is_none() && defaults::excludes(type_name, key, other)
            });
            let twin = defaults::twin(type_name, key).filter(|twin| sides.field(twin).given.is_none());
            let companions: Vec<Edit> =
                followers.chain(rivals).chain(twin).map(|field| Edit::Remove(path.field(field))).collect();
            self.found[first..].iter_mut().for_each(|difference| difference.edits.extend(companions.iter().cloned()));
        }
    }

    fn keyed_list(&mut self, shape: &Shape, path: &Path, sides: Sides) {
        let (wanted, present) = sides.lists();
        let (wanted_keys, present_keys) = (keys(shape, wanted), keys(shape, present));
        let order = Edit::Order(path.clone(), wanted_keys.iter().map(|(key, _)| key.clone()).collect());
        // A repeated key names only its first item.
        let is_named = |(key, repeats): &(Segment, usize)| *key != KEYLESS && *repeats == 0;
        let live_path = |at: usize| {
            path.join(if is_named(&present_keys[at]) { present_keys[at].0.clone() } else { Segment::Index(at) })
        };
        let places: Vec<Option<usize>> =
            wanted_keys.iter().map(|key| present_keys.iter().position(|other| other == key)).collect();
        let extras: Vec<usize> = (0..present.len()).filter(|at| !places.contains(&Some(*at))).collect();
        let is_rekeyed = |index: usize, at: usize| {
            let is_name_a_key =
                matches!(shape.list_kind(), ListKind::Keyed(keys) if keys.iter().any(|key| key == "name"));
            places[index].is_none()
                && if is_name_a_key || wanted[index]["name"].is_null() {
                    index == at
                } else {
                    wanted[index]["name"] == present[at]["name"]
                }
        };
        for at in extras.iter().copied() {
            let first = self.found.len();
            self.value(shape.item(), &live_path(at), sides.item(None, Some(at)), false);
            self.note_extension(first, &live_path(at), sides);
            self.additions_within(shape.item(), &live_path(at), sides.item(None, Some(at)));
            self.pair(
                first,
                (0..wanted.len())
                    .find(|index| is_rekeyed(*index, at))
                    .map(|index| path.join(wanted_keys[index].0.clone())),
            );
        }
        for (index, place) in places.iter().enumerate() {
            let (item, first) = (sides.item(Some(index), *place), self.found.len());
            if let Some(at) = place {
                self.value(shape.item(), &live_path(*at), item, false);
            } else {
                let key = &wanted_keys[index].0;
                let slot = if is_named(&wanted_keys[index]) { key.clone() } else { KEYLESS };
                let shown = path.join(if *key == KEYLESS { Segment::Index(index) } else { key.clone() });
                self.push(&shown, Mismatch::Value, item, vec![Edit::to(path.join(slot), item.full), order.clone()]);
                self.pair(first, extras.iter().copied().find(|at| is_rekeyed(index, *at)).map(live_path));
            }
        }
        let is_swapped = |a: usize, b: usize| places[a].zip(places[b]).is_some_and(|(x, y)| (a < b) != (x < y));
        let pairs = || (0..wanted.len()).flat_map(|a| (0..wanted.len()).map(move |b| (a, b)));
        if !places.iter().flatten().is_sorted()
            && pairs().any(|(a, b)| is_swapped(a, b) && depends_on(path.last_field(), &wanted[a], &wanted[b]))
        {
            let names = |items: &[Value]| Some(items.iter().map(|item| item["name"].clone()).collect());
            self.found.push(Difference {
                path: path.clone(),
                mismatch: Mismatch::Order,
                live: names(present),
                desired: names(wanted),
                edits: vec![order],
                counterpart: None,
                extends_given: false,
            });
        }
    }

    /// Each member of a set has its own owner, so what a controller added stays.
    fn set(&mut self, shape: &Shape, path: &Path, sides: Sides) {
        let (wanted, present) = sides.lists();
        let is_kept = |at: &usize| {
            matches!(self.writers.keeper(&path.join(Segment::Index(*at))), None | Some((_, Role::Controller)))
        };
        let kept = diff::surplus(shape, present, wanted).into_iter().filter(is_kept).map(|at| present[at].clone());
        let target: Value = wanted.iter().cloned().chain(kept).collect();
        if !sides.live.is_some_and(|live| diff::same(shape, live, &target)) {
            self.push(
                path,
                Mismatch::Value,
                Sides { given: Some(&target), ..sides },
                vec![Edit::Set(path.clone(), target.clone())],
            );
        }
    }
}

/// Whether it matters which of two items of a keyed list comes first.
fn depends_on(list: &str, item: &Value, other: &Value) -> bool {
    match list {
        "initContainers" | "variables" => true,
        "env" => item["value"].text().contains(&format!("$({})", other["name"].text())),
        _ => false,
    }
}

/// Stands for an item with no key, such as a pull secret with an empty name. Setting it appends.
const KEYLESS: Segment = Segment::Index(usize::MAX);

fn keys(shape: &Shape, list: &[Value]) -> Vec<(Segment, usize)> {
    let mut keyless = 0..;
    let number = |(key, repeats)| match key {
        Segment::Index(_) => (KEYLESS, keyless.next().unwrap_or_default()),
        key => (key, repeats),
    };
    diff::keys(shape, list).into_iter().map(number).collect()
}
