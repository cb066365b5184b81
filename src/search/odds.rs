//! Which choices to try first.
//!
//! `odds.tsv` says what one try of each kind of choice has saved on average, in thousandths of a byte, on each
//! architecture. Its other rows are factors, one for each detail that a choice may have. `scripts/learn-odds`
//! fits them to the logs of real builds.

use std::fmt;

use crate::hash::HashMap;
use crate::ir::{Cfg, Function, Op, Role, ValueId};
use crate::llvm::backend::Footprint;
use crate::passes::{Manner, Offer};

const TABLE: &str = include_str!("odds.tsv");
/// For a kind that the table lacks.
const UNKNOWN_ODDS: f64 = 50.0;
/// Shorter, and the names of two architectures may begin alike by chance.
const MIN_COMMON_PREFIX: usize = 3;

/// What a detail is about, in the order of `Features::details`.
const ASPECTS: [&str; 9] =
    ["manner", "subject", "user", "operand", "uses", "loops", "zones", "bytes", "moves"];

/// What a choice has in common with choices in other programs.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    kind: &'static str,
    details: [&'static str; ASPECTS.len()],
}

fn operation(function: &Function, id: ValueId) -> &'static str {
    let value = &function[id];
    let is_constant = |&operand: &ValueId| function[operand].op == Op::Constant;
    match (value.op, value.attributes.role) {
        (_, Role::Load) => "load",
        (_, Role::Store) => "store",
        (_, Role::Call | Role::Fill | Role::Copy | Role::Compare) => "call",
        (Op::Float(..), _) | (_, Role::Arithmetic | Role::CommutativeArithmetic) => "float",
        (Op::Icmp(pred), _) if pred.is_equality() => "equality",
        (Op::Icmp(_), _) => "relation",
        (Op::Add, _) if value.operands().iter().any(is_constant) => "offset",
        (Op::Add | Op::Sub, _) => "sum",
        (Op::And | Op::Or | Op::Xor, _) => "logic",
        (Op::Shl | Op::LShr | Op::AShr, _) => "shift",
        (Op::Gep, _) if value.operands()[1..].iter().all(is_constant) => "field",
        (Op::Gep, _) => "element",
        (Op::Phi, _) => "phi",
        (Op::Select, _) => "select",
        (Op::Constant, _) => "constant",
        (Op::Argument, _) => "argument",
        (Op::Branch, _) if value.operands().is_empty() => "jump",
        (Op::Branch | Op::Switch, _) => "branch",
        (op, _) if op.is_cast() => "cast",
        _ => "other",
    }
}

/// The greatest of some round numbers that `count` reaches.
fn class(count: usize, greatest: usize) -> &'static str {
    const CLASSES: [(usize, &str); 9] =
        [(32, "32"), (16, "16"), (10, "10"), (6, "6"), (4, "4"), (3, "3"), (2, "2"), (1, "1"), (0, "0")];
    CLASSES.iter().find(|(least, _)| count.min(greatest) >= *least).map_or("0", |(_, name)| name)
}

impl Features {
    /// `touched` is the machine code that the offer is likely to change, and lies in `zones` zones.
    pub fn new(function: &Function, cfg: &Cfg, offer: &Offer, touched: Footprint, zones: usize) -> Self {
        let (id, subject) = (offer.choice.subject, &function[offer.choice.subject]);
        let name = |id: Option<ValueId>| id.map_or("none", |id| operation(function, id));
        let details = [
            match offer.manner {
                Manner::Plain => "plain",
                Manner::Named(name) => name,
                Manner::Rule(_) => "rule",
            },
            operation(function, id),
            name(function.users(id).next()),
            name(subject.operands().first().copied()),
            class(subject.use_count() as usize, 4),
            class(subject.block().map_or(0, |block| cfg.loop_depth(block) as usize), 2),
            class(zones, 6),
            class(touched.bytes.max(0) as usize & !1, 32),
            class(touched.moves.max(0) as usize, 4),
        ];
        Self { kind: offer.choice.step.name(), details }
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        ASPECTS.iter().zip(self.details).try_for_each(|(aspect, detail)| write!(f, " {aspect}={detail}"))
    }
}

/// By kind, aspect and detail. The kind's own row has neither.
pub struct Odds(HashMap<[&'static str; 3], f64>);

impl Odds {
    /// Takes the column whose name is most like the architecture's, or else the first, which is the mean.
    pub fn new(architecture: &str) -> Self {
        log::trace!("architecture {architecture}");
        let mut rows = TABLE.lines().filter(|line| !line.starts_with('#'));
        let likeness =
            |name: &str| name.bytes().zip(architecture.bytes()).take_while(|(a, b)| a == b).count();
        let columns = rows.next().unwrap_or_default().split('\t').skip(2).map(likeness).enumerate();
        let closest = columns
            .filter(|&(_, likeness)| likeness >= MIN_COMMON_PREFIX)
            .max_by_key(|&(_, likeness)| likeness);
        let entry = |row: &'static str| {
            let mut fields = row.split('\t');
            let (kind, (aspect, detail)) =
                (fields.next()?, fields.next()?.split_once('=').unwrap_or_default());
            Some(([kind, aspect, detail], fields.nth(closest.map_or(0, |(column, _)| column))?.parse().ok()?))
        };
        Self(rows.filter_map(entry).collect())
    }

    pub fn of(&self, Features { kind, details }: Features) -> f64 {
        let factors =
            ASPECTS.iter().zip(details).filter_map(|(&aspect, detail)| self.0.get(&[kind, aspect, detail]));
        self.0.get(&[kind, "", ""]).copied().unwrap_or(UNKNOWN_ODDS) * factors.product::<f64>()
    }

    /// How much likelier than its kind a manner is to pay.
    pub fn of_manner(&self, kind: &'static str, manner: &'static str) -> f64 {
        self.0.get(&[kind, ASPECTS[0], manner]).copied().unwrap_or(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_architecture_gets_the_column_of_its_nearest_relative_or_else_the_mean() {
        let column = |architecture| Odds::new(architecture).0;
        assert_eq!(column("thumbv7em"), column("thumbv7m"));
        assert_eq!(column("riscv64"), column("riscv32"));
        assert_ne!(column("thumbv7m"), column("thumbv6m"));
        assert_eq!(column("msp430"), column("mean"));
        assert_eq!(column("mean").len(), TABLE.lines().count() - 2);
    }
}
