//! States of memory in the proof of a rule.
//!
//! Memory is an unknown function from addresses to bytes, each of which may be poison. The pointers in it are another
//! unknown function, so no rule can rest on what an integer and a pointer have in common.

use std::rc::Rc;

use super::meaning::Lanes;
use crate::ir::semantics::{self, Algebra, Word};
use crate::ir::{Int, Op, Pred, Type};
use crate::verify::logic::{Term, Terms};

#[derive(Clone)]
pub struct State {
    /// Names the unknown functions.
    name: String,
    last_store: Option<Rc<Store>>,
    /// A store on the way went through a poison pointer.
    pub has_trapped: Term,
}

struct Store {
    before: State,
    address: Term,
    ty: Type,
    value: Lanes,
}

fn size(ty: Type) -> u64 {
    ty.bytes().expect("a rule accesses whole bytes")
}

fn bytes_of(ty: Type) -> Type {
    Type::int(8).with_lanes(size(ty) as u32)
}

fn number(terms: &mut Terms, like: Term, number: u64) -> Term {
    terms.constant(Int::new(terms.width(&like), number.into()))
}

fn moved(terms: &mut Terms, address: Term, bytes: u64) -> Term {
    let bytes = number(terms, address, bytes);
    terms.binary(Op::Add, &address, &bytes)
}

/// Whether `address` is less than `size` bytes past `start`.
fn is_within(terms: &mut Terms, address: Term, start: Term, size: u64) -> Term {
    let (distance, size) = (terms.binary(Op::Sub, &address, &start), number(terms, start, size));
    terms.compare(Pred::Ult, &distance, &size)
}

/// All that tells one value from another.
fn parts(word: &Word<Terms>) -> Vec<Term> {
    let ends = word.object.iter().flat_map(|object| [object.start, object.end]);
    [word.bits, word.poison].into_iter().chain(ends).collect()
}

/// Each is an unknown function of the pointer.
fn pointer_bytes(terms: &mut Terms, store: &Store) -> Lanes {
    let places =
        store.value.iter().flat_map(|word| (0..size(store.ty.element())).map(move |byte| (word, byte)));
    let byte = |(word, byte): (&Word<Terms>, u64)| {
        let [bits, poison] = [8, 1].map(|width| {
            terms.unknown(&format!("byte {byte} of {}", store.ty.element()), &parts(word), width)
        });
        Word { bits, poison, object: None }
    };
    places.map(byte).collect()
}

impl State {
    pub fn unknown(variable: usize) -> Self {
        Self { name: format!("memory{variable}"), last_store: None, has_trapped: Term::FALSE }
    }

    pub fn after_store(&self, address: Term, has_trapped: Term, ty: Type, value: Lanes) -> Self {
        let name = format!("{}+{:?}", self.name, (address, value.iter().map(parts).collect::<Vec<_>>()));
        Self {
            name,
            last_store: Some(Rc::new(Store { before: self.clone(), address, ty, value })),
            has_trapped,
        }
    }

    /// Adds the address of each, unless it is there.
    pub fn add_written_bytes(&self, terms: &mut Terms, addresses: &mut Vec<Term>) {
        let Some(store) = &self.last_store else { return };
        store.before.add_written_bytes(terms, addresses);
        for address in (0..size(store.ty)).map(|byte| moved(terms, store.address, byte)) {
            addresses.extend((!addresses.contains(&address)).then_some(address));
        }
    }

    pub fn load(&self, terms: &mut Terms, address: Term, ty: Type, big_endian: bool) -> Lanes {
        let step = if ty.is_ptr() { size(ty.element()) } else { 1 };
        let part = |index: u64| {
            let address = moved(terms, address, index * step);
            self.read(terms, address, if ty.is_ptr() { ty.element() } else { Type::int(8) }, big_endian)
        };
        let parts: Lanes = (0..size(ty) / step).map(part).collect();
        if ty.is_ptr() { parts } else { semantics::move_lanes(terms, Op::BitCast, ty, &[&parts], big_endian) }
    }

    /// One byte, or one pointer.
    fn read(&self, terms: &mut Terms, address: Term, ty: Type, big_endian: bool) -> Word<Terms> {
        let alike = |store: &&Rc<Store>| terms.width(&store.address) == terms.width(&address);
        let Some(store) = self.last_store.as_ref().filter(alike) else {
            return self.anything(terms, address, ty);
        };
        let overlaps = [(address, store.address, store.ty), (store.address, address, ty)]
            .map(|(inner, start, ty)| is_within(terms, inner, start, size(ty)));
        let (overlaps, before) = (terms.any(overlaps), store.before.read(terms, address, ty, big_endian));
        let parts = match (store.ty.is_ptr(), ty.is_ptr()) {
            (false, false) => {
                semantics::move_lanes(terms, Op::BitCast, bytes_of(store.ty), &[&store.value], big_endian)
            }
            (true, false) => pointer_bytes(terms, store),
            _ if store.ty.element() == ty => store.value.clone(),
            _ => Vec::new(),
        };
        let mut written = match parts.first().filter(|_| !ty.is_ptr()) {
            Some(first) => first.clone(),
            None => self.anything(terms, address, ty),
        };
        for (index, part) in (0..).zip(&parts) {
            let place = moved(terms, store.address, index * size(ty));
            let is_here = terms.compare(Pred::Eq, &address, &place);
            written = semantics::choose_word(terms, &is_here, part, &written);
        }
        semantics::choose_word(terms, &overlaps, &written, &before)
    }

    fn anything(&self, terms: &mut Terms, address: Term, ty: Type) -> Word<Terms> {
        let (name, width) =
            (format!("{} {ty} {} {}", self.name, ty.width(), terms.width(&address)), ty.width());
        let mut part = |part: &str, width: u32| terms.unknown(&format!("{name} {part}"), &[address], width);
        let (bits, poison) = (part("bits", width), part("poison", 1));
        let ends = ty.is_ptr().then(|| (part("start", width), part("end", width)));
        Word { bits, poison, object: ends.map(|(start, end)| terms.object(start, end)) }
    }
}
