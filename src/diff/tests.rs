//! What is drift and what is not, with an exact profile, which excuses nothing.

use super::admission::{Admitted, Rewrites};
use crate::testing::samples::*;
use crate::testing::views::*;
use crate::testing::*;

fn deployment() -> World {
    World::with(DEPLOYMENT)
}

#[test]
fn another_value_is_drift_whoever_wrote_it() {
    let ordered = "[{name: A, value: a}, {name: B, value: $(A)}]";
    table(
        judged,
        [
            (deployment(), ""),
            (deployment().tie(IMAGE, "image", "shop:2.0"), "Changed: NotFollowed"),
            (deployment().want(IMAGE, "shop:2.0"), "Changed: OperatorDiffers"),
            (deployment().write(PERSON, IMAGE, "shop:2.0"), "Changed: ChangedByHand"),
            (
                deployment().write(CONTROLLER, IMAGE, "shop:2.0"),
                "Changed: ChangedByController",
            ),
            (deployment().write("", IMAGE, "shop:2.0"), "Changed: Unattributed"),
            (deployment().write(PERSON, IMAGE, "~"), "Changed: Absent"),
            (
                deployment()
                    .want(ENV, ordered)
                    .write(OPERATOR, ENV, "[{name: B, value: $(A)}, {name: A, value: a}]"),
                "Changed: Reordered",
            ),
            (
                deployment()
                    .want(ENV, "[{name: A}, {name: B}]")
                    .write(OPERATOR, ENV, "[{name: B}, {name: A}]"),
                "",
            ),
        ],
    );
}

#[test]
fn an_extra_field_is_judged_by_its_writer() {
    let add = |manager: &str| deployment().write(manager, "spec.minReadySeconds", "5");
    let stamp = "spec.template.metadata.annotations['kubectl.kubernetes.io/restartedAt']";
    table(
        judged,
        [
            (add(PERSON), "Added: AddedByHand"),
            (add(OPERATOR), "Leftover: OperatorDiffers"),
            (add(CONTROLLER), "Added? PersonOrController"),
            (add("kube-controller-manager"), "AddedByController"),
            (
                deployment().write(CONTROLLER, "metadata.labels.a", "b"),
                "AddedByController",
            ),
            (add("velero-server"), "Leftover: OperatorDiffers"),
            (
                deployment().write("velero-server", "metadata.labels.a", "b"),
                "RestoreMark",
            ),
            (add(""), "AddedByAdmission"),
            (add("").set("metadata.managedFields", "~"), "WriterUnknown"),
            (add(OPERATOR).key("partial", "true"), "NotDescribed"),
            (add(PERSON).key("partial", "true"), "Edited: WrittenByHand"),
            (deployment().write(PERSON, stamp, "now"), "KubectlStamp"),
            (World::with(WIDGET).write(OPERATOR, "spec.mode", "a"), "PossibleDefault"),
            (
                World::with(WIDGET)
                    .schema("Widget", "{type: object, x-kubernetes-preserve-unknown-fields: true}")
                    .write(OPERATOR, "spec.tls", "{}"),
                "EmptyStruct",
            ),
        ],
    );
}

