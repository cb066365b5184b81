//! Two versions of a function, and whether they are alike enough to compare.

use crate::hash::HashMap;
use crate::ir::{BlockId, Flags, Function, Op, Scalar, Type, ValueId};
use crate::llvm::Descriptions;

/// A function, and what its opaque instructions, symbols and annotations are.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub function: &'a Function,
    /// `None` where both versions share their value ids, which then serve as descriptions.
    pub descriptions: Option<&'a Descriptions>,
}

impl<'a> From<&'a (Function, Descriptions)> for Subject<'a> {
    fn from((function, descriptions): &'a (Function, Descriptions)) -> Self {
        Self { function, descriptions: Some(descriptions) }
    }
}

impl Subject<'_> {
    pub(super) fn describe(&self, id: ValueId) -> String {
        match self.descriptions {
            Some(descriptions) => descriptions.values.get(&id).cloned().unwrap_or_default(),
            None => format!("#{}", id.0),
        }
    }

    pub(super) fn is_unreachable(&self, id: ValueId) -> bool {
        self.describe(id).split_whitespace().next() == Some("unreachable")
    }

    /// The instructions that both versions must share, in order.
    pub(super) fn effects(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        self.function.instructions(block).filter(|&id| self.function[id].op == Op::Opaque)
    }

    fn successor_set(&self, block: BlockId) -> Vec<BlockId> {
        let mut successors = self.function[block].successors.to_vec();
        if self.function[self.function.terminator(block)].op != Op::Opaque {
            successors.sort_unstable();
            successors.dedup();
        }
        successors
    }
}

/// The numbers of unmodelled types differ between modules.
pub fn portable(ty: Type) -> Type {
    match ty.scalar {
        Scalar::Other(_) => Type { scalar: Scalar::Other(0), ..ty },
        _ => ty,
    }
}

/// The version before, then the one after.
pub type Pair<'a> = [Subject<'a>; 2];

fn types(function: &Function, values: impl IntoIterator<Item = ValueId>) -> Vec<Type> {
    values.into_iter().map(|id| portable(function[id].ty)).collect()
}

/// The error says how the two differ in what must stay the same.
pub fn check_alike(pair: Pair) -> Result<(), String> {
    let [before, after] = pair.map(|subject| subject.function);
    if types(before, before.arguments.clone()) != types(after, after.arguments.clone()) {
        return Err("the arguments differ".to_owned());
    }
    if before.layout.big_endian != after.layout.big_endian {
        return Err("the data layouts differ".to_owned());
    }
    let same_edges = |block| pair[0].successor_set(block) == pair[1].successor_set(block);
    if before.blocks().len() != after.blocks().len() || !before.blocks().all(same_edges) {
        return Err("the control-flow graphs differ".to_owned());
    }
    for block in before.blocks() {
        let [old, new] = pair.map(|subject| {
            let function = subject.function;
            let shape = |id: ValueId| {
                let operands = function[id].operands().iter().copied();
                (subject.describe(id), types(function, operands.chain([id])))
            };
            let last = &function[function.terminator(block)];
            let returned = (last.op == Op::Return).then(|| types(function, last.operands().to_vec()));
            (subject.effects(block).map(shape).collect::<Vec<_>>(), returned)
        });
        if old.1 != new.1 {
            return Err("the return types differ".to_owned());
        }
        if old.0 != new.0 {
            return Err(format!(
                "block {} differs in its calls, memory operations or other opaque instructions",
                block.0
            ));
        }
    }
    Ok(())
}

pub fn have_one_signature(pair: Pair) -> bool {
    let [old, new] = pair.map(|subject| subject.descriptions.map(|each| &each.signature));
    old == new
}

/// Whether two functions differ in nothing but names.
pub fn is_unchanged(pair: Pair) -> bool {
    let [before, after] = pair.map(|subject| subject.function);
    let same_block = |block: BlockId| {
        let (old, new) = (&before[block], &after[block]);
        old.successors == new.successors
            && old.predecessors == new.predecessors
            && before.instructions(block).count() == after.instructions(block).count()
    };
    if check_alike(pair).is_err() || !have_one_signature(pair) || !before.blocks().all(same_block) {
        return false;
    }
    let [old, new] =
        [before, after].map(|function| function.arguments.iter().copied().chain(function.all_instructions()));
    let partners: HashMap<ValueId, ValueId> = old.zip(new).collect();
    let same_value = |old: ValueId, new: ValueId| {
        let (a, b) = (&before[old], &after[new]);
        let is_described = a.op == Op::Symbol || a.flags.contains(Flags::ANNOTATED);
        (a.op, portable(a.ty), a.flags, &a.attributes, a.constant())
            == (b.op, portable(b.ty), b.flags, &b.attributes, b.constant())
            && (!is_described || pair[0].describe(old) == pair[1].describe(new))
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
    let identity = |side: usize, id: ValueId| match pair[side].descriptions {
        None => Some(pair[side].describe(id)),
        Some(_) => {
            pair[side].function.value_names.get(&id).filter(|name| name.parse::<u32>().is_err()).cloned()
        }
    };
    let ([mut old, mut new], mut matched) = (phis, Vec::new());
    for by_identity in [true, false] {
        old.retain(|&phi| {
            let fits = |&other: &ValueId| {
                portable(pair[0].function[phi].ty) == portable(pair[1].function[other].ty)
                    && (!by_identity || identity(0, phi).is_some_and(|name| Some(name) == identity(1, other)))
            };
            let found = new.iter().position(fits);
            matched.extend(found.map(|place| [phi, new.remove(place)]));
            found.is_none()
        });
    }
    matched
}
