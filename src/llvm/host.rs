//! The compiler that loads the plugin, as a pass sees it. `shim/plugin.cpp` is the other side.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::backend::Machine;
use super::{Definition, Functions, ffi};

const PLUGIN_API_VERSION: u32 = 2;

/// Where in a pipeline the pass stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Where the user named it.
    Named,
    /// At the end of a standard pipeline, such as `-O2`, whose output a link will optimize again.
    BeforeLink,
    /// At the end of one that code generation follows.
    Last,
}

pub trait Pass {
    /// The LLVM passes that tidy each changed function, where the pass was not asked for by name.
    const CLEANUP: &'static CStr;

    fn new(parameters: &str, place: Place) -> Self;

    fn run<'m>(&mut self, functions: &mut Functions<'m>, definitions: Vec<Definition<'m>>, host: &Host<'m>);
}

pub struct Host<'m> {
    module: LLVMModuleRef,
    machine: *const c_void,
    is_whole_module: bool,
    changed: *mut c_void,
    lifetime: PhantomData<&'m ()>,
}

impl<'m> Host<'m> {
    /// Must follow every write, so that the function's analyses are dropped. Emits a remark.
    /// A function that the back end has measured gets no cleanup.
    pub fn note_change(&self, definition: Definition<'m>, is_measured: bool, remark: &str) {
        // SAFETY: both objects live while the pass runs.
        unsafe {
            ffi::eqopt_note_change(self.changed, definition.raw, is_measured, remark.as_ptr(), remark.len())
        }
    }

    /// False where the pass is run on one function at a time.
    pub fn is_whole_module(&self) -> bool {
        self.is_whole_module
    }

    /// A copy of the machine that will generate the module's code.
    pub fn machine(&self) -> Option<Machine> {
        // SAFETY: the host's machine lives while the pass runs.
        (!self.machine.is_null()).then(|| unsafe { Machine::like(self.machine) })
    }

    pub fn warn(&self, message: &str) {
        self.diagnose(false, message);
    }

    /// Fails the compilation.
    pub fn error(&self, message: &str) {
        self.diagnose(true, message);
    }

    fn diagnose(&self, is_error: bool, message: &str) {
        let message = format!("eqopt: {message}");
        // SAFETY: the module lives while the pass runs.
        unsafe { ffi::eqopt_diagnose(self.module, is_error, message.as_ptr(), message.len()) }
    }
}

/// The values that the compiler's command line gives to one of LLVM's own lists of strings.
pub fn list_option(name: &CStr) -> Vec<String> {
    // SAFETY: the name is a C string.
    let (_, lines) = ffi::collect_text(|out| unsafe { eqopt_list_option(name.as_ptr(), out) });
    lines.lines().map(str::to_owned).collect()
}

unsafe extern "C" {
    /// Appends a line for each value.
    fn eqopt_list_option(name: *const c_char, out: ffi::Bytes);
}

unsafe extern "C" fn create<P: Pass>(
    parameters: *const u8,
    size: usize,
    is_automatic: bool,
    is_before_link: bool,
) -> *mut c_void {
    let parameters = if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(parameters, size) } };
    let place = match (is_automatic, is_before_link) {
        (false, _) => Place::Named,
        (true, true) => Place::BeforeLink,
        (true, false) => Place::Last,
    };
    Box::into_raw(Box::new(P::new(&String::from_utf8_lossy(parameters), place))).cast()
}

unsafe extern "C" fn run<P: Pass>(
    state: *mut c_void,
    module: LLVMModuleRef,
    only: LLVMValueRef,
    info: ffi::TargetInfo,
    machine: *const c_void,
    changed: *mut c_void,
) {
    let host = Host { module, machine, is_whole_module: only.is_null(), changed, lifetime: PhantomData };
    let (pass, mut functions) = unsafe { (&mut *state.cast::<P>(), Functions::new(module, Some(info))) };
    let definitions = if only.is_null() {
        functions.definitions()
    } else {
        vec![Definition { raw: only, module: PhantomData }]
    };
    if catch_unwind(AssertUnwindSafe(|| pass.run(&mut functions, definitions, &host))).is_err() {
        host.warn("internal error; the rest of this module is left unchanged");
    }
}

unsafe extern "C" fn destroy<P>(state: *mut c_void) {
    drop(unsafe { Box::from_raw(state.cast::<P>()) });
}

unsafe extern "C" fn register<P: Pass>(builder: *mut c_void) {
    let callbacks = const {
        &ffi::Callbacks {
            create: create::<P>,
            run: run::<P>,
            destroy: destroy::<P>,
            cleanup: P::CLEANUP.as_ptr(),
        }
    };
    unsafe { ffi::eqopt_register(builder, callbacks) }
}

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

/// Under another LLVM, the host's symbols are not the ones that this library is bound to.
fn host_shares_our_llvm() -> bool {
    // SAFETY: the name is a C string, and the address is only compared.
    let hosts = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"LLVMContextCreate".as_ptr()) };
    hosts == llvm_sys::core::LLVMContextCreate as *mut c_void
}

pub fn plugin_info<P: Pass>() -> PluginInfo {
    let is_compatible = host_shares_our_llvm();
    if !is_compatible {
        eprintln!(
            "eqopt: error: this plugin is for LLVM {}, and the compiler uses another LLVM",
            super::VERSION
        );
    }
    PluginInfo {
        // No LLVM accepts version zero.
        api_version: if is_compatible { PLUGIN_API_VERSION } else { 0 },
        name: c"eqopt".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: register::<P>,
        before_code_generation: std::ptr::null(),
    }
}

/// Defines the entry point by which LLVM finds a `Pass`.
macro_rules! export_pass {
    ($pass:ty) => {
        #[unsafe(export_name = "llvmGetPassPluginInfo")]
        extern "C" fn plugin_entry() -> $crate::llvm::host::PluginInfo {
            $crate::llvm::host::plugin_info::<$pass>()
        }
    };
}
pub(crate) use export_pass;
