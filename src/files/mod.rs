//! YAML and JSON as people save them.

mod archive;
mod dump;
pub(crate) mod located;
pub(crate) mod logs;
pub(crate) mod nodes;
pub(crate) mod objects;
pub(crate) mod packed;
pub(crate) mod read;
mod redaction;
pub(crate) mod snapshot;
pub(crate) mod syntax;
