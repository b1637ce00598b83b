//! What could not be read or checked, and why.

use std::time::Duration;

use derive_more::Display;

use super::id::Id;
use super::reason::{Explanation, Reason};
use super::time::brief;

#[derive(Clone, Debug, Display)]
pub(crate) enum Unread {
    /// The look-up has left a need behind, and will be tried again once that is met.
    #[display("not read yet")]
    Pending,
    #[display("the files hold no {api_version} {kind}")]
    KindNotInFiles { api_version: String, kind: String },
    #[display("it may be in {_0}, which was skipped")]
    MayBeInSkippedFile(String),
    #[display("the files do not hold every {_0} of its namespace")]
    NotCollected(String),
    #[display("the files hold no CRD for {_0}")]
    CrdNotInFiles(String),
    /// A list was forbidden. The words are the same for every kind, so that a report can print them once.
    #[display("forbidden: you may not list them")]
    ListForbidden,
    #[display("no answer within {}", brief(*_0))]
    TimedOut(Duration),
    #[display("the {_0} is nested more than 127 levels deep")]
    TooDeep(String),
    #[display("the server sent an object with no name")]
    Nameless,
    /// A request failed, or what it returned cannot be used.
    #[display("{_0}")]
    Failed(Reason),
}

impl Explanation for Unread {}

impl Unread {
    pub(crate) fn failed(reason: impl Into<Reason>) -> Self {
        Self::Failed(reason.into())
    }
}

#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Item {
    #[display("{_0}")]
    Object(Id),
    /// Every object of a kind, which is named as `plural.group`.
    #[display("{_0}")]
    Kind(String),
    /// Anything else, in words: `the pods of ReplicaSet web`.
    #[display("{_0}")]
    Described(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Unchecked {
    pub what: Item,
    pub why: Unread,
}

impl Unchecked {
    pub(crate) fn object(id: &Id, why: Unread) -> Self {
        Self {
            what: Item::Object(id.clone()),
            why,
        }
    }

    pub(crate) fn described(what: String, why: Unread) -> Self {
        Self {
            what: Item::Described(what),
            why,
        }
    }
}
