//! The commands that a report suggests: complete, and safe to paste.

use std::collections::{BTreeMap, BTreeSet};

use super::model::ResourceReport;
use crate::check::finding::{Finding, Suspicion};
use crate::check::verdict::State;
use crate::children::links;
use crate::convention::health::Health;
use crate::expected::expectations::Basis;
use crate::object::Id;
use crate::object::kinds::Catalog;
use crate::object::text::shell_word;
use crate::repair::assessment::ReportedFinding;
use crate::repair::policy::{Fix, Refusal, Repair, only_value};

/// What the resources of one suggested command have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FixCommand<'a> {
    namespace: &'a str,
    /// The values for `--only`.
    only: Vec<String>,
    flags: Vec<String>,
}

/// With more `--only` than this, a command for people to read asks about each write instead.
const MAX_ONLY: usize = 3;

impl FixCommand<'_> {
    fn line(&self, names: Vec<String>, flags_to_repeat: &[String]) -> String {
        let words = [
            names,
            namespace_flag(self.namespace),
            flags_to_repeat.to_vec(),
            self.only
                .iter()
                .flat_map(|only| ["--only".into(), only.clone()])
                .collect(),
            self.flags.clone(),
        ];
        format!("kubectl drift fix {}", shell_words(&words.concat()))
    }
}

/// The commands that repair all that is advised. `flags_to_repeat` are the flags of this run without which `fix` would
/// see something else.
pub(crate) fn suggest(resources: &[ResourceReport], catalog: &Catalog, flags_to_repeat: &[String]) -> Vec<String> {
    let mut commands: BTreeMap<FixCommand, Vec<String>> = BTreeMap::new();
    for resource in resources {
        for command in fix_commands(resource) {
            let name = argument(&resource.verdict.id, catalog);
            commands.entry(command).or_default().push(name);
        }
    }
    let mut commands = Vec::from_iter(commands);
    commands.sort_by_key(|(command, _)| !command.only.is_empty());
    commands
        .into_iter()
        .map(|(command, names)| command.line(names, flags_to_repeat))
        .collect()
}

/// The commands that repair one resource, each short enough to read.
pub(crate) fn for_one(resource: &ResourceReport, catalog: &Catalog, flags_to_repeat: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for mut command in fix_commands(resource) {
        if command.only.len() > MAX_ONLY {
            command.only.clear();
            command.flags.insert(0, "--interactive".into());
        }
        lines.push(command.line(vec![argument(&resource.verdict.id, catalog)], flags_to_repeat));
    }
    lines
}

/// `kafka/orders`.
fn argument(id: &Id, catalog: &Catalog) -> String {
    format!("{}/{}", catalog.word_for(&id.api_version, &id.kind), id.name)
}

/// One command for what a plain `fix` repairs, and one for what needs `--only`, as far as each is advised.
fn fix_commands(resource: &ResourceReport) -> Vec<FixCommand<'_>> {
    let advised = resource.findings.iter().filter(|reported| reported.is_advised());
    let must_name_all = is_plain_too_wide(resource);
    let (mut named, plain): (Vec<&ReportedFinding>, Vec<&ReportedFinding>) =
        advised.partition(|reported| reported.fix.gate().is_some() || must_name_all);
    named.retain(|reported| only_for(reported, resource).is_some());
    let mut commands = Vec::new();
    for fixes in [plain, named] {
        if !fixes.is_empty() {
            let mut only: Vec<String> = fixes
                .iter()
                .filter_map(|reported| only_for(reported, resource))
                .collect();
            only.dedup();
            commands.push(FixCommand {
                namespace: &resource.verdict.id.namespace,
                flags: flags_for(&fixes, &only, resource),
                only,
            });
        }
    }
    commands
}

/// Whether a plain `fix` would make a write that is not advised: now, or when it is run again after its first writes.
fn is_plain_too_wide(resource: &ResourceReport) -> bool {
    resource.findings.iter().any(|reported| match reported.fix.gate() {
        Some(gate) => gate.risk.other_child().is_some(),
        None => matches!(reported.fix, Fix::Automatic(_)) && !reported.is_advised(),
    })
}

/// The `--only` for a finding, if it needs one and one can be given. It names the field where the object's name would
/// open a write that is not advised.
fn only_for(reported: &ReportedFinding, resource: &ResourceReport) -> Option<String> {
    let Finding { object, path, .. } = &reported.finding;
    let is_object_too_wide = resource
        .findings
        .iter()
        .any(|other| is_unadvised_repair_of(object, other));
    match reported.fix.gate() {
        Some(gate) if is_object_too_wide && !path.is_empty() => Some(only_value(&gate.object, Some(path))),
        Some(gate) => Some(gate.to_string()),
        None if !is_plain_too_wide(resource) => None,
        // The resource's own name would select all of its children.
        None if is_object_too_wide || *object == resource.verdict.id => {
            (!path.is_empty()).then(|| only_value(object, Some(path)))
        }
        None => Some(only_value(object, None)),
    }
}

