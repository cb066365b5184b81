//! Rewrites whole terms. The e-graph only stores them, so that two equal terms have one id and
//! facts, guards and poison work as they do in saturation.

use egg::Id;

use crate::egraph::graph::{Children, ENode, Graph};
use crate::egraph::matcher::Bindings;
use crate::egraph::region::Region;
use crate::egraph::{Search, Stepper, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::Op;

/// One rule, applied at one place.
pub struct Rewrite {
    pub rule: usize,
    pub bindings: Bindings,
    /// The whole term afterwards, as the node that stands for its class.
    pub form: Id,
}

pub struct Rewriter<'a> {
    stepper: Stepper<'a>,
    region: &'a Region,
    /// By class, the node that stands for it. Facts can put several nodes in one class.
    faces: Vec<Id>,
}

impl<'a> Rewriter<'a> {
    pub fn new(search: Search<'a>) -> Self {
        let region = search.region;
        let mut rewriter = Self { stepper: Stepper::new(search), region, faces: Vec::new() };
        rewriter.choose_faces();
        rewriter
    }

    pub fn graph(&self) -> &Graph {
        self.stepper.graph()
    }

    pub fn classes(&self) -> &[Id] {
        self.stepper.classes()
    }

    pub fn root(&self) -> Id {
        self.face(self.classes()[self.region.root])
    }

    fn face(&self, id: Id) -> Id {
        self.faces[usize::from(self.graph().find(id))]
    }

    fn node(&self, id: Id) -> &ENode {
        &self.graph().nodes_since(0)[usize::from(self.face(id))]
    }

    /// A constant, a leaf or else the oldest node. Its operands are older still, so no term has a cycle.
    fn choose_faces(&mut self) {
        let graph = self.stepper.graph();
        let mut nodes: Vec<(usize, &ENode)> = graph.nodes_since(0).iter().enumerate().collect();
        nodes.sort_by_key(|(_, node)| (node.op != Op::Constant, !node.children.is_empty()));
        self.faces.resize(nodes.len(), Id::from(0));
        for &(id, _) in nodes.iter().rev() {
            self.faces[usize::from(graph.find(id.into()))] = id.into();
        }
    }

    /// The varying classes of a term, operands first.
    fn parts(&self, form: Id) -> Vec<Id> {
        let (graph, mut seen, mut order) = (self.graph(), HashSet::default(), Vec::new());
        let mut pending = vec![(graph.find(form), false)];
        while let Some((id, is_done)) = pending.pop() {
            if is_done {
                order.push(id);
            } else if graph[id].constant.is_none() && seen.insert(id) {
                pending.push((id, true));
                pending.extend(self.node(id).children.iter().rev().map(|&child| (graph.find(child), false)));
            }
        }
        order
    }

    /// Up to `count` ways to rewrite a term once: innermost first, and there in the rules' order.
    /// The function's other instructions have turns of their own, so they are left alone.
    pub fn rewrites(&mut self, form: Id, is_on: impl Fn(usize) -> bool, count: usize) -> Vec<Rewrite> {
        let (graph, parts) = (self.graph(), self.parts(form));
        let mut others: HashSet<Id> = self.classes().iter().map(|&class| graph.find(class)).collect();
        others.remove(&graph.find(form));
        let places: Vec<Id> = parts.iter().copied().filter(|id| !others.contains(id)).collect();
        let nodes: Vec<(Id, ENode)> = parts.iter().map(|&id| (id, self.node(id).clone())).collect();
        let mut matches = self.stepper.matches(&parts, &places);
        matches.retain(|found| is_on(found.rule));
        matches.sort_by_key(|found| (places.iter().position(|&id| id == found.class), found.rule));

        let mut rewrites = Vec::new();
        for found in matches {
            if rewrites.len() == count {
                break;
            }
            let Some(result) = self.stepper.result(&found) else { continue };
            let graph = self.stepper.graph_mut();
            if graph.find(result) != graph.find(found.class) {
                let form = substitute(graph, &nodes, found.class, result);
                rewrites.push(Rewrite { rule: found.rule, bindings: found.bindings, form });
            }
        }
        self.stepper.settle();
        self.choose_faces();
        for rewrite in &mut rewrites {
            rewrite.form = self.face(rewrite.form);
        }
        rewrites
    }

    /// What it takes to put `form` in the root's place.
    pub fn verdict(&self, form: Id) -> Verdict {
        // Facts alone may have shown that the root is a constant or a leaf.
        if self.face(form) == self.root() && !self.node(form).children.is_empty() {
            return Verdict::Keep;
        }
        let under: Vec<Id> = self.parts(form).into_iter().rev().collect();
        match self.stepper.replace_root(form, &under) {
            // An `and` that must hide poison is written as the very select that it came from.
            Verdict::Replace(plan)
                if plan.form[plan.form.root()].op().is_some() && plan.restates(self.region) =>
            {
                Verdict::Keep
            }
            verdict => verdict,
        }
    }
}

/// Rebuilds a term, given operands first, with `new` for `old`. Each new part equals the one that it
/// replaces, so it takes over that one's facts and flags.
fn substitute(graph: &mut Graph, nodes: &[(Id, ENode)], old: Id, new: Id) -> Id {
    let (mut replaced, mut whole) = (HashMap::<Id, Id>::default(), new);
    for (id, node) in nodes {
        let replacement = |child: Id| replaced.get(&graph.find(child)).copied();
        whole = if *id == old {
            new
        } else if node.children.iter().any(|&child| replacement(child).is_some()) {
            let children: Children =
                node.children.iter().map(|&child| replacement(child).unwrap_or(child)).collect();
            graph.add_promised(node.op, graph.promised(node), node.ty, &children)
        } else {
            *id
        };
        if whole != *id {
            if graph[*id].defined {
                let facts = graph[*id].facts;
                graph.assert(whole, &facts);
            }
            replaced.insert(graph.find(*id), whole);
        }
    }
    whole
}
