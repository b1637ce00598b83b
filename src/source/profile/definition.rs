//! A profile as it was parsed.

use std::sync::Arc;
use std::time::Duration;

use super::samples::Samples;
use super::template::Template;
use crate::expected::child::{Extent, Habits};
use crate::expected::ignore::Rule;
use crate::expected::limits::{Limits, ResourceWrite};
use crate::object::Path;

#[derive(Debug)]
pub(crate) struct Profile {
    pub name: String,
    pub description: String,
    pub group: String,
    pub kind: String,
    /// The file's name, or `built-in NAME`.
    pub source: String,
    pub(super) line: u64,
    pub is_builtin: bool,
    /// The whole file, comments and all.
    pub text: String,
    pub(super) wait: Option<Duration>,
    pub(super) accuracy: Accuracy,
    pub(super) fits: Vec<Template>,
    pub(super) bindings: Vec<(String, Binding)>,
    pub(super) holds: Vec<WhenReason>,
    pub(super) ignore: Vec<RuleTemplate>,
    pub(super) resource: ResourceTemplates,
    pub(super) children: Vec<ChildTemplate>,
    /// The resource's fields that can reach a child.
    pub(super) inputs: Vec<Path>,
}

#[derive(Debug)]
pub(crate) enum Accuracy {
    Exact,
    /// `exact: false`: the profile may be older than the operator.
    Inexact,
    Learned(Samples),
}

/// A variable, which is evaluated when an expression first uses it.
#[derive(Debug)]
pub(crate) enum Binding {
    Let(Template),
    Read(Box<Read>),
}

#[derive(Debug)]
pub(crate) struct Read {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<Template>,
    /// Without a name, a list is read.
    pub name: Option<Template>,
    pub selector: Option<Template>,
}

#[derive(Debug)]
pub(crate) struct RuleTemplate {
    pub rule: Rule,
    pub name: Option<Template>,
    pub when: Option<Template>,
}

/// A condition, and what to say while it is true.
#[derive(Debug)]
pub(crate) struct WhenReason {
    pub when: Template,
    pub reason: Template,
}

#[derive(Debug)]
pub(crate) struct ChildTemplate {
    pub template: Arc<Template>,
    pub when: Option<Template>,
    pub for_each: Option<Template>,
    pub selector: Option<Template>,
    /// Paths of the form `data.KEY`. The child must have each key, with any value.
    pub data_keys: Vec<Path>,
    pub holds: Vec<WhenReason>,
    pub warning: Option<Template>,
    pub extent: Extent,
    pub habits: Habits,
    pub limits: Limits,
}

/// The keys that are about the resource itself, and not about its children.
#[derive(Debug)]
pub(crate) struct ResourceTemplates {
    pub status: Option<Arc<Template>>,
    /// Unlike the other reasons, this reason is given while its condition is false.
    pub observed: Option<WhenReason>,
    pub stale_conditions: Vec<(String, WhenReason)>,
    pub outdated_crd: Vec<(Path, WhenReason)>,
    /// Rules that forbid a kind of write to the resource. `None` forbids every kind.
    pub forbid: Vec<(Option<ResourceWrite>, WhenReason)>,
    pub notes: Vec<WhenReason>,
}
