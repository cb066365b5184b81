//! Decides the instances of one family of rules, and learns from each which method suits the next.

use crate::ir::semantics::Algebra;
use crate::verify::logic::{
    Answer, Cases, Effort, Patience, Solver, SolverMissing, Term, Terms, for_each_selection, simulate,
    try_boundaries, with_propagated,
};

/// Past this many input bits, building a circuit to try them all is wasted.
const MAX_ENUMERATED_BITS: u32 = 34;
const ENUMERATION: Effort = Effort { exhaustive: 30_000, sampled: 0 };
/// Narrow multiplications and divisions are hard for every other method, but have few inputs.
const LAST_ENUMERATION: Effort = Effort { exhaustive: 200_000_000, sampled: 0 };
const SAMPLE: Effort = Effort { exhaustive: 30_000, sampled: 5_000 };
const BOUNDARY_TRIES: usize = 600;
/// While it only looks for faults, the solver may fail this often at each width.
const SOLVER_FAILURES: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Cases {
        work: u64,
        asks_solver: bool,
    },
    Integers(Patience),
    BitVectors(Patience),
    /// As bit vectors, for each outcome of the selects between inputs.
    Selections,
}

const FEW_CASES: Method = Method::Cases { work: 150_000, asks_solver: false };
/// Cheapest first.
const METHODS: [Method; 7] = [
    Method::Integers(Patience::Brief),
    Method::Cases { work: 3_000_000, asks_solver: false },
    Method::BitVectors(Patience::Brief),
    Method::Cases { work: 150_000_000, asks_solver: false },
    Method::Integers(Patience::Full),
    Method::BitVectors(Patience::Full),
    Method::Cases { work: 100_000_000, asks_solver: true },
];
/// Rounding is no arithmetic of integers, and too large for diagrams.
const FLOAT_METHODS: [Method; 1] = [Method::Selections];

pub struct Methods<'a> {
    solver: Option<&'a Solver>,
    /// What was too hard once will be too hard at the next width, and leaves the whole family undecided.
    /// So from this width on, it only looks for faults.
    hopeless_width: u32,
    /// For each of a claim's faults. A method that fails goes to the back.
    orders: [Vec<Method>; 3],
    width: u32,
    is_always_proved: bool,
    solver_failures: u32,
}

impl<'a> Methods<'a> {
    pub fn new(solver: Option<&'a Solver>, is_quick: bool, has_floats: bool) -> Self {
        let (hopeless_width, orders) = (
            if is_quick { 0 } else { u32::MAX },
            [(); 3].map(|()| if has_floats { FLOAT_METHODS.into() } else { METHODS.into() }),
        );
        Self { solver, hopeless_width, orders, width: 0, is_always_proved: false, solver_failures: 0 }
    }

    pub fn start_width(&mut self, width: u32, is_always_proved: bool) {
        (self.width, self.is_always_proved, self.solver_failures) = (width, is_always_proved, 0);
    }

    /// Whether any of `faults` can be true. Only a `preferred` instance is worth a doubtful question.
    pub fn decide(
        &mut self,
        terms: &mut Terms,
        faults: [Term; 3],
        is_preferred: bool,
    ) -> Result<Answer, SolverMissing> {
        let any = terms.any(faults);
        if let Some(answer) = enumerate(terms, any, ENUMERATION) {
            return Ok(answer);
        }
        let mut reason = None;
        for (kind, fault) in faults.into_iter().enumerate() {
            let answer = match self.width < self.hopeless_width {
                true => self.prove(terms, fault, kind)?,
                false => self.refute(terms, fault, is_preferred)?,
            };
            match answer {
                Answer::Impossible => {}
                Answer::Unknown(why) => {
                    reason.get_or_insert(why);
                    self.hopeless_width = self.hopeless_width.min(self.width);
                }
                found => return Ok(found),
            }
        }
        Ok(reason.map_or(Answer::Impossible, Answer::Unknown))
    }

