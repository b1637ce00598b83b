//! Opt-in: installs what `krew/package` built with the real krew, which `DRIFT_TEST_KREW` names, and uses it through
//! kubectl. It also checks what `krew/describe` writes about the archive.

use std::path::Path;
use std::process::{Command, Stdio};

use harness::api::Reply;
use harness::control_plane::ControlPlane;
use harness::install::sha256;
use harness::plugin::Run;
use harness::server::Server;
use harness::{items, text, yaml};
use serde_json::Value;

#[test]
fn the_archive_installs_and_works_through_kubectl() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let home = tempfile::tempdir().unwrap();
    let krew = std::env::var("DRIFT_TEST_KREW").expect("DRIFT_TEST_KREW must name krew");
    let examples = root.join("docs/examples");
    let plane =
        ControlPlane::start(&[yaml(&std::fs::read_to_string(examples.join("site-crd.yaml")).unwrap())]).unwrap();
    let path = format!(
        "{}/.krew/bin:{}:{}",
        home.path().display(),
        plane.binaries.display(),
        std::env::var("PATH").unwrap()
    );
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&examples)
            .env_clear()
            .env("HOME", home.path())
            .env("PATH", &path);
        command
            .env("KUBECONFIG", plane.kubeconfig_path())
            .env("KREW_NO_UPGRADE_CHECK", "1");
        run_without_input(command)
    };
    let kubectl = |arguments: &str| run("kubectl", &arguments.split(' ').collect::<Vec<_>>());

    let manifest = root.join("target/krew/drift.yaml");
    let platforms = yaml(&std::fs::read_to_string(&manifest).unwrap())["spec"]["platforms"].take();
    let arch = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "amd64"
    };
    let own = items(&platforms)
        .iter()
        .find(|platform| text(&platform["uri"]).ends_with(&format!("_linux_{arch}.tar.gz")))
        .unwrap();
    run(
        &krew,
        &[
            "install",
            "--manifest",
            manifest.to_str().unwrap(),
            "--archive",
            text(&own["uri"]).trim_start_matches("file://"),
        ],
    )
    .exits(0);
    assert!(
        home.path()
            .join(format!(".krew/store/drift/v{}/LICENSE", env!("CARGO_PKG_VERSION")))
            .is_file()
    );

    kubectl("apply -f site.yaml").exits(0);
    kubectl("drift show --profile site-profile.yaml")
        .exits(1)
        .says("Deployment shop missing");
    kubectl("drift fix --profile site-profile.yaml --yes --wait 0s").exits(0);
    kubectl("drift show --profile site-profile.yaml")
        .exits(0)
        .says("in sync");
}

#[test]
fn a_published_index_lets_krew_upgrade() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let home = tempfile::tempdir().unwrap();
    let krew = std::env::var("DRIFT_TEST_KREW").expect("DRIFT_TEST_KREW must name krew");
    let run = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        command
            .args(arguments.split(' '))
            .current_dir(home.path())
            .env_clear()
            .env("HOME", home.path());
        command
            .env("PATH", std::env::var("PATH").unwrap())
            .env("KREW_NO_UPGRADE_CHECK", "1");
        run_without_input(command).exits(0)
    };
    let archives = root.join("target/krew");
    let manifest = std::fs::read_to_string(archives.join("drift.yaml")).unwrap();
    let folder = format!("file://{}", archives.display());
    let downloads = Server::start(None, move |request| {
        Some(Reply {
            status: 200,
            headers: Vec::new(),
            body: std::fs::read(archives.join(&request.path[1..])).ok()?,
        })
    });
    let version = env!("CARGO_PKG_VERSION");
    let index = home.path().join("index.git").display().to_string();
    let publish = |as_version: &str| {
        let text = manifest
            .replace(&folder, &downloads.url)
            .replace(&format!("version: v{version}"), &format!("version: v{as_version}"));
        std::fs::write(home.path().join("drift.yaml"), text).unwrap();
        run(
            root.join("krew/publish").to_str().unwrap(),
            &format!("{index} drift.yaml"),
        )
    };

    run("git", "init --quiet --bare index.git");
    publish("0.0.1").says("Published");
    run(&krew, &format!("index add ours {index}"));
    run(&krew, "install ours/drift");
    publish(version).says("Published");
    publish(version).says("already");
    run(&krew, "upgrade").says("Upgraded plugin: ours/drift");
    assert!(
        home.path()
            .join(format!(".krew/store/drift/v{version}/kubectl-drift"))
            .is_file()
    );
}

#[test]
fn the_checksums_cover_the_release_and_the_sbom_has_no_crate_of_the_tests() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    run_without_input(Command::new(root.join("krew/describe"))).exits(0);
    let read = |name: &str| std::fs::read(root.join("target/krew").join(name)).unwrap();
    let version = env!("CARGO_PKG_VERSION");
    let sbom_name = format!("kubectl-drift_v{version}.cdx.json");

    let manifest = yaml(&String::from_utf8(read("drift.yaml")).unwrap());
    let mut files = Vec::new();
    for platform in items(&manifest["spec"]["platforms"]) {
        files.push(text(&platform["uri"]).rsplit('/').next().unwrap());
    }
    files.extend([&sbom_name, "drift.yaml"]);
    let expected: String = files
        .iter()
        .map(|name| format!("{}  {name}\n", sha256(&read(name))))
        .collect();
    assert_eq!(String::from_utf8(read("checksums.txt")).unwrap(), expected);

    let sbom: Value = serde_json::from_slice(&read(&sbom_name)).unwrap();
    assert_eq!(sbom["metadata"]["component"]["version"], version);
    let has = |name: &str| items(&sbom["components"]).iter().any(|found| found["name"] == name);
    for shipped in ["kube", "aws-lc-rs", "windows-sys"] {
        assert!(has(shipped), "the SBOM lacks {shipped}");
    }
    for for_tests in ["harness", "insta", "ureq"] {
        assert!(!has(for_tests), "the SBOM has {for_tests}");
    }
}

fn run_without_input(mut command: Command) -> Run {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Run::of(command.spawn().unwrap())
}
