//! Checks a region's plan against the function itself, and carries it out.

use smallvec::SmallVec;

use super::freeze::after_definition;
use super::{Edit, Editor, Manner, Step};
use crate::egraph::extract::cost_of;
use crate::egraph::graph::Cause;
use crate::egraph::lower::{Lowered, Site, dying_values, may_lose_its_uses, saving};
use crate::egraph::plan::{Piece, Plan, SharedCondition};
use crate::egraph::region::Content;
use crate::egraph::{Cost, CostModel};
use crate::hash::{HashMap, HashSet};
use crate::ir::{BlockId, Cfg, Flags, Function, Op, Scalar, Type, ValueId};

const MAX_FACTOR_DEPTH: usize = 3;

pub struct Commit<'a> {
    pub lowered: &'a Lowered,
    pub plan: &'a Plan,
    pub site: Site,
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
        let Some(points) = self.check(&editor.function, editor.cfg, editor.model) else {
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
        editor.edit_in(manner, self.step, root, |edit| self.carry_out(edit, points))?
    }

    fn carry_out(&self, edit: &mut Edit, points: Vec<ValueId>) -> Option<Vec<ValueId>> {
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
        let freeze = self.frozen.and_then(|leaf| self.freeze(edit, leaf));
        let (mut values, mut added) = (Vec::<ValueId>::new(), Vec::new());
        for ((piece, arm), point) in self.plan.pieces.iter().zip(points) {
            values.push(match piece {
                Piece::Existing(item)
                    if self.frozen.is_some() && self.lowered.values[*item] == self.frozen =>
                {
                    freeze?
                }
                Piece::Existing(item) => self.lowered.values[*item]?,
                Piece::Constant(ty, constant) => edit.constant(*ty, constant.clone()),
                Piece::New { op, ty, flags, operands } => {
                    let operands: SmallVec<[ValueId; 3]> =
                        operands.iter().map(|&operand| values[operand]).collect();
                    let new = insert(edit, point, *op, *ty, *flags, &operands);
                    added.extend((arm.is_none() && *op != Op::Phi).then_some(new));
                    new
                }
            });
        }
        for &SharedCondition { piece, select, is_negated } in &self.plan.shared_conditions {
            let profile =
                self.lowered.values[select].map(|old| edit[old].notes().profile).unwrap_or_default();
            edit.inherit_profile(values[piece], if is_negated { profile.swapped() } else { profile });
        }
        let result = values.pop()?;
        match self.site.only_use {
            Some((user, position)) => edit.replace_use(user, position, result),
            None => edit.replace(self.site.root, result),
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

    fn existing(&self, piece: usize) -> Option<ValueId> {
        match self.plan.pieces[piece].0 {
            Piece::Existing(item) => self.lowered.values[item],
            _ => None,
        }
    }

    fn ty(&self, piece: usize) -> Type {
        match self.plan.pieces[piece].0 {
            Piece::Existing(item) => self.lowered.region.items[item].ty,
            Piece::Constant(ty, _) | Piece::New { ty, .. } => ty,
        }
    }

    /// The instruction that each piece goes before.
    fn check(&self, function: &Function, cfg: &Cfg, model: &dyn CostModel) -> Option<Vec<ValueId>> {
        let pieces = &self.plan.pieces;
        let kept: HashSet<ValueId> = (0..pieces.len()).filter_map(|piece| self.existing(piece)).collect();
        let in_region: HashSet<ValueId> = self.lowered.values.iter().flatten().copied().collect();
        // An arm that reads the last iteration's root will read its replacement.
        let is_kept = |value: ValueId| kept.contains(&value) && value != self.site.root;
        let follow =
            |value: ValueId| in_region.contains(&value) || matches!(function[value].op, Op::WithOverflow(_));
        let dying = dying_values(function, self.site, is_kept, follow);
        let (mut points, mut added, mut divisions) = (Vec::new(), Cost::default(), 0);
        let mut arm_work: HashMap<BlockId, usize> = HashMap::default();
        for (number, (piece, arm)) in pieces.iter().enumerate() {
            let from = arm.zip(self.lowered.phi_block).map(|(arm, block)| function[block].predecessors[arm]);
            let mut point = from.map_or(self.site.point, |from| function.terminator(from));
            match piece {
                Piece::Constant(..) => {}
                Piece::Existing(_) => {
                    let value = self.existing(number)?;
                    // A phi may take an invoke's result on its own edge.
                    let is_direct = value == point && arm.is_some() && self.only_feeds_phis(number);
                    if !is_direct && !cfg.is_available(function, value, point) {
                        return None;
                    }
                    if value == self.site.root && arm.is_none() {
                        return None;
                    }
                }
                Piece::New { op, ty, operands, .. } => {
                    if *op == Op::Phi {
                        point = function.first(self.lowered.phi_block?);
                        if !self.agrees_on_parallel_edges(function, operands) {
                            return None;
                        }
                    } else {
                        if function[point].op == Op::Phi || function[point].attributes.is_pad {
                            return None;
                        }
                    }
                    if op.is_division() {
                        divisions += 1;
                        if !self.is_safe_division(function, cfg, *op, operands, point) {
                            return None;
                        }
                    }
                    let by_constant =
                        operands.iter().any(|&operand| matches!(pieces[operand].0, Piece::Constant(..)));
                    added = added + cost_of(model, *op, *ty, self.ty(operands[0]), by_constant);
                    from.into_iter().for_each(|from| *arm_work.entry(from).or_default() += 1);
                }
            }
            points.push(point);
        }
        let saved: Cost =
            dying.iter().map(|&value| saving(function, cfg, model, value, self.site.point)).sum();
        if let Some(leaf) = self.frozen {
            // Whether the region looks into an arm depends on the place, and the freeze must serve every reading.
            after_definition(function, leaf).filter(|_| self.lowered.phi_block.is_none())?;
            added = added + cost_of(model, Op::Freeze, function[leaf].ty, function[leaf].ty, false);
        }
        // Moving work across a phi's edges must remove some, or it could circle a loop for ever.
        // Nor is a mere tie-break worth losing a flag for.
        let is_win = match arm_work.is_empty() && self.plan.weakened.is_empty() && self.frozen.is_none() {
            true => added < saved || (added == saved && self.is_usefully_shallower(function, &kept, &dying)),
            false => added.main < saved.main,
        };
        let adds_division =
            divisions > dying.iter().filter(|&&value| function[value].op.is_division()).count();
        ((is_win || self.may_lose)
            && !adds_division
            && self.stays_on_its_paths(function, cfg, &arm_work, &dying))
        .then_some(points)
    }

    /// A shallower form is a step towards the death of what it bypasses. If that can never die, the
    /// form only lengthens live ranges: a compare of a counter's old value undoes `dec; jne`.
    fn is_usefully_shallower(&self, function: &Function, kept: &HashSet<ValueId>, dying: &[ValueId]) -> bool {
        let adds_nothing = !self.plan.pieces.iter().any(|(piece, _)| matches!(piece, Piece::New { .. }));
        let may_die = |&value: &ValueId| {
            function[value].op.is_lanewise()
                && !kept.contains(&value)
                && !dying.contains(&value)
                && may_lose_its_uses(function, value)
        };
        self.plan.after.1 < self.plan.before.1
            && (adds_nothing || dying.iter().flat_map(|&value| function[value].operands()).any(may_die))
    }

    fn only_feeds_phis(&self, piece: usize) -> bool {
        self.plan.pieces.iter().all(|(user, _)| !matches!(user, Piece::New { op, operands, .. } if *op != Op::Phi && operands.contains(&piece)))
    }

    /// Two edges from one block must bring one value.
    fn agrees_on_parallel_edges(&self, function: &Function, operands: &[usize]) -> bool {
        let mut by_block: HashMap<BlockId, usize> = HashMap::default();
        let predecessors = self.lowered.phi_block.into_iter().flat_map(|block| &function[block].predecessors);
        predecessors.zip(operands).all(|(&from, &operand)| {
            let first = *by_block.entry(from).or_insert(operand);
            let piece = &self.plan.pieces[operand].0;
            first == operand || (*piece == self.plan.pieces[first].0 && !matches!(piece, Piece::New { .. }))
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

    /// A division must not trap even where the region's assumptions fail. So its divisor is a harmless
    /// constant, or one that a division before it has already survived.
    fn is_safe_division(
        &self,
        function: &Function,
        cfg: &Cfg,
        op: Op,
        operands: &[usize],
        point: ValueId,
    ) -> bool {
        let is_signed = |op: Op| matches!(op, Op::SDiv | Op::SRem);
        if let Piece::Constant(_, divisor) = &self.plan.pieces[operands[1]].0 {
            return divisor.all(|divisor| !(divisor.is_zero() || (is_signed(op) && divisor.is_ones())));
        }
        let Some(divisor) = self.existing(operands[1]) else { return false };
        self.lowered.values.iter().flatten().any(|&old| {
            let (old_op, old_operands) = (function[old].op, function[old].operands());
            let has_run = || old == point || cfg.is_available(function, old, point);
            old_op.is_division()
                && has_run()
                && match is_signed(op) {
                    true => {
                        is_signed(old_op)
                            && surviving_arm(function, old_operands[1]).contains(&divisor)
                            && self.existing(operands[0]) == Some(old_operands[0])
                    }
                    false => is_factor(function, divisor, old_operands[1], MAX_FACTOR_DEPTH),
                }
        })
    }
}

/// A value that is not zero, and the arm that it must equal if it is a select with a zero arm.
fn surviving_arm(function: &Function, nonzero: ValueId) -> [ValueId; 2] {
    let is_zero = |arm: ValueId| function[arm].as_int().is_some_and(|int| int.is_zero());
    match (function[nonzero].op, function[nonzero].operands()) {
        (Op::Select, &[_, zero, arm] | &[_, arm, zero]) if is_zero(zero) => [nonzero, arm],
        _ => [nonzero; 2],
    }
}

/// Whether `product` would be zero or poison if `factor` were.
fn is_factor(function: &Function, factor: ValueId, product: ValueId, depth: usize) -> bool {
    let operands = function[product].operands();
    let factors = match function[product].op {
        _ if depth == 0 => &[],
        Op::Mul | Op::And | Op::UMin => operands,
        Op::ZExt | Op::SExt | Op::Trunc | Op::Shl | Op::LShr | Op::AShr | Op::UDiv => &operands[..1],
        _ => &[],
    };
    surviving_arm(function, product).contains(&factor)
        || factors.iter().any(|&inner| is_factor(function, factor, inner, depth - 1))
}

fn insert(edit: &mut Edit, point: ValueId, op: Op, ty: Type, flags: Flags, operands: &[ValueId]) -> ValueId {
    let Op::Overflows(checked) = op else {
        return edit.insert_before(point, op.as_instruction(), ty, flags, operands);
    };
    let pair_type = Type { scalar: Scalar::Checked(edit[operands[0]].ty.width()), ..ty };
    let pair = edit.insert_before(point, Op::WithOverflow(checked), pair_type, Flags::empty(), operands);
    edit.insert_before(point, Op::ExtractValue(1), ty, Flags::empty(), &[pair])
}
