//! What running both versions leaves to be shown, and its translation into one formula.

use super::choices::{Side, Site};
use super::computation::Lanes;
use super::values::{NodeId, TooLarge, Values};
use crate::hash::{HashMap, HashSet};
use crate::ir::ValueId;
use crate::ir::semantics::Algebra;
use crate::verify::logic::{Choice, Term, Terms};

/// A way to have undefined behaviour.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hazard {
    PoisonOrUndef(NodeId),
    NotTrue(NodeId),
    Traps(NodeId),
    Unreachable,
    /// The edge that the value gives is not the one that the selector names. This is no execution at all.
    Strays(NodeId, Term),
}

impl Hazard {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::PoisonOrUndef(node) | Self::NotTrue(node) | Self::Traps(node) | Self::Strays(node, _) => {
                Some(node)
            }
            Self::Unreachable => None,
        }
    }

    /// Whether two reads of the node show it, each with its lanes and whether it traps.
    pub fn is_met(self, terms: &mut Terms, first: &(Lanes, Term), second: &(Lanes, Term)) -> Term {
        if let Self::Traps(_) = self {
            return terms.or(&first.1, &second.1);
        }
        let mut faults = Vec::new();
        for (first, second) in first.0.iter().zip(&second.0) {
            faults.extend([first.poison, second.poison, terms.words_differ(first, second)]);
            match self {
                Self::NotTrue(_) => faults.push(terms.not(&first.bits)),
                Self::Strays(_, selector) => faults.push(terms.differ(first.bits, selector)),
                _ => {}
            }
        }
        terms.any(faults)
    }
}

#[derive(Clone, Copy)]
pub enum Duty {
    /// The second value refines the first.
    Refine([NodeId; 2]),
    /// The new version avoids the hazard.
    Avoid(Hazard),
    /// The condition never holds, since there the versions take different paths.
    StayTogether,
}

/// Something that matters where `condition` holds.
pub struct Event<T> {
    pub condition: Term,
    pub site: Site,
    /// An instruction or argument of the new version for a duty, and of the old one for a hazard.
    pub place: ValueId,
    pub what: T,
}

#[derive(Default)]
pub struct Trace {
    pub values: Values,
    /// Where the old version meets one, anything is allowed.
    pub hazards: Vec<Event<Hazard>>,
    pub duties: Vec<Event<Duty>>,
    /// The old version is still in a loop when the last pass ends.
    pub unfinished: Vec<Term>,
    /// Arguments, symbols and opaque results of the old version.
    pub inputs: Vec<(ValueId, NodeId)>,
    pub symbols: HashMap<String, NodeId>,
    /// The symbols that are not arbitrary, such as constant expressions and aliases.
    pub expressions: Vec<NodeId>,
    /// An unknown function stands in for a bitcast, so a counterexample may be unreal.
    pub is_approximate: bool,
    /// One use can refute, but cannot prove.
    pub is_used_once: bool,
}

pub struct Failure {
    pub duty: usize,
    pub happens: Term,
    /// What each version's value reads as.
    pub compared: Option<[Lanes; 2]>,
}

pub struct Question {
    /// The new version is wrong, if this holds for all of `choices`.
    pub wrong: Term,
    pub choices: Vec<Choice>,
    pub failures: Vec<Failure>,
}

impl Trace {
    fn meets(&mut self, side: Side, site: Site, hazard: Hazard, rereads: bool) -> Result<Term, TooLarge> {
        let Some(node) = hazard.node() else { return Ok(Term::TRUE) };
        let own = (self.values[node].lanes.clone(), self.values[node].traps);
        let read = if rereads { self.values.read(side, site, node)? } else { own.clone() };
        Ok(hazard.is_met(&mut self.values.terms, &own, &read))
    }

    fn old_is_undefined(&mut self, rereads: bool) -> Result<Term, TooLarge> {
        let mut any = Term::FALSE;
        for index in 0..self.hazards.len() {
            let Event { condition, site, what, .. } = self.hazards[index];
            let meets = self.meets(Side::Before, site, what, rereads)?;
            let here = self.values.terms.and(&condition, &meets);
            any = self.values.terms.or(&any, &here);
        }
        Ok(any)
    }

