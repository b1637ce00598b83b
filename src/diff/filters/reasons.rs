//! Why a difference is not drift, or may not be, whichever source gave the desired value.

use derive_more::Display;

use crate::object::{Explanation, Path};
/// Why a difference is not drift, whichever source gave the desired value.
#[derive(Clone, Debug, Display)]
pub(crate) enum NotDrift {
    #[display("a person supplied this object, and the operator only uses it")]
    Supplied,
    #[display("it differs only where the {_0} is not sure of it")]
    OnlyUnsurePart(&'static str),
    #[display("the same value in another spelling")]
    OtherSpelling,
    #[display("a newer {_0} has taken its place")]
    Superseded(String),
    #[display("it was a one-off request")]
    Spent,
    #[display("scaled by {_0}")]
    ScaledByController(String),
    #[display("scaled by HorizontalPodAutoscaler {_0}")]
    Autoscaled(String),
    #[display("resized by {_0}")]
    ResizedByController(String),
    #[display("left by the tool that restored it")]
    RestoreMark,
    #[display("the server leaves out such a value")]
    ZeroOmitted,
    #[display("only the digest differs, and the operator looks that up")]
    OtherDigest,
    #[display("a placeholder for a value that the operator generates")]
    GeneratedSecret,
    #[display("a placeholder that {_0} fills")]
    PlaceholderFilled(String),
    #[display("{_0} only appended to it")]
    Appended(String),
    #[display("a stamp or a record that its writer leaves")]
    KubectlStamp,
    #[display("the {_0} describes only part of this object")]
    NotDescribed(&'static str),
    #[display("it may be a default; the kind's schema is not known")]
    PossibleDefault,
    #[display("it may be a default; the field is newer than this release of kubectl-drift")]
    NewerField,
    #[display("empty, and written by the operator")]
    EmptyStruct,
    #[display("added by {_0}")]
    AddedByController(String),
    #[display("no writer is recorded, as for what admission adds")]
    AddedByAdmission,
    #[display("not desired, but without managedFields its writer is unknown")]
    WriterUnknown,
    #[display("the files withhold its value")]
    Withheld,
    #[display("admission rewrites the desired value to this one")]
    RewrittenByAdmission,
}

impl Explanation for NotDrift {}

/// Why a difference may not be drift, and what would settle that.
#[derive(Clone, Debug, Display)]
pub(crate) enum Doubt {
    #[display("it is not known whether {_0} is a person's tool; if it is, add --person {_0}")]
    PersonOrController(String),
    #[display("{_0} may be meant to manage this field; --ignore accepts that")]
    MayManageIt(String),
    #[display("{_0} may have rewritten it; show --verify asks the server")]
    MayBeRewritten(String),
    #[display("an autoscaler may have done this, and autoscalers cannot be listed")]
    AutoscalersUnread,
    #[display("it may have been kubectl scale, or a controller that puts idle workloads to sleep")]
    ScaledToZero,
    #[display("the child may take its value from {_0}, which it matches; a written profile would settle that")]
    OtherField(Path),
    #[display("it may be a default of this Kubernetes, which is newer than this release of kubectl-drift")]
    NewerKubernetes,
    #[display("a person made this object, and may have meant the operator to use it as it is")]
    MadeByPerson,
}

impl Explanation for Doubt {}
