//! Work that is shared among the cores.

use std::num::NonZero;

const MAX_THREADS: usize = 8;
/// For the deepest objects and expressions. Only what is used is ever mapped.
const STACK_SIZE: usize = 64 << 20;
/// For fewer jobs than this, threads cost more than they save.
const MANY: usize = 32;

/// Runs `work` once on each core, and gives the results. `work` shares the jobs out itself.
pub(crate) fn on_each<T: Send>(jobs: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let cores = if jobs < MANY { 1 } else { std::thread::available_parallelism().map_or(1, NonZero::get) };
    std::thread::scope(|scope| {
        // Where no thread can be had, this one does it all.
        let spawn = |_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, &work).ok();
        let helpers: Vec<_> = (1..cores.min(MAX_THREADS)).filter_map(spawn).collect();
        let mut results = vec![work()];
        for helper in helpers {
            results.push(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

/// Calls `take` with what `make` gives for each input, in order. `make` runs meanwhile on another core.
pub(crate) fn pipe<A: Sync, B: Send>(inputs: &[A], make: impl Fn(&A) -> B + Sync, mut take: impl FnMut(B)) {
    std::thread::scope(|scope| {
        let (sender, receiver) = std::sync::mpsc::sync_channel::<Vec<B>>(4);
        let make = &make;
        let produce = move || inputs.chunks(MANY).try_for_each(|chunk| sender.send(chunk.iter().map(make).collect()));
        if inputs.len() >= 4 * MANY
            && std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, produce).is_ok()
        {
            receiver.into_iter().flatten().for_each(take);
        } else {
            inputs.iter().for_each(|input| take(make(input)));
        }
    });
}
