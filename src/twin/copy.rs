//! The copies that are sent to the scratch cluster: no identity, no status, no pause, and no Secret's value.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use base64::prelude::*;
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::expected::hold;
use crate::object::edit::{self, Edit};
use crate::object::json::take;
use crate::object::text::hex;
use crate::object::{Json, Object, mask};
use crate::schema::normal;

/// From this length on, a Secret's value is replaced wherever it stands. A shorter one may be an ordinary word.
const DISTINCTIVE_LENGTH: usize = 8;

/// The one annotation without which the server refuses a Secret.
const ACCOUNT_ANNOTATION: &str = "kubernetes.io/service-account.name";

/// Makes the copies for one build.
pub(crate) struct Copier {
    /// It differs from build to build, so that whatever is made from a placeholder differs too.
    seed: String,
    /// The values that must not leave their cluster, longest first, each with its escaped forms.
    secret: Vec<(String, Option<Regex>)>,
}

/// No password is longer.
const MAX_ESCAPED: usize = 200;

/// Finds a password also where a URL or a quoted string has escaped some of its characters.
fn escaped_forms(value: &str) -> Option<Regex> {
    if value.len() > MAX_ESCAPED || value.chars().all(|c| c.is_ascii_alphanumeric()) {
        return None;
    }
    let forms = |c: char| {
        if c.is_ascii_alphanumeric() {
            return c.to_string();
        }
        let percent: String = c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
        let plus = if c == ' ' { r"|\+" } else { "" };
        format!(r"(?:\\?{}|(?i:{percent}|\\u{:04x}){plus})", regex::escape(&c.to_string()), u32::from(c))
    };
    Regex::new(&value.chars().map(forms).collect::<String>()).ok()
}

impl Copier {
    /// `originals` are all that is copied, and `generated` the Secrets that the operator made for them.
    pub(crate) fn new(seed: &str, originals: &[Object], generated: &[Object]) -> Self {
        let mut values = BTreeSet::new();
        for secret in originals.iter().filter(|object| object.id().is(&["Secret"])) {
            values.extend(values_of(secret, |_| true));
        }
        // Operators put hosts, users and database names beside the passwords that they make.
        for secret in generated {
            values.extend(values_of(secret, |key| mask::holds_credential(key) || key.ends_with("key")));
        }
        let is_name = |value: &String| {
            originals.iter().any(|object| [object.name(), object.namespace()].contains(&value.as_str()))
        };
        let mut secret: Vec<String> = values.into_iter().filter(|value| !value.is_empty() && !is_name(value)).collect();
        secret.sort_by_key(|value| Reverse(value.len()));
        let with_forms = |value: String| (value.clone(), escaped_forms(&value));
        Self { seed: seed.into(), secret: secret.into_iter().map(with_forms).collect() }
    }

    /// It is made from a position and never from the value, which a hash would give away if it were short.
    fn placeholder(&self, position: impl std::fmt::Display) -> String {
        format!("twin{}", hex(&Sha256::digest(format!("{}/{position}", self.seed))[..14]))
    }

    pub(crate) fn copy(&self, original: &Object) -> Value {
        let (id, mut copy) = (original.id(), original.json().clone());
        let is_secret = id.is(&["Secret"]);
        let is_kept = |key: &str| if is_secret { key == ACCOUNT_ANNOTATION } else { !mask::is_record(key) };
        let annotations: Value = original
            .annotations()
            .entries()
            .filter(|(key, _)| is_kept(key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        copy["metadata"] = json!({"labels": original.labels(), "annotations": annotations});
        for field in ["status", "stringData"] {
            take(&mut copy, field);
        }
        if id.is(&["ServiceAccount"]) {
            take(&mut copy, "secrets");
        }
        let pauses: Vec<Edit> = hold::pauses(&copy).into_iter().map(Edit::Remove).collect();
        copy = edit::apply(&copy, &pauses);
        self.replace_secrets("", &mut copy);
        if is_secret {
            copy["data"] = self.secret_data(original);
        }
        (copy["apiVersion"], copy["kind"]) = (id.api_version.as_str().into(), id.kind.as_str().into());
        copy["metadata"]["name"] = id.name.as_str().into();
        if !id.namespace.is_empty() {
            copy["metadata"]["namespace"] = id.namespace.as_str().into();
        }
        copy
    }

    fn secret_data(&self, secret: &Object) -> Value {
        let content = normal::content(secret);
        let entry = |(key, _): (&String, &Value)| {
            let placeholder = self.placeholder(format!("{}/{key}", secret.id()));
            // The server checks that a registry's login is JSON, and operators parse what is named like a document.
            let text = match key.rsplit_once('.').map(|(_, ending)| ending) {
                Some("dockerconfigjson") => json!({"auths": {placeholder: {}}}).to_string(),
                Some("dockercfg") => json!({placeholder: {}}).to_string(),
                Some("json" | "yaml" | "yml") => "{}".into(),
                _ => placeholder,
            };
            (key.clone(), BASE64_STANDARD.encode(text))
        };
        content["data"].entries().map(entry).collect()
    }

    /// `name` is the key under which the value stands.
    fn replace_secrets(&self, name: &str, value: &mut Value) {
        match value {
            Value::Object(map) => {
                let item_name = map.get("name").map(Json::plain).unwrap_or_default();
                for (key, inner) in map {
                    self.replace_secrets(if key == "value" { &item_name } else { key }, inner);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.replace_secrets(name, item)),
            Value::String(text) => {
                for (position, (secret, forms)) in self.secret.iter().enumerate() {
                    if secret.len() >= DISTINCTIVE_LENGTH || (text == secret && mask::holds_credential(name)) {
                        let placeholder = self.placeholder(position);
                        *text = match forms {
                            Some(forms) => forms.replace_all(text, placeholder).into_owned(),
                            None => text.replace(secret, &placeholder),
                        };
                    }
                }
            }
            _ => {}
        }
    }
}

/// Each value under a wanted key, plain and in base64.
fn values_of(secret: &Object, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let (content, mut values) = (normal::content(secret), Vec::new());
    for (_, encoded) in content["data"].entries().filter(|(key, _)| is_wanted(key)) {
        let bytes = BASE64_STANDARD.decode(encoded.text()).unwrap_or_default();
        values.push(String::from_utf8_lossy(&bytes).trim().to_owned());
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
        assert_eq!(site["metadata"], yaml("{name: shop, namespace: a, labels: null, annotations: {keep: me}}"));
        assert_eq!(
            (site.get("status"), site["spec"].get("suspend"), site["spec"]["owner"].text()),
            (None, None, "app")
        );
        assert_eq!(secret["data"].entries().count(), 4);
        let sent = json!([site, secret, values_of(&Object::new(secret.clone()), |_| true)]).to_string();
        assert!(!sent.contains("sesame") && !sent.contains("pin4"), "{sent}");
        let login = BASE64_STANDARD.decode(secret["data"][".dockerconfigjson"].text()).unwrap();
        assert!(serde_json::from_slice::<Value>(&login).unwrap()["auths"].is_object());
    }

    #[test]
    fn each_build_has_other_placeholders() {
        let password =
            |seed: &str| Copier::new(seed, &originals(), &[]).copy(&originals()[0])["data"]["password"].clone();
        assert_ne!(password("1"), password("2"));
    }
}