    /// Whether the guards can hold. It does not change what has been learned.
    pub fn find(&self, terms: &mut Terms, goal: Term) -> Result<Answer, SolverMissing> {
        Self::new(self.solver, true, false).decide(terms, [goal, Term::FALSE, Term::FALSE], true)
    }

    fn prove(&mut self, terms: &mut Terms, fault: Term, kind: usize) -> Result<Answer, SolverMissing> {
        // It is too cheap to pass over.
        if let Some(answer) = decided(self.apply(FEW_CASES, terms, fault)?) {
            return Ok(answer);
        }
        if let Some(model) = try_boundaries(terms, fault, BOUNDARY_TRIES) {
            return Ok(Answer::Found(model));
        }
        let mut reason = String::new();
        for method in self.orders[kind].clone() {
            match self.apply(method, terms, fault)? {
                Answer::Unknown(why)
                    if matches!(method, Method::BitVectors(Patience::Full) | Method::Selections) =>
                {
                    reason = why
                }
                Answer::Unknown(_) => {}
                answer => return Ok(answer),
            }
            self.orders[kind].rotate_left(1);
        }
        Ok(enumerate(terms, fault, LAST_ENUMERATION)
            .or_else(|| sample(terms, fault))
            .unwrap_or(Answer::Unknown(reason)))
    }

    fn refute(
        &mut self,
        terms: &mut Terms,
        fault: Term,
        is_preferred: bool,
    ) -> Result<Answer, SolverMissing> {
        let unknown = match self.apply(FEW_CASES, terms, fault)? {
            unknown @ Answer::Unknown(_) => unknown,
            answer => return Ok(answer),
        };
        if let Some(model) = try_boundaries(terms, fault, BOUNDARY_TRIES) {
            return Ok(Answer::Found(model));
        }
        if !is_preferred {
            return Ok(unknown);
        }
        if let Some(answer) = sample(terms, fault) {
            return Ok(answer);
        }
        if self.solver_failures < SOLVER_FAILURES {
            for method in [Method::Integers(Patience::Brief), Method::BitVectors(Patience::Brief)] {
                if let answer @ (Answer::Impossible | Answer::Found(_)) = self.apply(method, terms, fault)? {
                    return Ok(answer);
                }
            }
            self.solver_failures += 1;
        }
        Ok(unknown)
    }

    fn apply(&self, method: Method, terms: &mut Terms, fault: Term) -> Result<Answer, SolverMissing> {
        let is_required = self.is_always_proved && self.width < self.hopeless_width;
        match (method, self.solver.map(|solver| if is_required { solver.patient() } else { solver })) {
            (Method::Cases { work, asks_solver: false }, _) => {
                Cases { work, solver: None }.decide(terms, fault)
            }
            (_, None) => Ok(Answer::Unknown("there is no solver".to_owned())),
            (Method::Cases { work, .. }, solver) => Cases { work, solver }.decide(terms, fault),
            (Method::Integers(patience), Some(solver)) => {
                with_propagated(terms, fault, |terms, fault| solver.solve_as_integers(terms, fault, patience))
            }
            (Method::Selections, _) => for_each_selection(terms, fault, &|terms, case| {
                self.apply(Method::BitVectors(Patience::Full), terms, case)
            }),
            (Method::BitVectors(patience), Some(solver)) => with_propagated(terms, fault, |terms, fault| {
                solver.solve_as_bit_vectors(terms, fault, patience)
            }),
        }
    }
}

fn decided(answer: Answer) -> Option<Answer> {
    if matches!(answer, Answer::Unknown(_)) { None } else { Some(answer) }
}

fn enumerate(terms: &Terms, goal: Term, effort: Effort) -> Option<Answer> {
    let bits: u32 = terms.variables(&[goal]).iter().map(|variable| terms.width(variable)).sum();
    if bits > MAX_ENUMERATED_BITS { None } else { decided(simulate(terms, goal, effort)) }
}

fn sample(terms: &Terms, goal: Term) -> Option<Answer> {
    decided(simulate(terms, goal, SAMPLE))
}
