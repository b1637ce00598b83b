//! Tells a person's tool from a controller by its field manager.

/// The managers that people's tools write under, in lower case. A `*` stands for any ending.
const PEOPLE: &str = "kubectl* oc oc.exe k9s* lens* openlens* freelens* node-fetch* dashboard* kubernetes-dashboard* \
    headlamp* octant* kubenav* aptakube* mozilla* curl httpie postmanruntime";

/// The built-in list, and the names that the user added.
#[derive(Clone, Debug, Default)]
pub(crate) struct People(pub Vec<String>);

impl People {
    pub(crate) fn contains(&self, manager: &str) -> bool {
        let manager = manager.to_lowercase();
        PEOPLE.split(' ').chain(self.0.iter().map(String::as_str)).any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => manager.starts_with(&start.to_lowercase()),
            None => pattern.eq_ignore_ascii_case(&manager),
        })
    }
}

/// Annotations that kubectl leaves behind. Removing the first would roll the pods again.
pub(crate) const STAMPS: [&str; 3] =
    ["kubectl.kubernetes.io/restartedAt", super::metadata::LAST_APPLIED, "kubernetes.io/change-cause"];
