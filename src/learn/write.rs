//! Writes what was learned as a profile.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::draft::{ProfileChild, ProfileDraft, Repeat, When, draft};
use super::yaml::{self, Yaml};
use crate::convention::words::words;
use crate::expected::child::OwnerLink;
use crate::expected::origin::is_identity;
use crate::infer::node::{Cast, Node, Part, Uncertainty, fields_of};
use crate::infer::sample::Sample;
use crate::infer::text::MAX_PLAIN;
use crate::infer::untied;
use crate::object::{Id, Json, Object, Path, Segment};
use crate::schema::{ListKind, Shape};

const LEARNED_FROM_ADVICE: &str = "With this key, a value that may have been inferred wrongly is not reported as drift. \
    Once you have checked the profile, put `exact: false` in its place.";

const UNTIED_ADVICE: &str = "No child was seen to take these fields. Each has a fingerprint of the values that it had, \
and with any other value a resource is unverified.";

/// `samples` are resources of one kind, and there is at least one.
pub(crate) fn profile(mut samples: Vec<Sample>) -> String {
    samples.sort_by_key(|sample| std::cmp::Reverse((sample.children.len(), sample.resource["spec"].scalars().len())));
    let draft = draft(&samples);
    let id = Id::of(&samples[0].resource);
    let mut writer = ProfileWriter::default();
    let children: Vec<Yaml> = draft.entries.iter().map(|entry| writer.child(entry)).collect();
    let operator = draft.entries.iter().find_map(|entry| entry.child.operator.as_ref());
    let is_only_operator = |manager: &&String| {
        draft
            .entries
            .iter()
            .filter_map(|entry| entry.child.operator.as_ref())
            .all(|other| other.manager == **manager)
    };
    let mut keys = vec![
        ("apiVersion", Yaml::text("kubectl-drift/v1")),
        ("kind", Yaml::text("Profile")),
        ("name", Yaml::text(&format!("{}-learned", id.kind.to_lowercase()))),
        (
            "for",
            map([("group", Yaml::text(id.group())), ("kind", Yaml::text(&id.kind))]),
        ),
    ];
    keys.extend(
        operator
            .map(|operator| &operator.manager)
            .filter(is_only_operator)
            .map(|manager| ("manager", Yaml::text(&yaml::escape(manager).replace("${", "")))),
    );
    keys.extend(operator.map(|operator| ("writes", Yaml::text(if operator.applies { "apply" } else { "update" }))));
    let advice = LEARNED_FROM_ADVICE;
    let name_of = |resource: &Object| {
        format!("{}/{}", resource.namespace(), resource.name())
            .trim_start_matches('/')
            .to_owned()
    };
    let names: BTreeSet<String> = samples.iter().map(|sample| name_of(&sample.resource)).collect();
    keys.extend([
        ("", Yaml::Comment(advice.into())),
        (
            "learnedFrom",
            Yaml::List(names.iter().map(|name| Yaml::text(name)).collect()),
        ),
    ]);
    let untied = untied_fields(&samples, &draft, &writer.conditions);
    if !untied.is_empty() {
        keys.extend([("", Yaml::Comment(UNTIED_ADVICE.into())), ("untied", Yaml::Map(untied))]);
    }
    if !writer.variables.is_empty() {
        keys.push((
            "let",
            Yaml::Map(
                writer
                    .variables
                    .into_iter()
                    .map(|(name, source)| (name, expression(&source)))
                    .collect(),
            ),
        ));
    }
    keys.push(("children", Yaml::List(children)));

    let header = header(&samples, &draft);
    let comments = header.iter().flat_map(|note| yaml::comment(note, 0));
    comments.chain(map(keys).lines(0)).map(|line| line + "\n").collect()
}

/// `conditions` are the fields that decide whether children exist.
fn untied_fields(samples: &[Sample], draft: &ProfileDraft, conditions: &[Path]) -> Vec<(String, Yaml)> {
    let inputs = draft
        .entries
        .iter()
        .flat_map(|entry| entry.node.inputs().into_iter().chain(fields_of(&entry.name)));
    let inputs: Vec<&Path> = inputs.chain(conditions).collect();
    let mut seen: BTreeMap<Path, BTreeSet<String>> = BTreeMap::new();
    for (path, value) in samples
        .iter()
        .flat_map(|sample| untied::fields(&sample.resource, &inputs))
    {
        seen.entry(path).or_default().insert(untied::fingerprint(value));
    }
    let list = |prints: BTreeSet<String>| Yaml::Scalar(format!("['{}']", Vec::from_iter(prints).join("', '")));
    seen.into_iter()
        .map(|(path, prints)| (path.to_string(), list(prints)))
        .collect()
}

