//! CEL expressions. The crate's API changes between minor versions, so nothing outside this folder uses it.

mod ast;
mod digest;
mod evaluate;
pub(crate) mod scan;
mod value;

pub(crate) use self::ast::is_reserved;
pub(crate) use self::evaluate::{EvaluationError, Expression, Variables};
