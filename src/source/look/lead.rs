//! What a rule has noticed, before it is weighed.

use derive_more::Display;
use serde_json::Value;

use crate::expected::clue::Claim;
use crate::object::{Explanation, Object, Path};

pub(crate) struct Lead {
    pub(crate) object: Object,
    pub(crate) claim: Claim,
    /// The spec field that it rests on, if any.
    pub(crate) from: Option<Path>,
    pub(crate) evidence: Evidence,
    pub(crate) strength: Strength,
}

/// What else it takes for a lead to be reported, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// The spec must have changed since the operator last wrote the child.
    IfSpecIsNewer,
    /// The spec must have changed at some time. Otherwise the operator has read it, and means what it did.
    IfSpecHasChanged,
    Suspect,
    Proven,
}

#[derive(Clone, Debug, Display)]
pub(crate) enum Evidence {
    #[display("the spec field has the name and shape of Kubernetes' own")]
    SameShape,
    #[display("the spec field has the shape of Kubernetes' own, and the rest of its section matches this child")]
    RestAgrees,
    #[display("others of its group have the spec's value")]
    PeersFollowed,
    #[display("the same image repository under another tag")]
    SameRepository,
    #[display("no container runs the spec's image")]
    ImageNotRun,
    #[display("no image's tag has the spec's version")]
    VersionNotRun,
    #[display("the setting {_0} has another value there")]
    SettingDiffers(String),
    #[display("the setting {_0} is absent, and those beside it in the spec are there")]
    SettingAbsent(String),
    #[display("it still has the value that the spec had before")]
    HoldsEarlierValue,
    #[display("its revision {_0} had the spec's value")]
    RevisionHadIt(i64),
    #[display("{_0} other resources of the kind copy this field as it is")]
    SiblingsCopyIt(usize),
    #[display("the spec switches it off")]
    SwitchedOff,
    #[display("it is open to the outside, and nothing in the spec asks for that")]
    ExposedUnasked,
    #[display("its schedule is none of the spec's")]
    ScheduleNotInSpec,
    #[display("it is named like the others of this list, which has no {_0}")]
    GroupNotInSpec(String),
    #[display("the newer {_0} has the same selector")]
    SelectorShared(String),
}

impl Explanation for Evidence {}

impl Lead {
    pub(crate) fn value(
        object: &Object,
        path: Path,
        desired: Value,
        from: &Path,
        evidence: Evidence,
        strength: Strength,
    ) -> Self {
        Self {
            object: object.clone(),
            claim: Claim::Value(path, desired),
            from: Some(from.clone()),
            evidence,
            strength,
        }
    }

    pub(crate) fn unwanted(object: &Object, from: Option<&Path>, evidence: Evidence, strength: Strength) -> Self {
        Self { object: object.clone(), claim: Claim::Unwanted, from: from.cloned(), evidence, strength }
    }
}

/// What the rules have found in one family.
#[derive(Default)]
pub(crate) struct Leads {
    pub(crate) all: Vec<Lead>,
    /// The spec fields that were paired with a child, whether or not they agree.
    pub(crate) compared: Vec<Path>,
}
