//! A platform team's day: a fleet, several clusters, accepted drift, and a repair that asks.

use std::io::Write;
use std::process::{Command, Stdio};

use harness::plugin::Run;
use harness::{items, side_by_side, text, with};
use serde_json::Value;

use crate::shop::{config_map, container, container_patch, service, workload};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        from_200_drifted_resources_to_a_clean_night_and_one_new_drift,
        an_interactive_fix_does_just_what_was_agreed,
        what_is_accepted_on_one_cluster_or_object_is_drift_on_another,
    ]
}

fn named(object: &Value, name: &str) -> Value {
    with(object, &format!("metadata: {{name: '{name}'}}"))
}

fn what_is_accepted_on_one_cluster_or_object_is_drift_on_another(world: &World) {
    let mut other = World::alone(&[]);
    other.namespace.clone_from(&world.namespace);
    other.api.create_namespace(&other.namespace);
    let drift = |place: &World| {
        let (site, [config, service]) = place.family([&config_map(), &service()]);
        place.edit(&config, "data: {colour: blue}");
        place.api.delete(&service, "Background");
        (site, config)
    };
    let (site, config) = drift(world);
    drift(&other);
    world
        .plugin
        .run(&format!("accept sites {} --yes", crate::world::PROFILE))
        .exits(0);
    world.show("").exits(0);
    world
        .plugin
        .set_kubeconfig(&other.plane.kubeconfig(&other.api.url, &world.namespace, None));
    assert_eq!(world.show("-o json").exits(1).findings().len(), 2);
    world.show("").never_says("match nothing");

    world.connect(&world.api.url);
    world.api.delete(&config, "Background");
    world.edit(&world.child(&site, &config_map()), "data: {colour: blue}");
    assert_eq!(
        world.show("-o json").exits(1).brief(),
        ["changed ConfigMap/shop data.colour"]
    );
}

fn from_200_drifted_resources_to_a_clean_night_and_one_new_drift(_: &World) {
    let east = World::alone(&[]);
    let west = World::alone(&[]);
    let deployment = with(&workload("Deployment", 2), "spec: {strategy: {type: Recreate}}");
    let wanted = container(&deployment, "image: '${spec.image}'");
    east.want(&[
        &named(&wanted, "${metadata.name}"),
        &named(&service(), "${metadata.name}"),
    ]);
    for (world, count) in [(&east, 200), (&west, 2)] {
        side_by_side(0..count, |number| {
            let name = format!("site-{number}");
            let site = world.site(
                &name,
                if count == 200 {
                    "{image: 'shop:2'}"
                } else {
                    "{image: 'shop:1'}"
                },
            );
            world.child(&site, &named(&deployment, &name));
            if number != 150 {
                world.child(&site, &named(&service(), &name));
            }
        });
    }
    east.edit(
        &east.place(named(&service(), "site-9")),
        "metadata: {labels: {cost-centre: '7'}}",
    );
    let mut kubeconfig = east.plane.kubeconfig(&east.api.url, &east.namespace, None);
    west.plane.add_context(&mut kubeconfig, "west", &west.api.url);
    west.plane.add_context(&mut kubeconfig, "dead", "https://127.0.0.1:1");
    east.plugin.set_kubeconfig(&kubeconfig);
    east.plugin.write(
        ".config/kubectl-drift/config.yaml",
        "apiVersion: kubectl-drift/v1\nkind: Config\nprofiles: [../../site.yaml] # ours\n",
    );
    let run = |arguments: &str| Run::of(east.plugin.command(arguments).env("COLUMNS", "80").spawn().unwrap());
    let assert_fits = |screen: &str| {
        let rows: usize = screen
            .lines()
            .map(|line| line.chars().count().div_ceil(80).max(1))
            .sum();
        assert!(rows <= 40, "{screen}");
    };

    let report = run("show -A")
        .exits(1)
        .says("200 Site resources")
        .says("Not shown: 1 minor finding")
        .stdout;
    assert_fits(&report);
    assert_eq!(report.matches("kubectl drift").count(), 1, "{report}");
    assert!(
        report.contains("To repair one of them: kubectl drift fix site/site-0 -n"),
        "{report}"
    );
    assert!(
        report.starts_with(&format!("Site {}/site-150", east.namespace)),
        "{report}"
    );
    assert_eq!(run("show -A -v").stdout.matches("- shop:1").count(), 200);
    assert_eq!(run("show -A -o table").stdout.lines().count(), 201);
    let totals = "In all: 202 objects written in 200 resources, 400 pods restarted, 200 resources with downtime";
    assert_fits(
        run("fix -A --dry-run --wait 0s")
            .exits(1)
            .says(totals)
            .stdout
            .split("In all")
            .next()
            .unwrap(),
    );

    let report = run("show -A --all-contexts -o json").exits(2).json();
    let entry = |entry: &Value| {
        format!(
            "{} {} {}",
            text(&entry["name"]),
            entry["summary"]["drifted"],
            entry["error"].is_string()
        )
    };
    assert_eq!(
        items(&report["contexts"]).iter().map(entry).collect::<Vec<_>>(),
        ["dead null true", "test 200 false", "west 0 false"]
    );
    assert_eq!(report["resources"][201]["context"], "west");
    let names = run("show -A --contexts test,west -o name").stdout;
    let first = format!("site.example.com/site-0 -n {} --context test\n", east.namespace);
    assert!(names.starts_with(&first), "{names}");
    let saved = run("snapshot -A --context west").stdout;
    let since = "show -A --contexts test,west --since - -o json";
    let report = east.plugin.run_with_input(since, saved.as_bytes()).exits(1).json();
    assert_eq!(report["resources"][201]["context"], "west");

    run("accept -A --yes --reason migration")
        .exits(0)
        .says("Added 202 rules.");
    let nightly = "show -A --contexts test,west";
    assert_fits(
        &run(nightly)
            .exits(0)
            .says("202 resources: 202 in sync")
            .never_says("nothing")
            .stdout,
    );
    run("fix -A --yes --wait 0s").exits(0).says("Nothing was changed");

    east.edit(
        &east.place(named(&deployment, "site-7")),
        &container_patch("image: 'shop:debug'"),
    );
    let image = "changed Deployment/site-7 spec.template.spec.containers[name=app].image";
    assert_eq!(run(&format!("{nightly} -o json")).exits(1).brief(), [image]);
    run(nightly).says("1 rule there matches nothing").says("--context test");
}

