//! Walks a desired and a live object side by side and lists where they differ.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::children::writers::{Role, Writers};
use crate::expected::difference::{Difference, Mismatch};
use crate::object::edit::Edit;
use crate::object::{Json, Path, Segment};
use crate::schema::{ListKind, Shape, defaults, equality, normal};

/// The values at one path in the desired object, the desired object with defaults, and the live object.
#[derive(Clone, Copy)]
pub(crate) struct Sides<'a> {
    /// What is desired, as the source gave it.
    pub as_written: Option<&'a Value>,
    /// What is desired, with the server's defaults.
    pub with_defaults: Option<&'a Value>,
    /// What is live, with the server's defaults.
    pub live: Option<&'a Value>,
}

impl<'a> Sides<'a> {
    fn field(self, name: &str) -> Self {
        let get = |side: Option<&'a Value>| side?.get(name);
        Self {
            as_written: get(self.as_written),
            with_defaults: get(self.with_defaults),
            live: get(self.live),
        }
    }

    fn item(self, desired: Option<usize>, live: Option<usize>) -> Self {
        let get = |side: Option<&'a Value>, index: Option<usize>| side?.get(index?);
        Self {
            as_written: get(self.as_written, desired),
            with_defaults: get(self.with_defaults, desired),
            live: get(self.live, live),
        }
    }

    /// The desired items and the live ones.
    fn lists(self) -> (&'a [Value], &'a [Value]) {
        (
            self.with_defaults.map_or(&[], Json::items),
            self.live.map_or(&[], Json::items),
        )
    }

    /// Whether `test` holds for the desired value and for the live value. An absent value passes.
    fn are_all(self, test: fn(&Value) -> bool) -> bool {
        [self.with_defaults, self.live].into_iter().flatten().all(test)
    }

    fn difference(self, path: &Path, mismatch: Mismatch, edits: Vec<Edit>) -> Difference {
        Difference::new(
            path.clone(),
            mismatch,
            self.live.cloned(),
            self.as_written.cloned(),
            edits,
        )
    }
}

/// How to compare a list that the server treats as one value, such as `tolerations`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AtomicLists {
    Whole,
    /// Field by field, for a desired object that may lack some fields.
    ItemByItem,
}

pub(crate) struct Walk<'a> {
    pub writers: &'a Writers<'a>,
    pub atomic_lists: AtomicLists,
}

/// The path segment of an item with no key, such as a pull secret with an empty name. An edit that sets this segment
/// appends the item.
const KEYLESS: Segment = Segment::Index(usize::MAX);

