//! Each row is a live cluster, with a twin of its own.

use crate::testing::samples::*;
use crate::testing::views::*;
use crate::testing::*;

const SPEC: &str = "{memory: 2048, image: 'shop:1.0', workers: 8, team: payments}";
/// It selects no pods, so that nothing seems to be missing beside it.
const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {ports: [{port: 80}]}}";
const HEAP: &str = "spec.template.spec.containers[name=app].env[name=HEAP].value";

/// What the operator builds afresh.
fn built(child: &str) -> World {
    World::new()
        .resource("spec", SPEC)
        .resource("metadata.generation", "1")
        .child(child)
}

/// The same child, live, under a spec that nobody has changed.
fn live(child: &str) -> World {
    built(child)
}

/// The same, after a person has changed the spec to what it is now.
fn edited(child: &str) -> World {
    live(child)
        .resource("spec.memory", "1024")
        .write_resource(PERSON, "spec.memory", "2048")
}

fn with_env(name: &str, value: &str) -> String {
    DEPLOYMENT.replace("image:", &format!("env: [{{name: {name}, value: '{value}'}}], image:"))
}

fn heap(size: &str) -> String {
    with_env("HEAP", size)
}

fn marked(child: &str, place: &str, marks: &str) -> String {
    child.replacen("name: shop", &format!("name: shop, {place}: {marks}"), 1)
}

fn config(key: &str, text: &str) -> String {
    CONFIG_MAP.replace("mode: fast", &format!("{key}: {text:?}"))
}

fn owned_claims(uid: &str) -> String {
    let claims =
        format!("[{{metadata: {{name: data, ownerReferences: [{{uid: {uid}-0b1d-4c55-9a0e-6d7f8e9a0b1c}}]}}}}]");
    workload("StatefulSet").replace("replicas:", &format!("volumeClaimTemplates: {claims}, replicas:"))
}

fn named(child: &str, name: &str) -> String {
    child.replacen("name: shop", &format!("name: {name}"), 1)
}

#[test]
fn a_difference_is_a_finding_only_if_it_can_be_traced() {
    let twin = built(&heap("1536m"));
    let old_image = DEPLOYMENT.replace("1.0", "0.9");
    let labelled = marked(SERVICE, "labels", "{tier: gold}");
    table(
        judged,
        [
            (live(&heap("1536m")).twin(&twin), ""),
            (edited(&heap("768m")).twin(&twin), "Changed: OperatorDiffers"),
            (live(&heap("768m")).twin(&twin), "Changed? Untraced"),
            (
                edited(&heap("1m")).write(OPERATOR, HEAP, "768m").twin(&twin),
                "Changed? Untraced",
            ),
            (
                edited(&heap("1536m")).write(CONTROLLER, HEAP, "768m").twin(&twin),
                "Changed? Untraced",
            ),
            (
                live(&heap("1536m")).write(PERSON, HEAP, "1m").twin(&twin),
                "Changed: ChangedByHand",
            ),
            (
                live(&heap("1536m")).write(PERSON, ENV, "~").twin(&twin),
                "Changed: Absent",
            ),
            (
                edited(&old_image)
                    .write(OPERATOR, "spec.paused", "~")
                    .twin(&built(DEPLOYMENT)),
                "Changed: NotFollowed",
            ),
            (
                edited(DEPLOYMENT).twin(&built(&DEPLOYMENT.replace("replicas: 2", "replicas: 1"))),
                "Leftover? Untraced",
            ),
            (
                edited(&DEPLOYMENT.replace("replicas:", "paused: true, replicas:")).twin(&built(DEPLOYMENT)),
                "Leftover? Untraced",
            ),
            (
                edited(DEPLOYMENT)
                    .child(&samples::SERVICE.replace("app: shop", "app: shop, role: primary"))
                    .twin(&built(DEPLOYMENT).child(samples::SERVICE)),
                "Leftover? Untraced",
            ),
            (edited(&labelled).twin(&built(SERVICE)), "Leftover: OperatorDiffers"),
            (live(&labelled).twin(&built(SERVICE)), "Leftover? Untraced"),
            (
                edited(&config("a", "x\nworkers = 4")).twin(&built(&config("a", "x\nworkers = 8"))),
                "Changed: NotFollowed",
            ),
            (
                edited(&config("a", "x\nhosts = a,b")).twin(&built(&config("a", "x\nhosts = a"))),
                "Changed? Untraced",
            ),
            (
                edited(&with_env("INITIAL_STATE", "old")).twin(&built(&with_env("INITIAL_STATE", "new"))),
                "Changed? Untraced",
            ),
        ],
    );
}

