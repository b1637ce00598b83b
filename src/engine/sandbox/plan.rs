//! Reads what each sandbox is made from. One sandbox serves all the selected resources of an operator.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use crate::children::index::ChildIndex;
use crate::engine::scanner::Scanner;
use crate::engine::twin::plan::{Given, TwinPlan, Wanted};
use crate::expected::hold;
use crate::mask::Masker;
use crate::object::store::Store;
use crate::object::{Id, Object};
use crate::operator::install::{Install, Operators};
use crate::sandbox::failure::Problem;
use crate::sandbox::installation::{Installation, Workplace};
use crate::sandbox::keys::Keys;
use crate::sandbox::setup::Setup;
use crate::sandbox::{choose, secrets};
use crate::twin::copy::Copier;
use crate::twin::family;

pub(crate) struct SandboxPlan {
    pub work: TwinPlan,
    pub installation: Installation,
    pub keys: Keys,
    pub setup: Setup,
    /// Whether the resources' credentials go in as they are.
    pub has_real_values: bool,
    /// The Secrets among the inputs that get placeholders all the same.
    pub replaced: BTreeSet<Id>,
    /// Empty unless the plan is for a preview.
    pub replay: Replay,
    pub(super) index: Arc<ChildIndex>,
}

#[derive(Default)]
pub(crate) struct Replay {
    /// What is loaded before the operator starts, with its real values.
    pub live: Vec<Object>,
    /// For each resource, the inputs that it has before or after the change.
    pub inputs: BTreeMap<Id, Vec<Id>>,
    /// For each resource, itself and those of its inputs that have no preview of their own.
    pub holders: BTreeMap<Id, Vec<Id>>,
    /// The operator's next release, if that is the change.
    pub next: Option<Setup>,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// Twins for a file.
    Twins,
    /// Twins to compare with at once. A paused resource is not compared, and so needs none.
    Verdicts,
    /// With the manifests of the operator's next release, which are empty if a spec is what changes.
    Preview(&'a [Value]),
}

#[derive(Default)]
pub(crate) struct SandboxPlans {
    pub plans: Vec<SandboxPlan>,
    /// Why other resources get no sandbox.
    pub problems: Vec<anyhow::Error>,
}

/// What has been read for one operator.
struct Read {
    work: TwinPlan,
    installation: Installation,
    /// The Secrets whose values cannot be read.
    guessed: BTreeSet<Id>,
}

impl SandboxPlan {
    /// Whether this input goes in with its real values.
    pub(crate) fn keeps_values_of(&self, input: &Id) -> bool {
        self.has_real_values && !self.replaced.contains(input)
    }

    /// Each image that will run, with the workload that names it.
    pub(crate) fn images(&self) -> impl Iterator<Item = (&String, &Id)> {
        let programs = self.setups().flat_map(|setup| &setup.programs);
        programs.map(|program| (&program.image, &program.workload))
    }

    pub(super) fn setups(&self) -> impl Iterator<Item = &Setup> {
        [&self.setup].into_iter().chain(&self.replay.next)
    }

    /// The Secrets that go in, with their real values or without.
    pub(crate) fn secrets(&self) -> BTreeSet<&Id> {
        let all = self.work.inputs.iter().chain(&self.replay.live).map(Object::id);
        all.filter(|id| id.is(&["Secret"])).collect()
    }

    /// Replaces the resources' credentials. Each `seed` gives other placeholders.
    pub(super) fn copier(&self, seed: &str) -> Copier {
        let work = &self.work;
        let related = [work.children.as_slice(), &work.used_secrets, &self.replay.live].concat();
        Copier::new(&format!("{seed}{}", self.keys.admin_token), &work.originals(), &related)
    }

    /// A masker that knows the credentials of the resources.
    pub(super) fn masker(&self) -> Masker {
        let mut masker = Masker::default();
        let work = &self.work;
        for object in [&work.inputs, &work.children, &work.used_secrets, &self.replay.live]
            .into_iter()
            .flatten()
        {
            masker.learn(object);
        }
        for resource in &work.resources {
            masker.learn_named(&resource["spec"], &[]);
        }
        masker
    }
}

impl TwinPlan {
    pub(crate) fn workplace(&self) -> Workplace<'_> {
        Workplace {
            objects: [&self.resources, &self.inputs, &self.children]
                .into_iter()
                .flatten()
                .collect(),
            namespaces: self.namespaces.keys().map(String::as_str).collect(),
        }
    }
}

