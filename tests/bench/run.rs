//! `cargo bench`: seeds a real server, and times the release build beside curl and kubectl. `docs/speed.md` has the
//! method.

mod fleet;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use harness::control_plane::ControlPlane;
use harness::plugin::Plugin;
use serde_json::Value;
use wait4::Wait4;

const ROUNDS: usize = 7;
const USER: &str = "bench";
const SHOW: &str = "show sites -A --profile site.yaml";

struct Bench {
    plane: ControlPlane,
    plugin: Plugin,
}

/// A name, the commands that run side by side, and the exit status of each.
type Contender<'a> = (&'a str, &'a dyn Fn() -> Vec<Command>, i32);

fn main() -> anyhow::Result<()> {
    let bench = Bench {
        plane: ControlPlane::without_controllers(&[fleet::crd()])?,
        plugin: Plugin::new(env!("CARGO_BIN_EXE_kubectl-drift")),
    };
    bench.plugin.write("site.yaml", fleet::PROFILE);
    bench.plugin.set_kubeconfig(&bench.plane.kubeconfig(&bench.plane.api.url, "team-0", None));
    bench.plugin.write(
        "audited",
        bench.plane.kubeconfig(&bench.plane.api.url, "team-0", Some((USER, "system:masters"))).to_string(),
    );
    println!(
        "| Resources | Command | Median | Least | Most | Peak memory | Requests |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    let mut seeded = 0;
    for size in [1_000, 10_000] {
        eprintln!("seeding {size} resources");
        fleet::seed(&bench.plane.api, seeded..size);
        seeded = size;
        bench.fleet(size);
    }
    bench.rest(seeded);
    Ok(())
}

impl Bench {
    fn kubectl(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.plane.binaries.join("kubectl"));
        command.args(arguments.split(' ')).current_dir(self.plugin.home.path()).env_clear();
        command.env("HOME", self.plugin.home.path()).env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn curl(&self, path: &str) -> Command {
        let token = &self.plane.kubeconfig("", "", None)["users"][0]["user"]["token"];
        let mut command = Command::new("curl");
        command.args([
            "--silent",
            "--fail",
            "--insecure",
            "--noproxy",
            "*",
            "--oauth2-bearer",
            harness::text(token),
            &format!("{}{path}", self.plane.api.url),
        ]);
        command
    }

    fn fleet(&self, size: usize) {
        let desired: String =
            (0..size).flat_map(|number| fleet::children(number, 2)).map(|child| format!("---\n{child}\n")).collect();
        self.plugin.write("desired.yaml", desired);
        let summary = &self.plugin.run(&format!("{SHOW} -o json")).exits(1).json()["summary"];
        assert_eq!(
            (&summary["drifted"], &summary["inSync"]),
            (&Value::from(size / 100), &Value::from(size - size / 100))
        );
        let lists = || {
            ["/apis/example.com/v1/sites", "/apis/apps/v1/deployments", "/api/v1/services"]
                .map(|path| self.curl(path))
                .into()
        };
        self.race(
            size,
            ROUNDS,
            &[("curl, three lists side by side", &lists, 0), (SHOW, &|| vec![self.plugin.command(SHOW)], 1)],
        );
        self.race(
            size,
            3,
            &[
                ("kubectl get -o json", &|| vec![self.kubectl("get sites,deployments,services -A -o json")], 0),
                ("show -A", &|| vec![self.plugin.command("show -A")], 1),
            ],
        );
        let diff = || vec![self.kubectl("diff --server-side --force-conflicts --concurrency=8 -f desired.yaml")];
        self.race(size, 1, &[("kubectl diff --server-side --concurrency=8", &diff, 1)]);
    }

    fn rest(&self, size: usize) {
        let (one, get) =
            ("show site/site-3 --profile site.yaml", "get site/site-3 deployment/site-3 service/site-3 -o json");
        self.race(
            size,
            3 * ROUNDS,
            &[
                ("kubectl get, three objects", &|| vec![self.kubectl(get)], 0),
                (one, &|| vec![self.plugin.command(one)], 0),
            ],
        );
        let fix = "fix sites -A --profile site.yaml --yes --wait 0s";
        // No controller runs here, so the first Deployment is told what it would have been told at once.
        let _controller = harness::kubelet::Background::every(Duration::from_millis(50), {
            let (api, first) = (self.plane.api.clone(), fleet::children(7, 2)[0].clone());
            move || {
                drop(api.patch(
                    "controller",
                    &first,
                    "merge/status",
                    &serde_json::json!({"status": {"observedGeneration": api.get(&first)["metadata"]["generation"]}}),
                ))
            }
        });
        self.race(size, 1, &[("fix of 100 resources", &|| vec![self.plugin.command(fix)], 0)]);
        drop(_controller);
        eprintln!("installing 300 CRDs");
        let crds: Vec<Value> = (0..300)
            .map(|number| {
                harness::schemaless_crd(&format!("group{}.example.com/v1", number / 10), &format!("Kind{number}"))
            })
            .collect();
        crds.iter().for_each(|crd| drop(self.plane.api.create("installer", crd)));
        crds.iter().for_each(|crd| self.plane.api.install_crd(crd));
        let bare = "show -A --profile site.yaml";
        self.plugin.run(bare).exits(0);
        self.race(
            size,
            3,
            &[("show -A --profile site.yaml, with 300 more CRDs", &|| vec![self.plugin.command(bare)], 0)],
        );
    }

    /// Runs the contenders in turn, round after round, and prints a row for each.
    fn race(&self, size: usize, rounds: usize, contenders: &[Contender]) {
        let mut results = vec![Vec::new(); contenders.len()];
        for _ in 0..rounds {
            for ((_, commands, status), results) in contenders.iter().zip(&mut results) {
                results.push(measure(commands(), *status));
            }
        }
        for ((name, commands, _), mut results) in contenders.iter().zip(results) {
            results.sort();
            let seconds = |index: usize| format!("{:.3} s", results[index].0.as_secs_f64());
            let peak = results.iter().map(|(_, bytes)| bytes >> 20).max().unwrap_or(0);
            let requests = if name.starts_with("show") { self.requests(commands()).to_string() } else { String::new() };
            println!(
                "| {size} | {name} | {} | {} | {} | {peak} MiB | {requests} |",
                seconds(rounds / 2),
                seconds(0),
                seconds(rounds - 1)
            );
        }
    }

    /// Counted from the audit log, in a run of its own.
    fn requests(&self, mut commands: Vec<Command>) -> usize {
        let before = self.plane.audit(USER).len();
        commands[0].args(["--kubeconfig", "audited"]).output().expect("the plugin runs");
        self.plane.audit(USER).len() - before
    }
}

/// The time until all have ended, and the largest resident size.
fn measure(commands: Vec<Command>, status: i32) -> (Duration, u64) {
    let start = Instant::now();
    let spawn = |mut command: Command| {
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()))
    };
    let children: Vec<_> = commands.into_iter().map(spawn).collect();
    let ends: Vec<_> = children.into_iter().map(|child| child.wait4().expect("a child to wait for")).collect();
    assert!(ends.iter().all(|end| end.status.code() == Some(status)), "a command ended with {}", ends[0].status);
    (start.elapsed(), ends.iter().map(|end| end.rusage.maxrss).max().unwrap_or(0))
}
