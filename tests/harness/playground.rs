//! `cargo run --example cluster`: the tests' cluster, for trying the plugin by hand. `-- --scratch` adds a second, for twins.

use harness::control_plane::ControlPlane;

fn main() -> anyhow::Result<()> {
    let plane = ControlPlane::start(&[])?;
    let _kubelet = harness::kubelet::start(&plane.api, "default", |_| true);
    println!(
        "A cluster is running on loopback. Pods in the default namespace are marked Ready, but no container runs."
    );
    let wants_scratch = std::env::args().any(|argument| argument == "--scratch");
    let _scratch = if wants_scratch {
        Some(start_scratch(&plane)?)
    } else {
        None
    };
    println!("In another terminal:\n");
    println!("  export KUBECONFIG={}", plane.kubeconfig_path().display());
    println!(
        "  export PATH={}/target/debug:{}:$PATH",
        env!("CARGO_MANIFEST_DIR"),
        plane.binaries.display()
    );
    println!("\nCtrl-C stops it and removes its data.");
    loop {
        std::thread::park();
    }
}

fn start_scratch(first: &ControlPlane) -> anyhow::Result<ControlPlane> {
    let mut scratch = ControlPlane::start(&[])?;
    scratch.start_scheduler()?;
    let mut kubeconfig = first.kubeconfig(&first.api.url, "default", None);
    scratch.add_context(&mut kubeconfig, "scratch", &scratch.api.url);
    std::fs::write(first.kubeconfig_path(), kubeconfig.to_string())?;
    println!("A second, with a scheduler and a Node, is the context scratch.");
    Ok(scratch)
}
