//! What operators usually do, where Kubernetes has a convention and no schema. This is the only home of word lists,
//! and each question is answered once.

pub(crate) mod activity;
pub(crate) mod conditions;
pub(crate) mod credentials;
pub(crate) mod fields;
pub(crate) mod health;
pub(crate) mod installs;
pub(crate) mod marks;
pub(crate) mod names;
pub(crate) mod people;
pub(crate) mod refusals;
pub(crate) mod reworked;
pub(crate) mod roles;
pub(crate) mod spec_edits;
pub(crate) mod switches;
pub(crate) mod tasks;
pub(crate) mod vendors;
pub(crate) mod vocabulary;
pub(crate) mod words;
