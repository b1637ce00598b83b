//! The fields of a resource that a child's value may come from, and how alike two fields' names are.

use serde_json::Value;

use crate::object::mask::is_record;
use crate::object::withhold::is_withheld;
use crate::object::{Json, Path, Segment};

#[derive(Debug)]
pub struct Fact<'a> {
    pub path: Path,
    pub value: &'a Value,
    pub name: Name,
}

/// Every field and part of the spec, and the resource's labels and annotations.
pub fn of(resource: &Value) -> Vec<Fact<'_>> {
    let mut found = Vec::new();
    collect(Path::dotted("spec"), &resource["spec"], &mut found);
    for place in ["labels", "annotations"] {
        for (key, value) in resource["metadata"][place].entries().filter(|(key, _)| !is_record(key)) {
            collect(Path::dotted("metadata").field(place).field(key), value, &mut found);
        }
    }
    found
}

fn collect<'a>(path: Path, value: &'a Value, found: &mut Vec<Fact<'a>>) {
    value.entries().for_each(|(key, inner)| collect(path.field(key), inner, found));
    for (index, item) in value.items().iter().enumerate() {
        collect(path.join(segment(value.items(), index)), item, found);
    }
    if path.0.len() > 1 && !value.is_hollow() && !is_withheld(value) {
        found.push(Fact { name: Name::of(&path), path, value });
    }
}

/// An item goes by its name if it has one of its own, since another resource may order its list otherwise.
pub fn segment(items: &[Value], index: usize) -> Segment {
    let name = &items[index]["name"];
    let is_unique = name.is_string() && items.iter().filter(|item| item["name"] == *name).count() == 1;
    if is_unique { Segment::Keyed(vec![("name".into(), name.plain())]) } else { Segment::Index(index) }
}

impl Fact<'_> {
    /// Whether this is just what its list item goes by, such as the name of a container that the spec amends.
    pub fn is_key(&self) -> bool {
        matches!(self.path.0.as_slice(), [.., Segment::Keyed(_), Segment::Field(name)] if name == "name")
    }
}

/// The words in a field's path.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// Those of the last part that says anything.
    leaf: Vec<String>,
    all: Vec<String>,
}

/// Words that say nothing of which value is meant.
const GENERIC: &str = "app config count default enable enabled io is k8s key kubernetes metadata name num number of \
    ref second size spec template the threshold type value";

/// Words for one thing.
const SYNONYMS: [&str; 3] = [
    "replica size instance node member count server worker broker scale",
    "storage size capacity disk volume",
    "image version tag repository registry repo",
];

/// Parts of a spec that are handed to Kubernetes as they are, and feed nothing outside their like in a child.
const SELF_CONTAINED: [&str; 5] = ["affinity", "selector", "toleration", "topology", "probe"];

/// Words that make two names that are otherwise alike mean different things.
const QUALIFIERS: [&str; 4] = ["min", "max", "minimum", "maximum"];

/// Lower case and singular, cut at capitals and at whatever is no letter or digit.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for c in text.chars() {
        spaced.extend((c.is_uppercase() && follows_lower).then_some(' '));
        spaced.extend(c.to_lowercase());
        follows_lower = c.is_lowercase();
    }
    let singular = |word: &str| {
        word.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('s')).unwrap_or(word).to_owned()
    };
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(singular).collect()
}

fn is_generic(word: &str) -> bool {
    GENERIC.split_whitespace().any(|generic| generic == word)
}

/// `PASSPROTECTION` has `protection` in it.
fn is_alike(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) > 4 && (a.contains(b) || b.contains(a)))
}

impl Name {
    pub fn of(path: &Path) -> Self {
        let parts = path.0.iter().map(|segment| match segment {
            // The domain before a label's name is only its maker's.
            Segment::Field(name) => name.rsplit('/').next().unwrap_or_default(),
            Segment::Keyed(keys) => keys.iter().find(|(key, _)| key == "name").map_or("", |(_, name)| name),
            Segment::Index(_) | Segment::Any => "",
        });
        parts.fold(Self::default(), Self::then)
    }

