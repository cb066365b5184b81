//! Hash-consed bit-vector terms. A boolean is a term of one bit.

use smallvec::{SmallVec, smallvec};

use crate::hash::{HashMap, HashSet};
use crate::ir::semantics::{Algebra, Concrete, Object, Word, float_text};
use crate::ir::{Int, Op, Pred, Type};

/// Operands have smaller numbers than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub(super) u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(Int),
    /// A rare variable is a flag such as "is poison", which searches mostly leave clear.
    Variable {
        rare: bool,
    },
    Binary(Op, Term, Term),
    Unary(Op, Term),
    Resize {
        of: Term,
        signed: bool,
    },
    /// `Eq`, `Ult` or `Slt`.
    Compare(Pred, Term, Term),
    Choose(Term, Term, Term),
}

impl Node {
    pub(super) fn operands(&self) -> SmallVec<[Term; 3]> {
        match *self {
            Self::Constant(_) | Self::Variable { .. } => smallvec![],
            Self::Unary(_, a) | Self::Resize { of: a, .. } => smallvec![a],
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => smallvec![a, b],
            Self::Choose(condition, a, b) => smallvec![condition, a, b],
        }
    }
}

/// Values for variables. One that is left out is zero.
pub type Model = HashMap<Term, Int>;

/// The arguments and the result of one use of an unknown function.
type Application = (Vec<Term>, Term);

