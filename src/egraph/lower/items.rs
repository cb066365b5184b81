//! Writes what was gathered as items, choosing a value for each undef on the way.

use smallvec::SmallVec;

use super::conditions::{Compare, Condition};
use super::gather::{Gathered, dying_values};
use super::{Lowering, OpenedAccess, Subject, lanewise_op, lanewise_operands};
use crate::analysis::Facts;
use crate::egraph::region::{Assumption, Content, Item, ItemId, Places, Region};
use crate::egraph::{Cost, CostModel, Operation};
use crate::hash::HashMap;
use crate::ir::{BlockId, Cfg, Constant, Flags, Function, Int, Op, Pred, Type, ValueId};

/// Splitting copies everything above a split value, so it has a limit of its own.
const MAX_SPLIT_ITEMS: usize = 96;

pub struct Lowered {
    pub region: Region,
    /// The value that each item came from.
    pub values: Vec<Option<ValueId>>,
    pub phi_block: Option<BlockId>,
    /// The condition that each assumption came from.
    pub conditions: Vec<Condition>,
    pub accesses: Vec<OpenedAccess>,
    /// The leaves of the root's tree that the region leaves out. See `Grouping::Leaves`.
    pub other_leaves: Vec<ValueId>,
}

/// Where a value is read: under which arm of a phi, and whether that arm closes a loop.
#[derive(Clone, Copy, Default)]
struct Scope {
    arm: Option<usize>,
    is_back_edge: bool,
}

struct Builder<'b, 'a> {
    lowering: &'b mut Lowering<'a>,
    gathered: &'b Gathered,
    /// Sorted.
    dying: SmallVec<[ValueId; 8]>,
    items: Vec<Item>,
    values: Vec<Option<ValueId>>,
    /// By value, and whether it is the last iteration's.
    known: HashMap<(ValueId, bool), ItemId>,
    /// Whether each item depends on a split value.
    is_split: Vec<bool>,
    /// A seed, or a condition that holds for every reading, may speak of a reading already made.
    shares_readings: bool,
}

pub fn build(lowering: &mut Lowering, gathered: &Gathered, subject: Subject) -> Option<Lowered> {
    let (function, site, conditions) = (lowering.function, lowering.site, lowering.conditions);
    let follow = |value: ValueId| {
        gathered.opened.get(&value) == Some(&true) || matches!(function[value].op, Op::WithOverflow(_))
    };
    let mut dying = dying_values(function, site, |_| matches!(subject, Subject::Question(_)), follow, &[]);
    dying.sort_unstable();
    let capacity = 2 * gathered.values.len() + 2;
    let (items, values, is_split) =
        (Vec::with_capacity(capacity), Vec::with_capacity(capacity), Vec::with_capacity(capacity));
    let mut builder = Builder {
        lowering,
        gathered,
        dying,
        items,
        values,
        known: HashMap::with_capacity_and_hasher(capacity, Default::default()),
        is_split,
        shares_readings: false,
    };
    let root = match subject {
        Subject::Value => builder.value(site.root, Scope::default())?,
        Subject::ValueOnEdges(position, ints) => builder.value_on_edges(position, ints)?,
        Subject::Negation(users) => builder.negation(users)?,
        Subject::Question(question) => builder.compare(question)?,
    };
    let mut conditions: Vec<Condition> =
        gathered.conditions.iter().map(|&position| conditions.get(position)).collect();
    let assumptions =
        conditions.iter().map(|&condition| builder.assumption(condition)).collect::<Option<_>>()?;
    builder.shares_readings = true;
    for &seed in &gathered.seeds {
        builder.value(seed, Scope::default())?;
    }
    let arms = gathered.phi_block.map_or(0, |block| function[block].predecessors.len());
    let mut region = Region {
        items: builder.items,
        root,
        assumptions,
        arms,
        covers_all_uses: site.only_use.is_none() && !matches!(subject, Subject::Negation(_)),
        layout: function.layout.clone(),
    };
    drop_idle_invariants(builder.lowering, &mut region, &builder.values, &mut conditions);
    Some(Lowered {
        region,
        values: builder.values,
        phi_block: gathered.phi_block,
        conditions,
        accesses: Vec::new(),
        other_leaves: Vec::new(),
    })
}

