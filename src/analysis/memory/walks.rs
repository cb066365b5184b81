//! Walks from an access to those that it depends on.

use std::rc::Rc;

use super::{Aliases, Span, object_of, pointee};
use crate::hash::HashMap;
use crate::ir::{BlockId, Cfg, Function, Op, Pointee, Role, ValueId};

/// The instructions that one walk passes.
const MAX_DISTANCE: usize = 160;
const MAX_EDGES: usize = 8;

/// Where the bytes of a span were last written or read.
#[derive(Clone, PartialEq, Eq)]
pub enum Source {
    Access(ValueId),
    /// One for each edge into the block.
    Join(BlockId, Rc<[Source]>),
}

struct Walk<'w> {
    aliases: &'w mut Aliases,
    function: &'w Function,
    cfg: &'w Cfg,
    point: ValueId,
    span: Span,
    is_usable: &'w dyn Fn(ValueId) -> bool,
    /// At the end of each block that was entered. A loop finds `None`.
    known: HashMap<BlockId, Option<Source>>,
    distance: usize,
}

impl Walk<'_> {
    fn back_from(&mut self, last: Option<ValueId>, block: BlockId) -> Option<Source> {
        let function = self.function;
        for id in std::iter::successors(last, |&id| function[id].previous()) {
            self.distance += 1;
            // Above its definition, the base is another iteration's.
            if id == self.span.base || self.distance > MAX_DISTANCE {
                return None;
            }
            if function[id].attributes.role.is_access() && (self.is_usable)(id) {
                return Some(Source::Access(id));
            }
            if self.aliases.may_write(function, id, self.span) && !self.is_harmless_to_llvm(id) {
                return None;
            }
        }
        let edges = Some(&function[block].predecessors).filter(|edges| edges.len() <= MAX_EDGES)?;
        let arms: Vec<Source> = edges.iter().map(|&from| self.at_end(from)).collect::<Option<_>>()?;
        let first = arms.first()?;
        Some(if arms.iter().all(|arm| arm == first) {
            first.clone()
        } else {
            Source::Join(block, arms.into())
        })
    }

    /// LLVM answered for the bytes of the access, and for the two instructions where they stood.
    fn is_harmless_to_llvm(&self, writer: ValueId) -> bool {
        let (function, pair) = (self.function, [writer, self.point]);
        function.harmless_writers.contains(&pair)
            && pair.iter().all(|&id| !function[id].notes().is_moved)
            && Span::of(function, self.point) == Some(self.span)
    }

    fn at_end(&mut self, block: BlockId) -> Option<Source> {
        if let Some(known) = self.known.get(&block) {
            return known.clone();
        }
        self.known.insert(block, None);
        let found = self
            .cfg
            .is_reachable(block)
            .then(|| self.back_from(Some(self.function.terminator(block)), block))?;
        self.known.insert(block, found.clone());
        found
    }
}

impl Aliases {
    /// The nearest usable access on each path to `point`, if nothing may write the span after it.
    pub fn source(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        point: ValueId,
        span: Span,
        is_usable: &dyn Fn(ValueId) -> bool,
    ) -> Option<Source> {
        let is_usable = &|id: ValueId| id != point && is_usable(id);
        let block = function.block_of(point);
        let known = HashMap::from_iter([(block, None)]);
        Walk { aliases: self, function, cfg, point, span, is_usable, known, distance: 0 }
            .back_from(function[point].previous(), block)
    }

    /// Whether a load or store would do the same just before `point`, which comes later in its block.
    pub fn may_sink(&mut self, function: &Function, access: ValueId, point: ValueId) -> bool {
        let Some(span) = Span::of(function, access) else { return false };
        let is_store = function[access].attributes.role != Role::Load;
        let mut way =
            std::iter::successors(function[access].next(), |&id| function[id].next()).take(MAX_DISTANCE);
        let stop = way.find(|&id| {
            id == point
                || self.may_write(function, id, span)
                || (is_store && self.may_observe(function, id, span))
        });
        stop == Some(point)
    }

    /// Whether what an access writes is overwritten, or ceases to exist, before anything can see it.
    pub fn is_never_read(&mut self, function: &Function, cfg: &Cfg, write: ValueId) -> bool {
        let Some(span) = Span::of(function, write) else { return false };
        let object = object_of(function, span.base);
        let is_on_stack =
            object.is_some_and(|object| matches!(pointee(function, object), Some(Pointee::Stack { .. })));
        let next = |&id: &ValueId| {
            let (block, is_jump) =
                (function.block_of(id), function[id].op == Op::Branch && function[id].operands().is_empty());
            let successor =
                function[block].successors.first().filter(|&&to| is_jump && !cfg.dominates(to, block));
            function[id].next().or(successor.map(|&to| function.first(to)))
        };
        for id in std::iter::successors(next(&write), next).take(MAX_DISTANCE) {
            let value = &function[id];
            if id == span.base || id == write || self.may_observe(function, id, span) {
                return false;
            }
            let is_over = match value.attributes.role {
                Role::Store | Role::Fill | Role::Copy => {
                    Span::of(function, id).is_some_and(|later| later.place_of(span).is_some())
                }
                Role::Lifetime => is_on_stack && value.operands().last() == object.as_ref(),
                _ => is_on_stack && value.op == Op::Return,
            };
            if is_over {
                return true;
            }
        }
        false
    }
}
