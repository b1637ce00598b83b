//! The `fix` commands that a report suggests: complete, and safe to paste.

use std::collections::BTreeMap;

use crate::compare::finding::{Basis, Finding, Repair, Verdict};
use crate::object::kinds::Catalog;
use crate::object::text::shell_word;

/// `carried` are the flags of this run without which `fix` would see something else.
pub fn suggest(resources: &[Verdict], catalog: &Catalog, carried: &[String]) -> Vec<String> {
    let mut commands: BTreeMap<(bool, &str, Vec<String>), Vec<String>> = BTreeMap::new();
    for resource in resources {
        let repairable = resource.findings.iter().filter(|finding| finding.repair != Repair::None);
        let (named, ordinary): (Vec<&Finding>, Vec<&Finding>) = repairable.partition(|finding| finding.only.is_some());
        for findings in [ordinary, named].into_iter().filter(|findings| !findings.is_empty()) {
            let mut only: Vec<&String> = findings.iter().filter_map(|finding| finding.only.as_ref()).collect();
            only.dedup();
            let mut flags: Vec<String> = only.iter().flat_map(|only| ["--only".into(), (*only).clone()]).collect();
            let needs = |repair: Repair| findings.iter().any(|finding| finding.repair == repair);
            flags.extend(needs(Repair::Recreate).then(|| "--recreate".into()));
            flags.extend(
                (resource.needs_restart && (only.is_empty() || needs(Repair::RestartPods)))
                    .then(|| "--restart-pods".into()),
            );
            flags.extend(needs(Repair::Prune).then(|| "--prune".into()));
            let own: std::collections::BTreeSet<&[String]> =
                findings.iter().flat_map(|finding| finding.flags.chunks(2)).collect();
            flags.extend(own.into_iter().flatten().cloned());
            let id = &resource.id;
            let word = format!("{}/{}", catalog.word_for(&id.api_version, &id.kind), id.name);
            commands.entry((!only.is_empty(), &id.namespace, flags)).or_default().push(word);
        }
    }
    let command = |((_, namespace, flags), words): ((bool, &str, Vec<String>), Vec<String>)| {
        let scope = ["-n".to_owned(), namespace.to_owned()].into_iter().filter(|_| !namespace.is_empty());
        let words: Vec<String> = words
            .into_iter()
            .chain(scope)
            .chain(carried.iter().cloned())
            .chain(flags)
            .map(|word| shell_word(&word))
            .collect();
        format!("kubectl drift fix {}", words.join(" "))
    };
    commands.into_iter().map(command).collect()
}

/// The command that would write a profile for the commonest kind that has children and none.
pub fn learn(resources: &[Verdict], catalog: &Catalog, carried: &[String]) -> Option<String> {
    let mut kinds: BTreeMap<(&str, &str), Vec<&Verdict>> = BTreeMap::new();
    for resource in resources.iter().filter(|resource| matches!(resource.basis, Basis::Record | Basis::Ownership)) {
        kinds.entry((&resource.id.api_version, &resource.id.kind)).or_default().push(resource);
    }
    let ((api_version, kind), all) = kinds.into_iter().max_by_key(|(_, all)| all.len())?;
    let (word, namespace) = (catalog.word_for(api_version, kind), &all[0].id.namespace);
    let scope = match () {
        () if all.iter().any(|resource| resource.id.namespace != *namespace) => vec!["-A"],
        () if namespace.is_empty() => Vec::new(),
        () => vec!["-n", namespace],
    };
    let words: Vec<String> =
        [word.as_str()].into_iter().chain(scope).chain(carried.iter().map(String::as_str)).map(shell_word).collect();
    Some(format!("kubectl drift learn {} > {}", words.join(" "), shell_word(&format!("{}.yaml", kind.to_lowercase()))))
}
