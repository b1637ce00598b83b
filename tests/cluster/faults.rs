//! A fault at every request of a `fix` in turn. Each run must end, tell the truth, and leave what the next can finish.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use harness::plugin::Run;
use harness::proxy::failure;
use harness::{items, text, with};
use serde_json::{Value, json};

use crate::shop::{self, container_patch};
use crate::world::{World, fix_command, uids};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    DropBefore,
    DropAfter,
    Answer(u16),
    /// The server makes the write, and its answer is lost in a 500.
    ErrorAfter,
    Hang,
    /// The request takes effect, and nothing gets through from then on.
    Outage,
    Kill,
    Interrupt,
}

pub fn tests() -> Vec<crate::Test> {
    use Fault::*;
    let faults = [
        Hang,
        Outage,
        Kill,
        Interrupt,
        DropBefore,
        DropAfter,
        ErrorAfter,
        Answer(409),
        Answer(410),
        Answer(429),
        Answer(500),
        Answer(503),
    ];
    let name = |fault: Fault| {
        format!("faults::{fault:?}_at_every_request")
            .to_lowercase()
            .replace('(', "_")
            .replace(')', "")
    };
    let sweeps = faults.map(|fault| crate::test(&name(fault), move |world| sweep(world, fault)));
    sweeps
        .into_iter()
        .chain(crate::tests![an_expired_page_token_restarts_the_list])
        .collect()
}

/// One child for each kind of write: an apply, a JSON patch, a create and a re-create.
struct Scene {
    children: [Value; 4],
    address: Value,
}

impl Scene {
    fn templates() -> [Value; 4] {
        let balanced = with(
            &shop::service(),
            "spec: {type: LoadBalancer, loadBalancerClass: example.com/new}",
        );
        [
            shop::config_map(),
            shop::workload("Deployment", 0),
            shop::secret(),
            balanced,
        ]
    }

    /// Brings the namespace into its drifted state, whatever the last run left.
    fn set(world: &World, site: &Value) -> Self {
        let [config, deployment, secret, service] = Self::templates().map(|template| world.place(template));
        world.edit(&config, "data: {colour: blue}");
        world.edit(&deployment, &container_patch("env: [{name: DEBUG, value: '1'}]"));
        world.api.delete(&secret, "Background");
        world.api.delete(&service, "Background");
        let old = world.child(site, &with(&service, "spec: {loadBalancerClass: example.com/old}"));
        Self {
            address: old["spec"]["clusterIP"].clone(),
            children: [config, deployment, secret, service],
        }
    }

    fn is_repaired(&self, world: &World, kind: &str) -> bool {
        let child = self.children.iter().find(|child| child["kind"] == kind).unwrap();
        world.api.find(child).is_some_and(|live| match kind {
            "ConfigMap" => live["data"]["colour"] == "red",
            "Deployment" => !live["spec"].to_string().contains("DEBUG"),
            "Service" => {
                live["spec"]["loadBalancerClass"] == "example.com/new" && live["spec"]["clusterIP"] == self.address
            }
            _ => live["data"]["phrase"] == "Zmlyc3Q=",
        })
    }

    fn is_finished(&self, world: &World) -> bool {
        self.children.iter().all(|child| {
            self.is_repaired(world, text(&child["kind"]))
                && !world
                    .managers(child)
                    .iter()
                    .any(|manager| manager.starts_with("kubectl-drift"))
        })
    }

    fn check_truth(&self, world: &World, run: &Run, label: &str) {
        let report: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
        for step in items(&report["steps"])
            .iter()
            .filter(|step| step["result"] != "unknown")
        {
            let is_repaired = self.is_repaired(world, text(&step["object"]["kind"]));
            assert_eq!(step["result"] == "done", is_repaired, "{label}: {step}\n{}", run.stderr);
        }
        if report.is_null() && run.status.is_some() {
            assert!(
                self.children
                    .iter()
                    .all(|child| !self.is_repaired(world, text(&child["kind"]))),
                "{label}: it wrote, and gave no report\n{}",
                run.stderr
            );
        }
        assert!(
            run.status != Some(0) || self.is_finished(world),
            "{label}: it exited with 0\n{}",
            run.all()
        );
    }
}

