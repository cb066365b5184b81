//! z3 as a child process, under a time limit that does not rely on it.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::integers::Encoding;
use super::term::{Model, Term, Terms};
use super::{Answer, smtlib};

/// Names the solver's program, if it is not the `z3` on the path.
const PROGRAM_VARIABLE: &str = "EQOPT_Z3";
/// How long the solver may overrun its own time limit before it is killed.
const GRACE: Duration = Duration::from_secs(1);
const BRIEF_TIME_LIMIT: Duration = Duration::from_millis(120);
const MAX_TIME_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_MEGABYTES: u32 = 2048;
const MAX_REPLY_BYTES: usize = 1 << 24;
const END_OF_REPLY: &str = "end-of-reply";
/// Drops the wrapping that the formula rules out, and multiplies products out.
const INTEGER_PREPARATION: &str = "simplify propagate-values ctx-simplify (using-params simplify :som true)";
/// The one reason for no answer that would be the same on every run.
pub const OUT_OF_WORK: &str = "the solver reached its work limit";

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot start the SMT solver {program:?}: {source}; install z3, or set {PROGRAM_VARIABLE} to its path"
)]
pub struct SolverMissing {
    program: OsString,
    source: io::Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// For a question that another method may answer better.
    Brief,
    Full,
}
const PATIENCE: u32 = 15;

/// Threads may share one. Children start when they are needed, and end when this is dropped.
pub struct Solver {
    program: OsString,
    time_limit: Duration,
    work_limit: Option<u64>,
    idle: Mutex<Vec<Process>>,
    patient: OnceLock<Box<Self>>,
}

impl Solver {
    /// `time_limit` is for each question.
    pub fn new(time_limit: Duration) -> Self {
        let program = env::var_os(PROGRAM_VARIABLE).unwrap_or_else(|| "z3".into());
        let (idle, patient) = Default::default();
        Self { program, time_limit: time_limit.min(MAX_TIME_LIMIT), work_limit: None, idle, patient }
    }

    /// One with a longer time limit, for the few questions that must have an answer.
    pub fn patient(&self) -> &Self {
        self.patient.get_or_init(|| {
            Box::new(Self { work_limit: self.work_limit, ..Self::new(self.time_limit * PATIENCE) })
        })
    }

    /// Gives up after `work` of z3's resource units. One child starts now, to show that it can.
    pub fn with_work_limit(time_limit: Duration, work: u64) -> Result<Self, SolverMissing> {
        let solver = Self { work_limit: Some(work), ..Self::new(time_limit) };
        let process = solver.start()?;
        solver.idle().push(process);
        Ok(solver)
    }

