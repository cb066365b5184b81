//! Small expressions that share their parts, each with its values on a few inputs.

use std::sync::Arc;

use rand::{Rng, SeedableRng};
use smallvec::SmallVec;

use crate::hash::HashMap;
use crate::ir::evaluate::{Instruction, Value};
use crate::ir::{Flags, Function, Int, Op, Type, ValueId};

pub const WIDTH: u32 = 8;
pub const VARIABLES: usize = 3;
/// The inputs on which every expression keeps its values, and those that then test a likely pair.
pub const SAMPLES: usize = 48;
const FURTHER_SAMPLES: usize = 4000;

pub type Id = usize;

#[derive(Clone)]
pub enum Kind {
    Variable(usize),
    Constant(u128),
    Apply(Instruction, SmallVec<[Id; 3]>),
}

#[derive(Clone)]
pub struct Expression {
    pub kind: Kind,
    pub ty: Type,
    /// The operations under it, each once.
    pub parts: SmallVec<[Id; 3]>,
    pub has_constant: bool,
    pub values: [Option<u16>; SAMPLES],
}

impl Expression {
    pub fn size(&self) -> usize {
        self.parts.len() + usize::from(matches!(self.kind, Kind::Apply(..)))
    }
}

pub struct Pool {
    pub expressions: Vec<Expression>,
    inputs: Vec<[u128; VARIABLES]>,
}

impl Pool {
    pub fn new() -> Self {
        let mut random = rand_pcg::Pcg32::seed_from_u64(0);
        let mut draw = || {
            let mut input = [0; VARIABLES];
            for position in 0..VARIABLES {
                // Shifts need small amounts, and compares need operands that are equal or nearly so.
                input[position] = match random.random_range(0..8) {
                    0..3 => random.random_range(0..WIDTH.into()),
                    3 => (random.random_range(0..2) << (WIDTH - 1)) + random.random_range(254..258),
                    4 => input[random.random_range(0..=position)] + random.random_range(255..258),
                    _ => random.random(),
                } % (1 << WIDTH);
            }
            input
        };
        Self { expressions: Vec::new(), inputs: (0..SAMPLES + FURTHER_SAMPLES).map(|_| draw()).collect() }
    }

    pub fn expression(&self, kind: Kind, ty: Type) -> Expression {
        let operands: &[Id] = if let Kind::Apply(_, operands) = &kind { operands } else { &[] };
        let has_constant =
            matches!(kind, Kind::Constant(_)) || operands.iter().any(|&id| self.expressions[id].has_constant);
        let values = std::array::from_fn(|sample| {
            let kept = |id: Id| self.expressions[id].values[sample].map(u128::from);
            self.evaluate(&kind, sample, kept).map(|bits| bits as u16)
        });
        Expression { parts: self.parts(operands), kind, ty, has_constant, values }
    }

    /// The operations in and under the operands.
    pub fn parts(&self, operands: &[Id]) -> SmallVec<[Id; 3]> {
        let inner = operands.iter().copied().filter(|&id| self.expressions[id].size() > 0);
        let mut parts: SmallVec<[Id; 3]> =
            inner.flat_map(|id| self.expressions[id].parts.iter().copied().chain([id])).collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    fn evaluate(&self, kind: &Kind, sample: usize, operand: impl Fn(Id) -> Value) -> Value {
        match kind {
            Kind::Variable(number) => Some(self.inputs[sample][*number]),
            Kind::Constant(bits) => Some(*bits),
            Kind::Apply(instruction, operands) => {
                instruction.run(&operands.iter().map(|&id| operand(id)).collect::<SmallVec<[Value; 3]>>())
            }
        }
    }

    fn value(&self, expression: &Expression, sample: usize) -> Value {
        self.evaluate(&expression.kind, sample, |id| self.value(&self.expressions[id], sample))
    }

    /// Whether `target` equals `source` on each input on which that is not poison.
    pub fn seems_to_refine(&self, source: &Expression, target: &Expression) -> bool {
        source.ty == target.ty
            && source.values.iter().zip(&target.values).all(|(old, new)| old.is_none() || old == new)
            && (SAMPLES..self.inputs.len()).all(|sample| {
                self.value(source, sample).is_none_or(|bits| self.value(target, sample) == Some(bits))
            })
    }

    /// Whether the variables first appear in their own order. Every other expression is a renaming of such a one.
    pub fn is_named_in_order(&self, kind: &Kind, named: &mut usize) -> bool {
        match kind {
            Kind::Variable(number) => {
                *named += usize::from(*number == *named);
                *number < *named
            }
            Kind::Constant(_) => true,
            Kind::Apply(_, operands) => {
                operands.iter().all(|&id| self.is_named_in_order(&self.expressions[id].kind, named))
            }
        }
    }

    pub fn function(&self, expression: &Expression) -> Function {
        let mut function = Function::new(String::new(), Arc::default());
        let block = function.add_block();
        for _ in 0..VARIABLES {
            let argument = function.add_argument(Type::int(WIDTH));
            function.attributes_mut(argument).noundef = true;
        }
        let mut written: HashMap<Id, ValueId> = HashMap::default();
        let mut write = |function: &mut Function, id: Option<Id>| {
            let Expression { kind, ty, .. } = id.map_or(expression, |id| &self.expressions[id]);
            let leaf = |function: &mut Function, kind: &Kind, ty: Type| match *kind {
                Kind::Variable(number) => Some(function.arguments[number]),
                Kind::Constant(bits) => Some(function.constant(ty, Int::new(ty.width(), bits))),
                Kind::Apply(..) => None,
            };
            let Kind::Apply(instruction, operands) = kind else { return leaf(function, kind, *ty) };
            let operand = |&id: &Id| {
                let Expression { kind, ty, .. } = &self.expressions[id];
                leaf(function, kind, *ty).unwrap_or_else(|| written[&id])
            };
            let operands: Vec<ValueId> = operands.iter().map(operand).collect();
            let value = function.append(block, instruction.op, *ty, instruction.flags, &operands);
            written.extend(id.map(|id| (id, value)));
            Some(value)
        };
        expression.parts.iter().for_each(|&id| _ = write(&mut function, Some(id)));
        let result = Vec::from_iter(write(&mut function, None));
        function.append(block, Op::Return, Type::VOID, Flags::empty(), &result);
        function
    }
}
