//! Finds a setting in the spec that has another value in the config text, variables or flags of the pods.
//!
//! Example: `spec.options` has `retention.hours: 168`, and a ConfigMap has `-Dretention.hours=48`.
//!
//! Seen on: Infinispan, ClickHouse and a Flux HelmRelease, and in a bug report.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::convention::credentials::holds_credential;
use crate::convention::reworked::{self, Comparison};
use crate::convention::switches::is_switched_off;
use crate::convention::vocabulary::{IDENTIFIERS, POINTERS, SETTINGS};
use crate::convention::words::words;
use crate::object::{Json, Path, Segment, walk};
use crate::source::look::config::{self, Setting, key_of};
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};
use crate::source::look::spec_fields::SpecField;

/// One value in the spec.
struct SpecSetting {
    from: Path,
    name: String,
    value: String,
}

pub(crate) fn compare(family: &Family, root: &Path, fields: &[SpecField], seen: &mut Observations) {
    let mut asked: HashMap<String, Vec<SpecSetting>> = HashMap::new();
    for one in asked_in(family, root, fields) {
        asked.entry(key_of(&one.name)).or_default().push(one);
    }
    // A name that the spec has twice may mean two things.
    asked.retain(|_, namesakes| namesakes.iter().all(|one| one.value == namesakes[0].value));
    if asked.is_empty() {
        return;
    }
    let settings = config::settings(family);
    let pairs: Vec<(&Setting, &SpecSetting)> = settings
        .iter()
        .filter_map(|setting| Some((setting, asked.get(&setting.key)?.first()?)))
        .collect();
    let agreeing = pairs
        .iter()
        .filter(|(setting, one)| reworked::setting(&one.value, &setting.value) != Comparison::Different);
    let followed: HashSet<&str> = agreeing.map(|(setting, _)| setting.key.as_str()).collect();
    let values: HashSet<&str> = settings.iter().map(|setting| setting.value.as_str()).collect();
    let mut reported = HashSet::new();
    for (setting, one) in pairs {
        seen.compared.push(one.from.clone());
        // A long value that is there under another name has been passed on.
        let is_passed_on = one.value.len() > 7 && values.contains(one.value.as_str());
        if !followed.contains(setting.key.as_str())
            && !is_passed_on
            && reported.insert((setting.object.id(), &setting.path))
        {
            let mut text = setting.path.get(&setting.object).unwrap_or_default().text().to_owned();
            text.replace_range(setting.span.clone(), &one.value);
            seen.value(
                &setting.object,
                setting.path.clone(),
                text.into(),
                &one.from,
                Signal::SettingDiffers(setting.name.clone()),
            );
        }
    }
}

/// The plain values in the spec that no other rule compares.
fn asked_in(family: &Family, root: &Path, fields: &[SpecField]) -> Vec<SpecSetting> {
    let taken: HashSet<&Path> = fields.iter().map(|field| &field.from).collect();
    let is_wanted = |path: &Path, value: &Value| {
        !taken.contains(path) && !is_switched_off(value) && !POINTERS.has_last(&words(path.last_field()))
    };
    let mut found = Vec::new();
    for (path, value) in walk::fields_where(root.clone(), root.get(family.resource).unwrap_or_default(), &is_wanted) {
        if !value.is_scalar() || value.is_blank() {
            continue;
        }
        let text = value.plain();
        if text.contains('\n') || text.starts_with('-') {
            for (name, span) in config::assignments(&text) {
                found.push(SpecSetting {
                    from: path.clone(),
                    name: name.into(),
                    value: text[span].into(),
                });
            }
        } else if *value != 0 {
            found.push(SpecSetting {
                name: path.last_field().into(),
                from: path,
                value: text,
            });
        }
    }
    found.retain(|one| {
        is_distinctive(one) && !holds_credential(&one.name) && !family.resource.withheld().is_placeholder(&one.value)
    });
    found
}

/// A single word, such as `name` or `key`, means different things in different places. It counts only as a key of a map
/// of the application's own settings.
fn is_distinctive(asked: &SpecSetting) -> bool {
    match asked.from.0.as_slice() {
        _ if words(&asked.name).len() > 1 => true,
        [.., Segment::Field(map), Segment::Field(key)] => {
            *key == asked.name && SETTINGS.has_last(&words(map)) && !IDENTIFIERS.has(key)
        }
        _ => false,
    }
}
