//! Random functions: branches, switches and loops around expressions and rule patterns.

use super::builder::Builder;
use super::program::{Program, Token, Value, word};
use crate::ir::{Flags, Int, Op, Type};
use crate::rules::Rule;

const MAX_NESTING: usize = 2;

/// The last block of a path, and the values that it gives to phis.
type Arm = (usize, Vec<Value>);

/// `families` groups the rules whose patterns may appear.
pub fn generate(seed: u64, families: &[&[Rule]]) -> Program {
    let mut builder = Builder::new(seed);
    let count = 1 + builder.below(5);
    builder.statements(count, families, 0);
    let result = builder.scope.last().map(|last| last.value.clone());
    let result = result
        .filter(|value| builder.program.return_type == Type::VOID || value.ty == builder.program.return_type);
    builder.finish(result, 0);
    if builder.chance(20) {
        builder.program.return_attributes = builder.promises(builder.program.return_type, 60);
    }
    builder.program
}

impl Builder {
    fn new_block(&mut self) -> usize {
        self.program.blocks.push(Vec::new());
        self.program.blocks.len() - 1
    }

    fn jump(&mut self, target: usize) {
        self.statement(vec![word("br"), Token::Label(target)]);
    }

    fn branch(&mut self, mut targets: [usize; 2]) {
        let condition = self.condition(0);
        targets.rotate_left(self.below(2));
        let [first, second] = targets.map(Token::Label);
        self.statement(vec![word("br"), Token::Typed(condition), word(","), first, word(","), second]);
    }

    pub fn assume(&mut self, condition: Value) {
        self.statement(vec![word("call void @llvm.assume("), Token::Typed(condition), word(")")]);
    }

    /// Makes most of the unused values from `start` on in the scope matter, except those in `kept`.
    fn observe_unused(&mut self, start: usize, kept: &[Value]) {
        let mut lines: Vec<_> = self.program.blocks.concat();
        let used: Vec<Value> = lines
            .iter_mut()
            .flat_map(|line| &mut line.tokens)
            .filter_map(|token| token.value_mut().cloned())
            .collect();
        for defined in self.scope.clone().split_off(start) {
            if !used.contains(&defined.value) && !kept.contains(&defined.value) && self.chance(92) {
                self.observe(&defined.value);
            }
        }
    }

    fn finish(&mut self, result: Option<Value>, scope_start: usize) {
        if self.program.return_type == Type::VOID {
            self.program.return_type = result.as_ref().map_or_else(|| self.int_type(), |value| value.ty);
        }
        let result = result.unwrap_or_else(|| self.operand(self.program.return_type, 20));
        self.observe_unused(scope_start, std::slice::from_ref(&result));
        self.statement(vec![word("ret"), Token::Typed(result)]);
    }

    fn statements(&mut self, count: usize, families: &[&[Rule]], depth: usize) {
        for _ in 0..count {
            while self.chance(self.memory_percent) {
                self.access();
            }
            match self.below(if depth < MAX_NESTING { 26 } else { 18 }) {
                0..=5 if !families.is_empty() => {
                    let family = self.pick(families);
                    let rule = &family[self.below(family.len())];
                    self.pattern(rule).unwrap_or_else(|| self.expression());
                }
                0..=16 => {
                    for _ in 0..1 + self.below(3) {
                        self.expression();
                    }
                }
                17 => {
                    let condition = self.condition(0);
                    self.assume(condition);
                }
                18 if self.chance(30) => self.by_cases(),
                18..=20 => self.conditional(families, depth + 1),
                21 => self.early_exit(families, depth + 1),
                22 | 23 => self.either(),
                _ => self.repeat(families, depth + 1),
            }
        }
    }

