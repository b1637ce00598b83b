//! Reads a config file. Each mistake is told with its line.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};
use strum::VariantArray;

use crate::check::finding::{FailOn, Type};
use crate::expected::ignore::Rule;
use crate::expected::pin::{DesiredPin, Pin};
use crate::files::located::{self, Located, Pair};
use crate::files::nodes::NodeReader;
use crate::files::read::{MIB, Text};
use crate::object::time::parse_date;
use crate::sandbox::images::{self, Images};
use crate::source::profile::Profiles;

pub(crate) const MAX_SIZE: u64 = 16 * MIB;
const KEYS: &str = "apiVersion kind profiles people excludeNamespaces helm failOn ignore sandbox";
const RULE_KEYS: &str =
    "kind namespace name resource type path value absent sha256 version desired uid cluster reason until";

#[derive(Clone, Default)]
pub(crate) struct Config {
    /// `None` if there is no file.
    pub path: Option<PathBuf>,
    /// Paths, and the names of built-in profiles.
    pub profiles: Vec<String>,
    pub people: Vec<String>,
    pub exclude_namespaces: Vec<String>,
    /// Whether plain Helm releases count as resources where no TYPE is given.
    pub helm: bool,
    pub fail_on: Option<FailOn>,
    pub ignore: Vec<FileRule>,
    pub sandbox_images: Images,
}

#[derive(Clone)]
pub(crate) struct FileRule {
    pub line: u64,
    pub rule: Rule,
    /// The uid of the namespace kube-system or, if that could not be read, the server's address.
    pub cluster: Option<String>,
    /// For a rule with a cluster: set once a run has connected to that cluster. Clones of the rule share the flag.
    pub was_in_force: Arc<AtomicBool>,
}

impl FileRule {
    /// `identity` is the uid of the cluster's namespace kube-system, if that can be read.
    pub(crate) fn is_for_cluster(&self, identity: Option<&str>, server: &str) -> bool {
        match self.cluster.as_deref() {
            None => true,
            Some(address) if address.contains("://") => address == server,
            // The object's own uid tells clusters apart too.
            Some(uid) => identity.map_or(self.rule.uid.is_some(), |identity| identity == uid),
        }
    }
}

impl Config {
    /// `exists` says whether there is a file or a folder at a path.
    pub(crate) fn parse(path: &Path, file: &Text, exists: impl Fn(&Path) -> bool) -> Result<Self> {
        let reader = NodeReader {
            file: &file.name,
            has_expressions: false,
        };
        let documents = located::documents(file)?;
        let node = match documents.as_slice() {
            [] => {
                return Ok(Self {
                    path: Some(path.into()),
                    ..Self::default()
                });
            }
            [node] => node,
            [_, second, ..] => bail!(reader.error(second.line, "a config file holds only one document")),
        };
        reader.choice(node, "kind", &[("Config", ())])?;
        reader.choice(node, "apiVersion", &[("kubectl-drift/v1", ())])?;
        reader.keys(node, "the config", KEYS)?;
        for key in ["apiVersion", "kind"] {
            if node.get(key).is_none() {
                let start = r#"start it with "apiVersion: kubectl-drift/v1" and "kind: Config""#;
                bail!(reader.error(node.line, format!("the config needs {key}; {start}")));
            }
        }
        let mut profiles = Vec::new();
        for (word, item) in reader
            .strings(node, "profiles")?
            .into_iter()
            .zip(reader.list(node, "profiles")?)
        {
            let beside = Path::new(".").join(path.parent().unwrap_or(Path::new(""))).join(&word);
            if Profiles::builtin_names().any(|name| name == word) && !exists(&beside) {
                profiles.push(word);
            } else if exists(&beside) {
                profiles.push(beside.display().to_string());
            } else {
                bail!(reader.error(
                    item.line,
                    format!(
                        "profiles: there is no {}, nor a built-in profile of that name",
                        beside.display()
                    )
                ));
            }
        }
        let levels = [
            ("major", FailOn::Major),
            ("minor", FailOn::Minor),
            ("suspected", FailOn::Suspected),
        ];
        Ok(Self {
            path: Some(path.into()),
            profiles,
            people: reader.strings(node, "people")?,
            exclude_namespaces: reader.strings(node, "excludeNamespaces")?,
            helm: reader.flag(node, "helm")?.unwrap_or(false),
            fail_on: reader.choice(node, "failOn", &levels)?,
            ignore: reader
                .list(node, "ignore")?
                .iter()
                .map(|node| rule(&reader, node))
                .collect::<Result<_>>()?,
            sandbox_images: sandbox_images(&reader, node)?,
        })
    }
}

