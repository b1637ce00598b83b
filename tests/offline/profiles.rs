//! The profile format, and its mistakes.

use serde_json::{Value, json};

use crate::{EXAMPLE, HEAD, plugin, show};

const OTHER: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: web, labels: {a: b}}, data: {k: v}}";

/// What the profile wants at `value` in a schemaless child.
fn rendered(keys: &str, value: &str, spec: &str) -> Value {
    let profile = format!(
        "{keys}\nchildren:\n- template:\n    apiVersion: example.org/v1\n    kind: Thing\n    metadata: {{name: a}}\n    value: {value}\n"
    );
    let objects =
        format!("{OTHER}\n---\n{{apiVersion: example.org/v1, kind: Thing, metadata: {{name: a, namespace: web}}}}");
    show(&profile, spec, &objects, "-o json")
        .findings()
        .first()
        .map(|finding| finding["desired"].clone())
        .unwrap_or_default()
}

#[test]
fn expressions_fill_in_values_and_never_structure() {
    let spec = "{size: 2, text: \"a: [b]\\n${spec.size}\", list: [1]}";
    for (value, expected) in [
        ("${spec.size + 1}", json!(3)),
        ("n${spec.size}-${true}", json!("n2-true")),
        ("${spec.text}", json!("a: [b]\n${spec.size}")),
        ("$${HOME}/${metadata.name}", json!("${HOME}/shop")),
        ("['${spec.?no}', 'a${spec.?no}', '${spec.list}']", json!([[1]])),
        (
            "{a: '${spec.?no}', '${metadata.name}.conf': x}",
            json!({"shop.conf": "x"}),
        ),
        (
            "[{$when: '${spec.size > 1}', a: 1}, {$when: '${spec.?no}', b: '${spec.no}'}]",
            json!([{"a": 1}]),
        ),
        ("|\n      ${spec.size}", json!(2)),
        ("[on, 0644, '1_000']", json!([true, 420, "1_000"])),
    ] {
        assert_eq!(rendered("", value, spec), expected, "{value}");
    }
}

#[test]
fn variables_are_shared_read_from_other_objects_and_evaluated_only_when_used() {
    let keys = "let: {name: other, unused: '${spec.no}', maybe: '${spec.?no}'}
read:
  one: {apiVersion: v1, kind: ConfigMap, name: '${name}'}
  gone: {apiVersion: v1, kind: ConfigMap, name: gone}
  all: {apiVersion: v1, kind: ConfigMap, selector: {a: b}}";
    assert_eq!(
        rendered(
            keys,
            "${[one.data.k, has(gone.data), all.size(), maybe.orValue(0), has(schema.properties)]}",
            "{}"
        ),
        json!(["v", false, 1, 0, false])
    );
}

#[test]
fn children_are_conditional_repeated_or_found_by_label() {
    let profile = "children:
- {when: '${spec.?no}', template: {apiVersion: v1, kind: ConfigMap, metadata: {name: never}}}
- forEach: ${spec.groups}
  when: ${item != 'b'}
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${item}-${index}'}}
- {selector: {a: b}, template: {apiVersion: v1, kind: ConfigMap, data: {k: w}}}
- {selector: {a: c}, template: {apiVersion: v1, kind: ConfigMap}}";
    let expected = [
        "missing ConfigMap/a-0",
        "missing ConfigMap/c-2",
        "changed ConfigMap/other data.k",
        "missing ConfigMap/a=c",
    ];
    assert_eq!(
        show(profile, "{groups: [a, b, c]}", OTHER, "-o json").exits(1).brief(),
        expected
    );
}

