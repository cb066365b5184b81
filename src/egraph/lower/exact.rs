//! Regions that move lanes or access memory.
//!
//! An ordinary region takes its leaves not to be poison, and its facts hold lane by lane. Neither survives a shuffle,
//! or a wide load that spreads one byte's poison. So an exact region assumes nothing: classes merge only where they are
//! equal, poison included, and any other rule offers its result for the root alone.
//!
//! A load is a term of a state of memory, a base and an offset. Its state is a store that covers it, or else memory as
//! it stands at the root, which needs that nothing between the two may write its bytes. A root that is a store
//! stands for the state that it leaves.

use super::gather::dying_values;
use super::{Grouping, Lowered, Lowering, Site, lanewise_op, lanewise_operands};
use crate::analysis::Facts;
use crate::analysis::memory::{Aliases, Source, Span};
use crate::egraph::Cost;
use crate::egraph::paths::{Path, Paths};
use crate::egraph::region::{Content, Item, ItemId, Places, Region};
use crate::hash::HashMap;
use crate::ir::{Constant, Flags, Function, Int, Op, Role, Type, ValueId};
use crate::rules::ADDRESS_WIDTHS;

const MAX_LANES: u32 = 64;
const MAX_OPERATIONS: usize = 24;
const MAX_ARMS: usize = 8;
/// How many instructions above a load are searched for an access that covers it.
const MAX_DISTANCE: usize = 32;

/// A load or store that would do the same at the root, or at the end of the phi arm that reads it.
#[derive(Clone, Copy)]
pub struct OpenedAccess {
    pub access: ValueId,
    pub arm: Option<usize>,
}

/// What an exact region may look into.
#[derive(Clone, Copy)]
pub struct Crossings {
    pub lanes: bool,
    pub loads: bool,
}

/// How an instruction was reached from the root.
#[derive(Clone, Copy)]
struct Way {
    path: Path,
    arm: Option<usize>,
    /// Nothing but the root needs the instructions on the way.
    is_lone: bool,
}

struct Builder<'b, 'a> {
    lowering: &'b mut Lowering<'a>,
    paths: &'b Paths,
    aliases: &'b mut Aliases,
    crossings: Crossings,
    items: Vec<Item>,
    values: Vec<Option<ValueId>>,
    known: HashMap<ValueId, ItemId>,
    /// Memory at the root, by the base through which it is read.
    states: HashMap<Option<ValueId>, ItemId>,
    accesses: Vec<OpenedAccess>,
    operations: usize,
    is_complete: bool,
}

fn is_modelled(ty: Type) -> bool {
    (1..=u128::BITS).contains(&ty.width()) && ty.lanes <= MAX_LANES
}

/// The operation that an exact region has for an instruction, and the operands that it may look into.
fn operation(function: &Function, id: ValueId, crossings: Crossings) -> Option<(Op, &[ValueId])> {
    let (value, lanewise) = (&function[id], lanewise_operands(function, id));
    let (op, operands) = match value.op {
        Op::Opaque if value.attributes.role == Role::Load && crossings.loads => (Op::Load, &[][..]),
        Op::Phi if value.operands().iter().all(|&arm| function[arm].attributes.role == Role::Load) => {
            (Op::Phi, Some(value.operands()).filter(|arms| arms.len() <= MAX_ARMS)?)
        }
        Op::Gep
            if lanewise.len() != Op::Gep.arity() || function[lanewise[1]].ty.width() != value.ty.width() =>
        {
            return None;
        }
        Op::ExtractValue(_) => return None,
        _ if !lanewise.is_empty() => (lanewise_op(function, id), lanewise),
        Op::BitCast if value.ty.is_ptr() => return None,
        op if op.is_crossing() && crossings.lanes => (op, value.operands()),
        _ => return None,
    };
    let is_plain = !value.has_latitude() && !value.flags.contains(Flags::ANNOTATED);
    (is_plain && is_modelled(value.ty) && operands.iter().all(|&each| is_modelled(function[each].ty)))
        .then_some((op, operands))
}

/// What a store or a load has left in memory, if a load of another type may take a part of it.
fn left_by(function: &Function, access: ValueId) -> Option<ValueId> {
    let attributes = &function[access].attributes;
    let value = match attributes.role {
        Role::Store => function[access].operands()[0],
        // One poison byte makes a whole load poison.
        Role::Load if attributes.noundef => access,
        _ => return None,
    };
    let ty = function[value].ty;
    (is_modelled(ty) && !ty.is_ptr() && function[value].constant().is_none()).then_some(value)
}

