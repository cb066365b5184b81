//! Checks a region's plan against the function itself, and carries it out.
//!
//! A plan may come from the memo table, and its region did not show the whole function. So the commit finds a place
//! for each new instruction, and checks dominance, divisions, accesses and the true cost. It changes nothing until
//! all of these pass.

mod accesses;
mod divisions;
mod phis;

use smallvec::SmallVec;

use self::accesses::Address;
use super::branches::flip_users;
use super::freeze::after_definition;
use super::{Edit, Editor, Manner, Step};
use crate::egraph::extract::cost_of;
use crate::egraph::graph::Cause;
use crate::egraph::lower::{
    Lowered, Site, Subject, dying_values, is_regrouped, may_lose_its_uses, nots, saving,
};
use crate::egraph::plan::{Placed, Plan, SharedCondition};
use crate::egraph::region::Content;
use crate::egraph::{Cost, Operation};
use crate::hash::{HashMap, HashSet};
use crate::ir::{BlockId, Cfg, Flags, Function, Node, NodeId, Op, Scalar, Type, ValueId};

/// Where a node of the plan goes.
struct Placement {
    placed: Placed,
    /// The instruction that it goes before.
    point: ValueId,
    /// Of a load or store.
    address: Option<Address>,
}

pub struct Commit<'a> {
    pub lowered: &'a Lowered,
    pub plan: &'a Plan,
    pub site: Site,
    pub subject: Subject<'a>,
    /// Greedy rewriting does not ask what a form costs.
    pub may_lose: bool,
    /// The plan takes this value to be the same at each reading.
    pub frozen: Option<ValueId>,
    pub step: Step,
    pub cause: Option<Cause>,
}

