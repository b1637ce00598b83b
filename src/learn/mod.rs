//! Writes a profile from what was inferred about healthy resources.

mod draft;
mod write;
mod yaml;

pub(crate) use self::write::profile;
