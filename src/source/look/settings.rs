//! Compares the plain settings in a spec with the config text, variables and flags that an operator renders from them.
//!
//! Example: `spec.options` has `retention.hours: 168`, and a ConfigMap has `-Dretention.hours=48`.

use serde_json::Value;

use super::config::{self, Setting, key_of};
use super::family::Family;
use super::lead::{Evidence, Lead, Leads, Strength};
use super::wishes::Wish;
use super::words;
use crate::convention::credentials::holds_credential;
use crate::convention::switches::is_switched_off;
use crate::object::path::with_segments;
use crate::object::{Json, Path};

/// Words for a map whose keys are the application's own settings.
const MAPS: &str = "conf config configuration ini option param parameter propertie setting";

/// One value in the spec.
struct Asked {
    from: Path,
    name: String,
    key: String,
    value: String,
    /// Whether it stands in a map or a text of the application's own settings.
    is_in_config: bool,
}

pub(crate) fn compare(family: &Family, root: &Path, wishes: &[Wish], leads: &mut Leads) {
    let mut asked = Vec::new();
    collect(root.clone(), root.get(family.resource).unwrap_or_default(), false, wishes, &mut asked);
    asked.retain(|asked| !holds_credential(&asked.name) && !family.resource.withheld().is_placeholder(&asked.value));
    // A single word, such as `name` or `port`, means different things in different places.
    let is_distinctive = |asked: &&Asked| asked.is_in_config || words::of(&asked.name).len() > 1;
    if !asked.iter().any(|asked| is_distinctive(&asked)) {
        return;
    }
    let settings = config::settings(family);
    for one in asked.iter().filter(is_distinctive) {
        let namesakes: Vec<&Setting> = settings.iter().filter(|setting| setting.key == one.key).collect();
        let is_passed_on = one.value.len() > 7 && settings.iter().any(|setting| setting.value.contains(&one.value));
        if namesakes.is_empty() {
            if !is_passed_on {
                leads.all.extend(absent(one, &asked, &settings));
            }
            continue;
        }
        leads.compared.push(one.from.clone());
        if is_passed_on || namesakes.iter().any(|setting| may_mean(&setting.value, &one.value)) {
            continue;
        }
        let is_explained = |setting: &Setting| {
            asked.iter().any(|other| other.key == one.key && may_mean(&setting.value, &other.value))
        };
        for setting in namesakes.into_iter().filter(|setting| !is_explained(setting)) {
            let mut text = text_of(setting).to_owned();
            text.replace_range(setting.span.clone(), &one.value);
            let evidence = Evidence::SettingDiffers(setting.name.clone());
            let strength = if one.is_in_config { Strength::IfSpecHasChanged } else { Strength::IfSpecIsNewer };
            leads.all.push(Lead::value(
                &setting.object,
                setting.path.clone(),
                text.into(),
                &one.from,
                evidence,
                strength,
            ));
        }
    }
}

fn text_of(setting: &Setting) -> &str {
    setting.path.get(&setting.object).unwrap_or_default().text()
}

fn collect(path: Path, value: &Value, is_in_config: bool, wishes: &[Wish], found: &mut Vec<Asked>) {
    if wishes.iter().any(|wish| wish.from == path) || is_switched_off(value) {
        return;
    }
    for (key, inner) in value.entries() {
        let is_config = words::of(key).last().is_some_and(|word| words::is_among(word, MAPS)) && !inner.is_scalar();
        collect(path.field(key), inner, is_in_config || is_config, wishes, found);
    }
    for (segment, item) in with_segments(value.items()) {
        collect(path.join(segment), item, is_in_config, wishes, found);
    }
    if !value.is_scalar() || value.is_blank() {
        return;
    }
    let text = value.plain();
    let mut add = |name: &str, value: &str, is_in_config: bool| {
        found.push(Asked {
            from: path.clone(),
            name: name.into(),
            key: key_of(name),
            value: value.into(),
            is_in_config,
        });
    };
    if text.contains('\n') || text.starts_with('-') {
        for (name, span) in config::assignments(&text) {
            add(name, &text[span], true);
        }
    } else if !path.is_item() && *value != 0 {
        add(path.last_field(), &text, is_in_config);
    }
}

/// Whether the live value may be the wanted one, as the application spells it. `10m` may well become `600`.
fn may_mean(live: &str, wanted: &str) -> bool {
    let (live, wanted) = (live.to_lowercase(), wanted.to_lowercase());
    let as_switch =
        |text: &str| ["true yes on 1", "false no off 0"].iter().position(|list| words::is_among(text, list));
    let unit = |text: &str| {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        (unit.len() < text.len() && unit.len() < 4).then(|| unit.to_owned())
    };
    if let (Some(a), Some(b)) = (as_switch(&live), as_switch(&wanted)) {
        return a == b;
    }
    match (unit(&live), unit(&wanted)) {
        (Some(a), Some(b)) => {
            a != b || live == wanted || live.parse::<f64>().is_ok_and(|number| wanted.parse() == Ok(number))
        }
        (None, None) => {
            live.contains(&wanted)
                || wanted.contains(&live)
                || live.contains(['$', '%', '<'])
                || wanted.contains(['$', '{'])
        }
        _ => true,
    }
}

/// A setting that is not in the file which has all those beside it. Its line is modelled on one of theirs.
fn absent(one: &Asked, asked: &[Asked], settings: &[Setting]) -> Option<Lead> {
    let is_beside = |other: &&Asked| {
        other.key != one.key && other.from.parent() == one.from.parent() && other.from.is_item() == one.from.is_item()
    };
    let rendered =
        |other: &Asked| settings.iter().find(|setting| setting.name == other.name && setting.value == other.value);
    let beside: Vec<&Asked> = asked.iter().filter(is_beside).filter(|other| other.is_in_config).collect();
    let models: Vec<&Setting> = beside.iter().filter_map(|other| rendered(other)).collect();
    let model = models.first().filter(|_| one.is_in_config && models.len() == beside.len())?;
    let text = text_of(model);
    if text.contains(&one.name) || !model.path.is_under("data") {
        return None;
    }
    let (path, desired) = if model.span == (0..text.len()) {
        (Path::dotted("data").field(&one.name), one.value.clone())
    } else {
        let (before, after) = (&text[..model.span.start], &text[model.span.end..]);
        let (start, (end, _)) = (before.rsplit('\n').next()?, after.split_once('\n')?);
        let line = format!("\n{}{}{end}", start.replace(&model.name, &one.name), one.value);
        let mut desired = text.to_owned();
        desired.insert_str(model.span.end + end.len(), &line);
        (model.path.clone(), desired)
    };
    let evidence = Evidence::SettingAbsent(one.name.clone());
    Some(Lead::value(&model.object, path, desired.into(), &one.from, evidence, Strength::IfSpecIsNewer))
}
