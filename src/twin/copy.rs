//! The copies that an operator builds a twin from: no identity, no status and no pause. Unless they go to a sandbox on the
//! user's own machine, they have no credential either.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use base64::prelude::*;
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::convention::credentials;
use crate::expected::hold;
use crate::mask;
use crate::mask::Masker;
use crate::object::edit::{self, Edit};
use crate::object::json::take;
use crate::object::metadata::is_record;
use crate::object::text::hex;
use crate::object::withheld::MASK;
use crate::object::{Id, Json, Object, Path};
use crate::schema::{normal, pod_spec};

/// From this length on, a Secret's value is replaced wherever it stands. A shorter one may be an ordinary word.
const DISTINCTIVE_LENGTH: usize = 8;

/// The one annotation without which the server refuses a Secret.
const ACCOUNT_ANNOTATION: &str = "kubernetes.io/service-account.name";

/// Makes the copies for one build.
pub(crate) struct Copier {
    /// The seed of the placeholders. It differs from build to build, so that whatever is made from a placeholder
    /// differs too.
    seed: String,
    /// The values that must not leave their cluster, longest first, each with its escaped forms.
    secret: Vec<(String, Option<Regex>)>,
    /// The names of objects, which a field such as `passwordSecret` may hold.
    names: HashSet<String>,
}

/// A value that is longer than this is no password, and gets no escaped forms.
const MAX_ESCAPED: usize = 200;

/// Finds a password also where a URL or a quoted string has escaped some of its characters.
fn escaped_forms(value: &str) -> Option<Regex> {
    if value.len() > MAX_ESCAPED || value.chars().all(|c| c.is_ascii_alphanumeric()) {
        return None;
    }
    Regex::new(&value.chars().map(escaped_forms_of_char).collect::<String>()).ok()
}

/// A pattern that matches `c` as it is, after a backslash, percent-encoded, or as a `\u` escape.
fn escaped_forms_of_char(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.to_string();
    }
    let percent: String = c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
    let plus = if c == ' ' { r"|\+" } else { "" };
    format!(
        r"(?:\\?{}|(?i:{percent}|\\u{:04x}){plus})",
        regex::escape(&c.to_string()),
        u32::from(c)
    )
}

impl Copier {
    /// `originals` are the objects to copy. `related` are their children, and the Secrets that the children use.
    pub(crate) fn new(seed: &str, originals: &[Object], related: &[Object]) -> Self {
        let mut values = BTreeSet::new();
        let mut words = HashSet::new();
        let mut names = HashSet::new();
        for object in originals.iter().chain(related) {
            names.extend([object.name(), object.namespace()].map(String::from));
            names.extend(
                pod_spec::references(object)
                    .into_iter()
                    .map(|reference| reference.id.name),
            );
            words.extend(image_words(object));
            if object.id().is(&["Secret"]) {
                values.extend(values_of(object, |key| !credentials::is_public_key(key)));
                words.extend(values_of(object, credentials::is_public_key));
            } else {
                values.extend(named_credentials(object));
            }
        }
        // A password that is also a user's name or a part of an image, as `postgres` often is, is replaced only in
        // fields that are known to hold a password.
        let is_distinctive =
            |value: &String| value.len() >= DISTINCTIVE_LENGTH && !words.contains(value) && !names.contains(value);
        let mut secret: Vec<String> = values.into_iter().filter(is_distinctive).collect();
        secret.sort_by_key(|value| Reverse(value.len()));
        let with_forms = |value: String| (value.clone(), escaped_forms(&value));
        Self {
            seed: seed.into(),
            secret: secret.into_iter().map(with_forms).collect(),
            names,
        }
    }

    /// A placeholder is made from a position and never from the value, since a hash would give a short value away.
    fn placeholder(&self, position: impl std::fmt::Display) -> String {
        format!(
            "twin{}",
            hex(&Sha256::digest(format!("{}/{position}", self.seed))[..14])
        )
    }

    /// The copy from which a twin is built, with placeholders for its credentials.
    pub(crate) fn copy(&self, original: &Object) -> Value {
        self.scrubbed(&original.with_json(fresh(original)))
    }

    /// The whole object, with placeholders for its credentials.
    pub(crate) fn scrubbed(&self, original: &Object) -> Value {
        let id = original.id();
        let mut copy = original.json().clone();
        self.replace_secrets(&mut copy);
        let masked = Masker::default().show(id, &Path::default(), &copy);
        self.replace_masked(&mut copy, masked.value(), &id.to_string());
        if id.is(&["Secret"]) {
            take(&mut copy, "stringData");
            copy["metadata"]["annotations"] = annotations_to_copy(original);
            copy["data"] = self.secret_data(original);
        }
        for field in ["apiVersion", "kind", "metadata.name", "metadata.namespace"].map(Path::dotted) {
            if let (Some(slot), Some(value)) = (field.get_mut(&mut copy), field.get(original)) {
                slot.clone_from(value);
            }
        }
        copy
    }

