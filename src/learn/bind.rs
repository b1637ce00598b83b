//! Chooses, for each value in a child, the field of the resource that it comes from.

use serde_json::Value;

use super::facts::{self, Fact, Name};
use super::text::{self, Match, Sort};
use super::{Cast, Doubt, Node, Part, fields_of, fill};
use crate::object::withhold::is_withheld;
use crate::object::{Json, Path, Segment};
use crate::schema::{ListKind, Shape, diff, normal};

/// The same place in another sample of this child.
#[derive(Clone, Copy)]
pub struct Peer<'a> {
    pub resource: &'a Value,
    pub value: Option<&'a Value>,
}

/// One place in the child.
#[derive(Clone)]
struct Place<'a> {
    path: Path,
    name: Name,
    shape: &'a Shape,
    value: &'a Value,
    peers: Vec<Peer<'a>>,
    /// Whether the server would put this value here by itself.
    is_default: bool,
    /// Whether this names its list item, which cannot do without it.
    is_key: bool,
    /// The container that this is in, unless that is the pod's first.
    sidecar: Option<Path>,
}

pub struct Binder<'a> {
    resource: &'a Value,
    facts: Vec<Fact<'a>>,
    /// Places whose value only one field has. They show which part of the spec feeds which part of the child.
    anchors: Vec<(Path, Path)>,
}

/// Whether a value is unlikely to be in two places by chance.
fn is_distinctive(value: &Value) -> bool {
    let is_amount = |text: &str| text.trim_end_matches(char::is_alphabetic).parse::<f64>().is_ok();
    match value {
        Value::String(text) => text.len() > 4 && !is_amount(text) && text.contains(|c: char| !c.is_alphabetic()),
        _ => {
            value.scalars().len() > 1
                || (value.scalars().into_iter().any(|inner| inner != value && is_distinctive(inner)))
        }
    }
}

fn common(a: &Path, b: &Path) -> usize {
    a.0.iter().zip(&b.0).take_while(|(a, b)| a == b).count()
}

