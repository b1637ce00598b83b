//! Parses YAML and JSON the way kubectl does, within limits, and without ever quoting the input in an error.

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use derive_more::Display;
use regex::{Captures, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{DuplicateKeyPolicy, Error, ExternalMessageSource, Options};

use super::packed::{MAX_DEPTH, Packed};
use super::read::Text;
use crate::object::Json;
use crate::object::text::lines;

/// A list or a snapshot puts two levels around each of its objects.
const MAX_FILE_DEPTH: usize = MAX_DEPTH + 2;
const MAX_ALIAS_NODES: usize = 1_000_000;

const MAX_ALIAS_TEXT: usize = 16 << 20;
/// A few kilobytes of a Helm release can unpack to more than these limits.
const MAX_MANIFEST_NODES: usize = 1_000_000;
const MAX_MANIFEST_DOCUMENTS: usize = 10_000;

/// The parser's options for a text of `size` bytes.
fn options(size: usize) -> Options {
    let unbounded = usize::MAX / 2;
    let mut options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        // The size of the file already bounds the counts that are left unbounded here.
        budget: serde_saphyr::budget! {
            max_depth: MAX_FILE_DEPTH,
            max_events: unbounded,
            max_nodes: unbounded,
            max_documents: unbounded,
            max_aliases: unbounded,
            max_anchors: unbounded,
            // An escape such as `\L` is longer once it is read.
            max_total_scalar_bytes: size + size / 2 + MAX_ALIAS_TEXT,
            enforce_alias_anchor_ratio: false,
        },
    };
    options.alias_limits.max_total_replayed_events = MAX_ALIAS_NODES;
    options
}

/// Each document that is not empty.
pub(crate) fn documents(file: &Text) -> Result<Vec<Value>> {
    parse_all(file, &packed_documents(file)?)
}

fn parse_all(file: &Text, documents: &[Packed]) -> Result<Vec<Value>> {
    let parsed: Result<Vec<Value>> = documents.iter().map(Packed::parse).collect();
    parsed.with_context(|| file.name.clone())
}

/// Each document that is not empty, as compact JSON text, for a file that may be large.
pub(crate) fn packed_documents(file: &Text) -> Result<Vec<Packed>> {
    let mut documents = match json(file) {
        Some(Ok(documents)) => documents,
        // Flow-style YAML starts like JSON. A limit holds for both, and only the YAML parser tells it from bad syntax.
        Some(Err(json_error)) => match parse(&file.text, options(file.text.len())) {
            Ok(documents) => documents,
            Err(error) if exceeded_limit(&error).is_some() => return Err(describe(file, &error)),
            Err(_) => return Err(json_error),
        },
        None => from_yaml(file, options)?,
    };
    documents.retain(|document| document.0 != "null");
    Ok(documents)
}

/// `None` if the file does not start like JSON.
fn json(file: &Text) -> Option<Result<Vec<Packed>>> {
    if !file.text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let parsed: serde_json::Result<_> = serde_json::Deserializer::from_str(&file.text).into_iter().collect();
    Some(parsed.map_err(|error| {
        anyhow!(
            "{}:{}:{}: not valid JSON: {}",
            file.name,
            error.line(),
            error.column(),
            without_place(&error)
        )
    }))
}

/// Each YAML document of a Helm manifest that is not empty. The last of a repeated key counts.
pub(crate) fn manifest_documents(file: &Text) -> Result<Vec<Value>> {
    let mut documents = parse_all(file, &from_yaml(file, manifest_options)?)?;
    documents.retain(|document| !document.is_blank());
    Ok(documents)
}

fn manifest_options(size: usize) -> Options {
    let mut options = options(size);
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    if let Some(budget) = &mut options.budget {
        budget.max_nodes = MAX_MANIFEST_NODES;
        budget.max_documents = MAX_MANIFEST_DOCUMENTS;
    }
    options
}

/// Marks what has been changed in a text for the parser's sake. The character is from Unicode's private use area.
const MARK: char = '\u{f8fe}';

/// kubectl prints the commit id `12e3456` with no quotes, since Go finds it too large for a number. The match takes in
/// the whole word and a backslash before it, so that a part of an escape never reads as a number.
static EXPONENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\?\w*[0-9][eE][0-9]{3,}").expect("a valid pattern"));

/// Go's parser allows `key: "x"#comment` and `key: [x]#comment`, which the standard does not.
static JOINED_COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let start = r#"(?m)^[ ]*(?:- +|(?:- +)*[^\s"'\#:]+: +)"#;
    let value = r#"(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'|\[[^\]\#\n]*\]|\{[^}\#\n]*\})"#;
    Regex::new(&format!("({start}{value})#")).expect("a valid pattern")
});

