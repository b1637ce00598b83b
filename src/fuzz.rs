//! What must hold of each parser, whatever it is given. `tests/fuzz/run` calls these checks from libFuzzer, and the test
//! below calls them on mutated seeds. A check that needs several texts splits its input at NUL characters.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::check::finding::{Finding, Type};
use crate::config::Config;
use crate::config::accept::NewRule;
use crate::config::append::append;
use crate::convention::refusals;
use crate::expected::ignore::Rule;
use crate::expected::pin::Pin;
use crate::files::located::{self, Located};
use crate::files::logs::LogFile;
use crate::files::read::Text;
use crate::object::id::is_valid_name;
use crate::object::selector::Selector;
use crate::object::store::LogName;
use crate::object::{Id, Json, Path, Segment, text};
use crate::operator::log::{Log, MAX_LINE};
use crate::repair::flags::Only;
use crate::repair::policy::only_value;
use crate::schema::Shape;
use crate::schema::equality::same;
use crate::schema::quantity::{Quantity, Rounding};

pub struct Target {
    pub name: &'static str,
    /// Panics if the parser breaks a promise on this input.
    pub check: fn(&str),
    pub seeds: &'static [&'static str],
}

pub static TARGETS: [Target; 5] = [
    Target {
        name: "path",
        check: check_paths,
        seeds: &[
            "spec.ports[port=53,protocol=UDP].name\0system:reader\0a b",
            "Deployment.apps:.metadata.labels['a.b']\0shop\0*",
            "role/system:reader:rules[0].*[\"\\u001b:\"]",
        ],
    },
    Target {
        name: "selector",
        check: check_selectors,
        seeds: &[
            "app == web, !tier\0a.b/n>2,n<9\0app\0web",
            "app in (db, web),tier notin (x,)\0tier!=x,app\0tier\0x",
        ],
    },
    Target {
        name: "quantity",
        check: check_quantities,
        seeds: &["1Gi\x001024Mi", "+.5\x00500m", "-1.25e-7\x00-125n", "12E\x000.0Ki"],
    },
    Target {
        name: "log",
        check: check_logs,
        seeds: &[
            r#"2026-01-02T05:06:07.1Z {"level":"error","ts":"2026-01-02T03:04:05Z","msg":"Failed","controllerKind":"Site","namespace":"web","name":"shop","error":{"message":"no"}}"#,
            "2026-01-02T04:04:05+01:00\tERROR\tFailed\t{\"site\": \"web/shop\", \"error\": \"no\"}\n\t/main.go:1",
            r#"E0102 03:04:05.0 1 a.go:7] "Failed" err="Job.batch \"a\" is invalid: it is immutable" site="web/shop""#,
            r#"level=error msg="User \"u\" cannot list resource \"pods\" in API group \"\" in the namespace \"web\"""#,
            "2026-01-02 03:04:05,678 \x1b[31mERROR\x1b[m Site(web/shop): é\nCaused by: a.IOException: cut",
            "~panic: web/shop\nHTTP response body: {\"message\": \"the object has been modified\"}",
            "pods/operator/manager-previous.log",
        ],
    },
    Target {
        name: "config",
        check: check_config_edits,
        seeds: &[
            "# ours\0shop\0a: #b\0on",
            "apiVersion: kubectl-drift/v1\r\nkind: Config\r\nignore: [] # none\r\nfailOn: minor\r\n...\r\n",
            "---\napiVersion: kubectl-drift/v1\nkind: Config\nignore:\n- path: a[0] # why\n  value: &v 1\n  reason: |\n    text\n\n# who\npeople: [me]\n",
            "kind: Config\napiVersion: kubectl-drift/v1\nprofiles: [a]\nsandbox: {images: {etcd: 'a/b:{version}'}}\nignore: # some\n  [{kind: [A, B], type: missing, until: 2030-01-31}] # one\n",
            "{\"apiVersion\": \"kubectl-drift/v1\", \"kind\": \"Config\"} # end\0\0why\x0012e3456",
        ],
    },
];