    fn secret_data(&self, secret: &Object) -> Value {
        let content = normal::content(secret);
        content["data"]
            .entries()
            .map(|(key, _)| (key.clone(), BASE64_STANDARD.encode(self.secret_text(secret.id(), key))))
            .collect()
    }

    /// The text that stands in for one entry of a Secret.
    fn secret_text(&self, secret: &Id, key: &str) -> String {
        let placeholder = self.placeholder(format!("{secret}/{key}"));
        // The server checks that a registry's login is JSON, and operators parse what is named like a document.
        match key.rsplit_once('.').map(|(_, ending)| ending) {
            Some("dockerconfigjson") => json!({"auths": {placeholder: {}}}).to_string(),
            Some("dockercfg") => json!({placeholder: {}}).to_string(),
            Some("json" | "yaml" | "yml") => "{}".into(),
            _ => placeholder,
        }
    }

    /// Replaces the copies of Secrets' values.
    fn replace_secrets(&self, value: &mut Value) {
        match value {
            Value::Object(map) => map.values_mut().for_each(|inner| self.replace_secrets(inner)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.replace_secrets(item)),
            Value::String(text) => {
                for (position, (secret, forms)) in self.secret.iter().enumerate() {
                    let placeholder = self.placeholder(position);
                    *text = match forms {
                        Some(forms) => forms.replace_all(text, placeholder).into_owned(),
                        None => text.replace(secret, &placeholder),
                    };
                }
            }
            _ => {}
        }
    }

    /// Replaces what a report would mask by its name or its form. `place` tells one placeholder from another.
    fn replace_masked(&self, value: &mut Value, masked: &Value, place: &str) {
        match value {
            Value::Object(map) => {
                for (key, inner) in map {
                    self.replace_masked(inner, &masked[key], &format!("{place}/{key}"));
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.replace_masked(item, &masked[index], &format!("{place}/{index}"));
                }
            }
            Value::String(text) if !text.is_empty() && masked != text.as_str() && !self.names.contains(text) => {
                *text = with_placeholder(text, masked.text(), &self.placeholder(place));
            }
            Value::Number(_) if masked.is_string() => {
                *value = u32::from_str_radix(&self.placeholder(place)[4..10], 16)
                    .unwrap_or_default()
                    .into()
            }
            _ => {}
        }
    }
}

/// The object as it would be written to create it anew, without its pause. It has its real credentials.
pub(crate) fn fresh(original: &Object) -> Value {
    let id = original.id();
    let mut copy = original.json().clone();
    copy["metadata"] =
        json!({"name": id.name, "labels": original.labels(), "annotations": annotations_to_copy(original)});
    if !id.namespace.is_empty() {
        copy["metadata"]["namespace"] = id.namespace.as_str().into();
    }
    (copy["apiVersion"], copy["kind"]) = (id.api_version.as_str().into(), id.kind.as_str().into());
    take(&mut copy, "status");
    if id.is(&["ServiceAccount"]) {
        take(&mut copy, "secrets");
    }
    let pauses: Vec<Edit> = hold::pauses(&copy).into_iter().map(Edit::Remove).collect();
    edit::apply(&copy, &pauses)
}

/// A Secret's annotations may repeat its values, and a record is about the original.
fn annotations_to_copy(original: &Object) -> Value {
    let is_kept = |key: &str| {
        if original.id().is(&["Secret"]) {
            key == ACCOUNT_ANNOTATION
        } else {
            !is_record(key)
        }
    };
    let kept = original.annotations().entries().filter(|(key, _)| is_kept(key));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect()
}

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new("twin[0-9a-f]{28}").expect("a valid pattern"));

/// A Secret that holds each placeholder in these objects, so that a masker learns to hide them.
pub(crate) fn placeholders_in<'a>(objects: impl Iterator<Item = &'a Value>) -> Object {
    let texts = objects.flat_map(Json::scalars).map(Json::text);
    let found = texts.flat_map(|text| PLACEHOLDER.find_iter(text));
    let data: Value = found.map(|found| (found.as_str(), found.as_str())).collect();
    Object::new(json!({"apiVersion": "v1", "kind": "Secret", "stringData": data}))
}

/// Puts `placeholder` wherever `masked` hides a part of `text`. A mask also hides a value's quotes and the comma after
/// it. Those are kept, or the file would no longer parse.
fn with_placeholder(text: &str, masked: &str, placeholder: &str) -> String {
    if text.lines().count() != masked.lines().count() {
        return masked.replace(MASK, placeholder);
    }
    let lines = text.split_inclusive('\n').zip(masked.split_inclusive('\n'));
    lines
        .map(|(line, masked)| line_with_placeholder(line, masked, placeholder))
        .collect()
}

