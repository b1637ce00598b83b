//! Finds credentials inside longer text, such as a config file, a command line or a URL.

use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};

use crate::convention::credentials::{is_random_token, name_words};
use crate::object::withheld::MASK;

/// The words of which a credential's name has at least one. Any sort of key counts, for [`is_key_material`].
static NAME_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i-u:{}|key)", name_words())).expect("a valid pattern"));

/// One way to write a credential. The patterns with a name are slow to compile, and most text needs none of them.
struct Form {
    pattern: String,
    has_name: bool,
    regex: OnceLock<Regex>,
}

impl Form {
    fn regex(&self) -> &Regex {
        self.regex
            .get_or_init(|| Regex::new(&self.pattern).expect("a valid pattern"))
    }
}

/// In each pattern, `value` is what is masked. If it has a `name`, that must be a credential's.
static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let name = format!("(?<name>[A-Za-z0-9_.-]*{}[A-Za-z0-9_.-]*)", NAME_WORD.as_str());
    let quoted = r#""[^"\n]*"|'[^'\n]*'"#;
    let value = format!(r"(?<value>{quoted}|[^ \t\r\n][^\r\n]*)");
    let forms = [
        // `DB_PASS=x` and `"password": "x"`, also as JSON is escaped inside other JSON.
        format!(r#"{name}\\*["']?[ \t]*[=:][ \t]*{value}"#),
        format!(r"<{name}>\s*(?<value>[^ \t\r\n<][^\r\n<]*)"),
        format!(r"<name>{name}</name>\s*<value>(?<value>[^<]+)"),
        // `--db.password x`, also as two items of a list.
        format!(r"(?:^|[ \t\n])--?{name}(?:[ \t]+|\r?\n[ \t]*- ){value}"),
        format!(r#"["']--?{name}["'],\s*(?<value>{quoted})"#),
        format!(r#"define\(["']{name}["'],\s*(?<value>{quoted})"#),
        // A line of two words, or of a `.netrc`.
        r"(?m)^[ \t]*(?i-u:[a-z_]*(?:password|passwd)|rootpw|auth_pass|machine [ -~]* password)[ \t]+(?<value>[^ \t\r\n=:]+)\r?$".into(),
        format!(r"value:[ \t]*{value}\r?\n[ \t]+name:[ \t]*{name}"),
        // A registry's login, as Docker keeps it.
        format!(r#""auth":[ \t]*(?<value>{quoted})"#),
        format!(r"(?:requirepass|masterauth)[ \t]+{value}"),
        // A Redis ACL: `user app on >x ~*`.
        r"\buser [^ \n]+ (?:[^ >\n]+ )*>(?<value>[^ \r\n]+(?: >[^ \r\n]+)*)".into(),
        // `name: DB_PASSWORD`, and then `value: x`.
        format!(r#"{name}["']?[, \t\r\n]+["']?value["']?[ \t]*[=:][ \t]*{value}"#),
        // The same as Go prints it: `{Name:"DB_PASSWORD", Value:"x"}`, perhaps escaped, and `{DB_PASSWORD x nil}`.
        format!(r#"\{{Name:\\*"?{name}\\*"?,? Value:\\*"?(?<value>[^\n]*?)(?:\\*"?,? ValueFrom:|\\*"?\}}|$)"#),
        format!(r"\{{{name} (?<value>[^\n{{}}]+?) <?nil>?\}}"),
        // `password:`, with a plain value on the next line.
        format!(r"(?m){name}:[ \t]*\r?\n[ \t]+(?<value>[^ \t\r\n#-][^:\r\n]*)\r?$"),
        format!(r"(?i-u:password|identified(?: with [a-z0-9_]+)? by)[ \t]+(?<value>{quoted})"),
        r"(?i-u:authorization)[^ \n]*[ \t]*[^ \n]?(?i-u:bearer|basic|token)[ \t]+(?<value>[^ \t\r\n]+)".into(),
        r"Bearer[ \t]+(?<value>[A-Za-z0-9._~+/=-]{16,})".into(),
        // A URL's password, and a token that stands in the place of its user.
        r"://[^/:@ \n]*:(?<value>[^@ \n]+(?:@[^@/ \n]+)*)@".into(),
        r"https?://(?<value>[^/:@ \n]+)@".into(),
        // A signed URL, and a webhook whose path is its key.
        r"(?:[?&](?i-u:sig|signature|x-amz-signature)=|hooks\.slack\.com/services/)(?<value>[^& \t\r\n]+)".into(),
        // A whole value that may be a token, whatever it is called.
        r#"(?:^|=|: |":)[ "']*(?<value>(?:[a-z]+[_-])*(?<random>[A-Za-z0-9]{20,128}))(?:$|[ \t\r\n"',;&])"#.into(),
// The same in either alphabet of base64, and at the end of a URL, as a chat's webhook has it.
r#"(?:^|=|: |":)[ "']*(?<value>(?<random>[A-Za-z0-9+/_-]{22,128})={0,2})(?:$|[ \t\r\n"',;&])"#.into(),
r#"https?://[^ \t\r\n"']+/(?<value>(?<random>[A-Za-z0-9_-]{20,128}))(?:$|[ \t\r\n"',;?])"#.into(),
        // A `.pgpass`: `host:5432:database:user:x`.
r"(?m)^[^: \n]+:(?:[0-9]{4,5}|\*):[^: \n]+:[^: \n]+:(?<value>[^: \r\n]+)\r?$".into(),
// Go's MySQL driver has no scheme: `user:x@tcp(host)/db`.
        r"[A-Za-z0-9_]:(?<value>[^@ \n]+)@(?:tcp|unix)?\(".into(),
        r"(?:curl[^\n]* (?:-u|--user) +[^ :\n]+:|mysql[^\n]* -p|mongo[^\n]* -p +|oracle:thin:[A-Za-z0-9_]+/|redis-cli[^\n]* -a +|sshpass -p *|sqlplus[^\n]* [A-Za-z0-9_]+/)(?<value>[^ \t\r\n]+)".into(),
    ];
    let form = |pattern: String| Form {
        has_name: pattern.contains(&name),
        pattern,
        regex: OnceLock::new(),
    };
    forms.map(form).into()
});

/// Whether this text only says where a credential will come from, as `${env:TOKEN}` and `Bearer $(TOKEN)` do. A
/// reference with a default, as in `${TOKEN:-x}`, may hold the credential itself.
pub(super) fn is_reference(text: &str) -> bool {
    let text = text.trim().trim_matches(['"', '\'']).trim_start_matches("Bearer ");
    let inner = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let inner = inner.or_else(|| text.strip_prefix("$(")?.strip_suffix(')'));
    inner.is_some_and(|name| {
        name.trim_start_matches("env:")
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

fn is_switch(text: &str) -> bool {
    ["true", "false", "yes", "no", "on", "off"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// Whether this is a long run of letters and digits under a name that ends in "key", whatever sort of key that is.
pub(super) fn is_key_material(name: &str, value: &str) -> bool {
    let mut runs = first_word(value).split(|c: char| !c.is_ascii_alphanumeric());
    let is_random =
        |run: &str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic);
    name.get(name.len().saturating_sub(3)..)
        .is_some_and(|ending| ending.eq_ignore_ascii_case("key"))
        && !name.to_lowercase().contains("pub")
        && runs.any(is_random)
}

/// Whether the value that follows this text is said to be public, as after `publicKey: `.
fn is_public(before: &str) -> bool {
    before
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .to_lowercase()
        .contains("pub")
}

/// Whether [`credentials`] is worth asking. Most text has none of the words that hint at a credential.
pub(super) fn may_have_credential(text: &str) -> bool {
    text.contains('@') || NAME_WORD.is_match(text)
}

/// A value without its quotes, and without the settings that follow it on the line.
fn first_word(value: &str) -> &str {
    let value = value.trim_start_matches(['\\', '"', '\'', '[', ' ']);
    value
        .split(['\\', '"', '\'', ';', ',', '&', ' ', '\n', '}', ']'])
        .next()
        .unwrap_or_default()
}

/// `is_sensitive` says whether a name is that of a credential.
pub(super) fn mask(text: &str, is_sensitive: fn(&str) -> bool) -> String {
    mask_each(text, is_sensitive, &mut |_| {})
}

/// The credentials that [`mask`] would take out of a text.
pub(super) fn credentials(text: &str, is_sensitive: fn(&str) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    mask_each(text, is_sensitive, &mut |value| {
        found.extend([value.trim().trim_matches(['"', '\'', ',']), first_word(value)].map(String::from));
    });
    found
}

/// `on_found` gets each value that is masked.
fn mask_each(text: &str, is_sensitive: fn(&str) -> bool, on_found: &mut dyn FnMut(&str)) -> String {
    let mut text = mask_blocks(text, is_sensitive, on_found);
    let may_have_name = NAME_WORD.is_match(&text);
    for form in FORMS.iter().filter(|form| may_have_name || !form.has_name) {
        let mut masked = String::new();
        let mut copied = 0;
        let mut next = 0;
        while let Some(found) = form.regex().captures_at(&text, next)
            && let Some(value) = found.name("value")
        {
            // The text after a harmless name may still hold a credential, so the search goes on from the start of the
            // value.
            next = if value.start() > next {
                value.start()
            } else {
                value.end()
            };
            if is_credential(&found, &text, is_sensitive) {
                on_found(value.as_str());
                masked.extend([&text[copied..value.start()], MASK]);
                copied = value.end();
                next = value.end();
            }
        }
        text = masked + &text[copied..];
    }
    text
}

fn is_credential(found: &Captures, text: &str, is_sensitive: fn(&str) -> bool) -> bool {
    found
        .name("name")
        .is_none_or(|name| is_sensitive(name.as_str()) || is_key_material(name.as_str(), &found["value"]))
        && found
            .name("random")
            .is_none_or(|run| is_random_token(run.as_str()) && !is_public(&text[..run.start()]))
        && !is_reference(&found["value"])
        && !is_switch(&found["value"])
        && !is_empty_default(found, text)
}

/// Whether what looks like a name and a value is a shell's `${PASSWORD:-}`.
fn is_empty_default(found: &Captures, text: &str) -> bool {
    let is_expanded = found
        .name("name")
        .is_some_and(|name| text[..name.start()].ends_with("${"));
    is_expanded
        && ["-}", "=}", "?}", "+}"]
            .iter()
            .any(|empty| found["value"].starts_with(empty))
}

/// The lines that follow a credential's name, and hold its value.
#[derive(Clone, Copy)]
struct Block {
    /// How far the name is indented.
    depth: usize,
    /// Whether the block is a list or a map of credentials, as under `passwords:`, and not one text.
    is_collection: bool,
}

/// A YAML block scalar, a list of passwords and a PEM key keep their values on the lines that follow.
fn mask_blocks(text: &str, is_sensitive: fn(&str) -> bool, on_found: &mut dyn FnMut(&str)) -> String {
    let mut block: Option<Block> = None;
    let mut in_key = false;
    let mut masked = String::new();
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        let depth = line.len() - line.trim_start().len();
        in_key &= !content.starts_with("-----END");
        // YAML lets a list's items stand as far left as its name.
        let is_item = content.starts_with("- ");
        block = block.filter(|block| {
            depth > block.depth || content.is_empty() || (block.is_collection && is_item && depth == block.depth)
        });
        let secret = match block {
            Some(Block {
                is_collection: true, ..
            }) => value_in_collection(content),
            _ if in_key || block.is_some() => content,
            _ => "",
        };
        if let Some(at) = line.rfind(secret).filter(|_| !secret.is_empty()) {
            on_found(secret);
            masked.extend([&line[..at], MASK, &line[at + secret.len()..]]);
            continue;
        }
        in_key |= content.contains("-----BEGIN") && content.ends_with("PRIVATE KEY-----");
        block = block.or_else(|| block_after(content, depth, is_sensitive));
        masked.push_str(line);
    }
    masked
}

fn block_after(line: &str, depth: usize, is_sensitive: fn(&str) -> bool) -> Option<Block> {
    let (name, rest) = line.split_once([':', '='])?;
    let name = name.trim().trim_matches('"');
    let rest = rest.trim();
    let is_collection = (name.ends_with('s') && ["", "{"].contains(&rest)) || rest == "[";
    (is_sensitive(name) && (is_collection || rest.starts_with(['|', '>']))).then_some(Block { depth, is_collection })
}

/// `x` of `- x` and of `admin: x`. A name is not the secret.
fn value_in_collection(line: &str) -> &str {
    let item = line.trim_start_matches("- ");
    match item.split_once(": ") {
        Some(("name" | "key", _)) => "",
        Some((_, value)) => value,
        None if item.ends_with(':') => "",
        None => item,
    }
}

/// The values in a YAML or JSON text, without those that are too plain to be worth hiding.
pub(super) fn settings(text: &str) -> impl Iterator<Item = &str> {
    let parts = text
        .lines()
        .flat_map(|line| [line].into_iter().chain(line.split([',', '[', ']', '{', '}'])));
    let values = parts.map(|part| {
        part.rsplit_once("\":")
            .or(part.split_once(": "))
            .map_or(part, |(_, value)| value)
    });
    values
        .map(|value| value.trim().trim_start_matches("- ").trim_matches(['"', '\'']))
        .filter(|value| value.len() >= 4 && !value.ends_with(':') && !["true", "false", "null"].contains(value))
}
