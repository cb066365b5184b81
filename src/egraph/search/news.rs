//! What has changed since the last iteration, so that no pattern is tried twice on the same graph.

use std::hash::BuildHasher as _;

use egg::Id;

use crate::egraph::graph::{ENode, Graph};
use crate::hash::{BuildHasher, HashSet};

/// No pattern is tried again for a change this far below its root.
const FAR: u8 = 5;

#[derive(Default)]
pub struct News {
    /// Of each class's facts and of its nodes, as the last iteration saw them.
    digests: Vec<[u64; 2]>,
    /// How many operations a pattern needs below a class to notice a change. New facts take none,
    /// and new nodes one.
    distances: Vec<u8>,
    tried: HashSet<ENode>,
}

impl News {
    /// Those of `classes`, which come parents first, that a change is near.
    pub fn update(&mut self, graph: &Graph, classes: &[Id]) -> Vec<Id> {
        self.digests.resize(graph.id_count(), [0; 2]);
        self.distances.clear();
        self.distances.resize(graph.id_count(), FAR);
        let hasher = BuildHasher::default();
        for &id in classes {
            let class = &graph[id];
            let new = [
                hasher.hash_one((class.facts, class.defined, graph.promised_in(id))),
                hasher.hash_one(graph.nodes(id)),
            ];
            let old = std::mem::replace(&mut self.digests[usize::from(id)], new);
            self.distances[usize::from(id)] =
                (0..2).find(|&part| old[part] != new[part]).map_or(FAR, |part| part as u8);
        }
        for &id in classes.iter().rev().chain(classes.iter().rev()) {
            let below = graph.proper_nodes(id).map(|node| self.below(node) + 1);
            self.distances[usize::from(id)] = below.fold(self.distances[usize::from(id)], u8::min);
        }
        classes.iter().copied().filter(|&id| self.distances[usize::from(id)] < FAR).collect()
    }

    fn below(&self, node: &ENode) -> u8 {
        node.children.iter().map(|&child| self.distances[usize::from(child)]).min().unwrap_or(FAR)
    }

    /// Patterns of at most this depth find nothing new at a node of `class`.
    pub fn settled_depth(&self, class: Id, node: &ENode) -> u8 {
        let is_known = self.tried.contains(node) && self.distances[usize::from(class)] > 0;
        if is_known { self.below(node) } else { 0 }
    }

    pub fn note_tried(&mut self, graph: &Graph, classes: &[Id]) {
        self.tried.extend(classes.iter().flat_map(|&id| graph.proper_nodes(id)).cloned());
    }
}
