//! Each rule of the first look, on operators that are made up for it.

use crate::testing::samples::*;
use crate::testing::views::*;
use crate::testing::*;

const INGRESS: &str = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {}}";
const CRON_JOB: &str = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: shop}, spec: {schedule: '0 1 * * *', \
    jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: 'shop:1.0'}]}}}}}}";
const LAST_APPLIED: &str = "metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']";

/// Each finding and suspicion, with its evidence.
fn seen(world: &World) -> String {
    let judged = [findings(world), suspicions(world)].concat();
    let evidence = evidence(world);
    if evidence.is_empty() {
        judged
    } else {
        format!("{judged} by {evidence}")
    }
}

fn with_spec(world: World, spec: &str) -> World {
    world.write_resource(PERSON, "spec", spec)
}

fn asking(spec: &str) -> World {
    with_spec(World::new().child(DEPLOYMENT), spec)
}

/// The Deployment, with a ConfigMap mounted.
fn mounting(source: &str) -> String {
    let volumes = format!("volumes: [{{name: conf, configMap: {{{source}}}}}], containers:");
    DEPLOYMENT
        .replace("containers:", &volumes)
        .replace("image:", "volumeMounts: [{name: conf, mountPath: /c}], image:")
}

fn named(child: &str, name: &str) -> String {
    child
        .replacen("name: shop", &format!("name: {name}"), 1)
        .replace("app: shop", &format!("app: {name}"))
}

#[test]
fn an_image_is_paired_by_its_repository() {
    table(
        seen,
        [
            (asking("{image: 'shop:1.0'}"), ""),
            (asking("{image: 'shop:2.0'}"), "Changed: NotFollowed by SameRepository"),
            (
                asking("{image: {repository: shop, tag: '2.0'}}"),
                "Changed: NotFollowed by SameRepository",
            ),
            (asking("{image: 'store:1.0'}"), "Changed? MayBeMeant by ImageNotRun"),
            (asking("{version: '1.1'}"), "Changed? MayBeMeant by VersionNotRun"),
            (
                asking("{image: 'shop:1.0'}").write(OPERATOR, IMAGE, "mirror.example/shop:1.0-alpine"),
                "",
            ),
            (
                asking("{image: 'shop:2.0'}").write(CONTROLLER, IMAGE, "shop:1.5"),
                "Changed? MayManageIt by SameRepository",
            ),
            (
                asking("{image: 'shop:2.0'}").resource("status.phase", "Upgrading"),
                "Changed? StillAtWork by SameRepository",
            ),
            (asking("{image: 'shop:2.0', paused: true}"), ""),
            (asking("{image: 'shop:stable'}"), ""),
            (
                asking("{engine: {image: 'shop:2.0'}}"),
                "Changed? MayBeMeant by SameImageName",
            ),
            (asking("{version: '1.0', backup: {image: 'shop:2.0'}}"), ""),
            (asking("{version: '2'}"), ""),
            (
                asking("{sidecars: [{name: proxy, image: 'proxy:1'}]}"),
                "Changed? MayBeMeant by ImageNotRun",
            ),
        ],
    );
}

