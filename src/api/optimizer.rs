//! Runs the engine over the functions of a module.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::attempt::{Failure, Success, attempt};
use super::validate::{self, Finished, Validation};
use super::{BackEnd, CostKind, Options, Report, Weights, schedule};
use crate::egraph::CostModel;
use crate::egraph::greedy::{self, Strategy};
use crate::hash::{HashMap, HashSet};
use crate::ir::Function;
use crate::llvm::backend::Machine;
use crate::llvm::{self, Definition, Functions, Module, ParseError, Stream};
use crate::passes::synthesis::Synthesizer;
use crate::passes::{Engine, MAX_PRUNINGS, Onlookers, Settings, Settled, Stats};
use crate::rules::RuleSet;
use crate::search::{Progress, take_at_random};
use crate::verify;

const UNMEASURED: &str = "LLVM's back end cannot compile this module, so a table of costs chose the edits";

/// Why nothing was optimized.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not a valid module.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// A rule file cannot be read, or holds a bad rule.
    #[error("{0}")]
    Rules(String),
    /// The file of [`Options::weights`] cannot be read.
    #[error("{0}")]
    Weights(String),
    /// [`Options::functions`] names a function that the module does not define.
    #[error("the module defines no function named `{0}`")]
    UnknownFunction(String),
    /// The cost needs a target, and the module names none that LLVM knows.
    #[error("this cost needs a module with a `target triple` that LLVM knows")]
    NoTarget,
    /// [`Options::verify`] and [`Options::synthesize`] need a solver, and none could be started.
    #[error("{0}")]
    NoSolver(String),
    /// LLVM's verifier refused the result, which must not be used.
    #[error("internal error: the optimized module is invalid: {0}")]
    InvalidOutput(String),
}

/// Rules and options, loaded once for any number of modules and threads.
///
/// ```
/// use eqopt::{Effort, Module, Optimizer, Options};
///
/// let optimizer = Optimizer::new(Options { effort: Effort::Max, ..Options::default() })?;
/// let text = "define i8 @f(i8 %x) {\n  %unused = add i8 %x, 1\n  ret i8 %x\n}";
/// let mut module = Module::parse(text.as_bytes(), "f.ll")?;
/// let report = optimizer.optimize(&mut module)?;
/// assert_eq!((report.instructions_before(), report.instructions_after()), (1, 0));
/// # Ok::<(), eqopt::Error>(())
/// ```
#[derive(Debug)]
pub struct Optimizer {
    options: Options,
    rules: Arc<RuleSet>,
    synthesizer: Option<Arc<Synthesizer>>,
    weights: Option<Arc<Weights>>,
    /// Whether to keep to the edits that `verify` can follow.
    pub(crate) is_provable: bool,
}

