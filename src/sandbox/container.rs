//! The containers of a sandbox, as arguments that docker and podman both take.
//!
//! The first container, the holder, has no network but loopback. Every other joins its network and its processes, so
//! all of them stop when the holder does. The holder stops when its standard input closes, however this program ends.

use std::collections::BTreeMap;

/// Every container has this label, and its value is the name of the run.
pub(crate) const LABEL: &str = "kubectl-drift.sandbox";

const PREFIX: &str = "kubectl-drift-";

/// The line that ends each of the holder's answers.
pub(crate) const END_OF_ANSWER: &str = "end-of-answer";

/// The holder stops if it has heard nothing for this long, as when this program has been suspended.
const IDLE_SECONDS: u32 = 600;

/// No container gains a right, writes to the engine's log, or uses up the host's processes.
const CONFINED: &str = "--cap-drop all --security-opt no-new-privileges --log-driver none --no-healthcheck \
                        --pids-limit 4096";

/// The content of each file, by its absolute path.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Container {
    /// What follows the run's name in the container's.
    pub role: String,
    pub image: String,
    /// Empty for the image's own entrypoint.
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub user: Option<String>,
    /// No container of the operator's has one.
    pub capability: Option<&'static str>,
    pub working_dir: Option<String>,
    /// The folders that the program may write to.
    pub scratch: Vec<String>,
    /// These are written to the container's layer, so none may hold a Secret of the cluster.
    pub files: Files,
}

pub(crate) fn run_name(now_seconds: i64, random: &str) -> String {
    format!("{PREFIX}{now_seconds}-{random}")
}

/// The name of the run that a container belongs to, and the time at which that run began.
pub(super) fn run_of(container: &str) -> Option<(&str, i64)> {
    let mut parts = container.strip_prefix(PREFIX)?.split('-');
    let began = parts.next()?;
    let length = PREFIX.len() + began.len() + 1 + parts.next()?.len();
    Some((&container[..length], began.parse().ok()?))
}

pub(crate) fn is_holder(container: &str) -> bool {
    run_of(container).is_some_and(|(run, _)| run == container)
}

