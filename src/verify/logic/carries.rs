//! Restates overflow checks as compares.
//!
//! `ir::semantics` says that a sum overflows if it differs from the sum of wider numbers. That is easy to
//! trust, but the solver then has to find out bit by bit how two adders are related.

use super::term::{Node, Term, Terms, interpret};
use crate::hash::HashMap;
use crate::ir::semantics::{Algebra, Concrete};
use crate::ir::{Int, Op, Pred};

impl Terms {
    /// A term with the same value for all inputs.
    pub fn without_wide_sums(&mut self, root: Term) -> Term {
        let mut done: HashMap<Term, Term> = HashMap::default();
        for term in self.cone(&[root]) {
            let (node, width) = (self.node(term).clone(), self.width(&term));
            let rebuilt = match node {
                Node::Variable { .. } => term,
                _ => interpret(self, &node, width, |each| done[&each], |a| a, |a| a),
            };
            done.insert(term, self.fits(rebuilt).unwrap_or(rebuilt));
        }
        done[&root]
    }

    /// The plain form of "this wide sum survives truncation", if `check` says that.
    fn fits(&mut self, check: Term) -> Option<Term> {
        let &Node::Compare(Pred::Eq, sum, restored) = self.node(check) else { return None };
        let &Node::Resize { of: narrow, signed } = self.node(restored) else { return None };
        let (&Node::Resize { of, .. }, &Node::Binary(op, a, b)) = (self.node(narrow), self.node(sum)) else {
            return None;
        };
        let width = self.width(&narrow);
        if of != sum || width >= self.width(&sum) || !matches!(op, Op::Add | Op::Sub) {
            return None;
        }
        let less = if signed { Pred::Slt } else { Pred::Ult };
        // An address is unsigned, and its offset signed.
        let orders = [(a, b, signed), (a, b, true), (b, a, true)];
        let (a, b, is_b_signed) =
            orders[..if op == Op::Add { 3 } else { 1 }].iter().find_map(|&(a, b, is_signed)| {
                Some((self.extended(a, width, signed)?, self.extended(b, width, is_signed)?, is_signed))
            })?;
        let (result, zero) = (self.binary(op, &a, &b), self.constant(Int::zero(width)));
        let fell = self.compare(less, &result, &a);
        Some(match (op, is_b_signed) {
            (Op::Add, false) => self.not(&fell),
            (_, false) => self.compare(Pred::Uge, &a, &b),
            _ => {
                let should_fall = self.compare(if op == Op::Add { Pred::Slt } else { Pred::Sgt }, &b, &zero);
                self.compare(Pred::Eq, &fell, &should_fall)
            }
        })
    }

    /// What `wide` is the extension of.
    fn extended(&mut self, wide: Term, width: u32, is_signed: bool) -> Option<Term> {
        match self.node(wide) {
            &Node::Resize { of, signed } if signed == is_signed && self.width(&of) == width => Some(of),
            Node::Constant(int) if Concrete.resize(&int.resize(width), int.width(), is_signed) == *int => {
                Some(self.constant(int.resize(width)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify::logic::{Answer, Effort, simulate};

    #[test]
    fn every_form_keeps_its_value() {
        let mut rewritten = 0;
        for (width, extra, op, signs) in (1..=4).flat_map(|width| {
            (0..32)
                .map(move |each| (width, 1 + each % 2, [Op::Add, Op::Sub][each as usize / 2 % 2], each / 4))
        }) {
            let mut terms = Terms::default();
            let constants: Vec<Term> =
                (0..1 << width).map(|value| terms.constant(Int::new(width, value))).collect();
            let [x, y] = [(); 2].map(|()| terms.variable(width));
            for (a, b) in
                constants.iter().flat_map(|&each| [(x, each), (each, y)]).chain([(x, y), (y, x), (x, x)])
            {
                let [a, b] =
                    [(a, 1), (b, 2)].map(|(term, bit)| terms.resize(&term, width + extra, signs & bit != 0));
                let sum = terms.binary(op, &a, &b);
                let narrow = terms.resize(&sum, width, false);
                let restored = terms.resize(&narrow, width + extra, signs & 4 != 0);
                let check = terms.differ(sum, restored);
                let plain = terms.without_wide_sums(check);
                rewritten += usize::from(plain != check);
                let wrong = terms.differ(check, plain);
                let answer = simulate(&terms, wrong, Effort { exhaustive: 10_000, sampled: 0 });
                assert!(matches!(answer, Answer::Impossible), "{op} at {width} bits, signs {signs}");
            }
        }
        assert!(rewritten > 100);
    }
}
