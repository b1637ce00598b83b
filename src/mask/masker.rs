//! Masks the values that a report shows: by their place, by their name, and as copies of a Secret.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use base64::prelude::*;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use super::inline;
use super::secret_values::SecretValues;
use crate::convention::credentials::{
    holds_credential, is_among_credentials, is_sensitive, is_within_credential, looks_generated,
};
use crate::object::id::Id;
use crate::object::json::Json;
use crate::object::metadata::{LAST_APPLIED, is_record, name_of};
use crate::object::path::{Path, Segment};
use crate::object::release;
use crate::object::withheld::MASK;

/// A value that has been through a [`Masker`]. Reports hold no other kind, so no renderer can reach a secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct Shown {
    value: Value,
    #[serde(skip)]
    redacted: bool,
}

impl Shown {
    /// A value that is known to be secret, wherever it stands.
    pub(crate) fn secret(value: &Value) -> Self {
        let mut masked = value.clone();
        mask_all(&mut masked);
        Self {
            redacted: masked != *value,
            value: masked,
        }
    }

    pub(crate) fn value(&self) -> &Value {
        &self.value
    }

    pub(crate) fn is_redacted(&self) -> bool {
        self.redacted
    }
}

/// Masks by place (a Secret's data), by name (`DB_PASSWORD`) and by value (a Secret's value copied elsewhere).
#[derive(Clone, Default)]
pub(crate) struct Masker {
    known: SecretValues,
    /// The names of the Secrets that the masker has seen. A spec field such as `tlsSecret` that holds such a name holds
    /// no credential.
    secret_names: BTreeSet<String>,
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Masker")
    }
}

/// A shorter value is too likely to be an ordinary word, so inside a field it is masked only where it stands alone.
const DISTINCTIVE_LENGTH: usize = 10;

/// Whether this name stands anywhere in an object as that of a Secret which it uses.
fn names_secret(key: &str, value: &Value, name: &str) -> bool {
    let is_here = value["secretName"] == name || (value["name"] == name && key.to_lowercase().contains("secret"));
    is_here
        || value.items().iter().any(|item| names_secret(key, item, name))
        || value.entries().any(|(key, inner)| names_secret(key, inner, name))
}

/// Compiles the patterns that any text is searched with now, and not on first use.
pub(crate) fn prepare() {
    is_sensitive("");
    Masker::default().message("");
}

/// The credentials inside a longer text, such as a config file or a URL.
pub(crate) fn credentials_in(text: &str) -> Vec<String> {
    inline::credentials(text, is_sensitive)
}

/// The credentials inside a file in a Secret, whatever its format. A registry's login has its password inside base64.
pub(crate) fn credentials_in_secret(text: &str) -> Vec<String> {
    let mut found = credentials_in(text);
    let logins: Vec<String> = found.iter().filter_map(|login| decoded(login)).collect();
    found.extend(
        logins
            .iter()
            .filter_map(|login| Some(login.split_once(':')?.1.to_owned())),
    );
    // JSON names each value, and a registry's user may be a part of every image.
    if text.starts_with('{') {
        return found;
    }
    let words = text.split(|c: char| c.is_whitespace() || ":=,;@\"'<>".contains(c));
    found.extend(
        words
            .filter(|word| word.len() >= DISTINCTIVE_LENGTH && looks_generated(word))
            .map(String::from),
    );
    found
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}

