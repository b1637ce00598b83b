//! The real binary with no cluster: reports from files, profiles, bad input and stored formats.

mod cases;
mod causes;
mod config;
mod everyday;
mod files;
mod first_look;
mod formats;
mod layout;
mod manual;
mod profiles;
mod report;
mod team_formats;

use harness::plugin::{Plugin, Run};

const EXAMPLE: &str = include_str!("../../docs/examples/oracle.yaml");

const HEAD: &str = "apiVersion: kubectl-drift/v1\nkind: Profile\nname: site\nfor: {group: example.com, kind: Site}\n";

fn plugin() -> Plugin {
    Plugin::new(env!("CARGO_BIN_EXE_kubectl-drift"))
}

/// Runs `show` with a profile, given from its fifth line on, over a Site with this spec and these other objects.
fn show(profile: &str, spec: &str, objects: &str, flags: &str) -> Run {
    let plugin = plugin();
    plugin.write("site.yaml", format!("{HEAD}{profile}"));
    let site =
        format!("{{apiVersion: example.com/v1, kind: Site, metadata: {{name: shop, namespace: web}}, spec: {spec}}}");
    plugin.write("saved.yaml", format!("---\n{site}\n---\n{objects}"));
    plugin.run(&format!(
        "show --from saved.yaml --no-builtin-profiles --profile site.yaml {flags}"
    ))
}
