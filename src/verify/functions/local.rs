//! The formula that says that a claim fails, as far as one slice can tell.
//!
//! A cut point that may depend on undef stands for an unknown set of values. Each read by the new
//! version draws a member of its own. The old version may only pick among those draws, so a proof holds
//! for every set. The old version has undefined behaviour if any choice gives it, so its facts hold for
//! every draw.

use super::computation::{Computation, Lanes, lane_widths};
use super::slice::Slice;
use super::trace::{Hazard, Trace};
use super::values::{self, NodeId, Source, TooLarge};
use crate::hash::HashMap;
use crate::ir::semantics::{self, Algebra, Word};
use crate::ir::{Int, Op, Pred};
use crate::verify::logic::{Choice, Term, Terms};

/// Later draws get no facts, and the old version cannot pick them.
const MAX_DRAWS: usize = 8;
const MAX_HINTS: usize = 8;
/// Reads form a tree, which can be exponentially larger than the slice.
const MAX_READ_STEPS: usize = 2000;
const MAX_TERMS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Goal {
    /// The second value refines the first.
    Refine([NodeId; 2]),
    Avoid(Hazard),
}

/// The goal is met wherever the condition holds and the old version has no undefined behaviour.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Claim {
    pub condition: Term,
    pub goal: Goal,
}

pub struct Formula {
    pub terms: Terms,
    /// The claim may be false, if this holds for all of `choices`.
    pub fails: Term,
    pub choices: Vec<Choice>,
}

/// The lanes of a value, and whether computing it traps.
type Outcome = (Lanes, Term);
/// How often each cut point has been read.
type Reads = HashMap<NodeId, usize>;

pub fn formula(trace: &Trace, slice: &Slice, claim: Claim) -> Result<Formula, TooLarge> {
    let mut encoder = Encoder {
        trace,
        slice,
        terms: Terms::default(),
        imported: HashMap::default(),
        uniform: HashMap::default(),
        drawn: None,
        hints: Vec::new(),
        choices: Vec::new(),
        steps: 0,
    };
    let mut reads = Reads::default();
    encoder.settle_freezes(&mut reads)?;
    let fails = encoder.misses(claim.goal, &mut reads)?;
    let (condition, undefined) = (encoder.import(claim.condition), encoder.old_is_undefined(&reads)?);
    let Encoder { mut terms, mut choices, .. } = encoder;
    let fails = terms.and(&condition, &fails);
    let fails = terms.unless(fails, undefined);
    let fails = terms.without_wide_sums(fails);
    let relevant = terms.variables(&[fails]);
    choices.retain(|choice| relevant.binary_search(&choice.variable).is_ok());
    Ok(Formula { terms, fails, choices })
}

struct Encoder<'a> {
    trace: &'a Trace,
    slice: &'a Slice,
    terms: Terms,
    imported: HashMap<Term, Term>,
    /// Each value where every read of a cut point gives the draw of this number.
    uniform: HashMap<(NodeId, usize), Outcome>,
    /// While the old version reads: the draws that it may pick from.
    drawn: Option<Reads>,
    /// What the new version computes, which an undef of the old one may have to match.
    hints: Vec<Word<Terms>>,
    choices: Vec<Choice>,
    steps: usize,
}

