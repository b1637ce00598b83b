//! Work that is shared among the cores.

use std::num::NonZero;

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

const MAX_THREADS: usize = 8;
/// A thread's stack must fit the deepest objects and expressions. Only the part that is used is ever mapped.
const STACK_SIZE: usize = 64 << 20;
/// Handing fewer jobs than this to another thread costs more than it saves.
pub(crate) const BATCH: usize = 32;

/// Starts the threads on which rayon runs all parallel work.
pub(crate) fn start() -> Result<(), ThreadPoolBuildError> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_THREADS))
        .stack_size(STACK_SIZE)
        .build_global()
}

/// Calls `take` with what `make` gives for each input, in order. `make` runs meanwhile on another core.
pub(crate) fn pipe<A: Sync, B: Send>(inputs: &[A], make: impl Fn(&A) -> B + Sync, take: impl FnMut(B)) {
    let (sender, receiver) = std::sync::mpsc::sync_channel::<Vec<B>>(4);
    let make = &make;
    rayon::in_place_scope(|scope| {
        scope.spawn(move |_| {
            // Sending fails only if `take` has panicked, and the scope passes that on.
            let _ = inputs
                .chunks(BATCH)
                .try_for_each(|batch| sender.send(batch.iter().map(make).collect()));
        });
        receiver.into_iter().flatten().for_each(take);
    });
}
