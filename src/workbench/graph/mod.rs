//! Pictures of one region's e-graph, iteration by iteration.
//!
//! The region is searched again under a watcher, which copies the graph before each iteration. A graph past the limit
//! on nodes is cut, and the picture says so.

mod formats;

use std::collections::BTreeMap;

use egg::{Id, Language};
use serde::Serialize;

use super::explain::facts_text;
use super::explain::survey::{Replay, Visit, survey};
use crate::egraph::extract::{Choice, Extraction, FormId, cost_of};
use crate::egraph::graph::{Cause, ENode, Graph};
use crate::egraph::region::ItemId;
use crate::egraph::{CostModel, Verdict, Watcher};
use crate::hash::HashSet;
use crate::ir::{Function, Op};
use crate::passes::{Engine, Settings};

#[derive(Clone, Serialize)]
struct Vertex {
    label: String,
    children: Vec<usize>,
    cost: u32,
    chosen: bool,
    #[serde(skip)]
    node: Option<ENode>,
}

#[derive(Clone, Serialize)]
struct Class {
    #[serde(rename = "type")]
    ty: String,
    /// The values of the function that it holds.
    names: Vec<String>,
    facts: Option<String>,
    nodes: Vec<Vertex>,
}

/// What can be reached from the root after one iteration.
#[derive(Serialize)]
struct Frame {
    root: usize,
    classes: BTreeMap<usize, Class>,
    /// The rules and engine steps that merged classes since the last frame, and how often.
    merges: BTreeMap<String, usize>,
    nodes_left_out: usize,
}

#[derive(Serialize)]
pub struct Picture {
    function: String,
    instruction: String,
    max_nodes: usize,
    limits_hit: Vec<&'static str>,
    frames: Vec<Frame>,
}

struct Camera<'c> {
    visit: &'c Visit,
    settings: &'c Settings,
    classes: Vec<Id>,
    frames: Vec<Frame>,
    merges_seen: usize,
}

fn canonical(graph: &Graph, node: &ENode) -> ENode {
    let mut node = node.clone().map_children(|child| graph.find(child));
    if node.op.is_commutative() {
        node.children.sort_unstable();
    }
    node
}

impl Camera<'_> {
    fn vertex(&self, graph: &Graph, class: Id, node: ENode) -> Vertex {
        let model: &dyn CostModel = &*self.settings.cost;
        let (label, cost) = match (node.op, &graph[class].constant) {
            (Op::Constant, Some(constant)) => (constant.display(node.ty).to_string(), 0),
            (Op::Argument, _) => (self.visit.name(node.payload as usize).to_owned(), 0),
            (op, _) => {
                let by_constant = node.any(|child| graph[child].constant.is_some());
                (op.to_string(), cost_of(model, op, node.ty, graph[node.children[0]].ty, by_constant).main)
            }
        };
        let children = node.children.iter().map(|&child| child.into()).collect();
        Vertex { label, children, cost, chosen: false, node: Some(node) }
    }

    fn shoot(&mut self, graph: &Graph) {
        let root = graph.find(self.classes[self.visit.region.root]);
        let (mut classes, mut pending) = (BTreeMap::new(), vec![root]);
        while let Some(id) = pending.pop() {
            classes.entry(usize::from(id)).or_insert_with(|| {
                let mut nodes: Vec<ENode> =
                    graph.nodes(id).iter().map(|node| canonical(graph, node)).collect();
                nodes.sort();
                nodes.dedup();
                pending.extend(nodes.iter().flat_map(|node| &node.children));
                let is_varying = graph[id].constant.is_none();
                let is_named = |&item: &ItemId| {
                    graph.find(self.classes[item]) == id && !self.visit.region.items[item].operands.is_empty()
                };
                Class {
                    ty: graph[id].ty.to_string(),
                    names: (0..self.classes.len())
                        .filter(is_named)
                        .filter_map(|item| self.visit.names[item].clone())
                        .collect(),
                    facts: facts_text(&graph[id].facts).filter(|_| is_varying),
                    nodes: nodes.into_iter().map(|node| self.vertex(graph, id, node)).collect(),
                }
            });
        }
        let mut merges = BTreeMap::new();
        for (cause, ..) in &graph.merges[std::mem::replace(&mut self.merges_seen, graph.merges.len())..] {
            let name = match *cause {
                Cause::Rule(rule) => Some(self.settings.rules.rules()[rule].name.as_str()),
                cause => cause.step_name(),
            };
            name.into_iter().for_each(|name| *merges.entry(name.to_owned()).or_default() += 1);
        }
        self.frames.push(Frame { root: root.into(), classes, merges, nodes_left_out: 0 });
    }

    /// The nodes of a form, or of the root as written.
    fn chosen(&self, graph: &Graph, extraction: &Extraction, best: Option<FormId>) -> HashSet<ENode> {
        let (mut forms, mut items) = (Vec::from_iter(best), Vec::new());
        let (mut chosen, mut seen) = (HashSet::default(), HashSet::default());
        items.extend(best.is_none().then_some(self.visit.region.root));
        let constant = |class: Id| graph.nodes(class).iter().find(|node| node.op == Op::Constant);
        while let Some(form) = forms.pop() {
            let (node, operands) = match &extraction.forms[form].choice {
                _ if !seen.insert(form) => continue,
                Choice::Build(node, operands) => (Some(*node), &operands[..]),
                Choice::Logical(node, operands) => (Some(*node), &operands[..]),
                Choice::Constant => (constant(extraction.forms[form].class), &[][..]),
                Choice::Existing(item) => {
                    items.push(*item);
                    continue;
                }
            };
            chosen.extend(node.map(|node| canonical(graph, node)));
            forms.extend(operands);
        }
        while let Some(item) = items.pop() {
            let node = canonical(graph, &graph.nodes_since(0)[usize::from(self.classes[item])]);
            chosen.extend(node.children.iter().filter_map(|&child| constant(child)).cloned());
            if chosen.insert(node) {
                items.extend(&self.visit.region.items[item].operands);
            }
        }
        chosen
    }
}

