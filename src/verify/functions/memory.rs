//! Byte-addressed memory with provenance, as the list of what has been written to it.
//!
//! Each byte has bits and poison, and a byte of a pointer has that pointer's object too. What no write covers is an
//! unknown function of the address and of the last call that may have written memory.

use super::computation::{Computation, Lanes, lane_widths};
use super::values::{NodeId, TooLarge, Values};
use crate::ir::semantics::{self, Algebra, Object, Word};
use crate::ir::{Constant, Int, Op, Pred, Type};
use crate::verify::logic::{Term, Terms};

/// A flag that is true for one value of so many bits is seldom true on random inputs.
const RARE_BITS: u32 = 6;
/// Of the count of calls.
pub const COUNT_BITS: u32 = 12;

/// A global or a stack slot, at the address that the proof gives it.
#[derive(Clone)]
pub struct Allocation {
    pub start: Int,
    pub size: u64,
    pub is_on_stack: bool,
    /// No call can reach it.
    pub is_private: bool,
    pub is_constant: bool,
    pub contents: Option<std::sync::Arc<[u8]>>,
}

impl Allocation {
    pub fn object(&self, terms: &mut Terms) -> Object<Term> {
        let end = self.start.add(&Int::new(self.start.width(), self.size.into()));
        Object { start: terms.constant(self.start.clone()), end: terms.constant(end) }
    }

    /// Whether it has one of the bytes from `start` up to `end`.
    pub fn meets(&self, terms: &mut Terms, start: Term, end: Term) -> Term {
        let own = self.object(terms);
        let (starts_before, ends_after) =
            (terms.compare(Pred::Ult, &start, &own.end), terms.compare(Pred::Ugt, &end, &own.start));
        terms.and(&starts_before, &ends_after)
    }
}

#[derive(Clone)]
enum Write {
    /// The bytes of the value over and over, for a store or a `memset`.
    Value {
        condition: Term,
        start: Term,
        size: Term,
        value: NodeId,
    },
    Call {
        condition: Term,
    },
}

/// Where a byte that is read may come from. The first that applies is the one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    condition: Term,
    /// The position of an operand of the read, and a byte of it.
    operand: usize,
    index: Term,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Read {
    big_endian: bool,
    /// A pointer is poison unless a pointer wrote it.
    only_pointers: bool,
    /// For each byte. The last origin always applies.
    origins: Vec<Vec<Origin>>,
}

/// A word of eight bits for each byte.
fn bytes_of(terms: &mut Terms, lanes: &Lanes, big_endian: bool) -> Lanes {
    let mut bytes = Lanes::new();
    for word in lanes {
        let (width, first) = (terms.width(&word.bits), bytes.len());
        for shift in (0..width).step_by(8) {
            let shift = terms.constant(Int::new(width, shift.into()));
            let moved = terms.binary(Op::LShr, &word.bits, &shift);
            bytes.push(Word { bits: terms.resize(&moved, 8, false), ..word.clone() });
        }
        if big_endian {
            bytes[first..].reverse();
        }
    }
    bytes
}

impl Read {
    pub fn run(&self, terms: &mut Terms, ty: Type, operands: &[&Lanes]) -> Lanes {
        let (sources, size): (Vec<Lanes>, _) = (
            operands.iter().map(|lanes| bytes_of(terms, lanes, self.big_endian)).collect(),
            ty.width() as usize / 8,
        );
        let lane = |origins: &[Vec<Origin>]| {
            let (mut word, mut first) = (
                Word { bits: terms.constant(Int::zero(ty.width())), poison: Term::FALSE, object: None },
                None,
            );
            for (position, origins) in origins.iter().enumerate() {
                let (byte, has_object) = byte(terms, origins, &sources, ty);
                let shift = 8 * if self.big_endian { size - 1 - position } else { position };
                let (wide, shift) = (
                    terms.resize(&byte.bits, ty.width(), false),
                    terms.constant(Int::new(ty.width(), shift as u128)),
                );
                let moved = terms.binary(Op::Shl, &wide, &shift);
                (word.bits, word.poison) =
                    (terms.binary(Op::Or, &word.bits, &moved), terms.or(&word.poison, &byte.poison));
                first.get_or_insert((byte.object, has_object));
            }
            // Bytes that no pointer wrote give the provenance of `inttoptr`.
            if let Some((Some(object), has_object)) = first {
                let poison = if self.only_pointers { Term::TRUE } else { word.poison };
                let guessed = Word { object: Some(terms.object_at(&word.bits)), poison, ..word.clone() };
                word = semantics::choose_word(
                    terms,
                    &has_object,
                    &Word { object: Some(object), ..word },
                    &guessed,
                );
            }
            word
        };
        self.origins.chunks(size).map(lane).collect()
    }
}

