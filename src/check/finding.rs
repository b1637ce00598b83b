//! What a check tells the user. Every value here has been masked.

use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::expected::pin::{DesiredPin, Pin};
use crate::mask::Shown;
use crate::object::text::hex;
use crate::object::{Id, Path, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Type {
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

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub kind: Type,
    pub object: Id,
    /// The field that the finding is about, or the empty path for the whole object.
    pub path: Path,
    pub live: Option<Shown>,
    pub desired: Option<Shown>,
    /// The resource's fields that decide the desired value.
    pub from: Vec<Path>,
    /// Who wrote the live value.
    pub manager: Option<String>,
    pub cause: Reason,
    /// What suggests the desired value, where no source describes the child.
    pub evidence: Option<Reason>,
    pub detail: Detail,
    pub severity: Severity,
    /// When `manager` last wrote to the object.
    pub last_write: Option<Timestamp>,
    /// What the field holds, in a form that may be stored. A finding about a whole object has none.
    pub pin: Option<Pin>,
    /// What is desired in the field, in a form that may be stored. `uid` is the uid that a rule would know the object
    /// by.
    pub desired_pin: Option<DesiredPin>,
    pub uid: String,
    /// For a child whose name is not known: what tells that child from others.
    pub about: String,
    /// Whether a rule accepted a secret value here, which may or may not be the present value.
    pub may_be_accepted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Severity {
    /// A person's label or note on the object itself, which nothing selects or reads.
    Minor,
    Major,
}

/// Drift that the evidence suggests and does not prove. A suspicion is repaired only if `fix --only` names exactly its
/// field.
#[derive(Clone, Debug)]
pub(crate) struct Suspicion {
    /// For a missing child whose name is not known, the name is empty.
    pub finding: Finding,
    /// Why this is not a finding, and what would settle the question.
    pub doubt: Reason,
    /// Whether naming the field would have `fix` write the desired value. The repair policy sets this.
    pub can_be_confirmed: bool,
}

/// What only one type of finding has.
#[derive(Clone, Debug)]
pub(crate) enum Detail {
    None,
    /// The value in an earlier revision, for a hand edit of a pod template.
    Earlier(Earlier),
    /// The names of the stale pods.
    Pods(Vec<String>),
    /// The type of a stale condition.
    Condition(String),
    /// The finalizers that hold a stuck object.
    Finalizers(Vec<String>),
}

/// What the newest revision that differs has in the same place.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Earlier {
    pub revision: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Shown>,
}

impl Finding {
    /// A finding about a whole object.
    pub(crate) fn new(kind: Type, object: &Id, cause: impl Into<Reason>) -> Self {
        Self {
            kind,
            object: object.clone(),
            path: Path::default(),
            live: None,
            desired: None,
            from: Vec::new(),
            manager: None,
            cause: cause.into(),
            evidence: None,
            detail: Detail::None,
            severity: Severity::Major,
            last_write: None,
            pin: None,
            desired_pin: None,
            uid: String::new(),
            about: String::new(),
            may_be_accepted: false,
        }
    }

    /// An id that is the same from run to run, and at every version of a kind.
    pub(crate) fn id(&self) -> String {
        let place = serde_json::json!([self.kind, self.object.unversioned(), self.path]);
        hex(&Sha256::digest(place.to_string())[..6])
    }

    pub(crate) fn is_redacted(&self) -> bool {
        self.live.iter().chain(&self.desired).any(Shown::is_redacted)
    }

    /// Whether both findings say that the same thing is wrong in the same place.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (self.kind, &self.object, &self.path) == (other.kind, &other.object, &other.path)
    }

    pub(crate) fn finalizers(&self) -> &[String] {
        match &self.detail {
            Detail::Finalizers(names) => names,
            _ => &[],
        }
    }
}

/// The least that counts as drift for the exit status.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum FailOn {
    Major,
    Minor,
    Suspected,
}
