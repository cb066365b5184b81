//! Turns a crash inside LLVM into a message. Its readers trust bitcode, and recurse on nesting.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::{Once, OnceLock};

const SIGNALS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP, libc::SIGFPE, libc::SIGABRT];

static EARLIER_ACTIONS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

thread_local! {
    static MESSAGE: Cell<Option<*const str>> = const { Cell::new(None) };
}

fn exit_if_guarded() {
    if let Some(message) = MESSAGE.get() {
        // SAFETY: `exit_on_crash` holds the message while it is set, and both calls are signal-safe.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.cast(), (&*message).len());
            libc::_exit(libc::EXIT_FAILURE);
        }
    }
}

// shim/measure.cpp
unsafe extern "C" {
    /// Does not return if this thread is in a trial compile, which then fails.
    safe fn eqopt_abandon_compile();
}

extern "C" fn on_signal(signal: c_int) {
    eqopt_abandon_compile();
    exit_if_guarded();
    // The fault is not LLVM's. It repeats on return, under the handler that was there before.
    for (_, action) in
        SIGNALS.iter().zip(EARLIER_ACTIONS.get().into_iter().flatten()).filter(|(each, _)| **each == signal)
    {
        // SAFETY: the system gave us this action.
        unsafe { libc::sigaction(signal, action, std::ptr::null_mut()) };
    }
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    eqopt_abandon_compile();
    exit_if_guarded();
    // SAFETY: LLVM passes a C string.
    eprintln!("eqopt: error: LLVM failed: {}", unsafe { std::ffi::CStr::from_ptr(reason) }.to_string_lossy());
    std::process::exit(libc::EXIT_FAILURE);
}

/// Makes a fatal error of the back end fail a trial compile, and not end the process. A compiler that loads
/// the plugin has a handler of its own.
pub fn catch_fatal_errors() {
    static INSTALLED: Once = Once::new();
    // SAFETY: the handler has the type that is asked for.
    INSTALLED.call_once(|| unsafe {
        llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(on_fatal_error))
    });
}

fn install_handlers() {
    catch_fatal_errors();
    // SAFETY: zero is a valid `sigaction`, and the handlers have the types that are asked for.
    unsafe {
        let (mut ours, mut earlier): (libc::sigaction, _) = (std::mem::zeroed(), std::mem::zeroed());
        ours.sa_sigaction = on_signal as *const () as usize;
        // Rust gives each thread a second stack, which is what lets this survive an overflow.
        ours.sa_flags = libc::SA_ONSTACK;
        EARLIER_ACTIONS.get_or_init(|| {
            SIGNALS.map(|signal| {
                libc::sigaction(signal, &ours, &mut earlier);
                earlier
            })
        });
    }
}

/// Runs `job`. If it crashes, prints `message` and ends the process, so this is for commands only.
pub fn exit_on_crash<T>(message: &str, job: impl FnOnce() -> T) -> T {
    struct Restore(Option<*const str>);
    impl Drop for Restore {
        fn drop(&mut self) {
            MESSAGE.set(self.0);
        }
    }
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(install_handlers);
    let line = format!("{message}\n");
    let _restore = Restore(MESSAGE.replace(Some(line.as_str())));
    job()
}
