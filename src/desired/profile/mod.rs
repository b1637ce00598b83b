//! Profiles: YAML that says which children a kind of custom resource should have.

mod own;
mod parse;
mod reader;
mod render;
mod scope;
mod set;
mod template;

use std::time::Duration;

pub use self::set::{MAX_SIZE, Profiles};
use self::template::Template;
use super::Policy;
use super::ignore::Rule;
use crate::object::Path;

#[derive(Debug)]
pub struct Profile {
    pub name: String,
    pub description: String,
    pub group: String,
    pub kind: String,
    /// The file's name, or `built-in NAME`.
    pub source: String,
    line: u64,
    pub is_builtin: bool,
    /// The whole file, comments and all.
    pub text: String,
    wait: Option<Duration>,
    learned_from: Vec<String>,
    fits: Vec<Template>,
    bindings: Vec<(String, Binding)>,
    holds: Vec<Hold>,
    ignore: Vec<RuleTemplate>,
    own: own::OwnTemplates,
    children: Vec<ChildTemplate>,
    /// The resource's fields that can reach a child.
    inputs: Vec<Path>,
}

/// A variable, which is evaluated when an expression first uses it.
#[derive(Debug)]
enum Binding {
    Let(Template),
    Read(Box<Read>),
}

#[derive(Debug)]
struct Read {
    api_version: String,
    kind: String,
    namespace: Option<Template>,
    /// Without a name, a list is read.
    name: Option<Template>,
    selector: Option<Template>,
}

#[derive(Debug)]
struct RuleTemplate {
    rule: Rule,
    name: Option<Template>,
    when: Option<Template>,
}

/// A condition, and what to say while it is true.
#[derive(Debug)]
struct Hold {
    when: Template,
    reason: Template,
}

#[derive(Debug)]
struct ChildTemplate {
    template: Template,
    when: Option<Template>,
    for_each: Option<Template>,
    selector: Option<Template>,
    holds: Vec<Hold>,
    warning: Option<Template>,
    policy: Policy,
}