#[test]
fn a_field_is_paired_by_its_shape_and_its_section() {
    let two = |spec| {
        with_spec(
            World::new()
                .child(&named(DEPLOYMENT, "shop-web"))
                .child(&named(DEPLOYMENT, "shop-index")),
            spec,
        )
    };
    let selector = "spec.template.spec.nodeSelector";
    let members = World::new()
        .child(&named(POD, "shop").replace("shop-0", "shop-1"))
        .child(POD);
    table(
        seen,
        [
            (asking("{replicas: 2}"), ""),
            (asking("{replicas: 3}"), "Changed? MayBeMeant by SameShape"),
            (
                asking("{nodeSelector: {disk: fast}}"),
                "Changed? MayBeMeant by SameShape",
            ),
            (asking("{nodeSelector: [fast]}"), ""),
            (asking("{backup: {enabled: false, nodeSelector: {disk: fast}}}"), ""),
            (
                two("{index: {nodeSelector: {disk: fast}}}").write(OPERATOR, selector, "{disk: fast}"),
                "",
            ),
            (
                two("{web: {nodeSelector: {disk: fast}}}").write(OPERATOR, selector, "{disk: fast}"),
                "Changed? MayBeMeant by SameShape",
            ),
            (
                asking("{engine: {image: 'shop:1.0', nodeSelector: {disk: fast}}}"),
                "Changed? MayBeMeant by SameShape",
            ),
            (asking("{engine: {replicas: 2, nodeSelector: {disk: fast}}}"), ""),
            (
                two("{pools: [{role: web, nodeSelector: {disk: fast}}, {role: index}]}"),
                "Changed? MayBeMeant by SameShape",
            ),
            (two("{pools: [{nodeSelector: {disk: fast}}, {}]}"), ""),
            (
                asking("{priorityClassName: high, override: {priorityClassName: low}}")
                    .write(OPERATOR, "spec.template.spec.priorityClassName", "low")
                    .write_resource(PERSON, "spec.note", "x"),
                "",
            ),
            (asking("{storage: {count: 3}}"), ""),
            (asking("{numberOfInstances: 3}"), "Changed? MayBeMeant by SameShape"),
            (asking("{memory: 512m}"), ""),
            (
                with_spec(
                    World::new()
                        .child(&named(DEPLOYMENT, "shop-server"))
                        .child(&named(DEPLOYMENT, "shop-repo-server")),
                    "{server: {replicas: 2}, repo: {replicas: 4}}",
                ),
                "Changed? MayBeMeant by SameShape",
            ),
            (
                asking("{deployment: {template: {metadata: {labels: {app: shop}}}}}"),
                "",
            ),
            (
                with_spec(
                    members.write(OPERATOR, "spec.priorityClassName", "high"),
                    "{priorityClassName: high}",
                ),
                "Changed? MayBeMeant by PeersFollowed",
            ),
            (
                with_spec(World::new().child(CLAIM), "{storage: {size: 5Gi}}"),
                "Changed? MayBeMeant by SameShape",
            ),
        ],
    );
}

#[test]
fn a_bare_mismatch_counts_only_if_the_operator_may_not_have_seen_the_spec() {
    let unchanged = |spec| {
        World::new()
            .child(DEPLOYMENT)
            .resource("spec", spec)
            .resource("metadata.generation", "1")
    };
    let rewritten = |spec| asking(spec).write(OPERATOR, "spec.minReadySeconds", "5");
    let claim = with_spec(
        World::new().child(&CLAIM.replace("spec: {", "spec: {storageClassName: slow, ")),
        "{storageClass: fast}",
    );
    table(
        |world| format!("{}{}", seen(world), dismissed(world)),
        [
            (unchanged("{replicas: 3}"), "SpecNeverChanged"),
            (rewritten("{replicas: 3}"), "WrittenSinceEdit"),
            (
                asking("{replicas: 3}").resource("status.phase", "Upgrading"),
                "StillAtWork",
            ),
            (
                asking("{replicas: 3}").write(OPERATOR, "spec.replicas", "0"),
                "ShutDown",
            ),
            (
                unchanged("{image: 'shop:2.0'}"),
                "Changed? MayBeMeant by SameRepository",
            ),
            (
                rewritten("{image: 'shop:2.0'}"),
                "Changed: NotFollowed by SameRepository",
            ),
            (
                claim.write(OPERATOR, "metadata.labels.tier", "db"),
                "Changed? MayBeMeant by SameShape",
            ),
        ],
    );

    let known = World::new()
        .child(DEPLOYMENT)
        .write_resource(PERSON, "spec.replicas", "3")
        .saved();
    assert_eq!([seen(&known), dismissed(&known)], ["", "SettledByOtherSource"]);
}

#[test]
fn a_schedule_is_compared_whole() {
    let scheduled = |spec| with_spec(World::new().child(&CRON_JOB.replace("'0 1", "'CRON_TZ=UTC 30 1")), spec);
    table(
        seen,
        [
            (scheduled("{backup: {schedule: '30 1 * * *'}}"), ""),
            (
                scheduled("{backup: {schedule: '0 1 * * *'}}"),
                "Changed? MayBeMeant by SameShape",
            ),
            (scheduled("{full: '0 1 * * *', partial: '0 2 * * *'}"), ""),
        ],
    );
}

