//! The C++ shim in `shim/`. Every pointer passed must be a live LLVM object of the kind named.

use std::ffi::{c_char, c_void};

use llvm_sys::prelude::{
    LLVMBasicBlockRef, LLVMContextRef, LLVMMetadataRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef,
};

use crate::ir::Role;

/// A `Vec<u8>` that the shim appends to.
pub type Bytes = *mut c_void;

#[repr(C)]
pub struct Inspection {
    /// Zero where the types or operands make the instruction opaque.
    pub kind: u32,
    /// The predicate of a compare, the mask of a class test, or the field of an `extractvalue`.
    pub detail: u32,
}

#[repr(C)]
pub struct Effects {
    pub may_not_return: bool,
    pub is_pad: bool,
    pub may_read: bool,
    pub may_write: bool,
    pub spares_some_memory: bool,
    pub is_restricted: bool,
    pub align_log2: u8,
}

#[repr(u8)]
#[allow(dead_code, reason = "the C++ shim makes the values")]
pub enum PointeeKind {
    Unknown,
    Stack,
    Variable,
    ReadOnly,
    Within,
    Unshared,
}

#[repr(C)]
pub struct Pointee {
    pub kind: PointeeKind,
    pub size: u64,
    pub global: LLVMValueRef,
    pub offset: i64,
}

#[repr(C)]
pub struct Promises {
    pub noundef: bool,
    pub nonnull: bool,
    pub align_log2: u8,
    pub excluded_classes: u16,
    /// An inclusive range as integer constants, or null.
    pub low: LLVMValueRef,
    pub high: LLVMValueRef,
}

#[repr(C)]
pub struct Profile {
    pub weights: [u32; 2],
    pub has_weights: bool,
    pub is_expected: bool,
    pub is_unpredictable: bool,
}

/// One index of a GEP: a field's offset, or an element's size.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct GepIndex {
    pub bytes: u64,
    pub is_field: bool,
}

/// A `TargetTransformInfo`.
pub type TargetInfo = *const c_void;

/// How the pass manager reaches a pass written in Rust.
#[repr(C)]
pub struct Callbacks {
    pub create: unsafe extern "C" fn(
        parameters: *const u8,
        size: usize,
        is_automatic: bool,
        is_before_link: bool,
    ) -> *mut c_void,
    /// `only` is null when the pass runs on the whole module, and `machine` when the host generates no code.
    pub run: unsafe extern "C" fn(
        state: *mut c_void,
        module: LLVMModuleRef,
        only: LLVMValueRef,
        info: TargetInfo,
        machine: *const c_void,
        changed: *mut c_void,
    ),
    pub destroy: unsafe extern "C" fn(state: *mut c_void),
    pub cleanup: *const c_char,
}

// shim/module.cpp
unsafe extern "C" {
    /// Sets one of LLVM's boolean command-line options, for the whole process.
    pub fn eqopt_set_option(name: *const c_char, value: bool);
    /// Null on failure. A zero byte must follow the data.
    pub fn eqopt_parse(
        context: LLVMContextRef,
        data: *const u8,
        size: usize,
        name: *const c_char,
        error: Bytes,
    ) -> LLVMModuleRef;
    /// Reads and verifies all but the bodies of functions. Null on failure, or with debug information.
    pub fn eqopt_open_bitcode(
        context: LLVMContextRef,
        data: *const u8,
        size: usize,
        name: *const c_char,
    ) -> LLVMModuleRef;
    pub fn eqopt_load_function(function: LLVMValueRef) -> bool;
    pub fn eqopt_finish_bitcode(module: LLVMModuleRef) -> bool;
    pub fn eqopt_verify_function(function: LLVMValueRef) -> bool;
    /// With `dropped_debug_info`, outdated or broken debug information is dropped and is no error.
    pub fn eqopt_verify(module: LLVMModuleRef, dropped_debug_info: Option<&mut bool>, error: Bytes) -> bool;
    pub fn eqopt_print(module: LLVMModuleRef, as_text: bool, keeps_use_order: bool, out: Bytes);
    pub fn eqopt_is_optnone(function: LLVMValueRef) -> bool;
    pub fn eqopt_has_vectors(function: LLVMValueRef) -> bool;
    pub fn eqopt_is_optsize(function: LLVMValueRef) -> bool;
    pub fn eqopt_is_minsize(function: LLVMValueRef) -> bool;
}

