//! Applies the edits made to an `ir::Function` to the LLVM function that it was read from.

use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMGetSubprogram;
use llvm_sys::prelude::{LLVMMetadataRef, LLVMModuleRef, LLVMValueRef};
use smallvec::SmallVec;

use super::read::{Original, Source, gep_steps};
use super::types::Types;
use super::{ffi, kinds};
use crate::ir::{BlockId, EdgeEdit, Flags, Function, Int, Location, Op, Profile, Type, ValueId};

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
    /// By id, as they were read. Empty without debug information.
    locations: Vec<LLVMMetadataRef>,
    merged_locations: Vec<LLVMMetadataRef>,
    /// That of the instruction at hand.
    location: LLVMMetadataRef,
}

/// `function` is well formed, and `source` is as it was when `function` was read from it.
/// Returns what each id now stands for.
pub unsafe fn write(function: &Function, source: &Source, types: &Types) -> Vec<LLVMValueRef> {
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
        locations: Vec::new(),
        merged_locations: Vec::new(),
        location: null_mut(),
    };
    let heirs = heirs(function);
    unsafe {
        if !LLVMGetSubprogram(source.function).is_null() {
            writer.prepare_debug_info(&heirs);
        }
        for block in function.blocks() {
            writer.write_block(block);
        }
        writer.erase_dead(&heirs);
        for pair in function.block_order().unwrap_or_default().windows(2) {
            LLVMMoveBasicBlockAfter(source.blocks[pair[1].index()], source.blocks[pair[0].index()]);
        }
        let has_moves = || function.all_instructions().any(|id| function[id].notes().is_moved);
        if !writer.locations.is_empty() && has_moves() {
            ffi::eqopt_salvage_early_records(source.function);
        }
        writer.edit_edges();
    }
    writer.values
}

/// By id: the value that lives on in place of each, and whether debug records may show it for that.
fn heirs(function: &Function) -> Vec<Option<(ValueId, bool)>> {
    let mut heirs = vec![None; function.value_count()];
    let (mut is_done, mut chain) = (vec![false; heirs.len()], Vec::new());
    for start in (0..heirs.len() as u32).map(ValueId) {
        let mut next = Some(start);
        while let Some(id) = next.filter(|id| !std::mem::replace(&mut is_done[id.index()], true)) {
            chain.push(id);
            next = function[id].notes().heir;
        }
        for id in chain.drain(..).rev() {
            let (value, notes) = (&function[id], function[id].notes());
            let heir = if value.is_erased() {
                notes.heir.and_then(|heir| heirs[heir.index()])
            } else {
                Some((id, true))
            };
            heirs[id.index()] = heir.map(|(heir, is_equal)| (heir, is_equal && !notes.is_redefined));
        }
    }
    heirs
}

