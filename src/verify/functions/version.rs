//! One version's part in a run: its values, and the pure instructions between two effects.

use super::choices::{Role, Side, Site};
use super::computation::{Computation, QUESTIONS};
use super::execute::Method;
use super::pair::portable;
use super::trace::{Duty, Event, Hazard, Trace};
use super::values::{NodeId, TooLarge};
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;
use crate::ir::{BlockId, Constant, Flags, Op, Type, ValueId};
use crate::llvm::{Described, Promises};
use crate::verify::logic::Term;

pub struct Version<'a> {
    side: Side,
    subject: &'a Described,
    method: Method,
    undef_inputs: bool,
    values: HashMap<ValueId, NodeId>,
    /// When the next instruction runs.
    pub reach: Term,
    block_reach: Term,
    next: Option<ValueId>,
    /// Values of an earlier pass that this block has computed again.
    overwritten: Vec<(ValueId, NodeId)>,
    stretch: usize,
    checks: usize,
    freezes: usize,
    frozen: HashMap<(BlockId, NodeId), usize>,
}

impl<'a> Version<'a> {
    pub fn new(side: Side, subject: &'a Described, method: Method, undef_inputs: bool) -> Self {
        Self {
            side,
            subject,
            method,
            undef_inputs,
            values: HashMap::default(),
            reach: Term::TRUE,
            block_reach: Term::TRUE,
            next: None,
            overwritten: Vec::new(),
            stretch: 0,
            checks: 0,
            freezes: 0,
            frozen: HashMap::default(),
        }
    }

    pub fn stretch(&self) -> usize {
        self.stretch
    }

    pub fn enter(&mut self, reach: Term, block: BlockId) {
        (self.reach, self.block_reach, self.next) = (reach, reach, Some(self.subject.function.first(block)));
    }

    /// Where this pass did not run the block, other blocks still see the values of an earlier one.
    pub fn leave(&mut self, trace: &mut Trace) -> Result<(), TooLarge> {
        let function = &self.subject.function;
        for (id, earlier) in std::mem::take(&mut self.overwritten) {
            if function
                .users(id)
                .any(|user| function[user].op == Op::Phi || function[user].block() != function[id].block())
            {
                let arms = vec![(self.block_reach, self.values[&id]), (Term::TRUE, earlier)];
                self.values.insert(id, trace.values.merge(portable(function[id].ty), arms)?);
            }
        }
        Ok(())
    }

    pub fn risk(&mut self, trace: &mut Trace, place: ValueId, hazard: Hazard) {
        let (condition, site) = (self.reach, Site { stretch: self.stretch, role: Role::Check(self.checks) });
        self.checks += 1;
        match self.side {
            Side::Before => trace.hazards.push(Event { condition, site, place, what: hazard }),
            Side::After => trace.duties.push(Event { condition, site, place, what: Duty::Avoid(hazard) }),
        }
    }

    /// Undefined behaviour, where a further condition holds.
    pub fn risk_if(&mut self, trace: &mut Trace, condition: Term, place: ValueId) {
        let reach = self.reach;
        self.reach = trace.values.terms.and(&reach, &condition);
        self.risk(trace, place, Hazard::Unreachable);
        self.reach = reach;
    }

    pub fn set(&mut self, id: ValueId, node: NodeId) {
        self.values.insert(id, node);
    }

    /// Any value that `id` can have.
    pub fn input(&self, trace: &mut Trace, id: ValueId) -> Result<NodeId, TooLarge> {
        let value = &self.subject.function[id];
        let is_defined = value.ty == Type::VOID || self.subject.descriptions[id].result.noundef;
        let input = trace.values.input(portable(value.ty), !is_defined, !is_defined && self.undef_inputs)?;
        trace.inputs.extend((self.side == Side::Before).then_some((id, input)));
        Ok(input)
    }

    /// Gives `id` its value, under what its attributes promise.
    pub fn define_input(&mut self, trace: &mut Trace, id: ValueId, node: NodeId) -> Result<(), TooLarge> {
        let promises = &self.subject.descriptions[id].result;
        let node = promised(trace, promises, node)?;
        if promises.noundef {
            self.risk(trace, id, Hazard::PoisonOrUndef(node));
        }
        self.overwritten.extend(self.values.insert(id, node).map(|earlier| (id, earlier)));
        Ok(())
    }

