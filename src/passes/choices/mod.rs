//! Equivalent forms of a function, among which only the back end can choose.
//!
//! No count of instructions says whether `a + b` or `b + a` needs a register copy, or whether a value is better
//! kept across a call or computed again. So the kinds of choice here judge nothing. Each lists the edits that are
//! legal at one value, and `crate::search` has the back end try them. The engine's own edits become choices
//! through the editor's gate.
//!
//! A choice is taken by listing the edits at its value again. It is therefore checked against the function as it
//! stands, whichever choices were taken before.

mod barriers;
mod blocks;
mod known;
mod offsets;
mod phis;
mod placement;
mod spelling;

use std::cell::OnceCell;

use super::editor::Gate;
use super::{Choice, Edit, Editor, Engine, Manner, Offer, Stats, Step, driver};
use crate::hash::HashMap;
use crate::ir::{Cfg, Function, Op, ValueId};

/// A value with more users offers no choice that has to look at all of them.
const MAX_USERS: u32 = 200;

type List = fn(&View, ValueId, &mut Alternatives);

const KINDS: &[(Step, List)] = &[
    (Step::OperandOrder, spelling::operand_order),
    (Step::Strictness, spelling::strictness),
    (Step::BranchSense, spelling::branch_sense),
    (Step::DroppedFlags, spelling::dropped_flags),
    (Step::Sinking, placement::sinking),
    (Step::Hoisting, placement::hoisting),
    (Step::Recomputing, placement::recomputing),
    (Step::Rebasing, offsets::rebasing),
    (Step::Barriers, barriers::barriers),
    (Step::SharedConstants, barriers::shared_constants),
    (Step::KnownValues, known::known_values),
    (Step::PhiWidths, phis::widths),
    (Step::PhiOrder, phis::order),
    (Step::BlockOrder, blocks::order),
];

/// Which choices to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The edits of the engine's steps and rules. Listing them takes as long as optimizing.
    Engine,
    /// Other forms from the e-graph, which need not be cheaper.
    Forms,
    /// The kinds of this module.
    Kinds,
}

/// A user, and the position of an operand in it.
type Use = (ValueId, usize);

/// What a kind of choice may read.
struct View<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// Made on demand, and not kept up to date.
    constant_uses: &'a OnceCell<HashMap<ValueId, Vec<Use>>>,
}

impl View<'_> {
    /// Those in reachable code, in no particular order.
    fn uses(&self, id: ValueId) -> Vec<Use> {
        let function = self.function;
        let uses_in =
            |user: ValueId| (0..function[user].operands().len()).map(move |position| (user, position));
        let mut uses: Vec<Use> = if function[id].op == Op::Constant {
            let all = self.constant_uses.get_or_init(|| {
                let mut all: HashMap<ValueId, Vec<Use>> = HashMap::default();
                for (user, position) in function.all_instructions().flat_map(uses_in) {
                    all.entry(function[user].operands()[position]).or_default().push((user, position));
                }
                all
            });
            all.get(&id).cloned().unwrap_or_default()
        } else {
            let mut users: Vec<ValueId> = function.users(id).collect();
            users.sort_unstable();
            users.dedup();
            users.into_iter().flat_map(uses_in).collect()
        };
        uses.retain(|&(user, position)| {
            function[user].operands().get(position) == Some(&id)
                && !function[user].is_erased()
                && self.cfg.is_reachable(function.block_of(self.point_of((user, position))))
        });
        uses
    }

    /// The instruction before which a use needs its value. For a phi, that ends a predecessor.
    fn point_of(&self, (user, position): Use) -> ValueId {
        let function = self.function;
        match function[user].op {
            Op::Phi => function.terminator(function[function.block_of(user)].predecessors[position]),
            _ => user,
        }
    }

    /// The latest point that comes before all the uses, if an instruction can go there.
    fn point_before(&self, uses: &[Use]) -> Option<ValueId> {
        let function = self.function;
        let points = uses.iter().map(|&each| self.point_of(each));
        let blocks = points.clone().map(|point| function.block_of(point));
        let block = blocks.reduce(|a, b| self.cfg.common_dominator(a, b))?;
        let earlier = |a: ValueId, b: ValueId| if function.comes_before(b, a) { b } else { a };
        let point = points
            .filter(|&point| function.block_of(point) == block)
            .fold(function.terminator(block), earlier);
        self.is_open(point).then_some(point)
    }

    /// The earliest point at which a value can be used.
    fn point_after(&self, id: ValueId) -> Option<ValueId> {
        let function = self.function;
        match function[id].block() {
            Some(block) if function[id].op == Op::Phi => function.insertion_point(block),
            Some(_) => function[id].next().filter(|&next| self.is_open(next)),
            None => function.instructions(self.cfg.preorder()[0]).find(|&each| !is_slot(function, each)),
        }
    }

    /// Whether an ordinary instruction may go before `point`.
    fn is_open(&self, point: ValueId) -> bool {
        self.function[point].op != Op::Phi && !self.function[point].attributes.is_pad
    }
}

