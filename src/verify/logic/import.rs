//! Copies terms from one store to another.

use super::term::{Node, Term, Terms, interpret};
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;

impl Terms {
    /// `root` of `other` in this store, over new variables. `copies` holds what earlier calls copied.
    pub fn import(&mut self, other: &Self, root: Term, copies: &mut HashMap<Term, Term>) -> Term {
        let mut pending = vec![root];
        while let Some(&term) = pending.last() {
            let (node, width) = (other.node(term), other.width(&term));
            if copies.contains_key(&term) {
                pending.pop();
            } else if let Some(missing) = node.operands().into_iter().find(|each| !copies.contains_key(each))
            {
                pending.push(missing);
            } else {
                let copy = match node {
                    Node::Variable { rare: true } => self.rare_flag(),
                    Node::Variable { rare: false } => self.variable(width),
                    _ => interpret(self, node, width, |each| copies[&each], |a| a, |a| a),
                };
                copies.insert(term, copy);
            }
        }
        copies[&root]
    }
}