    /// Two to four paths that meet again, with a phi for each value that `arm` gives on them.
    pub fn diamond(&mut self, arm: &mut dyn FnMut(&mut Self) -> Vec<Value>) -> Vec<Value> {
        let is_switch = self.chance(20);
        let mut arms: Vec<Arm> = Vec::new();
        let mut targets: Vec<usize> = (0..2 + usize::from(is_switch)).map(|_| self.new_block()).collect();
        let (blocks, join) = (targets.clone(), self.new_block());
        if self.chance(35) {
            let values = arm(self);
            arms.push((self.block, values));
            targets.insert(0, join);
            targets.remove(1);
        }
        if is_switch {
            self.switch(&targets)
        } else {
            self.branch([targets[0], targets[1]])
        }
        for block in blocks.into_iter().filter(|block| targets.contains(block)) {
            let outer = self.scope.len();
            self.block = block;
            let values = arm(self);
            self.observe_unused(outer, &values);
            self.jump(join);
            arms.push((self.block, values));
            self.scope.truncate(outer);
        }
        self.block = join;
        let phi = |index: usize| {
            let (ty, incoming) = (
                arms[0].1[index].ty,
                arms.iter().map(|(from, values)| Token::Incoming(values[index].clone(), *from)),
            );
            let flag = self.pick(&["nnan", "ninf", "nsz"]);
            let flag = self.maybe(if ty.is_float() { 25 } else { 0 }, flag);
            self.define(
                ty,
                [word("phi")].into_iter().chain(flag).chain([word(ty)]).chain(incoming).collect(),
                None,
            )
        };
        (0..arms[0].1.len()).map(phi).collect()
    }

    /// Only the last target may have several cases, since it is never a block with phis.
    fn switch(&mut self, targets: &[usize]) {
        let ty = Type::int(self.pick(&self.widths.clone()));
        let tested = match self.below(4) {
            0 => self.common(ty),
            1 => self.cast(ty),
            _ => self.variable(ty),
        };
        let mut cases: Vec<Int> = Vec::new();
        while cases.len() < 2 || cases.len() < 4 && self.chance(30) {
            cases.extend(Some(self.number(ty.width())).filter(|number| !cases.contains(number)));
        }
        let mut targets = targets.to_vec();
        targets[..2].rotate_left(self.below(2));
        let mut tokens =
            vec![word("switch"), Token::Typed(tested), word(","), Token::Label(targets[0]), word("[")];
        for (index, number) in cases.iter().enumerate() {
            tokens.extend([word(format!("{ty} {number},")), Token::Label(targets[index.min(1) + 1])]);
        }
        self.statement([tokens, vec![word("]")]].concat());
    }