/// The first `N` parts of the input. A missing part is empty.
fn parts<const N: usize>(input: &str) -> [&str; N] {
    let mut parts = input.split('\0');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

fn check_paths(input: &str) {
    let [typed, name, word] = parts(input);
    // Keys from a cluster can hold any characters.
    let built = Path(vec![
        Segment::Field(word.into()),
        Segment::Keyed(vec![(name.into(), word.into()), (word.into(), typed.into())]),
        Segment::Field(typed.into()),
    ]);
    let mut paths = vec![built];
    paths.extend(typed.parse::<Path>());
    paths.extend(Rule::from_flag(typed).map(|rule| rule.path));
    paths.extend(typed.parse::<Only>().map(|only| only.as_rule().path));
    for path in paths.iter().filter(|path| !path.is_empty()) {
        check_printed_path(path);
        check_printed_only(name, Some(path));
    }
    check_printed_only(name, None);
}

fn check_printed_path(path: &Path) {
    let printed = path.to_string();
    assert_eq!(printed.parse().as_ref(), Ok(path));
    assert_eq!(text::line(&printed), printed, "a path is safe for a terminal");
    assert!(path.names(path, &[]) && path.parent().covers(path, &[]));
    for (flag, kind) in [(printed.clone(), None), (format!("Pod:{printed}"), Some("Pod"))] {
        let rule = Rule::from_flag(&flag).unwrap();
        assert_eq!((rule.kind.as_deref(), &rule.path), (kind, path));
    }
}

/// The `--only` that a report suggests names the object and the field that it was made from.
fn check_printed_only(name: &str, path: Option<&Path>) {
    // In a name such as `a:b[0].c`, nothing tells the end of the name from the start of a path.
    let looks_like_path = name.split_once(':').is_some_and(|(_, end)| end.contains('['));
    if !is_valid_name(name) || (looks_like_path && path.is_some()) {
        return;
    }
    let printed = only_value(&Id::new("v1", "Role", "", name), path);
    let rule = printed.parse::<Only>().unwrap().as_rule();
    assert_eq!(rule.name.as_deref(), Some(name), "{printed}");
    assert_eq!(rule.path, path.cloned().unwrap_or_default(), "{printed}");
}

fn check_selectors(input: &str) {
    let [first, second, key, value] = parts(input);
    let labels = json!({key: value, "app": "web", "n": "3"});
    let Ok(selector) = first.parse::<Selector>() else {
        return;
    };
    assert_eq!(selector.to_string().parse().as_ref(), Ok(&selector));
    let required = selector.required_labels();
    if selector.matches(&labels) {
        assert!(required.iter().all(|(key, value)| labels[key] == *value));
    }
    for (key, value) in required {
        let requiring = |operator: &str| {
            Selector::of(&json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}))
        };
        assert_eq!(Selector::of(&json!({key: value})), requiring("In"));
        for pair in [["In", "NotIn"], ["Exists", "DoesNotExist"]] {
            let [one, opposite] = pair.map(requiring);
            assert_ne!(one.matches(&labels), opposite.matches(&labels));
            assert_eq!(one.to_string().parse(), Ok(one));
            assert_eq!(opposite.to_string().parse(), Ok(opposite));
        }
    }
    if let Ok(other) = second.parse::<Selector>()
        && !selector.is_empty()
        && !other.is_empty()
    {
        let both: Selector = format!("{selector},{other}").parse().unwrap();
        assert_eq!(
            both.matches(&labels),
            selector.matches(&labels) && other.matches(&labels)
        );
    }
}