/// An invariant says nothing where its bound is poison, but the region gives every leaf a value.
fn drop_idle_invariants(
    lowering: &mut Lowering,
    region: &mut Region,
    values: &[Option<ValueId>],
    conditions: &mut Vec<Condition>,
) {
    let mut never_poison = None;
    for position in (0..conditions.len()).rev() {
        let (Condition::Invariant((.., bound)) | Condition::Lockstep { other: bound, .. }) =
            conditions[position]
        else {
            continue;
        };
        let item = match (conditions[position], region.assumptions[position]) {
            (Condition::Invariant(_), Assumption::Induction { fact, .. }) => {
                Some(region.items[fact].operands[1])
            }
            _ => values.iter().position(|&value| value == Some(bound)),
        };
        let is_sure = lowering.facts.is_never_poison(lowering.function, lowering.cfg, bound)
            || item.is_some_and(|item| never_poison.get_or_insert_with(|| region.never_poison_items())[item]);
        if !is_sure {
            conditions.remove(position);
            region.assumptions.remove(position);
        }
    }
}

impl Builder<'_, '_> {
    /// An item that no value stands for.
    fn item(&mut self, content: Content, ty: Type, operands: &[ItemId]) -> ItemId {
        self.is_split.push(operands.iter().any(|&operand| self.is_split[operand]));
        self.items.push(Item {
            content,
            ty,
            operands: SmallVec::from_slice(operands),
            facts: None,
            places: Places(0),
            saving: Cost::default(),
        });
        self.values.push(None);
        self.items.len() - 1
    }

    fn compare(&mut self, (pred, a, b): Compare) -> Option<ItemId> {
        let operands = [self.value(a, Scope::default())?, self.value(b, Scope::default())?];
        Some(self.item(Content::Apply(Op::Icmp(pred), Flags::empty()), Type::BOOL, &operands))
    }

    /// The `not`s among the users go with the root.
    fn negation(&mut self, users: &[ValueId]) -> Option<ItemId> {
        let Lowering { function, site, .. } = *self.lowering;
        let (value, ty) = (self.value(site.root, Scope::default())?, function[site.root].ty);
        let operands = [value, self.constant(ty, &Int::from_bool(true).into())];
        let item = self.item(Content::Apply(Op::Xor, Flags::empty()), ty, &operands);
        self.items[item].saving = nots(function, users).map(|not| self.lowering.saving(not)).sum();
        Some(item)
    }

    fn value_on_edges(&mut self, position: usize, ints: &[Option<Int>]) -> Option<ItemId> {
        let Lowering { function, site, .. } = *self.lowering;
        let (id, operands) = (function[site.root].operands()[position], function[site.root].operands());
        let phi =
            operands.iter().find(|&&phi| function[phi].op == Op::Phi && function[phi].use_count() == 1)?;
        if function[*phi].block() != self.gathered.phi_block || function[site.root].op == Op::Gep {
            return None;
        }
        let (plain, ty) = (self.value(id, Scope::default())?, function[id].ty);
        let arm = |int: &Option<Int>| int.clone().map_or(plain, |int| self.constant(ty, &int.into()));
        let arms: Vec<ItemId> = ints.iter().map(arm).collect();
        let on_edges = self.item(Content::Apply(Op::Phi, Flags::empty()), ty, &arms);
        let root = self.value(site.root, Scope::default())?;
        // Only the root reads the phi, and a result that did would have to make it.
        self.items[root].operands[position] = on_edges;
        self.items[root].places = Places(0);
        Some(root)
    }

    /// A compare, and that its operands have `bits` low zero bits.
    fn with_alignment(&mut self, compare: ItemId, bits: u32) -> ItemId {
        if bits == 0 {
            return compare;
        }
        let operands = self.items[compare].operands.clone();
        let ty = self.items[operands[0]].ty;
        let [mask, zero] =
            [Int::ones(bits), Int::zero(bits)].map(|int| self.constant(ty, &int.resize(ty.width()).into()));
        let mut apply = |op: Op, ty: Type, operands: &[ItemId]| {
            self.item(Content::Apply(op, Flags::empty()), ty, operands)
        };
        let both = apply(Op::Or, ty, &operands);
        let low = apply(Op::And, ty, &[both, mask]);
        let is_aligned = apply(Op::Icmp(Pred::Eq), Type::BOOL, &[low, zero]);
        apply(Op::And, Type::BOOL, &[compare, is_aligned])
    }

