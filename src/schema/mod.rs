//! What the server makes of an object: list keys, defaults, quantities and the normal form.

pub(crate) mod additions;
pub(crate) mod builtin;
pub(crate) mod defaults;
pub(crate) mod equality;
pub(crate) mod immutable;
pub(crate) mod normal;
mod openapi;
pub(crate) mod pod_spec;
pub(crate) mod progress;
pub(crate) mod protected;
pub(crate) mod quantity;
mod shape;
pub(crate) mod shortcut;
pub(crate) mod validate;
pub(crate) mod workload;

pub(crate) use self::openapi::Shapes;
pub(crate) use self::shape::{ListKind, Shape};