#[test]
fn a_finding_names_the_spec_field() {
    let from = |world: &World| {
        world
            .assess()
            .findings()
            .flat_map(|finding| &finding.from)
            .map(ToString::to_string)
            .collect()
    };
    table(
        from,
        [
            (
                edited(&DEPLOYMENT.replace("1.0", "0.9")).twin(&built(DEPLOYMENT)),
                "spec.image",
            ),
            (
                edited(&config("a", "x\nworkers = 4")).twin(&built(&config("a", "x\nworkers = 8"))),
                "spec.workers",
            ),
            (edited(&heap("768m")).twin(&built(&heap("1536m"))), ""),
        ],
    );
}

#[test]
fn what_is_made_up_or_moves_is_not_drift() {
    let pair = |live: &str, twin: &str| edited(live).twin(&built(twin));
    let file = |data: &str| SECRET.replace("key: c2VzYW1lLW9wZW4=", &format!("app.yml: {data}"));
    let class = |world: World, name: &str| world.set("spec.storageClassName", name);
    table(
        judged,
        [
            (pair(&heap("10.0.0.1:80"), &heap("10.9.9.9:80")), "Unstable"),
            (
                pair(&with_env("CONFIG_HASH", "1a"), &with_env("CONFIG_HASH", "2b")),
                "Unstable",
            ),
            (
                pair(
                    &marked(SERVICE, "annotations", "{checksum: 1a}"),
                    &marked(SERVICE, "annotations", "{checksum: 2b}"),
                ),
                "Unstable",
            ),
            (pair(SECRET, &SECRET.replace("c2Vz", "AAAA")), "Unstable"),
            (pair(&file("b2xkCg=="), &file("bmV3Cg==")), "MayBeOutdated"),
            (
                pair(&config("hosts", "10.0.0.1:9300\n"), &config("hosts", "")),
                "MovingState",
            ),
            (
                pair(&owned_claims("3f2a9c1e"), &owned_claims("77aa9c1e")),
                "Unstable; Unstable",
            ),
            (pair(&config("a", "x\ny"), &config("a", "y\nx")), "OtherOrder"),
            (
                pair(&marked(SERVICE, "labels", "{role: primary}"), SERVICE),
                "MovingState",
            ),
            (
                pair(&marked(SERVICE, "annotations", "{example.com/seen: '3'}"), SERVICE),
                "OwnNoteOrLeftover",
            ),
            (
                pair(&marked(SERVICE, "labels", "{tier: a}"), SERVICE).resource("metadata.labels", "{tier: a}"),
                "FollowsOwnMarks",
            ),
            (
                class(edited(CLAIM), "gp3").twin(&class(built(CLAIM), "standard")),
                "FromScratchCluster",
            ),
            (
                pair(SECRET, SECRET).write(PERSON, "data.key", "b3RoZXI="),
                "Edited: WrittenByHand",
            ),
        ],
    );
}

#[test]
fn only_a_child_that_a_running_system_would_keep_is_missing() {
    let gone = |child: &str| live(CONFIG_MAP).twin(&built(CONFIG_MAP).child(child));
    let budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: shop}, spec: {minAvailable: 1}}";
    let unready = "{conditions: [{type: Ready, status: 'False'}]}";
    table(
        judged,
        [
            (gone(&named(SERVICE, "shop-bootstrap")), "Missing: DoesNotExist"),
            (gone(&named(CONFIG_MAP, "shop-init")), "Missing? MayBeForSetUp"),
            (gone(budget), "Missing: DoesNotExist"),
            (gone(budget).resource("status", unready), "Missing? MayFollowHealth"),
            (
                gone(POD).child(&POD.replace("shop-0", "shop-4")),
                "Missing? MayBeReplaced",
            ),
            (gone(&POD.replace("shop-0", "shop-x7k2q")), "Missing? NameMadeUp"),
            (
                gone(&POD.replace("shop-0", "shop-x7k2q")).child(&POD.replace("shop-0", "shop-9zzbc")),
                "",
            ),
        ],
    );
    table(evidence, [(gone(&POD.replace("shop-0", "shop-x7k2q")), "TwinHasOne")]);
}

