//! The profile format.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::definition::{Accuracy, Binding, ChildTemplate, Profile, Read, ResourceTemplates, RuleTemplate, WhenReason};
use super::expression::is_reserved;
use super::reader::Reader;
use super::samples::Samples;
use super::template::Template;
use crate::expected::child::{Extent, Habits, OwnerLink};
use crate::expected::ignore::Rule;
use crate::expected::limits::{FieldLimit, Limits, Permission};
use crate::files::located::{self, Content, Located};
use crate::files::nodes::NodeReader;
use crate::files::read::Text;
use crate::object::time::{parse_date, parse_duration};
use crate::object::{Path, text};
use crate::schema::builtin;
use crate::schema::validate::{self, Fault};

const API_VERSION: &str = "kubectl-drift/v1";
const PROFILE_KEYS: &str = "apiVersion kind name description for manager writes exact learnedFrom untied wait fits let read hold ignore \
    children status observed staleConditions outdatedCrd forbid notes";
const CHILD_KEYS: &str = "template when forEach partial dataKeys selector owner hold repair warning";
const REPAIR_KEYS: &str = "missing changed fields keepRunning restartPods";
const PERMISSIONS: &[(&str, Permission)] = &[
    ("write", Permission::Write),
    ("nudge", Permission::Nudge),
    ("never", Permission::Never),
];
const OWNERS: &[(&str, OwnerLink)] = &[
    ("controller", OwnerLink::Controller),
    ("shared", OwnerLink::Shared),
    ("none", OwnerLink::None),
];
const MAX_BINDINGS: usize = 200;

/// Every profile in a file.
pub(crate) fn profiles(file: &Text) -> Result<Vec<Profile>> {
    let documents = located::documents(file)?;
    ensure!(!documents.is_empty(), "{} holds no profile", file.name);
    documents.iter().map(|node| profile(file, node)).collect()
}

fn profile(file: &Text, node: &Located) -> Result<Profile> {
    let mut variables: std::collections::HashMap<_, _> = ["metadata", "spec", "status"]
        .map(|name| (name.to_owned(), None))
        .into();
    variables.extend(["schema", "managedFields"].map(|name| (name.to_owned(), Some(Vec::new()))));
    let mut reader = Reader {
        nodes: NodeReader {
            file: &file.name,
            has_expressions: true,
        },
        variables,
    };
    reader.choice(node, "kind", &[("Profile", ())])?;
    reader.choice(node, "apiVersion", &[(API_VERSION, ())])?;
    reader.keys(node, "a profile", PROFILE_KEYS)?;
    for key in ["apiVersion", "kind"] {
        reader.required(node, "a profile", key)?;
    }
    let subject = reader.required(node, "a profile", "for")?;
    reader.keys(subject, "for", "group kind")?;
    for key in ["group", "kind"] {
        reader.parsed(subject, key, |word| {
            if word.contains('*') {
                Err("a profile is for one kind; rules in the config file can span kinds".into())
            } else {
                Ok(())
            }
        })?;
    }
    let bindings = bindings(&mut reader, node)?;
    let accuracy = accuracy(&reader, node)?;
    let habits = Habits {
        manager: reader.string(node, "manager")?,
        applies: reader.choice(node, "writes", &[("apply", true), ("update", false)])?,
        ..Habits::default()
    };
    let children: Vec<_> = reader
        .list(node, "children")?
        .iter()
        .map(|node| child(&mut reader, node, &habits))
        .collect::<Result<_>>()?;
    let shaping = children.iter().flat_map(|child| {
        [
            Some(&*child.template),
            child.when.as_ref(),
            child.for_each.as_ref(),
            child.selector.as_ref(),
        ]
    });
    let mut inputs: Vec<Path> = shaping.flatten().flat_map(Template::inputs).collect();
    inputs.sort();
    inputs.dedup();
    Ok(Profile {
        name: reader.required_string(node, "a profile", "name")?,
        description: reader.string(node, "description")?.unwrap_or_default(),
        group: reader.required_string(subject, "for", "group")?,
        kind: reader.required_string(subject, "for", "kind")?,
        source: file.name.clone(),
        line: node.line,
        is_builtin: false,
        text: file.text.clone(),
        wait: reader.parsed(node, "wait", parse_duration)?,
        fits: reader
            .list(node, "fits")?
            .iter()
            .map(|node| reader.condition(node, "each item of fits"))
            .collect::<Result<_>>()?,
        holds: holds(&reader, node)?,
        ignore: reader
            .list(node, "ignore")?
            .iter()
            .map(|node| rule(&reader, node))
            .collect::<Result<_>>()?,
        resource: ResourceTemplates::parse(&reader, node)?,
        accuracy,
        bindings,
        children,
        inputs,
    })
}