fn covers(function: &Function, access: ValueId, load: ValueId, span: Span) -> bool {
    left_by(function, access).is_some_and(|value| function[value].ty.bytes() > span.size && value != load)
        && Span::of(function, access).is_some_and(|own| own.place_of(span).is_some())
}

/// A glance without alias queries, since most loads have no such access.
fn may_be_covered(function: &Function, load: ValueId) -> bool {
    let previous = |&id: &ValueId| {
        function[id].previous().or_else(|| match function[function.block_of(id)].predecessors[..] {
            [only] => Some(function.terminator(only)),
            _ => None,
        })
    };
    let span = Span::of(function, load).filter(|_| !function[load].ty.is_ptr());
    span.is_some_and(|span| {
        std::iter::successors(previous(&load), previous)
            .take(MAX_DISTANCE)
            .any(|id| covers(function, id, load, span))
    })
}

/// Whether some pattern's chain of operations is there in full.
fn may_match(function: &Function, paths: &Paths, crossings: Crossings, id: ValueId, above: Path) -> bool {
    let Some((op, operands)) = operation(function, id, crossings) else { return false };
    let Some((path, is_complete)) = paths.step(above, op) else { return false };
    match op {
        Op::Load if above == Path::default() => {
            is_complete || (paths.step(path, Op::Store).is_some() && may_be_covered(function, id))
        }
        Op::Load => function[id].use_count() == 1,
        _ => {
            (is_complete && op.is_crossing())
                || operands.iter().any(|&operand| may_match(function, paths, crossings, operand, path))
        }
    }
}

impl Lowering<'_> {
    /// `None` unless a rule that moves lanes or accesses memory could match at the root.
    pub fn lower_exact(
        mut self,
        paths: &Paths,
        aliases: &mut Aliases,
        mut crossings: Crossings,
        grouping: Grouping,
    ) -> Option<Lowered> {
        let (function, site) = (self.function, self.site);
        let is_store = function[site.root].attributes.role == Role::Store;
        let is_plain = !is_store && matches!(grouping, Grouping::AsWritten);
        if is_plain && !may_match(function, paths, crossings, site.root, Path::default()) {
            return None;
        }
        // The state that a load reads would be neither the one before the stores nor the one after.
        crossings.loads &= !is_store;
        let (items, values, known, states, accesses) = Default::default();
        let (lowering, operations, is_complete) = (&mut self, 0, false);
        let mut builder = Builder {
            lowering,
            paths,
            aliases,
            crossings,
            items,
            values,
            known,
            states,
            accesses,
            operations,
            is_complete,
        };
        let (root, other_leaves) = match grouping {
            Grouping::Leaves { pair, others } => (builder.regrouped(pair)?, others),
            Grouping::AfterStore(earlier) => (builder.stores(&[earlier, site.root])?, Vec::new()),
            Grouping::AsWritten if is_store => (builder.stores(&[site.root])?, Vec::new()),
            Grouping::AsWritten => (builder.value(site.root, Way::along(Path::default())), Vec::new()),
        };
        let Builder { mut items, values, known, accesses, is_complete: true, .. } = builder else {
            return None;
        };
        let follow = |id: ValueId| {
            let is_opened = known.get(&id).is_some_and(|&item| !items[item].operands.is_empty());
            (is_opened && function[id].op.is_pure()) || is_regrouped(function, site, &other_leaves, id)
        };
        let dying = dying_values(function, site, |id| other_leaves.contains(&id), follow, &accesses);
        for (id, &item) in dying.iter().filter_map(|id| Some((*id, known.get(id)?))) {
            items[item].saving = super::saving(function, self.cfg, self.model, id, site.point);
        }
        let phi_block = function[site.root].block().filter(|_| function[site.root].op == Op::Phi);
        let arms = phi_block.map_or(0, |block| function[block].predecessors.len());
        let layout = function.layout.clone();
        let region = Region { items, root, assumptions: Vec::new(), arms, covers_all_uses: true, layout };
        Some(Lowered { region, values, phi_block, conditions: Vec::new(), accesses, other_leaves })
    }
}

/// Whether an instruction that dies is a node of the root's tree, which is built anew.
pub fn is_regrouped(function: &Function, site: Site, other_leaves: &[ValueId], id: ValueId) -> bool {
    !other_leaves.is_empty() && function[id].op == function[site.root].op
}

impl Way {
    fn along(path: Path) -> Self {
        Self { path, arm: None, is_lone: true }
    }
}

