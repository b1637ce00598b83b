//! Reads names and values out of config files, variables and command lines, whatever their format.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::family::Family;
use crate::object::path::with_segments;
use crate::object::{Id, Json, Object, Path};
use crate::schema::pod_spec;

/// Longer texts are dashboards, scripts and bundles, and not settings.
const MAX_TEXT: usize = 64 << 10;

/// One `name = value` in a child.
pub(crate) struct Setting {
    pub object: Object,
    /// Of the text that holds it.
    pub path: Path,
    pub name: String,
    /// The name, as it is compared.
    pub key: String,
    pub value: String,
    /// Where the value stands in the text.
    pub span: Range<usize>,
}

/// `logLevel`, `LOG_LEVEL` and `--log-level` are one name.
pub(crate) fn key_of(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?m)(?:^|[ \t{,"'])(?:-D|--?)?([A-Za-z][A-Za-z0-9_.-]*)"?(?:[ \t]*=[ \t]*|:[ \t]+|":)["']?([^ \t\r\n"',{}\[|>][^ \t\r\n"',}]*)"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Each name in a text, and where its value stands.
pub(crate) fn assignments(text: &str) -> Vec<(&str, Range<usize>)> {
    if text.len() > MAX_TEXT || !text.contains(['=', ':', ' ']) {
        return Vec::new();
    }
    let captures = ASSIGNMENT.captures_iter(text);
    let mut found: Vec<_> = captures
        .filter_map(|parts| Some((parts.get(1)?.as_str(), parts.get(2)?.range())))
        .collect();
    // A line of two words, such as `maxmemory 2gb`.
    let mut start = 0;
    for line in text.split_inclusive('\n').filter(|_| text.contains('\n')) {
        if let Some((name, value)) = line.trim_end().split_once(' ')
            && name.starts_with(char::is_alphabetic)
            && !line.contains(['=', ':'])
            && !value.contains(' ')
        {
            found.push((name, start + name.len() + 1..start + line.trim_end().len()));
        }
        start += line.len();
    }
    found
}

/// Every setting in the variables and command lines of the family's pods, and in those of its ConfigMaps that they use.
pub(crate) fn settings(family: &Family) -> Vec<Setting> {
    let mut found = Vec::new();
    let references = family
        .workloads()
        .into_iter()
        .flat_map(|object| pod_spec::references(object));
    let maps: BTreeSet<Id> = references
        .map(|reference| reference.id)
        .filter(|id| id.is(&["ConfigMap"]) && family.has(id))
        .collect();
    for map in maps.iter().filter_map(|id| family.store.get(id).found()) {
        for (name, text) in map["data"].entries() {
            add(&map, Path::dotted("data").field(name), name, text.text(), &mut found);
        }
    }
    for template in &family.templates {
        for (path, container) in template.containers() {
            for (segment, variable) in with_segments(container["env"].items()) {
                let path = path.field("env").join(segment).field("value");
                add(
                    &template.object,
                    path,
                    variable["name"].text(),
                    variable["value"].text(),
                    &mut found,
                );
            }
            for list in ["command", "args"] {
                let mut flag = "";
                for (segment, word) in with_segments(container[list].items()) {
                    let word = word.text();
                    let name = if word.starts_with('-') { "" } else { flag };
                    add(&template.object, path.field(list).join(segment), name, word, &mut found);
                    flag = if word.starts_with('-') && !word.contains('=') {
                        word
                    } else {
                        ""
                    };
                }
            }
        }
    }
    found
}

/// A text of one line is the value of its own `name`, and any text may hold further settings.
fn add(object: &Object, path: Path, name: &str, text: &str, found: &mut Vec<Setting>) {
    if object.withheld().is_placeholder(text) {
        return;
    }
    let mut all = assignments(text);
    if !name.is_empty() && !text.is_empty() && !text.contains('\n') {
        all.push((name, 0..text.len()));
    }
    for (name, span) in all {
        let value = text[span.clone()].into();
        found.push(Setting {
            object: object.clone(),
            path: path.clone(),
            name: name.into(),
            key: key_of(name),
            value,
            span,
        });
    }
}