fn line_with_placeholder(line: &str, masked: &str, placeholder: &str) -> String {
    let Some((start, end)) = masked.split_once(MASK).filter(|_| line != masked) else {
        return masked.to_owned();
    };
    let secret = line
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end))
        .unwrap_or_default();
    let is_syntax = |c: char| "\"',;[]{}\\".contains(c);
    let opening = &secret[..secret.len() - secret.trim_start_matches(['"', '\'', '[', '\\']).len()];
    let closing = if opening.is_empty() {
        ""
    } else {
        &secret[secret.trim_end_matches(is_syntax).len().max(opening.len())..]
    };
    format!(
        "{start}{opening}{placeholder}{closing}{}",
        end.replace(MASK, placeholder)
    )
}

/// The credentials that an object holds in the clear. Another field may repeat such a credential under a harmless name.
fn named_credentials(object: &Object) -> Vec<String> {
    let masked = Masker::default().show(object.id(), &Path::default(), object);
    let mut found = Vec::new();
    for (value, masked) in object
        .scalars()
        .into_iter()
        .zip(masked.value().scalars())
        .filter(|(value, masked)| value != masked)
    {
        if masked == MASK {
            found.push(value.plain());
        }
        found.extend(mask::credentials_in(value.text()));
    }
    found
}

/// The parts of each image that the object's pods run.
fn image_words(object: &Object) -> Vec<String> {
    let containers = pod_spec::templates(object)
        .into_iter()
        .flat_map(|template| template["spec"]["containers"].items());
    containers
        .flat_map(|container| container["image"].text().split(['/', ':', '@']))
        .map(String::from)
        .collect()
}

/// Each value under a wanted key, plain and in base64, and each credential inside one.
fn values_of(secret: &Object, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let content = normal::content(secret);
    let mut values = Vec::new();
    for (_, encoded) in content["data"].entries().filter(|(key, _)| is_wanted(key)) {
        let bytes = BASE64_STANDARD.decode(encoded.text()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        values.push(text.trim().to_owned());
        values.extend(mask::credentials_in_secret(&text));
        if bytes.len() >= DISTINCTIVE_LENGTH {
            values.push(encoded.plain());
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    fn originals() -> [Object; 2] {
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: a, annotations: {note: pin4}}, \
            stringData: {user: app, pin: pin4, password: open-sesame, .dockerconfigjson: '{\"auths\": {}}'}}";
        let site = "{apiVersion: example.com/v1, kind: Site, status: {phase: Ready}, \
            metadata: {name: shop, namespace: a, uid: u, finalizers: [f], ownerReferences: [{uid: o}], \
              annotations: {cnpg.io/hibernation: 'on', example.com/last-applied: x, example.com/paused: 'true', keep: me}}, \
            spec: {suspend: true, owner: app, url: 'db://app:open-sesame@db', dsn: 'db://app:open%2Dsesame@db', env: [{name: PASSWORD, value: pin4}]}}";
        [secret, site].map(|text| Object::new(yaml(text)))
    }

    #[test]
    fn a_copy_has_no_identity_no_pause_and_no_secret() {
        let copier = Copier::new("1", &originals(), &[]);
        let [secret, site] = originals().map(|original| copier.copy(&original));
        assert_eq!(
            site["metadata"],
            yaml("{name: shop, namespace: a, labels: null, annotations: {keep: me}}")
        );
        assert_eq!(
            (
                site.get("status"),
                site["spec"].get("suspend"),
                site["spec"]["owner"].text()
            ),
            (None, None, "app")
        );
        assert_eq!(secret["data"].entries().count(), 4);
        let sent = json!([site, secret, values_of(&Object::new(secret.clone()), |_| true)]).to_string();
        assert!(!sent.contains("sesame") && !sent.contains("pin4"), "{sent}");
        let login = BASE64_STANDARD
            .decode(secret["data"][".dockerconfigjson"].text())
            .unwrap();
        assert!(serde_json::from_slice::<Value>(&login).unwrap()["auths"].is_object());
    }

    #[test]
    fn every_credential_is_replaced_and_nothing_else() {
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: postgres, password: postgres}}";
        let site = r#"{apiVersion: example.com/v1, kind: Site, metadata: {name: shop, annotations: {a/token: PLANTED-1}}, spec: {
            image: 'postgres:16', driver: postgres, passwordSecret: login, password: PLANTED-22, relay: PLANTED-22,
            url: 'db://me:PLANTED-3@db', env: [{name: API_KEY, value: PLANTED-4}], file: "{\n\"password\": \"PLANTED-5\",\n\"a\": 1\n}"}}"#;
        let originals = [secret, site].map(|text| Object::new(yaml(text)));
        let copy = Copier::new("1", &originals, &[]).copy(&originals[1]);
        assert!(!copy.to_string().contains("PLANTED"), "{copy}");
        assert_eq!(
            ["image", "driver", "passwordSecret"].map(|field| copy["spec"][field].text()),
            ["postgres:16", "postgres", "login"]
        );
        assert_eq!(
            serde_json::from_str::<Value>(copy["spec"]["file"].text()).unwrap()["a"],
            1
        );
    }

    #[test]
    fn each_build_has_other_placeholders() {
        let password =
            |seed: &str| Copier::new(seed, &originals(), &[]).copy(&originals()[0])["data"]["password"].clone();
        assert_ne!(password("1"), password("2"));
    }
}
