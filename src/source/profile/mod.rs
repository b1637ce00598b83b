//! Profiles: YAML that says which children a kind of custom resource should have.

mod children;
mod definition;
mod expression;
mod inexact;
mod learned;
mod parse;
mod reader;
mod replay;
mod resource_keys;
mod samples;
mod scope;
mod set;
mod source;
mod template;

pub(crate) use self::definition::Profile;
pub(crate) use self::set::{MAX_SIZE, Profiles};
pub(crate) use self::source::ProfileSource;
