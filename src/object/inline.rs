//! Finds credentials inside longer text, such as a config file, a command line or a URL.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(crate) const MASK: &str = "***";

/// Words that make any name a credential's.
pub(super) const SENSITIVE: &str = "password|passwd|passphrase|token|api[_-]?key|private[_-]?key|(?:account|auth|encryption|signing|master)[_-]?key|secret[_-]?(?:access[_-]?)?key";

/// In each pattern, `value` is what is masked. If it has a `name`, that must be a credential's.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let name = format!(r"(?<name>[A-Za-z0-9_.-]*(?i-u:{SENSITIVE}|pass|pw|secret|auth)[A-Za-z0-9_.-]*)");
    let quoted = r#""[^"\n]*"|'[^'\n]*'"#;
    let value = format!(r"(?<value>{quoted}|[^ \t\r\n][^\r\n]*)");
    let forms = [
        // `DB_PASS=x` and `"password": "x"`.
        format!(r#"{name}["']?[ \t]*[=:][ \t]*{value}"#),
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
        // Go's MySQL driver has no scheme: `user:x@tcp(host)/db`.
        r"[A-Za-z0-9_]:(?<value>[^@ \n]+)@(?:tcp|unix)?\(".into(),
        r"(?:curl[^\n]* (?:-u|--user) +[^ :\n]+:|mysql[^\n]* -p|mongo[^\n]* -p +|oracle:thin:[A-Za-z0-9_]+/|redis-cli[^\n]* -a +|sshpass -p *|sqlplus[^\n]* [A-Za-z0-9_]+/)(?<value>[^ \t\r\n]+)".into(),
    ];
    forms.iter().map(|pattern| Regex::new(pattern).expect("a valid pattern")).collect()
});

/// Whether this only says where a credential will come from, as `${env:TOKEN}` and `Bearer $(TOKEN)` do. One with a
/// default, as in `${TOKEN:-x}`, may hold it.
pub(super) fn is_reference(text: &str) -> bool {
    let text = text.trim().trim_matches(['"', '\'']).trim_start_matches("Bearer ");
    let inner = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let inner = inner.or_else(|| text.strip_prefix("$(")?.strip_suffix(')'));
    inner.is_some_and(|name| name.trim_start_matches("env:").chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

fn is_switch(text: &str) -> bool {
    ["true", "false", "yes", "no", "on", "off"].iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// `is_sensitive` says whether a name is that of a credential.
pub(super) fn mask(text: &str, is_sensitive: fn(&str) -> bool) -> String {
    let mut text = mask_blocks(text, is_sensitive);
    for form in FORMS.iter() {
        let is_credential = |found: &Captures| {
            found.name("name").is_none_or(|name| is_sensitive(name.as_str()))
                && !is_reference(&found["value"])
                && !is_switch(&found["value"])
        };
        let (mut masked, mut copied, mut next) = (String::new(), 0, 0);
        while let Some(found) = form.captures_at(&text, next)
            && let Some(value) = found.name("value")
        {
            // What follows a name that is no credential's may still hold one.
            next = if value.start() > next { value.start() } else { value.end() };
            if is_credential(&found) {
                masked.extend([&text[copied..value.start()], MASK]);
                (copied, next) = (value.end(), value.end());
            }
        }
        text = masked + &text[copied..];
    }
    text
}

/// A YAML block scalar, or a PEM key, keeps its value on the lines that follow.
fn mask_blocks(text: &str, is_sensitive: fn(&str) -> bool) -> String {
    let (mut block, mut in_key) = (None, false);
    let lines = text.split_inclusive('\n').map(|line| {
        let (content, depth) = (line.trim(), line.len() - line.trim_start().len());
        in_key &= !content.starts_with("-----END");
        block = block.filter(|outer| depth > *outer || content.is_empty());
        if (in_key || block.is_some()) && !content.is_empty() {
            return line.replacen(content, MASK, 1);
        }
        in_key |= content.contains("-----BEGIN") && content.ends_with("PRIVATE KEY-----");
        let opens = content
            .split_once(':')
            .is_some_and(|(name, rest)| is_sensitive(name) && rest.trim_start().starts_with(['|', '>']));
        if opens && block.is_none() {
            block = Some(depth);
        }
        line.to_owned()
    });
    lines.collect()
}

/// The values in a YAML or JSON text, without those that are too plain to be worth hiding.
pub(super) fn settings(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.lines().flat_map(|line| [line].into_iter().chain(line.split([',', '[', ']', '{', '}'])));
    let values = parts.map(|part| part.rsplit_once("\":").or(part.split_once(": ")).map_or(part, |(_, value)| value));
    values
        .map(|value| value.trim().trim_start_matches("- ").trim_matches(['"', '\'']))
        .filter(|value| value.len() >= 4 && !value.ends_with(':') && !["true", "false", "null"].contains(value))
}
