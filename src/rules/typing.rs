//! Type inference for one rule, by unification.

use super::rule::{Constraint, Guard, Kind, Rule, Term, TypeBound, TypeVar};
use crate::ir::Kinds;

#[derive(Default)]
pub struct Inference {
    parents: Vec<TypeVar>,
    bounds: Vec<TypeBound>,
    pub constraints: Vec<Constraint>,
}

impl Inference {
    pub fn fresh(&mut self, kinds: Kinds) -> TypeVar {
        self.parents.push(self.parents.len());
        self.bounds.push(TypeBound { kinds, width: None });
        self.parents.len() - 1
    }

    pub fn fixed(&mut self, width: u32) -> TypeVar {
        let ty = self.fresh(Kinds::INT);
        self.bounds[ty].width = Some(width);
        ty
    }

    fn find(&self, mut ty: TypeVar) -> TypeVar {
        while self.parents[ty] != ty {
            ty = self.parents[ty];
        }
        ty
    }

    /// False if the two cannot be one type.
    pub fn unify(&mut self, a: TypeVar, b: TypeVar) -> bool {
        let (a, b) = (self.find(a).min(self.find(b)), self.find(a).max(self.find(b)));
        let (first, second) = (self.bounds[a], self.bounds[b]);
        self.parents[b] = a;
        self.bounds[a] = TypeBound { kinds: first.kinds & second.kinds, width: first.width.or(second.width) };
        !self.bounds[a].kinds.is_empty() && first.width.zip(second.width).is_none_or(|(a, b)| a == b)
    }

    /// Renumbers the rule's types densely. False if the pattern leaves one of them open.
    pub fn finish(self, rule: &mut Rule) -> bool {
        let roots: Vec<TypeVar> = (0..self.parents.len()).filter(|&ty| self.parents[ty] == ty).collect();
        let number = |ty: TypeVar| roots.partition_point(|&root| root < self.find(ty));
        rule.types = roots.iter().map(|&root| self.bounds[root]).collect();
        renumber(&mut rule.pattern, &number);
        renumber(&mut rule.result, &number);
        for variable in &mut rule.variables {
            variable.ty = number(variable.ty);
        }
        for guard in &mut rule.guards {
            match guard {
                Guard::Holds(term) | Guard::Safe(term) | Guard::Defined(term) => renumber(term, &number),
                Guard::Implies(premise, _, conclusion) => {
                    renumber(premise, &number);
                    renumber(conclusion, &number);
                }
                Guard::MayResize(from, to) => (*from, *to) = (number(*from), number(*to)),
                Guard::IsConstant(..) | Guard::OneUse(_) => {}
            }
        }
        for &constraint in &self.constraints {
            let constraint = match constraint {
                Constraint::Narrower(a, b) => Constraint::Narrower(number(a), number(b)),
                Constraint::SameWidth(a, b) => Constraint::SameWidth(number(a), number(b)),
                Constraint::HoldsWidthOf(a, b) => Constraint::HoldsWidthOf(number(a), number(b)),
                Constraint::EvenBytes(a) => Constraint::EvenBytes(number(a)),
                Constraint::NotBool(a) => Constraint::NotBool(number(a)),
            };
            if !rule.constraints.contains(&constraint) {
                rule.constraints.push(constraint);
            }
        }
        let matched = |ty: TypeVar| rule.pattern.walk().any(|term| term.ty == ty);
        let is_index = |ty: TypeVar| {
            rule.constraints.iter().any(|each| matches!(*each, Constraint::SameWidth(pointer, index) if index == ty && matched(pointer)))
        };
        (0..rule.types.len()).all(|ty| rule.types[ty].width.is_some() || matched(ty) || is_index(ty))
    }
}

fn renumber(term: &mut Term, number: &impl Fn(TypeVar) -> TypeVar) {
    term.ty = number(term.ty);
    if let Kind::WidthOf(ty) = &mut term.kind {
        *ty = number(*ty);
    }
    for operand in &mut term.operands {
        renumber(operand, number);
    }
}
