//! Reads an LLVM function into `ir::Function`.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMModuleRef, LLVMValueRef};
use smallvec::{SmallVec, smallvec};

use super::types::{Types, read_constant, read_int};
use super::{ffi, kinds};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    BlockId, Constant, Flags, Function, Int, Lane, Layout, Op, Operands, Pointee, Profile, Role, Type,
    ValueId,
};

/// An instruction as it was read.
pub struct Original {
    pub flags: Flags,
    pub block: BlockId,
    pub operands: Operands,
}

/// What ties a `Function` to the LLVM function that it was read from.
/// Ids run through the arguments, the instructions in order, then constants and symbols.
pub struct Source {
    pub function: LLVMValueRef,
    pub shown: Shown,
    /// By id; null for constants, which are written from their content.
    pub values: Vec<LLVMValueRef>,
    pub blocks: Vec<LLVMBasicBlockRef>,
    pub block_ids: HashMap<LLVMBasicBlockRef, BlockId>,
    pub first_instruction: usize,
    pub instructions: Vec<Original>,
}

impl Source {
    pub fn original(&self, id: ValueId) -> Option<&Original> {
        self.instructions.get(id.index().checked_sub(self.first_instruction)?)
    }

    pub fn instruction_ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        let first = self.first_instruction as u32;
        (first..first + self.instructions.len() as u32).map(ValueId)
    }
}

/// Asks LLVM's alias analyses for pairs of instructions. The function is as it was read.
pub unsafe fn alias_pairs(source: &Source, ask: ffi::AliasQuestion) -> Arc<HashSet<[ValueId; 2]>> {
    unsafe extern "C" fn receive(out: *mut c_void, earlier: LLVMValueRef, later: LLVMValueRef) {
        unsafe { (*out.cast::<Vec<[LLVMValueRef; 2]>>()).push([earlier, later]) }
    }
    let mut pairs = Vec::<[LLVMValueRef; 2]>::new();
    unsafe { ask(source.function, receive, (&raw mut pairs).cast()) };
    let ids = source.instruction_ids().filter(|_| !pairs.is_empty());
    let ids: HashMap<_, _> = ids.map(|id| (source.values[id.index()], id)).collect();
    Arc::new(pairs.into_iter().map(|pair| pair.map(|raw| ids[&raw])).collect())
}

/// Follows one of LLVM's lists.
pub unsafe fn list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |raw: *mut T| (!raw.is_null()).then_some(raw);
    std::iter::successors(present(first), move |&raw| present(unsafe { next(raw) }))
}

pub unsafe fn name_of(value: LLVMValueRef) -> String {
    let mut length = 0;
    let data = unsafe { LLVMGetValueName2(value, &mut length) };
    match length {
        0 => String::new(),
        _ => String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(data.cast(), length) }).into_owned(),
    }
}

/// The steps of a GEP that move the pointer, with their positions in LLVM.
pub unsafe fn gep_steps(
    module: LLVMModuleRef,
    gep: LLVMValueRef,
) -> impl Iterator<Item = (u32, ffi::GepIndex)> {
    let count = unsafe { LLVMGetNumOperands(gep) } as usize - 1;
    let mut steps: SmallVec<[ffi::GepIndex; 4]> = smallvec![ffi::GepIndex::default(); count];
    unsafe { ffi::eqopt_gep_steps(module, gep, steps.as_mut_ptr()) };
    (1..).zip(steps).filter(move |&(index, step)| {
        step.bytes != 0 && unsafe { LLVMIsNull(LLVMGetOperand(gep, index)) } == 0
    })
}

/// Which operands an opaque instruction shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    /// Instructions and arguments, which edits may replace, and all that a plain access or a `memcmp` has.
    Locals,
    /// Also the constants that a register could stand for.
    Replaceable,
    /// All constants, which suits a comparison but cannot be written back.
    Data,
}

impl Shown {
    /// Their positions in LLVM.
    pub unsafe fn operands(self, instruction: LLVMValueRef, role: Role) -> impl Iterator<Item = u32> {
        let is_local = |raw| unsafe { !LLVMIsAInstruction(raw).is_null() || !LLVMIsAArgument(raw).is_null() };
        (0..unsafe { LLVMGetNumOperands(instruction) } as u32).filter(move |&index| unsafe {
            ((role.is_access() || role == Role::Compare) && index < 3)
                || is_local(LLVMGetOperand(instruction, index))
                || match self {
                    Self::Locals => false,
                    Self::Replaceable => ffi::eqopt_is_replaceable_constant(instruction, index),
                    Self::Data => ffi::eqopt_is_data_operand(instruction, index),
                }
        })
    }
}