impl Commit<'_> {
    /// Returns the instructions added at the site's point, or `None` if the plan is no win or cannot be placed.
    pub fn apply(&self, editor: &mut Editor) -> Option<Vec<ValueId>> {
        let root = self.site.root;
        let Some(placements) = self.check(editor) else {
            log::trace!(
                "@{}: the form found for `{}` is no win there",
                editor.function.name,
                editor.function.value_text(root)
            );
            return None;
        };
        let manner = match self.cause {
            Some(Cause::Rule(rule)) => Manner::Rule(rule),
            cause => cause.and_then(Cause::step_name).map_or(Manner::Plain, Manner::Named),
        };
        editor.edit_in(manner, self.step, root, |edit| self.carry_out(edit, placements))?
    }

    fn carry_out(&self, edit: &mut Edit, placements: Vec<Placement>) -> Option<Vec<ValueId>> {
        if self.may_lose {
            edit.waive_price();
        }
        for &(item, lost) in &self.plan.weakened {
            // The steps of one GEP are separate items, and only the last has the value.
            let owner = self.lowered.values[item..].iter().flatten().next();
            if let Some(&value) = owner.filter(|&&value| !edit[value].is_erased()) {
                let lost = if lost.contains(Flags::NSW) { lost | Flags::INBOUNDS } else { lost };
                edit.keep_flags(value, !lost);
            }
        }
        let first_new = ValueId(edit.value_count() as u32);
        let freeze = self.frozen.and_then(|leaf| self.freeze(edit, leaf));
        let (mut values, mut added) = (HashMap::<Placed, ValueId>::default(), Vec::new());
        for Placement { placed, point, address } in placements {
            let mut operands = self.plan.operands(placed).filter_map(|operand| values.get(&operand).copied());
            let value = match (&self.plan.form[placed.0], address) {
                (&Node::Input(Type::MEMORY, _), _) => continue,
                (&Node::Input(_, item), _)
                    if self.frozen.is_some() && self.lowered.values[item] == self.frozen =>
                {
                    freeze?
                }
                (&Node::Input(_, item), _) => self.lowered.values[item]?,
                (Node::Constant(ty, constant), _) => edit.constant(*ty, constant.clone()),
                (Node::Apply { op: Op::Store, .. }, Some(address)) => {
                    let store = address.store(edit, point, operands.by_ref().last()?);
                    added.push(store);
                    store
                }
                (node, Some(address)) => address.load(edit, point, node.ty(), operands.next()?),
                (&Node::Apply { op, ty, flags, .. }, None) => {
                    let new =
                        insert(edit, point, op, ty, flags, &operands.by_ref().collect::<SmallVec<[_; 3]>>());
                    added.extend((placed.1.is_none() && op != Op::Phi).then_some(new));
                    new
                }
            };
            drop(operands);
            values.insert(placed, value);
            for &SharedCondition { select, is_negated, .. } in
                self.plan.shared_conditions.iter().filter(|shared| shared.node == placed.0)
            {
                let profile =
                    self.lowered.values[select].map(|old| edit[old].notes().profile).unwrap_or_default();
                edit.inherit_profile(value, if is_negated { profile.swapped() } else { profile });
            }
        }
        let root = self.site.root;
        // A state of memory has no users.
        if self.plan.form[self.plan.form.root()].ty() != Type::MEMORY {
            let mut result = values[&(self.plan.form.root(), None)];
            for &leaf in &self.lowered.other_leaves {
                result =
                    edit.insert_before(root, edit[root].op, edit[root].ty, Flags::empty(), &[result, leaf]);
                added.push(result);
            }
            if edit[root].op == Op::Phi && result >= first_new && edit[result].op != Op::Phi {
                let is_sunk = |arm: &ValueId| edit[*arm].op == edit[result].op;
                let sunk: Vec<ValueId> = edit[root].operands().iter().copied().filter(is_sunk).collect();
                edit.merge_notes(result, &sunk);
            }
            match (self.subject, self.site.only_use) {
                (Subject::Negation(users), _) => flip_users(edit, users, result),
                (_, Some((user, position))) => edit.replace_use(user, position, result),
                (_, None) => edit.replace(root, result),
            }
        }
        let root_load =
            Some(root).filter(|&root| edit[root].op == Op::Opaque && self.lowered.region.is_exact());
        for access in self.lowered.accesses.iter().map(|opened| opened.access).chain(root_load) {
            if edit[access].use_count() == 0 {
                edit.erase(access);
            }
        }
        // The e-graph took each instruction to keep the signs of zeros, so those that stay must.
        let items = self.lowered.region.items.iter().zip(&self.lowered.values);
        for (_, &value) in items.filter(|(item, _)| matches!(item.content, Content::Apply(..))) {
            value.into_iter().for_each(|value| edit.keep_flags(value, !Flags::NSZ));
        }
        Some(added)
    }

    /// Makes the whole region read one freeze of the leaf.
    fn freeze(&self, edit: &mut Edit, leaf: ValueId) -> Option<ValueId> {
        let point = after_definition(edit, leaf)?;
        let freeze = edit.insert_before(point, Op::Freeze, edit[leaf].ty, Flags::empty(), &[leaf]);
        let items = self.lowered.region.items.iter().zip(&self.lowered.values);
        for (_, value) in items.filter(|(item, _)| matches!(item.content, Content::Apply(..))) {
            let Some(mut user) = *value else { continue };
            if matches!(edit[user].op, Op::ExtractValue(_)) {
                user = edit[user].operands()[0];
            }
            for position in 0..edit[user].operands().len() {
                if edit[user].operands()[position] == leaf {
                    edit.set_operand(user, position, freeze);
                }
            }
        }
        Some(freeze)
    }

    fn existing(&self, node: NodeId) -> Option<ValueId> {
        self.lowered.values[self.plan.form[node].input()?]
    }

    fn check(&self, editor: &mut Editor) -> Option<Vec<Placement>> {
        let mut addresses = self.addresses(editor)?;
        let (function, cfg, model, form) = (&*editor.function, editor.cfg, editor.model, &self.plan.form);
        let flipped = if let Subject::Negation(users) = self.subject { users } else { &[] };
        let other_leaves = &self.lowered.other_leaves;
        let reused = (0..form.node_count()).filter_map(|node| self.existing(node));
        let kept: HashSet<ValueId> = reused.chain(other_leaves.iter().copied()).collect();
        let in_region: HashSet<ValueId> = self.lowered.values.iter().flatten().copied().collect();
        // An arm that reads the last iteration's root will read its replacement.
        let is_kept = |value: ValueId| kept.contains(&value) && value != self.site.root;
        let follow = |value: ValueId| {
            (in_region.contains(&value) && function[value].op.is_pure())
                || matches!(function[value].op, Op::WithOverflow(_))
                || is_regrouped(function, self.site, other_leaves, value)
        };
        let dying = dying_values(function, self.site, is_kept, follow, &self.lowered.accesses);
        let mut added: Cost =
            other_leaves.iter().map(|_| model.cost(Operation::of(function, self.site.root))).sum();
        let (mut placements, mut divisions) = (Vec::new(), 0);
        let mut arm_work: HashMap<BlockId, usize> = HashMap::default();
        for placed @ (node, arm) in self.plan.placed_nodes() {
            let from = arm.zip(self.lowered.phi_block).map(|(arm, block)| function[block].predecessors[arm]);
            let mut point = from.map_or(self.site.point, |from| function.terminator(from));
            match form[node] {
                Node::Constant(..) | Node::Input(Type::MEMORY, _) => {}
                Node::Input(..) => {
                    let value = self.existing(node)?;
                    // A phi may take an invoke's result on its own edge.
                    let is_direct = value == point && arm.is_some() && self.only_feeds_phis(node);
                    if !is_direct && !cfg.is_available(function, value, point) {
                        return None;
                    }
                    // On a back edge it would read its replacement, which a negation is not.
                    if value == self.site.root && (arm.is_none() || !flipped.is_empty()) {
                        return None;
                    }
                }
                Node::Apply { op, ty, ref operands, .. } => {
                    if op == Op::Phi {
                        point = function.first(self.lowered.phi_block?);
                        if !self.agrees_on_parallel_edges(function, operands) {
                            return None;
                        }
                    } else if function[point].op == Op::Phi || function[point].attributes.is_pad {
                        return None;
                    }
                    if op.is_division() {
                        divisions += 1;
                        if !self.is_safe_division(function, cfg, op, operands, point) {
                            return None;
                        }
                    }
                    let by_constant = operands.iter().any(|&operand| form[operand].constant().is_some());
                    added = added + cost_of(model, op, ty, form[operands[0]].ty(), by_constant);
                    from.into_iter().for_each(|from| *arm_work.entry(from).or_default() += 1);
                }
            }
            placements.push(Placement { placed, point, address: addresses.remove(&node) });
        }
        let gone = dying.iter().copied().chain(nots(function, flipped));
        let saved: Cost = gone.map(|value| saving(function, cfg, model, value, self.site.point)).sum();
        if let Some(leaf) = self.frozen {
            // Whether the region looks into an arm depends on the place, and the freeze must serve every reading.
            after_definition(function, leaf).filter(|_| self.lowered.phi_block.is_none())?;
            added = added + cost_of(model, Op::Freeze, function[leaf].ty, function[leaf].ty, false);
        }
        // Moving work across a phi's edges must remove some, or it could circle a loop for ever.
        // Nor is a mere tie-break worth losing a flag for, or a register for one more phi.
        let new_phis = form.nodes().filter(|node| node.op() == Some(Op::Phi)).count();
        let may_tie = new_phis <= dying.iter().filter(|&&value| function[value].op == Op::Phi).count()
            && arm_work.is_empty()
            && self.plan.weakened.is_empty()
            && self.frozen.is_none()
            && matches!(self.subject, Subject::Value);
        let is_win = match may_tie {
            true => added < saved || (added == saved && self.is_usefully_shallower(function, &kept, &dying)),
            false => added.main < saved.main,
        };
        let adds_division =
            divisions > dying.iter().filter(|&&value| function[value].op.is_division()).count();
        ((is_win || self.may_lose)
            && !adds_division
            && !self.hides_address_mode(function)
            && self.stays_on_its_paths(function, cfg, &arm_work, &dying))
        .then_some(placements)
    }

    /// A shallower form is a step towards the death of what it bypasses. If that can never die, the
    /// form only lengthens live ranges: a compare of a counter's old value undoes `dec; jne`.
    fn is_usefully_shallower(&self, function: &Function, kept: &HashSet<ValueId>, dying: &[ValueId]) -> bool {
        let adds_nothing = self.plan.form.operation_count() == 0;
        let may_die = |&value: &ValueId| {
            function[value].op.is_lanewise()
                && !kept.contains(&value)
                && !dying.contains(&value)
                && may_lose_its_uses(function, value)
        };
        self.plan.after.1 < self.plan.before.1
            && (adds_nothing || dying.iter().flat_map(|&value| function[value].operands()).any(may_die))
    }

    fn only_feeds_phis(&self, node: NodeId) -> bool {
        self.plan.form.nodes().all(|user| user.op() == Some(Op::Phi) || !user.operands().contains(&node))
    }

    /// Two edges from one block must bring one value.
    fn agrees_on_parallel_edges(&self, function: &Function, operands: &[NodeId]) -> bool {
        let mut by_block: HashMap<BlockId, NodeId> = HashMap::default();
        let predecessors = self.lowered.phi_block.into_iter().flat_map(|block| &function[block].predecessors);
        predecessors.zip(operands).all(|(&from, &operand)| {
            by_block
                .insert(from, operand)
                .is_none_or(|first| first == operand && self.plan.form[first].op().is_none())
        })
    }

    /// Work may go into a predecessor if it always leads to the root, or if as much dies there.
    fn stays_on_its_paths(
        &self,
        function: &Function,
        cfg: &Cfg,
        arm_work: &HashMap<BlockId, usize>,
        dying: &[ValueId],
    ) -> bool {
        let here = function.block_of(self.site.point);
        let mut freed: HashMap<BlockId, usize> = HashMap::default();
        dying.iter().for_each(|&value| *freed.entry(function.block_of(value)).or_default() += 1);
        arm_work.iter().all(|(&from, &count)| {
            let leads_to_root =
                function[from].successors[..] == [here] && cfg.loop_depth(from) <= cfg.loop_depth(here);
            leads_to_root || count <= freed.get(&from).copied().unwrap_or(0)
        })
    }
}

fn insert(edit: &mut Edit, point: ValueId, op: Op, ty: Type, flags: Flags, operands: &[ValueId]) -> ValueId {
    let Op::Overflows(checked) = op else {
        return edit.insert_before(point, op.as_instruction(), ty, flags, operands);
    };
    let pair_type = Type { scalar: Scalar::Checked(edit[operands[0]].ty.width()), ..ty };
    let pair = edit.insert_before(point, Op::WithOverflow(checked), pair_type, Flags::empty(), operands);
    edit.insert_before(point, Op::ExtractValue(1), ty, Flags::empty(), &[pair])
}
