//! Chooses, for each value in a child, the field of the resource that it comes from.

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use serde_json::Value;

use super::facts::Fact;
use super::name::{Likeness, NameWords};
use super::node::{Cast, Node, Part, Uncertainty, fields_of, fill};
pub(crate) use super::place::Peer;
use super::place::Place;
use super::relevant::Facts;
use super::sample::SampleChild;
use super::text::{self, Match, TextKind};
use crate::convention::vocabulary;
use crate::object::withheld::Withheld;
use crate::object::{Json, Object, Path};
use crate::schema::{ListKind, Shape, equality, normal};

#[derive(Clone)]
pub(crate) struct Binder<'a> {
    resource: &'a Object,
    all_facts: Rc<Facts<'a>>,
    /// The facts that may bear on the present child.
    facts: Vec<Fact<'a>>,
    /// Places in the present child whose value only one field has, each with that field. They show which part of the
    /// spec goes to which part of the child: if `spec.exporter.image` is in a container, so is `spec.exporter.port`.
    anchors: Vec<(Path, Path)>,
    /// What is withheld from the present child.
    withheld: Withheld,
    /// The words that the present child's name adds to the resource's: `cache`, for `shop-cache`.
    component: NameWords,
}

/// Which of several fields a value comes from.
enum Choice<'f, 'a> {
    Clear(&'f Fact<'a>),
    /// Several fields are equally likely. The path is that of one of them.
    Tied(Path),
    None,
}

/// What the other samples say of a field that has a place's value.
#[derive(Clone, Copy, PartialEq)]
enum Support {
    /// In some sample, the field and the place have different values.
    Refuted,
    /// All samples have the same value, which proves nothing.
    Constant,
    /// The field and the place vary together.
    Varies,
}

/// Numbers up to this one, such as counts, low ports and probe timings, are so common that they match by chance.
const MAX_COMMON_NUMBER: i64 = 120;

/// Whether a value is unlikely to be in two places by chance, as `web:1.2` is, and `true`, `warn` and `512Mi` are not.
fn is_distinctive(value: &Value) -> bool {
    let Value::String(text) = value else {
        let scalars = value.scalars();
        return scalars.len() > 1 || scalars.into_iter().any(|inner| inner != value && is_distinctive(inner));
    };
    let is_amount = text.trim_end_matches(char::is_alphabetic).parse::<f64>().is_ok();
    text.len() > 4 && !is_amount && text.contains(|c: char| !c.is_alphabetic())
}

/// Whether a value that equals a field's is too unusual to be taken for a constant.
fn is_unusual(value: &Value) -> bool {
    match value.as_i64() {
        Some(number) => number > MAX_COMMON_NUMBER,
        None => value.text().len() > 2 && value != "true" && value != "false",
    }
}

fn common_length(a: &Path, b: &Path) -> usize {
    a.0.iter().zip(&b.0).take_while(|(a, b)| a == b).count()
}

/// How `source` becomes `value`, if it does.
fn cast(shape: &Shape, value: &Value, source: &Value) -> Option<Cast> {
    match (value, source) {
        (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
            let is_same = value.scalars().len() >= source.scalars().len() / 2
                && equality::same(shape, value, &normal::with_defaults(shape, source));
            is_same.then_some(Cast::Same)
        }
        _ if equality::same(shape, value, source) => Some(Cast::Same),
        (Value::String(text), Value::Number(_) | Value::Bool(_)) if *text == source.plain() => Some(Cast::ToText),
        (Value::Number(_), Value::String(text)) if *text == value.plain() => Some(Cast::ToNumber),
        _ => None,
    }
}

fn support(place: &Place, fact: &Fact) -> Support {
    let mut support = Support::Constant;
    for peer in &place.peers {
        match (peer.value, fact.path.get(peer.resource)) {
            (Some(value), Some(source)) if cast(place.shape, value, source).is_none() => return Support::Refuted,
            (Some(_), Some(source)) if source != fact.value => support = Support::Varies,
            (None, Some(source)) if !source.is_blank() && source != false && source != 0 => return Support::Refuted,
            _ => {}
        }
    }
    support
}

