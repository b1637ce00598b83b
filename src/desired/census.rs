//! Finds which objects belong to which custom resource, from the metadata of every kind.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::{Unchecked, links, records};
use crate::object::id::group_of;
use crate::object::kinds::{Kind, is_builtin_group};
use crate::object::ownership::Entry;
use crate::object::people::People;
use crate::object::store::{NOT_READ, Store};
use crate::object::{Id, Json, Path};

#[derive(Clone, Debug, PartialEq)]
pub enum Tie {
    /// An ownerReference to this uid, and whether it is the object's only one.
    Reference(String, bool),
    Label,
    /// The resource's name is in the object's name or labels, and its operator made the object.
    Name,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub id: Id,
    pub tie: Tie,
    /// Whether its metadata gives a reason to read it whole: a person's write, a record, or a deletion under way.
    pub is_notable: bool,
}

#[derive(Debug, Default)]
pub struct Census {
    families: HashMap<Id, Vec<Member>>,
    /// Owners that do not exist, though something belongs to them.
    pub gone: BTreeSet<Id>,
    /// Every Secret that exists.
    pub secrets: HashSet<Id>,
    /// The kinds that were read, and those that could not be.
    pub read: Vec<Kind>,
    pub unread: Vec<Unchecked>,
}

/// A custom resource, as far as finding its children needs it.
struct Owner {
    id: Id,
    /// The managers that tend it or that wrote its ownerReferences.
    managers: BTreeSet<String>,
}

/// Kubernetes copies a Service's labels to these, and a StatefulSet's to those.
const INHERIT_LABELS: [&str; 2] = ["Endpoints", "PersistentVolumeClaim"];

struct Taker<'a> {
    store: &'a Store,
    people: &'a People,
    namespace: &'a str,
    /// By name, and ApplySet parents by their id too.
    owners: HashMap<String, Vec<Owner>>,
    census: Census,
}

impl Census {
    /// An empty namespace means the whole cluster.
    pub fn take(store: &Store, namespace: &str, people: &People) -> Self {
        let mut taker = Taker { store, people, namespace, owners: HashMap::new(), census: Self::default() };
        for kind in store.ownable_kinds(namespace) {
            match store.heads(kind, namespace, "") {
                Ok(_) => taker.census.read.push(kind.clone()),
                Err(why) => taker.census.unread.push(Unchecked { what: kind.qualified(), why }),
            }
        }
        if store.is_closed() {
            taker.census.unread.clear();
        }
        if taker.census.unread.iter().any(|unread| unread.why == NOT_READ) {
            return taker.census;
        }
        let kinds = taker.census.read.clone();
        let heads = |only_custom: bool| {
            kinds
                .iter()
                .filter(move |kind| kind.is_custom() || !only_custom)
                .filter_map(|kind| store.heads(kind, namespace, "").ok())
                .flatten()
        };
        heads(true).for_each(|head| taker.add_owner(&head));
        let loose: Vec<Loose> = heads(false).filter_map(|head| taker.add(&head)).collect();
        loose.into_iter().for_each(|loose| taker.add_by_name(loose));
        taker.census
    }

