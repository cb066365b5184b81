//! Phis that only ever hold one earlier value: trivial ones, cycles and webs of them, and
//! recurrences that map their start to itself.
//!
//! The search assumes that the phi holds that value, and shows that all it depends on does too.

use smallvec::SmallVec;

use super::{reaches, replace};
use crate::ir::identities::{absorbs, is_idempotent};
use crate::ir::{BlockId, Constant, Flags, Function, Op, ValueId};
use crate::passes::Editor;

/// The operands that every search may read. Longer searches draw on a pool as large as the function.
const FREE_STEPS: usize = 64;
const POOLED_STEPS_PER_VALUE: usize = 8;

pub struct Search {
    /// By value: the last phi whose search met it.
    met_by: Vec<Option<ValueId>>,
    pending: Vec<ValueId>,
    pool: usize,
}

impl Search {
    pub fn new(function: &Function) -> Self {
        Self {
            met_by: Vec::new(),
            pending: Vec::new(),
            pool: function.value_count() * POOLED_STEPS_PER_VALUE,
        }
    }

    pub fn replace(&mut self, editor: &mut Editor, phi: ValueId) -> bool {
        let Some((only, meets_undef)) = self.only_value(editor, phi) else { return false };
        let ty = editor.function[phi].ty;
        let only = match only {
            // Undef may become any value, but not poison.
            Some(only)
                if meets_undef && !editor.facts.is_never_poison(&editor.function, editor.cfg, only) =>
            {
                return false;
            }
            Some(only) => only,
            None => editor.constant(ty, if meets_undef { Constant::UNDEF } else { Constant::POISON }),
        };
        replace(editor, phi, only)
    }

    /// The one value besides poison and undef that flows into `phi`, if any does, and whether undef does.
    fn only_value(&mut self, editor: &Editor, phi: ValueId) -> Option<(Option<ValueId>, bool)> {
        let (function, block) = (&*editor.function, editor.function.block_of(phi));
        self.met_by.resize(function.value_count(), None);
        self.met_by[phi.index()] = Some(phi);
        self.pending.clear();
        self.pending.push(phi);
        let (mut only, mut meets_undef) = (None, false);
        let mut free_steps = FREE_STEPS + function[phi].operands().len();
        while let Some(id) = self.pending.pop() {
            for source in sources(editor, id, only, block)? {
                match free_steps.checked_sub(1) {
                    Some(left) => free_steps = left,
                    None => self.pool = self.pool.checked_sub(1)?,
                }
                match function[source].constant() {
                    Some(&Constant::POISON) => {}
                    Some(&Constant::UNDEF) => meets_undef = true,
                    _ if only == Some(source) => {}
                    _ if only.is_none() && reaches(editor, source, block) => only = Some(source),
                    _ if reaches(editor, source, block) => return None,
                    _ if !function[source].op.is_pure() => return None,
                    _ if self.met_by[source.index()].replace(phi) != Some(phi) => self.pending.push(source),
                    _ => {}
                }
            }
        }
        Some((only, meets_undef))
    }
}

/// Operands of `id` such that, if they all hold `only`, so does `id` unless it is poison.
fn sources(
    editor: &Editor,
    id: ValueId,
    only: Option<ValueId>,
    block: BlockId,
) -> Option<SmallVec<[ValueId; 8]>> {
    let function = &*editor.function;
    let (value, operands) = (&function[id], function[id].operands());
    match (value.op, operands) {
        (Op::Phi, _) => {
            let arms = function[function.block_of(id)].predecessors.iter().zip(operands);
            Some(arms.filter(|(from, _)| editor.cfg.is_reachable(**from)).map(|(_, &arm)| arm).collect())
        }
        (Op::Select, _) => Some(operands[1..].into()),
        (op, &[a, b]) if op.is_lanewise() && function[a].ty == value.ty => {
            let is_earlier = |id| reaches(editor, id, block);
            let prefers_second = is_earlier(a) || (function[b].op == Op::Phi && function[a].op != Op::Phi);
            let (a, b) =
                if op.is_commutative() && !is_earlier(b) && prefers_second { (b, a) } else { (a, b) };
            let start = function[only?].constant();
            let is_fixed_point = |start: &Constant| {
                let folded = |step| Constant::fold(op, value.flags & Flags::NSZ, value.ty, &[start, step]);
                start.as_int().is_some_and(|int| absorbs(op, 0, int))
                    || function[b].constant().and_then(folded).as_ref() == Some(start)
            };
            match start.is_some_and(is_fixed_point) {
                true => Some([a][..].into()),
                false => is_idempotent(op).then(|| operands.into()),
            }
        }
        _ => None,
    }
}
