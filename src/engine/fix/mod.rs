//! `fix`: plan, try, execute, watch.

mod dry_run;
mod execute;
pub(crate) mod plan;
mod pods_left;
mod removal;
mod resource;
mod watch;