impl Watcher for Camera<'_> {
    fn iteration(&mut self, graph: &Graph, classes: &[Id]) {
        self.classes = classes.to_vec();
        self.shoot(graph);
    }

    fn extracted(&mut self, graph: &Graph, extraction: &Extraction, best: Option<FormId>) {
        let is_replaced =
            self.visit.edit.is_some() && matches!(self.visit.outcome.verdict, Verdict::Replace(_));
        let chosen = self.chosen(graph, extraction, best.filter(|_| is_replaced));
        let classes = self.frames.iter_mut().flat_map(|frame| frame.classes.values_mut());
        for vertex in classes.flat_map(|class| &mut class.nodes) {
            vertex.chosen = vertex.node.as_ref().is_some_and(|node| chosen.contains(&canonical(graph, node)));
        }
    }
}

impl Frame {
    /// Keeps the chosen form first, then what is nearest to the root. `…` stands for a class that is cut.
    fn cut(&mut self, max_nodes: usize) {
        let mut kept = HashSet::<(usize, usize)>::default();
        let mut order = Vec::new();
        for only_chosen in [true, false] {
            let mut next = 0;
            order = vec![self.root];
            while let Some(&class) = order.get(next) {
                next += 1;
                for (position, vertex) in self.classes[&class].nodes.iter().enumerate() {
                    if kept.len() < max_nodes && (vertex.chosen || !only_chosen) {
                        kept.insert((class, position));
                    }
                    for child in vertex.children.iter().filter(|_| kept.contains(&(class, position))) {
                        if !order.contains(child) {
                            order.push(*child);
                        }
                    }
                }
            }
        }
        self.nodes_left_out =
            self.classes.values().map(|class| class.nodes.len()).sum::<usize>() - kept.len();
        self.classes.retain(|id, class| {
            let mut positions = 0..;
            class.nodes.retain(|_| positions.next().is_some_and(|position| kept.contains(&(*id, position))));
            if class.nodes.is_empty() {
                class.nodes.push(Vertex {
                    label: "…".into(),
                    children: Vec::new(),
                    cost: 0,
                    chosen: false,
                    node: None,
                });
            }
            order.contains(id)
        });
    }
}

/// Optimizes the function, and pictures the region at `value`, or at any value. Of several it takes
/// the largest that was rewritten, or else the largest.
pub fn picture(
    settings: &Settings,
    function: &mut Function,
    value: Option<&str>,
    max_nodes: usize,
) -> Result<Picture, String> {
    let (visits, _) = survey(&Engine::new(settings.clone()), function, None, |_, _, _| {});
    let is_wanted = |visit: &&Visit| {
        value.is_none_or(|value| {
            visit.name(visit.region.root).strip_prefix('%') == Some(value.trim_start_matches('%'))
        })
    };
    // A region that the facts settle at once has no iteration to show.
    let rank = |visit: &&Visit| match &visit.outcome.verdict {
        Verdict::Replace(plan) if visit.edit.is_some() => (
            1 + u8::from(visit.outcome.cause != Some(Cause::Facts) && visit.outcome.cause.is_some()),
            plan.before.0.main.saturating_sub(plan.after.0.main),
            visit.outcome.nodes,
        ),
        _ => (0, 0, visit.outcome.nodes),
    };
    let place = value.map_or(format!("in @{}", function.name), |value| format!("at `{value}`"));
    let visit =
        visits.iter().filter(is_wanted).max_by_key(rank).ok_or(format!("no region was searched {place}"))?;
    let mut camera = Camera { visit, settings, classes: Vec::new(), frames: Vec::new(), merges_seen: 0 };
    Replay::new(settings).watch(&visit.region, &visit.limits, &mut camera);
    if camera.frames.is_empty() {
        return Err(format!("`{}` is poison or is never reached, so no rule ran there", visit.instruction));
    }
    camera.frames.iter_mut().for_each(|frame| frame.cut(max_nodes));
    Ok(Picture {
        function: function.name.clone(),
        instruction: visit.instruction.clone(),
        max_nodes,
        limits_hit: visit.outcome.limits_hit.to_vec(),
        frames: camera.frames,
    })
}
