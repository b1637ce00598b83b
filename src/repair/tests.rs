//! From decisions to steps: their order, what they depend on, what the plan says of them, and the check before a write.

use super::consequences::{self, OldPods};
use super::flags::RepairFlags;
use super::record::{Action, Record, Stage};
use super::step::{Outcome, Step};
use super::task::{DryRunResult, Task};
use super::write::NoWrite;
use super::{plan, recheck};
use crate::object::{Id, Object};
use crate::testing::samples::*;
use crate::testing::views::*;
use crate::testing::*;

/// From the words of a command line.
fn flags(words: &str) -> RepairFlags {
    let values = |flag: &str| {
        words
            .split(' ')
            .filter_map(|word| word.strip_prefix(flag))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    RepairFlags {
        agreed: Vec::new(),
        only: values("--only=").iter().map(|only| only.parse().unwrap()).collect(),
        restart_pods: words.contains("--restart-pods"),
        recreate: false,
        prune: words.contains("--prune"),
        nudge: words.contains("--nudge"),
        remove_finalizers: values("--remove-finalizer="),
        release_status: values("--release-status="),
    }
}

fn planned((world, words): &(World, &str)) -> String {
    outline(&steps(world, &flags(words)))
}

fn said((world, words): &(World, &str)) -> String {
    remarks(&steps(world, &flags(words)))
}

fn new_image(kind: &str) -> World {
    World::with(&workload(kind)).want(IMAGE, "shop:2.0")
}

#[test]
fn only_narrows_a_plan_and_opens_a_gate() {
    let both = || new_image("Deployment").and(SERVICE).deleted();
    let smaller = || World::with(&workload("StatefulSet")).want("spec.replicas", "1");
    let secret = || World::with(SECRET).key("when", "'${false}'");
    let role = || {
        World::with(BINDING)
            .deleted()
            .want("metadata.name", "'a:b'")
            .tie("roleRef.name", "role", "admin")
    };
    table(
        planned,
        [
            ((both(), ""), "Create Service; Patch Deployment"),
            ((both(), "--only=service/shop"), "Create Service"),
            ((smaller(), "--only=statefulset/shop"), ""),
            ((smaller(), "--only=statefulset/shop:spec"), ""),
            (
                (smaller(), "--only=statefulset/shop:spec.replicas"),
                "Patch StatefulSet",
            ),
            ((secret(), ""), ""),
            ((secret(), "--prune"), "no Delete Secret: NeedsNaming"),
            ((secret(), "--prune --only=secret/shop"), "Delete Secret"),
            ((role(), "--only=rolebinding/a:b:"), "Create RoleBinding"),
            (
                (new_image("Deployment").resource("spec.paused", "true"), "--nudge"),
                "no Nudge Site: Held",
            ),
        ],
    );
}

#[test]
fn naming_an_object_opens_no_write_that_grants_rights() {
    let world = || {
        let recorded = DEPLOYMENT.replace("containers:", "serviceAccountName: admin, containers:");
        let world = World::new().resource(
            "status.deployedRelease.manifest",
            &serde_json::json!(recorded).to_string(),
        );
        world.child(DEPLOYMENT).set("metadata.generation", "2")
    };
    table(
        planned,
        [
            ((world(), "--only=deployment/shop"), ""),
            ((world(), "--only=deployment/shop:spec.template"), ""),
            (
                (world(), "--only=deployment/shop:spec.template.spec.serviceAccountName"),
                "Patch Deployment",
            ),
        ],
    );
}

#[test]
fn a_workload_is_not_given_a_reference_to_a_child_that_the_plan_leaves_out() {
    let mounts = "[{name: a, configMap: {name: shop}}]";
    let world = || {
        World::with(DEPLOYMENT)
            .want("spec.template.spec.volumes", mounts)
            .and(CONFIG_MAP)
            .deleted()
    };
    table(
        planned,
        [
            ((world(), ""), "Create ConfigMap; Patch Deployment"),
            (
                (world(), "--only=deployment/shop"),
                "no Patch Deployment: NeedNotCreated",
            ),
        ],
    );
}

fn custom_workload() -> World {
    World::with(&DEPLOYMENT.replace("apps/v1, kind: Deployment", "example.com/v1, kind: Widget"))
        .want("spec.template.spec.containers[0].image", "shop:2.0")
}

#[test]
fn the_totals_count_pods_that_another_controller_restarts() {
    let on_delete = new_image("StatefulSet")
        .want("spec.updateStrategy.type", "OnDelete")
        .write(OPERATOR, "spec.updateStrategy.type", "OnDelete");
    let half_ready = new_image("StatefulSet").set("status.readyReplicas", "1");
    let impact = |world: &World| {
        let step = steps(world, &flags("")).remove(0);
        format!(
            "{} {} {}",
            step.impact.pods_restarted,
            step.impact.has_downtime,
            names(&step.notes)
        )
    };
    table(
        impact,
        [
            (custom_workload(), "2 false CustomRollout"),
            (on_delete, "2 false OperatorMayReplacePods"),
            (half_ready, "2 true ReadyPodsStop"),
        ],
    );
}

#[test]
fn a_repair_is_finished_only_when_the_pods_run_it() {
    let (_, tasks) = drafted(&custom_workload(), "");
    let by_pods = |pod: &String| {
        super::left::by_pods(&tasks[0], &[Object::new(yaml(pod))])
            .as_ref()
            .map(name)
            .unwrap_or_default()
    };
    let new = POD.replace("1.0", "2.0");
    let ready = new.replace("spec:", "status: {conditions: [{type: Ready, status: 'True'}]}, spec:");
    table(
        by_pods,
        [(POD.to_owned(), "OldPods"), (new, "PodsNotReady"), (ready, "")],
    );
    let by_status = |status: &&str| {
        let now = World::with(DEPLOYMENT)
            .set(
                "status",
                &format!("{{observedGeneration: 1, readyReplicas: 2, {status}}}"),
            )
            .last();
        super::left::by_status(&now).as_ref().map(name).unwrap_or_default()
    };
    table(
        by_status,
        [
            ("replicas: 3, updatedReplicas: 1", "Rolling"),
            ("replicas: 2, updatedReplicas: 2", ""),
        ],
    );
    let held_back = World::with(&workload("StatefulSet"))
        .set("spec.updateStrategy.rollingUpdate.partition", "1")
        .last();
    assert_eq!(
        super::left::by_status(&held_back).as_ref().map(name).unwrap(),
        "Partitioned"
    );
}

#[test]
fn only_a_changed_value_shows_that_a_repair_was_undone() {
    let (_, tasks) = drafted(&new_image("Deployment"), "");
    let is_undone = |world: World| tasks[0].undone_in(&world.assess()).is_some();
    assert!(is_undone(new_image("Deployment")));
    assert!(!is_undone(
        new_image("Deployment")
            .write(OPERATOR, IMAGE, "shop:2.0")
            .want(IMAGE, "shop:3.0")
    ));
}

#[test]
fn a_runs_own_write_does_not_stop_its_next_and_the_operators_does() {
    let planned = || {
        World::new()
            .resource("spec.image", "shop:1.0")
            .child(&workload("StatefulSet"))
            .child(DEPLOYMENT)
            .saved()
            .resource("spec.image", "shop:2.0")
    };
    let (assessment, tasks) = drafted(&planned(), "--only=deployment/shop --only=statefulset/shop");
    let second = tasks.iter().find(|task| task.step.object.is(&["StatefulSet"])).unwrap();
    let fresh = planned().write(OPERATOR, IMAGE, "shop:2.0");
    let goes_on = |written: &[Id]| recheck::child_write(second, &assessment.checked, &fresh.assess(), written).is_ok();
    assert!(goes_on(&[fresh.last().id().clone()]) && !goes_on(&[]));

    let guessed = || World::new().resource("spec.image", "shop:2.0").child(DEPLOYMENT);
    let (assessment, tasks) = drafted(&guessed(), "--only=deployment/shop");
    let at_work = guessed().resource("status.phase", "Upgrading").assess();
    let outcome = Outcome::from(
        recheck::child_write(&tasks[0], &assessment.checked, &at_work, &[])
            .err()
            .unwrap(),
    );
    assert!(format!("{outcome:?}").contains("OnlySuspected"), "{outcome:?}");
}

#[test]
fn what_depends_on_a_skipped_step_is_skipped() {
    let mounts = "[{name: data, persistentVolumeClaim: {claimName: shop}}]";
    let relabelled = World::with(DEPLOYMENT)
        .set("status.readyReplicas", "2")
        .want("spec.template.metadata.labels.app", "store");
    let lost_claim = new_image("ReplicaSet")
        .want("spec.template.spec.volumes", mounts)
        .pod(POD)
        .and(CLAIM)
        .deleted();
    table(
        planned,
        [
            (
                (lost_claim, "--restart-pods"),
                "no Create PersistentVolumeClaim: WouldBeEmptyStorage; no Patch ReplicaSet: DependencyNotRepaired; no RestartPods ReplicaSet: DependencyNotRepaired",
            ),
            (
                (relabelled.clone().and(SERVICE), ""),
                "no Patch Deployment: WouldStrandService",
            ),
            (
                (relabelled.and(SERVICE).want("spec.selector.app", "store"), ""),
                "Patch Deployment; Patch Service",
            ),
        ],
    );
    let (assessment, mut tasks) = drafted(&new_image("ReplicaSet").pod(POD), "--restart-pods");
    tasks[0].step.outcome = Outcome::failed("refused".to_owned());
    super::dependencies::skip_dependents(&mut tasks, &assessment.checked);
    assert_eq!(
        outline(&[tasks[1].step.clone()]),
        "no RestartPods ReplicaSet: TemplateNotRepaired"
    );
    assert_eq!(name(&tasks[0].step.error().unwrap()), "Failed");
    tasks[0].step.outcome = Outcome::Unknown("lost".to_owned().into());
    assert_eq!(name(&tasks[0].step.error().unwrap()), "Unknown");
}

#[test]
fn the_plan_warns_of_a_child_whose_content_is_a_guess() {
    let add_sibling = |world: World, name| world.sibling(name, "{}", &[DEPLOYMENT, CONFIG_MAP]);
    let copied = ["one", "two", "three"]
        .into_iter()
        .fold(World::new().child(DEPLOYMENT), add_sibling);
    let warnings = |world: &World| names(&steps(world, &flags("--only=configmap/shop"))[0].warnings);
    table(
        warnings,
        [(copied, "ContentIsGuessed"), (World::with(CONFIG_MAP).deleted(), "")],
    );
}

#[test]
fn the_plan_says_what_becomes_of_pods() {
    let strategy = |world: World, path: &str, value: &str| world.want(path, value).write(OPERATOR, path, value);
    let uses_config = strategy(
        World::with(DEPLOYMENT),
        "spec.template.spec.volumes",
        "[{name: a, configMap: {name: shop}}]",
    );
    let orphans = |count: usize| {
        let world = new_image("ReplicaSet").deleted();
        (0..count).fold(world, |world, number| {
            world.object(
                "kube-controller-manager",
                &POD.replace("shop-0", &format!("shop-{number}")),
            )
        })
    };
    table(
        said,
        [
            ((new_image("Deployment"), ""), "RollingUpdate"),
            (
                (strategy(new_image("Deployment"), "spec.strategy.type", "Recreate"), ""),
                "PodsStopFirst",
            ),
            (
                (strategy(new_image("Deployment"), "spec.paused", "true"), ""),
                "RolloutPaused",
            ),
            (
                (
                    strategy(
                        new_image("StatefulSet"),
                        "spec.updateStrategy.rollingUpdate.partition",
                        "9",
                    ),
                    "",
                ),
                "PartitionKeeps",
            ),
            (
                (strategy(new_image("StatefulSet"), "spec.replicas", "1"), ""),
                "OnlyPodRestarts",
            ),
            (
                (new_image("ReplicaSet").pod(POD), ""),
                "PodsNotReplaced; RestartWouldHelp",
            ),
            (
                (
                    strategy(new_image("StatefulSet"), "spec.updateStrategy.type", "OnDelete"),
                    "",
                ),
                "OperatorMayReplacePods",
            ),
            (
                (
                    strategy(new_image("StatefulSet"), "spec.updateStrategy.type", "Recreate"),
                    "",
                ),
                "PodsStopFirst",
            ),
            (
                (World::with(CLAIM).want("spec.resources.requests.storage", "8Gi"), ""),
                "ClaimGrowsIrreversibly",
            ),
            ((new_image("ReplicaSet").pod(POD), "--restart-pods"), "Evicts"),
            ((World::with(DEPLOYMENT).want("spec.replicas", "1"), ""), "ScaledDown"),
            ((World::with(DEPLOYMENT).want("spec.replicas", "0"), ""), "ScaledToZero"),
            (
                (World::with(POD).want("spec.containers[0].image", "shop:2.0"), ""),
                "ContainerRestarts",
            ),
            ((uses_config.and(CONFIG_MAP).want("data.mode", "slow"), ""), "OldConfig"),
            ((orphans(1), ""), "Adopts; StartsPods; AdoptedStayOld; RestartWouldHelp"),
            ((orphans(3), "--restart-pods"), "Adopts; AdoptedRemoved; Evicts"),
        ],
    );
}

#[test]
fn the_plan_says_what_else_a_step_means() {
    let failing = World::with(SECRET)
        .want("data.key", "eA==")
        .resource("status.conditions", "[{type: Ready, status: 'False'}]");
    let stuck = World::with(SERVICE)
        .set("metadata.deletionTimestamp", "2020-01-01T00:00:00Z")
        .set("metadata.finalizers", "[a]");
    table(
        said,
        [
            ((failing, ""), "SecretIsSaved; ResourceIsFailing"),
            (
                (World::with(CONFIG_MAP).write("kubectl-drift", "data.mode", "fast"), ""),
                "OnlyManagedFields",
            ),
            ((World::new(), "--nudge"), "HowNudgeWorks"),
            (
                (
                    World::new().write_resource("a/status/apply", "status.phase", "Up"),
                    "--release-status=a",
                ),
                "LateWrite; ManagerMayBeAlive",
            ),
            ((stuck, "--remove-finalizer=a"), "FinalizerIsFinal"),
        ],
    );
}

#[test]
fn the_plan_says_what_a_recreate_costs() {
    let cost = |world: &World| {
        let child = world.assess().checked.children.remove(0);
        let mut step = Step::new(child.id(), child.id(), Action::Recreate);
        consequences::note_update(&mut step, child.live.as_ref().unwrap(), &child.target(), OldPods::Left);
        remarks(&[step])
    };
    table(
        cost,
        [
            (World::with(POD), "PodReplaced"),
            (
                World::with(SERVICE).set("metadata.finalizers", "[a]"),
                "TrafficStops; FinalizersRun",
            ),
            (
                World::with("{apiVersion: batch/v1, kind: Job, metadata: {name: shop}}"),
                "JobRunsAgain",
            ),
            (
                World::with(DEPLOYMENT).want("spec.selector.matchLabels.app", "store"),
                "PodsRemovedFirst",
            ),
            (
                World::with(&workload("StatefulSet")).want("spec.volumeClaimTemplates", "[{metadata: {name: a}}]"),
                "PodsKept; ClaimsKept",
            ),
        ],
    );
}

fn drafted(world: &World, words: &str) -> (super::assessment::Assessment, Vec<Task>) {
    let assessment = world.assess();
    let tasks = plan::draft(&assessment, &flags(words), &world.catalog());
    (assessment, tasks)
}

/// What is written for the first step of a plan for `then`, if things are as `now` when its turn comes.
fn rechecked((then, now): &(World, World)) -> String {
    let (planned, tasks) = drafted(then, "--prune");
    let task = &tasks[0];
    let write =
        recheck::same_resource(&planned.checked, Some(now.assess().into())).and_then(|fresh| match task.step.action {
            Action::PatchStatus => recheck::status_write(task, &fresh, &Default::default()),
            Action::Delete => recheck::prune_write(task, recheck::same_object(task, Some(now.last()))?, &fresh),
            _ => recheck::child_write(task, &planned.checked, &fresh, &[]),
        });
    match write {
        Ok(write) => name(&write),
        Err(NoWrite::Skipped(why)) => name(&why),
        Err(other) => name(&other),
    }
}

#[test]
fn nothing_is_written_that_the_user_has_not_seen() {
    let edited = World::with(CONFIG_MAP).write(PERSON, "data.mode", "slow");
    let since = |change: fn(World) -> World| (edited.clone(), change(edited.clone()));
    let status = World::new().profile("status.ready", "2");
    let unwanted = World::with(SERVICE).key("when", "'${false}'");
    table(
        rechecked,
        [
            (since(|world| world), "Update"),
            (
                since(|world| world.write(CONTROLLER, "metadata.labels.a", "b")),
                "Update",
            ),
            (since(|world| world.write(OPERATOR, "data.mode", "fast")), "Settled"),
            (since(|world| world.write(PERSON, "data.mode", "slower")), "Changed"),
            (
                since(|world| world.resource("metadata.uid", "other")),
                "ResourceDeleted",
            ),
            (since(|world| world.resource("spec.team", "a")), "SpecChanged"),
            (
                since(|world| world.set("metadata.labels['crossplane.io/paused']", "'true'")),
                "NowHeld",
            ),
            (since(|world| world.key("when", "'${false}'")), "NoLongerDesired"),
            (since(|world| world.want("data.mode", "faster")), "DesiredChanged"),
            (since(|world| world.forbid_reading("ConfigMap")), "Unreadable"),
            (since(World::deleted), "Deleted"),
            (since(|world| world.set("metadata.uid", "other")), "Replaced"),
            ((edited.clone().deleted(), edited.clone()), "NameTaken"),
            ((status.clone(), status.clone()), "Update"),
            ((status.clone(), status.resource("status.ready", "1")), "StatusChanged"),
            ((unwanted.clone(), unwanted.clone()), "Delete"),
            (
                (unwanted.clone(), unwanted.set("metadata.uid", "other")),
                "GoneAndNameTaken",
            ),
        ],
    );
}

#[test]
fn a_report_says_what_the_server_has_shown() {
    let corrected = |(outcome, dry_run): &(Outcome, DryRunResult)| {
        let (mut assessment, mut tasks) = drafted(&new_image("Deployment"), "");
        (tasks[0].step.outcome, tasks[0].dry_run) = (outcome.clone(), *dry_run);
        tasks[0].correct(&mut assessment.decisions[0].fix);
        fix_name(&assessment.decisions[0].fix)
    };
    table(
        corrected,
        [
            (
                (Outcome::skipped("no".to_owned()), DryRunResult::Impossible),
                "ByDryRun",
            ),
            ((Outcome::skipped("later".to_owned()), DryRunResult::Nothing), "InPlace"),
            (
                (Outcome::Undone("again".to_owned().into()), DryRunResult::ApplyWorks),
                "DidNotHold",
            ),
        ],
    );
}

#[test]
fn a_recreate_that_was_cut_short_is_finished_from_its_record() {
    let resumed = |(stage, uid): &(Stage, &str)| {
        let world = World::with(SERVICE);
        let (assessment, mut tasks) = drafted(&world.clone().deleted(), "");
        let after: Option<Object> = Some(world.clone().set("metadata.uid", uid).last());
        let record = Record {
            stage: *stage,
            after,
            ..world.record(Action::Recreate, &world)
        };
        plan::resume(&mut tasks[0], &assessment.checked.resource, [&record].into_iter());
        remarks(&[tasks.remove(0).step])
    };
    table(
        resumed,
        [
            ((Stage::Writing, "~"), "FinishesRecreate"),
            ((Stage::Writing, "made"), ""),
            ((Stage::Done, "~"), ""),
        ],
    );
}
