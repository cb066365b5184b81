//! Removes switch cases that are never taken or that repeat the default, and blocks that repeat another.
//!
//! These edits only note what write-back is to do, so they come after all others. Both stay right whatever follows:
//! facts do not expire, and write-back compares the two blocks again.

use std::collections::hash_map::Entry;

use super::arm;
use crate::hash::{HashMap, HashSet};
use crate::ir::{BlockId, Cfg, EdgeEdit, Function, Op, Role, Type, ValueId};
use crate::passes::{Editor, Step};

const MAX_TAIL_LENGTH: usize = 24;
/// Each edge into a successor is searched for the tail's own.
const MAX_JOINED_EDGES: usize = 256;

pub fn run(editor: &mut Editor) {
    let done: HashSet<EdgeEdit> = editor.function.edge_edits().iter().copied().collect();
    let mut tails: HashMap<Tail, BlockId> = HashMap::default();
    for &block in editor.cfg.preorder() {
        let mut edits = idle_cases(editor, block);
        match Tail::of(&editor.function, editor.cfg, block).map(|tail| tails.entry(tail)) {
            Some(Entry::Occupied(kept)) => edits.push(EdgeEdit::MergeTail { copy: block, kept: *kept.get() }),
            Some(Entry::Vacant(place)) => _ = place.insert(block),
            None => {}
        }
        edits.retain(|edit| !done.contains(edit));
        if !edits.is_empty() {
            let last = editor.function.terminator(block);
            editor.edit(Step::ControlFlow, last, |edit| {
                edits.into_iter().for_each(|each| edit.edit_edge(each))
            });
        }
    }
}

fn idle_cases(editor: &mut Editor, block: BlockId) -> Vec<EdgeEdit> {
    let (function, cfg) = (&*editor.function, editor.cfg);
    let (switch, successors) = (&function[function.terminator(block)], &function[block].successors);
    let (Op::Switch, &[tested, ref cases @ ..]) = (switch.op, switch.operands()) else { return Vec::new() };
    if function[tested].op == Op::Constant {
        return Vec::new();
    }
    let on_entering = match function[block].predecessors[..] {
        _ if function[tested].block() == Some(block) => None,
        [from] => editor.facts.on_edge(function, cfg, tested, (from, block)),
        _ => editor.facts.on_entering(function, cfg, tested, block),
    };
    let facts = on_entering.unwrap_or_else(|| editor.facts.facts(function, cfg, tested));
    let is_idle = |&position: &usize| {
        let bits = function[cases[position]].as_int().and_then(|case| case.to_u128());
        successors[position + 1] == successors[0]
            || (facts.is_tracked() && bits.is_some_and(|bits| !facts.may_be(bits)))
    };
    (0..cases.len()).filter(is_idle).map(|case| EdgeEdit::DropCase { block, case }).collect()
}

#[derive(PartialEq, Eq, Hash)]
enum Operand {
    Outside(ValueId),
    /// By its position in the block.
    Inside(usize),
}

#[derive(PartialEq, Eq, Hash)]
struct Instruction {
    op: Op,
    ty: Type,
    call_key: u32,
    align_log2: u8,
    operands: Vec<Operand>,
}

/// All that a block does. What it reads is available wherever a block that does the same is entered.
#[derive(PartialEq, Eq, Hash)]
struct Tail {
    instructions: Vec<Instruction>,
    /// With what their phis receive.
    successors: Vec<(BlockId, Vec<Operand>)>,
    /// A merge across loops could give one a second entry.
    innermost_loop: Option<BlockId>,
}

impl Tail {
    fn of(function: &Function, cfg: &Cfg, block: BlockId) -> Option<Self> {
        let ids: Vec<ValueId> = function.instructions(block).take(MAX_TAIL_LENGTH + 1).collect();
        let (successors, last) = (&function[block].successors, &function[function.terminator(block)]);
        let may_merge = |&id: &ValueId| match (function[id].op, function[id].attributes.role) {
            (Op::Opaque, Role::Load | Role::Store | Role::Unreachable) => true,
            (Op::Opaque, _) => function[id].attributes.call_key != 0,
            (op, _) => !matches!(op, Op::Phi | Op::Switch),
        };
        let is_local = |&id: &ValueId| {
            function.users(id).all(|user| match function[user].op {
                Op::Phi => successors.contains(&function.block_of(user)),
                _ => function[user].block() == Some(block),
            })
        };
        // A back edge carries the loop's metadata.
        let is_plain =
            |&to: &BlockId| !cfg.dominates(to, block) && function[to].predecessors.len() <= MAX_JOINED_EDGES;
        if !(2..=MAX_TAIL_LENGTH).contains(&ids.len())
            || function.has_block_addresses
            || function[block].predecessors.is_empty()
            || last.attributes.has_weights
            || !(ids.iter().all(may_merge) && ids.iter().all(is_local) && successors.iter().all(is_plain))
        {
            return None;
        }
        let operand =
            |id: ValueId| ids.iter().position(|&own| own == id).map_or(Operand::Outside(id), Operand::Inside);
        let instruction = |&id: &ValueId| Instruction {
            op: function[id].op,
            ty: function[id].ty,
            call_key: function[id].attributes.call_key,
            align_log2: function[id].attributes.access_align_log2,
            operands: function[id].operands().iter().copied().map(operand).collect(),
        };
        let successor = |&to: &BlockId| {
            let arm = arm(function, block, to)?;
            Some((to, function.phis(to).map(|phi| operand(function[phi].operands()[arm])).collect()))
        };
        Some(Self {
            instructions: ids.iter().map(instruction).collect(),
            successors: successors.iter().map(successor).collect::<Option<_>>()?,
            innermost_loop: cfg.innermost_loop(block),
        })
    }
}
