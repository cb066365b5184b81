//! Writes an example as `@src` and `@tgt`. Equal examples get equal text.

use std::collections::BTreeSet;

use crate::analysis::Facts;
use crate::egraph::plan::reread_leaves;
use crate::egraph::region::{Assumption, Content, ItemId};
use crate::ir::{Int, Node, Op, Pred, Type};
use crate::llvm::Module;
use crate::passes::synthesis::{Example, tighter_range};
use crate::verify::{Solver, SolverMissing, Verdict, verify_pair};
use crate::workbench::listing::{self, Listing, Value};

/// Decides whether the second function of a module refines the first.
pub fn verdict(text: &str, solver: &Solver) -> Result<Verdict, SolverMissing> {
    match Module::parse(text.as_bytes(), "a pair").map(|mut module| module.read_described().0).as_deref() {
        Ok([source, target]) => verify_pair([source, target], solver),
        Ok(_) => Ok(Verdict::Undecided("a pair is not two functions".to_owned())),
        Err(error) => Ok(Verdict::Undecided(error.to_string())),
    }
}

pub fn module(example: &Example) -> String {
    module_and_leaves(example).0
}

/// Also gives the item that each parameter stands for.
pub fn module_and_leaves(example: &Example) -> (String, Vec<ItemId>) {
    let (mut declarations, mut leaves) = (BTreeSet::new(), Vec::new());
    let mut source = Writer { example, leaves: &mut leaves, listing: Listing::new(&mut declarations) };
    let result = source.item(example.region.root);
    let under_root = source.listing.len();
    let seeds: Vec<ItemId> = example.reused().filter(|&item| source.is_new(item, under_root)).collect();
    source.context(&seeds);
    let source = source.function("src", &result);

    let mut target = Writer { example, leaves: &mut leaves, listing: Listing::new(&mut declarations) };
    let result = example.program.fold(|node, operands| match node {
        Node::Input(_, item) => target.item(*item),
        Node::Constant(ty, constant) => Value::constant(*ty, constant.clone()),
        &Node::Apply { op, ty, flags, .. } => target.listing.apply(op, flags, ty, operands),
    });
    // Last on both sides, so that the result lives across the same calls and the machine code can be compared.
    target.context(&seeds);
    let target = target.function("tgt", &result);
    (listing::module([source, target], declarations), leaves)
}

struct Writer<'w> {
    example: &'w Example,
    /// In the order of the parameters.
    leaves: &'w mut Vec<ItemId>,
    listing: Listing<'w>,
}

impl Writer<'_> {
    /// Regions have at most 128 items, which bounds the depth.
    fn item(&mut self, id: ItemId) -> Value {
        let items = &self.example.region.items;
        let operands: Vec<Value> = items[id].operands.iter().map(|&operand| self.item(operand)).collect();
        match &items[id].content {
            Content::Constant { constant, .. } => Value::constant(items[id].ty, constant.clone()),
            &Content::Apply(op, flags) => self.listing.apply(op, flags, items[id].ty, &operands),
            Content::Leaf { .. } | Content::ChosenUndef => {
                let position = self.leaves.iter().position(|&leaf| leaf == id).unwrap_or_else(|| {
                    self.leaves.push(id);
                    self.leaves.len() - 1
                });
                Value::named(items[id].ty, format!("%x{position}"))
            }
        }
    }

    fn negation(&mut self, id: ItemId) -> Value {
        let item = &self.example.region.items[id];
        if let (&Content::Apply(Op::Icmp(pred), flags), &[a, b]) = (&item.content, &item.operands[..]) {
            let operands = [self.item(a), self.item(b)];
            return self.listing.apply(Op::Icmp(pred.inverse()), flags, Type::BOOL, &operands);
        }
        let test = self.item(id);
        self.listing.plain(Op::Xor, test, Value::constant(Type::BOOL, Int::from_bool(true)))
    }

    /// Whether an item is none of the first `count` instructions, nor a leaf.
    fn is_new(&mut self, item: ItemId, count: usize) -> bool {
        let value = self.item(item);
        self.listing.position(&value).is_some_and(|position| position >= count)
    }

    /// What is assumed, and the other uses that make a reused value free.
    fn context(&mut self, seeds: &[ItemId]) {
        for assumption in &self.example.region.assumptions {
            if let Assumption::Tested(item, outcome) | Assumption::Selected(item, outcome) = *assumption {
                let test = if outcome { self.item(item) } else { self.negation(item) };
                self.listing.assume(&test);
            }
        }
        for leaf in self.leaves.clone() {
            self.assume_facts(leaf);
        }
        for &seed in seeds {
            let value = self.item(seed);
            self.listing.call_void(&format!("use.{}", value.ty), "", &value, "");
        }
    }

    /// Those that a `range` attribute does not state.
    fn assume_facts(&mut self, leaf: ItemId) {
        let item = &self.example.region.items[leaf];
        let Some(facts) = item.facts.filter(|_| !item.ty.is_float()) else { return };
        let (value, unknown) = (self.item(leaf), Facts::unknown(facts.width));
        let constant = |bits: u128| Value::constant(value.ty, Int::new(facts.width, bits));
        if value.ty.is_ptr() {
            if facts.is_non_zero() {
                let test = self.listing.plain(Op::Icmp(Pred::Ne), value.clone(), constant(0));
                self.listing.assume(&test);
            }
            return;
        }
        let stated = tighter_range(&facts).map_or(unknown, |(low, high)| Facts::of_range(&low, &high));
        let bits = (facts.zeros | facts.ones) & !(stated.zeros | stated.ones);
        if bits != 0 {
            let masked = self.listing.plain(Op::And, value.clone(), constant(bits));
            let test = self.listing.plain(Op::Icmp(Pred::Eq), masked, constant(facts.ones & bits));
            self.listing.assume(&test);
        }
    }

    fn function(self, name: &str, result: &Value) -> String {
        let Example { region, program } = self.example;
        let reread = reread_leaves(region, program);
        let parameter = |(position, &leaf): (usize, &ItemId)| {
            let (item, ty) = (&region.items[leaf], region.items[leaf].ty);
            let is_defined =
                reread.contains(&leaf) || matches!(item.content, Content::Leaf { never_poison: true, .. });
            let range = item.facts.as_ref().and_then(tighter_range).filter(|_| ty.is_int());
            let range = range
                .map(|(low, high)| format!(" range({ty} {low}, {})", high.add(&Int::new(ty.width(), 1))));
            format!(
                "{ty}{}{} %x{position}",
                if is_defined { " noundef" } else { "" },
                range.unwrap_or_default()
            )
        };
        let parameters: Vec<String> = self.leaves.iter().enumerate().map(parameter).collect();
        listing::function(name, &parameters, &self.listing.block_text(self.listing.block), result)
    }
}
