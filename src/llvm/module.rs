//! A whole module: parsing, verifying and printing.

use std::ffi::{CStr, CString};
use std::sync::{Once, PoisonError, RwLock};

use inkwell::context::Context;
use llvm_sys::prelude::LLVMModuleRef;

use super::describe::Describer;
use super::{Described, Functions, Surroundings, ffi, input};
use crate::ir::Function;

/// Why some bytes are not a valid module. The message starts with the module's name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

/// An LLVM module that the verifier has accepted.
///
/// ```
/// let module = eqopt::Module::parse(b"declare void @f()", "f.ll")?;
/// let again = eqopt::Module::parse(&module.to_bitcode(), "f.bc")?;
/// assert!(again.to_text().contains("declare void @f()"));
/// # Ok::<(), eqopt::ParseError>(())
/// ```
#[derive(Debug)]
pub struct Module {
    // Declared first, since it must be dropped before its context.
    module: inkwell::module::Module<'static>,
    _context: Context,
    warnings: Vec<String>,
    /// The order of each value's uses can change machine code, so the bitcode of a measured module records it.
    pub(crate) is_measured: bool,
}

/// LLVM's options belong to the process, so a parse that changes one must run alone.
static PARSER_OPTIONS: RwLock<()> = RwLock::new(());

fn set_option(name: &CStr, value: bool) {
    // SAFETY: the name is a C string, and no parse runs meanwhile.
    unsafe { ffi::eqopt_set_option(name.as_ptr(), value) }
}

pub(super) fn configure_parser() {
    // LLVM's own upgrade aborts on an invalid module; `eqopt_verify` does its job instead.
    static CONFIGURED: Once = Once::new();
    CONFIGURED.call_once(|| set_option(c"disable-auto-upgrade-debug-info", true));
}

impl Module {
    /// Reads text or bitcode of LLVM 22 or older. `name` stands for the module in messages.
    ///
    /// LLVM's own reader can crash on damaged input, so read untrusted files in a child process.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self, ParseError> {
        configure_parser();
        let bytes = input::prepare(bytes).map_err(|what| ParseError(format!("{name}: this is {what}")))?;
        let shared = PARSER_OPTIONS.read().unwrap_or_else(PoisonError::into_inner);
        let mut parsed = Self::parse_unverified(&bytes, name);
        drop(shared);
        if parsed.as_ref().is_err_and(|error| error.contains("use of undefined metadata")) {
            parsed = Self::parse_excerpt(&bytes, name).or(parsed);
        }
        let mut module = parsed.map_err(|error| ParseError(input::explain(&error, &bytes, name)))?;

        let mut dropped_debug_info = false;
        let verdict = module.run_verifier(Some(&mut dropped_debug_info));
        verdict.map_err(|error| ParseError(format!("{name}: invalid module: {error}")))?;
        if dropped_debug_info {
            module.warnings.push(format!("{name}: dropped outdated or invalid debug information"));
        }
        Ok(module)
    }

    /// Reads text whose metadata was cut off, as Compiler Explorer shows it.
    fn parse_excerpt(text: &[u8], name: &str) -> Result<Self, String> {
        let _alone = PARSER_OPTIONS.write().unwrap_or_else(PoisonError::into_inner);
        set_option(c"allow-incomplete-ir", true);
        let parsed = Self::parse_unverified(&input::without_debug_records(text), name);
        set_option(c"allow-incomplete-ir", false);
        Ok(Self { warnings: vec![format!("{name}: dropped references to undefined metadata")], ..parsed? })
    }

    fn parse_unverified(bytes: &[u8], name: &str) -> Result<Self, String> {
        let context = Context::create();
        let (terminated, name) = ([bytes, &[0]].concat(), CString::new(name).unwrap_or_default());
        // SAFETY: a zero byte follows the data, and the module keeps no pointer into it.
        let (raw, error) = ffi::collect_text(|error| unsafe {
            ffi::eqopt_parse(context.raw(), terminated.as_ptr(), bytes.len(), name.as_ptr(), error)
        });
        if raw.is_null() {
            return Err(error);
        }
        // SAFETY: nothing else owns `raw`.
        Ok(unsafe { Self::from_raw(raw, context) })
    }

    /// Takes ownership of `raw`, which belongs to `context`.
    pub(super) unsafe fn from_raw(raw: LLVMModuleRef, context: Context) -> Self {
        Self {
            module: unsafe { inkwell::module::Module::new(raw) },
            _context: context,
            warnings: Vec::new(),
            is_measured: false,
        }
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.module.as_mut_ptr()
    }

    /// What had to be dropped to read the module.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The module as a `.ll` file.
    pub fn to_text(&self) -> String {
        String::from_utf8(self.print(true))
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    /// The module as a `.bc` file.
    pub fn to_bitcode(&self) -> Vec<u8> {
        self.print(false)
    }

    fn print(&self, as_text: bool) -> Vec<u8> {
        // SAFETY: the module is alive.
        ffi::collect(|out| unsafe {
            ffi::eqopt_print(self.module.as_mut_ptr(), as_text, self.is_measured, out)
        })
        .1
    }

    pub(crate) fn functions(&mut self) -> Functions<'_> {
        // SAFETY: the module is valid and borrowed exclusively.
        unsafe { Functions::new(self.module.as_mut_ptr(), None) }
    }

    /// Every function with a body, with value names.
    pub(crate) fn read_all(&mut self) -> Vec<Function> {
        let mut functions = self.functions();
        let definitions = functions.definitions();
        let read = |definition| {
            let (mut function, origin) = functions.read(definition);
            origin.name_values(&mut function);
            function
        };
        definitions.into_iter().map(read).collect()
    }

    /// Every function with a body, and all else in the module, in the form for comparing two modules.
    pub(crate) fn read_described(&mut self) -> (Vec<Described>, Surroundings) {
        // SAFETY: the module outlives the describer, and is not edited meanwhile.
        let mut describer = unsafe { Describer::new(self.raw()) };
        let (surroundings, mut functions) = (describer.module(), self.functions());
        let definitions = functions.definitions().into_iter();
        (definitions.map(|each| functions.read_described(each, &mut describer)).collect(), surroundings)
    }

    pub(crate) fn verify(&mut self) -> Result<(), String> {
        self.run_verifier(None)
    }

    fn run_verifier(&mut self, dropped_debug_info: Option<&mut bool>) -> Result<(), String> {
        let raw = self.module.as_mut_ptr();
        // SAFETY: the module is alive.
        let (valid, error) =
            ffi::collect_text(|error| unsafe { ffi::eqopt_verify(raw, dropped_debug_info, error) });
        if valid { Ok(()) } else { Err(input::shorten(&error)) }
    }
}

/// Every function with a body in `text`, with value names.
pub fn parse_functions(text: &str) -> Result<Vec<Function>, ParseError> {
    Ok(Module::parse(text.as_bytes(), "<text>")?.read_all())
}
