//! One version's part in a run: its values, and the pure instructions between two effects.

use super::choices::{Role, Side, Site};
use super::pair::{Subject, portable};
use super::step::Step;
use super::trace::{Duty, Event, Hazard, Trace};
use super::values::{NodeId, TooLarge};
use crate::hash::HashMap;
use crate::ir::{BlockId, Constant, Flags, Op, Type, ValueId};
use crate::prove::logic::Term;

pub struct Version<'a> {
    side: Side,
    subject: Subject<'a>,
    /// An annotation that is not modelled may make poison. Otherwise it is ignored.
    distrusts_annotations: bool,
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
}

impl<'a> Version<'a> {
    pub fn new(side: Side, subject: Subject<'a>, distrusts_annotations: bool, undef_inputs: bool) -> Self {
        Self {
            side,
            subject,
            distrusts_annotations,
            undef_inputs,
            values: HashMap::default(),
            reach: Term::TRUE,
            block_reach: Term::TRUE,
            next: None,
            overwritten: Vec::new(),
            stretch: 0,
            checks: 0,
            freezes: 0,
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
        let function = self.subject.function;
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

    /// Any value that `id` can have.
    pub fn input(&self, trace: &mut Trace, id: ValueId) -> Result<NodeId, TooLarge> {
        let value = &self.subject.function[id];
        let is_defined = value.ty == Type::VOID || value.attributes.noundef && value.op != Op::Phi;
        let input = trace.values.input(portable(value.ty), !is_defined, !is_defined && self.undef_inputs)?;
        trace.inputs.extend((self.side == Side::Before).then_some((id, input)));
        Ok(input)
    }

    /// `node`, or poison where it breaks what the attributes of `id` promise.
    fn promised(&self, trace: &mut Trace, id: ValueId, node: NodeId) -> Result<NodeId, TooLarge> {
        let value = &self.subject.function[id];
        match (value.attributes.range.clone(), value.attributes.align_log2) {
            (None, 0) => Ok(node),
            (range, align_log2) => {
                trace.values.step(trace.values[node].ty, Step::Promise { range, align_log2 }, vec![node])
            }
        }
    }

    /// Gives `id` its value, under what its attributes promise.
    pub fn define_input(&mut self, trace: &mut Trace, id: ValueId, node: NodeId) -> Result<(), TooLarge> {
        let node = self.promised(trace, id, node)?;
        if self.subject.function[id].attributes.noundef {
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
        let value = &self.subject.function[id];
        if self.distrusts_annotations && value.flags.contains(Flags::ANNOTATED) {
            // Fast-math flags on a select look at the chosen value alone.
            let seen = [&[node][..], if value.op == Op::Select { &[][..] } else { operands }].concat();
            node =
                trace.values.step(portable(value.ty), Step::Annotation(self.subject.describe(id)), seen)?;
        }
        if self.side == Side::After {
            let lanes = trace.values[node].lanes.clone();
            trace.values.choices.add_hints(&lanes);
        }
        self.define_input(trace, id, node)
    }

    /// What LLVM knows of a symbol is no promise of either version: it is true from the start.
    fn define_symbol(&mut self, trace: &mut Trace, id: ValueId) -> Result<(), TooLarge> {
        let description = self.subject.describe(id);
        let input = trace.symbols.get(&description).copied().map_or_else(|| self.input(trace, id), Ok)?;
        trace.symbols.insert(description, input);
        let node = self.promised(trace, id, input)?;
        if self.subject.function[id].attributes.noundef {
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

    pub fn phi_operands(
        &mut self,
        trace: &mut Trace,
        from: BlockId,
        to: BlockId,
    ) -> Result<HashMap<ValueId, NodeId>, TooLarge> {
        let function = self.subject.function;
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
            let operands: Vec<NodeId> =
                value.operands().iter().map(|&each| self.value(trace, each)).collect::<Result<_, _>>()?;
            let noundef =
                value.attributes.noundef_operands | u32::from(matches!(value.op, Op::Branch | Op::Switch));
            for (position, &operand) in operands.iter().enumerate().take(u32::BITS as usize) {
                if value.op == Op::Assume {
                    self.risk(trace, id, Hazard::NotTrue(operand));
                } else if noundef >> position & 1 == 1 {
                    self.risk(trace, id, Hazard::PoisonOrUndef(operand));
                }
            }
            if value.op.is_pure() {
                let node = self.compute(trace, id, &operands)?;
                self.define_result(trace, id, node, &operands)?;
            } else if value.op != Op::Assume {
                return Ok(id);
            }
        }
    }

    fn compute(&mut self, trace: &mut Trace, id: ValueId, operands: &[NodeId]) -> Result<NodeId, TooLarge> {
        let function = self.subject.function;
        let (value, from) = (&function[id], trace.values[operands[0]].ty);
        let step = match value.op {
            Op::Freeze => {
                self.freezes += 1;
                let site = Site { stretch: self.stretch, role: Role::Freeze(self.freezes) };
                return trace.values.freeze(self.side, site, operands[0]);
            }
            Op::BitCast if from.is_int() && value.ty.is_int() => {
                Step::Regroup { big_endian: function.layout.big_endian }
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
                Step::Reinterpret
            }
            op => Step::Apply(op, value.flags.difference(Flags::ANNOTATED)),
        };
        let node = trace.values.step(portable(value.ty), step, operands.to_vec())?;
        if value.op.is_division() {
            self.risk(trace, id, Hazard::Traps(node));
        }
        Ok(node)
    }
}
