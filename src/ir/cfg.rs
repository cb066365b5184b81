//! Dominators and loops. Edges stay while a function is edited, so these are computed once.

use super::{BlockId, Function, ValueId};

const UNREACHED: u32 = u32::MAX;

#[derive(Debug)]
pub struct Cfg {
    /// Reachable blocks in a preorder of the dominator tree whose siblings are in reverse postorder,
    /// so that every edge but a retreating one goes forward.
    preorder: Vec<BlockId>,
    position: Vec<u32>,
    subtree_size: Vec<u32>,
    parent: Vec<Option<BlockId>>,
    innermost_loop: Vec<Option<BlockId>>,
    loop_depth: Vec<u32>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks().len();
        let order = reverse_postorder(function);
        let parent = immediate_dominators(function, &order);
        let mut subtree_size = vec![1; count];
        for &block in order.iter().rev() {
            if let Some(parent) = parent[block.index()] {
                subtree_size[parent.index()] += subtree_size[block.index()];
            }
        }
        let (mut position, mut next_child) = (vec![UNREACHED; count], vec![0; count]);
        let mut preorder = order.clone();
        for &block in &order {
            let at = parent[block.index()].map_or(0, |parent| {
                next_child[parent.index()] += subtree_size[block.index()];
                next_child[parent.index()] - subtree_size[block.index()]
            });
            (position[block.index()], next_child[block.index()], preorder[at as usize]) = (at, at + 1, block);
        }
        let (innermost_loop, loop_depth) = (vec![None; count], vec![0; count]);
        let mut cfg = Self { preorder, position, subtree_size, parent, innermost_loop, loop_depth };
        cfg.find_loops(function);
        cfg
    }

    /// Natural loops, innermost first, each collapsed into its header once it is found.
    fn find_loops(&mut self, function: &Function) {
        let mut outermost: Vec<BlockId> = function.blocks().collect();
        let mut enclosing: Vec<Option<BlockId>> = vec![None; outermost.len()];
        for header in self.preorder.clone().into_iter().rev() {
            let latches =
                function[header].predecessors.iter().filter(|&&latch| self.dominates(header, latch));
            let mut pending: Vec<BlockId> = latches.copied().collect();
            if !pending.is_empty() {
                self.innermost_loop[header.index()] = Some(header);
            }
            while let Some(mut block) = pending.pop() {
                while outermost[block.index()] != block {
                    outermost[block.index()] = outermost[outermost[block.index()].index()];
                    block = outermost[block.index()];
                }
                if block != header && self.is_reachable(block) {
                    (outermost[block.index()], enclosing[block.index()]) = (header, Some(header));
                    self.innermost_loop[block.index()].get_or_insert(header);
                    pending.extend(&function[block].predecessors);
                }
            }
        }
        for &block in &self.preorder {
            let outer = enclosing[block.index()].map_or(0, |header| self.loop_depth[header.index()]);
            self.loop_depth[block.index()] =
                outer + u32::from(self.innermost_loop[block.index()] == Some(block));
        }
    }

    /// The reachable blocks, each after its dominators, and each subtree in one piece.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// The instructions of the reachable blocks, in that order.
    pub fn instructions(&self, function: &Function) -> impl Iterator<Item = ValueId> {
        self.preorder.iter().flat_map(|&block| function.instructions(block))
    }

    /// In that order. `None` for an unreachable block.
    pub fn position(&self, block: BlockId) -> Option<usize> {
        self.is_reachable(block).then(|| self.position[block.index()] as usize)
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block.index()] != UNREACHED
    }

    /// The sources of the reachable edges into a block, without those that close a loop.
    pub fn entering(&self, function: &Function, block: BlockId) -> impl Iterator<Item = BlockId> {
        let sources = function[block].predecessors.iter().copied();
        sources.filter(move |&from| self.is_reachable(from) && !self.dominates(block, from))
    }

    /// What a phi is on entering its loop, and what on going round, if each is one value.
    pub fn start_and_next(&self, function: &Function, phi: ValueId) -> Option<(ValueId, ValueId)> {
        let (header, mut start, mut next) = (function.block_of(phi), None, None);
        for (&from, &arm) in function[header].predecessors.iter().zip(function[phi].operands()) {
            let only = if self.dominates(header, from) { &mut next } else { &mut start };
            if *only.get_or_insert(arm) != arm {
                return None;
            }
        }
        start.zip(next)
    }

    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.parent[block.index()]
    }

    /// A block dominates itself. False if either is unreachable.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let (start, at) = (self.position[a.index()], self.position[b.index()]);
        at != UNREACHED && start <= at && at - start < self.subtree_size[a.index()]
    }

    /// The nearest block that dominates two reachable ones.
    pub fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        let mut above = std::iter::successors(Some(a), |&block| self.immediate_dominator(block));
        above.find(|&block| self.dominates(block, b)).unwrap_or(BlockId(0))
    }

    /// The header of the innermost natural loop around `block`.
    pub fn innermost_loop(&self, block: BlockId) -> Option<BlockId> {
        self.innermost_loop[block.index()]
    }

    pub fn loop_depth(&self, block: BlockId) -> u32 {
        self.loop_depth[block.index()]
    }

    /// Whether an instruction placed just before `point` may use `value`.
    pub fn is_available(&self, function: &Function, value: ValueId, point: ValueId) -> bool {
        let (Some(home), here) = (function[value].block(), function.block_of(point)) else {
            return !function[value].is_instruction();
        };
        if home == here {
            return function.comes_before(value, point);
        }
        if function.terminator(home) != value {
            return self.dominates(home, here);
        }
        // An invoke has its result on the first edge only.
        let normal = function[home].successors.first();
        normal.is_some_and(|&normal| function[normal].predecessors.len() == 1 && self.dominates(normal, here))
    }
}

fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let mut seen = vec![false; function.blocks().len()];
    let (mut order, mut stack) = (Vec::new(), vec![(BlockId(0), 0)]);
    seen[0] = true;
    while let Some((block, visited)) = stack.pop() {
        // Last successor first, so that the order follows the usual source order.
        let Some(&successor) = function[block].successors.iter().nth_back(visited) else {
            order.push(block);
            continue;
        };
        stack.push((block, visited + 1));
        if !std::mem::replace(&mut seen[successor.index()], true) {
            stack.push((successor, 0));
        }
    }
    order.reverse();
    order
}

/// The iterative algorithm of Cooper, Harvey and Kennedy.
fn immediate_dominators(function: &Function, order: &[BlockId]) -> Vec<Option<BlockId>> {
    let mut number = vec![UNREACHED; function.blocks().len()];
    for (at, block) in order.iter().enumerate() {
        number[block.index()] = at as u32;
    }
    let mut dominator = vec![UNREACHED; order.len()];
    dominator[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (at, &block) in order.iter().enumerate().skip(1) {
            let numbers = function[block].predecessors.iter().map(|predecessor| number[predecessor.index()]);
            let mut known: Vec<u32> =
                numbers.filter(|&n| n != UNREACHED && dominator[n as usize] != UNREACHED).collect();
            // Deepest first, so that a join of a long chain of guards walks the chain once.
            known.sort_unstable_by(|a, b| b.cmp(a));
            let common = known.into_iter().reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = dominator[a as usize] } else { b = dominator[b as usize] }
                }
                a
            });
            let common = common.unwrap_or(UNREACHED);
            changed |= std::mem::replace(&mut dominator[at], common) != common;
        }
    }
    let parent = |&at: &u32| (at != UNREACHED && at != 0).then(|| order[dominator[at as usize] as usize]);
    number.iter().map(parent).collect()
}
