//! One child as a source expects it.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::Value;

use super::excuse::Excuses;
use super::hold::Hold;
use super::limits::Limits;
use super::mistake::Mistake;
use super::origin::{LazyOrigin, Origin, is_identity};
use super::trust::{FieldTrust, Trust};
use crate::object::{Id, Path};

/// How much of a child a source describes. Only a whole child can be created.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extent {
    /// Only that the child exists.
    Nothing,
    /// Some fields. Whatever else the live object has may be right.
    SomeFields,
    /// Every field, but not the value of each.
    WholeWithGaps,
    Whole,
}

/// Who can change what a source says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Author {
    /// The user chose the source, as with a file on the command line.
    User,
    /// The source is kept in the cluster, so someone with fewer rights than the user may have written it.
    ClusterWriter,
}

/// Where the description of a child comes from.
#[derive(Clone, Debug)]
pub(crate) struct Provenance {
    /// What messages call the source, such as `profile`.
    pub noun: &'static str,
    /// The file that the line numbers in the child's [`Origin`] refer to, if there is one.
    pub file: String,
    pub author: Author,
    pub excuses: Arc<dyn Excuses>,
}

/// The ownerReference that a child is created with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum OwnerLink {
    #[default]
    Controller,
    Shared,
    None,
}

/// How the operator writes a child, as far as the source knows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Habits {
    pub manager: Option<String>,
    /// Whether the operator writes by server-side apply. This is used when no live object shows that.
    pub applies: Option<bool>,
    pub owner: OwnerLink,
    /// The owners that the child had in a good state. They are no sign that another controller has taken its name.
    pub earlier_owners: Option<Vec<OwnerReference>>,
}

#[derive(Clone, Debug)]
pub(crate) struct ExpectedChild {
    pub id: Id,
    pub object: Value,
    pub extent: Extent,
    pub trust: FieldTrust,
    pub provenance: Provenance,
    pub origin: LazyOrigin,
    /// Set if the child is found by labels, and no object has those labels. `id` then has no real name.
    pub is_unmatched: bool,
    pub habits: Habits,
    pub limits: Limits,

    pub hold: Option<Hold>,
    /// A warning that a plan must show if it writes this child.
    pub warning: Option<String>,

    /// What later sources say of the same child. Each is compared by itself, so that none can hide what another finds.
    pub later_descriptions: Vec<ExpectedChild>,
}

impl ExpectedChild {
    pub(crate) fn new(id: Id, object: Value, extent: Extent, trust: FieldTrust, provenance: Provenance) -> Self {
        Self {
            id,
            object,
            extent,
            trust,
            provenance,
            origin: Origin::default().into(),
            is_unmatched: false,
            habits: Habits::default(),
            limits: Limits::default(),

            hold: None,
            warning: None,

            later_descriptions: Vec::new(),
        }
    }

    /// Whether a person wrote the child's description, in a profile.
    pub(crate) fn is_declared(&self) -> bool {
        self.trust.constants == Trust::Declared
    }

    /// The resource's fields that decide the value at `path`, apart from its name, namespace and uid.
    pub(crate) fn inputs_at(&self, path: &Path) -> Vec<Path> {
        let mut inputs = self.origin.inputs_at(path);
        inputs.retain(|input| !is_identity(input));
        inputs
    }

    pub(crate) fn trust_at(&self, path: &Path, desired: Option<&Value>, objects: &[&Value]) -> Trust {
        self.trust.at(path, &self.inputs_at(path), desired, objects)
    }

    /// Blames the part of the description that gave the value at `path`.
    pub(crate) fn mistake(&self, path: &Path, resource: &Id, problem: &str) -> Mistake {
        let node = self.origin.nearest(path);
        let expression = node.expression.as_deref().unwrap_or_default();
        Mistake::new(&self.provenance.file, node.line, expression, resource, problem)
    }
}
