//! Where the desired state comes from. Every source yields the same thing: desired children, each with its origin.

pub mod expression;
pub mod ignore;
pub mod markers;
pub mod origin;
pub mod profile;

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use self::ignore::Rule;
use self::origin::Origin;
use crate::object::mask::Masker;
use crate::object::selector::Selector;
use crate::object::{Id, Path};

/// What the sources want for one custom resource.
#[derive(Debug, Default)]
pub struct Desired {
    /// The profiles that fit.
    pub profiles: Vec<String>,
    /// A note for each built-in profile that fits, but applies only when it is named.
    pub offers: Vec<String>,
    pub children: Vec<Child>,
    /// Children whose `when` is false, of which only the name is known.
    pub unwanted: Vec<Child>,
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

/// What the sources say of the resource itself.
#[derive(Debug, Default)]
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
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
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
