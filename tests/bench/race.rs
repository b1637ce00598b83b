//! A server, the commands that are timed against it, and the timing.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use harness::control_plane::ControlPlane;
use harness::plugin::Plugin;
use harness::{distance, proxy};
use serde_json::Value;

const USER: &str = "bench";

pub struct Bench {
    pub plane: ControlPlane,
    pub plugin: Plugin,
    /// The server's, or that of a proxy that delays it.
    url: String,
}

/// A name, the commands that run side by side, and the exit status of each.
pub type Contender<'a> = (&'a str, &'a dyn Fn() -> Vec<Command>, i32);

impl Bench {
    pub fn start(crds: &[Value], round_trip: Duration) -> anyhow::Result<Self> {
        let plane = ControlPlane::without_controllers(crds)?;
        let plugin = Plugin::chosen_or(env!("CARGO_BIN_EXE_kubectl-drift"));
        let url = if round_trip.is_zero() {
            plane.api.url.clone()
        } else {
            distance::delay(&plane.api.url, round_trip).0
        };
        plugin.set_kubeconfig(&plane.kubeconfig(&url, "team-0", None));
        plugin.write(
            "audited",
            plane
                .kubeconfig(&plane.api.url, "team-0", Some((USER, "system:masters")))
                .to_string(),
        );
        Ok(Self { plane, plugin, url })
    }

    pub fn kubectl(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.plane.binaries.join("kubectl"));
        command
            .args(arguments.split(' '))
            .current_dir(self.plugin.home.path())
            .env_clear();
        command
            .env("HOME", self.plugin.home.path())
            .env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    /// A file of curl's options for these paths, each with its Accept header.
    fn write_curl_options(&self, file: &str, lists: &BTreeSet<(String, String)>) {
        let kubeconfig = self.plane.kubeconfig("", "", None);
        let token = harness::text(&kubeconfig["users"][0]["user"]["token"]);
        let options = |(path, accept): &(String, String)| {
            format!(
                "fail\ninsecure\nnoproxy = *\noauth2-bearer = {token}\nheader = \"Accept: {accept}\"\nurl = \"{}{path}\"\n",
                self.url
            )
        };
        self.plugin
            .write(file, lists.iter().map(options).collect::<Vec<_>>().join("next\n"));
    }

    /// Gives a command that downloads these lists side by side.
    pub fn curl(&self, file: &str, lists: &BTreeSet<(String, String)>) -> impl Fn() -> Command + use<> {
        self.write_curl_options(file, lists);
        let file = self.plugin.home.path().join(file);
        move || {
            let mut command = Command::new("curl");
            command
                .args(["--silent", "--parallel", "--parallel-max", "100", "--config"])
                .arg(&file);
            command
        }
    }

    /// The lists that a run asks for, unpaged, each with its Accept header.
    pub fn lists_of(&self, arguments: &str) -> BTreeSet<(String, String)> {
        let lists = Arc::new(Mutex::new(BTreeSet::new()));
        let seen = lists.clone();
        let recorder = proxy::start(&self.plane, move |request, forward| {
            if let Some(path) = request.path.strip_suffix("limit=2000") {
                let accept = request
                    .headers
                    .iter()
                    .find(|(name, _)| name == "accept")
                    .map(|(_, value)| value.clone());
                seen.lock()
                    .unwrap()
                    .insert((path.trim_end_matches(['?', '&']).to_owned(), accept.unwrap_or_default()));
            }
            forward()
        });
        self.plugin
            .run(&format!("{arguments} --exit-zero --server {}", recorder.url))
            .exits(0);
        lists.lock().unwrap().clone()
    }

    /// Runs the contenders in turn, round after round, and prints a row for each.
    pub fn race(&self, size: usize, rounds: usize, contenders: &[Contender]) {
        let mut results = vec![Vec::new(); contenders.len()];
        let mut order: Vec<usize> = (0..contenders.len()).collect();
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..rounds {
            // In a fixed order, the server's garbage collection can fall on the same contender in every round.
            random.shuffle(&mut order);
            for &index in &order {
                let (_, commands, status) = contenders[index];
                results[index].push(measure(commands(), status));
            }
        }
        for ((name, commands, _), mut results) in contenders.iter().zip(results) {
            results.sort();
            let seconds = |index: usize| format!("{:.3} s", results[index].0.as_secs_f64());
            let mean = results.iter().map(|(time, _)| time.as_secs_f64()).sum::<f64>() / rounds as f64;
            let peak = results.iter().map(|(_, bytes)| bytes >> 20).max().unwrap_or(0);
            let requests = if name.starts_with("show") {
                self.requests(commands()).to_string()
            } else {
                String::new()
            };
            println!(
                "| {size} | {name} | {mean:.3} s | {} | {} | {} | {peak} MiB | {requests} |",
                seconds(rounds / 2),
                seconds(0),
                seconds(rounds - 1)
            );
        }
    }

    /// Counted from the audit log, in a run of its own.
    fn requests(&self, mut commands: Vec<Command>) -> usize {
        let before = self.plane.audit(USER).len();
        commands[0]
            .args(["--kubeconfig", "audited"])
            .output()
            .expect("the plugin runs");
        self.plane.audit(USER).len() - before
    }
}

/// The time until all have ended, and the largest resident size.
fn measure(commands: Vec<Command>, status: i32) -> (Duration, u64) {
    let start = Instant::now();
    let children: Vec<_> = commands.iter().map(harness::plugin::spawn_measured).collect();
    let ends: Vec<_> = children.into_iter().map(harness::plugin::peak_memory).collect();
    assert!(
        ends.iter().all(|(end, _)| *end == Some(status)),
        "a command ended with {:?}",
        ends[0].0
    );
    (start.elapsed(), ends.iter().map(|(_, bytes)| *bytes).max().unwrap_or(0))
}
