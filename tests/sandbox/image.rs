//! The image that `krew/image` builds, run as a kubelet would run the pod of `docs/examples/cronjob.yaml`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::*;
use harness::broker::images::podman;
use harness::control_plane::ControlPlane;
use harness::plugin::Run;
use harness::{items, text, until, yaml};
use serde_json::Value;

/// The files are compiled in, since the user who runs containers may not be able to read the checkout.
const FILES: [(&str, &str); 5] = [
    ("image", include_str!("../../krew/image")),
    ("Containerfile", include_str!("../../krew/Containerfile")),
    ("cronjob.yaml", include_str!("../../docs/examples/cronjob.yaml")),
    ("rbac.yaml", include_str!("../../docs/examples/rbac.yaml")),
    ("site.yaml", include_str!("../../docs/examples/site.yaml")),
];
const CRD: &str = include_str!("../../docs/examples/site-crd.yaml");
const PROFILE: &str = include_str!("../../docs/examples/site-profile.yaml");

const IMAGE: &str = "localhost/kubectl-drift-test/release:latest";
const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub fn runs_as_the_cron_jobs_pod() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    for (name, content) in FILES {
        fs::write(folder.join(name), content).unwrap();
    }
    let image = Image::build(folder);

    let plane = ControlPlane::without_controllers(&[yaml(CRD)]).unwrap();
    let kubectl = |arguments: &str| {
        let mut command = Command::new(plane.binaries.join("kubectl"));
        command.args(arguments.split(' ')).current_dir(folder).env_clear();
        command.env("HOME", folder).env("KUBECONFIG", plane.kubeconfig_path());
        run(&mut command).exits(0).stdout
    };
    kubectl("create namespace drift");
    kubectl("apply -f site.yaml -f cronjob.yaml");
    let cron_job = plane.api.list("batch/v1", "CronJob", "drift").remove(0);
    let pod = &cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    assert_eq!(image.user(), format!("{0}:{0}", pod["securityContext"]["runAsUser"]));

    let token = kubectl(&format!("create token -n drift {}", text(&pod["serviceAccountName"])));
    let authority = String::from_utf8(BASE64_STANDARD.decode(plane.ca_bundle()).unwrap()).unwrap();
    let account = [("token", token.trim()), ("ca.crt", &authority), ("namespace", "drift")];
    write_volume(&folder.join("account"), &account);
    write_volume(&folder.join("profiles"), &[("site.yaml", PROFILE)]);

    // Without its role, the account may check nothing, and the Job must fail.
    let report = run_pod(pod, folder, &plane).exits(3).json();
    assert_eq!(report["unchecked"][0]["what"], "sites.example.com");

    kubectl("apply -f rbac.yaml");
    until("the role to apply", || {
        kubectl("auth can-i --list --as system:serviceaccount:drift:drift").contains("sites.example.com")
    });
    assert_eq!(
        run_pod(pod, folder, &plane).exits(1).brief(),
        [
            "missing ConfigMap/shop",
            "missing Deployment/shop",
            "missing Service/shop"
        ]
    );
}

/// The built image, which is removed however the test ends.
struct Image {
    id: String,
}

impl Image {
    /// Packs the program as `krew/package` does, and builds the image from that archive.
    fn build(folder: &Path) -> Self {
        let program = std::env::var("DRIFT_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_kubectl-drift").into());
        let arch = podman(&["info", "--format", "{{.Host.Arch}}"]);
        let archive = folder.join(format!("kubectl-drift_v0.0.0_linux_{arch}.tar.gz"));
        let packer = flate2::write::GzEncoder::new(fs::File::create(&archive).unwrap(), flate2::Compression::none());
        let mut builder = tar::Builder::new(packer);
        builder.append_path_with_name(program, "kubectl-drift").unwrap();
        builder.into_inner().unwrap().finish().unwrap();

        let built = run(Command::new("bash").arg(folder.join("image")).arg(IMAGE).arg(archive)).exits(0);
        Self {
            id: built.stdout.trim().into(),
        }
    }

    fn user(&self) -> String {
        podman(&["image", "inspect", "--format", "{{.Config.User}}", &self.id])
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        run(Command::new("podman").args(["manifest", "rm", IMAGE]));
        run(Command::new("podman").args(["image", "rm", &self.id]));
    }
}

/// Lays files out as a kubelet does: each name is a link into the hidden folder `..data`.
fn write_volume(volume: &Path, files: &[(&str, &str)]) {
    let data = volume.join("..data");
    fs::create_dir_all(&data).unwrap();
    for folder in [volume, &data] {
        fs::set_permissions(folder, PermissionsExt::from_mode(0o755)).unwrap();
    }
    for (name, content) in files {
        fs::write(data.join(name), content).unwrap();
        fs::set_permissions(data.join(name), PermissionsExt::from_mode(0o644)).unwrap();
        symlink(Path::new("..data").join(name), volume.join(name)).unwrap();
    }
}

/// Runs the pod's container. Each of its volumes is the subfolder of `folder` with that volume's name.
fn run_pod(pod: &Value, folder: &Path, plane: &ControlPlane) -> Run {
    let container = &pod["containers"][0];
    assert!(container["command"].is_null(), "the test runs the image's entry point");
    let volume = |name: &str, path: &str| format!("--volume={}:{path}:ro", folder.join(name).display());
    let port = plane.api.url.rsplit(':').next().unwrap();

    let mut command = Command::new("podman");
    command.args(["run", "--rm", "--pull=never"]);
    command.args(["--read-only", "--cap-drop=all", "--security-opt=no-new-privileges"]);
    // Podman would add a writable /tmp, an entry in /etc/passwd and the host's proxy settings. A kubelet adds none.
    command.args(["--read-only-tmpfs=false", "--passwd=false", "--http-proxy=false"]);
    // The API server listens on the host's loopback.
    command.args(["--network=host", "--env=KUBERNETES_SERVICE_HOST=127.0.0.1"]);
    command.arg(format!("--env=KUBERNETES_SERVICE_PORT={port}"));
    command.arg(volume("account", ACCOUNT_FOLDER));
    for mount in items(&container["volumeMounts"]) {
        command.arg(volume(text(&mount["name"]), text(&mount["mountPath"])));
    }
    run(command.arg(IMAGE).args(items(&container["args"]).iter().map(text)))
}

fn run(command: &mut Command) -> Run {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Run::of(command.spawn().unwrap())
}
