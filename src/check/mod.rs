//! One file for each kind of finding or note. To add a check, write a file and list its function in `list.rs`.

mod changed;
pub(crate) mod checked;
mod claims;
mod conditions;
mod expired_rules;
mod failing;
pub(crate) mod finding;
mod foreign;
mod hand_edits;
mod list;
mod missing;
mod no_owner;
mod object_diff;
mod outdated_crd;
pub(crate) mod remedy;
pub(crate) mod run;
mod scene;
mod spec_changes;
mod stale_condition;
mod stale_pods;
mod state;
mod status;
mod stuck;
mod unexpected;
mod unobserved;
mod unused_fields;
pub(crate) mod verdict;