/// What a reader should know of the profile's limits.
fn header(samples: &[Sample], draft: &ProfileDraft) -> Vec<String> {
    let mut notes = vec!["Inferred by kubectl drift learn.".to_owned()];
    if samples.len() == 1 {
        notes[0] += " One resource cannot show which of the values that are written out here depend on the spec.";
    }
    for (child, why) in &draft.left_out {
        notes.push(format!(
            "{} {} and its like are left out: {why}.",
            child.id().kind,
            child.id().name
        ));
    }
    notes
}

fn map<'a>(pairs: impl IntoIterator<Item = (&'a str, Yaml)>) -> Yaml {
    Yaml::Map(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

#[derive(Default)]
struct ProfileWriter {
    /// A name and an expression for each item of a spec's list that is used.
    variables: Vec<(String, String)>,
    conditions: Vec<Path>,
    /// The list item that the present child is made for. This field and those below describe the child that is being
    /// written.
    item: Option<Path>,
    is_partial: bool,
    /// Lists that are written out though an item is in doubt, and fields that are left out because they hold a secret.
    doubtful: Vec<Path>,
}

fn cel_string(text: &str) -> String {
    let quoted = crate::object::text::quoted(text);
    format!("'{}'", quoted[1..quoted.len() - 1].replace('\'', "\\'"))
}

fn cel_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), cel_string)
}

fn expression(source: &str) -> Yaml {
    Yaml::text(&format!("${{{source}}}"))
}

fn explain(doubt: &Uncertainty) -> String {
    match doubt {
        Uncertainty::Withheld => "it is or holds a secret".into(),
        Uncertainty::Generated => "it looks like a hash, an id or a time".into(),
        Uncertainty::Computed => "it may be computed from the spec".into(),
        Uncertainty::Echoes(path) => format!("it may come from {path}"),
        Uncertainty::Varies => "it varies, and no field says how".into(),
    }
}

impl ProfileWriter {
    /// Whether [`Self::reference`] gives an optional. The resource's identity and the present item are always there.
    fn is_optional(&self, path: &Path) -> bool {
        !is_identity(path) && path.0.len() > 1 && self.item.as_ref() != Some(path)
    }

    /// An expression for the value at `path`.
    fn reference(&mut self, path: &Path) -> String {
        if is_identity(path) {
            return path.to_string();
        }
        let (mut source, start) = match &self.item {
            Some(item) if path.starts_with(item) => ("item".to_owned(), item.0.len()),
            _ => (path.prefix(1).to_string(), 1),
        };
        for (depth, segment) in path.0.iter().enumerate().skip(start) {
            match segment {
                Segment::Field(name)
                    if name.starts_with(char::is_alphabetic)
                        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                        && !["in", "true", "false", "null"].contains(&name.as_str()) =>
                {
                    source += &format!(".?{name}")
                }
                Segment::Field(name) => source += &format!("[?{}]", cel_string(name)),
                Segment::Index(index) => source += &format!("[?{index}]"),
                Segment::Keyed(keys) => {
                    let name = &keys[0].1;
                    source = format!(
                        "{source}.orValue([]).filter(each, each.?name.orValue('') == {})[?0]",
                        cel_string(name)
                    );
                    if !source.starts_with("item") {
                        source = self.variable(&format!("{name} {}", path.prefix(depth).last_field()), source);
                    }
                }
                Segment::Any => {}
            }
        }
        source
    }

