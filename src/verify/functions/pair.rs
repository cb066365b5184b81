//! Two versions of a function, and whether they are alike enough to compare.

use super::details;
use crate::hash::HashMap;
use crate::ir::{BlockId, Function, Op, Scalar, Type, ValueId};
use crate::llvm::Described;

/// The version before, then the one after.
pub type Pair<'a> = [&'a Described; 2];

pub fn is_unreachable(subject: &Described, id: ValueId) -> bool {
    subject.descriptions[id].text == "unreachable"
}

/// What a pure instruction or an assume carries that is not modelled, in words for a message.
pub fn first_annotation(subject: &Described) -> Option<String> {
    let function = &subject.function;
    let mut free = function.all_instructions().filter(|&id| !is_fixed(function, id));
    free.find_map(|id| {
        let description = &subject.descriptions[id];
        let name = match description.details.first() {
            Some(detail) => detail.name.clone(),
            None if description.fast_math.is_empty() => return None,
            None => format!("`{}`", description.fast_math.trim()),
        };
        Some(format!("{name} on `{}` is not modelled", function.instruction_text(id)))
    })
}

/// Both versions must have it, in the same place.
fn is_fixed(function: &Function, id: ValueId) -> bool {
    !function[id].op.is_pure() && function[id].op != Op::Assume
}

fn successor_set(function: &Function, block: BlockId) -> Vec<BlockId> {
    let mut successors = function[block].successors.to_vec();
    if function[function.terminator(block)].op != Op::Opaque {
        successors.sort_unstable();
        successors.dedup();
    }
    successors
}

/// The numbers of unmodelled types differ between modules. Descriptions tell those types apart.
pub fn portable(ty: Type) -> Type {
    match ty.scalar {
        Scalar::Other(_) => Type { scalar: Scalar::Other(0), ..ty },
        _ => ty,
    }
}

fn types(function: &Function, values: &[ValueId]) -> Vec<Type> {
    values.iter().map(|&id| portable(function[id].ty)).collect()
}

pub fn have_like_arguments(pair: Pair) -> bool {
    let [before, after] = pair.map(|subject| types(&subject.function, &subject.function.arguments));
    before == after
}

/// The error says how the two differ in what must stay the same.
pub fn check_alike(pair: Pair) -> Result<(), String> {
    let [before, after] = pair.map(|subject| &subject.function);
    if !have_like_arguments(pair) {
        return Err("the arguments differ".to_owned());
    }
    let same_edges = |block| successor_set(before, block) == successor_set(after, block);
    if before.blocks().len() != after.blocks().len() || !before.blocks().all(same_edges) {
        return Err("the control-flow graphs differ".to_owned());
    }
    before.blocks().try_for_each(|block| check_block(pair, block))
}

/// An instruction that is not pure, for a message, with blanks for its operands.
pub fn shown(subject: &Described, id: ValueId) -> String {
    match subject.function[id].op {
        Op::Opaque => {}
        Op::Return => return "ret".to_owned(),
        _ => return "br".to_owned(),
    }
    let description = &subject.descriptions[id];
    let text = description.text.replace(" undef", " _");
    let callee = description.details.iter().find(|detail| detail.name == "callee");
    match callee.and_then(|callee| callee.text.rfind(" @").map(|at| &callee.text[at..])) {
        Some(name) => text.replacen(" _(", &format!("{name}("), 1),
        None => text,
    }
}

fn check_block(pair: Pair, block: BlockId) -> Result<(), String> {
    let [old, new] = pair.map(|Described { function, .. }| {
        function.instructions(block).filter(|&id| is_fixed(function, id)).collect::<Vec<_>>()
    });
    // Each list ends in its terminator, so one that is longer also differs at some position.
    let difference = old.into_iter().zip(new).find_map(|ids| difference(pair, ids.into()));
    difference.map_or(Ok(()), |how| {
        Err(format!(
            "block {} differs in its calls, memory operations or other opaque instructions: {how}",
            block.0
        ))
    })
}

/// How two instructions that are not pure differ, other than in the values of their operands.
pub fn difference(pair: Pair, ids: [ValueId; 2]) -> Option<String> {
    let [old, new] = [0, 1].map(|side| {
        let (function, id) = (&pair[side].function, ids[side]);
        let operands = matches!(function[id].op, Op::Opaque | Op::Return)
            .then(|| types(function, function[id].operands()));
        (shown(pair[side], id), &pair[side].descriptions[id], operands)
    });
    if old.0 != new.0 || old.1.text != new.1.text {
        return Some(format!("`{}` became `{}`", old.0, new.0));
    }
    let how = details::unsafe_difference(&old.1.details, &new.1.details);
    how.map(|how| format!("`{}` differs: {how}", old.0))
        .or((old.2 != new.2).then(|| format!("`{}` differs in the types of its operands", old.0)))
}

/// How the functions' own types, attributes and the like differ, beyond what is modelled or safe.
pub fn signature_difference([old, new]: Pair) -> Option<String> {
    let how = details::unsafe_difference(&old.descriptions.details, &new.descriptions.details)?;
    Some(format!("the function's signature differs: {how}"))
}

/// Whether two functions differ in nothing but names, debug information and hints.
pub fn is_unchanged(pair: Pair) -> bool {
    let [before, after] = pair.map(|subject| &subject.function);
    let same_block = |block: BlockId| {
        let (old, new) = (&before[block], &after[block]);
        old.successors == new.successors
            && old.predecessors == new.predecessors
            && before.instructions(block).count() == after.instructions(block).count()
    };
    if pair[0].descriptions.details != pair[1].descriptions.details
        || before.arguments.len() != after.arguments.len()
        || before.blocks().len() != after.blocks().len()
        || !before.blocks().all(same_block)
    {
        return false;
    }
    let [old, new] =
        [before, after].map(|function| function.arguments.iter().copied().chain(function.all_instructions()));
    let partners: HashMap<ValueId, ValueId> = old.zip(new).collect();
    let same_value = |old: ValueId, new: ValueId| {
        let (a, b) = (&before[old], &after[new]);
        (a.op, portable(a.ty), a.flags, a.constant(), &pair[0].descriptions[old])
            == (b.op, portable(b.ty), b.flags, b.constant(), &pair[1].descriptions[new])
    };
    partners.iter().all(|(&old, &new)| {
        let same_operand = |(&old, &new): (&ValueId, &ValueId)| {
            partners.get(&old).map_or_else(|| same_value(old, new), |&partner| partner == new)
        };
        let (old_operands, new_operands) = (before[old].operands(), after[new].operands());
        same_value(old, new)
            && old_operands.len() == new_operands.len()
            && old_operands.iter().zip(new_operands).all(same_operand)
    })
}

/// Which phi of a loop header stands for which in the other version. A wrong guess only fails a proof.
pub fn match_phis(pair: Pair, phis: [Vec<ValueId>; 2]) -> Vec<[ValueId; 2]> {
    let name = |side: usize, id: ValueId| {
        pair[side].function.value_names.get(&id).filter(|name| name.parse::<u32>().is_err())
    };
    let ([mut old, mut new], mut matched) = (phis, Vec::new());
    for by_name in [true, false] {
        old.retain(|&phi| {
            let fits = |&other: &ValueId| {
                portable(pair[0].function[phi].ty) == portable(pair[1].function[other].ty)
                    && (!by_name || name(0, phi).is_some_and(|own| Some(own) == name(1, other)))
            };
            let found = new.iter().position(fits);
            matched.extend(found.map(|place| [phi, new.remove(place)]));
            found.is_none()
        });
    }
    matched
}
