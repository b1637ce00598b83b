//! The async part: scan, verify, journal, carry out.

mod assess;
pub mod capture;
mod commit;
mod dependents;
pub mod fix;
pub mod journal;
mod recreate;
mod rehearse;
mod restart;
pub mod scan;
pub mod select;
mod sources;
pub mod undo;
mod verify;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use self::scan::Scanner;
use crate::cluster::Cluster;
use crate::object::Id;
use crate::schema::Shape;

/// Where remarks go while work is under way. The library itself never touches the terminal.
pub trait Progress {
    fn say(&self, line: &str);
    /// What is being waited for, or `None` when that is over.
    fn waiting(&self, what: Option<&str>);
}

/// What `fix` and `undo` work with.
pub struct Engine<'a> {
    pub cluster: &'a Cluster,
    pub scanner: &'a Scanner<'a>,
    pub progress: &'a dyn Progress,
    /// How long to wait for a pod, a rollout or a deletion.
    pub timeout: Duration,
    /// Set by Ctrl-C. The write under way is finished, and no other is begun.
    pub interrupted: Arc<AtomicBool>,
}

const INTERRUPTED: &str = "interrupted";

impl Engine<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// Asks `probe` until it answers, `limit` has passed or the user interrupts. It is asked at least once.
    async fn poll<T>(&self, what: &str, limit: Duration, mut probe: impl AsyncFnMut() -> Option<T>) -> Option<T> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(100));
        let mut answer = probe().await;
        if answer.is_none() && !limit.is_zero() {
            self.progress.waiting(Some(what));
        }
        while answer.is_none() && start.elapsed() < limit && !self.is_interrupted() {
            tokio::time::sleep(pause.min(limit.saturating_sub(start.elapsed()))).await;
            pause = (pause * 2).min(Duration::from_secs(1));
            answer = probe().await;
        }
        self.progress.waiting(None);
        answer
    }

    async fn shape_of(&self, id: &Id) -> Arc<Shape> {
        self.scanner.answer(&mut self.scanner.empty_store(), |store| self.scanner.shapes.of(id, store)).await
    }

    /// Why a wait of `self.timeout` ended with no answer.
    fn gave_up(&self, what: &str) -> String {
        if self.is_interrupted() {
            return format!("{INTERRUPTED} while waiting for {what}");
        }
        format!("gave up waiting for {what} after {} (--timeout)", crate::object::time::brief(self.timeout))
    }
}
