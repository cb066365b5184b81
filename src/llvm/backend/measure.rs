//! Compiles trials and whole modules, and reads off their machine code.

use std::ffi::c_void;
use std::ops::{Add, Sub};

use llvm_sys::core::LLVMDisposeModule;
use llvm_sys::prelude::{LLVMMetadataRef, LLVMModuleRef, LLVMValueRef};

use super::{Excerpt, Lab, Machine};
use crate::hash::HashMap;
use crate::ir::{Function, ValueId};
use crate::llvm::read::{self, Shown};
use crate::llvm::{Module, write};

/// How often a machine instruction is taken to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Weighting {
    /// Never.
    None,
    /// By the profile, or else by LLVM's estimate.
    Frequency,
    /// The same, with the estimate for the function before any edit. It is written on the branches, which can change the bytes.
    PinnedFrequency,
}

/// What some machine code costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[repr(C)]
pub struct Footprint {
    /// With jump tables and constant pools.
    pub bytes: i64,
    /// Instructions for each call, in 256ths.
    pub executed: i64,
    /// Conditional branches.
    pub branches: i64,
    /// Register copies, spills and reloads.
    pub moves: i64,
}

impl Footprint {
    /// The instructions that one call executes.
    pub fn instructions(self) -> f64 {
        self.executed as f64 / 256.0
    }
}

impl Add for Footprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            executed: self.executed + other.executed,
            branches: self.branches + other.branches,
            moves: self.moves + other.moves,
        }
    }
}

impl std::iter::Sum for Footprint {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

impl Sub for Footprint {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            bytes: self.bytes - other.bytes,
            executed: self.executed - other.executed,
            branches: self.branches - other.branches,
            moves: self.moves - other.moves,
        }
    }
}

/// The machine code of one function.
#[derive(Clone, Debug, Default)]
pub struct Measurement {
    pub total: Footprint,
    /// What came of each instruction, in the order of `Function::all_instructions`. A prologue comes of none.
    pub parts: Vec<Footprint>,
}

/// The machine code of a module.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Object {
    /// Code and initialized data.
    pub bytes: u64,
    pub unwind_bytes: u64,
    pub functions: HashMap<String, Footprint>,
}

#[repr(C)]
#[derive(Default)]
struct ObjectSize {
    bytes: u64,
    unwind_bytes: u64,
}

type Receiver =
    unsafe extern "C" fn(out: *mut c_void, total: Footprint, lines: *const Footprint, count: usize);

// shim/measure.cpp
unsafe extern "C" {
    /// An empty module for the same target.
    fn eqopt_new_batch(model: LLVMModuleRef) -> LLVMModuleRef;
    fn eqopt_add_trial(batch: LLVMModuleRef, function: LLVMValueRef) -> LLVMValueRef;
    /// Writes LLVM's estimate on each branch that has no weights, so that no edit can change the estimate.
    fn eqopt_pin_branch_weights(function: LLVMValueRef);
    fn eqopt_new_line_scope(module: LLVMModuleRef) -> LLVMMetadataRef;
    /// Puts the instructions on the lines 1, 2 and so on.
    fn eqopt_number_lines(
        function: LLVMValueRef,
        scope: LLVMMetadataRef,
        instructions: *const LLVMValueRef,
        count: usize,
    );
    /// Calls `receive` for each definition in turn. False if the back end fails. It spoils the module.
    fn eqopt_compile(
        machine: *mut c_void,
        module: LLVMModuleRef,
        is_batch: bool,
        weighting: Weighting,
        size: &mut ObjectSize,
        receive: Receiver,
        out: *mut c_void,
    ) -> bool;
}

unsafe fn compile(
    machine: &Machine,
    module: LLVMModuleRef,
    is_batch: bool,
    weighting: Weighting,
) -> Option<(ObjectSize, Vec<Measurement>)> {
    unsafe extern "C" fn receive(out: *mut c_void, total: Footprint, lines: *const Footprint, count: usize) {
        let parts = if count == 0 { &[] } else { unsafe { &std::slice::from_raw_parts(lines, count)[1..] } };
        unsafe { (*out.cast::<Vec<Measurement>>()).push(Measurement { total, parts: parts.to_vec() }) }
    }
    let (mut size, mut functions) = (ObjectSize::default(), Vec::<Measurement>::new());
    let out = (&raw mut functions).cast();
    unsafe { eqopt_compile(machine.raw, module, is_batch, weighting, &mut size, receive, out) }
        .then_some((size, functions))
}

impl Machine {
    /// Runs the module passes of `last_passes`, and compiles. `None` if the back end fails.
    pub fn compile(&self, mut module: Module, last_passes: Option<&'static str>) -> Option<Object> {
        // SAFETY: the module is ours, and is alive.
        last_passes
            .into_iter()
            .for_each(|pipeline| unsafe { self.run_module_passes(module.raw(), pipeline) });
        let names: Vec<String> =
            module.functions().definitions().iter().map(|definition| definition.name()).collect();
        // SAFETY: as above.
        let Some((size, measured)) = (unsafe { compile(self, module.raw(), false, Weighting::None) }) else {
            // A compile that was abandoned still points into it.
            std::mem::forget(module);
            return None;
        };
        let functions = names.into_iter().zip(measured.into_iter().map(|each| each.total)).collect();
        Some(Object { bytes: size.bytes, unwind_bytes: size.unwind_bytes, functions })
    }
}

/// Trials that are compiled together, since starting the back end costs as much as a small function.
pub struct Batch<'l> {
    lab: &'l Lab,
    weighting: Weighting,
    /// Made with the first trial.
    module: Option<LLVMModuleRef>,
    instruction_counts: Vec<usize>,
}

impl<'l> Batch<'l> {
    pub fn new(lab: &'l Lab, weighting: Weighting) -> Self {
        Self { lab, weighting, module: None, instruction_counts: Vec::new() }
    }

    /// Adds the excerpt's function with the edits of `edited`, which was read from it and passes `llvm::check`.
    pub fn add(&mut self, excerpt: &mut Excerpt<'l>, edited: &Function) {
        let functions = &mut excerpt.functions;
        // SAFETY: both modules belong to the lab's context, and a copy reads as its original does, id for id.
        unsafe {
            let batch = *self.module.get_or_insert_with(|| eqopt_new_batch(functions.raw));
            let copy = eqopt_add_trial(batch, excerpt.definition.raw);
            if self.weighting == Weighting::PinnedFrequency {
                eqopt_pin_branch_weights(copy);
            }
            let (_, source) =
                read::read(copy, &mut functions.types, functions.layout.clone(), Shown::Replaceable);
            let values = write::write(edited, &source, &functions.types);
            let instructions: Vec<_> =
                edited.all_instructions().map(|id: ValueId| values[id.index()]).collect();
            let scope = *self.lab.line_scope.get_or_init(|| eqopt_new_line_scope(batch));
            eqopt_number_lines(copy, scope, instructions.as_ptr(), instructions.len());
            self.instruction_counts.push(instructions.len());
        }
    }

    /// One measurement for each trial, in order. `None` if the back end fails.
    pub fn compile(mut self) -> Option<Vec<Measurement>> {
        let Some(module) = self.module.take() else { return Some(Vec::new()) };
        // SAFETY: the module is ours. After a failure it is left to the context.
        let (_, mut measured) = unsafe { compile(&self.lab.machine, module, true, self.weighting) }?;
        // SAFETY: as above.
        unsafe { LLVMDisposeModule(module) };
        for (each, &count) in measured.iter_mut().zip(&self.instruction_counts) {
            each.parts.resize(count, Footprint::default());
        }
        Some(measured)
    }
}
