//! A phi of like instructions becomes one instruction after the phi: `phi(a + b, c + d)` is
//! `phi(a, c) + phi(b, d)`, which pays if enough arms die or those phis exist.

use crate::passes::worklist::News;
use smallvec::SmallVec;

use crate::ir::{Constant, Flags, Function, Op, Operands, ValueId};
use crate::passes::numbering::Shape;
use crate::passes::phi_values::reaches;
use crate::passes::{Edit, Editor, Step};

/// How many phis of a block are searched for one that serves as an operand.
const MAX_SIBLINGS: usize = 64;
/// How many users of an operand are searched for an instruction that equals the phi.
const MAX_USERS: usize = 32;

/// Where an operand of the one instruction comes from.
#[derive(Clone, PartialEq)]
enum Source {
    /// The same on every edge.
    Common(ValueId),
    Sibling(ValueId),
    /// A new phi, whose arm is poison where there is no copy.
    New(Vec<Option<ValueId>>),
}

type Sources = SmallVec<[Source; 3]>;

struct Plan {
    model: ValueId,
    /// The arms that are like the model, without repeats.
    copies: Operands,
    /// Those that only the phi uses.
    dying: Operands,
    sources: Sources,
    /// What all copies promise, if that holds on the other edges too.
    flags: Flags,
    /// With a poison or undef arm the phi says less than the operation would.
    has_vague_arm: bool,
}

pub fn run(editor: &mut Editor, news: &News) {
    let mut pending = Vec::new();
    // Last block first, since a new phi here can be the only user of copies further up.
    for &block in news.blocks.iter().rev() {
        pending.extend(editor.function.phis(block));
        while let Some(phi) = pending.pop() {
            if !editor.function[phi].is_erased()
                && let Some(plan) = Plan::new(editor, phi)
            {
                plan.carry_out(editor, phi, &mut pending);
            }
        }
    }
}

impl Source {
    fn value(&self) -> Option<ValueId> {
        match *self {
            Self::Common(value) | Self::Sibling(value) => Some(value),
            Self::New(_) => None,
        }
    }
}

/// A phi's arms as rows of operands, lined up with those of one arm.
struct Table<'a> {
    function: &'a Function,
    phi: ValueId,
    model: ValueId,
    /// `None` for an arm that is no copy of the model.
    rows: SmallVec<[Option<Operands>; 4]>,
}