// shim/describe.cpp
unsafe extern "C" {
    /// An instruction, an argument, or a constant other than the callee.
    pub fn eqopt_is_data_operand(instruction: LLVMValueRef, index: u32) -> bool;
}

// shim/ir.cpp
unsafe extern "C" {
    /// The kind of an opcode or intrinsic.
    pub fn eqopt_kind_named(name: *const u8, size: usize) -> u32;
    /// Zero unless the pointer is integral, with an index as wide as itself.
    pub fn eqopt_address_bits(module: LLVMModuleRef, pointer: LLVMTypeRef) -> u32;
    pub fn eqopt_is_valueless(ty: LLVMTypeRef) -> bool;
    /// Null unless all lanes are the same.
    pub fn eqopt_splat_value(vector: LLVMValueRef) -> LLVMValueRef;
    pub fn eqopt_splat(ty: LLVMTypeRef, constant: LLVMValueRef) -> LLVMValueRef;
    pub fn eqopt_int_words(int: LLVMValueRef) -> *const u64;
    pub fn eqopt_float_bits(float: LLVMValueRef) -> u64;
    /// False under `strictfp`, `noimplicitfloat`, fast math for the whole function, or a denormal mode other than IEEE's.
    pub fn eqopt_models_floats(function: LLVMValueRef) -> bool;
    pub fn eqopt_inspect(module: LLVMModuleRef, instruction: LLVMValueRef) -> Inspection;
    pub fn eqopt_effects(instruction: LLVMValueRef) -> Effects;
    /// The call, if any, whose result the block must return at once, such as a `musttail` call.
    pub fn eqopt_sealing_call(block: LLVMBasicBlockRef) -> LLVMValueRef;
    pub fn eqopt_flags(instruction: LLVMValueRef) -> u16;
    pub fn eqopt_set_flags(instruction: LLVMValueRef, flags: u16);
    pub fn eqopt_promises(function: LLVMValueRef, value: LLVMValueRef) -> Promises;
    pub fn eqopt_operand_is_noundef(instruction: LLVMValueRef, index: u32) -> bool;
    pub fn eqopt_operand_is_nonnull(instruction: LLVMValueRef, index: u32) -> bool;
    /// Whether an opaque user may need this very value, as `llvm.lifetime.start` needs its `alloca`.
    pub fn eqopt_is_pinned(value: LLVMValueRef) -> bool;
    /// Writes one step for each index.
    pub fn eqopt_gep_steps(module: LLVMModuleRef, gep: LLVMValueRef, out: *mut GepIndex);
    pub fn eqopt_shuffle_mask(shuffle: LLVMValueRef) -> LLVMValueRef;
    /// An instruction in no block. A phi starts empty, and a GEP's `detail` is its one scale.
    pub fn eqopt_create(
        function: LLVMValueRef,
        kind: u32,
        detail: u64,
        ty: LLVMTypeRef,
        operands: *const LLVMValueRef,
        count: usize,
    ) -> LLVMValueRef;
    /// Inserts or moves an instruction to just after `previous`, or to the start if that is null.
    pub fn eqopt_place(instruction: LLVMValueRef, block: LLVMBasicBlockRef, previous: LLVMValueRef);

    pub fn eqopt_swap_successors(branch: LLVMValueRef);
    pub fn eqopt_profile(select: LLVMValueRef) -> Profile;
    /// Sets the parts that the profile has, and leaves the rest.
    pub fn eqopt_set_profile(select: LLVMValueRef, profile: Profile);
    pub fn eqopt_take_name(to: LLVMValueRef, from: LLVMValueRef);
    pub fn eqopt_copy_metadata(to: LLVMValueRef, from: LLVMValueRef);

    /// Any uses that remain become poison.
    pub fn eqopt_erase(instruction: LLVMValueRef);
}

// shim/roles.cpp
unsafe extern "C" {
    /// Of an instruction or an argument.
    pub fn eqopt_role(value: LLVMValueRef) -> Role;
    pub fn eqopt_is_replaceable_constant(instruction: LLVMValueRef, index: u32) -> bool;
}

pub type ReceivePair = unsafe extern "C" fn(out: *mut c_void, earlier: LLVMValueRef, later: LLVMValueRef);
pub type AliasQuestion = unsafe extern "C" fn(function: LLVMValueRef, receive: ReceivePair, out: *mut c_void);