    fn assumption(&mut self, condition: Condition) -> Option<Assumption> {
        self.shares_readings = !matches!(condition, Condition::Selected(..) | Condition::Induction { .. });
        Some(match condition {
            Condition::Tested(value, outcome) => {
                Assumption::Tested(self.value(value, Scope::default())?, outcome)
            }
            Condition::Selected(value, outcome) => {
                Assumption::Selected(self.value(value, Scope::default())?, outcome)
            }
            Condition::Case(compare) | Condition::Agreed(compare) => {
                Assumption::Tested(self.compare(compare)?, true)
            }
            Condition::Defined(value) => Assumption::Tested(self.compare((Pred::Eq, value, value))?, true),
            Condition::Bounded { value, mask, pred, bound } => {
                let (mut tested, ty) =
                    (self.value(value, Scope::default())?, self.lowering.function[value].ty);
                let [mask, bound] = [mask, bound].map(|bits| Int::new(ty.width(), bits.into()));
                if !mask.is_ones() {
                    let mask = self.constant(ty, &mask.into());
                    tested = self.item(Content::Apply(Op::And, Flags::empty()), ty, &[tested, mask]);
                }
                let bound = self.constant(ty, &bound.into());
                Assumption::Tested(
                    self.item(Content::Apply(Op::Icmp(pred), Flags::empty()), Type::BOOL, &[tested, bound]),
                    true,
                )
            }
            Condition::Invariant(fact) => {
                return self.assumption(Condition::Induction { premise: None, aligned: 0, fact });
            }
            Condition::Lockstep { phi, start, other, other_start, is_opposite } => {
                let (to, from) = if is_opposite { (other_start, other) } else { (other, other_start) };
                let (phi, ty) = (self.value(phi, Scope::default())?, self.lowering.function[phi].ty);
                let mut sum = None;
                for (op, term) in [(Op::Add, start), (Op::Add, to), (Op::Sub, from)] {
                    let is_zero = self.lowering.function[term].as_int().is_some_and(Int::is_zero);
                    if !is_zero || (term == to && sum.is_none()) {
                        let term = self.number(term, ty)?;
                        let apply = |sum| self.item(Content::Apply(op, Flags::empty()), ty, &[sum, term]);
                        sum = Some(sum.map_or(term, apply));
                    }
                }
                let fact =
                    self.item(Content::Apply(Op::Icmp(Pred::Eq), Flags::empty()), Type::BOOL, &[phi, sum?]);
                Assumption::Induction { phi, premise: None, fact }
            }
            Condition::Induction { premise, aligned, fact } => {
                let premise = premise.map_or(Some(None), |premise| self.compare(premise).map(Some))?;
                let premise = premise.map(|premise| self.with_alignment(premise, aligned));
                let fact = self.compare(fact)?;
                Assumption::Induction { phi: self.items[fact].operands[0], premise, fact }
            }
        })
    }

    /// An integer, or the address of a pointer.
    fn number(&mut self, id: ValueId, ty: Type) -> Option<ItemId> {
        let item = self.value(id, Scope::default())?;
        let is_pointer = self.items[item].ty.is_ptr();
        Some(if is_pointer {
            self.item(Content::Apply(Op::PtrToInt, Flags::empty()), ty, &[item])
        } else {
            item
        })
    }