struct Reader<'a> {
    module: LLVMModuleRef,
    types: &'a mut Types,
    function: Function,
    source: Source,
    ids: HashMap<LLVMValueRef, ValueId>,
    /// Scratch, by block: a phi's value on the edge from there.
    incoming: Vec<ValueId>,
}

/// `raw` is a function with a body, in a valid module.
pub unsafe fn read(
    raw: LLVMValueRef,
    types: &mut Types,
    layout: Arc<Layout>,
    shown: Shown,
) -> (Function, Source) {
    unsafe {
        types.models_floats = ffi::eqopt_models_floats(raw);
        let blocks: Vec<_> = list(LLVMGetFirstBasicBlock(raw), LLVMGetNextBasicBlock).collect();
        let mut reader = Reader {
            module: LLVMGetGlobalParent(raw),
            types,
            function: Function::new(name_of(raw), layout),
            ids: HashMap::with_capacity_and_hasher(blocks.len() * 8, Default::default()),
            incoming: vec![ValueId(0); blocks.len()],
            source: Source {
                function: raw,
                shown,
                values: Vec::new(),
                block_ids: blocks.iter().copied().zip((0..).map(BlockId)).collect(),
                blocks,
                first_instruction: LLVMCountParams(raw) as usize,
                instructions: Vec::new(),
            },
        };
        reader.function.may_access_null = ffi::eqopt_may_access_null(raw);
        reader.function.has_block_addresses = ffi::eqopt_has_block_addresses(raw);
        for argument in list(LLVMGetFirstParam(raw), LLVMGetNextParam) {
            let id = reader.function.add_argument(reader.types.of_value(argument));
            reader.register(id, argument);
            reader.read_promises(id, argument);
            reader.function.attributes_mut(id).role = ffi::eqopt_role(argument);
        }
        for _ in 0..reader.source.blocks.len() {
            reader.function.add_block();
        }
        let mut sealed = Vec::new();
        for block in reader.function.blocks() {
            reader.read_block(block, &mut sealed);
        }
        for id in reader.source.instruction_ids().filter(|id| sealed.binary_search(id).is_err()) {
            reader.read_operands(id);
        }
        reader.source.values.resize(reader.function.value_count(), null_mut());
        (reader.function, reader.source)
    }
}