    fn variable(&mut self, about: &str, source: String) -> String {
        if let Some((name, _)) = self.variables.iter().find(|(_, known)| *known == source) {
            return name.clone();
        }
        let mut name = words(about)
            .into_iter()
            .filter(|word| word.is_ascii())
            .collect::<Vec<_>>()
            .join("_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic())
            || !name.contains('_')
            || self.variables.iter().any(|(known, _)| *known == name)
        {
            name = format!("item{}_{name}", self.variables.len() + 1);
        }
        self.variables.push((name.clone(), source));
        name
    }

    fn text(&mut self, parts: &[Part]) -> String {
        parts
            .iter()
            .enumerate()
            .map(|(index, part)| self.text_part(part, index + 1 == parts.len()))
            .collect()
    }

    fn text_part(&mut self, part: &Part, is_last: bool) -> String {
        match part {
            Part::Text(text) if text == "$when" || text == "$splice" => format!("${{{}}}", cel_string(text)),
            // A dollar sign before an expression would escape it.
            Part::Text(text) if text.ends_with('$') && !is_last => format!(
                "{}${{{}}}",
                yaml::escape(text.trim_end_matches('$')),
                cel_string(&text[text.trim_end_matches('$').len()..])
            ),
            Part::Text(text) => yaml::escape(text),
            Part::Field(path) => format!("${{{}}}", self.reference(path)),
        }
    }

    fn node(&mut self, node: &Node, shape: &Shape, path: &Path) -> Yaml {
        match node {
            Node::Constant(value) | Node::Unsure { seen: value, .. } => Yaml::literal(value),
            Node::Text(parts) => Yaml::text(&self.text(parts)),
            Node::Splice(from) => expression(&self.reference(from)),
            Node::Field {
                from, cast, fallback, ..
            } => {
                let mut source = self.reference(from);
                let is_optional = self.is_optional(from);
                match (cast, is_optional) {
                    (Cast::Same, _) => {}
                    (Cast::ToText, true) => source += ".optMap(v, string(v))",
                    (Cast::ToNumber, true) => source += ".optMap(v, int(v))",
                    (Cast::ToText, false) => source = format!("string({source})"),
                    (Cast::ToNumber, false) => source = format!("int({source})"),
                }
                if is_optional && let Some(value) = fallback {
                    source += &format!(".orValue({})", cel_value(value));
                }
                expression(&source)
            }
            Node::Map(entries) => self.map(entries, shape, path),
            Node::List(items) => self.list(items, shape, path),
        }
    }

    fn map(&mut self, entries: &[(Vec<Part>, Node)], shape: &Shape, path: &Path) -> Yaml {
        let mut pairs: Vec<(String, Yaml)> = Vec::new();
        let mut unsure: Vec<(String, &Uncertainty)> = Vec::new();
        for (key, node) in entries {
            let key = if key.is_empty() {
                "$splice".into()
            } else {
                self.text(key)
            };
            match doubt_about(node) {
                Some(why) => {
                    // A repair of the parent field would drop the withheld value.
                    if *why == Uncertainty::Withheld && path.0.len() > 1 {
                        self.doubtful.push(path.field(&key));
                    }
                    unsure.push((key, why));
                }
                None => pairs.push((key.clone(), self.node(node, shape.field(&key), &path.field(&key)))),
            }
        }
        pairs.sort_by_key(|(key, _)| {
            ["name", "image", "metadata", "replicas"]
                .iter()
                .position(|first| first == key)
                .unwrap_or(usize::MAX)
        });
        for same in unsure.chunk_by(|a, b| a.1 == b.1) {
            self.is_partial |= *same[0].1 != Uncertainty::Generated || path.last_field() != "annotations";
            let keys: Vec<&str> = same.iter().map(|(key, _)| key.as_str()).collect();
            pairs.push((
                String::new(),
                Yaml::Comment(format!("not {}: {}", keys.join(", "), explain(same[0].1))),
            ));
        }
        Yaml::Map(pairs)
    }

    fn list(&mut self, items: &[Node], shape: &Shape, path: &Path) -> Yaml {
        let mut list = Vec::new();
        let is_keyed = matches!(shape.list_kind(), ListKind::Keyed(_));
        for node in items {
            match node {
                Node::Unsure { seen, why } if is_keyed => {
                    self.is_partial = true;
                    list.push(Yaml::Comment(format!(
                        "not {}: {}",
                        Path(vec![shape.segment_for(0, seen)]),
                        explain(why)
                    )));
                    continue;
                }
                Node::Unsure { why, .. } => {
                    self.doubtful.push(path.clone());
                    list.push(Yaml::Comment(format!("unsure: {}", explain(why))));
                }
                _ => {}
            }
            let segment = match node.get("name") {
                Some(Node::Constant(name)) if is_keyed => Segment::Keyed(vec![("name".into(), name.plain())]),
                _ => Segment::Any,
            };
            let value = self.node(node, shape.item(), &path.join(segment));
            list.push(if matches!(node, Node::Splice(_)) {
                map([("$splice", value)])
            } else {
                value
            });
        }
        Yaml::List(list)
    }

    fn condition(&mut self, when: &When) -> String {
        let (When::True(path) | When::Set(path) | When::NotZero(path)) = when;
        self.conditions.push(path.clone());
        self.reference(path)
            + match when {
                When::True(_) => ".orValue(false)",
                When::Set(_) => ".hasValue()",
                When::NotZero(_) => ".orValue(0) > 0",
            }
    }

    fn child(&mut self, entry: &ProfileChild) -> Yaml {
        let id = entry.child.id();
        let mut keys = Vec::new();
        self.item = None;
        self.is_partial = entry.is_incomplete || !entry.child.edited.is_empty();
        self.doubtful = Vec::new();
        if let Some(item) = &entry.item {
            keys.push(("forEach", expression(&self.reference(&item.parent()))));
        }
        self.item.clone_from(&entry.item);
        let conditions: Vec<String> = entry.when.iter().map(|when| self.condition(when)).collect();
        if !conditions.is_empty() {
            keys.push(("when", expression(&conditions.join(" && "))));
        }
        let mut name = Some(self.text(&entry.name));
        match &entry.repeat {
            Repeat::Once => {}
            Repeat::Counted(count, start) => {
                self.conditions.push(count.clone());
                keys.insert(
                    0,
                    (
                        "forEach",
                        expression(&format!("lists.range({}.orValue(0))", self.reference(count))),
                    ),
                );
                name = name.map(|stem| stem + if *start == 0 { "${index}" } else { "${index + 1}" });
            }
            Repeat::Labelled(labels) => {
                let labels = labels
                    .iter()
                    .map(|(key, node)| (yaml::escape(key), self.node(node, &Shape::Any, &Path::default())));
                keys.push(("selector", Yaml::Map(labels.collect())));
                name = None;
            }
        }
        let template = self.template(entry, name);
        match entry.owner {
            OwnerLink::Controller => {}
            OwnerLink::Shared => keys.push(("owner", Yaml::text("shared"))),
            OwnerLink::None => keys.push(("owner", Yaml::text("none"))),
        }
        self.doubtful.dedup();
        if (self.is_partial || !self.doubtful.is_empty() || id.is(&["Secret"]))
            && !matches!(entry.repeat, Repeat::Labelled(_))
        {
            keys.push(("partial", Yaml::Scalar("true".into())));
        }
        if !entry.data_keys.is_empty() {
            keys.push((
                "dataKeys",
                Yaml::List(entry.data_keys.iter().map(|key| Yaml::text(key)).collect()),
            ));
        }
        if id.is(&["Pod"]) {
            keys.push(("repair", Yaml::text("never")));
        } else if !self.doubtful.is_empty() {
            keys.push((
                "repair",
                map([("fields", Yaml::List(self.doubtful.iter().map(never_repair).collect()))]),
            ));
        }
        keys.push(("template", template));
        let edited: Vec<String> = entry.child.edited.iter().map(ToString::to_string).collect();
        if !edited.is_empty() {
            keys.push((
                "",
                Yaml::Comment(format!(
                    "A person wrote these, so they are left out: {}",
                    edited.join(", ")
                )),
            ));
        }
        map(keys)
    }

    fn template(&mut self, entry: &ProfileChild, name: Option<String>) -> Yaml {
        let id = entry.child.id();
        let Yaml::Map(mut pairs) = self.node(&entry.node, &entry.child.shape, &Path::default()) else {
            return Yaml::Map(Vec::new());
        };
        let mut metadata: Vec<(String, Yaml)> = name
            .map(|name| ("name".into(), Yaml::text(&name)))
            .into_iter()
            .collect();
        metadata.extend(
            entry
                .namespace
                .as_ref()
                .map(|parts| ("namespace".into(), Yaml::text(&self.text(parts)))),
        );
        if let Some(Yaml::Map(rest)) = pairs
            .iter()
            .position(|(key, _)| key == "metadata")
            .map(|index| pairs.remove(index).1)
        {
            metadata.extend(rest);
        }
        pairs.retain(|(key, _)| !(id.is(&["Secret"]) && key == "data"));
        let head = [
            ("apiVersion", Yaml::text(&id.api_version)),
            ("kind", Yaml::text(&id.kind)),
            ("metadata", Yaml::Map(metadata)),
        ];
        Yaml::Map(
            head.into_iter()
                .map(|(key, value)| (key.to_owned(), value))
                .chain(pairs)
                .collect(),
        )
    }
}

fn never_repair(path: &Path) -> Yaml {
    map([
        ("path", Yaml::text(&path.to_string())),
        ("repair", Yaml::text("never")),
        ("reason", Yaml::text("the profile is unsure of it")),
    ])
}

/// Why a map's entry is left out. A list of words stays for the sake of the words that come from the spec, unless some
/// word is unfit to show.
fn doubt_about(node: &Node) -> Option<&Uncertainty> {
    match node {
        Node::Unsure { why, .. } => Some(why),
        Node::List(items) => {
            let depends_on_spec = node.inputs().iter().any(|input| input.is_under("spec"));
            items.iter().find_map(|item| match item {
                Node::Unsure { seen, why }
                    if !seen.is_object()
                        && (!depends_on_spec
                            || matches!(why, Uncertainty::Withheld | Uncertainty::Generated)
                            || seen.text().len() > MAX_PLAIN) =>
                {
                    Some(why)
                }
                _ => None,
            })
        }
        _ => None,
    }
}
