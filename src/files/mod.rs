//! YAML and JSON as people save them.

pub mod located;
pub mod objects;
pub mod read;
pub mod snapshot;
pub mod syntax;
