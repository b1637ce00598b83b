//! One test's share of the cluster: a namespace, a user, and a home folder for the plugin.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use harness::api::{Api, Reply};
use harness::control_plane::ControlPlane;
use harness::kubelet::{self, Background};
use harness::plugin::{Plugin, Run};
use harness::proxy::{self, Forward};
use harness::server::{Request, Server};
use harness::{eventually, items, schemaless_crd, text, yaml};
use serde_json::{Value, json};

pub const PROFILE: &str = "--no-builtin-profiles --profile site.yaml";

pub struct World {
    pub plane: Arc<ControlPlane>,
    pub api: Api,
    pub namespace: String,
    pub plugin: Plugin,
}

pub fn crds() -> Vec<Value> {
    let mut site = schemaless_crd("example.com/v1", "Site");
    site["spec"]["names"]["shortNames"] = json!(["st"]);
    vec![site, schemaless_crd("example.com/v1", "Gadget")]
}

impl World {
    pub fn new(plane: &Arc<ControlPlane>) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let namespace = format!("test-{}", COUNT.fetch_add(1, Ordering::SeqCst));
        plane.api.create_namespace(&namespace);
        let world = Self {
            plane: plane.clone(),
            api: plane.api.clone(),
            namespace,
            plugin: Plugin::chosen_or(env!("CARGO_BIN_EXE_kubectl-drift")),
        };
        world.connect(&plane.api.url);
        world
    }

    /// On a cluster of its own, with no controllers, for a test that looks at every namespace or installs much.
    pub fn alone(more_crds: &[Value]) -> Self {
        Self::new(&Arc::new(
            ControlPlane::without_controllers(&[&crds(), more_crds].concat()).unwrap(),
        ))
    }

    /// Another namespace, with a home folder of its own.
    pub fn another(&self) -> Self {
        Self::new(&self.plane)
    }

    /// Points the plugin at `server`, as an administrator named after the namespace.
    pub fn connect(&self, server: &str) {
        self.plugin.set_kubeconfig(&self.plane.kubeconfig(
            server,
            &self.namespace,
            Some((&self.namespace, "system:masters")),
        ));
    }

    /// Makes the plugin a user with just these RBAC rules, in this namespace.
    pub fn restrict(&self, rules: &str) {
        let user = format!("{}-restricted", self.namespace);
        let role = self.place(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": user}, "rules": yaml(rules)}));
        self.api.apply("test", &role).ok();
        self.bind(&user, "Role", &user);
    }

    /// Makes the plugin this user, with this role in this namespace. The role must allow listing Sites.
    pub fn bind(&self, user: &str, kind: &str, role: &str) {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": user},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
            "subjects": [{"kind": "User", "name": user}],
        });
        self.api.apply("test", &self.place(binding)).ok();
        let path = self.api.collection("example.com/v1", "Site", &self.namespace);
        harness::until("the role to apply", || {
            self.api
                .try_send("GET", &path, &[("impersonate-user", user)], &[])
                .unwrap()
                .status
                == 200
        });
        self.plugin.set_kubeconfig(&self.plane.kubeconfig(
            &self.api.url,
            &self.namespace,
            Some((user, "system:authenticated")),
        ));
    }

    /// Sends the plugin through a proxy.
    pub fn intercept(&self, handler: impl Fn(&Request, Forward) -> Option<Reply> + Send + Sync + 'static) -> Server {
        let server = proxy::start(&self.plane, handler);
        self.connect(&server.url);
        server
    }

    pub fn place(&self, mut object: Value) -> Value {
        object["metadata"]["namespace"] = json!(self.namespace);
        object
    }

    pub fn site(&self, name: &str, spec: &str) -> Value {
        self.api.create(
            "kubectl-create",
            &self.place(
                json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": name}, "spec": yaml(spec)}),
            ),
        )
    }

    pub fn set_spec(&self, resource: &Value, spec: &str) {
        self.api
            .patch("kubectl-edit", resource, "merge", &json!({"spec": yaml(spec)}));
    }

    pub fn owned(&self, owner: &Value, object: &Value) -> Value {
        self.place(harness::owned(owner, object))
    }

    /// Creates a child as the operator.
    pub fn child(&self, owner: &Value, object: &Value) -> Value {
        self.api.create("operator", &self.owned(owner, object))
    }

    /// A Site named shop, these children, and a profile that wants just them.
    pub fn family<const N: usize>(&self, children: [&Value; N]) -> (Value, [Value; N]) {
        let site = self.site("shop", "{}");
        self.want(&children);
        let made = children.map(|child| self.child(&site, child));
        (site, made)
    }

    /// Writes a profile for Sites with these templates.
    pub fn want(&self, templates: &[&Value]) {
        self.profile(
            json!({"children": templates.iter().map(|template| json!({"template": template})).collect::<Vec<_>>()}),
        );
    }

    pub fn profile(&self, keys: Value) {
        let mut profile =
            yaml("{apiVersion: kubectl-drift/v1, kind: Profile, name: site, for: {group: example.com, kind: Site}}");
        profile
            .as_object_mut()
            .unwrap()
            .extend(keys.as_object().unwrap().clone());
        self.plugin.write("site.yaml", profile.to_string());
    }

    /// A strategic merge patch by a person.
    pub fn edit(&self, object: &Value, patch: &str) -> Value {
        self.api.patch("kubectl-edit", object, "strategic", &yaml(patch))
    }

    pub fn show(&self, arguments: &str) -> Run {
        self.plugin.run(&format!("show sites {PROFILE} {arguments}"))
    }

    pub fn fix(&self, arguments: &str) -> Run {
        self.plugin.run(&fix_command(arguments))
    }

    /// Runs the command that the text report of this `show` ends with, until there is none, and returns how many there
    /// were. Each must succeed.
    #[track_caller]
    pub fn follow_advice(&self, show: &str) -> usize {
        let mut followed = Vec::new();
        loop {
            let report = self.plugin.run(show).stdout;
            let last = report.lines().last().unwrap_or_default();
            let repair = last.split_once("kubectl drift ").map(|(_, command)| command.to_owned());
            let Some(command) = repair.filter(|command| command.starts_with("fix ")) else {
                return followed.len();
            };
            assert!(!followed.contains(&command), "{command} is suggested again");
            let words = shlex::split(&format!("{command} --yes --wait 0s")).unwrap();
            let run = Run::of(self.plugin.command("").args(words).spawn().unwrap());
            // With 1, a later command has the rest to repair.
            assert!(matches!(run.status, Some(0 | 1)), "{command}\n{}", run.all());
            run.says("To undo");
            followed.push(command);
        }
    }

    /// Runs `fix`, and checks from the audit log that it wrote nothing.
    #[track_caller]
    pub fn fix_in_vain(&self, arguments: &str) -> Run {
        let before = self.writes();
        let run = self.fix(arguments);
        assert_eq!(self.writes(), before, "\n{}", run.all());
        run
    }

    /// Each real write that the plugin has sent, as `verb plural/name`.
    pub fn writes(&self) -> Vec<String> {
        let writes = self
            .plane
            .audit(&self.namespace)
            .into_iter()
            .filter(|(verb, uri)| verb != "get" && verb != "list" && !uri.contains("dryRun="));
        let tail = |uri: &str| {
            uri.split('?')
                .next()
                .unwrap()
                .rsplit(&format!("/{}/", self.namespace))
                .next()
                .unwrap()
                .to_owned()
        };
        writes.map(|(verb, uri)| format!("{verb} {}", tail(&uri))).collect()
    }

    /// Plays an operator that does `job` only while the resource carries an annotation, as if that had woken it.
    pub fn on_nudge(&self, resource: &Value, job: impl Fn(&Api) + Send + 'static) -> Background {
        let api = self.api.clone();
        let resource = resource.clone();
        Background::every(std::time::Duration::from_millis(100), move || {
            if api.get(&resource)["metadata"]["annotations"].is_object() {
                job(&api);
            }
        })
    }

    pub fn set_status(&self, manager: &str, resource: &Value, status: &str) {
        self.api
            .patch(manager, resource, "merge/status", &json!({"status": yaml(status)}));
    }

    pub fn kubelet(&self) -> Background {
        kubelet::start(&self.api, &self.namespace, |_| true)
    }

    pub fn pods(&self) -> Vec<Value> {
        self.api.list("v1", "Pod", &self.namespace)
    }

    /// Waits until there are this many pods, all ready.
    #[track_caller]
    pub fn ready_pods(&self, count: usize) -> Vec<Value> {
        eventually("ready pods", || {
            Some(self.pods())
                .filter(|pods| pods.len() == count && pods.iter().all(|pod| pod["status"]["phase"] == "Running"))
        })
    }

    /// A field of the object as it is now, by JSON pointer.
    #[track_caller]
    pub fn at(&self, object: &Value, pointer: &str) -> Value {
        self.api.get(object).pointer(pointer).cloned().unwrap_or_default()
    }

    /// The managers of the object's content, as `name Operation`.
    pub fn managers(&self, object: &Value) -> Vec<String> {
        let entries = self.at(object, "/metadata/managedFields");
        let content = items(&entries).iter().filter(|entry| entry["subresource"] != "status");
        let mut managers: Vec<String> = content
            .map(|entry| format!("{} {}", text(&entry["manager"]), text(&entry["operation"])))
            .collect();
        managers.sort();
        managers
    }

    pub fn kubectl(&self, arguments: &[&str]) -> String {
        let output = std::process::Command::new(self.plane.binaries.join("kubectl"))
            .env_clear()
            .env("HOME", self.plane.kubeconfig_path().parent().unwrap())
            .env("KUBECONFIG", self.plane.kubeconfig_path())
            .args(["--namespace", &self.namespace])
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

pub fn fix_command(arguments: &str) -> String {
    format!(
        "fix sites {PROFILE} --yes {} {arguments}",
        if arguments.contains("--wait") { "" } else { "--wait 0s" }
    )
}

pub fn uids(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| text(&object["metadata"]["uid"])).collect()
}

/// Whether a suggested command only asks the operator, which repairs nothing and needs a container engine.
pub fn is_question(command: &str) -> bool {
    command.starts_with("show ") && command.ends_with(" --sandbox")
}
