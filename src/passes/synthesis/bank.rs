//! The forms that can be built from the values in reach, one for each behaviour on the samples.

use std::borrow::Cow;
use std::hash::BuildHasher;

use smallvec::SmallVec;

use super::problem::{ItemSet, Problem};
use super::samples::Sample;
use crate::egraph::CostModel;
use crate::egraph::extract::cost_of;
use crate::egraph::region::ItemId;
use crate::hash::HashMap;
use crate::ir::evaluate::{Instruction, Value, mask};
use crate::ir::semantics::float_bits;
use crate::ir::{Expression, Flags, FloatOp, Int, Node, Op, Pred, Type};

/// Constants of each type that inner instructions try. The last instruction's is solved for.
const MAX_CONSTANTS: usize = 12;

pub type FormId = usize;

pub struct Form {
    /// Its operands are forms.
    pub node: Node,
    pub ty: Type,
    /// On each sample.
    pub values: Vec<Value>,
    /// The cost of its new instructions.
    added: u32,
    keeps: ItemSet,
}

impl Form {
    pub fn is_constant(&self) -> bool {
        self.node.constant().is_some()
    }

    pub fn keeps(&self, item: ItemId) -> bool {
        self.keeps >> item & 1 == 1
    }
}

pub struct Bank<'a> {
    problem: &'a Problem<'a>,
    model: &'a dyn CostModel,
    samples: &'a [Sample],
    pub forms: Vec<Form>,
    /// The least cost of each behaviour, by its digest.
    cheapest: HashMap<u64, u32>,
}

impl<'a> Bank<'a> {
    pub fn new(problem: &'a Problem, model: &'a dyn CostModel, samples: &'a [Sample]) -> Self {
        Self { problem, model, samples, forms: Vec::new(), cheapest: HashMap::default() }
    }

    fn push(&mut self, form: Form) -> FormId {
        self.forms.push(form);
        self.forms.len() - 1
    }

    pub fn item(&mut self, id: ItemId) -> FormId {
        let (ty, keeps) = (self.problem.region.items[id].ty, self.problem.cones[id]);
        let values = self.samples.iter().map(|sample| sample.0[id]).collect();
        self.push(Form { node: Node::Input(ty, id), ty, values, added: 0, keeps })
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> FormId {
        let node = Node::Constant(ty, Int::new(ty.width(), bits).into());
        self.push(Form { node, ty, values: vec![Some(bits); self.samples.len()], added: 0, keeps: 0 })
    }

    /// The usual constants, and those that the region's own suggest.
    pub fn likely_constants(&self, ty: Type) -> Vec<u128> {
        if ty.is_ptr() {
            return vec![0];
        }
        if let Some(format) = ty.format() {
            let usual = [0.0, 1.0, f64::INFINITY].map(|number: f64| float_bits(format, number.to_bits()));
            let items = &self.problem.region.items;
            let own =
                (0..items.len()).filter(|&id| items[id].ty == ty).filter_map(|id| self.problem.constant(id));
            let all = usual.iter().chain(own).filter_map(Int::to_u128);
            let mut constants: Vec<u128> =
                all.flat_map(|bits| [bits, bits ^ u128::from(format.sign())]).take(MAX_CONSTANTS).collect();
            constants.sort_unstable();
            constants.dedup();
            return constants;
        }
        let own: Vec<i128> = (0..self.problem.region.items.len())
            .filter_map(|id| self.problem.constant(id)?.to_i128())
            .collect();
        let variants: [fn(i128) -> i128; 4] =
            [|own| own, i128::wrapping_neg, |own| !own, |own| own.trailing_zeros().into()];
        let derived = variants.into_iter().flat_map(|variant| own.iter().copied().map(variant));
        let mut constants = Vec::new();
        for constant in [0, 1, -1].into_iter().chain(derived).chain([i128::from(ty.width()) - 1]) {
            let bits = constant as u128 & mask(ty.width());
            if constants.len() < MAX_CONSTANTS && !constants.contains(&bits) {
                constants.push(bits);
            }
        }
        constants
    }

    /// What these forms add and keep alive.
    pub fn cost(&self, forms: &[FormId]) -> u32 {
        let (added, keeps) = self.needs(forms);
        added.saturating_add(self.problem.saving(keeps))
    }

    fn needs(&self, forms: &[FormId]) -> (u32, ItemSet) {
        let distinct = forms.iter().enumerate().filter(|&(position, form)| !forms[..position].contains(form));
        distinct.fold((0, 0), |(added, keeps), (_, &form)| {
            (self.forms[form].added.saturating_add(added), self.forms[form].keeps | keeps)
        })
    }

    pub fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: &[FormId]) -> FormId {
        let (first, (added, keeps)) = (self.forms[operands[0]].ty, self.needs(operands));
        let by_constant = operands.iter().any(|&operand| self.forms[operand].is_constant());
        let added = added.saturating_add(cost_of(self.model, op, ty, first, by_constant).main);
        let run = |sample: usize| {
            let values: SmallVec<[Value; 3]> =
                operands.iter().map(|&operand| self.forms[operand].values[sample]).collect();
            Instruction { op, flags, ty, width: first.width() }.run(&values)
        };
        let values = (0..self.samples.len()).map(run).collect();
        let node = Node::Apply { op, ty, flags, operands: operands.into() };
        self.push(Form { node, ty, values, added, keeps })
    }