#[test]
fn a_repair_takes_nothing_that_is_secret_or_made_up() {
    let gone = |child: &str| live(CONFIG_MAP).twin(&built(CONFIG_MAP).child(child));
    let old_image = DEPLOYMENT.replace("1.0", "0.9");
    let set_up = |workers: u8| config("a", &format!("initial_nodes = a\nworkers = {workers}"));
    table(
        fixes,
        [
            (gone(SERVICE), "Create"),
            (gone(&marked(SERVICE, "annotations", "{checksum: 1a}")), "Create"),
            (gone(SECRET), "HasGaps"),
            (gone(&heap("10.9.9.9")), "HasGaps"),
            (edited(&old_image).twin(&built(DEPLOYMENT)), "InPlace"),
            (
                edited(&config("a", "x\nworkers = 4")).twin(&built(&config("a", "x\nworkers = 8"))),
                "InPlace",
            ),
            (
                edited(&config("a", "x\nworkers = 4")).twin(&built(&config("a", "workers = 8"))),
                "InPlace if named: Unexplained",
            ),
            (
                edited(&heap("768m")).twin(&built(&heap("1536m"))),
                "InPlace if named: Unexplained",
            ),
            (
                edited(&heap("768m")).twin(&built(DEPLOYMENT)),
                "InPlace if named: Unexplained",
            ),
            (
                live(&heap("1536m"))
                    .write(PERSON, ENV, "~")
                    .twin(&built(&heap("1536m"))),
                "InPlace if named: Unexplained",
            ),
            (
                edited(&old_image)
                    .resource("status.phase", "Failed")
                    .twin(&built(DEPLOYMENT)),
                "InPlace if named: OperatorNotIdle",
            ),
            (
                edited(&old_image)
                    .child(&named(DEPLOYMENT, "shop-b"))
                    .twin(&built(DEPLOYMENT).child(&named(DEPLOYMENT, "shop-b"))),
                "InPlace if named: StagedRollout",
            ),
            (
                edited(&config("a", "secs = 60")).twin(&built(&config("a", "secs = 90"))),
                "",
            ),
            (
                edited(&config("a", "secs = 60"))
                    .twin(&built(&config("a", "secs = 90")))
                    .confirm("ConfigMap:data.a"),
                "InPlace if named: Unexplained",
            ),
            (edited(&set_up(4)).twin(&built(&set_up(8))), "InPlace if named: Guess"),
            (edited(&POD.replace("1.0", "0.9")).twin(&built(POD)), "Stated"),
        ],
    );
    let refusal = format!(
        "{:?}",
        edited(&POD.replace("1.0", "0.9")).twin(&built(POD)).assess().decisions[0].fix
    );
    assert!(refusal.contains("OperatorManagesPod"));
    let mixed =
        edited(&config("a", "peer = 10.0.0.1\nworkers = 4")).twin(&built(&config("a", "peer = 10.9.9.9\nworkers = 8")));
    assert_eq!(
        mixed.assess().decisions[0].remedy.difference().unwrap().desired,
        Some("peer = 10.0.0.1\nworkers = 8".into())
    );
}