/// The functions that are worth another run, each with the size that the report gives it.
#[derive(Default)]
struct Leftovers<'m> {
    /// They have lost edges.
    pruned: Vec<(Definition<'m>, u64)>,
    /// Of those that have lost edges, by name.
    settled: HashMap<String, Settled>,
    undecided: Vec<(Definition<'m>, u64)>,
}

impl Optimizer {
    /// Loads the rules, and refuses any of the user's own that a quick check refutes.
    pub fn new(options: Options) -> Result<Self, Error> {
        let rules = load_rules(&options).map_err(|error| Error::Rules(error.to_string()))?;
        let weights =
            options.weights.as_deref().map(Weights::read).transpose().map_err(Error::Weights)?.map(Arc::new);
        let synthesizer = options.synthesize.then(|| Synthesizer::new(options.synthesis_cache.as_deref()));
        let synthesizer = synthesizer.transpose().map_err(|error| Error::NoSolver(error.to_string()))?;
        Ok(Self {
            is_provable: options.verify,
            weights,
            options,
            rules: Arc::new(rules),
            synthesizer: synthesizer.map(Arc::new),
        })
    }

    /// Optimizes a module in place, and has LLVM verify the result.
    pub fn optimize(&self, module: &mut Module) -> Result<Report, Error> {
        self.optimize_showing(module, &|_, _| {})
    }

    /// As `optimize`, and tells how far the back end's search has come.
    pub(crate) fn optimize_showing(&self, module: &mut Module, progress: Progress) -> Result<Report, Error> {
        let mut functions = module.functions();
        self.check_names(&functions)?;
        let back_end = self.options.search().and_then(|(goal, tries)| {
            llvm::catch_fatal_errors();
            Some(BackEnd {
                machine: Machine::of_module(&functions)?,
                goal,
                tries,
                is_frugal: false,
                last_passes: None,
                progress,
            })
        });
        let is_searched = back_end.is_some();
        let mut report =
            match back_end.and_then(|back_end| self.run_measured(&mut functions, back_end, |_, _, _| {})) {
                Some(report) => report?,
                None => {
                    let (engine, definitions) = (self.engine(&functions)?, functions.definitions());
                    let mut report = self.run(&engine, &mut functions, definitions.into_iter(), |_, _| {})?;
                    report.warnings.extend(is_searched.then(|| UNMEASURED.to_owned()));
                    report
                }
            };
        module.is_measured |= report.measured.is_some();
        if report.changed > 0 {
            let started = Instant::now();
            module.verify().map_err(Error::InvalidOutput)?;
            report.times.push(("verify the result", started.elapsed()));
        }
        Ok(report)
    }

    /// As `optimize`, with the reading and the verifying done while other threads work. `None` after
    /// any failure, which `Module::parse` and `optimize` can then explain.
    pub(crate) fn optimize_stream(&self, mut stream: Stream) -> Option<(Module, Report)> {
        let (mut functions, loader) = stream.functions();
        let (mut is_read, mut is_written) = (true, true);
        let report = self.check_names(&functions).and_then(|()| self.engine(&functions)).and_then(|engine| {
            let loaded = functions.definitions().into_iter().take_while(|&definition| {
                is_read = loader.load(definition);
                is_read
            });
            self.run(&engine, &mut functions, loaded, |definition, _| is_written &= definition.is_valid())
        });
        match report {
            Ok(report) if is_read && is_written => Some((stream.finish()?, report)),
            _ => {
                stream.abandon();
                None
            }
        }
    }

    fn check_names(&self, functions: &Functions) -> Result<(), Error> {
        let definitions = functions.definitions();
        let is_defined = |name: &&String| definitions.iter().any(|definition| definition.name() == **name);
        let unknown = self.options.functions.iter().find(|name| !is_defined(name));
        unknown.map_or(Ok(()), |name| Err(Error::UnknownFunction(name.clone())))
    }

    fn engine(&self, functions: &Functions) -> Result<Engine, Error> {
        let cost =
            if functions.definitions().is_empty() { CostKind::Instructions } else { self.options.cost };
        Ok(Engine::new(self.settings(functions, cost)?))
    }

    /// Optimizes a module from text to text.
    pub fn optimize_text(&self, text: &str) -> Result<String, Error> {
        let mut module = Module::parse(text.as_bytes(), "<text>")?;
        self.optimize(&mut module)?;
        Ok(module.to_text())
    }

    /// What an engine for this module starts from.
    pub(crate) fn settings(&self, functions: &Functions, cost: CostKind) -> Result<Settings, Error> {
        Ok(self.settings_with(self.own_costs().or_else(|| cost.model(functions)).ok_or(Error::NoTarget)?))
    }

    /// The costs that the user has given in place of a `CostKind`.
    pub(crate) fn own_costs(&self) -> Option<Arc<dyn CostModel>> {
        let function =
            self.options.cost_function.clone().map(|function| Arc::new(function) as Arc<dyn CostModel>);
        function.or_else(|| Some(self.weights.clone()?))
    }

    pub(crate) fn settings_with(&self, cost: Arc<dyn CostModel>) -> Settings {
        let fallback = self.synthesizer.clone().map(|synthesizer| synthesizer.fallback(cost.clone()));
        Settings { fallback, cost, ..self.plain_settings() }
    }

    /// For any module: counting instructions, and without synthesis.
    pub(crate) fn plain_settings(&self) -> Settings {
        Settings {
            rules: self.rules.clone(),
            stages: self.options.limits.stages(self.options.effort),
            rewrite_limit: self.options.rewrite_limit,
            is_provable: self.is_provable,
            greedy: (self.options.strategy == Strategy::Greedy).then_some(greedy::search),
            ..Settings::default()
        }
    }

    pub(crate) fn synthesizer(&self) -> Option<&Arc<Synthesizer>> {
        self.synthesizer.as_ref()
    }

    /// Optimizes those of `definitions` that the options select, and tells `on_change` of each write.
    pub(crate) fn run<'m>(
        &self,
        engine: &Engine,
        functions: &mut Functions<'m>,
        definitions: impl Iterator<Item = Definition<'m>>,
        mut on_change: impl FnMut(Definition<'m>, &Stats),
    ) -> Result<Report, Error> {
        let mut left = Leftovers::default();
        let mut report = self.run_once(engine, functions, definitions, &mut on_change, &mut left)?;
        let undecided = std::mem::take(&mut left.undecided);
        // With fewer edges, a function has other dominators and fewer phis.
        for _ in 0..MAX_PRUNINGS {
            if left.pruned.is_empty() {
                break;
            }
            let (definitions, sizes): (Vec<_>, Vec<u64>) =
                std::mem::take(&mut left.pruned).into_iter().unzip();
            let again =
                self.run_once(engine, functions, definitions.into_iter(), &mut on_change, &mut left)?;
            report.add_rerun(again, sizes.into_iter().sum());
        }
        // Under a limit on rewrites, another engine would have an allowance of its own.
        if !undecided.is_empty() && self.options.rewrite_limit.is_none() {
            left.settled.clear();
            let modest = Engine::new(engine.settings().modest());
            let (definitions, sizes): (Vec<_>, Vec<u64>) = undecided.into_iter().unzip();
            let mut changed = HashSet::default();
            let mut on_change = |definition: Definition<'m>, stats: &Stats| {
                changed.insert(definition.name());
                on_change(definition, stats);
            };
            let again =
                self.run_once(&modest, functions, definitions.into_iter(), &mut on_change, &mut left)?;
            report.add_retry(again, sizes.into_iter().sum(), &changed);
        }
        Ok(report)
    }

    fn run_once<'m>(
        &self,
        engine: &Engine,
        functions: &mut Functions<'m>,
        definitions: impl Iterator<Item = Definition<'m>>,
        on_change: &mut impl FnMut(Definition<'m>, &Stats),
        left: &mut Leftovers<'m>,
    ) -> Result<Report, Error> {
        let (started, mut writing) = (Instant::now(), Duration::ZERO);
        let (mut report, mut skipped) = (Report::default(), 0);
        let definitions = definitions
            .filter(|&definition| self.options.names(definition))
            .inspect(|definition| skipped += u64::from(definition.is_optnone()))
            .filter(|definition| !definition.is_optnone());
        let (mut error, settled) = (None, std::mem::take(&mut left.settled));
        let mut finish = |functions: &mut Functions<'m>, Finished { definition, origin, outcome, proved }| {
            let failure = match outcome {
                Ok(Success { function, mut stats }) => {
                    report
                        .remarks
                        .extend(stats.remarks.iter().map(|each| origin.remark(each.instruction, each.text)));
                    if let Some(function) = function {
                        let started = Instant::now();
                        functions.write(origin, &function);
                        writing += started.elapsed();
                        report.changed += 1;
                        report.proved += u64::from(proved.is_some());
                    }
                    if proved.is_some_and(|proved| {
                        !verify::is_unchanged([&proved, &functions.describe(definition)])
                    }) {
                        error = Some(Error::InvalidOutput(format!(
                            "`{}` is not what was proved",
                            definition.name()
                        )));
                    }
                    if stats.has_dead_edges && functions.prune(definition) {
                        left.pruned.push((definition, stats.instructions_after));
                        let name = Some(definition.name()).filter(|name| !name.is_empty());
                        left.settled.extend(name.zip(stats.settled.take()));
                    }
                    if stats.changed() {
                        on_change(definition, &stats);
                    }
                    report.warnings.append(&mut stats.warnings);
                    return report.stats += stats;
                }
                Err(failure) => failure,
            };
            if matches!(failure, Failure::Undecided(_) | Failure::Refuted(_)) {
                let stats = validate::untouched(functions, definition);
                if matches!(failure, Failure::Undecided(_)) {
                    left.undecided.push((definition, stats.instructions_after));
                }
                report.stats += stats;
            }
            error = report.note_failure(definition.name(), failure).err().or(error.take());
        };
        // Which rewrites fall within the limit must not depend on a race.
        let threads = if self.options.rewrite_limit.is_some() { 1 } else { self.jobs() };
        let mut validation = self.options.verify.then(|| Validation::new(threads));
        let mut deliver = |functions: &mut Functions<'m>, definition, origin, outcome| {
            let finished = Finished { definition, origin, outcome, proved: None };
            match &mut validation {
                Some(validation) => {
                    validation.add(functions, finished).into_iter().for_each(|each| finish(functions, each))
                }
                None => finish(functions, finished),
            }
        };
        match self.options.random_choices {
            Some(seed) => definitions.for_each(|definition| {
                let (function, origin) = functions.read_for_choices(definition);
                let outcome =
                    attempt(function, |function| take_at_random(engine, function, seed, self.is_provable));
                deliver(functions, definition, origin, outcome);
            }),
            None => {
                let resume = |function: &mut Function| {
                    engine.resume(function, settled.get(&function.name), Onlookers::default())
                };
                let work = |function| attempt(function, resume);
                schedule::run(functions, definitions, threads, work, deliver);
            }
        }
        validation.iter_mut().flat_map(Validation::decide).for_each(|each| finish(functions, each));
        report.skipped = skipped;
        report.summarize_greedy_warnings();
        report.warnings.extend(self.synthesizer.iter().flat_map(|synthesizer| synthesizer.take_warnings()));
        report.times = vec![
            ("read and optimize functions", started.elapsed() - writing),
            ("write functions back", writing),
        ];
        error.map_or(Ok(report), Err)
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    pub(super) fn jobs(&self) -> usize {
        self.options.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}

fn load_rules(options: &Options) -> Result<RuleSet, Box<dyn std::error::Error>> {
    let rules = RuleSet::load(&options.selection())?;
    if !options.trust_rules && !rules.users_rules().is_empty() {
        verify::admit(&rules.rules()[rules.users_rules()], options.cache.as_deref())?;
    }
    Ok(rules)
}
