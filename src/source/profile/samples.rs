//! What a learned profile remembers of the resources that it was learned from.

use std::collections::BTreeMap;

use crate::convention::spec_edits;
use crate::infer::untied;
use crate::object::{Object, Path};

#[derive(Debug)]
pub(crate) struct Samples {
    /// The resources in `learnedFrom`. Each is `NAMESPACE/NAME`, or a bare name, which stands for that name in any
    /// namespace.
    pub names: Vec<String>,
    /// `untied`: the spec fields that no child was seen to take, each with a fingerprint of every value that it had.
    pub untied: BTreeMap<Path, Vec<String>>,
}

impl Samples {
    pub(crate) fn include(&self, resource: &Object) -> bool {
        let in_full = format!("{}/{}", resource.namespace(), resource.name());
        self.names
            .iter()
            .any(|name| name == resource.name() || *name == in_full)
    }

    /// The spec fields that are not among the profile's `inputs`, and may have changed since the children were made.
    pub(crate) fn unaccounted(&self, resource: &Object, inputs: &[Path]) -> Vec<Path> {
        if !spec_edits::has_been_edited(resource) {
            return Vec::new();
        }
        let fields = untied::fields(resource, &inputs.iter().collect::<Vec<_>>());
        let is_as_learned = |path: &Path, value| {
            self.untied
                .get(path)
                .is_some_and(|seen| seen.contains(&untied::fingerprint(value)))
        };
        let mut paths: Vec<Path> = fields
            .iter()
            .filter(|(path, value)| !is_as_learned(path, value))
            .map(|(path, _)| path.clone())
            .collect();
        // With several samples, an untied field may come from another resource, so its absence here is no change.
        if self.names.len() == 1 && self.include(resource) {
            paths.extend(self.untied.keys().filter(|path| path.get(resource).is_none()).cloned());
        }
        paths
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_field_with_no_tie_must_be_as_it_was() {
        let seen = format!("{{spec.team: ['{}']}}", super::untied::fingerprint(&"a".into()));
        let learned = |team: &str| {
            World::with(CONFIG_MAP)
                .profile("learnedFrom", "[shop/shop]")
                .profile("untied", &seen)
                .resource("spec.team", team)
        };
        table(
            |world| format!("{} {}", state(world), notes(world)),
            [
                (learned("a"), "InSync "),
                (learned("b"), "Unverified Unaccounted"),
                (learned("~"), "Unverified Unaccounted"),
                (learned("a").resource("spec.debug", "true"), "Unverified Unaccounted"),
                (
                    learned("a").write_resource(PERSON, "spec.tls", "{selfSigned: {}}"),
                    "Unverified Unaccounted",
                ),
                (
                    learned("a")
                        .write_resource("op/status", "status.url", "a")
                        .write_resource("op", "spec.tls", "{}"),
                    "InSync ",
                ),
                (learned("b").resource("metadata.generation", "1"), "InSync "),
                (learned("b").ignore("Site:spec.team"), "InSync "),
                (
                    learned("a").saved().resource("spec.team", "b"),
                    "Unverified Unaccounted",
                ),
            ],
        );
    }
}