impl Table<'_> {
    fn column(&self, position: usize) -> impl Iterator<Item = Option<ValueId>> {
        self.rows.iter().map(move |row| row.as_ref().map(|row| row[position]))
    }

    /// The edges whose arm is no copy, so that the operation must be shown to yield it.
    fn odd_edges(&self) -> impl Iterator<Item = usize> {
        let (function, is_total) = (self.function, !self.function[self.model].op.is_division());
        let is_poison = move |at: usize| {
            function[function[self.phi].operands()[at]].constant() == Some(&Constant::POISON)
        };
        (0..self.rows.len()).filter(move |&at| self.rows[at].is_none() && !(is_total && is_poison(at)))
    }

    /// The phis of the block that agree with every copy on this operand.
    fn siblings(&self, position: usize) -> impl Iterator<Item = ValueId> {
        let function = self.function;
        let is_fixed = needs_constant(function, self.model, position)
            && self.column(position).flatten().any(|operand| function[operand].constant().is_some());
        let phis = function.phis(function.block_of(self.phi)).take(if is_fixed { 0 } else { MAX_SIBLINGS });
        phis.filter(move |&sibling| {
            let mut pairs = self.column(position).zip(function[sibling].operands());
            sibling != self.phi
                && pairs.all(|(wanted, &arm)| wanted.is_none_or(|wanted| wanted == arm))
                && function[sibling].flags.is_empty()
        })
    }

    fn source(&self, editor: &Editor, position: usize) -> Option<Source> {
        let (function, own) = (self.function, self.function[self.model].operands()[position]);
        let operands = || self.column(position).flatten();
        if operands().all(|operand| operand == own) && reaches(editor, own, function.block_of(self.phi)) {
            return Some(Source::Common(own));
        }
        self.siblings(position).next().map(Source::Sibling).or_else(|| {
            let is_allowed = self.odd_edges().next().is_none()
                && may_add_phi(function, self.model, position, operands().collect());
            is_allowed.then(|| Source::New(self.column(position).collect()))
        })
    }

    /// The model's flags or none, whichever lets the operation yield the odd arms.
    fn flags_for_odd_arms(&self, sources: &[Source]) -> Option<Flags> {
        let (function, model) = (self.function, &self.function[self.model]);
        let fits = |flags: Flags, at: usize| {
            let on_edge = |source: &Source| match *source {
                Source::Sibling(sibling) => Some(function[sibling].operands()[at]),
                _ => source.value(),
            };
            let operands: Option<Operands> = sources.iter().map(on_edge).collect();
            operands.is_some_and(|operands| {
                yields(function, model.op, flags, &operands, function[self.phi].operands()[at])
            })
        };
        let mut choices = [model.flags - Flags::ANNOTATED, Flags::empty()].into_iter();
        choices.find(|&flags| self.odd_edges().all(|at| fits(flags, at)))
    }

    fn plan(&self, editor: &Editor) -> Option<Plan> {
        let (function, arms) = (self.function, self.function[self.phi].operands());
        let positions = 0..function[self.model].operands().len();
        let sources: Sources =
            positions.clone().map(|position| self.source(editor, position)).collect::<Option<_>>()?;
        // An operand on which the copies agree can still differ on an odd edge.
        let variants =
            positions.flat_map(|position| self.siblings(position).map(move |sibling| (position, sibling)));
        let variants = variants.map(|(position, sibling)| {
            let mut sources = sources.clone();
            sources[position] = Source::Sibling(sibling);
            sources
        });
        let (flags, sources) = std::iter::once(sources.clone())
            .chain(variants)
            .find_map(|sources| Some((self.flags_for_odd_arms(&sources)?, sources)))?;
        let mut copies: Operands =
            arms.iter().zip(&self.rows).filter(|(_, row)| row.is_some()).map(|(&arm, _)| arm).collect();
        copies.sort_unstable();
        let runs = copies.chunk_by(|a, b| a == b);
        let dying =
            runs.filter(|run| function[run[0]].use_count() as usize == run.len()).map(|run| run[0]).collect();
        copies.dedup();
        let flags = copies.iter().fold(flags, |flags, &copy| flags & function[copy].flags);
        let has_vague_arm =
            arms.iter().filter_map(|&arm| function[arm].constant()).any(|arm| !arm.is_well_defined());
        Some(Plan { model: self.model, copies, dying, sources, flags, has_vague_arm })
    }
}

impl Plan {
    fn new(editor: &Editor, phi: ValueId) -> Option<Self> {
        let (function, arms) = (&*editor.function, editor.function[phi].operands());
        let is_operation =
            |&arm: &ValueId| function[arm].op.is_pure() && !matches!(function[arm].op, Op::Phi | Op::Freeze);
        let first = arms.iter().copied().find(is_operation)?;
        let like = |model: ValueId, odd: Option<ValueId>| {
            let row = |&arm: &ValueId| aligned_operands(function, model, arm).filter(|_| Some(arm) != odd);
            Table { function, phi, model, rows: arms.iter().map(row).collect() }.plan(editor)
        };
        // In `phi(x, x + n)` the model is the second arm, whatever `x` is.
        like(first, None).or_else(|| {
            let built_on_first =
                |arm: &ValueId| is_operation(arm) && function[*arm].operands().contains(&first);
            like(arms.iter().copied().find(built_on_first)?, Some(first))
        })
    }

