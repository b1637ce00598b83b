//! Desired state that tools have left in the cluster. A record shows what was last written, not what the spec asks for.

mod annotation;
mod flux;
mod helm;
mod unpack;

use serde_json::Value;

pub use self::annotation::is_marked;
pub use self::helm::{is_release, withhold_manifest};
use super::census::{Census, Tie};
use super::{Child, Desired, Ownership, Policy, Source};
use crate::object::Id;
use crate::object::people::People;
use crate::object::store::{Lookup, Store};

pub fn add(resource: &Value, census: &Census, store: &Store, people: &People, desired: &mut Desired) {
    helm::add(resource, store, desired);
    for member in census.children(resource).into_iter().filter(|member| member.is_notable) {
        if !desired.knows(&member.id)
            && let Lookup::Found(live) = store.get(&member.id)
        {
            match annotation::read(&live, people) {
                Ok(record) => {
                    let owner =
                        if matches!(member.tie, Tie::Reference(..)) { Ownership::Shared } else { Ownership::None };
                    desired.children.extend(record.map(|(key, object)| child(member.id.clone(), object, key, owner)));
                }
                Err(problem) => desired.own.notes.push(format!("the record on {} was not used: {problem}", member.id)),
            }
        }
    }
}

fn child(id: Id, object: Value, source: &str, owner: Ownership) -> Child {
    Child { object, ..Child::new(id, source, Policy { source: Source::Record, owner, ..Policy::default() }) }
}
