//! Runs each file in `tests/cases`.

use harness::{items, text, yaml};
use serde_json::{Value, json};

use crate::world::World;

fn load() -> Vec<(String, Value)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let case = |path: std::path::PathBuf| {
        (
            path.file_stem().unwrap().to_string_lossy().into_owned(),
            yaml(&std::fs::read_to_string(&path).unwrap()),
        )
    };
    let mut cases: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|ending| ending == "yaml"))
        .map(case)
        .collect();
    cases.sort_by(|a, b| a.0.cmp(&b.0));
    cases
}

pub fn crds() -> Vec<Value> {
    load()
        .into_iter()
        .filter_map(|(_, case)| case.get("crd").cloned())
        .collect()
}

pub fn tests() -> Vec<crate::Test> {
    load()
        .into_iter()
        .map(|(name, case)| crate::test(&format!("cases::{name}"), move |world| run(world, &name, &case)))
        .collect()
}

/// Saves the objects as the server has them, one a line, for the offline test of the same case.
fn record(name: &str, objects: &[&Value]) {
    let lines: String = objects.iter().map(|object| format!("{object}\n")).collect();
    std::fs::write(
        format!("{}/tests/cases/recorded/{name}.json", env!("CARGO_MANIFEST_DIR")),
        lines,
    )
    .unwrap();
}

/// The case as it holds on this server.
fn for_server(world: &World, case: &Value) -> Value {
    let mut case = case.as_object().unwrap().clone();
    if let Some(Value::Object(older)) = case.remove("older")
        && world.api.minor_version() < older["than"].as_u64().unwrap()
    {
        case.extend(older);
    }
    case.into()
}

/// Gives a manager's fields to `heir`, or to nobody. The entry is found by name, since a controller may add its own at
/// any moment, and the server sorts them.
fn hand_over(world: &World, child: &Value, manager: &str, heir: Option<&str>) {
    harness::until("managedFields to be written with no conflict", || {
        let metadata = world.at(child, "/metadata");
        let mut entries = items(&metadata["managedFields"]).to_vec();
        let place = entries
            .iter()
            .position(|entry| entry["manager"] == manager)
            .expect("the manager has an entry");
        match heir {
            Some(heir) => entries[place]["manager"] = json!(heir),
            None => drop(entries.remove(place)),
        }
        let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "managedFields": entries}});
        world.api.try_patch(manager, child, "merge", &patch).status == 200
    });
}

fn run(world: &World, name: &str, case: &Value) {
    let case = &for_server(world, case);
    let (site, [child]) = world.family([&case["desired"]]);
    for edit in items(&case["edits"]) {
        let manager = text(&edit["manager"]);
        if let Some(heir) = edit.get("becomes") {
            hand_over(world, &child, manager, heir.as_str());
        } else {
            let how = format!("{}/{}", text(&edit["type"]), text(&edit["subresource"]));
            world
                .api
                .patch(manager, &child, how.trim_end_matches('/'), &edit["patch"]);
        }
    }
    world.want(&[case.get("desiredAfter").unwrap_or(&case["desired"])]);
    if std::env::var_os("UPDATE_CASES").is_some() {
        record(name, &[&site, &world.api.get(&child)]);
    }

    let (expect, repair) = (&case["expect"], text(&case["expect"]["repair"]));
    let status = i32::from(expect["drift"] == true);

    let shown = world.show("-o json").exits(status);
    assert_eq!(json!(shown.brief()), expect["findings"]);
    let findings = json!(shown.findings()).to_string();
    for mention in items(&expect["mentions"]) {
        assert!(findings.contains(text(mention)), "{mention} is not in {findings}");
    }
    for finding in shown.findings().iter().filter(|_| repair != "recreate") {
        // A case says what a plain `fix` does.
        let plain = if finding["only"].is_null() {
            text(&finding["repair"])
        } else {
            "none"
        };
        assert_eq!(plain, repair, "{finding}");
    }
    assert_eq!(
        shown.findings().iter().any(|finding| finding["repair"] == "recreate"),
        repair == "recreate",
        "{findings}"
    );
    if child["metadata"]["namespace"].is_string() {
        world.restrict("[{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]");
        assert_eq!(world.show("-o json").exits(status).brief(), shown.brief());
        world.connect(&world.api.url);
    }
    let owners = world.at(&child, "/metadata/ownerReferences");

    match repair {
        "in-place" => drop(world.fix("").exits(0)),
        "recreate" => {
            world.fix_in_vain("").exits(1).says("--recreate");
            world.fix("--recreate").exits(0);
        }
        _ => drop(world.fix_in_vain("--recreate").exits(status)),
    }
    let after = world.api.get(&child);
    assert_eq!(
        after["metadata"]["uid"] != child["metadata"]["uid"],
        repair == "recreate"
    );
    assert_eq!(after["metadata"]["ownerReferences"], owners);
    assert!(!after["metadata"]["managedFields"].to_string().contains("kubectl-drift"));
    if repair != "none" {
        world.show("").exits(0);
    }
    for check in items(&expect["after"]) {
        let name = format!("{}/{}", text(&child["kind"]), text(&child["metadata"]["name"]));
        let value = world.kubectl(&["get", &name, "-o", &format!("jsonpath={}", text(&check["jsonpath"]))]);
        assert_eq!(value, text(&check["equals"]), "{}", check["jsonpath"]);
    }
}
