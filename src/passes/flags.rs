//! Sets the poison flags that hold at every use.

use crate::passes::worklist::News;
use smallvec::SmallVec;

use super::{Editor, Step};
use crate::analysis::{Facts, proven_flags};
use crate::ir::{Flags, Op, ValueId};

pub fn run(editor: &mut Editor, news: &News) {
    let (function, cfg) = (&*editor.function, editor.cfg);
    let mut gains: Vec<(ValueId, Flags)> = Vec::new();
    for &id in &news.instructions {
        let value = &function[id];
        let missing = wanted(value.op, value.flags) - value.flags;
        if missing.is_empty() {
            continue;
        }
        // A GEP's base says nothing about the direction of its steps.
        let operands = value.operands().iter().skip(usize::from(value.op == Op::Gep));
        let operands: SmallVec<[Facts; 2]> =
            operands.map(|&each| editor.facts.facts(function, cfg, each)).collect();
        let stays_non_negative = value.flags.contains(Flags::NSW)
            && match value.op {
                Op::Mul | Op::Gep | Op::Trunc => operands.iter().all(Facts::is_non_negative),
                Op::Shl => operands[0].is_non_negative(),
                _ => false,
            };
        let mut proven = if stays_non_negative { Flags::NUW } else { Flags::empty() };
        if value.op != Op::Gep {
            proven |= proven_flags(value.op, value.ty.width(), &operands);
        }
        if proven.intersects(missing) {
            gains.push((id, proven & missing));
        }
    }
    // A flag that holds changes no value, so no edit disturbs the proof of another.
    for (id, flags) in gains {
        editor.edit(Step::Flags, id, |edit| edit.add_flags(id, flags));
    }
}

/// The flags worth looking for.
fn wanted(op: Op, present: Flags) -> Flags {
    match op {
        Op::Gep if present.contains(Flags::NSW) => Flags::NUW,
        Op::Gep => Flags::empty(),
        Op::Icmp(pred) if pred.is_equality() => Flags::empty(),
        _ => op.allowed_flags() - Flags::FAST_MATH,
    }
}
