//! What `ir::Function` leaves out, in words that mean the same in any module.

use super::ffi::{self, collect_text};
use super::read::Source;
use super::types::Types;
use crate::hash::HashMap;
use crate::ir::{Flags, Function, Op, Scalar, Type, ValueId};

#[derive(Clone, Debug, Default)]
pub struct Descriptions {
    /// The function's type, calling convention and attributes.
    pub signature: String,
    /// Symbols, and instructions that are opaque or annotated. Their operands appear as `undef`.
    pub values: HashMap<ValueId, String>,
    /// By the number in `Scalar::Other`.
    pub types: HashMap<u32, String>,
}

impl Descriptions {
    /// `function` is as it was read from `source`.
    pub(super) unsafe fn new(function: &Function, source: &Source, types: &Types) -> Self {
        let signature = collect_text(|out| unsafe { ffi::eqopt_describe_signature(source.function, out) }).1;
        let mut descriptions = Self { signature, ..Self::default() };
        for (id, &raw) in (0..).map(ValueId).zip(&source.values) {
            let value = &function[id];
            if matches!(value.op, Op::Opaque | Op::Symbol) || value.flags.contains(Flags::ANNOTATED) {
                descriptions
                    .values
                    .insert(id, collect_text(|out| unsafe { ffi::eqopt_describe_value(raw, out) }).1);
            }
            if let scalar @ Scalar::Other(number) = value.ty.scalar {
                let raw = types.write(Type { scalar, lanes: 0 });
                let describe = || collect_text(|out| unsafe { ffi::eqopt_describe_type(raw, out) }).1;
                descriptions.types.entry(number).or_insert_with(describe);
            }
        }
        descriptions
    }
}
