//! Markdown, JUnit and Prometheus, each read back by a real parser, with text from a cluster that tries to be markup.

use harness::plugin::Run;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::{HEAD, plugin};

const NAME: &str = "a|`b`<i>\"&\\n[x](y)@team";
const VALUE: &str = "```\n# heading\n]]></failure><script>\u{1b}[2J\u{ffff}";

fn show(format: &str) -> Run {
    let plugin = plugin();
    let child =
        "children: [{template: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${metadata.name}'}, data: {a: b}}}]";
    plugin.write("site.yaml", format!("{HEAD}{child}"));
    let family = |name: &str, value: &str| {
        let metadata = json!({"name": name, "namespace": "web"});
        [
            json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": metadata}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": value}}),
        ]
    };
    plugin.write(
        "saved.json",
        json!([family(NAME, VALUE), family("good", "b")].concat()).to_string(),
    );
    plugin
        .run(&format!(
            "show --from saved.json --profile site.yaml --color=always -o {format}"
        ))
        .exits(1)
}

#[test]
fn in_markdown_a_clusters_text_is_only_ever_code() {
    let page = show("markdown").stdout;
    let mut code = Vec::new();
    let mut cells = 0;
    let mut blocks = 0;
    for event in Parser::new_ext(&page, Options::all()) {
        match event {
            Event::Code(text) => code.push(text.to_string()),
            Event::Start(Tag::TableCell) => cells += 1,
            Event::Start(Tag::CodeBlock(_) | Tag::Heading { .. }) => blocks += 1,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => panic!("{page}"),
            _ => {}
        }
    }
    assert_eq!((cells, blocks, &code[1]), (10, 2, &format!("site/{NAME}")), "{page}");
    assert!(!page.contains('\u{1b}'));
}

#[test]
fn junit_has_a_case_for_each_resource() {
    let xml = show("junit").stdout;
    let document = roxmltree::Document::parse(&xml).unwrap();
    let counts = ["tests", "failures", "errors"].map(|name| document.root_element().attribute(name).unwrap());
    assert_eq!(counts, ["2", "1", "0"]);
    let failure = document
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    assert_eq!(
        failure.parent().unwrap().attribute("name").unwrap(),
        format!("web/{NAME}")
    );
    assert!(failure.text().unwrap().contains("]]></failure><script>"));
}

#[test]
fn prometheus_has_a_series_for_each_resource() {
    let text = show("prometheus").stdout;
    let scrape = prometheus_parse::Scrape::parse(text.lines().map(|line| Ok(line.to_owned()))).unwrap();
    assert_eq!(
        scrape.samples.len(),
        text.lines().filter(|line| !line.starts_with('#')).count()
    );
    let drifted = scrape
        .samples
        .iter()
        .filter(|sample| sample.metric == "kubectl_drift_resource_drifted");
    assert_eq!(
        drifted.map(|sample| format!("{:?}", sample.value)).collect::<Vec<_>>(),
        ["Gauge(1.0)", "Gauge(0.0)"]
    );
    assert!(text.contains(r#"name="a|`b`<i>\"&\\n[x](y)@team"} 1"#), "{text}");
}

#[test]
fn a_table_has_a_row_for_each_resource() {
    assert_eq!(show("table").says("web site/good in-sync 0").stdout.lines().count(), 3);
}

#[test]
fn an_untidy_fleet_still_fits_a_screen_and_shows_what_is_rare() {
    let plugin = plugin();
    let child =
        "children: [{template: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${metadata.name}'}, data: {a: b}}}]";
    plugin.write("site.yaml", format!("{HEAD}{child}"));
    let family = |number: usize| {
        let key = format!("key{number}");
        let value = if number == 150 {
            "rare".into()
        } else {
            format!("old{}", number % 5)
        };
        let mut metadata = json!({"name": format!("shop-{number}"), "namespace": "web"});
        let site = json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": metadata});
        let writer = |manager: &str, key: &str| json!({"manager": manager, "operation": "Update", "fieldsV1": {"f:data": {format!("f:{key}"): {}}}});
        metadata["managedFields"] = json!([writer("operator", "a"), writer("kubectl-edit", &key)]);
        [
            site,
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": value, key: "x"}}),
        ]
    };
    plugin.write(
        "saved.json",
        json!((0..200).flat_map(family).collect::<Vec<_>>()).to_string(),
    );
    let run = plugin.run("show --from saved.json --profile site.yaml").exits(1);
    let run = run
        .says("6 variants, with the live values rare (1), old0 (39)")
        .says("200 that differ in detail added ConfigMap in data");
    assert!(run.stdout.lines().count() <= 20, "{}", run.stdout);
}
