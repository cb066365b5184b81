//! A graph's relations as linear constraints over the integers.
//!
//! Each class has two readings, unsigned and signed. A reading is a sum of other readings where its
//! operation does not wrap, and a variable otherwise. Only classes that are not poison add rows, so
//! nothing about an unchosen select arm reaches the others.

use egg::Id;

use super::graph::{ENode, Graph};
use super::reason::Relation;
use super::shapes::Operand;
use crate::analysis::linear::{Sum, System};
use crate::analysis::{self, Facts};
use crate::hash::HashMap;
use crate::ir::{Flags, Int, Op, Pred};

/// Wider values would overflow the solver's coefficients.
const MAX_WIDTH: u32 = 120;
const MAX_DEPTH: usize = 8;
/// The nodes of one class that are read. Later ones are mostly respellings.
const MAX_NODES: usize = 3;
const MAX_PASSES: usize = 3;

/// A class, and whether it is read as signed.
type Reading = (Id, bool);

/// A step that may follow once more rows are in.
#[derive(Clone)]
enum Pending {
    /// The reading is the sum if that is in range.
    Exact(Reading, Sum, Option<Sum>),
    /// Both readings agree if the class is not negative.
    Sign(Id),
    /// `!=` makes a bound strict.
    Unequal(Sum),
    /// The first row follows from the second.
    Provided(Sum, Sum),
}

pub struct Constraints<'g> {
    graph: &'g Graph,
    supposed: Vec<(Id, Facts)>,
    relations: Vec<Relation>,
    /// The leaves that relations tie together.
    linked: u64,
    system: System,
    sums: HashMap<Reading, Sum>,
    pending: Vec<Pending>,
    signs: Vec<Id>,
    /// Whether unsigned and signed readings are in play.
    in_play: [bool; 2],
    /// The rows and pending steps there were when these were last tried.
    tried_at: (usize, usize),
    pub limit_hits: u64,
}

fn range(width: u32, signed: bool) -> (i128, i128) {
    if signed { (-(1 << (width - 1)), (1 << (width - 1)) - 1) } else { (0, (1 << width) - 1) }
}

fn number(int: &Int, signed: bool) -> Option<i128> {
    if signed { int.to_i128() } else { int.to_u128()?.try_into().ok() }
}

impl<'g> Constraints<'g> {
    pub fn new(graph: &'g Graph, relations: Vec<Relation>, supposed: Vec<(Id, Facts)>, linked: u64) -> Self {
        let (system, sums, pending, signs) = Default::default();
        Self {
            graph,
            linked,
            supposed,
            relations,
            system,
            sums,
            pending,
            signs,
            in_play: [false; 2],
            tried_at: (0, 0),
            limit_hits: 0,
        }
    }

    pub fn compare(&mut self, pred: Pred, a: &Operand, b: &Operand) -> Option<bool> {
        if pred.is_equality() {
            let same = [false, true].into_iter().find_map(|signed| {
                let difference = self.difference(a, b, signed)?;
                let negated = difference.scaled(-1)?;
                let apart = self.proves(&difference.offset(1)?) || self.proves(&negated.offset(1)?);
                (apart || (self.proves(&difference) && self.proves(&negated))).then_some(!apart)
            });
            return same.map(|same| same == (pred == Pred::Eq));
        }
        let (a, b) = if pred.is_greater() { (b, a) } else { (a, b) };
        let row = self.difference(a, b, pred.is_signed())?.offset(pred.is_strict().into())?;
        if self.proves(&row) { Some(true) } else { self.refutes(row).then_some(false) }
    }

    /// Whether the rows put `a` both below `b` and not below it, and so would prove anything.
    pub fn contradict_each_other(&mut self, a: &Operand, b: &Operand) -> bool {
        [false, true].into_iter().any(|signed| {
            let below = self.in_play[usize::from(signed)].then(|| self.difference(a, b, signed)?.offset(1));
            below.flatten().is_some_and(|row| self.proves(&row) && self.refutes(row))
        })
    }

