//! The `docker` or `podman` command.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::RwLock;

use crate::engine::state::Progress;
use crate::mask::Masker;
use crate::object::Json;
use crate::object::text::excerpt;
use crate::sandbox::failure::Problem;
use crate::sandbox::{container, engine_facts, images};

#[derive(Clone)]
pub(crate) struct Driver {
    program: PathBuf,
    pub name: String,
    processor: String,
    /// Whether the containers run on the user's own machine.
    pub is_local: bool,
    /// Each command holds this for reading, so that the clean-up can wait for a container that is being created.
    commands: Arc<RwLock<()>>,
}

impl Driver {
    /// The engine that `KUBECTL_DRIFT_ENGINE` names, or else the first of docker and podman that answers.
    pub(crate) async fn find() -> Result<Self, Problem> {
        if let Some(name) = variable("KUBECTL_DRIFT_ENGINE") {
            let program = which::which(&name).map_err(|_| Problem::NoSuchEngine(name.clone()))?;
            return Self::connect(name, program).await;
        }
        let mut problem = None;
        for name in ["docker", "podman"] {
            let Ok(program) = which::which(name) else { continue };
            match Self::connect(name.into(), program).await {
                Ok(driver) => return Ok(driver),
                Err(down) => problem = problem.or(Some(down)),
            }
        }
        Err(problem.unwrap_or(Problem::NoEngine))
    }

    async fn connect(name: String, program: PathBuf) -> Result<Self, Problem> {
        let mut driver = Self {
            program,
            name,
            processor: String::new(),
            is_local: false,
            commands: Arc::default(),
        };
        let answer = driver.output(&["version", "--format", "{{json .}}"]).await;
        let version = answer.map_err(|said| Problem::EngineDown {
            engine: driver.name.clone(),
            said,
        })?;
        let version: Value = serde_json::from_str(&version).unwrap_or_default();
        driver.processor = engine_facts::processor(&version).into();
        driver.is_local = driver.runs_locally(&version).await;
        Ok(driver)
    }

    /// An engine whose address is not known counts as remote.
    async fn runs_locally(&self, version: &Value) -> bool {
        let mut addresses: Vec<String> = ["DOCKER_HOST", "CONTAINER_HOST"]
            .into_iter()
            .filter_map(variable)
            .collect();
        if engine_facts::is_docker(version) {
            let current = ["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"];
            addresses.push(self.output(&current).await.unwrap_or_default());
        } else if version["Server"].is_object() && variable("CONTAINER_HOST").is_none() {
            let all = self.output(&["system", "connection", "list", "--format", "json"]).await;
            let all: Value = serde_json::from_str(&all.unwrap_or_default()).unwrap_or_default();
            let chosen = variable("CONTAINER_CONNECTION");
            let is_in_use = |connection: &&Value| match &chosen {
                Some(name) => connection["Name"] == **name,
                None => connection["Default"] == true,
            };
            addresses.push(all.items().iter().find(is_in_use).unwrap_or_default()["URI"].plain());
        }
        version["Client"].is_object() && addresses.iter().all(|address| engine_facts::is_local(address))
    }