impl Builder<'_, '_> {
    fn item(&mut self, content: Content, ty: Type, operands: &[ItemId], value: Option<ValueId>) -> ItemId {
        let (operands, saving) = (operands.into(), Cost::default());
        self.items.push(Item { content, ty, operands, facts: None, places: Places(0), saving });
        self.values.push(value);
        self.items.len() - 1
    }

    fn constant(&mut self, ty: Type, constant: Constant) -> ItemId {
        self.item(Content::Constant { constant, refined: false }, ty, &[], None)
    }

    fn offset(&mut self, pointer: ValueId, bytes: i64) -> ItemId {
        let width = self.lowering.function[pointer].ty.width();
        self.constant(Type::int(width), Int::signed(width, bytes.into()).into())
    }

    /// Says where an item's value can be used. In a phi's region that is only on the edge that reads it.
    fn place(&mut self, item: ItemId, arm: Option<usize>) -> ItemId {
        self.items[item].places.0 |= arm.map_or(Places::ROOT, Places::arm).0;
        item
    }

    fn leaf(&mut self, id: ValueId, arm: Option<usize>, is_dereferenced: bool) -> ItemId {
        let Lowering { function, cfg, limits, ref mut facts, .. } = *self.lowering;
        if let Some(constant) = function[id].constant().filter(|constant| !constant.has_undef()) {
            return self.constant(function[id].ty, constant.clone());
        }
        // On two edges, one instruction may have two values, and each mention of an undef is its own.
        let is_shared = arm.is_none() && function[id].op != Op::Constant;
        if let Some(&item) = self.known.get(&id).filter(|_| is_shared) {
            return item;
        }
        let content = Content::Leaf {
            never_poison: facts.is_never_poison(function, cfg, id),
            may_be_undef: !is_dereferenced && !facts.is_never_undef(function, cfg, id),
        };
        let known = limits.leaf_facts.then(|| facts.facts(function, cfg, id));
        let item = self.item(content, function[id].ty, &[], Some(id));
        self.items[item].facts = known.filter(|facts| *facts != Facts::unknown(facts.width));
        self.known.extend(is_shared.then_some((id, item)));
        self.place(item, arm)
    }

    /// The patterns bound the depth of this recursion.
    fn value(&mut self, id: ValueId, way: Way) -> ItemId {
        let known = self.known.get(&id).copied();
        known.or_else(|| self.opened(id, way)).unwrap_or_else(|| self.leaf(id, way.arm, false))
    }

    fn opened(&mut self, id: ValueId, way: Way) -> Option<ItemId> {
        let Lowering { function, cfg, site, .. } = *self.lowering;
        let (op, operands) =
            operation(function, id, self.crossings).filter(|_| self.operations < MAX_OPERATIONS)?;
        let (path, is_complete) = self.paths.step(way.path, op)?;
        let is_lone = way.is_lone && (id == site.root || function[id].use_count() == 1);
        // A result may reuse an instruction only without its flags, which the facts of a leaf may rest on.
        if !is_lone && (op == Op::Load || !function[id].flags.is_empty()) {
            return None;
        }
        let operands: Vec<ItemId> = match op {
            Op::Load => self.load(id, path, way.arm)?.into(),
            Op::Phi => {
                let edges = &function[function.block_of(id)].predecessors;
                if id != site.root || !edges.iter().all(|&from| cfg.is_reachable(from)) {
                    return None;
                }
                let arm = |(arm, &operand)| self.value(operand, Way { path, arm: Some(arm), is_lone });
                operands.iter().enumerate().map(arm).collect()
            }
            _ => operands.iter().map(|&operand| self.value(operand, Way { path, is_lone, ..way })).collect(),
        };
        self.is_complete |= is_complete && op.is_crossing();
        self.operations += 1;
        let item = self.item(Content::Apply(op, function[id].flags), function[id].ty, &operands, Some(id));
        self.known.insert(id, item);
        Some(self.place(item, way.arm))
    }

    /// The root's operation on two leaves of its tree. No instruction computes that, so no result can reuse it.
    fn regrouped(&mut self, pair: [ValueId; 2]) -> Option<ItemId> {
        let Lowering { function, site, .. } = *self.lowering;
        let (op, _) = operation(function, site.root, self.crossings)?;
        let (path, _) = self.paths.step(Path::default(), op)?;
        let operands = pair.map(|leaf| self.value(leaf, Way::along(path)));
        let item =
            self.item(Content::Apply(op, Flags::empty()), function[site.root].ty, &operands, Some(site.root));
        self.known.insert(site.root, item);
        Some(item)
    }

