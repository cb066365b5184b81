//! Erases writes that change nothing, or nothing that is seen, and loads and stack slots that nothing reads.

use super::forward::{Held, held};
use super::{Memory, role};
use crate::analysis::memory::{Aliases, Source, Span, pointee};
use crate::ir::{BlockId, Constant, Function, Pointee, Role, ValueId};
use crate::passes::Step;

/// Whether an earlier access has left what a later write is about to put in its span.
fn repeats(function: &Function, earlier: ValueId, write: ValueId, span: Span) -> bool {
    let operands = function[write].operands();
    if role(function, write) == Role::Fill {
        let covers = Span::of(function, earlier).is_some_and(|filled| filled.place_of(span).is_some());
        let byte = function[operands[1]].as_int();
        return covers
            && role(function, earlier) == Role::Fill
            && byte.is_some()
            && function[earlier].operands()[1] == operands[1];
    }
    match held(function, earlier, span, function[operands[0]].ty) {
        Some(Held::Value(value)) => value == operands[0],
        Some(Held::Constant(constant)) => function[operands[0]].constant() == Some(&constant),
        _ => false,
    }
}

impl Memory<'_, '_> {
    fn erase(&mut self, ids: &[ValueId]) -> bool {
        self.editor
            .edit(Step::Memory, ids[ids.len() - 1], |edit| ids.iter().for_each(|&id| edit.erase(id)))
            .is_some()
    }

    pub(super) fn erase_if_idle(&mut self, write: ValueId) -> bool {
        let (function, cfg) = (&*self.editor.function, self.editor.cfg);
        let Some(span) = Span::of(function, write) else { return false };
        let (operands, block) = (function[write].operands(), function.block_of(write));
        let is_idle = match role(function, write) {
            _ if span.size == Some(0) || span.is_constant(function) => true,
            Role::Copy => Span::read_by(function, write) == Some(span),
            Role::Store if function[operands[0]].constant() == Some(&Constant::POISON) => true,
            _ if !self.has_company(span) => false,
            written => {
                // A branch may have found that a load gave the constant.
                let is_stored_int = written == Role::Store
                    && function[operands[0]].ty.is_int()
                    && function[operands[0]].as_int().is_some();
                let is_alike = |id: ValueId| {
                    role(function, id) == Role::Load
                        && function[id].ty == function[operands[0]].ty
                        && Span::of(function, id) == Some(span)
                };
                let is_usable =
                    |id: ValueId| repeats(function, id, write, span) || (is_stored_int && is_alike(id));
                let only_edge =
                    if let [from] = function[block].predecessors[..] { Some((from, block)) } else { None };
                let source = self.aliases.source(function, cfg, write, span, &is_usable);
                source.is_some_and(|source| self.leaves_the_same(&source, write, span, only_edge))
            }
        };
        is_idle && self.erase(&[write])
    }

    /// `edge` is one that execution takes between the source and the write.
    fn leaves_the_same(
        &mut self,
        source: &Source,
        write: ValueId,
        span: Span,
        edge: Option<(BlockId, BlockId)>,
    ) -> bool {
        let (function, cfg) = (&*self.editor.function, self.editor.cfg);
        match *source {
            Source::Access(earlier) if repeats(function, earlier, write, span) => true,
            Source::Access(load) => edge
                .filter(|&(from, _)| cfg.is_available(function, load, function.terminator(from)))
                .is_some_and(|edge| {
                    let found =
                        self.editor.facts.on_edge(function, cfg, load, edge).and_then(|facts| facts.as_int());
                    found.as_ref() == function[function[write].operands()[0]].as_int()
                }),
            Source::Join(block, ref sources) => {
                let edges = function[block].predecessors.clone().into_iter().zip(sources.iter());
                edges
                    .into_iter()
                    .all(|(from, source)| self.leaves_the_same(source, write, span, Some((from, block))))
            }
        }
    }

    pub(super) fn erase_if_useless(&mut self, id: ValueId) -> bool {
        let function = &*self.editor.function;
        match role(function, id) {
            Role::Load => function[id].use_count() == 0 && self.erase(&[id]),
            Role::Slot if self.aliases.is_private(function, id) => {
                let uses = Aliases::uses_of_slot(function, id);
                let only_writes = |&(user, address): &(ValueId, ValueId)| match role(function, user) {
                    Role::Copy => function[user].operands()[1] != address,
                    role => matches!(role, Role::Store | Role::Fill | Role::Lifetime),
                };
                uses.iter().all(only_writes)
                    && self.erase(&uses.iter().map(|&(user, _)| user).chain([id]).collect::<Vec<_>>())
            }
            Role::Store | Role::Fill | Role::Copy => {
                let may_be_dead = |span: Span| {
                    self.has_company(span)
                        || matches!(pointee(function, span.base), Some(Pointee::Stack { .. }))
                };
                Span::of(function, id).is_some_and(may_be_dead)
                    && self.aliases.is_never_read(function, self.editor.cfg, id)
                    && self.erase(&[id])
            }
            _ => false,
        }
    }
}
