//! One typed report gives every format and the exit status. This is where reasons become text.

pub(crate) mod alike;
mod canvas;
mod causes;
pub(crate) mod commands;
mod diff;
mod family;
mod fleet;
mod json;
mod junit;
mod markdown;
pub(crate) mod model;
pub(crate) mod next_step;
pub(crate) mod outcomes;
pub(crate) mod plan;
mod preview;
mod prometheus;
pub(crate) mod render;
mod resource;
mod summary;
pub(crate) mod table;
pub(crate) mod text;
mod values;
mod words;

pub(crate) use self::canvas::Layout;
