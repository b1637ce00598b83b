//! `cargo run --example cluster`: the tests' cluster, for trying the plugin by hand.

use harness::control_plane::ControlPlane;

fn main() -> anyhow::Result<()> {
    let plane = ControlPlane::start(&[])?;
    let _kubelet = harness::kubelet::start(&plane.api, "default", |_| true);
    println!(
        "A cluster is running on loopback. Pods in the default namespace are marked Ready, but no container runs."
    );
    println!("In another terminal:\n");
    println!("  export KUBECONFIG={}", plane.kubeconfig_path().display());
    println!("  export PATH={}/target/debug:{}:$PATH", env!("CARGO_MANIFEST_DIR"), plane.binaries.display());
    println!("\nCtrl-C stops it and removes its data.");
    loop {
        std::thread::park();
    }
}