fn accuracy(reader: &Reader, profile: &Located) -> Result<Accuracy> {
    let mut samples = Samples {
        names: reader.strings(profile, "learnedFrom")?,
        untied: BTreeMap::new(),
    };
    if let Some(untied) = profile.get("untied").filter(|node| !node.is_null()) {
        for pair in reader.pairs(untied, "untied")? {
            let path = pair
                .key
                .parse()
                .map_err(|problem: String| reader.error(pair.line, problem))?;
            samples.untied.insert(path, reader.strings(untied, &pair.key)?);
        }
    }
    Ok(match reader.flag(profile, "exact")? {
        _ if !samples.names.is_empty() => Accuracy::Learned(samples),
        Some(false) => Accuracy::Inexact,
        Some(true) | None => Accuracy::Exact,
    })
}

/// Parses `let` and `read`, in the order of the file. A binding may use only the bindings above it, so there can be no
/// cycle.
fn bindings(reader: &mut Reader, profile: &Located) -> Result<Vec<(String, Binding)>> {
    let mut bindings = Vec::new();
    for section in reader
        .pairs(profile, "a profile")?
        .iter()
        .filter(|pair| (pair.key == "let" || pair.key == "read") && !pair.value.is_null())
    {
        for pair in reader.pairs(&section.value, &section.key)? {
            let name = &pair.key;
            let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_identifier
                || is_reserved(name)
                || reader.variables.contains_key(name)
                || ["item", "index", "live", "namespace"].contains(&name.as_str())
            {
                return Err(reader.error(
                    pair.line,
                    format!("{name:?} cannot name a variable: it is taken, or not made of letters, digits and _"),
                ));
            }
            if bindings.len() == MAX_BINDINGS {
                return Err(reader.error(pair.line, format!("more than the limit of {MAX_BINDINGS} variables")));
            }
            let (binding, inputs) = if section.key == "let" {
                let template = reader.template(&pair.value)?;
                let inputs = template.inputs();
                (Binding::Let(template), inputs)
            } else {
                (
                    Binding::Read(Box::new(read(reader, &pair.value)?)),
                    vec![Path::dotted("read").field(name)],
                )
            };
            reader.variables.insert(name.clone(), Some(inputs));
            bindings.push((name.clone(), binding));
        }
    }
    Ok(bindings)
}

fn read(reader: &Reader, node: &Located) -> Result<Read> {
    reader.keys(node, "a read", "apiVersion kind namespace name selector")?;
    Ok(Read {
        api_version: reader.required_string(node, "a read", "apiVersion")?,
        kind: reader.required_string(node, "a read", "kind")?,
        namespace: reader.optional_template(node, "namespace")?,
        name: reader.optional_template(node, "name")?,
        selector: reader.optional_template(node, "selector")?,
    })
}

fn holds(reader: &Reader, parent: &Located) -> Result<Vec<WhenReason>> {
    reader
        .list(parent, "hold")?
        .iter()
        .map(|node| reader.when_reason(node, "a hold", "when reason"))
        .collect()
}

fn rule(reader: &Reader, node: &Located) -> Result<RuleTemplate> {
    reader.keys(node, "an ignore rule", "kind namespace name path reason until when")?;
    if node.get("kind").is_none() {
        reader.required(node, "an ignore rule with no kind", "path")?;
    }
    let rule = Rule {
        kind: reader.string(node, "kind")?,
        namespace: reader.string(node, "namespace")?,
        is_conditional: node.get("when").is_some(),
        path: reader.parsed(node, "path", str::parse)?.unwrap_or_default(),
        reason: reader.required_string(node, "an ignore rule", "reason")?,
        until: reader.parsed(node, "until", parse_date)?,
        ..Rule::default()
    };
    Ok(RuleTemplate {
        rule,
        name: reader.optional_template(node, "name")?,
        when: reader.optional_condition(node, "when")?,
    })
}

