//! An explanation as a person reads it.

use std::fmt::{self, Formatter};

use super::chain::ChainStep;
use super::{Explanation, MAX_EDITS};
use crate::egraph::Cost;

/// The cost, and after the slash its tie-break.
pub fn cost_text(cost: Cost) -> String {
    format!("{}/{}", cost.main, cost.tie_break)
}

fn chain(f: &mut Formatter, steps: &[ChainStep]) -> fmt::Result {
    if let Some(first) = steps.first() {
        writeln!(f, "     {}  [{}]", first.before, cost_text(first.cost_before))?;
    }
    for step in steps {
        let direction = if step.reversed { ", right to left" } else { "" };
        let slope = if step.uphill { "  UPHILL" } else { "" };
        writeln!(
            f,
            "       by {} ({}){direction}{slope}",
            step.name,
            step.location.as_deref().unwrap_or("engine")
        )?;
        step.guards.iter().try_for_each(|guard| writeln!(f, "          if {guard}"))?;
        step.facts.iter().try_for_each(|fact| writeln!(f, "          where {fact}"))?;
        writeln!(f, "   = {}  [{}]", step.after, cost_text(step.cost_after))?;
    }
    Ok(())
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (number, edit) in self.edits.iter().enumerate() {
            writeln!(f, "{}. {}, at {}", number + 1, edit.step, edit.at)?;
            if let Some(rewrite) = &edit.rewrite {
                match &rewrite.chain {
                    Some(steps) => chain(f, steps)?,
                    None => writeln!(f, "   The chain of rules is too long to show.")?,
                }
                writeln!(
                    f,
                    "   cost {} to {}",
                    cost_text(rewrite.cost_before),
                    cost_text(rewrite.cost_after)
                )?;
            }
            edit.rules.iter().try_for_each(|(name, location)| writeln!(f, "   by {name} ({location})"))?;
            for source in &edit.relies_on {
                writeln!(f, "   relies on: {} ({})", source.fact, source.origin)?;
            }
            for (sign, lines) in [('-', &edit.patch.removed), ('+', &edit.patch.added)] {
                lines.iter().try_for_each(|(_, line)| writeln!(f, "   {sign} {}", line.trim_start()))?;
            }
            writeln!(f)?;
        }
        if self.edits_left_out > 0 {
            writeln!(f, "Cut to {MAX_EDITS} edits; {} more were made.\n", self.edits_left_out)?;
        }
        for value in &self.unsettled {
            writeln!(f, "At {}, greedy rewriting {}", value.at, value.how)?;
            chain(f, &value.chain)?;
            writeln!(f)?;
        }
        if !self.limits_hit.is_empty() {
            writeln!(f, "Limits hit: {}", Vec::from_iter(self.limits_hit.iter().copied()).join(", "))?;
        }
        let edits = self.edits.len() + self.edits_left_out;
        writeln!(
            f,
            "Edits: {edits}. Instructions: {} to {}.",
            self.instructions_before, self.instructions_after
        )
    }
}