    /// The state that some stores leave, of which the root is the last. A result makes all its stores anew.
    fn stores(&mut self, stores: &[ValueId]) -> Option<ItemId> {
        let Lowering { function, site, .. } = *self.lowering;
        let (address, last) = (function[site.root].operands()[1], Span::of(function, site.root)?);
        if !ADDRESS_WIDTHS.contains(&function[address].ty.width()) {
            return None;
        }
        // With offsets from the root's own address, more regions are alike.
        let content = Content::Leaf { never_poison: true, may_be_undef: false };
        let base = self.item(content, function[address].ty, &[], Some(address));
        let (base, mut state) = (self.place(base, None), self.memory(Places::ROOT));
        for (position, &store) in stores.iter().enumerate() {
            let mut steps = position..stores.len();
            let path =
                steps.try_fold(Path::default(), |path, _| Some(self.paths.step(path, Op::Store)?.0))?;
            let value = function[store].operands()[0];
            let span = Span::of(function, store)
                .filter(|span| span.size.is_some() && is_modelled(function[value].ty))?;
            let operands = [
                state,
                base,
                self.offset(address, last.distance_to(span)?),
                self.value(value, Way::along(path)),
            ];
            state =
                self.item(Content::Apply(Op::Store, Flags::empty()), Type::MEMORY, &operands, Some(store));
            self.known.insert(store, state);
            self.accesses.push(OpenedAccess { access: store, arm: None });
        }
        self.is_complete = true;
        Some(state)
    }

    /// The state, base and offset of a load.
    fn load(&mut self, load: ValueId, path: Path, arm: Option<usize>) -> Option<[ItemId; 3]> {
        let Lowering { function, site, .. } = *self.lowering;
        let (attributes, address) = (&function[load].attributes, function[load].operands()[0]);
        let span = Span::of(function, load).filter(|span| span.size.is_some())?;
        if !ADDRESS_WIDTHS.contains(&function[address].ty.width())
            || (attributes.is_restricted && !attributes.noundef)
        {
            return None;
        }
        let point = match arm {
            Some(arm) => Some(function.terminator(function[function.block_of(site.root)].predecessors[arm]))
                .filter(|&end| function[end].op != Op::Opaque)?,
            None => site.point,
        };
        if load != site.root && !self.aliases.may_sink(function, load, point) {
            return None;
        }
        let (base, offset) = (self.leaf(span.base, arm, true), self.offset(address, span.offset));
        if load == site.root
            && let Some(state) = self.covering_store(load, path, span, base)
        {
            return Some([state, base, offset]);
        }
        // The address is at hand for a rule that chooses among addresses.
        let one = self.offset(address, 1);
        let sum = self.item(
            Content::Apply(Op::Gep, Flags::empty()),
            function[address].ty,
            &[base, offset, one],
            Some(address),
        );
        self.place(sum, arm);
        // Loads that are not alternatives must not be taken to agree where their pointers do, since a byte may be undef.
        let key = Some(span.base).filter(|_| !matches!(function[site.root].op, Op::Select | Op::Phi));
        let state = self.states.get(&key).copied().unwrap_or_else(|| self.memory(Places::EVERYWHERE));
        self.states.insert(key, state);
        self.accesses.push(OpenedAccess { access: load, arm });
        Some([state, base, offset])
    }

    fn memory(&mut self, places: Places) -> ItemId {
        let item =
            self.item(Content::Leaf { never_poison: false, may_be_undef: false }, Type::MEMORY, &[], None);
        self.items[item].places = places;
        item
    }

    /// No new load can be made in this state, nor in the one before it.
    fn covering_store(&mut self, load: ValueId, path: Path, span: Span, base: ItemId) -> Option<ItemId> {
        let Lowering { function, cfg, .. } = *self.lowering;
        self.paths.step(path, Op::Store).filter(|_| !function[load].ty.is_ptr())?;
        let is_usable = |id: ValueId| covers(function, id, load, span);
        let Source::Access(access) = self.aliases.source(function, cfg, load, span, &is_usable)? else {
            return None;
        };
        let (offset, value) = (Span::of(function, access)?.offset, left_by(function, access)?);
        let operands =
            [self.memory(Places(0)), base, self.offset(span.base, offset), self.leaf(value, None, false)];
        self.is_complete = true;
        Some(self.item(Content::Apply(Op::Store, Flags::empty()), Type::MEMORY, &operands, None))
    }
}
