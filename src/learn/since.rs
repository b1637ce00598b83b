//! A snapshot as a source: each child as it was, with the values that come from changed spec fields brought up to date.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::bind::Binder;
use super::sample::{Made, Sample, is_passing};
use super::{Doubt, Node, Part, changes, fields_of, fill, text};
use crate::desired::census::Census;
use crate::desired::origin::{Origin, scalars_of};
use crate::desired::{Action, Child, Desired, FieldPolicy, Policy, Since, Source};
use crate::object::people::People;
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json, Path};
use crate::schema::{Shape, Shapes, normal};

/// An earlier state of the cluster.
pub struct Baseline {
    store: Store,
    census: Census,
}

const MADE: &str = "made since the snapshot";
const REMOVED: &str = "gone since the snapshot; the operator may have removed it for the present spec";

impl Baseline {
    pub fn new(store: Store, people: &People) -> Self {
        Self { census: Census::take(&store, "", people), store }
    }

    /// The custom resources that it has.
    pub fn resources(&self) -> Vec<Id> {
        let kinds = self.census.read.iter().filter(|kind| kind.is_custom());
        kinds
            .filter_map(|kind| self.store.select_ids(&kind.api_version, &kind.kind, "", &Default::default()).ok())
            .flatten()
            .collect()
    }

    fn found(&self, id: &Id) -> Option<Value> {
        if let Lookup::Found(object) = self.store.get(id) { Some(object) } else { None }
    }

    pub fn add(
        &self,
        resource: &Value,
        census: &Census,
        store: &Store,
        shapes: &Shapes,
        people: &People,
        desired: &mut Desired,
    ) {
        let Some(earlier) = self.found(&Id::of(resource)) else {
            return desired.own.notes.push("it is not in the snapshot".into());
        };
        if earlier.uid() != resource.uid() {
            return desired
                .own
                .notes
                .push("the snapshot has an earlier resource of this name, and was not used".into());
        }
        let then: Vec<Id> = self.census.children(&earlier).into_iter().map(|member| member.id.clone()).collect();
        let now: Vec<&Id> = census.children(resource).into_iter().map(|member| &member.id).collect();
        let sample = Sample::new(earlier, then.iter().filter_map(|id| self.found(id)).collect(), shapes, store, people);
        let mut since = Since { changes: changes::between(&sample.resource, resource), turnover: Vec::new() };
        let mut binder = Binder::new(&sample.resource);
        for made in &sample.children {
            let stem = made.stem(&sample.resource);
            let is_kin = |id: &&&Id| {
                id.kind == made.id.kind
                    && stem.is_some_and(|stem| id.name.strip_prefix(stem).is_some_and(|rest| !rest.contains('-')))
            };
            let successors: Vec<&Id> = now.iter().filter(is_kin).copied().filter(|id| !then.contains(id)).collect();
            let is_gone = store.get(&made.id) == Lookup::Absent;
            let is_numbered = stem.is_some() || text::stem(&made.id.name, resource).is_some();
            let is_renamed = fields_of(&binder.name(&made.id.kind, &made.id.name))
                .any(|field| field.get(resource) != field.get(&sample.resource));
            let may_be_unwanted =
                is_renamed || since.changes.iter().any(|change| changes::takes_away(change, is_numbered));
            if is_gone && successors.is_empty() && may_be_unwanted && !desired.knows(&made.id) {
                since.turnover.push((made.id.clone(), REMOVED));
                continue;
            }
            let node = binder.child(&made.id.kind, &made.shape, &made.content, Vec::new());
            desired.inputs.extend(node.inputs().into_iter().cloned());
            let own = (!is_gone || successors.is_empty()).then_some(&made.id);
            for id in own.into_iter().chain(successors) {
                if !desired.knows(id) {
                    let update = Update {
                        before: &sample.resource,
                        after: resource,
                        has_changed: !since.changes.is_empty(),
                        doubts: Vec::new(),
                        is_whole: stem.is_none(),
                    };
                    desired.children.push(update.child(id, made, &node));
                }
            }
        }
        let is_new = |id: &&&Id| {
            !then.contains(id) && !desired.children.iter().any(|child| child.id == ***id && child.earlier.is_some())
        };
        let is_lasting = |id: &&&Id| {
            !is_passing(&json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": {"name": id.name}}))
        };
        since.turnover.extend(now.iter().filter(is_new).filter(is_lasting).map(|id| ((*id).clone(), MADE)));
        desired.since = Some(since);
    }
}

/// Makes one child for the present spec.
struct Update<'a> {
    before: &'a Value,
    after: &'a Value,
    has_changed: bool,
    /// Places whose old value may be wrong for the present spec.
    doubts: Vec<Path>,
    /// Whether it could be created from the snapshot.
    is_whole: bool,
}