impl Encoder<'_> {
    fn import(&mut self, condition: Term) -> Term {
        self.terms.import(&self.trace.values.terms, condition, &mut self.imported)
    }

    /// A freeze reads its operand once for all uses. Its choice is arbitrary in both versions.
    fn settle_freezes(&mut self, reads: &mut Reads) -> Result<(), TooLarge> {
        for &node in &self.slice.open {
            if let Source::Freeze { operand, .. } = self.trace.values[node].source {
                let (read, arbitrary) = (self.read(operand, reads)?.0, self.arbitrary(node));
                let lane = |(word, arbitrary): (&Word<Terms>, &Word<Terms>)| Word {
                    poison: Term::FALSE,
                    ..semantics::choose_word(&mut self.terms, &word.poison, arbitrary, word)
                };
                let lanes = read.iter().zip(&arbitrary).map(lane).collect();
                self.uniform.insert((node, 0), (lanes, Term::FALSE));
            }
        }
        Ok(())
    }

    fn misses(&mut self, goal: Goal, reads: &mut Reads) -> Result<Term, TooLarge> {
        match goal {
            Goal::Refine([old, new]) => {
                let mut old_reads = reads.clone();
                let new = self.read(new, reads)?.0;
                self.hints.extend(new.iter().cloned());
                self.drawn = Some(reads.clone());
                let old = self.read(old, &mut old_reads)?.0;
                let lanes: Vec<Term> =
                    old.iter().zip(&new).map(|(old, new)| self.terms.fails_to_refine(old, new)).collect();
                Ok(self.terms.any(lanes))
            }
            // Of a division that is cut off, nothing is known.
            Goal::Avoid(Hazard::Traps(node)) if !self.slice.open.contains(&node) => Ok(Term::TRUE),
            Goal::Avoid(hazard) => {
                let Some(node) = hazard.node() else { return Ok(Term::TRUE) };
                let first = self.read(node, reads)?;
                let needs_two = matches!(hazard, Hazard::PoisonOrUndef(_));
                let second = if needs_two { self.read(node, reads)? } else { first.clone() };
                Ok(hazard.is_met(&mut self.terms, &first, &second))
            }
        }
    }

    fn old_is_undefined(&mut self, reads: &Reads) -> Result<Term, TooLarge> {
        let draws = reads.values().copied().max().unwrap_or(1).min(MAX_DRAWS);
        let mut any = Term::FALSE;
        for &index in &self.slice.facts {
            let fact = &self.trace.hazards[index];
            let Some(node) = fact.what.node() else { continue };
            let hazard = match fact.what {
                Hazard::Strays(node, selector) => Hazard::Strays(node, self.import(selector)),
                hazard => hazard,
            };
            let (condition, first) = (self.import(fact.condition), self.uniform(node, 0)?);
            for draw in 0..draws {
                let other = self.uniform(node, draw)?;
                let met = hazard.is_met(&mut self.terms, &other, &first);
                let here = self.terms.and(&condition, &met);
                any = self.terms.or(&any, &here);
            }
        }
        Ok(any)
    }

    /// Any value that a cut point can have.
    fn arbitrary(&mut self, node: NodeId) -> Lanes {
        let node = &self.trace.values[node];
        let lane = |(width, own): (u32, &Word<Terms>)| {
            let is_never_poison = !node.varies && own.poison == Term::FALSE;
            let poison = if is_never_poison { Term::FALSE } else { self.terms.rare_flag() };
            self.terms.any_word(width, node.ty.is_ptr(), poison)
        };
        lane_widths(node.ty).into_iter().zip(&node.lanes).map(lane).collect()
    }

    fn compute(&mut self, node: NodeId, operands: &[Lanes]) -> Result<Outcome, TooLarge> {
        if self.terms.count() > MAX_TERMS {
            return Err(TooLarge);
        }
        let node = &self.trace.values[node];
        let source = match &node.source {
            Source::Merge(conditions, _) => {
                Source::Merge(conditions.iter().map(|&each| self.import(each)).collect(), Vec::new())
            }
            source => source.clone(),
        };
        Ok(values::compute(&mut self.terms, node.ty, &source, &operands.iter().collect::<Vec<_>>()))
    }

    /// A constant, with a new value for each undef lane.
    fn constant(&mut self, node: NodeId, may_pick: bool) -> Result<Outcome, TooLarge> {
        let mut lanes = self.compute(node, &[])?.0;
        for (word, undef) in lanes.iter_mut().zip(self.trace.values[node].undef_lanes()) {
            if undef == Term::TRUE {
                let (width, is_pointer) = (self.terms.width(&word.bits), word.object.is_some());
                *word = match may_pick {
                    true => self.pick_undef(width, is_pointer),
                    false => self.terms.any_word(width, is_pointer, Term::FALSE),
                };
            }
        }
        Ok((lanes, Term::FALSE))
    }

    fn pick_undef(&mut self, width: u32, is_pointer: bool) -> Word<Terms> {
        let mut pick = |part: fn(&Word<Terms>) -> Option<Term>| {
            let hints = self.hints.iter().rev().filter_map(part);
            let mut answers: Vec<Term> =
                hints.filter(|hint| self.terms.width(hint) == width).take(MAX_HINTS).collect();
            answers.push(self.terms.constant(Int::zero(width)));
            let variable = self.terms.variable(width);
            self.choices.push(Choice { variable, answers });
            variable
        };
        let bits = pick(|word| Some(word.bits));
        let bounds = is_pointer.then(|| {
            (pick(|word| Some(word.object.as_ref()?.start)), pick(|word| Some(word.object.as_ref()?.end)))
        });
        Word { bits, poison: Term::FALSE, object: bounds.map(|(start, end)| self.terms.object(start, end)) }
    }

    fn uniform(&mut self, id: NodeId, draw: usize) -> Result<Outcome, TooLarge> {
        let node = &self.trace.values[id];
        let key = (id, if node.varies { draw } else { 0 });
        if let Some(outcome) = self.uniform.get(&key) {
            return Ok(outcome.clone());
        }
        let outcome = if let Source::Constant(_) = node.source {
            self.constant(id, false)?
        } else if self.slice.open.contains(&id) {
            let operands = node.operands().iter().map(|&operand| Ok(self.uniform(operand, draw)?.0));
            let operands: Vec<Lanes> = operands.collect::<Result<_, _>>()?;
            self.compute(id, &operands)?
        } else {
            (self.arbitrary(id), Term::FALSE)
        };
        self.uniform.insert(key, outcome.clone());
        Ok(outcome)
    }

    /// One use of a value.
    fn read(&mut self, id: NodeId, reads: &mut Reads) -> Result<Outcome, TooLarge> {
        let node = &self.trace.values[id];
        self.steps += 1;
        let outcome = match &node.source {
            _ if self.steps > MAX_READ_STEPS => return Err(TooLarge),
            _ if !node.varies => self.uniform(id, 0)?,
            Source::Constant(_) => self.constant(id, self.drawn.is_some())?,
            _ if !self.slice.open.contains(&id) => (self.read_cut(id, reads)?, Term::FALSE),
            source => {
                let operands = node.operands();
                // Only one arm counts, so all arms can make the same draws.
                let first_arm = match source {
                    Source::Merge(..) => 0,
                    Source::Computation(Computation::Apply(Op::Select, _), _)
                        if !self.trace.values[operands[0]].ty.is_vector() =>
                    {
                        1
                    }
                    _ => operands.len(),
                };
                let mut lanes = Vec::new();
                for &operand in &operands[..first_arm] {
                    lanes.push(self.read(operand, reads)?.0);
                }
                let at_start = reads.clone();
                for &arm in &operands[first_arm..] {
                    let mut own = at_start.clone();
                    lanes.push(self.read(arm, &mut own)?.0);
                    for (cut, count) in own {
                        reads.entry(cut).and_modify(|most| *most = count.max(*most)).or_insert(count);
                    }
                }
                self.compute(id, &lanes)?
            }
        };
        if self.drawn.is_none() {
            self.hints.extend(outcome.0.iter().cloned());
        }
        Ok(outcome)
    }

    fn read_cut(&mut self, id: NodeId, reads: &mut Reads) -> Result<Lanes, TooLarge> {
        let count = reads.entry(id).or_default();
        let draw = std::mem::replace(count, *count + 1);
        let Some(drawn) = &self.drawn else { return Ok(self.uniform(id, draw)?.0) };
        let available = drawn.get(&id).copied().unwrap_or(1).min(MAX_DRAWS);
        let mut lanes = self.uniform(id, 0)?.0;
        if available == 1 {
            return Ok(lanes);
        }
        let width = MAX_DRAWS.ilog2();
        let variable = self.terms.variable(width);
        let mut answers: Vec<Term> =
            (0..available).map(|number| self.terms.constant(Int::new(width, number as u128))).collect();
        for (number, answer) in answers.iter().enumerate().skip(1) {
            let (is_picked, other) =
                (self.terms.compare(Pred::Eq, &variable, answer), self.uniform(id, number)?.0);
            for (word, other) in lanes.iter_mut().zip(&other) {
                *word = semantics::choose_word(&mut self.terms, &is_picked, other, word);
            }
        }
        answers.swap(0, draw.min(available - 1));
        self.choices.push(Choice { variable, answers });
        Ok(lanes)
    }
}