/// Whether `reported` has a repair that is not advised, and that `--only` with the name of `object` would allow.
fn is_unadvised_repair_of(object: &Id, reported: &ReportedFinding) -> bool {
    reported.finding.object == *object
        && reported.fix.repair().is_some()
        && reported.fix.gate().is_none_or(|gate| gate.field.is_none())
        && !reported.is_advised()
}

/// The other flags that repair these findings. Either all of the findings need `--only`, or none does.
fn flags_for(findings: &[&ReportedFinding], only: &[String], resource: &ResourceReport) -> Vec<String> {
    let fixes: Vec<&Fix> = findings.iter().map(|reported| &reported.fix).collect();
    let mut flags = Vec::new();
    let needs = |repair: Repair| fixes.iter().any(|fix| fix.is(&repair));
    if needs(Repair::Recreate) {
        flags.push("--recreate");
    }
    let is_selected = |id: &Id| only.is_empty() || findings.iter().any(|reported| reported.finding.object == *id);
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
    flags
        .into_iter()
        .chain(with_values.into_iter().flatten())
        .map(Into::into)
        .collect()
}

/// One resource alone cannot show that it lacks a child, and its profile would then call that loss in sync. This many
/// resources can show a loss, by comparison.
const LEAST_SAMPLES: usize = 3;

/// The command that would write a profile for the commonest kind that has none, and has resources fit to learn from.
pub(crate) fn learn(resources: &[ResourceReport], catalog: &Catalog, flags_to_repeat: &[String]) -> Option<String> {
    let mut kinds: BTreeMap<(&str, &str), Vec<&Id>> = BTreeMap::new();
    for verdict in resources.iter().map(|resource| &resource.verdict) {
        let is_healthy = verdict.state == State::Unverified
            && verdict.suspicions.is_empty()
            && verdict.health <= Some(Health::Healthy);
        if is_healthy && verdict.can_be_learned {
            kinds
                .entry((&verdict.id.api_version, &verdict.id.kind))
                .or_default()
                .push(&verdict.id);
        }
    }
    let ((api_version, kind), ids) = kinds
        .into_iter()
        .max_by_key(|(_, ids)| ids.len())
        .filter(|(_, ids)| ids.len() >= LEAST_SAMPLES)?;
    let namespace = &ids[0].namespace;
    let scope = if ids.iter().all(|id| id.namespace == *namespace) {
        namespace_flag(namespace)
    } else {
        vec!["-A".into()]
    };
    let words = [
        vec![catalog.word_for(api_version, kind)],
        scope,
        flags_to_repeat.to_vec(),
    ]
    .concat();
    Some(format!(
        "kubectl drift learn {} > {}",
        shell_words(&words),
        shell_word(&format!("{}.yaml", kind.to_lowercase()))
    ))
}

/// The command that asks the operator about the resource that most needs it.
pub(crate) fn ask_operator(
    resources: &[ResourceReport],
    catalog: &Catalog,
    flags_to_repeat: &[String],
) -> Option<String> {
    let open = resources.iter().filter(|resource| is_open(resource));
    let id = &open.min_by_key(|resource| resource.headline())?.verdict.id;
    let words = [
        vec![argument(id, catalog)],
        namespace_flag(&id.namespace),
        flags_to_repeat.to_vec(),
    ];
    Some(format!("kubectl drift show {} --sandbox", shell_words(&words.concat())))
}

/// Whether a sandbox could tell more: the first look found nothing, or a suspicion, or a missing child that it cannot
/// describe. An operator with a cause against it has already been explained.
fn is_open(ResourceReport { verdict, findings, .. }: &ResourceReport) -> bool {
    let lacks_description = |reported: &ReportedFinding| matches!(reported.fix, Fix::Refused(Refusal::OnlyNameKnown));
    let is_undecided =
        verdict.state == State::Unverified || !verdict.suspicions.is_empty() || findings.iter().any(lacks_description);
    is_undecided
        && verdict.basis <= Basis::Record
        && !verdict.is_childless
        && verdict.diagnosis.causes.is_empty()
        && !links::is_deliverer(&verdict.id)
}

fn namespace_flag(namespace: &str) -> Vec<String> {
    if namespace.is_empty() {
        Vec::new()
    } else {
        vec!["-n".into(), namespace.into()]
    }
}

pub(crate) fn shell_words(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// The value of `--only` with which `fix` takes a suspicion for drift, if it can.
pub(crate) fn to_confirm(suspicion: &Suspicion) -> Option<String> {
    let Finding { object, path, .. } = &suspicion.finding;
    suspicion
        .can_be_confirmed
        .then(|| format!("{}/{}:{path}", object.kind.to_lowercase(), object.name))
}