    pub fn are_equal(&mut self, a: &Operand, b: &Operand, signed: bool) -> bool {
        self.difference(a, b, signed).is_some_and(|difference| {
            self.proves(&difference) && difference.scaled(-1).is_some_and(|negated| self.proves(&negated))
        })
    }

    pub fn cannot_wrap(&mut self, op: Op, signed: bool, a: &Operand, b: &Operand) -> bool {
        let Some((first, second)) = self.prepare(a, b, signed) else { return false };
        let exact = if op == Op::Add { first.plus(&second) } else { first.minus(&second) };
        exact.is_some_and(|exact| self.fits(&exact, a.ty(self.graph).width(), signed))
    }

    fn difference(&mut self, a: &Operand, b: &Operand, signed: bool) -> Option<Sum> {
        self.prepare(a, b, signed).and_then(|(a, b)| a.minus(&b))
    }

    /// The sums of two operands, with every row in that could bear on them.
    fn prepare(&mut self, a: &Operand, b: &Operand, signed: bool) -> Option<(Sum, Sum)> {
        let sums = (self.operand(a, signed)?, self.operand(b, signed)?);
        self.bring_into_play(signed);
        for index in 0..self.relations.len() {
            let pred = self.relations[index].pred;
            if !pred.is_equality() {
                self.bring_into_play(pred.is_signed());
            }
        }
        for _ in 0..MAX_PASSES {
            if self.tried_at == (self.system.len(), self.pending.len()) {
                break;
            }
            let rows = self.system.len();
            for step in std::mem::take(&mut self.pending) {
                if self.take(&step) != Some(true) {
                    self.pending.push(step);
                }
            }
            self.tried_at = (rows, self.pending.len());
        }
        Some(sums)
    }

    fn bring_into_play(&mut self, signed: bool) {
        if !std::mem::replace(&mut self.in_play[usize::from(signed)], true) {
            for relation in self.relations.clone() {
                if relation.pred.is_equality() || relation.pred.is_signed() == signed {
                    self.state(&relation, signed);
                }
            }
        }
    }

    fn state(&mut self, relation: &Relation, signed: bool) -> Option<()> {
        let difference =
            self.operand(&relation.left, signed)?.minus(&self.operand(&relation.right, signed)?)?;
        match relation.pred {
            Pred::Eq => self.equate(&difference)?,
            Pred::Ne => self.pending.push(Pending::Unequal(difference)),
            pred => self.system.push(
                difference.scaled(if pred.is_greater() { -1 } else { 1 })?.offset(pred.is_strict().into())?,
            ),
        }
        Some(())
    }

    fn equate(&mut self, difference: &Sum) -> Option<()> {
        self.system.push(difference.scaled(-1)?);
        self.system.push(difference.clone());
        Some(())
    }

    /// Tries a pending step. True once it needs no more trying.
    fn take(&mut self, step: &Pending) -> Option<bool> {
        match step {
            Pending::Exact(reading, exact, base) => {
                let (own, width) = (self.sums[reading].clone(), self.graph[reading.0].ty.width());
                // An unsigned sum that is no less than its operand did not wrap.
                let checked =
                    base.as_ref().and_then(|base| base.minus(&own)).is_some_and(|row| self.proves(&row));
                (checked || self.fits(exact, width, reading.1))
                    .then(|| self.equate(&own.minus(exact)?))??;
            }
            Pending::Sign(id) => {
                let (unsigned, signed) =
                    (self.sums.get(&(*id, false))?.clone(), self.sums.get(&(*id, true))?.clone());
                let (_, greatest) = range(self.graph[*id].ty.width(), true);
                let difference = unsigned.minus(&signed)?;
                if difference != Sum::constant(0) {
                    let agree = self.proves(&signed.scaled(-1)?) || self.proves(&unsigned.offset(-greatest)?);
                    let negative = !agree
                        && (self.proves(&signed.offset(1)?) || self.refutes(unsigned.offset(-greatest)?));
                    (agree || negative).then(|| {
                        self.equate(&difference.offset(if agree { 0 } else { -2 * (greatest + 1) })?)
                    })??;
                }
            }
            Pending::Unequal(difference) => {
                let row =
                    [difference.clone(), difference.scaled(-1)?].into_iter().find(|row| self.proves(row))?;
                self.system.push(row.offset(1)?);
            }
            Pending::Provided(row, premise) => self.proves(premise).then(|| self.system.push(row.clone()))?,
        }
        Some(true)
    }

