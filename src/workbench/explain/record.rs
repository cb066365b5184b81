//! Watches a saturation, and writes down each merge as an equation between two whole terms.

use egg::Id;

use super::sources::facts_text;
use super::survey::{Replay, Visit};
use super::terms::{TermId, Terms};
use crate::analysis::Facts;
use crate::egraph::extract::{Choice, Extraction, FormId};
use crate::egraph::graph::{ENode, Graph};
use crate::egraph::matcher::{Assignment, Bindings};
use crate::egraph::shapes::Operand;
use crate::egraph::{Limits, Watcher};
use crate::ir::{Constant, Op};
use crate::rules::{Kind, Rule, Term};

/// A compare, and the offset or mask under it.
const TEST_DEPTH: usize = 2;

/// One match of a rule.
#[derive(Clone)]
pub struct Use {
    pub rule: usize,
    /// Each variable, its value and what was known of it. A phi's is that of the first arm.
    values: Vec<(usize, TermId, Option<Facts>)>,
}

impl Use {
    pub fn new(
        (number, rule): (usize, &Rule),
        bindings: &Bindings,
        graph: &Graph,
        terms: &mut Terms,
        faces: &[TermId],
    ) -> Self {
        let value = |variable: usize| match bindings.value(variable, 0) {
            &Operand::Class(id) => {
                let face = faces.get(usize::from(id)).copied().unwrap_or(terms.of_node(id));
                (variable, face, Some(graph[id].facts))
            }
            Operand::Constant(ty, constant) => (variable, terms.constant(*ty, constant), None),
        };
        Self { rule: number, values: (0..rule.variables.len()).map(value).collect() }
    }

    pub fn bindings(&self, rule: &Rule, terms: &Terms) -> Vec<String> {
        let binding = |&(variable, value, facts): &(usize, TermId, Option<Facts>)| {
            let known = facts.as_ref().and_then(facts_text).map(|text| format!(", {text}"));
            format!("{} is {}{}", rule.variables[variable].name, terms.text(value), known.unwrap_or_default())
        };
        self.values.iter().map(binding).collect()
    }
}

#[derive(Clone)]
pub enum Reason {
    Rule(Use),
    Engine(&'static str),
}

pub struct Equation {
    pub sides: [TermId; 2],
    pub reason: Reason,
}

/// A node of the final graph.
pub struct Finding {
    pub term: TermId,
    pub facts: Facts,
    /// The constant that its class came to.
    pub constant: Option<TermId>,
    /// The oldest term of its class.
    pub face: TermId,
}

pub struct Record<'r> {
    pub rules: &'r [Rule],
    pub terms: Terms<'r>,
    pub equations: Vec<Equation>,
    /// Matches that a guard, or with `None` a flag, stopped. Only those of the `watched` rule.
    pub refusals: Vec<(Use, Option<usize>)>,
    pub findings: Vec<Finding>,
    /// The term that the engine made of each item.
    pub loaded: Vec<TermId>,
    /// The nodes that there were before any rule ran.
    pub first_nodes: usize,
    pub best: Option<TermId>,
    watched: Option<&'r str>,
    arms: usize,
    /// By id, as the iteration began: the class's plainest term, and its nodes.
    faces: Vec<TermId>,
    nodes: Vec<Vec<ENode>>,
}

impl<'r> Record<'r> {
    pub fn new(replay: &'r Replay, visit: &'r Visit, limits: &Limits, watched: Option<&'r str>) -> Self {
        let (equations, refusals, findings, loaded, faces, nodes) = Default::default();
        let mut record = Self {
            rules: replay.settings.rules.rules(),
            terms: Terms::new(visit),
            equations,
            refusals,
            findings,
            loaded,
            first_nodes: 0,
            best: None,
            watched,
            arms: visit.region.arms,
            faces,
            nodes,
        };
        replay.watch(&visit.region, limits, &mut record);
        record
    }

    fn choose_faces(&mut self, graph: &Graph) {
        self.terms.catch_up(graph, &self.faces);
        let mut oldest = vec![None; graph.id_count()];
        let face = |id: Id| match &graph[id].constant {
            Some(constant) => self.terms.constant(graph[id].ty, constant),
            None => *oldest[usize::from(graph.find(id))].get_or_insert(self.terms.of_node(id)),
        };
        self.faces = (0..graph.id_count()).map(Id::from).map(face).collect();
    }

