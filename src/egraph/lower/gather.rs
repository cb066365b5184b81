//! Chooses the instructions, conditions and seeds of a region.

use smallvec::SmallVec;

use super::{Compare, Condition, Lowering, OpenedAccess, Site, lanewise_operands};
use crate::egraph::Limits;
use crate::hash::HashMap;
use crate::ir::{BlockId, Flags, Function, Op, Role, ValueId};

/// Operations under a phi's arm, and under a condition.
const ARM_DEPTH: usize = 2;
const CONDITION_DEPTH: usize = 4;
/// How many values from the root a phi may be, and still be looked into.
const PHI_REACH: usize = 7;
/// A phi with more arms is looked into only if it would die with the root, and take its arms along.
const WIDE_PHI: usize = 32;
/// Conditions for a root that compares nothing, and so needs no chains of them.
const PLAIN_CONDITIONS: usize = 3;
/// A value with more users than this gives no seeds.
const MAX_SEED_USERS: u32 = 24;
/// How many phis of a block are searched for one that serves as an operand.
const MAX_SIBLINGS: usize = 64;
/// A value with more uses than this is not expected to lose them all.
const MAX_BYPASSED_USES: u32 = 4;

#[derive(Default)]
pub struct Gathered {
    /// Every varying value met, nearest the root first.
    pub values: SmallVec<[ValueId; 16]>,
    /// Whether the region looks into each.
    pub opened: HashMap<ValueId, bool>,
    pub phi_block: Option<BlockId>,
    /// Positions in the stack of conditions.
    pub conditions: SmallVec<[usize; 8]>,
    pub seeds: SmallVec<[ValueId; 4]>,
}

pub fn gather(lowering: &Lowering, question: Option<Compare>) -> Gathered {
    let mut gathered = Gathered::default();
    gathered.opened.reserve(if lowering.limits.conditions > 0 { 14 } else { 7 });
    let (limits, conditions) = (lowering.limits, lowering.conditions);
    match question {
        Some((_, a, b)) => [a, b]
            .into_iter()
            .for_each(|side| gathered.open(lowering, side, limits.depth, limits.instructions, false)),
        None => gathered.open(lowering, lowering.site.root, limits.depth, limits.instructions, true),
    }
    let own = gathered.values.len();
    let compares = |&value: &ValueId| {
        let value = &lowering.function[value];
        matches!(
            value.op,
            Op::Icmp(_) | Op::UMin | Op::UMax | Op::SMin | Op::SMax | Op::UCmp | Op::SCmp | Op::Abs
        ) || matches!(value.op, Op::Float(..) | Op::USubSat | Op::ExtractValue(1))
    };
    let follows_chains =
        limits.costly_rules || question.is_some() || gathered.values.iter().take(PHI_REACH).any(compares);
    let (reach, most) = if follows_chains {
        (usize::MAX, limits.conditions)
    } else {
        (own, PLAIN_CONDITIONS.min(limits.conditions))
    };
    let mut next = 0;
    while let Some(&value) =
        gathered.values.get(next).filter(|_| gathered.conditions.len() < most && next < reach)
    {
        next += 1;
        let is_relevant = follows_chains || lowering.function[value].ty.is_int();
        for position in conditions.mentioning(value).take(if is_relevant { most } else { 0 }) {
            let is_stale = || {
                conditions.get(position).values().iter().any(|&value| lowering.function[value].is_erased())
            };
            let is_usable = match conditions.get(position) {
                // A bound that has a premise takes a chain of compares to use.
                Condition::Induction { premise: Some(_), .. }
                | Condition::Invariant(_)
                | Condition::Lockstep { .. } => follows_chains,
                // LLVM's later passes cannot derive these, so an assume of the same still tells them something.
                Condition::Agreed(_) | Condition::Bounded { .. } | Condition::Defined(_) => {
                    !is_assumed(lowering.function, lowering.site)
                }
                _ => true,
            };
            if is_usable
                && !gathered.conditions.contains(&position)
                && gathered.conditions.len() < most
                && !is_stale()
            {
                gathered.conditions.push(position);
                for mentioned in conditions.get(position).values() {
                    gathered.open(
                        lowering,
                        mentioned,
                        CONDITION_DEPTH.min(limits.depth),
                        2 * CONDITION_DEPTH,
                        false,
                    );
                }
            }
        }
    }
    gathered.conditions.sort_unstable();
    if follows_chains && !gathered.conditions.is_empty() {
        gathered.open_links(lowering.function);
    }
    if limits.seeds > 0 && question.is_none() {
        gathered.add_seeds(lowering, own);
        gathered.add_siblings(lowering);
    }
    gathered
}

