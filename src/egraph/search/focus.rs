//! Which classes of a region are worth matching.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use crate::egraph::Cost;
use crate::egraph::graph::Graph;
use crate::egraph::region::Region;

pub struct Focus<'a> {
    pub region: &'a Region,
    pub graph: &'a Graph,
    /// The class of each item.
    pub classes: &'a [Id],
}

impl Focus<'_> {
    fn class(&self, item: usize) -> Id {
        self.graph.find(self.classes[item])
    }

    /// The varying classes under the root, parents first.
    pub fn reachable(&self) -> Vec<Id> {
        let (graph, root) = (self.graph, self.class(self.region.root));
        let mut seen = vec![false; graph.id_count()];
        let mut order = Vec::with_capacity(graph.id_count());
        order.push(root);
        seen[usize::from(root)] = true;
        let mut next = 0;
        while let Some(&id) = order.get(next) {
            next += 1;
            for &child in graph.proper_nodes(id).flat_map(|node| &node.children) {
                if !std::mem::replace(&mut seen[usize::from(child)], true) && graph[child].constant.is_none()
                {
                    order.push(child);
                }
            }
        }
        order
    }

    /// The classes whose forms can still lower the cost: those that no surviving value stands for,
    /// and with `spare` as many levels of those below them.
    pub fn removable(&self, spare: usize) -> Vec<bool> {
        let mut is_free = vec![false; self.graph.id_count()];
        for (id, item) in self.region.items.iter().enumerate() {
            is_free[usize::from(self.class(id))] |= item.saving == Cost::default() && item.places.0 != 0;
        }
        let mut left = vec![0; self.graph.id_count()];
        let mut pending: SmallVec<[_; 16]> = smallvec![(self.class(self.region.root), spare + 1)];
        while let Some((id, levels)) = pending.pop() {
            if levels > left[usize::from(id)] {
                left[usize::from(id)] = levels;
                let children = self.graph.proper_nodes(id).flat_map(|node| &node.children);
                pending.extend(
                    children.map(|&child| (child, levels - usize::from(is_free[usize::from(child)]))),
                );
            }
        }
        left.into_iter().map(|levels| levels > 0).collect()
    }

    /// The classes whose instructions all lie more than `reach` operands below the root.
    pub fn distant(&self, reach: usize) -> Vec<bool> {
        let mut depths = vec![usize::MAX; self.region.items.len()];
        depths[self.region.root] = 0;
        let mut distant = vec![None; self.graph.id_count()];
        for (id, item) in self.region.items.iter().enumerate().rev() {
            for &operand in &item.operands {
                depths[operand] = depths[operand].min(depths[id].saturating_add(1));
            }
            *distant[usize::from(self.class(id))].get_or_insert(true) &= depths[id] > reach;
        }
        distant.into_iter().map(Option::unwrap_or_default).collect()
    }
}
