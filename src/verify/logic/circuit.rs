//! A term as a circuit of gates, so that one machine word can try 64 inputs at once.

use super::term::{Node, Term, Terms};
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;
use crate::ir::{Op, Pred};

/// Past this many gates, building the circuit costs more than running it can give.
const MAX_GATES: usize = 400_000;

/// Twice a gate's number, plus one if its output is inverted.
pub type Wire = u32;
const LOW: Wire = 0;
const HIGH: Wire = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gate {
    /// Gate 0, which is always low, or a bit of a variable.
    Input,
    And(Wire, Wire),
    Xor(Wire, Wire),
}

pub struct Input {
    pub variable: Term,
    pub rare: bool,
    /// The gate of the lowest bit. The others follow it.
    pub first_gate: usize,
    pub width: usize,
}

pub struct Circuit {
    pub gates: Vec<Gate>,
    pub inputs: Vec<Input>,
    pub output: Wire,
    /// Equal gates are built once, so two sides that only move the same bits meet without a search.
    known: HashMap<Gate, Wire>,
}

impl Circuit {
    /// `None` if the circuit would be too large.
    pub fn new(terms: &Terms, goal: Term) -> Option<Self> {
        let mut circuit =
            Self { gates: vec![Gate::Input], inputs: Vec::new(), output: LOW, known: HashMap::default() };
        let mut wires: HashMap<Term, Vec<Wire>> = HashMap::default();
        for term in terms.cone(&[goal]) {
            let (node, width) = (terms.node(term), terms.width(&term) as usize);
            let is_quadratic = matches!(node, Node::Binary(op, ..) if *op == Op::Mul || op.is_division());
            if circuit.gates.len() + if is_quadratic { width * width } else { width } > MAX_GATES {
                return None;
            }
            let bits = match *node {
                Node::Constant(ref int) => (0..int.width()).map(|index| Wire::from(int.bit(index))).collect(),
                Node::Variable { rare } => {
                    circuit.inputs.push(Input {
                        variable: term,
                        rare,
                        first_gate: circuit.gates.len(),
                        width,
                    });
                    (0..width).map(|_| circuit.gate(Gate::Input)).collect()
                }
                Node::Binary(op, a, b) => circuit.binary(op, &wires[&a], &wires[&b]),
                Node::Unary(op, a) => circuit.unary(op, &wires[&a]),
                Node::Resize { of, signed } => {
                    let mut bits = wires[&of].clone();
                    bits.resize(width, if signed { sign(&bits) } else { LOW });
                    bits
                }
                Node::Compare(pred, a, b) => vec![circuit.compare(pred, &wires[&a], &wires[&b])],
                Node::Choose(condition, a, b) => circuit.choose(wires[&condition][0], &wires[&a], &wires[&b]),
            };
            wires.insert(term, bits);
        }
        circuit.output = wires[&goal][0];
        Some(circuit)
    }

    fn gate(&mut self, gate: Gate) -> Wire {
        let next = self.gates.len() as Wire * 2;
        let wire = if gate == Gate::Input { next } else { *self.known.entry(gate).or_insert(next) };
        if wire == next {
            self.gates.push(gate);
        }
        wire
    }

