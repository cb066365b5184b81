//! Reads a module that the user has named.

use std::error::Error;
use std::io;
use std::path::Path;

use super::paths::is_standard_stream;
use crate::bounded;
use crate::llvm::{self, Module, ParseError, Stream};

const MAX_MODULE_MIB: u64 = 1024;

/// A module's file, not yet parsed. A crash in LLVM's reader ends the process.
pub struct Input {
    name: String,
    bytes: Vec<u8>,
}

impl Input {
    pub fn read(path: &Path) -> Result<Self, String> {
        let (name, bytes) = match is_standard_stream(path) {
            true => ("<stdin>".into(), bounded::read(io::stdin(), MAX_MODULE_MIB)),
            false => (path.to_string_lossy().into_owned(), bounded::read_file(path, MAX_MODULE_MIB)),
        };
        Ok(Self { bytes: bytes.map_err(|error| format!("cannot read {name}: {error}"))?, name })
    }

    fn last_words(&self) -> String {
        format!(
            "eqopt: error: {}: LLVM cannot read this module; it is damaged, or nested too deeply",
            self.name
        )
    }

    /// Also verifies the module, and prints its warnings.
    pub fn parse(&self) -> Result<Module, ParseError> {
        let module = llvm::exit_on_crash(&self.last_words(), || Module::parse(&self.bytes, &self.name))?;
        module.warnings().iter().for_each(super::warn);
        Ok(module)
    }

    pub fn stream(&self) -> Option<Stream> {
        Stream::open(&self.bytes, &self.name, &self.last_words())
    }
}

pub fn load_module(path: &Path) -> Result<Module, Box<dyn Error>> {
    Ok(Input::read(path)?.parse()?)
}
