//! The commands that a report suggests: complete, and safe to paste.

use std::collections::{BTreeMap, BTreeSet};

use super::model::ResourceReport;
use crate::check::finding::{Finding, Suspicion};
use crate::check::verdict::{State, Verdict};
use crate::object::Id;
use crate::object::kinds::Catalog;
use crate::object::text::shell_word;
use crate::repair::policy::{Fix, Gate, Repair};

/// What the resources of one suggested command have in common. Commands that need no `--only` sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FixCommand<'a> {
    has_only: bool,
    namespace: &'a str,
    flags: Vec<String>,
}

/// `flags_to_repeat` are the flags of this run without which `fix` would see something else.
pub(crate) fn suggest(resources: &[ResourceReport], catalog: &Catalog, flags_to_repeat: &[String]) -> Vec<String> {
    let mut commands: BTreeMap<FixCommand, Vec<String>> = BTreeMap::new();
    for resource in resources {
        let id = &resource.verdict.id;
        let repairable = resource
            .findings
            .iter()
            .map(|reported| &reported.fix)
            .filter(|fix| fix.repair().is_some() && fix.gate().is_none_or(Gate::may_be_suggested));
        let (opt_in, automatic): (Vec<&Fix>, Vec<&Fix>) = repairable.partition(|fix| fix.gate().is_some());
        for fixes in [automatic, opt_in].into_iter().filter(|fixes| !fixes.is_empty()) {
            let command = FixCommand {
                has_only: fixes[0].gate().is_some(),
                namespace: &id.namespace,
                flags: flags_for(&fixes, resource),
            };
            commands.entry(command).or_default().push(format!(
                "{}/{}",
                catalog.word_for(&id.api_version, &id.kind),
                id.name
            ));
        }
    }
    let print = |(command, names): (FixCommand, Vec<String>)| {
        let words = [names, namespace_flag(command.namespace), flags_to_repeat.to_vec(), command.flags].concat();
        format!("kubectl drift fix {}", shell_words(&words))
    };
    commands.into_iter().map(print).collect()
}

/// One command for all that a plain `fix` repairs, and one that asks about the rest. `words` select the same resources.
pub(crate) fn shorten(resources: &[ResourceReport], words: &[String]) -> Vec<String> {
    let (mut is_automatic, mut needs_asking, mut flags) = (false, false, BTreeSet::new());
    for resource in resources {
        needs_asking |= resource.verdict.suspicions.iter().any(|suspicion| suspicion.can_be_confirmed);
        for fix in resource.findings.iter().map(|reported| &reported.fix).filter(|fix| fix.repair().is_some()) {
            let own = flags_for(&[fix], resource);
            // The other flags name things, or need a TYPE.
            if own.iter().any(|flag| ["--prune", "--release-status", "--remove-finalizer"].contains(&flag.as_str())) {
                return Vec::new();
            }
            flags.extend(own.into_iter().filter(|flag| flag == "--recreate" || flag == "--restart-pods"));
            is_automatic |= fix.gate().is_none();
            needs_asking |= fix.gate().is_some();
        }
    }
    let command =
        format!("kubectl drift fix {}", shell_words(&[words, &Vec::from_iter(flags)].concat())).trim_end().to_owned();
    let mut commands = Vec::new();
    if is_automatic {
        commands.push(command.clone());
    }
    if needs_asking {
        commands.push(command + " --interactive");
    }
    commands
}

