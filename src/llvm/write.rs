//! Applies the edits made to an `ir::Function` to the LLVM function that it was read from.

use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use smallvec::SmallVec;

use super::read::{Original, Source, gep_steps, local_operands};
use super::types::Types;
use super::{ffi, kinds};
use crate::hash::HashSet;
use crate::ir::{BlockId, Flags, Function, Int, Op, Type, ValueId};

/// LLVM counts a type's size in 64 bits, so larger scales need a multiplication.
const MAX_SCALE_BITS: u32 = 60;

struct Writer<'a> {
    module: LLVMModuleRef,
    types: &'a Types,
    function: &'a Function,
    source: &'a Source,
    /// By id. An instruction that is used before it is built has a stand-in here.
    values: Vec<LLVMValueRef>,
    /// Where the next instruction goes: in this block, after this one or else at the start.
    block: BlockId,
    previous: LLVMValueRef,
    /// Scratch, by block: a phi's value on the edge from there.
    incoming: Vec<ValueId>,
    /// New instructions that wait for the next old one's debug location.
    unlocated: Vec<LLVMValueRef>,
}

/// `function` is well formed, and `source` is as it was when `function` was read from it.
pub unsafe fn write(function: &Function, source: &Source, types: &Types) {
    let mut values = source.values.clone();
    values.resize(function.value_count(), null_mut());
    let mut writer = Writer {
        module: unsafe { LLVMGetGlobalParent(source.function) },
        types,
        function,
        source,
        values,
        block: BlockId(0),
        previous: null_mut(),
        incoming: vec![ValueId(0); source.blocks.len()],
        unlocated: Vec::new(),
    };
    unsafe {
        for block in function.blocks() {
            writer.write_block(block);
        }
        writer.erase_dead();
    }
}

/// The longest rising subsequence, or `None` if that is all of them.
fn longest_rising(ids: &[ValueId]) -> Option<HashSet<ValueId>> {
    if ids.is_sorted() {
        return None;
    }
    let (mut tails, mut before) = (Vec::<usize>::new(), Vec::new());
    for (position, &id) in ids.iter().enumerate() {
        let length = tails.partition_point(|&tail| ids[tail] < id);
        before.push(length.checked_sub(1).map(|shorter| tails[shorter]));
        match tails.get_mut(length) {
            Some(tail) => *tail = position,
            None => tails.push(position),
        }
    }
    let positions = std::iter::successors(tails.last().copied(), |&position| before[position]);
    Some(positions.map(|position| ids[position]).collect())
}