/// Whether rewrites of a value's users could one by one leave it unused.
pub fn may_lose_its_uses(function: &Function, value: ValueId) -> bool {
    function[value].use_count() <= MAX_BYPASSED_USES
        && function.users(value).all(|user| function[user].op.is_lanewise())
}

fn is_assumed(function: &Function, site: Site) -> bool {
    let is_assume = |user: ValueId| function[user].op == Op::Assume;
    match site.only_use {
        Some((user, _)) => is_assume(user),
        None => function.users(site.root).take(MAX_SEED_USERS as usize).any(is_assume),
    }
}

fn has_undef_operand(function: &Function, operands: &[ValueId]) -> bool {
    operands.iter().any(|&operand| function[operand].constant().is_some_and(|constant| constant.has_undef()))
}

impl Gathered {
    fn meet(&mut self, function: &Function, value: ValueId) {
        if function[value].op != Op::Constant {
            self.opened.entry(value).or_insert_with(|| {
                self.values.push(value);
                false
            });
        }
    }

    /// Looks into a value and its operands, breadth first.
    fn open(&mut self, lowering: &Lowering, top: ValueId, depth: usize, mut budget: usize, under_root: bool) {
        let function = lowering.function;
        let mut queue: SmallVec<[(ValueId, usize, bool, bool); 16]> =
            smallvec::smallvec![(top, depth, under_root, true)];
        self.meet(function, top);
        let mut next = 0;
        while let Some(&(value, left, may_open_phi, dies)) = queue.get(next) {
            next += 1;
            if left == 0 || budget == 0 || self.opened.get(&value) != Some(&false) {
                continue;
            }
            let is_phi = may_open_phi && next <= PHI_REACH && self.may_open_phi(lowering, value, dies);
            let operands =
                if is_phi { function[value].operands() } else { lanewise_operands(function, value) };
            // Choosing an undef makes a new instruction, which pays only if the old one dies.
            let is_ours = under_root && (value == top || function[value].use_count() == 1);
            // So does making its choice for it. Only a float can show which NaN was chosen.
            let has_choice = function[value].flags.contains(Flags::NSZ)
                || (function[value].op.chooses_nan() && function[lowering.site.root].ty.is_float());
            if operands.is_empty() || (!is_ours && (has_choice || has_undef_operand(function, operands))) {
                continue;
            }
            self.opened.insert(value, true);
            budget -= 1;
            if is_phi {
                self.phi_block = function[value].block();
                budget += ARM_DEPTH * operands.len();
            }
            for &operand in operands {
                self.meet(function, operand);
                let is_shared = under_root && function[operand].use_count() > 1;
                let left = if is_phi { ARM_DEPTH } else { left - 1 };
                let left = match is_shared {
                    true if !lowering.limits.looks_into_survivors
                        && !may_lose_its_uses(function, operand) =>
                    {
                        0
                    }
                    true => left.min(lowering.limits.shared_depth),
                    false => left,
                };
                queue.push((operand, left, may_open_phi && !is_phi, dies && !is_shared));
            }
        }
    }

    /// Looks into the sums and differences of values that are in the region already. They tie its conditions together.
    fn open_links(&mut self, function: &Function) {
        for &value in &self.values {
            let is_link = matches!(function[value].op, Op::Add | Op::Sub)
                && function[value].operands().iter().all(|operand| self.opened.contains_key(operand));
            if is_link {
                self.opened.insert(value, true);
            }
        }
    }

    /// Only a phi that can die, or is all constants, is worth its arms.
    fn may_open_phi(&self, lowering: &Lowering, id: ValueId, dies: bool) -> bool {
        let (function, phi) = (lowering.function, &lowering.function[id]);
        let Some(block) =
            phi.block().filter(|_| phi.op == Op::Phi && phi.operands().len() <= Limits::PHI_ARMS)
        else {
            return false;
        };
        let is_constant = |&operand: &ValueId| function[operand].op == Op::Constant;
        // The arms of a switch's cases are often one value, so runs of equal arms count once.
        let runs = || phi.operands().chunk_by(|a, b| a == b);
        let survives =
            |run: &&[ValueId]| !is_constant(&run[0]) && function[run[0]].use_count() as usize > run.len();
        self.phi_block.is_none_or(|chosen| chosen == block)
            && (phi.operands().len() <= WIDE_PHI || (dies && runs().filter(survives).nth(WIDE_PHI).is_none()))
            && (id == lowering.site.root || phi.use_count() == 1 || phi.operands().iter().all(is_constant))
            && function[block].predecessors.iter().all(|&from| lowering.cfg.is_reachable(from))
    }

