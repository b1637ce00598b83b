//! Why something is so, as a typed value that becomes text only when it is printed.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

/// An enum of reasons. Each source, check and rule keeps its own, beside the code that gives them.
pub(crate) trait Explanation: fmt::Debug + fmt::Display + Send + Sync + 'static {}

/// Words that come from outside, such as a server's message or a profile's `reason`.
impl Explanation for String {}

/// Any [`Explanation`]. It cannot be compared, so no decision can depend on its wording.
#[derive(Clone)]
pub(crate) struct Reason(Arc<dyn Explanation>);

impl<T: Explanation> From<T> for Reason {
    fn from(explanation: T) -> Self {
        Self(Arc::new(explanation))
    }
}

impl fmt::Debug for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
