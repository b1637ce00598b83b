//! The containers of one sandbox, from the holder's start to their removal.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, Join};
use tokio::net::TcpListener;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::JoinSet;

use super::driver::{Driver, complaint};
use crate::sandbox::container::{self, Container, END_OF_ANSWER};
use crate::sandbox::failure::Problem;
use crate::sandbox::keys;
use crate::sandbox::network::Network;

const LOG_LINES: usize = 2000;
/// A longer line is read in pieces. An audit event holds an object twice, and an object may have 1.5 MB.
const MAX_LINE: u64 = 8 << 20;
const MAX_LOG_LINE: usize = 16 << 10;
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Containers {
    driver: Driver,
    run: String,
    holder: tokio::sync::Mutex<Option<Holder>>,
    /// The variables that the engine would pass in from the host.
    from_host: OnceLock<Vec<String>>,
    /// The tasks that read logs and carry connections.
    tasks: Mutex<JoinSet<()>>,
}

struct Holder {
    process: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

/// A container that has been started. Clones share its state.
#[derive(Clone, Default)]
pub(super) struct Running {
    pub role: String,
    exit: Arc<OnceLock<String>>,
    log: Arc<Mutex<VecDeque<String>>>,
}

type LineReader = Box<dyn Fn(&str) + Send + Sync>;

pub(super) type Tunnel = Join<ChildStdout, ChildStdin>;

impl Containers {
    pub(super) fn new(driver: &Driver) -> Result<Self> {
        Ok(Self {
            driver: driver.clone(),
            run: container::run_name(Timestamp::now().as_second(), &keys::random::<4>()?),
            holder: Default::default(),
            from_host: OnceLock::new(),
            tasks: Mutex::default(),
        })
    }

    /// Starts the holder, and makes sure that no route leads out of it.
    pub(super) async fn open(&self, image: &str) -> Result<()> {
        let mut process = self
            .driver
            .command(&container::holder_arguments(&self.run, image))
            .spawn()?;
        let (questions, answers) = process.stdin.take().zip(process.stdout.take()).context("no pipes")?;
        let mut slot = self.holder.lock().await;
        let holder = slot.insert(Holder {
            process,
            questions,
            answers: BufReader::new(answers),
        });
        let Some(variables) = holder.answer().await else {
            let mut stderr = Vec::new();
            if let Some(pipe) = &mut holder.process.stderr {
                pipe.read_to_end(&mut stderr).await?;
            }
            let said = complaint(&stderr).unwrap_or_default();
            return Err(Problem::HolderFailed {
                engine: self.driver.name.clone(),
                said,
            }
            .into());
        };
        self.from_host
            .get_or_init(|| container::variables_from_host(&variables));
        drop(slot);
        if !self.network().await?.is_isolated {
            return Err(Problem::NotIsolated(self.driver.name.clone()).into());
        }
        Ok(())
    }

    /// Asking also tells the holder that this program is alive.
    pub(super) async fn network(&self) -> Result<Network> {
        let mut holder = self.holder.lock().await;
        let mut tables = None;
        if let Some(holder) = holder.as_mut()
            && holder.questions.write_all(b"\n").await.is_ok()
        {
            tables = holder.answer().await;
        }
        let tables = tables.context("the sandbox has stopped by itself; run the command again")?;
        Ok(Network::parse(&tables))
    }

    pub(super) async fn create(&self, container: &Container) -> Result<()> {
        let from_host = self.from_host.get().map_or(&[][..], Vec::as_slice);
        let arguments = container.create_arguments(&self.run, from_host);
        let failed = self
            .driver
            .failed(format!("create the container for {}", container.role));
        self.driver.output(&arguments).await.map_err(failed)?;
        self.copy_files(container).await
    }

    /// This works before the container's start, and while it runs.
    pub(super) async fn copy_files(&self, container: &Container) -> Result<()> {
        if container.files.is_empty() {
            return Ok(());
        }
        let target = format!("{}:/", container.name(&self.run));
        let failed = self
            .driver
            .failed(format!("copy files into the container for {}", container.role));
        let copied = self
            .driver
            .output_for(&["cp", "-", &target], container.archive()?)
            .await;
        copied.map_err(failed)?;
        Ok(())
    }

    /// Makes sure that the engine has put a container that is not yet started into the holder's network.
    pub(super) async fn check_network_of(&self, container: &Container) -> Result<()> {
        let format = "{{.Id}} {{.HostConfig.NetworkMode}}";
        let name = container.name(&self.run);
        let answer = self
            .driver
            .output(&["inspect", "--format", format, &self.run, &name])
            .await;
        let answer = answer.map_err(self.driver.failed("inspect a container".into()))?;
        if !container::has_joined_holder(&answer, &self.run) {
            return Err(Problem::NotIsolated(self.driver.name.clone()).into());
        }
        Ok(())
    }

