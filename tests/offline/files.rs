//! `--from`: files as people save them, and files that cannot be used.

use std::io::{Cursor, Write};

use harness::plugin::Run;
use harness::yaml;
use serde_json::{Value, json};

use crate::{EXAMPLE, plugin};

fn from(content: impl AsRef<[u8]>) -> Run {
    let plugin = plugin();
    plugin.write("saved.yaml", content);
    plugin.run("show --from saved.yaml")
}

fn objects() -> Vec<Value> {
    harness::items(&yaml(EXAMPLE)["items"]).to_vec()
}

#[test]
fn every_ordinary_form_gives_the_same_report() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects()});
    let marked = format!("\u{feff}{EXAMPLE}");
    let forms: [(&str, Vec<u8>); 10] = [
        ("BOM", marked.clone().into()),
        ("CRLF", EXAMPLE.replace('\n', "\r\n").into()),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("UTF-16 JSON", utf16(&format!("\u{feff}{list}"), u16::to_le_bytes)),
        (
            "empty documents",
            format!("---\n# nothing\n---\n{EXAMPLE}\n---\n---\n").into(),
        ),
        ("a JSON List", format!("{list:#}").into()),
        ("a JSON array", json!(objects()).to_string().into()),
        (
            "JSON objects in a row",
            objects().iter().map(Value::to_string).collect::<String>().into(),
        ),
        ("every object twice", format!("{EXAMPLE}---\n{EXAMPLE}").into()),
    ];
    let expected = from(EXAMPLE).exits(1).stdout;
    for (form, bytes) in forms {
        assert_eq!(from(bytes).all(), expected, "{form}");
    }
}

#[test]
fn a_folder_is_read_to_any_depth() {
    let plugin = plugin();
    for (index, object) in objects().iter().enumerate() {
        plugin.write(
            &format!("dump/{}{index}.json", "deeper/".repeat(index)),
            object.to_string(),
        );
    }
    plugin.write("dump/notes.txt", "not: [yaml");
    plugin.write("dump/.git/config.yaml", "not: [yaml");
    assert_eq!(plugin.run("show --from dump").stdout, from(EXAMPLE).stdout);
}

#[test]
fn resources_are_selected_by_type_name_namespace_and_label() {
    let plugin = plugin();
    plugin.write("saved.yaml", EXAMPLE);
    for (arguments, status) in [
        ("cdbs cdb-dev", 1),
        ("CDB -n oracle", 1),
        ("rs/cdb-dev-ords-rs", 1),
        ("-n other", 0),
        ("-l a=b", 0),
        ("cdb/x", 2),
        ("site", 2),
    ] {
        plugin.run(&format!("show --from saved.yaml {arguments}")).exits(status);
    }
}

#[test]
fn a_kind_that_the_files_lack_is_unknown_and_not_absent() {
    from(objects()[0].to_string())
        .exits(3)
        .says("not fully checked")
        .says("the files hold no apps/v1 ReplicaSet")
        .never_says("missing");
}

#[test]
fn a_file_that_cannot_be_used_is_named_with_its_place_and_never_quoted() {
    for (content, message) in [
        (&b"kind: Secret\ndata:\n  a: \"PLANTED\n b: [\n"[..], "saved.yaml:"),
        (b"a: 1\nb: PLANTED\nb: 2\n", "saved.yaml:3:1: not valid YAML: duplicate"),
        (b"{\"a\": \"PLANTED\",\n \"b\": [}", "saved.yaml:2:8: not valid JSON"),
        (b"a: !!int PLANTED\n", "saved.yaml:1:"),
        (
            b"NAME   AGE\nPLANTED 1d\n",
            "document 1: this is not a Kubernetes object",
        ),
        (
            b"kind: List\nitems:\n- {apiVersion: v1, kind: Pod}\n",
            "item 1: an object has no metadata.name",
        ),
        (b"a: 1\nb: caf\xe9\n", "line 2 is not valid UTF-8 text"),
        (b"\xff\xfea\x00:", "line 1 is not valid UTF-16LE text"),
        (b"a\x00:\x00", "line 1 is not valid UTF-8 text"),
        (b"\x1f\x8b\x08", "unpack it if it is an archive"),
        (b"", "holds no Kubernetes objects"),
    ] {
        from(content).exits(2).says(message).never_says("PLANTED");
    }
    plugin()
        .run("show --from absent.yaml")
        .exits(2)
        .says("cannot read absent.yaml");
}

