//! The pass plugin: eqopt inside `opt`, `clang` and `lld`.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use crate::api::arguments::start_logging;
use crate::api::plugin_options::{self, CARRIER, OPTIONS_VARIABLE};
use crate::api::{BackEnd, CostKind, Error, MeasuredFunction, Optimizer, Report};
use crate::egraph::Limits;
use crate::llvm::backend::Machine;
use crate::llvm::host::{self, Host, Place};
use crate::llvm::{Definition, Functions};
use crate::passes::{Engine, Stats};
use crate::search::Goal;

/// What changes the size of an object, among the passes that follow this one in a standard pipeline.
const LAST_PASSES: &str = "globaldce,constmerge,rel-lookup-table-converter";

host::export_pass!(Pass);

struct Pass {
    parameters: String,
    place: Place,
    ignores_variable: bool,
    /// Made by the first run. `None` inside means that the options were bad, and have been reported.
    loaded: Option<Option<Arc<Loaded>>>,
    /// For runs without the back end.
    engine: Option<Engine>,
}

struct Loaded {
    optimizer: Optimizer,
    cost: Option<CostKind>,
    chooses_search: bool,
    sets_budget: bool,
}

/// A ThinLTO link makes a pass for each of its modules, and they share the loaded rules.
fn load(parameters: &str) -> Result<Arc<Loaded>, String> {
    static LOADED: Mutex<BTreeMap<String, Arc<Loaded>>> = Mutex::new(BTreeMap::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if !loaded.contains_key(parameters) {
        start_logging();
        let args = plugin_options::parse(parameters)?;
        let mut options = args.options();
        // A parallel build already has a process on each core.
        options.jobs.get_or_insert(NonZeroUsize::MIN);
        let optimizer = Optimizer::new(options).map_err(|error| error.to_string())?;
        loaded.insert(
            parameters.to_owned(),
            Arc::new(Loaded {
                optimizer,
                cost: args.cost,
                chooses_search: args.chooses_search(),
                sets_budget: args.sets_budget(),
            }),
        );
    }
    Ok(loaded[parameters].clone())
}

impl Pass {
    fn default_cost(&self, definitions: &[Definition]) -> CostKind {
        // A link does not know of `-Os`, but the functions do.
        let small = definitions.iter().filter(|definition| definition.is_optsize()).count();
        match self.place {
            Place::Named => CostKind::Instructions,
            _ if small * 2 > definitions.len() => CostKind::Size,
            _ => CostKind::Latency,
        }
    }

    fn engine(
        &self,
        loaded: &Loaded,
        cost: CostKind,
        functions: &Functions,
        definitions: &[Definition],
    ) -> Result<Engine, Error> {
        let is_automatic = self.place != Place::Named;
        // A pass that is named may run on one function at a time, so it cannot know what is to come.
        let is_scalar = is_automatic && !definitions.iter().any(|definition| definition.has_vectors());
        let table = || if is_scalar { cost.scalar_model(functions) } else { cost.model(functions) };
        let model = loaded.optimizer.own_costs().or_else(table);
        let mut settings = loaded.optimizer.settings_with(model.ok_or(Error::NoTarget)?);
        if is_automatic && !loaded.chooses_search {
            settings.stages = vec![Limits::FRUGAL].into();
        }
        Ok(Engine::new(settings))
    }

    fn optimize<'m>(
        &mut self,
        loaded: &Loaded,
        functions: &mut Functions<'m>,
        definitions: Vec<Definition<'m>>,
        host: &Host<'m>,
    ) -> Result<Report, Error> {
        let cost = loaded.cost.unwrap_or(self.default_cost(&definitions));
        let search = loaded.optimizer.options().search_for(cost).filter(|&(goal, _)| {
            host.is_whole_module() && (goal == Goal::Size || loaded.sets_budget || self.place == Place::Named)
        });
        if let Some((goal, tries)) = search {
            let (machine, last_passes) = match self.place {
                // Only the link can tell what an edit does to the code.
                Place::BeforeLink => return Ok(Report::default()),
                Place::Named => (host.machine().or_else(|| Machine::of_module(functions)), None),
                Place::Last => (host.machine().or_else(|| Machine::of_module(functions)), Some(LAST_PASSES)),
            };
            let is_frugal = self.place == Place::Last && !loaded.chooses_search;
            let back_end = machine.map(|machine| BackEnd {
                machine,
                goal,
                tries,
                is_frugal,
                last_passes,
                progress: &|_, _| {},
            });
            let note = |definition, stats: &Stats, measured: &MeasuredFunction| {
                host.note_change(definition, true, &format!("{}; {measured}", remark(definition, stats)));
            };
            if let Some(result) =
                back_end.and_then(|back_end| loaded.optimizer.run_measured(functions, back_end, note))
            {
                return result;
            }
        }
        let engine = match self.engine.take() {
            Some(engine) => engine,
            None => self.engine(loaded, cost, functions, &definitions)?,
        };
        let note =
            |definition, stats: &Stats| host.note_change(definition, false, &remark(definition, stats));
        loaded.optimizer.run(self.engine.insert(engine), functions, definitions.into_iter(), note)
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

    fn new(parameters: &str, place: Place) -> Self {
        let variable = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default().display().to_string();
        // A compiler cache sees only the command line, so what is there must be all that counts.
        let carried =
            host::list_option(CARRIER).iter().rev().find_map(|name| plugin_options::from_carried_name(name));
        let ignores_variable = !variable.is_empty()
            && carried.as_ref().is_some_and(|carried| !plugin_options::agree(&variable, carried));
        let parameters = format!("{};{parameters}", carried.unwrap_or(variable));
        Self { parameters, place, ignores_variable, loaded: None, engine: None }
    }

    fn run<'m>(&mut self, functions: &mut Functions<'m>, definitions: Vec<Definition<'m>>, host: &Host<'m>) {
        if self.loaded.is_none() {
            if self.ignores_variable {
                host.warn(&format!(
                    "{OPTIONS_VARIABLE} is ignored, since the compiler's flags carry other options. Set it when you run `eqopt flags`"
                ));
            }
            self.loaded = Some(load(&self.parameters).map_err(|error| host.error(&error)).ok());
        }
        let Some(Some(loaded)) = self.loaded.clone() else { return };
        match self.optimize(&loaded, functions, definitions, host) {
            Ok(report) => report.warnings().iter().for_each(|warning| host.warn(warning)),
            Err(error) => {
                host.error(&error.to_string());
                self.loaded = Some(None);
            }
        }
    }
}