    /// Sorted by namespace, kind and name. A reference may be to an earlier resource of this name.
    pub fn members(&self, resource: &Id) -> Vec<&Member> {
        let members = self.families.get(&resource.unversioned()).into_iter().flatten();
        members.map(|member| (&member.id, member)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// The resource's children, without those of an earlier resource of its name.
    pub fn children(&self, resource: &Value) -> Vec<&Member> {
        let mut members = self.members(&Id::of(resource));
        members.retain(|member| !member.outlived(resource));
        members
    }

    /// The resources that these objects belong to, without their versions.
    pub fn owners_of<'a>(&'a self, objects: &'a BTreeSet<&Id>) -> impl Iterator<Item = &'a Id> {
        let has_one = |members: &[Member]| members.iter().any(|member| objects.contains(&member.id));
        self.families.iter().filter(move |(_, members)| has_one(members)).map(|(owner, _)| owner)
    }
}

impl Member {
    /// Whether it belongs to an earlier resource of this one's name.
    pub fn outlived(&self, resource: &Value) -> bool {
        matches!(&self.tie, Tie::Reference(uid, _) if !uid.is_empty() && !resource.uid().is_empty() && uid != resource.uid())
    }
}

/// An object with no owner and no mark, that a controller made.
struct Loose {
    member: Member,
    maker: String,
    /// Its name and its labels' values.
    words: Vec<String>,
}

impl Taker<'_> {
    fn add_owner(&mut self, head: &Value) {
        let tends =
            |entry: &Entry| entry.subresource == "status" || entry.owns(&Path::dotted("metadata.finalizers"), head);
        let managers: BTreeSet<String> =
            Entry::all(head).into_iter().filter(tends).map(|entry| entry.manager).collect();
        for key in [head.name()].into_iter().chain(head.labels()[links::APPLY_SET[1]].as_str()) {
            self.owners.entry(key.into()).or_default().push(Owner { id: Id::of(head), managers: managers.clone() });
        }
    }

    fn join(&mut self, owner: &Id, member: Member) {
        if !member.id.is_same(owner) {
            self.census.families.entry(owner.unversioned()).or_default().push(member);
        }
    }

    /// Whether this owner would have been seen, and was not.
    fn is_gone(&self, owner: &Id) -> bool {
        let is_kind = |kind: &Kind| kind.kind == owner.kind && kind.group() == owner.group();
        let is_unserved = || {
            let catalog = &self.store.catalog;
            !self.store.is_closed()
                && catalog.in_group(owner.group(), &owner.kind).is_none()
                && catalog.unavailable.iter().all(|version| group_of(version) != owner.group())
        };
        let was_read =
            self.census.read.iter().any(is_kind) && (self.namespace.is_empty() || self.namespace == owner.namespace);
        (was_read || is_unserved())
            && !self.owners.get(&owner.name).is_some_and(|known| known.iter().any(|known| known.id.is_same(owner)))
    }

    fn add(&mut self, head: &Value) -> Option<Loose> {
        let id = Id::of(head);
        self.census.secrets.extend(id.is(&["Secret"]).then(|| id.clone()));
        let references =
            head.owners().iter().filter(|reference| !is_builtin_group(group_of(reference["apiVersion"].text())));
        if !head.owners().is_empty() && references.clone().next().is_none() {
            return None;
        }
        let mut entries = Entry::all(head);
        entries.retain(|entry| entry.subresource != "status");
        let is_notable = head.is_terminating()
            || records::is_marked(head)
            || entries.iter().any(|entry| entry.is_ours() || self.people.contains(&entry.manager));
        let member = |tie: Tie| Member { id: id.clone(), tie, is_notable };
        for reference in references {
            let (api_version, kind) = (reference["apiVersion"].text(), reference["kind"].text());
            let served = self.store.catalog.in_group(group_of(api_version), kind);
            let namespace = if served.is_none_or(|kind| kind.namespaced) { id.namespace.as_str() } else { "" };
            let owner = Id::new(
                served.map_or(api_version, |kind| &kind.api_version),
                kind,
                namespace,
                reference["name"].text(),
            );
            let is_only = head.owners().len() == 1;
            if is_only && self.is_gone(&owner) {
                self.census.gone.insert(owner.clone());
            }
            let writers = entries.iter().filter(|entry| entry.owns(&Path::dotted("metadata.ownerReferences"), head));
            if let Some(known) = self
                .owners
                .get_mut(&owner.name)
                .and_then(|known| known.iter_mut().find(|known| known.id.is_same(&owner)))
            {
                known.managers.extend(writers.map(|entry| entry.manager.clone()));
            }
            self.join(&owner, member(Tie::Reference(reference["uid"].text().into(), is_only)));
        }
        if id.is(&INHERIT_LABELS[..1]) {
            return None;
        }
        if let Some(owner) = self.linked(head, &entries) {
            match () {
                () if !self.is_gone(&owner) => self.join(&owner, member(Tie::Label)),
                () if head.owners().is_empty()
                    && !links::is_kept(head)
                    && !id.is(&INHERIT_LABELS)
                    && !id.is(crate::object::kinds::NEVER_DELETED) =>
                {
                    self.join(&owner, member(Tie::Label));
                    self.census.gone.insert(owner);
                }
                () => {}
            }
            return None;
        }
        let is_free = head.owners().is_empty()
            && is_builtin_group(id.group())
            && !id.is(&["Lease"])
            && !records::is_release(head);
        // A person's edits can outnumber the maker's fields, but cannot come before them.
        let maker = entries.iter().filter(|_| is_free).min_by_key(|entry| {
            (
                entry.time > head.created(),
                self.people.contains(&entry.manager),
                std::cmp::Reverse(entry.fields.leaves()),
            )
        })?;
        let words = [head.name()].into_iter().chain(head.labels().entries().map(|(_, value)| value.text()));
        (!self.people.contains(&maker.manager)).then(|| Loose {
            member: member(Tie::Name),
            maker: maker.manager.clone(),
            words: words.map(Into::into).collect(),
        })
    }

    /// The owner that a mark names. A mark that only a person wrote makes the object an input, not a child.
    fn linked(&self, head: &Value, entries: &[Entry]) -> Option<Id> {
        let Some(link) = links::of(head) else {
            return Some(self.owners.get(head.labels()[links::APPLY_SET[0]].as_str()?)?.first()?.id.clone());
        };
        let mut writers = entries.iter().filter(|entry| entry.owns(&link.mark, head)).peekable();
        if writers.peek().is_some()
            && writers.all(|entry| self.people.contains(&entry.manager))
            && link.mark.is_under("metadata.labels")
        {
            return None;
        }
        let kinds: Vec<&Kind> = self
            .store
            .catalog
            .preferred()
            .filter(|kind| kind.is_custom() && (link.kind.is_empty() || kind.answers_to(&link.kind)))
            .collect();
        let is_named = |owner: &&Owner| {
            kinds.iter().any(|kind| kind.kind == owner.id.kind && kind.group() == owner.id.group())
                && (owner.id.namespace.is_empty()
                    || link.namespace.as_ref().is_none_or(|namespace| *namespace == owner.id.namespace))
        };
        let known: Vec<&Owner> = self.owners.get(&link.name).into_iter().flatten().filter(is_named).collect();
        match (known.as_slice(), kinds.as_slice()) {
            ([owner], _) => Some(owner.id.clone()),
            ([], [kind]) if !link.kind.is_empty() && crate::object::id::is_valid_name(&link.name) => {
                let namespace = if kind.namespaced { link.namespace? } else { String::new() };
                Some(Id::new(&kind.api_version, &kind.kind, &namespace, &link.name))
            }
            _ => None,
        }
    }

    /// The longest name wins, so that `shop-eu-web` goes to `shop-eu` and not to `shop`.
    fn add_by_name(&mut self, Loose { member, maker, words }: Loose) {
        let is_maker = |owner: &&Owner| {
            owner.managers.contains(&maker)
                && (owner.id.namespace == member.id.namespace || owner.id.namespace.is_empty())
        };
        let runs = words.iter().flat_map(|word| runs(word));
        let mut owners: Vec<&Id> =
            runs.filter_map(|run| self.owners.get(run)).flatten().filter(is_maker).map(|owner| &owner.id).collect();
        // Of namesakes, the one that is known to make children.
        let rank = |id: &Id| (id.name.len(), self.census.families.contains_key(&id.unversioned()));
        owners.sort_by_key(|id| (std::cmp::Reverse(rank(id)), *id));
        owners.dedup();
        match owners.as_slice() {
            [first, second, ..] if rank(first) == rank(second) => {}
            [first, ..] => self.join(&(*first).clone(), member),
            [] => {}
        }
    }
}

/// Every run of whole parts in a name: `a`, `a-b` and `b` in `a-b`.
fn runs(word: &str) -> impl Iterator<Item = &str> {
    let cuts = || word.match_indices(['-', '.', '_']).map(|(at, _)| at);
    let starts = [0].into_iter().chain(cuts().map(|at| at + 1));
    starts.flat_map(move |start| {
        cuts().chain([word.len()]).filter(move |end| *end > start).map(move |end| &word[start..end])
    })
}
