//! Type inference for one rule, by unification. The lanes' type and their number are inferred apart.

use super::rule::{Constraint, Guard, Kind, Lanes, Rule, Term, TypeBound, TypeVar};
use crate::ir::{Count, Kinds};

/// Sets of type variables, each led by its lowest.
#[derive(Default)]
struct Sets(Vec<TypeVar>);

impl Sets {
    fn find(&self, mut ty: TypeVar) -> TypeVar {
        while self.0[ty] != ty {
            ty = self.0[ty];
        }
        ty
    }

    /// Returns the leader that stays, and the other.
    fn join(&mut self, a: TypeVar, b: TypeVar) -> (TypeVar, TypeVar) {
        let (a, b) = (self.find(a).min(self.find(b)), self.find(a).max(self.find(b)));
        self.0[b] = a;
        (a, b)
    }
}

#[derive(Default)]
pub struct Inference {
    elements: Sets,
    bounds: Vec<TypeBound>,
    lanes: Sets,
    counts: Vec<Count>,
    pub constraints: Vec<Constraint>,
}

impl Inference {
    pub fn fresh(&mut self, kinds: Kinds) -> TypeVar {
        let ty = self.bounds.len();
        self.elements.0.push(ty);
        self.lanes.0.push(ty);
        self.bounds.push(TypeBound { kinds, width: None });
        self.counts.push(Count::Any);
        ty
    }

    pub fn fixed(&mut self, width: u32) -> TypeVar {
        let ty = self.fresh(Kinds::INT);
        self.bounds[ty].width = Some(width);
        ty
    }

    /// Gives a new type the lanes of another.
    pub fn beside(&mut self, other: TypeVar, new: TypeVar) -> TypeVar {
        self.lanes.join(other, new);
        new
    }

    /// False if the two cannot have one type of lane.
    pub fn unify_elements(&mut self, a: TypeVar, b: TypeVar) -> bool {
        let (a, b) = self.elements.join(a, b);
        let (first, second) = (self.bounds[a], self.bounds[b]);
        self.bounds[a] = TypeBound { kinds: first.kinds & second.kinds, width: first.width.or(second.width) };
        !self.bounds[a].kinds.is_empty() && first.width.zip(second.width).is_none_or(|(a, b)| a == b)
    }

    /// False if the two cannot have as many lanes.
    pub fn unify_counts(&mut self, a: TypeVar, b: TypeVar) -> bool {
        let (a, b) = self.lanes.join(a, b);
        self.bound_count(a, self.counts[b])
    }

    /// False if one says scalar and the other vector.
    pub fn bound_count(&mut self, ty: TypeVar, count: Count) -> bool {
        let known = &mut self.counts[self.lanes.find(ty)];
        if *known == Count::Any {
            *known = count;
        }
        count == Count::Any || known.admits(0) == count.admits(0)
    }

    /// Renumbers the rule's types densely. False if the pattern leaves one of them open.
    pub fn finish(self, rule: &mut Rule) -> bool {
        let is_crossing =
            rule.terms().any(|term| matches!(term.kind, Kind::Apply(op, _) if op.is_crossing()));
        let key = |ty: TypeVar| (self.elements.find(ty), if is_crossing { self.lanes.find(ty) } else { 0 });
        let mut keys: Vec<(TypeVar, TypeVar)> = (0..self.bounds.len()).map(key).collect();
        keys.sort_unstable();
        keys.dedup();
        let number = |ty: TypeVar| keys.partition_point(|&each| each < key(ty));
        rule.types = keys.iter().map(|&(element, _)| self.bounds[element]).collect();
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
                Constraint::SameSize(a, b) => Constraint::SameSize(number(a), number(b)),
                Constraint::EvenBytes(a) => Constraint::EvenBytes(number(a)),
                Constraint::NotBool(a) => Constraint::NotBool(number(a)),
                Constraint::WholeBytes(a) => Constraint::WholeBytes(number(a)),
                Constraint::Address(a) => Constraint::Address(number(a)),
            };
            if !rule.constraints.contains(&constraint) {
                rule.constraints.push(constraint);
            }
        }
        let matched: Vec<(TypeVar, TypeVar)> = rule.pattern.walk().map(|term| keys[term.ty]).collect();
        for &(element, lanes) in keys.iter().filter(|_| is_crossing) {
            let count = match self.counts[lanes] {
                count if matched.iter().any(|each| each.1 == lanes) => count,
                Count::Vector(_) => return false,
                // Arithmetic on widths and offsets, which nothing ties to a vector.
                _ => Count::Scalar,
            };
            rule.lanes.push(Lanes {
                element_of: keys.partition_point(|each| each.0 < element),
                count_of: keys.iter().take_while(|each| each.1 != lanes).count(),
                count,
            });
        }
        let is_matched = |ty: TypeVar| matched.iter().any(|each| each.0 == keys[ty].0);
        (0..keys.len()).all(|ty| {
            rule.types[ty].width.is_some() || is_matched(ty) || rule.width_leader(ty).is_some_and(is_matched)
        })
    }
}

fn renumber(term: &mut Term, number: &impl Fn(TypeVar) -> TypeVar) {
    term.ty = number(term.ty);
    if let Kind::WidthOf(ty) | Kind::LanesOf(ty) = &mut term.kind {
        *ty = number(*ty);
    }
    for operand in &mut term.operands {
        renumber(operand, number);
    }
}
