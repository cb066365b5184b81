//! Remarks about instructions, in the names and source locations that their author knows.

use llvm_sys::core::{LLVMGetTypeKind, LLVMTypeOf};
use llvm_sys::prelude::LLVMValueRef;

use super::ffi;
use super::read::{Source, name_of};
use crate::ir::ValueId;

/// Gives the remark to LLVM, which shows it if the compiler was asked to, and returns it as one line.
/// `source` is as it was when it was read.
pub unsafe fn remark(source: &Source, id: ValueId, text: &str) -> String {
    let Some(&raw) = source.values.get(id.index()).filter(|_| source.original(id).is_some()) else {
        return format!("@{}: an instruction {text}", unsafe { name_of(source.function) });
    };
    unsafe {
        let message = format!("@{}: `%{}` {text}", name_of(source.function), printed_name(source, id));
        let (_, place) = ffi::collect(|out| ffi::eqopt_remark(raw, message.as_ptr(), message.len(), out));
        String::from_utf8_lossy(&place).into_owned() + &message
    }
}

/// Its name, or else the number that LLVM prints for it.
unsafe fn printed_name(source: &Source, id: ValueId) -> String {
    let name = unsafe { name_of(source.values[id.index()]) };
    if !name.is_empty() {
        return name;
    }
    let is_numbered = |&raw: &LLVMValueRef| unsafe {
        name_of(raw).is_empty()
            && LLVMGetTypeKind(LLVMTypeOf(raw)) != llvm_sys::LLVMTypeKind::LLVMVoidTypeKind
    };
    let entered = source.original(id).map_or(0, |original| original.block.index() + 1);
    let blocks = source.blocks[..entered].iter().map(|block| block.cast());
    source.values[..id.index()].iter().copied().chain(blocks).filter(is_numbered).count().to_string()
}
