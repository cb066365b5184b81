//! Copies to work on: of a whole module, and of one function with declarations of what it names.

use std::cell::OnceCell;

use inkwell::context::Context;
use llvm_sys::core::{LLVMDisposeModule, LLVMGetModuleContext};
use llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef, LLVMModuleRef, LLVMValueRef};

use super::Machine;
use crate::ir::Function;
use crate::llvm::{Definition, Functions, Module, ffi};

// shim/excerpt.cpp
unsafe extern "C" {
    /// Makes a context print no diagnostic and keep no names of values.
    fn eqopt_silence(context: LLVMContextRef);
    fn eqopt_snapshot(module: LLVMModuleRef, out: ffi::Bytes);
    /// Without debug information. Null on failure.
    fn eqopt_open_snapshot(context: LLVMContextRef, data: *const u8, size: usize) -> LLVMModuleRef;
    /// A new module of the same context.
    fn eqopt_isolate(function: LLVMValueRef) -> LLVMModuleRef;
}

/// A module as bitcode, with the order of each value's uses. It can pass between threads.
#[derive(Debug)]
pub struct Snapshot(Vec<u8>);

fn silent_context() -> Context {
    let context = Context::create();
    // SAFETY: the context is alive.
    unsafe { eqopt_silence(context.raw()) };
    context
}

impl Snapshot {
    pub fn of_module(functions: &Functions) -> Self {
        // SAFETY: the module is alive.
        Self(ffi::collect(|out| unsafe { eqopt_snapshot(functions.raw, out) }).1)
    }

    /// All that compiling the function reads of its module, which must have no debug information.
    pub fn of_function(definition: Definition) -> Self {
        // SAFETY: the function is alive, and the new module is ours.
        unsafe {
            let module = eqopt_isolate(definition.raw);
            let (_, bytes) = ffi::collect(|out| eqopt_snapshot(module, out));
            LLVMDisposeModule(module);
            Self(bytes)
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// A copy without debug information or names of values. `None` if LLVM cannot read what it wrote.
    pub fn open(&self) -> Option<Module> {
        let context = silent_context();
        // SAFETY: the module keeps no pointer into the data, and nothing else owns it.
        unsafe {
            let raw = eqopt_open_snapshot(context.raw(), self.0.as_ptr(), self.0.len());
            (!raw.is_null()).then(|| Module::from_raw(raw, context))
        }
    }
}

/// Where one thread compiles its trials.
pub struct Lab {
    pub(super) machine: Machine,
    /// What the line numbers of trials belong to.
    pub(super) line_scope: OnceCell<LLVMMetadataRef>,
    context: Context,
}

/// A module in a lab that defines one function.
pub struct Excerpt<'l> {
    lab: &'l Lab,
    pub(super) functions: Functions<'l>,
    pub(super) definition: Definition<'l>,
}

impl Lab {
    pub fn new(machine: Machine) -> Self {
        Self { machine, line_scope: OnceCell::new(), context: silent_context() }
    }

    /// A machine that has compiled before starts sooner.
    pub fn into_machine(self) -> Machine {
        self.machine
    }

    /// Opens what `Snapshot::of_function` made.
    pub fn open(&self, snapshot: &Snapshot) -> Option<Excerpt<'_>> {
        // SAFETY: the context is alive, and the module keeps no pointer into the data.
        unsafe {
            let raw = eqopt_open_snapshot(self.context.raw(), snapshot.0.as_ptr(), snapshot.0.len());
            (!raw.is_null()).then(|| Excerpt::own(self, raw))
        }
    }
}

impl<'l> Excerpt<'l> {
    unsafe fn own(lab: &'l Lab, module: LLVMModuleRef) -> Self {
        debug_assert_eq!(unsafe { LLVMGetModuleContext(module) }, lab.context.raw());
        let functions = unsafe { Functions::new(module, None) };
        Self { lab, definition: functions.definitions()[0], functions }
    }

    pub fn definition(&self) -> Definition<'_> {
        self.definition
    }

    /// Its edits can be measured with `Batch::add`.
    pub fn read(&mut self) -> Function {
        self.functions.read_for_choices(self.definition).0
    }

    /// A copy that LLVM's function passes have run over. `None` if they found nothing.
    pub fn after_passes(&self, pipeline: &'static str) -> Option<Self> {
        // SAFETY: the function is alive, and the new module is ours.
        let mut copy = unsafe { Self::own(self.lab, eqopt_isolate(self.definition.raw)) };
        self.lab.machine.run_function_passes(&mut copy.functions, copy.definition, pipeline).then_some(copy)
    }
}

impl Drop for Excerpt<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing else owns the module.
        unsafe { LLVMDisposeModule(self.functions.raw) }
    }
}