fn child(reader: &mut Reader, node: &Located, habits: &Habits) -> Result<ChildTemplate> {
    reader.keys(node, "a child", CHILD_KEYS)?;
    let for_each = reader.optional_template(node, "forEach")?;
    if let Some(list) = &for_each {
        reader
            .variables
            .extend(["item", "index"].map(|name| (name.to_owned(), Some(list.inputs()))));
    }
    let selector = reader.optional_template(node, "selector")?;
    let data_keys: Vec<Path> = reader
        .strings(node, "dataKeys")?
        .iter()
        .map(|key| Path::dotted("data").field(key))
        .collect();
    let is_partial = reader.flag(node, "partial")?.unwrap_or(false) || selector.is_some() || !data_keys.is_empty();
    let extent = if is_partial { Extent::SomeFields } else { Extent::Whole };
    let habits = Habits {
        owner: reader.choice(node, "owner", OWNERS)?.unwrap_or_default(),
        ..habits.clone()
    };
    let limits = limits(reader, node)?;
    let object = reader.required(node, "a child", "template")?;
    let template = object_template(reader, object)?;
    if selector.is_none()
        && object
            .get("metadata")
            .and_then(|metadata| metadata.get("name"))
            .is_none()
    {
        return Err(reader.error(
            object.line,
            "a template needs metadata.name, unless its child has a selector",
        ));
    }
    let when = reader.optional_condition(node, "when")?;
    let warning = reader.optional_template(node, "warning")?;
    reader.variables.insert("live".into(), Some(Vec::new()));
    let holds = holds(reader, node)?;
    reader
        .variables
        .retain(|name, _| !["item", "index", "live"].contains(&name.as_str()));
    Ok(ChildTemplate {
        template: template.into(),
        when,
        for_each,
        selector,
        data_keys,
        holds,
        warning,
        extent,
        habits,
        limits,
    })
}

fn limits(reader: &Reader, child: &Located) -> Result<Limits> {
    let Some(node) = child.get("repair") else {
        return Ok(Limits::default());
    };
    if !matches!(node.content, Content::Map(_)) {
        let on_missing = reader.choice(child, "repair", PERMISSIONS)?;
        return Ok(Limits {
            on_missing,
            on_changed: on_missing.unwrap_or_default(),
            ..Limits::default()
        });
    }
    reader.keys(node, "repair", REPAIR_KEYS)?;
    Ok(Limits {
        on_missing: reader.choice(node, "missing", PERMISSIONS)?,
        on_changed: reader.choice(node, "changed", PERMISSIONS)?.unwrap_or_default(),
        keep_running: reader.flag(node, "keepRunning")?.unwrap_or(false),
        restart_pods: reader.flag(node, "restartPods")?.unwrap_or(false),
        fields: reader
            .list(node, "fields")?
            .iter()
            .map(|field| field_limit(reader, field))
            .collect::<Result<_>>()?,
    })
}

fn field_limit(reader: &Reader, node: &Located) -> Result<FieldLimit> {
    reader.keys(node, "a field's repair", "path repair reason")?;
    let path = reader.parsed(node, "path", str::parse)?;
    let permission = reader.choice(node, "repair", PERMISSIONS)?;
    let (Some(path), Some(permission)) = (path, permission) else {
        return Err(reader.error(node.line, "a field's repair needs path and repair"));
    };
    Ok(FieldLimit {
        path,
        permission,
        reason: reader.string(node, "reason")?.map(Into::into),
    })
}

fn object_template(reader: &Reader, node: &Located) -> Result<Template> {
    for pair in reader.pairs(node, "template")? {
        if let Some(near) = text::nearest(&pair.key, ["apiVersion", "kind", "metadata"])
            .filter(|near| node.get(near).is_none() && *near != pair.key)
        {
            return Err(reader.error(
                pair.line,
                format!("unknown key {:?} in a template; did you mean {near:?}?", pair.key),
            ));
        }
    }
    let api_version = reader.required_string(node, "a template", "apiVersion")?;
    let kind = reader.required_string(node, "a template", "kind")?;
    let template = reader.template(node)?;
    let (mut outline, origin) = template.outline();
    if let Some(map) = outline.as_object_mut() {
        map.retain(|key, _| !["apiVersion", "kind", "status"].contains(&key.as_str()));
    }
    let faults = builtin::shape(&api_version, &kind)
        .map(|shape| validate::faults(shape, &outline))
        .unwrap_or_default();
    if let Some((path, fault)) = faults.first() {
        let problem = match fault {
            Fault::Misspelt(near) => format!(
                "unknown key {:?} in a {kind}; did you mean {near:?}?",
                path.last_field()
            ),
            _ => fault.describe(path),
        };
        return Err(reader.error(origin.nearest(path).line, problem));
    }
    Ok(template)
}