// shim/aliases.cpp
unsafe extern "C" {
    /// Accesses of one block that may change places.
    pub fn eqopt_commuting_accesses(function: LLVMValueRef, receive: ReceivePair, out: *mut c_void);
    /// An instruction that stands between two accesses to one address, and the second, whose bytes it does not write.
    pub fn eqopt_harmless_writers(function: LLVMValueRef, receive: ReceivePair, out: *mut c_void);
}

// shim/memory.cpp
unsafe extern "C" {
    pub fn eqopt_may_access_null(function: LLVMValueRef) -> bool;
    /// Appends the bytes of a small constant.
    pub fn eqopt_pointee(function: LLVMValueRef, pointer: LLVMValueRef, contents: Bytes) -> Pointee;
    /// A load of one operand or a store of two, in no block.
    pub fn eqopt_create_access(
        ty: LLVMTypeRef,
        operands: *const LLVMValueRef,
        count: usize,
        align_log2: u8,
    ) -> LLVMValueRef;
}

// shim/edges.cpp
unsafe extern "C" {
    pub fn eqopt_call_key(instruction: LLVMValueRef) -> u32;
    /// Leaves `copy` unreachable, if it does what `kept` does.
    pub fn eqopt_merge_tail(copy: LLVMBasicBlockRef, kept: LLVMBasicBlockRef);
    pub fn eqopt_has_block_addresses(function: LLVMValueRef) -> bool;
    pub fn eqopt_drop_case(block: LLVMBasicBlockRef, case: LLVMValueRef);
    /// Removes branches on constants and unreachable blocks, and joins the blocks around them. False if nothing changed.
    pub fn eqopt_prune(function: LLVMValueRef) -> bool;
}

// shim/debug.cpp
unsafe extern "C" {
    /// Makes every debug record do without these instructions: by their operands, or else by showing nothing.
    pub fn eqopt_salvage_records(function: LLVMValueRef, lost: *const LLVMValueRef, count: usize);
    /// The same, for each record that comes before an instruction that it shows.
    pub fn eqopt_salvage_early_records(function: LLVMValueRef);
    /// Here and below, null stands for no location.
    pub fn eqopt_location(instruction: LLVMValueRef) -> LLVMMetadataRef;
    pub fn eqopt_merge_locations(first: LLVMMetadataRef, second: LLVMMetadataRef) -> LLVMMetadataRef;
    pub fn eqopt_set_location(instruction: LLVMValueRef, location: LLVMMetadataRef);
    /// Emits a remark of a missed optimization, and appends `file:line:column: ` if that is known.
    pub fn eqopt_remark(instruction: LLVMValueRef, text: *const u8, size: usize, place: Bytes);
}

// shim/target.cpp
unsafe extern "C" {
    /// Null if LLVM has no back end for the module's triple.
    pub fn eqopt_target_open(function: LLVMValueRef) -> *mut c_void;
    pub fn eqopt_target_info(target: *mut c_void) -> TargetInfo;
    pub fn eqopt_target_close(target: *mut c_void);
    /// Negative where the model has no answer.
    pub fn eqopt_target_cost(
        info: TargetInfo,
        for_size: bool,
        kind: u32,
        detail: u32,
        ty: LLVMTypeRef,
        operand: LLVMTypeRef,
        arity: u32,
        by_constant: bool,
    ) -> i64;
}

// shim/plugin.cpp
unsafe extern "C" {
    pub fn eqopt_register(builder: *mut c_void, callbacks: &'static Callbacks);
    pub fn eqopt_note_change(
        changed: *mut c_void,
        function: LLVMValueRef,
        is_measured: bool,
        remark: *const u8,
        size: usize,
    );
    pub fn eqopt_diagnose(module: LLVMModuleRef, is_error: bool, message: *const u8, size: usize);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn eqopt_append(out: Bytes, data: *const u8, size: usize) {
    if size != 0 {
        // SAFETY: `out` came from `collect`, and the shim passes a buffer with its size.
        unsafe { (*out.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(data, size)) }
    }
}

/// The result of `call`, and what the shim appended during it.
pub fn collect<T>(call: impl FnOnce(Bytes) -> T) -> (T, Vec<u8>) {
    let mut bytes = Vec::<u8>::new();
    (call((&raw mut bytes).cast()), bytes)
}

pub fn collect_text<T>(call: impl FnOnce(Bytes) -> T) -> (T, String) {
    let (result, bytes) = collect(call);
    (result, String::from_utf8_lossy(&bytes).trim().to_owned())
}
