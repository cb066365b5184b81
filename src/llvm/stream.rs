//! Bitcode whose functions are parsed and verified one at a time, while earlier ones are optimized.

use std::ffi::CString;

use inkwell::context::Context;

use super::{Definition, Functions, Module, exit_on_crash, ffi, input};

/// It gives no reasons. After any failure, `Module::parse` can say what is wrong with the input.
pub struct Stream {
    module: Module,
    /// What to print if LLVM's reader crashes.
    last_words: String,
}

/// Makes functions ready to read.
pub struct Loader<'s> {
    last_words: &'s str,
}

impl Loader<'_> {
    /// Whether the body could be parsed, and is valid.
    pub fn load(&self, definition: Definition) -> bool {
        // SAFETY: the function is alive.
        exit_on_crash(self.last_words, || unsafe { ffi::eqopt_load_function(definition.raw) })
    }
}

impl Stream {
    /// `None` also for text, and for bitcode with debug information, which LLVM would verify again
    /// for each function.
    pub fn open(bytes: &[u8], name: &str, last_words: &str) -> Option<Self> {
        if !input::is_bitcode(bytes) {
            return None;
        }
        let (context, name) = (Context::create(), CString::new(name).unwrap_or_default());
        super::module::configure_parser();
        // SAFETY: the bytes are copied.
        let open =
            || unsafe { ffi::eqopt_open_bitcode(context.raw(), bytes.as_ptr(), bytes.len(), name.as_ptr()) };
        let raw = Some(exit_on_crash(last_words, open)).filter(|raw| !raw.is_null())?;
        // SAFETY: nothing else owns `raw`.
        Some(Self { module: unsafe { Module::from_raw(raw, context) }, last_words: last_words.to_owned() })
    }

    /// No function may be read before it is loaded.
    pub fn functions(&mut self) -> (Functions<'_>, Loader<'_>) {
        (self.module.functions(), Loader { last_words: &self.last_words })
    }

    /// Every function must have been loaded.
    pub fn finish(self) -> Option<Module> {
        // SAFETY: the module is alive.
        let finish = || unsafe { ffi::eqopt_finish_bitcode(self.module.raw()) };
        exit_on_crash(&self.last_words, finish).then_some(self.module)
    }

    /// A half-read module may not survive being freed.
    pub fn abandon(self) {
        std::mem::forget(self);
    }
}
