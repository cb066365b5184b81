//! A whole module: parsing, verifying and printing.

use std::ffi::CString;
use std::ptr::null;
use std::sync::Once;

use inkwell::context::Context;

use super::{Functions, ffi};
use crate::ir::Function;

/// Why bytes are not a valid module. The message starts with the module's name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(super) String);

/// A module that LLVM's verifier has accepted.
pub struct Module {
    // Declared first, since it must be dropped before its context.
    module: inkwell::module::Module<'static>,
    _context: Context,
    /// What was repaired or dropped in reading it.
    pub warnings: Vec<String>,
}

/// LLVM's own upgrade of debug information aborts on an invalid module; `eqopt_verify` does it instead.
fn disable_debug_info_upgrade() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let arguments = [c"eqopt".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
        // SAFETY: both arguments are C strings that live for ever.
        unsafe { llvm_sys::support::LLVMParseCommandLineOptions(2, arguments.as_ptr(), null()) }
    });
}

impl Module {
    /// Reads text or bitcode. `name` stands for it in messages.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self, ParseError> {
        disable_debug_info_upgrade();
        let context = Context::create();
        let (terminated, c_name) = ([bytes, &[0]].concat(), CString::new(name).unwrap_or_default());
        // SAFETY: a zero byte follows the data, and the module keeps no pointer into it.
        let (raw, error) = ffi::collect_text(|error| unsafe {
            ffi::eqopt_parse(context.raw(), terminated.as_ptr(), bytes.len(), c_name.as_ptr(), error)
        });
        if raw.is_null() {
            return Err(ParseError(error));
        }
        // SAFETY: nothing else owns `raw`.
        let mut module = Self {
            module: unsafe { inkwell::module::Module::new(raw) },
            _context: context,
            warnings: Vec::new(),
        };
        let mut dropped_debug_info = false;
        module
            .run_verifier(Some(&mut dropped_debug_info))
            .map_err(|error| ParseError(format!("{name}: invalid module: {error}")))?;
        if dropped_debug_info {
            module.warnings.push(format!("{name}: dropped outdated or invalid debug information"));
        }
        Ok(module)
    }

    pub fn functions(&mut self) -> Functions<'_> {
        // SAFETY: the module is valid and borrowed exclusively.
        unsafe { Functions::new(self.module.as_mut_ptr()) }
    }

    /// Every function with a body, with value names.
    pub fn read_all(&mut self) -> Vec<Function> {
        let mut functions = self.functions();
        let definitions = functions.definitions();
        let read = |definition| {
            let (mut function, origin) = functions.read(definition);
            origin.name_values(&mut function);
            function
        };
        definitions.into_iter().map(read).collect()
    }

    pub fn verify(&mut self) -> Result<(), String> {
        self.run_verifier(None)
    }

    fn run_verifier(&mut self, dropped_debug_info: Option<&mut bool>) -> Result<(), String> {
        // SAFETY: the module is alive.
        let (valid, error) = ffi::collect_text(|error| unsafe {
            ffi::eqopt_verify(self.module.as_mut_ptr(), dropped_debug_info, error)
        });
        if valid { Ok(()) } else { Err(error) }
    }

    pub fn to_text(&self) -> String {
        String::from_utf8(self.print(true))
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        self.print(false)
    }

    fn print(&self, as_text: bool) -> Vec<u8> {
        // SAFETY: the module is alive.
        ffi::collect(|out| unsafe { ffi::eqopt_print(self.module.as_mut_ptr(), as_text, out) }).1
    }
}

/// Every function with a body in `text`, with value names.
pub fn parse_functions(text: &str) -> Result<Vec<Function>, ParseError> {
    Ok(Module::parse(text.as_bytes(), "<text>")?.read_all())
}