fn is_slot(function: &Function, id: ValueId) -> bool {
    function[id].attributes.role == crate::ir::Role::Slot
}

struct Alternative {
    variant: u32,
    manner: &'static str,
    change: Box<dyn FnOnce(&mut Edit)>,
}

/// The edits of one kind at one value.
#[derive(Default)]
struct Alternatives(Vec<Alternative>);

impl Alternatives {
    /// `variant` tells the edit from the others, and should mean the same after edits elsewhere.
    fn add(&mut self, variant: u32, manner: &'static str, change: impl FnOnce(&mut Edit) + 'static) {
        self.0.push(Alternative { variant, manner, change: Box::new(change) });
    }
}

/// Puts each alternative at `subject` to the editor's gate, until one is taken.
fn put_forward(
    editor: &mut Editor,
    constant_uses: &OnceCell<HashMap<ValueId, Vec<Use>>>,
    (step, list): (Step, List),
    subject: ValueId,
) {
    let (function, cfg, mut alternatives) = (&*editor.function, editor.cfg, Alternatives::default());
    let value = &function[subject];
    if value.is_erased() || value.block().is_some_and(|block| !cfg.is_reachable(block)) {
        return;
    }
    list(&View { function, cfg, constant_uses }, subject, &mut alternatives);
    for Alternative { variant, manner, change } in alternatives.0 {
        if editor.choose(Choice { step, subject, variant }, Manner::Named(manner), change).is_some() {
            return;
        }
    }
}

impl Engine {
    /// The choices that the function offers as it stands.
    pub fn offers(&self, function: &Function, scope: Scope) -> Vec<Offer> {
        // What an undone edit added keeps its id, so the function itself must not see any.
        let (cfg, mut copy, constant_uses) = (Cfg::new(function), function.clone(), OnceCell::new());
        let mut editor = self.editor(&mut copy, &cfg, None);
        editor.gate = Some(Gate::default());
        match scope {
            Scope::Engine => driver::run_once(self, &mut editor, self.settings.offered_limits(), |step| {
                step != Step::Forms
            }),
            Scope::Forms => driver::run_once(self, &mut editor, self.settings.offered_limits(), |step| {
                step == Step::Forms
            }),
            Scope::Kinds => {
                for &kind in KINDS.iter().filter(|(step, _)| self.allows(*step)) {
                    for subject in (0..function.value_count() as u32).map(ValueId) {
                        put_forward(&mut editor, &constant_uses, kind, subject);
                    }
                }
            }
        }
        let mut offers = editor.gate.map(|gate| gate.offers).unwrap_or_default();
        offers.retain(|offer| {
            offer.choice.subject.index() < function.value_count() && !offer.touched.is_empty()
        });
        offers
    }

    /// Takes those of the choices that are still legal when their turn comes.
    pub fn take(&self, function: &mut Function, choices: &[Choice]) -> Stats {
        let (cfg, count, constant_uses) = (Cfg::new(function), function.value_count(), OnceCell::new());
        let mut editor = self.editor(function, &cfg, None);
        editor.gate = Some(Gate::taking(choices));
        let is_wanted = |step: Step| choices.iter().any(|choice| choice.step == step);
        driver::run_once(self, &mut editor, self.settings.offered_limits(), is_wanted);
        for choice in choices.iter().filter(|choice| choice.subject.index() < count) {
            if let Some(&kind) = KINDS.iter().find(|(step, _)| *step == choice.step) {
                editor.gate = Some(Gate::taking(&[*choice]));
                put_forward(&mut editor, &constant_uses, kind, choice.subject);
            }
        }
        editor.stats
    }
}