    /// Ctrl-C does not reach the command, so that this program can clean up in order.
    pub(super) fn command(&self, arguments: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments.iter().map(AsRef::as_ref));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        #[cfg(unix)]
        command.process_group(0);
        command
    }

    /// What the command printed, or else the end of its complaint.
    pub(super) async fn output(&self, arguments: &[impl AsRef<str>]) -> Result<String, String> {
        self.output_for(arguments, Vec::new()).await
    }

    /// The command runs to its end even if the caller gives up.
    pub(super) async fn output_for(&self, arguments: &[impl AsRef<str>], input: Vec<u8>) -> Result<String, String> {
        let command = self.command(arguments);
        let running = self.commands.clone().read_owned().await;
        let task = tokio::spawn(async move {
            let result = finish(command, input).await;
            drop(running);
            result
        });
        task.await.map_err(|error| error.to_string())?
    }

    pub(super) fn failed(&self, action: String) -> impl FnOnce(String) -> Problem {
        let engine = self.name.clone();
        move |said| Problem::EngineFailed { engine, action, said }
    }

    /// Pulls the image unless it is present, and returns its id. `key` is the image's key in the config file, or `None`
    /// for an operator's image.
    pub(super) async fn obtain(
        &self,
        image: &str,
        key: Option<&'static str>,
        progress: &dyn Progress,
    ) -> Result<String, Problem> {
        let full_name = images::qualified(image)?;
        let mut found = self.inspect_image(image).await;
        if found.is_err() {
            progress.waiting(Some(&format!("pulling {image}")));
            let mut pull = self.command(&["pull", "--quiet", &full_name]);
            pull.kill_on_drop(true);
            found = match finish(pull, Vec::new()).await {
                Ok(_) => self.inspect_image(&full_name).await,
                Err(said) => Err(said),
            };
        }
        let image = image.to_owned();
        let found = found.map_err(|said| match key {
            Some(key) => Problem::PlaneNotPulled {
                image: image.clone(),
                key,
                said,
            },
            None => Problem::OperatorNotPulled {
                engine: self.name.clone(),
                image: image.clone(),
                said,
            },
        })?;
        let (id, processor) = found.split_once(' ').unwrap_or((&found, ""));
        if !engine_facts::may_run(&self.processor, processor) {
            return Err(Problem::OtherProcessor {
                image,
                built_for: processor.into(),
                engine_runs: self.processor.clone(),
            });
        }
        Ok(id.into())
    }

    async fn inspect_image(&self, image: &str) -> Result<String, String> {
        self.output(&["image", "inspect", "--format", "{{.Id}} {{.Architecture}}", image])
            .await
    }

    /// The names of the containers with this label, and with this value of it if there is an `=`.
    async fn labelled(&self, label: &str, which: &[&str]) -> Result<String, String> {
        let filter = format!("label={label}");
        self.output(&[&["ps", "--filter", &filter, "--format", "{{.Names}}"], which].concat())
            .await
    }

    /// Removes what runs that were killed have left.
    pub(super) async fn remove_abandoned(&self) -> Result<(), String> {
        let all = self.labelled(container::LABEL, &["--all"]).await?;
        if all.is_empty() {
            return Ok(());
        }
        let running = self.labelled(container::LABEL, &[]).await?;
        let [all, running] = [&all, &running].map(|names| Vec::from_iter(names.lines()));
        self.remove(engine_facts::abandoned(&all, &running, Timestamp::now().as_second()))
            .await
    }

    pub(super) async fn remove_run(&self, run: &str) -> Result<(), String> {
        drop(self.commands.write().await);
        let names = self
            .labelled(&format!("{}={run}", container::LABEL), &["--all"])
            .await?;
        self.remove(names.lines().collect()).await
    }

    /// Podman removes a holder only after the containers that have joined it.
    async fn remove(&self, names: Vec<&str>) -> Result<(), String> {
        let (holders, others): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| container::is_holder(name));
        for group in [others, holders].iter().filter(|group| !group.is_empty()) {
            self.output(&[&["rm", "--force", "--volumes"], group.as_slice()].concat())
                .await?;
        }
        Ok(())
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

async fn finish(mut command: Command, input: Vec<u8>) -> Result<String, String> {
    let mut child = command.spawn().map_err(|error| error.to_string())?;
    let stdin = child.stdin.take();
    let feed = async {
        // A command that fails does not read its input, and then its own complaint says more.
        if let Some(mut stdin) = stdin {
            drop(stdin.write_all(&input).await);
        }
    };
    let ((), output) = tokio::join!(feed, child.wait_with_output());
    let output = output.map_err(|error| error.to_string())?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    Err(complaint(&output.stderr).unwrap_or_else(|| output.status.to_string()))
}

/// The last line that an engine printed, without Docker's advice to read its help.
pub(super) fn complaint(stderr: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(stderr);
    let line = text
        .lines()
        .rfind(|line| !line.trim().is_empty() && !line.contains("--help"))?;
    Some(excerpt(&Masker::default().message(line.trim_start_matches("Error: "))))
}
