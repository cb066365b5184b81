//! Random values and instructions. Types and constants come from small sets, so that they often meet.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::program::{Line, Program, Token, Value, word};
use crate::ir::{Constant, Flags, FloatOp, Format, Int, Lane, Op, Scalar, Spelling, Type, outcome};

/// Narrow, main and wide. Most are small enough to try every input.
const WIDTHS: [[u32; 3]; 10] = [
    [2, 3, 5],
    [2, 4, 8],
    [2, 4, 8],
    [3, 4, 6],
    [3, 5, 8],
    [4, 8, 16],
    [4, 8, 16],
    [8, 16, 32],
    [8, 32, 64],
    [32, 65, 128],
];

/// A lane-wise instruction, kept so that a near twin can follow.
#[derive(Clone)]
pub struct Recipe {
    pub op: Op,
    pub operands: Vec<Value>,
}

#[derive(Clone)]
pub struct Defined {
    pub value: Value,
    pub recipe: Option<Recipe>,
}

pub struct Builder {
    pub random: ChaCha8Rng,
    pub program: Program,
    pub block: usize,
    /// The instructions that dominate the next one.
    pub scope: Vec<Defined>,
    pub widths: [u32; 3],
    pub pointer: Type,
    /// The usual one, and another.
    pub formats: [Format; 2],
    /// How often a value is a float.
    pub float_percent: u32,
    /// How often a statement is a load or a store.
    pub memory_percent: u32,
    /// Zero in a function of scalars.
    pub lanes: u32,
    flag_percent: u32,
    noundef_percent: u32,
    undef_percent: u32,
    numbers: [i128; 3],
    names: usize,
}

