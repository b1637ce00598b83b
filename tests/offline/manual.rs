//! The manual shows what the binary really prints. `UPDATE_DOCS=1` rewrites the parts that come from it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use harness::plugin::Run;
use harness::yaml;
use regex::Regex;
use serde_json::Value;

use crate::plugin;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let paths = root()
        .join(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_str().unwrap().ends_with(ending)).collect()
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// Ages are left out of the comparison, since they grow.
fn assert_current(path: &Path, wanted: &str) {
    let timeless = |text: &str| {
        Regex::new(r"for [0-9]+d")
            .unwrap()
            .replace_all(text, "for days")
            .into_owned()
    };
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, wanted).unwrap();
    }
    assert_eq!(
        timeless(&read(path)),
        timeless(wanted),
        "{} is out of date; UPDATE_DOCS=1 rewrites it",
        path.display()
    );
}

#[test]
fn every_transcript_is_what_its_commands_print() {
    let block = Regex::new(r"(?s)```console\n(.*?)```").unwrap();
    let mut count = 0;
    // The tutorial needs a cluster, and is replayed by the tests that have one.
    for page in files("docs", ".md")
        .into_iter()
        .filter(|page| !page.ends_with("tutorial.md"))
    {
        let plugin = plugin();
        for example in files("docs/examples", ".yaml") {
            plugin.write(example.file_name().unwrap().to_str().unwrap(), read(&example));
        }
        let mut output = |command: &str| {
            count += 1;
            if let Some(file) = command.strip_prefix("cat ") {
                return read(&plugin.home.path().join(file));
            }
            let (arguments, file) = command.split_once(" > ").unwrap_or((command, ""));
            let run = plugin.run(arguments.strip_prefix("kubectl drift ").unwrap());
            assert!(matches!(run.status, Some(0 | 1)), "{command}: {}", run.all());
            if file.is_empty() {
                return run.all();
            }
            plugin.write(file, run.stdout);
            run.stderr
        };
        let replay = |found: &regex::Captures| {
            let commands = found[1].lines().filter_map(|line| line.strip_prefix("$ "));
            format!(
                "```console\n{}```",
                commands
                    .map(|command| format!("$ {command}\n{}", output(command)))
                    .collect::<String>()
            )
        };
        assert_current(&page, &block.replace_all(&read(&page), replay));
    }
    assert!(count > 0);
}

#[test]
fn the_readmes_command_prints_a_cause_a_difference_and_a_repair() {
    let path = root().join("README.md");
    let readme = read(&path);
    let block = Regex::new(r"(?s)\$ cargo run -q -- ([^\n]*)\n(.*?)```").unwrap();
    let found = block.captures(&readme).unwrap();
    let run = Run::of(plugin().command(&found[1]).current_dir(root()).spawn().unwrap());
    let run = run
        .exits(0)
        .says("The operator is down")
        .says("+ registry")
        .says("To repair");
    let shown = found.get(2).unwrap();
    assert_current(
        &path,
        &[&readme[..shown.start()], &run.stdout, &readme[shown.end()..]].concat(),
    );
}

/// A flag or a group of flags that an earlier command has is only named.
#[test]
fn the_command_reference_is_the_help() {
    let mut page = "# Commands\n\nThis page is generated from `--help`. It describes each flag once.\n".to_owned();
    let flag = Regex::new(r"(?m)^ +(?:-\w, )?(--[\w-]+).*\n(?:(?: {10}.*)?\n)*").unwrap();
    let section = Regex::new(r"(?s)Connection:\n(.*?)(\n\n[A-Z]|\n$)").unwrap();
    let empty_group = Regex::new(r"(?m)^[A-Z][\w ]+:\n+([A-Z]|\z)").unwrap();
    let gap = Regex::new(r"\n{3,}").unwrap();
    let mut connection = String::new();
    let mut described = HashSet::new();
    for command in [
        "", "show", "fix", "undo", "preview", "accept", "snapshot", "twin", "learn", "profile",
    ] {
        let help = plugin()
            .run(&format!("{command} --help"))
            .exits(0)
            .says("Usage: kubectl drift")
            .stdout;
        let help: String = help.lines().map(|line| line.trim_end().to_owned() + "\n").collect();
        connection = section.captures(&help).unwrap()[1].to_owned();
        let mut repeated = Vec::new();
        let without_connection = section.replace(&help, "$2");
        let own = flag.replace_all(&without_connection, |found: &regex::Captures| {
            if described.insert(found[0].trim_end().to_owned()) {
                return found[0].to_owned();
            }
            repeated.push(format!("`{}`", &found[1]));
            String::new()
        });
        let mut own = own.into_owned();
        while empty_group.is_match(&own) {
            own = empty_group.replace(&own, "$1").into_owned();
        }
        let own = gap.replace_all(own.trim(), "\n\n");
        page += &format!(
            "\n## {}\n\n```\n{own}\n```\n",
            format!("kubectl drift {command}").trim()
        );
        if !repeated.is_empty() {
            page += &format!("\nAlso, as above: {}.\n", repeated.join(", "));
        }
    }
    page += &format!("\n## Connection\n\nEvery command takes these.\n\n```\n{connection}\n```\n");
    assert_current(&root().join("docs/commands.md"), &page);
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)#?([^):]*)\)").unwrap();
    for page in files("docs", ".md").into_iter().chain([root().join("README.md")]) {
        for found in link.captures_iter(&read(&page)) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.parent().unwrap().join(&found[1])
            };
            let anchor = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace('`', "")
                    .replace(' ', "-")
            };
            let has_anchor = || {
                read(&target)
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == found[2])
            };
            assert!(
                target.exists() && (found[2].is_empty() || has_anchor()),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}

#[test]
fn the_json_schema_agrees_with_the_parser() {
    let schema: Value = serde_json::from_str(&read(&root().join("docs/profile.schema.json"))).unwrap();
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler.add_resource("profile.json", schema.clone()).unwrap();
    let index = compiler.compile("profile.json", &mut schemas).unwrap();
    let all = [
        files("src/source/profile/builtin", ".yaml"),
        files("docs/examples", ".yaml"),
        files("tests/offline/samples", "profile-v1.yaml"),
    ];
    for profile in all
        .concat()
        .iter()
        .map(|path| read(path))
        .filter(|text| text.contains("kind: Profile"))
    {
        schemas
            .validate(&yaml(&profile), index)
            .unwrap_or_else(|error| panic!("{error:#}"));
    }
    let places = [
        ("", "zzzzzz: 1"),
        ("/definitions/child", "children: [{zzzzzz: 1}]"),
        ("/definitions/rule", "ignore: [{zzzzzz: 1}]"),
        ("/definitions/repair", "children: [{repair: {zzzzzz: 1}}]"),
        ("/definitions/read", "read: {a: {zzzzzz: 1}}"),
    ];
    for (pointer, keys) in places {
        let profile = format!("{}{keys}", crate::HEAD);
        assert!(schemas.validate(&yaml(&profile), index).is_err());
        plugin()
            .run_with_input("profile check -", profile.as_bytes())
            .exits(2)
            .expects_keys_of(schema.pointer(pointer).unwrap());
    }
}
