//! Random pure instructions, chosen so that they relate to those before them.

use super::builder::{Builder, Defined, Recipe, list};
use super::program::{Token, Value, word};
use crate::ir::{Constant, Flags, Int, Lane, Op, Pred, Reduction, Scalar, Type};

const COMMON: [Op; 16] = {
    use Op::*;
    [Add, Add, Add, Sub, Sub, Mul, And, And, And, Or, Or, Xor, Xor, Shl, LShr, AShr]
};

impl Builder {
    fn plain(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.apply(op, Flags::empty(), ty, operands)
    }

    fn operation_where(&mut self, suits: impl Fn(Op) -> bool) -> Op {
        let operations: Vec<Op> = Op::integral().filter(|&op| suits(op)).collect();
        self.pick(&operations)
    }

    pub fn predicate(&mut self) -> Op {
        let equality = self.pick(&[Pred::Eq, Pred::Ne]);
        if self.chance(20) {
            Op::Icmp(equality)
        } else {
            self.operation_where(|op| matches!(op, Op::Icmp(_)))
        }
    }

    fn earlier(&mut self, suits: impl Fn(&Value, &Recipe) -> bool) -> Option<(Value, Recipe)> {
        let with_recipe = |Defined { value, recipe }: &Defined| Some((value.clone(), recipe.clone()?));
        let found: Vec<_> = self
            .scope
            .iter()
            .filter_map(with_recipe)
            .filter(|(value, recipe)| suits(value, recipe))
            .collect();
        self.pick_recent(&found)
    }

    fn compare(&mut self, lanes: u32) -> Value {
        if self.chance(self.float_percent) {
            return self.float_compare(lanes);
        }
        let earlier = self.earlier(|value, recipe| {
            value.ty.lanes == lanes && matches!(recipe.op, Op::Icmp(_) | Op::Add | Op::Sub)
        });
        let ty = if self.chance(6) { self.pointer } else { self.int_type() }.with_lanes(lanes);
        let mut operands = match earlier.filter(|_| self.chance(55)) {
            Some((_, recipe)) => recipe.operands,
            None => vec![self.variable(ty), self.operand(ty, 55)],
        };
        if self.chance(50) {
            let kept = operands[usize::from(self.chance(20))].clone();
            operands = vec![kept.clone(), self.operand(kept.ty, 55)];
        }
        let predicate = self.predicate();
        self.plain(predicate, Type::BOOL.with_lanes(lanes), &operands)
    }

    pub fn condition(&mut self, lanes: u32) -> Value {
        let ty = Type::BOOL.with_lanes(lanes);
        let first = if self.chance(25) { self.variable(ty) } else { self.compare(lanes) };
        if self.chance(75) {
            return first;
        }
        let second = self.compare(lanes);
        let [no, yes] = [false, true].map(|value| self.constant_near(ty, &Int::from_bool(value)));
        match self.below(6) {
            0 => self.plain(Op::Select, ty, &[first, second, no]),
            1 => self.plain(Op::Select, ty, &[first, yes, second]),
            2 => self.plain(Op::Xor, ty, &[second, yes]),
            choice => self.plain([Op::And, Op::Or, Op::Xor][choice - 3], ty, &[first, second]),
        }
    }

    fn arithmetic(&mut self, op: Op, ty: Type) -> Value {
        let mut operands = vec![self.operand(ty, 8)];
        for _ in 1..op.arity() {
            let amount = Int::new(ty.width(), self.below(ty.width() as usize) as u128);
            operands.push(if op.is_shift() && self.chance(60) {
                self.constant_near(ty, &amount)
            } else {
                self.operand(ty, 45)
            });
        }
        self.plain(op, ty, &operands)
    }

    pub fn common(&mut self, ty: Type) -> Value {
        let op = self.pick(&COMMON);
        match ty.scalar {
            Scalar::Ptr { .. } => self.address(ty),
            Scalar::Float(_) => self.float_expression(Some(ty)),
            _ => self.arithmetic(op, ty),
        }
    }

