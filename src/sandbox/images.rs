//! Which images a sandbox runs.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::failure::Problem;
use crate::object::image::Image;
use crate::object::{Json, Object};

/// The images of everything but the operator. `{version}` stands for the cluster's, such as `v1.34.3`.
#[derive(Clone)]
pub(crate) struct Images {
    pub api_server: String,
    pub controller_manager: String,
    pub etcd: String,
    /// A busybox.
    pub helper: String,
}

impl Default for Images {
    fn default() -> Self {
        Self {
            api_server: "registry.k8s.io/kube-apiserver:{version}".into(),
            controller_manager: "registry.k8s.io/kube-controller-manager:{version}".into(),
            etcd: "registry.k8s.io/etcd:3.5.21-0".into(),
            helper: "registry.k8s.io/e2e-test-images/busybox:1.36.1-1".into(),
        }
    }
}

impl Images {
    /// Each image with its key in the config file.
    pub(crate) fn by_key(&mut self) -> [(&'static str, &mut String); 4] {
        [
            ("apiServer", &mut self.api_server),
            ("controllerManager", &mut self.controller_manager),
            ("etcd", &mut self.etcd),
            ("helper", &mut self.helper),
        ]
    }

    /// The official images have no vendor's suffix, as in `v1.34.3-eks-1` and `v1.34.3+k3s1`.
    pub(crate) fn for_version(mut self, git_version: &str) -> Self {
        let version = git_version.split(['-', '+']).next().unwrap_or_default();
        for (_, image) in self.by_key() {
            *image = image.replace("{version}", version);
        }
        self
    }
}

/// The container's image, by the digest that one of the `pods` runs. A tag may have moved since the pod started.
pub(crate) fn running(container: &Value, pods: &[Object]) -> String {
    let wanted = container["image"].text();
    let digest = pods.iter().find_map(|pod| pulled_by(pod, container));
    digest.unwrap_or(wanted).to_owned()
}

/// `None` if the pod runs another release, or if its runtime gives only a bare id, which cannot be pulled.
fn pulled_by<'a>(pod: &'a Object, container: &Value) -> Option<&'a str> {
    let is_namesake = |other: &&Value| other["name"] == container["name"];
    let in_pod = pod["spec"]["containers"].items().iter().find(is_namesake)?;
    let status = pod["status"]["containerStatuses"].items().iter().find(is_namesake)?;
    let wanted = Image::parse(container["image"].text());
    let started = Image::parse(in_pod["image"].text());
    let id = status["imageID"].text().trim_start_matches("docker-pullable://");
    let is_same_release = wanted.name() == started.name() && wanted.release() == started.release();
    (is_same_release && wanted.digest.is_empty() && id.contains("@sha256:")).then_some(id)
}

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[A-Za-z0-9][A-Za-z0-9._-]*(:[0-9]+)?(/[A-Za-z0-9._-]+)*(:[A-Za-z0-9._-]+)?(@[a-z0-9]+:[0-9a-f]+)?$")
        .expect("a valid pattern")
});

/// The name with its registry, as a kubelet would pull it. The name comes from the cluster, and the engine must not
/// take it for a flag or, as podman takes `oci-archive:file`, for a file of the host.
pub(crate) fn qualified(image: &str) -> Result<String, Problem> {
    if !REFERENCE.is_match(image) {
        return Err(Problem::NotAnImage(image.into()));
    }
    Ok(match image.split_once('/') {
        None => format!("docker.io/library/{image}"),
        Some((host, _)) if host == "localhost" || host.contains(['.', ':']) => image.into(),
        Some(_) => format!("docker.io/{image}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    #[test]
    fn the_image_is_the_digest_that_runs() {
        let image = |(started, id): &(&str, &str)| {
            let pod = format!(
                "{{spec: {{containers: [{{name: m, image: '{started}'}}]}}, status: {{containerStatuses: [{{name: m, imageID: '{id}'}}]}}}}"
            );
            running(&yaml("{name: m, image: 'a.io/op:2'}"), &[Object::new(yaml(&pod))])
        };
        table(
            image,
            [
                (("a.io/op:2", "a.io/op@sha256:ab"), "a.io/op@sha256:ab"),
                (
                    ("b.io/op:2", "docker-pullable://b.io/op@sha256:ab"),
                    "b.io/op@sha256:ab",
                ),
                (("a.io/op:2", "sha256:ab"), "a.io/op:2"),
                (("a.io/op:1", "a.io/op@sha256:ab"), "a.io/op:2"),
            ],
        );
    }

    #[test]
    fn a_name_cannot_be_taken_for_a_flag_or_a_file() {
        table(
            |image: &&str| qualified(image).unwrap_or_default(),
            [
                ("localhost:5000/op@sha256:ab", "localhost:5000/op@sha256:ab"),
                ("team/op:1", "docker.io/team/op:1"),
                ("oci-archive:file", "docker.io/library/oci-archive:file"),
                ("dir:/etc", ""),
                ("--privileged", ""),
                ("op --privileged", ""),
            ],
        );
    }

    #[test]
    fn the_control_plane_has_the_clusters_version() {
        let images = Images::default().for_version("v1.31.4-eks-2d5f260");
        assert_eq!(images.api_server, "registry.k8s.io/kube-apiserver:v1.31.4");
    }
}
