//! The terminal. Results go to stdout; remarks, progress and the prompt to stderr.

use std::cell::RefCell;
use std::io::{ErrorKind, IsTerminal, Write, stderr, stdin, stdout};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use owo_colors::OwoColorize;
use unicode_width::UnicodeWidthStr;

use crate::cluster::terminal::Terminal;
use crate::engine::state::Progress;
use crate::object::text::line;
use crate::report::Layout;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Color {
    Auto,
    Always,
    Never,
}

pub(crate) struct Ui {
    pub layout: Layout,
    /// What is being waited for, with its spinner on a terminal.
    wait: RefCell<Option<(String, Option<ProgressBar>)>>,
    /// The spinner of work that is taking long.
    busy: Arc<Mutex<Option<ProgressBar>>>,
}

/// While a credential plugin has the terminal, the other contexts go on, and what they have to say is held back.
struct Pauses {
    count: usize,
    held_back: String,
}

static PAUSES: parking_lot::Mutex<Pauses> = parking_lot::Mutex::new(Pauses {
    count: 0,
    held_back: String::new(),
});

/// Writes to stderr. Nothing can be done if that is closed.
pub(crate) fn aside(text: &str) {
    let mut pauses = PAUSES.lock();
    if pauses.count > 0 {
        pauses.held_back.push_str(text);
        return;
    }
    let _ = anstream::stderr().write_all(text.as_bytes());
}

fn warning(text: &str) -> String {
    format!("{} {}\n", "warning:".yellow().bold(), line(text))
}

/// Every spinner is drawn through this, so that all can be put away at once.
static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The terminal, for a connection.
pub(crate) struct Aside;

impl Terminal for Aside {
    fn warn(&self, text: &str) {
        SPINNERS.suspend(|| aside(&warning(text)));
    }

    fn pause(&self) {
        PAUSES.lock().count += 1;
        // `suspend` would hold a lock that every change to a spinner waits for.
        let _ = SPINNERS.clear();
        SPINNERS.set_draw_target(ProgressDrawTarget::hidden());
    }