    fn value(&mut self, id: ValueId, scope: Scope) -> Option<ItemId> {
        let Lowering { function, cfg, split, .. } = *self.lowering;
        let value = &function[id];
        if let Some(constant) = value.constant() {
            return Some(self.constant(value.ty, constant));
        }
        let is_after_phis =
            self.gathered.phi_block.zip(value.block()).is_some_and(|(phis, home)| cfg.dominates(phis, home));
        let is_earlier = scope.is_back_edge && is_after_phis;
        let item = match self.known.get(&(id, is_earlier)) {
            Some(&item) if !self.is_split[item] || self.shares_readings => item,
            Some(_) if self.items.len() >= MAX_SPLIT_ITEMS => return None,
            _ => {
                let is_open = self.gathered.opened.get(&id) == Some(&true)
                    && !(value.op == Op::Phi && scope.arm.is_some());
                let item = if is_open { self.operation(id, scope)? } else { self.leaf(id) };
                self.is_split[item] |= split.contains(&id);
                self.values[item] = Some(id);
                self.items[item].saving = if is_earlier && id == self.lowering.site.root {
                    Cost::default()
                } else {
                    self.saving(id, is_open)
                };
                self.known.insert((id, is_earlier), item);
                item
            }
        };
        if self.is_faithful(item) {
            self.items[item].places.0 |= self.places(id, scope, is_after_phis).0;
        }
        Some(item)
    }

    /// False if an undef was chosen under the item, since the instruction made no such choice.
    fn is_faithful(&self, item: ItemId) -> bool {
        self.items[item].operands.iter().all(|&operand| match &self.items[operand] {
            Item { content: Content::ChosenUndef, .. } => false,
            Item { content: Content::Apply(..), .. } if self.values[operand].is_none() => {
                self.is_faithful(operand)
            }
            Item { content: Content::Apply(..), places, .. } => places.0 != 0,
            _ => true,
        })
    }

    fn places(&self, id: ValueId, scope: Scope, is_after_phis: bool) -> Places {
        let Lowering { function, cfg, site, .. } = *self.lowering;
        let at_root = (id == site.root || cfg.is_available(function, id, site.point))
            && !(scope.is_back_edge && is_after_phis);
        match (at_root, is_after_phis, scope.arm) {
            (true, false, _) => Places::EVERYWHERE,
            (true, true, _) => Places::ROOT,
            (false, _, Some(arm)) => Places::arm(arm),
            (false, _, None) => Places(0),
        }
    }

    fn saving(&self, id: ValueId, is_open: bool) -> Cost {
        let function = self.lowering.function;
        let pair = function[id]
            .operands()
            .first()
            .filter(|_| is_open && matches!(function[id].op, Op::ExtractValue(_)));
        let dying = [id].into_iter().chain(pair.copied()).filter(|id| self.dying.binary_search(id).is_ok());
        dying.map(|id| self.lowering.saving(id)).sum()
    }

    fn known_facts(&mut self, id: ValueId) -> Option<Facts> {
        if !self.lowering.limits.leaf_facts {
            return None;
        }
        let facts = self.lowering.facts.facts(self.lowering.function, self.lowering.cfg, id);
        (facts != Facts::unknown(facts.width)).then_some(facts)
    }

    fn leaf(&mut self, id: ValueId) -> ItemId {
        let Lowering { function, cfg, frozen, ref mut facts, .. } = *self.lowering;
        let content = Content::Leaf {
            never_poison: facts.is_never_poison(function, cfg, id),
            may_be_undef: frozen != Some(id) && !facts.is_never_undef(function, cfg, id),
        };
        let item = self.item(content, function[id].ty, &[]);
        self.items[item].facts = self.known_facts(id);
        item
    }

    /// Poison and undef lanes take the value of another lane, which makes a splat where one is possible.
    fn constant(&mut self, ty: Type, constant: &Constant) -> ItemId {
        let is_plain = constant.is_well_defined() || *constant == Constant::POISON;
        let filled = match ty.width() {
            _ if is_plain => constant.clone(),
            0 => return self.item(Content::Leaf { never_poison: false, may_be_undef: true }, ty, &[]),
            width => constant.completed(Int::zero(width)),
        };
        let item = self.item(Content::Constant { constant: filled, refined: !is_plain }, ty, &[]);
        if constant.has_undef() { self.item(Content::ChosenUndef, ty, &[item]) } else { item }
    }

