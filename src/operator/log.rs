//! Reads an operator's log in the formats of controller-runtime (JSON and console), klog, logrus and Java loggers.

use std::collections::HashMap;
use std::sync::LazyLock;

use anstream::adapter::strip_str;
use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;

use crate::convention::installs;
use crate::object::store::LogName;
use crate::object::{Id, Json};

/// A longer line is a dump of an object. Its start says what went wrong.
pub(crate) const MAX_LINE: usize = 16 << 10;
/// A level stands near the start of a line.
const HEAD: usize = 100;

pub(crate) struct Log {
    pub name: LogName,
    pub lines: Vec<Line>,
    /// The positions of the lines that have each word.
    by_word: HashMap<String, Vec<usize>>,
}

pub(crate) struct Line {
    pub time: Option<Timestamp>,
    pub is_error: bool,
    /// The message and its error, without the logger's other fields.
    pub message: String,
    whole: String,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]([0-9]{2}:[0-9]{2}:[0-9]{2})(?:[.,][0-9]+)?(Z|[+-][0-9]{2}:?[0-9]{2})?")
});
static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^([IWEF])[0-9]{4} \S+ +\S+ \S+\]|\blevel=(\w+)|\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|SEVERE|FATAL)\b|\t(debug|info|warn|error)\t|^(panic):",
    )
});
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:\] |\b(?:msg|err|error)=)("(?:[^"\\]|\\.)*")"#));
static KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"controllerKind"?[:=] ?"(\w+)"|\b([A-Z]\w+)\([a-z0-9-]+/"#));

impl Log {
    pub(crate) fn parse(name: LogName, text: &str) -> Self {
        let mut lines: Vec<Line> = Vec::new();
        for text in text.lines() {
            let text = strip_str(&text[..text.floor_char_boundary(MAX_LINE)]).to_string();
            let (time, text) = without_kubelets_time(&text);
            match (Line::parse(text, time), lines.last_mut()) {
                (Some(line), _) => lines.push(line),
                (None, Some(last)) if last.is_error && last.message.len() < MAX_LINE => {
                    if let Some(detail) = detail_in(text) {
                        last.message += &format!(": {detail}");
                    }
                }
                (None, _) => {}
            }
        }
        let mut by_word: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, line) in lines.iter().enumerate() {
            for word in words(&line.whole) {
                let positions = by_word.entry(word.into()).or_default();
                if positions.last() != Some(&position) {
                    positions.push(position);
                }
            }
        }
        Self { name, lines, by_word }
    }

    /// The lines that name the resource, oldest first.
    pub(crate) fn about(&self, resource: &Id) -> Vec<&Line> {
        let named = self
            .by_word
            .get(&resource.name)
            .into_iter()
            .flatten()
            .map(|at| &self.lines[*at]);
        named.filter(|line| line.is_about(resource)).collect()
    }
}

impl Line {
    /// `None` for a line that only continues an earlier one.
    fn parse(text: &str, time: Option<Timestamp>) -> Option<Self> {
        let (level, message, own_time) = match serde_json::from_str::<Value>(text) {
            Ok(fields) if fields.is_object() => {
                let has_error = !first_of(&fields, "error err").is_null();
                let level = first_of(&fields, "level severity log.level")
                    .as_str()
                    .unwrap_or(if has_error { "error" } else { "" });
                (
                    level.to_owned(),
                    message_of("", &fields),
                    time_in(first_of(&fields, "ts time timestamp @timestamp").text()),
                )
            }
            _ => {
                let head = &text[..text.floor_char_boundary(HEAD)];
                let found = LEVEL.captures(head)?;
                let level = found.iter().skip(1).flatten().next()?.as_str();
                (
                    level.to_owned(),
                    plain_message(text, found.get(0)?.end()),
                    time_in(head),
                )
            }
        };
        let is_error =
            ["e", "f", "error", "severe", "fatal", "panic", "dpanic"].contains(&level.to_lowercase().as_str());
        Some(Self {
            time: time.or(own_time),
            is_error,
            message,
            whole: text.into(),
        })
    }