    fn select(&mut self, ty: Type) -> Value {
        let lanes = if self.chance(80) { ty.lanes } else { 0 };
        let condition = self.condition(lanes);
        let tested =
            self.earlier(|value, _| *value == condition).map_or(Vec::new(), |(_, recipe)| recipe.operands);
        let [first, second] = [0, 1].map(|index| match tested.get(index).filter(|value| value.ty == ty) {
            Some(value) if self.chance(35) => value.clone(),
            _ if self.chance(40) => self.common(ty),
            _ => self.operand(ty, 40),
        });
        let (first, second) = if self.chance(50) { (first, second) } else { (second, first) };
        self.plain(Op::Select, ty, &[condition, first, second])
    }

    pub fn cast(&mut self, ty: Type) -> Value {
        let widths: Vec<u32> =
            self.widths.into_iter().chain([1]).filter(|&width| width != ty.width()).collect();
        let from = ty.with_width(self.pick(&widths));
        let op = if from.width() > ty.width() { Op::Trunc } else { self.pick(&[Op::ZExt, Op::SExt]) };
        let operand = if from.is_bool() { self.condition(ty.lanes) } else { self.variable(from) };
        self.plain(op, ty, &[operand])
    }

    fn address(&mut self, ty: Type) -> Value {
        let offset = ty.with_width(ty.width());
        if self.chance(15) {
            let from = if self.chance(70) { offset } else { self.int_type().with_lanes(ty.lanes) };
            let address = self.variable(from);
            return self.plain(Op::IntToPtr, ty, &[address]);
        }
        let index = match self.below(5) {
            0 => self.arithmetic(Op::Add, offset),
            1 => self.variable(ty.with_width(self.widths[1])),
            _ => self.operand(offset, 50),
        };
        let scale = Value { ty: offset, text: self.pick(&["1", "1", "2", "3", "4"]).to_owned() };
        let base = self.operand(ty, 8);
        self.plain(Op::Gep, ty, &[base, index, scale])
    }

    fn pointer_expression(&mut self, lanes: u32) -> Value {
        let ty = self.pointer.with_lanes(lanes);
        let pointer = if self.chance(20) { self.select(ty) } else { self.address(ty) };
        let (other, predicate) = (self.operand(ty, 40), self.predicate());
        let width = if self.chance(80) { ty.width() } else { self.widths[1] };
        match self.below(5) {
            0 => self.plain(Op::PtrToInt, ty.with_width(width), &[pointer]),
            1 => {
                let addresses =
                    [pointer, other].map(|each| self.plain(Op::PtrToInt, ty.with_width(width), &[each]));
                self.plain(Op::Sub, ty.with_width(width), &addresses)
            }
            2 => self.plain(predicate, ty.with_width(1), &[pointer, other]),
            _ => self.address(ty),
        }
    }

    /// An earlier instruction again, with other flags and perhaps another operand.
    fn twin(&mut self) -> Option<Value> {
        let (value, Recipe { op, mut operands }) = self.earlier(|_, _| true)?;
        let changed = self.below(operands.len().min(2));
        match self.below(3) {
            0 if op.is_commutative() || op == Op::Sub => operands.reverse(),
            1 => operands[changed] = self.operand(operands[changed].ty, 50),
            _ => {}
        }
        Some(self.plain(op, value.ty, &operands))
    }

    fn lane_number(&mut self, lanes: u32) -> Value {
        let number = self.below(lanes as usize) + usize::from(self.chance(4));
        if self.chance(15) {
            self.variable(Type::int(self.widths[0]))
        } else {
            Value { ty: Type::int(32), text: number.to_string() }
        }
    }