    /// The value for a wholly undef operand that makes the most of an operation.
    fn chosen_undef(&mut self, op: Op, position: usize, ty: Type, other: Option<ItemId>) -> Option<ItemId> {
        use Op::*;
        let chosen = match (op, position) {
            (Shl | LShr | AShr | UDiv | SDiv | URem | SRem, 1) => {
                return Some(self.constant(ty, &crate::ir::Constant::POISON));
            }
            (Float(float, _), _)
                if let Some(format) = ty.format().filter(|_| float.chooses_nan() || op.arity() == 2) =>
            {
                self.constant(ty, &Int::new(ty.width(), format.preferred_nan().into()).into())
            }
            (Or | UMax | UAddSat, _) => self.constant(ty, &Int::ones(ty.width()).into()),
            (Sub | Xor | Icmp(_) | SMin | SMax | USubSat | SSubSat | UCmp | SCmp, _) | (Select, 1 | 2) => {
                other?
            }
            _ => return None,
        };
        Some(self.item(Content::ChosenUndef, ty, &[chosen]))
    }

    fn operation(&mut self, id: ValueId, scope: Scope) -> Option<ItemId> {
        let Lowering { function, cfg, .. } = *self.lowering;
        let (value, mut operands) = (&function[id], SmallVec::<[ItemId; 4]>::new());
        if value.op == Op::Phi {
            let block = function.block_of(id);
            for (arm, (&operand, &from)) in
                value.operands().iter().zip(&function[block].predecessors).enumerate()
            {
                operands.push(
                    self.value(operand, Scope { arm: Some(arm), is_back_edge: cfg.dominates(block, from) })?,
                );
            }
        }
        let sources = lanewise_operands(function, id);
        for &operand in sources {
            operands.push(self.value(operand, scope)?);
        }
        let op = lanewise_op(function, id);
        for position in (0..sources.len())
            .filter(|&position| function[sources[position]].constant() == Some(&Constant::UNDEF))
        {
            let other = (if op == Op::Select { 3 } else { 1usize })
                .checked_sub(position)
                .and_then(|other| operands.get(other).copied());
            operands[position] = self
                .chosen_undef(op, position, function[sources[position]].ty, other)
                .unwrap_or(operands[position]);
        }
        let item = match op {
            Op::Gep => self.address(value.ty, value.flags, &operands),
            _ => self.item(Content::Apply(op, value.flags), value.ty, &operands),
        };
        if op == Op::Phi || value.flags.contains(Flags::ANNOTATED) {
            self.items[item].facts = self.known_facts(id);
        }
        Some(item)
    }

    /// A GEP as a chain of single steps, each with an index of the pointer's width.
    fn address(&mut self, ty: Type, flags: Flags, operands: &[ItemId]) -> ItemId {
        operands[1..].chunks(2).fold(operands[0], |base, step| {
            let (mut index, index_type) = (step[0], ty.with_width(ty.width()));
            if self.items[index].ty != index_type {
                index = self.item(Content::Apply(Op::SExt, Flags::empty()), index_type, &[index]);
            }
            self.item(Content::Apply(Op::Gep, flags), ty, &[base, index, step[1]])
        })
    }
}

impl Lowering<'_> {
    fn saving(&self, id: ValueId) -> Cost {
        super::saving(self.function, self.cfg, self.model, id, self.site.point)
    }
}

/// What erasing an instruction saves at `point`: at most a tie-break if it runs outside a loop that `point` is in.
pub fn saving(function: &Function, cfg: &Cfg, model: &dyn CostModel, id: ValueId, point: ValueId) -> Cost {
    let [home, here] = [id, point].map(|each| cfg.loop_depth(function.block_of(each)));
    // A loop's start value can go with its step, which moves no work.
    let is_start = || function.users(id).all(|user| function[user].op == Op::Phi);
    if home < here {
        Cost { main: 0, tie_break: is_start().into() }
    } else {
        model.cost(Operation::of(function, id))
    }
}

/// Those of the users that take a negation for free which are no branch or select.
pub fn nots(function: &Function, users: &[ValueId]) -> impl Iterator<Item = ValueId> {
    users.iter().copied().filter(|&user| !matches!(function[user].op, Op::Branch | Op::Select))
}