    /// Starts a container that has been created. Its standard output goes to `reader` if there is one, and otherwise to
    /// its log.
    pub(super) fn start(&self, container: &Container, reader: Option<LineReader>) -> Result<Running> {
        let mut process = self
            .driver
            .command(&["start", "--attach", &container.name(&self.run)])
            .spawn()?;
        let (stdout, stderr) = process.stdout.take().zip(process.stderr.take()).context("no pipes")?;
        let running = Running {
            role: container.role.clone(),
            ..Running::default()
        };
        let shared = running.clone();
        self.tasks.lock().spawn(async move {
            let to_log = |line: &str| shared.add_to_log(line);
            let output = for_each_line(stdout, reader.as_deref().unwrap_or(&to_log));
            let (status, (), ()) = tokio::join!(process.wait(), output, for_each_line(stderr, &to_log));
            let code = status.ok().and_then(|status| status.code());
            shared
                .exit
                .get_or_init(|| code.map_or("a signal".into(), |code| format!("status {code}")));
        });
        Ok(running)
    }

    pub(super) async fn kill(&self, running: &Running) {
        // The container may have exited already.
        drop(
            self.driver
                .output(&["kill", &format!("{}-{}", self.run, running.role)])
                .await,
        );
    }

    pub(super) fn tunnel(&self, port: u16) -> Result<Tunnel> {
        open_tunnel(&self.driver, &self.run, port)
    }

    /// Carries each connection to a port on this machine's loopback into the sandbox. Returns that port.
    pub(super) async fn forward(&self, port: u16) -> Result<u16> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let local = listener.local_addr()?.port();
        let (driver, run) = (self.driver.clone(), self.run.clone());
        self.tasks.lock().spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut outside, _)) = listener.accept().await {
                let Ok(mut inside) = open_tunnel(&driver, &run, port) else {
                    continue;
                };
                drop(outside.set_nodelay(true));
                connections.spawn(async move { tokio::io::copy_bidirectional(&mut outside, &mut inside).await });
            }
        });
        Ok(local)
    }

    /// Stops every container by closing the holder's input, and removes them.
    pub(super) async fn remove(self) -> Result<()> {
        let Some(Holder {
            mut process, questions, ..
        }) = self.holder.into_inner()
        else {
            return Ok(());
        };
        drop(questions);
        drop(tokio::time::timeout(STOP_TIMEOUT, process.wait()).await);
        self.driver.remove_run(&self.run).await.map_err(|said| {
            anyhow!(
                "{} could not remove the sandbox's containers: {said}; the next run will try again",
                self.driver.name
            )
        })
    }
}

fn open_tunnel(driver: &Driver, run: &str, port: u16) -> Result<Tunnel> {
    let mut command = driver.command(&container::tunnel_arguments(run, port));
    let mut process = command.stderr(std::process::Stdio::null()).spawn()?;
    let (stdout, stdin) = process.stdout.take().zip(process.stdin.take()).context("no pipes")?;
    Ok(tokio::io::join(stdout, stdin))
}

impl Holder {
    /// `None` if the holder has stopped.
    async fn answer(&mut self) -> Option<String> {
        let mut answer = String::new();
        while !answer.trim_end().ends_with(END_OF_ANSWER) {
            if self.answers.read_line(&mut answer).await.ok()? == 0 {
                return None;
            }
        }
        Some(answer)
    }
}

impl Running {
    /// How the container has exited, if it has.
    pub(super) fn exit(&self) -> Option<&String> {
        self.exit.get()
    }

    /// The last lines, which are not masked.
    pub(super) fn log(&self) -> Vec<String> {
        self.log.lock().iter().cloned().collect()
    }

    fn add_to_log(&self, line: &str) {
        let mut log = self.log.lock();
        if log.len() == LOG_LINES {
            log.pop_front();
        }
        log.push_back(line[..line.floor_char_boundary(MAX_LOG_LINE)].trim_end().to_owned());
    }
}

async fn for_each_line(pipe: impl AsyncRead + Unpin, take: &(dyn Fn(&str) + Send + Sync)) {
    let mut pipe = BufReader::with_capacity(1 << 16, pipe);
    let mut line = Vec::new();
    while (&mut pipe)
        .take(MAX_LINE)
        .read_until(b'\n', &mut line)
        .await
        .is_ok_and(|length| length > 0)
    {
        take(&String::from_utf8_lossy(&line));
        line.clear();
    }
}
