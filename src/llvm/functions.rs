//! The functions of one module, read out and written back.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::Arc;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::describe::Describer;
use super::read::{self, Shown, Source, list, name_of};
use super::types::Types;
use super::{Described, Target, ffi, remarks, write};
use crate::ir::{Function, Layout, Op, Type, ValueId};

/// A function with a body.
#[derive(Clone, Copy)]
pub struct Definition<'m> {
    pub(super) raw: LLVMValueRef,
    pub(super) module: PhantomData<&'m ()>,
}

impl Definition<'_> {
    pub fn name(self) -> String {
        // SAFETY: the module outlives `self`.
        unsafe { name_of(self.raw) }
    }

    pub fn is_valid(self) -> bool {
        // SAFETY: the module outlives `self`.
        unsafe { ffi::eqopt_verify_function(self.raw) }
    }

    pub fn has_vectors(self) -> bool {
        // SAFETY: the module outlives `self`.
        unsafe { ffi::eqopt_has_vectors(self.raw) }
    }

    pub fn instruction_count(self) -> usize {
        // SAFETY: the module outlives `self`.
        unsafe {
            let blocks = list(LLVMGetFirstBasicBlock(self.raw), LLVMGetNextBasicBlock);
            blocks.map(|block| list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction).count()).sum()
        }
    }

    pub fn is_optsize(self) -> bool {
        // SAFETY: the module outlives `self`.
        unsafe { ffi::eqopt_is_optsize(self.raw) }
    }

    pub fn is_minsize(self) -> bool {
        // SAFETY: the module outlives `self`.
        unsafe { ffi::eqopt_is_minsize(self.raw) }
    }

    pub fn is_optnone(self) -> bool {
        // SAFETY: the module outlives `self`.
        unsafe { ffi::eqopt_is_optnone(self.raw) }
    }
}

/// Where a `Function` came from. It is good for one `Functions::write`.
pub struct Origin<'m> {
    pub(super) source: Source,
    pub(super) module: PhantomData<&'m ()>,
}

impl Origin<'_> {
    /// Passes a remark about an instruction to LLVM, and returns it with its place. `text` ends a sentence.
    pub fn remark(&self, instruction: ValueId, text: &str) -> String {
        // SAFETY: the function is unchanged until `write` consumes `self`.
        unsafe { remarks::remark(&self.source, instruction, text) }
    }

    /// The file and line of an instruction as it was read, if it has debug information.
    pub fn source_line(&self, instruction: ValueId) -> Option<(String, u32)> {
        let &raw = self.source.original(instruction).and(self.source.values.get(instruction.index()))?;
        // SAFETY: the instruction is alive until `write` consumes `self`, and LLVM gives the name's length.
        unsafe {
            let (line, mut length) = (LLVMGetDebugLocLine(raw), 0);
            let name = (line != 0)
                .then(|| LLVMGetDebugLocFilename(raw, &mut length))
                .filter(|name| !name.is_null())?;
            Some((
                String::from_utf8_lossy(std::slice::from_raw_parts(name.cast(), length as usize))
                    .into_owned(),
                line,
            ))
        }
    }

    /// Fills `value_names` as LLVM prints them, with numbers for unnamed values.
    pub fn name_values(&self, function: &mut Function) {
        let mut numbers = 0..;
        let mut name = |raw: LLVMValueRef| {
            // SAFETY: the value is alive until `write` consumes `self`.
            let name = unsafe { name_of(raw) };
            if name.is_empty() { numbers.next().unwrap_or(0u32).to_string() } else { name }
        };
        let raw = |id: ValueId| self.source.values[id.index()];
        let mut names: Vec<_> = function.arguments.iter().map(|&id| (id, name(raw(id)))).collect();
        for block in function.blocks() {
            name(self.source.blocks[block.index()].cast());
            let values = function.instructions(block).filter(|&id| function[id].ty != Type::VOID);
            names.extend(values.map(|id| (id, name(raw(id)))));
        }
        let symbols =
            (0..self.source.values.len() as u32).map(ValueId).filter(|&id| function[id].op == Op::Symbol);
        // SAFETY: as above.
        names
            .extend(symbols.map(|id| (id, unsafe { name_of(raw(id)) })).filter(|(_, name)| !name.is_empty()));
        function.value_names.extend(names);
    }
}

/// Access to the functions of a module that lives for `'m`.
pub struct Functions<'m> {
    pub(super) raw: LLVMModuleRef,
    pub(super) types: Types,
    pub(super) layout: Arc<Layout>,
    /// The cost model of the compiler that loaded the plugin.
    host_target: Option<ffi::TargetInfo>,
    module: PhantomData<&'m ()>,
}

