//! `kubectl cluster-info dump` prints each container's log between its lists.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

/// A log can hold any bytes, and need not end with a newline. The last one may have been cut short.
static LOG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s-u)\n==== START logs for .*?(?:==== END logs for [^\n]*|\z)").expect("a valid pattern")
});

/// Each line of a log is left empty, which keeps the numbers of the others.
pub(super) fn without_logs(bytes: Vec<u8>) -> Vec<u8> {
    let newlines = |log: &Captures| -> Vec<u8> { log[0].iter().copied().filter(|byte| *byte == b'\n').collect() };
    match LOG.replace_all(&bytes, newlines) {
        Cow::Owned(shorter) => shorter,
        Cow::Borrowed(_) => bytes,
    }
}
