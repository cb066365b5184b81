//! From an `@src` and `@tgt` pair to a proved rule, as general as the proof allows.
//!
//! A pair speaks of one width and its own constants. So drafts replace those with variables and guards, and only a
//! draft that the prover accepts is given out.

mod constants;
mod draft;
mod pair;

use std::sync::Arc;

use draft::Draft;
use pair::Pair;

use crate::ir::{Flags, Function, Op};
use crate::passes::{Engine, Settings};
use crate::rules::RuleSet;
use crate::verify::Solver;
use crate::verify::rules::{Checker, Report, Status};

/// Ways to compute the result's constants that are tried, at each choice of types.
const FORMULAS: usize = 4;
/// Where a draft is tried before it is worth a proof. The wide ones catch what holds only while numbers wrap.
const DRAFT_WIDTHS: [u32; 7] = [1, 2, 3, 4, 8, 32, 65];

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Imported {
    pub rule: String,
    pub any_width: bool,
    pub any_constants: bool,
    /// The widths at which it was proved.
    pub widths: Vec<u32>,
    /// With no other rule, the optimizer makes `@src` as small as `@tgt`.
    pub solves: bool,
}

impl Imported {
    pub fn proof_note(&self) -> String {
        let widths: Vec<String> = self.widths.iter().map(u32::to_string).collect();
        if self.any_width {
            format!("Proved at widths {}.", widths.join(","))
        } else {
            "Proved at its own widths.".into()
        }
    }
}

fn check(draft: &Draft, solver: Option<&Solver>) -> Result<(RuleSet, Report), String> {
    let set = RuleSet::parse("the rule", &draft.text()).map_err(|error| error.to_string())?;
    let checker = match solver {
        Some(_) => Checker { widths: None, is_quick: false, solver, cache: None },
        None => Checker { widths: Some(&DRAFT_WIDTHS), is_quick: true, solver, cache: None },
    };
    let rule = set.rules().first().ok_or("the name makes no rule")?;
    let report = checker.check(rule).map_err(|error| error.to_string())?;
    Ok((set, report))
}

struct Generalizer<'a> {
    source: &'a Function,
    target: &'a Function,
    solver: &'a Solver,
}

impl Generalizer<'_> {
    /// Narrow widths are tried in full. A sample of one wide width would miss too much.
    fn is_plausible(&self, draft: &Draft) -> bool {
        let passes = |solver, worst| check(draft, solver).is_ok_and(|(_, report)| report.status <= worst);
        passes(None, Status::Tested) && (draft.any_width || passes(Some(self.solver), Status::Proved))
    }

    /// Drops every guard and flag that the rule does not need, so that it matches more.
    fn weaken<'p>(&self, mut draft: Draft<'p>) -> Draft<'p> {
        let mut attempt = |change: &dyn Fn(&mut Draft)| {
            let mut weaker = draft.clone();
            change(&mut weaker);
            if (&weaker.guards, &weaker.flags) != (&draft.guards, &draft.flags) && self.is_plausible(&weaker)
            {
                draft = weaker;
            }
            draft.clone()
        };
        let Draft { guards, flags, .. } = attempt(&|draft| draft.guards.clear());
        for guard in guards.iter().rev() {
            attempt(&|draft| draft.guards.retain(|each| each != guard));
        }
        attempt(&|draft| draft.flags.fill(Flags::empty()));
        for (node, flag) in
            flags.iter().enumerate().flat_map(|(node, all)| all.iter().map(move |flag| (node, flag)))
        {
            attempt(&|draft| draft.flags[node] -= flag);
        }
        draft
    }

    fn prove(&self, draft: &Draft) -> Result<Imported, String> {
        let (set, report) = check(draft, Some(self.solver))?;
        if report.status != Status::Proved {
            return Err(report.to_string());
        }
        let mut function = self.source.clone();
        Engine::new(Settings { rules: Arc::new(set), ..Settings::default() }).optimize(&mut function);
        Ok(Imported {
            rule: draft.text(),
            any_width: draft.any_width,
            any_constants: draft.has_symbols(),
            widths: report.proved_widths,
            solves: function.size() <= self.target.size(),
        })
    }
}

/// The most general rule that is proved and solves the pair, or failing that, that is proved.
/// The error says why there is none.
pub fn generalize(
    name: &str,
    source: &Function,
    target: &Function,
    solver: &Solver,
) -> Result<Imported, String> {
    let (pair, generalizer) = (Pair::read(source, target)?, Generalizer { source, target, solver });
    let as_written = Draft::as_written(name, &pair);
    let mut best = generalizer.prove(&as_written)?;
    let mut is_as_written = true;
    for any_width in [true, false] {
        let literal = Draft { any_width, ..as_written.clone() };
        let symbolic = constants::symbolic_drafts(&literal).into_iter().take(FORMULAS);
        for draft in symbolic.chain([literal]).filter(|draft| generalizer.is_plausible(draft)) {
            match generalizer.prove(&generalizer.weaken(draft)) {
                Ok(imported) if imported.solves => return Ok(imported),
                Ok(imported) if is_as_written && !best.solves => (best, is_as_written) = (imported, false),
                _ => {}
            }
        }
    }
    Ok(best)
}

/// A sentence for each way in which a rule says less than its pair might.
pub fn left_out(pair: [&Function; 2], imported: &Imported) -> Vec<String> {
    let mut notes = Vec::new();
    for function in pair {
        for id in function.all_instructions().filter(|&id| function[id].op == Op::Opaque) {
            let operands: Vec<String> = function[id]
                .operands()
                .iter()
                .map(|&each| format!("`{}`", function.operand_text(each)))
                .collect();
            let of =
                if operands.is_empty() { String::new() } else { format!(" of {}", operands.join(" and ")) };
            notes.push(format!("the rule leaves out a call or another use{of} in @{}, since it describes only the returned value", function.name));
        }
    }
    if !imported.any_width {
        notes.push("the rule keeps the pair's widths, since no form for any width was proved".to_owned());
    }
    let is_number = |word: &str| word.parse::<i128>().is_ok_and(|number| !(-1..=1).contains(&number));
    if !imported.any_constants && imported.rule.split([' ', '(', ')', '\n']).skip(3).any(is_number) {
        notes.push(
            "the rule keeps the pair's constants, since no form with names for them was proved".to_owned(),
        );
    }
    notes
}
