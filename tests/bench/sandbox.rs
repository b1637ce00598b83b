//! Times `show --sandbox` on resources that each have an ignored computed value and a deleted Service.

use std::time::Instant;

use harness::broker::operator::named;
use harness::broker::stage::{NAMESPACE, Stage};

const RESOURCES: usize = 20;
const ROUNDS: usize = 3;

pub fn time() -> anyhow::Result<()> {
    let stage = Stage::start(env!("CARGO_BIN_EXE_kubectl-drift"))?;
    for number in 0..RESOURCES {
        let name = format!("broker-{number}");
        stage.edit(&stage.add_broker(&name, "{}"), "{memory: 4Gi}");
        stage
            .plane
            .api
            .delete(&named("v1", "Service", NAMESPACE, &name), "Background");
    }
    println!("| Resources | Median | Least | Most |");
    for (selection, count) in [("broker/broker-0", 1), ("brokers", RESOURCES)] {
        let mut seconds = Vec::new();
        for _ in 0..ROUNDS {
            let start = Instant::now();
            let run = stage.run(&format!("show {selection} --sandbox --yes -o json"));
            seconds.push(start.elapsed().as_secs_f64());
            assert_eq!(run.exits(1).findings().len(), 2 * count);
        }
        seconds.sort_by(f64::total_cmp);
        println!(
            "| {count} | {:.1} | {:.1} | {:.1} |",
            seconds[ROUNDS / 2],
            seconds[0],
            seconds[ROUNDS - 1]
        );
    }
    Ok(())
}
