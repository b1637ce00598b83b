//! The Secrets that a sandbox gets in place of ones that must not, or cannot, be copied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use base64::prelude::*;
use serde_json::Value;

use super::keys::{self, Keys, Pair};
use super::storage;
use crate::convention::credentials;
use crate::object::id::is_valid_name;
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json, Object, Path, walk};

/// A shorter value may be an ordinary word.
const DISTINCTIVE_LENGTH: usize = 8;

/// What a Secret that cannot be read is taken to hold, beside the keys that are named where it is used.
const USUAL_KEYS: [&str; 6] = ["username", "password", "token", "ca.crt", "tls.crt", "tls.key"];

/// A Secret with empty values under the usual keys, and under each key that one of the `users` names with it.
pub(super) fn guessed(id: &Id, users: &[&Value]) -> Object {
    let mut keys: BTreeSet<&str> = USUAL_KEYS.into();
    for user in users {
        for (_, reference) in walk::fields(Path::default(), user) {
            if reference.entries().any(|(_, name)| *name == *id.name) {
                let items = reference["items"].items().iter().chain([reference]);
                keys.extend(items.filter_map(|item| item["key"].as_str()));
            }
        }
    }
    let mut secret = storage::bare(id);
    secret["data"] = keys.into_iter().map(|key| (key, "")).collect();
    Object::new(secret)
}

/// The Secrets that the spec names, for a user who may not list Secrets. Each is real if it can be read by name, and
/// comes with `false` if it had to be guessed.
pub(crate) fn named_in_spec(resource: &Object, children: &[Object], store: &Store) -> BTreeMap<Id, (Object, bool)> {
    let mut found = BTreeMap::new();
    for (path, name) in walk::fields(Path::default(), &resource["spec"]) {
        if !credentials::names_secret(&path) || !is_valid_name(name.text()) || resource.namespace().is_empty() {
            continue;
        }
        let id = Id::new("v1", "Secret", resource.namespace(), name.text());
        let users: Vec<&Value> = children.iter().chain([resource]).map(Object::json).collect();
        match store.get(&id) {
            Lookup::Found(secret) => found.insert(id, (secret, true)),
            Lookup::Unknown(_) => found.insert(id.clone(), (guessed(&id, &users), false)),
            Lookup::Absent => None,
        };
    }
    found
}

/// Whether a ConfigMap or a Secret holds a value of one of the Secrets among the `others`.
pub(crate) fn repeats_any<'a>(object: &Object, others: impl Iterator<Item = &'a Object>) -> bool {
    let own = values_of(object);
    let mut values = others.filter(|other| other.id().is(&["Secret"])).flat_map(values_of);
    values.any(|value| value.len() >= DISTINCTIVE_LENGTH && own.iter().any(|text| text.contains(&value)))
}

fn values_of(object: &Object) -> Vec<String> {
    let decode = |value: &Value| match BASE64_STANDARD.decode(value.text()) {
        Ok(bytes) if object.id().is(&["Secret"]) => String::from_utf8_lossy(&bytes).trim().to_owned(),
        _ => value.plain(),
    };
    object["data"].entries().map(|(_, value)| decode(value)).collect()
}

/// Puts a new certificate and key into `copy` wherever `original` has one, or has a key that is named like one.
pub(super) fn renew_certificates(copy: &mut Value, original: &Object, keys: &Keys, server: &Pair) -> Result<()> {
    for ((key, _), text) in original["data"].entries().zip(values_of(original)) {
        let has_key = text.contains("PRIVATE KEY-----") || (text.is_empty() && key.ends_with(".key"));
        let has_certificate = text.contains("CERTIFICATE-----") || (text.is_empty() && key.ends_with(".crt"));
        let (certificate, mut private_key) = if credentials::is_for_authority(key) {
            (keys.authority_certificate(), keys.authority_key())
        } else {
            (server.certificate.clone(), server.key.clone())
        };
        if text.contains("BEGIN EC PRIVATE KEY") {
            private_key = keys::in_older_form(&private_key)?;
        }
        let renewed = match (has_certificate, has_key) {
            (true, true) => certificate + &private_key,
            (true, false) => certificate,
            (false, true) => private_key,
            (false, false) => continue,
        };
        copy["data"][key] = BASE64_STANDARD.encode(renewed).into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::*;
    use crate::testing::*;

    #[test]
    fn certificates_are_made_anew_in_the_form_that_the_operator_had() {
        let original = [
            ("cert.pem", "CERTIFICATE"),
            ("tls.key", "EC PRIVATE KEY"),
            ("ca.crt", "CERTIFICATE"),
            ("other", ""),
        ];
        let data: Value = original
            .iter()
            .map(|(key, label)| (*key, BASE64_STANDARD.encode(format!("-----BEGIN {label}-----"))))
            .collect();
        let original = Object::new(serde_json::json!({"apiVersion": "v1", "kind": "Secret", "data": data}));
        let keys = Keys::generate().unwrap();
        let server = keys.issue(vec!["a.b.svc".into()]).unwrap();
        let mut copy = yaml("{apiVersion: v1, kind: Secret}");
        renew_certificates(&mut copy, &original, &keys, &server).unwrap();
        let [authority, certificate, key] = values_of(&Object::new(copy)).try_into().unwrap();
        assert_eq!(
            [authority, certificate],
            [keys.authority_certificate(), server.certificate].map(|pem| pem.trim().to_owned())
        );
        let key = pem::parse(key).unwrap();
        assert_eq!((key.tag(), key.contents().len()), ("EC PRIVATE KEY", 121));
    }

    #[test]
    fn a_secret_that_cannot_be_read_gets_the_keys_that_are_asked_of_it() {
        let world = World::new()
            .resource("spec", "{title: other, login: {secretKeyRef: {name: shop, key: pin}}}")
            .object(PERSON, SECRET)
            .forbid_reading("Secret");
        let found = named_in_spec(&world.objects()[0], &[], &world.present_store());
        let [(secret, false)] = Vec::from_iter(found.values())[..] else {
            panic!("{found:?}")
        };
        assert_eq!((secret.name(), &secret["data"]["pin"]), ("shop", &Value::from("")));
    }
}
