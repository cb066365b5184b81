//! The last check: the whole result beside the untouched module.
//!
//! Functions are not quite independent. The machine outliner, shared constants and the padding between functions
//! couple them, so recipes that each pay alone may lose together. The promise is about the object file.

use serde::{Deserialize, Serialize};

use super::{Recipe, Search};
use crate::llvm::backend::Object;

/// For so many tries of the budget, the module may be compiled once more without the functions that grew in it.
const TRIES_PER_COMPILE: u32 = 50;

/// Which recipes are to be carried out, and what the module then compiles to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confirmed {
    /// One for each definition.
    pub is_kept: Vec<bool>,
    pub before: Object,
    pub after: Object,
}

fn is_no_larger(after: &Object, before: &Object) -> bool {
    after.bytes <= before.bytes && after.bytes + after.unwind_bytes <= before.bytes + before.unwind_bytes
}

impl Search<'_> {
    /// The host runs `last_passes` between eqopt and the back end. `None` if the back end fails on the untouched module.
    pub fn confirm(
        &mut self,
        recipes: &[Option<Recipe>],
        last_passes: Option<&'static str>,
    ) -> Option<Confirmed> {
        let stored = postcard::to_allocvec(&(recipes, last_passes)).ok()?;
        if let Some(confirmed) = self.store.get(&[self.snapshot.bytes(), &stored]) {
            return Some(confirmed);
        }
        let confirmed = self.compare(recipes, last_passes)?;
        self.store.insert(&[self.snapshot.bytes(), &stored], &confirmed);
        Some(confirmed)
    }

    fn compare(&self, recipes: &[Option<Recipe>], last_passes: Option<&'static str>) -> Option<Confirmed> {
        let mut copy = self.snapshot.open()?;
        let names: Vec<String> =
            copy.functions().definitions().iter().map(|definition| definition.name()).collect();
        let before = self.machine.compile(copy, last_passes)?;
        let mut best = Confirmed { is_kept: vec![false; recipes.len()], after: before.clone(), before };
        let mut is_kept: Vec<bool> = recipes.iter().map(Option::is_some).collect();
        // One more compile is worth it to save a file's whole gain, or if the budget is large anyway.
        for _ in 0..2 + self.budget.tries / TRIES_PER_COMPILE {
            let Some(after) = self.compile_with(recipes, &is_kept, last_passes) else { break };
            let growth = |name: &String| {
                Some(after.functions.get(name)?.bytes - best.before.functions.get(name)?.bytes)
            };
            let without_growers: Vec<bool> = is_kept
                .iter()
                .zip(&names)
                .map(|(&is_kept, name)| is_kept && growth(name) <= Some(0))
                .collect();
            let is_best = is_no_larger(&after, &best.before)
                && (after.bytes < best.after.bytes
                    || (self.budget.keeps_ties && !best.is_kept.contains(&true)));
            if is_best {
                (best.is_kept, best.after) = (is_kept.clone(), after);
            }
            if (is_best && self.budget.tries < TRIES_PER_COMPILE)
                || without_growers == is_kept
                || !without_growers.contains(&true)
            {
                break;
            }
            is_kept = without_growers;
        }
        Some(best)
    }

    fn compile_with(
        &self,
        recipes: &[Option<Recipe>],
        is_kept: &[bool],
        last_passes: Option<&'static str>,
    ) -> Option<Object> {
        let mut copy = self.snapshot.open()?;
        let mut functions = copy.functions();
        for ((definition, recipe), &is_kept) in functions.definitions().into_iter().zip(recipes).zip(is_kept)
        {
            if let Some(recipe) = recipe.as_ref().filter(|_| is_kept) {
                let prepared = recipe.prepare(self.engine, &self.machine, &mut functions, definition).ok()?;
                functions.write(prepared.origin, &prepared.function);
            }
        }
        self.machine.compile(copy, last_passes)
    }
}