    fn lane_movement(&mut self, ty: Type) -> Value {
        let vector = ty.with_lanes(self.lanes);
        let source = self.operand(vector, 15);
        let (op, result, operands) = match self.below(8) {
            7 if ty.is_int() => {
                let kind = self.pick(&Reduction::ALL);
                let source = if self.chance(50) {
                    source
                } else {
                    let other = self.operand(vector, 15);
                    self.apply(kind.op(), Flags::empty(), vector, &[source, other])
                };
                return self.plain(Op::Reduce(kind), ty.element(), &[source]);
            }
            0 | 1 => (Op::ExtractElement, ty.element(), vec![source, self.lane_number(self.lanes)]),
            2 | 3 => (
                Op::InsertElement,
                vector,
                vec![source, self.operand(ty.element(), 20), self.lane_number(self.lanes)],
            ),
            4 | 5 => {
                let (mask_type, sources) = (Type::int(32).with_lanes(self.lanes), self.pick(&[1, 2]));
                let lane = |_| {
                    if self.chance(12) {
                        Lane::Poison
                    } else {
                        Lane::Int(Int::new(32, self.below(sources * vector.lane_count()) as u128))
                    }
                };
                let mask = Constant::from_lanes((0..vector.lanes).map(lane)).display(mask_type).to_string();
                let second = if self.chance(30) {
                    Value { ty: vector, text: "poison".to_owned() }
                } else {
                    self.operand(vector, 30)
                };
                (Op::Shuffle, vector, vec![source, second, Value { ty: mask_type, text: mask }])
            }
            _ => {
                let bitcast =
                    |value: Value, to: Type| vec![word("bitcast"), Token::Typed(value), word("to"), word(to)];
                let whole = Type::int(ty.width() * self.lanes);
                let mut bits = self.define(whole, bitcast(source, whole), None);
                if self.chance(50) {
                    let (op, constant) =
                        (self.pick(&[Op::And, Op::Or, Op::LShr, Op::Shl]), self.constant(whole));
                    bits = self.plain(op, whole, &[bits, constant]);
                }
                return if ty.is_int() && self.chance(50) {
                    self.plain(Op::Trunc, ty.element(), &[bits])
                } else {
                    self.define(vector, bitcast(bits, vector), None)
                };
            }
        };
        self.define(result, [vec![word(op)], list(&operands)].concat(), None)
    }

    pub fn expression(&mut self) -> Value {
        let ty = if self.chance(self.float_percent) { self.float_type() } else { self.int_type() };
        if self.lanes > 0 && self.chance(30) {
            return self.lane_movement(ty);
        }
        if ty.is_float() {
            return match self.below(10) {
                0 | 1 => self.select(ty),
                2 => self.condition(ty.lanes),
                3 => self.twin().unwrap_or_else(|| self.common(ty)),
                _ => self.float_expression(None),
            };
        }
        match self.below(40) {
            0..=11 => self.common(ty),
            12..=16 => self.condition(ty.lanes),
            17..=21 => self.select(ty),
            22..=24 => self.cast(ty),
            25..=28 => self.twin().unwrap_or_else(|| self.common(ty)),
            29 | 30 => {
                let operand = self.operand(ty, 5);
                self.define(ty, vec![word("freeze"), Token::Typed(operand)], None)
            }
            31 | 32 => {
                let op = self.operation_where(Op::is_division);
                self.arithmetic(op, ty)
            }
            33..=35 => {
                let is_typed = |op| {
                    !matches!(op, Op::Bswap | Op::UCmp | Op::SCmp)
                        || ty.width().is_multiple_of(16)
                        || op != Op::Bswap && !ty.is_bool()
                };
                let op = self.operation_where(|op| (Op::UMin..=Op::SSubSat).contains(&op) && is_typed(op));
                self.arithmetic(op, ty)
            }
            36 => {
                let op = self.operation_where(|op| matches!(op, Op::Overflows(_)));
                self.arithmetic(op, ty)
            }
            37 | 38 => self.pointer_expression(ty.lanes),
            _ => self.external_value(ty),
        }
    }
}