impl Scanner<'_> {
    /// `has_real_values` says whether the engine may be given Secrets.
    pub(crate) async fn plan_sandboxes(
        &self,
        wanted: Wanted,
        purpose: Purpose<'_>,
        has_real_values: bool,
    ) -> Result<SandboxPlans> {
        let is_of_any_type = matches!(&wanted, Wanted::Selected(selection) if !selection.has_types());
        let mut store = self.empty_store();
        let mut given = self.given(&mut store, wanted).await?;
        let index = self.index(&mut store).await;
        // Nobody asked for a kind that only configures, or that stands for something outside the cluster.
        if is_of_any_type {
            given
                .resources
                .retain(|resource| index.has_kind_children(resource.id()));
        }
        if matches!(purpose, Purpose::Verdicts) {
            given.resources.retain(|resource| hold::pauses(resource).is_empty());
        }
        let (found, problems) = self
            .answer(&mut store, |store| self.read_for_sandboxes(&given, &index, store))
            .await;
        let mut problems: Vec<anyhow::Error> = problems.into_iter().map(Into::into).collect();
        let mut plans = Vec::new();
        for Read {
            work,
            installation,
            guessed: mut replaced,
        } in found
        {
            let keys = Keys::generate()?;
            let setup = Setup::new(&installation, &work.workplace(), &store.catalog, &keys)?;
            let secrets = work.inputs.iter().map(Object::id).filter(|id| id.is(&["Secret"]));
            replaced.extend(
                secrets
                    .filter(|id| !has_real_values || setup.objects.contains_key(id))
                    .cloned(),
            );
            let mut plan = SandboxPlan {
                work,
                installation,
                keys,
                setup,
                has_real_values,
                replaced,
                replay: Replay::default(),
                index: index.clone(),
            };
            if let Purpose::Preview(manifests) = purpose
                && let Err(problem) = self.add_replay(&mut plan, manifests, &mut store).await
            {
                problems.push(problem);
                continue;
            }
            plans.push(plan);
        }
        Ok(SandboxPlans { plans, problems })
    }

    fn read_for_sandboxes(&self, given: &Given, index: &ChildIndex, store: &Store) -> (Vec<Read>, Vec<Problem>) {
        let mut by_kind: HashMap<(&str, &str), Operators> = HashMap::new();
        for id in given.resources.iter().map(Object::id) {
            by_kind
                .entry((id.group(), &id.kind))
                .or_insert_with(|| Operators::read(id, store));
        }
        let mut groups: BTreeMap<&Id, (&Install, Vec<Object>)> = BTreeMap::new();
        let mut problems = BTreeMap::new();
        for resource in &given.resources {
            let kind = (resource.id().group(), resource.id().kind.as_str());
            if store.catalog.find(&resource.id().api_version, kind.1).is_none() {
                problems.insert(kind, Problem::KindNotServed(resource.id().clone()));
                continue;
            }
            match choose::operator_of(resource.id(), &by_kind[&kind]) {
                Ok(install) => groups
                    .entry(install.id())
                    .or_insert((install, Vec::new()))
                    .1
                    .push(resource.clone()),
                Err(problem) => drop(problems.entry(kind).or_insert(problem)),
            }
        }
        let mut problems: Vec<Problem> = problems.into_values().collect();
        let mut found = Vec::new();
        for (install, resources) in groups.into_values() {
            let mut work = self.gather(&resources, given, index, store);
            let guessed = add_secrets(&mut work, index, store);
            match Installation::read(install, &work.workplace(), store) {
                Ok(installation) => found.push(Read {
                    work,
                    installation,
                    guessed,
                }),
                Err(problem) => problems.push(problem),
            }
        }
        (found, problems)
    }
}

/// Adds the Secrets that someone supplied and that no list has shown the spec to name. Returns those that cannot be
/// read, and so were guessed.
fn add_secrets(work: &mut TwinPlan, index: &ChildIndex, store: &Store) -> BTreeSet<Id> {
    let mut known: BTreeSet<Id> = work
        .workplace()
        .objects
        .iter()
        .map(|object| object.id().clone())
        .collect();
    let mut guessed = BTreeSet::new();
    // A pod needs a registry's login, and the operator does not.
    let is_login = |secret: &&Object| secret["type"] == "kubernetes.io/dockerconfigjson";
    let mut supplied: Vec<Object> = work
        .used_secrets
        .iter()
        .filter(|secret| secret.owners().is_empty() && !is_login(secret))
        .cloned()
        .collect();
    for resource in work.resources.iter().filter(|_| !index.has_read("Secret")) {
        let children = family::descendants(std::slice::from_ref(resource), index, store);
        for (id, (secret, is_real)) in secrets::named_in_spec(resource, &children, store) {
            if !is_real {
                guessed.insert(id);
            }
            supplied.push(secret);
        }
    }
    supplied.retain(|secret| known.insert(secret.id().clone()));
    work.inputs.extend(supplied);
    guessed
}