fn unsure(place: &Place, why: Uncertainty) -> Node {
    Node::Unsure {
        seen: place.value.clone(),
        why,
    }
}

impl<'a> Binder<'a> {
    pub(crate) fn new(resource: &'a Object) -> Self {
        Self {
            resource,
            all_facts: Rc::new(Facts::of(resource)),
            facts: Vec::new(),
            anchors: Vec::new(),
            withheld: Withheld::default(),
            component: NameWords::default(),
        }
    }

    /// The facts that may bear on the child that was bound last.
    pub(crate) fn facts(&self) -> &[Fact<'a>] {
        &self.facts
    }

    /// Ties a child's values to fields. `content` is the part of the child to explain, and `peers` are the same part in
    /// other samples.
    pub(crate) fn child(&mut self, child: &SampleChild, content: &Value, peers: Vec<Peer>) -> Node {
        self.facts = self
            .all_facts
            .about(&child.id().name, content)
            .into_iter()
            .cloned()
            .collect();
        self.anchors.clear();
        self.withheld = child.object.withheld().clone();
        self.component = NameWords::default().then(&child.id().name.replace(self.resource.name(), ""));
        let root = Place::root(self.resource, &child.id().kind, &child.shape, content, peers);
        self.find_anchors(&root);
        self.node(&root).unwrap_or(Node::Map(Vec::new()))
    }

    /// Ties an object's name to fields. Only a field that is about such objects, as `spec.serviceName` is about a
    /// Service, outweighs the resource's own name.
    pub(crate) fn name(&self, kind: &str, name: &str) -> Vec<Part> {
        let about = NameWords::default().then(kind).then("name");
        let in_spec = self
            .all_facts
            .about(name, &Value::Null)
            .into_iter()
            .filter(|fact| fact.path.is_under("spec"));
        let whole = in_spec.clone().filter(|fact| {
            *fact.value == name
                && !fact.is_key()
                && (name != self.resource.name() || about.is_like(&fact.name))
                && about.admits(&fact.name)
        });
        if let Some(fact) = whole.max_by_key(|fact| about.likeness(&fact.name)) {
            return vec![Part::Field(fact.path.clone())];
        }
        let mut matches = text::identities(name, self.resource, TextKind::Name, &about);
        for fact in in_spec.filter(|fact| fact.may_name_a_child()) {
            matches
                .extend(text::places(name, fact.value.text(), TextKind::Name).map(|range| (range, fact.path.clone())));
        }
        text::parts(name, matches)
    }

    fn find_anchors(&mut self, place: &Place) {
        let sources: Vec<&Fact> = self
            .facts
            .iter()
            .filter(|fact| place.value.is_string() && fact.value == place.value)
            .collect();
        if let [fact] = sources.as_slice()
            && (is_distinctive(place.value) || place.name.is_like(&fact.name))
        {
            self.anchors.push((place.path.clone(), fact.path.clone()));
        }
        for inner in place.below() {
            self.find_anchors(&inner);
        }
    }

    /// Where the value at `place` comes from. `None` for a default that depends on no field.
    fn node(&self, place: &Place) -> Option<Node> {
        if place.value.is_scalar() && self.withheld.affects(place.value) {
            return Some(unsure(place, Uncertainty::Withheld));
        }
        let possible_source = match self.source_of_whole(place) {
            Choice::Clear(fact) => return Some(copy_of(fact, place)),
            Choice::Tied(path) => Some(path),
            Choice::None => None,
        };
        let is_constant = place.peers.iter().all(|peer| peer.value == Some(place.value));
        match place.value {
            _ if place.is_default && is_constant && place.path.last_field() != "emptyDir" => None,
            Value::Object(_) => self.map(place),
            Value::Array(_) => Some(self.list(place)),
            Value::String(text) => Some(self.text(place, text, possible_source)),
            _ if place.is_key => Some(Node::Constant(place.value.clone())),
            _ if !is_constant => Some(unsure(place, Uncertainty::Varies)),
            _ => Some(possible_source.map_or(Node::Constant(place.value.clone()), |path| {
                unsure(place, Uncertainty::Echoes(path))
            })),
        }
    }

