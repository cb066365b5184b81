//! Where a plan may load and store.
//!
//! A rule's proof counts a load that traps as poison, and takes two readings of a byte to agree. So a new load may read
//! only bytes that the region's own loads have read, and no byte may be read twice, since it could be undef.
//! Likewise a new store may write only bytes that the old ones wrote.

use super::Commit;
use crate::analysis::memory::{Span, object_of, pointee};
use crate::egraph::lower::OpenedAccess;
use crate::egraph::region::{Content, ItemId};
use crate::hash::HashMap;
use crate::ir::{Flags, Function, Int, Node, NodeId, Op, Pointee, Type, ValueId};
use crate::passes::{Edit, Editor};

pub struct Address {
    /// An old address and the bytes from it, or `None` for the address that the plan computes.
    from: Option<(ValueId, u64)>,
    align_log2: u8,
}

impl Address {
    pub fn load(self, edit: &mut Edit, point: ValueId, ty: Type, planned: ValueId) -> ValueId {
        let address = self.pointer(edit, point, planned);
        edit.insert_load(point, ty, address, self.align_log2)
    }

    pub fn store(self, edit: &mut Edit, point: ValueId, value: ValueId) -> ValueId {
        let address = self.pointer(edit, point, value);
        edit.insert_store(point, value, address, self.align_log2)
    }

    fn pointer(&self, edit: &mut Edit, point: ValueId, planned: ValueId) -> ValueId {
        let (mut address, offset) = self.from.unwrap_or((planned, 0));
        if offset != 0 {
            let (pointer, width) = (edit[address].ty, edit[address].ty.width());
            let [index, scale] =
                [offset, 1].map(|bytes| edit.constant(Type::int(width), Int::new(width, bytes.into())));
            let flags = Flags::INBOUNDS | Flags::NSW | Flags::NUW;
            address = edit.insert_before(point, Op::Gep, pointer, flags, &[address, index, scale]);
        }
        address
    }
}

/// A reading of memory in a plan's result.
struct Reading {
    state: ItemId,
    /// `None` for one of several alternatives.
    span: Option<Span>,
}

