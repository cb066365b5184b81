//! What a search found, as the cache holds it.

use serde::{Deserialize, Serialize};

use super::problem::{Problem, Program};
use super::samples;
use super::search::ATTEMPTS;
use crate::egraph::plan::Piece;
use crate::ir::{Flags, Int, Op, Scalar, Type};

/// A width, the lanes, and a pointer's address space.
type StoredType = (u32, u32, Option<u32>);

#[derive(Serialize, Deserialize)]
enum Stored {
    Existing(usize),
    Constant(StoredType, u128),
    New(String, u16, StoredType, Vec<usize>),
}

fn stored_type(ty: Type) -> StoredType {
    (ty.width(), ty.lanes, if let Scalar::Ptr { space, .. } = ty.scalar { Some(space) } else { None })
}

/// A search that found nothing is an empty list.
pub fn encode(found: Option<&Program>) -> Vec<u8> {
    let store = |piece: &Piece| match piece {
        Piece::Existing(item) => Stored::Existing(*item),
        Piece::Constant(ty, constant) => {
            Stored::Constant(stored_type(*ty), constant.as_int().and_then(Int::to_u128).unwrap_or(0))
        }
        Piece::New { op, ty, flags, operands } => {
            Stored::New(op.to_string(), flags.bits(), stored_type(*ty), operands.to_vec())
        }
    };
    serde_json::to_vec(&found.into_iter().flatten().map(store).collect::<Vec<_>>()).unwrap_or_default()
}

/// `None` if the bytes are no program for this problem, or one that a sample refutes.
pub fn decode(problem: &Problem, bytes: &[u8]) -> Option<Option<Program>> {
    let types = || problem.region.items.iter().map(|item| item.ty).chain([problem.ty().with_width(1)]);
    let known = |stored: StoredType| types().find(|&ty| stored_type(ty) == stored);
    let load = |(position, stored): (usize, Stored)| match stored {
        Stored::Existing(item) => problem.is_in_reach(item).then_some(Piece::Existing(item)),
        Stored::Constant(ty, bits) => {
            known(ty).map(|ty| Piece::Constant(ty, Int::new(ty.width(), bits).into()))
        }
        Stored::New(name, flags, ty, operands) => {
            let op = Op::named(&name)?;
            if operands.len() != op.arity() || !operands.iter().all(|&each| each < position) {
                return None;
            }
            Some(Piece::New {
                op,
                ty: known(ty)?,
                flags: Flags::from_bits(flags)?,
                operands: operands.into(),
            })
        }
    };
    let stored: Vec<Stored> = serde_json::from_slice(bytes).ok()?;
    let program: Program = stored.into_iter().enumerate().map(load).collect::<Option<_>>()?;
    let Some(result) = program.last() else { return Some(None) };
    let is_right = problem.type_of(result) == problem.ty()
        && samples::draw(problem, ATTEMPTS / 4).iter().all(|sample| sample.agrees(problem, &program));
    is_right.then_some(Some(program))
}