pub struct Terms {
    nodes: Vec<(Node, u32)>,
    known: HashMap<(Node, u32), Term>,
    applications: HashMap<String, Vec<Application>>,
    /// Whether `function_of` does anything. It takes a term for each pair of copies, which suits only small formulas.
    pub ties_copies: bool,
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Self {
            nodes: Vec::new(),
            known: HashMap::default(),
            applications: HashMap::default(),
            ties_copies: false,
        };
        for value in [false, true] {
            terms.constant(Int::from_bool(value));
        }
        terms
    }
}

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize].0
    }

    fn intern(&mut self, node: Node, width: u32) -> Term {
        *self.known.entry((node, width)).or_insert_with_key(|key| {
            self.nodes.push(key.clone());
            Term(self.nodes.len() as u32 - 1)
        })
    }

    fn add_variable(&mut self, width: u32, rare: bool) -> Term {
        self.nodes.push((Node::Variable { rare }, width));
        Term(self.nodes.len() as u32 - 1)
    }

    pub fn variable(&mut self, width: u32) -> Term {
        self.add_variable(width, false)
    }

    pub fn rare_flag(&mut self) -> Term {
        self.add_variable(1, true)
    }

    pub fn as_int(&self, term: Term) -> Option<&Int> {
        match self.node(term) {
            Node::Constant(int) => Some(int),
            _ => None,
        }
    }

    pub fn any(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::FALSE, |any, each| self.or(&any, &each))
    }

    /// `a` and not `b`.
    pub fn unless(&mut self, a: Term, b: Term) -> Term {
        let not_b = self.not(&b);
        self.and(&a, &not_b)
    }

    pub fn differ(&mut self, a: Term, b: Term) -> Term {
        self.compare(Pred::Ne, &a, &b)
    }

    /// An unknown function of `arguments`: a new variable, unless an earlier use had equal arguments.
    pub fn unknown(&mut self, function: &str, arguments: &[Term], width: u32) -> Term {
        self.application(function, arguments, width, |terms| terms.variable(width))
    }

    /// The result of an earlier use of the function where the arguments are equal, and else that of `fresh`.
    fn application(
        &mut self,
        function: &str,
        arguments: &[Term],
        width: u32,
        fresh: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let widths: Vec<u32> = arguments.iter().map(|argument| self.width(argument)).collect();
        let name = format!("{function}{widths:?}{width}");
        let mut earlier = self.applications.remove(&name).unwrap_or_default();
        let result = earlier.iter().find(|(old, _)| old == arguments).map(|&(_, result)| result);
        let result = result.unwrap_or_else(|| {
            let mut result = fresh(self);
            for (old, old_result) in &earlier {
                let differences: Vec<Term> =
                    old.iter().zip(arguments).map(|(&a, &b)| self.differ(a, b)).collect();
                let differs = self.any(differences);
                result = self.choose(&differs, &result, old_result);
            }
            earlier.push((arguments.to_vec(), result));
            result
        });
        self.applications.insert(name, earlier);
        result
    }

    /// Makes any two addresses an allocation, which never wraps nor fills over half of the address space.
    pub fn object(&mut self, start: Term, end: Term) -> Object<Term> {
        let (size, zero) = (self.binary(Op::Sub, &end, &start), self.constant(Int::zero(self.width(&start))));
        let (wraps, huge) = (self.compare(Pred::Ult, &end, &start), self.compare(Pred::Slt, &size, &zero));
        let impossible = self.or(&wraps, &huge);
        Object { start, end: self.choose(&impossible, &start, &end) }
    }

    /// An integer or a pointer about which nothing is known.
    pub fn any_word(&mut self, width: u32, is_pointer: bool, poison: Term) -> Word<Self> {
        let bits = self.variable(width);
        let object = is_pointer.then(|| {
            let (start, end) = (self.variable(width), self.variable(width));
            self.object(start, end)
        });
        Word { bits, poison, object }
    }

    /// Whether two words differ in bits or provenance. Poison is not looked at.
    pub fn words_differ(&mut self, a: &Word<Self>, b: &Word<Self>) -> Term {
        let mut differences = vec![self.differ(a.bits, b.bits)];
        if let Some((a, b)) = a.object.as_ref().zip(b.object.as_ref()) {
            differences.extend([self.differ(a.start, b.start), self.differ(a.end, b.end)]);
        }
        self.any(differences)
    }

    /// Whether `new` fails to refine `old`.
    pub fn fails_to_refine(&mut self, old: &Word<Self>, new: &Word<Self>) -> Term {
        let differs = self.words_differ(old, new);
        let (more_poison, wrong_value) =
            (self.unless(new.poison, old.poison), self.unless(differs, old.poison));
        self.or(&more_poison, &wrong_value)
    }

    /// What `roots` depend on, themselves included, operands first.
    pub(super) fn cone(&self, roots: &[Term]) -> Vec<Term> {
        let (mut seen, mut pending) = (HashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                pending.extend(self.node(term).operands());
            }
        }
        let mut cone: Vec<Term> = seen.into_iter().collect();
        cone.sort_unstable();
        cone
    }

    pub fn variables(&self, roots: &[Term]) -> Vec<Term> {
        let mut cone = self.cone(roots);
        cone.retain(|&term| self.is_variable(term));
        cone
    }

    /// `root` with the variables replaced that `replacements` names.
    pub fn substitute(&mut self, root: Term, replacements: &HashMap<Term, Term>) -> Term {
        let changed = self.rebuild(&[root], |_, old, new| *replacements.get(&old).unwrap_or(&new));
        *changed.get(&root).unwrap_or(&root)
    }

    /// Rebuilds the cone of `roots` from the leaves up, and gives the terms that changed. `revise` gets
    /// each term as it was and as it is on its new operands, and says what its users are to read.
    pub(super) fn rebuild(
        &mut self,
        roots: &[Term],
        mut revise: impl FnMut(&mut Self, Term, Term) -> Term,
    ) -> HashMap<Term, Term> {
        let mut changed = HashMap::default();
        for term in self.cone(roots) {
            let (node, width) = self.nodes[term.0 as usize].clone();
            let rebuilt = match node.operands().iter().any(|operand| changed.contains_key(operand)) {
                true => {
                    interpret(self, &node, width, |each| *changed.get(&each).unwrap_or(&each), |a| a, |a| a)
                }
                false => term,
            };
            let revised = revise(self, term, rebuilt);
            if revised != term {
                changed.insert(term, revised);
            }
        }
        changed
    }

    /// Forgets the terms made since `count` was read. None of them may be a use of an unknown function.
    pub(super) fn truncate(&mut self, count: usize) {
        for key in self.nodes.drain(count..) {
            self.known.remove(&key);
        }
    }

    /// The terms of one bit that `goal` is the conjunction of, each with the value that it must have.
    pub(super) fn literals(&self, goal: Term) -> Vec<(Term, bool)> {
        let (mut literals, mut seen, mut pending) = (Vec::new(), HashSet::default(), vec![(goal, true)]);
        while let Some((term, wanted)) = pending.pop() {
            match (self.node(term), wanted) {
                _ if !seen.insert((term, wanted)) => {}
                (&Node::Binary(Op::And, a, b), true) | (&Node::Binary(Op::Or, a, b), false) => {
                    pending.extend([(b, wanted), (a, wanted)]);
                }
                (&Node::Binary(Op::Xor, a, Term::TRUE), _) => pending.push((a, !wanted)),
                _ => literals.push((term, wanted)),
            }
        }
        literals
    }

    pub fn conjunction(&mut self, literals: impl IntoIterator<Item = (Term, bool)>) -> Term {
        literals.into_iter().fold(Term::TRUE, |all, (term, wanted)| match wanted {
            true => self.and(&all, &term),
            false => self.unless(all, term),
        })
    }

    pub(super) fn is_variable(&self, term: Term) -> bool {
        matches!(self.node(term), Node::Variable { .. })
    }

    /// Whether `term` multiplies, divides or shifts by something that is not a constant.
    pub(super) fn is_nonlinear(&self, term: Term) -> bool {
        match *self.node(term) {
            Node::Binary(op, _, by) if !op.is_bitwise() && !matches!(op, Op::Add | Op::Sub) => {
                self.as_int(by).is_none()
            }
            _ => false,
        }
    }

    /// The values of `roots` and of all that they depend on.
    pub fn evaluate(&self, roots: &[Term], model: &Model) -> Model {
        let mut values = Model::default();
        for term in self.cone(roots) {
            let (node, width) = &self.nodes[term.0 as usize];
            let value = model.get(&term).cloned().unwrap_or_else(|| {
                interpret(
                    &mut Concrete,
                    node,
                    *width,
                    |each| values[&each].clone(),
                    Int::from_bool,
                    |a| a.is_one(),
                )
            });
            values.insert(term, value);
        }
        values
    }

    pub fn value(&self, term: Term, model: &Model) -> Int {
        self.evaluate(&[term], model)[&term].clone()
    }

    /// A word under a model, for people to read.
    pub fn show(&self, word: &Word<Self>, ty: Type, model: &Model) -> String {
        let address = |term: Term| self.value(term, model).resize(self.width(&term) + 1);
        match &word.object {
            _ if self.value(word.poison, model).is_one() => "poison".to_owned(),
            Some(Object { start, end }) => {
                format!("{} in object {}..{}", address(word.bits), address(*start), address(*end))
            }
            None if let Some(format) = ty.format() => float_text(format, &self.value(word.bits, model)),
            None => self.value(word.bits, model).to_string(),
        }
    }

    /// The `x` of `not x`.
    fn negated(&self, term: Term) -> Option<Term> {
        match *self.node(term) {
            Node::Binary(Op::Xor, of, Term::TRUE) => Some(of),
            _ => None,
        }
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        self.negated(a) == Some(b) || self.negated(b) == Some(a)
    }

    /// `(r and c) or (r and not c)` is `r`: the condition of the block where two branches meet.
    fn rejoined(&self, a: Term, b: Term) -> Option<Term> {
        let (&Node::Binary(Op::And, p, q), &Node::Binary(Op::And, r, s)) = (self.node(a), self.node(b))
        else {
            return None;
        };
        let pairings = [(p, q, r, s), (p, q, s, r), (q, p, r, s), (q, p, s, r)];
        pairings
            .into_iter()
            .find(|&(p, q, r, s)| p == r && self.are_opposite(q, s))
            .map(|(common, ..)| common)
    }

    /// `term`, without operations that only change bits outside the mask. So `x` and `-x` share their magnitude.
    fn under_mask(&self, term: Term, mask: &Int) -> Term {
        let Node::Binary(op, a, b) = *self.node(term) else { return term };
        match (op, self.as_int(b)) {
            (Op::Xor | Op::Or, Some(bits)) if bits.and(mask).is_zero() => self.under_mask(a, mask),
            (Op::And, Some(kept)) if kept.and(mask) == *mask => self.under_mask(a, mask),
            _ => term,
        }
    }

    fn simplify_binary(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let right = self.as_int(b);
        let (zero, one, ones) = (
            right.is_some_and(Int::is_zero),
            right.is_some_and(Int::is_one),
            right.is_some_and(Int::is_ones),
        );
        let power = right.filter(|int| int.count_ones() == 1 && !one).cloned();
        match op {
            Op::Mul | Op::UDiv | Op::URem if let Some(power) = power => {
                let (op, operand) = match op {
                    Op::URem => (Op::And, power.sub(&Int::new(power.width(), 1))),
                    Op::Mul => (Op::Shl, Int::new(power.width(), power.trailing_zeros().into())),
                    _ => (Op::LShr, Int::new(power.width(), power.trailing_zeros().into())),
                };
                let operand = self.constant(operand);
                Some(self.binary(op, &a, &operand))
            }
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr if zero => Some(a),
            Op::Mul | Op::And if zero => Some(b),
            Op::Mul | Op::UDiv if one => Some(a),
            Op::And if ones || a == b => Some(a),
            Op::And
                if let Some(inner) =
                    right.map(|mask| self.under_mask(a, mask)).filter(|&inner| inner != a) =>
            {
                Some(self.binary(op, &inner, &b))
            }
            Op::Or if ones || a == b => Some(b),
            Op::Sub | Op::Xor if a == b => Some(self.constant(Int::zero(self.width(&a)))),
            Op::Xor if b == Term::TRUE => self.negated(a),
            Op::And if self.are_opposite(a, b) => Some(Term::FALSE),
            Op::Or if self.are_opposite(a, b) => Some(Term::TRUE),
            Op::Or => self.rejoined(a, b),
            _ => None,
        }
    }

    /// `a == value` as a test of `a`'s one varying operand, where the operation can be undone.
    fn solve_for_operand(&mut self, a: Term, value: &Int) -> Option<Term> {
        let (operand, value) = match *self.node(a) {
            Node::Binary(op, x, y) => match (op, self.as_int(x), self.as_int(y)) {
                (Op::Add, _, Some(addend)) => (x, value.sub(addend)),
                (Op::Sub, _, Some(subtrahend)) => (x, value.add(subtrahend)),
                (Op::Sub, Some(minuend), _) => (y, minuend.sub(value)),
                (Op::Xor, _, Some(mask)) => (x, value.xor(mask)),
                _ => return None,
            },
            Node::Resize { of, signed } if self.width(&of) < value.width() => {
                let narrow = value.resize(self.width(&of));
                if Concrete.resize(&narrow, value.width(), signed) != *value {
                    return Some(Term::FALSE);
                }
                (of, narrow)
            }
            _ => return None,
        };
        let value = self.constant(value);
        Some(self.compare(Pred::Eq, &operand, &value))
    }

    /// Constants last, and otherwise by age.
    fn ordered(&self, a: Term, b: Term) -> (Term, Term) {
        let rank = |term: Term| (self.as_int(term).is_some(), term);
        if rank(a) <= rank(b) { (a, b) } else { (b, a) }
    }
}