#[test]
fn input_past_a_limit_is_refused() {
    from(format!("a: {}{}", "[".repeat(20_000), "]".repeat(20_000)))
        .exits(2)
        .says("nested more than the limit");
    from("[".repeat(20_000)).exits(2).says("nested more than the limit");
    from(
        (0..200)
            .map(|depth| format!("{}a:\n", " ".repeat(depth)))
            .collect::<String>(),
    )
    .exits(2)
    .says("nested more than the limit");
    let bomb: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1))
        .collect();
    from(format!("a0: &a0 [x]\n{bomb}"))
        .exits(2)
        .says("aliases expand past the limit");
    from(format!("a: &a [{}]\nb: [{}]", "x,".repeat(2000), "*a,".repeat(2000)))
        .exits(2)
        .says("aliases expand past the limit");
    let plugin = plugin();
    std::fs::File::create(plugin.home.path().join("huge.yaml"))
        .unwrap()
        .set_len(257 << 20)
        .unwrap();
    plugin
        .run("show --from huge.yaml")
        .exits(2)
        .says("larger than the limit of 256 MiB");
    plugin
        .run("profile check huge.yaml")
        .exits(2)
        .says("larger than the limit of 4 MiB");
}

#[test]
fn other_files_in_a_folder_are_skipped_and_what_they_may_hold_is_unknown() {
    let plugin = plugin();
    plugin.write("dump/objects.yaml", EXAMPLE);
    plugin.write("dump/version.json", r#"{"info": {"major": "1"}}"#);
    plugin
        .run("show --from dump")
        .exits(1)
        .says("version.json: skipped")
        .says("Service cdb-dev-ords missing");
    plugin.write(
        "dump/services.json",
        r#"{"items": [{"metadata": {"name": "cdb-dev-ords"}}]}"#,
    );
    plugin
        .run("show --from dump")
        .says("it may be in dump/services.json, which was skipped")
        .never_says("missing");
    plugin.write("dump/services.json", "{\"PLANTED");
    plugin
        .run("show --from dump -n other")
        .exits(3)
        .says("services.json: skipped: 1:9: not valid JSON")
        .leaks_nothing();
    plugin
        .run("show --from dump/objects.yaml --since dump")
        .exits(2)
        .says("dump/services.json");
}

#[test]
fn what_a_collector_may_have_missed_is_not_proven_missing() {
    let show = |name: &str, content: &[u8]| {
        let plugin = plugin();
        plugin.write("dump/objects.yaml", EXAMPLE);
        plugin.write(&format!("dump/{name}"), content);
        plugin
            .run("show --from dump -o json")
            .brief()
            .contains(&"missing Service/cdb-dev-ords".into())
    };
    assert!(show("notes.txt", b"hello") && show("other.yaml", b""));
    assert!(!show("cdb-dev-ords.yaml", b""));
    let other = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "other", "namespace": objects()[0]["metadata"]["namespace"]}});
    let page = json!({"apiVersion": "v1", "kind": "List", "metadata": {"continue": "abc"}, "items": [other]});
    assert!(!show("services.json", page.to_string().as_bytes()));
    assert!(!show(
        "services.yaml",
        b"Error from server (Forbidden): services is forbidden"
    ));
    assert!(!show("more.tar.gz", b"\x1f\x8b"));
}

#[test]
fn a_partly_redacted_value_is_not_changed() {
    let profile = "children: [{template: {apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {url: 'db://10.0.0.7/shop'}}}]";
    let status = |url: &str| {
        let saved = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: shop, namespace: web}}, data: {{url: '{url}'}}}}"
        );
        crate::show(profile, "{}", &saved, "").status
    };
    assert_eq!(
        (status("db://***HIDDEN***/shop"), status("db://10.0.0.8/shop")),
        (Some(0), Some(1))
    );
}

