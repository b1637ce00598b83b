//! The rights that `docs/SECURITY.md` lists are enough, and a missing one is named before anything is written.

use crate::shop::{self, container};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![each_command_works_with_the_documented_rights]
}

const SHOW: &str = "{apiGroups: [example.com, '', apps, autoscaling], verbs: [get, list], \
    resources: [sites, secrets, replicasets, pods, persistentvolumeclaims, horizontalpodautoscalers]}";
const FIX: &str = "{apiGroups: ['', apps], verbs: [create, patch], resources: [secrets, replicasets]}";
const RESTART: &str = "{apiGroups: [''], verbs: [create], resources: [pods/eviction]}";
const RECREATE: &str = "{apiGroups: [''], verbs: [delete], resources: [secrets]}";

fn each_command_works_with_the_documented_rights(world: &World) {
    let _kubelet = world.kubelet();
    let set = shop::workload("ReplicaSet", 1);
    world.family([&set, &shop::secret()]);
    let pods = world.ready_pods(1);
    world.want(&[
        &container(&set, "image: 'shop:2'"),
        &harness::with(&shop::secret(), "type: example.com/phrase"),
    ]);
    world.restrict(&format!("[{SHOW}]"));
    assert_eq!(
        world.show("-o json").exits(1).json()["unchecked"],
        serde_json::json!([])
    );
    world
        .fix("")
        .exits(2)
        .says("could not patch ReplicaSet")
        .says("cannot patch resource");
    world.restrict(&format!("[{SHOW}, {FIX}]"));
    world
        .fix("--restart-pods --recreate")
        .exits(2)
        .says("pods/eviction")
        .says("cannot delete")
        .says("no Event was recorded");
    assert_eq!(world.pods()[0]["metadata"]["uid"], pods[0]["metadata"]["uid"]);
    world.restrict(&format!("[{SHOW}, {FIX}, {RESTART}, {RECREATE}]"));
    world.fix("--restart-pods --recreate").exits(0);
    world.plugin.run("undo --yes").exits(0);
}