#[test]
fn a_file_that_is_mounted_by_sub_path_needs_a_restart() {
    let running = POD.replace(
        "spec:",
        "status: {containerStatuses: [{name: app, state: {running: {startedAt: '2020-01-01T00:00:00Z'}}}]}, spec:",
    );
    let rewritten = |mount: &str| {
        let world = World::new()
            .child(&mounting("name: shop").replace("mountPath: /c", mount))
            .pod(&running);
        with_spec(world, "{speed: slow}").child(CONFIG_MAP)
    };
    table(
        seen,
        [
            (rewritten("mountPath: /c"), ""),
            (
                rewritten("mountPath: /c, subPath: mode"),
                "StalePods? MayBeMeant by MountedBySubPath",
            ),
        ],
    );
    let stale = rewritten("mountPath: /c, subPath: mode").assess();
    assert_eq!(name(&stale.checked.verdict.suspicions[0].finding.cause), "NotRestarted");
}

#[test]
fn a_nested_resource_is_followed_down_to_its_workload() {
    let nested = with_spec(World::new().child(WIDGET).below(DEPLOYMENT), "{image: 'shop:2.0'}").assess();
    let objects: Vec<String> = nested.findings().map(|finding| finding.object.to_string()).collect();
    assert_eq!(objects, ["Deployment shop/shop"]);
}