    /// Whether no form so far behaves like this one at its cost.
    pub fn is_news(&mut self, id: FormId) -> bool {
        let (form, cost) = (&self.forms[id], self.cost(&[id]));
        let digest = crate::hash::BuildHasher::default().hash_one((form.ty, &form.values));
        let cheapest = self.cheapest.entry(digest).or_insert(u32::MAX);
        let is_news = cost < *cheapest;
        *cheapest = cost.min(*cheapest);
        is_news
    }

    /// Adds an instruction if it varies, is news, and leaves room for another on top.
    pub fn grow(&mut self, op: Op, ty: Type, operands: &[FormId]) -> Option<FormId> {
        let id = self.apply(op, Flags::empty(), ty, operands);
        let mut defined = self.forms[id].values.iter().flatten();
        let varies = defined.next().is_some_and(|first| defined.any(|other| other != first));
        if varies && self.cost(&[id]).saturating_add(1) < self.problem.price && self.is_news(id) {
            return Some(id);
        }
        self.forms.pop();
        None
    }

    pub fn program(&self, result: FormId) -> Expression {
        Expression::copy_of(result, |id| &self.forms[id].node)
    }
}

fn typed(ops: &[FloatOp], operand: Type, result: Type) -> Vec<Op> {
    let ops = ops.iter().map(|&op| Op::float(op).typed(result, operand));
    let fits = |op: &Op| op.typing().is_some_and(|typing| typing.admits(result, &[operand; 2][..op.arity()]));
    ops.filter(fits).collect()
}

/// The operations from one `operand` to a `result`.
pub fn unary_ops(operand: Type, result: Type) -> Cow<'static, [Op]> {
    use Op::*;
    if operand.is_float() || result.is_float() {
        use FloatOp::*;
        let ops = [
            Neg,
            Abs,
            Extend,
            Narrow,
            ToBits,
            FromBits,
            FromSigned,
            FromUnsigned,
            ToSigned,
            ToUnsigned,
            Trunc,
        ];
        return typed(&ops, operand, result).into();
    }
    Cow::Borrowed(match operand.width().cmp(&result.width()) {
        _ if !operand.is_int() || !result.is_int() => &[],
        std::cmp::Ordering::Less => &[ZExt, SExt],
        std::cmp::Ordering::Greater => &[Trunc],
        _ if operand.is_bool() => &[],
        _ if operand.width().is_multiple_of(16) => &[Abs, Ctpop, Ctlz, Cttz, Bswap],
        _ => &[Abs, Ctpop, Ctlz, Cttz],
    })
}

/// The operations from two of `operand` to a `result`, if both orders are tried.
pub fn binary_ops(operand: Type, result: Type) -> Cow<'static, [Op]> {
    use Op::*;
    use Pred::*;
    if operand.is_float() {
        use FloatOp::*;
        let arithmetic = [CopySign, Add, Sub, Mul, MinNum, MaxNum, Minimum, Maximum];
        return typed(&[&arithmetic[..], &Vec::from_iter((1..15).map(Compare))].concat(), operand, result)
            .into();
    }
    Cow::Borrowed(match (operand.is_bool(), result.is_bool()) {
        (true, true) => &[And, Or, Xor, Icmp(Eq)],
        (false, true) => &[Icmp(Eq), Icmp(Ne), Icmp(Ult), Icmp(Slt), Icmp(Ule), Icmp(Sle)],
        _ if operand != result || !operand.is_int() => &[],
        _ => &[Add, Sub, And, Or, Xor, Shl, LShr, AShr, UMin, UMax, SMin, SMax, Mul, USubSat, UAddSat],
    })
}

/// Whether LLVM would write `op` with a constant on that side.
pub fn takes_constant(op: Op, on_left: bool) -> bool {
    match op {
        Op::Icmp(pred) => {
            if pred.is_equality() {
                !on_left
            } else {
                pred.is_strict()
            }
        }
        Op::Sub => on_left,
        Op::Float(FloatOp::Compare(_), _) => !on_left,
        _ => !(on_left && op.is_commutative()),
    }
}
