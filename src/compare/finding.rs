//! What a comparison tells the user. Every value here has been masked.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::object::mask::Shown;
use crate::object::ownership::Entry;
use crate::object::{Id, Path, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Type {
    Missing,
    Changed,
    Added,
    Leftover,
    Edited,
    StalePods,
    Unexpected,
    Foreign,
    Status,
    StaleCondition,
    Unobserved,
    Schema,
    Stuck,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Repair {
    InPlace,
    Create,
    Recreate,
    RestartPods,
    Nudge,
    Prune,
    ReleaseStatus,
    RemoveFinalizer,
    None,
}

/// The cause, as far as the evidence goes and no further.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    DoesNotExist,
    /// The operator wrote the live value, and the resource now asks for another.
    NotFollowed,
    /// The operator wrote the live value, and the profile gives a constant.
    OperatorDiffers,
    /// managedFields has a time for each manager, not for each field.
    ByHand {
        verb: &'static str,
        manager: String,
        last_wrote: Option<Duration>,
    },
    ByController(String),
    Absent,
    Reordered,
    Unattributed,
    OldPods(Vec<String>),
    OwnedBy(String),
    Pruned,
    /// The CRD refuses a status without this field.
    Required,
    NoLongerWanted,
    /// Whether an ownerReference says so, and not just a label.
    OwnerGone(bool),
    /// What lags, its generation, and the one that it should have reached.
    Lags(&'static str, i64, i64),
    Terminating {
        since: Duration,
        finalizers: Vec<String>,
    },
    /// In a profile's words.
    Stated(String),
}

impl Cause {
    pub fn by_hand(verb: &'static str, entry: &Entry, now: Timestamp) -> Self {
        Self::ByHand { verb, manager: entry.manager.clone(), last_wrote: entry.time.map(|then| time::since(then, now)) }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DoesNotExist => f.write_str("it does not exist"),
            Self::NotFollowed => f.write_str("the operator did not follow"),
            Self::OperatorDiffers => f.write_str("the operator made it otherwise than the profile says"),
            Self::ByHand { verb, manager, last_wrote: None } => write!(f, "{verb} by {manager}"),
            Self::ByHand { verb, manager, last_wrote: Some(age) } => {
                write!(f, "{verb} by {manager}, which last wrote {} ago", time::brief(*age))
            }
            Self::ByController(manager) => write!(f, "changed by {manager}"),
            Self::Absent => f.write_str("removed, or never written"),
            Self::Reordered => f.write_str("the order matters here, and a reorder records no writer"),
            Self::Unattributed => f.write_str("no writer is recorded"),
            Self::OldPods(pods) => match pods.as_slice() {
                [pod] => write!(f, "pod {pod} differs from the template, and nothing will replace it"),
                _ => write!(f, "{} pods differ from the template, and nothing will replace them", pods.len()),
            },
            Self::OwnedBy(owner) => write!(f, "the name is taken by an object that belongs to {owner}"),
            Self::Required => f.write_str("the installed CRD refuses every status that lacks it"),
            Self::NoLongerWanted => f.write_str("it is no longer wanted"),
            Self::OwnerGone(true) => f.write_str("the owner in its ownerReference is gone"),
            Self::OwnerGone(false) => f.write_str("the owner that its labels or annotations name is gone"),
            Self::Lags(behind, seen, current) => write!(f, "it is at generation {seen}, and {behind} at {current}"),
            Self::Terminating { since, finalizers } => {
                write!(f, "terminating for {}, held by {}", time::brief(*since), finalizers.join(", "))
            }
            Self::Stated(reason) => f.write_str(reason),
            Self::Pruned => f.write_str("the installed CRD has no such field and would drop it"),
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    #[serde(rename = "type")]
    pub kind: Type,
    pub object: Id,
    #[serde(skip_serializing_if = "Path::is_empty")]
    pub path: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired: Option<Shown>,
    /// For a hand edit, what the newest revision that differs has there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Earlier>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    pub cause: Cause,
    pub repair: Repair,
    /// Why `fix` will not repair this, or not without `only`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair_note: Option<String>,
    /// The value of `--only` that this repair needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<String>,
    /// The stale pods.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<String>,
    /// The type of a stale condition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// What holds a stuck object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    /// The flags that `fix` needs for this, where `repair` does not tell.
    #[serde(skip)]
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Earlier {
    pub revision: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Shown>,
}

impl Finding {
    pub fn new(kind: Type, object: &Id, cause: Cause, repair: Repair) -> Self {
        Self {
            kind,
            object: object.clone(),
            path: Path::default(),
            live: None,
            desired: None,
            earlier: None,
            redacted: false,
            from: Vec::new(),
            manager: None,
            cause,
            repair,
            repair_note: None,
            only: None,
            pods: Vec::new(),
            condition: None,
            finalizers: Vec::new(),
            flags: Vec::new(),
        }
    }

    pub fn with_values(self, path: Path, live: Option<Shown>, desired: Option<Shown>) -> Self {
        let redacted = live.iter().chain(&desired).any(Shown::is_redacted);
        Self { path, live, desired, redacted, ..self }
    }

    pub fn refuse(&mut self, why: impl Into<String>) {
        (self.repair, self.repair_note, self.only) = (Repair::None, Some(why.into()), None);
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Ignored {
    pub object: Id,
    #[serde(skip_serializing_if = "Path::is_empty")]
    pub path: Path,
    pub reason: String,
    /// Listed only with `-v`.
    #[serde(skip)]
    pub quiet: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    InSync,
    Drifted,
    Held,
    Unverified,
}

/// The most that a resource's children were compared with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Profile,
    Snapshot,
    Record,
    /// Who wrote each field, which shows only hand edits.
    Ownership,
    Nothing,
}

/// A field of the resource that has changed since a snapshot.
#[derive(Clone, Debug, Serialize)]
pub struct Changed {
    pub path: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Shown>,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Followed,
    NotFollowed,
    /// A rule covers it.
    Ignored,
    /// No child is known to take its value.
    Unknown,
}

/// One object as it is and as a repair would leave it.
#[derive(Clone, Debug)]
pub struct ObjectDiff {
    pub id: Id,
    pub live: Option<Shown>,
    pub target: Shown,
}

/// The verdict on one custom resource.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    #[serde(flatten)]
    pub id: Id,
    pub state: State,
    pub basis: Basis,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Changed>,
    pub findings: Vec<Finding>,
    pub ignored: Vec<Ignored>,
    pub notes: Vec<String>,
    /// Whether pods would be left on an old template by a repair without `--restart-pods`.
    #[serde(skip)]
    pub needs_restart: bool,
    #[serde(skip)]
    pub diffs: Vec<ObjectDiff>,
}
