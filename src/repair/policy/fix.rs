//! What the policy can answer.

use std::fmt;

use derive_more::Display;

use crate::cause::diagnosis::CauseType;
use crate::convention::health::Health;
use crate::expected::hold::Hold;
use crate::expected::limits::OperatorManagesPod;
use crate::object::{Explanation, Id, Path, Reason};

#[derive(Clone, Debug)]
pub(crate) enum Fix {
    /// The repair needs no `--only`. Some repairs still have a flag of their own, such as `--prune`.
    Automatic(Repair),
    /// The repair is made only when `--only` names it.
    OptIn(Repair, Gate),
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Repair {
    InPlace,
    Create,
    Recreate,
    RestartPods,
    Nudge,
    Prune,
    /// Holds the name of the manager to release.
    ReleaseStatus(String),
    /// Holds the finalizers that may be removed.
    RemoveFinalizers(Vec<String>),
}

/// What `--only` must name, and why. A gate prints as the value of that flag.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gate {
    pub object: Id,
    /// Set if naming the object is not enough.
    pub field: Option<Path>,
    pub risk: Risk,
}

#[derive(Clone, Debug, Display, PartialEq)]
pub(crate) enum Risk {
    #[display("this would remove members of a StatefulSet, which hold data")]
    RemovesMembers,
    #[display("it is outside the resource's namespace")]
    OtherNamespace,
    #[display("it grants or limits rights, and a {_0} is not to be trusted with that")]
    RightsFromCluster(&'static str),
    #[display("the rights that it grants come from the resource")]
    RightsFromResource,
    #[display("what it holds or stands for cannot be made again")]
    Irreplaceable,
    #[display("the desired value is only a guess")]
    Guess,
    #[display("the value to put back is known only from revision {_0}")]
    FromRevision(i64),
    #[display("nothing describes this workload, so it is not known why its pods were left")]
    PodsUndescribed,
    #[display("{_0} wrote this, perhaps in a rotation, a failover or an upgrade")]
    OtherWriter(String),
    #[display("no writer is recorded, so a controller may have done this")]
    WriterUnknown,
    #[display("a Secret's value may have been rotated on purpose")]
    SecretData,
    #[display("it is only a label or a note, and someone may rely on it")]
    Minor,
    #[display("the operator is {_0}, and may be holding this change back")]
    OperatorNotIdle(Health),
    #[display("{_0} is not understood, or says that the operator is not idle")]
    StatusUnclear(Path),
    #[display("its status does not show that the operator is idle")]
    StatusSilent,
    #[display("{_1} of {_0} differs too and cannot be changed in place, so the operator would stay stuck")]
    OperatorStuck(String, Path),
    #[display("it has a partition, by which the operator may be holding a rollout back")]
    Partitioned,
    #[display("it has not finished its last rollout")]
    OwnRolloutUnfinished,
    #[display("{} {} has not finished its rollout", _0.kind, _0.name)]
    RolloutUnfinished(Id),
    #[display("no spec field explains all of this difference, so it may come from how the twin was built")]
    Unexplained,
    #[display("the value does not come from exactly one spec field")]
    SeveralFields,
    #[display("{_0} may have changed, and may be why the operator removed it")]
    SpecUnaccounted(Path),
    #[display("{} {} already has the new value, so the operator may be rolling it out in stages", _0.kind, _0.name)]
    StagedRollout(Id),
    #[display("{_0} takes the same field, and the order may matter")]
    SeveralWorkloads(String),
    #[display("{_0} would explain the live value as well")]
    UncertainTie(Path),
    #[display("the image's digest does not come from the spec, and may be that of another tag")]
    OldDigest,
    #[display("a claim that has grown cannot shrink again")]
    ClaimGrows,
    #[display("{_0} picks one member or role, which may have moved since")]
    PicksMember(String),
    #[display("it was accepted, and the object has changed since; the value is secret, so it may be the same")]
    WasAccepted,
    #[display("the cause is {_0}, which a write to the child would not mend")]
    HasCause(CauseType),
}

/// Where a variant holds a `&'static str`, that is what messages call the source, such as `profile`.
#[derive(Clone, Debug, Display)]
pub(crate) enum Refusal {
    // Nothing that `fix` can write would help.
    #[display("no desired value is known")]
    NoDesiredValue,
    #[display("another controller's object is never touched")]
    OtherController,
    #[display("update the CRD")]
    CrdOutdated,
    #[display("only the operator can act on a spec, so see whether it is running")]
    OperatorMustAct,
    #[display(
        "only the operator can act on a spec, so see whether it is running; if it is, --nudge asks it to look again"
    )]
    OperatorMustActOrBeNudged,
    #[display("only the operator can act on a spec, so mend the cause, which is {_0}")]
    OperatorCannotAct(CauseType),

    #[display("its template is right, so see why its new pods do not become ready")]
    RolloutMustBeUnblocked,

    // The source forbids the write.
    #[display("{_0}")]
    Stated(Reason),
    #[display("{_0}")]
    Held(Hold),
    #[display("the {_0} forbids creating it")]
    CreateForbidden(&'static str),
    #[display("the {_0} forbids changing it")]
    ChangeForbidden(&'static str),
    #[display("the {_0} forbids deleting it")]
    DeleteForbidden(&'static str),
    #[display("it cannot be changed in place, and the {_0} forbids re-creating it")]
    RecreateForbidden(&'static str),
    #[display("the profile forbids leaving it with no pod")]
    MustKeepRunning,

    // The source does not know enough.
    #[display("the {_0} describes only part of it")]
    PartlyDescribed(&'static str),
    #[display("only its name is known, so whatever made it must make it again")]
    OnlyNameKnown,
    #[display("it cannot be changed in place, and too little is known of it to re-create it")]
    TooLittleToRecreate,
    #[display("{OperatorManagesPod}")]
    OperatorsPod,
    #[display("the {_0} lacks some of its values")]
    HasGaps(&'static str),
    #[display("the {_0} withholds part of its value")]
    ValueWithheld(&'static str),
    #[display("what the operator makes of an unset field cannot be inferred")]
    UnsetFieldUnknown,
    #[display("a guess is written only as one whole value of the spec, and this is not one")]
    GuessNotWhole,
    #[display("its pods would need {_0}, which does not exist")]
    WouldDangle(String),
    #[display("its values are the operator's to generate")]
    GeneratedSecret,
    #[display("the {_0} gives an empty value, which may stand for one that the operator generates")]
    WouldBlankSecret(&'static str),
    #[display("the installed CRD would drop part of it")]
    WouldBePruned,

    #[display("it stands for one revision of the spec, so only the operator can make the next")]
    IsRevision,

    // Data or work would be lost.
    #[display("a new one would be empty; restore it from a backup")]
    WouldBeEmptyStorage,
    #[display("it would run again, and the profile does not opt in")]
    WouldRunAgain,
    #[display("scaling this StatefulSet down would delete its claims")]
    WouldDeleteClaims,
    #[display("{}", Risk::RemovesMembers)]
    WouldRemoveMembers,
    #[display("a claim cannot shrink, and re-creating it would lose its data")]
    WouldShrinkClaim,
    #[display("this could get the volume deleted")]
    WouldReleaseVolume,
    #[display("a StatefulSet's pods are its operator's to restart")]
    StatefulPods,
    #[display("a {_0} is never deleted")]
    ProtectedKind(String),
    #[display("it cannot be changed in place, and a {_0} is never deleted")]
    ProtectedFromRecreate(String),
    #[display("{_0} would be deleted with it")]
    ProtectedDependent(Id),
    #[display("it has another owner too")]
    SharedOwner,
    #[display("a label is no proof that it is unwanted; delete it yourself if it is")]
    OnlyLabelled,

    // Finalizers.
    #[display("it is waiting for its dependents; release those, and it follows")]
    AwaitsDependents,
    #[display("the garbage collector is still orphaning its dependents")]
    StillOrphaning,
    #[display("{_0} protects storage that is in use")]
    StorageFinalizer(String),
    #[display("that would delete a {_0}")]
    FinalizerOnProtectedKind(String),

    // Releasing a manager's status.
    #[display("no manager is recorded for it")]
    NoManager,
    #[display("several managers own it, so releasing one would leave it")]
    SeveralManagers,
    #[display(
        "the CRD makes status.conditions one atomic list, which {_0} owns whole, so no single condition can be released"
    )]
    AtomicConditions(String),
    #[display("{_0} wrote by update, and an empty apply removes only what was applied")]
    NotApplied(String),
    #[display("{_0} did not write through a status subresource")]
    NoStatusSubresource(String),
    #[display("releasing {_0} would also remove conditions that are not stale")]
    OwnsCurrentConditions(String),

    // Undoing.
    #[display("a terminating object takes no finalizer back")]
    FinalizerIsGone,
    #[display("it is held: {_0}")]
    HeldSinceRepair(Hold),
    #[display("it has been deleted since the repair")]
    DeletedSinceRepair,
    #[display("it has been replaced since the repair")]
    ReplacedSinceRepair,
    #[display("it has changed since the repair")]
    ChangedSinceRepair,
    #[display("{_0} has changed since the repair")]
    FieldChangedSinceRepair(Path),
    #[display("the repair was cut short, so it is not known who created this object")]
    CreatorUnknown,

    // The write is allowed, but a report must not suggest it.
    #[display("{_0}")]
    NotAdvised(Risk),

    // What only a server can show.
    #[display("{_0}")]
    ByDryRun(Reason),
    #[display("it was repaired, and then undone; change what undoes it")]
    DidNotHold,
}

impl Explanation for Refusal {}
impl Explanation for Risk {}

impl Fix {
    /// A refusal beats a gate.
    pub(super) fn new(repair: Repair, refusal: Option<Refusal>, gate: Option<Gate>) -> Self {
        match (refusal, gate) {
            (Some(refusal), _) => Self::Refused(refusal),
            (None, Some(gate)) => Self::OptIn(repair, gate),
            (None, None) => Self::Automatic(repair),
        }
    }

    pub(crate) fn repair(&self) -> Option<&Repair> {
        match self {
            Self::Automatic(repair) | Self::OptIn(repair, _) => Some(repair),
            Self::Refused(_) => None,
        }
    }

    pub(crate) fn is(&self, repair: &Repair) -> bool {
        self.repair() == Some(repair)
    }

    pub(crate) fn gate(&self) -> Option<&Gate> {
        match self {
            Self::OptIn(_, gate) => Some(gate),
            Self::Automatic(_) | Self::Refused(_) => None,
        }
    }

    pub(crate) fn refusal(&self) -> Option<Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal.clone()),
            Self::Automatic(_) | Self::OptIn(..) => None,
        }
    }

    /// Turns the repair into a re-create, once a dry run has shown that the server will not make the change in place.
    pub(crate) fn needs_recreate(&mut self) {
        if let Self::Automatic(repair) | Self::OptIn(repair, _) = self {
            *repair = Repair::Recreate;
        }
    }
}

impl Gate {
    /// A write that grants rights or removes members needs its own field named. An empty path is the whole object.
    pub(super) fn new(object: &Id, path: &Path, risk: Risk) -> Self {
        let needs_field = !path.is_empty() && (risk.is_about_rights() || risk == Risk::RemovesMembers);
        Self {
            object: object.clone(),
            field: needs_field.then(|| path.clone()),
            risk,
        }
    }

    pub(super) fn on_object(object: &Id, risk: Risk) -> Self {
        Self {
            object: object.clone(),
            field: None,
            risk,
        }
    }
}

impl Risk {
    pub(crate) fn is_about_rights(&self) -> bool {
        matches!(self, Self::RightsFromCluster(_) | Self::RightsFromResource)
    }

    /// The other child whose rollout is the risk. A write to that child can start such a rollout.
    pub(crate) fn other_child(&self) -> Option<&Id> {
        match self {
            Self::RolloutUnfinished(id) | Self::StagedRollout(id) => Some(id),
            _ => None,
        }
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&only_value(&self.object, self.field.as_ref()))
    }
}

/// The value of `--only` that names this object, or this field of it.
pub(crate) fn only_value(object: &Id, field: Option<&Path>) -> String {
    let name = format!("{}/{}", object.kind.to_lowercase(), object.name);
    match field {
        Some(field) => format!("{name}:{field}"),
        // What follows the last colon is read as a path, and an RBAC name such as `system:reader` has a colon of its own.
        None if object.name.contains(':') => name + ":",
        None => name,
    }
}
