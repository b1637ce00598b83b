//! Where the desired state comes from. Every source yields the same thing: desired children, each with its origin.

pub mod census;
pub mod expression;
pub mod family;
pub mod ignore;
mod links;
pub mod markers;
pub mod origin;
pub mod profile;
pub mod records;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use self::ignore::Rule;
use self::origin::Origin;
use crate::object::mask::Masker;
use crate::object::selector::Selector;
use crate::object::{Id, Path};

/// What the sources want for one custom resource.
#[derive(Clone, Debug, Default)]
pub struct Desired {
    /// The profiles that fit.
    pub profiles: Vec<String>,
    /// A note for each built-in profile that fits, but applies only when it is named.
    pub offers: Vec<String>,
    pub children: Vec<Child>,
    /// Children whose `when` is false, of which only the name is known.
    pub unwanted: Vec<Child>,
    /// Every child that was found by what ties it to the resource, whether or not a source describes it.
    pub family: Vec<Id>,
    /// Children whose owner is gone, each with whether an ownerReference says so, and not just a label.
    pub orphans: Vec<(Id, bool)>,
    /// What a snapshot shows, if one knows this resource.
    pub since: Option<Since>,
    /// Whether a profile that a person wrote describes the children, so that none need be searched for.
    pub is_described: bool,
    pub own: Own,
    /// Why the resource must be neither judged nor repaired now.
    pub holds: Vec<String>,
    /// Whether a profile that fits failed to say if there is a hold.
    pub is_undecided: bool,
    pub ignore: Vec<Rule>,
    /// The resource's fields that can reach a child.
    pub inputs: Vec<Path>,
    /// How long the operator may take to react.
    pub wait: Option<Duration>,
    pub unchecked: Vec<Unchecked>,
    pub errors: Vec<String>,
    /// Knows the Secrets that were read or rendered.
    pub masker: Masker,
}

#[derive(Clone, Debug, Default)]
pub struct Since {
    pub changes: Vec<SpecChange>,
    /// Children that the operator seems to have made or removed, each with what to say.
    pub turnover: Vec<(Id, &'static str)>,
}

#[derive(Clone, Debug)]
pub struct SpecChange {
    pub path: Path,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// What the sources say of the resource itself.
#[derive(Clone, Debug, Default)]
pub struct Own {
    /// Each is an object with just a status, which is compared on what it gives.
    pub statuses: Vec<(Value, Origin)>,
    /// `Some` replaces the check of `observedGeneration`, and holds the reason if the operator has not seen the spec.
    pub unobserved: Option<Option<String>>,
    /// Each stale condition's type, with the reason.
    pub stale_conditions: Vec<(String, String)>,
    /// Fields that the installed CRD rejects or prunes, each with the reason.
    pub outdated_crd: Vec<(Path, String)>,
    /// Writes to the resource that must not be made, each with the reason.
    pub forbidden: Vec<(Write, String)>,
    pub notes: Vec<String>,
}

/// The ways in which `fix` can write a custom resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write {
    Nudge,
    Status,
    Finalizer,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unchecked {
    pub what: String,
    pub why: String,
}

#[derive(Clone, Debug)]
pub struct Child {
    pub id: Id,
    pub object: Value,
    pub origin: Origin,
    /// The file that describes it.
    pub source: String,
    /// Set if nothing matched the labels that find it; `id` then has no real name.
    pub unmatched: Option<Selector>,
    pub policy: Policy,
    pub hold: Option<String>,
    /// What the plan must tell the user.
    pub warning: Option<String>,
    /// The object as a snapshot has it.
    pub earlier: Option<Arc<Value>>,
}

impl Child {
    /// A child of which nothing is desired yet. `source` says where it was described.
    pub fn new(id: Id, source: &str, policy: Policy) -> Self {
        Self {
            id,
            object: Value::Null,
            origin: Origin::default(),
            source: source.into(),
            unmatched: None,
            policy,
            hold: None,
            warning: None,
            earlier: None,
        }
    }
}

impl Desired {
    /// Whether an earlier source has spoken for this child, at any version of its kind.
    pub fn knows(&self, id: &Id) -> bool {
        self.children.iter().chain(&self.unwanted).any(|child| child.id.is_same(id))
    }
}

/// Which resources a learned profile has seen, as against the one that it is applied to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Evidence {
    /// One other, whose children may have parts that this one's rightly lack.
    Another,
    Several,
    #[default]
    Itself,
}

/// From the one that can tell least to the one that can tell most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// Field ownership alone, which shows hand edits and no desired value.
    Ownership,
    Record,
    Snapshot,
    /// A profile whose ties to the spec were inferred.
    Learned,
    #[default]
    Profile,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub source: Source,
    pub evidence: Evidence,
    /// An inexact source may be older than the operator, and yields to it.
    pub exact: bool,
    /// The operator's field manager.
    pub manager: Option<String>,
    /// Whether the operator writes by server-side apply, for when no live object shows it.
    pub applies: Option<bool>,
    /// Compared on what it gives, and never created.
    pub partial: bool,
    pub owner: Ownership,
    /// `None` leaves it to the kind: a missing Job or Pod is not created unless a profile says so.
    pub on_missing: Option<Action>,
    pub on_changed: Action,
    pub fields: Vec<FieldPolicy>,
    /// No repair or undo may leave this workload with no pod.
    pub keep_running: bool,
    /// Whether `--restart-pods` may evict this StatefulSet's pods.
    pub restart_pods: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ownership {
    #[default]
    Controller,
    Shared,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Write,
    /// Leave it to the operator, and make that reconcile.
    Nudge,
    Never,
}

#[derive(Clone, Debug)]
pub struct FieldPolicy {
    pub path: Path,
    pub action: Action,
    pub reason: Option<String>,
}