#[test]
fn what_other_controllers_rightly_write_is_not_drift() {
    let scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {scaleTargetRef: {kind: Deployment, name: shop}}}";
    table(
        judged,
        [
            (
                deployment().write("autoscaler/scale", "spec.replicas", "5"),
                "ScaledByController",
            ),
            (
                deployment().write("k/scale", "spec.replicas", "5"),
                "Changed: ChangedByHand",
            ),
            (
                deployment().write("kk/scale", "spec.replicas", "5"),
                "Changed? PersonOrController",
            ),
            (
                deployment()
                    .write("", "spec.replicas", "5")
                    .forbid_reading("HorizontalPodAutoscaler"),
                "Changed? AutoscalersUnread",
            ),
            (
                World::with(POD).write("vpa/resize", "spec.containers[name=app].resources.requests.cpu", "1"),
                "ResizedByController",
            ),
            (
                deployment().write("kubectl/scale", "spec.replicas", "5"),
                "Changed: ChangedByHand",
            ),
            (
                deployment().write("", "spec.replicas", "5").object(PERSON, scaler),
                "Autoscaled",
            ),
            (World::with(SECRET).want("data.key", "''"), "GeneratedSecret"),
            (
                World::with(CONFIG_MAP)
                    .want("data.ca", "''")
                    .write(CONTROLLER, "data.ca", "pem"),
                "PlaceholderFilled",
            ),
            (
                deployment().want(ARGS, "[a]").write(CONTROLLER, ARGS, "[a, b]"),
                "Changed? PersonOrController",
            ),
            (
                deployment()
                    .want(ARGS, "[a]")
                    .write("kube-controller-manager", ARGS, "[a, b]"),
                "Appended",
            ),
            (
                deployment().want(ARGS, "[a]").write(CONTROLLER, ARGS, "[b, a]"),
                "Changed: ChangedByController",
            ),
        ],
    );
}

