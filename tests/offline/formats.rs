//! A sample of each stored format's every version must open, whole, in every later release. Never edit the samples.

use crate::plugin;

const JOURNAL: &str = include_str!("samples/journal-v1.jsonl");
#[cfg(unix)]
const FOLDER: &str = ".local/state/kubectl-drift/journal";
#[cfg(windows)]
const FOLDER: &str = ".config/kubectl-drift/journal";

#[test]
fn a_version_1_profile_is_valid() {
    plugin()
        .run_with_input("profile check -", include_bytes!("samples/profile-v1.yaml"))
        .exits(0)
        .says("is valid");
}

#[test]
fn a_profile_that_lists_untied_fields_still_knows_their_values() {
    let plugin = plugin();
    let good = include_str!("../../docs/examples/queue-good.yaml").replace("generation: 1", "generation: 2");
    plugin.write("queue.yaml", include_str!("samples/profile-v1-untied.yaml"));
    let show = |objects: &str| plugin.run_with_input("show --from - --profile queue.yaml", objects.as_bytes());
    show(&good).never_says("spec.owner");
    show(&good.replace("payments", "billing")).says("no child is known to take spec.owner");
}

#[test]
fn a_profile_that_lists_data_keys_still_misses_one() {
    let plugin = plugin();
    plugin.write("site.yaml", include_str!("samples/profile-v1-data-keys.yaml"));
    let objects = "{apiVersion: example.com/v1, kind: Site, metadata: {name: web, namespace: shop}}\n---\n\
                   {apiVersion: v1, kind: Secret, metadata: {name: web, namespace: shop}}";
    plugin
        .run_with_input("show --from - --profile site.yaml", objects.as_bytes())
        .says("data.phrase");
}

#[test]
fn a_version_1_snapshot_opens_whole() {
    let plugin = plugin();
    let snapshot = include_str!("samples/snapshot-v1.yaml");
    plugin.write("good.yaml", snapshot);
    plugin.write("now.yaml", include_str!("../../docs/examples/queue-now.yaml"));
    plugin
        .run("show --from now.yaml --since good.yaml")
        .exits(1)
        .says("from spec.version");
    let again = plugin.run("snapshot --from good.yaml -o json").exits(0).json();
    let first = harness::yaml(snapshot);
    assert_eq!((&again["items"], &again["kinds"]), (&first["items"], &first["kinds"]));
}

#[test]
fn a_snapshot_that_lists_what_it_withholds_opens_whole() {
    let plugin = plugin();
    let snapshot = include_str!("samples/snapshot-v1-withheld.yaml");
    plugin.write("good.yaml", snapshot);
    let again = plugin.run("snapshot --from good.yaml -o json").exits(0).json();
    let first = harness::yaml(snapshot);
    assert_eq!(
        (&again["items"], &again["withheld"]),
        (&first["items"], &first["withheld"])
    );
    // The banner only looks masked, so a change to it is seen.
    plugin.write("now.yaml", snapshot.replace("*** welcome ***", "*** closed ***"));
    plugin
        .run("show --from now.yaml --since good.yaml -v")
        .says("spec.banner")
        .never_says("spec.password -");
}

#[test]
fn a_later_or_damaged_snapshot_is_refused() {
    let show = |rest: &str| {
        plugin()
            .run_with_input(
                "show --from -",
                format!("kind: Snapshot\napiVersion: kubectl-drift/{rest}").as_bytes(),
            )
            .exits(2)
    };
    show("v2").says("needs a later kubectl-drift");
    show("v1").says("cut short");
    show("v1\nitems: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]").says("has no kinds, so it was cut short");
    show("v1\nitems: []\nkinds: PLANTED")
        .says("damaged")
        .never_says("PLANTED");
}

#[test]
fn a_repair_that_stopped_between_two_writes_is_listed_as_partly_done() {
    let plugin = plugin();
    let second_write = JOURNAL.find(r#"{"number":1,"stage":"writing""#).unwrap();
    plugin.write(&format!("{FOLDER}/stopped.jsonl"), &JOURNAL[..second_write]);
    plugin.run("undo --list").exits(0).says("stopped test partly done");
}

#[test]
fn a_torn_last_line_is_passed_over_and_a_damaged_journal_is_named() {
    let plugin = plugin();
    plugin.write(&format!("{FOLDER}/torn.jsonl"), &JOURNAL[..JOURNAL.len() - 40]);
    plugin
        .run("undo --list")
        .exits(0)
        .says("torn test cut short")
        .never_says("warning");
    plugin.write(&format!("{FOLDER}/damaged.jsonl"), format!("{JOURNAL}[]\n"));
    plugin.run("undo --list").exits(0).says("torn").says("damaged.jsonl:");
    plugin.run("undo --yes").exits(2).says("name the repair to undo");
}

#[test]
fn a_journal_that_keeps_its_profiles_opens() {
    let plugin = plugin();
    plugin.write(
        &format!("{FOLDER}/kept.jsonl"),
        include_str!("samples/journal-v1-profiles.jsonl"),
    );
    plugin
        .run("undo --list")
        .exits(0)
        .says("kept test")
        .never_says("warning");
}

#[test]
fn a_twin_that_says_how_it_was_built_opens_whole() {
    let plugin = plugin();
    let twin = include_str!("samples/twin-v1-build.yaml");
    plugin.write("now.yaml", include_str!("../../docs/examples/queue-now.yaml"));
    let show = |twin: &str| plugin.run_with_input("show --from now.yaml --twin -", twin.as_bytes());
    show(twin).exits(1).says("from spec.version");
    show(&twin.replace("finished: true", "finished: perhaps"))
        .exits(2)
        .says("damaged");
}

#[test]
fn a_twin_from_a_sandbox_opens_whole() {
    let plugin = plugin();
    let twin = include_str!("samples/twin-v1-sandbox.yaml");
    plugin.write("now.yaml", include_str!("../../docs/examples/queue-now.yaml"));
    let show = |twin: &str| plugin.run_with_input("show --from now.yaml --twin -", twin.as_bytes());
    let shown = show(twin).exits(1).says("from spec.version");
    shown
        .says("3 calls to pods or to the outside failed")
        .says("had placeholders for its Secrets");
    show(&twin.replace("field: spec.version", "field: spec.release")).says("from spec.release");
    for part in ["[queue/defaults.example.com]", "metadata.annotations.capacity"] {
        show(&twin.replace(part, "{}")).exits(2).says("damaged");
    }
}

#[test]
fn a_version_1_twin_opens_whole() {
    let plugin = plugin();
    let twin = include_str!("samples/twin-v1.yaml");
    plugin.write("twin.yaml", twin);
    plugin.write("now.yaml", include_str!("../../docs/examples/queue-now.yaml"));
    let shown = plugin
        .run("show --from now.yaml --twin twin.yaml -v")
        .exits(1)
        .says("from spec.version");
    shown.says("env[name=HEAP_BYTES].value it is secret, or differs from build to build");
    plugin.write("twin.yaml", twin.replace("kubectl-drift/v1", "kubectl-drift/v2"));
    plugin
        .run("show --from now.yaml --twin twin.yaml")
        .exits(2)
        .says("this twin is of version kubectl-drift/v2");
}