/// The search for children lists each kind's metadata, and treats every kind alike.
fn is_search(request: &harness::server::Request) -> bool {
    request
        .headers
        .iter()
        .any(|(_, value)| value.contains("PartialObjectMetadataList"))
        && !request.path.ends_with("limit=1")
}

fn sweep(world: &World, fault: Fault) {
    let (site, _) = world.family(Scene::templates().each_ref());
    // Every request is counted. Those at which this fault is no different from another are passed over.
    let applies_to = move |request: &harness::server::Request| match fault {
        _ if is_search(request) && !request.path.contains("/configmaps") => false,
        Fault::DropAfter | Fault::ErrorAfter | Fault::Kill | Fault::Interrupt => request.writes(),
        Fault::Answer(410) => request.path.contains("limit="),
        _ => true,
    };
    for position in 0.. {
        let scene = Scene::set(world, &site);
        let seen = AtomicUsize::new(0);
        let hit = Arc::new(Mutex::new(None));
        let (send_pid, pid) = mpsc::channel::<u32>();
        let pid = Mutex::new(pid);
        let victim = hit.clone();
        let _proxy = world.intercept(move |request, forward| {
            let number = applies_to(request).then(|| seen.fetch_add(1, Ordering::SeqCst));
            if number != Some(position) {
                return if fault == Fault::Outage && number > Some(position) {
                    None
                } else {
                    forward()
                };
            }
            *victim.lock().unwrap() = Some(format!("{} {}", request.method, request.path));
            let signal = |name: &str| {
                std::process::Command::new("sh")
                    .arg("-c")
                    .arg(format!("kill -{name} {}", pid.lock().unwrap().recv().unwrap()))
                    .status()
                    .unwrap()
            };
            match fault {
                Fault::DropBefore => None,
                Fault::DropAfter | Fault::Outage => forward().and(None),
                Fault::ErrorAfter => forward().map(|_| failure(500, "InternalError")),
                Fault::Answer(code) => Some(failure(code, "Fault")),
                Fault::Hang => {
                    std::thread::sleep(Duration::from_secs(600));
                    None
                }
                Fault::Kill => forward().inspect(|_| assert!(signal("KILL").success())),
                Fault::Interrupt => forward().inspect(|_| assert!(signal("INT").success())),
            }
        });
        let limits = if fault == Fault::Hang {
            "--request-timeout 1s --timeout 5s"
        } else {
            "--timeout 1s"
        };
        let child = world
            .plugin
            .spawn(&fix_command(&format!("--recreate -o json {limits}")));
        send_pid.send(child.id()).unwrap();
        let run = Run::of(child);
        let Some(request) = hit.lock().unwrap().clone() else {
            run.exits(0);
            return assert!(position >= 2, "the run made only {position} such requests");
        };
        let label = format!("{fault:?} at request {position}, {request}");
        scene.check_truth(world, &run, &label);
        assert!(
            fault != Fault::Interrupt || run.status == Some(2) || scene.is_finished(world),
            "{label}"
        );
        if run.status != Some(0) {
            world.connect(&world.api.url);
            let second = world.fix("--recreate");
            assert!(
                second.status == Some(0) && scene.is_finished(world),
                "{label}: a second fix did not finish\n{}\n{}",
                run.stderr,
                second.all()
            );
        }
    }
}

fn an_expired_page_token_restarts_the_list(world: &World) {
    let sites = ["a", "b", "c"].map(|name| world.site(name, "{}"));
    world.profile(json!({}));
    for expires in [false, true] {
        let api = world.api.clone();
        let pages = Arc::new(AtomicUsize::new(0));
        let count = pages.clone();
        let _proxy = world.intercept(move |request, forward| {
            count.fetch_add(usize::from(request.path.contains("continue=")), Ordering::SeqCst);
            match () {
                () if expires && request.path.contains("continue=") => Some(failure(410, "Expired")),
                () if request.path.contains("limit=") => Some(api.read(&request.path.replace("limit=2000", "limit=1"))),
                () => forward(),
            }
        });
        assert_eq!(
            items(&world.show("-o json").exits(0).json()["resources"]).len(),
            uids(&sites).len()
        );
        assert_eq!(pages.load(Ordering::SeqCst), if expires { 1 } else { 2 });
    }
}