    fn refutes(&mut self, row: Sum) -> bool {
        self.system.refutes(&[row]).unwrap_or_else(|_| {
            self.limit_hits += 1;
            false
        })
    }

    /// Whether `row <= 0`.
    fn proves(&mut self, row: &Sum) -> bool {
        row.scaled(-1).and_then(|negated| negated.offset(1)).is_some_and(|opposite| self.refutes(opposite))
    }

    fn fits(&mut self, sum: &Sum, width: u32, signed: bool) -> bool {
        let (least, greatest) = range(width, signed);
        let rows = [sum.offset(-greatest), sum.scaled(-1).and_then(|negated| negated.offset(least))];
        rows.iter().all(|row| row.as_ref().is_some_and(|row| self.proves(row)))
    }

    fn facts(&self, id: Id) -> Facts {
        self.supposed
            .iter()
            .rev()
            .find(|(known, _)| *known == id)
            .map_or(self.graph[id].facts, |(_, facts)| *facts)
    }

    fn operand(&mut self, operand: &Operand, signed: bool) -> Option<Sum> {
        match operand {
            _ if !(1..=MAX_WIDTH).contains(&operand.ty(self.graph).width()) => None,
            Operand::Class(id) => self.sum((*id, signed), MAX_DEPTH),
            Operand::Constant(_, constant) => number(constant.as_int()?, signed).map(Sum::constant),
        }
    }

    fn sum(&mut self, reading: Reading, depth: usize) -> Option<Sum> {
        let (graph, (id, signed)) = (self.graph, reading);
        if let Some(int) = graph.int(id) {
            return number(int, signed).map(Sum::constant);
        }
        if let Some(sum) = self.sums.get(&reading) {
            return Some(sum.clone());
        }
        let facts = self.facts(id);
        if !(1..=MAX_WIDTH).contains(&facts.width) {
            return None;
        }
        let variable = usize::from(id) as u32 * 2 + u32::from(signed && !facts.is_non_negative());
        let (low, high) =
            if signed { (facts.smin, facts.smax) } else { (facts.umin as i128, facts.umax as i128) };
        self.system.bound(variable, low, high);
        let own = Sum::variable(variable);
        self.sums.insert(reading, own.clone());
        if self.sums.contains_key(&(id, !signed)) && !self.signs.contains(&id) {
            self.signs.push(id);
            self.pending.push(Pending::Sign(id));
        }
        if depth == 0 || !graph[id].defined || graph[id].constant.is_some() {
            return Some(own);
        }
        let (mut sum, mut unsure) = (own.clone(), None);
        for node in graph.proper_nodes(id).take(MAX_NODES) {
            match self.decompose(signed, node, depth - 1) {
                Some((exact, true, _)) => {
                    (sum, unsure) = (exact, None);
                    break;
                }
                Some((exact, false, base)) => unsure = unsure.or(Some(Pending::Exact(reading, exact, base))),
                None => {}
            }
        }
        // Without a relation, the ranges have already shown every sum that does not wrap.
        self.pending.extend(unsure.filter(|_| graph[id].sources & self.linked != 0));
        if sum != own {
            self.sums.insert(reading, sum.clone());
            self.confine(&sum, low, high);
        }
        for node in graph.proper_nodes(id).take(MAX_NODES) {
            self.order(signed, &sum, node, depth - 1);
        }
        Some(sum)
    }