impl Reader<'_> {
    fn register(&mut self, id: ValueId, raw: LLVMValueRef) {
        self.source.values.resize(id.index(), null_mut());
        self.source.values.push(raw);
        self.ids.insert(raw, id);
    }

    /// What follows a `musttail` call is `sealed`: opaque and without operands, so nothing can disturb it.
    unsafe fn read_block(&mut self, block: BlockId, sealed: &mut Vec<ValueId>) {
        unsafe {
            let raw_block = self.source.blocks[block.index()];
            let sealing_call = ffi::eqopt_sealing_call(raw_block);
            let mut is_sealed = false;
            for raw in list(LLVMGetFirstInstruction(raw_block), LLVMGetNextInstruction) {
                let ty = self.types.of_value(raw);
                let op = if is_sealed { Op::Opaque } else { self.operation(raw, ty) };
                let flags = if op.is_pure() {
                    Flags::from_bits_retain(ffi::eqopt_flags(raw))
                } else {
                    Flags::empty()
                };
                let id = self.function.append(block, op, ty, flags, &[]);
                self.register(id, raw);
                self.source.instructions.push(Original { flags, block, operands: Operands::new() });
                if op == Op::Opaque {
                    let effects = ffi::eqopt_effects(raw);
                    let attributes = self.function.attributes_mut(id);
                    (attributes.may_not_return, attributes.is_pad) = (effects.may_not_return, effects.is_pad);
                    (attributes.may_read, attributes.may_write) = (effects.may_read, effects.may_write);
                    attributes.spares_some_memory = effects.spares_some_memory;
                    (attributes.is_restricted, attributes.access_align_log2) =
                        (effects.is_restricted, effects.align_log2);
                    if !is_sealed {
                        (attributes.role, attributes.call_key) =
                            (ffi::eqopt_role(raw), ffi::eqopt_call_key(raw));
                    }
                }
                if op == Op::Branch {
                    self.function.attributes_mut(id).has_weights = ffi::eqopt_profile(raw).has_weights;
                }
                if op == Op::Select {
                    let ffi::Profile { weights, has_weights, is_expected, is_unpredictable } =
                        ffi::eqopt_profile(raw);
                    let profile =
                        Profile { weights: has_weights.then_some(weights), is_expected, is_unpredictable };
                    self.function.update_notes(id, |notes| notes.profile = profile);
                }
                if op == Op::Opaque || flags.contains(Flags::ANNOTATED) {
                    self.read_promises(id, raw);
                }
                sealed.extend(is_sealed.then_some(id));
                is_sealed |= raw == sealing_call;
            }
            let terminator = LLVMGetLastInstruction(raw_block);
            for index in 0..LLVMGetNumSuccessors(terminator) {
                self.function.add_edge(block, self.source.block_ids[&LLVMGetSuccessor(terminator, index)]);
            }
        }
    }

    /// A float operation is opaque unless its types are modelled, and so is what moves lanes that are not counted.
    unsafe fn operation(&mut self, raw: LLVMValueRef, ty: Type) -> Op {
        let op = kinds::op_of(&unsafe { ffi::eqopt_inspect(self.module, raw) });
        if matches!(
            op,
            Op::Gep | Op::Shuffle | Op::InsertElement | Op::ExtractElement | Op::Reduce(_) | Op::BitCast
        ) {
            let from = unsafe { self.types.of_value(LLVMGetOperand(raw, 0)) };
            if (ty.is_scalable() || from.is_scalable()) && (op != Op::BitCast || from.lanes != ty.lanes) {
                return Op::Opaque;
            }
        }
        let Some(typing) = op.typing().filter(|_| op.is_float()) else { return op };
        let types: SmallVec<[Type; 3]> = (0..op.arity() as u32)
            .map(|index| unsafe { self.types.of_value(LLVMGetOperand(raw, index)) })
            .collect();
        let fits = |each: &Type| each.width() <= u128::BITS && each.lanes == ty.lanes;
        if typing.admits(ty, &types) && types.iter().chain([&ty]).all(fits) {
            op.typed(ty, types[0])
        } else {
            Op::Opaque
        }
    }

    unsafe fn read_pointee(&mut self, id: ValueId, raw: LLVMValueRef) {
        use ffi::PointeeKind::*;
        let (ffi::Pointee { kind, size, global, offset }, contents) =
            ffi::collect(|contents| unsafe { ffi::eqopt_pointee(self.source.function, raw, contents) });
        let pointee = match kind {
            Unknown => return,
            Stack => Pointee::Stack { size },
            Variable | ReadOnly => Pointee::Global {
                size,
                is_constant: matches!(kind, ReadOnly),
                contents: (!contents.is_empty()).then(|| contents.into()),
            },
            Within => Pointee::Within(unsafe { self.value(global) }, offset),
            Unshared => Pointee::Unshared,
        };
        self.function.attributes_mut(id).pointee = Some(Box::new(pointee));
    }

    unsafe fn read_promises(&mut self, id: ValueId, raw: LLVMValueRef) {
        let ty = self.function[id].ty;
        if ty == Type::VOID {
            return;
        }
        if ty.is_ptr()
            && !ty.is_vector()
            && (self.function[id].attributes.role == Role::Slot || !self.function[id].is_instruction())
        {
            unsafe { self.read_pointee(id, raw) };
        }
        let promises = unsafe { ffi::eqopt_promises(self.source.function, raw) };
        let (attributes, width) = (self.function.attributes_mut(id), ty.width());
        attributes.noundef = promises.noundef;
        if ty.is_ptr() {
            attributes.align_log2 = promises.align_log2.min(u8::try_from(width).unwrap_or(u8::MAX));
            attributes.range = promises.nonnull.then(|| Box::new((Int::new(width, 1), Int::ones(width))));
        } else if ty.is_float() {
            attributes.excluded_classes = promises.excluded_classes;
        } else if ty.is_int() && !promises.low.is_null() {
            attributes.range =
                Some(Box::new(unsafe { (read_int(promises.low, width), read_int(promises.high, width)) }));
        }
    }

    unsafe fn value(&mut self, raw: LLVMValueRef) -> ValueId {
        if let Some(&id) = self.ids.get(&raw) {
            return id;
        }
        let ty = unsafe { self.types.of_value(raw) };
        if let Some(constant) = unsafe { read_constant(raw, ty) } {
            let id = self.function.constant(ty, constant);
            self.ids.insert(raw, id);
            return id;
        }
        let id = self.function.add_value(Op::Symbol, ty);
        self.register(id, raw);
        unsafe { self.read_promises(id, raw) };
        id
    }

    unsafe fn read_operands(&mut self, id: ValueId) {
        let (raw, op) = (self.source.values[id.index()], self.function[id].op);
        let operands = unsafe {
            match op {
                Op::Opaque => self.numbered_operands(
                    id,
                    self.source.shown.operands(raw, self.function[id].attributes.role),
                ),
                Op::Phi => self.phi_operands(id, raw),
                Op::Gep => self.gep_operands(raw, self.function[id].ty),
                Op::Branch => self.numbered_operands(id, 0..LLVMIsConditional(raw) as u32),
                Op::Return => self.numbered_operands(id, 0..LLVMGetNumOperands(raw) as u32),
                Op::Switch => {
                    let mut operands = self.numbered_operands(id, 0..1);
                    let cases = 1..LLVMGetNumSuccessors(raw);
                    operands.extend(cases.map(|case| self.value(LLVMGetSwitchCaseValue(raw, case))));
                    operands
                }
                Op::Shuffle => {
                    let mut operands = self.numbered_operands(id, 0..2);
                    operands.push(self.value(ffi::eqopt_shuffle_mask(raw)));
                    operands
                }
                Op::ExtractValue(_) | Op::Freeze | Op::Assume => self.numbered_operands(id, 0..1),
                _ => self.numbered_operands(id, 0..op.arity() as u32),
            }
        };
        self.function.set_operands(id, &operands);
        self.source.instructions[id.index() - self.source.first_instruction].operands = operands;
    }

    unsafe fn numbered_operands(&mut self, id: ValueId, indices: impl Iterator<Item = u32>) -> Operands {
        let (raw, value) = (self.source.values[id.index()], &self.function[id]);
        let may_be_noundef = !value.op.is_pure() || value.flags.contains(Flags::ANNOTATED);
        let mut operands = Operands::new();
        for index in indices {
            if may_be_noundef && operands.len() < 32 && unsafe { ffi::eqopt_operand_is_noundef(raw, index) } {
                self.function.attributes_mut(id).noundef_operands |= 1 << operands.len();
            }
            let operand = unsafe { self.value(LLVMGetOperand(raw, index)) };
            if self.function[operand].ty.is_ptr()
                && operands.len() < 32
                && unsafe { ffi::eqopt_operand_is_nonnull(raw, index) }
            {
                self.function.attributes_mut(id).nonnull_operands |= 1 << operands.len();
            }
            operands.push(operand);
        }
        operands
    }

    unsafe fn phi_operands(&mut self, id: ValueId, raw: LLVMValueRef) -> Operands {
        unsafe {
            for index in 0..LLVMCountIncoming(raw) {
                let from = self.source.block_ids[&LLVMGetIncomingBlock(raw, index)];
                self.incoming[from.index()] = self.value(LLVMGetIncomingValue(raw, index));
            }
        }
        let predecessors = &self.function[self.function.block_of(id)].predecessors;
        predecessors.iter().map(|from| self.incoming[from.index()]).collect()
    }

    unsafe fn gep_operands(&mut self, raw: LLVMValueRef, ty: Type) -> Operands {
        let offset_type = ty.with_width(ty.width());
        let mut operands: Operands = smallvec![unsafe { self.gep_operand(raw, 0, ty) }];
        for (index, step) in unsafe { gep_steps(self.module, raw) } {
            let bytes = self.function.constant(offset_type, Int::new(ty.width(), step.bytes.into()));
            operands.extend(if step.is_field {
                [bytes, self.function.constant(offset_type, Int::new(ty.width(), 1))]
            } else {
                [unsafe { self.gep_operand(raw, index, ty) }, bytes]
            });
        }
        operands
    }

    /// Constants get the GEP's lanes, and narrow indices its width, so that equal steps read the same.
    unsafe fn gep_operand(&mut self, gep: LLVMValueRef, index: u32, ty: Type) -> ValueId {
        let id = unsafe { self.value(LLVMGetOperand(gep, index)) };
        let (own, width) = (self.function[id].ty, ty.width());
        match self.function[id].constant() {
            Some(constant @ Constant::Splat(Lane::Int(_))) if own.width() < width => {
                let widened = constant.map(|int| int.sext(width));
                self.function.constant(ty.with_width(width), widened)
            }
            Some(constant) if own.lanes != ty.lanes => {
                self.function.constant(own.with_lanes(ty.lanes), constant.clone())
            }
            _ => id,
        }
    }
}