    /// As `define_input`, for a pure instruction.
    pub fn define_result(
        &mut self,
        trace: &mut Trace,
        id: ValueId,
        mut node: NodeId,
        operands: &[NodeId],
    ) -> Result<(), TooLarge> {
        let (value, description) = (&self.subject.function[id], &self.subject.descriptions[id]);
        if self.method.is_inductive() {
            let seen = [&[node][..], operands].concat();
            self.ask_permission(trace, id, &seen)?;
            // Fast-math flags on a select or phi look at the chosen value alone.
            let flags = description.fast_math.split_whitespace().map(|flag| (flag.to_owned(), &[][..]));
            let details = description.details.iter().map(|detail| (format!("{detail:?}"), operands));
            for (text, operands) in flags.chain(details) {
                let seen = [&[node][..], operands].concat();
                node = trace.values.step(portable(value.ty), Computation::Annotation(text), seen)?;
            }
        }
        if self.side == Side::After {
            let lanes = trace.values[node].lanes.clone();
            trace.values.choices.add_hints(&lanes);
        }
        self.define_input(trace, id, node)
    }

    /// What is not modelled may be undefined behaviour, for any reason: memory as it is now, for one.
    fn ask_permission(&mut self, trace: &mut Trace, id: ValueId, seen: &[NodeId]) -> Result<(), TooLarge> {
        for detail in &self.subject.descriptions[id].details {
            let step = Computation::Permission(format!(
                "{} {} {detail:?}",
                self.stretch, self.subject.function[id].op
            ));
            let permission = trace.values.step(Type::BOOL, step, seen.to_vec())?;
            self.risk(trace, id, Hazard::NotTrue(permission));
        }
        Ok(())
    }

    /// What LLVM knows of a symbol is no promise of either version: it is true from the start.
    fn define_symbol(&mut self, trace: &mut Trace, id: ValueId) -> Result<(), TooLarge> {
        let description = &self.subject.descriptions[id];
        let input =
            trace.symbols.get(&description.text).copied().map_or_else(|| self.input(trace, id), Ok)?;
        trace.symbols.insert(description.text.clone(), input);
        trace.expressions.extend(description.is_expression.then_some(input));
        let node = promised(trace, &description.result, input)?;
        if description.result.noundef {
            let site = Site { stretch: 0, role: Role::Check(0) };
            trace.hazards.push(Event {
                condition: Term::TRUE,
                site,
                place: id,
                what: Hazard::PoisonOrUndef(node),
            });
        }
        self.values.insert(id, node);
        Ok(())
    }

    pub fn value(&mut self, trace: &mut Trace, id: ValueId) -> Result<NodeId, TooLarge> {
        let value = &self.subject.function[id];
        if value.op == Op::Symbol && !self.values.contains_key(&id) {
            self.define_symbol(trace, id)?;
        }
        match self.values.get(&id) {
            Some(&node) => Ok(node),
            // An instruction without a value has not run, so this use does not run either.
            None => trace
                .values
                .constant(portable(value.ty), value.constant().cloned().unwrap_or(Constant::POISON)),
        }
    }

    /// An operand as the instruction sees it, under the attributes that it gives that operand.
    pub fn operand(&mut self, trace: &mut Trace, id: ValueId, position: usize) -> Result<NodeId, TooLarge> {
        let node = self.value(trace, self.subject.function[id].operands()[position])?;
        match self.subject.descriptions[id].operands.get(position) {
            Some(promises) => promised(trace, promises, node),
            None => Ok(node),
        }
    }

    pub fn phi_operands(
        &mut self,
        trace: &mut Trace,
        from: BlockId,
        to: BlockId,
    ) -> Result<HashMap<ValueId, NodeId>, TooLarge> {
        let function = &self.subject.function;
        let edge = function[to].predecessors.iter().take_while(|&&each| each != from).count();
        function.phis(to).map(|phi| Ok((phi, self.value(trace, function[phi].operands()[edge])?))).collect()
    }

