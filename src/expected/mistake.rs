//! A part of a profile that fails on one resource.

use derive_more::Display;

use crate::object::text::excerpt;
use crate::object::{Explanation, Id};

#[derive(Clone, Debug, Display)]
#[display("{file}:{line}: {subject} fails on {resource}: {problem}")]
pub(crate) struct Mistake {
    file: String,
    line: u64,
    subject: String,
    resource: Id,
    problem: String,
}

impl Explanation for Mistake {}

impl Mistake {
    /// `expression` is empty if the failing part of the profile holds no expression.
    pub(crate) fn new(file: &str, line: u64, expression: &str, resource: &Id, problem: &str) -> Self {
        let subject = if expression.is_empty() {
            "the profile".into()
        } else {
            excerpt(expression)
        };
        Self {
            file: file.into(),
            line,
            subject,
            resource: resource.clone(),
            problem: problem.into(),
        }
    }
}
