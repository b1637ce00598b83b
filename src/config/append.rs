//! Adds rules to the text of a config file, and leaves every other character as it is.
//!
//! No YAML library keeps comments and layout. So the text is edited in each way that could suit it, and the first edit
//! that parses to just the old content and the new rules is taken.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::accept::NewRule;
use crate::files::located::{self, Content, Located};
use crate::files::read::Text;
use crate::object::{Json, text};

const HEAD: &str = "apiVersion: kubectl-drift/v1\nkind: Config\n";

pub(crate) fn append(file: &Text, rules: &[NewRule]) -> Result<String> {
    // YAML ends a line at a bare carriage return too, so the parser counts such lines.
    let mut text = file.text.replace("\r\n", "\n").replace('\r', "\n");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let parse = |text: &str| {
        located::documents(&Text {
            name: file.name.clone(),
            text: text.into(),
        })
    };
    if parse(&text)?.is_empty() {
        text += HEAD;
    }
    let root = parse(&text)?.pop().context("the config file is empty")?;
    let old = root.to_json();
    let new: Vec<Value> = rules.iter().map(NewRule::to_json).collect();
    let edited = edits(&text, &root, rules)
        .into_iter()
        .find(|edited| only_adds_rules(edited, &old, &new))
        .context("no rule can be added without changing what it says; end its last rule with a plain line")?;
    Ok(edited.replace('\n', line_ending_of(&file.text)))
}

/// The line ending that the edited file gets. A file that mixes several endings gets one of them throughout.
fn line_ending_of(text: &str) -> &'static str {
    ["\r\n", "\n", "\r"]
        .into_iter()
        .find(|ending| text.contains(ending))
        .unwrap_or("\n")
}

/// Whether the text `edited` says the same as the config `old`, with the rules `new` before or after the old rules.
fn only_adds_rules(edited: &str, old: &Value, new: &[Value]) -> bool {
    // The edit is read as a config file is read.
    let file = Text {
        name: String::new(),
        text: edited.into(),
    };
    let nodes = located::documents(&file).unwrap_or_default();
    let documents: Vec<Value> = nodes.iter().map(Located::to_json).collect();
    [[old["ignore"].items(), new], [new, old["ignore"].items()]]
        .iter()
        .any(|lists| {
            let mut wanted = old.clone();
            wanted["ignore"] = json!(lists.concat());
            documents == [wanted]
        })
}

fn edits(text: &str, root: &Located, rules: &[NewRule]) -> Vec<String> {
    let Content::Map(pairs) = &root.content else {
        return Vec::new();
    };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let offset = |line: usize| lines.iter().take(line).map(|line| line.len()).sum::<usize>();
    let indent_of = |line: usize| {
        lines
            .get(line)
            .map_or(0, |line| line.len() - line.trim_start_matches(' ').len())
    };
    let index_of = |line: u64| usize::try_from(line).unwrap_or(1).saturating_sub(1);
    let insert = |at: usize, new: &str| format!("{}{new}{}", &text[..at], &text[at..]);
    let block = |indent: usize| {
        rules
            .iter()
            .map(|rule| format!("{:indent$}- {}\n", "", printable(&rule.to_line())))
            .collect::<String>()
    };
    let flow = rules
        .iter()
        .map(|rule| format!("\n  {}", printable(&rule.to_json().to_string())))
        .collect::<Vec<_>>()
        .join(",");
    let margin = pairs.first().map_or(0, |pair| indent_of(index_of(pair.line)));

    let Some(position) = pairs.iter().position(|pair| pair.key == "ignore") else {
        let mut edits = vec![insert(
            offset(after_content(&lines, lines.len())),
            &format!("{:margin$}ignore:\n{}", "", block(margin + 2)),
        )];
        edits.extend(
            text.rfind('}')
                .map(|end| insert(text[..end].trim_end().len(), &format!(",\n\"ignore\": [{flow}\n]"))),
        );
        return edits;
    };
    let key = index_of(pairs[position].line);
    let end = after_content(
        &lines,
        pairs.get(position + 1).map_or(lines.len(), |next| index_of(next.line)),
    );
    let first_item = (key + 1..end).find(|line| lines[*line].trim_start().starts_with('-'));
    let mut edits = vec![insert(offset(end), &block(first_item.map_or(margin + 2, indent_of)))];

    let value_at = offset(key) + text[offset(key)..].find("ignore").unwrap_or(0);
    for empty in [" []", " null", " ~"]
        .into_iter()
        .filter(|empty| lines[key].contains(empty))
    {
        let rest = &text[offset(key + 1)..];
        edits.push(format!(
            "{}{}{}{rest}",
            &text[..offset(key)],
            lines[key].replacen(empty, "", 1),
            block(margin + 2)
        ));
    }
    if let Some(bracket) = text[value_at..].find('[') {
        edits.extend(["", ","].map(|comma| insert(value_at + bracket + 1, &format!("{flow}{comma}"))));
    }
    edits
}