    /// An instruction below the phi that already computes it.
    fn existing(&self, editor: &Editor, phi: ValueId) -> Option<ValueId> {
        let function = &*editor.function;
        let operands: Operands = self.sources.iter().map(Source::value).collect::<Option<_>>()?;
        let used = operands.iter().filter(|&&operand| function[operand].constant().is_none());
        let rarest = *used.min_by_key(|&&operand| function[operand].use_count())?;
        let shape = Shape::new(function[self.model].op, function[phi].ty, &operands);
        function.users(rarest).take(MAX_USERS).find(|&user| {
            function[user].op.is_pure()
                && editor.cfg.dominates(function.block_of(phi), function.block_of(user))
                && !self.copies.contains(&user)
                && Shape::new(function[user].op, function[user].ty, function[user].operands()) == shape
        })
    }

    /// Whether some loop would run the operation more often than it does now.
    fn burdens_loop(&self, editor: &Editor, phi: ValueId) -> bool {
        let (function, cfg, block) = (&*editor.function, editor.cfg, editor.function.block_of(phi));
        function[block].predecessors.iter().zip(function[phi].operands()).any(|(&from, arm)| {
            let depth = cfg.loop_depth(from).min(cfg.loop_depth(block));
            let is_dying = self.dying.binary_search(arm).is_ok();
            let leaves_outer_loop = is_dying && cfg.loop_depth(function.block_of(*arm)) < depth;
            !cfg.is_reachable(from) || leaves_outer_loop || (cfg.dominates(block, from) && !is_dying)
        })
    }

    /// A constant offset from an existing value is free where it is used, and a phi of it is not.
    fn is_address_mode(&self, function: &Function) -> bool {
        match self.sources[..] {
            [Source::Common(_) | Source::Sibling(_), Source::Common(offset), _] => {
                function[self.model].op == Op::Gep && function[offset].constant().is_some()
            }
            _ => false,
        }
    }

    fn carry_out(&self, editor: &mut Editor, phi: ValueId, new_phis: &mut Vec<ValueId>) {
        let is_first_new = |at: usize| {
            matches!(self.sources[at], Source::New(_)) && !self.sources[..at].contains(&self.sources[at])
        };
        let added = (0..self.sources.len()).filter(|&at| is_first_new(at)).count();
        let existing = self.existing(editor, phi);
        let pays = (self.dying.len() > added && !self.burdens_loop(editor, phi))
            || self.is_address_mode(&editor.function);
        if let Some(point) =
            pays.then(|| editor.function.insertion_point(editor.function.block_of(phi))).flatten()
        {
            editor.edit(Step::AcrossPaths, phi, |edit| {
                let sunk = self.sink(edit, phi, point, new_phis);
                if let Some(existing) = existing.filter(|&existing| !edit[existing].is_erased()) {
                    edit.merge(sunk, existing);
                }
            });
        } else if let Some(existing) = existing.filter(|_| !self.has_vague_arm) {
            editor.edit(Step::AcrossPaths, existing, |edit| {
                for &copy in self.copies.iter().chain([&phi]) {
                    edit.share_flags(copy, existing);
                }
                edit.replace(existing, phi);
            });
        }
    }

    fn sink(&self, edit: &mut Edit, phi: ValueId, point: ValueId, new_phis: &mut Vec<ValueId>) -> ValueId {
        let mut operands = Operands::new();
        for (position, source) in self.sources.iter().enumerate() {
            let earlier = self.sources[..position].iter().position(|other| other == source);
            operands.push(match (source, earlier) {
                (Source::Common(value) | Source::Sibling(value), _) => *value,
                (Source::New(_), Some(earlier)) => operands[earlier],
                (Source::New(column), None) => {
                    let ty = edit[edit[self.model].operands()[position]].ty;
                    let poison = edit.constant(ty, Constant::POISON);
                    let arms: Operands = column.iter().map(|arm| arm.unwrap_or(poison)).collect();
                    new_phis.push(edit.insert_before(phi, Op::Phi, ty, Flags::empty(), &arms));
                    new_phis[new_phis.len() - 1]
                }
            });
        }
        let (op, ty) = (edit[self.model].op, edit[phi].ty);
        // Only an existing GEP can hold several steps.
        let sunk = if op == Op::Gep && operands.len() > op.arity() {
            edit.recycle(self.dying[0], point, &operands);
            edit.keep_flags(self.dying[0], self.flags);
            self.dying[0]
        } else {
            edit.insert_before(point, op, ty, self.flags, &operands)
        };
        edit.merge_paths(sunk, &self.copies);
        edit.replace(phi, sunk);
        sunk
    }
}

