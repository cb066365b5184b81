//! Adds the result of a matched rule to the graph.

use egg::Id;
use smallvec::SmallVec;

use super::graph::{Children, Graph};
use super::matcher::{Assignment, Bindings};
use super::region::Region;
use super::shapes::Operand;
use crate::ir::{Constant, Flags, Int, Lane, Op, Type};
use crate::rules::{Interpreter, Kind, Operands, Rule, Term, TypeVar};

/// The result, or a part of it that its poison would reach. `None` where that would mix scalars and vectors.
pub fn instantiate(
    graph: &mut Graph,
    region: &Region,
    rule: &Rule,
    term: &Term,
    bindings: &Bindings,
    matched: Id,
) -> Option<Id> {
    let (lanes, defined) = ((!rule.is_crossing()).then_some(graph[matched].ty.lanes), graph[matched].defined);
    Instance { graph, region, bindings, at: Position { lanes, arm: 0, defined } }.class(term)
}

/// Where in the result a term stands.
#[derive(Clone, Copy)]
struct Position {
    /// Of every type, in a lane-wise rule.
    lanes: Option<u32>,
    arm: usize,
    /// The whole result is not poison and this term's poison would reach it, so its flags hold.
    defined: bool,
}

struct Instance<'a> {
    graph: &'a mut Graph,
    region: &'a Region,
    bindings: &'a Bindings,
    at: Position,
}

impl Instance<'_> {
    fn class(&mut self, term: &Term) -> Option<Id> {
        let operand = self.term(term)?;
        self.place(operand, self.ty(term.ty).lanes)
    }

    fn at<T>(&mut self, position: Position, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.at, position);
        let result = work(self);
        self.at = outer;
        result
    }

    fn place(&mut self, operand: Operand, lanes: u32) -> Option<Id> {
        match operand {
            Operand::Class(id) => (self.graph[id].ty.lanes == lanes).then_some(id),
            Operand::Constant(_, Constant::Lanes(stored)) if stored.len() != lanes as usize => None,
            Operand::Constant(ty, constant) => Some(self.graph.constant(ty.with_lanes(lanes), constant)),
        }
    }

    /// Also one with poison lanes.
    fn constant_of<'o>(&'o self, operand: &'o Operand) -> Option<&'o Constant> {
        operand.class().map_or(operand.constant(), |id| self.graph[id].constant.as_ref())
    }

    fn fold(&self, op: Op, ty: Type, operands: &[(Type, Operand)]) -> Option<Constant> {
        let typed = operands.iter().map(|(ty, operand)| Some((*ty, self.constant_of(operand)?)));
        let typed: SmallVec<[(Type, &Constant); 3]> = typed.collect::<Option<_>>()?;
        if op.is_crossing() {
            return Constant::move_lanes(op, ty, &typed, self.region.layout.big_endian);
        }
        let constants: SmallVec<[&Constant; 3]> = typed.into_iter().map(|(_, constant)| constant).collect();
        Constant::fold_choosing(op, Flags::empty(), ty, &constants)
    }
}

impl Interpreter for Instance<'_> {
    type Value = Operand;

    fn ty(&self, ty: TypeVar) -> Type {
        let ty = self.bindings.ty(ty);
        ty.with_lanes(self.at.lanes.unwrap_or(ty.lanes))
    }

    fn variable(&mut self, variable: usize, _: Type) -> Option<Operand> {
        Some(self.bindings.value(variable, self.at.arm).clone())
    }

    fn named(&mut self, variable: usize, term: &Term) -> Option<Operand> {
        self.variable(variable, self.ty(term.ty))
    }

    fn constant(&mut self, ty: Type, constant: Constant) -> Option<Operand> {
        Some(Operand::Constant(ty.element(), constant))
    }

    fn big_endian(&mut self, ty: Type) -> Option<Operand> {
        self.constant(ty, Int::from_bool(self.region.layout.big_endian).into())
    }

    fn as_constant(operand: &Operand) -> Option<&Constant> {
        operand.constant()
    }

    fn phi(&mut self, term: &Term) -> Option<Operand> {
        let count = self.region.arms;
        let arm = |arm: usize| self.at(Position { arm, defined: false, ..self.at }, |this| this.class(term));
        let arms: Children = (0..count).map(arm).collect::<Option<_>>()?;
        Some(Operand::Class(self.graph.add(Op::Phi, self.ty(term.ty), &arms)))
    }

    fn operand(&mut self, user: &Term, position: usize) -> Option<Operand> {
        let (term, at) = (&user.operands[position], self.at);
        match (user.kind, position) {
            // A vector may be chosen by one scalar.
            (Kind::Apply(Op::Select, _), 0) => self.term(term).or_else(|| {
                self.at(Position { lanes: Some(0), ..at }, |this| at.lanes.and_then(|_| this.term(term)))
            }),
            (Kind::Apply(Op::Select, _), _) => {
                self.at(Position { defined: false, ..at }, |this| this.term(term))
            }
            _ => self.term(term),
        }
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, mut operands: Operands<Operand>) -> Option<Operand> {
        if let Some(folded) = self.fold(op, ty, &operands) {
            return self.constant(ty, folded);
        }
        match (op, &mut operands[..]) {
            (Op::Select, [(ty, Operand::Class(condition)), ..]) if !self.graph[*condition].ty.is_vector() => {
                *ty = ty.element()
            }
            // LLVM has no mask that picks a lane that is not there.
            (Op::Shuffle, [(from, _), _, (ty, mask)]) => {
                let lane = |lane: &Lane| match lane.as_int() {
                    Some(pick) if pick.saturating_u32() / 2 < from.lanes => lane.clone(),
                    _ => Lane::Poison,
                };
                let lanes = Constant::from_lanes(self.constant_of(mask)?.stored_lanes().iter().map(lane));
                *mask = Operand::Constant(ty.element(), lanes);
            }
            _ => {}
        }
        let children: Children =
            operands.into_iter().map(|(ty, operand)| self.place(operand, ty.lanes)).collect::<Option<_>>()?;
        let flags = if self.at.defined && op != Op::Select { flags - Flags::NSZ } else { Flags::empty() };
        let class = self.graph.add_promised(op, flags, ty, &children);
        Some(if op == Op::Select { Operand::of(self.graph, class) } else { Operand::Class(class) })
    }
}