#[test]
fn a_resource_is_in_sync_only_if_the_twin_has_every_child() {
    let summary = |world: &World| format!("{} {}", state(world), notes(world));
    table(
        summary,
        [
            (live(DEPLOYMENT).twin(&built(DEPLOYMENT)), "InSync "),
            (
                live(DEPLOYMENT).twin(&built(DEPLOYMENT).resource("spec.paused", "false")),
                "InSync ",
            ),
            (
                live(DEPLOYMENT)
                    .resource("metadata.annotations", "{a.io/pause-reconcile: 'true'}")
                    .twin(&built(DEPLOYMENT)),
                "Held ResourceHeld",
            ),
            (
                live(DEPLOYMENT).child(CONFIG_MAP).twin(&built(DEPLOYMENT)),
                "Unverified TwinLacks",
            ),
            (
                live(DEPLOYMENT).twin(&built(DEPLOYMENT).deleted()),
                "Unverified TwinIsEmpty",
            ),
            (
                live(DEPLOYMENT).twin(&built(DEPLOYMENT).resource("metadata.name", "other")),
                "Unverified NotInTwin",
            ),
        ],
    );
}

#[test]
fn a_twin_of_another_spec_is_only_a_preview() {
    let next = built(&heap("3072m")).child(SERVICE).resource("spec.memory", "4096");
    let assessment = live(&heap("1536m")).twin(&next).assess();
    let preview = assessment.checked.verdict.preview.as_ref().unwrap();
    let causes: Vec<String> = preview.effects.iter().map(|effect| name(&effect.cause)).collect();
    assert_eq!(
        (preview.changes.len(), causes.join(" ").as_str()),
        (1, "OperatorDiffers WouldBeCreated")
    );
    assert!(!assessment.has_drift() && assessment.checked.verdict.suspicions.is_empty());
}

#[test]
fn a_twin_hides_nothing_and_nothing_hides_a_twin() {
    let twin = built(&heap("1536m"));
    let saved = live(&heap("768m")).resource("spec.memory", "1024").saved();
    let role = marked(SERVICE, "labels", "{role: web}");
    table(
        findings,
        [
            (
                saved.write_resource(PERSON, "spec.memory", "2048").twin(&twin),
                "Changed: OperatorDiffers",
            ),
            (
                live(&role)
                    .saved()
                    .write(PERSON, "metadata.labels.role", "~")
                    .twin(&built(&role)),
                "Changed: Absent",
            ),
            (
                live(&heap("1536m")).saved().write(CONTROLLER, HEAP, "1m").twin(&twin),
                "Changed: ChangedByController",
            ),
        ],
    );
}

#[test]
fn a_twin_claims_less_where_it_or_the_live_operator_has_not_finished() {
    let old_image = DEPLOYMENT.replace("1.0", "0.9");
    let twin = built(DEPLOYMENT);
    let file = |text: &str| config("a", text);
    let unfinished = |child: &str| built(child).resource("status.phase", "InProgress");
    let rule = "apiGroups: [example.com], resources: [sites/status], verbs: [update]";
    let by_operator = |image: &str| {
        edited(&old_image)
            .operator(rule, &DEPLOYMENT.replace("shop:1.0", "op:2"))
            .twin(&twin)
            .built_by(image)
    };
    table(
        judged,
        [
            (
                edited(&old_image).resource("status.phase", "Upgrading").twin(&twin),
                "Changed? Weak",
            ),
            (edited(&old_image).twin(&unfinished(DEPLOYMENT)), "Changed: NotFollowed"),
            (
                edited(&file("hosts = a\nworkers = 4")).twin(&unfinished(&file("workers = 8"))),
                "Changed? TwinUnfinished",
            ),
            (by_operator("op:2"), "Changed: NotFollowed"),
        ],
    );
    let doubt = |world: &World| format!("{:?}", world.assess().checked.verdict.suspicions[0].doubt);
    assert!(doubt(&edited(&old_image).resource("status.phase", "Upgrading").twin(&twin)).contains("LiveAtWork"));
    let other_release = edited(&heap("768m"))
        .operator(rule, &DEPLOYMENT.replace("shop:1.0", "op:2"))
        .twin(&built(&heap("1536m")))
        .built_by("op:1");
    assert!(doubt(&other_release).contains("OtherRelease") && findings(&other_release).is_empty());
}

