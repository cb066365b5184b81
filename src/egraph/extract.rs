//! Picks the cheapest form of each class, paying once for what is shared and not at all for what
//! stays alive anyway.

use egg::Id;
use smallvec::SmallVec;

use super::bit_set::BitSet;
use super::graph::{ENode, Graph};
use super::region::{Content, ItemId, Places, Region};
use super::worlds::Worlds;
use super::{Cost, CostModel, Operation};
use crate::ir::{Int, Op, Type};

/// A class keeps several forms, since the cheapest may be unsafe or out of reach where it is needed.
const MAX_FORMS: usize = 4;
const MAX_PASSES: usize = 12;
const MAX_COMBINATIONS: usize = 8;

/// An index into `Extraction::forms`.
pub type FormId = usize;

#[derive(Clone)]
pub enum Choice<'g> {
    Existing(ItemId),
    Constant,
    Build(&'g ENode, SmallVec<[FormId; 3]>),
    /// A boolean `and` or `or` as a select on the first form, which hides the poison of the second.
    Logical(&'g ENode, [FormId; 2]),
}

/// Cost, then the number of operations under the value, free ones included.
pub type Price = (Cost, usize);

#[derive(Clone)]
pub struct Form<'g> {
    pub class: Id,
    pub choice: Choice<'g>,
    pub price: Price,
    /// The items and nodes that the form is made of, as indexes into `part_costs`.
    parts: BitSet,
    safe: BitSet,
    places: Places,
    reads: Reads,
}

/// The leaves that may be undef and that a form reads, by item number modulo 64.
#[derive(Clone, Copy, Default)]
struct Reads {
    leaves: u64,
    twice: bool,
}

impl Reads {
    /// The arms of a phi or select are alternatives, so they may read the same leaf.
    fn of_operation(op: Op, operands: impl Iterator<Item = Self>) -> Self {
        let (mut all, mut first) = (Self::default(), 0);
        for (position, operand) in operands.enumerate() {
            let earlier = match op {
                Op::Phi => 0,
                Op::Select => first,
                _ => all.leaves,
            };
            first |= if position == 0 { operand.leaves } else { 0 };
            all = Self {
                leaves: all.leaves | operand.leaves,
                twice: all.twice || operand.twice || earlier & operand.leaves != 0,
            };
        }
        all
    }
}

pub struct Extraction<'g> {
    region: &'g Region,
    graph: &'g Graph,
    pub worlds: Worlds,
    pub forms: Vec<Form<'g>>,
    by_class: Vec<SmallVec<[FormId; MAX_FORMS]>>,
    /// A cost, and whether the part is an operation.
    part_costs: Vec<(Cost, bool)>,
    item_reads: Vec<Reads>,
    /// A class, and each of its forms, also those that a better one made needless.
    kept_class: Option<(Id, Vec<FormId>)>,
    /// What the root costs as it stands.
    pub original: Price,
}

/// The cost of a new instruction.
pub fn cost_of(model: &dyn CostModel, op: Op, ty: Type, operand: Type, by_constant: bool) -> Cost {
    let cost = |op: Op| model.cost(Operation { op, ty, operand, by_constant });
    match op {
        Op::Overflows(checked) => cost(Op::WithOverflow(checked)) + cost(Op::ExtractValue(1)),
        _ => cost(op.as_instruction()),
    }
}

impl<'g> Extraction<'g> {
    /// `classes` gives each item's class, and `reachable` those under the root, parents first.
    pub fn new(
        region: &'g Region,
        graph: &'g Graph,
        classes: &[Id],
        reachable: &[Id],
        model: &dyn CostModel,
    ) -> Self {
        Self::keeping(None, region, graph, classes, reachable, model)
    }

    /// As `new`. `all_forms` will list every form of the class `kept`.
    pub fn keeping(
        kept: Option<Id>,
        region: &'g Region,
        graph: &'g Graph,
        classes: &[Id],
        reachable: &[Id],
        model: &dyn CostModel,
    ) -> Self {
        let is_operation = |content: &Content| matches!(content, Content::Apply(..));
        let mut extraction = Self {
            region,
            graph,
            worlds: Worlds::new(region, graph, classes),
            forms: Vec::with_capacity(2 * graph.id_count()),
            by_class: vec![SmallVec::new(); graph.id_count()],
            part_costs: region.items.iter().map(|item| (item.saving, is_operation(&item.content))).collect(),
            item_reads: Vec::with_capacity(region.items.len()),
            kept_class: kept.map(|class| (class, Vec::new())),
            original: Price::default(),
        };
        for id in graph.classes().filter(|&id| graph[id].constant.is_some()) {
            let (parts, safe) = (BitSet::default(), extraction.worlds.all.clone());
            extraction.offer(id, Choice::Constant, parts, safe, Places::EVERYWHERE);
        }
        extraction.offer_items(classes);
        extraction.offer_nodes(reachable, model);
        extraction
    }

