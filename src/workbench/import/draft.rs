//! One way to write a pair as a rule.

use super::pair::Pair;
use crate::ir::{Flags, FloatOp, Int, Lane, Node, Op, Slot, Type, outcome};

const INPUT_NAMES: [&str; 4] = ["x", "y", "z", "w"];

#[derive(Clone, PartialEq)]
pub enum Condition {
    /// A node of the pair is true.
    Assumed(usize),
    Written(String),
}

#[derive(Clone)]
pub struct Draft<'p> {
    pub name: &'p str,
    pub pair: &'p Pair,
    pub any_width: bool,
    /// By node.
    pub flags: Vec<Flags>,
    /// By node: a constant's name in the pattern, or its formula in the result.
    pub symbols: Vec<Option<String>>,
    pub guards: Vec<Condition>,
}

impl<'p> Draft<'p> {
    pub fn as_written(name: &'p str, pair: &'p Pair) -> Self {
        let flags_of =
            |node: &Node| if let Node::Apply { flags, .. } = node { *flags } else { Flags::empty() };
        let (flags, symbols) =
            (pair.nodes.nodes().map(flags_of).collect(), vec![None; pair.nodes.node_count()]);
        let mut draft = Self { name, pair, any_width: false, flags, symbols, guards: Vec::new() };
        let ranges = pair.ranges.iter().map(|(node, low, high)| match pair.nodes[*node].ty().is_ptr() {
            true => format!("(ne {} null)", draft.name_of(*node)),
            false => format!("(in {} {low} {high})", draft.name_of(*node)),
        });
        let defined = pair.defined.iter().map(|&node| format!("(defined {})", draft.name_of(node)));
        let assumed = pair.assumed.iter().map(|&node| Condition::Assumed(node));
        draft.guards = assumed.chain(ranges.chain(defined).map(Condition::Written)).collect();
        draft
    }

    pub fn has_symbols(&self) -> bool {
        self.symbols.iter().any(Option::is_some)
    }

    /// An input's name, or the one that `let` gives an operation.
    pub fn name_of(&self, node: usize) -> String {
        match self.pair.nodes[node] {
            Node::Input(_, position) => {
                INPUT_NAMES.get(position).map_or(format!("x{position}"), |&name| name.into())
            }
            _ => format!("t{node}"),
        }
    }

    pub fn text(&self) -> String {
        // The first pass learns which parts of the pattern are mentioned again.
        let mut writer = Writer { draft: self, named: vec![false; self.flags.len()], written: Vec::new() };
        writer.rule();
        writer.rule()
    }

    fn literal(&self, lane: &Lane, ty: Type) -> String {
        let (Some(int), width) = (lane.as_int(), ty.width()) else { return "poison".into() };
        let words = [
            (Int::signed_min(width), "int-min"),
            (Int::signed_max(width), "int-max"),
            (Int::new(width, width.into()), "width"),
            (Int::new(width, u128::from(width) - 1), "top"),
        ];
        match words.iter().find(|(value, _)| self.any_width && width > 4 && value == int) {
            _ if ty.is_ptr() => "null".into(),
            _ if let Some(format) = ty.format() => crate::ir::semantics::float_literal(format, int),
            Some((_, word)) => (*word).into(),
            None => int.to_string(),
        }
    }
}

struct Writer<'d> {
    draft: &'d Draft<'d>,
    named: Vec<bool>,
    written: Vec<usize>,
}

impl Writer<'_> {
    fn rule(&mut self) -> String {
        let (draft, pair) = (self.draft, self.draft.pair);
        self.written.clear();
        let (pattern, result) = (self.term(pair.pattern, true), self.term(pair.result, false));
        let guards = draft.guards.iter().map(|guard| match guard {
            Condition::Assumed(node) => self.term(*node, false),
            Condition::Written(text) => text.clone(),
        });
        let guards = guards.collect::<Vec<_>>().join(" ");
        let guards = if guards.is_empty() { guards } else { format!("\n  (if {guards})") };
        format!("(rule {}\n  {pattern}\n  {result}{guards})", draft.name)
    }

    fn term(&mut self, node: usize, in_pattern: bool) -> String {
        let (draft, pair) = (self.draft, self.draft.pair);
        let (content, ty) = (&pair.nodes[node], pair.nodes[node].ty());
        let (text, needs_type) = match content {
            Node::Constant(_, constant) => {
                return draft.symbols[node].clone().unwrap_or_else(|| draft.literal(constant.lane(0), ty));
            }
            _ if self.written.contains(&node) && node != pair.pattern => {
                self.named[node] = true;
                return draft.name_of(node);
            }
            Node::Input(..) => (draft.name_of(node), in_pattern),
            Node::Apply { op, operands, .. } => {
                let mut words: Vec<String> = draft.flags[node].names().map(String::from).collect();
                words.extend(operands.iter().map(|&operand| self.term(operand, in_pattern)));
                match (*op, op.parameter()) {
                    (Op::Float(FloatOp::Compare(outcomes), _), _) => {
                        words.insert(words.len() - 2, outcome::NAMES[usize::from(outcomes)].into())
                    }
                    (_, classes) => words.extend(classes.map(|classes| classes.saturating_u32().to_string())),
                }
                let is_untyped = |&arm: &usize| pair.nodes[arm].constant().is_some();
                let picks_constants = *op == Op::Select && operands[1..].iter().all(is_untyped);
                let converts = op
                    .typing()
                    .is_some_and(|typing| typing.result.is_some() && typing.operands[0] == Slot::Other);
                let changes_type = converts || picks_constants;
                (format!("({op} {})", words.join(" ")), changes_type && node != pair.result)
            }
        };
        let like = needs_type.then(|| self.type_name(ty, in_pattern)).flatten();
        let text = like.map(|like| format!("(as {like} {text})")).unwrap_or(text);
        if !in_pattern {
            return text;
        }
        self.written.push(node);
        match content {
            Node::Apply { .. } if self.named[node] => format!("(let {} {text})", draft.name_of(node)),
            _ => text,
        }
    }

    /// `None` where the type is left to inference.
    fn type_name(&mut self, ty: Type, in_pattern: bool) -> Option<String> {
        let (draft, pair) = (self.draft, self.draft.pair);
        let fixed = ty.is_int().then(|| ty.to_string());
        if !draft.any_width || ty.is_bool() {
            return fixed;
        }
        if in_pattern {
            return None;
        }
        match self.written.iter().copied().find(|&node| pair.nodes[node].ty() == ty) {
            Some(node) if node == pair.pattern => Some("result".into()),
            Some(node) => Some(self.term(node, false)),
            None => fixed,
        }
    }
}