    /// Whether the old version can outlast the passes without undefined behaviour.
    pub fn outlasts_passes(&mut self) -> Result<Term, TooLarge> {
        let (undefined, unfinished) =
            (self.old_is_undefined(false)?, self.values.terms.any(self.unfinished.clone()));
        Ok(self.values.terms.unless(unfinished, undefined))
    }

    /// Drops the duties that follow from a proof for inputs that are not undef. Where the new version
    /// reads each input once, the old one can read that same value every time.
    pub fn keep_undef_duties(&mut self) {
        let values = &self.values;
        self.duties.retain(|duty| match duty.what {
            _ if values.choices.has_freeze => true,
            Duty::Refine([_, new]) | Duty::Avoid(Hazard::NotTrue(new) | Hazard::Traps(new)) => {
                !values.reads_inputs_once(new)
            }
            Duty::Avoid(Hazard::PoisonOrUndef(new)) => values[new].varies,
            Duty::Avoid(Hazard::Unreachable | Hazard::Strays(..)) | Duty::StayTogether => false,
        });
    }

    fn fails(&mut self, duty: usize) -> Result<Failure, TooLarge> {
        let Event { condition, site, what, .. } = self.duties[duty];
        let (fails, compared) = match what {
            Duty::StayTogether => (Term::TRUE, None),
            Duty::Avoid(hazard) => (self.meets(Side::After, site, hazard, true)?, None),
            Duty::Refine([old, new]) => {
                // A frozen value is the same at each use, which only a second use can tell from undef.
                let uses = if self.values.choices.has_freeze && self.values[new].varies && !self.is_used_once
                {
                    2
                } else {
                    1
                };
                let mut seen = [Lanes::new(), Lanes::new()];
                for _ in 0..uses {
                    seen[0].extend(self.values.read(Side::Before, site, old)?.0);
                    seen[1].extend(self.values.read(Side::After, site, new)?.0);
                }
                let terms = &mut self.values.terms;
                let lanes: Vec<Term> =
                    seen[0].iter().zip(&seen[1]).map(|(old, new)| terms.fails_to_refine(old, new)).collect();
                (terms.any(lanes), Some(seen))
            }
        };
        Ok(Failure { duty, happens: self.values.terms.and(&condition, &fails), compared })
    }

    /// Drops the duties that hold at a glance, or follow from others.
    pub fn drop_evident_duties(&mut self) {
        let mut shared: HashSet<(Term, Hazard)> =
            self.hazards.iter().map(|each| (each.condition, each.what)).collect();
        // What refines a value that is neither poison nor undef is neither.
        for duty in &self.duties {
            if let Duty::Refine([old, new]) = duty.what
                && shared.contains(&(duty.condition, Hazard::PoisonOrUndef(old)))
            {
                shared.insert((duty.condition, Hazard::PoisonOrUndef(new)));
            }
        }
        self.duties.retain(|duty| match duty.what {
            _ if duty.condition == Term::FALSE => false,
            Duty::Refine([old, new]) => old != new,
            Duty::Avoid(hazard) => !shared.contains(&(duty.condition, hazard)),
            Duty::StayTogether => true,
        });
    }

    pub fn question(&mut self) -> Result<Question, TooLarge> {
        self.drop_evident_duties();
        let failures: Vec<Failure> =
            (0..self.duties.len()).map(|duty| self.fails(duty)).collect::<Result<_, _>>()?;
        let mut wrong = self.values.terms.any(failures.iter().map(|failure| failure.happens));
        if wrong != Term::FALSE {
            let undefined = self.old_is_undefined(true)?;
            let excused = self.values.terms.any(self.unfinished.iter().copied().chain([undefined]));
            wrong = self.values.terms.unless(wrong, excused);
        }
        let relevant = self.values.terms.variables(&[wrong]);
        Ok(Question {
            wrong,
            choices: self.values.choices.of_old_version(&mut self.values.terms, &relevant),
            failures,
        })
    }
}