impl<'m> Functions<'m> {
    /// `raw` is valid, and nothing else edits it during `'m`.
    pub(super) unsafe fn new(raw: LLVMModuleRef, host_target: Option<ffi::TargetInfo>) -> Self {
        let layout = parse_layout(&unsafe { CStr::from_ptr(LLVMGetDataLayoutStr(raw)) }.to_string_lossy());
        Self {
            raw,
            types: unsafe { Types::new(raw) },
            layout: Arc::new(layout),
            host_target,
            module: PhantomData,
        }
    }

    /// In module order.
    pub fn definitions(&self) -> Vec<Definition<'m>> {
        // SAFETY: the module is alive.
        unsafe {
            let functions = list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction);
            let defined = functions.filter(|&raw| LLVMIsDeclaration(raw) == 0);
            defined.map(|raw| Definition { raw, module: PhantomData }).collect()
        }
    }

    pub fn read(&mut self, definition: Definition<'m>) -> (Function, Origin<'m>) {
        let (mut function, source) = self.read_showing(definition, Shown::Locals);
        // SAFETY: the function has just been read.
        function.harmless_writers = unsafe { read::alias_pairs(&source, ffi::eqopt_harmless_writers) };
        (function, Origin { source, module: PhantomData })
    }

    /// Reads a function with all that the choices of the back end's search need.
    pub fn read_for_choices(&mut self, definition: Definition<'m>) -> (Function, Origin<'m>) {
        // Types are numbered as they are met, and choices must not depend on the module's other functions.
        // SAFETY: the module is alive, and the function has just been read.
        unsafe {
            self.types = Types::new(self.raw);
            let (mut function, source) = self.read_showing(definition, Shown::Replaceable);
            function.commuting_accesses = read::alias_pairs(&source, ffi::eqopt_commuting_accesses);
            function.harmless_writers = read::alias_pairs(&source, ffi::eqopt_harmless_writers);
            (function, Origin { source, module: PhantomData })
        }
    }

    /// Reads a function, with names, to compare it with one from another module. Its opaque
    /// instructions show all their data operands, constants and symbols too.
    pub(super) fn read_described(
        &mut self,
        definition: Definition<'m>,
        describer: &mut Describer,
    ) -> Described {
        let (mut function, source) = self.read_showing(definition, Shown::Data);
        // SAFETY: the function has just been read.
        let descriptions = unsafe { describer.function(&function, &source) };
        Origin { source, module: PhantomData }.name_values(&mut function);
        Described { function, descriptions }
    }

    pub(super) fn read_showing(&mut self, definition: Definition<'m>, shown: Shown) -> (Function, Source) {
        // SAFETY: the function is alive, and the assertion shows that it belongs to this module.
        unsafe {
            assert_eq!(LLVMGetGlobalParent(definition.raw), self.raw);
            read::read(definition.raw, &mut self.types, self.layout.clone(), shown)
        }
    }

    /// Applies the edits made to `function` since it was read. It must pass `llvm::check`, and no
    /// other `Origin` of the same function may be used afterwards.
    pub fn write(&mut self, origin: Origin<'m>, function: &Function) {
        // SAFETY: nothing has edited the LLVM function since `origin` was made.
        unsafe { write::write(function, &origin.source, &self.types) };
    }

    /// Removes the branches that have a constant condition, and the blocks that no path reaches. False if that
    /// changed nothing. No `Origin` of the function may be used afterwards.
    pub fn prune(&mut self, definition: Definition<'m>) -> bool {
        // SAFETY: the function is alive.
        unsafe { ffi::eqopt_prune(definition.raw) }
    }

    /// The cost model for the first function's processor. `None` if LLVM has no back end for it.
    pub fn target(&self) -> Option<Target<'_>> {
        // SAFETY: the function is alive, and so is the host's model while the pass runs.
        unsafe {
            match self.host_target {
                Some(info) => Some(Target::borrow(info, &self.types)),
                None => Target::open(self.definitions().first()?.raw, &self.types),
            }
        }
    }
}

fn parse_layout(text: &str) -> Layout {
    let native =
        text.split('-').filter(|entry| !entry.starts_with("ni")).filter_map(|entry| entry.strip_prefix('n'));
    Layout {
        legal_widths: native
            .flat_map(|widths| widths.split(':'))
            .filter_map(|width| width.parse().ok())
            .collect(),
        big_endian: text.split('-').any(|entry| entry == "E"),
    }
}
