//! The ways in which the test harness gets its binaries.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use harness::api::Reply;
use harness::install::{HELM, Sources, etcd_release, sha256};
use harness::server::Server;
use tempfile::TempDir;

/// A loopback stand-in for the official downloads, which counts requests and may spoil one file.
fn mirror(spoiled: &'static str) -> (Server, Arc<AtomicUsize>) {
    let work = tempfile::tempdir().unwrap();
    let release = etcd_release();
    std::fs::create_dir(work.path().join(&release)).unwrap();
    std::fs::write(work.path().join(&release).join("etcd"), "etcd").unwrap();
    let archive = Command::new("tar")
        .args(["-czf", "-", &release])
        .current_dir(work.path())
        .output()
        .unwrap()
        .stdout;
    let sums = format!("{}  other.zip\n{}  {release}.tar.gz\n", sha256(b""), sha256(&archive));
    let mut files = HashMap::from([
        ("SHA256SUMS".to_owned(), sums.into_bytes()),
        (format!("{release}.tar.gz"), archive),
    ]);
    for program in ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"] {
        let script = format!("#!/bin/sh\necho {program}\n").into_bytes();
        files.extend([
            (format!("{program}.sha256"), sha256(&script).into_bytes()),
            (program.to_owned(), script),
        ]);
    }
    let platform = release.splitn(3, '-').last().unwrap();
    std::fs::create_dir(work.path().join(platform)).unwrap();
    std::fs::write(work.path().join(platform).join("helm"), "helm").unwrap();
    let helm = Command::new("tar")
        .args(["-czf", "-", platform])
        .current_dir(work.path())
        .output()
        .unwrap()
        .stdout;
    let name = format!("helm-v{HELM}-{platform}.tar.gz");
    files.extend([
        (
            format!("{name}.sha256sum"),
            format!("{}  {name}", sha256(&helm)).into_bytes(),
        ),
        (name, helm),
    ]);
    let requests = Arc::new(AtomicUsize::new(0));
    let count = requests.clone();
    let server = Server::start(None, move |request| {
        count.fetch_add(1, Ordering::SeqCst);
        let name = request.path.rsplit('/').next()?;
        let body = if !spoiled.is_empty() && name.ends_with(spoiled) {
            b"spoiled".to_vec()
        } else {
            files.get(name)?.clone()
        };
        Some(Reply {
            status: 200,
            headers: Vec::new(),
            body,
        })
    });
    (server, requests)
}

fn sources(server: &Server, cache: &TempDir) -> Sources {
    let kubernetes_url = server.url.clone();
    let etcd_url = server.url.clone();
    let conda_clients = vec!["no-such-conda-client".into()];
    Sources {
        folder: None,
        conda_clients,
        kubernetes_url,
        etcd_url,
        helm_url: server.url.clone(),
        kubernetes_version: "1.0.0".into(),
        cache: cache.path().into(),
    }
}

#[test]
fn without_conda_the_binaries_are_downloaded_once() {
    let ((server, requests), cache) = (mirror(""), tempfile::tempdir().unwrap());
    let bin = sources(&server, &cache).binaries().unwrap();
    assert_eq!(
        Command::new("sh")
            .arg("-c")
            .arg(bin.join("kubectl"))
            .output()
            .unwrap()
            .stdout,
        b"kubectl\n"
    );
    assert_eq!(std::fs::read(bin.join("etcd")).unwrap(), b"etcd");
    assert_eq!(sources(&server, &cache).binaries().unwrap(), bin);
    assert_eq!(requests.load(Ordering::SeqCst), 10);
    assert_eq!(
        std::fs::read(sources(&server, &cache).helm().unwrap()).unwrap(),
        b"helm"
    );
}

#[test]
fn a_download_with_a_wrong_checksum_is_refused() {
    for spoiled in ["kube-apiserver", ".tar.gz"] {
        let ((server, _), cache) = (mirror(spoiled), tempfile::tempdir().unwrap());
        let error = format!("{:#}", sources(&server, &cache).binaries().unwrap_err());
        assert!(error.contains(&format!("{spoiled} has the checksum")), "{error}");
    }
}

#[test]
fn a_named_folder_is_used_as_it_is_or_not_at_all() {
    let ((server, requests), folder) = (mirror(""), tempfile::tempdir().unwrap());
    let named = Sources {
        folder: Some(folder.path().into()),
        ..sources(&server, &folder)
    };
    assert!(format!("{:#}", named.binaries().unwrap_err()).contains("has no kube-apiserver"));
    for program in [
        "etcd",
        "kube-apiserver",
        "kube-controller-manager",
        "kube-scheduler",
        "kubectl",
    ] {
        std::fs::write(folder.path().join(program), "").unwrap();
    }
    assert_eq!(
        (named.binaries().unwrap(), requests.load(Ordering::SeqCst)),
        (folder.path().to_owned(), 0)
    );
}