impl Walk<'_> {
    pub(crate) fn differences(&self, shape: &Shape, sides: Sides) -> Vec<Difference> {
        self.map(shape, &Path::default(), sides)
    }

    fn value(&self, shape: &Shape, path: &Path, sides: Sides) -> Vec<Difference> {
        if sides.with_defaults == sides.live {
            return Vec::new();
        }
        if sides.are_all(Value::is_object) && self.compares_by_key(shape, path, sides) {
            return self.map(shape, path, sides);
        }
        if sides.are_all(Value::is_array) && sides.live.is_some() {
            match shape.list_kind() {
                ListKind::Keyed(_) => return self.keyed_list(shape, path, sides),
                ListKind::Set => return self.set(shape, path, sides).into_iter().collect(),
                ListKind::Atomic { .. } => {}
            }
        }
        if sides
            .with_defaults
            .zip(sides.live)
            .is_some_and(|(desired, live)| equality::same(shape, desired, live))
        {
            return Vec::new();
        }

        let (wanted, present) = sides.lists();
        let can_pair_items = !wanted.is_empty() && wanted.len() == present.len() && wanted.iter().all(Value::is_object);
        if self.atomic_lists == AtomicLists::ItemByItem && can_pair_items {
            let compare = |index: usize| {
                self.value(
                    shape.item(),
                    &path.join(Segment::Index(index)),
                    sides.item(Some(index), Some(index)),
                )
            };
            (0..wanted.len()).flat_map(compare).collect()
        } else if sides.as_written.is_some() {
            vec![sides.difference(path, Mismatch::Value, vec![Edit::to(path.clone(), sides.with_defaults)])]
        } else if sides.live.is_some() {
            vec![sides.difference(path, Mismatch::Extra, vec![Edit::Remove(path.clone())])]
        } else {
            Vec::new()
        }
    }

    /// Whether to compare field by field. A struct that only one side has is one difference, unless several writers
    /// share the struct: then each writer answers for its own fields.
    fn compares_by_key(&self, shape: &Shape, path: &Path, sides: Sides) -> bool {
        if matches!(shape, Shape::Map { .. }) || (sides.with_defaults.is_some() && sides.live.is_some()) {
            return true;
        }
        let may_split = self.atomic_lists == AtomicLists::ItemByItem || !path.is_item();
        sides.with_defaults.is_none() && may_split && self.writers.is_mixed(path)
    }

    fn map(&self, shape: &Shape, path: &Path, sides: Sides) -> Vec<Difference> {
        let both = [sides.with_defaults, sides.live].into_iter().flatten();
        let keys: BTreeSet<&str> = both.flat_map(Json::entries).map(|(key, _)| key.as_str()).collect();
        let mut found = Vec::new();
        for key in &keys {
            let inner = sides.field(key);
            let is_left_to_default =
                || inner.as_written.is_none() && normal::is_default(shape, sides.live.unwrap_or_default(), key);
            if inner.with_defaults == inner.live || is_left_to_default() {
                continue;
            }
            let field = path.field(key);
            let mut differences = if is_only_a_holder(shape, key) && inner.are_all(Value::is_object) {
                self.map(shape.field(key), &field, inner)
            } else {
                self.value(shape.field(key), &field, inner)
            };
            if matches!(shape, Shape::Map { atomic: true, .. }) {
                mark_extension(&mut differences, &field, sides);
            }
            let companions = companions(shape, sides, key, &keys);
            for difference in &mut differences {
                difference
                    .edits
                    .extend(companions.iter().map(|name| Edit::Remove(path.field(name))));
            }
            found.extend(differences);
        }
        found
    }

    fn keyed_list(&self, shape: &Shape, path: &Path, sides: Sides) -> Vec<Difference> {
        let list = KeyedList::new(shape, path, sides);
        let mut found = Vec::new();
        for &at in &list.extras {
            let item_path = list.live_path(at);
            let item = sides.item(None, Some(at));
            let mut differences = self.value(shape.item(), &item_path, item);
            mark_extension(&mut differences, &item_path, sides);
            differences.extend(self.additions_to_injected_item(shape.item(), &item_path, item));
            let rekeyed = (0..list.wanted.len()).find(|index| list.is_rekeyed(*index, at));
            for difference in &mut differences {
                difference.counterpart = rekeyed.map(|index| path.join(list.wanted_keys[index].0.clone()));
            }
            found.extend(differences);
        }
        for (index, place) in list.places.iter().enumerate() {
            let item = sides.item(Some(index), *place);
            match place {
                Some(at) => found.extend(self.value(shape.item(), &list.live_path(*at), item)),
                None => found.push(list.absent_item(index, item)),
            }
        }
        found.extend(list.wrong_order());
        found
    }

    /// Finds the items that a person added inside an injected item. A sidecar that a controller injected is not judged,
    /// but a variable that a person put inside the sidecar is.
    fn additions_to_injected_item(&self, shape: &Shape, path: &Path, sides: Sides) -> Vec<Difference> {
        let is_injected = self.writers.responsible_role(path) == Some(Role::Controller);
        if self.atomic_lists == AtomicLists::ItemByItem || !is_injected || !self.writers.is_mixed(path) {
            return Vec::new();
        }
        let mut differences = self.map(shape, path, sides);
        differences
            .retain(|inner| inner.path.is_item() && self.writers.responsible_role(&inner.path) == Some(Role::Person));
        differences
    }

    /// Each member of a set has its own owner, so what a controller added stays.
    fn set(&self, shape: &Shape, path: &Path, sides: Sides) -> Option<Difference> {
        let (wanted, present) = sides.lists();
        let mut target = wanted.to_vec();
        for at in equality::surplus(shape, present, wanted) {
            if matches!(
                self.writers.responsible_role(&path.join(Segment::Index(at))),
                None | Some(Role::Controller)
            ) {
                target.push(present[at].clone());
            }
        }
        let target = Value::Array(target);
        if sides.live.is_some_and(|live| equality::same(shape, live, &target)) {
            return None;
        }
        let edits = vec![Edit::Set(path.clone(), target.clone())];
        Some(Difference::new(
            path.clone(),
            Mismatch::Value,
            sides.live.cloned(),
            Some(target),
            edits,
        ))
    }
}

/// Whether a field, such as `metadata` or `resources`, means nothing by itself, so that only what it holds can differ.
fn is_only_a_holder(shape: &Shape, key: &str) -> bool {
    key == "metadata"
        || matches!(shape, Shape::Struct(layout) if layout.fields.get(key).is_some_and(|field| field.always))
}

fn mark_extension(differences: &mut [Difference], member: &Path, parent: Sides) {
    for difference in differences {
        difference.extends_desired |= parent.as_written.is_some() && difference.path == *member;
    }
}

/// The sibling fields that must be removed when `key` is repaired.
fn companions<'a>(shape: &Shape, sides: Sides, key: &str, keys: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let type_name = shape.type_name();
    // Only built-in structs have such fields, and a map may have thousands of keys.
    if type_name.is_empty() {
        return Vec::new();
    }
    let is_unset = |field: &str| sides.field(field).as_written.is_none();
    let mut fields = Vec::new();
    // A default that was worked out from the old value, as `imagePullPolicy` is from `image`.
    for row in defaults::computed(type_name).filter(|row| row.follows == key && is_unset(row.field)) {
        let follower = sides.field(row.field);
        let is_default = normal::is_default(shape, sides.live.unwrap_or_default(), row.field);
        if follower.live != follower.with_defaults && (follower.with_defaults.is_none() || is_default) {
            fields.push(row.field);
        }
    }
    // A field that excludes `key`, as `value` excludes `valueFrom`.
    if !is_unset(key) {
        fields.extend(
            keys.iter()
                .filter(|other| is_unset(other) && defaults::excludes(type_name, key, other)),
        );
    }
    fields.extend(defaults::mirror(type_name, key).filter(|mirror| is_unset(mirror)));
    fields
}