    fn resume(&self) {
        let mut pauses = PAUSES.lock();
        pauses.count -= 1;
        if pauses.count == 0 {
            let held_back = std::mem::take(&mut pauses.held_back);
            drop(pauses);
            aside(&held_back);
            SPINNERS.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

/// For shell completion, where a warning would land in the middle of the user's line.
pub(crate) struct Silent;

impl Terminal for Silent {
    fn warn(&self, _text: &str) {}

    fn pause(&self) {}

    fn resume(&self) {}
}

impl Ui {
    pub(crate) fn new(color: Color) -> Self {
        match color {
            Color::Auto => anstream::ColorChoice::Auto,
            Color::Always => anstream::ColorChoice::Always,
            Color::Never => anstream::ColorChoice::Never,
        }
        .write_global();
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let width = terminal_size::terminal_size_of(stdout())
            .map(|(width, _)| usize::from(width.0))
            .or(asked);
        Self {
            layout: Layout {
                width: width.unwrap_or(80).clamp(40, 400),
                folds: width.is_some(),
                verbose: false,
            },
            wait: RefCell::default(),
            busy: Arc::default(),
        }
    }

    /// `text` must already be safe for a terminal. Returns false if the reader has gone, which is no error.
    pub(crate) fn print(&self, text: &str) -> Result<bool> {
        let mut out = anstream::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
            result => result.map(|()| true).context("cannot write to standard output"),
        }
    }

    /// Prints `text` to stderr. The text must already be safe for a terminal.
    pub(crate) fn print_aside(&self, text: &str) {
        match &*self.wait.borrow() {
            Some((_, Some(spinner))) => spinner.suspend(|| aside(text)),
            _ => aside(text),
        }
    }

    pub(crate) fn remark(&self, text: &str) {
        self.print_aside(&(line(text) + "\n"));
    }

    pub(crate) fn warn(&self, text: &str) {
        self.print_aside(&warning(text));
    }

    pub(crate) fn error(&self, text: &str) {
        self.waiting(None);
        self.print_aside(&format!("{} {}\n", "error:".red().bold(), line(text)));
    }

    /// Runs `work`, with a spinner on a terminal once it has taken a second.
    pub(crate) async fn while_busy<T>(&self, what: &str, work: impl Future<Output = T>) -> T {
        let (done, wait) = std::sync::mpsc::channel::<()>();
        let spinner = self.busy.clone();
        let what = line(what);
        // The spinner is started from a thread, since comparing a fleet never gives the runtime a turn.
        let shower = stderr().is_terminal().then(|| {
            std::thread::spawn(move || {
                if wait.recv_timeout(Duration::from_secs(1)) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                    spinner
                        .lock()
                        .iter_mut()
                        .filter(|slot| slot.is_none())
                        .for_each(|slot| **slot = Some(start_spinner(&what)));
                }
            })
        });
        let result = work.await;
        drop(done);
        drop(shower.map(std::thread::JoinHandle::join));
        self.stop_busy();
        result
    }

    fn stop_busy(&self) {
        self.busy
            .lock()
            .ok()
            .and_then(|mut slot| slot.take())
            .inspect(|spinner| spinner.finish_and_clear());
    }

    pub(crate) fn can_ask(&self) -> bool {
        stdin().is_terminal()
    }

    /// Keys that were typed during a long wait must not answer a question that nobody has seen yet.
    pub(crate) fn discard_typed_keys(&self) {
        // This fails if standard input is no terminal, and then nothing will be asked.
        #[cfg(unix)]
        let _ = rustix::termios::tcflush(stdin(), rustix::termios::QueueSelector::IFlush);
    }

    pub(crate) fn is_stdout_a_terminal(&self) -> bool {
        stdout().is_terminal()
    }

    pub(crate) fn confirm(&self, question: &str) -> Result<bool> {
        Ok(matches!(self.ask(question, "[y/N]")?.as_deref(), Some("y" | "yes")))
    }

    /// The answer in lower case, or `None` at the end of input.
    pub(crate) fn ask(&self, question: &str, choices: &str) -> Result<Option<String>> {
        let question = line(question);
        let gap = if question.width() + choices.len() + 4 > self.layout.width {
            "\n"
        } else {
            " "
        };
        self.print_aside(&format!("{}{gap}{choices} ", question.bold()));
        let mut answer = String::new();
        let length = stdin().read_line(&mut answer).context("cannot read the answer")?;
        Ok((length > 0).then(|| answer.trim().to_lowercase()))
    }
}

impl Progress for Ui {
    fn say(&self, text: &str) {
        self.remark(text);
    }

    fn counting(&self, text: &str) {
        if let Ok(slot) = self.busy.lock()
            && let Some(spinner) = &*slot
        {
            spinner.set_message(line(text));
        }
    }

    fn waiting(&self, what: Option<&str>) {
        if self.wait.borrow().as_ref().map(|(current, _)| current.as_str()) == what {
            return;
        }
        self.wait
            .take()
            .and_then(|(_, spinner)| spinner)
            .inspect(|spinner| spinner.finish_and_clear());
        let Some(what) = what else { return };
        // An empty bar in its place keeps the spinner of long work from starting over this one.
        self.stop_busy();
        self.busy
            .lock()
            .iter_mut()
            .for_each(|slot| **slot = Some(ProgressBar::hidden()));
        let spinner = stderr().is_terminal().then(|| start_spinner(&line(what)));
        if spinner.is_none() {
            self.remark(what);
        }
        self.wait.replace(Some((what.into(), spinner)));
    }
}

fn start_spinner(what: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = SPINNERS
        .add(ProgressBar::new_spinner())
        .with_style(style)
        .with_message(what.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