impl Commit<'_> {
    /// The address of each new access. `None` if one of them must not be made.
    pub(super) fn addresses(&self, editor: &mut Editor) -> Option<HashMap<NodeId, Address>> {
        let (form, mut addresses, mut readings) = (&self.plan.form, HashMap::default(), Vec::new());
        if self.lowered.accesses.is_empty() {
            return form.nodes().all(|node| node.op() != Some(Op::Load)).then_some(addresses);
        }
        let offset = |operands: &[NodeId]| Some(form[operands[2]].constant()?.as_int()?.to_i128()? as i64);
        // Without regard to sharing, since each use of an undef may differ.
        let mut pending = vec![(form.root(), None)];
        while let Some(placed @ (id, arm)) = pending.pop() {
            match form[id] {
                Node::Apply { op: Op::Load, ty, ref operands, .. } if arm.is_none() => {
                    let (address, span) = self.address(editor, ty, operands[1], offset(operands)?)?;
                    readings.push(Reading { state: form[operands[0]].input()?, span });
                    addresses.insert(id, address);
                }
                Node::Apply { op: Op::Load, .. } => return None,
                Node::Apply { op: Op::Store, ref operands, .. } => {
                    let (base, value) = (self.existing(operands[1])?, &form[operands[3]]);
                    addresses
                        .insert(id, self.store_address(&editor.function, base, offset(operands)?, value)?);
                }
                Node::Input(_, item) => self.add_readings(&editor.function, item, &mut readings),
                _ => {}
            }
            pending.extend(self.plan.operands(placed));
        }
        let overlap = |a: &Reading, b: &Reading| {
            a.state == b.state && a.span.zip(b.span).and_then(|(a, b)| a.overlaps(b)).unwrap_or(true)
        };
        let is_first =
            |(position, reading)| !readings[..position].iter().any(|earlier| overlap(earlier, reading));
        readings.iter().enumerate().all(is_first).then_some(addresses)
    }

    fn add_readings(&self, function: &Function, item: ItemId, readings: &mut Vec<Reading>) {
        let items = &self.lowered.region.items;
        if matches!(items[item].content, Content::Apply(Op::Load, _)) {
            let span = self.lowered.values[item].and_then(|load| Span::of(function, load));
            readings.push(Reading { state: items[item].operands[0], span });
        }
        items[item].operands.iter().for_each(|&operand| self.add_readings(function, operand, readings));
    }

    fn address(
        &self,
        editor: &mut Editor,
        ty: Type,
        base: NodeId,
        offset: i64,
    ) -> Option<(Address, Option<Span>)> {
        let (function, cfg, form) = (&*editor.function, editor.cfg, &self.plan.form);
        let span =
            |pointer: NodeId| Some(Span::at(function, self.existing(pointer)?, ty.bytes())?.moved(offset));
        let (op, operands) = (form[base].op(), form[base].operands());
        let arms = match op {
            None => return Some((self.covered(function, ty, span(base)?, None)?, span(base))),
            Some(Op::Phi) if offset == 0 => operands,
            // The loads ran side by side, and the one load waits for the condition.
            Some(Op::Select) if offset == 0 && !function[self.site.root].notes().profile.is_unpredictable => {
                let condition = self.existing(operands[0])?;
                if !editor.facts.is_never_poison(function, cfg, condition)
                    || !editor.facts.is_never_undef(function, cfg, condition)
                {
                    return None;
                }
                &operands[1..]
            }
            _ => return None,
        };
        let mut align_log2 = u8::MAX;
        for (position, &arm) in arms.iter().enumerate() {
            let span = span(arm)?;
            // A choice of stack slots would hide them from the other edits.
            let object = object_of(function, span.base).and_then(|object| pointee(function, object));
            if matches!(object, Some(Pointee::Stack { .. })) {
                return None;
            }
            let edge = Some(position).filter(|_| op == Some(Op::Phi));
            align_log2 = align_log2.min(self.covered(function, ty, span, edge)?.align_log2);
        }
        Some((Address { from: None, align_log2 }, None))
    }

    fn store_address(
        &self,
        function: &Function,
        base: ValueId,
        offset: i64,
        value: &Node,
    ) -> Option<Address> {
        let size = value.ty().bytes();
        let address =
            self.covered(function, value.ty(), Span::at(function, base, size)?.moved(offset), None)?;
        let mut old = self.lowered.accesses.iter().filter_map(|opened| Span::of(function, opened.access));
        // A wider constant takes as many instructions as it saves, so it must at least be aligned.
        let pays = value.constant().is_none()
            || Some(1 << address.align_log2) >= size
            || old.any(|own| own.size >= size);
        pays.then_some(address)
    }

    /// The address of a span all of whose bytes have been accessed, if an access of it is one machine instruction or no more
    /// than an old one was.
    fn covered(&self, function: &Function, ty: Type, span: Span, arm: Option<usize>) -> Option<Address> {
        let old = self.lowered.accesses.iter().filter(|opened| opened.arm == arm);
        let old = old.filter_map(|&OpenedAccess { access, .. }| Some((access, Span::of(function, access)?)));
        let reader = |byte: u64| {
            old.clone().find_map(|(access, own)| Some((access, own.place_of(span.part(byte, 1))?)))
        };
        let size = ty.bytes().filter(|&size| {
            function.layout.is_word(size) || old.clone().any(|(_, own)| own.size == Some(size))
        })?;
        (1..size).try_for_each(|byte| reader(byte).map(drop))?;
        let (access, offset) = reader(0)?;
        Some(Address {
            from: Some((*function[access].operands().last()?, offset as u64)),
            align_log2: function[access].attributes.access_align_log2.min(offset.trailing_zeros() as u8),
        })
    }
}
