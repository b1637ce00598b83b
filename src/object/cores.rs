//! Work that is shared among the cores.

use std::num::NonZero;

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

const MAX_THREADS: usize = 8;
/// A thread's stack must fit the deepest objects and expressions. Only the part that is used is ever mapped.
const STACK_SIZE: usize = 64 << 20;
/// Handing fewer jobs than this to another thread costs more than it saves.
pub(crate) const BATCH: usize = 32;

/// How many of `count` slow jobs go to a thread at once. Even a few are spread over the threads.
pub(crate) fn share_of(count: usize) -> usize {
    (count / (4 * rayon::current_num_threads())).clamp(1, BATCH / 2)
}

/// Starts the threads on which rayon runs all parallel work.
pub(crate) fn start() -> Result<(), ThreadPoolBuildError> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_THREADS))
        .stack_size(STACK_SIZE)
        .build_global()
}

/// Frees something large on another thread, so that nobody waits for that.
pub(crate) fn drop_aside(value: impl Send + 'static) {
    rayon::spawn(move || drop(value));
}
