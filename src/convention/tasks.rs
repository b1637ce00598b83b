//! Kinds that ask for something to be done once. Their objects come and go without anything being wrong.
use crate::object::Id;

/// Endings of the kinds that ask for one thing to be done once, such as `CertificateRequest` and `TaskRun`.
const ONE_OFF_KINDS: [&str; 4] = ["Request", "Run", "Order", "Challenge"];

/// Endings of kinds that often do, though a `FlinkSessionJob` runs for ever.
const TASK_KINDS: [&str; 9] = [
    "Job",
    "Task",
    "Backup",
    "Snapshot",
    "Restore",
    "Switchover",
    "Failover",
    "Migration",
    "Operation",
];

/// Whether creating it again might do something again that was meant to be done once.
pub(crate) fn may_be_one_off(id: &Id) -> bool {
    let is_schedule = id.kind.contains("Schedule") || id.kind.contains("Cron");
    id.is_custom() && !is_schedule && TASK_KINDS.iter().any(|ending| id.kind.ends_with(ending))
}

/// Whether it is a request that is spent once it has been answered.
pub(crate) fn is_one_off(id: &Id) -> bool {
    id.is(&["CertificateSigningRequest"])
        || (id.is_custom() && ONE_OFF_KINDS.iter().any(|ending| id.kind.ends_with(ending)))
}

/// Whether the object is, or may be, a task that is gone once it has finished.
pub(crate) fn may_finish(id: &Id) -> bool {
    id.is(&["Job", "Pod"]) || is_one_off(id) || may_be_one_off(id)
}
