//! The groups in which `--help` lists the flags that `-h` leaves out.

pub(super) const SELECTING: &str = "Selecting";
pub(super) const COMPARING: &str = "What to compare with";
pub(super) const EXIT_STATUS: &str = "Exit status";
pub(super) const WAITING: &str = "Waiting";
pub(super) const OTHER_REPAIRS: &str = "Other repairs";
pub(super) const SETTINGS: &str = "Settings";
