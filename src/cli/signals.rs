//! What Ctrl-C and a request to terminate do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use parking_lot::Mutex;

use super::status::ExitStatus;
use crate::engine::state::Engine;

/// The flag that the next signal sets, and what is printed then. With `None`, a signal ends the process.
static GRACEFUL: Mutex<Option<(Arc<AtomicBool>, &'static str)>> = Mutex::new(None);

/// A signal's default cannot be restored once it has been taken over.
static IS_LISTENING: AtomicBool = AtomicBool::new(false);

/// The first signal lets the engine stop in order. A second ends the process, and the next run finishes the job.
pub(super) fn stop_on_signal(engine: &Engine, message: &'static str) -> Result<()> {
    *GRACEFUL.lock() = Some((engine.interrupted.clone(), message));
    if IS_LISTENING.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    // The signals are heard on a thread of their own, since a prompt holds up the main one.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let entered = runtime.enter();
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()?];
    drop(entered);
    let listeners = signals.map(async |mut signal| {
        while signal.recv().await.is_some() {
            react();
        }
    });
    std::thread::Builder::new().spawn(move || runtime.block_on(futures::future::join_all(listeners)))?;
    Ok(())
}

/// From now on there is nothing to finish, so a signal ends the process.
pub(super) fn exit_on_signal() {
    *GRACEFUL.lock() = None;
}

fn react() {
    let Some((interrupted, message)) = GRACEFUL.lock().take() else {
        std::process::exit(ExitStatus::Error as i32)
    };
    interrupted.store(true, Ordering::SeqCst);
    super::ui::aside(message);
}