    fn confine(&mut self, sum: &Sum, low: i128, high: i128) -> Option<()> {
        let constant = sum.constant_part();
        if let &[(variable, 1)] = sum.terms() {
            self.system.bound(variable, low.checked_sub(constant)?, high.checked_sub(constant)?);
        } else {
            self.system.push(sum.offset(-high)?);
            self.system.push(sum.scaled(-1)?.offset(low)?);
        }
        Some(())
    }

    /// A linear node as a sum, whether it is known not to wrap, and what it does not wrap if it is above.
    fn decompose(&mut self, signed: bool, node: &ENode, depth: usize) -> Option<(Sum, bool, Option<Sum>)> {
        let graph = self.graph;
        let (mut a, mut b) = (node.children[0], *node.children.get(1).unwrap_or(&node.children[0]));
        if node.op.is_commutative() && graph.int(a).is_some() {
            (a, b) = (b, a);
        }
        let operands: smallvec::SmallVec<[Facts; 3]> =
            node.children.iter().map(|&child| self.facts(child)).collect();
        let flags = match node.op.allowed_flags().is_empty() {
            true => Flags::empty(),
            false => graph.promised(node) | analysis::proven_flags(node.op, node.ty.width(), &operands),
        };
        let no_wrap = flags.contains(if signed { Flags::NSW } else { Flags::NUW });
        let least = self.facts(a).umin;
        let mut read = |id: Id, signed: bool| self.sum((id, signed), depth);
        Some(match node.op {
            Op::Add if !no_wrap && graph.int(b).is_some_and(Int::is_negative) => {
                let is_covered = !signed && graph.int(b)?.neg().to_u128()? <= least;
                (read(a, signed)?.plus(&read(b, true)?)?, is_covered, None)
            }
            Op::Add => {
                (read(a, signed)?.plus(&read(b, signed)?)?, no_wrap, read(a, signed).filter(|_| !signed))
            }
            Op::Or if flags.contains(Flags::DISJOINT) => {
                (read(a, signed)?.plus(&read(b, signed)?)?, true, None)
            }
            Op::Sub => (read(a, signed)?.minus(&read(b, signed)?)?, no_wrap, None),
            Op::Mul => {
                let factor = number(graph.int(b)?, signed)?;
                (read(a, signed)?.scaled(factor)?, no_wrap, None)
            }
            Op::Shl => {
                let amount = Some(graph.int(b)?.saturating_u32()).filter(|&amount| amount < MAX_WIDTH)?;
                (read(a, signed)?.scaled(1 << amount)?, no_wrap, None)
            }
            Op::Xor if graph.int(b)?.is_ones() => {
                let ones = if signed { -1 } else { range(node.ty.width(), false).1 };
                (read(a, signed)?.scaled(-1)?.offset(ones)?, true, None)
            }
            Op::ZExt if signed && flags.contains(Flags::NNEG) => (read(a, true)?, true, None),
            Op::ZExt => (read(a, false)?, true, None),
            Op::SExt => (read(a, true)?, signed, None),
            Op::Trunc if no_wrap => (read(a, signed)?, true, None),
            Op::PtrToInt | Op::IntToPtr if graph[a].ty.width() == node.ty.width() => {
                (read(a, signed)?, true, None)
            }
            Op::Gep if !signed => {
                let scale = number(graph.int(node.children[2])?, true).filter(|&scale| scale >= 0)?;
                let offset = read(b, !no_wrap)?.scaled(scale)?;
                let is_forward = graph.int(b).is_some_and(|index| !index.is_negative()) && scale == 1;
                let holds = flags.intersects(Flags::NUW | Flags::NSW);
                (read(a, false)?.plus(&offset)?, holds, read(a, false).filter(|_| is_forward))
            }
            _ => return None,
        })
    }

