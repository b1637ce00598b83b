//! What `fix` and `undo` work with.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use derive_more::Display;

use super::journal::Header;
use super::scanner::Scanner;
use crate::cluster::Cluster;
use crate::object::time::brief;
use crate::object::{Explanation, Id};
use crate::repair::step::Step;
use crate::schema::Shape;

/// How many resources have their dry runs in flight together.
pub(super) const PLANS_AT_ONCE: usize = 25;

/// Where remarks go while work is under way. The library itself never touches the terminal.
pub(crate) trait Progress {
    fn say(&self, line: &str);
    /// What is being waited for, or `None` when that is over.
    fn waiting(&self, what: Option<&str>);
    /// Reports how far a long job has come. The count is worth showing only on a terminal.
    fn counting(&self, text: &str);
}

pub(crate) struct Engine<'a> {
    pub cluster: &'a Cluster,
    pub scanner: &'a Scanner<'a>,
    pub progress: &'a dyn Progress,
    /// How long to wait for a pod, a rollout or a deletion.
    pub timeout: Duration,
    /// Set by Ctrl-C. The write under way is finished, and no other is begun.
    pub interrupted: Arc<AtomicBool>,
}

#[derive(Debug, Display)]
pub(crate) enum Stopped {
    #[display("interrupted")]
    Interrupted,
    #[display("interrupted while waiting for {_0}")]
    InterruptedWaiting(String),
    #[display("gave up waiting for {_0} after {} (--timeout)", brief(*_1))]
    GaveUp(String, Duration),
}

impl Explanation for Stopped {}

impl Engine<'_> {
    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// Asks `probe` until it answers true, `limit` has passed or the user interrupts. It is asked at least once.
    pub(super) async fn poll(&self, doing: &str, limit: Duration, mut probe: impl AsyncFnMut() -> bool) -> bool {
        let start = Instant::now();
        let mut pause = Duration::from_millis(100);
        let mut is_over = probe().await;
        if !is_over && !limit.is_zero() {
            self.progress.waiting(Some(doing));
        }
        while !is_over && start.elapsed() < limit && !self.is_interrupted() {
            tokio::time::sleep(pause.min(limit.saturating_sub(start.elapsed()))).await;
            pause = (pause * 2).min(Duration::from_secs(1));
            is_over = probe().await;
        }
        self.progress.waiting(None);
        is_over
    }

    /// Polls for as long as `--timeout` allows.
    pub(super) async fn wait_for(&self, what: &str, probe: impl AsyncFnMut() -> bool) -> Result<(), Stopped> {
        if self.poll(&format!("waiting for {what}"), self.timeout, probe).await {
            Ok(())
        } else {
            Err(self.gave_up(what))
        }
    }

    pub(super) fn gave_up(&self, what: &str) -> Stopped {
        if self.is_interrupted() {
            Stopped::InterruptedWaiting(what.into())
        } else {
            Stopped::GaveUp(what.into(), self.timeout)
        }
    }

    pub(super) async fn shape_of(&self, id: &Id) -> Arc<Shape> {
        self.scanner
            .answer(&mut self.scanner.empty_store(), |store| {
                self.scanner.shapes.of(id, store)
            })
            .await
    }

    pub(super) async fn journal_header(&self, undoes: Option<String>) -> Header {
        Header::new(
            &self.cluster.context,
            &self.cluster.server,
            self.cluster.identity().await,
            undoes,
        )
    }

    pub(super) fn announce(&self, step: &Step, tally: &Tally) {
        if step.outcome.is_done() {
            self.progress.say(&format!(
                "done: {} {}{}",
                step.action.verb(),
                step.object,
                tally.reach(&step.resource)
            ));
        }
    }
}

/// Counts the resources that a run has begun to write.
pub(super) struct Tally {
    total: usize,
    reached: RefCell<HashSet<Id>>,
}

impl Tally {
    pub(super) fn of<'a>(steps: impl Iterator<Item = &'a Step>) -> Self {
        let resources: HashSet<&Id> = steps
            .filter(|step| step.is_planned())
            .map(|step| &step.resource)
            .collect();
        Self {
            total: resources.len(),
            reached: RefCell::default(),
        }
    }

    /// Counts `resource`, and returns a text such as ` (3 of 200)`. The text is empty if there is only one resource.
    fn reach(&self, resource: &Id) -> String {
        let mut reached = self.reached.borrow_mut();
        reached.insert(resource.clone());
        if self.total > 1 {
            format!(" ({} of {})", reached.len(), self.total)
        } else {
            String::new()
        }
    }
}
