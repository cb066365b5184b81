//! Turns edits into choices. Behind a gate, a step runs as usual, but each of its edits is only noted, or is
//! made only if it was asked for.
//!
//! A step checks every edit against the function as it then stands. So choices compose: one that an earlier
//! choice has made wrong is simply not found again.

use serde::{Deserialize, Serialize};

use crate::hash::{HashMap, HashSet};
use crate::ir::{BlockId, Change, EdgeEdit, Function, Op, ValueId};
use crate::passes::Step;

/// How many users of an instruction may fold it in, and so change with it.
const MAX_FOLDING_USERS: usize = 8;

/// Names one edit, in a way that survives most others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Choice {
    pub step: Step,
    pub subject: ValueId,
    /// Which of the step's edits at that subject.
    pub variant: u32,
}

/// What a choice does, in terms that other functions share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Manner {
    /// The step has only one.
    Plain,
    Named(&'static str),
    /// The number of the rule that gave the new form.
    Rule(usize),
}

#[derive(Clone, Debug)]
pub struct Offer {
    pub choice: Choice,
    pub manner: Manner,
    /// The instructions whose machine code it is likely to change.
    pub touched: Vec<ValueId>,
}

#[derive(Default)]
pub struct Gate {
    /// `None` while choices are only noted.
    wanted: Option<HashMap<(Step, ValueId), HashSet<u32>>>,
    counts: HashMap<(Step, ValueId), u32>,
    pub offers: Vec<Offer>,
}

impl Gate {
    pub fn taking(choices: &[Choice]) -> Self {
        let mut wanted: HashMap<_, HashSet<u32>> = HashMap::default();
        for choice in choices {
            wanted.entry((choice.step, choice.subject)).or_default().insert(choice.variant);
        }
        Self { wanted: Some(wanted), ..Self::default() }
    }

    pub fn is_taking(&self) -> bool {
        self.wanted.is_some()
    }

    pub fn has_interest(&self, step: Step, subject: ValueId) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains_key(&(step, subject)))
    }

    pub(super) fn admits(&self, Choice { step, subject, variant }: Choice) -> bool {
        self.wanted
            .as_ref()
            .is_none_or(|wanted| wanted.get(&(step, subject)).is_some_and(|set| set.contains(&variant)))
    }

    /// Numbers the edits of a step that does not name them.
    pub(super) fn next_variant(&mut self, step: Step, subject: ValueId) -> u32 {
        let count = self.counts.entry((step, subject)).or_default();
        *count += 1;
        *count - 1
    }
}

/// The old instructions around an edit that has just been made.
pub(super) fn touched(
    function: &Function,
    first_new: ValueId,
    subject: ValueId,
    journal: &[Change],
) -> Vec<ValueId> {
    let (mut touched, mut changed) = (Vec::new(), Vec::new());
    let ends = |block: BlockId| {
        let neighbours = function[block].predecessors.iter().chain(&function[block].successors);
        neighbours
            .take(MAX_FOLDING_USERS)
            .chain([&block])
            .map(|&each| function.terminator(each))
            .collect::<Vec<_>>()
    };
    for change in journal {
        match *change {
            Change::Operand(id, position, _) => {
                changed.push(id);
                // A phi's copies are made at the end of a predecessor.
                let edge = function[id].block().filter(|_| function[id].op == Op::Phi);
                touched.extend(edge.map(|block| function.terminator(function[block].predecessors[position])));
            }
            Change::Operands(id, _) | Change::Flags(id, ..) | Change::Link(id, ..) => changed.push(id),
            Change::Unlink(id) if !function[id].is_erased() => {
                touched.extend(function[id].next());
                if function[id].op == Op::Phi {
                    touched.extend(ends(function.block_of(id)));
                }
            }
            Change::SwapSuccessors(block) => touched.extend(ends(block)),
            Change::PopEdgeEdit(EdgeEdit::DropCase { block, .. }) => touched.push(function.terminator(block)),
            Change::PopEdgeEdit(EdgeEdit::MergeTail { copy, kept }) => touched.extend(
                [copy, kept].into_iter().flat_map(|block| function.instructions(block).chain(ends(block))),
            ),
            Change::BlockOrder(_) => touched.extend(ends(function.block_of(subject))),
            _ => {}
        }
    }
    for id in changed {
        touched.push(id);
        if matches!(function[id].op, Op::Gep | Op::Icmp(_)) || function[id].op.is_cast() {
            touched.extend(function.users(id).take(MAX_FOLDING_USERS));
        }
    }
    touched.retain(|&id| id < first_new);
    super::distinct(touched.into_iter())
}