    /// Adds the other phis of a root's block that could be an operand of one operation in its place.
    fn add_siblings(&mut self, lowering: &Lowering) {
        let (function, root) = (lowering.function, lowering.site.root);
        let Some(block) = self.phi_block.filter(|_| function[root].op == Op::Phi) else { return };
        let is_operand = |(&own, &arm): (&ValueId, &ValueId)| {
            function[own]
                .constant()
                .map_or_else(|| lanewise_operands(function, arm).contains(&own), |own| !own.has_undef())
        };
        let fits = |&phi: &ValueId| {
            let arms = function[phi].operands();
            phi != root
                && !function[phi].has_latitude()
                && arms.iter().zip(function[root].operands()).all(is_operand)
        };
        for phi in function.phis(block).take(MAX_SIBLINGS).filter(fits).take(lowering.limits.seeds) {
            self.opened.insert(phi, true);
            self.seeds.push(phi);
        }
    }

    /// Adds earlier instructions that are made of the root's values alone.
    fn add_seeds(&mut self, lowering: &Lowering, own: usize) {
        let (function, Site { root, point, .. }) = (lowering.function, lowering.site);
        let mut sources: SmallVec<[ValueId; 16]> = self.values[1..own].into();
        let has_tests = lowering.limits.costly_rules
            || self.values[..own].iter().any(|&value| function[value].ty.is_bool());
        let mut next = 0;
        while let Some(&source) = sources.get(next) {
            next += 1;
            if !(2..=MAX_SEED_USERS).contains(&function[source].use_count()) && !self.seeds.contains(&source)
                || lowering.split.contains(&source)
            {
                continue;
            }
            for user in function.users(source).take(MAX_SEED_USERS as usize) {
                let operands = lanewise_operands(function, user);
                let is_ours =
                    |operand: &ValueId| function[*operand].op == Op::Constant || sources.contains(operand);
                // A field's address is free for a back end, and no start for another.
                let is_field = function[user].op == Op::Gep
                    && operands.iter().skip(1).all(|&operand| function[operand].op == Op::Constant);
                let is_useful = user != root
                    && !operands.is_empty()
                    && !is_field
                    && !function[user].has_latitude()
                    && (has_tests || !function[user].ty.is_bool())
                    && self.opened.get(&user) != Some(&true);
                if is_useful
                    && operands.iter().all(is_ours)
                    && !has_undef_operand(function, operands)
                    && lowering.cfg.is_available(function, user, point)
                {
                    if self.seeds.len() == lowering.limits.seeds {
                        return;
                    }
                    self.opened.insert(user, true);
                    self.seeds.push(user);
                    sources.push(user);
                }
            }
        }
    }
}

/// The pure instructions and `accesses` that die when the site gives up its root, unless `is_kept`. Only those that
/// pass `follow` free their operands.
pub fn dying_values(
    function: &Function,
    site: Site,
    is_kept: impl Fn(ValueId) -> bool,
    follow: impl Fn(ValueId) -> bool,
    accesses: &[OpenedAccess],
) -> SmallVec<[ValueId; 8]> {
    let mut dying = SmallVec::<[ValueId; 8]>::new();
    if !is_kept(site.root) && (site.only_use.is_none() || function[site.root].use_count() == 1) {
        dying.push(site.root);
    }
    let is_store = |id: ValueId| function[id].attributes.role == Role::Store;
    dying.extend(accesses.iter().map(|opened| opened.access).filter(|&id| is_store(id) && id != site.root));
    let mut lost_uses: HashMap<ValueId, u32> = HashMap::default();
    let may_die =
        |id: ValueId| function[id].op.is_pure() || accesses.iter().any(|opened| opened.access == id);
    let mut next = 0;
    while let Some(&value) = dying.get(next) {
        next += 1;
        // A new store may need an old one's address.
        let freed =
            if is_store(value) { 1 } else { usize::from(follow(value)) * function[value].operands().len() };
        for &operand in function[value].operands()[..freed].iter().filter(|&&operand| may_die(operand)) {
            let uses = function[operand].use_count();
            let is_last = uses == 1 || {
                let lost = lost_uses.entry(operand).or_default();
                *lost += 1;
                *lost == uses
            };
            if is_last && operand != site.root && !is_kept(operand) {
                dying.push(operand);
            }
        }
    }
    dying
}
