//! Optimizes a module with the back end's search.

use std::sync::Arc;
use std::time::Instant;

use super::attempt::{Failure, Success, guarded};
use super::report::{Measured, MeasuredFunction};
use super::validate::{self, Finished, Validation};
use super::{Error, Optimizer, Report};
use crate::egraph::{InstructionCount, Limits};
use crate::llvm::backend::Machine;
use crate::llvm::{Definition, Described, Functions};
use crate::passes::{Engine, Settings, Stats};
use crate::search::{Budget, Goal, Progress, Recipe, Search};
use crate::verify;

/// How a module will become machine code, and what is wanted of that.
pub struct BackEnd<'p> {
    pub machine: Machine,
    pub goal: Goal,
    pub tries: u32,
    /// Whether regions get the limits of an ordinary build, in place of the effort's.
    pub is_frugal: bool,
    /// LLVM's module passes that run between eqopt and the back end. `None` where the user gets the IR itself.
    pub last_passes: Option<&'static str>,
    pub progress: Progress<'p>,
}

impl Optimizer {
    /// Optimizes the functions that the options select, and tells `on_change` of each write. `None` if the back end
    /// cannot compile the module, which is then untouched.
    pub(crate) fn run_measured<'m>(
        &self,
        functions: &mut Functions<'m>,
        BackEnd { machine, goal, tries, is_frugal, last_passes, progress }: BackEnd,
        mut on_change: impl FnMut(Definition<'m>, &Stats, &MeasuredFunction),
    ) -> Option<Result<Report, Error>> {
        let (started, options, definitions) = (Instant::now(), self.options(), functions.definitions());
        let mut settings = self.settings_with(Arc::new(InstructionCount));
        if is_frugal {
            settings.stages = vec![Limits::FRUGAL].into();
        }
        let engine = Engine::new(Settings { rewrite_limit: None, ..settings.clone() });
        let budget = Budget { goal, tries, is_provable: self.is_provable, keeps_ties: last_passes.is_none() };
        let mut search = Search::new(&engine, functions, machine.clone(), budget, options.cache.as_deref());
        let wanted: Vec<bool> = definitions.iter().map(|&definition| options.admits(definition)).collect();
        let mut found = search.find(&wanted, self.jobs(), progress)?;
        let skipped =
            definitions.iter().filter(|&&definition| options.names(definition) && definition.is_optnone());
        let mut report =
            Report { warnings: found.warnings, skipped: skipped.count() as u64, ..Report::default() };
        report.times.push(("search", started.elapsed()));

        // The limit applies to what the search found without it, so that each edit of a bad build can be reached.
        let limited = options.rewrite_limit.map(|_| Engine::new(settings));
        let mut proofs: Vec<Option<Described>> = definitions.iter().map(|_| None).collect();
        if options.verify {
            let prover = Prover { engine: &engine, machine: &machine, threads: self.jobs() };
            if let Err(error) = prover.drop_unproved(functions, &mut found.recipes, &mut proofs, &mut report)
            {
                return Some(Err(error));
            }
        }
        let (started, mut measured) =
            (Instant::now(), Measured { trials: found.trials, cached: found.cached, ..Measured::default() });
        if goal == Goal::Size && found.recipes.iter().any(Option::is_some) {
            let confirmed = search.confirm(&found.recipes, last_passes)?;
            for ((recipe, is_kept), definition) in
                found.recipes.iter_mut().zip(confirmed.is_kept).zip(&definitions)
            {
                *recipe = recipe.take().filter(|_| is_kept);
                let [before, after] = [&confirmed.before, &confirmed.after]
                    .map(|object| object.functions.get(&definition.name()));
                if let (Some(recipe), Some(before), Some(after)) = (recipe, before, after) {
                    (recipe.before.bytes, recipe.after.bytes) = (before.bytes, after.bytes);
                }
            }
            measured.object_bytes = Some([confirmed.before.bytes, confirmed.after.bytes]);
            report.times.push(("compile the whole module", started.elapsed()));
        }

        for (((definition, recipe), proof), is_wanted) in
            definitions.into_iter().zip(found.recipes).zip(proofs).zip(wanted)
        {
            let Some(recipe) = recipe else {
                report.stats +=
                    if is_wanted { validate::untouched(functions, definition) } else { Stats::default() };
                continue;
            };
            let invalid =
                |what: &str| Some(Err(Error::InvalidOutput(format!("`{}` {what}", definition.name()))));
            let prepared =
                match recipe.prepare(limited.as_ref().unwrap_or(&engine), &machine, functions, definition) {
                    Ok(prepared) => prepared,
                    Err(fault) => return invalid(&format!("has a fault: {fault}")),
                };
            // Half a recipe has no proof.
            let is_unproved = |proved: &Described| {
                let written = functions.try_write(&prepared.origin, &prepared.function);
                written.is_none_or(|written| !verify::is_unchanged([proved, &written]))
            };
            if proof.as_ref().filter(|_| limited.is_some()).is_some_and(is_unproved) {
                report.stats += validate::untouched(functions, definition);
                continue;
            }
            if prepared.stats.changed() {
                functions.write(prepared.origin, &prepared.function);
                let Recipe { before, after, credits, .. } = recipe;
                let function = MeasuredFunction { name: definition.name(), goal, before, after, credits };
                on_change(definition, &prepared.stats, &function);
                measured.functions.push(function);
                report.changed += 1;
                report.proved += u64::from(proof.is_some());
            }
            if proof.is_some_and(|proved| !verify::is_unchanged([&proved, &functions.describe(definition)])) {
                return invalid("is not what was proved");
            }
            report.stats += prepared.stats;
        }
        report.warnings.append(&mut report.stats.warnings);
        report.summarize_greedy_warnings();
        report.warnings.extend(self.synthesizer().iter().flat_map(|synthesizer| synthesizer.take_warnings()));
        Some(Ok(Report { measured: Some(measured), ..report }))
    }
}

struct Prover<'a> {
    engine: &'a Engine,
    machine: &'a Machine,
    threads: usize,
}

impl Prover<'_> {
    /// The recipes hold none of LLVM's passes, so preparing them leaves the module as it is.
    fn drop_unproved(
        &self,
        functions: &mut Functions,
        recipes: &mut [Option<Recipe>],
        proofs: &mut [Option<Described>],
        report: &mut Report,
    ) -> Result<(), Error> {
        let (mut validation, mut decided, mut positions) =
            (Validation::new(self.threads), Vec::new(), Vec::new());
        for (position, definition) in functions.definitions().into_iter().enumerate() {
            let Some(recipe) = &recipes[position] else { continue };
            let prepare = || {
                recipe.prepare(self.engine, self.machine, functions, definition).map_err(Failure::Internal)
            };
            let (origin, outcome) = match guarded(prepare) {
                Ok(prepared) => (
                    prepared.origin,
                    Ok(Success { function: Some(prepared.function), stats: prepared.stats }),
                ),
                Err(failure) => (functions.read(definition).1, Err(failure)),
            };
            positions.push(position);
            decided.extend(validation.add(functions, Finished { definition, origin, outcome, proved: None }));
        }
        for (position, finished) in positions.into_iter().zip(decided.into_iter().chain(validation.decide()))
        {
            proofs[position] = finished.proved;
            if let Err(failure) = finished.outcome {
                recipes[position] = None;
                report.note_failure(finished.definition.name(), failure)?;
            }
        }
        Ok(())
    }
}
