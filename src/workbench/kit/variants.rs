//! The instances of a rule that a reviewer asks to see tested. The prover says of each whether the fold is right.

use crate::ir::{Flags, Op};
use crate::rules::{Guard, Kind, Rule, Term};
use crate::verify::{Solver, SolverMissing, Verdict};
use crate::workbench::pair::verdict;
use crate::workbench::witness::{
    Instance, Style, breakable_guards, instances, with_changed_term, without_each_flag,
};

/// Instances that are tried for each variant, until the prover gives the verdict that the variant is for.
const ATTEMPTS: usize = 12;
/// Of the commuted variants, and of those with another use.
const MAX_OF_A_KIND: usize = 4;
const LANES: u32 = 2;

pub struct Variant {
    /// Fit for the end of a function's name.
    pub name: String,
    pub purpose: String,
    /// Proved if so, and refuted if not.
    pub may_fold: bool,
    /// A module with `@src` and `@tgt`.
    pub pair: String,
}

struct Gatherer<'s> {
    solver: &'s Solver,
    variants: Vec<Variant>,
    left_out: Vec<String>,
}

impl Gatherer<'_> {
    /// Adds the first of `pairs` that is decided, and as `wanted` if that is given. Returns its position.
    fn add(
        &mut self,
        name: String,
        purpose: String,
        wanted: Option<bool>,
        pairs: impl IntoIterator<Item = String>,
    ) -> Result<Option<usize>, SolverMissing> {
        for (position, pair) in pairs.into_iter().take(ATTEMPTS).enumerate() {
            let may_fold = match verdict(&pair, self.solver)? {
                Verdict::Undecided(_) => continue,
                decided => decided == Verdict::Proved,
            };
            if wanted.is_none_or(|wanted| wanted == may_fold) {
                if self.variants.iter().all(|known| known.pair != pair) {
                    self.variants.push(Variant { name, purpose, may_fold, pair });
                }
                return Ok(Some(position));
            }
        }
        let verdict = match wanted {
            Some(true) => "proved",
            Some(false) => "refuted",
            None => "decided",
        };
        self.left_out.push(format!("{purpose}: the prover {verdict} no instance"));
        Ok(None)
    }
}

/// The operations of a pattern that stand outside any phi, parents first.
fn operations<'r>(instance: &Instance, term: &'r Term) -> Vec<&'r Term> {
    let is_operation =
        matches!(term.kind, Kind::Apply(..) | Kind::InRange | Kind::HasBits { .. } | Kind::Phi)
            && !instance.is_fixed(term);
    let below = term
        .operands
        .iter()
        .filter(|_| term.kind != Kind::Phi)
        .flat_map(|operand| operations(instance, operand));
    is_operation.then_some(term).into_iter().chain(below).collect()
}

fn commute(term: &mut Term) {
    if let Kind::Apply(Op::Icmp(pred), flags) = term.kind {
        term.kind = Kind::Apply(Op::Icmp(pred.swapped()), flags);
    }
    term.operands.swap(0, 1);
}

/// The vector pair with poison in the second lane of one constant of `@src`, for each in turn.
fn with_poison_lane(pair: &str) -> Vec<String> {
    let splats = pair[..pair.find("@tgt(").unwrap_or(0)].match_indices("splat (");
    let poisoned = |(start, opening): (usize, &str)| {
        let (lane, rest) = pair[start + opening.len()..].split_once(')')?;
        Some(format!("{}<{lane}, {} poison>{rest}", &pair[..start], lane.split(' ').next()?))
    };
    splats.filter_map(poisoned).collect()
}

