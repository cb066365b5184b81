//! The instructions that edits have affected, and that a step has therefore to look at again.
//!
//! A region holds values that pure instructions link to its root, and so do its conditions and the facts of its leaves.
//! An edit thus affects the operands under what it touched, and the users above either. It also affects what a compare
//! among those users tells of its other operands. All these go into one log, in which each step has a cursor.

use std::collections::BTreeSet;

use super::Editor;
use crate::ir::{BlockId, Cfg, Function, Op, ValueId};

/// How many links an edit reaches, which is more than a region or a query for facts is deep.
const RADIUS: u8 = 12;
/// How many of them may lead down to operands, which is as deep as a condition is read.
const DESCENT: u8 = 4;
/// A value with more users affects them only if it has itself changed.
const MAX_USERS: u32 = 64;
/// A block with more predecessors is no news to them.
const MAX_EDGES: usize = 16;

/// A place in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(usize);

#[derive(Clone, Copy, Default)]
struct Mark {
    /// Just past the value's last entry.
    end: Cursor,
    /// How far links were followed from it.
    reach: Reach,
}

#[derive(Clone, Copy, Default)]
struct Reach {
    links: u8,
    /// Those among them that may lead to operands.
    descents: u8,
}

#[derive(Default)]
pub struct Worklist {
    log: Vec<ValueId>,
    marks: Vec<Mark>,
    /// The latest cursor that was handed out. An entry past it is news to every step, and need not be repeated.
    latest: Cursor,
    /// Their links have not been followed yet.
    touched: Vec<(ValueId, Reach)>,
}

/// What a step is to look at, in dominator order. Code that no path reaches is left out.
pub struct News {
    pub instructions: Vec<ValueId>,
    /// Those of the instructions, and the blocks just before them.
    pub blocks: Vec<BlockId>,
}

impl Worklist {
    pub fn note_change(&mut self, id: ValueId) {
        self.touched.push((id, Reach { links: RADIUS, descents: DESCENT }));
    }

    pub fn note_use(&mut self, id: ValueId) {
        self.touched.push((id, Reach { links: RADIUS - 1, descents: DESCENT - 1 }));
    }

    /// What is logged from now on lies past this cursor.
    pub fn cursor(&mut self, function: &Function) -> Cursor {
        self.follow_links(function);
        self.latest = Cursor(self.log.len());
        self.latest
    }

    /// The values that were logged past `since`, and the end of the log. One may appear more than once.
    pub fn entries(&mut self, function: &Function, since: Cursor) -> (&[ValueId], Cursor) {
        self.follow_links(function);
        (&self.log[since.0..], Cursor(self.log.len()))
    }

    /// Without a cursor, everything is news.
    pub fn has_news(&mut self, function: &Function, id: ValueId, since: Option<Cursor>) -> bool {
        since.is_none_or(|since| {
            self.follow_links(function);
            self.marks[id.index()].end > since
        })
    }

    pub fn news(&mut self, function: &Function, cfg: &Cfg, since: Option<Cursor>) -> News {
        let Some(since) = since else {
            return News {
                instructions: cfg.instructions(function).collect(),
                blocks: cfg.preorder().to_vec(),
            };
        };
        self.follow_links(function);
        let entries = self.log[since.0..].iter().zip(since.0 + 1..);
        let latest = entries.filter(|&(id, end)| self.marks[id.index()].end == Cursor(end));
        let mut placed: Vec<(usize, u64, ValueId)> = latest
            .filter_map(|(&id, _)| Some((cfg.position(function[id].block()?)?, function[id].order(), id)))
            .collect();
        placed.sort_unstable();
        let instructions: Vec<ValueId> = placed.into_iter().map(|(.., id)| id).collect();
        let mut blocks: Vec<BlockId> = instructions.iter().map(|&id| function.block_of(id)).collect();
        blocks.dedup();
        let before = blocks
            .iter()
            .map(|&block| &function[block].predecessors)
            .filter(|edges| edges.len() <= MAX_EDGES);
        blocks.extend(before.flatten().copied().filter(|&from| cfg.is_reachable(from)).collect::<Vec<_>>());
        blocks.sort_by_cached_key(|&block| cfg.position(block));
        blocks.dedup();
        News { instructions, blocks }
    }

    /// Between two cursors, each value is visited at most once for each reach, however many edits there are.
    fn follow_links(&mut self, function: &Function) {
        self.marks.resize(function.value_count(), Mark::default());
        let mut next = 0;
        while let Some(&(id, mut reach)) = self.touched.get(next) {
            next += 1;
            let (value, mark) = (&function[id], &mut self.marks[id.index()]);
            let is_logged = mark.end > self.latest;
            if value.op == Op::Constant
                || (is_logged && mark.reach.links >= reach.links && mark.reach.descents >= reach.descents)
            {
                continue;
            }
            if is_logged {
                reach.links = reach.links.max(mark.reach.links);
                reach.descents = reach.descents.max(mark.reach.descents);
            } else {
                self.log.push(id);
                mark.end = Cursor(self.log.len());
            }
            mark.reach = reach;
            let (Some(links), is_changed) = (reach.links.checked_sub(1), reach.links == RADIUS) else {
                continue;
            };
            if is_changed || value.use_count() <= MAX_USERS {
                let reach_at = |user: ValueId| match function[user].op {
                    Op::Icmp(_) if reach.descents > 0 => Reach { links, descents: 1 },
                    op => Reach { links: if op.is_pure() { links } else { 0 }, descents: 0 },
                };
                self.touched.extend(function.users(id).map(|user| (user, reach_at(user))));
            }
            if let Some(descents) = reach.descents.checked_sub(1).filter(|_| is_changed || value.op.is_pure())
            {
                self.touched
                    .extend(value.operands().iter().map(|&operand| (operand, Reach { links, descents })));
            }
        }
        self.touched.clear();
    }
}

impl News {
    pub fn instructions_where(&self, is_wanted: impl Fn(ValueId) -> bool) -> Vec<ValueId> {
        self.instructions.iter().copied().filter(|&id| is_wanted(id)).collect()
    }
}

/// The blocks with news in dominator order, those that get theirs during the walk included.
pub struct Agenda {
    /// How far the log has been read. `None` if every block is due.
    read: Option<Cursor>,
    due: BTreeSet<usize>,
    /// The positions before this one are done.
    position: usize,
}

impl Agenda {
    pub fn new(since: Option<Cursor>) -> Self {
        Self { read: since, due: BTreeSet::new(), position: 0 }
    }

    pub fn next(&mut self, editor: &mut Editor) -> Option<BlockId> {
        let (function, cfg) = (&*editor.function, editor.cfg);
        if let Some(read) = &mut self.read {
            let entries;
            (entries, *read) = editor.worklist.entries(function, *read);
            for (&id, block) in entries.iter().filter_map(|id| Some((id, function[*id].block()?))) {
                // A phi's operands are searched at the ends of their edges.
                let edges = if function[id].op == Op::Phi { &function[block].predecessors[..] } else { &[] };
                self.due.extend(edges.iter().chain([&block]).filter_map(|&block| cfg.position(block)));
            }
            self.position = *self.due.range(self.position..).next()?;
        }
        self.position += 1;
        cfg.preorder().get(self.position - 1).copied()
    }
}
