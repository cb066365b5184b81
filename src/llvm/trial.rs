//! Shows what writing a function back would give, and leaves the module as it was.

use llvm_sys::core::LLVMGetGlobalParent;
use llvm_sys::prelude::LLVMValueRef;

use super::describe::Describer;
use super::{Definition, Described, Functions, Origin};
use crate::ir::Function;

// shim/trial.cpp
unsafe extern "C" {
    /// Appends a copy without debug information to the module.
    fn eqopt_copy_function(function: LLVMValueRef) -> LLVMValueRef;
    /// Also erases the intrinsics that were declared since, for the copy alone.
    fn eqopt_erase_copy(copy: LLVMValueRef);
}

struct Scratch<'m>(Definition<'m>);

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing refers to the copy.
        unsafe { eqopt_erase_copy(self.0.raw) }
    }
}

impl<'m> Functions<'m> {
    /// The function as it stands, for a comparison within this module.
    pub fn describe(&mut self, definition: Definition<'m>) -> Described {
        // SAFETY: the module is alive, and nothing edits it during this call.
        let mut describer = unsafe { Describer::new(LLVMGetGlobalParent(definition.raw)) };
        self.read_described(definition, &mut describer)
    }

    /// The function as it would stand with the edits of `edited`. `None` if it would be invalid.
    pub fn try_write(&mut self, origin: &Origin<'m>, edited: &Function) -> Option<Described> {
        let definition = Definition { raw: origin.source.function, module: origin.module };
        // SAFETY: the function is alive.
        let copy = Scratch(Definition { raw: unsafe { eqopt_copy_function(definition.raw) }, ..definition });
        // A copy reads as its original does, id for id.
        let (_, source) = self.read_showing(copy.0, origin.source.shown);
        self.write(Origin { source, module: origin.module }, edited);
        copy.0.is_valid().then(|| self.describe(copy.0))
    }
}