/// The variants, and a sentence for each that is left out.
pub fn variants(rule: &Rule, solver: &Solver) -> Result<(Vec<Variant>, Vec<String>), SolverMissing> {
    let (mut all, plain) =
        (Gatherer { solver, variants: Vec::new(), left_out: Vec::new() }, Style::default());
    let texts = |rule, broken| instances(rule, broken).map(move |instance| instance.witness(plain).text);
    let basic = all.add("basic".into(), "The fold".into(), Some(true), texts(rule, None))?;
    let Some(instance) = basic.and_then(|position| instances(rule, None).nth(position)) else {
        return Ok((all.variants, all.left_out));
    };
    let written_as = |changed: &Rule| instance.of_rule(changed).witness(plain).text;
    let operations = operations(&instance, &rule.pattern);
    let name_of = |term: &Term| {
        if let Some(op) = term.op() { format!("the `{op}`") } else { "an operand".to_owned() }
    };

    let commutes = |term: &&&Term| {
        matches!(term.kind, Kind::Apply(op, _) if op.is_commutative() || matches!(op, Op::Icmp(_)))
            && !term.operands.iter().any(|each| instance.is_fixed(each))
    };
    for (number, term) in (1..=MAX_OF_A_KIND).zip(operations.iter().filter(commutes)) {
        let pair = written_as(&with_changed_term(rule, term, commute));
        all.add(format!("commuted{number}"), format!("With {} commuted", name_of(term)), Some(true), [pair])?;
    }
    for (number, &term) in (1..=MAX_OF_A_KIND).zip(operations.iter().skip(1)) {
        let pair = instance.witness(Style { extra_use: Some(term), ..plain }).text;
        all.add(
            format!("multi_use{number}"),
            format!("With another use of {}", name_of(term)),
            Some(true),
            [pair],
        )?;
    }

    let is_assumed = |guard: &Guard| guard.terms().any(|term| !instance.is_fixed(term));
    if rule.is_crossing() {
        all.left_out.push("With other vectors: the rule itself says which types have lanes".to_owned());
    } else if rule.guards.iter().any(is_assumed) {
        all.left_out.push("With vectors: a guard needs an assume, which cannot hold a vector".to_owned());
    } else {
        let vector = instance.witness(Style { lanes: LANES, ..plain }).text;
        for (number, pair) in (1..=MAX_OF_A_KIND).zip(with_poison_lane(&vector)) {
            all.add(format!("poison_lane{number}"), "With a poison lane in a constant".into(), None, [pair])?;
        }
        all.add("vector".into(), "With vectors".into(), Some(true), [vector])?;
    }
    let flagged = operations.iter().rev().fold(rule.clone(), |flagged, term| match term.kind {
        Kind::Apply(op, _) => {
            let current =
                flagged.pattern.walk().zip(rule.pattern.walk()).find(|(_, old)| std::ptr::eq(*old, *term));
            let add_flags =
                |term: &mut Term| term.kind = Kind::Apply(op, op.allowed_flags() - Flags::ANNOTATED);
            current.map_or_else(
                || flagged.clone(),
                |(current, _)| with_changed_term(&flagged, current, add_flags),
            )
        }
        _ => flagged,
    });
    all.add(
        "flags".into(),
        "With every flag, to show which the result keeps".into(),
        Some(true),
        [written_as(&flagged)],
    )?;

    for guard in breakable_guards(rule)
        .into_iter()
        .filter(|&guard| !matches!(rule.guards[guard], Guard::MayResize(..)))
    {
        all.add(
            format!("negative_guard{}", guard + 1),
            format!("Without the guard {}", rule.guard_texts[guard]),
            Some(false),
            texts(rule, Some(guard)),
        )?;
    }
    let weakened = without_each_flag(rule);
    for (number, (flag, weaker)) in (1..).zip(&weakened) {
        let pairs = [written_as(weaker)].into_iter().chain(texts(weaker, None));
        all.add(format!("negative_flag{number}"), format!("Without {flag}"), Some(false), pairs)?;
    }
    Ok((all.variants, all.left_out))
}

/// The pair with arguments for the constants and assumes for the guards, and the prover's verdict on it.
pub fn general_proof(rule: &Rule, solver: &Solver) -> Result<Option<(String, Verdict)>, SolverMissing> {
    let Some(instance) = instances(rule, None).next().map(Instance::symbolic) else { return Ok(None) };
    let attempt = |is_all_noundef: bool| {
        let pair = instance.witness(Style { is_all_noundef, ..Style::default() }).text;
        verdict(&pair, solver).map(|verdict| (pair, verdict))
    };
    Ok(Some(match attempt(false)? {
        proved @ (_, Verdict::Proved) => proved,
        _ => attempt(true)?,
    }))
}