#[test]
fn what_no_pod_uses_is_the_operators_own_state() {
    let mounting = DEPLOYMENT.replace(
        "containers:",
        "volumes: [{name: a, configMap: {name: shop}}], containers:",
    );
    let pair = |pods: &str| {
        edited(pods)
            .child(&config("a", "workers = 4"))
            .twin(&built(pods).child(&config("a", "workers = 8")))
    };
    table(
        judged,
        [
            (pair(&mounting), "Changed: NotFollowed"),
            (pair(DEPLOYMENT), "OwnState"),
            (
                pair(DEPLOYMENT).write(PERSON, "data.a", "mine"),
                "Changed: ChangedByHand",
            ),
            (pair(DEPLOYMENT).deleted(), "Missing? OwnState"),
        ],
    );
}

#[test]
fn a_child_with_a_uid_or_a_hash_in_its_name_is_paired() {
    let pair = |child: &str, live: &str, twin: &str| {
        edited(SERVICE)
            .child(&named(child, live))
            .twin(&built(SERVICE).child(&named(child, twin)))
    };
    let uid = |start: &str| format!("shop-{start}-0b1d-4c55-9a0e-6d7f8e9a0b1c-reader");
    table(
        state,
        [
            (pair(BINDING, &uid("3f2a9c1e"), &uid("77aa9c1e")), "InSync"),
            (pair(CONFIG_MAP, "shop-7f2bd5c8-check", "shop-9e41aa07-check"), "InSync"),
            (pair(CONFIG_MAP, "shop-7f2bd5c8", "shop-9e41aa07"), "InSync"),
            (pair(CONFIG_MAP, "shop-oauth2proxy", "shop-base64config"), "Drifted"),
        ],
    );
}

#[test]
fn a_child_that_a_finished_twin_lacks_may_be_left_over() {
    let left = edited(DEPLOYMENT).child(SERVICE).twin(&built(DEPLOYMENT));
    assert_eq!(
        [judged(&left), evidence(&left)],
        ["Unexpected? MayBeKept", "FinishedTwinHasNone"]
    );
    assert_eq!(
        judged(
            &edited(DEPLOYMENT)
                .child(SERVICE)
                .twin(&built(DEPLOYMENT).resource("status.phase", "Pending"))
        ),
        ""
    );
    assert_eq!(judged(&edited(DEPLOYMENT).child(CLAIM).twin(&built(DEPLOYMENT))), "");
}

#[test]
fn any_difference_in_what_a_person_wrote_makes_a_preview() {
    let is_preview = |twin: &World| {
        edited(&heap("768m"))
            .twin(twin)
            .assess()
            .checked
            .verdict
            .preview
            .is_some()
            .to_string()
    };
    let twin = || built(&heap("1536m"));
    table(
        is_preview,
        [
            (twin(), "false"),
            (
                twin().write_resource(PERSON, "metadata.annotations.sidecar", "inject"),
                "true",
            ),
            (twin().write_resource(PERSON, "spec.tls", "{selfSigned: {}}"), "true"),
            (
                twin().write_resource(PERSON, "metadata.annotations['meta.helm.sh/release-name']", "a"),
                "false",
            ),
            (
                twin().write_resource("op/status", "status.url", "a").write_resource(
                    "op",
                    "metadata.annotations.id",
                    "7",
                ),
                "false",
            ),
        ],
    );
}

#[test]
fn a_guess_does_not_displace_what_the_twin_shows() {
    let running = |image: &str| DEPLOYMENT.replace("shop:1.0", image);
    let assessment = live(&running("shop:0.9-slim"))
        .twin(&built(&running("shop:1.0-slim")))
        .assess();
    let suspected = assessment
        .checked
        .verdict
        .suspicions
        .iter()
        .map(|suspicion| &suspicion.finding);
    let desired: Vec<_> = assessment
        .findings()
        .chain(suspected)
        .map(|finding| finding.desired.as_ref().unwrap().value())
        .collect();
    assert_eq!(desired, ["shop:1.0-slim"]);
}

#[test]
fn a_twin_says_what_it_cannot_speak_for() {
    let with_password = |world: World| world.resource("spec.password", "sesame");
    let world = with_password(live(DEPLOYMENT)).withheld_twin(&with_password(built(DEPLOYMENT)));
    assert_eq!([state(&world), notes(&world)], ["Unverified", "SpecWasReplaced"]);

    let twin = crate::twin::Twin::new(
        "twin.yaml".into(),
        world.present_store(),
        Default::default(),
        &Default::default(),
    );
    let source = super::TwinSource::new(vec![twin]);
    let unused = |id| format!("{:?}", crate::source::interface::Source::unused(&source, &[&id]));
    assert_eq!(unused(world.objects()[0].id().clone()), "[]");
    assert!(unused(crate::object::Id::new("example.com/v1", "Site", "shop", "other")).contains("FitsNothing"));
}

