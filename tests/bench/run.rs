//! `cargo bench`: seeds real servers, and times the release build beside curl and kubectl. `docs/speed.md` has the
//! method.
//!
//! `cargo bench -- fleet 1000`, or `-- company 1000`, only seeds that cluster and leaves it running, for a profiler.
//! `cargo bench -- sandbox` times the sandbox, and needs rootless podman.

mod company;
mod fleet;
mod race;
mod sandbox;

use std::time::Duration;

use serde_json::Value;

use self::race::Bench;

const SIZES: [usize; 2] = [1_000, 10_000];
const ROUNDS: usize = 15;
/// For commands that take a fraction of a second.
const MANY_ROUNDS: usize = 61;
/// The server collects its garbage in about half the runs on the small fleet, and those take half as long again.
const SMALL_FLEET_ROUNDS: usize = 501;
const SHOW: &str = "show sites -A --profile site.yaml";
const IDLE_CRDS: usize = 300;

fn main() -> anyhow::Result<()> {
    harness::broker::operator::run_if_asked();
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if arguments == ["sandbox"] {
        return sandbox::time();
    }
    if let [name, size] = arguments.as_slice() {
        return leave_running(name, size.parse()?);
    }
    println!("| Resources | Command | Mean | Median | Least | Most | Peak memory | Requests |");
    let bench = start_fleet()?;
    let mut seeded = 0;
    for size in SIZES {
        eprintln!("seeding a fleet of {size}");
        fleet::seed(&bench.plane.api, std::mem::replace(&mut seeded, size)..size);
        time_fleet(&bench, size);
    }
    time_single_resource_and_fix(&bench, seeded);
    drop(bench);

    let bench = start_company()?;
    let mut seeded = 0;
    for size in SIZES {
        eprintln!("seeding a company of {size}");
        company::seed(&bench.plane.api, std::mem::replace(&mut seeded, size)..size);
        time_company(&bench, size);
    }
    Ok(())
}

fn start_fleet() -> anyhow::Result<Bench> {
    let bench = Bench::start(&[fleet::crd()], Duration::ZERO)?;
    bench.plugin.write("site.yaml", fleet::PROFILE);
    Ok(bench)
}

fn start_company() -> anyhow::Result<Bench> {
    let bench = Bench::start(&company::crds(), Duration::from_millis(50))?;
    bench.plane.api.install_idle_crds(IDLE_CRDS);
    bench
        .plane
        .api
        .install_operator("data-operator", company::OPERATOR_RULES);
    Ok(bench)
}

fn leave_running(name: &str, size: usize) -> anyhow::Result<()> {
    let (bench, seed): (_, fn(_, _)) = match name {
        "fleet" => (start_fleet()?, fleet::seed),
        "company" => (start_company()?, company::seed),
        _ => anyhow::bail!("the clusters are fleet and company"),
    };
    seed(&bench.plane.api, 0..size);
    drop(bench.curl("curl.txt", &bench.lists_of("show -A")));
    println!(
        "export HOME={}  # it has the kubeconfig, and curl.txt with the lists of show -A",
        bench.plugin.home.path().display()
    );
    println!("# Press Enter to stop the cluster.");
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

fn time_fleet(bench: &Bench, size: usize) {
    let summary = &bench.plugin.run(&format!("{SHOW} -o json")).exits(1).json()["summary"];
    assert_eq!(
        (&summary["drifted"], &summary["inSync"]),
        (&Value::from(size / 100), &Value::from(size - size / 100))
    );
    let paths = [
        "/apis/example.com/v1/sites",
        "/apis/apps/v1/deployments",
        "/api/v1/services",
    ];
    let curl = bench.curl(
        "three.txt",
        &paths.map(|path| (path.into(), "application/json".into())).into(),
    );
    let all_lists = bench.curl("same.txt", &bench.lists_of(SHOW));
    let rounds = if size == SIZES[0] {
        SMALL_FLEET_ROUNDS
    } else {
        2 * ROUNDS + 1
    };
    bench.race(
        size,
        rounds,
        &[
            ("curl, three lists side by side", &|| vec![curl()], 0),
            ("curl, the same lists", &|| vec![all_lists()], 0),
            (SHOW, &|| vec![bench.plugin.command(SHOW)], 1),
            // With no profile, an image that differs from a spec that was never edited is only suspected.
            ("show -A", &|| vec![bench.plugin.command("show -A")], 0),
        ],
    );
    bench.race(
        size,
        1,
        &[(
            "kubectl get -o json",
            &|| vec![bench.kubectl("get sites,deployments,services -A -o json")],
            0,
        )],
    );
    // For the larger fleet it would take as long as all the rest.
    if size == SIZES[0] {
        let desired = (0..size)
            .flat_map(|number| fleet::children(number, 2))
            .map(|child| format!("---\n{child}\n"));
        bench.plugin.write("desired.yaml", desired.collect::<String>());
        let diff = || vec![bench.kubectl("diff --server-side --force-conflicts --concurrency=8 -f desired.yaml")];
        bench.race(size, 1, &[("kubectl diff --server-side --concurrency=8", &diff, 1)]);
    }
}

fn time_single_resource_and_fix(bench: &Bench, size: usize) {
    let one = "show site/site-3 --profile site.yaml";
    let get = "get site/site-3 deployment/site-3 service/site-3 -o json";
    bench.race(
        size,
        MANY_ROUNDS,
        &[
            ("kubectl get, three objects", &|| vec![bench.kubectl(get)], 0),
            (one, &|| vec![bench.plugin.command(one)], 0),
        ],
    );
    let fix = "fix sites -A --profile site.yaml --yes --wait 0s";
    // No controller runs here, so the first Deployment is told what it would have been told at once.
    let _controller = harness::kubelet::Background::every(Duration::from_millis(50), {
        let api = bench.plane.api.clone();
        let first = fleet::children(7, 2)[0].clone();
        move || {
            let status =
                serde_json::json!({"status": {"observedGeneration": api.get(&first)["metadata"]["generation"]}});
            api.patch("controller", &first, "merge/status", &status);
        }
    });
    bench.race(
        size,
        1,
        &[("fix of 100 resources", &|| vec![bench.plugin.command(fix)], 0)],
    );
}

fn time_company(bench: &Bench, size: usize) {
    let summary = &bench.plugin.run("show -A -o json").exits(1).json()["summary"];
    assert_eq!(
        (&summary["resources"], &summary["drifted"]),
        (&Value::from(size), &Value::from(size / 100))
    );
    let curl = bench.curl("same.txt", &bench.lists_of("show -A"));
    let rounds = if size == SIZES[0] { MANY_ROUNDS } else { ROUNDS };
    bench.race(
        size,
        rounds,
        &[
            ("curl, the same lists", &|| vec![curl()], 0),
            ("show -A", &|| vec![bench.plugin.command("show -A")], 1),
        ],
    );
    let one = "show database/app-3";
    bench.race(size, ROUNDS, &[(one, &|| vec![bench.plugin.command(one)], 0)]);
}