    /// The depth of a form is bounded by the limits on a region.
    fn form(
        &mut self,
        graph: &Graph,
        extraction: &Extraction,
        id: FormId,
        done: &mut [Option<TermId>],
    ) -> TermId {
        if let Some(term) = done[id] {
            return term;
        }
        let (form, class) = (&extraction.forms[id], &graph[extraction.forms[id].class]);
        let mut build = |node: &ENode, operands: &[FormId]| {
            let operands =
                operands.iter().map(|&operand| self.form(graph, extraction, operand, done)).collect();
            self.terms.apply(node.op, node.ty, operands)
        };
        let term = match &form.choice {
            Choice::Build(node, operands) => build(node, operands),
            Choice::Logical(node, operands) => build(node, operands),
            Choice::Existing(item) => self.terms.of_item[*item],
            Choice::Constant => {
                self.terms.constant(class.ty, class.constant.as_ref().unwrap_or(&Constant::POISON))
            }
        };
        *done[id].insert(term)
    }
}

impl Watcher for Record<'_> {
    fn iteration(&mut self, graph: &Graph, classes: &[Id]) {
        self.choose_faces(graph);
        let nodes = |id: Id| if graph.find(id) == id { graph.nodes(id).to_vec() } else { Vec::new() };
        self.nodes = (0..graph.id_count()).map(Id::from).map(nodes).collect();
        if self.loaded.is_empty() {
            self.terms.adopt(classes);
            self.loaded = classes.iter().map(|&class| self.terms.of_node(class)).collect();
            self.first_nodes = graph.id_count();
        }
    }

    fn refused(&mut self, graph: &Graph, number: usize, bindings: &Bindings, guard: Option<usize>) {
        let rule = &self.rules[number];
        if self.watched == Some(&rule.name) {
            self.refusals
                .push((Use::new((number, rule), bindings, graph, &mut self.terms, &self.faces), guard));
        }
    }

    fn applied(&mut self, graph: &Graph, number: usize, bindings: &Bindings, classes: [Id; 2], _: bool) {
        let (rule, terms, faces, arms) = (&self.rules[number], &mut self.terms, &self.faces[..], self.arms);
        terms.catch_up(graph, faces);
        let reason = Reason::Rule(Use::new((number, rule), bindings, graph, terms, faces));
        let fallbacks = classes.map(|class| terms.of_node(class));
        let mut finder = Finder { graph, bindings, terms, faces, arms, earlier: Some(&self.nodes) };
        let left = finder.find(&rule.pattern, classes[0], 0, None).unwrap_or(fallbacks[0]);
        finder.earlier = None;
        let right = finder.find(&rule.result, classes[1], 0, Some(left)).unwrap_or(fallbacks[1]);
        if left != right {
            self.equations.push(Equation { sides: [left, right], reason });
        }
    }

    fn extracted(&mut self, graph: &Graph, extraction: &Extraction, best: Option<FormId>) {
        self.choose_faces(graph);
        for &(cause, a, b) in &graph.merges {
            let Some(name) = cause.step_name() else { continue };
            let sides = [a, b].map(|id| self.terms.of_node(id));
            self.equations.push(Equation { sides, reason: Reason::Engine(name) });
        }
        let finding = |(id, &face): (usize, &TermId)| Finding {
            term: self.terms.of_node(id.into()),
            facts: graph[Id::from(id)].facts,
            constant: self.terms.is_constant(face).then_some(face),
            face,
        };
        self.findings = self.faces.iter().enumerate().map(finding).collect();
        self.best =
            best.map(|best| self.form(graph, extraction, best, &mut vec![None; extraction.forms.len()]));
    }
}

/// Finds the term in a class that one side of a matched rule stands for.
struct Finder<'f, 'v> {
    graph: &'f Graph,
    bindings: &'f Bindings,
    terms: &'f mut Terms<'v>,
    faces: &'f [TermId],
    arms: usize,
    /// The nodes that a pattern could see. A result is in the graph as it stands.
    earlier: Option<&'f [Vec<ENode>]>,
}