fn tar_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        builder.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        writer
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut packer = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn a_bundle_is_read_from_its_archive() {
    let plugin = plugin();
    let expected = from(EXAMPLE).stdout;
    let files = [
        ("./bundle/._saved.yaml", "\0"),
        ("./bundle/pod.log", "{"),
        ("./bundle/saved.yaml", EXAMPLE),
    ];
    let tar = tar_of(&files);
    let from_windows = [("bundle\\.git\\x.yaml", "\0"), ("bundle\\saved.yaml", EXAMPLE)];
    for (name, packed) in [
        ("bundle.tar.gz", gzip(&tar)),
        ("bundle.tgz", gzip(&tar)),
        ("bundle.tar.xz", xz(&tar)),
        ("bundle.txz", xz(&tar)),
        ("bundle.zip", zip_of(&files)),
        ("WINDOWS.ZIP", zip_of(&from_windows)),
    ] {
        plugin.write(name, &packed);
        assert_eq!(plugin.run(&format!("show --from {name}")).all(), expected, "{name}");
        plugin.run(&format!("show --from {name} --since {name}")).exits(1);
        plugin.write(name, &packed[..packed.len() / 2]);
        plugin
            .run(&format!("show --from {name}"))
            .exits(2)
            .says(&format!("cannot read the archive {name}"));
    }
    plugin.write("saved.yaml.xz", xz(EXAMPLE.as_bytes()));
    assert_eq!(plugin.run("show --from saved.yaml.xz").all(), expected);
}

#[test]
fn an_archive_is_refused_by_the_sizes_that_it_states() {
    let plugin = plugin();
    for (name, size, limit) in [
        (
            "pod.log",
            2 << 30,
            "more than the limit of 1024 MiB and 500 times its size",
        ),
        ("saved.yaml", 257 << 20, "larger than the limit of 256 MiB"),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_path(name).unwrap();
        header.set_size(size);
        header.set_cksum();
        plugin.write("bomb.tar.xz", xz(header.as_bytes()));
        plugin.run("show --from bomb.tar.xz").exits(2).says(limit);
    }
}

#[test]
fn a_snapshot_of_the_deepest_object_opens_again() {
    let plugin = plugin();
    let site = |levels: usize| {
        let spec = format!("{}1{}", r#"{"a":"#.repeat(levels - 1), "}".repeat(levels - 1));
        format!(r#"{{"apiVersion": "example.com/v1", "kind": "Site", "metadata": {{"name": "shop"}}, "spec": {spec}}}"#)
    };
    plugin.write("saved.json", site(127));
    for format in ["yaml", "json"] {
        let snapshot = plugin.run(&format!("snapshot --from saved.json -o {format}")).exits(0);
        plugin.write("snapshot", snapshot.stdout);
        plugin
            .run("show --from snapshot --since snapshot")
            .exits(0)
            .says("1 resource");
    }
    from(site(128)).exits(3).says("nested more than 127 levels deep");
    for levels in [129, 130] {
        from(site(levels))
            .exits(2)
            .says("saved.yaml")
            .says("nested more than the limit of 127 levels");
    }
}

#[test]
fn a_packed_file_and_a_dump_with_logs_give_the_same_report() {
    let plugin = plugin();
    let expected = from(EXAMPLE).stdout;
    plugin.write("dump/saved.yaml.gz", gzip(EXAMPLE.as_bytes()));
    assert_eq!(plugin.run("show --from dump").stdout, expected);
    let log =
        "\n==== START logs for container a of pod b/c ====\n{not JSON==== END logs for container a of pod b/c ====\n";
    assert_eq!(
        from(
            objects()
                .iter()
                .map(|object| format!("{object:#}{log}"))
                .collect::<String>()
        )
        .all(),
        expected
    );
    let dump = format!("{EXAMPLE}{log}");
    let (before, after) = dump.split_once("not JSON").unwrap();
    let not_text = [before.as_bytes(), b"caf\xe9\0\n", after.as_bytes()].concat();
    let utf16: Vec<u8> = format!("\u{feff}{dump}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [dump.as_bytes(), before.as_bytes(), &not_text, &utf16] {
        assert_eq!(from(bytes).all(), expected);
    }
}
