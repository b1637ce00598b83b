//! Runs the real binary in a cleared environment, with a home folder of its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{items, text};

pub struct Plugin {
    program: PathBuf,
    pub home: TempDir,
}

#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Plugin {
    pub fn new(program: &str) -> Self {
        Self {
            program: program.into(),
            home: tempfile::tempdir().expect("a temporary folder"),
        }
    }

    /// The build that `DRIFT_TEST_PROGRAM` names, which may be a faster one, or else `program`.
    pub fn chosen_or(program: &str) -> Self {
        Self::new(&std::env::var("DRIFT_TEST_PROGRAM").unwrap_or(program.into()))
    }

    /// Writes a file in the home folder, which is also the working directory.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().expect("a parent")).expect("a writable folder");
        std::fs::write(path, content).expect("a writable file");
    }

    pub fn set_kubeconfig(&self, kubeconfig: &Value) {
        self.write(".kube/config", kubeconfig.to_string());
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments.split_whitespace()).current_dir(self.home.path());
        command.env_clear().env("HOME", self.home.path());
        if cfg!(windows) {
            set_windows_folders(&mut command, self.home.path());
        }
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).spawn().expect("the plugin starts")
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(self.spawn(arguments))
    }

    pub fn run_with_input(&self, arguments: &str, input: &[u8]) -> Run {
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .spawn()
            .expect("the plugin starts");
        let _ = child.stdin.take().expect("a pipe").write_all(input);
        Run::of(child)
    }
}

/// Windows ignores `HOME`. Without these variables, the plugin would find the user's own kubeconfig and config file.
fn set_windows_folders(command: &mut Command, home: &Path) {
    command.env("USERPROFILE", home);
    // The config file is then in the same place as on Unix.
    command.env("APPDATA", home.join(".config"));
    command.env("TEMP", std::env::temp_dir());
    // Windows loads some of its own libraries through this variable.
    command.env("SYSTEMROOT", std::env::var_os("SYSTEMROOT").unwrap_or_default());
}

/// Text without its line breaks and tree lines. On Windows, its paths are also given forward slashes.
fn flatten(text: &str) -> String {
    let flat = text.replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" ");
    if cfg!(windows) { flat.replace('\\', "/") } else { flat }
}

impl Run {
    /// Asserts that a run of `show -o json` exits with 1 if it has a finding, and with 0 if it has none.
    #[track_caller]
    pub fn exits_as_its_findings_say(&self, scenario: &str) {
        let expected = i32::from(!self.findings().is_empty());
        assert_eq!(self.status, Some(expected), "{scenario}: {}", self.all());
    }

    /// Asserts that the error for an unknown key lists exactly the properties of this JSON Schema.
    #[track_caller]
    pub fn expects_keys_of(&self, schema: &Value) {
        let listed = self.stderr.trim().split("expected ").nth(1).unwrap();
        let mut known: Vec<&str> = listed.split(", ").collect();
        known.sort();
        assert_eq!(Vec::from_iter(schema["properties"].as_object().unwrap().keys()), known);
    }

    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().expect("the plugin ends");
        let decode = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        let run = Self {
            status: output.status.code(),
            stdout: decode(output.stdout),
            stderr: decode(output.stderr),
        };
        assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
        run
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}", self.all());
        self
    }

    /// Checks for a phrase in either stream, wherever its lines were wrapped.
    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        assert!(self.contains(phrase), "{phrase:?} is not in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(self, phrase: &str) -> Self {
        assert!(!self.contains(phrase), "{phrase:?} is in:\n{}", self.all());
        self
    }

    /// Tests plant secrets that start with `PLANTED`. This looks for that, plain and in base64.
    #[track_caller]
    pub fn leaks_nothing(self) -> Self {
        self.never_says("PLANTED").never_says("UExBTlRF")
    }

    fn contains(&self, phrase: &str) -> bool {
        flatten(&self.all()).contains(&flatten(phrase))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON ({error}):\n{}", self.all()))
    }

    /// The findings of every resource in a JSON report.
    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        items(&self.json()["resources"])
            .iter()
            .flat_map(|resource| items(&resource["findings"]).to_vec())
            .collect()
    }

    /// Each finding as `TYPE KIND/NAME PATH`.
    #[track_caller]
    pub fn brief(&self) -> Vec<String> {
        let line = |f: &Value| {
            let kind = text(&f["object"]["kind"]);
            let name = text(&f["object"]["name"]);
            format!("{} {kind}/{name} {}", text(&f["type"]), text(&f["path"]))
                .trim_end()
                .to_owned()
        };
        self.findings().iter().map(line).collect()
    }
}

/// Starts a command under GNU time, and discards its output. A process that was started straight from this one would be
/// given this one's peak memory.
pub fn spawn_measured(command: &Command) -> Child {
    let mut timed = Command::new("/usr/bin/time");
    timed
        .args(["--format", "\n%M"])
        .arg(command.get_program())
        .args(command.get_args())
        .env_clear();
    timed.env("PATH", std::env::var_os("PATH").unwrap_or_default());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = command.get_current_dir() {
        timed.current_dir(folder);
    }
    timed
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .expect("GNU time is installed")
}

/// Waits for such a command. Returns its exit status, and its largest resident size in bytes.
pub fn peak_memory(child: Child) -> (Option<i32>, u64) {
    let run = Run::of(child);
    let kibibytes: u64 = run
        .stderr
        .lines()
        .last()
        .and_then(|line| line.parse().ok())
        .expect("a size from GNU time");
    (run.status, kibibytes << 10)
}