    /// A line must have the resource's namespace too, and must not name another kind.
    fn is_about(&self, resource: &Id) -> bool {
        let has_namespace = resource.namespace.is_empty() || words(&self.whole).any(|word| word == resource.namespace);
        let kind = KIND
            .captures(&self.whole)
            .and_then(|found| found.get(1).or(found.get(2)));
        let mut places = self
            .whole
            .match_indices(&resource.name)
            .map(|(at, name)| (&self.whole[..at], &self.whole[at + name.len()..]));
        has_namespace
            && kind.is_none_or(|kind| kind.as_str() == resource.kind)
            && places.any(|(before, after)| is_used_as_name(before, after, resource))
    }
}

/// Whether the resource's name, between these two texts, names the resource. It may as well be that of its namespace,
/// or that of an object of a related kind, as in `MysqlBackup shop/orders`.
fn is_used_as_name(before: &str, after: &str, resource: &Id) -> bool {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let key = before.trim_end_matches(['"', '\\', '=', ':', ' ']).to_lowercase();
    let lead = before.strip_suffix(&format!("{}/", resource.namespace));
    let label = lead.and_then(label_at_end).unwrap_or_default();
    !(before.ends_with(is_in_word)
        || after.starts_with(is_in_word)
        || after.starts_with('/')
        || key.ends_with("namespace")
        || !installs::may_label(label, resource))
}

/// The word that introduces what follows this text, as `backup` does in `error syncing backup "`.
fn label_at_end(text: &str) -> Option<&str> {
    let text = text.trim_end_matches(['"', '\'', '\\', '=', ' ', '(', '[']);
    text.rsplit(|c: char| !c.is_ascii_alphanumeric()).next()
}

/// The runs of characters that a name can have.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.');
    parts
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty())
}

fn without_kubelets_time(line: &str) -> (Option<Timestamp>, &str) {
    match line.split_once(' ').map(|(start, rest)| (start.parse(), rest)) {
        Some((Ok(time), rest)) => (Some(time), rest),
        _ => (None, line),
    }
}

/// A time with no zone is taken to be in UTC, as it is in nearly every container.
fn time_in(text: &str) -> Option<Timestamp> {
    let parts = TIME.captures(text)?;
    format!(
        "{}T{}{}",
        &parts[1],
        &parts[2],
        parts.get(3).map_or("Z", |zone| zone.as_str())
    )
    .parse()
    .ok()
}

fn first_of<'a>(fields: &'a Value, keys: &str) -> &'a Value {
    keys.split(' ').find_map(|key| fields.get(key)).unwrap_or_default()
}