    /// Adds the bounds that a node's operands put on it.
    fn order(&mut self, signed: bool, own: &Sum, node: &ENode, depth: usize) -> Option<()> {
        let graph = self.graph;
        let (a, b) = (node.children[0], *node.children.get(1).unwrap_or(&node.children[0]));
        let divisor = match node.op {
            Op::LShr | Op::AShr => {
                graph.int(b).map(Int::saturating_u32).filter(|&amount| amount < 32).map(|amount| 1 << amount)
            }
            Op::UDiv => graph.int(b).and_then(|divisor| number(divisor, false)),
            _ => None,
        };
        let unsigned = !signed || (self.facts(a).is_non_negative() && self.facts(b).is_non_negative());
        let grows =
            |flags: Flags| flags.contains(Flags::NUW) && (node.op == Op::Shl || self.facts(b).is_non_zero());
        let (below, above): (&[Id], &[Id]) = match node.op {
            Op::LShr | Op::UDiv | Op::AShr
                if divisor.is_some() && (if node.op == Op::AShr { signed } else { unsigned }) =>
            {
                let rest = self.sum((a, signed), depth)?.minus(&own.scaled(divisor?)?)?;
                let slack = if graph.promised(node).contains(Flags::EXACT) { 0 } else { divisor? - 1 };
                self.system.push(rest.scaled(-1)?);
                self.system.push(rest.offset(-slack)?);
                return Some(());
            }
            Op::URem if unsigned => {
                let row = own.minus(&self.sum((b, signed), depth)?)?.offset(1)?;
                self.system.push(row);
                (&[a], &[])
            }
            Op::SRem | Op::SDiv if signed => {
                let (dividend, divisor) = (self.sum((a, true), depth)?, self.sum((b, true), depth)?);
                let (not_negative, positive) = (dividend.scaled(-1)?, divisor.scaled(-1)?.offset(1)?);
                if node.op == Op::SRem {
                    self.pending.push(Pending::Provided(own.minus(&divisor)?.offset(1)?, positive));
                }
                if node.op == Op::SRem || self.facts(b).is_non_negative() {
                    self.pending.push(Pending::Provided(own.minus(&dividend)?, not_negative.clone()));
                    self.pending.push(Pending::Provided(own.scaled(-1)?, not_negative));
                }
                return Some(());
            }
            Op::And | Op::UMin if unsigned => (&[a, b], &[]),
            Op::Or | Op::UMax if unsigned => (&[], &[a, b]),
            Op::LShr | Op::UDiv | Op::USubSat if unsigned => (&[a], &[]),
            Op::UAddSat if !signed => (&[], &[a, b]),
            Op::Shl | Op::Mul if !signed && grows(graph.promised(node)) && graph.int(b).is_none() => {
                (&[], &[a])
            }
            Op::SMin if signed => (&[a, b], &[]),
            Op::SMax if signed => (&[], &[a, b]),
            Op::Abs if signed => (&[], &[a]),
            _ => return None,
        };
        for (operands, sign) in [(below, 1), (above, -1)] {
            for &operand in operands.iter().filter(|&&operand| graph.int(operand).is_none()) {
                let row = own.minus(&self.sum((operand, signed), depth)?)?.scaled(sign)?;
                self.system.push(row);
            }
        }
        // An extreme is one of its operands, so it is the one that wins.
        if matches!(node.op, Op::UMin | Op::SMin | Op::UMax | Op::SMax) {
            let sign = if below.is_empty() { -1 } else { 1 };
            let (first, second) = (self.sum((a, signed), depth)?, self.sum((b, signed), depth)?);
            for (winner, loser) in [(&first, &second), (&second, &first)] {
                self.pending.push(Pending::Provided(
                    winner.minus(own)?.scaled(sign)?,
                    winner.minus(loser)?.scaled(sign)?,
                ));
            }
        }
        Some(())
    }
}
