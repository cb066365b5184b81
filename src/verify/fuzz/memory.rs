//! Random loads and stores. They go to a few small objects, so that they often meet.

use super::builder::{Builder, list};
use super::program::{Line, Token, Value, word};
use crate::ir::{Flags, Int, Op, Pred, Type};

const OBJECT_BYTES: usize = 8;

impl Builder {
    fn global(&mut self, name: &str, definition: String) -> Value {
        self.program.globals.entry(name.to_owned()).or_insert(format!("{name} = {definition}, align 8"));
        Value { ty: self.pointer, text: name.to_owned() }
    }

    fn object(&mut self, may_be_constant: bool) -> Value {
        let array = format!("[{OBJECT_BYTES} x i8]");
        match self.below(if may_be_constant { 9 } else { 7 }) {
            0..=2 => self.global("@first", format!("external global {array}")),
            3 => self.global("@second", format!("external global {array}")),
            4 | 5 => {
                let slot = Value { ty: self.pointer, text: "%slot".to_owned() };
                if self.program.blocks[0].iter().all(|line| line.result.as_ref() != Some(&slot)) {
                    let fill = [word("store i64 0,"), Token::Typed(slot.clone())].into();
                    let lines =
                        [(Some(slot.clone()), vec![word(format!("alloca {array}, align 8"))]), (None, fill)];
                    self.program.blocks[0]
                        .splice(0..0, lines.map(|(result, tokens)| Line { result, tokens }));
                }
                slot
            }
            6 => {
                let (condition, first) = (self.condition(0), self.object(may_be_constant));
                let second = if self.chance(15) {
                    Value { ty: self.pointer, text: "null".to_owned() }
                } else {
                    self.object(may_be_constant)
                };
                self.apply(Op::Select, Flags::empty(), self.pointer, &[condition, first, second])
            }
            _ => {
                let numbers = [self.number(8), self.number(8), self.number(8)];
                let step = self.chance(20).then(|| self.below(3));
                let entry = |at: usize| match step {
                    Some(step) => format!("i8 {}", at * step + step / 2),
                    None => format!("i8 {}", self.pick(&numbers)),
                };
                let bytes: Vec<String> = (0..OBJECT_BYTES).map(entry).collect();
                self.global("@table", format!("constant {array} [{}]", bytes.join(", ")))
            }
        }
    }

    fn moved(&mut self, base: Value, index: Value, scale: usize) -> Value {
        let scale = Value { ty: Type::int(self.pointer.width()), text: scale.to_string() };
        let flags = if self.chance(70) { Flags::INBOUNDS } else { Flags::empty() };
        self.apply(Op::Gep, flags, self.pointer, &[base, index, scale])
    }

    fn at(&mut self, base: Value, offset: usize) -> Value {
        let index = Value { ty: Type::int(self.pointer.width()), text: offset.to_string() };
        if offset == 0 { base } else { self.moved(base, index, 1) }
    }

    /// An address with room for so many bytes.
    fn place(&mut self, bytes: usize, may_be_constant: bool) -> Value {
        let (base, ty) = (self.object(may_be_constant), Type::int(self.pointer.width()));
        if self.chance(75) {
            let offset = if self.chance(70) { bytes * self.below(2) } else { self.below(OBJECT_BYTES) };
            return self.at(base, offset.min(OBJECT_BYTES - bytes));
        }
        let operands = [self.variable(ty), Value { ty, text: (OBJECT_BYTES / bytes - 1).to_string() }];
        let index = self.apply(Op::And, Flags::empty(), ty, &operands);
        self.moved(base, index, bytes)
    }

    fn load_from(&mut self, ty: Type, address: Value) -> Value {
        let volatile = self.maybe(4, "volatile");
        let tokens = [word("load")].into_iter().chain(volatile).chain([
            word(ty),
            word(","),
            Token::Typed(address),
            word(", align 1"),
        ]);
        self.define(ty, tokens.collect(), None)
    }

    fn store_to(&mut self, value: Value, address: Value) {
        let alignment = if address.text.starts_with("%v") { 1 } else { OBJECT_BYTES };
        self.statement(
            [vec![word("store")], list(&[value, address]), vec![word(format!(", align {alignment}"))]]
                .concat(),
        );
    }

    pub fn load(&mut self, ty: Type) -> Option<Value> {
        let bytes = ty.bytes().filter(|&bytes| bytes <= OBJECT_BYTES as u64)?;
        let address = self.place(bytes as usize, true);
        Some(self.load_from(ty, address))
    }