impl<'f> Finder<'f, '_> {
    fn nodes(&self, class: Id) -> &'f [ENode] {
        self.earlier.map_or_else(|| self.graph.nodes(class), |earlier| &earlier[usize::from(class)])
    }

    fn constant(&mut self, class: Id) -> Option<TermId> {
        Some(self.terms.constant(self.graph[class].ty, self.graph[class].constant.as_ref()?))
    }

    fn is_fixed(&self, term: &Term, arm: usize) -> bool {
        term.walk().all(|part| match part.kind {
            Kind::Variable(variable) => self
                .bindings
                .value(variable, arm)
                .class()
                .is_none_or(|id| self.graph[id].constant.is_some() && self.graph[id].ty.is_vector()),
            kind => kind != Kind::Phi,
        })
    }

    fn find(&mut self, term: &Term, class: Id, arm: usize, other_than: Option<TermId>) -> Option<TermId> {
        let (graph, width) = (self.graph, |term: &Term| self.bindings.ty(term.ty).width());
        let is = |constant: &Constant| graph[class].constant.as_ref() == Some(constant);
        match term.kind {
            Kind::Variable(variable) => match self.bindings.value(variable, arm) {
                &Operand::Class(id) => {
                    (graph.find(id) == graph.find(class)).then(|| self.faces[usize::from(id)])
                }
                Operand::Constant(_, constant) => is(constant).then(|| self.constant(class))?,
            },
            Kind::Literal(literal)
                if width(term) > 0 && !is(&Constant::Splat(literal.value(self.bindings.ty(term.ty)))) =>
            {
                None
            }
            _ if self.is_fixed(term, arm) => self.constant(class),
            Kind::Apply(Op::BitCast, _)
                if self.bindings.ty(term.ty) == self.bindings.ty(term.operands[0].ty) =>
            {
                self.find(&term.operands[0], class, arm, other_than)
            }
            Kind::Resize { .. } if width(term) == width(&term.operands[0]) => {
                self.find(&term.operands[0], class, arm, other_than)
            }
            Kind::Named(_) | Kind::Splat => self.find(&term.operands[0], class, arm, other_than),
            _ => self.nodes(class).iter().find_map(|node| {
                let operands = self.operands(term, node, arm)?;
                Some(self.terms.apply(node.op, node.ty, operands)).filter(|&found| Some(found) != other_than)
            }),
        }
    }

    fn operands(&mut self, term: &Term, node: &ENode, arm: usize) -> Option<Vec<TermId>> {
        let children = &node.children;
        match (term.kind, node.op) {
            (Kind::Phi, Op::Phi) => {
                (0..self.arms).map(|arm| self.find(&term.operands[0], children[arm], arm, None)).collect()
            }
            (Kind::Resize { .. }, op) if op.is_cast() => {
                Some(vec![self.find(&term.operands[0], children[0], arm, None)?])
            }
            (Kind::InRange | Kind::HasBits { .. }, Op::Icmp(_) | Op::Trunc) => {
                self.around(&term.operands[0], node, arm, TEST_DEPTH)
            }
            (Kind::Apply(op, _), _) if op == node.op.generic() => {
                let mut in_order = |children: &[Id]| {
                    let pairs = term.operands.iter().zip(children);
                    pairs.map(|(term, &child)| self.find(term, child, arm, None)).collect::<Option<Vec<_>>>()
                };
                in_order(children).or_else(|| {
                    (op.is_commutative() || (op.is_float() && op.swapped().is_some()))
                        .then(|| in_order(&[children[1], children[0]]))?
                })
            }
            // The engine respells these where one operand is a constant.
            (Kind::Apply(Op::Sub, _), Op::Add) | (Kind::Apply(Op::Icmp(_), _), Op::Icmp(_))
                if self.earlier.is_none() && (node.op == Op::Add || !node.op.is_commutative()) =>
            {
                let varying = term.operands.iter().find(|operand| !self.is_fixed(operand, arm))?;
                self.around(varying, node, arm, 1)
            }
            _ => None,
        }
    }

    /// The operands of a node that has only constants beside `inner`, which is `depth` levels down at most.
    fn around(&mut self, inner: &Term, node: &ENode, arm: usize, depth: usize) -> Option<Vec<TermId>> {
        let varying = node.children.iter().filter(|&&child| self.graph[child].constant.is_none());
        if depth == 0 || varying.count() != 1 {
            return None;
        }
        let operand = |&child: &Id| {
            self.constant(child).or_else(|| self.find(inner, child, arm, None)).or_else(|| {
                self.nodes(child).iter().filter(|node| matches!(node.op, Op::Add | Op::And)).find_map(
                    |node| {
                        let operands = self.around(inner, node, arm, depth - 1)?;
                        Some(self.terms.apply(node.op, node.ty, operands))
                    },
                )
            })
        };
        node.children.iter().map(operand).collect()
    }
}
