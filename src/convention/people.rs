//! Tells a person's tool from a controller by its field manager.

/// The managers that people's tools write under, in lower case. A `*` stands for any ending.
const PEOPLE: &str = "kubectl* k k.exe kc oc oc.exe k9s* lens* openlens* freelens* node-fetch* dashboard* kubernetes-dashboard* \
    headlamp* octant* kubenav* aptakube* mozilla* curl httpie postmanruntime";

static BUILT_IN: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| PEOPLE.split(' ').collect());

/// The built-in list, and the names that the user added.
#[derive(Clone, Debug, Default)]
pub(crate) struct People(pub Vec<String>);

impl People {
    pub(crate) fn contains(&self, manager: &str) -> bool {
        BUILT_IN
            .iter()
            .copied()
            .chain(self.0.iter().map(String::as_str))
            .any(|pattern| match pattern.strip_suffix('*') {
                Some(start) => manager
                    .get(..start.len())
                    .is_some_and(|head| head.eq_ignore_ascii_case(start)),
                None => pattern.eq_ignore_ascii_case(manager),
            })
    }
}

/// Whether both people and controllers write under this name, as with a web console or a client library's default.
pub(crate) fn is_shared_name(manager: &str) -> bool {
    [
        "argocd-server",
        "rancher",
        "GoogleCloudConsole",
        "OpenAPI-Generator",
        "Swagger-Codegen",
    ]
    .contains(&manager)
}

/// Whether this is one of Kubernetes' own controllers.
pub(crate) fn is_kubernetes(manager: &str) -> bool {
    [
        "kube-controller-manager",
        "kube-scheduler",
        "kube-apiserver",
        "kubelet",
        "k3s",
    ]
    .contains(&manager)
}

/// Whether this manager's name says that it scales workloads by itself.
pub(crate) fn is_autoscaler(manager: &str) -> bool {
    ["scal", "keda"]
        .iter()
        .any(|word| manager.to_lowercase().contains(word))
}

/// Whether this is a tool that re-creates objects from a backup. It then owns all that the operator had written.
pub(crate) fn is_restore_tool(manager: &str) -> bool {
    ["velero", "kasten", "k10", "trilio", "px-backup", "stork"]
        .iter()
        .any(|tool| manager.starts_with(tool))
}

/// Whether this is an annotation that kubectl or a console leaves behind. Removing a `restartedAt` would roll the pods
/// again.
pub(crate) fn is_stamp(key: &str) -> bool {
    key.ends_with("/restartedAt")
        || [crate::object::metadata::LAST_APPLIED, "kubernetes.io/change-cause"].contains(&key)
}
