//! Finds where a rule's pattern fits, by backtracking over shapes.

use std::rc::Rc;

use smallvec::SmallVec;

use super::graph::ENode;

use super::shapes::{Operand, Shape, Shapes, Slot};
use crate::ir::identities::neutral;
use crate::ir::{Constant, Flags, Int, Op, Type};
use crate::rules::{Head, Kind, Literal, Rule, Term, TypeVar, needed_head};

/// Readings of a phi's first arm that are tried against the other arms.
const MAX_ARM_READINGS: usize = 4;

#[derive(Clone)]
pub enum Bound {
    One(Operand),
    Arms(Rc<[Operand]>),
}

/// What a rule's variables and types stand for.
pub trait Assignment {
    fn value(&self, variable: usize, arm: usize) -> &Operand;

    /// In a lane-wise rule, without lanes.
    fn ty(&self, ty: TypeVar) -> Type;
}

/// An assignment that outlives the shapes that it was found in.
#[derive(Clone)]
pub struct Bindings {
    values: Vec<Bound>,
    types: Types,
}

type Types = SmallVec<[Type; 6]>;

impl Assignment for Bindings {
    fn value(&self, variable: usize, arm: usize) -> &Operand {
        match &self.values[variable] {
            Bound::One(operand) => operand,
            Bound::Arms(operands) => &operands[arm],
        }
    }

    fn ty(&self, ty: TypeVar) -> Type {
        self.types[ty]
    }
}

#[derive(Clone, Default)]
pub struct State<'s> {
    values: Vec<Option<&'s Operand>>,
    arms: Vec<(usize, Rc<[Operand]>)>,
    types: Vec<Option<Type>>,
    /// The terms that ask for flags, with their nodes. They are checked last, since that may take the solver.
    pub flagged: Vec<(&'s Term, &'s ENode, Flags)>,
}

/// A complete match, read in place, since most fail a guard and need no copy.
pub struct Fit<'f, 's> {
    state: &'f State<'s>,
    types: Types,
}

impl Assignment for Fit<'_, '_> {
    #[inline]
    fn value(&self, variable: usize, arm: usize) -> &Operand {
        self.state.values[variable].unwrap_or_else(|| &self.arms(variable)[arm])
    }

    #[inline]
    fn ty(&self, ty: TypeVar) -> Type {
        self.types[ty]
    }
}

impl Fit<'_, '_> {
    fn arms(&self, variable: usize) -> &Rc<[Operand]> {
        let found = self.state.arms.iter().find(|(known, _)| *known == variable);
        &found.expect("a complete match binds every variable").1
    }

    pub fn bindings(self) -> Bindings {
        let bound = |(variable, value): (usize, &Option<&Operand>)| match *value {
            Some(operand) => Bound::One(operand.clone()),
            None => Bound::Arms(self.arms(variable).clone()),
        };
        Bindings { values: self.state.values.iter().enumerate().map(bound).collect(), types: self.types }
    }
}

impl<'s> State<'s> {
    /// `None` if the rule is ill-typed at these widths.
    #[inline]
    pub fn fit(&self, rule: &Rule) -> Option<Fit<'_, 's>> {
        let mut types = Types::new();
        for (ty, matched) in self.types.iter().enumerate() {
            types.push(matched.or_else(|| self.inferred(rule, ty))?);
        }
        rule.admits(&types).then_some(Fit { state: self, types })
    }

    /// A type that only a guard or the result has.
    fn inferred(&self, rule: &Rule, ty: TypeVar) -> Option<Type> {
        let matched = |is_tied: &dyn Fn(TypeVar) -> bool| {
            self.types.iter().enumerate().find_map(|(other, known)| known.filter(|_| is_tied(other)))
        };
        let element = |ty: TypeVar| matched(&|other| rule.element_of(other) == rule.element_of(ty));
        let count =
            rule.lanes.get(ty).and_then(|own| matched(&|other| rule.lanes[other].count_of == own.count_of));
        let fixed = rule.types[ty].width.map(Type::int);
        let found = fixed
            .or_else(|| element(ty))
            .or_else(|| Some(Type::int(element(rule.width_leader(ty)?)?.width())));
        Some(found?.with_lanes(count.map_or(0, |ty| ty.lanes)))
    }
}

/// A lane-wise rule holds at any number of lanes, and for a scalar condition too.
#[inline]
fn seen_by(rule: &Rule, ty: Type) -> Type {
    if rule.is_crossing() { ty } else { ty.element() }
}

/// Takes each complete match, and returns true to stop the search.
type Found<'f, 's> = &'f mut dyn FnMut(&State<'s>) -> bool;

pub struct Matcher<'s> {
    shapes: &'s Shapes<'s>,
    state: State<'s>,
    pending: Vec<(&'s Term, &'s Slot)>,
    /// The steps left. At zero every search stops.
    pub fuel: usize,
}