#[test]
fn another_spelling_is_no_difference() {
    let respelled = |child: &str, path: &str, desired: &str, live: &str| {
        World::with(child).want(path, desired).write(OPERATOR, path, live)
    };
    let service =
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: shop}, spec: {version: v1}}";
    table(
        judged,
        [
            (respelled(WIDGET, "spec.renew", "90m", "1h30m0s"), ""),
            (respelled(WIDGET, "spec.cpu", "60m", "1h"), "Changed: OperatorDiffers"),
            (
                respelled(CONFIG_MAP, "data.mode", "60s", "1m0s"),
                "Changed: OperatorDiffers",
            ),
            (
                respelled(CONFIG_MAP, "data['a.yaml']", "'{a: 1, b: 2}'", r#""b: 2\na: 1""#),
                "",
            ),
            (
                respelled(CONFIG_MAP, "data['a.conf']", "'{a: 1, b: 2}'", r#""b: 2\na: 1""#),
                "Changed: OperatorDiffers",
            ),
            (
                World::with(service).want("spec.insecureSkipTLSVerify", "false"),
                "ZeroOmitted",
            ),
        ],
    );
    assert_eq!(
        dismissed(&respelled(WIDGET, "spec.renew", "90m", "1h30m0s")),
        "OtherSpelling"
    );
}

#[test]
fn an_inferred_tie_gives_way_to_a_better_explanation() {
    let index = DEPLOYMENT.replace("{name: shop}", "{name: shop-index}");
    let overridden = World::new()
        .resource("spec.image", "shop:1.0")
        .child(&index)
        .saved()
        .resource("spec", "{image: 'shop:2.0', index: {image: 'shop:1.0'}}");
    let pinned = World::with(DEPLOYMENT)
        .profile("learnedFrom", "[shop]")
        .resource("spec.tag", "b")
        .want(IMAGE, "'shop:${spec.tag}@sha256:aa'");
    table(suspicions, [(overridden, "Changed? OtherField")]);
    table(
        judged,
        [(pinned.write(OPERATOR, IMAGE, "shop:b@sha256:bb"), "OtherDigest")],
    );
    assert_eq!(
        name(
            &deployment()
                .write(CONTROLLER, "spec.paused", "true")
                .assess()
                .checked
                .verdict
                .suspicions[0]
                .finding
                .cause
        ),
        "AddedByUnknown"
    );
}

#[test]
fn a_withheld_value_is_not_compared_and_one_that_only_looks_masked_is() {
    table(
        judged,
        [
            (World::with(SECRET).in_files(), "Withheld"),
            (
                World::with(CONFIG_MAP)
                    .write(OPERATOR, "data.mode", "'*** slow ***'")
                    .in_files(),
                "Changed: OperatorDiffers",
            ),
        ],
    );
}

#[test]
fn a_rule_covers_a_field_its_inputs_or_part_of_a_list() {
    let tolerations = "spec.template.spec.tolerations";
    let tolerant = deployment()
        .want(tolerations, "[{key: a}]")
        .write(PERSON, tolerations, "[{key: a}, {key: spot}]");
    table(
        judged,
        [
            (
                deployment()
                    .write(PERSON, IMAGE, "shop:2.0")
                    .ignore("Deployment:spec.template"),
                "Rule",
            ),
            (
                deployment()
                    .write(PERSON, IMAGE, "shop:2.0")
                    .ignore("Service:spec.template"),
                "Changed: ChangedByHand",
            ),
            (
                deployment().tie(IMAGE, "image", "shop:2.0").ignore("Site:spec.image"),
                "Rule; Rule",
            ),
            (
                tolerant.clone().ignore("spec.template.spec.tolerations[key=spot]"),
                "Rule",
            ),
            (
                tolerant.ignore("spec.template.spec.tolerations[key=other]"),
                "Changed: ChangedByHand",
            ),
        ],
    );
}

#[test]
fn a_value_that_admission_would_store_again_is_not_drift() {
    let world = deployment().write(OPERATOR, IMAGE, "mirror/shop:1.0");
    let first = world.assess();
    let mut rewrites = Rewrites::default();
    let difference = first.decisions[0].remedy.difference().unwrap();
    rewrites.record(
        &Admitted::Child(world.last().id().clone()),
        difference,
        difference.live.as_ref(),
    );
    let second = world.assess_after(&rewrites, |_| {});
    assert!(!second.has_drift());
    assert_eq!(name(&second.checked.verdict.ignored[0].reason), "RewrittenByAdmission");
}

#[test]
fn what_cannot_be_compared_is_named() {
    let unchecked = |world: &World| {
        let checked = world.assess().checked;
        format!(
            "{:?} {}",
            checked.unchecked.iter().map(|entry| &entry.why).collect::<Vec<_>>(),
            checked.mistakes.len()
        )
    };
    let on_delete = World::with(&workload("StatefulSet"))
        .want("spec.updateStrategy.type", "OnDelete")
        .write(OPERATOR, "spec.updateStrategy.type", "OnDelete");
    let record = r#"'{"metadata": {"name": "shop"}, "data": {"mode": 1}}'"#;
    table(
        unchecked,
        [
            (deployment().forbid_reading("Deployment"), "[Pending] 0"),
            (deployment().forbid_reading("Deployment").ignore("Deployment:"), "[] 0"),
            (deployment().tie("spec.replicas", "size", "large"), "[] 1"),
            (on_delete.pod(POD), "[Failed(ControllerIsBehind)] 0"),
            (
                World::new()
                    .child(CONFIG_MAP)
                    .write(OPERATOR, "metadata.annotations['kapp.k14s.io/original']", record),
                "[Failed(RecordHasWrongType)] 0",
            ),
        ],
    );
}

#[test]
fn a_wrong_type_is_a_mistake_though_the_child_was_stored_with_it() {
    let widget = |wanted: &str| {
        let size = format!("{{type: object, properties: {{size: {{type: {wanted}}}}}}}");
        World::with(WIDGET).schema("Widget", &format!("{{type: object, properties: {{spec: {size}}}}}"))
    };
    let in_file = |mode: &str| {
        World::with(CONFIG_MAP)
            .tie("data.mode", "mode", mode)
            .set("data.mode", mode)
            .in_files()
    };
    table(
        |world: &World| world.assess().checked.mistakes.len().to_string(),
        [
            (widget("integer"), "0"),
            (widget("string"), "1"),
            (in_file("slow"), "0"),
            (in_file("7"), "1"),
        ],
    );
}

#[test]
fn only_a_field_that_the_server_would_keep_shows_that_a_value_is_a_secrets_name() {
    let shown = |path: &&str| {
        let world = World::with(SERVICE).tie(path, "jwtSecret", "open-sesame");
        world.assess().checked.masker.message("open-sesame")
    };
    table(
        shown,
        [("spec.secretName", "open-sesame"), ("status.secretName", "***")],
    );
}

#[test]
fn a_description_that_agrees_at_sight_still_has_a_normal_form() {
    let assessment = World::with(CONFIG_MAP).assess();
    assert_eq!(*assessment.checked.children[0].as_written(), yaml("data: {mode: fast}"));
}