/// The operands of `arm` in the order that best matches those of `model`, if the two are alike.
fn aligned_operands(function: &Function, model: ValueId, arm: ValueId) -> Option<Operands> {
    let (ours, op) = (function[model].operands(), function[model].op);
    if function[arm].op != op || function[arm].operands().len() != ours.len() {
        return None;
    }
    let mut theirs = Operands::from_slice(function[arm].operands());
    if op.is_commutative() && ours[0] != theirs[0] && (ours[0] == theirs[1] || ours[1] == theirs[0]) {
        theirs.swap(0, 1);
    }
    ours.iter().zip(&theirs).all(|(&a, &b)| function[a].ty == function[b].ty).then_some(theirs)
}

/// Whether a constant here is part of the instruction's form, or makes it much cheaper.
fn needs_constant(function: &Function, model: ValueId, position: usize) -> bool {
    match function[model].op {
        Op::Gep => position == 2 || (position != 0 && function[model].operands().len() > Op::Gep.arity()),
        Op::Shuffle | Op::InsertElement | Op::Fshl | Op::Fshr => position == 2,
        Op::Mul | Op::ExtractElement => position == 1,
        op => op.is_division() && position == 1,
    }
}

/// Whether a back end would carry this operand in a phi as cheaply as it does the result.
fn may_add_phi(function: &Function, model: ValueId, position: usize, column: Operands) -> bool {
    let (op, from, to) =
        (function[model].op, function[model].ty, function[function[model].operands()[position]].ty);
    // A global, or an opaque value without operands such as a stack slot, is part of an address mode.
    let is_fixed = |id: ValueId| function[id].op != Op::Argument && function[id].operands().is_empty();
    let has_constant = column.iter().any(|&operand| function[operand].constant().is_some());
    match op {
        Op::Gep if position == 0 => !column.into_iter().all(is_fixed),
        _ if has_constant && (op == Op::Gep || (op.is_shift() && position == 1)) => false,
        _ if has_constant && needs_constant(function, model, position) => false,
        _ if op.is_cast() => from.is_vector() || function.layout.may_resize(from.width(), to.width()),
        _ => op.is_lanewise(),
    }
}

/// Whether the operation on these operands refines `result`, by folding or because it changes nothing.
fn yields(function: &Function, op: Op, flags: Flags, operands: &[ValueId], result: ValueId) -> bool {
    let is_zero = |id: ValueId| function[id].as_int().is_some_and(|int| int.is_zero());
    match (op, operands) {
        (Op::Gep, &[base, index, _]) => return base == result && is_zero(index),
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, &[a, b])
            if a == result && is_zero(b) =>
        {
            return true;
        }
        (Op::Add | Op::Or | Op::Xor, &[a, b]) if b == result && is_zero(a) => return true,
        _ => {}
    }
    let Some(wanted) = function[result].constant().filter(|_| op.is_lanewise()) else { return false };
    let constants: Option<SmallVec<[&Constant; 3]>> =
        operands.iter().map(|&operand| function[operand].constant()).collect();
    constants.is_some_and(|constants| match wanted {
        &Constant::UNDEF => op.is_cast() && flags.is_empty() && constants[0] == wanted,
        _ => {
            wanted.is_well_defined()
                && Constant::fold(op, flags, function[result].ty, &constants).as_ref() == Some(wanted)
        }
    })
}
