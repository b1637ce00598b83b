//! What a connection needs of the user's terminal.

use tokio::sync::{Mutex, MutexGuard};

pub(crate) trait Terminal: Sync {
    fn warn(&self, text: &str);

    /// Stops drawing, since another program may ask the user something. This must not block.
    fn pause(&self);

    /// Undoes one call of [`Self::pause`].
    fn resume(&self);
}

/// Only one program at a time may read what the user types.
static KEYBOARD: Mutex<()> = Mutex::const_new(());

/// Nothing is drawn on the terminal until the loan is dropped.
pub(super) struct Loan {
    terminal: &'static dyn Terminal,
    _keyboard: Option<MutexGuard<'static, ()>>,
}

impl Loan {
    /// The loan for a program that only prints. Several such programs may run at once.
    pub(super) fn of_screen(terminal: &'static dyn Terminal) -> Self {
        terminal.pause();
        Self {
            terminal,
            _keyboard: None,
        }
    }

    /// The loan for a program that reads the keyboard. This waits until no other program does.
    pub(super) async fn of_screen_and_keyboard(terminal: &'static dyn Terminal) -> Self {
        let keyboard = KEYBOARD.lock().await;
        terminal.pause();
        Self {
            terminal,
            _keyboard: Some(keyboard),
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.terminal.resume();
    }
}
