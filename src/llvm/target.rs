//! Questions to LLVM's cost model.

use std::ffi::c_void;

use llvm_sys::prelude::LLVMValueRef;

use super::types::Types;
use super::{ffi, kinds};
use crate::ir::{Op, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Size,
    Latency,
}

pub struct Target<'a> {
    info: ffi::TargetInfo,
    /// What `info` points into, unless the host compiler owns it.
    owner: Option<*mut c_void>,
    types: &'a Types,
}

impl<'a> Target<'a> {
    pub(super) unsafe fn open(function: LLVMValueRef, types: &'a Types) -> Option<Self> {
        let owner = Some(unsafe { ffi::eqopt_target_open(function) }).filter(|owner| !owner.is_null());
        Some(Self { info: unsafe { ffi::eqopt_target_info(owner?) }, owner, types })
    }

    pub(super) unsafe fn borrow(info: ffi::TargetInfo, types: &'a Types) -> Self {
        Self { info, owner: None, types }
    }

    /// The cost of a lane-wise operation on integers, or of overflow arithmetic.
    pub fn cost(&self, metric: Metric, op: Op, ty: Type, operand: Type, by_constant: bool) -> Option<u32> {
        let (kind, detail, for_size) = (kinds::kind_of(op)?, kinds::detail_of(op), metric == Metric::Size);
        let (ty, operand, arity) = (self.types.write(ty), self.types.write(operand), op.arity() as u32);
        // SAFETY: the model and both types are alive.
        let cost = unsafe {
            ffi::eqopt_target_cost(self.info, for_size, kind, detail, ty, operand, arity, by_constant)
        };
        cost.try_into().ok()
    }
}

impl Drop for Target<'_> {
    fn drop(&mut self) {
        if let Some(owner) = self.owner {
            // SAFETY: `open` made it, and nothing uses it after this.
            unsafe { ffi::eqopt_target_close(owner) }
        }
    }
}
