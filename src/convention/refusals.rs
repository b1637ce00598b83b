//! The words in which the API server refuses a request. Operators pass them on in their logs, Events and conditions.

use std::sync::LazyLock;

use regex::Regex;

/// RBAC has refused a request.
pub(crate) struct Forbidden<'a> {
    pub user: &'a str,
    pub verb: &'a str,
    pub resource: &'a str,
    pub group: &'a str,
    /// Empty for a request at the cluster scope.
    pub namespace: &'a str,
}

/// Why the server has refused a write that RBAC allowed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    Immutable,
    Quota,
    Policy,
    WebhookDown,
    Invalid,
}

const PHRASES: [(&str, Refusal); 12] = [
    ("updates to statefulset spec for fields other than", Refusal::Immutable),
    ("is immutable", Refusal::Immutable),
    ("may not change once set", Refusal::Immutable),
    ("pod updates may not change fields", Refusal::Immutable),
    ("exceeded quota", Refusal::Quota),
    ("failed quota", Refusal::Quota),
    ("denied the request", Refusal::Policy),
    ("ValidatingAdmissionPolicy", Refusal::Policy),
    ("violates PodSecurity", Refusal::Policy),
    ("failed calling webhook", Refusal::WebhookDown),
    ("\" is invalid:", Refusal::Invalid),
    ("\" is forbidden:", Refusal::Invalid),
];

static FORBIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"User "([^"]+)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?"#;
    Regex::new(pattern).expect("a valid pattern")
});

static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([A-Za-z]+)[a-z0-9.]* "([^" ]+)" is (?:invalid|forbidden):"#).expect("a valid pattern")
});

pub(crate) fn forbidden(text: &str) -> Option<Forbidden<'_>> {
    let parts = FORBIDDEN.captures(text)?;
    let [user, verb, resource, group, namespace] =
        [1, 2, 3, 4, 5].map(|at| parts.get(at).map_or("", |part| part.as_str()));
    Some(Forbidden {
        user,
        verb,
        resource,
        group,
        namespace,
    })
}

pub(crate) fn refusal(text: &str) -> Option<Refusal> {
    let (_, refusal) = PHRASES.iter().find(|(phrase, _)| text.contains(phrase))?;
    (forbidden(text).is_none() && !is_escalation(text)).then_some(*refusal)
}

/// Whether RBAC has refused a role, because its writer lacks the rights that it would grant.
pub(crate) fn is_escalation(text: &str) -> bool {
    text.contains("attempting to grant RBAC permissions not currently held")
}

/// The kind or the plural, and the name, of the object that a refusal is about.
pub(crate) fn subject(text: &str) -> Option<(&str, &str)> {
    let (_, [kind, name]) = SUBJECT.captures(text)?.extract();
    Some((kind, name))
}

/// Whether a write has only met another write. Every operator logs these, and tries again.
pub(crate) fn is_conflict(text: &str) -> bool {
    text.contains("the object has been modified")
}