fn message_of(lead: &str, fields: &Value) -> String {
    let error = first_of(fields, "error err error.message exception");
    let parts = [
        lead,
        first_of(fields, "msg message").text(),
        error.get("message").unwrap_or(error).text(),
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(": ")
}

/// The message of a line that is not JSON. Its level ends at `start`.
fn plain_message(line: &str, start: usize) -> String {
    if let Some((before, fields)) = line.rsplit_once('\t')
        && let Ok(fields) = serde_json::from_str::<Value>(fields)
    {
        return message_of(before.rsplit('\t').next().unwrap_or_default(), &fields);
    }
    let quoted: Vec<String> = FIELD
        .captures_iter(line)
        .map(|field| serde_json::from_str(&field[1]).unwrap_or_else(|_| field[1].replace("\\\"", "\"")))
        .collect();
    if quoted.is_empty() {
        line[start..]
            .trim_start_matches([']', ':', ' ', '\t'])
            .trim_end()
            .into()
    } else {
        quoted.join(": ")
    }
}

/// What a line below an error adds to it. Java and Python print an exception's class and message on a line of their
/// own, and Python's client prints the server's answer below that.
fn detail_in(line: &str) -> Option<String> {
    if let Some((_, body)) = line.split_once("response body: ") {
        return Some(serde_json::from_str::<Value>(body).ok()?["message"].plain());
    }
    let line = line.trim_start_matches("Caused by: ");
    let (class, _) = line.split_once(": ")?;
    (!class.contains([' ', '\t']) && (class.ends_with("Exception") || class.ends_with("Error"))).then(|| line.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;

    /// Each line about the Site web/shop, with its time of day, and with a `!` if it is an error.
    fn read(text: &&str) -> String {
        let log = Log::parse(
            LogName {
                pod: "p".into(),
                container: "c".into(),
                is_previous: false,
            },
            text,
        );
        let lines = log
            .about(&Id::new("example.com/v1", "Site", "web", "shop"))
            .into_iter()
            .map(|line| {
                let time = line
                    .time
                    .map(|time| time.strftime("%H:%M ").to_string())
                    .unwrap_or_default();
                format!("{time}{}{}", if line.is_error { "!" } else { "" }, line.message)
            });
        lines.collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn each_format_gives_its_time_its_level_and_its_message() {
        table(
            read,
            [
                (
                    r#"{"level":"error","ts":"2026-01-02T03:04:05Z","msg":"Failed","namespace":"web","name":"shop","error":"no \"x\""}"#,
                    "03:04 !Failed: no \"x\"",
                ),
                (
                    r#"2026-01-02T05:06:07.123456789Z {"level":"info","ts":1767322.5,"msg":"Done","Site":{"name":"shop","namespace":"web"}}"#,
                    "05:06 Done",
                ),
                (
                    "2026-01-02T04:04:05+01:00\tERROR\tFailed\t{\"site\": \"web/shop\", \"error\": \"no\"}\nmain.run\n\t/src/main.go:1",
                    "03:04 !Failed: no",
                ),
                (
                    r#"E0102 03:04:05.000000       1 run.go:7] "Failed" err="no \"x\"" site="web/shop""#,
                    "!Failed: no \"x\"",
                ),
                (
                    "E0102 03:04:05.000000       1 run.go:7] syncing web/shop: no",
                    "!syncing web/shop: no",
                ),
                (
                    r#"time="2026-01-02T03:04:05Z" level=error msg="Failed" error="no" instance=shop namespace=web"#,
                    "03:04 !Failed: no",
                ),
                (
                    "2026-01-02 03:04:05,678 \x1b[31mERROR\x1b[m Site(web/shop): failed\nio.k8s.ClientException: no\n\tat a.B(B.java:1)\nCaused by: a.IOException: cut",
                    "03:04 !Site(web/shop): failed: io.k8s.ClientException: no: a.IOException: cut",
                ),
                (
                    "[2026-01-02 03:04:05,678] kopf [ERROR   ] [web/shop] failed\nHTTP response body: {\"message\": \"no\"}",
                    "03:04 ![web/shop] failed: no",
                ),
                (
                    "I0102 03:04:05.000000       1 run.go:7] no ERROR for web/shop",
                    "no ERROR for web/shop",
                ),
            ],
        );
    }

    #[test]
    fn a_line_about_a_namesake_is_not_about_the_resource() {
        table(
            read,
            [
                ("level=error msg=\"no\" site=web/shop-2", ""),
                ("level=error msg=\"no\" site=other/shop", ""),
                (
                    r#"{"level":"error","controllerKind":"Backup","namespace":"web","name":"shop"}"#,
                    "",
                ),
                ("2026-01-02 03:04:05 ERROR Topic(web/shop): failed", ""),
                (
                    r#"E0102 03:04:05.000000       1 run.go:7] error syncing backup "web/shop": no"#,
                    "",
                ),
                ("level=error msg=failed restore=web/shop", ""),
                (
                    "E0102 03:04:05.000000       1 run.go:7] error syncing SiteBackup web/shop",
                    "",
                ),
                (
                    r#"E0102 03:04:05.000000       1 run.go:7] "Failed" SiteBackup="web/shop""#,
                    "",
                ),
                (
                    r#"{"level":"error","namespace":"shop","name":"web","error":"not in the namespace \"shop\""}"#,
                    "",
                ),
            ],
        );
    }
}