    /// Reads or writes an integer byte by byte, in either order.
    fn bytewise(&mut self) {
        let (count, is_load, is_reversed) = (self.pick(&[2, 2, 4]), self.chance(50), self.chance(50));
        let (ty, byte, none) = (Type::int(8 * count as u32), Type::int(8), Flags::empty());
        let (base, mut whole) = (self.place(count, is_load), self.operand(ty, 30));
        for index in 0..count {
            let address = self.at(base.clone(), if is_reversed { count - 1 - index } else { index });
            let shift = Value { ty, text: (8 * index).to_string() };
            if is_load {
                let part = self.load_from(byte, address);
                let part = self.apply(Op::ZExt, none, ty, &[part]);
                let part = self.apply(Op::Shl, none, ty, &[part, shift]);
                whole = if index == 0 { part } else { self.apply(Op::Or, none, ty, &[whole, part]) };
            } else {
                let part = self.apply(Op::LShr, none, ty, &[whole.clone(), shift]);
                let part = self.apply(Op::Trunc, none, byte, &[part]);
                self.store_to(part, address);
            }
            if self.chance(8) {
                self.access();
            }
        }
    }

    /// Compares neighbouring bytes with constants or with other bytes.
    fn compare_bytes(&mut self) {
        let (count, byte, none) = (self.pick(&[2, 2, 3, 4]), Type::int(8), Flags::empty());
        let (compare, join) = self.pick(&[
            (Op::Icmp(Pred::Eq), Op::And),
            (Op::Icmp(Pred::Ne), Op::Or),
            (Op::Icmp(Pred::Eq), Op::Or),
            (Op::Xor, Op::Or),
        ]);
        let ty = if compare == Op::Xor { byte } else { Type::BOOL };
        let (first, second, mut whole) =
            (self.place(count, true), self.chance(50).then(|| self.place(count, true)), None);
        for index in 0..count {
            let sides = [Some(first.clone()), second.clone()].map(|base| match base {
                Some(base) => {
                    let address = self.at(base, index);
                    self.load_from(byte, address)
                }
                None => self.constant_near(byte, &Int::zero(8)),
            });
            let part = self.apply(compare, none, ty, &sides);
            whole = Some(whole.map_or(part.clone(), |whole| self.apply(join, none, ty, &[whole, part])));
            if self.chance(8) {
                self.access();
            }
        }
        if let Some(whole) = whole.filter(|_| ty == byte) {
            self.apply(Op::Icmp(Pred::Eq), none, Type::BOOL, &[whole, Value { ty, text: "0".to_owned() }]);
        }
    }

    pub fn access(&mut self) {
        let usual = Type::int(self.pick(&[8, 8, 8, 16, 16, 32]));
        let ty = self.pick(&[
            usual,
            usual,
            usual,
            usual,
            usual,
            usual,
            self.pointer,
            Type::int(8).with_lanes(2),
            Type::float(self.formats[0]),
        ]);
        let bytes = ty.bytes().unwrap_or(1) as usize;
        match self.below(16) {
            0..=5 => {
                let (value, address) = (self.operand(ty, 45), self.place(bytes, false));
                self.store_to(value, address);
            }
            6 => {
                let length = 1 + self.below(OBJECT_BYTES);
                let operands = [
                    self.place(length, false),
                    self.constant_near(Type::int(8), &Int::new(8, length as u128 % 2)),
                ];
                self.statement(
                    [
                        vec![word("call void @llvm.memset(")],
                        list(&operands),
                        vec![word(format!(", i8 {length}, i1 false)"))],
                    ]
                    .concat(),
                );
            }
            7 | 8 => self.bytewise(),
            9 => {
                let operands = [Some(self.condition(0)), self.load(ty), self.load(ty)];
                self.apply(
                    Op::Select,
                    Flags::empty(),
                    ty,
                    &operands.into_iter().flatten().collect::<Vec<_>>(),
                );
            }
            10 => {
                let (predicate, operands) =
                    (self.predicate(), [self.load(usual), Some(self.constant(usual))]);
                self.apply(
                    predicate,
                    Flags::empty(),
                    Type::BOOL,
                    &operands.into_iter().flatten().collect::<Vec<_>>(),
                );
            }
            11 => self.compare_bytes(),
            _ => _ = self.load(ty),
        }
    }
}
