//! The choices that won for one function, in a form that can be stored and carried out again.

use serde::{Deserialize, Serialize};

use crate::ir::Function;
use crate::llvm::backend::{Footprint, Machine};
use crate::llvm::{self, Definition, Functions, Origin};
use crate::passes::{Choice, Engine, Stats, Step};

/// Names and pipelines of LLVM's passes that may give a better start. All are on by default at `-O2`.
/// `jump-threading` is left out because it turns selects into branches.
pub const PIPELINES: &[(&str, &str)] = &[
    ("lcssa", "lcssa"),
    ("reassociate", "reassociate,early-cse"),
    ("gvn", "gvn,instcombine<no-verify-fixpoint>,simplifycfg"),
    ("indvars", "loop(indvars),instsimplify,simplifycfg"),
    ("forward-switch", "simplifycfg<forward-switch-cond;switch-range-to-icmp;no-keep-loops>"),
    ("stores", "mldst-motion,memcpyopt,dse"),
];

/// What one rule, step or kind of choice saved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Credit {
    /// Such as `sinking`, `rule shift-back` or `llvm-passes gvn`.
    pub source: String,
    pub choices: u64,
    pub saved: Footprint,
}

impl Credit {
    /// Adds this to the one of its source.
    pub fn add_to(self, credits: &mut Vec<Self>) {
        match credits.iter_mut().find(|known| known.source == self.source) {
            Some(known) => {
                (known.choices, known.saved) = (known.choices + self.choices, known.saved + self.saved)
            }
            None => credits.push(self),
        }
    }
}

/// Its parts are carried out in this order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recipe {
    /// Positions in `PIPELINES`.
    pub(super) pipelines: Vec<usize>,
    /// Whether the engine makes every edit that it likes.
    pub(super) runs_engine: bool,
    /// Each names values of the function as the one before left it.
    pub(super) rounds: Vec<Vec<Choice>>,
    /// The function's machine code when it is compiled alone.
    pub before: Footprint,
    pub after: Footprint,
    pub credits: Vec<Credit>,
}

/// A recipe that is carried out but for the last write.
pub struct Prepared<'m> {
    pub origin: Origin<'m>,
    pub function: Function,
    pub stats: Stats,
}

impl Recipe {
    pub(super) fn is_empty(&self) -> bool {
        self.pipelines.is_empty() && !self.runs_engine && self.rounds.is_empty()
    }

    /// Runs LLVM's passes on the function itself, and makes the other edits on what is then read from it.
    /// Every choice is checked again, so a recipe cannot harm a function that it was not made for.
    pub fn prepare<'m>(
        &self,
        engine: &Engine,
        machine: &Machine,
        functions: &mut Functions<'m>,
        definition: Definition<'m>,
    ) -> Result<Prepared<'m>, String> {
        let (size, mut stats) = (functions.read(definition).0.size() as u64, Stats::default());
        for (_, pipeline) in self
            .pipelines
            .iter()
            .filter_map(|&number| PIPELINES.get(number))
            .take_while(|_| engine.allows_edit())
        {
            machine.run_function_passes(functions, definition, pipeline);
            *stats.edits.entry(Step::LlvmPasses.name()).or_default() += 1;
        }
        let (mut function, origin) = functions.read_for_choices(definition);
        if self.runs_engine {
            stats += engine.optimize(&mut function);
        }
        for choices in &self.rounds {
            stats += engine.take(&mut function, choices);
        }
        llvm::check(&function)?;
        let stats = Stats {
            functions: 1,
            instructions_before: size,
            instructions_after: function.size() as u64,
            ..stats
        };
        Ok(Prepared { origin, function, stats })
    }
}