fn an_interactive_fix_does_just_what_was_agreed(world: &World) {
    world.want(&[&named(&config_map(), "${metadata.name}")]);
    let maps = [("a", "blue"), ("b", "green"), ("c", "blue"), ("d", "grey")].map(|(name, colour)| {
        let made = world.child(&world.site(name, "{}"), &named(&config_map(), name));
        world.edit(&made, &format!("data: {{colour: {colour}}}"))
    });
    let colours = || maps.each_ref().map(|map| world.at(map, "/data/colour"));

    world.fix("--interactive").exits(2).says("cannot be used with");
    let fix = "fix sites --profile site.yaml --interactive --wait 0s";
    world.plugin.run(fix).exits(2).says("needs a terminal");
    answer(world, fix, "y\nq\ny\n")
        .exits(1)
        .says("2 resources, 0 pods restarted Repair these 2 resources (1 of 3)?")
        .never_says("(3 of 3)")
        .says("In all: 2 objects written")
        .says("you declined it");
    assert_eq!(colours(), ["red", "green", "red", "grey"]);
    answer(world, fix, "a\ny\n").exits(0).never_says("(2 of 2)?");
    assert_eq!(colours(), ["red"; 4]);

    // With no profile, the spec's value is only a guess, which needs --only.
    let other = world.another();
    let made = ["blog", "wiki"].map(|name| {
        let site = other.site(name, "{image: 'shop:1'}");
        let made = other.child(&site, &named(&workload("Deployment", 0), name));
        other.set_spec(&site, "{image: 'shop:2', resources: {limits: {memory: 2Gi}}}");
        made
    });
    let states = || {
        made.each_ref().map(|one| {
            format!(
                "{} {}",
                other.at(one, crate::shop::IMAGE),
                other.at(one, "/spec/template/spec/containers/0/resources/limits/memory")
            )
        })
    };
    let fix = "fix sites --interactive --wait 0s";
    answer(&other, fix, "n\nn\n")
        .exits(1)
        .says("patch Deployment blog")
        .says("Take care: the desired value is only a guess")
        .says("these 2 resources (2 of 2)?")
        .says("Nothing was changed.")
        .never_says("Site blog drifted");
    assert_eq!(states(), [r#""shop:1" null"#; 2]);
    // The memory limit is only suspected, so "all" does not cover it.
    answer(&other, fix, "a\ny\n").exits(0).says("leaves out 1 write");
    assert_eq!(states(), [r#""shop:2" null"#; 2]);
}

fn answer(world: &World, arguments: &str, answers: &str) -> Run {
    on_terminal(world, "", arguments, answers)
}

/// Runs the plugin on a terminal, from util-linux's `script`. `set_up` is shell text that goes before the command.
pub fn on_terminal(world: &World, set_up: &str, arguments: &str, answers: &str) -> Run {
    let mut script = Command::new("script");
    script.args([
        "--quiet",
        "--return",
        "--command",
        &format!("{set_up} '{}' {arguments}", env!("CARGO_BIN_EXE_kubectl-drift")),
        "/dev/null",
    ]);
    script
        .current_dir(world.plugin.home.path())
        .env_clear()
        .env("HOME", world.plugin.home.path())
        .env("NO_COLOR", "1");
    let mut child = script
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    Run::of(child)
}