/// Parses YAML with two habits of Go's parser, [`EXPONENT`] and [`JOINED_COMMENT`], for which this parser has no
/// setting. The text is changed to say the same in the standard's way, and the marks are taken out again wherever they
/// turn out to be inside a string.
fn from_yaml(file: &Text, options: fn(usize) -> Options) -> Result<Vec<Packed>> {
    let spaced = JOINED_COMMENT.replace_all(&file.text, format!("$1 #{MARK}"));
    let marked = EXPONENT.replace_all(&spaced, |word: &Captures| match word[0].parse::<f64>() {
        Ok(number) if number.is_infinite() => format!("{MARK}{}", &word[0]),
        _ => word[0].to_owned(),
    });
    let is_marked = marked.len() > file.text.len() && !file.text.contains(MARK);
    let text = if is_marked { &marked } else { file.text.as_str() };
    let mut documents: Vec<Packed> = parse(text, options(text.len())).map_err(|error| describe(file, &error))?;
    for Packed(json) in documents.iter_mut().filter(|_| is_marked) {
        *json = json.replace(&format!(" #{MARK}"), "#").replace(MARK, "");
    }
    Ok(documents)
}

pub(crate) fn yaml<T: DeserializeOwned>(file: &Text) -> Result<Vec<T>> {
    parse(&file.text, options(file.text.len())).map_err(|error| describe(file, &error))
}

fn parse<T: DeserializeOwned>(text: &str, options: Options) -> Result<Vec<T>, Error> {
    serde_saphyr::from_multiple_with_options(text, options)
}

#[derive(Debug, Display, PartialEq)]
enum Limit {
    #[display("nested more than the limit of {MAX_DEPTH} levels")]
    Depth,
    #[display("aliases expand past the limit of {MAX_ALIAS_NODES} nodes or {} MiB", MAX_ALIAS_TEXT >> 20)]
    Aliases,
    #[display("more than the limit of {MAX_MANIFEST_NODES} nodes or {MAX_MANIFEST_DOCUMENTS} documents")]
    Manifest,
}

fn exceeded_limit(error: &Error) -> Option<Limit> {
    match error {
        Error::AliasError { error, .. } => exceeded_limit(error),
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => Some(Limit::Depth),
        Error::Budget {
            breach: BudgetBreach::Nodes { .. } | BudgetBreach::Documents { .. },
            ..
        } => Some(Limit::Manifest),
        Error::ExternalMessage { source, .. } => match source.as_ref() {
            ExternalMessageSource::Parser(error) if *error.kind() == ErrorKind::RecursionLimitExceeded => {
                Some(Limit::Depth)
            }
            _ => None,
        },
        // The size of the file bounds all else that the budget counts, so only aliases can pass it.
        Error::Budget { .. }
        | Error::AliasReplayCounterOverflow { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => Some(Limit::Aliases),
        _ => None,
    }
}

fn describe(file: &Text, error: &Error) -> anyhow::Error {
    let problem = match (exceeded_limit(error), error) {
        (Some(limit), _) => limit.to_string(),
        (None, Error::DuplicateMappingKey { key, .. }) => {
            format!(
                "not valid YAML: duplicate mapping key: {}",
                key.as_deref().unwrap_or_default()
            )
        }
        (None, _) => {
            // What follows a backtick or a double quote is the user's own text, which may be a secret.
            let text = without_place(error);
            format!(
                "not valid YAML: {}",
                text.split(['`', '"'])
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches([' ', ':'])
            )
        }
    };
    let place = error
        .location()
        .map(|at| format!(":{}:{}", at.line(), at.column()))
        .unwrap_or_default();
    anyhow!("{}{place}: {problem}", file.name)
}

/// A parser's message without the line and column. The JSON and YAML parsers put those last, and this program puts them
/// first.
fn without_place(error: &impl ToString) -> String {
    let text = error.to_string();
    let line = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
    line.split(" at line ").next().unwrap_or_default().into()
}

/// Whether kubectl would read this text, with no quotes, as a boolean or a number: `on`, `no`, `1_000`.
pub(crate) fn reads_as_other_type(text: &str) -> bool {
    let is_one_word = text.len() <= 32 && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c));
    is_one_word
        && !serde_saphyr::from_str_with_options::<Value>(text, options(text.len())).is_ok_and(|value| value.is_string())
}

