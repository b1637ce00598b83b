//! State that moves while a system runs: which member leads, which version serves, and whether set-up is over.

use super::words::WordSet;

/// Words for a role that passes from member to member.
const ROLES: WordSet =
    WordSet("primary leader master active standby replica slave follower secondary writer reader rw ro");

/// Words for one of the versions that run side by side during a rollout.
const VERSIONS: WordSet = WordSet("hash revision canary preview blue green");

const SET_UP: WordSet = WordSet("bootstrap initial");

/// Whether a label's key or value names a role, as `cnpg.io/instanceRole` does.
pub(crate) fn names_role(text: &str) -> bool {
    ROLES.is_in(text) || WordSet("role").is_in(text)
}

/// Whether a selector's term picks one pod, or picks by a role or a version, which at times no pod has or another pod has.
pub(crate) fn is_moving(key: &str, value: &str, resource: &str) -> bool {
    // The name of a product, such as `active-mq`, is no role.
    let names_product = ["app", "app.kubernetes.io/name", "app.kubernetes.io/managed-by"].contains(&key);
    let term = format!("{key} {}", value.replace(resource, ""));
    !names_product && (ROLES.is_in(&term) || VERSIONS.is_in(&term) || WordSet("pod").is_in(&term))
}

/// Whether a setting is needed only to start a new system, as `cluster.initial_master_nodes` is. The same words stand
/// in settings that are needed for ever, such as `bootstrap.servers` and `initialDelaySeconds`.
pub(crate) fn is_for_set_up(setting: &str) -> bool {
    SET_UP.is_in(setting) && !WordSet("servers delay heap size interval").is_in(setting)
}

/// Whether a child's name says that it serves only to start a new system, as `db-initdb` does.
pub(crate) fn names_set_up(name: &str) -> bool {
    SET_UP.is_in(name) || WordSet("init initdb setup join").is_in(name)
}

/// Whether a field of a workload holds its rollout back.
pub(crate) fn holds_rollout(field: &str) -> bool {
    WordSet("paused suspend partition").is_in(field)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_or_a_version_moves_and_a_name_does_not() {
        for (key, value) in [
            ("role", "standby"),
            ("color", "blue"),
            ("track", "canary"),
            ("pod-template-hash", "7f"),
        ] {
            assert!(is_moving(key, value, "shop"), "{key}");
        }
        for (key, value) in [
            ("app", "active-mq"),
            ("tier", "replication"),
            ("site", "shop-primary"),
            ("name", "greenhouse"),
        ] {
            assert!(!is_moving(key, value, "shop-primary"), "{key}");
        }
    }
}
