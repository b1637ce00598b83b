//! What a new user meets first: the command with no verb, the short help, and how a report reads and ends.

use harness::plugin::{Plugin, Run};
use serde_json::{Value, json};

use crate::{HEAD, plugin};

const FIRST_LOOK: &str = include_str!("../../docs/examples/first-look.yaml");

fn with_example() -> Plugin {
    let plugin = plugin();
    plugin.write("saved.yaml", FIRST_LOOK);
    plugin
}

#[test]
fn no_command_means_show() {
    let plugin = with_example();
    let wanted = plugin.run("show --from saved.yaml").exits(1).stdout;
    for words in [
        "--from saved.yaml",
        "search/catalog --from saved.yaml",
        "-n shop --from saved.yaml search catalog",
        "-n shop show --from saved.yaml",
        "-A --from saved.yaml",
    ] {
        assert_eq!(plugin.run(words).exits(1).stdout, wanted, "{words}");
    }
    plugin.run("").exits(2).says("no kubeconfig was found");
    plugin.run("--version").exits(0).says("kubectl-drift 0.");
    plugin
        .run("fix --from saved.yaml")
        .exits(2)
        .says("Usage: kubectl drift fix");
    for (words, meant) in [
        ("fxi search/catalog", "fix"),
        ("-A undo", "undo"),
        ("sohw", "show"),
        ("search/catalog fix", "fix"),
    ] {
        let run = plugin.run(&format!("{words} --from saved.yaml")).exits(2);
        run.says(&format!("Did you mean \"kubectl drift {meant}\"?"));
    }
    plugin
        .run("-A fix --dry-run")
        .exits(2)
        .says("any other command comes first");
    plugin.run("__complete --fr").says("--from");
    plugin.run("__complete -A -o js").says("json");
}

#[test]
fn the_short_help_has_few_flags_and_the_long_help_has_all() {
    let count = |help: &str| {
        let text = plugin().run(help).exits(0).stdout;
        text.lines()
            .filter(|line| line.trim_start().starts_with('-') && !line.contains("- "))
            .count()
    };
    for command in ["", "show", "fix", "undo"] {
        assert!(count(&format!("{command} -h")) <= 12, "{command}");
    }
    assert!(count("fix --help") > 35);
    plugin().run("fix --help").says("Other repairs: --recreate");
}

#[test]
fn verbose_lists_the_spec_fields_that_were_not_compared() {
    let plugin = plugin();
    plugin.write(
        "saved.yaml",
        FIRST_LOOK.replacen("spec:\n", "spec:\n    tuning: {heap: 2g, shards: 3}\n", 1),
    );
    plugin.run("--from saved.yaml").never_says("tuning");
    plugin.run("--from saved.yaml -v").says("not compared spec.tuning");
    let report = plugin.run("--from saved.yaml -v -o json").json();
    assert_eq!(report["resources"][0]["notCompared"], json!(["spec.tuning"]));
}

fn site(name: &str, status: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": name, "namespace": "web"}, "status": status})
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "web"}, "data": data})
}

/// Each Site should have this many ConfigMaps, named after it, with `a: b`.
fn show(children: usize, objects: Vec<Value>, flags: &str) -> Run {
    let plugin = plugin();
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '${metadata.name}-${item}'}, data: {a: b}}";
    let numbers = Vec::from_iter(0..children);
    plugin.write(
        "site.yaml",
        format!("{HEAD}children: [{{forEach: {numbers:?}, template: {template}}}]"),
    );
    plugin.write("saved.json", Value::from(objects).to_string());
    plugin.run(&format!("--from saved.json --profile site.yaml {flags}"))
}

