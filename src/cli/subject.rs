//! The one function that `explain` and `graph` look at.

use std::error::Error;
use std::path::PathBuf;

use super::counter::search_progress;
use super::input::load_module;
use super::warn;
use crate::api::arguments::EngineArgs;
use crate::api::{self, MeasuredFunction, Optimizer, Options};
use crate::ir::Function;
use crate::llvm::{self, Module};
use crate::passes::Settings;
use crate::workbench::compare::function_texts;
use crate::workbench::explain::Prune;

#[derive(clap::Args)]
pub struct SubjectArgs {
    /// The module, as text or bitcode; `-` is the standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    #[command(flatten)]
    engine: EngineArgs,
}

/// What a study of the function found, and the function as LLVM prints it before and after.
pub struct Studied<T> {
    pub name: String,
    pub before: String,
    pub after: String,
    pub found: T,
}

fn definition_text(module: &Module, position: usize) -> String {
    format!("{}\n", function_texts(&module.to_text()).get(position).unwrap_or(&""))
}

impl SubjectArgs {
    pub fn is_for_back_end(&self) -> bool {
        self.engine.options().search().is_some()
    }

    /// The module, and the position of the function that `--function` names or of its only one.
    fn load(&self) -> Result<(Options, Module, usize), Box<dyn Error>> {
        let (options, mut module) = (self.engine.options(), load_module(&self.input)?);
        if options.verify {
            return Err("--verify does not apply here; `eqopt FILE --verify` checks the result".into());
        }
        let names: Vec<String> = module.functions().definitions().iter().map(|each| each.name()).collect();
        let position = match &options.functions[..] {
            [name] => names
                .iter()
                .position(|each| each == name)
                .ok_or_else(|| api::Error::UnknownFunction(name.clone()))?,
            [] if names.len() == 1 => 0,
            _ => {
                return Err(format!(
                    "the module defines {} functions; name one with --function",
                    names.len()
                )
                .into());
            }
        };
        if module.functions().definitions()[position].is_optnone() {
            let name = &names[position];
            return Err(
                format!("`{name}` is `optnone`, as from `clang -O0`, so eqopt leaves it alone").into()
            );
        }
        Ok((options, module, position))
    }

    /// Has the back end search the function. Finds `None` if no choice pays.
    pub fn search(&self) -> Result<Studied<Option<MeasuredFunction>>, Box<dyn Error>> {
        let (options, mut module, position) = self.load()?;
        let (name, before) =
            (module.functions().definitions()[position].name(), definition_text(&module, position));
        let report = Optimizer::new(options)?.optimize_showing(&mut module, &search_progress())?;
        report.warnings().iter().for_each(warn);
        let found = report.measured.and_then(|mut measured| measured.functions.pop());
        Ok(Studied { name, before, after: definition_text(&module, position), found })
    }

    /// Has `study` optimize the function. Its last argument removes the function's dead edges, if it can.
    pub fn study<T>(
        &self,
        study: impl FnOnce(&Settings, &mut Function, Prune) -> Result<T, String>,
    ) -> Result<Studied<T>, Box<dyn Error>> {
        let (options, mut module, position) = self.load()?;
        let (before, cost) = (definition_text(&module, position), options.cost);
        let mut functions = module.functions();
        let definition = functions.definitions()[position];
        let name = definition.name();
        let settings = Optimizer::new(options)?.settings(&functions, cost)?;
        let (mut function, origin) = functions.read(definition);
        origin.name_values(&mut function);
        let mut origin = Some(origin);
        let mut write_back = |function: &mut Function, prunes: bool| {
            llvm::check(function).map_err(|fault| api::Error::InvalidOutput(fault).to_string())?;
            origin.take().into_iter().for_each(|origin| functions.write(origin, function));
            let is_pruned = prunes && functions.prune(definition);
            let (new, new_origin) = functions.read(definition);
            *function = new;
            origin.insert(new_origin).name_values(function);
            Ok::<bool, String>(is_pruned)
        };
        let found = study(&settings, &mut function, &mut |function| write_back(function, true))?;
        write_back(&mut function, false)?;
        drop(functions);
        Ok(Studied { name, before, after: definition_text(&module, position), found })
    }
}
