//! Works on functions in parallel, while one thread reads them and finishes them in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::sync::{Mutex, PoisonError, mpsc};

use crate::ir::Function;
use crate::llvm::{Definition, Functions, Origin};

/// Reading pauses while this many values are read and not yet finished, which bounds memory.
const MAX_VALUES_IN_FLIGHT: usize = 100_000;
const MAX_THREADS: usize = 256;
const STACK_BYTES: usize = 8 << 20;

/// Functions that no thread has started, by their position in the module.
#[derive(Default)]
struct Waiting {
    functions: BTreeMap<usize, Function>,
    /// May still name functions that `functions` has given away.
    by_size: BinaryHeap<(usize, Reverse<usize>)>,
}

impl Waiting {
    fn add(&mut self, position: usize, function: Function) {
        self.by_size.push((function.value_count(), Reverse(position)));
        self.functions.insert(position, function);
    }

    fn take_largest(&mut self) -> Option<(usize, Function)> {
        std::iter::from_fn(|| self.by_size.pop())
            .find_map(|(_, Reverse(position))| self.functions.remove_entry(&position))
    }
}

/// Gives each function to `work`, on `threads` threads with this one, and each result to `finish`
/// in the order of `definitions`. `work` must not panic.
pub fn run<'m, T: Send>(
    functions: &mut Functions<'m>,
    mut definitions: impl Iterator<Item = Definition<'m>>,
    threads: usize,
    work: impl Fn(Function) -> T + Sync,
    mut finish: impl FnMut(&mut Functions<'m>, Definition<'m>, Origin<'m>, T),
) {
    let helpers =
        threads.min(definitions.size_hint().1.unwrap_or(usize::MAX)).min(MAX_THREADS).saturating_sub(1);
    let build_pool =
        || rayon::ThreadPoolBuilder::new().num_threads(helpers).stack_size(STACK_BYTES).build().ok();
    let Some(pool) = (helpers > 0).then(build_pool).flatten() else {
        for definition in definitions {
            let (function, origin) = functions.read(definition);
            finish(functions, definition, origin, work(function));
        }
        return;
    };

    let waiting = Mutex::new(Waiting::default());
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let (sender, receiver) = mpsc::channel();
    let work_on = |job: Option<(usize, Function)>| {
        job.is_some_and(|(position, function)| sender.send((position, work(function))).is_ok())
    };
    pool.in_place_scope(|scope| {
        let (mut unread, mut origins) = (definitions.by_ref().fuse().enumerate(), VecDeque::new());
        let (mut in_flight, mut results) = (0, BTreeMap::new());
        for position in 0.. {
            while in_flight < MAX_VALUES_IN_FLIGHT
                && let Some((position, definition)) = unread.next()
            {
                let (function, origin) = functions.read(definition);
                in_flight += function.value_count();
                origins.push_back((definition, origin, function.value_count()));
                waiting().add(position, function);
                // Large functions start first, so that none is left running alone at the end.
                scope.spawn(|_| {
                    let largest = waiting().take_largest();
                    work_on(largest);
                });
            }
            let Some((definition, origin, size)) = origins.pop_front() else { break };
            let result = loop {
                results.extend(receiver.try_iter());
                if let Some(result) = results.remove(&position) {
                    break result;
                }
                let oldest = waiting().functions.pop_first();
                if !work_on(oldest) {
                    results.extend(receiver.recv());
                }
            };

            in_flight -= size;
            finish(functions, definition, origin, result);
        }
    });
}
