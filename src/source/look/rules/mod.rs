//! One file for each thing that the first look can find. `source.rs` lists them in the order in which they run.

pub(super) mod field;
pub(super) mod image;
pub(super) mod mentioned;
pub(super) mod reference;
pub(super) mod replicas;
pub(super) mod schedule;
pub(super) mod selector;
pub(super) mod setting;
pub(super) mod sibling_child;
pub(super) mod sibling_copy;
pub(super) mod sibling_value;
pub(super) mod sub_path;
pub(super) mod switch;
pub(super) mod version;
