//! The report of `preview`, in each of its formats.

mod json;
mod model;
mod render;
mod text;

pub(crate) use self::model::PreviewReport;
pub(crate) use self::render::{PreviewFormat, render};