    /// Runs pure instructions and assumes, and returns the opaque instruction or terminator after them.
    pub fn run_to_effect(&mut self, trace: &mut Trace) -> Result<ValueId, TooLarge> {
        (self.stretch, self.checks, self.freezes) = (self.stretch + 1, 0, 0);
        loop {
            let id = self.next.expect("every block ends in a terminator");
            let value = &self.subject.function[id];
            self.next = value.next();
            if value.op == Op::Phi {
                continue;
            }
            let operands: Vec<NodeId> = (0..value.operands().len())
                .map(|position| self.operand(trace, id, position))
                .collect::<Result<_, _>>()?;
            for (&operand, promises) in operands.iter().zip(&self.subject.descriptions[id].operands) {
                if promises.noundef {
                    self.risk(trace, id, Hazard::PoisonOrUndef(operand));
                }
            }
            if value.op == Op::Assume {
                self.risk(trace, id, Hazard::NotTrue(operands[0]));
                if self.method.is_inductive() {
                    self.ask_permission(trace, id, &operands)?;
                }
            } else if value.op.is_pure() {
                let node = self.compute(trace, id, &operands)?;
                self.define_result(trace, id, node, &operands)?;
            } else {
                return Ok(id);
            }
        }
    }

    fn freeze(&mut self, trace: &mut Trace, id: ValueId, operand: NodeId) -> Result<NodeId, TooLarge> {
        if self.method == Method::Pieces {
            let block = self.subject.function.block_of(id);
            let repeat = self.frozen.entry((block, operand)).or_default();
            *repeat += 1;
            return trace.values.shared_freeze(operand, block, *repeat);
        }
        self.freezes += 1;
        trace.values.freeze(
            self.side,
            Site { stretch: self.stretch, role: Role::Freeze(self.freezes) },
            operand,
        )
    }

    fn compute(&mut self, trace: &mut Trace, id: ValueId, operands: &[NodeId]) -> Result<NodeId, TooLarge> {
        let function = &self.subject.function;
        let (value, from) = (&function[id], trace.values[operands[0]].ty);
        let is_number = |ty: Type| ty.is_int() || ty.is_float();
        let step = match value.op {
            Op::Freeze => return self.freeze(trace, id, operands[0]),
            Op::BitCast if is_number(from) && is_number(value.ty) => {
                Computation::Regroup { big_endian: function.layout.big_endian }
            }
            Op::BitCast if from.is_ptr() || function[value.operands()[0]].ty == value.ty => {
                return Ok(operands[0]);
            }
            Op::BitCast => {
                trace.is_approximate = true;
                // A round trip can only add poison, which the old version may be spared.
                let inner = &function[value.operands()[0]];
                if self.side == Side::Before
                    && inner.op == Op::BitCast
                    && function[inner.operands()[0]].ty == value.ty
                {
                    return self.value(trace, inner.operands()[0]);
                }
                Computation::Reinterpret(self.subject.descriptions[id].text.clone())
            }
            op => Computation::Apply(op, value.flags.difference(Flags::ANNOTATED)),
        };
        let mut all = operands.to_vec();
        // A solver takes long to see that two circuits for rounding are mirror images.
        if value.op.is_float() && value.op.is_commutative() {
            all.sort_unstable();
        }
        if value.has_latitude() && value.op.is_lanewise() && (value.op.is_float() || value.ty.is_float()) {
            for ty in [value.ty, value.ty.with_width(QUESTIONS)] {
                let latitude =
                    trace.values.step(ty, Computation::Latitude(value.op), all[..operands.len()].to_vec())?;
                all.push(self.freeze(trace, id, latitude)?);
            }
        }
        let node = trace.values.step(portable(value.ty), step, all)?;
        if value.op.is_division() {
            self.risk(trace, id, Hazard::Traps(node));
        }
        Ok(node)
    }
}

/// `node`, or poison where it breaks a promise of range, alignment or class.
fn promised(trace: &mut Trace, promises: &Promises, node: NodeId) -> Result<NodeId, TooLarge> {
    if promises.range_lists.is_empty() && promises.align_log2 == 0 && promises.excluded_classes == 0 {
        return Ok(node);
    }
    let step = Computation::Promise(Promises { noundef: false, ..promises.clone() });
    trace.values.step(trace.values[node].ty, step, vec![node])
}