fn check_quantities(input: &str) {
    let [a, b] = parts(input);
    for (rounding, step) in [(Rounding::Billionths, 1e-9), (Rounding::Thousandths, 1e-3)] {
        let parse = |text: &str| Quantity::parse(text, rounding);
        let is_same = |a: &str, b: &str| same(&Shape::Quantity(rounding), &json!(a), &json!(b));
        assert!(is_same(a, a));
        assert_eq!(is_same(a, b), is_same(b, a));
        let Some(quantity) = parse(a) else { continue };
        let amount = quantity.approximate();
        assert!(!amount.is_nan());
        assert_eq!(is_same(a, b), parse(b) == Some(quantity));

        let number = a.trim();
        if number.starts_with(|c: char| c.is_ascii_digit()) {
            assert_eq!(parse(&format!("+0{number}")), Some(quantity));
            assert_eq!(parse(&format!("-{number}")).unwrap().approximate(), -amount);
        }
        // The standard library is a second opinion on a number with no unit.
        if let Ok(float) = number.parse::<f64>()
            && float.abs() < 1e300
        {
            let rounded_by = amount.abs() - float.abs();
            let error = (float.abs() + step) * 1e-12;
            assert!((-error..=step + error).contains(&rounded_by), "{amount} and {float}");
        }
        if number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
            check_spellings(number, rounding);
        }
    }
}

/// `number` has only digits and perhaps a point.
fn check_spellings(number: &str, rounding: Rounding) {
    let parse = |text: String| Quantity::parse(&text, rounding);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    assert_eq!(parse(format!("{whole}.{fraction}000")), parse(number.into()));
    assert_eq!(
        parse(format!("{whole}{fraction}e-{}", fraction.len())),
        parse(number.into())
    );
    for (unit, exponent) in [("n", -9), ("m", -3), ("k", 3), ("E", 18)] {
        assert_eq!(parse(format!("{number}{unit}")), parse(format!("{number}e{exponent}")));
    }
    if let Ok(count) = number.parse::<u32>() {
        assert_eq!(
            parse(format!("{count}Gi")),
            parse(format!("{}Mi", u64::from(count) * 1024))
        );
    }
}

fn read_log(text: &str) -> Log {
    let name = LogName {
        pod: "operator".into(),
        container: "manager".into(),
        is_previous: false,
    };
    Log::parse(name, text)
}

fn contents(log: &Log) -> Vec<(Option<Timestamp>, bool, &str)> {
    let lines = log.lines.iter();
    lines.map(|line| (line.time, line.is_error, &*line.message)).collect()
}

fn check_logs(input: &str) {
    if let Some(file) = LogFile::of(input.as_ref()) {
        assert!(file.words.iter().all(|word| input.contains(word)));
        assert!(!file.is_previous || input.contains("previous"));
    }
    // The fuzzer's inputs are short, so a leading `~` asks for a line that is cut 20 bytes into the input.
    let text = match input.strip_prefix('~') {
        Some(rest) => format!("ERROR{}{rest}", " ".repeat(MAX_LINE - 25)),
        None => input.to_owned(),
    };
    let log = read_log(&text);
    assert!(log.lines.len() <= text.lines().count());

    // No line, however broken, swallows the next one.
    let longer = read_log(&format!("{text}\nlevel=error msg=\"last\" site=web/shop"));
    let mut expected = contents(&log);
    expected.push((None, true, "last"));
    if !text.ends_with('\r') {
        assert_eq!(contents(&longer), expected);
    }
    let site = Id::new("example.com/v1", "Site", "web", "shop");
    assert_eq!(longer.about(&site).pop().unwrap().message, "last");
    assert!(log.about(&site).len() <= log.lines.len());

    for line in &log.lines {
        assert!(line.message.len() <= 3 * MAX_LINE);
        if let Some(time) = line.time {
            assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), time);
        }
        check_refusals(&line.message);
    }
    check_refusals(input);
}

fn check_refusals(message: &str) {
    if let Some(forbidden) = refusals::forbidden(message) {
        let (user, verb, resource) = (forbidden.user, forbidden.verb, forbidden.resource);
        assert!(message.contains(&format!("User \"{user}\" cannot {verb} resource \"{resource}\"")));
        assert_eq!(refusals::refusal(message), None);
    } else if let Some((kind, name)) = refusals::subject(message) {
        assert!(message.contains(kind) && message.contains(&format!(" \"{name}\" is ")));
        assert!(refusals::refusal(message).is_some() || refusals::is_escalation(message));
    }
}