fn sandbox_images(reader: &NodeReader, config: &Located) -> Result<Images> {
    let mut images = Images::default();
    let Some(sandbox) = config.get("sandbox") else {
        return Ok(images);
    };
    reader.keys(sandbox, "sandbox", "images")?;
    let Some(named) = sandbox.get("images") else {
        return Ok(images);
    };
    reader.keys(named, "sandbox.images", &images.by_key().map(|(key, _)| key).join(" "))?;
    let checked = |name: &str| match images::qualified(&name.replace("{version}", "v1")) {
        Ok(_) => Ok(name.to_owned()),
        Err(_) => Err("expected the name of an image".to_owned()),
    };
    for (key, image) in images.by_key() {
        if let Some(name) = reader.parsed(named, key, checked)? {
            *image = name;
        }
    }
    Ok(images)
}

fn rule(reader: &NodeReader, node: &Located) -> Result<FileRule> {
    reader.keys(node, "an ignore rule", RULE_KEYS)?;
    // Taking an empty key for an absent key would widen the rule.
    let is_empty = |pair: &&Pair| pair.value.is_null() || (pair.value.as_str() == Some("") && pair.key != "value");
    if let Some(pair) = reader
        .pairs(node, "an ignore rule")?
        .iter()
        .filter(|pair| pair.key != "reason")
        .find(is_empty)
    {
        bail!(reader.error(
            pair.line,
            format!("{} is empty; give it a value, or remove the key", pair.key)
        ));
    }
    if ["kind", "name", "resource", "type"]
        .iter()
        .all(|key| node.get(key).is_none())
    {
        reader.required(node, "an ignore rule with no kind", "path")?;
    }
    let kind = match node.get("kind") {
        Some(list) if list.to_json() == serde_json::json!([]) => {
            bail!(reader.error(list.line, "kind must list at least one"))
        }
        Some(list) if list.to_json().is_array() => Some(reader.strings(node, "kind")?.join(",")),
        _ => reader.string(node, "kind")?,
    };
    let words = Type::VARIANTS.iter().map(Type::to_string).collect::<Vec<_>>();
    let types: Vec<(&str, &String)> = words.iter().map(|word| (word.as_str(), word)).collect();
    let resource = |text: &str| {
        if text.contains('/') {
            Ok(text.to_owned())
        } else {
            Err("expected KIND/NAME".into())
        }
    };
    let rule = Rule {
        kind,
        namespace: reader.string(node, "namespace")?,
        name: reader.string(node, "name")?,
        resource: reader.parsed(node, "resource", resource)?,
        finding_type: reader.choice(node, "type", &types)?.cloned(),
        path: reader.parsed(node, "path", str::parse)?.unwrap_or_default(),
        pin: pin(reader, node)?,
        desired: reader.string(node, "desired")?.map(DesiredPin),
        uid: reader.string(node, "uid")?,
        reason: reader
            .string(node, "reason")?
            .unwrap_or_else(|| format!("{}:{}", reader.file, node.line)),
        until: reader.parsed(node, "until", parse_date)?,
        ..Rule::default()
    };
    Ok(FileRule {
        line: node.line,
        rule,
        cluster: reader.string(node, "cluster")?,
        was_in_force: Arc::default(),
    })
}

fn pin(reader: &NodeReader, node: &Located) -> Result<Option<Pin>> {
    let given = [
        node.get("value").map(|value| Pin::Value(value.to_json())),
        reader.flag(node, "absent")?.unwrap_or(false).then_some(Pin::Absent),
        reader.string(node, "sha256")?.map(Pin::Sha256),
        reader.string(node, "version")?.map(Pin::Version),
    ];
    let mut pins: Vec<Pin> = given.into_iter().flatten().collect();
    if pins.len() > 1 {
        bail!(reader.error(
            node.line,
            "an ignore rule takes only one of value, absent, sha256 and version"
        ));
    }
    if !pins.is_empty() {
        reader.required(node, "an ignore rule for one value", "path")?;
    }
    Ok(pins.pop())
}
