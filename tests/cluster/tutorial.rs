//! Runs `docs/tutorial.md` on a cluster of its own. `UPDATE_DOCS=1` rewrites what the page says that its commands print.

use std::path::Path;
use std::process::Command;

use harness::control_plane::ControlPlane;
use regex::{Captures, Regex};

use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![the_tutorial_is_what_its_commands_print]
}

fn the_tutorial_is_what_its_commands_print(world: &World) {
    let plane = ControlPlane::start(&[]).unwrap();
    let _kubelet = harness::kubelet::start(&plane.api, "default", |_| true);
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let plugin = world.plugin.command("");
    let folders = [Path::new(plugin.get_program()).parent().unwrap(), &plane.binaries];
    let shell = |script: &str| {
        let output = Command::new("/bin/sh")
            .args(["-ec", &format!("exec 2>&1; {script}")])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .env_clear()
            .env("HOME", world.plugin.home.path())
            .env("KUBECONFIG", plane.kubeconfig_path())
            .env("PATH", std::env::join_paths(folders).unwrap())
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let page = std::fs::read_to_string(docs.join("tutorial.md")).unwrap();
    let set_up = Regex::new(r"(?s)```sh\n(cd docs/.*?)```").unwrap();
    let (status, output) = shell(&set_up.captures(&page).unwrap()[1]);
    assert_eq!(status, Some(0), "{output}");

    let mut statuses = Vec::new();
    let transcript = Regex::new(r"(?s)```console\n\$ ([^\n]*)\n.*?```").unwrap();
    let replayed = transcript.replace_all(&page, |found: &Captures| {
        let (status, output) = shell(&found[1]);
        statuses.push(status.unwrap());
        // Without a terminal, each wait is a line of its own, and how many there are depends on timing.
        let lines = output.lines().filter(|line| {
            !["waiting", "watching", "a spec has"]
                .iter()
                .any(|wait| line.starts_with(wait))
        });
        let output: String = lines.map(|line| line.to_owned() + "\n").collect();
        format!("```console\n$ {}\n{output}```", &found[1])
    });
    assert_eq!(statuses, [0, 0, 1, 0, 0], "{replayed}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(docs.join("tutorial.md"), replayed.as_bytes()).unwrap();
    }
    let timeless = |text: &str| {
        Regex::new(r"\d{8}-\d{6}[-\w]*|\d+s\b")
            .unwrap()
            .replace_all(text, "")
            .into_owned()
    };
    let page = std::fs::read_to_string(docs.join("tutorial.md")).unwrap();
    assert_eq!(timeless(&page), timeless(&replayed));
}