/// `inspected` has a line for the holder and one for another container, each with its id and its network.
pub(crate) fn has_joined_holder(inspected: &str, run: &str) -> bool {
    match Vec::from_iter(inspected.split_whitespace())[..] {
        [holder, "none", _, network] => [holder, run].contains(&network.trim_start_matches("container:")),
        _ => false,
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// The holder prints its variables once, and then the state of the network for each line that it reads. Its user is
/// one that no operator runs as.
pub(crate) fn holder_arguments(run: &str, image: &str) -> Vec<String> {
    let mut arguments = words(&format!(
        "run -i --name {run} --label {LABEL}={run} --network none {CONFINED} --user 65533 --entrypoint sh {image} -c"
    ));
    arguments.push(format!(
        "export -p; echo {END_OF_ANSWER}; cd /proc/net; while read -t {IDLE_SECONDS} line; do \
         for table in route ipv6_route snmp tcp tcp6; do echo \"# $table\"; cat $table 2>/dev/null; done; \
         echo {END_OF_ANSWER}; done"
    ));
    arguments
}

/// Joins standard input and output to a port in the sandbox, once something listens there.
pub(crate) fn tunnel_arguments(run: &str, port: u16) -> Vec<String> {
    let mut arguments = words(&format!("exec -i {run} sh -c"));
    arguments.push(format!("until nc 127.0.0.1 {port}; do sleep 0.1; done"));
    arguments
}

/// The variables that the engine passes in from the host, such as proxies, going by what the holder got.
pub(crate) fn variables_from_host(exported: &str) -> Vec<String> {
    let own = [
        "HOME",
        "HOSTNAME",
        "OLDPWD",
        "PATH",
        "PWD",
        "SHLVL",
        "TERM",
        "container",
    ];
    let lines = exported.lines().filter_map(|line| line.strip_prefix("export "));
    let names = lines.filter_map(|line| Some(line.split_once('=')?.0));
    names.filter(|name| !own.contains(name)).map(String::from).collect()
}

impl Container {
    pub(crate) fn name(&self, run: &str) -> String {
        format!("{run}-{}", self.role)
    }

    /// `from_host` are the variables that the engine would pass in. They are emptied.
    pub(crate) fn create_arguments(&self, run: &str, from_host: &[String]) -> Vec<String> {
        let mut arguments = words(&format!(
            "create --name {} --label {LABEL}={run} --network container:{run} --pid container:{run} {CONFINED} \
             --memory 3g --memory-swap 3g",
            self.name(run)
        ));
        // Docker would hide the files that are copied in below a tmpfs.
        for folder in self.scratch.iter().filter(|folder| !self.has_files_in(folder)) {
            arguments.extend(["--tmpfs".into(), format!("{folder}:rw,exec,mode=1777,size=1g")]);
        }
        let mut env: BTreeMap<&str, &str> = from_host.iter().map(|name| (name.as_str(), "")).collect();
        env.extend(self.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        for (name, value) in env {
            arguments.extend(["--env".into(), format!("{name}={value}")]);
        }
        let options = [
            ("--cap-add", self.capability),
            ("--user", self.user.as_deref()),
            ("--workdir", self.working_dir.as_deref()),
            ("--entrypoint", self.command.first().map(String::as_str)),
        ];
        for (flag, value) in options {
            if let Some(value) = value {
                arguments.extend([flag.into(), value.into()]);
            }
        }
        arguments.push(self.image.clone());
        arguments.extend(self.command.iter().skip(1).chain(&self.args).cloned());
        arguments
    }

    fn has_files_in(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        self.files.keys().any(|path| path.starts_with(&start))
    }

    /// The files as a tar archive for `cp`. It names no other folder of the image, since that might be a link.
    pub(crate) fn archive(&self) -> std::io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for folder in self.scratch.iter().filter(|folder| self.has_files_in(folder)) {
            append(&mut archive, folder, tar::EntryType::Directory, 0o1777, &[])?;
        }
        for (path, content) in &self.files {
            append(&mut archive, path, tar::EntryType::Regular, 0o755, content)?;
        }
        archive.into_inner()
    }
}

fn append(
    archive: &mut tar::Builder<Vec<u8>>,
    path: &str,
    kind: tar::EntryType,
    mode: u32,
    content: &[u8],
) -> std::io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    header.set_size(content.len() as u64);
    archive.append_data(&mut header, path.trim_start_matches('/'), content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_holders_own_network_will_do() {
        let answers = [
            "a none\nb container:a",
            "a none\nb container:run",
            "a none\nb bridge",
            "a host\nb container:a",
            "",
        ];
        assert_eq!(
            answers.map(|answer| has_joined_holder(answer, "run")),
            [true, true, false, false, false]
        );
    }

    #[test]
    fn a_container_gets_nothing_of_the_host() {
        let container = Container {
            role: "operator".into(),
            image: "op:1".into(),
            command: words("/manager run"),
            args: words("--privileged"),
            env: [("NO_PROXY".into(), "own".into())].into(),
            scratch: words("/tmp /cache"),
            files: [("/tmp/certs/tls.crt".into(), Vec::new())].into(),
            ..Container::default()
        };
        let from_host = variables_from_host("export HOME='/'\nexport HTTP_PROXY='http://me:pw@a'\nexport NO_PROXY='a'");
        let line = container.create_arguments("run", &from_host).join(" ");
        assert!(line.contains("--network container:run --pid container:run --cap-drop all"));
        assert!(line.contains("--log-driver none"));
        assert_eq!(
            line.split_once("3g --tmpfs ").unwrap().1,
            "/cache:rw,exec,mode=1777,size=1g --env HTTP_PROXY= --env NO_PROXY=own --entrypoint /manager op:1 run --privileged"
        );
    }
}
