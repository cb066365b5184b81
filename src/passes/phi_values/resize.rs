//! Webs of phis moved to the type that their casts want, when more casts go than come.

use smallvec::{SmallVec, smallvec};

use crate::hash::HashMap;
use crate::ir::{Constant, Flags, Function, Int, Lane, Op, Type, ValueId};
use crate::passes::{Edit, Editor, Step};

const MAX_MEMBERS: usize = 32;
const MAX_USES: u32 = 64;

type Members = SmallVec<[ValueId; 8]>;

/// Instructions of one type, each of which is to be replaced by its `cast` to `ty`.
struct Web {
    members: Members,
    cast: Op,
    ty: Type,
    /// The extension that recovers a member from its new form, if one does.
    inverse: Option<Op>,
}

/// How a value from outside enters the new web.
enum Input {
    Constant(Constant),
    Existing(ValueId),
    Cast(Op, ValueId),
}

pub fn retype(editor: &mut Editor, phi: ValueId) -> bool {
    let webs = [Web::read_through_casts, Web::fed_by_extensions].into_iter();
    let mut webs = webs.filter_map(|find| find(&editor.function, phi));
    let Some(web) = webs.find(|web| web.is_worthwhile(editor).is_some()) else { return false };
    editor.edit(Step::PhiValues, phi, |edit| web.rebuild(edit)).is_some()
}

fn add(members: &mut Members, id: ValueId) -> Option<()> {
    if !members.contains(&id) {
        members.push(id);
    }
    (members.len() <= MAX_MEMBERS).then_some(())
}

/// The operands that have the type of the result.
fn data_positions(function: &Function, id: ValueId) -> std::ops::Range<usize> {
    usize::from(function[id].op == Op::Select)..function[id].operands().len()
}

impl Web {
    /// All that `phi` flows into, if that ends in nothing but one cast.
    fn read_through_casts(function: &Function, phi: ValueId) -> Option<Self> {
        let (mut members, mut next, mut exit): (Members, _, _) = (smallvec![phi], 0, None);
        while let Some(&member) = members.get(next) {
            next += 1;
            if function[member].use_count() > MAX_USES {
                return None;
            }
            for user in function.users(member) {
                let value = &function[user];
                match value.op {
                    Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt => {
                        if *exit.get_or_insert((value.op, value.ty)) != (value.op, value.ty) {
                            return None;
                        }
                    }
                    Op::Select if value.operands()[0] == member => return None,
                    Op::Phi | Op::Select | Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => {
                        add(&mut members, user)?;
                    }
                    _ => return None,
                }
            }
            for &operand in &function[member].operands()[data_positions(function, member)] {
                if function[operand].op == Op::Phi && function[operand].use_count() == 1 {
                    add(&mut members, operand)?;
                }
            }
        }
        let (cast, ty) = exit?;
        let commutes = |&member: &ValueId| match function[member].op {
            Op::Phi | Op::Select => true,
            op => cast == Op::Trunc || op.is_bitwise(),
        };
        members.iter().all(commutes).then_some(Self { members, cast, ty, inverse: None })
    }

    /// All phis that flow into `phi`, if they start from nothing but one extension and constants that fit it.
    fn fed_by_extensions(function: &Function, phi: ValueId) -> Option<Self> {
        let (mut members, mut next, mut entry): (Members, _, _) = (smallvec![phi], 0, None);
        while let Some(&member) = members.get(next) {
            next += 1;
            if function[member].use_count() > MAX_USES {
                return None;
            }
            for &arm in function[member].operands() {
                match (function[arm].op, function[arm].operands()) {
                    (Op::Phi, _) => add(&mut members, arm)?,
                    (op @ (Op::ZExt | Op::SExt), &[narrow]) => {
                        let own = (op, function[narrow].ty);
                        if *entry.get_or_insert(own) != own {
                            return None;
                        }
                    }
                    (Op::Constant, _) => {}
                    _ => return None,
                }
            }
        }
        let (extension, ty) = entry?;
        let fits = |lane: &Lane| {
            lane.as_int().is_none_or(|int| convert(extension, &int.resize(ty.width()), int.width()) == *int)
        };
        let arms = members.iter().flat_map(|&member| function[member].operands());
        let all_fit =
            arms.filter_map(|&arm| function[arm].constant()).flat_map(Constant::stored_lanes).all(fits);
        all_fit.then_some(Self { members, cast: Op::Trunc, ty, inverse: Some(extension) })
    }

    fn input(&self, function: &Function, id: ValueId) -> Input {
        let (value, width) = (&function[id], self.ty.width());
        if let Some(constant) = value.constant() {
            // An extension of undef cannot be just any value, so one is chosen.
            let lane = |lane: &Lane| match lane {
                Lane::Int(int) => Lane::Int(convert(self.cast, int, width)),
                Lane::Undef if width > value.ty.width() => Lane::Int(Int::zero(width)),
                other => other.clone(),
            };
            return Input::Constant(Constant::from_lanes(constant.stored_lanes().iter().map(lane)));
        }
        let Some(&source) = value.operands().first().filter(|_| value.op.is_cast()) else {
            return Input::Cast(self.cast, id);
        };
        let from = function[source].ty;
        match (value.op, self.cast) {
            (Op::ZExt | Op::SExt, Op::Trunc) if from == self.ty => Input::Existing(source),
            (Op::ZExt | Op::SExt, Op::Trunc) if from.width() < width => Input::Cast(value.op, source),
            (Op::ZExt | Op::SExt | Op::Trunc, Op::Trunc) => Input::Cast(Op::Trunc, source),
            (Op::ZExt, Op::ZExt | Op::SExt) | (Op::SExt, Op::SExt) => Input::Cast(value.op, source),
            (Op::Trunc, Op::ZExt) if from == self.ty && value.flags.contains(Flags::NUW) => {
                Input::Existing(source)
            }
            (Op::Trunc, Op::SExt) if from == self.ty && value.flags.contains(Flags::NSW) => {
                Input::Existing(source)
            }
            (Op::IntToPtr, Op::PtrToInt) if from == self.ty && width <= value.ty.width() => {
                Input::Existing(source)
            }
            _ => Input::Cast(self.cast, id),
        }
    }

