//! Which choices to try first. `odds.tsv` says what one try of a choice with each feature has saved on average,
//! in thousandths of a byte, on each architecture. `scripts/learn-odds` writes it.

use std::fmt;

use crate::hash::HashMap;
use crate::ir::{Function, Op, Role};
use crate::passes::{Manner, Offer};

const TABLE: &str = include_str!("odds.tsv");
/// For a kind that the table lacks.
const UNKNOWN_ODDS: f64 = 50.0;
/// Shorter, and the names of two architectures may begin alike by chance.
const MIN_COMMON_PREFIX: usize = 3;
const BYTE_CLASSES: [(i64, &str); 7] =
    [(0, "0B"), (2, "2B"), (4, "4B"), (6, "6B"), (10, "10B"), (16, "16B"), (i64::MAX, "more")];

/// What a choice has in common with choices in other programs.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    kind: &'static str,
    /// The manner, the subject's operation, and the size of the machine code that it touches.
    details: [&'static str; 3],
}

fn operation(function: &Function, offer: &Offer) -> &'static str {
    let subject = &function[offer.choice.subject];
    match (subject.op, subject.attributes.role) {
        (_, Role::Load) => "load",
        (_, Role::Store) => "store",
        (_, Role::Call) => "call",
        (_, Role::Arithmetic | Role::CommutativeArithmetic) => "float",
        (Op::Icmp(pred), _) if pred.is_equality() => "equality",
        (Op::Icmp(_), _) => "relation",
        (Op::Add | Op::Sub, _) => "sum",
        (Op::And | Op::Or | Op::Xor, _) => "logic",
        (Op::Shl | Op::LShr | Op::AShr, _) => "shift",
        (Op::Gep, _) if subject.operands()[1..].iter().all(|&step| function[step].op == Op::Constant) => {
            "field"
        }
        (Op::Gep, _) => "element",
        (Op::Phi, _) => "phi",
        (Op::Select, _) => "select",
        (Op::Constant, _) => "constant",
        (Op::Branch, _) if subject.operands().is_empty() => "jump",
        (Op::Branch | Op::Switch, _) => "branch",
        (op, _) if op.is_cast() => "cast",
        _ => "other",
    }
}

impl Features {
    pub fn new(function: &Function, offer: &Offer, touched_bytes: i64) -> Self {
        let manner = match offer.manner {
            Manner::Plain => "plain",
            Manner::Named(name) => name,
            Manner::Rule(_) => "rule",
        };
        let size = BYTE_CLASSES.iter().find(|(most, _)| touched_bytes <= *most).map_or("", |(_, name)| name);
        Self { kind: offer.choice.step.name(), details: [manner, operation(function, offer), size] }
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.details.join(" "))
    }
}

/// By kind and detail. The detail `all` stands for the whole kind.
pub struct Odds(HashMap<(&'static str, &'static str), f64>);

impl Odds {
    /// Takes the column whose name is most like the architecture's, or else the first, which is the mean.
    pub fn new(architecture: &str) -> Self {
        let table: &'static str =
            std::env::var("ODDS").map_or(TABLE, |path| std::fs::read_to_string(path).unwrap().leak());
        let mut rows = table
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(|line| line.split('\t').collect::<Vec<_>>());
        let likeness =
            |name: &str| name.bytes().zip(architecture.bytes()).take_while(|(a, b)| a == b).count();
        let columns = rows.next().unwrap_or_default().into_iter().map(likeness).enumerate().skip(2);
        let closest = columns
            .filter(|&(_, likeness)| likeness >= MIN_COMMON_PREFIX)
            .max_by_key(|&(_, likeness)| likeness);
        let column = closest.map_or(2, |(column, _)| column);
        Self(rows.filter_map(|row| Some(((row[0], row[1]), row[column].parse().ok()?))).collect())
    }

    /// Takes the details to be independent.
    pub fn of(&self, Features { kind, details }: Features) -> f64 {
        let all = self.0.get(&(kind, "all")).copied().unwrap_or(UNKNOWN_ODDS);
        details
            .iter()
            .filter_map(|&detail| self.0.get(&(kind, detail)))
            .fold(all, |odds, each| odds * each / all)
    }

    pub fn of_detail(&self, kind: &'static str, detail: &'static str) -> f64 {
        self.0.get(&(kind, detail)).copied().unwrap_or(UNKNOWN_ODDS)
    }
}
