//! Nothing is left behind, and nothing gets out.

use std::io::{BufRead, BufReader};
use std::process::Child;

use harness::broker::stage::Stage;
use harness::until;

use crate::{Test, engine, tests};

pub fn tests() -> Vec<Test> {
    tests![
        after_a_kill_no_secret_is_on_disk_and_the_next_run_cleans_up,
        an_engine_that_gives_a_network_is_refused,
        nothing_starts_without_a_yes,
    ]
}

/// Starts a sandbox, and returns once its progress has reached this phrase.
fn start_until(stage: &Stage, phrase: &str) -> Child {
    let mut process = stage.command("show brokers --sandbox --yes").spawn().unwrap();
    let mut lines = BufReader::new(process.stderr.as_mut().unwrap()).lines();
    assert!(
        lines.any(|line| line.unwrap().contains(phrase)),
        "the sandbox never said {phrase:?}"
    );
    process
}

fn after_a_kill_no_secret_is_on_disk_and_the_next_run_cleans_up(stage: &Stage) {
    stage.add_broker("killed", "{}");
    let mut killed = start_until(stage, "building again");
    killed.kill().unwrap();
    killed.wait().unwrap();
    until("the containers to stop", || engine::running().is_empty());
    assert_eq!(engine::containers().lines().count(), 6);
    // The search does find what a container was given.
    assert_ne!(engine::files_holding("AGENT=agent-1"), "");
    for secret in [&stage.password, &stage.cloud_key] {
        assert_eq!(engine::files_holding(secret), "");
    }

    let mut interrupted = start_until(stage, "starting the operator");
    engine::signal(&interrupted, "INT");
    assert_eq!(interrupted.wait().unwrap().code(), Some(2));
}

fn an_engine_that_gives_a_network_is_refused(stage: &Stage) {
    stage.add_broker("exposed", "{}");
    // This engine shows the holder's tables with one more route, and starts the same containers.
    let body =
        "[ \"$1\" = run ] || exec podman \"$@\"\npodman \"$@\" | sed --unbuffered 's/^Iface.*/&\\neth0 00000000/'";
    let mut command = stage.command("show brokers --sandbox --yes");
    command.env("KUBECTL_DRIFT_ENGINE", engine::script(stage, body));
    stage
        .finish(&mut command)
        .exits(2)
        .says("not isolated")
        .never_says("starting the operator");
}

fn nothing_starts_without_a_yes(stage: &Stage) {
    stage.add_broker("unasked", "{}");
    let run = stage.run("show brokers --sandbox").exits(2);
    run.says(&stage.images.operator_by_digest)
        .says("add --yes")
        .never_says("starting the sandbox");
}