/// One node in any algebra, given its operands there. A variable is zero.
pub(super) fn interpret<A: Algebra>(
    algebra: &mut A,
    node: &Node,
    width: u32,
    operand: impl Fn(Term) -> A::Bits,
    to_bits: fn(A::Bool) -> A::Bits,
    to_bool: fn(A::Bits) -> A::Bool,
) -> A::Bits {
    match *node {
        Node::Constant(ref int) => algebra.constant(int.clone()),
        Node::Variable { .. } => algebra.constant(Int::zero(width)),
        Node::Binary(op, a, b) => algebra.binary(op, &operand(a), &operand(b)),
        Node::Unary(op, a) => algebra.unary(op, &operand(a)),
        Node::Resize { of, signed } => algebra.resize(&operand(of), width, signed),
        Node::Compare(pred, a, b) => to_bits(algebra.compare(pred, &operand(a), &operand(b))),
        Node::Choose(condition, a, b) => {
            algebra.choose(&to_bool(operand(condition)), &operand(a), &operand(b))
        }
    }
}

impl Algebra for Terms {
    type Bits = Term;
    type Bool = Term;

    fn constant(&mut self, value: Int) -> Term {
        let width = value.width();
        self.intern(Node::Constant(value), width)
    }

    fn width(&self, bits: &Term) -> u32 {
        self.nodes[bits.0 as usize].1
    }

