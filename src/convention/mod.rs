//! What operators usually do, where Kubernetes has a convention and no schema. Each question is answered once.

pub(crate) mod activity;
pub(crate) mod conditions;
pub(crate) mod health;
pub(crate) mod spec_edits;
pub(crate) mod switches;
pub(crate) mod words;
