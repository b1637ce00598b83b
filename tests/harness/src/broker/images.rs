//! Stand-ins for the sandbox's images, built with podman around programs that are on this machine.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::install::sha256;

const PREFIX: &str = "localhost/kubectl-drift-test";

pub struct Images {
    /// For `sandbox.images` in the config file.
    pub plane: Value,
    pub operator: String,
    /// The operator's image as a kubelet would give its `imageID`.
    pub operator_by_digest: String,
}

/// Runs podman, and returns what it printed.
#[track_caller]
pub fn podman(arguments: &[&str]) -> String {
    let output = Command::new("podman")
        .args(arguments)
        .output()
        .expect("podman is installed");
    assert!(
        output.status.success(),
        "podman {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

impl Images {
    /// `binaries` is the folder with the control plane. The operator is the program that is running now.
    pub fn build(binaries: &Path) -> Self {
        let server = |name: &str| build(name, &binaries.join(name), &[], &[]);
        let plane = json!({
            "apiServer": server("kube-apiserver"),
            "controllerManager": server("kube-controller-manager"),
            "etcd": server("etcd"),
            "helper": build("busybox", Path::new("/bin/busybox"), &["sh", "cat", "nc", "sleep"], &[]),
        });
        let operator = operator_image("operator", &[]);
        let digest = podman(&["image", "inspect", "--format", "{{.Digest}}", &operator]);
        Self {
            plane,
            operator_by_digest: format!("{PREFIX}/operator@{digest}"),
            operator,
        }
    }
}

/// `flags` go to `podman import`.
pub fn operator_image(name: &str, flags: &[&str]) -> String {
    let program = std::env::current_exe().expect("this program's path");
    let entrypoint = format!("ENTRYPOINT [\"/bin/{name}\"]");
    build(name, &program, &[], &[flags, &["--change", &entrypoint]].concat())
}

/// An image with the program as `/bin/NAME`, and under each of the `links`. Its tag follows from the program, so an
/// image is built only once.
fn build(name: &str, program: &Path, links: &[&str], flags: &[&str]) -> String {
    let content = std::fs::read(program).unwrap_or_else(|error| panic!("{}: {error}", program.display()));
    let image = format!("{PREFIX}/{name}:{}", &sha256(&content)[..12]);
    if !podman(&["images", "--quiet", &image]).is_empty() {
        return image;
    }
    let root = tempfile::tempdir().expect("a temporary folder");
    let place = |from: &Path, to: &Path| {
        let target = root.path().join(to.strip_prefix("/").expect("an absolute path"));
        std::fs::create_dir_all(target.parent().expect("a parent")).expect("a writable folder");
        std::fs::copy(from, target).expect("a readable file");
    };
    place(program, &Path::new("/bin").join(name));
    libraries().iter().for_each(|library| place(library, library));
    for link in links {
        std::os::unix::fs::symlink(name, root.path().join("bin").join(link)).expect("a link");
    }
    let mut tar = Command::new("tar")
        .args(["--create", "--owner=0", "--group=0", "--mode=a+rX", "."])
        .current_dir(root.path())
        .stdout(Stdio::piped())
        .spawn()
        .expect("tar is installed");
    let imported = Command::new("podman")
        .args(["import", "--quiet", "--change", "ENV PATH=/bin"])
        .args(flags)
        .args(["-", &image])
        .stdin(tar.stdout.take().expect("a pipe"))
        .output()
        .expect("podman is installed");
    assert!(
        tar.wait().is_ok_and(|status| status.success()) && imported.status.success(),
        "{imported:?}"
    );
    image
}

/// The loader and the libraries of the program that is running now, which are all that the others need too.
fn libraries() -> Vec<PathBuf> {
    let program = std::env::current_exe().expect("this program's path");
    let output = Command::new("ldd").arg(program).output().expect("ldd is installed");
    let listing = String::from_utf8_lossy(&output.stdout);
    let paths = listing.split_whitespace().filter(|word| word.starts_with('/'));
    paths.map(PathBuf::from).collect()
}
