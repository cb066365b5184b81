//! The `eqopt` command.

/// Searches allocate many small, short-lived things. With the feature, the library has set it already.
#[cfg(not(feature = "mimalloc"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    eqopt::cli::main()
}