    fn start(&self) -> Result<Process, SolverMissing> {
        Process::start(&self.program)
            .map_err(|source| SolverMissing { program: self.program.clone(), source })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks for values of the other variables that make `goal` true whatever the `universal` ones are.
    pub fn solve(&self, terms: &Terms, goal: Term, universal: &[Term]) -> Result<Answer, SolverMissing> {
        self.with_process(|process| process.solve(terms, goal, universal, self.time_limit, self.work_limit))
    }

    fn time_for(&self, patience: Patience) -> Duration {
        match patience {
            Patience::Brief => BRIEF_TIME_LIMIT.min(self.time_limit),
            Patience::Full => self.time_limit,
        }
    }

    pub fn solve_as_bit_vectors(
        &self,
        terms: &Terms,
        goal: Term,
        patience: Patience,
    ) -> Result<Answer, SolverMissing> {
        self.with_process(|process| process.solve(terms, goal, &[], self.time_for(patience), self.work_limit))
    }

    /// Asks over the integers, where products and quotients cost the same at every width.
    pub fn solve_as_integers(
        &self,
        terms: &Terms,
        goal: Term,
        patience: Patience,
    ) -> Result<Answer, SolverMissing> {
        let encoding = Encoding::new(terms, goal);
        self.with_process(|process| {
            // Linear arithmetic and the lemmas give most proofs. Only the full theory finds values.
            let (common, limit) = (encoding.lemmas.of_common_factors(), self.time_for(patience) / 2);
            for (scaled, nonlinear) in [(encoding.lemmas.of_scaled_bounds(), false), (String::new(), true)] {
                let (option, assertions) = (limit_option(limit, self.work_limit), &encoding.assertions);
                let tactic = format!("(then {INTEGER_PREPARATION} (using-params smt :arith.nl {nonlinear}))");
                let request =
                    format!("(reset)\n{option}{assertions}{common}{scaled}(check-sat-using {tactic})\n");
                match process.ask(request, limit)?.trim() {
                    "unsat" => return Ok(Answer::Impossible),
                    "sat" => {
                        let model =
                            encoding.parse_model(terms, &process.ask(encoding.model_request(), limit)?);
                        let checked = model.filter(|model| terms.value(goal, model).is_one());
                        let inexact = || Answer::Unknown("integers do not model the operations".to_owned());
                        return Ok(checked.map_or_else(inexact, Answer::Found));
                    }
                    _ => {}
                }
            }
            Ok(Answer::Unknown(out_of_time(self.time_limit)))
        })
    }

    fn with_process(
        &self,
        ask: impl FnOnce(&mut Process) -> Result<Answer, String>,
    ) -> Result<Answer, SolverMissing> {
        let idle = self.idle().pop();
        let mut process = idle.map_or_else(|| self.start(), Ok)?;
        Ok(match ask(&mut process) {
            Ok(answer) => {
                self.idle().push(process);
                answer
            }
            Err(reason) => Answer::Unknown(reason),
        })
    }
}

/// Threads do the reading and writing, since either would block on a hung solver.
struct Process {
    child: Child,
    requests: Sender<String>,
    lines: Receiver<String>,
}

impl Process {
    fn start(program: &OsString) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.args(["-in", "-smt2", &format!("-memory:{MAX_MEGABYTES}")]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let ((requests, pending), (replies, lines)) = (mpsc::channel::<String>(), mpsc::sync_channel(64));
        let process = Self { child, requests, lines };
        let (mut input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        thread::Builder::new()
            .spawn(move || pending.iter().try_for_each(|text| input.write_all(text.as_bytes())))?;
        thread::Builder::new().spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let mut line = String::new();
                let read = output.by_ref().take(MAX_REPLY_BYTES as u64).read_line(&mut line);
                if !read.is_ok_and(|bytes| bytes > 0) || replies.send(line).is_err() {
                    break;
                }
            }
        })?;
        Ok(process)
    }

    fn ask(&mut self, request: String, time_limit: Duration) -> Result<String, String> {
        let crashed = || "the solver crashed".to_owned();
        self.requests.send(format!("{request}(echo \"{END_OF_REPLY}\")\n")).map_err(|_| crashed())?;
        let (deadline, mut reply) = (Instant::now() + time_limit + GRACE, String::new());
        while reply.len() < MAX_REPLY_BYTES {
            let left =
                deadline.checked_duration_since(Instant::now()).ok_or_else(|| out_of_time(time_limit))?;
            match self.lines.recv_timeout(left) {
                Ok(line) if line.trim() == END_OF_REPLY => return Ok(reply),
                Ok(line) => reply += &line,
                Err(RecvTimeoutError::Timeout) => return Err(out_of_time(time_limit)),
                Err(RecvTimeoutError::Disconnected) => return Err(crashed()),
            }
        }
        Err(unexpected(&reply))
    }

    /// An error leaves the solver in an unknown state.
    fn solve(
        &mut self,
        terms: &Terms,
        goal: Term,
        universal: &[Term],
        limit: Duration,
        work_limit: Option<u64>,
    ) -> Result<Answer, String> {
        let mut free = terms.variables(&[goal]);
        free.retain(|variable| !universal.contains(variable));
        let assertion = smtlib::assertion(terms, goal, &free, universal);
        let tactic = if universal.is_empty() { "qfbv" } else { "bv" };
        let option = limit_option(limit, work_limit);
        let request = format!("(reset)\n{option}{assertion}(check-sat-using {tactic})\n");
        match self.ask(request, limit)?.trim() {
            "unsat" => Ok(Answer::Impossible),
            reply
                if work_limit.is_some()
                    && (reply == "unknown"
                        || reply.contains("canceled")
                        || reply.contains("resource limit")) =>
            {
                Ok(Answer::Unknown(OUT_OF_WORK.to_owned()))
            }
            "unknown" => Ok(Answer::Unknown(out_of_time(limit))),
            "sat" if free.is_empty() => Ok(Answer::Found(Model::default())),
            "sat" => {
                let reply = self.ask(smtlib::model_request(&free), limit)?;
                let model = smtlib::parse_model(terms, &free, &reply);
                let checked =
                    model.filter(|model| !universal.is_empty() || terms.value(goal, model).is_one());
                checked.map(Answer::Found).ok_or_else(|| unexpected(&reply))
            }
            reply if reply.contains("canceled") || reply.contains("timeout") => Err(out_of_time(limit)),
            reply => Err(unexpected(reply)),
        }
    }
}

fn limit_option(time_limit: Duration, work_limit: Option<u64>) -> String {
    match work_limit {
        Some(work) => format!("(set-option :rlimit {work})\n"),
        None => format!("(set-option :timeout {})\n", time_limit.as_millis().max(1)),
    }
}

fn out_of_time(limit: Duration) -> String {
    format!("the solver gave no answer in {limit:?}")
}

fn unexpected(reply: &str) -> String {
    format!("the solver replied {:?}", reply.chars().take(200).collect::<String>())
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the child is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
