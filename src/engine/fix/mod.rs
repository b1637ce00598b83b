//! `fix`: plan, try, execute, watch.

mod dry_run;
mod execute;
pub(crate) mod plan;
mod removal;
mod resource;
mod watch;
