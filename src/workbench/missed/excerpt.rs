//! A step's edit has no region. So the instructions around it are cut out, and optimized alone.

use crate::egraph::Cost;
use crate::egraph::region::{Content, Item, ItemId, Places, Region};
use crate::hash::HashMap;
use crate::ir::{Expression, Flags, Function, Node, NodeId, Op, ValueId};
use crate::llvm::parse_functions;
use crate::passes::Engine;
use crate::passes::synthesis::Example;
use crate::workbench::pair;
use crate::workbench::shape::returned;

/// A step may rely on what the users of a value read of it.
const USERS_ABOVE: usize = 3;
const DEPTH: usize = 6;
const MAX_ITEMS: usize = 40;

fn is_plain(function: &Function, id: ValueId) -> bool {
    let is_number = |&each: &ValueId| function[each].ty.is_int() && !function[each].ty.is_vector();
    function[id].op.is_lanewise() && function[id].operands().iter().chain([&id]).all(is_number)
}

/// The expression that `subject` is part of.
pub fn around(function: &Function, subject: ValueId) -> Option<Region> {
    let only_user = |&id: &ValueId| {
        function.users(id).next().filter(|&user| function[id].use_count() == 1 && is_plain(function, user))
    };
    let root = std::iter::successors(Some(subject).filter(|&id| is_plain(function, id)), only_user)
        .take(1 + USERS_ABOVE)
        .last()?;
    let mut region = Region { layout: function.layout.clone(), ..Region::default() };
    region.root = add(function, root, (DEPTH, true), &mut region, &mut HashMap::default());
    Some(region)
}

fn add(
    function: &Function,
    id: ValueId,
    (depth, dies): (usize, bool),
    region: &mut Region,
    known: &mut HashMap<ValueId, ItemId>,
) -> ItemId {
    if let Some(&item) = known.get(&id) {
        return item;
    }
    let value = &function[id];
    let is_opened = depth > 0 && region.items.len() < MAX_ITEMS && is_plain(function, id);
    let operands = value.operands().iter().filter(|_| is_opened);
    let operands = operands
        .map(|&each| add(function, each, (depth - 1, dies && function[each].use_count() == 1), region, known))
        .collect();
    let content = match value.as_int() {
        Some(int) => Content::Constant { constant: int.clone().into(), refined: false },
        None if is_opened => Content::Apply(value.op, value.flags - Flags::ANNOTATED),
        None => Content::Leaf { never_poison: false, may_be_undef: true },
    };
    let saving = Cost { main: u32::from(is_opened && dies), tie_break: 0 };
    region.items.push(Item {
        content,
        ty: value.ty,
        operands,
        facts: None,
        places: Places::EVERYWHERE,
        saving,
    });
    known.insert(id, region.items.len() - 1);
    region.items.len() - 1
}

/// What the engine makes of a region in a function of its own.
pub fn optimized(engine: &Engine, region: Region) -> Option<Example> {
    let unchanged = Example { program: region.existing(region.root).into(), region };
    let (text, leaves) = pair::module_and_leaves(&unchanged);
    let mut function = parse_functions(&text).ok()?.into_iter().next()?;
    engine.optimize(&mut function);
    let mut writer = Writer {
        function: &function,
        region: &unchanged.region,
        leaves,
        program: Expression::default(),
        nodes: HashMap::default(),
    };
    writer.node(returned(&function)?)?;
    Some(Example { program: writer.program, ..unchanged })
}

struct Writer<'w> {
    function: &'w Function,
    region: &'w Region,
    leaves: Vec<ItemId>,
    program: Expression,
    nodes: HashMap<ValueId, NodeId>,
}

impl Writer<'_> {
    /// Whether a value is what an item of the region was.
    fn is_item(&self, id: ValueId, item: ItemId) -> bool {
        let (value, Item { content, ty, operands, .. }) = (&self.function[id], &self.region.items[item]);
        *ty == value.ty
            && match content {
                Content::Constant { constant, .. } => value.constant() == Some(constant),
                Content::Apply(op, _) => {
                    *op == value.op
                        && value.operands().iter().zip(operands).all(|(&id, &item)| self.is_item(id, item))
                }
                _ => self.function.arguments.iter().zip(&self.leaves).any(|pair| pair == (&id, &item)),
            }
    }

    fn node(&mut self, id: ValueId) -> Option<NodeId> {
        if let Some(&known) = self.nodes.get(&id) {
            return Some(known);
        }
        let value = &self.function[id];
        let node = match (value.op, (0..self.region.items.len()).find(|&item| self.is_item(id, item))) {
            (Op::Constant, _) => Node::Constant(value.ty, value.as_int()?.clone().into()),
            (_, Some(item)) => self.region.existing(item),
            (op, None) if op.is_lanewise() => {
                let operands = value.operands().iter().map(|&each| self.node(each)).collect::<Option<_>>()?;
                Node::Apply { op, ty: value.ty, flags: Flags::empty(), operands }
            }
            _ => return None,
        };
        Some(*self.nodes.entry(id).or_insert(self.program.add(node)))
    }
}
