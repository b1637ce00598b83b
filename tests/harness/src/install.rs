//! Finds or installs the control plane's binaries.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

const KUBERNETES: &str = "1.34.3";
const ETCD: &str = "3.6.5";
pub const HELM: &str = "4.2.0";
const KUBERNETES_PROGRAMS: [&str; 4] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];

/// Where the binaries may come from, in the order that they are tried.
pub struct Sources {
    /// A folder that already holds them.
    pub folder: Option<PathBuf>,
    /// conda clients to look for on the PATH.
    pub conda_clients: Vec<String>,
    pub kubernetes_url: String,
    pub etcd_url: String,
    pub helm_url: String,
    pub kubernetes_version: String,
    /// Installs are kept here, one folder a version.
    pub cache: PathBuf,
}

impl Sources {
    pub fn from_env() -> Self {
        let setting = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let cache = setting("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| std::env::home_dir().map(|home| home.join(".cache")))
            .unwrap_or_else(std::env::temp_dir);
        Self {
            folder: setting("DRIFT_TEST_BINARIES").map(PathBuf::from),
            conda_clients: ["micromamba", "mamba", "conda"].map(String::from).into(),
            kubernetes_url: "https://dl.k8s.io/release".into(),
            etcd_url: "https://github.com/etcd-io/etcd/releases/download".into(),
            helm_url: "https://get.helm.sh".into(),
            kubernetes_version: setting("DRIFT_TEST_KUBERNETES").unwrap_or_else(|| KUBERNETES.into()),
            cache: cache.join("kubectl-drift-tests"),
        }
    }

    /// Returns the folder with etcd and Kubernetes' programs, installing them at most once.
    pub fn binaries(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.folder {
            check(folder).context("DRIFT_TEST_BINARIES names an incomplete folder")?;
            return Ok(folder.clone());
        }
        let packages =
            ["kubernetes-server", "kubernetes-client"].map(|name| format!("{name}={}", self.kubernetes_version));
        let bin = self.install(&self.kubernetes_version, &[&packages[0], &packages[1], "etcd"], |bin| {
            self.download(bin)
        })?;
        check(&bin).map(|()| bin)
    }

    /// The real `helm`, from the same places.
    pub fn helm(&self) -> Result<PathBuf> {
        if let Some(given) = self
            .folder
            .as_ref()
            .map(|folder| folder.join("helm"))
            .filter(|helm| helm.is_file())
        {
            return Ok(given);
        }
        let download = |bin: &Path| {
            let platform = format!("linux-{}", arch());
            let url = format!("{}/helm-v{HELM}-{platform}.tar.gz", self.helm_url);
            unpack(
                &fetch_verified(&url, &String::from_utf8(fetch(&format!("{url}.sha256sum"))?)?)?,
                &format!("{platform}/helm"),
                bin,
            )
        };
        Ok(self
            .install(&format!("helm-{HELM}"), &[&format!("kubernetes-helm={HELM}")], download)?
            .join("helm"))
    }

    /// Returns the install's `bin` folder.
    fn install(&self, name: &str, packages: &[&str], download: impl Fn(&Path) -> Result<()>) -> Result<PathBuf> {
        fs::create_dir_all(&self.cache).with_context(|| format!("creating {}", self.cache.display()))?;
        let lock = File::create(self.cache.join("lock"))?;
        lock.lock()?;
        let prefix = self.cache.join(name);
        let bin = prefix.join("bin");
        let complete = prefix.join("complete");
        if !complete.exists() || !bin.exists() {
            if !self
                .conda_clients
                .iter()
                .any(|client| install_with_conda(client, packages, &prefix))
            {
                fs::create_dir_all(&bin)?;
                download(&bin).with_context(|| {
                    format!(
                        "no conda client could install {}, nor could a download",
                        packages.join(" ")
                    )
                })?;
            }
            fs::write(complete, "")?;
        }
        Ok(bin)
    }

    fn download(&self, bin: &Path) -> Result<()> {
        ensure!(
            cfg!(target_os = "linux"),
            "kube-apiserver is published for Linux only; set DRIFT_TEST_BINARIES"
        );
        eprintln!("downloading Kubernetes {} and etcd {ETCD}", self.kubernetes_version);
        for program in KUBERNETES_PROGRAMS {
            let url = format!(
                "{}/v{}/bin/linux/{}/{program}",
                self.kubernetes_url,
                self.kubernetes_version,
                arch()
            );
            let sum = String::from_utf8(fetch(&format!("{url}.sha256"))?)?;
            fs::write(bin.join(program), fetch_verified(&url, &sum)?)?;
            fs::set_permissions(bin.join(program), fs::Permissions::from_mode(0o755))?;
        }
        let release = etcd_release();
        let sums = String::from_utf8(fetch(&format!("{}/v{ETCD}/SHA256SUMS", self.etcd_url))?)?;
        let name = format!("{release}.tar.gz");
        let sum = sums
            .lines()
            .find(|line| line.ends_with(&name))
            .with_context(|| format!("no checksum for {name}"))?;
        unpack(
            &fetch_verified(&format!("{}/v{ETCD}/{name}", self.etcd_url), sum)?,
            &format!("{release}/etcd"),
            bin,
        )
    }
}

fn install_with_conda(client: &str, packages: &[&str], prefix: &Path) -> bool {
    if Command::new(client).arg("--version").output().is_err() {
        return false;
    }
    eprintln!("installing {} from conda-forge with {client}", packages.join(" "));
    let _ = fs::remove_dir_all(prefix);
    Command::new(client)
        .args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(prefix)
        .args(packages)
        .status()
        .is_ok_and(|status| status.success())
}

/// Takes one file, a folder deep, out of a `.tar.gz`.
fn unpack(archive: &[u8], member: &str, bin: &Path) -> Result<()> {
    let file = bin.join("archive.tar.gz");
    fs::write(&file, archive)?;
    let mut tar = Command::new("tar");
    tar.arg("-xzf")
        .arg(&file)
        .arg("-C")
        .arg(bin)
        .args(["--strip-components=1", member]);
    ensure!(
        tar.status().context("running tar")?.success(),
        "tar could not unpack {member}"
    );
    Ok(fs::remove_file(file)?)
}

/// The name of etcd's archive for this machine, and of the folder inside it.
pub fn etcd_release() -> String {
    format!("etcd-v{ETCD}-linux-{}", arch())
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn arch() -> &'static str {
    if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "amd64"
    }
}

fn check(folder: &Path) -> Result<()> {
    for program in KUBERNETES_PROGRAMS.iter().chain(&["etcd"]) {
        ensure!(folder.join(program).is_file(), "{} has no {program}", folder.display());
    }
    Ok(())
}

fn fetch(url: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crate::pki::provider())
        .build();
    let response = ureq::get(url)
        .config()
        .tls_config(tls)
        .build()
        .call()
        .with_context(|| format!("downloading {url}"))?;
    response
        .into_body()
        .into_reader()
        .read_to_end(&mut bytes)
        .with_context(|| format!("downloading {url}"))?;
    Ok(bytes)
}

fn fetch_verified(url: &str, checksum_line: &str) -> Result<Vec<u8>> {
    let bytes = fetch(url)?;
    let expected = checksum_line.split_whitespace().next().unwrap_or_default();
    let actual = sha256(&bytes);
    if actual != expected {
        bail!("{url} has the checksum {actual}, not the published {expected}");
    }
    Ok(bytes)
}