    fn binary(&mut self, op: Op, &a: &Term, &b: &Term) -> Term {
        debug_assert_eq!(self.width(&a), self.width(&b));
        if let Some((a, b)) = self.as_int(a).zip(self.as_int(b)) {
            return self.constant(Concrete.binary(op, a, b));
        }
        let (a, b) = if op.is_commutative() { self.ordered(a, b) } else { (a, b) };
        self.simplify_binary(op, a, b).unwrap_or_else(|| self.intern(Node::Binary(op, a, b), self.width(&a)))
    }

    fn unary(&mut self, op: Op, &a: &Term) -> Term {
        match self.as_int(a) {
            Some(int) => self.constant(Concrete.unary(op, int)),
            None => self.intern(Node::Unary(op, a), self.width(&a)),
        }
    }

    fn resize(&mut self, &a: &Term, width: u32, signed: bool) -> Term {
        let from = self.width(&a);
        match *self.node(a) {
            _ if from == width => a,
            Node::Constant(ref int) => self.constant(Concrete.resize(int, width, signed)),
            Node::Resize { of, .. } if width < from && self.width(&of) == width => of,
            _ => self.intern(Node::Resize { of: a, signed: signed && width > from }, width),
        }
    }

    fn compare(&mut self, pred: Pred, &a: &Term, &b: &Term) -> Term {
        debug_assert_eq!(self.width(&a), self.width(&b));
        if let Some((a, b)) = self.as_int(a).zip(self.as_int(b)) {
            return self.truth(Concrete.compare(pred, a, b));
        }
        match pred {
            Pred::Ne if self.width(&a) == 1 => self.binary(Op::Xor, &a, &b),
            Pred::Eq if self.width(&a) == 1 => {
                let (a, b) = self.ordered(a, b);
                let flipped = self.not(&b);
                self.binary(Op::Xor, &a, &flipped)
            }
            Pred::Eq | Pred::Ult | Pred::Slt if a == b => self.truth(pred == Pred::Eq),
            Pred::Eq => {
                let (a, b) = self.ordered(a, b);
                let solved = self.as_int(b).cloned().and_then(|value| self.solve_for_operand(a, &value));
                solved.unwrap_or_else(|| self.intern(Node::Compare(pred, a, b), 1))
            }
            Pred::Ult | Pred::Slt => self.intern(Node::Compare(pred, a, b), 1),
            Pred::Ugt | Pred::Sgt => self.compare(pred.swapped(), &b, &a),
            _ => {
                let inverse = self.compare(pred.inverse(), &a, &b);
                self.not(&inverse)
            }
        }
    }