/// One byte of a read, and whether a pointer wrote it.
fn byte(terms: &mut Terms, origins: &[Origin], sources: &[Lanes], ty: Type) -> (Word<Terms>, Term) {
    let none = terms.constant(Int::zero(ty.width()));
    let mut chosen: Option<(Word<Terms>, Term)> = None;
    for Origin { condition, operand, index } in origins.iter().rev() {
        for (number, source) in sources[*operand].iter().enumerate() {
            let own = source.object.clone().filter(|object| terms.width(&object.start) == ty.width());
            let has_object = terms.truth(own.is_some());
            let word = Word {
                object: ty.is_ptr().then(|| own.unwrap_or(Object { start: none, end: none })),
                ..source.clone()
            };
            let number = terms.constant(Int::new(terms.width(index), number as u128));
            let is_this = terms.compare(Pred::Eq, index, &number);
            let here = terms.and(condition, &is_this);
            chosen = Some(match chosen {
                Some((other, had)) => (
                    semantics::choose_word(terms, &here, &word, &other),
                    terms.choose(&here, &has_object, &had),
                ),
                None => (word, has_object),
            });
        }
    }
    chosen.expect("a byte has an origin")
}

#[derive(Clone)]
pub struct Memory {
    pub allocations: Vec<Allocation>,
    writes: Vec<Write>,
    /// How many calls had run when the last that may write memory ended.
    pub epoch: Term,
    big_endian: bool,
    may_hold_undef: bool,
}

fn rare(terms: &mut Terms, name: &str, arguments: &[Term]) -> Term {
    let (bits, ones) = (terms.unknown(name, arguments, RARE_BITS), terms.constant(Int::ones(RARE_BITS)));
    terms.compare(Pred::Eq, &bits, &ones)
}

impl Memory {
    pub fn new(
        terms: &mut Terms,
        allocations: Vec<Allocation>,
        big_endian: bool,
        may_hold_undef: bool,
    ) -> Self {
        Self {
            allocations,
            writes: Vec::new(),
            epoch: terms.constant(Int::zero(COUNT_BITS)),
            big_endian,
            may_hold_undef,
        }
    }

    pub fn write(&mut self, condition: Term, start: Term, size: Term, value: NodeId) {
        self.writes.push(Write::Value { condition, start, size, value });
    }

    /// The start and size of each write.
    pub fn written(&self) -> impl Iterator<Item = (Term, Term)> {
        self.writes.iter().filter_map(|write| {
            if let Write::Value { start, size, .. } = *write { Some((start, size)) } else { None }
        })
    }

    /// `count` includes this call.
    pub fn clobber(&mut self, terms: &mut Terms, condition: Term, count: Term) {
        self.writes.push(Write::Call { condition });
        self.epoch = terms.choose(&condition, &count, &self.epoch);
    }

    /// Whether one of the allocations that pass `test` has a byte from `start` up to `end`.
    pub fn meets(
        &self,
        terms: &mut Terms,
        (start, end): (Term, Term),
        test: impl Fn(&Allocation) -> bool,
    ) -> Term {
        let meetings: Vec<Term> = self
            .allocations
            .iter()
            .filter(|each| test(each))
            .map(|each| each.meets(terms, start, end))
            .collect();
        terms.any(meetings)
    }

    /// Whether an access of `size` bytes is undefined behaviour, and whether its object overlaps one of the
    /// allocations without being it, which cannot happen.
    pub fn faults(
        &self,
        terms: &mut Terms,
        pointer: &Word<Terms>,
        size: Term,
        align_log2: u8,
        is_write: bool,
    ) -> (Term, Term) {
        let (address, width) = (pointer.bits, terms.width(&pointer.bits));
        let Object { start, end } = pointer.object.clone().expect("a pointer has an object");
        let [zero, mask] =
            [Int::zero(width), Int::ones(width).shl(align_log2.into()).not()].map(|int| terms.constant(int));
        let (room, low_bits) =
            (terms.binary(Op::Sub, &end, &address), terms.binary(Op::And, &address, &mask));
        let tests = [
            (Pred::Ult, address, start),
            (Pred::Ugt, address, end),
            (Pred::Ult, room, size),
            (Pred::Ne, low_bits, zero),
            (Pred::Eq, start, zero),
        ];
        let mut faults: Vec<Term> = tests.iter().map(|(pred, a, b)| terms.compare(*pred, a, b)).collect();
        let (mut is_known, mut straddles) = (Term::FALSE, Term::FALSE);
        for allocation in &self.allocations {
            let (own, meets) = (allocation.object(terms), allocation.meets(terms, start, end));
            let differences = [terms.differ(start, own.start), terms.differ(end, own.end)];
            let differs = terms.any(differences);
            let (is_this, is_astride) = (terms.not(&differs), terms.and(&meets, &differs));
            (is_known, straddles) = (terms.or(&is_known, &is_this), terms.or(&straddles, &is_astride));
            faults.extend((is_write && allocation.is_constant).then_some(is_this));
        }
        if is_known != Term::TRUE {
            let is_freed = rare(terms, "freed", &[self.epoch, start]);
            faults.push(terms.unless(is_freed, is_known));
        }
        let (is_faulty, has_bytes) = (terms.any(faults), terms.differ(size, zero));
        (terms.and(&is_faulty, &has_bytes), straddles)
    }

