//! The pass plugin: eqopt inside `opt`, `clang` and `lld`.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use crate::api::plugin_options::{self, CARRIER, OPTIONS_VARIABLE};
use crate::api::{CostKind, Error, Optimizer};
use crate::egraph::Limits;
use crate::llvm::host::{self, Host};
use crate::llvm::{Definition, Functions};
use crate::passes::{Engine, Stats};

host::export_pass!(Pass);

struct Pass {
    parameters: String,
    is_automatic: bool,
    ignores_variable: bool,
    /// Made by the first run. `None` inside means that the options were bad, and have been reported.
    prepared: Option<Option<(Arc<Loaded>, Engine)>>,
}

struct Loaded {
    optimizer: Optimizer,
    cost: Option<CostKind>,
    chooses_search: bool,
}

/// A ThinLTO link makes a pass for each of its modules, and they share the loaded rules.
fn load(parameters: &str) -> Result<Arc<Loaded>, String> {
    static LOADED: Mutex<BTreeMap<String, Arc<Loaded>>> = Mutex::new(BTreeMap::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if !loaded.contains_key(parameters) {
        let args = plugin_options::parse(parameters)?;
        let mut options = args.options();
        // A parallel build already has a process on each core.
        options.jobs.get_or_insert(NonZeroUsize::MIN);
        let optimizer = Optimizer::new(options).map_err(|error| error.to_string())?;
        loaded.insert(
            parameters.to_owned(),
            Arc::new(Loaded { optimizer, cost: args.cost, chooses_search: args.chooses_search() }),
        );
    }
    Ok(loaded[parameters].clone())
}

impl Pass {
    fn prepare(
        &self,
        functions: &Functions,
        definitions: &[Definition],
    ) -> Result<(Arc<Loaded>, Engine), String> {
        let loaded = load(&self.parameters)?;
        // A link does not know of `-Os`, but the functions do.
        let small = definitions.iter().filter(|definition| definition.is_optsize()).count();
        let default_cost = match self.is_automatic {
            false => CostKind::Instructions,
            true if small * 2 > definitions.len() => CostKind::Size,
            true => CostKind::Latency,
        };
        // A pass that is named may run on one function at a time, so it cannot know what is to come.
        let is_scalar = self.is_automatic && !definitions.iter().any(|definition| definition.has_vectors());
        let cost = loaded.cost.unwrap_or(default_cost);
        let model = if is_scalar { cost.scalar_model(functions) } else { cost.model(functions) };
        let mut settings = loaded.optimizer.settings_with(model.ok_or_else(|| Error::NoTarget.to_string())?);
        if self.is_automatic && !loaded.chooses_search {
            settings.stages = &[Limits::FRUGAL];
        }
        Ok((loaded, Engine::new(settings)))
    }
}

fn remark(definition: Definition, stats: &Stats) -> String {
    let (before, after) = (stats.instructions_before, stats.instructions_after);
    let edits: Vec<String> = stats.edits.iter().map(|(step, count)| format!("{count} by {step}")).collect();
    format!("{}: {before} to {after} instructions; rewrites: {}", definition.name(), edits.join(", "))
}

impl host::Pass for Pass {
    /// Folds the branches that eqopt has decided, since eqopt never changes the control-flow graph.
    const CLEANUP: &'static CStr = c"simplifycfg<switch-range-to-icmp>";

    fn new(parameters: &str, is_automatic: bool) -> Self {
        let variable = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default().display().to_string();
        // A compiler cache sees only the command line, so what is there must be all that counts.
        let carried =
            host::list_option(CARRIER).iter().rev().find_map(|name| plugin_options::from_carried_name(name));
        let ignores_variable = !variable.is_empty()
            && carried.as_ref().is_some_and(|carried| !plugin_options::agree(&variable, carried));
        let parameters = format!("{};{parameters}", carried.unwrap_or(variable));
        Self { parameters, is_automatic, ignores_variable, prepared: None }
    }

    fn run<'m>(&mut self, functions: &mut Functions<'m>, definitions: Vec<Definition<'m>>, host: &Host<'m>) {
        if self.prepared.is_none() {
            if self.ignores_variable {
                host.warn(&format!(
                    "{OPTIONS_VARIABLE} is ignored, since the compiler's flags carry other options. Set it when you run `eqopt flags`"
                ));
            }
            self.prepared =
                Some(self.prepare(functions, &definitions).map_err(|error| host.error(&error)).ok());
        }
        let Some(Some((loaded, engine))) = &self.prepared else { return };
        let note = |definition, stats: &Stats| host.note_change(definition, &remark(definition, stats));
        match loaded.optimizer.run(engine, functions, definitions.into_iter(), note) {
            Ok(report) => report.warnings().iter().for_each(|warning| host.warn(warning)),
            Err(error) => host.error(&error.to_string()),
        }
    }
}
