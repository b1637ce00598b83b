//! The workload that runs a kind's operator.

pub(crate) mod find;
