//! The cluster moves between the plan and the write.

use std::sync::Mutex;
use std::time::Duration;

use harness::api::Api;
use harness::kubelet::Background;
use harness::plugin::Run;
use harness::server::Request;
use harness::{with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, IMAGE, container_patch};
use crate::world::{World, fix_command};

pub fn tests() -> Vec<crate::Test> {
    let at_both_moments = [
        ("the_child_is_deleted", Meddling::Delete),
        ("the_child_is_replaced", Meddling::Replace),
        ("a_shown_value_changes", Meddling::EditShown),
    ];
    let tests = at_both_moments.into_iter().flat_map(|(name, meddling)| {
        [
            ("after_the_plan", is_after_the_plan as Moment),
            ("as_the_write_is_sent", Request::writes),
        ]
        .map(|(when, moment)| {
            crate::test(&format!("races::{name}_{when}"), move |world| {
                meddle_with_the_child(world, meddling, moment)
            })
        })
    });
    let others = crate::tests![
        a_resource_that_changes_is_paused_or_is_replaced_is_skipped,
        an_unrelated_edit_survives,
        a_newcomer_is_not_overwritten,
        a_status_that_is_written_all_the_time_does_not_starve_it,
        two_runs_at_once_write_once,
    ];
    tests.chain(others).collect()
}

#[derive(Clone, Copy)]
enum Meddling {
    Delete,
    Replace,
    EditShown,
}

type Moment = fn(&Request) -> bool;

/// The cluster's identity is read for the journal, once the plan has been accepted.
fn is_after_the_plan(request: &Request) -> bool {
    request.path.ends_with("/namespaces/kube-system")
}

fn fix_while(world: &World, moment: Moment, meddle: impl FnOnce(&Api) + Send + 'static) -> Run {
    let api = world.api.clone();
    let meddle = Mutex::new(Some(meddle));
    let _proxy = world.intercept(move |request, forward| {
        if let Some(meddle) = meddle.lock().unwrap().take_if(|_| moment(request)) {
            meddle(&api);
        }
        forward()
    });
    world.fix("")
}

fn drifted(world: &World) -> (Value, Value) {
    let (site, [config]) = world.family([&shop::config_map()]);
    (site, world.edit(&config, "data: {colour: blue}"))
}

fn meddle_with_the_child(world: &World, meddling: Meddling, moment: Moment) {
    let (site, config) = drifted(world);
    let namesake = world.owned(&site, &with(&shop::config_map(), "data: {colour: blue}"));
    let run = fix_while(world, moment, move |api| match meddling {
        Meddling::Delete => api.delete(&namesake, "Background"),
        Meddling::Replace => {
            api.delete(&namesake, "Background");
            api.create("kubectl-edit", &namesake);
        }
        Meddling::EditShown => drop(api.patch("kubectl-edit", &namesake, "merge", &yaml("data: {colour: green}"))),
    });
    run.exits(1)
        .says("skipped")
        .says("since the plan was made")
        .never_says("To undo");
    let expected = match meddling {
        Meddling::Delete => None,
        Meddling::Replace => Some(json!("blue")),
        Meddling::EditShown => Some(json!("green")),
    };
    assert_eq!(
        world.api.find(&config).map(|now| now["data"]["colour"].clone()),
        expected
    );
}

fn a_resource_that_changes_is_paused_or_is_replaced_is_skipped(world: &World) {
    let (site, config) = drifted(world);
    for (patch, status, why) in [
        ("spec: {size: 2}", 1, "spec has changed"),
        (
            "metadata: {annotations: {crossplane.io/paused: 'true'}}",
            0,
            "it is now held",
        ),
    ] {
        let site = site.clone();
        fix_while(world, is_after_the_plan, move |api| {
            drop(api.patch("kubectl-edit", &site, "merge", &yaml(patch)))
        })
        .exits(status)
        .says(why);
        assert_eq!(world.at(&config, "/data/colour"), "blue");
    }
    world.api.delete(&site, "Background");
    harness::until("the child to be collected", || world.api.find(&config).is_none());
    let site = with(
        &world.site("shop", "{}"),
        "metadata: {uid: null, resourceVersion: null}",
    );
    let replace = move |api: &Api| {
        api.delete(&site, "Background");
        api.create("kubectl-create", &site);
    };
    fix_while(world, is_after_the_plan, replace)
        .exits(1)
        .says("the resource was deleted");
    assert_eq!(
        world.api.find(&config),
        None,
        "a child with the old owner's uid would be collected at once"
    );
}

fn an_unrelated_edit_survives(world: &World) {
    let (_, config) = drifted(world);
    let object = config.clone();
    fix_while(world, Request::writes, move |api| {
        drop(api.patch("injector", &object, "merge", &yaml("data: {extra: a}")))
    })
    .exits(0);
    assert_eq!(world.at(&config, "/data"), json!({"colour": "red", "extra": "a"}));
}

fn a_newcomer_is_not_overwritten(world: &World) {
    let newcomer = world.owned(
        &world.site("shop", "{}"),
        &with(&shop::config_map(), "data: {colour: blue}"),
    );
    world.want(&[&shop::config_map()]);
    let object = newcomer.clone();
    fix_while(world, Request::writes, move |api| drop(api.create("operator", &object)))
        .exits(1)
        .says("has taken its name");
    assert_eq!(world.at(&newcomer, "/data/colour"), "blue");
}

fn a_status_that_is_written_all_the_time_does_not_starve_it(world: &World) {
    let (site, [child]) = world.family([&shop::workload("Deployment", 0)]);
    world.edit(&child, &container_patch("image: 'shop:hotfix'"));
    let api = world.api.clone();
    let objects = [site, child.clone()];
    let mut tick = 0;
    let _writer = Background::every(Duration::from_secs(1), move || {
        tick += 1;
        objects.iter().for_each(|object| {
            drop(api.patch(
                "ticker",
                object,
                "merge/status",
                &json!({"status": {"collisionCount": tick}}),
            ))
        });
    });
    // A person who takes two seconds to read the plan.
    fix_while(world, is_after_the_plan, |_| std::thread::sleep(Duration::from_secs(2))).exits(0);
    assert_eq!(world.at(&child, IMAGE), "shop:1");
    assert!(!world.managers(&child).concat().contains("kubectl-drift"));
}

fn two_runs_at_once_write_once(world: &World) {
    let (_, [child]) = world.family([&shop::workload("Deployment", 0)]);
    world.want(&[&shop::workload("Deployment", 0), &shop::config_map()]);
    let edited = world.edit(&child, &container_patch("image: 'shop:hotfix'"));
    // Neither may write before both have planned.
    let barrier = std::sync::Barrier::new(2);
    let _proxy = world.intercept(move |request, forward| {
        is_after_the_plan(request).then(|| barrier.wait());
        forward()
    });
    let runs = [(); 2]
        .map(|()| world.plugin.spawn(&fix_command("-o json")))
        .map(|child| Run::of(child).exits(0));
    assert_eq!(
        runs.iter()
            .map(|run| run.stdout.matches("\"result\": \"done\"").count())
            .sum::<usize>(),
        2
    );
    assert_eq!(
        world.at(&child, "/metadata/generation"),
        edited["metadata"]["generation"].as_i64().unwrap() + 1
    );
    assert!(!world.managers(&child).concat().contains("kubectl-drift"));
}
