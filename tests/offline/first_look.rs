//! The first look on each file in `tests/first-look`: its exact report, and the scores that the manual publishes.

use std::path::Path;

use harness::scores::Score;
use harness::yaml;

use crate::plugin;

#[test]
fn every_fixture_gives_its_recorded_report_and_the_published_scores() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/first-look");
    let labels = yaml(&std::fs::read_to_string(folder.join("labels.yaml")).unwrap());
    let mut score = Score::default();
    for (name, labels) in labels.as_object().unwrap() {
        let plugin = plugin();
        plugin.write(
            "saved.yaml",
            std::fs::read(folder.join(format!("{name}.yaml"))).unwrap(),
        );
        score.add(name, labels, &plugin.run("show --from saved.yaml -o json"));
        insta::with_settings!({snapshot_path => "../first-look/reports", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name.as_str(), plugin.run("show --from saved.yaml -v").all());
        });
    }
    score.assert_as_published(&[
        ("ignored", "Made up: an ignored change"),
        ("deleted", "Made up: a deleted child"),
        ("healthy", "Made up: no drift"),
    ]);
}
