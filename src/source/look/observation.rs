//! What the rules have noticed, before it is weighed.

use derive_more::Display;
use serde_json::Value;

use crate::convention::reworked::Rework;
use crate::expected::claim::Statement;
use crate::object::{Explanation, Object, Path};

/// A child that does not agree with a spec field.
pub(crate) struct Observation {
    pub child: Object,
    pub statement: Statement,
    pub from: Path,
    pub signal: Signal,
}

/// What says that the child should agree with the field. A report gives it as the evidence.
#[derive(Clone, Debug, Display)]
pub(crate) enum Signal {
    #[display("the spec field has the name and shape of Kubernetes' own")]
    SameShape,
    #[display("other children like this one have the spec's value")]
    PeersFollowed,
    #[display("the same image repository under another tag")]
    SameRepository,
    #[display("an image of this name is in the spec, under another tag")]
    SameImageName,
    #[display("no container runs the spec's image")]
    ImageNotRun,
    #[display("no image's tag has the spec's version")]
    VersionNotRun,
    #[display("the setting {_0} has another value there")]
    SettingDiffers(String),
    #[display("the child still has the value that the spec had before")]
    HoldsEarlierValue,
    #[display("the child's revision {_0} had the spec's value")]
    RevisionHadIt(i64),
    #[display("the child's revision {_0} had it")]
    RemovedSinceRevision(i64),
    #[display("the child's revision {_0} had it, and someone else has written the template since the operator did")]
    RemovedAfterOperator(i64),
    #[display("{_0} other resources of the kind copy this field as it is")]
    SiblingsCopyIt(usize),
    #[display("{_0} other resources of the kind have equal values in these two fields")]
    SiblingsAgree(usize),
    #[display("the spec switches it off")]
    SwitchedOff,

    #[display("they mount ConfigMap {_0} by subPath, so they see it as it was when they started")]
    MountedBySubPath(String),
    Reworked(Rework),
}

impl Explanation for Signal {}

#[derive(Default)]
pub(crate) struct Observations {
    pub all: Vec<Observation>,
    /// The spec fields that were tied to a child, whether or not the two agree.
    pub compared: Vec<Path>,
}

impl Observations {
    pub(crate) fn add(&mut self, child: &Object, statement: Statement, from: &Path, signal: Signal) {
        self.all.push(Observation {
            child: child.clone(),
            statement,
            from: from.clone(),
            signal,
        });
    }

    /// The field `path` of the child should have the `desired` value.
    pub(crate) fn value(&mut self, child: &Object, path: Path, desired: Value, from: &Path, signal: Signal) {
        self.add(child, Statement::value(child, path, desired), from, signal);
    }
}