impl<'s> Matcher<'s> {
    pub fn new(shapes: &'s Shapes<'s>, fuel: usize) -> Self {
        Self { shapes, state: State::default(), pending: Vec::new(), fuel }
    }

    /// Matches a rule whose pattern has the shape's head.
    pub fn search(&mut self, rule: &'s Rule, shape: &'s Shape<'s>, found: Found<'_, 's>) {
        if !rule.types[rule.pattern.ty].admits(shape.node.ty.scalar) {
            return;
        }
        self.state.values.clear();
        self.state.values.resize(rule.variables.len(), None);
        self.state.types.clear();
        self.state.types.resize(rule.types.len(), None);
        self.state.types[rule.pattern.ty] = Some(seen_by(rule, shape.node.ty));
        self.shape(rule, &rule.pattern, shape, found);
    }

    /// Matches all that is pending. Every step leaves the state as it found it.
    fn solve(&mut self, rule: &'s Rule, found: Found<'_, 's>) -> bool {
        let Some(fuel) = self.fuel.checked_sub(1) else { return true };
        self.fuel = fuel;
        let Some((term, slot)) = self.pending.pop() else { return found(&self.state) };
        let (known, ty) = (self.state.types[term.ty], seen_by(rule, slot.ty));
        let mut stop = false;
        if term.kind == Kind::Splat && !slot.ty.is_vector() {
            // A scalar condition, which leaves the number of lanes open.
            stop = self.solve_with(rule, &term.operands[0], slot, found);
        } else if known.map_or_else(|| rule.types[term.ty].admits(ty.scalar), |known| known == ty) {
            self.state.types[term.ty] = Some(ty);
            stop = self.term(rule, term, slot, found);
            self.state.types[term.ty] = known;
        }
        self.pending.push((term, slot));
        stop
    }

    fn solve_with(&mut self, rule: &'s Rule, term: &'s Term, slot: &'s Slot, found: Found<'_, 's>) -> bool {
        self.pending.push((term, slot));
        let stop = self.solve(rule, found);
        self.pending.pop();
        stop
    }

    fn term(&mut self, rule: &'s Rule, term: &'s Term, slot: &'s Slot, found: Found<'_, 's>) -> bool {
        match (term.kind, &slot.operand) {
            (Kind::Variable(variable) | Kind::Named(variable), operand) => {
                if let Some(known) = self.state.values[variable] {
                    return known == operand && self.solve(rule, found);
                }
                if rule.variables[variable].is_constant
                    && operand.constant().is_none_or(|constant| *constant == Constant::POISON)
                {
                    return false;
                }
                let depth = self.pending.len();
                self.state.values[variable] = Some(operand);
                self.pending.extend(term.operands.first().map(|named| (named, slot)));
                let stop = self.solve(rule, found);
                self.pending.truncate(depth);
                self.state.values[variable] = None;
                stop
            }
            (Kind::Literal(literal), Operand::Constant(ty, Constant::Splat(lane))) => {
                (ty.width() > 0 || literal == Literal::Poison)
                    && *lane == literal.value(*ty)
                    && self.solve(rule, found)
            }
            (Kind::Splat, _) => {
                slot.lane.as_ref().is_some_and(|lane| self.solve_with(rule, &term.operands[0], lane, found))
            }
            (kind, Operand::Class(id)) => {
                let (shapes, head) = (self.shapes, Head::of_kind(kind));
                shapes
                    .of_class(*id)
                    .iter()
                    .any(|shape| Some(shape.head) == head && self.shape(rule, term, shape, found))
            }
            _ => false,
        }
    }

    fn shape(&mut self, rule: &'s Rule, term: &'s Term, shape: &'s Shape<'s>, found: Found<'_, 's>) -> bool {
        let slots = self.shapes.slots(shape);
        if term.kind == Kind::Phi {
            return self.phi(rule, &term.operands[0], slots, found);
        }
        let pairs = term.operands.iter().zip(slots);
        if !pairs.clone().all(|(term, slot)| slot.heads & needed_head(rule, term).bit() != 0) {
            return false;
        }
        let (depth, flagged) = (self.pending.len(), self.state.flagged.len());
        if let Kind::Apply(_, flags) = term.kind
            && !flags.is_empty()
        {
            self.state.flagged.push((term, shape.node, flags));
        }
        self.pending.extend(pairs.rev());
        let stop = self.solve(rule, found);
        self.pending.truncate(depth);
        self.state.flagged.truncate(flagged);
        stop
    }