fn file(text: &str) -> Text {
    Text {
        name: "config".into(),
        text: text.into(),
    }
}

fn read_config(text: &str) -> anyhow::Result<Config> {
    Config::parse("config".as_ref(), &file(text), |_| true)
}

fn read_yaml(text: &str) -> Option<Vec<Value>> {
    let documents = located::documents(&file(text)).ok()?;
    Some(documents.iter().map(Located::to_json).collect())
}

fn check_config_edits(input: &str) {
    let [old, name, reason, value] = parts(input);
    let id = Id::new("v1", "Service", "web", name);
    let mut finding = Finding::new(Type::Changed, &id, String::new());
    finding.path = Path::dotted("data").field(value);
    finding.pin = Some(Pin::Value(json!(value)));
    let rules = [NewRule::covering(&finding, &id, None, reason, None)];

    // Whatever its words are, a rule can be written to a new file and read back.
    let fresh = append(&file(""), &rules).unwrap();
    let rule = read_config(&fresh).unwrap().ignore.remove(0).rule;
    assert_eq!(rule.name.unwrap_or_default(), name);
    assert_eq!(
        (&*rule.reason, rule.path, rule.pin),
        (reason, finding.path, finding.pin)
    );

    let was_valid = read_config(old).is_ok();
    let Ok(new) = append(&file(old), &rules) else { return };
    if !was_valid {
        return;
    }
    let config = read_config(&new).unwrap();
    let mut after = read_yaml(&new).unwrap().remove(0);
    let added = read_yaml(&fresh).unwrap()[0]["ignore"].take();
    let mut before = match read_yaml(old).unwrap().pop() {
        Some(before) => before,
        None => json!({"apiVersion": "kubectl-drift/v1", "kind": "Config"}),
    };
    let (old_rules, new_rules) = (before["ignore"].take(), after["ignore"].take());
    assert_eq!(before, after);
    assert_eq!(config.ignore.len(), old_rules.items().len() + 1);
    assert!(
        new_rules.items() == [old_rules.items(), added.items()].concat()
            || new_rules.items() == [added.items(), old_rules.items()].concat(),
        "{new:?}"
    );
    for comment in comments(old) {
        assert!(new.contains(comment), "{comment:?} is not in {new:?}");
    }
}

/// A comment runs from a `#` to the end of its line, and the file says the same without it.
fn comments(text: &str) -> Vec<&str> {
    let content = read_yaml(text);
    let mut found = Vec::new();
    for (start, _) in text.match_indices('#').take(8) {
        let end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        if read_yaml(&format!("{}{}", &text[..start], &text[end..])) == content {
            found.push(&text[start..end]);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Removes, replaces or inserts a few characters.
    fn mutated(seed: &str, random: &mut fastrand::Rng) -> String {
        let alphabet: Vec<char> = "\0\t\n\r\x1b \"#'()*,-./019:=[\\]ae{}é\u{2028}".chars().collect();
        let mut characters: Vec<char> = seed.chars().collect();
        for _ in 0..random.usize(1..=3) {
            let start = random.usize(..=characters.len());
            let end = characters.len().min(start + random.usize(..3));
            let new = if random.bool() { random.choice(&alphabet) } else { None };
            characters.splice(start..end, new.copied());
        }
        characters.into_iter().collect()
    }

    #[test]
    fn every_parser_keeps_its_promises_on_mutated_seeds() {
        let mut random = fastrand::Rng::with_seed(1);
        for target in &TARGETS {
            for seed in target.seeds {
                let mutations = (0..30).map(|_| mutated(seed, &mut random));
                for input in mutations.chain([seed.to_string()]) {
                    let outcome = std::panic::catch_unwind(|| (target.check)(&input));
                    assert!(outcome.is_ok(), "the {} check fails on {input:?}", target.name);
                }
            }
        }
    }
}