    fn is_exit(&self, function: &Function, user: ValueId) -> bool {
        (function[user].op, function[user].ty) == (self.cast, self.ty)
    }

    /// Where a member reads an operand: a phi does so at the end of the predecessor.
    fn reading_point(function: &Function, member: ValueId, position: usize) -> ValueId {
        match function[member].op {
            Op::Phi => function.terminator(function[function.block_of(member)].predecessors[position]),
            _ => member,
        }
    }

    /// `Some` if fewer casts are left, and none of them is deeper in loops than those that go.
    fn is_worthwhile(&self, editor: &Editor) -> Option<()> {
        let (function, cfg) = (&*editor.function, editor.cfg);
        let old = function[self.members[0]].ty;
        if !old.is_vector() && !function.layout.may_resize(old.width(), self.ty.width()) {
            return None;
        }
        let (mut added, mut removed): (Vec<(ValueId, ValueId)>, Vec<ValueId>) = Default::default();
        // By cast from outside: its uses that the new web does without.
        let mut bypassed: HashMap<ValueId, u32> = HashMap::default();
        for &member in &self.members {
            if !cfg.is_reachable(function.block_of(member)) {
                return None;
            }
            for position in data_positions(function, member) {
                let operand = function[member].operands()[position];
                if self.members.contains(&operand) {
                    continue;
                }
                let source = match self.input(function, operand) {
                    Input::Constant(_) => continue,
                    Input::Existing(source) => source,
                    Input::Cast(_, source) => {
                        let point = Self::reading_point(function, member, position);
                        if function[point].attributes.is_pad || !cfg.is_available(function, source, point) {
                            return None;
                        }
                        added.push((point, operand));
                        source
                    }
                };
                *bypassed.entry(operand).or_default() += u32::from(source != operand);
            }
            for user in function.users(member).filter(|user| !self.members.contains(user)) {
                if self.is_exit(function, user) {
                    removed.push(user);
                } else {
                    added.push((function.insertion_point(function.block_of(member))?, member));
                }
            }
        }
        removed.extend(
            bypassed.into_iter().filter(|&(id, uses)| function[id].use_count() == uses).map(|each| each.0),
        );
        added.sort_unstable();
        added.dedup();
        removed.sort_unstable();
        removed.dedup();
        // A cast that only moves above the phis widens every copy between them, which grows machine code.
        if !added.is_empty() && self.ty.width() > old.width() {
            return None;
        }
        let depth = |id: ValueId| cfg.loop_depth(function.block_of(id));
        let deepest = removed.iter().map(|&id| depth(id)).max()?;
        (added.len() < removed.len() && added.iter().all(|&(point, _)| depth(point) <= deepest)).then_some(())
    }

    fn rebuild(&self, edit: &mut Edit) {
        let blank = |&member: &ValueId| {
            let copy = edit.insert_variant(member, edit[member].op, self.ty, Flags::empty(), &[]);
            edit.inherit_profile(copy, edit[member].notes().profile);
            copy
        };
        let copies: Members = self.members.iter().map(blank).collect();
        let mut casts: HashMap<(ValueId, ValueId), ValueId> = HashMap::default();
        for (&member, &copy) in self.members.iter().zip(&copies) {
            let mut operands = edit[member].operands().to_vec();
            for position in data_positions(edit, member) {
                let operand = operands[position];
                let place = self.members.iter().position(|&each| each == operand);
                operands[position] =
                    match place.map_or_else(|| self.input(edit, operand), |at| Input::Existing(copies[at])) {
                        Input::Constant(constant) => edit.constant(self.ty, constant),
                        Input::Existing(source) => source,
                        Input::Cast(op, source) => {
                            let point = Self::reading_point(edit, copy, position);
                            let cast = || edit.insert_variant(point, op, self.ty, Flags::empty(), &[source]);
                            *casts.entry((point, operand)).or_insert_with(cast)
                        }
                    };
            }
            edit.set_operands(copy, &operands);
        }
        // The old members may form cycles, which would keep each other alive.
        for &member in &self.members {
            edit.set_operands(member, &[]);
        }
        for (&member, &copy) in self.members.iter().zip(&copies) {
            let exits: Members = edit.users(member).filter(|&user| self.is_exit(edit, user)).collect();
            for exit in exits {
                if !edit[exit].is_erased() {
                    edit.replace(exit, copy);
                }
            }
            if edit[member].use_count() != 0
                && let Some(extension) = self.inverse
                && let Some(point) = edit.insertion_point(edit.block_of(member))
            {
                let wide = edit.insert_before(point, extension, edit[member].ty, Flags::empty(), &[copy]);
                edit.replace(member, wide);
            }
        }
    }
}

fn convert(cast: Op, int: &Int, width: u32) -> Int {
    if cast == Op::SExt { int.sext(width) } else { int.resize(width) }
}