    /// The best of several fields: by name, by the child's name, by the anchors nearest to this place, then by path.
    fn best<'f>(&self, place: &Place, name: &NameWords, candidates: Vec<&'f Fact<'a>>) -> Choice<'f, 'a> {
        let mut scored: Vec<_> = candidates
            .into_iter()
            .map(|fact| (self.score(place, name, fact), fact))
            .collect();
        scored.sort_by(|a, b| b.0.cmp(&a.0));
        match scored.as_slice() {
            [(top, fact), (next, _), ..] if top == next => Choice::Tied(fact.path.clone()),
            [(_, fact), ..] => Choice::Clear(fact),
            [] => Choice::None,
        }
    }

    /// How likely `fact` is to be the source of the value at `place`. A greater score is more likely.
    fn score(&self, place: &Place, name: &NameWords, fact: &Fact) -> impl Ord + use<> {
        let is_spec = fact.path.is_under("spec");
        let likeness = name.likeness(&fact.name);
        // A child's labels are more likely to come from the resource's labels, and its other values from the spec.
        let suits_place = is_spec != place.path.is_under("metadata") || place.path.is_under("spec");
        let nearness: Vec<usize> = (0..place.path.0.len())
            .rev()
            .map(|depth| self.nearness(place, fact, depth))
            .collect();
        let shortness = Reverse(fact.path.0.len());
        (
            likeness.min(Likeness::SameMeaning),
            self.component.overlap(&fact.name),
            nearness,
            name.overlap(&fact.name),
            likeness,
            suits_place,
            is_spec,
            shortness,
        )
    }

    /// How close a field is in the spec to the sources of the anchors that share `depth` segments with this place.
    fn nearness(&self, place: &Place, fact: &Fact, depth: usize) -> usize {
        let near = self
            .anchors
            .iter()
            .filter(|(at, _)| *at != place.path && common_length(at, &place.path) >= depth);
        near.map(|(_, source)| common_length(source, &fact.path))
            .max()
            .unwrap_or(0)
    }

    /// Whether a value that is common enough to match by chance, such as `replicas: 3`, comes from this field all the
    /// same.
    fn is_plausible(&self, place: &Place, fact: &Fact) -> bool {
        let least = if place.is_default {
            Likeness::SameName
        } else {
            Likeness::SameMeaning
        };
        if place.name.likeness(&fact.name) < least {
            return false;
        }
        // `spec.port` belongs to the main container. A sidecar's field must be named after the sidecar, or stand beside
        // the source of another of the sidecar's values.
        let Some(sidecar) = &place.sidecar else { return true };
        let container = NameWords::of(&Path(sidecar.0[sidecar.0.len() - 1..].to_vec()));
        let is_beside = |(at, source): &(Path, Path)| at.starts_with(sidecar) && source.parent() == fact.path.parent();
        container.overlap(&fact.name) > 0 || (!place.is_default && self.anchors.iter().any(is_beside))
    }

    /// Whether a field has this place's value, and is of a sort that can be copied here.
    fn is_candidate(&self, place: &Place, fact: &Fact) -> bool {
        // Comparing sizes first rules out most candidates cheaply.
        if place.value.is_scalar() != fact.value.is_scalar()
            || (fact.size > 3 && place.value.scalars().len() < fact.size / 2)
        {
            return false;
        }
        let is_about_secret = place.name.has("secret");
        // An item's name in the spec says which item to amend, except in a list such as `imagePullSecrets`.
        if fact.is_key() && !(place.is_key && is_about_secret && !place.name.has("container")) {
            return false;
        }
        // A value that equals the resource's name comes from that name, even if a spec field repeats it. The exception
        // is a Secret's name, as in `secretName: shop` from `spec.tlsSecret`.
        let is_resources_name = ["name", "namespace"]
            .iter()
            .any(|field| self.resource["metadata"][field] == *place.value);
        if is_resources_name && !(is_about_secret && fact.name.has("secret") && place.path.is_under("spec")) {
            return false;
        }
        let is_related = fact.path.is_under("spec")
            || place.path.last_field() == fact.path.last_field()
            || place.name.is_like(&fact.name);
        place.name.admits(&fact.name) && is_related && cast(place.shape, place.value, fact.value).is_some()
    }

    /// The field that this whole value comes from.
    fn source_of_whole(&self, place: &Place) -> Choice<'_, 'a> {
        // Operators add keys of their own to these maps as time goes on, so the maps are at most spliced, and never
        // copied whole.
        if place.path.is_empty()
            || ["labels", "matchLabels", "selector", "annotations"].contains(&place.path.last_field())
        {
            return Choice::None;
        }
        let equal = self.facts.iter().filter(|fact| self.is_candidate(place, fact));
        let mut candidates: Vec<(&Fact, Support)> = equal.map(|fact| (fact, support(place, fact))).collect();
        candidates.retain(|(_, support)| *support != Support::Refuted);

        let varying = candidates.iter().filter(|(_, support)| *support == Support::Varies);
        let mut sure: Vec<&Fact> = varying.map(|(fact, _)| *fact).collect();
        if sure.is_empty() {
            let all = candidates.iter().map(|(fact, _)| *fact);
            sure = all
                .filter(|fact| is_told_by_value(place, fact) || self.is_plausible(place, fact))
                .collect();
        }
        match (self.best(place, &place.name, sure), candidates.first()) {
            (Choice::None, Some((fact, _))) if is_unusual(place.value) => Choice::Tied(fact.path.clone()),
            (choice, _) => choice,
        }
    }

    fn text(&self, place: &Place, text: &str, possible_source: Option<Path>) -> Node {
        let kind = if place.path.last_field() == "image" {
            TextKind::Image
        } else if place.name.ends_in("name") || place.name.has("label") || place.name.has("selector") {
            TextKind::Name
        } else {
            TextKind::Other
        };
        let mut matches = text::identities(text, self.resource, kind, &place.name);
        if !place.is_key {
            matches.extend(self.fields_in(place, text, kind));
        }
        let parts = text::parts(text, matches);
        match self.doubt_about_text(place, &parts, kind, possible_source) {
            Some(why) if !place.is_key => unsure(place, why),
            _ if fields_of(&parts).next().is_none() => Node::Constant(text.into()),
            _ => Node::Text(parts),
        }
    }

    fn doubt_about_text(
        &self,
        place: &Place,
        parts: &[Part],
        kind: TextKind,
        possible_source: Option<Path>,
    ) -> Option<Uncertainty> {
        let agrees = |peer: &Peer| peer.value.and_then(Value::as_str) == fill(parts, peer.resource).as_deref();
        if !place.peers.iter().all(agrees) {
            return Some(text::doubt(parts, &[], kind, &place.name).unwrap_or(Uncertainty::Varies));
        }
        match possible_source
            .map(Uncertainty::Echoes)
            .or_else(|| text::doubt(parts, &self.facts, kind, &place.name))
        {
            // If resources differ in a field and still have the same text, the text holds that field's value by chance.
            Some(Uncertainty::Echoes(path))
                if place
                    .peers
                    .iter()
                    .any(|peer| path.get(peer.resource) != path.get(self.resource)) =>
            {
                None
            }
            doubt => doubt,
        }
    }

    /// The spec's values that are parts of this text.
    fn fields_in(&self, place: &Place, text: &str, kind: TextKind) -> Vec<Match> {
        let mut found: Vec<(Range<usize>, &Fact)> = Vec::new();
        for fact in &self.facts {
            let is_plain_field =
                fact.path.is_under("spec") && fact.value.is_scalar() && !fact.is_key() && !fact.path.is_item();
            if is_plain_field && place.name.admits(&fact.name) && *fact.value != self.resource.name() {
                found.extend(
                    places_of(fact, place, text, kind)
                        .into_iter()
                        .map(|range| (range, fact)),
                );
            }
        }
        let mut matches = Vec::new();
        for (range, _) in &found {
            let candidates = found
                .iter()
                .filter(|(other, _)| other == range)
                .map(|(_, fact)| *fact)
                .collect();
            if let Choice::Clear(fact) = self.best(
                place,
                &place.name.clone().then(text::label(text, range.start)),
                candidates,
            ) {
                matches.push((range.clone(), fact.path.clone()));
            }
        }
        matches
    }

    /// The spec's map or list whose entries are all among the entries at `place`, in every sample.
    fn spliced(&self, place: &Place, contains: impl Fn(&Value, &Value) -> bool) -> Option<&Fact<'a>> {
        let candidates = self
            .facts
            .iter()
            .filter(|fact| is_spliced(fact, place, &contains))
            .collect();
        match self.best(place, &place.name, candidates) {
            Choice::Clear(fact) => Some(fact),
            Choice::Tied(_) | Choice::None => None,
        }
    }

    fn map(&self, place: &Place) -> Option<Node> {
        let has_free_keys = matches!(place.shape, Shape::Map { values, .. } if !matches!(**values, Shape::Quantity(_)));
        let contains = |map: &Value, source: &Value| {
            source.is_object() && source.entries().all(|(key, value)| map.get(key) == Some(value))
        };
        let spliced = if has_free_keys {
            self.spliced(place, contains)
        } else {
            None
        };
        let mut entries: Vec<(Vec<Part>, Node)> = Vec::new();
        if let Some(fact) = spliced {
            entries.push((Vec::new(), Node::Splice(fact.path.clone())));
        }
        for inner in place.below() {
            let key = inner.path.last_field();
            if let Some(fact) = spliced.filter(|fact| fact.value.get(key).is_some()) {
                // Each key gets its own node, so that a key that has left the spec is expected to leave the child too.
                let copy = Node::Field {
                    from: fact.path.field(key),
                    cast: Cast::Same,
                    seen: inner.value.clone(),
                    fallback: None,
                };
                entries.push((vec![Part::Text(key.into())], copy));
            } else if let Some(node) = self.node(&inner) {
                entries.push((
                    if has_free_keys {
                        place.key_parts(key)
                    } else {
                        vec![Part::Text(key.into())]
                    },
                    node,
                ));
            }
        }
        // A map that was empty to begin with has a meaning, as `emptyDir: {}` does, and is kept.
        (!entries.is_empty() || place.value.is_blank() || place.path.is_item()).then_some(Node::Map(entries))
    }

    fn list(&self, place: &Place) -> Node {
        let shape = place.shape.item();
        let position = |list: &Value, item: &Value| {
            list.items()
                .iter()
                .position(|other| equality::same(shape, other, &normal::with_defaults(shape, item)))
        };
        let spliced = self.spliced(place, |list, source| {
            source.is_array() && source.items().iter().all(|item| position(list, item).is_some())
        });
        let taken: Vec<usize> = spliced
            .iter()
            .flat_map(|fact| fact.value.items())
            .filter_map(|item| position(place.value, item))
            .collect();
        let mut items = Vec::new();
        for (index, inner) in place.below().iter().enumerate() {
            match spliced {
                Some(fact) if taken.iter().min() == Some(&index) => items.push(Node::Splice(fact.path.clone())),
                _ if taken.contains(&index) => {}
                _ => items.push(self.item(place, inner)),
            }
        }
        Node::List(items)
    }

    fn item(&self, list: &Place, item: &Place) -> Node {
        // Words that differ only in a number, such as `--peer=db-0` and `--peer=db-1`, may be more or fewer for another
        // spec.
        let stem = |word: &Value| word.text().replace(|c: char| c.is_ascii_digit(), "");
        let word = item.value;
        if stem(word).len() > 4
            && list
                .value
                .items()
                .iter()
                .any(|other| other != word && stem(other) == stem(word))
        {
            return unsure(item, Uncertainty::Computed);
        }
        let node = self.node(item).unwrap_or(Node::Constant(item.value.clone()));
        let is_explained = item.peers.iter().all(|peer| peer.value.is_some())
            || node.inputs().iter().any(|input| input.is_under("spec"));
        if is_explained || !matches!(list.shape.list_kind(), ListKind::Keyed(_)) {
            node
        } else {
            unsure(item, Uncertainty::Varies)
        }
    }
}