    /// The name of what `part` leads to from here.
    pub fn then(mut self, part: &str) -> Self {
        let words = words(part);
        if words.iter().any(|word| !is_generic(word)) {
            self.leaf.clear();
        }
        self.leaf.extend(words.iter().filter(|word| *word != "spec" && *word != "value").cloned());
        self.all.extend(words);
        self
    }

    pub fn has(&self, word: &str) -> bool {
        self.all.iter().any(|own| own == word)
    }

    pub fn ends_in_any(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.leaf.iter().any(|own| own == word))
    }

    /// Whether the spec field `source` may feed the child's field at all.
    pub fn admits(&self, source: &Self) -> bool {
        let is_timing = self.has("probe") && (self.ends_in_any("second threshold"));
        SELF_CONTAINED.iter().all(|word| !source.has(word) || self.has(word))
            && (!is_timing || source.has("probe") || source.has("health"))
    }

    /// 3 if the fields' own names are the same, 2 if they mean the same, 1 if they share a word, and otherwise 0.
    pub fn likeness(&self, source: &Self) -> usize {
        let [own, other] =
            [self, source].map(|name| name.leaf.iter().filter(|word| !is_generic(word)).collect::<Vec<_>>());
        let within = |a: &[&String], b: &[&String]| {
            !a.is_empty() && a.iter().all(|word| b.iter().any(|other| is_alike(word, other)))
        };
        let is_synonym = |group: &&str| {
            self.leaf == group.split(' ').take(1).collect::<Vec<_>>()
                && source.leaf.last().is_some_and(|last| group.split(' ').any(|word| word == last))
        };
        let same_end = own.last().zip(other.last()).is_some_and(|(a, b)| is_alike(a, b));
        let is_other_setting = [self, source].iter().any(|name| name.ends_in_any("enable enabled"))
            && self.ends_in_any("enable enabled") != source.ends_in_any("enable enabled")
            && own != other;
        match () {
            () if QUALIFIERS.iter().any(|word| self.ends_in_any(word) != source.ends_in_any(word))
                || is_other_setting =>
            {
                0
            }
            () if !own.is_empty() && own == other => 3,
            () if within(&own, &other) || within(&other, &own) || same_end || SYNONYMS.iter().any(is_synonym) => 2,
            () => usize::from(own.iter().any(|word| source.all.iter().any(|other| is_alike(word, other)))),
        }
    }

    /// How many words the whole paths share.
    pub fn overlap(&self, source: &Self) -> usize {
        let mut shared: Vec<&String> = source
            .all
            .iter()
            .filter(|word| !is_generic(word) && self.all.iter().any(|own| is_alike(own, word)))
            .collect();
        shared.sort();
        shared.dedup();
        shared.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeness(child: &str, spec: &str) -> usize {
        Name::of(&child.parse().unwrap()).likeness(&Name::of(&spec.parse().unwrap()))
    }

    #[test]
    fn names_that_mean_the_same_are_alike() {
        assert_eq!(likeness("spec.replicas", "spec.values.replicaCount"), 3);
        assert_eq!(likeness("env[name=LOG_LEVEL].value", "spec.logLevel"), 3);
        assert_eq!(likeness("Service.spec.type", "spec.serviceType"), 3);
        assert_eq!(likeness("env[name=ORACLE_PORT].value", "spec.dbPort"), 2);
        assert_eq!(likeness("spec.replicas", "spec.instances"), 2);
    }

    #[test]
    fn names_that_only_look_alike_are_not() {
        assert_eq!(likeness("spec.replicas", "spec.maxReplicas"), 0);
        assert_eq!(likeness("probe.failureThreshold", "spec.replicas"), 0);
        assert!(likeness("probe.initialDelaySeconds", "spec.delayStartSeconds") < 2);
    }
}