    fn can_stand_for_root(&self, form: FormId) -> bool {
        self.forms[form].places.includes(Places::ROOT) && self.worlds.all.is_subset(&self.forms[form].safe)
    }

    /// Every form that was met for the kept class and can stand for the root, cheapest first.
    pub fn all_forms(&self) -> Vec<FormId> {
        let mut forms = self.kept_class.as_ref().map(|(_, forms)| forms.clone()).unwrap_or_default();
        forms.retain(|&form| self.can_stand_for_root(form) && !self.forms[form].reads.twice);
        forms.sort_by_key(|&form| self.forms[form].price);
        forms
    }

    /// The cheapest form that can stand for the root. One that reads an undef twice may be refused
    /// later, so any win that does not comes first.
    pub fn best(&self, root: Id) -> Option<FormId> {
        let fits = |&form: &FormId| self.can_stand_for_root(form);
        let mut forms = self.by_class[usize::from(self.graph.find(root))].iter().copied().filter(fits);
        let is_sure_win =
            |&form: &FormId| !self.forms[form].reads.twice && self.forms[form].price < self.original;
        forms.clone().find(is_sure_win).or_else(|| forms.next())
    }

    fn price(&self, parts: &BitSet) -> Price {
        let add =
            |(cost, count): Price, (more, counts): (Cost, bool)| (cost + more, count + usize::from(counts));
        parts.members().map(|part| self.part_costs[part]).fold(Price::default(), add)
    }

    fn offer(&mut self, class: Id, choice: Choice<'g>, parts: BitSet, safe: BitSet, places: Places) {
        let of_forms = |op: Op, forms: &[FormId]| {
            Reads::of_operation(op, forms.iter().map(|&form| self.forms[form].reads))
        };
        let reads = match &choice {
            Choice::Existing(item) => self.item_reads[*item],
            Choice::Constant => Reads::default(),
            Choice::Build(node, operands) => of_forms(node.op, operands),
            Choice::Logical(node, operands) => of_forms(node.op, operands),
        };
        let form = Form { class, choice, price: self.price(&parts), parts, safe, places, reads };
        self.keep(class, form);
    }

    /// Keeps a form unless another is as good in every way.
    fn keep(&mut self, class: Id, form: Form<'g>) {
        if let Some((_, met)) = self.kept_class.as_mut().filter(|(kept, _)| *kept == class) {
            met.push(self.forms.len());
            self.forms.push(form.clone());
        }
        let covers = |a: &Form, b: &Form| {
            a.price <= b.price
                && a.places.includes(b.places)
                && a.reads.twice <= b.reads.twice
                && b.safe.is_subset(&a.safe)
        };
        let (forms, kept) = (&self.forms, &mut self.by_class[usize::from(class)]);
        if form.places.0 == 0 || kept.iter().any(|&old| covers(&forms[old], &form)) {
            return;
        }
        kept.retain(|old| !covers(&form, &forms[*old]));
        let position = kept.partition_point(|&old| forms[old].price <= form.price);
        if position < MAX_FORMS {
            // The dearest is the likeliest to be usable everywhere, so the one before it makes room.
            if kept.len() == MAX_FORMS {
                kept.remove((MAX_FORMS - 2).max(position.min(MAX_FORMS - 1)));
            }
            kept.insert(position, forms.len());
            self.forms.push(form);
        }
    }

    fn offer_items(&mut self, classes: &[Id]) {
        let mut done: Vec<(BitSet, BitSet)> = Vec::with_capacity(classes.len());
        for (id, item) in self.region.items.iter().enumerate() {
            let operands = item.operands.iter().map(|&operand| self.item_reads[operand]);
            self.item_reads.push(match item.content {
                Content::Leaf { may_be_undef, .. } => {
                    Reads { leaves: u64::from(may_be_undef) << (id % 64), twice: false }
                }
                Content::Apply(op, _) => Reads::of_operation(op, operands),
                _ => Reads::of_operation(Op::Freeze, operands),
            });
            let mut parts = BitSet::default();
            parts.insert(id);
            item.operands.iter().for_each(|&operand| parts.add_all(&done[operand].0));
            // An instruction can shed its flags, so it is also safe wherever its operands are.
            let mut safe = self.worlds.needed[id].clone();
            if let (&Content::Apply(op, _), false) = (&item.content, self.worlds.all.is_subset(&safe)) {
                let condition = (op == Op::Select)
                    .then(|| self.worlds.table(self.graph, classes[item.operands[0]]))
                    .flatten();
                safe.add_all(&self.worlds.safe(
                    op,
                    condition.as_ref(),
                    item.operands.iter().map(|&operand| &done[operand].1),
                ));
            }
            if id == self.region.root {
                self.original = self.price(&parts);
            }
            let class = self.graph.find(classes[id]);
            if self.graph[class].constant.is_none() {
                self.offer(class, Choice::Existing(id), parts.clone(), safe.clone(), item.places);
            }
            done.push((parts, safe));
        }
    }

