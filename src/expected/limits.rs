//! What a source forbids `fix` to do. Limits only ever take away from what the repair policy allows.

use derive_more::Display;
use serde_json::Value;

use crate::object::{Explanation, Path, Reason};

/// What `fix` may do, from the most permissive to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    #[default]
    Write,
    /// Leave the repair to the operator, and make the operator reconcile.
    Nudge,
    Never,
}

/// The limits on one child.
#[derive(Clone, Debug, Default)]
pub(crate) struct Limits {
    /// What `fix` may do if the child is missing. `None` leaves that to the kind: a missing Job or Pod is not created
    /// unless a profile says so.
    pub on_missing: Option<Permission>,
    pub on_changed: Permission,
    /// Exceptions to `on_changed`. The first that applies counts.
    pub fields: Vec<FieldLimit>,
    /// No repair or undo may leave this workload with no pod.
    pub keep_running: bool,
    /// Whether `--restart-pods` may evict this StatefulSet's pods.
    pub restart_pods: bool,
}

#[derive(Debug, Display)]
#[display("the operator manages this pod, so fix does not change it")]
pub(crate) struct OperatorManagesPod;

impl Explanation for OperatorManagesPod {}

impl FieldLimit {
    /// The limit on a pod that an operator made: it is never written, since the operator replaces its pods in an order
    /// of its own.
    pub(crate) fn on_operators_pod() -> Self {
        Self {
            path: Path::default(),
            permission: Permission::Never,
            reason: Some(OperatorManagesPod.into()),
        }
    }
}

impl Limits {
    /// The limit on a change at `path`. `objects` are consulted for list items.
    pub(crate) fn on_field(&self, path: &Path, objects: &[&Value]) -> FieldLimit {
        match self.fields.iter().find(|limit| limit.path.touches(path, objects)) {
            Some(limit) => FieldLimit {
                path: path.clone(),
                ..limit.clone()
            },
            None => FieldLimit {
                path: path.clone(),
                permission: self.on_changed,
                reason: None,
            },
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FieldLimit {
    pub path: Path,
    pub permission: Permission,
    pub reason: Option<Reason>,
}

/// The ways in which `fix` can write a custom resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ResourceWrite {
    Nudge,
    Status,
    Finalizer,
}