    /// A byte that no write of this version has set.
    fn unwritten(
        &self,
        values: &mut Values,
        ty: Type,
        address: Term,
        epoch: Term,
    ) -> Result<NodeId, TooLarge> {
        let (terms, arguments) = (&mut values.terms, [epoch, address]);
        let (mut bits, mut poison, mut undef) =
            (terms.unknown("byte", &arguments, 8), rare(terms, "poison", &arguments), Term::FALSE);
        if self.may_hold_undef {
            undef = rare(terms, "undef", &arguments);
        }
        for Allocation { start, contents, .. } in &self.allocations {
            for (offset, &byte) in contents.iter().flat_map(|bytes| bytes.iter().enumerate()) {
                let [place, byte] =
                    [start.add(&Int::new(start.width(), offset as u128)), Int::new(8, byte.into())]
                        .map(|int| terms.constant(int));
                let here = terms.compare(Pred::Eq, &address, &place);
                (bits, poison, undef) = (
                    terms.choose(&here, &byte, &bits),
                    terms.unless(poison, here),
                    terms.unless(undef, here),
                );
            }
        }
        // A byte that may be undef has no object, and a constant one must agree with it. The run without undef has them.
        let object = (ty.is_ptr() && !self.may_hold_undef).then(|| {
            let [start, end] =
                ["stored start", "stored end"].map(|name| terms.unknown(name, &arguments, ty.width()));
            terms.object(start, end)
        });
        let (byte, any) = (
            values.known(Type::int(8), Word { bits, poison, object }),
            values.constant(Type::int(8), Constant::UNDEF)?,
        );
        values.merge(Type::int(8), vec![(undef, any), (Term::TRUE, byte)])
    }

    /// The lanes of `ty` are whole bytes.
    pub fn read(&self, values: &mut Values, ty: Type, start: Term) -> Result<NodeId, TooLarge> {
        self.read_bytes(values, ty, start, false)
    }

    /// What another version must leave here. Bytes that an integer wrote promise no provenance.
    pub fn promised(&self, values: &mut Values, ty: Type, start: Term) -> Result<NodeId, TooLarge> {
        self.read_bytes(values, ty, start, ty.is_ptr())
    }

    fn read_bytes(
        &self,
        values: &mut Values,
        ty: Type,
        start: Term,
        only_pointers: bool,
    ) -> Result<NodeId, TooLarge> {
        let (width, mut operands, mut origins) =
            (values.terms.width(&start), Vec::<NodeId>::new(), Vec::new());
        let (zero, one) =
            (values.terms.constant(Int::zero(width)), values.terms.constant(Int::new(width, 1)));
        for offset in 0..lane_widths(ty).iter().sum::<u32>() / 8 {
            let terms = &mut values.terms;
            let offset = terms.constant(Int::new(width, offset.into()));
            let address = terms.binary(Op::Add, &start, &offset);
            let next = terms.binary(Op::Add, &address, &one);
            let is_fixed = self.meets(terms, (address, next), |each| each.is_private || each.is_constant);
            let first_epoch = terms.constant(Int::zero(COUNT_BITS));
            let (epoch, mut is_hidden, mut found) =
                (terms.choose(&is_fixed, &first_epoch, &self.epoch), Term::FALSE, Vec::new());
            for write in self.writes.iter().rev() {
                let terms = &mut values.terms;
                match *write {
                    Write::Call { condition } => {
                        let hides = terms.unless(condition, is_fixed);
                        is_hidden = terms.or(&is_hidden, &hides);
                    }
                    Write::Value { condition, start, size, value } => {
                        let index = terms.binary(Op::Sub, &address, &start);
                        let covers = terms.compare(Pred::Ult, &index, &size);
                        let covers = terms.and(&condition, &covers);
                        let covers = terms.unless(covers, is_hidden);
                        found.extend((covers != Term::FALSE).then(|| {
                            (covers, value, if values[value].ty.bytes() == Some(1) { zero } else { index })
                        }));
                        if covers == Term::TRUE {
                            break;
                        }
                    }
                }
            }
            if found.last().is_none_or(|&(covers, ..)| covers != Term::TRUE) {
                // Known contents are numbers, so they carry no provenance.
                let is_number =
                    self.meets(&mut values.terms, (address, next), |each| each.contents.is_some());
                if ty.is_ptr() && is_number != Term::FALSE {
                    found.push((is_number, self.unwritten(values, Type::int(8), address, epoch)?, zero));
                }
                found.push((Term::TRUE, self.unwritten(values, ty, address, epoch)?, zero));
            }
            let origin = |(condition, value, index): (Term, NodeId, Term)| {
                operands.extend((!operands.contains(&value)).then_some(value));
                Origin {
                    condition,
                    operand: operands.iter().take_while(|&&each| each != value).count(),
                    index,
                }
            };
            origins.push(found.into_iter().map(origin).collect());
        }
        values.step(
            ty,
            Computation::Read(Read { big_endian: self.big_endian, only_pointers, origins }),
            operands,
        )
    }
}
