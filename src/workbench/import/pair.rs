//! The values that two functions return, as one graph of shared nodes.

use crate::hash::HashMap;
use crate::ir::{Constant, Expression, Flags, Function, Int, Lane, Node, Op, Pred, Type, ValueId};

/// For each function. It also bounds the depth of every walk over a pair.
const MAX_VALUES: usize = 48;

#[derive(Default)]
pub struct Pair {
    /// The inputs are arguments. The pattern's nodes come before all others.
    pub nodes: Expression,
    pub pattern: usize,
    pub pattern_nodes: usize,
    pub result: usize,
    /// What `@src` assumes of the pattern's inputs.
    pub assumed: Vec<usize>,
    /// The pattern's `noundef` inputs.
    pub defined: Vec<usize>,
    /// Its inputs with an inclusive range. A pointer has one if it is not null.
    pub ranges: Vec<(usize, Int, Int)>,
}

impl Pair {
    pub fn read(source: &Function, target: &Function) -> Result<Self, String> {
        let signature = |function: &Function| {
            let returned = returned(function)?;
            let types = function.arguments.iter().chain([&returned]).map(|&id| function[id].ty);
            Ok::<Vec<Type>, String>(types.collect())
        };
        if signature(source)? != signature(target)? {
            return Err("@src and @tgt differ in their types".into());
        }
        let mut pair = Self::default();
        let mut reader = Reader { function: source, is_pattern: true, seen: HashMap::default(), visits: 0 };
        pair.pattern = reader.value(&mut pair, returned(source)?)?;
        pair.pattern_nodes = pair.nodes.node_count();
        for id in &source.arguments {
            let (Some(&node), attributes) = (reader.seen.get(id), &source[*id].attributes) else { continue };
            pair.defined.extend(attributes.noundef.then_some(node));
            pair.ranges.extend(attributes.range.as_deref().cloned().map(|(low, high)| (node, low, high)));
        }
        for id in source.all_instructions().filter(|&id| source[id].op == Op::Assume) {
            let test = reader.value(&mut pair, source[id].operands()[0])?;
            pair.assumed.push(test);
        }
        let mut reader = Reader { function: target, is_pattern: false, seen: HashMap::default(), visits: 0 };
        pair.result = reader.value(&mut pair, returned(target)?)?;
        match pair.nodes[pair.pattern] {
            _ if pair.result == pair.pattern => {
                Err("both functions return the same value, flags aside".into())
            }
            Node::Apply { .. } => Ok(pair),
            _ => Err("@src returns no instruction, so there is nothing to match".into()),
        }
    }

    /// An older node stands in if it promises no more than `flags`. The result's own flags are left out.
    fn apply(&mut self, op: Op, ty: Type, flags: Flags, operands: &[usize], is_pattern: bool) -> usize {
        let stands_in = |old: &Node| {
            matches!(old, Node::Apply { flags: own, .. } if flags.contains(*own))
                && (old.op(), old.ty(), old.operands()) == (Some(op), ty, operands)
        };
        let older = self.nodes.nodes().position(stands_in).filter(|_| !is_pattern);
        let flags = if is_pattern { flags } else { Flags::empty() };
        older.unwrap_or_else(|| self.nodes.add(Node::Apply { op, ty, flags, operands: operands.into() }))
    }

    pub fn int(&self, node: usize) -> Option<&Int> {
        self.nodes[node].constant().filter(|_| self.nodes[node].ty().is_int())?.as_int()
    }
}

fn returned(function: &Function) -> Result<ValueId, String> {
    let name = &function.name;
    let (Some(block), 1) = (function.blocks().next(), function.blocks().len()) else {
        return Err(format!("@{name} has several blocks, and a rule describes one value"));
    };
    let last = &function[function.terminator(block)];
    let value = last.operands().first().filter(|_| last.op == Op::Return);
    value.copied().ok_or_else(|| format!("@{name} returns no value"))
}

