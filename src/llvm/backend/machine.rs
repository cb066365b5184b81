//! A target machine: the back end with its options.

use std::ffi::{CStr, c_void};
use std::os::unix::fs::MetadataExt;
use std::{env, fs};

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use crate::llvm::{Definition, Functions, ffi};

// shim/machine.cpp
unsafe extern "C" {
    /// Null if LLVM has no back end for the module's triple and data layout.
    fn eqopt_machine_of_module(module: LLVMModuleRef) -> *mut c_void;
    /// The copy writes no side file.
    fn eqopt_machine_copy(model: *const c_void) -> *mut c_void;
    fn eqopt_machine_close(machine: *mut c_void);
    fn eqopt_machine_describe(machine: *const c_void, out: ffi::Bytes);
    /// Appends a line with the name of each of LLVM's options that this process was given.
    fn eqopt_given_options(out: ffi::Bytes);
    /// Runs module passes if `only` is null. The pipeline must parse.
    fn eqopt_run_passes(
        machine: *mut c_void,
        module: LLVMModuleRef,
        only: LLVMValueRef,
        pipeline: *const u8,
        size: usize,
    ) -> bool;
}

#[derive(Debug)]
pub struct Machine {
    pub(super) raw: *mut c_void,
}

// SAFETY: a target machine belongs to no context, and so to no thread.
unsafe impl Send for Machine {}

impl Machine {
    /// As `llc` would make it for the module. `None` if LLVM has no such back end.
    pub fn of_module(functions: &Functions) -> Option<Self> {
        // SAFETY: the module is alive.
        let raw = unsafe { eqopt_machine_of_module(functions.raw) };
        (!raw.is_null()).then(|| Self { raw })
    }

    /// `model` is a live `TargetMachine`.
    pub(in crate::llvm) unsafe fn like(model: *const c_void) -> Self {
        Self { raw: unsafe { eqopt_machine_copy(model) } }
    }

    /// The first part of the triple, such as `thumbv7m`.
    pub fn architecture(&self) -> String {
        // SAFETY: the machine is alive.
        let (_, description) = ffi::collect_text(|out| unsafe { eqopt_machine_describe(self.raw, out) });
        description.split(['-', '\n']).next().unwrap_or_default().to_owned()
    }

    /// Equal for two machines, in any processes, only if they compile alike.
    pub fn identity(&self) -> Vec<u8> {
        // SAFETY: the machine is alive.
        let (_, mut identity) = ffi::collect(|out| unsafe { eqopt_machine_describe(self.raw, out) });
        identity.extend(given_options().join("\0").bytes());
        for code in [llvm_sys::core::LLVMContextCreate as *const c_void, given_options as *const c_void] {
            identity.extend(library_stamp(code).into_iter().flatten().flat_map(i64::to_le_bytes));
        }
        identity
    }

    /// Runs LLVM's function passes. Whatever was read from the function is outdated afterwards.
    /// False if they changed little or nothing.
    pub fn run_function_passes<'m>(
        &self,
        functions: &mut Functions<'m>,
        definition: Definition<'m>,
        pipeline: &'static str,
    ) -> bool {
        // SAFETY: all three are alive.
        unsafe {
            eqopt_run_passes(self.raw, functions.raw, definition.raw, pipeline.as_ptr(), pipeline.len())
        }
    }

    pub(super) unsafe fn run_module_passes(&self, module: LLVMModuleRef, pipeline: &'static str) {
        unsafe {
            eqopt_run_passes(self.raw, module, std::ptr::null_mut(), pipeline.as_ptr(), pipeline.len())
        };
    }
}

impl Clone for Machine {
    fn clone(&self) -> Self {
        // SAFETY: the machine is alive.
        unsafe { Self::like(self.raw) }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: nothing else owns it.
        unsafe { eqopt_machine_close(self.raw) }
    }
}

/// LLVM tells which of its options were given, but not their values. Those are in the words of the command line
/// that name them, or in a `-m` flag that the driver turned into one.
fn given_options() -> Vec<String> {
    // SAFETY: `out` is all that it takes.
    let (_, names) = ffi::collect_text(|out| unsafe { eqopt_given_options(out) });
    let mut names: Vec<&str> = names.lines().filter(|name| !name.starts_with("internalize-")).collect();
    names.sort_unstable();
    let expand = |word: String| match word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
        Some(text) => text.split_whitespace().map(str::to_owned).collect(),
        None => vec![word],
    };
    let words: Vec<String> = env::args_os().map(|word| word.display().to_string()).flat_map(expand).collect();
    let is_named =
        |word: &str| word.contains('-') && names.iter().any(|name| word.contains(&format!("-{name}")));
    let mut given: Vec<String> = names.iter().map(|&name| name.to_owned()).collect();
    for (position, word) in words.iter().enumerate() {
        let is_value = position > 0 && names.contains(&words[position - 1].trim_start_matches('-'));
        if is_value || is_named(word) || (word.starts_with("-m") && word != "-main-file-name") {
            given.push(word.clone());
        }
    }
    given
}

/// The size and time of the file that holds some code, which change with any upgrade.
fn library_stamp(code: *const c_void) -> Option<[i64; 3]> {
    // SAFETY: zero is a valid `Dl_info`, and `dladdr` gives a C string if it succeeds.
    let path = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(code, &mut found) != 0)
            .then(|| CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())?
    };
    // A program's own code is named as it was called, which may be without a folder.
    let file = fs::metadata(if path.contains('/') { path.into() } else { env::current_exe().ok()? }).ok()?;
    Some([file.len().cast_signed(), file.mtime(), file.mtime_nsec()])
}
