//! What a connection needs of the user's terminal.

use std::process::{Command, Output};

pub(crate) trait Terminal: Sync {
    fn warn(&self, text: &str);

    /// Runs a program that may ask the user something, and draws nothing until it ends.
    fn lend(&self, program: &mut Command) -> std::io::Result<Output>;
}
