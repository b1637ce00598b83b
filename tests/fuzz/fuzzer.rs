//! Gives libFuzzer's inputs to the check in `src/fuzz.rs` that the variable `DRIFT_FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

use kubectl_drift::fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("DRIFT_FUZZ_TARGET").unwrap_or_default();
    let target = TARGETS.iter().find(|target| target.name == name);
    target.expect("DRIFT_FUZZ_TARGET names a target")
});

/// Writes the target's seeds into the folder that `DRIFT_FUZZ_CORPUS` names, before libFuzzer reads that folder.
fn write_seeds() {
    let Some(corpus) = std::env::var_os("DRIFT_FUZZ_CORPUS") else {
        return;
    };
    for (number, seed) in TARGET.seeds.iter().enumerate() {
        let file = std::path::Path::new(&corpus).join(format!("seed-{number}"));
        std::fs::write(file, seed).expect("the corpus can be written");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    (TARGET.check)(&String::from_utf8_lossy(bytes));
});
