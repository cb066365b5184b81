//! What a search found, as the cache holds it.

use serde::{Deserialize, Serialize};

use super::problem::Problem;
use super::samples;
use super::search::ATTEMPTS;
use crate::ir::{Expression, Flags, Int, Node, Op, Scalar, Type};

/// A width, the lanes, and a pointer's address space or, counted from the top, a float's format.
type StoredType = (u32, u32, Option<u32>);

#[derive(Serialize, Deserialize)]
enum Stored {
    Existing(usize),
    Constant(StoredType, u128),
    New(String, u16, StoredType, Vec<usize>),
    /// A name does not say all about these.
    Float(Op, u16, StoredType, Vec<usize>),
}

fn stored_type(ty: Type) -> StoredType {
    let detail = match ty.scalar {
        Scalar::Ptr { space, .. } => Some(space),
        Scalar::Float(format) => Some(u32::MAX - format as u32),
        _ => None,
    };
    (ty.width(), ty.lanes, detail)
}

/// A search that found nothing is an empty list.
pub fn encode(found: Option<&Expression>) -> Vec<u8> {
    let store = |node: &Node| match node {
        Node::Input(_, item) => Stored::Existing(*item),
        Node::Constant(ty, constant) => {
            Stored::Constant(stored_type(*ty), constant.as_int().and_then(Int::to_u128).unwrap_or(0))
        }
        Node::Apply { op, ty, flags, operands } if op.is_float() => {
            Stored::Float(*op, flags.bits(), stored_type(*ty), operands.to_vec())
        }
        Node::Apply { op, ty, flags, operands } => {
            Stored::New(op.to_string(), flags.bits(), stored_type(*ty), operands.to_vec())
        }
    };
    serde_json::to_vec(&found.into_iter().flat_map(Expression::nodes).map(store).collect::<Vec<_>>())
        .unwrap_or_default()
}

/// `None` if the bytes are no program for this problem, or one that a sample refutes.
pub fn decode(problem: &Problem, bytes: &[u8]) -> Option<Option<Expression>> {
    let types = || problem.region.items.iter().map(|item| item.ty).chain([problem.ty().with_width(1)]);
    let known = |stored: StoredType| types().find(|&ty| stored_type(ty) == stored);
    let mut nodes: Vec<Node> = Vec::new();
    for stored in serde_json::from_slice::<Vec<Stored>>(bytes).ok()? {
        let apply = |op: Op, flags: u16, ty: StoredType, operands: Vec<usize>| {
            let types: Vec<Type> =
                operands.iter().map(|&each| Some(nodes.get(each)?.ty())).collect::<Option<_>>()?;
            let ty = known(ty).filter(|&ty| op.typing().is_some_and(|typing| typing.admits(ty, &types)))?;
            Some(Node::Apply { op, ty, flags: Flags::from_bits(flags)?, operands: operands.into() })
        };
        nodes.push(match stored {
            Stored::Existing(item) => problem.is_in_reach(item).then(|| problem.region.existing(item)),
            Stored::Constant(ty, bits) => {
                known(ty).map(|ty| Node::Constant(ty, Int::new(ty.width(), bits).into()))
            }
            Stored::New(name, flags, ty, operands) => apply(Op::named(&name)?, flags, ty, operands),
            Stored::Float(op, flags, ty, operands) => apply(op, flags, ty, operands),
        }?);
    }
    let Some(result) = nodes.last() else { return Some(None) };
    let program = Expression::copy_of(nodes.len() - 1, |id| &nodes[id]);
    let is_right = result.ty() == problem.ty()
        && samples::draw(problem, ATTEMPTS / 4).iter().all(|sample| sample.agrees(problem, &program));
    is_right.then_some(Some(program))
}
