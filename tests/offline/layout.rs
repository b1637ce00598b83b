//! The rules of the source tree that no compiler checks. `docs/contributing.md` explains them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom up. A folder may use only those before it.
const LAYERS: &str = "object schema convention mask files cluster children operator cause expected infer twin sandbox preview learn source diff check repair config engine report cli";

/// A file's code, and its tests.
struct SourceFile {
    code: String,
    tests: String,
}

/// By module path, such as `diff::cause`.
fn modules() -> BTreeMap<String, SourceFile> {
    fn collect(folder: &Path, paths: &mut Vec<PathBuf>) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                collect(&path, paths)
            } else {
                paths.push(path)
            }
        }
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut paths = Vec::new();
    collect(&root, &mut paths);
    let read = |path: &PathBuf| {
        let parts: Vec<_> = path
            .strip_prefix(&root)
            .unwrap()
            .with_extension("")
            .iter()
            .map(|part| part.to_str().unwrap().to_owned())
            .collect();
        let name = parts.join("::").trim_end_matches("::mod").to_owned();
        let text = std::fs::read_to_string(path).unwrap();
        let is_all_tests = name.ends_with("::tests") || name.starts_with("testing");
        let (code, tests) = if is_all_tests {
            ("", text.as_str())
        } else {
            text.split_once("#[cfg(test)]\nmod tests {").unwrap_or((&text, ""))
        };
        (
            name,
            SourceFile {
                code: code.into(),
                tests: tests.into(),
            },
        )
    };
    paths
        .iter()
        .filter(|path| path.extension().unwrap() == "rs")
        .map(read)
        .collect()
}

/// The paths that a module names, from the root. A list in braces counts as one path for each name in it.
fn paths_in(module: &str, code: &str) -> Vec<String> {
    let parent = module.rsplit_once("::").map_or("", |(parent, _)| parent);
    let mut paths = Vec::new();
    for found in Regex::new(r"\b(crate|super|self)((?:::\w+)*)(?:::\{([^}]*)\})?")
        .unwrap()
        .captures_iter(code)
    {
        let start = match &found[1] {
            "crate" => "",
            "super" => parent,
            _ => module,
        };
        let names = found.get(3).map_or("", |list| list.as_str()).split(',');
        paths.extend(names.map(|name| {
            format!("{start}{}::{}", &found[2], name.trim())
                .trim_matches(':')
                .to_owned()
        }));
    }
    paths
}

/// The modules that each one uses. A name that a `mod.rs` re-exports counts for the file that defines it.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let modules = modules();
    let longest_module = |path: &str| {
        modules
            .keys()
            .filter(|name| format!("{path}::").starts_with(&format!("{name}::")))
            .max_by_key(|name| name.len())
            .cloned()
    };
    let is_folder = |name: &String| modules.keys().any(|other| other.starts_with(&format!("{name}::")));
    let resolve = |path: String| {
        let module = longest_module(&path)?;
        if !is_folder(&module) {
            return Some(module);
        }
        let item = path[module.len()..].split("::").nth(1)?;
        let original = paths_in(&module, &modules[&module].code)
            .into_iter()
            .find(|original| original.ends_with(&format!("::{item}")));
        original.and_then(|original| longest_module(&original)).or(Some(module))
    };
    let used = |(name, file): (&String, &SourceFile)| {
        (
            name.clone(),
            paths_in(name, &file.code)
                .into_iter()
                .filter_map(resolve)
                .filter(|other| other != name)
                .collect(),
        )
    };
    modules.iter().map(used).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
    assert!(left["diff::compared"].contains("object::stored"));
    loop {
        let before = left.clone();
        let is_used = |name: &String| before.values().any(|used| used.contains(name));
        left.retain(|name, used| is_used(name) && used.iter().any(|other| before.contains_key(other)));
        if left.len() == before.len() {
            break;
        }
    }
    assert!(left.is_empty(), "these are in a circle: {:?}", left.keys());
}

#[test]
fn each_folder_uses_only_those_below_it() {
    let layer = |module: &str| {
        LAYERS
            .split(' ')
            .position(|layer| module.split("::").next() == Some(layer))
    };
    for (module, used) in imports().iter().filter(|(module, _)| layer(module).is_some()) {
        let is_judging = ["diff", "check", "repair", "report"]
            .iter()
            .any(|folder| module.starts_with(folder));
        for other in used {
            assert!(layer(other) <= layer(module), "{module} uses {other}");
            assert!(
                !(is_judging && other.starts_with("source")),
                "{module} must not know which source spoke"
            );
        }
    }
}

#[test]
fn every_reason_is_named_in_a_table_test() {
    let modules = modules();
    let tests: String = modules.values().map(|file| file.tests.as_str()).collect();
    let named: BTreeSet<&str> = tests.split(|c: char| !c.is_alphanumeric()).collect();
    let reason = Regex::new(r"(?s)#\[display\(.*?\)\]\s*(?:(?:pub\(crate\) )?struct )?([A-Z]\w+)").unwrap();
    let mut reasons = Vec::new();
    for (_, file) in modules.iter().filter(|(name, _)| {
        ["source", "diff", "check", "repair"]
            .iter()
            .any(|folder| name.starts_with(folder))
    }) {
        reasons.extend(
            reason
                .captures_iter(&file.code)
                .map(|found| found.get(1).unwrap().as_str()),
        );
    }
    assert!(reasons.contains(&"NotFollowed"));
    reasons.retain(|reason| !named.contains(reason));
    assert!(reasons.is_empty(), "no test names these: {reasons:?}");
}