struct Reader<'f> {
    function: &'f Function,
    is_pattern: bool,
    seen: HashMap<ValueId, usize>,
    visits: usize,
}

impl Reader<'_> {
    fn value(&mut self, pair: &mut Pair, id: ValueId) -> Result<usize, String> {
        if let Some(&node) = self.seen.get(&id) {
            return Ok(node);
        }
        let (function, value) = (self.function, &self.function[id]);
        self.visits += 1;
        if self.visits > MAX_VALUES {
            return Err(format!("@{} has more than the limit of {MAX_VALUES} values", function.name));
        }
        let ty = value.ty.element();
        let unfit = |what: &str| Err(format!("`{}` in @{} {what}", function.operand_text(id), function.name));
        let (op, operands) = match (value.op, value.operands()) {
            (Op::ExtractValue(field), &[whole]) if let Op::WithOverflow(checked) = function[whole].op => {
                (checked.field(field), function[whole].operands())
            }
            (Op::BitCast, operands) => (crate::egraph::lower::lanewise_op(function, id), operands),
            other => other,
        };
        let position = function.arguments.iter().position(|&argument| argument == id);
        let node = match (position, value.constant()) {
            _ if ty.width() == 0 => return unfit("is no integer, pointer or float"),
            (Some(position), _) => pair.nodes.add(Node::Input(ty, position)),
            (_, Some(Constant::Splat(Lane::Undef))) => return unfit("cannot be written in a rule"),
            (_, Some(constant @ Constant::Splat(_))) => pair.nodes.add(Node::Constant(ty, constant.clone())),
            (_, Some(_)) => {
                return unfit("differs from lane to lane, and an imported rule treats all lanes alike");
            }
            _ if op.is_crossing() => return unfit("moves lanes, and such a rule has to be written by hand"),
            _ if !op.is_lanewise() => return unfit("comes from an operation that rules do not have"),
            _ => {
                let flags = value.flags & op.allowed_flags();
                let operands = operands.iter().map(|&operand| self.respelled(pair, op, operands, operand));
                let operands: Vec<usize> = operands.collect::<Result<_, _>>()?;
                self.operation(pair, op, flags, ty, operands)
            }
        };
        self.seen.insert(id, node);
        Ok(node)
    }

    /// An operand of a pattern, as the e-graph holds it.
    fn respelled(&mut self, pair: &mut Pair, op: Op, all: &[ValueId], id: ValueId) -> Result<usize, String> {
        let Some(int) = self.function[id].as_int().filter(|_| self.is_pattern && all.len() == 2) else {
            return self.value(pair, id);
        };
        let step = |down: bool| Int::signed(int.width(), if down { -1 } else { 1 });
        let int = match op {
            Op::Sub if id == all[1] => int.neg(),
            Op::Icmp(pred) if is_lax(pred) => int.add(&step(pred.is_greater() == (id == all[1]))),
            _ => int.clone(),
        };
        Ok(pair.nodes.add(Node::Constant(self.function[id].ty.element(), int.into())))
    }

    fn operation(&self, pair: &mut Pair, op: Op, flags: Flags, ty: Type, operands: Vec<usize>) -> usize {
        let is_constant = |position: usize| self.is_pattern && pair.int(operands[position]).is_some();
        let (op, flags, operands) = match op {
            Op::Gep => {
                return operands[1..].chunks(2).fold(operands[0], |base, step| {
                    pair.apply(op, ty, flags, &[&[base], step].concat(), self.is_pattern)
                });
            }
            Op::Sub if is_constant(1) => (Op::Add, flags & Flags::NSW, operands),
            Op::Icmp(pred) if is_lax(pred) && (is_constant(0) || is_constant(1)) => {
                (Op::Icmp(pred.inverse().swapped()), Flags::empty(), operands)
            }
            _ => (op, flags, operands),
        };
        pair.apply(op, ty, flags, &operands, self.is_pattern)
    }
}

fn is_lax(pred: Pred) -> bool {
    !pred.is_equality() && !pred.is_strict()
}
