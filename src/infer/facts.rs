//! The fields of a resource that a child's value may come from.

use serde_json::Value;

use super::name::NameWords;
use crate::convention::vocabulary;
use crate::object::metadata::is_record;
use crate::object::{Json, Object, Path, Segment, walk};

#[derive(Clone, Debug)]
pub(crate) struct Fact<'a> {
    /// How many scalars the value holds.
    pub size: usize,
    pub path: Path,
    pub value: &'a Value,
    pub name: NameWords,
}

/// Every field and part of the spec, and the resource's labels and annotations.
pub(crate) fn of(resource: &Object) -> Vec<Fact<'_>> {
    let mut found = walk::fields(Path::dotted("spec"), &resource["spec"]);
    for place in ["labels", "annotations"] {
        for (key, value) in resource["metadata"][place].entries().filter(|(key, _)| !is_record(key)) {
            found.push((Path::dotted("metadata").field(place).field(key), value));
        }
    }
    found.retain(|(path, value)| path.0.len() > 1 && !value.is_all_blank() && !resource.withheld().affects(value));
    found
        .into_iter()
        .map(|(path, value)| Fact {
            size: value.scalars().len(),
            name: NameWords::of(&path),
            path,
            value,
        })
        .collect()
}

impl Fact<'_> {
    /// Whether this field is only the key of its list item, such as the name of a container that the spec amends.
    pub(crate) fn is_key(&self) -> bool {
        matches!(self.path.0.as_slice(), [.., Segment::Keyed(_), Segment::Field(name)] if name == "name")
    }

    /// Whether this may be part of a child's name, as `spec.pools[name=hot].name` is of `search-hot`.
    pub(crate) fn may_name_a_child(&self) -> bool {
        let names_part_of_pod = self.is_key() && self.name.has_any(vocabulary::PARTS_OF_POD);
        let is_in_list = self.path.0.iter().any(|segment| !matches!(segment, Segment::Field(_)));
        self.value.is_string()
            && is_in_list
            && !names_part_of_pod
            && (self.name.ends_in_any(vocabulary::IDENTIFIERS) || self.path.is_item())
    }
}