/// YAML that is safe for a terminal, and that kubectl reads back unchanged: `on`, `no` and `1_000` stay strings.
pub(crate) fn to_yaml(value: &impl Serialize) -> Result<String> {
    let yaml = serde_saphyr::to_string_with_options(value, serde_saphyr::ser_options! { prefer_block_scalars: false })?;
    if lines(&yaml) == yaml {
        return Ok(yaml);
    }
    // The writer leaves characters such as U+202E outside double quotes, where an escape would be read back as text.
    // JSON is YAML in which every string has them.
    Ok(lines(&serde_json::to_string_pretty(value)?) + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        documents(&Text {
            name: "f".into(),
            text: text.into(),
        })
        .unwrap_err()
        .to_string()
    }

    #[test]
    fn a_character_that_is_not_safe_for_a_terminal_is_read_back_unchanged() {
        let value = serde_json::json!({"a": "left\u{202e}right", "b": "\u{1b}[2J"});
        let text = to_yaml(&value).unwrap();
        assert!(text.is_ascii() && !text.contains('\u{1b}'));
        assert_eq!(documents(&Text { name: "f".into(), text }).unwrap(), [value]);
    }

    #[test]
    fn a_key_that_is_named_like_a_limit_is_no_limit() {
        for key in ["depth", "recursion", "alias-limit"] {
            assert_eq!(
                error(&format!("{key}: 1\n{key}: 2\n")),
                format!("f:2:1: not valid YAML: duplicate mapping key: {key}")
            );
        }
    }

    #[test]
    fn words_that_kubectl_would_convert_are_known() {
        assert!(
            ["on", "No", "y", "1_000", "0x1f", "null"]
                .into_iter()
                .all(reads_as_other_type)
        );
        assert!(!["once", "1Gi", "a b", "v1.2"].into_iter().any(reads_as_other_type));
    }

    #[test]
    fn a_commit_id_that_looks_like_a_huge_number_is_text() {
        let text = "id: 12e3456\nnumber: 1e100\nfile: |\n  id: 12e3456\nescapes: \"\\u001e999 \\012e3456\"\n";
        let read = documents(&Text {
            name: "f".into(),
            text: text.into(),
        })
        .unwrap();
        assert_eq!(
            read,
            [
                serde_json::json!({"id": "12e3456", "number": 1e100, "file": "id: 12e3456\n", "escapes": "\u{1e}999 \x0012e3456"})
            ]
        );
        assert!(error("a: .inf").starts_with("f:1:4: not valid YAML"));
    }

    #[test]
    fn a_manifest_is_read_as_helm_reads_it() {
        let text = "list:\n- {on: 1, 'on': 2, n: 3, 80: 4}\né: \"x\"#c\nb: 'y'#d \"#e\n";
        let read = manifest_documents(&Text {
            name: "f".into(),
            text: text.into(),
        })
        .unwrap();
        assert_eq!(
            read,
            [serde_json::json!({"list": [{"true": 1, "on": 2, "false": 3, "80": 4}], "é": "x", "b": "y"})]
        );
    }

    #[test]
    fn a_comment_may_touch_a_closed_value_and_text_that_looks_so_stays_text() {
        let text = "a: [1]#c\nb:\n- 'it''s'#c\nc: echo \"#x\"\nd: |\n  e: \"x\"#c\nf: \"#12e3456\"\ng: 'a''#b'\n";
        let read = documents(&Text {
            name: "f".into(),
            text: text.into(),
        })
        .unwrap();
        let expected = serde_json::json!({"a": [1], "b": ["it's"], "c": "echo \"#x\"", "d": "e: \"x\"#c\n", "f": "#12e3456", "g": "a'#b"});
        assert_eq!(read, [expected]);
    }

    #[test]
    fn a_manifest_is_limited_in_its_objects() {
        let manifest = Text {
            name: "f".into(),
            text: "---\na: 1\n".repeat(MAX_MANIFEST_DOCUMENTS + 1),
        };
        assert!(
            manifest_documents(&manifest)
                .unwrap_err()
                .to_string()
                .ends_with("or 10000 documents")
        );
    }

    #[test]
    fn aliases_are_limited_by_what_they_expand_to() {
        let repeated = |size: usize, times: usize| Text {
            name: "f".into(),
            text: format!("a: &a {}\nb: [{}]", "x".repeat(size), "*a,".repeat(times)),
        };
        assert_eq!(documents(&repeated(1, 60_000)).unwrap()[0]["b"].items().len(), 60_000);
        assert!(
            manifest_documents(&repeated(1 << 20, 400))
                .unwrap_err()
                .to_string()
                .contains("aliases expand past the limit")
        );
    }
}
