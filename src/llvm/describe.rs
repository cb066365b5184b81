//! What `ir::Function` leaves out, in words that mean the same in any module.

use std::ffi::c_void;
use std::ops::Index;

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::ffi::{self, Bytes};
use super::read::Source;
use crate::ir::{Flags, Function, Op, ValueId};

/// A function with all that is needed to compare it with another.
#[derive(Clone, Debug)]
pub struct Described {
    pub function: Function,
    pub descriptions: Descriptions,
}

impl Described {
    /// For a function of no module. `None` if it has anything that only LLVM could describe.
    pub fn of_arithmetic(function: &Function) -> Option<Self> {
        let describe = |id: ValueId| {
            let value = &function[id];
            if matches!(value.op, Op::Opaque | Op::Symbol) || value.flags.contains(Flags::ANNOTATED) {
                return None;
            }
            let attributes = &value.attributes;
            let range_lists =
                attributes.range.iter().map(|ends| vec![[ends.0.words(), ends.1.words()]]).collect();
            let result = Promises {
                noundef: attributes.noundef,
                align_log2: attributes.align_log2,
                excluded_classes: attributes.excluded_classes,
                range_lists,
            };
            Some(Description { result, ..Description::default() })
        };
        let values = (0..function.value_count() as u32).map(ValueId).map(describe).collect::<Option<_>>()?;
        Some(Self {
            function: function.clone(),
            descriptions: Descriptions { values, ..Descriptions::default() },
        })
    }
}

/// Something that the prover does not model, such as one attribute or one kind of metadata.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Detail {
    pub name: String,
    pub text: String,
    /// It only rules out some executions, so code stays right without it.
    pub is_promise: bool,
}

/// What `noundef`, `range`, `nonnull`, `align` and `nofpclass` say of a value. All but the first make it poison.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Promises {
    pub noundef: bool,
    pub align_log2: u8,
    pub excluded_classes: u16,
    /// The value is in some range of each list. A range may wrap, and includes both ends, given as words.
    pub range_lists: Vec<Vec<[Vec<u64>; 2]>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Description {
    /// A symbol, the types of a bitcast, or an opaque instruction with `undef` for its operands.
    pub text: String,
    pub details: Vec<Detail>,
    /// The flags of a select or phi that are not modelled.
    pub fast_math: String,
    /// A symbol that follows from others, such as a constant expression or an alias.
    pub is_expression: bool,
    pub result: Promises,
    pub operands: Vec<Promises>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Descriptions {
    /// As an operand, so that no two functions of a module have the same.
    pub name: String,
    /// The function's type, linkage, personality and the like, and the attributes that are not modelled.
    pub details: Vec<Detail>,
    /// By id.
    pub values: Vec<Description>,
    /// The names of the globals that the function refers to.
    pub mentions: Vec<String>,
}

impl Index<ValueId> for Descriptions {
    type Output = Description;

    fn index(&self, id: ValueId) -> &Description {
        &self.values[id.index()]
    }
}

/// A variable, alias or function, without its body.
#[derive(Debug, Deserialize)]
pub struct Global {
    pub name: String,
    pub has_body: bool,
    pub is_exported: bool,
    pub details: Vec<Detail>,
    pub mentions: Vec<String>,
}

/// All of a module but the bodies of its functions.
#[derive(Debug, Deserialize)]
pub struct Surroundings {
    /// The data layout, the triple, assembly, flags and named metadata.
    pub details: Vec<Detail>,
    pub globals: Vec<Global>,
}

#[repr(u8)]
enum Knowledge {
    Modelled,
    Opaque,
    /// Opaque, and read without its operands.
    Sealed,
}

// shim/describe.cpp
unsafe extern "C" {
    fn eqopt_describer_open(module: LLVMModuleRef) -> *mut c_void;
    fn eqopt_describer_close(describer: *mut c_void);
    fn eqopt_describe_module(describer: *mut c_void, out: Bytes);
    /// A null value gets an empty description.
    fn eqopt_describe_function(
        describer: *mut c_void,
        function: LLVMValueRef,
        values: *const LLVMValueRef,
        knowledge: *const Knowledge,
        count: usize,
        out: Bytes,
    );
}

pub(super) struct Describer(*mut c_void);

fn read_json<T: DeserializeOwned>(write: impl FnOnce(Bytes)) -> T {
    serde_json::from_slice(&ffi::collect(write).1).expect("the shim writes what this file reads")
}

impl Describer {
    /// The module must outlive it, and lose nothing that it has described.
    pub unsafe fn new(module: LLVMModuleRef) -> Self {
        Self(unsafe { eqopt_describer_open(module) })
    }

    pub fn module(&mut self) -> Surroundings {
        // SAFETY: the module is alive.
        read_json(|out| unsafe { eqopt_describe_module(self.0, out) })
    }

    /// `function` is as it was read from `source`.
    pub unsafe fn function(&mut self, function: &Function, source: &Source) -> Descriptions {
        let knowledge = |id: ValueId| match function[id].op {
            Op::Opaque if function[id].operands().is_empty() => Knowledge::Sealed,
            Op::Opaque => Knowledge::Opaque,
            _ => Knowledge::Modelled,
        };
        let (values, count) = (source.values.as_ptr(), source.values.len());
        let knowledge: Vec<Knowledge> = (0..count as u32).map(ValueId).map(knowledge).collect();
        read_json(|out| unsafe {
            eqopt_describe_function(self.0, source.function, values, knowledge.as_ptr(), count, out)
        })
    }
}

impl Drop for Describer {
    fn drop(&mut self) {
        // SAFETY: it was opened once, and is closed once.
        unsafe { eqopt_describer_close(self.0) }
    }
}