#[test]
fn a_profile_applies_only_where_it_fits() {
    let profile =
        "fits: ['${has(spec.new)}']\nchildren: [{template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}]";
    show(profile, "{new: 1}", OTHER, "").exits(1);
    show(profile, "{}", OTHER, "")
        .exits(0)
        .says("no drift found")
        .says("fits none");
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_line_and_a_suggestion() {
    let child = |field: &str| {
        format!(
            "children:\n- template:\n    apiVersion: v1\n    kind: Service\n    metadata: {{name: a}}\n    {field}\n"
        )
    };
    for (profile, message) in [
        (
            "childern: []".to_owned(),
            "site.yaml:5: unknown key \"childern\" in a profile; did you mean \"children\"?",
        ),
        (
            "children:\n- templat: {}".into(),
            "site.yaml:6: unknown key \"templat\" in a child; did you mean \"template\"?",
        ),
        (
            "children:\n- {owner: nobody, template: {}}".into(),
            "site.yaml:6: owner: unknown value \"nobody\"; expected controller, shared, none",
        ),
        (
            "children:\n- template: {apiVersion: v1, kind: '${spec.kind}'}".into(),
            "site.yaml:6: kind must be a literal string",
        ),
        (
            "children:\n- template: {apiVersion: v1, kind: Pod}".into(),
            "site.yaml:6: a template needs metadata.name",
        ),
        (
            "hold: [{when: spec.paused, reason: a}]".into(),
            "site.yaml:5: when must be one expression",
        ),
        (
            "ignore: [{path: 'a[', reason: b}]".into(),
            "site.yaml:5: path: \"a[\" is not a field path",
        ),
        (
            "ignore: [{path: a, reason: b, until: soon}]".into(),
            "site.yaml:5: until: \"soon\" is not a date",
        ),
        ("let: {a: '${b}', b: 1}".into(), "site.yaml:5: ${b}: unknown variable b"),
        (
            child("spec: {selecter: {}}"),
            "site.yaml:10: unknown key \"selecter\" in a Service; did you mean \"selector\"?",
        ),
        (
            child("spec: {ports: [{port: eighty}]}"),
            "site.yaml:10: spec.ports[port=eighty].port is a string, but must be an integer",
        ),
        (
            child("spec: ${sepc}"),
            "site.yaml:10: ${sepc}: unknown variable sepc; did you mean \"spec\"?",
        ),
        (child("spec: ${spec +}"), "site.yaml:10: ${spec +}: Syntax error"),
        (
            child("spec: ${spec # note}"),
            "site.yaml:10: ${spec: ${ is never closed",
        ),
        (child("spec: ${spec.a ? 1 : 2}"), "site.yaml:10:"),
        (child("spec: {$wen: true}"), "did you mean \"$when\"?"),
        (
            child(&format!("spec: ${{{}1{}}}", "(".repeat(500), ")".repeat(500))),
            "nested past the limit",
        ),
        (
            child(&format!("spec: ${{1{}}}", "+1".repeat(4000))),
            "nested past the limit",
        ),
        (
            child(&format!("spec: ${{'{}'}}", "a".repeat(9000))),
            "longer than the limit",
        ),
    ] {
        let plugin = plugin();
        plugin.write("site.yaml", format!("{HEAD}{profile}"));
        plugin.run("profile check site.yaml").exits(2).says(message);
    }
}

#[test]
fn a_mistake_on_a_resource_names_file_line_expression_and_resource() {
    let doubling: String = (1..40)
        .map(|n| format!("  v{n}: ${{v{m} + v{m}}}\n", m = n - 1))
        .collect();
    for (value, problem) in [
        ("${spec.imgae}", "there is no spec.imgae; did you mean \"image\"?"),
        (
            "${spec.tls.name}",
            "there is no spec.tls; if it is optional, write spec.?tls",
        ),
        (
            "${spec.size}",
            "data.k is a number, but must be a string; quote it or use string()",
        ),
        ("${1 / (spec.size - 2)}", "division by zero"),
        (
            "${string(lists.range(900).map(a, lists.range(900).map(b, b)).size())}",
            "it costs more than the limit",
        ),
    ] {
        let profile = format!(
            "children:\n- template:\n    apiVersion: v1\n    kind: ConfigMap\n    metadata: {{name: other}}\n    data:\n      k: {value}\n"
        );
        show(&profile, "{image: a, size: 2}", OTHER, "")
            .exits(2)
            .says(&format!("site.yaml:11: {value} fails on Site web/shop: {problem}"));
    }
    show(
        &format!("let:\n  v0: text\n{doubling}fits: ['${{v39 != \"\"}}']"),
        "{}",
        OTHER,
        "",
    )
    .exits(2)
    .says("costs more than the limit");
}

#[test]
fn each_built_in_profile_can_be_printed_checked_and_replaced() {
    let plugin = plugin();
    let list = plugin.run("profile list").exits(0).stdout;
    let names: Vec<&str> = list
        .lines()
        .skip(1)
        .map(|line| line.split(' ').next().unwrap())
        .collect();
    assert!(names.contains(&"oracle-cdb"));
    for name in &names {
        plugin.write(
            &format!("mine/{name}.yaml"),
            plugin.run(&format!("profile get {name}")).exits(0).stdout,
        );
    }
    assert_eq!(
        plugin.run("profile check mine").exits(0).stdout.lines().count(),
        names.len()
    );
    plugin
        .run("profile list --profile mine")
        .exits(0)
        .never_says("built-in");
    plugin
        .run("profile get oracle-cbd")
        .exits(2)
        .says("did you mean \"oracle-cdb\"");

    plugin.write("saved.yaml", EXAMPLE);
    plugin.write(
        "empty.yaml",
        "{apiVersion: kubectl-drift/v1, kind: Profile, name: oracle-cdb, for: {group: database.oracle.com, kind: CDB}}",
    );
    plugin
        .run("show --from saved.yaml --profile empty.yaml")
        .exits(0)
        .says("no drift found");
    plugin
        .run("show --from saved.yaml --no-builtin-profiles")
        .exits(0)
        .never_says("(profile");
    plugin
        .run("show --from saved.yaml --no-builtin-profiles --profile oracle-cdb")
        .exits(1);
    plugin
        .run("show --from saved.yaml --profile empty.yaml --profile mine")
        .exits(2)
        .says("both hold a profile named");
    plugin
        .run("show --from saved.yaml --profile nothing")
        .exits(2)
        .says("no such file, folder or built-in profile");
}

#[test]
fn a_profile_for_every_kind_is_refused() {
    let profile = crate::HEAD.replace("Site", "'*'");
    crate::plugin()
        .run_with_input("profile check -", profile.as_bytes())
        .exits(2)
        .says(":4: kind: a profile is for one kind");
}

#[test]
fn to_json_keeps_nulls_as_go_does() {
    let notes = "notes: [{when: '${!has(spec.p.a)}', text: '${toJson(spec.p)} ${toJson(spec[\"p\"].b)}'}]";
    crate::show(notes, "{p: {a: null, b: [null]}}", "", "").says(r#"{"a":null,"b":[null]} [null]"#);
}
