//! The async part of the program: it reads what the logic asks for, tries plans on the server, keeps the journal, and
//! writes.

mod assess;
pub(crate) mod capture;
mod commit;
mod dependents;
mod dry_run;
mod event;
pub(crate) mod fix;
pub(crate) mod journal;
mod lock;
pub(crate) mod logs;
mod prefetch;
mod recreate;
mod releases;
mod reread;
mod restart;
pub(crate) mod sandbox;
pub(crate) mod scan;
pub(crate) mod scanner;
pub(crate) mod select;
pub(crate) mod state;
pub(crate) mod twin;
pub(crate) mod undo;
mod verify;