#[test]
fn in_a_fleet_a_resource_has_one_block_with_its_error_and_the_report_one_command() {
    let failing = |message: String| json!({"conditions": [{"type": "Ready", "status": "False", "message": message}]});
    let mut objects = Vec::new();
    for number in 0..30 {
        let name = format!("shop-{number}");
        let is_odd = number == 29;
        let status = match number {
            29 => failing("the key is misspelt".into()),
            20.. => failing(format!("trouble of sort {}", number * 7)),
            _ => Value::Null,
        };
        objects.push(site(&name, status));
        for child in 0..3 {
            let value = if is_odd { format!("odd{child}") } else { "old".into() };
            objects.push(config_map(&format!("{name}-{child}"), json!({"a": value})));
        }
    }
    let text = show(3, objects, "")
        .exits(1)
        .says("the key is misspelt")
        .never_says("other note")
        .stdout;
    let headings = |start: &str| text.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!(
        (headings("Site web/shop-29"), headings("29 Site resources")),
        (1, 1),
        "{text}"
    );
    assert_eq!(text.matches("kubectl drift").count(), 1, "{text}");
    assert!(
        text.ends_with("kubectl drift fix site/shop-0 -n web --profile site.yaml\n"),
        "{text}"
    );
}

#[test]
fn hundreds_of_children_and_long_values_still_fit_a_few_screens() {
    let family = |value: fn(usize) -> String| {
        let children = (0..300).map(|number| config_map(&format!("shop-{number}"), json!({"a": value(number)})));
        children.chain([site("shop", Value::Null)]).collect()
    };
    let alike = show(300, family(|_| "x".repeat(6000)), "")
        .exits(1)
        .says("and 295 more")
        .stdout;
    assert!(alike.lines().count() < 40 && alike.len() < 2000, "{alike}");
    let unlike = show(300, family(|number| format!("v{number}")), "").says("280 more; -v shows them");
    assert!(unlike.stdout.len() < 5000);
}

#[test]
fn markdown_stays_within_what_github_takes() {
    let family = |number: usize| {
        let name = format!("shop-{number}");
        let value: String = (0..40)
            .map(|row| format!("{number} {}\n", row.to_string().repeat(90)))
            .collect();
        [
            site(&name, Value::Null),
            config_map(&format!("{name}-0"), json!({"a": value})),
        ]
    };
    for (flags, limit) in [("-o markdown", 65_536), ("-o markdown -v", 1 << 20)] {
        let page = show(1, (0..300).flat_map(family).collect(), flags).exits(1).stdout;
        assert!(page.len() < limit && page.ends_with("```\n"), "{} bytes", page.len());
    }
}

#[test]
fn a_resource_that_is_saved_at_two_versions_is_reported_once() {
    let mut old = site("shop", Value::Null);
    old["metadata"]["resourceVersion"] = "5".into();
    let mut new = old.clone();
    new["apiVersion"] = "example.com/v2".into();
    new["metadata"]["resourceVersion"] = "10".into();
    let report = show(1, vec![old, new], "-o json").json();
    assert_eq!(report["summary"]["resources"], 1);
    assert_eq!(report["resources"][0]["apiVersion"], "example.com/v2");
}

#[test]
fn an_empty_selection_is_a_skipped_case() {
    let run = show(1, vec![site("shop", Value::Null)], "-n other -o junit").exits(0);
    run.says(r#"tests="1""#).says("<skipped");
}

#[test]
fn a_cluster_that_is_down_is_in_every_published_format() {
    let plugin = plugin();
    plugin.set_kubeconfig(&json!({
        "clusters": [{"name": "dead", "cluster": {"server": "https://127.0.0.1:1", "insecure-skip-tls-verify": true}}],
        "contexts": [{"name": "dead", "context": {"cluster": "dead"}}],
        "current-context": "dead",
    }));
    for selection in ["-A", "-A --all-contexts"] {
        let printed = |format: &str| plugin.run(&format!("{selection} -o {format}")).exits(2).stdout;
        assert!(printed("prometheus").contains(r#"kubectl_drift_context_up{context="dead"} 0"#));
        assert!(printed("junit").contains(r#"errors="1""#));
        assert!(printed("markdown").contains("**Error:**"));
        let report: Value = serde_json::from_str(&printed("json")).unwrap();
        assert!(report["errors"][0].as_str().unwrap().contains("127.0.0.1:1"));
    }
    assert!(plugin.run("-A --all-contexts -o table").stdout.contains("not-checked"));
}