impl Writer<'_> {
    unsafe fn write_block(&mut self, block: BlockId) {
        let (function, source) = (self.function, self.source);
        (self.block, self.previous) = (block, null_mut());
        // Moving as few instructions as possible keeps debug records beside their neighbours.
        let was_here = |id: &ValueId| source.original(*id).is_some_and(|original| original.block == block);
        let residents: SmallVec<[ValueId; 32]> = function.instructions(block).filter(was_here).collect();
        let staying = longest_rising(&residents);
        for id in function.instructions(block) {
            let Some(original) = source.original(id) else {
                unsafe { self.build(id) };
                continue;
            };
            let raw = self.values[id.index()];
            unsafe {
                if original.block != block || staying.as_ref().is_some_and(|staying| !staying.contains(&id)) {
                    self.place(raw);
                }
                self.previous = raw;
                self.edit(id, original);
                for new in self.unlocated.drain(..) {
                    ffi::eqopt_copy_location(new, self.previous);
                }
            }
        }
    }

    unsafe fn place(&mut self, raw: LLVMValueRef) {
        unsafe { ffi::eqopt_place(raw, self.source.blocks[self.block.index()], self.previous) };
        self.previous = raw;
    }

    unsafe fn value(&mut self, id: ValueId) -> LLVMValueRef {
        if self.values[id.index()].is_null() {
            let ty = self.function[id].ty;
            self.values[id.index()] = match self.function[id].constant() {
                Some(constant) => self.types.write_constant(ty, constant),
                None => unsafe { self.create(Op::Freeze, 0, ty, &[LLVMGetPoison(self.types.write(ty))]) },
            };
        }
        self.values[id.index()]
    }

    unsafe fn create(&self, op: Op, detail: u64, ty: Type, operands: &[LLVMValueRef]) -> LLVMValueRef {
        let (kind, ty) = (kinds::kind_of(op).expect("the function is well formed"), self.types.write(ty));
        unsafe {
            ffi::eqopt_create(self.source.function, kind, detail, ty, operands.as_ptr(), operands.len())
        }
    }

    unsafe fn emit(
        &mut self,
        op: Op,
        detail: u64,
        ty: Type,
        flags: Flags,
        operands: &[LLVMValueRef],
    ) -> LLVMValueRef {
        unsafe {
            let raw = self.create(op, detail, ty, operands);
            ffi::eqopt_set_flags(raw, flags.bits());
            self.place(raw);
            self.unlocated.push(raw);
            raw
        }
    }

    /// Builds an instruction, which takes over from its stand-in or its outdated form.
    unsafe fn build(&mut self, id: ValueId) {
        let value = &self.function[id];
        unsafe {
            let raw = if value.op == Op::Gep {
                self.build_gep(id)
            } else {
                let mut operands: SmallVec<[_; 4]> =
                    value.operands().iter().map(|&each| self.value(each)).collect();
                let raw =
                    self.emit(value.op, kinds::detail_of(value.op).into(), value.ty, value.flags, &operands);
                if value.op == Op::Phi {
                    let predecessors = self.function[self.block].predecessors.iter();
                    let mut blocks: Vec<_> =
                        predecessors.map(|from| self.source.blocks[from.index()]).collect();
                    LLVMAddIncoming(raw, operands.as_mut_ptr(), blocks.as_mut_ptr(), blocks.len() as u32);
                }
                raw
            };
            let old = std::mem::replace(&mut self.values[id.index()], raw);
            if !old.is_null() {
                ffi::eqopt_take_name(raw, old);
                ffi::eqopt_copy_metadata(raw, old);
                LLVMReplaceAllUsesWith(old, raw);
                ffi::eqopt_erase(old);
            }
        }
    }

    unsafe fn build_gep(&mut self, id: ValueId) -> LLVMValueRef {
        let (value, width) = (&self.function[id], self.function[id].ty.width());
        let (operands, offset_type) = (value.operands(), value.ty.with_width(width));
        unsafe {
            let mut pointer = self.value(operands[0]);
            if operands.len() == 1 {
                let zero = self.types.write_constant(offset_type, &Int::zero(width).into());
                return self.emit(Op::Gep, 1, value.ty, value.flags, &[pointer, zero]);
            }
            for step in operands[1..].chunks(2) {
                let scale = self.function[step[1]].as_int().filter(|scale| !scale.is_negative());
                let (index, scale) =
                    match scale.and_then(Int::to_u128).filter(|scale| scale >> MAX_SCALE_BITS == 0) {
                        Some(scale) => (self.value(step[0]), scale as u64),
                        None => (self.build_offset(step[0], step[1]), 1),
                    };
                pointer = self.emit(Op::Gep, scale, value.ty, value.flags, &[pointer, index]);
            }
            pointer
        }
    }

    unsafe fn build_offset(&mut self, index: ValueId, scale: ValueId) -> LLVMValueRef {
        let (from, to) = (self.function[index].ty, self.function[scale].ty);
        if let (Some(index), Some(scale)) = (self.function[index].as_int(), self.function[scale].as_int()) {
            return self.types.write_constant(to, &index.sext(to.width()).mul(scale).into());
        }
        unsafe {
            let (mut index, scale) = (self.value(index), self.value(scale));
            if from != to {
                let cast = if from.width() < to.width() { Op::SExt } else { Op::Trunc };
                index = self.emit(cast, 0, to, Flags::empty(), &[index]);
            }
            self.emit(Op::Mul, 0, to, Flags::empty(), &[index, scale])
        }
    }

    unsafe fn edit(&mut self, id: ValueId, original: &Original) {
        let (value, raw) = (&self.function[id], self.values[id.index()]);
        unsafe {
            if value.flags != original.flags {
                ffi::eqopt_set_flags(raw, value.flags.bits());
            }
            if value.op == Op::Branch {
                let first = self.function[self.block].successors[0];
                if LLVMGetSuccessor(raw, 0) != self.source.blocks[first.index()] {
                    ffi::eqopt_swap_successors(raw);
                }
            }
            if value.operands() != &original.operands[..] && !self.edit_operands(id, &original.operands) {
                self.build(id);
            }
        }
    }

    /// False if the instruction must be built anew.
    unsafe fn edit_operands(&mut self, id: ValueId, old: &[ValueId]) -> bool {
        let function = self.function;
        let (raw, new) = (self.values[id.index()], function[id].operands());
        let changed = (0..new.len()).filter(|&position| old.get(position) != Some(&new[position]));
        unsafe {
            match function[id].op {
                Op::Gep => return old.len() == new.len() && self.edit_gep(raw, new, changed),
                Op::UCmp | Op::SCmp if function[new[0]].ty != function[old[0]].ty => return false,
                Op::Shuffle if new[2] != old[2] || function[new[0]].ty != function[old[0]].ty => {
                    return false;
                }
                Op::Phi => self.edit_phi(raw, new),
                Op::Opaque => {
                    let locals: SmallVec<[_; 8]> = local_operands(raw).collect();
                    for position in changed.filter(|&position| !ffi::eqopt_is_pinned(locals[position].1)) {
                        LLVMSetOperand(raw, locals[position].0, self.value(new[position]));
                    }
                }
                op => {
                    for position in changed {
                        let set = if op == Op::Switch && position > 0 {
                            LLVMSetSwitchCaseValue
                        } else {
                            LLVMSetOperand
                        };
                        set(raw, position as u32, self.value(new[position]));
                    }
                    if op == Op::Select && (new[1], new[2]) == (old[2], old[1]) {
                        ffi::eqopt_swap_profile(raw);
                    }
                }
            }
        }
        true
    }

    unsafe fn edit_phi(&mut self, raw: LLVMValueRef, operands: &[ValueId]) {
        for (from, &operand) in self.function[self.block].predecessors.iter().zip(operands) {
            self.incoming[from.index()] = operand;
        }
        unsafe {
            for index in 0..LLVMCountIncoming(raw) {
                let from = self.source.block_ids[&LLVMGetIncomingBlock(raw, index)];
                LLVMSetOperand(raw, index, self.value(self.incoming[from.index()]));
            }
        }
    }

    /// The source element type can stay if only the base and array indices changed.
    unsafe fn edit_gep(
        &mut self,
        raw: LLVMValueRef,
        new: &[ValueId],
        changed: impl Iterator<Item = usize> + Clone,
    ) -> bool {
        let steps: SmallVec<[_; 4]> = unsafe { gep_steps(self.module, raw) }.collect();
        let llvm_index = |position: usize| match position {
            0 => Some(0),
            _ => Some(steps[(position - 1) / 2])
                .filter(|(_, step)| position % 2 == 1 && !step.is_field)
                .map(|step| step.0),
        };
        let Some(edits) = changed
            .map(|position| Some((llvm_index(position)?, new[position])))
            .collect::<Option<SmallVec<[_; 4]>>>()
        else {
            return false;
        };
        for (index, operand) in edits {
            unsafe { LLVMSetOperand(raw, index, self.value(operand)) };
        }
        true
    }

    /// The value that lives on in place of an erased one. Shortens the chains that it follows.
    fn heir(&self, id: ValueId, heirs: &mut [Option<ValueId>]) -> Option<ValueId> {
        let chain = std::iter::successors(Some(id), |&each| {
            heirs[each.index()].filter(|_| self.function[each].is_erased())
        });
        let chain: SmallVec<[ValueId; 4]> = chain.take(heirs.len()).collect();
        let (&last, replaced) = chain.split_last()?;
        for each in replaced {
            heirs[each.index()] = Some(last);
        }
        (!self.function[last].is_erased()).then_some(last)
    }

    unsafe fn erase_dead(&mut self) {
        let function = self.function;
        let mut heirs: Vec<_> =
            (0..function.value_count() as u32).map(|id| function[ValueId(id)].replaced_by()).collect();
        // Users go first, so that a debug record can be salvaged through a whole dead chain.
        let dead: Vec<ValueId> =
            self.source.instruction_ids().rev().filter(|&id| function[id].is_erased()).collect();
        unsafe {
            for &id in &dead {
                let raw = self.values[id.index()];
                let Some(heir) = self.heir(id, &mut heirs) else {
                    ffi::eqopt_salvage_debug_records(raw);
                    continue;
                };
                let raw_heir = self.value(heir);
                if function[heir].is_instruction() && self.source.original(heir).is_none() {
                    ffi::eqopt_take_name(raw_heir, raw);
                    ffi::eqopt_copy_location(raw_heir, raw);
                }
                // Only dead instructions still use it, and salvaging them should find the heir.
                LLVMReplaceAllUsesWith(raw, raw_heir);
            }
            for id in dead {
                ffi::eqopt_erase(self.values[id.index()]);
            }
        }
    }
}