    fn offer_nodes(&mut self, reachable: &[Id], model: &dyn CostModel) {
        let graph = self.graph;
        let is_emittable = |node: &&ENode| match node.op {
            Op::Gep => graph.int(node.children[2]).is_some_and(is_usable_scale),
            op => op != Op::Store || self.region.items[self.region.root].ty == Type::MEMORY,
        };
        let mut nodes = Vec::new();
        for &class in reachable.iter().rev() {
            for node in graph.proper_nodes(class).filter(is_emittable) {
                let by_constant = node.children.iter().any(|&child| graph[child].constant.is_some());
                let cost =
                    |op: Op| (cost_of(model, op, node.ty, graph[node.children[0]].ty, by_constant), true);
                nodes.push((class, node, self.part_costs.len(), 0));
                self.part_costs.push(cost(node.op));
                self.part_costs.extend(
                    (node.ty.is_bool() && matches!(node.op, Op::And | Op::Or)).then(|| cost(Op::Select)),
                );
            }
        }
        for _ in 0..MAX_PASSES {
            let count = self.forms.len();
            for (class, node, part, seen) in &mut nodes {
                let is_new =
                    |child: &Id| self.by_class[usize::from(*child)].iter().any(|&form| form >= *seen);
                if node.children.iter().any(is_new) {
                    *seen = self.forms.len();
                    self.offer_node(*class, node, *part);
                }
            }
            if self.by_class.iter().flatten().all(|&form| form < count) {
                break;
            }
        }
    }

    fn offer_node(&mut self, class: Id, node: &'g ENode, part: usize) {
        let choices: SmallVec<[SmallVec<[FormId; MAX_FORMS]>; 3]> = node
            .children
            .iter()
            .map(|&child| SmallVec::from_slice(&self.by_class[usize::from(child)]))
            .collect();
        // See `Graph::offer_for`.
        if node.op == Op::Freeze {
            return choices[0].iter().for_each(|&form| self.keep(class, self.forms[form].clone()));
        }
        if node.op == Op::Phi {
            let pick = |(arm, forms): (usize, &SmallVec<[FormId; MAX_FORMS]>)| {
                let edge = self.worlds.reaching(Op::Phi, arm, None)?;
                forms.iter().copied().find(|&form| {
                    self.forms[form].places.includes(Places::arm(arm))
                        && edge.is_subset(&self.forms[form].safe)
                })
            };
            if let Some(operands) = choices.iter().enumerate().map(pick).collect::<Option<SmallVec<_>>>() {
                let parts = self.parts(part, &operands);
                self.offer(
                    class,
                    Choice::Build(node, operands),
                    parts,
                    self.worlds.all.clone(),
                    Places::ROOT,
                );
            }
            return;
        }
        for combination in 0..choices.iter().map(|forms| forms.len()).product::<usize>().min(MAX_COMBINATIONS)
        {
            let mut rest = combination;
            let next = |forms: &SmallVec<[FormId; MAX_FORMS]>| {
                let form = forms[rest % forms.len()];
                rest /= forms.len();
                form
            };
            self.offer_operands(class, node, part, choices.iter().map(next).collect());
        }
    }

    fn parts(&self, own: usize, operands: &[FormId]) -> BitSet {
        let mut parts = BitSet::default();
        parts.insert(own);
        operands.iter().for_each(|&operand| parts.add_all(&self.forms[operand].parts));
        parts
    }

    fn offer_operands(&mut self, class: Id, node: &'g ENode, part: usize, operands: SmallVec<[FormId; 3]>) {
        let (graph, all) = (self.graph, &self.worlds.all);
        let places =
            Places(operands.iter().fold(u64::MAX, |places, &operand| places & self.forms[operand].places.0));
        let is_safe = operands.iter().all(|&operand| all.is_subset(&self.forms[operand].safe));
        let condition =
            (node.op == Op::Select && !is_safe).then(|| self.worlds.table(graph, node.children[0])).flatten();
        let safe = self.worlds.safe(
            node.op,
            condition.as_ref(),
            operands.iter().map(|&operand| &self.forms[operand].safe),
        );
        if !is_safe && node.ty.is_bool() && matches!(node.op, Op::And | Op::Or) {
            for [first, second] in [[operands[0], operands[1]], [operands[1], operands[0]]] {
                let Some(table) = self.worlds.table(graph, self.forms[first].class) else { continue };
                let hidden = if node.op == Op::And { self.worlds.all.without(&table) } else { table };
                let safe = self.forms[first].safe.and(&self.forms[second].safe.or(&hidden));
                self.offer(
                    class,
                    Choice::Logical(node, [first, second]),
                    self.parts(part + 1, &operands),
                    safe,
                    places,
                );
            }
        }
        let parts = self.parts(part, &operands);
        self.offer(class, Choice::Build(node, operands), parts, safe, places);
    }
}

/// A scale becomes the size of an array type.
fn is_usable_scale(scale: &Int) -> bool {
    !scale.is_negative() && (1..u32::MAX).contains(&scale.saturating_u32())
}
