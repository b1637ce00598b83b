//! Whether a name or a value is that of a credential.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::words::{WordSet, words};
use crate::object::json::Json;
use crate::object::path::Path;

/// Words that make any name a credential's.
const SENSITIVE: &str = "password|passwd|passphrase|token|api[_-]?key|private[_-]?key|(?:account|auth|encryption|signing|master|access|licen[sc]e|shared|subscription|hmac|session|client)[_-]?key|secret[_-]?(?:access[_-]?)?key";

/// Words that make a name a credential's only in some places. Each is between the patterns for what comes before it and
/// after it.
const PLACED: [(&str, &str, &str); 6] = [
    ("_", "pass|pw|secret", "_"),
    ("(?-i:[a-z])", "(?-i:Pass|PW)", "$"),
    ("^|[_.-]|pg|db|admin|root|user|store|key|require", "pass|pw", "$"),
    ("[_-]", "auth", "$"),
    ("", "credential", "s?$"),
    ("", "pwd|secret|authorization|cookie", "$"),
];

static SENSITIVE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let placed = PLACED.map(|(before, word, after)| format!("(?:{before})(?:{word}){after}"));
    Regex::new(&format!("(?i-u){SENSITIVE}|{}", placed.join("|"))).expect("a valid pattern")
});

/// A pattern for the words of which a credential's name has at least one.
pub(crate) fn name_words() -> String {
    format!("{SENSITIVE}|{}", PLACED.map(|(_, word, _)| word).join("|"))
}

/// Names that point at a credential or configure one, and do not hold it: `tokenFile`, `passwordPolicy`.
static POINTER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(?:name|path|file|dir|ref|keyid|key[_-]id|pullsecret|protection|policy|mode|type|length|ttl|seconds|enabled|(?:max|min|num|total)[a-z_-]*tokens|tokenizer|namespace|expiry|expiration|expires|lifetime|timeout|interval|authentication|encryption|url|endpoint|limit|count)$")
        .expect("a valid pattern")
});

/// In a spec, a field such as `passwordSecret` or `credentials` usually names a Secret, which is no secret.
pub(crate) fn holds_credential(name: &str) -> bool {
    if !is_sensitive(name) {
        return false;
    }
    let lower = name.to_lowercase();
    lower.ends_with("clientsecret") || !(lower.ends_with("secret") || lower.ends_with("credentials"))
}

pub(crate) fn is_sensitive(name: &str) -> bool {
    SENSITIVE_NAME.is_match(name) && !POINTER_NAME.is_match(name)
}

/// A map named `credentials` mostly says where they are kept, so only what looks like one is taken for one.
pub(crate) fn is_among_credentials(parent: &str, field: &str, value: &Value) -> bool {
    looks_generated(value.text()) && parent.to_lowercase().ends_with("credentials") && !POINTER_NAME.is_match(field)
}

/// A field of a map such as `passwords` or `token`, unless it only says where the credential is kept.
pub(crate) fn is_within_credential(parent: &str, field: &str) -> bool {
    holds_credential(parent) && parent != "serviceAccountToken" && field != "key" && !POINTER_NAME.is_match(field)
}

/// Whether this is one word with letters and digits mixed, as no ordinary word or host name is.
pub(crate) fn looks_generated(word: &str) -> bool {
    word.len() >= 8
        && !word.contains(['-', '.', ' ', '/'])
        && word.contains(char::is_alphabetic)
        && word.contains(|c: char| c.is_ascii_digit())
}

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z][a-z]{2,}|[a-z]{4,}").expect("a valid pattern"));

fn letters_in_words(text: &str) -> usize {
    let words = WORD.find_iter(text).map(|word| word.as_str());
    words
        .filter(|word| word.contains(['a', 'e', 'i', 'o', 'u', 'A', 'E', 'I', 'O', 'U']))
        .map(str::len)
        .sum()
}

/// In random text, capitals, small letters and digits keep taking turns, and about a fifth of it happens to look like
/// words. In a name such as `IPv6DualStackNoUpgrade`, most of it does.
pub(crate) fn is_random_token(run: &str) -> bool {
    let sorts: Vec<(bool, bool)> = run
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| (c.is_uppercase(), c.is_lowercase()))
        .collect();
    let turns = sorts.windows(2).filter(|pair| pair[0] != pair[1]).count();
    run.matches(char::is_uppercase).count() * 8 >= sorts.len()
        && run.contains(char::is_lowercase)
        && run.contains(char::is_numeric)
        && sorts.len() * 4 >= run.len() * 3
        && turns * 3 >= sorts.len()
        && letters_in_words(run) * 20 < sorts.len() * 11
}

/// The last word of a key under which a Secret holds something that is no credential.
const PUBLIC_KEYS: WordSet =
    WordSet("user username name host hostname port database dbname db type provider driver region bucket endpoint");

/// Whether a Secret holds something under this key that is no credential, such as a user's name.
pub(crate) fn is_public_key(key: &str) -> bool {
    PUBLIC_KEYS.has_last(&words(key)) && !holds_credential(key)
}

/// Whether an entry of a Secret belongs to a certificate authority, as `ca.crt` and `olmCAKey` do.
pub(crate) fn is_for_authority(key: &str) -> bool {
    WordSet("ca cakey cacert cabundle root").is_in(key)
}

/// Whether a spec field holds the name of a Secret, as `tlsSecret`, `secretName` and `secretKeyRef.name` do.
pub(crate) fn names_secret(field: &Path) -> bool {
    let is_secret = |name: &str| WordSet("secret").is_in(name);
    let own = field.last_field();
    let parent = field.parent();
    (is_secret(own) && !WordSet("key namespace").has_last(&words(own)))
        || (own == "name" && is_secret(parent.last_field()))
}
