//! The workload that runs a kind's operator: where it is, what it may do, and what its log says.

pub(crate) mod find;
pub(crate) mod install;
pub(crate) mod log;
pub(crate) mod made_kinds;
pub(crate) mod rights;
