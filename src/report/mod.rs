//! One typed report gives every format and the exit status. This is where reasons become text.

mod canvas;
pub(crate) mod commands;
mod diff;
mod family;
mod json;
pub(crate) mod model;
pub(crate) mod plan;
mod preview;
pub(crate) mod render;
mod summary;
pub(crate) mod text;
mod values;

pub(crate) use self::canvas::Layout;