fn is_spliced(fact: &Fact, place: &Place, contains: &impl Fn(&Value, &Value) -> bool) -> bool {
    let is_about = fact.value.items().iter().any(is_distinctive) || place.name.is_like(&fact.name);
    fact.path.is_under("spec")
        && is_about
        && place.name.admits(&fact.name)
        && contains(place.value, fact.value)
        && place.peers.iter().all(|peer| match fact.path.get(peer.resource) {
            Some(source) if !source.is_blank() => peer.value.is_some_and(|value| contains(value, source)),
            _ => true,
        })
}

/// Whether the value is distinctive enough to show by itself that it comes from this field.
fn is_told_by_value(place: &Place, fact: &Fact) -> bool {
    is_distinctive(fact.value)
        && !place.is_default
        && (fact.value.is_scalar() || place.name.likeness(&fact.name) > Likeness::Unrelated)
}

fn copy_of(fact: &Fact, place: &Place) -> Node {
    // If every sample that leaves the field unset has one value here, that is the operator's default.
    let mut when_unset = place
        .peers
        .iter()
        .filter(|peer| fact.path.get(peer.resource).is_none())
        .map(|peer| peer.value);
    let mut fallback = when_unset
        .next()
        .flatten()
        .filter(|first| when_unset.all(|other| other == Some(first)));
    if fallback.is_none() && place.is_key {
        fallback = Some(place.value);
    }
    Node::Field {
        from: fact.path.clone(),
        cast: cast(place.shape, place.value, fact.value).unwrap_or(Cast::Same),
        seen: place.value.clone(),
        fallback: fallback.filter(|value| value.is_scalar()).cloned(),
    }
}

/// Where a field's value is meant in a longer text, as `spec.version` is in `broker:4.1.0`.
fn places_of(fact: &Fact, place: &Place, text: &str, kind: TextKind) -> Vec<Range<usize>> {
    let mut varies = false;
    for (peer_text, source) in place
        .peers
        .iter()
        .filter_map(|peer| peer.value.zip(fact.path.get(peer.resource)))
    {
        if !peer_text.text().contains(&source.plain()) {
            return Vec::new();
        }
        varies |= source != fact.value;
    }
    let value = fact.value.plain();
    let is_meant = |range: &Range<usize>| match kind {
        TextKind::Image => {
            fact.value.is_string() && (fact.name.has("image") || fact.name.ends_in_any(vocabulary::IMAGE_PARTS))
        }
        _ if is_distinctive(fact.value) || (varies && value.len() > 2) => true,
        TextKind::Name => false,
        TextKind::Other => place
            .name
            .clone()
            .then(text::label(text, range.start))
            .is_like(&fact.name),
    };
    text::places(text, &value, kind)
        .filter(|range| range.len() < text.len() && is_meant(range))
        .collect()
}
