//! Each file in `tests/cases` with no server: the objects that a real server left are in `tests/cases/recorded`.

use std::path::Path;

use harness::yaml;
use regex::Regex;
use serde_json::{Value, json};

use crate::{HEAD, plugin};

/// Ages grow, and each recording has its own namespace and time.
fn timeless(report: &str) -> String {
    let replace = |text: &str, pattern: &str, with: &str| Regex::new(pattern).unwrap().replace_all(text, with).into();
    let report: String = replace(report, r"wrote [0-9]+[smhd] ago", "wrote a while ago");
    let report: String = replace(&report, r"  [0-9]+[smhd] old", "");
    let report: String = replace(&report, r"test-[0-9]+", "test");
    replace(&report, r#""time": ?"[^"]*""#, r#""time":"""#)
}

/// The text, the diff and the JSON of one case.
fn reports(case: &Value, recorded: &str) -> String {
    let plugin = plugin();
    let children = json!([{"template": case.get("desiredAfter").unwrap_or(&case["desired"])}]);
    plugin.write("site.yaml", format!("{HEAD}children: {children}"));
    let crd = case.get("crd").map(Value::to_string).unwrap_or_default();
    plugin.write("saved.json", format!("{recorded}{crd}"));
    let show = |format: &str| {
        let mut command = plugin.command(&format!(
            "show sites --from saved.json --profile site.yaml -v -o {format}"
        ));
        // No line wraps, so the length of an age cannot move one.
        harness::plugin::Run::of(command.env("COLUMNS", "400").spawn().unwrap())
    };
    let json = show("json").exits(i32::from(case["expect"]["drift"] == true));
    assert_eq!(json!(json.brief()), case["expect"]["findings"], "{}", case["about"]);
    timeless(&format!(
        "{}\n{}\n{}",
        show("text").all(),
        show("diff").all(),
        json.json()
    ))
}

#[test]
fn every_case_gives_its_recorded_report() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut count = 0;
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_none_or(|ending| ending != "yaml") {
            continue;
        }
        let name = path.file_stem().unwrap().to_str().unwrap();
        let case = yaml(&std::fs::read_to_string(&path).unwrap());
        let recorded = std::fs::read_to_string(folder.join(format!("recorded/{name}.json")))
            .unwrap_or_else(|_| panic!("{name} is not recorded; run UPDATE_CASES=1 cargo test --test cluster {name}"));
        insta::with_settings!({snapshot_path => "../cases/recorded", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, reports(&case, &recorded));
        });
        count += 1;
    }
    assert!(count > 0);
}