impl Update<'_> {
    fn child(mut self, id: &Id, made: &Made, node: &Node) -> Child {
        let (content, origin) = self.value(node, &made.shape, Path::default());
        let mut object = content.unwrap_or_default();
        (object["apiVersion"], object["kind"]) = (id.api_version.as_str().into(), id.kind.as_str().into());
        (object["metadata"]["name"], object["metadata"]["namespace"]) =
            (id.name.as_str().into(), id.namespace.as_str().into());
        let is_pod = id.is(&["Pod"]);
        let reason = "the spec has changed since the snapshot, and this may depend on it";
        let never = |path: Path, reason: &str| FieldPolicy { path, action: Action::Never, reason: Some(reason.into()) };
        let mut fields: Vec<FieldPolicy> = self.doubts.into_iter().map(|path| never(path, reason)).collect();
        fields.extend(
            is_pod.then(|| never(Path::default(), "a pod is its operator's to replace, together with its fellows")),
        );
        let policy = Policy {
            source: Source::Snapshot,
            manager: made.operator.as_ref().map(|operator| operator.manager.clone()),
            applies: made.operator.as_ref().map(|operator| operator.applies),
            partial: !self.is_whole || !fields.is_empty(),
            owner: made.ownership(self.before),
            fields,
            ..Policy::default()
        };
        Child {
            object,
            origin,
            earlier: Some(Arc::new(made.object.clone())),
            ..Child::new(id.clone(), "the snapshot", policy)
        }
    }

    fn has_changed(&self, field: &Path) -> bool {
        !changes::is_same(field.get(self.before), field.get(self.after))
    }

    /// Only the fields that have changed count as feeding a value.
    fn value(&mut self, node: &Node, shape: &Shape, path: Path) -> (Option<Value>, Origin) {
        let mut origin = Origin::default();
        let value = match node {
            Node::Constant(value) => Some(value.clone()),
            Node::Unsure { why: Doubt::Withheld, seen } => {
                self.is_whole = false;
                path.last_field().is_empty().then(|| seen.clone())
            }
            Node::Unsure { seen, .. } => {
                self.doubts.extend(self.has_changed.then_some(path));
                Some(seen.clone())
            }
            Node::Field { from, seen, .. } if !self.has_changed(from) => Some(seen.clone()),
            Node::Field { from, cast, fallback, .. } => {
                origin = self.origin_of(from);
                from.get(self.after).map(|value| cast.apply(value)).or(fallback.clone())
            }
            Node::Text(parts) => {
                origin.inputs = fields_of(parts).filter(|field| self.has_changed(field)).cloned().collect();
                fill(parts, if origin.inputs.is_empty() { self.before } else { self.after }).map(Into::into)
            }
            Node::Map(entries) => Some(self.map(entries, shape, &path, &mut origin)),
            Node::List(items) => Some(self.list(items, shape, &path, &mut origin)),
            Node::Splice(_) => None,
        };
        origin.omitted = value.is_none();
        (value, origin)
    }

    /// For a copied map, key by key, so that a finding names the very field.
    fn origin_of(&self, from: &Path) -> Origin {
        let (old, new) = (from.get(self.before).unwrap_or_default(), from.get(self.after).unwrap_or_default());
        if old.is_object() && new.is_object() {
            let keys =
                old.entries().chain(new.entries()).map(|(key, _)| key).filter(|key| self.has_changed(&from.field(key)));
            return Origin {
                fields: keys.map(|key| (key.clone(), self.origin_of(&from.field(key)))).collect(),
                ..Origin::default()
            };
        }
        Origin {
            inputs: vec![from.clone()],
            expression: Some(from.to_string().into()),
            omitted: new.is_null(),
            ..Origin::default()
        }
    }

    fn map(&mut self, entries: &[(Vec<Part>, Node)], shape: &Shape, path: &Path, origin: &mut Origin) -> Value {
        let mut map = Map::new();
        for (key, node) in entries {
            if let Node::Splice(from) = node {
                map.extend(
                    from.get(self.after)
                        .into_iter()
                        .flat_map(Json::entries)
                        .map(|(key, value)| (key.clone(), value.clone())),
                );
                origin.fields.extend(self.origin_of(from).fields);
            } else if let Some(key) = fill(key, self.before) {
                let (value, inner) = self.value(node, shape.field(&key), path.field(&key));
                map.extend(value.map(|value| (key.clone(), value)));
                origin.fields.insert(key, inner);
            }
        }
        map.into()
    }

    fn list(&mut self, items: &[Node], shape: &Shape, path: &Path, origin: &mut Origin) -> Value {
        let mut list = Vec::new();
        for node in items {
            if let Node::Splice(from) = node {
                let [old, new] =
                    [self.before, self.after].map(|resource| from.get(resource).map_or(&[][..], Json::items));
                let changed = |omitted: bool| Origin {
                    inputs: vec![from.clone()],
                    expression: Some(from.to_string().into()),
                    omitted,
                    ..Origin::default()
                };
                origin.items.extend(new.iter().map(|item| {
                    (scalars_of(item), if old.contains(item) { Origin::default() } else { changed(false) })
                }));
                origin.items.extend(
                    old.iter().filter(|item| !new.contains(item)).map(|item| (scalars_of(item), changed(true))),
                );
                list.extend(new.iter().cloned());
                continue;
            }
            // An item's own path is known only once its keys are.
            let (first, here) = (self.doubts.len(), path.join(crate::object::Segment::Index(list.len())));
            let (value, inner) = self.value(node, shape.item(), here);
            if let Some(value) = &value {
                let segment = shape.segment_for(list.len(), &normal::full(shape.item(), value));
                self.doubts[first..].iter_mut().for_each(|doubt| doubt.0[path.0.len()] = segment.clone());
            }
            origin.items.push((value.as_ref().map(scalars_of).unwrap_or_default(), inner));
            list.extend(value);
        }
        list.into()
    }
}