impl Writer<'_> {
    /// Reads what it needs of the debug information, and salvages records, while the old code still stands.
    unsafe fn prepare_debug_info(&mut self, heirs: &[Option<(ValueId, bool)>]) {
        let source = self.source;
        let is_lost = |id: &ValueId| !heirs[id.index()].is_some_and(|(_, is_equal)| is_equal);
        let lost: Vec<_> =
            source.instruction_ids().filter(is_lost).map(|id| source.values[id.index()]).collect();
        unsafe {
            ffi::eqopt_salvage_records(source.function, lost.as_ptr(), lost.len());
            self.locations.resize(source.first_instruction, null_mut());
            self.locations
                .extend(source.instruction_ids().map(|id| ffi::eqopt_location(source.values[id.index()])));
            for parts in self.function.merged_locations() {
                let [first, second] = parts.map(|part| self.location(part));
                self.merged_locations.push(ffi::eqopt_merge_locations(first, second));
            }
        }
    }

    fn location(&self, location: Location) -> LLVMMetadataRef {
        let known = match location {
            Location::Unknown => None,
            Location::Of(id) => self.locations.get(id.index()),
            Location::Merged(index) => self.merged_locations.get(index as usize),
        };
        known.copied().unwrap_or(null_mut())
    }

    unsafe fn write_block(&mut self, block: BlockId) {
        (self.block, self.previous) = (block, null_mut());
        for id in self.function.instructions(block) {
            let notes = self.function[id].notes();
            self.location = self.location(notes.location);
            unsafe {
                match self.source.original(id) {
                    None => self.build(id),
                    Some(original) => {
                        let raw = self.values[id.index()];
                        if notes.is_moved {
                            self.place(raw);
                        }
                        if notes.location != Location::Of(id) {
                            ffi::eqopt_set_location(raw, self.location);
                        }
                        self.previous = raw;
                        self.edit(id, original);
                    }
                }
                if notes.profile != Profile::default() {
                    let Profile { weights, is_expected, is_unpredictable } = notes.profile;
                    let (has_weights, weights) = (weights.is_some(), weights.unwrap_or_default());
                    let profile = ffi::Profile { weights, has_weights, is_expected, is_unpredictable };
                    ffi::eqopt_set_profile(self.values[id.index()], profile);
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
            ffi::eqopt_set_location(raw, self.location);
            raw
        }
    }

    /// Builds an instruction, which takes over from its stand-in or its outdated form.
    unsafe fn build(&mut self, id: ValueId) {
        let value = &self.function[id];
        unsafe {
            let raw = if value.op == Op::Gep {
                self.build_gep(id)
            } else if value.op == Op::Opaque {
                self.build_access(id)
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

    unsafe fn build_access(&mut self, id: ValueId) -> LLVMValueRef {
        let value = &self.function[id];
        unsafe {
            let operands: SmallVec<[_; 2]> = value.operands().iter().map(|&each| self.value(each)).collect();
            let (ty, align_log2) = (self.types.write(value.ty), value.attributes.access_align_log2);
            let raw = ffi::eqopt_create_access(ty, operands.as_ptr(), operands.len(), align_log2);
            self.place(raw);
            ffi::eqopt_set_location(raw, self.location);
            raw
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
                op if op.is_lanewise()
                    && changed.clone().any(|at| function[new[at]].ty != function[old[at]].ty) =>
                {
                    return false;
                }
                Op::Shuffle if new[2] != old[2] || function[new[0]].ty != function[old[0]].ty => {
                    return false;
                }
                Op::Phi => self.edit_phi(raw, new),
                Op::Opaque => {
                    let shown: SmallVec<[u32; 8]> =
                        self.source.shown.operands(raw, function[id].attributes.role).collect();
                    for position in changed {
                        if !ffi::eqopt_is_pinned(LLVMGetOperand(raw, shown[position])) {
                            LLVMSetOperand(raw, shown[position], self.value(new[position]));
                        }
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

    /// Cases go first: a merge may give a case the default's block, and so changes whose weight is whose.
    unsafe fn edit_edges(&mut self) {
        let (function, blocks) = (self.function, &self.source.blocks);
        for &edit in function.edge_edits() {
            if let EdgeEdit::DropCase { block, case } = edit {
                let case = function[function.terminator(block)].operands()[case + 1];
                unsafe { ffi::eqopt_drop_case(blocks[block.index()], self.value(case)) };
            }
        }
        for &edit in function.edge_edits() {
            if let EdgeEdit::MergeTail { copy, kept } = edit {
                unsafe { ffi::eqopt_merge_tail(blocks[copy.index()], blocks[kept.index()]) };
            }
        }
    }

    unsafe fn erase_dead(&mut self, heirs: &[Option<(ValueId, bool)>]) {
        // Last first, or each debug record would be handed down a whole run of dead instructions.
        for id in self.source.instruction_ids().rev().filter(|&id| self.function[id].is_erased()) {
            let raw = self.values[id.index()];
            unsafe {
                if let Some((heir, _)) = heirs[id.index()] {
                    let raw_heir = self.value(heir);
                    if self.function[heir].is_instruction() && self.source.original(heir).is_none() {
                        ffi::eqopt_take_name(raw_heir, raw);
                    }
                    // The debug records that are left on it are those that may follow.
                    LLVMReplaceAllUsesWith(raw, raw_heir);
                }
                ffi::eqopt_erase(raw);
            }
        }
    }
}
