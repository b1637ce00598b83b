//! `kubectl cluster-info dump` prints each container's log between its lists.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A log need not end with a newline, and the last one may have been cut short.
static LOG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\n==== START logs for .*?(?:==== END logs for [^\n]*|\z)").expect("a valid pattern")
});

/// Replaces each line of a log by an empty line, so that the other lines keep their numbers.
pub(super) fn without_logs(text: &str) -> Cow<'_, str> {
    LOG.replace_all(text, |log: &Captures| "\n".repeat(log[0].matches('\n').count()))
}