/// How `source` becomes `value`, if it does.
fn cast(shape: &Shape, value: &Value, source: &Value) -> Option<Cast> {
    match (value, source) {
        (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => (value.scalars().len()
            >= source.scalars().len() / 2
            && diff::same(shape, value, &normal::full(shape, source)))
        .then_some(Cast::Same),
        _ if diff::same(shape, value, source) => Some(Cast::Same),
        (Value::String(text), Value::Number(_) | Value::Bool(_)) => (*text == source.plain()).then_some(Cast::ToText),
        (Value::Number(_), Value::String(text)) => (*text == value.plain()).then_some(Cast::ToNumber),
        _ => None,
    }
}

impl<'a> Binder<'a> {
    pub fn new(resource: &'a Value) -> Self {
        Self { resource, facts: facts::of(resource), anchors: Vec::new() }
    }

    /// `content` is a child's in full form, and `peers` the same of other samples.
    pub fn child(&mut self, kind: &str, shape: &Shape, content: &Value, peers: Vec<Peer>) -> Node {
        self.anchors.clear();
        let root = Place {
            path: Path::default(),
            name: Name::default().then(kind),
            shape,
            value: content,
            peers,
            is_default: false,
            is_key: false,
            sidecar: None,
        };
        self.anchor(&root);
        self.node(&root).unwrap_or(Node::Map(Vec::new()))
    }

    /// An object's name. Only a field that is about such objects outweighs the resource's own name.
    pub fn name(&self, kind: &str, name: &str) -> Vec<Part> {
        let about = Name::default().then(kind).then("name");
        let is_whole = |fact: &&Fact| {
            *fact.value == name
                && (name != self.resource.name() || about.likeness(&fact.name) > 1)
                && about.admits(&fact.name)
        };
        if let Some(fact) = self
            .facts
            .iter()
            .filter(|fact| fact.path.is_under("spec") && !fact.is_key())
            .filter(is_whole)
            .max_by_key(|fact| about.likeness(&fact.name))
        {
            return vec![Part::Field(fact.path.clone())];
        }
        let mut matches = text::identities(name, self.resource, Sort::Name, &about);
        let is_naming = |fact: &&Fact| {
            let names_container =
                fact.is_key() && ["container", "volume", "port", "env"].iter().any(|word| fact.name.has(word));
            fact.path.is_under("spec")
                && fact.value.is_string()
                && !names_container
                && fact.path.0.iter().any(|segment| !matches!(segment, Segment::Field(_)))
                && (fact.name.ends_in_any("name id") || fact.path.last_field().is_empty())
        };
        for fact in self.facts.iter().filter(is_naming) {
            matches.extend(text::places(name, fact.value.text(), Sort::Name).map(|range| (range, fact.path.clone())));
        }
        text::parts(name, matches)
    }

    pub fn facts(&self) -> &[Fact<'a>] {
        &self.facts
    }

    fn anchor(&mut self, place: &Place) {
        let sources: Vec<&Fact> =
            self.facts.iter().filter(|fact| place.value.is_string() && fact.value == place.value).collect();
        if let [fact] = sources.as_slice()
            && (is_distinctive(place.value) || place.name.likeness(&fact.name) > 1)
        {
            self.anchors.push((place.path.clone(), fact.path.clone()));
        }
        self.below(place).iter().for_each(|inner| self.anchor(inner));
    }

    /// A key or a name as another resource would have it.
    fn key(&self, key: &str) -> Vec<Part> {
        let matches = text::identities(key, self.resource, Sort::Name, &Name::default());
        text::parts(key, matches.into_iter().filter(|_| !key.contains('/')).collect())
    }

    fn below<'p>(&self, place: &Place<'p>) -> Vec<Place<'p>> {
        let peers = |find: &dyn Fn(&'p Value, &'p Value) -> Option<&'p Value>| -> Vec<Peer<'p>> {
            place
                .peers
                .iter()
                .map(|peer| Peer { value: peer.value.and_then(|value| find(value, peer.resource)), ..*peer })
                .collect()
        };
        let is_map = !matches!(place.shape, Shape::Struct(_));
        let fields = place.value.entries().map(|(key, value)| Place {
            path: place.path.field(key),
            name: if key == "name" && place.path.last_field().is_empty() { Name::of(&place.path.parent()) } else { place.name.clone() }.then(key.rsplit('/').next().unwrap_or_default()),
            shape: place.shape.field(key),
            value,
            peers: peers(&|map, resource| map.get(if is_map { fill(&self.key(key), resource)? } else { key.clone() })),
            is_default: normal::is_default(place.shape, place.value, key),
            is_key: matches!(place.path.0.last(), Some(Segment::Keyed(keys)) if keys.iter().any(|(name, _)| name == key)),
            sidecar: place.sidecar.clone(),
        });
        let list = place.value.items();
        let items = list.iter().enumerate().map(|(index, value)| {
            let segment = place.shape.segment_for(index, value);
            let find = |other: &'p Value, resource: &'p Value| {
                let name = value["name"].as_str().and_then(|name| fill(&self.key(name), resource));
                let by_key = || {
                    other
                        .items()
                        .iter()
                        .find(|item| name.as_ref().is_some_and(|name| item["name"] == *name))
                        .or(segment.get(other).filter(|_| matches!(segment, Segment::Keyed(_))))
                };
                by_key()
                    .or(other.get(index).filter(|_| other.items().len() == list.len() && !value["name"].is_string()))
            };
            let flag = index
                .checked_sub(1)
                .map(|before| list[before].text())
                .filter(|flag| flag.starts_with('-') && !flag.contains('='));
            let (path, holder) = (place.path.join(segment.clone()), place.path.last_field());
            let is_sidecar = holder == "initContainers" || (holder == "containers" && index > 0);
            Place {
                name: place.name.clone().then(flag.or(value["name"].as_str()).unwrap_or_default()),
                shape: place.shape.item(),
                value,
                peers: peers(&find),
                is_default: false,
                is_key: false,
                sidecar: place.sidecar.clone().or(is_sidecar.then(|| path.clone())),
                path,
            }
        });
        fields.chain(items).collect()
    }

    /// `None` for a default that nothing feeds.
    fn node(&self, place: &Place) -> Option<Node> {
        let unsure = |why: Doubt| Some(Node::Unsure { seen: place.value.clone(), why });
        if place.value.is_scalar() && is_withheld(place.value) {
            return unsure(Doubt::Withheld);
        }
        let (bound, rival) = self.whole(place);
        let is_constant = place.peers.iter().all(|peer| peer.value == Some(place.value));
        match (bound, place.value) {
            (Some(node), _) => Some(node),
            _ if place.is_default && is_constant && place.path.last_field() != "emptyDir" => None,
            (_, Value::Object(_)) => self.map(place),
            (_, Value::Array(_)) => Some(self.list(place)),
            (_, Value::String(text)) => Some(self.text(place, text, rival)),
            _ if place.is_key => Some(Node::Constant(place.value.clone())),
            _ if !is_constant => unsure(Doubt::Varies),
            _ => rival.map_or(Some(Node::Constant(place.value.clone())), |path| unsure(Doubt::Echoes(path))),
        }
    }

    /// The best of several fields: by name, by the anchors nearest to this place, then by path. `Err` is one of a tie.
    fn best<'f>(
        &self,
        place: &Place,
        name: &Name,
        candidates: Vec<&'f Fact<'a>>,
    ) -> Option<Result<&'f Fact<'a>, Path>> {
        let score = |fact: &Fact| {
            let nearness = |depth: usize| {
                let near = self.anchors.iter().filter(|(at, _)| *at != place.path && common(at, &place.path) >= depth);
                near.map(|(_, source)| common(source, &fact.path)).max().unwrap_or(0)
            };
            let is_spec = fact.path.is_under("spec");
            let likeness = name.likeness(&fact.name);
            let by_place = is_spec != place.path.is_under("metadata") || place.path.is_under("spec");
            (
                likeness.min(2),
                (0..place.path.0.len()).rev().map(nearness).collect::<Vec<_>>(),
                name.overlap(&fact.name),
                likeness,
                by_place,
                is_spec,
                std::cmp::Reverse(fact.path.0.len()),
            )
        };
        let mut scored: Vec<_> = candidates.into_iter().map(|fact| (score(fact), fact)).collect();
        scored.sort_by(|a, b| b.0.cmp(&a.0));
        let (top, fact) = scored.first()?;
        Some(if scored.get(1).is_some_and(|(next, _)| next == top) { Err(fact.path.clone()) } else { Ok(fact) })
    }

    /// Whether the samples bear out that `fact` feeds this place: `None` if one refutes it, true if its value varies.
    fn agreement(place: &Place, fact: &Fact) -> Option<bool> {
        place.peers.iter().try_fold(false, |varies, peer| match (peer.value, fact.path.get(peer.resource)) {
            (Some(value), Some(source)) => cast(place.shape, value, source).map(|_| varies || source != fact.value),
            (None, Some(source)) if !source.is_blank() && source != false && source != 0 => None,
            _ => Some(varies),
        })
    }

    /// Whether a value that is common enough to match by chance is this field's all the same.
    fn is_plausible(&self, place: &Place, fact: &Fact) -> bool {
        let is_near = |sidecar: &Path| {
            let container = Name::of(&Path(sidecar.0[sidecar.0.len() - 1..].to_vec()));
            let is_sibling =
                |(at, source): &(Path, Path)| at.starts_with(sidecar) && source.parent() == fact.path.parent();
            container.overlap(&fact.name) > 0 || (!place.is_default && self.anchors.iter().any(is_sibling))
        };
        let least = if place.is_default { 3 } else { 2 };
        place.name.likeness(&fact.name) >= least && place.sidecar.as_ref().is_none_or(is_near)
    }

    /// The field that this whole value comes from, or else one that it may come from.
    fn whole(&self, place: &Place) -> (Option<Node>, Option<Path>) {
        let is_own_name = ["name", "namespace"].iter().any(|field| self.resource["metadata"][field] == *place.value);
        // Operators add keys of their own to these as time goes on, so they are at most spliced.
        let is_labels = ["labels", "matchLabels", "selector", "annotations"].contains(&place.path.last_field());
        let equal = self.facts.iter().filter(|fact| {
            place.name.admits(&fact.name)
                && !place.path.is_empty()
                && (!fact.is_key() || (place.is_key && !place.name.has("container") && place.name.has("secret")))
                && (!is_own_name
                    || (place.path.is_under("spec") && place.name.has("secret") && fact.name.has("secret")))
                && (fact.path.is_under("spec")
                    || place.path.last_field() == fact.path.last_field()
                    || place.name.likeness(&fact.name) > 1)
                && !is_labels
                && cast(place.shape, place.value, fact.value).is_some()
        });
        let borne_out: Vec<(&Fact, bool)> =
            equal.filter_map(|fact| Some((fact, Self::agreement(place, fact)?))).collect();
        let is_sure = |(fact, varies): &&(&Fact, bool)| {
            let is_composite = fact.value.is_object() || fact.value.is_array();
            let by_value = is_distinctive(fact.value)
                && !place.is_default
                && (!is_composite || place.name.likeness(&fact.name) > 0);
            *varies || by_value || self.is_plausible(place, fact)
        };
        let has_varied = borne_out.iter().any(|(_, varies)| *varies);
        let sure = borne_out.iter().filter(is_sure).filter(|(_, varies)| *varies == has_varied).map(|(fact, _)| *fact);
        match self.best(place, &place.name, sure.collect()) {
            Some(Ok(fact)) => {
                let mut unset =
                    place.peers.iter().filter(|peer| fact.path.get(peer.resource).is_none()).map(|peer| peer.value);
                let usual = unset.next().flatten().filter(|first| unset.all(|other| other == Some(first)));
                let fallback = usual.or(place.is_key.then_some(place.value)).filter(|value| value.is_scalar()).cloned();
                let cast = cast(place.shape, place.value, fact.value).unwrap_or(Cast::Same);
                (Some(Node::Field { from: fact.path.clone(), cast, seen: place.value.clone(), fallback }), None)
            }
            Some(Err(tie)) => (None, Some(tie)),
            None => {
                let is_telling = place.value.as_i64().map_or(
                    place.value.text().len() > 2 && place.value != "true" && place.value != "false",
                    |number| number > 120,
                );
                (None, borne_out.first().filter(|_| is_telling).map(|(fact, _)| fact.path.clone()))
            }
        }
    }

    fn text(&self, place: &Place, text: &str, rival: Option<Path>) -> Node {
        let is_named = place.name.ends_in_any("name") || place.name.has("label") || place.name.has("selector");
        let sort = if place.path.last_field() == "image" {
            Sort::Image
        } else if is_named {
            Sort::Name
        } else {
            Sort::Other
        };
        let mut matches = text::identities(text, self.resource, sort, &place.name);
        matches.extend(self.fields_in(place, text, sort).into_iter().filter(|_| !place.is_key));
        let parts = text::parts(text, matches);
        let agrees = |peer: &Peer| peer.value.and_then(Value::as_str) == fill(&parts, peer.resource).as_deref();
        // Resources that differ in a field, and have the same text, show that it holds that field's value by chance.
        let is_refuted = |doubt: &Doubt| match doubt {
            Doubt::Echoes(path) => place.peers.iter().any(|peer| path.get(peer.resource) != path.get(self.resource)),
            _ => false,
        };
        let doubt = if place.peers.iter().all(agrees) {
            rival
                .map(Doubt::Echoes)
                .or_else(|| text::doubt(&parts, &self.facts, sort, &place.name))
                .filter(|doubt| !is_refuted(doubt))
        } else {
            Some(text::doubt(&parts, &[], sort, &place.name).unwrap_or(Doubt::Varies))
        };
        match doubt.filter(|_| !place.is_key) {
            Some(why) => Node::Unsure { seen: text.into(), why },
            None if fields_of(&parts).next().is_none() => Node::Constant(text.into()),
            None => Node::Text(parts),
        }
    }

    /// The spec's values that are parts of this text.
    fn fields_in(&self, place: &Place, text: &str, sort: Sort) -> Vec<Match> {
        let scalars = self.facts.iter().filter(|fact| {
            fact.path.is_under("spec") && fact.value.is_scalar() && !fact.is_key() && !fact.path.last_field().is_empty()
        });
        let mut found: Vec<(std::ops::Range<usize>, &Fact)> = Vec::new();
        for fact in scalars.filter(|fact| place.name.admits(&fact.name) && *fact.value != self.resource.name()) {
            let value = fact.value.plain();
            let in_peers = |peer: &Peer| {
                peer.value
                    .zip(fact.path.get(peer.resource))
                    .map(|(text, source)| (text.text().contains(&source.plain()), source != fact.value))
            };
            let agreement: Vec<(bool, bool)> = place.peers.iter().filter_map(in_peers).collect();
            let is_meant = |range: &std::ops::Range<usize>| match sort {
                _ if range.len() == text.len() || agreement.iter().any(|(holds, _)| !holds) => false,
                Sort::Image => {
                    fact.value.is_string()
                        && (fact.name.has("image") || fact.name.ends_in_any("version tag repository registry"))
                }
                _ if is_distinctive(fact.value) || (value.len() > 2 && agreement.iter().any(|(_, varies)| *varies)) => {
                    true
                }
                Sort::Name => false,
                Sort::Other => place.name.clone().then(text::label(text, range.start)).likeness(&fact.name) > 1,
            };
            found.extend(text::places(text, &value, sort).filter(is_meant).map(|range| (range, fact)));
        }
        let best = |(range, _): &(std::ops::Range<usize>, &Fact)| {
            let rivals = found.iter().filter(|(other, _)| other == range).map(|(_, fact)| *fact).collect();
            let fact = self.best(place, &place.name.clone().then(text::label(text, range.start)), rivals)?.ok()?;
            Some((range.clone(), fact.path.clone()))
        };
        found.iter().filter_map(best).collect()
    }

    /// The spec's map or list whose entries are all among this one's, in every sample.
    fn spliced(&self, place: &Place, holds: impl Fn(&Value, &Value) -> bool) -> Option<&Fact<'a>> {
        let is_spliced = |fact: &&Fact| {
            let in_peer = |peer: &Peer| {
                fact.path
                    .get(peer.resource)
                    .is_none_or(|source| source.is_blank() || peer.value.is_some_and(|value| holds(value, source)))
            };
            let by_value = fact.value.is_array() && fact.value.items().iter().any(is_distinctive);
            let is_about = (by_value || place.name.likeness(&fact.name) > 1) && place.name.admits(&fact.name);
            fact.path.is_under("spec") && is_about && holds(place.value, fact.value) && place.peers.iter().all(in_peer)
        };
        self.best(place, &place.name, self.facts.iter().filter(is_spliced).collect())?.ok()
    }

    fn map(&self, place: &Place) -> Option<Node> {
        let is_open = matches!(place.shape, Shape::Map { values, .. } if !matches!(**values, Shape::Quantity { .. }));
        let holds = |map: &Value, source: &Value| {
            source.is_object() && source.entries().all(|(key, value)| map.get(key) == Some(value))
        };
        let spliced = self.spliced(place, holds).filter(|_| is_open);
        let mut entries: Vec<(Vec<Part>, Node)> =
            spliced.map(|fact| (Vec::new(), Node::Splice(fact.path.clone()))).into_iter().collect();
        for inner in self.below(place) {
            let key = inner.path.last_field();
            if spliced.is_none_or(|fact| fact.value.get(key).is_none()) {
                let key = if is_open { self.key(key) } else { vec![Part::Text(key.into())] };
                entries.extend(self.node(&inner).map(|node| (key, node)));
            }
        }
        // What was empty to begin with says something, as an emptyDir does.
        (!entries.is_empty() || place.value.is_blank() || place.path.last_field().is_empty())
            .then_some(Node::Map(entries))
    }

    fn list(&self, place: &Place) -> Node {
        let shape = place.shape.item();
        let position = |list: &Value, item: &Value| {
            list.items().iter().position(|own| diff::same(shape, own, &normal::full(shape, item)))
        };
        let spliced = self.spliced(place, |list, source| {
            source.is_array() && source.items().iter().all(|item| position(list, item).is_some())
        });
        let taken: Vec<usize> =
            spliced.iter().flat_map(|fact| fact.value.items()).filter_map(|item| position(place.value, item)).collect();
        let is_keyed = matches!(place.shape.list_kind(), ListKind::Keyed(_));
        // Words that differ only in a number, such as one peer for each replica, may be more or fewer for another spec.
        let stem = |word: &Value| word.text().replace(|c: char| c.is_ascii_digit(), "");
        let is_numbered = |word: &Value| {
            stem(word).len() > 4 && place.value.items().iter().any(|other| other != word && stem(other) == stem(word))
        };
        let mut items = Vec::new();
        for (index, inner) in self.below(place).iter().enumerate() {
            match spliced {
                Some(fact) if taken.iter().min() == Some(&index) => items.push(Node::Splice(fact.path.clone())),
                _ if taken.contains(&index) => {}
                _ if is_numbered(inner.value) => {
                    items.push(Node::Unsure { seen: inner.value.clone(), why: Doubt::Computed })
                }
                _ => {
                    let node = self.node(inner).unwrap_or(Node::Constant(inner.value.clone()));
                    let is_everywhere = inner.peers.iter().all(|peer| peer.value.is_some())
                        || node.inputs().iter().any(|input| input.is_under("spec"));
                    items.push(if is_keyed && !is_everywhere {
                        Node::Unsure { seen: inner.value.clone(), why: Doubt::Varies }
                    } else {
                        node
                    });
                }
            }
        }
        Node::List(items)
    }
}