/// Either all of these need `--only`, or none does.
fn flags_for(fixes: &[&Fix], resource: &ResourceReport) -> Vec<String> {
    let mut only: Vec<String> = fixes.iter().filter_map(|fix| fix.gate()).map(ToString::to_string).collect();
    only.dedup();
    let mut flags: Vec<&str> = only.iter().flat_map(|only| ["--only", only]).collect();
    let needs = |repair: Repair| fixes.iter().any(|fix| fix.is(&repair));
    if needs(Repair::Recreate) {
        flags.push("--recreate");
    }
    let is_selected =
        |id: &Id| only.is_empty() || fixes.iter().filter_map(|fix| fix.gate()).any(|gate| gate.object == *id);
    if resource.to_restart.iter().any(is_selected) {
        flags.push("--restart-pods");
    }
    if needs(Repair::Prune) {
        flags.push("--prune");
    }
    let mut with_values = BTreeSet::new();
    for fix in fixes {
        match fix.repair() {
            Some(Repair::ReleaseStatus(manager)) => with_values.extend([["--release-status", manager]]),
            Some(Repair::RemoveFinalizers(names)) => {
                with_values.extend(names.iter().map(|name| ["--remove-finalizer", name]))
            }
            _ => {}
        }
    }
    flags.into_iter().chain(with_values.into_iter().flatten()).map(Into::into).collect()
}

/// For each resource, the command that takes its suspicions for drift.
pub(crate) fn confirm(resources: &[ResourceReport], catalog: &Catalog, flags_to_repeat: &[String]) -> Vec<String> {
    let mut commands = Vec::new();
    for Verdict { id, suspicions, .. } in resources.iter().map(|resource| &resource.verdict) {
        let mut flags: Vec<String> =
            suspicions.iter().filter_map(to_confirm).flat_map(|only| ["--only".into(), only]).collect();
        if flags.is_empty() {
            continue;
        }
        let leaves_pods = |Suspicion { finding, can_be_confirmed, .. }: &Suspicion| {
            *can_be_confirmed && finding.object.is(&["ReplicaSet"]) && finding.path.is_under("spec.template")
        };
        if suspicions.iter().any(leaves_pods) {
            flags.push("--restart-pods".into());
        }
        let name = format!("{}/{}", catalog.word_for(&id.api_version, &id.kind), id.name);
        let words = [vec![name], namespace_flag(&id.namespace), flags_to_repeat.to_vec(), flags].concat();
        commands.push(format!("kubectl drift fix {}", shell_words(&words)));
    }
    commands
}

/// The command that would write a profile for the commonest kind that has none, and has a resource fit to learn from.
pub(crate) fn learn(resources: &[ResourceReport], catalog: &Catalog, flags_to_repeat: &[String]) -> Option<String> {
    let mut kinds: BTreeMap<(&str, &str), Vec<&Id>> = BTreeMap::new();
    for verdict in resources.iter().map(|resource| &resource.verdict) {
        let is_healthy = verdict.state == State::Unverified && verdict.suspicions.is_empty();
        if is_healthy && verdict.can_be_learned {
            kinds.entry((&verdict.id.api_version, &verdict.id.kind)).or_default().push(&verdict.id);
        }
    }
    let ((api_version, kind), ids) = kinds.into_iter().max_by_key(|(_, ids)| ids.len())?;
    let namespace = &ids[0].namespace;
    let scope =
        if ids.iter().all(|id| id.namespace == *namespace) { namespace_flag(namespace) } else { vec!["-A".into()] };
    let words = [vec![catalog.word_for(api_version, kind)], scope, flags_to_repeat.to_vec()].concat();
    Some(format!(
        "kubectl drift learn {} > {}",
        shell_words(&words),
        shell_word(&format!("{}.yaml", kind.to_lowercase()))
    ))
}

fn namespace_flag(namespace: &str) -> Vec<String> {
    if namespace.is_empty() { Vec::new() } else { vec!["-n".into(), namespace.into()] }
}

pub(crate) fn shell_words(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// The value of `--only` with which `fix` takes a suspicion for drift, if it can.
pub(crate) fn to_confirm(suspicion: &Suspicion) -> Option<String> {
    let Finding { object, path, .. } = &suspicion.finding;
    suspicion.can_be_confirmed.then(|| format!("{}/{}:{path}", object.kind.to_lowercase(), object.name))
}