impl Builder {
    pub fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |items: &[u32]| items[random.random_range(..items.len())];
        let widths = WIDTHS[pick(&[0, 1, 2, 3, 4, 5, 6, 1, 2, 3, 5, 6, 7, 8, 9]) as usize];
        let bits = widths[2].next_power_of_two().clamp(8, 64);
        let legal = if pick(&[0, 1, 1]) == 1 {
            format!("-n{}:{}", widths[pick(&[0, 1]) as usize], widths[2])
        } else {
            String::new()
        };
        let program = Program {
            layout: format!("{}-p:{bits}:8{legal}", if pick(&[0, 0, 0, 1]) == 1 { "E" } else { "e" }),
            declarations: Default::default(),
            globals: Default::default(),
            return_attributes: Vec::new(),
            return_type: Type::VOID,
            parameters: Vec::new(),
            blocks: vec![Vec::new()],
        };
        Self {
            lanes: pick(&[0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 3, 4]),
            formats: [[0, 0, 0, 0, 1, 2], [0, 1, 2, 2, 2, 3]]
                .map(|formats| Format::ALL[pick(&formats) as usize]),
            float_percent: pick(&[0, 0, 0, 30, 70]),
            memory_percent: pick(&[0, 0, 0, 30, 65]),
            flag_percent: pick(&[0, 10, 25, 50]),
            noundef_percent: pick(&[0, 50, 50, 100]),
            undef_percent: pick(&[0, 0, 0, 0, 0, 8]),
            numbers: [4, 16, 256].map(|limit| random.random_range(-limit..limit)),
            pointer: Type { scalar: Scalar::Ptr { space: 0, bits: bits as u16 }, lanes: 0 },
            random,
            program,
            block: 0,
            scope: Vec::new(),
            widths,
            names: 0,
        }
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.random_ratio(percent, 100)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.random.random_range(..limit)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Mostly one of the last few.
    pub fn pick_recent<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        let start = if self.chance(65) { items.len().saturating_sub(2) } else { 0 };
        items[start..].choose(&mut self.random).cloned()
    }

    pub fn some_lanes(&mut self) -> u32 {
        if self.chance(80) { self.lanes } else { 0 }
    }

    pub fn int_type(&mut self) -> Type {
        let [narrow, main, wide] = self.widths;
        Type::int(self.pick(&[main, main, main, main, main, main, narrow, wide, 1]))
            .with_lanes(self.some_lanes())
    }

    pub fn number(&mut self, width: u32) -> Int {
        let bit = Int::new(width, 1).shl(self.random.random_range(..width));
        let near = self.pick(&self.numbers.clone()) + self.pick(&[0, 0, 0, 1, -1]);
        let number = match self.below(12) {
            0..=2 => Int::signed(width, self.pick(&[0, 0, 1, 1, -1, 2])),
            3..=5 => Int::signed(width, near),
            6 => bit,
            7 => bit.sub(&Int::new(width, 1)),
            8 => Int::signed_min(width),
            9 => Int::new(width, self.random.random_range(..width).into()),
            _ => Int::new(width, self.random.random()),
        };
        if self.chance(15) { number.not() } else { number }
    }

    pub fn number_of(&mut self, ty: Type) -> Int {
        match ty.format() {
            Some(format) => super::draw_float(format, &[], &mut self.random),
            None => self.number(ty.width()),
        }
    }

    /// Mostly `number` in every lane.
    pub fn constant_near(&mut self, ty: Type, number: &Int) -> Value {
        let is_mixed = ty.is_vector() && self.chance(30);
        let lanes = (0..ty.lane_count()).map(|_| match () {
            () if self.chance(self.undef_percent) => Lane::Undef,
            () if self.chance(if is_mixed { 15 } else { self.undef_percent / 4 }) => Lane::Poison,
            () if is_mixed && self.chance(50) => Lane::Int(self.number_of(ty)),
            () => Lane::Int(number.clone()),
        });
        Value { ty, text: Constant::from_lanes(lanes).display(ty).to_string() }
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        let number = self.number_of(ty);
        self.constant_near(ty, &number)
    }

    pub fn maybe(&mut self, percent: u32, text: &str) -> Option<Token> {
        self.chance(percent).then(|| Token::Optional(text.to_owned()))
    }

    /// Attributes for a parameter or a result.
    pub fn promises(&mut self, ty: Type, noundef_percent: u32) -> Vec<Token> {
        let (low, high) = (self.number(ty.width()), self.number(ty.width()));
        let bound = match ty.scalar {
            Scalar::Int(2..) if low != high => Some(format!("range({} {low}, {high})", ty.element())),
            Scalar::Float(_) => Some(format!(
                "nofpclass({})",
                self.pick(&["nan", "inf nan", "nzero", "zero sub", "ninf nnorm nsub"])
            )),
            Scalar::Ptr { .. } if !ty.is_vector() => Some(self.pick(&["nonnull", "align 4"]).to_owned()),
            _ => None,
        };
        self.maybe(noundef_percent, "noundef")
            .into_iter()
            .chain(bound.and_then(|bound| self.maybe(12, &bound)))
            .collect()
    }

    pub fn input_promises(&mut self, ty: Type) -> Vec<Token> {
        self.promises(ty, self.noundef_percent)
    }

    /// A parameter or an earlier instruction.
    pub fn variable(&mut self, ty: Type) -> Value {
        let parameters = self.program.parameters.iter().filter_map(|line| line.result.clone());
        let parameters: Vec<Value> = parameters.filter(|value| value.ty == ty).collect();
        let instructions: Vec<Value> =
            self.scope.iter().map(|each| each.value.clone()).filter(|value| value.ty == ty).collect();
        let earlier = self.pick_recent(&instructions).filter(|_| self.chance(60));
        earlier.unwrap_or_else(|| match self.chance([100, 45, 12, 0][parameters.len()]) {
            true => {
                let attributes = self.input_promises(ty);
                self.program.add_parameter(ty, attributes)
            }
            false => self.pick(&parameters),
        })
    }

    pub fn operand(&mut self, ty: Type, constant_percent: u32) -> Value {
        if self.chance(if ty.is_ptr() { constant_percent / 4 } else { constant_percent }) {
            self.constant(ty)
        } else {
            self.variable(ty)
        }
    }

    pub fn statement(&mut self, tokens: Vec<Token>) {
        self.program.blocks[self.block].push(Line { result: None, tokens });
    }

    pub fn define(&mut self, ty: Type, tokens: Vec<Token>, recipe: Option<Recipe>) -> Value {
        self.names += 1;
        let value = Value { ty, text: format!("%v{}", self.names) };
        self.program.blocks[self.block].push(Line { result: Some(value.clone()), tokens });
        self.scope.push(Defined { value: value.clone(), recipe });
        value
    }

    /// A lane-wise instruction with `flags`, and perhaps more. A GEP takes a base, an index and a constant scale.
    pub fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let allowed = if op == Op::Select && !ty.is_float() { Flags::empty() } else { op.allowed_flags() };
        let extra = allowed.iter().filter(|_| self.chance(self.flag_percent));
        let flags = extra.fold(flags, Flags::union);
        let spell = |name: &str| {
            Token::Optional(if op == Op::Gep && name == "nsw" { "nusw" } else { name }.to_owned())
        };
        let flag_tokens: Vec<Token> = (flags - Flags::EDGE_POISON).names().map(spell).collect();
        let (first, last) =
            (Token::Typed(operands[0].clone()), Token::Bare(operands[operands.len() - 1].clone()));
        let tokens = match op {
            Op::Icmp(_) => [vec![word("icmp")], flag_tokens, vec![word(op), first, word(","), last]].concat(),
            Op::Float(FloatOp::Compare(outcomes), _) => [
                vec![word(op)],
                flag_tokens,
                vec![word(outcome::NAMES[usize::from(outcomes)]), first, word(","), last],
            ]
            .concat(),
            _ if op.row().spelling == Spelling::Plain => {
                [vec![word(op)], flag_tokens, list(operands)].concat()
            }
            Op::Gep => {
                let scale =
                    operands[2].text.parse::<u8>().ok().filter(|scale| (1..64).contains(scale)).unwrap_or(1);
                [
                    vec![word("getelementptr")],
                    flag_tokens,
                    vec![word(format!("[{scale} x i8],"))],
                    list(&operands[..2]),
                ]
                .concat()
            }
            Op::Overflows(checked) => return self.overflow(Op::WithOverflow(checked), operands),
            _ if op.as_instruction().row().spelling == Spelling::Cast => {
                [vec![word(op.as_instruction())], flag_tokens, vec![first, word("to"), word(ty)]].concat()
            }
            _ if op.row().spelling == Spelling::Binary => {
                [vec![word(op)], flag_tokens, vec![first, word(","), last]].concat()
            }
            _ => {
                let edge = op
                    .allowed_flags()
                    .contains(Flags::EDGE_POISON)
                    .then(|| word(format!(", i1 {}", !flags.is_empty())))
                    .or(op.parameter().map(|classes| word(format!(", i32 {}", classes.saturating_u32()))));
                let promises =
                    if self.chance(self.flag_percent) { self.promises(ty, 10) } else { Vec::new() };
                let call = vec![word(format!("{ty} @{}(", op.llvm_name().unwrap_or_default()))];
                [
                    vec![word("call")],
                    flag_tokens,
                    promises,
                    call,
                    list(operands),
                    edge.into_iter().chain([word(")")]).collect(),
                ]
                .concat()
            }
        };
        self.define(ty, tokens, Some(Recipe { op, operands: operands.to_vec() }))
    }

    /// Returns the overflow bit. The wrapped result may come into scope too.
    fn overflow(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = operands[0].ty;
        let checked = Type { scalar: Scalar::Checked(ty.width()), ..ty };
        let call =
            [vec![word(format!("call {checked} @llvm.{op}("))], list(operands), vec![word(")")]].concat();
        let pair = self.define(checked, call, None);
        self.scope.pop();
        let field =
            |number: u32| vec![word("extractvalue"), Token::Typed(pair.clone()), word(format!(", {number}"))];
        if self.chance(60) {
            self.define(ty, field(0), None);
        }
        self.define(ty.with_width(1), field(1), None)
    }

    /// Calls an external function that may or may not be known to return.
    pub fn observe(&mut self, value: &Value) {
        let (stem, attributes) = self.pick(&[("use", ""), ("note", " nounwind willreturn")]);
        let name = format!("@{stem}.{}", suffix(value.ty));
        self.program
            .declarations
            .insert(name.clone(), format!("declare void {name}({}){attributes}", value.ty));
        let noundef = self.maybe(15, "noundef");
        let call = [word(format!("call void {name}(")), word(value.ty)].into_iter().chain(noundef);
        self.statement(call.chain([Token::Bare(value.clone()), word(")")]).collect());
    }

    pub fn external_value(&mut self, ty: Type) -> Value {
        let name = format!("@get.{}", suffix(ty));
        self.program.declarations.insert(name.clone(), format!("declare {ty} {name}()"));
        let promises = self.input_promises(ty);
        self.define(ty, [vec![word("call")], promises, vec![word(format!("{ty} {name}()"))]].concat(), None)
    }
}

/// Typed operands with commas between them.
pub fn list(operands: &[Value]) -> Vec<Token> {
    operands.iter().flat_map(|operand| [word(","), Token::Typed(operand.clone())]).skip(1).collect()
}

fn suffix(ty: Type) -> String {
    if ty.is_vector() { format!("v{}{}", ty.lanes, ty.element()) } else { ty.to_string() }
}