/// The desired and the live items of a list with keys, paired up.
struct KeyedList<'a> {
    shape: &'a Shape,
    path: &'a Path,
    wanted: &'a [Value],
    present: &'a [Value],
    /// Each item's key, and how many earlier items share it.
    wanted_keys: Vec<(Segment, usize)>,
    present_keys: Vec<(Segment, usize)>,
    /// Where each desired item is in the live list.
    places: Vec<Option<usize>>,
    /// The positions of the live items that are not desired.
    extras: Vec<usize>,
}

impl<'a> KeyedList<'a> {
    fn new(shape: &'a Shape, path: &'a Path, sides: Sides<'a>) -> Self {
        let (wanted, present) = sides.lists();
        let wanted_keys = item_keys(shape, wanted);
        let present_keys = item_keys(shape, present);
        let places: Vec<Option<usize>> = wanted_keys
            .iter()
            .map(|key| present_keys.iter().position(|other| other == key))
            .collect();
        let extras = (0..present.len()).filter(|at| !places.contains(&Some(*at))).collect();
        Self {
            shape,
            path,
            wanted,
            present,
            wanted_keys,
            present_keys,
            places,
            extras,
        }
    }

    fn live_path(&self, at: usize) -> Path {
        self.path
            .join(unique_key(&self.present_keys[at]).unwrap_or(Segment::Index(at)))
    }

    fn desired_order(&self) -> Edit {
        Edit::Order(
            self.path.clone(),
            self.wanted_keys.iter().map(|(key, _)| key.clone()).collect(),
        )
    }

    /// Whether an absent desired item and an extra live one seem to be one item under two keys: the port `http` with
    /// another number, or a renamed container in the same position.
    fn is_rekeyed(&self, index: usize, at: usize) -> bool {
        if self.places[index].is_some() {
            return false;
        }
        let is_name_a_key =
            matches!(self.shape.list_kind(), ListKind::Keyed(keys) if keys.iter().any(|key| key == "name"));
        let name = &self.wanted[index]["name"];
        if is_name_a_key || name.is_null() {
            index == at
        } else {
            *name == self.present[at]["name"]
        }
    }

    fn absent_item(&self, index: usize, item: Sides) -> Difference {
        let key = &self.wanted_keys[index];
        let slot = self.path.join(unique_key(key).unwrap_or(KEYLESS));
        let shown = self.path.join(if key.0 == KEYLESS {
            Segment::Index(index)
        } else {
            key.0.clone()
        });
        let edits = vec![Edit::to(slot, item.with_defaults), self.desired_order()];
        let rekeyed = self.extras.iter().find(|at| self.is_rekeyed(index, **at));
        Difference {
            counterpart: rekeyed.map(|at| self.live_path(*at)),
            ..item.difference(&shown, Mismatch::Value, edits)
        }
    }

    fn wrong_order(&self) -> Option<Difference> {
        if self.places.iter().flatten().is_sorted() {
            return None;
        }
        let count = self.wanted.len();
        if !(0..count).any(|a| (0..count).any(|b| self.is_wrongly_swapped(a, b))) {
            return None;
        }
        let names = |items: &[Value]| Some(items.iter().map(|item| item["name"].clone()).collect());
        let edits = vec![self.desired_order()];
        Some(Difference::new(
            self.path.clone(),
            Mismatch::Order,
            names(self.present),
            names(self.wanted),
            edits,
        ))
    }

    /// Whether the desired items `a` and `b` are in the opposite order in the live list, and their order matters.
    fn is_wrongly_swapped(&self, a: usize, b: usize) -> bool {
        self.places[a]
            .zip(self.places[b])
            .is_some_and(|(x, y)| (a < b) != (x < y))
            && order_matters(self.path.last_field(), &self.wanted[a], &self.wanted[b])
    }
}

/// The key, if it names this item alone. A repeated key names only the first item that has it.
fn unique_key((key, repeats): &(Segment, usize)) -> Option<Segment> {
    (*key != KEYLESS && *repeats == 0).then(|| key.clone())
}

/// Whether it matters which of two items comes first: init containers run in order, and `B=$(A)` needs `A` before it.
fn order_matters(list: &str, item: &Value, other: &Value) -> bool {
    match list {
        "initContainers" | "variables" => true,
        "env" => item["value"].text().contains(&format!("$({})", other["name"].text())),
        _ => false,
    }
}

/// Items with no key are told apart by counting them.
fn item_keys(shape: &Shape, list: &[Value]) -> Vec<(Segment, usize)> {
    let mut keys = equality::keys(shape, list);
    for (count, key) in keys
        .iter_mut()
        .filter(|(key, _)| matches!(key, Segment::Index(_)))
        .enumerate()
    {
        *key = (KEYLESS, count);
    }
    keys
}
