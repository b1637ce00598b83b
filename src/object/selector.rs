//! Label selectors, from `-l` and from objects.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::json::Json;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Requirement {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

/// The empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Selector(Vec<(String, Requirement)>);

impl Selector {
    /// From a map of labels, as in a Service, or from a LabelSelector.
    pub(crate) fn of(selector: &Value) -> Self {
        let structured = selector["matchLabels"].is_object() || selector["matchExpressions"].is_array();
        let labels = if structured { &selector["matchLabels"] } else { selector };
        let equalities = labels
            .entries()
            .map(|(key, value)| (key.clone(), Requirement::In(vec![value.plain()])));
        let expressions = selector["matchExpressions"].items().iter().map(|expression| {
            let values = expression["values"].items().iter().map(Json::plain).collect();
            let test = match expression["operator"].text() {
                "NotIn" => Requirement::NotIn(values),
                "Exists" => Requirement::Exists,
                "DoesNotExist" => Requirement::Absent,
                _ => Requirement::In(values),
            };
            (expression["key"].plain(), test)
        });
        Self(equalities.chain(expressions).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The labels that every match must have, for looking in an index.
    pub(crate) fn required_labels(&self) -> Vec<(&str, &str)> {
        let single = self.0.iter().filter_map(|(key, test)| match test {
            Requirement::In(values) if values.len() == 1 => Some((key.as_str(), values[0].as_str())),
            _ => None,
        });
        single.collect()
    }

    pub(crate) fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|(key, test)| {
            let label = labels.get(key).map(Json::plain);
            let number = || label.as_ref().and_then(|label| label.parse::<i64>().ok());
            match test {
                Requirement::In(values) => label.is_some_and(|label| values.contains(&label)),
                Requirement::NotIn(values) => !label.is_some_and(|label| values.contains(&label)),
                Requirement::Exists => label.is_some(),
                Requirement::Absent => label.is_none(),
                Requirement::Above(bound) => number().is_some_and(|number| number > *bound),
                Requirement::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = self.0.iter().map(|(key, test)| match test {
            Requirement::In(values) if values.len() == 1 => format!("{key}={}", values[0]),
            Requirement::NotIn(values) if values.len() == 1 => format!("{key}!={}", values[0]),
            Requirement::In(values) => format!("{key} in ({})", values.join(",")),
            Requirement::NotIn(values) => format!("{key} notin ({})", values.join(",")),
            Requirement::Exists => key.clone(),
            Requirement::Absent => format!("!{key}"),
            Requirement::Above(bound) => format!("{key}>{bound}"),
            Requirement::Below(bound) => format!("{key}<{bound}"),
        });
        f.write_str(&terms.collect::<Vec<_>>().join(","))
    }
}

static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let key = r"[A-Za-z0-9][A-Za-z0-9._/-]*";
    let value = r"[A-Za-z0-9._-]*";
    let test = format!(
        r" *(?<op>==|!=|=|<|>) *(?<value>{value})| +(?<set>in|notin) *\((?<values> *{value} *(?:, *{value} *)*)\)"
    );
    Regex::new(&format!(
        r"^ *(?:! *(?<absent>{key})|(?<key>{key})(?:{test})?) *(?<end>,|$)"
    ))
    .expect("a valid pattern")
});

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut terms = Vec::new();
        let mut rest = text.trim();
        let mut more = !rest.is_empty();
        while more {
            let bad =
                || format!("expected KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY at {rest:?}");
            let term = TERM.captures(rest).ok_or_else(bad)?;
            let part = |name: &str| term.name(name).map_or("", |part| part.as_str());
            let values = || part("values").split(',').map(|value| value.trim().to_owned()).collect();
            let test = match (part("op"), part("set")) {
                ("=" | "==", _) => Requirement::In(vec![part("value").into()]),
                ("!=", _) => Requirement::NotIn(vec![part("value").into()]),
                (">", _) => Requirement::Above(part("value").parse().map_err(|_| bad())?),
                ("<", _) => Requirement::Below(part("value").parse().map_err(|_| bad())?),
                (_, "in") => Requirement::In(values()),
                (_, "notin") => Requirement::NotIn(values()),
                _ if part("key").is_empty() => Requirement::Absent,
                _ => Requirement::Exists,
            };
            terms.push((format!("{}{}", part("key"), part("absent")), test));
            more = part("end") == ",";
            rest = &rest[term[0].len()..];
        }
        Ok(Self(terms))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_operator_matches_as_on_the_server() {
        let labels = json!({"app": "web", "a.b/n": "3"});
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        assert!(
            [
                "",
                "app=web",
                "app == web, !tier",
                "app in (db, web),a.b/n>2",
                "tier!=x",
                "tier notin (x)",
                "app"
            ]
            .into_iter()
            .all(matches)
        );
        assert!(
            ![
                "app=db",
                "app!=web",
                "tier",
                "!app",
                "app notin (web)",
                "a.b/n<3",
                "app="
            ]
            .into_iter()
            .any(matches)
        );
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["=a", "a=b,", "a in b", "a b", "a=(b)", "a>x", "!a=b"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