    /// Up to `count` states in which one arm alone matches.
    fn readings(&mut self, rule: &'s Rule, arm: &'s Term, slot: &'s Slot, count: usize) -> Vec<State<'s>> {
        let outer = std::mem::replace(&mut self.pending, vec![(arm, slot)]);
        let mut states = Vec::new();
        self.solve(rule, &mut |state| {
            states.push(state.clone());
            states.len() == count
        });
        self.pending = outer;
        states
    }

    fn phi(&mut self, rule: &'s Rule, arm: &'s Term, slots: &'s [Slot], found: Found<'_, 's>) -> bool {
        let needed =
            needed_head(rule, arm).bit() | extended_variable(arm).map_or(0, |_| Head::CONSTANT.bit());
        let is_like = |slot: &&Slot| slot.heads & needed != 0;
        let neutral = neutral_variable(rule, arm);
        let Some(first) = slots
            .iter()
            .find(is_like)
            .filter(|_| neutral.is_some() || slots.iter().all(|slot| is_like(&slot)))
        else {
            return false;
        };
        // A wide phi is one match, however many steps its arms take.
        self.fuel += slots.len();
        let mut leads = slots.iter().filter(is_like).filter(|slot| slot.operand.class().is_some());
        let mut starts = self.readings(rule, arm, leads.next().unwrap_or(first), MAX_ARM_READINGS);
        // The first arm may be the shared operand, and like the others only by chance.
        if let Some(second) = leads.next().filter(|_| neutral.is_some()) {
            let mut more = self.readings(rule, arm, second, MAX_ARM_READINGS);
            more.retain(|start| {
                neutral.is_some_and(|(_, shared)| start.values[shared] == Some(&first.operand))
            });
            starts.append(&mut more);
        }
        let before = self.state.clone();
        let stop = starts.into_iter().any(|start| {
            self.state = start;
            self.arms(rule, arm, slots).is_some() && self.solve(rule, found)
        });
        self.state = before;
        stop
    }

    /// Binds the per-arm variables, taking the first reading of each arm that fits the shared ones.
    fn arms(&mut self, rule: &'s Rule, arm: &'s Term, slots: &'s [Slot]) -> Option<()> {
        let mut columns: Vec<(usize, Vec<Operand>)> = Vec::new();
        for term in arm.walk() {
            if let Kind::Variable(variable) = term.kind
                && rule.variables[variable].per_arm
            {
                columns.push((variable, Vec::with_capacity(slots.len())));
            }
        }
        for slot in slots {
            columns.iter().for_each(|(variable, _)| self.state.values[*variable] = None);
            if let (Some((op, inner, _)), Some(constant), [(_, column)]) =
                (extended_variable(arm), slot.operand.constant(), &mut columns[..])
            {
                let narrow = self.state.types[inner.ty]?.element();
                column.push(Operand::Constant(narrow, narrowed(op, constant, narrow.width())?));
                continue;
            }
            if let (Some((own, shared)), [(_, column)]) = (neutral_variable(rule, arm), &mut columns[..])
                && self.state.values[shared] == Some(&slot.operand)
                && let (Kind::Apply(op, _), Some(ty)) = (arm.kind, self.state.types[own.ty])
                && let Some(int) =
                    if op == Op::Gep { Some(Int::zero(ty.width())) } else { neutral(op, ty.width()) }
            {
                column.push(Operand::Constant(ty.element(), int.into()));
                continue;
            }
            self.state = self.readings(rule, arm, slot, 1).pop()?;
            for (variable, column) in &mut columns {
                column.push(self.state.values[*variable]?.clone());
            }
        }
        for (variable, column) in columns {
            self.state.values[variable] = None;
            match self.state.arms.iter().find(|(known, _)| *known == variable) {
                Some((_, known)) if **known != column[..] => return None,
                Some(_) => {}
                None => self.state.arms.push((variable, column.into())),
            }
        }
        Some(())
    }
}

/// In an arm pattern that yields a shared variable where the arm's own is neutral, as `(add x* y)` does: those two.
fn neutral_variable<'r>(rule: &Rule, arm: &'r Term) -> Option<(&'r Term, usize)> {
    let (Kind::Apply(op, _), [first, second, ..]) = (arm.kind, &arm.operands[..]) else { return None };
    let (Kind::Variable(a), Kind::Variable(b)) = (first.kind, second.kind) else { return None };
    let has_neutral = op == Op::Gep || neutral(op, u8::BITS).is_some();
    match [a, b].map(|variable| rule.variables[variable].per_arm) {
        [false, true] if has_neutral => Some((second, a)),
        [true, false] if has_neutral && op.is_commutative() => Some((first, b)),
        _ => None,
    }
}

/// The constant whose extension is `wide`.
fn narrowed(extension: Op, wide: &Constant, width: u32) -> Option<Constant> {
    let extend = if extension == Op::SExt { Int::sext } else { Int::resize };
    let fits = *wide == Constant::POISON || wide.all(|int| extend(&int.resize(width), int.width()) == *int);
    fits.then(|| wide.map(|int| int.resize(width)))
}

/// The variable of an arm pattern that a constant can match by being narrowed, and the extension.
fn extended_variable(arm: &Term) -> Option<(Op, &Term, usize)> {
    match (arm.kind, &arm.operands[..]) {
        (
            Kind::Apply(op @ (Op::ZExt | Op::SExt), flags),
            [inner @ Term { kind: Kind::Variable(variable), .. }],
        ) if flags.is_empty() => Some((op, inner, *variable)),
        _ => None,
    }
}
