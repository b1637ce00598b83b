//! The real binary with a real container engine, on an operator of our own. It needs rootless podman, a static busybox
//! and the docker client. The tests run one at a time, since each looks at all of the engine's containers.

mod engine;
mod failures;
mod image;
mod previews;
mod safety;
mod verdicts;

use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use harness::broker::operator::{self, API_VERSION};
use harness::broker::stage::{NAMESPACE, Stage};
use libtest_mimic::{Arguments, Trial};

pub type Test = (&'static str, fn(&Stage));

#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        vec![$((stringify!($test), $test as fn(&Stage))),*]
    };
}

fn main() -> ExitCode {
    operator::run_if_asked();
    let mut arguments = Arguments::from_args();
    arguments.test_threads = Some(1);
    let stage = Arc::new(LazyLock::new(|| {
        Stage::start(env!("CARGO_BIN_EXE_kubectl-drift"))
            .unwrap_or_else(|error| panic!("cannot start a cluster: {error:#}"))
    }));
    if arguments.filter.as_deref() == Some("playground") {
        return leave_running(&stage);
    }
    let trial = |(name, body): Test| {
        let stage = stage.clone();
        Trial::test(name, move || {
            let api = &stage.plane.api;
            for earlier in api.list(API_VERSION, "Broker", NAMESPACE) {
                api.delete(&earlier, "Background");
            }
            body(&stage);
            assert_eq!(engine::containers(), "", "containers were left behind");
            assert!(
                stage.outside.accept().is_err(),
                "the operator reached a port outside the sandbox"
            );
            Ok(())
        })
    };
    let suites = [verdicts::tests(), previews::tests(), safety::tests(), failures::tests()];
    let mut trials: Vec<Trial> = suites.into_iter().flatten().map(trial).collect();
    trials.push(Trial::test("the_image_runs_as_the_cron_jobs_pod", || {
        image::runs_as_the_cron_jobs_pod();
        Ok(())
    }));
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Leaves a cluster with the operator and one Broker running, to try things by hand.
fn leave_running(stage: &Stage) -> ExitCode {
    stage.add_broker("orders", "{}");
    let home = stage.plugin.home.path().display();
    println!("export KUBECONFIG={home}/.kube/config KUBECTL_DRIFT_CONFIG={home}/config.yaml");
    println!("# Press Enter to stop the cluster.");
    drop(std::io::stdin().read_line(&mut String::new()));
    ExitCode::SUCCESS
}