#[test]
fn a_setting_is_found_in_config_text() {
    let with_file = |world: World| {
        world
            .child(CONFIG_MAP)
            .write(OPERATOR, "data.conf", r#""a.b=1\nc.d=2\nname=x\n""#)
    };
    let rendered = |spec| with_spec(with_file(World::new().child(&mounting("name: shop"))), spec);
    table(
        seen,
        [
            (rendered("{config: {a.b: 1, c.d: 2}}"), ""),
            (
                rendered("{config: {a.b: 5, c.d: 2}}"),
                "Changed? MayBeMeant by SettingDiffers",
            ),
            (rendered("{config: {name: other}, secretRef: {a.b: 5}}"), ""),
            (with_spec(with_file(World::new()), "{config: {a.b: 5}}"), ""),
            (rendered("{config: {a.b: 1s, c.d: 2}}"), ""),
        ],
    );
}

#[test]
fn an_earlier_value_makes_a_suspicion_a_finding() {
    let revision = "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-1, labels: {app: shop}, annotations: \
        {deployment.kubernetes.io/revision: '1'}}, spec: {template: {spec: {containers: [{name: app, image: 'store:1.0'}]}}}}";
    table(
        seen,
        [
            (
                asking("{replicas: 3}").resource(LAST_APPLIED, r#"'{"spec": {"replicas": 2}}'"#),
                "Changed: NotFollowed by HoldsEarlierValue",
            ),
            (
                asking("{image: 'store:1.0'}").pod(revision),
                "Changed: NotFollowed by RevisionHadIt",
            ),
        ],
    );
}

#[test]
fn a_value_that_a_revision_had_was_removed_whatever_the_history_of_the_spec() {
    let revision = "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-1, labels: {app: shop}}, \
        spec: {template: {spec: {containers: [{name: app, env: [{name: A, value: a}]}]}}}}";
    let written_by = |manager| {
        let unchanged = World::new()
            .resource("spec.env", "[{name: A, value: a}]")
            .resource("metadata.generation", "1");
        unchanged.child(DEPLOYMENT).write(manager, ARGS, "[-v]").pod(revision)
    };
    assert_eq!(
        seen(&written_by(OPERATOR)),
        "Changed? MayBeMeant by RemovedSinceRevision"
    );
    assert_eq!(evidence(&written_by(PERSON)), "RemovedAfterOperator");
}

#[test]
fn a_helper_is_not_taken_for_the_main_container() {
    let with_helper = |helper: &str, spec| {
        let containers =
            format!("containers: [{{name: helper, image: '{helper}'}}, {{name: shop, image: 'shop:1.0'}}]");
        with_spec(
            World::new().child(&DEPLOYMENT.replace("containers: [{name: app, image: 'shop:1.0'}]", &containers)),
            spec,
        )
    };
    let paths = |world: &World| {
        world
            .assess()
            .checked
            .verdict
            .suspicions
            .iter()
            .map(|suspicion| suspicion.finding.path.to_string())
            .collect::<String>()
    };
    table(
        paths,
        [
            (
                with_helper("cache:1", "{imagePullPolicy: Never}"),
                "spec.template.spec.containers[name=shop].imagePullPolicy",
            ),
            (with_helper("shop:0.9", "{image: 'shop:1.0'}"), ""),
            (
                with_helper("busybox:1", "{store: {image: 'busybox:2', imagePullPolicy: Never}}"),
                "",
            ),
        ],
    );
}

#[test]
fn a_reference_must_lead_somewhere() {
    let volume = |source: &str| World::new().child(&mounting(source));
    let set = World::new().child(&workload("StatefulSet")).pod(POD);
    let backend = INGRESS.replace("spec: {}", "spec: {defaultBackend: {service: {name: shop}}}");
    table(
        seen,
        [
            (volume("name: shop"), "Missing: Gone by NeededByPods"),
            (volume("name: shop").child(CONFIG_MAP), ""),
            (volume("name: shop, optional: true"), ""),
            (
                World::new().child(&mounting("name: shop").replace("{name: conf, mountPath: /c}", "")),
                "",
            ),
            (asking("{}").resource("status.previousSecretName", "shop-login"), ""),
            (asking("{}").resource("status.message", "'is shop-db.shop.svc up?'"), ""),
            (
                asking("{secretName: shop-login}"),
                "Missing? MayNeverHaveExisted by NamedIn",
            ),
            (
                with_spec(World::new(), "{secretName: shop-login}").resource("status.provisioned", "false"),
                "",
            ),
            (set.clone().resource("status.pods", "[shop-0]"), ""),
            (
                set.resource("status.pods", "[shop-0, shop-b-0]"),
                "Missing? MayNeverHaveExisted by PodNamedIn",
            ),
            (volume("name: shop").in_files(), "Missing? MayBeLeftOut by NeededByPods"),
            (World::new().child(&backend), "Missing: Gone by TargetOf"),
            (
                asking("{}").resource("status.secretName", "shop-login"),
                "Missing? MayNeverHaveExisted by NamedIn",
            ),
            (
                asking("{}").write(OPERATOR, ARGS, "[--peer=shop.shop.svc]"),
                "Missing? MayNeverHaveExisted by UsedAsHost",
            ),
            (asking("{}").write(OPERATOR, ARGS, "[--login=shop-dex.shop.svc]"), ""),
            (
                World::new().child(SERVICE),
                "Missing? MayNeverHaveExisted by SelectsNothing",
            ),
            (World::new().child(SERVICE).child(DEPLOYMENT), ""),
        ],
    );
}

#[test]
fn a_child_that_the_spec_no_longer_asks_for_is_suspected() {
    let metrics = SERVICE.replacen("name: shop", "name: shop-metrics", 1);

    let with = |children: &[&str], spec| {
        with_spec(
            children.iter().fold(World::new(), |world, child| world.child(child)),
            spec,
        )
    };
    let switched_off = "Unexpected? MayBeMeant by SwitchedOff";
    table(
        seen,
        [
            (with(&[INGRESS], "{ingress: {enabled: true}}"), ""),
            (with(&[INGRESS], "{ingress: {enabled: false}}"), switched_off),
            (with(&[INGRESS], "{dashboard: {ingress: {enabled: false}}}"), ""),
            (
                with(&[&named(DEPLOYMENT, "shop-cache")], "{enableCache: false}"),
                switched_off,
            ),
            (with(&[DEPLOYMENT, &metrics], "{exporter: {enabled: false}}"), ""),
            (
                with(&[&named(DEPLOYMENT, "shop-cache-warmer")], "{enableCache: false}"),
                "",
            ),
            (with(&[&named(INGRESS, "shop-docs")], "{ingress: false}"), switched_off),
            (
                with(
                    &[&named(INGRESS, "shop-docs"), &named(INGRESS, "shop-api")],
                    "{ingress: false}",
                ),
                "",
            ),
        ],
    );
    let left = with_spec(World::new().child(INGRESS), "{ingress: {enabled: false}}").assess();
    assert_eq!(name(&left.checked.verdict.suspicions[0].finding.cause), "SeemsUnwanted");
}

#[test]
fn pods_that_nothing_is_replacing_are_stale() {
    let set = World::new()
        .child(&workload("ReplicaSet"))
        .pod(POD)
        .write(OPERATOR, "metadata.labels.tier", "web");
    let behind = World::new()
        .child(&workload("ReplicaSet"))
        .write(OPERATOR, IMAGE, "shop:2.0")
        .pod(POD);
    let behind = behind.set("metadata.creationTimestamp", "2020-01-01T00:00:00Z");
    table(
        fixes,
        [(set, ""), (behind.clone(), "RestartPods if named: PodsUndescribed")],
    );
    assert_eq!(
        suspicions(&behind.resource("status.phase", "Upgrading")),
        "StalePods? MayYetBeReplaced"
    );
}

#[test]
fn a_resource_is_judged_by_its_siblings() {
    let among = |world: World, names: &[&str]| {
        names
            .iter()
            .fold(world, |world, name| world.sibling(name, "{}", &[DEPLOYMENT, SERVICE]))
    };
    let four = ["one", "two", "three", "four"];
    let greeted_among = |own: &str, others: &[&str]| {
        let world = with_spec(World::new().child(CONFIG_MAP), &format!("{{greeting: {own}}}"));
        let add = |world: World, word: &&str| {
            world.sibling(
                word,
                &format!("{{greeting: {word}-ish}}"),
                &[&CONFIG_MAP.replace("fast", &format!("{word}-ish"))],
            )
        };
        others.iter().fold(world, add)
    };
    let greeted = |own: &str| greeted_among(own, &four);
    table(
        seen,
        [
            (among(asking("{}").child(SERVICE), &four), ""),
            (among(asking("{}"), &four), "Missing: DoesNotExist by SiblingsHaveIt"),
            (
                among(asking("{}"), &four).sibling("five", "{}", &[DEPLOYMENT]),
                "Missing: DoesNotExist by SiblingsHaveIt",
            ),
            (
                among(asking("{}"), &four[..2]),
                "Missing? FewSiblings by SiblingsHaveIt",
            ),
            (
                among(asking("{}"), &four).in_files(),
                "Missing? MayBeLeftOut by SiblingsHaveIt",
            ),
            (
                among(World::new(), &four),
                "Missing? NoChildAtAll; Missing? NoChildAtAll by SiblingsHaveIt; SiblingsHaveIt",
            ),
            (
                among(asking("{quiet: true}"), &four),
                "Missing? SpecDiffers by SiblingsHaveIt",
            ),
            (among(asking("{service: {enabled: false}}"), &four), ""),
            (greeted("fast"), ""),
            (
                greeted_among("slow", &four[..2]),
                "Changed? MayBeMeant by SiblingsAgree",
            ),
            (greeted("slow"), "Changed: NotFollowed by SiblingsCopyIt"),
        ],
    );
}

#[test]
fn a_port_that_a_person_has_renumbered_is_shown_with_the_port_of_the_spec() {
    let service = |port: usize| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: shop}}, spec: {{ports: [{{name: web, port: {port}}}]}}}}"
        )
    };
    let add = |world: World, (name, port)| world.sibling(name, &format!("{{port: {port}}}"), &[&service(port)]);
    let own = with_spec(World::new().child(&service(80)), "{port: 80}");
    let edited = own.write(PERSON, "spec.ports", "[{name: web, port: 9999}]");
    let world = [("one", 81), ("two", 82), ("three", 83)].into_iter().fold(edited, add);
    let evidence = world.assess().decisions.remove(0).finding.evidence.unwrap();
    assert_eq!(name(&evidence), "SpecAsksFor");
    assert_eq!(
        evidence.to_string(),
        "spec.port suggests that its port was 80 before the edit"
    );
}

