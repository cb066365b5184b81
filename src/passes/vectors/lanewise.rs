//! Moves lane-wise operations across shuffles, in both directions.

use super::assemble::holders;
use super::term::{Planner, Term};
use super::trace::{POISON, Source, unit};
use crate::ir::identities::{is_neutral, neutral};
use crate::ir::{Constant, Flags, Int, Lane, Node, Op, Type, ValueId};

fn fixed(int: Int) -> Source {
    Source::Fixed(Lane::Int(int))
}

impl Planner<'_> {
    /// A lane-wise operation, folded where its operands allow.
    fn apply(&self, op: Op, ty: Type, flags: Flags, mut operands: Vec<Term>) -> Term {
        let nodes: Vec<Node> = operands.iter().map(|&operand| self.get(operand)).collect();
        let constants: Option<Vec<&Constant>> = nodes.iter().map(Node::constant).collect();
        if let Some(folded) =
            constants.and_then(|constants| Constant::fold_choosing(op, Flags::empty(), ty, &constants))
        {
            return self.constant(ty, folded);
        }
        let changes_nothing = |position: usize| {
            let mut lanes =
                nodes[position].constant().map_or(&[Lane::Undef][..], Constant::stored_lanes).iter();
            lanes.all(|lane| {
                *lane == Lane::Poison || lane.as_int().is_some_and(|int| is_neutral(op, position, int))
            })
        };
        let has_neutral = ty.is_int() && neutral(op, ty.width()).is_some();
        match (0..2).find(|&position| has_neutral && changes_nothing(position)) {
            Some(position) => operands.swap_remove(1 - position),
            None => self.node(op, ty, flags, operands),
        }
    }

    /// Gathers the operands' lanes and then applies the operation that the sources' holders apply.
    pub fn recompute(&mut self, sources: &[Source], ty: Type, depth: u32) -> Option<Term> {
        let function = self.function;
        let is_model = |&id: &ValueId| {
            let value = &function[id];
            let adds_divisions = value.op.is_division() && (ty.lanes > value.ty.lanes || ty.width() == 1);
            self.owns(id)
                && value.op.is_lanewise()
                && value.ty.is_vector()
                && value.ty.scalar == ty.scalar
                && value.operands().len() <= 3
                && !adds_divisions
        };
        let holders = holders(sources);
        let mut models: Vec<ValueId> =
            holders.iter().copied().filter(|_| holders.len() <= 2).filter(is_model).collect();
        models.dedup_by_key(|&mut id| function[id].op);
        let candidates: Vec<_> =
            models.into_iter().map(|model| self.recompute_like(model, sources, ty, depth)).collect();
        self.cheapest(candidates)
    }

    fn recompute_like(&mut self, model: ValueId, sources: &[Source], ty: Type, depth: u32) -> Option<Term> {
        let function = self.function;
        let (op, operands) = (function[model].op, function[model].operands());
        let chooses = |source: &Source| source.holder().is_some_and(|holder| function[holder].has_latitude());
        let is_unsafe = |(at, source): (usize, &Source)| {
            chooses(source)
                && (sources[..at].contains(source)
                    || source.holder().is_some_and(|id| !self.may_run_again(id)))
        };
        if sources.iter().enumerate().any(is_unsafe) {
            return None;
        }
        let mut flags = op.allowed_flags();
        let mut columns = vec![Vec::new(); operands.len()];
        let mut leader = None;
        for source in sources {
            let (mut row, kept) = self.as_operation(model, source, ty)?;
            flags &= kept;
            // Free order lets each column collect the lanes of one vector.
            if op.is_commutative() && *source != POISON {
                let [first, second] = [0, 1].map(|position| self.origin_of(&row[position]));
                let own = [row[0].holder(), row[1].holder()];
                let (origin, usual) = *leader.get_or_insert((first, own));
                let is_crossed =
                    (own[0] == usual[1] || own[1] == usual[0]) && own[0] != usual[0] && own[1] != usual[1];
                if is_crossed || (first != origin && second == origin) {
                    row.swap(0, 1);
                }
            }
            columns.iter_mut().zip(row).for_each(|(column, source)| column.push(source));
        }
        let mut gathered = Vec::new();
        for (position, (column, &operand)) in columns.into_iter().zip(operands).enumerate() {
            let own = function[operand].ty;
            gathered.push(match function[operand].constant() {
                _ if !own.is_vector() => self.old(operand),
                Some(scale) if op == Op::Gep && position == 2 => {
                    self.constant(own.with_lanes(ty.lanes), scale.as_int()?.clone().into())
                }
                _ => self.gather(column, own.with_lanes(ty.lanes), depth)?,
            });
        }
        // Targets without mask registers pay dearly to widen a condition.
        let widens_condition = op == Op::Select
            && ty.lanes > function[model].ty.lanes
            && self.get(gathered[0]).op() == Some(Op::Shuffle);
        (!widens_condition).then(|| self.apply(op, ty, flags, gathered))
    }

    /// The vector behind a source, past one shuffle.
    fn origin_of(&self, source: &Source) -> Option<ValueId> {
        let holder = source.holder()?;
        let is_shuffle = self.function[holder].op == Op::Shuffle;
        if is_shuffle {
            self.tracer.step(source, unit(self.function[holder].ty))?.holder()
        } else {
            Some(holder)
        }
    }

    /// The operands that make the operation of `model` give `source`, and the flags that it may keep.
    fn as_operation(&self, model: ValueId, source: &Source, ty: Type) -> Option<(Vec<Source>, Flags)> {
        let (function, width) = (self.function, ty.width());
        let (op, expected) = (function[model].op, function[model].operands());
        if *source == POISON {
            // A poison divisor is undefined behaviour.
            let row = if op.is_division() {
                vec![POISON, fixed(Int::new(width, 1))]
            } else {
                vec![POISON; expected.len()]
            };
            return Some((row, Flags::all()));
        }
        let unchanged = || Some((vec![source.clone(), fixed(neutral(op, width)?)], Flags::all()));
        let Some((holder, lane)) =
            self.tracer.whole_lane(source, ty).filter(|found| function[found.0].ty.is_vector())
        else {
            return unchanged();
        };
        let value = &function[holder];
        if !value.op.is_lanewise() {
            return unchanged();
        }
        let of_operand =
            |&id: &ValueId| if function[id].ty.is_vector() { self.tracer.lane(id, lane) } else { POISON };
        let row: Vec<Source> = value.operands().iter().map(of_operand).collect();
        // Scalar conditions and the scales of GEPs cannot differ from lane to lane.
        let is_like =
            |(position, (&a, &b)): (usize, (&ValueId, &ValueId))| match (function[a].ty, function[b].ty) {
                _ if op == Op::Gep && position == 2 => function[a].as_int() == function[b].as_int(),
                (x, y) if x.is_vector() && y.is_vector() => x.scalar == y.scalar,
                _ => a == b,
            };
        let is_operand_of_model = expected.contains(&holder) && !self.owns(holder);
        match (op, value.op, &row[..]) {
            _ if value.op == op
                && row.len() == expected.len()
                && !(is_operand_of_model && unchanged().is_some()) =>
            {
                value.operands().iter().zip(expected).enumerate().all(is_like).then_some((row, value.flags))
            }
            (Op::Mul, Op::Shl, [x, Source::Fixed(Lane::Int(amount))]) => Some((
                vec![x.clone(), fixed(Int::new(width, 1).shl(amount.saturating_u32()))],
                value.flags & Flags::NUW,
            )),
            (Op::Mul, Op::Sub, [Source::Fixed(Lane::Int(zero)), x]) if zero.is_zero() => {
                Some((vec![x.clone(), fixed(Int::ones(width))], value.flags & Flags::NSW))
            }
            (Op::Add | Op::Xor, Op::Or, _) if value.flags.contains(Flags::DISJOINT) => {
                Some((row, Flags::all()))
            }
            // Two different operations run side by side, which beats one after the other.
            _ if self.owns(holder) && !expected.contains(&holder) => None,
            _ => unchanged(),
        }
    }

    /// Applies the root's operation before the shuffle that its operands share.
    pub fn sink_shuffles(&self) -> Option<Term> {
        let (function, root) = (self.function, &self.function[self.root]);
        let regrouped = || {
            let is_associative =
                matches!(root.op, Op::Add | Op::Mul | Op::UMin | Op::UMax | Op::SMin | Op::SMax);
            let orders = |pair: &[ValueId]| [(pair[0], pair[1]), (pair[1], pair[0])];
            let outer = (is_associative || root.op.is_bitwise()).then(|| orders(root.operands()))?;
            outer.into_iter().filter(|&(inner, _)| function[inner].op == root.op).find_map(
                |(inner, shuffle)| {
                    orders(function[inner].operands()).into_iter().find_map(|(partner, rest)| {
                        let sunk = self.below_shuffle(Flags::empty(), &[partner, shuffle])?;
                        Some(self.plain(root.op, root.ty, [sunk, self.old(rest)]))
                    })
                },
            )
        };
        self.below_shuffle(root.flags - Flags::ANNOTATED, root.operands()).or_else(regrouped)
    }

    fn below_shuffle(&self, flags: Flags, operands: &[ValueId]) -> Option<Term> {
        let (function, root) = (self.function, &self.function[self.root]);
        let mut picks: Vec<Option<u32>> = vec![None; root.ty.lane_count()];
        let mut inputs: Vec<Option<ValueId>> = vec![None; operands.len()];
        for (input, &operand) in
            inputs.iter_mut().zip(operands).filter(|(_, id)| function[**id].op == Op::Shuffle)
        {
            let ty = function[operand].ty;
            for (pick, source) in picks.iter_mut().zip(self.tracer.lanes(operand)) {
                let source = self.tracer.step(&source, unit(ty))?;
                if source != POISON {
                    let (holder, lane) = self.tracer.whole_lane(&source, ty)?;
                    if *input.get_or_insert(holder) != holder || *pick.get_or_insert(lane) != lane {
                        return None;
                    }
                }
            }
        }
        let count = function[*inputs.iter().flatten().next()?].ty.lanes;
        let unshuffled = |(&input, &operand): (&Option<ValueId>, &ValueId)| {
            let ty = function[operand].ty;
            match (input, function[operand].constant()) {
                (Some(input), _) => (function[input].ty.lanes == count).then_some(self.old(input)),
                _ if !ty.is_vector() => Some(self.old(operand)),
                (None, constant) => {
                    Some(self.constant(ty.with_lanes(count), unshuffle(constant?, &picks, count)?))
                }
            }
        };
        let inputs: Vec<Term> = inputs.iter().zip(operands).map(unshuffled).collect::<Option<_>>()?;
        // Lanes that the shuffle left out could trap, and a select's constant arm hides a poison lane.
        let hides_poison =
            root.op == Op::Select && picks.contains(&None) && function[operands[0]].op != Op::Shuffle;
        let is_safe = !root.op.is_division() && !hides_poison && operands.len() <= 3;
        is_safe.then(|| {
            self.shuffle(self.apply(root.op, root.ty.with_lanes(count), flags, inputs), None, &picks)
        })
    }
}

/// A constant of `count` lanes from which `picks` select `constant`.
fn unshuffle(constant: &Constant, picks: &[Option<u32>], count: u32) -> Option<Constant> {
    if let Constant::Splat(_) = constant {
        return Some(constant.clone());
    }
    let mut lanes = vec![Lane::Poison; count as usize];
    for (at, pick) in picks.iter().enumerate().filter(|&(at, _)| *constant.lane(at) != Lane::Poison) {
        if let Some(slot) = pick.map(|pick| &mut lanes[pick as usize]) {
            if *slot != Lane::Poison && slot != constant.lane(at) {
                return None;
            }
            *slot = constant.lane(at).clone();
        }
    }
    Some(Constant::from_lanes(lanes))
}
