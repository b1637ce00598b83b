//! The exit statuses.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ExitStatus {
    Success = 0,
    /// For `undo`, this means that part of the repair was not reversed.
    Drift = 1,
    Error = 2,
    CouldNotCheck = 3,
}