#[test]
fn a_child_is_copied_from_siblings_only_if_every_difference_among_theirs_is_explained() {
    // Each sibling has a spec and the data of a ConfigMap. `N` is its number, and `S` its name.
    let among = |own: &str, spec: &str, data: &str| {
        let add = |world: World, (number, name): (usize, &str)| {
            let fill = |text: &str| text.replace('N', &number.to_string()).replace('S', name);
            let config = CONFIG_MAP.replace("{mode: fast}", &fill(data));
            world.sibling(name, &fill(spec), &[DEPLOYMENT, &config])
        };
        ["one", "two", "three", "four"]
            .into_iter()
            .enumerate()
            .fold(asking(own), add)
    };
    let copy = |world: &World| {
        let checked = world.assess().checked;
        let child = checked.children.iter().find(|child| child.id().is(&["ConfigMap"]));
        let data = child.map(|child| child.expected.object["data"].to_string());
        format!("{} {}", fixes(world), data.unwrap_or_else(|| notes(world)))
    };
    let none = "OnlyNameKnown ChildrenDiffer";
    let unlike = "OnlyNameKnown FieldIsUnlike";
    table(
        copy,
        [
            (among("{}", "{}", "{a: b}"), r#"Create if named: Guess {"a":"b"}"#),
            (
                among("{}", "{}", "{a: 'S.web:80/S'}"),
                r#"Create if named: Guess {"a":"shop.web:80/shop"}"#,
            ),
            (
                among("{at: p9}", "{at: pN}", "{a: pN}"),
                r#"Create if named: Guess {"a":"p9"}"#,
            ),
            (
                among("{at: p9}", "{at: pN}", "{a: b}"),
                r#"Create if named: Guess {"a":"b"}"#,
            ),
            (among("{}", "{}", "{a: hashN}"), none),
            (among("{}", "{}", "{keyN: b}"), none),
            (among("{at: p9}", "{at: pN}", "{a: 'at=pN'}"), none),
            (among("{at: p9}", "{at: p1}", "{a: p1}"), unlike),
            (
                among("{at: shop.dev}", "{at: S.prod}", "{a: 'https://S.prod/'}"),
                unlike,
            ),
            (
                among("{at: shop.prod}", "{at: S.prod}", "{a: 'https://S.prod/'}"),
                r#"Create if named: Guess {"a":"https://shop.prod/"}"#,
            ),
            (among("{size: 8}", "{size: 4}", "{heap: half}"), unlike),
            (among("{at: p8, to: p9}", "{at: pN, to: pN}", "{a: pN}"), none),
            (
                among("{}", "{}", "{a: b}").resource("status.phase", "Upgrading"),
                " Phase",
            ),
        ],
    );
}

#[test]
fn nothing_is_repaired_unless_it_is_named() {
    let revision = "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-1, labels: {app: shop}, annotations: \
        {deployment.kubernetes.io/revision: '1'}}, spec: {template: {spec: {containers: [{name: app, image: 'shop:1.0'}]}}}}";
    table(
        fixes,
        [
            (asking("{image: 'shop:2.0'}"), "InPlace if named: Guess"),
            (asking("{replicas: 3}"), ""),
            (asking("{replicas: 3}").confirm("Deployment:spec"), ""),
            (
                asking("{replicas: 3}").confirm("Deployment:spec.replicas"),
                "InPlace if named: Guess",
            ),
            (
                asking("{image: 'shop:1.0'}").write(PERSON, IMAGE, "shop:9"),
                "InPlace if named: Guess",
            ),
            (
                asking("{}").write(PERSON, IMAGE, "shop:9").pod(revision),
                "InPlace if named: FromRevision",
            ),
            (
                with_spec(World::new().child(POD), "{image: 'shop:2.0'}"),
                "OperatorsPod",
            ),
            (
                with_spec(
                    World::new().child(&workload("StatefulSet")),
                    "{podManagementPolicy: Parallel}",
                )
                .confirm("StatefulSet:spec.podManagementPolicy"),
                "TooLittleToRecreate",
            ),
        ],
    );
}

#[test]
fn a_command_is_offered_only_where_it_would_write() {
    let offered = |world: &World| {
        world.assess().checked.verdict.suspicions[0]
            .can_be_confirmed
            .to_string()
    };
    table(
        offered,
        [
            (asking("{replicas: 3}"), "true"),
            (asking("{hostNetwork: true}"), "false"),
            (with_spec(World::new().child(CLAIM), "{storage: {size: 1Gi}}"), "false"),
        ],
    );
}

#[test]
fn a_kind_with_no_children_and_no_wish_for_pods_is_childless() {
    let is_childless = |world: &World| world.assess().checked.verdict.is_childless.to_string();
    table(
        is_childless,
        [
            (with_spec(World::new(), "{interval: 30s}"), "true"),
            (with_spec(World::new(), "{image: 'shop:1.0'}"), "false"),
            (World::new().sibling("other", "{}", &[SERVICE]), "false"),
            (World::new().forbid_reading("Deployment"), "false"),
        ],
    );
}

#[test]
fn what_a_written_profile_leaves_to_the_user_is_a_note() {
    let world = World::with(&mounting("name: tls"));
    assert_eq!([seen(&world), notes(&world)], ["", "InputAbsent"]);
}
