use std::process::ExitCode;

/// The expression parser recurses deeply, and a main thread's stack may be as small as 1 MiB.
const STACK_SIZE: usize = 256 << 20;

/// Comparing is mostly allocating, and the system allocators, musl's above all, are slow at it.
/// Huge pages are switched off in `Cargo.toml`, since they add a tenth to the memory and save no time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let thread = std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(kubectl_drift::main);
    // Status 1 would say that drift was found.
    let failure = ExitCode::from(2);
    match thread {
        Ok(thread) => thread.join().unwrap_or(failure),
        Err(error) => {
            eprintln!("error: cannot start a thread: {error}");
            failure
        }
    }
}