/// A sandbox's record that the heap took this value when each of these spec fields was changed.
fn heap_moved(fields: &[&str], value: &str) -> String {
    let moved = |field: &&str| {
        format!("{{resource: RESOURCE, object: CHILD, field: {field}, path: '{HEAP}', value: '{value}'}}")
    };
    format!("{{moves: [{}]}}", Vec::from_iter(fields.iter().map(moved)).join(", "))
}

#[test]
fn a_value_that_a_sandbox_has_seen_to_move_with_one_field_is_repaired() {
    let stale = |live: &str| edited(&heap(live)).twin(&built(&heap("-Xmx1536m -Dzone=a")));
    let by_memory = heap_moved(&["spec.memory"], "-Xmx3072m -Dzone=a");
    let by_two = heap_moved(&["spec.memory", "spec.workers"], "-Xmx3072m -Dzone=a");
    table(
        fixes,
        [
            (stale("-Xmx768m -Dzone=a"), "InPlace if named: Unexplained"),
            (stale("-Xmx768m -Dzone=a").in_sandbox(&by_memory), "InPlace"),
            (
                stale("-Xmx768m -Dzone=a").in_sandbox(&by_two),
                "InPlace if named: SeveralFields",
            ),
            (
                stale("-Xmx768m -Dzone=b").in_sandbox(&by_memory),
                "InPlace if named: Unexplained",
            ),
            (
                stale("-Xmx768m -Dzone=a -Ddebug").in_sandbox(&by_memory),
                "InPlace if named: Unexplained",
            ),
        ],
    );
}

#[test]
fn a_sandbox_that_waited_or_had_placeholders_claims_less() {
    let waited = "{waiting: [{resource: RESOURCE, reason: a pod}]}";
    let placeholders = "{withPlaceholders: [RESOURCE]}";
    let same = || live(&heap("1m")).twin(&built(&heap("1m")));
    table(
        state,
        [
            (same(), "InSync"),
            (same().in_sandbox(waited), "Unverified"),
            (same().in_sandbox(placeholders), "Unverified"),
        ],
    );
    table(
        notes,
        [
            (same().in_sandbox(waited), "OperatorWasWaiting"),
            (same().in_sandbox(placeholders), "SecretsWereReplaced"),
        ],
    );
    let old_image = DEPLOYMENT.replace("1.0", "0.9");
    table(
        judged,
        [
            (
                edited(&heap("768m"))
                    .twin(&built(&heap("1536m")))
                    .in_sandbox(placeholders),
                "Changed? MayComeFromPlaceholder",
            ),
            (
                live(SERVICE).in_sandbox(placeholders).deleted().twin(&built(SERVICE)),
                "Missing? MayComeFromPlaceholder",
            ),
            (
                edited(&old_image).twin(&built(DEPLOYMENT)).in_sandbox(placeholders),
                "Changed: NotFollowed",
            ),
        ],
    );
}

#[test]
fn a_field_that_the_twin_lacks_is_no_leftover_if_updates_add_it_or_the_operator_was_waiting() {
    let with_extra = || edited(&marked(DEPLOYMENT, "annotations", "{capacity: ''}")).twin(&built(DEPLOYMENT));
    let added = |kind: &str| format!("{{addedByUpdates: [{{kind: {kind}, path: metadata.annotations.capacity}}]}}");
    table(
        judged,
        [
            (with_extra().in_sandbox(&added("Service")), "Leftover: OperatorDiffers"),
            (with_extra().in_sandbox(&added("Deployment")), "AddedByUpdates"),
            (
                with_extra().in_sandbox("{waiting: [{resource: RESOURCE, reason: a pod}]}"),
                "Leftover? TwinUnfinished",
            ),
        ],
    );
}