    /// For each gate, whether the output depends on it.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.gates.len()];
        live[self.output as usize / 2] = true;
        for (index, gate) in self.gates.iter().enumerate().rev() {
            if let (true, &(Gate::And(a, b) | Gate::Xor(a, b))) = (live[index], gate) {
                (live[a as usize / 2], live[b as usize / 2]) = (true, true);
            }
        }
        live
    }

    fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (a.min(b), a.max(b)) {
            (LOW, _) => LOW,
            (HIGH, other) => other,
            _ if a == b => a,
            _ if a == b ^ 1 => LOW,
            (a, b) => self.gate(Gate::And(a, b)),
        }
    }

    fn or(&mut self, a: Wire, b: Wire) -> Wire {
        self.and(a ^ 1, b ^ 1) ^ 1
    }

    fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        if a <= HIGH || b <= HIGH || a ^ b <= HIGH {
            return a ^ b;
        }
        self.gate(Gate::Xor(a.min(b) & !1, a.max(b) & !1)) ^ ((a ^ b) & 1)
    }

    fn pick(&mut self, condition: Wire, a: Wire, b: Wire) -> Wire {
        match condition {
            HIGH => a,
            LOW => b,
            _ => {
                let difference = self.xor(a, b);
                let change = self.and(condition, difference);
                self.xor(b, change)
            }
        }
    }

    fn choose(&mut self, condition: Wire, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        a.iter().zip(b).map(|(&a, &b)| self.pick(condition, a, b)).collect()
    }

    /// The sum and the carry out. Subtracting, the carry is set if nothing was borrowed.
    fn add(&mut self, a: &[Wire], b: &[Wire], subtract: bool) -> (Vec<Wire>, Wire) {
        let mut carry = Wire::from(subtract);
        let sum = a.iter().zip(b).map(|(&a, &b)| {
            let half = self.xor(a, b ^ Wire::from(subtract));
            let sum = self.xor(half, carry);
            carry = self.pick(half, carry, a);
            sum
        });
        (sum.collect(), carry)
    }

    fn negate_if(&mut self, condition: Wire, a: &[Wire]) -> Vec<Wire> {
        let (negated, _) = self.add(&vec![LOW; a.len()], a, true);
        self.choose(condition, &negated, a)
    }

    fn multiply(&mut self, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        let mut product = vec![LOW; a.len()];
        // A constant with long runs of ones has a sparser negation.
        if b.iter().all(|&bit| bit <= HIGH) {
            let negated = self.negate_if(HIGH, b);
            if negated.iter().sum::<Wire>() < b.iter().sum() {
                let opposite = self.multiply(a, &negated);
                return self.negate_if(HIGH, &opposite);
            }
        }
        for (shift, &bit) in b.iter().enumerate().filter(|&(_, &bit)| bit != LOW) {
            let row: Vec<Wire> = a[..a.len() - shift].iter().map(|&each| self.and(each, bit)).collect();
            let (sum, _) = self.add(&product[shift..], &row, false);
            product[shift..].copy_from_slice(&sum);
        }
        product
    }

    /// The unsigned quotient and remainder.
    fn divide(&mut self, a: &[Wire], b: &[Wire]) -> (Vec<Wire>, Vec<Wire>) {
        let (mut quotient, mut remainder) = (vec![LOW; a.len()], vec![LOW; a.len()]);
        if b.iter().all(|&bit| bit <= HIGH) && b.iter().sum::<Wire>() == 1 {
            let places = b.iter().take_while(|&&bit| bit == LOW).count();
            quotient[..a.len() - places].copy_from_slice(&a[places..]);
            remainder[..places].copy_from_slice(&a[..places]);
            return (quotient, remainder);
        }
        for index in (0..a.len()).rev() {
            // The remainder is made of the dividend's upper bits, so its top bit is still clear.
            remainder.pop();
            remainder.insert(0, a[index]);
            let (reduced, fits) = self.add(&remainder, b, true);
            (quotient[index], remainder) = (fits, self.choose(fits, &reduced, &remainder));
        }
        (quotient, remainder)
    }

    fn shift(&mut self, op: Op, a: &[Wire], amount: &[Wire]) -> Vec<Wire> {
        let fill = if op == Op::AShr { sign(a) } else { LOW };
        let (mut bits, mut too_far) = (a.to_vec(), LOW);
        for (power, &bit) in amount.iter().enumerate() {
            let Some(step) = 1usize.checked_shl(power as u32).filter(|&step| step < a.len()) else {
                too_far = self.or(too_far, bit);
                continue;
            };
            let source = |index: usize| if op == Op::Shl { index.wrapping_sub(step) } else { index + step };
            let moved: Vec<Wire> =
                (0..a.len()).map(|index| *bits.get(source(index)).unwrap_or(&fill)).collect();
            bits = self.choose(bit, &moved, &bits);
        }
        self.choose(too_far, &vec![fill; a.len()], &bits)
    }

    fn binary(&mut self, op: Op, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        let mut bitwise = |gate: fn(&mut Self, Wire, Wire) -> Wire| {
            a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
        };
        match op {
            Op::And => bitwise(Self::and),
            Op::Or => bitwise(Self::or),
            Op::Xor => bitwise(Self::xor),
            Op::Add | Op::Sub => self.add(a, b, op == Op::Sub).0,
            Op::Mul => self.multiply(a, b),
            Op::UDiv => self.divide(a, b).0,
            Op::URem => self.divide(a, b).1,
            Op::SDiv | Op::SRem => {
                let (dividend, divisor) = (self.negate_if(sign(a), a), self.negate_if(sign(b), b));
                let (quotient, remainder) = self.divide(&dividend, &divisor);
                let signs_differ = self.xor(sign(a), sign(b));
                match op {
                    Op::SDiv => self.negate_if(signs_differ, &quotient),
                    _ => self.negate_if(sign(a), &remainder),
                }
            }
            _ => self.shift(op, a, b),
        }
    }

    fn count(&mut self, bits: &[Wire]) -> Vec<Wire> {
        let mut total = vec![LOW; bits.len().ilog2() as usize + 1];
        for &bit in bits {
            let mut carry = bit;
            for digit in &mut total {
                (*digit, carry) = (self.xor(*digit, carry), self.and(*digit, carry));
            }
        }
        total.resize(bits.len(), LOW);
        total
    }

    fn unary(&mut self, op: Op, a: &[Wire]) -> Vec<Wire> {
        let reversed: Vec<Wire> = a.iter().rev().copied().collect();
        match op {
            Op::BitReverse => reversed,
            Op::Bswap => a.chunks(8).rev().flatten().copied().collect(),
            Op::Ctpop => self.count(a),
            _ => {
                let mut all_clear = HIGH;
                let run = (if op == Op::Ctlz { &reversed } else { a }).iter().map(|&bit| {
                    all_clear = self.and(all_clear, bit ^ 1);
                    all_clear
                });
                let run: Vec<Wire> = run.collect();
                self.count(&run)
            }
        }
    }

    fn compare(&mut self, pred: Pred, a: &[Wire], b: &[Wire]) -> Wire {
        let mut holds = Wire::from(pred == Pred::Eq);
        for (index, (&left, &right)) in a.iter().zip(b).enumerate() {
            let differs = self.xor(left, right);
            holds = match pred {
                Pred::Eq => self.and(holds, differs ^ 1),
                Pred::Slt if index == a.len() - 1 => self.pick(differs, left, holds),
                _ => self.pick(differs, right, holds),
            };
        }
        holds
    }
}

fn sign(bits: &[Wire]) -> Wire {
    bits[bits.len() - 1]
}
