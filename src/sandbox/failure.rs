//! Why a sandbox gave no answer. Each message says what to do next.

use std::time::Duration;

use derive_more::Display;

use crate::object::Id;
use crate::object::time::brief;

/// The way on that needs no engine and no operator's image.
const ON_SCRATCH: &str = "use a scratch cluster with twin --on";

#[derive(Debug, Display)]
pub(crate) enum Problem {
    #[display(
        "the sandbox needs a container engine, and neither docker nor podman is on the PATH; install one, name it in KUBECTL_DRIFT_ENGINE, or {ON_SCRATCH}"
    )]
    NoEngine,
    #[display("KUBECTL_DRIFT_ENGINE names {_0}, which was not found; set it to docker, podman or the path of one")]
    NoSuchEngine(String),
    #[display("{engine} is not running, or you may not use it ({said}); start it, and check that `{engine} ps` works")]
    EngineDown { engine: String, said: String },
    #[display("{engine} could not {action}: {said}; check that it can run containers with `--network none`")]
    EngineFailed {
        engine: String,
        action: String,
        said: String,
    },
    #[display(
        "{engine} could not start the sandbox's first container: {said}; check that it can run containers with `--network none`, and that sandbox.images.helper is a busybox"
    )]
    HolderFailed { engine: String, said: String },
    #[display(
        "cannot pull {image}: {said}; log in to its registry with `{engine} login`, or load the image with `{engine} load`"
    )]
    OperatorNotPulled {
        engine: String,
        image: String,
        said: String,
    },
    #[display("cannot pull {image}: {said}; name a mirror's copy under sandbox.images.{key} in the config file")]
    PlaneNotPulled {
        image: String,
        key: &'static str,
        said: String,
    },
    #[display("{_0:?} is not the name of an image; correct it where it is set")]
    NotAnImage(String),
    #[display(
        "{image} is built for another processor ({built_for}), and the engine runs {engine_runs}; use an engine on a machine with {built_for}, or {ON_SCRATCH}"
    )]
    OtherProcessor {
        image: String,
        built_for: String,
        engine_runs: String,
    },
    #[display(
        "the sandbox is not isolated from the network, so the operator was not started; check that {_0} honours `--network none`"
    )]
    NotIsolated(String),
    #[display(
        "no operator was found for {_0}: no workload may update it and watches its namespace; if the operator runs outside the cluster, {ON_SCRATCH}"
    )]
    NoOperator(Id),
    #[display(
        "more than one operator may reconcile {resource}: {names}; stop one or limit the namespaces that it watches, or {ON_SCRATCH}"
    )]
    SeveralOperators { resource: Id, names: String },
    #[display(
        "the sandbox needs to read {what}, and cannot ({why}); ask for the right to get and list them, or use another account"
    )]
    CannotRead { what: String, why: String },
    #[display("{program} exited in the sandbox with {status}; see its log, or {ON_SCRATCH}")]
    OperatorExited { program: Id, status: String },
    #[display("the sandbox's {program} exited with {status}; see its log, and check its image under sandbox.images")]
    PlaneExited { program: String, status: String },
    #[display("{operator} did not begin to watch its resources in the sandbox within {}; see its log, or allow more with --timeout", brief(*after))]
    NotStarted { operator: Id, after: Duration },
    #[display("the sandbox's control plane was not ready after {}; see its log, and check that the engine has 2 GiB of memory to spare", brief(*_0))]
    PlaneNotReady(Duration),
    #[display(
        "--operator: the sandbox does not serve the CRDs in the manifests; check them with kubectl apply --dry-run=server"
    )]
    KindsNotServed,
    #[display(
        "--operator: the manifests have {found} and not {operator}; render them with the operator's release name and namespace, and select only its resources"
    )]
    NotInManifests { operator: Id, found: String },
    #[display("--operator: the manifests have nothing of {_0} or of its settings; for a changed resource, use -f")]
    NothingOfOperator(Id),
    #[display("--operator: in {_0}, {_1} is missing or has the wrong type; give the release's whole manifests")]
    BadManifest(Id, &'static str),
    #[display(
        "the cluster does not serve the kind of {_0}; check its apiVersion and kind, and that its operator is installed"
    )]
    KindNotServed(Id),
    #[display("the sandbox refused the copy of {object}: {said}; correct the resource, or {ON_SCRATCH}")]
    CopyRefused { object: Id, said: String },
    #[display(
        "{operator} built nothing in the sandbox ({why}); it may need something outside the cluster, which it cannot reach there; see its log, or {ON_SCRATCH}"
    )]
    BuiltNothing { operator: Id, why: String },
}

impl std::error::Error for Problem {}

impl Problem {
    pub(crate) fn with_log(self, log: Vec<String>) -> Logged {
        Logged { problem: self, log }
    }
}

/// A problem, with the last lines of the log that may explain it. The lines are masked.
#[derive(Debug, Display)]
#[display("{problem}")]
pub(crate) struct Logged {
    problem: Problem,
    pub log: Vec<String>,
}

impl std::error::Error for Logged {}
