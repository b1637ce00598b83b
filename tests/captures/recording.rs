//! Writes down what the plugin prints for every capture, so that `diff -r` can compare two builds.

use std::fmt::Write;

use harness::plugin::Plugin;
use harness::text;
use regex::Regex;

use crate::release::{self, Release};

const SOURCES: [&str; 4] = [
    "",
    "--no-builtin-profiles --profile profile.yaml",
    "--no-builtin-profiles --since snapshot.yaml",
    "--no-builtin-profiles --from now.yaml --profile profile.yaml --since snapshot.yaml",
];

/// Runs a command, adds it and its output to `record`, and returns its exit status and standard output.
fn run(plugin: &Plugin, arguments: &str, record: &mut String) -> (Option<i32>, String) {
    let run = plugin.run(arguments);
    writeln!(record, "$ {arguments}\n{}exit status {:?}\n", run.all(), run.status).unwrap();
    (run.status, run.stdout)
}

fn save(name: &str, record: &str) {
    let changing = Regex::new(r#""?time"?: "[^"]*"|[0-9]+[smhd] ago|terminating for [0-9]+[smhd]"#).unwrap();
    let path = release::folder("DRIFT_TEST_RECORD").join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, changing.replace_all(record, "TIME").as_bytes()).unwrap();
}

pub fn every_scenario(name: &str) {
    let release = Release::start(name);
    let labels = release::read(name, "scenarios.yaml");
    let scenarios = labels["scenarios"].as_object().unwrap();
    let first = if scenarios.contains_key("healthy") {
        "healthy"
    } else {
        scenarios.keys().next().unwrap()
    };
    let plugin = release.replace(name, &format!("{first}.yaml"));
    let mut record = String::new();
    let (_, profile) = run(
        &plugin,
        &format!("learn {}", text(&labels["for"]["plural"])),
        &mut record,
    );
    let (_, snapshot) = run(&plugin, "snapshot --no-builtin-profiles", &mut record);
    save(&format!("{name}/sources.txt"), &record);

    for scenario in scenarios.keys() {
        let plugin = release.replace(name, &format!("{scenario}.yaml"));
        let mut record = String::new();
        plugin.write("profile.yaml", &profile);
        plugin.write("snapshot.yaml", &snapshot);
        plugin.write("now.yaml", plugin.run("snapshot --no-builtin-profiles").stdout);
        for source in SOURCES {
            let (status, _) = run(&plugin, &format!("show -v -o json {source}"), &mut record);
            if status == Some(1) && !source.contains("--from") {
                run(&plugin, &format!("show {source}"), &mut record);
                run(&plugin, &format!("show -o diff {source}"), &mut record);
                run(
                    &plugin,
                    &format!("fix --dry-run --wait 0s --recreate --restart-pods -o json {source}"),
                    &mut record,
                );
            }
        }
        save(&format!("{name}/{scenario}.txt"), &record);
    }
}
