//! Which values a pass over the regions must search again.
//!
//! A region holds values that pure instructions link to its root, and so do its conditions and the facts of its
//! leaves. An edit can therefore change only the searches at values that are linked to what it touched. The first
//! pass of a stage searches everything, and later ones only those.

use crate::ir::{Function, Op, ValueId};

/// A pass over the regions. Later ones are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pass(u32);

#[derive(Default)]
pub struct Worklist {
    current: Pass,
    /// For each value, the last pass in or after which an edit affected it.
    affected_in: Vec<Option<Pass>>,
    /// Their links have not been followed yet.
    touched: Vec<ValueId>,
}

impl Worklist {
    pub fn touch(&mut self, id: ValueId) {
        self.touched.push(id);
    }

    pub fn start_pass(&mut self, function: &Function) -> Pass {
        self.follow_links(function);
        self.current.0 += 1;
        self.current
    }

    /// Whether an edit has affected the value since `pass` started. Without a pass, everything is news.
    pub fn has_news(&mut self, function: &Function, id: ValueId, pass: Option<Pass>) -> bool {
        pass.is_none() || {
            self.follow_links(function);
            self.affected_in[id.index()] >= pass
        }
    }

    /// Visits each value at most once in a pass, however many edits there are.
    fn follow_links(&mut self, function: &Function) {
        self.affected_in.resize(function.value_count(), None);
        while let Some(id) = self.touched.pop() {
            let value = &function[id];
            if value.op == Op::Constant
                || self.affected_in[id.index()].replace(self.current) == Some(self.current)
            {
                continue;
            }
            self.touched.extend(function.users(id).filter(|&user| function[user].op.is_pure()));
            if value.op.is_pure() {
                self.touched.extend(value.operands());
            }
        }
    }
}