    /// A switch whose cases apply one operation, each to a constant that mostly follows from its case.
    fn by_cases(&mut self) {
        let [tested, base] =
            [(); 2].map(|()| Type::int(self.pick(&self.widths.clone()))).map(|ty| self.variable(ty));
        let op = self.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::LShr, Op::And, Op::Xor]);
        let (first, offset) = (self.pick(&[0, 0, -1]), self.pick(&[0, 0, 1, -1]));
        let [default, join, cases @ ..] = [(); 5].map(|()| self.new_block());
        let mut switch =
            vec![word("switch"), Token::Typed(tested.clone()), word(","), Token::Label(default), word("[")];
        for (&block, case) in cases.iter().zip(first..) {
            switch.extend([
                word(format!("{} {},", tested.ty, Int::signed(tested.ty.width(), case))),
                Token::Label(block),
            ]);
        }
        self.statement([switch, vec![word("]")]].concat());
        let (mut phi, outer) = (vec![word(format!("phi {}", base.ty))], self.scope.len());
        for (block, case) in cases.into_iter().chain([default]).zip(first..) {
            self.block = block;
            if block == default && self.chance(80) {
                self.statement(vec![word("unreachable")]);
                continue;
            }
            let number = Int::signed(base.ty.width(), case + offset + i128::from(self.chance(8)));
            let operands = [base.clone(), self.constant_near(base.ty, &number)];
            let is_left = self.chance(if number.is_zero() { 70 } else { 5 });
            let arm = if is_left { base.clone() } else { self.apply(op, Flags::empty(), base.ty, &operands) };
            phi.push(Token::Incoming(arm, block));
            self.jump(join);
            self.scope.truncate(outer);
        }
        self.block = join;
        self.define(base.ty, phi, None);
    }

    fn phi_types(&mut self, least: usize) -> Vec<Type> {
        (0..least + self.below(3))
            .map(|_| {
                if self.chance(10) {
                    self.pointer
                } else if self.chance(self.float_percent) {
                    self.float_type()
                } else {
                    self.int_type()
                }
            })
            .collect()
    }

    fn conditional(&mut self, families: &[&[Rule]], depth: usize) {
        let (types, are_casts) = (self.phi_types(0), self.chance(20));
        self.diamond(&mut |builder| {
            let count = builder.below(3);
            builder.statements(count, families, depth);
            let value = |&ty: &Type| match () {
                () if are_casts && ty.is_int() && builder.chance(70) => builder.cast(ty),
                () if builder.chance(builder.memory_percent)
                    && let Some(load) = builder.load(ty) =>
                {
                    load
                }
                () if builder.chance(25) => builder.common(ty),
                () => builder.operand(ty, 35),
            };
            types.iter().map(value).collect()
        });
    }

    fn early_exit(&mut self, families: &[&[Rule]], depth: usize) {
        let [exit, rest] = [(); 2].map(|()| self.new_block());
        self.branch([exit, rest]);
        let (outer, count) = (self.scope.len(), self.below(2));
        self.block = exit;
        self.statements(count, families, depth);
        if self.chance(10) {
            self.statement(vec![word("unreachable")])
        } else {
            self.finish(None, outer)
        }
        self.scope.truncate(outer);
        self.block = rest;
    }

    /// Goes on only if one of two conditions holds, so that the edges which meet may agree on something.
    fn either(&mut self) {
        let [second, exit, join] = [(); 3].map(|()| self.new_block());
        self.branch([join, second]);
        let outer = self.scope.len();
        self.block = second;
        if self.chance(30) {
            self.expression();
            self.observe_unused(outer, &[]);
        }
        self.branch([join, exit]);
        self.block = exit;
        self.finish(None, outer);
        self.scope.truncate(outer);
        self.block = join;
        let asked = self.condition(0);
        self.observe(&asked);
    }

    /// A loop that tests at its top or at its bottom.
    fn repeat(&mut self, families: &[&[Rule]], depth: usize) {
        let mut types = self.phi_types(1);
        types.extend(Some(types[0]).filter(|_| self.chance(35)));
        let starts: Vec<Value> = types.iter().map(|&ty| self.operand(ty, 55)).collect();
        let (entry, header, exit) = (self.block, self.new_block(), self.new_block());
        self.jump(header);
        self.block = header;
        let phi = |value: Value| {
            self.define(
                value.ty,
                vec![word(format!("phi {}", value.ty)), Token::Incoming(value, entry)],
                None,
            )
        };
        let phis: Vec<Value> = starts.iter().cloned().map(phi).collect();
        let tests_first = self.chance(35);
        if tests_first {
            let body = self.new_block();
            self.branch([body, exit]);
            self.block = body;
        }
        let (outer, count, stride) = (self.scope.len(), self.below(3), self.pick(&[1, 1, 1, -1, 2]));
        self.statements(count, families, depth);
        // A test for an invariant to decide.
        for phi in phis.iter().filter(|phi| !phi.ty.is_float()) {
            if self.chance(40) {
                let alike: Vec<&Value> = starts.iter().filter(|start| start.ty == phi.ty).collect();
                let start = self.pick(&alike);
                let (predicate, bound) =
                    (self.predicate(), if self.chance(50) { start.clone() } else { self.variable(phi.ty) });
                self.apply(predicate, Flags::empty(), phi.ty.with_width(1), &[phi.clone(), bound]);
            }
        }
        let amount = (types[0].is_int() && self.chance(25)).then(|| self.variable(types[0]));
        let step = |phi: &Value| match self.below(5) {
            0..=2 if phi.ty.is_int() => {
                let stride = self.constant_near(phi.ty, &Int::signed(phi.ty.width(), stride));
                let stride = amount.clone().filter(|amount| amount.ty == phi.ty).unwrap_or(stride);
                let op = self.pick(&[Op::Add, Op::Add, Op::Sub]);
                self.apply(op, Flags::empty(), phi.ty, &[phi.clone(), stride])
            }
            3 => self.common(phi.ty),
            _ => self.operand(phi.ty, 15),
        };
        let next: Vec<Value> = phis.iter().map(step).collect();
        if tests_first {
            self.observe_unused(outer, &next);
            self.jump(header);
            self.scope.truncate(outer);
        } else {
            self.branch([header, exit]);
        }
        for (line, value) in self.program.blocks[header].iter_mut().zip(next) {
            line.tokens.push(Token::Incoming(value, self.block));
        }
        self.block = exit;
    }
}