static GO_STRUCT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\{[A-Z]\w*:").expect("a valid pattern"));

/// The server prints a value that it refuses as a Go struct, where a variable's name and its value are two fields.
fn without_go_structs(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = GO_STRUCT.find(text).map(|found| found.start()) {
        kept += &format!("{}{{{MASK}}}", &text[..start]);
        text = &text[start + length_of_struct(&text[start..])..];
    }
    kept + text
}

/// The length up to the brace that closes the first one, or the whole length if none does.
fn length_of_struct(text: &str) -> usize {
    let mut depth = 0;
    let mut is_quoted = false;
    let mut characters = text.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' if is_quoted => drop(characters.next()),
            '"' => is_quoted = !is_quoted,
            '{' if !is_quoted => depth += 1,
            '}' if !is_quoted && depth == 1 => return at + 1,
            '}' if !is_quoted => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

impl Masker {
    /// Remembers the values of a Secret, and the credentials in a ConfigMap's files.
    pub(crate) fn learn(&mut self, object: &Value) {
        if object["kind"] == "ConfigMap" {
            object["data"]
                .entries()
                .for_each(|(_, text)| self.learn_inline(text.text()));
        }
        if object["kind"] != "Secret" || !Id::of(object).is(&["Secret"]) {
            return;
        }
        self.secret_names.insert(name_of(object).into());
        let recorded = serde_json::from_str(object["metadata"]["annotations"][LAST_APPLIED].text());
        for secret in [object, &recorded.unwrap_or_default()] {
            let decoded = secret["data"].entries().map(|(_, value)| {
                BASE64_STANDARD
                    .decode(value.text())
                    .unwrap_or_else(|_| value.plain().into_bytes())
            });
            for bytes in decoded.chain(
                secret["stringData"]
                    .entries()
                    .map(|(_, value)| value.plain().into_bytes()),
            ) {
                let plain = String::from_utf8_lossy(&bytes);
                // A copy of a long value may be indented, or wrapped in other lines.
                for line in plain
                    .lines()
                    .map(str::trim)
                    .filter(|line| line.len() >= 2 * DISTINCTIVE_LENGTH)
                {
                    self.known.insert(line);
                }
                // A file in a Secret has its passwords inside it, and each may be copied by itself.
                for credential in credentials_in_secret(&plain).iter().filter(|value| value.len() >= 4) {
                    self.known.insert(credential);
                }
                let escaped = Value::from(plain.as_ref()).to_string();
                for form in [&BASE64_STANDARD.encode(&bytes), plain.trim(), escaped.trim_matches('"')] {
                    self.known.insert(form);
                }
            }
        }
    }

    /// Remembers the credentials inside a text. A plain word is left out, since the same word may well stand for
    /// something else.
    fn learn_inline(&mut self, text: &str) {
        if inline::may_have_credential(text) {
            for credential in credentials_in(text).iter().filter(|value| looks_generated(value)) {
                self.known.insert(credential);
            }
        }
    }

    /// Remembers each setting in a Secret that holds a file, such as a chart's values, since each is copied by itself.
    pub(crate) fn learn_settings(&mut self, secret: &Value) {
        self.learn(secret);
        for bytes in secret["data"]
            .entries()
            .filter_map(|(_, value)| BASE64_STANDARD.decode(value.text()).ok())
        {
            for setting in inline::settings(&String::from_utf8_lossy(&bytes)) {
                self.known.insert(&BASE64_STANDARD.encode(setting));
                self.known.insert(setting);
            }
        }
    }

    /// Remembers the credentials that a resource's spec holds in the clear, since children may copy them anywhere. A field
    /// such as `jwtSecret` holds one, unless a Secret has that name or one of the `children` uses it as a Secret's name.
    pub(crate) fn learn_named(&mut self, value: &Value, children: &[&Value]) {
        value.items().iter().for_each(|item| self.learn_named(item, children));
        for (key, inner) in value.entries() {
            let name = if key == "value" { value["name"].text() } else { key };
            let Some(text) = inner.as_str() else {
                // Each item of a list under a key such as `passwords` is a credential.
                for item in inner
                    .items()
                    .iter()
                    .filter(|item| item.is_string() && holds_credential(name))
                {
                    self.known.insert(item.text().trim());
                }
                for (_, text) in inner.entries().filter(|(field, text)| {
                    is_among_credentials(name, field, text) || (text.is_string() && is_within_credential(name, field))
                }) {
                    self.known.insert(text.text());
                }
                self.learn_named(inner, children);
                continue;
            };
            self.learn_inline(text);
            let is_secrets_name =
                || self.secret_names.contains(text) || children.iter().any(|child| names_secret("", child, text));
            if holds_credential(name)
                || (is_sensitive(name) && !is_secrets_name())
                || inline::is_key_material(name, text)
            {
                self.known.insert(text.trim());
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.known.absorb(&other.known);
        self.secret_names.extend(other.secret_names.iter().cloned());
    }

    /// A message from a server or a controller, which may quote anything that it was sent.
    pub(crate) fn message(&self, text: &str) -> String {
        let text = without_go_structs(&self.without_known(text, 4)); // Go prints a Secret's bytes as numbers, and a refused patch is echoed whole.
        let end = ["[]byte{", "[]uint8{", "{\\\"", "{\"apiVersion", "{\"kind"]
            .iter()
            .filter_map(|dump| text.find(dump))
            .min();
        let text = end.map_or_else(|| text.clone(), |end| format!("{}{MASK}", &text[..end]));
        inline::mask(&text, is_sensitive)
    }

    fn without_known(&self, text: &str, least: usize) -> String {
        let mut present: Vec<&str> = self
            .known
            .found_in(text)
            .into_iter()
            .filter(|known| known.len() >= least)
            .collect();
        present.sort_by_key(|known| std::cmp::Reverse(known.len()));
        present
            .into_iter()
            .fold(text.to_owned(), |text, known| text.replace(known, MASK))
    }

    /// The value at `path` in the object `id`.
    pub(crate) fn show(&self, id: &Id, path: &Path, value: &Value) -> Shown {
        // A Helm release holds its chart's Secrets, also where it is kept in a ConfigMap.
        let is_secret_object = id.is(&["Secret"]) || id.name.starts_with(release::SECRET_PREFIX);
        let is_named_as_secret = match path.0.as_slice() {
            [.., Segment::Keyed(keys), Segment::Field(field)] if field == "value" => {
                keys.iter().any(|(_, name)| is_sensitive(name))
            }
            [.., Segment::Field(parent), Segment::Field(field)] => {
                is_within_credential(parent, field) || self.is_secret_entry(parent, field, value)
            }
            _ => false,
        };
        if is_named_as_secret || (is_secret_object && (path.is_under("data") || path.is_under("stringData"))) {
            return Shown::secret(value);
        }
        let mut masked = value.clone();
        self.mask(path.last_field(), &mut masked);
        if is_secret_object && path.is_empty() {
            for field in ["data", "stringData"] {
                if let Some(data) = masked.get_mut(field) {
                    mask_all(data);
                }
            }
        }
        Shown {
            redacted: masked != *value,
            value: masked,
        }
    }

    /// Whether an entry of the map `parent` is a credential by its value.
    fn is_secret_entry(&self, parent: &str, field: &str, value: &Value) -> bool {
        is_among_credentials(parent, field, value) || (parent == "binaryData" && self.has_encoded_secret(field, value))
    }

    fn has_encoded_secret(&self, field: &str, value: &Value) -> bool {
        let Some(file) = decoded(value.text()).map(Value::from) else {
            return false;
        };
        let mut masked = file.clone();
        self.mask(field, &mut masked);
        masked != file
    }

    /// `name` is the key under which the value stands.
    fn mask(&self, name: &str, value: &mut Value) {
        match value {
            Value::Object(map) => {
                let has_sensitive_name = ["name", "key"]
                    .iter()
                    .filter_map(|field| map.get(*field))
                    .any(|name| is_sensitive(name.text()));
                for (key, inner) in map {
                    if (has_sensitive_name && key == "value" && !inline::is_reference(inner.text()))
                        || (!inner.is_object() && is_within_credential(name, key))
                        || self.is_secret_entry(name, key, inner)
                    {
                        mask_all(inner);
                    } else {
                        self.mask(key, inner);
                    }
                }
            }
            Value::Array(items) => {
                // A word that follows a credential's flag is masked too, as in `["--password", "x"]`.
                let mut follows_flag = false;
                for item in items {
                    let word = item.text();
                    let is_flag = word.starts_with('-') && !word.contains(['=', ' ']) && is_sensitive(word);
                    if follows_flag {
                        mask_all(item);
                    } else {
                        self.mask(name, item);
                    }
                    follows_flag = is_flag;
                }
            }
            Value::String(text) => {
                let is_copy =
                    (text.len() >= 4 && self.known.contains(text.trim())) || inline::is_key_material(name, text);
                *text = if !text.is_empty()
                    && (is_copy || (is_sensitive(name) && !inline::is_reference(text)) || is_record(name))
                {
                    MASK.into()
                } else {
                    inline::mask(&self.without_known(text, DISTINCTIVE_LENGTH), is_sensitive)
                };
            }
            Value::Number(_) if holds_credential(name) => *value = MASK.into(),
            _ => {}
        }
    }
}

fn mask_all(value: &mut Value) {
    match value {
        Value::Object(map) => map.values_mut().for_each(mask_all),
        Value::Array(items) => items.iter_mut().for_each(mask_all),
        _ => *value = MASK.into(),
    }
}

/// Whether the value at `path` in `object` is named as a credential by the item that holds it.
pub(crate) fn is_named_credential(path: &Path, object: &Value) -> bool {
    path.last_field() == "value"
        && path
            .parent()
            .get(object)
            .is_some_and(|item| is_sensitive(item["name"].text()) || is_sensitive(item["key"].text()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn show(masker: &Masker, kind: &str, path: &str, value: Value) -> Value {
        masker
            .show(&Id::new("v1", kind, "n", "x"), &path.parse().unwrap(), &value)
            .value
    }

    #[test]
    fn values_are_masked_by_place_and_by_name() {
        let masker = Masker::default();
        assert_eq!(
            show(&masker, "Secret", "data", json!({"a": "eA=="})),
            json!({"a": "***"})
        );
        assert_eq!(show(&masker, "Pod", "env[name=DB_PASSWORD].value", json!("x")), "***");
        assert_eq!(
            show(&masker, "Pod", "env", json!([{"name": "API_TOKEN", "value": "x"}])),
            json!([{"name": "API_TOKEN", "value": "***"}])
        );
        assert_eq!(
            show(&masker, "Pod", "args", json!(["--password", "x", "--token=y", "-v"])),
            json!(["--password", "***", "--token=***", "-v"])
        );
        assert_eq!(
            show(
                &masker,
                "ConfigMap",
                "data.conf",
                json!("a=1\ndb.password = two words\nurl=pg://me:pw@db/x\n")
            ),
            "a=1\ndb.password = ***\nurl=pg://me:***@db/x\n"
        );
    }

    #[test]
    fn a_name_that_is_masked_as_a_key_is_masked_inside_text_too() {
        let masker = Masker::default();
        for name in "credential db_credentials erlang.cookie authorization pwd proxy_auth secret".split(' ') {
            assert!(is_sensitive(name), "{name}");
            let shown = show(
                &masker,
                "ConfigMap",
                "data.conf",
                json!(format!("a=1\n{name}=sesame\n")),
            );
            assert_eq!(shown, format!("a=1\n{name}=***\n"));
        }
    }

    #[test]
    fn a_copy_is_masked_wherever_its_original_is() {
        let secret = |text: String| json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"file": text}});
        for holder in [
            secret("db:5432:app:app:sesame7654321\n".into()),
            secret("app sesame7654321 admin".into()),
            secret(json!({"auths": {"r": {"auth": BASE64_STANDARD.encode("me:sesame7654321")}}}).to_string()),
            json!({"kind": "ConfigMap", "data": {"redis.conf": "requirepass sesame7654321\n"}}),
            json!({"spec": {"dsn": "pg://app:sesame7654321@db/app"}}),
            json!({"spec": {"credentials": {"admin": "sesame7654321", "source": "Secret"}}}),
        ] {
            let mut masker = Masker::default();
            masker.learn(&holder);
            masker.learn_named(&holder["spec"], &[]);
            assert_eq!(
                show(&masker, "Pod", "args", json!(["sesame7654321", "Secret"])),
                json!([MASK, "Secret"]),
                "{holder}"
            );
        }
        let files = json!({"a": BASE64_STANDARD.encode("password=x"), "b": "YQ=="});
        assert_eq!(
            show(&Masker::default(), "ConfigMap", "binaryData", files),
            json!({"a": MASK, "b": "YQ=="})
        );
    }

    #[test]
    fn credentials_are_masked_in_any_shape() {
        for value in [
            json!({"password": 7_654_321, "passwords": {"admin": "7654321"}, "token": {"value": "7654321"}}),
            json!([{"name": "PGPASS", "value": "7654321"}, {"name": "ADMIN_PW", "value": "7654321"}]),
            json!("db:\n  password: >-\n    7654321\n\n    7654321\n  kept: a\n"),
            json!("-----BEGIN EC PRIVATE KEY-----\n7654321\n-----END EC PRIVATE KEY-----\nkept"),
            json!(r#"[{"name":"DB_PASSWORD","value":"7654321"}]"#),
            json!("Authorization: Bearer 7654321\npg://u:AB/7654321@db kept"),
        ] {
            let shown = show(&Masker::default(), "Thing", "spec", value.clone()).to_string();
            assert!(
                !shown.contains("7654321") && shown.contains("kept") == value.to_string().contains("kept"),
                "{shown}"
            );
        }
        assert_eq!(
            show(&Masker::default(), "Thing", "spec.passwords.admin", json!("x")),
            "***"
        );
        let mut masker = Masker::default();
        masker.learn(
            &json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "first line of a long value\nb\n"}}),
        );
        assert_eq!(
            show(
                &masker,
                "ConfigMap",
                "data.a",
                json!("a: |\n  first line of a long value\n")
            ),
            "a: |\n  ***\n"
        );
    }

    #[test]
    fn a_copy_of_a_credential_is_masked_wherever_it_came_from() {
        let mut masker = Masker::default();
        let file = "db:\n  host: kept-host\n  password: \"from-a-file\"\n";
        masker.learn(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "kept-name"}, "stringData": {"app.yaml": file}}));
        let spec = json!({"jwtSecret": "from-jwt", "smtpPass": "from-smtp", "passwords": ["from-list"], "aSecret": "kept-name", "bSecret": "kept-mount"});
        masker.learn_named(
            &spec,
            &[&json!({"volumes": [{"secret": {"secretName": "kept-mount"}}]})],
        );
        for text in [
            "from-a-file",
            "from-jwt",
            "from-smtp",
            "from-list",
            "kept-host",
            "kept-name",
            "kept-mount",
        ] {
            assert_eq!(
                show(&masker, "ConfigMap", "data.relay", json!(text)) == text,
                text.starts_with("kept"),
                "{text}"
            );
        }
    }

    #[test]
    fn a_struct_that_go_has_printed_into_a_message_is_left_out() {
        let said = |text: &str| Masker::default().message(text);
        let refused = r#"Invalid value: core.Container{Env:[]core.EnvVar{core.EnvVar{Name:"A", Value:"x}y"}}}: field is immutable"#;
        assert_eq!(said(refused), "Invalid value: core.Container{***}: field is immutable");
        assert_eq!(
            said(r#"cut short: EnvVar{Name:"A", Value:"x"#),
            "cut short: EnvVar{***}"
        );
        assert_eq!(said("no value for {name} or ${HOME}"), "no value for {name} or ${HOME}");
        assert_eq!(
            said(r#"not held: {APIGroups:[""], Verbs:["get"]}"#),
            r#"not held: {APIGroups:[""], Verbs:["get"]}"#
        );
        assert_eq!(
            said("[{DB_PASSWORD sesame nil} {MODE fast nil}]"),
            "[{DB_PASSWORD *** nil} {MODE fast nil}]"
        );
        for printed in [
            r#"{Name:\"DB_PASSWORD\", Value:\"sesame\"}"#,
            "{Name:DB_PASSWORD Value:sesame ValueFrom:nil}",
        ] {
            assert_eq!(
                show(&Masker::default(), "Site", "status.message", json!(printed)),
                printed.replace("sesame", "***")
            );
        }
    }

    #[test]
    fn a_random_token_is_masked_under_any_name() {
        let shown = |text: &str| show(&Masker::default(), "ConfigMap", "data.backend", json!(text));
        assert_eq!(shown("q7Lm2XvB9sKd4RtY8wNz"), "***");
        assert_eq!(
            shown("relay: live_q7Lm2XvB9sKd4RtY8wNz\nmode: fast\n"),
            "relay: ***\nmode: fast\n"
        );
        for token in [
            "q7Vx2LpN+c9Rk/4TzW1bYh8sDf6GmJ3aUe0XoQi5w==",
            "q7Vx2LpN-c9Rk_4TzW1bYh8sDf6GmJ3aUe0XoQi5w",
        ] {
            assert_eq!(shown(token), "***");
        }
        assert_eq!(
            shown("https://chat.example/hooks/T01/q7Lm2XvB9sKd4RtY8wNz"),
            "https://chat.example/hooks/T01/***"
        );
        for plain in [
            "IPv6DualStackNoUpgrade",
            "X509v3SubjectAltName",
            "Ec2MultiRegionSnitchV2",
            "/opt/Shop2/data/Backups/2026/Week1",
            "shop-7c9d5f6b8-x2x9k-V2-eu-west-1a",
            "AmazonS3ReadOnlyAccess",
            "9f86d081884c7d659a2feaa0c55ad015",
            "shop:q7Lm2XvB9sKd4RtY8wNz",
        ] {
            assert_eq!(shown(plain), plain);
        }
    }

    #[test]
    fn a_key_that_is_only_a_name_is_not_masked() {
        for text in [
            "topologyKey: kubernetes.io/hostname",
            "sortKey = created_at_2024",
            "publicKey: AAAAC3NzaC1lZDI1NTE5AAAA",
        ] {
            assert_eq!(show(&Masker::default(), "ConfigMap", "data.a", json!(text)), text);
        }
    }

    #[test]
    fn credentials_are_masked_in_their_ordinary_forms() {
        let texts = [
            "Endpoint=sb://a/;SharedAccessKeyName=b;SharedAccessKey=7654321=",
            "licenseKey: 7654321",
            "ingestKey: 7654321abcdef0123456",
            "passwords:\n- first\n- 7654321\n",
            "{\n  \"passwords\": [\n    \"7654321\"\n  ]\n}",
            r#"{"config": "{\"password\":\"7654321\"}"}"#,
            "DB_PASS=7654321",
            "user app on >7654321 ~* +@all",
            "user app on >first >7654321",
            "export DB_PASSWORD_PROD=7654321",
            "app --db.password 7654321",
            "CREATE USER a WITH PASSWORD '7654321';",
            "CREATE USER a IDENTIFIED BY '7654321'",
            "https://7654321abcdefghijklm@git.example/a",
            "app:7654321@tcp(db:3306)/shop",
            "Server=db;Pwd=7654321;",
            "AccountKey=7654321==",
            "password:\n  7654321\n",
            "- key: password\n  value: 7654321\n",
            "<password>7654321</password>",
            "curl -u admin:7654321 host",
            "Bearer 7654321abcdefghijklm",
            "mysql -u root -p7654321",
            "pg://u:a@7654321@db/a",
            "password = a<7654321",
            "DB_PASS_PROD=7654321",
            "smtpPass: 7654321",
            "SIGNING_KEY=7654321",
            "REDIS_AUTH=7654321",
            "password 7654321",
            "app -password 7654321",
            r#"["--password", "7654321"]"#,
            "- --password\n- 7654321",
            "define('DB_PASSWORD', '7654321')",
            "<name>db.password</name>\n<value>7654321</value>",
            "- value: 7654321\n  name: DB_PASSWORD",
            r#"{"auth":"7654321"}"#,
            "redis-cli -a 7654321",
            "sqlplus scott/7654321@db",
            "rootpw 7654321",
            "machine a login b password 7654321",
            "https://a/?sig=7654321",
            "jdbc:oracle:thin:a/7654321@db",
        ];
        let values = [
            json!([{"name": "Authorization", "value": "Bearer 7654321"}]),
            json!({"key": "password", "value": "7654321"}),
            json!(["--db.password", "7654321"]),
        ];
        for value in texts.map(Value::from).into_iter().chain(values) {
            assert!(
                !show(&Masker::default(), "Thing", "spec", value.clone())
                    .to_string()
                    .contains("7654321"),
                "{value}"
            );
        }
    }

    #[test]
    fn references_and_amounts_are_no_credentials() {
        let text = "Authorization: Bearer ${env:TOKEN}\npassword: $(DB_PASSWORD)\nmax_tokens: 100\npassword_file: /a\nbypass: true\ntoken_expiry=10\nPasswordAuthentication: no\nssh://git@host\n";
        let value = json!({"maxTokens": 4096, "conf": text, "headers": [{"name": "Authorization", "value": "Bearer ${TOKEN}"}]});
        assert_eq!(show(&Masker::default(), "Thing", "spec", value.clone()), value);
    }

    #[test]
    fn a_shell_variable_is_masked_only_with_a_default() {
        let said = |text: &str| Masker::default().message(text);
        assert_eq!(
            said(r#"[ -n "${DB_PASSWORD:-}" ] && run"#),
            r#"[ -n "${DB_PASSWORD:-}" ] && run"#
        );
        for script in [
            "${DB_PASSWORD:-sesame}",
            "${DB_PASSWORD:-} token=sesame",
            "password:-}sesame",
        ] {
            assert!(!said(script).contains("sesame"), "{script}");
        }
    }

    #[test]
    fn each_value_of_a_chart_that_comes_from_a_secret_is_masked() {
        let mut masker = Masker::default();
        let values =
            BASE64_STANDARD.encode("db:\n  licence: \"open-sesame-1\"\n  enabled: true\nhosts: [hidden.example]\n");
        masker.learn_settings(&json!({"apiVersion": "v1", "kind": "Secret", "data": {"values.yaml": values}}));
        assert_eq!(
            show(
                &masker,
                "ConfigMap",
                "data",
                json!({"a": "l open-sesame-1", "b": "true", "c": "hidden.example"})
            ),
            json!({"a": "l ***", "b": "true", "c": "***"})
        );
    }

    #[test]
    fn references_to_secrets_stay_readable() {
        let value = json!({"secretName": "db", "tokenFile": "/t", "automountServiceAccountToken": false, "secretKeyRef": {"key": "password"}});
        assert_eq!(show(&Masker::default(), "Pod", "spec", value.clone()), value);
    }

    #[test]
    fn a_known_value_is_masked_wherever_it_was_copied() {
        let mut masker = Masker::default();
        masker.learn(
            &json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "correct-horse", "b": "postgres"}}),
        );
        assert_eq!(
            show(
                &masker,
                "ConfigMap",
                "data",
                json!({"x": "use correct-horse", "y": "postgres:16"})
            ),
            json!({"x": "use ***", "y": "postgres:16"})
        );
        assert_eq!(
            masker.message("refused Y29ycmVjdC1ob3JzZQ== and postgres"),
            "refused *** and ***"
        );
    }
}