/// Escapes each character that YAML does not allow in a file. In a rule, such a character is always in double quotes.
fn printable(rule: &str) -> String {
    text::line(rule)
        .replace('\u{fffe}', "\\ufffe")
        .replace('\u{ffff}', "\\uffff")
}

/// The index of the line that follows the last line with content before the line `end`.
fn after_content(lines: &[&str], end: usize) -> usize {
    let has_content = |line: &&str| !["", "---", "..."].contains(&line.trim()) && !line.trim().starts_with('#');
    lines[..end.min(lines.len())]
        .iter()
        .rposition(has_content)
        .map_or(0, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::finding::{Finding, Type};
    use crate::object::Id;
    use crate::testing::table;

    #[test]
    fn an_escape_that_looks_like_a_huge_number_stops_no_edit() {
        let id = Id::new("v1", "Service", "", "shop");
        let finding = Finding::new(Type::Missing, &id, String::new());
        let rule = NewRule::covering(&finding, &id, None, "\u{1e}22222", None);
        for old in ["ignore:\n", "ignore:\n  - {path: a, reason: \"\\x1e999\"}\n"] {
            let file = Text {
                name: "f".into(),
                text: old.into(),
            };
            let new = append(&file, std::slice::from_ref(&rule)).unwrap();
            assert_eq!(new, format!("{old}  - {}\n", rule.to_line()));
        }
    }

    #[test]
    fn characters_that_yaml_forbids_are_escaped() {
        let id = Id::new("v1", "Service", "", "shop");
        let finding = Finding::new(Type::Missing, &id, String::new());
        let rule = NewRule::covering(&finding, &id, None, "\u{7f}\u{fffe}\u{ffff}", None);
        for old in ["", "{\"ignore\": []}"] {
            let file = Text {
                name: "f".into(),
                text: old.into(),
            };
            let new = append(&file, std::slice::from_ref(&rule)).unwrap();
            assert!(new.contains(r#""\u007f\ufffe\uffff""#), "{new}");
        }
    }

    #[test]
    fn rules_go_into_any_layout_and_its_comments_stay() {
        let id = Id::new("v1", "Service", "", "on");
        let rule = NewRule::covering(
            &Finding::new(Type::Missing, &id, String::new()),
            &id,
            None,
            "a: #b",
            None,
        );
        let line = rule.to_line();
        let json = rule.to_json().to_string();
        let appended = |text: &&str| {
            let file = Text {
                name: "f".into(),
                text: (*text).into(),
            };
            append(&file, std::slice::from_ref(&rule))
                .unwrap()
                .replace(&line, "NEW")
                .replace(&json, "JSON")
        };
        table(
            appended,
            [
                (
                    "# ours",
                    "# ours\napiVersion: kubectl-drift/v1\nkind: Config\nignore:\n  - NEW\n",
                ),
                (
                    "kind: Config\r\n# end\r\n",
                    "kind: Config\r\nignore:\r\n  - NEW\r\n# end\r\n",
                ),
                (
                    "kind: Config\r# none\rignore: []\r",
                    "kind: Config\r# none\rignore:\r  - NEW\r",
                ),
                (
                    "kind: Config\r\r\nignore: []\n",
                    "kind: Config\r\n\r\nignore:\r\n  - NEW\r\n",
                ),
                (
                    "# a\u{85}b\u{2028}c\nignore: []\n",
                    "# a\u{85}b\u{2028}c\nignore:\n  - NEW\n",
                ),
                (
                    "ignore:\n- path: a # why\n\n# who\npeople: []\n",
                    "ignore:\n- path: a # why\n- NEW\n\n# who\npeople: []\n",
                ),
                (
                    "ignore: # none\npeople: []\n...\n",
                    "ignore: # none\n  - NEW\npeople: []\n...\n",
                ),
                (
                    "ignore: [] # none\npeople: []\n",
                    "ignore: # none\n  - NEW\npeople: []\n",
                ),
                ("ignore: [{path: a}] # one\n", "ignore: [\n  JSON,{path: a}] # one\n"),
                (
                    "{\"kind\": \"Config\"}",
                    "{\"kind\": \"Config\",\n\"ignore\": [\n  JSON\n]}\n",
                ),
                ("{\"ignore\": []}", "{\"ignore\": [\n  JSON]}\n"),
            ],
        );
    }
}
