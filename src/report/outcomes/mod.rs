//! The report of `preview`, in each of its formats.

mod json;
mod model;
mod render;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use self::model::PreviewReport;
pub(crate) use self::render::{PreviewFormat, render};
