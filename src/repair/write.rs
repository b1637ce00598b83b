//! One write that is ready to be sent, or what stands in its way.

use serde_json::Value;

use crate::object::metadata::Cascade;
use crate::object::unread::Unread;
use crate::object::{Object, Reason};

#[derive(Debug)]
pub(crate) enum Write {
    Create(Value),
    Update {
        live: Object,
        target: Value,
        method: Method,
    },
    Delete(Object, Cascade),
}

#[derive(Debug)]
pub(crate) enum Method {
    /// A server-side apply of this body.
    Apply(Value),
    Patch,
    Recreate,
    /// A patch of the status, under this manager.
    PatchStatus(String),
    /// An empty apply to the status, under this manager.
    ReleaseStatus(String),
}

impl Write {
    pub(crate) fn before(&self) -> Option<&Object> {
        match self {
            Self::Create(_) => None,
            Self::Update { live, .. } | Self::Delete(live, _) => Some(live),
        }
    }

    pub(crate) fn after(&self) -> Option<&Value> {
        match self {
            Self::Create(target) | Self::Update { target, .. } => Some(target),
            Self::Delete(..) => None,
        }
    }
}

/// Why, on reading again, no write is to be sent.
#[derive(Debug)]
pub(crate) enum NoWrite {
    /// There is nothing left to do. The variant holds the object, if that exists.
    Settled(Option<Object>),
    Skipped(Reason),
    Unreadable(Unread),
}

impl NoWrite {
    pub(crate) fn skipped(reason: impl Into<Reason>) -> Self {
        Self::Skipped(reason.into())
    }
}