    fn choose(&mut self, &condition: &Term, &a: &Term, &b: &Term) -> Term {
        match (condition, a, b) {
            (Term::TRUE, ..) => a,
            (Term::FALSE, ..) => b,
            _ if a == b => a,
            (_, _, Term::FALSE) => self.and(&condition, &a),
            (_, Term::TRUE, _) => self.or(&condition, &b),
            _ => match self.negated(condition) {
                Some(opposite) => self.choose(&opposite, &b, &a),
                None => self.intern(Node::Choose(condition, a, b), self.width(&a)),
            },
        }
    }

    fn truth(&mut self, value: bool) -> Term {
        if value { Term::TRUE } else { Term::FALSE }
    }

    fn not(&mut self, a: &Term) -> Term {
        self.binary(Op::Xor, a, &Term::TRUE)
    }

    fn and(&mut self, a: &Term, b: &Term) -> Term {
        self.binary(Op::And, a, b)
    }

    fn or(&mut self, a: &Term, b: &Term) -> Term {
        self.binary(Op::Or, a, b)
    }

    fn function_of(&mut self, name: &str, inputs: &[&Term], output: Term) -> Term {
        if !self.ties_copies || self.as_int(output).is_some() {
            return output;
        }
        self.application(
            name,
            &inputs.iter().map(|&&input| input).collect::<Vec<_>>(),
            self.width(&output),
            |_| output,
        )
    }

    fn object_at(&mut self, &address: &Term) -> Object<Term> {
        let [start, end] =
            ["start", "end"].map(|bound| self.unknown(bound, &[address], self.width(&address)));
        self.object(start, end)
    }
}
