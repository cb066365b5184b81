//! The `eqopt` command.

/// Searches allocate many small, short-lived things, on every thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    eqopt::cli::main()
}
