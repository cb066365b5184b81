//! The widths and numbers of lanes at which a rule must hold before it is called proved.

use std::collections::BTreeSet;

use super::instance::fixed_widths;
use crate::ir::{FloatOp, Op};
use crate::rules::{Kind, Literal, Rule, Term};

pub const SMALL_WIDTHS: [u32; 5] = [1, 2, 3, 4, 5];
/// Those of real programs.
const USUAL_WIDTHS: [u32; 6] = [1, 8, 16, 32, 64, 128];
pub const ALL_WIDTHS: [u32; 11] = [1, 2, 3, 4, 5, 8, 16, 32, 64, 65, 128];
pub const MAX_WIDTH: u32 = 1024;

/// Up to this width even a hard rule must be proved: that of a byte, of a `half`, or of the `float` that a `half`
/// is converted to or from.
pub fn always_proved(rule: &Rule) -> u32 {
    let converts =
        |term: &Term| matches!(term.kind, Kind::Apply(Op::Float(FloatOp::Extend | FloatOp::Narrow, _), _));
    match rule.has_floats() {
        true if rule.pattern.walk().any(converts) => 32,
        true => 16,
        false => 8,
    }
}

pub fn required(rule: &Rule) -> Vec<u32> {
    let mut widths = pointed_to(rule);
    widths.extend(ALL_WIDTHS);
    widths.into_iter().collect()
}

/// Where a fault is likeliest, and would matter most.
pub fn preferred(rule: &Rule) -> Vec<u32> {
    pointed_to(rule).into_iter().chain(USUAL_WIDTHS).collect()
}

/// The widths at which one of the rule's numbers changes its meaning: where it just fits with or without a
/// sign, and where it counts bits, the widths around that count.
fn pointed_to(rule: &Rule) -> BTreeSet<u32> {
    let mut widths: BTreeSet<u32> =
        fixed_widths(rule).flat_map(|width| [width - 1, width, width + 1]).collect();
    for term in rule.terms() {
        if let Some(number) = number(term) {
            let digits = i128::BITS - if number < 0 { !number } else { number }.leading_zeros();
            widths.extend([digits, digits + 1]);
        }
        let counts = bit_counts(term).iter().flat_map(numbers_in_sum);
        for count in counts.filter_map(|count| u32::try_from(count.unsigned_abs()).ok()) {
            widths.extend([count.saturating_sub(1), count, count.saturating_add(1), count.saturating_add(2)]);
        }
    }
    widths.retain(|width| (1..=MAX_WIDTH).contains(width));
    widths
}

/// Up to four lanes, and around each number that the rule uses as a lane's or compares with one. Zero is a scalar.
pub fn lane_counts(rule: &Rule) -> Vec<u32> {
    const MAX_LANES: u32 = 64;
    let counts_lanes = |term: &Term| match term.kind {
        Kind::Variable(variable) => rule.is_mask(variable),
        kind => matches!(kind, Kind::LanesOf(_) | Kind::LaneNumbers),
    };
    let lane_numbers = rule.terms().flat_map(|term| match term.kind {
        Kind::Apply(Op::ExtractElement | Op::InsertElement | Op::Shuffle, _) => {
            &term.operands[term.operands.len() - 1..]
        }
        _ if term.operands.iter().any(counts_lanes) => &term.operands[..],
        _ => &[],
    });
    let numbers = lane_numbers.flat_map(numbers_in_sum).filter_map(|number| u32::try_from(number).ok());
    let around =
        numbers.flat_map(|number| [number, number.saturating_add(1)]).filter(|&count| count <= MAX_LANES);
    (0..=4).chain(around).collect::<BTreeSet<u32>>().into_iter().collect()
}

fn number(term: &Term) -> Option<i128> {
    match term.kind {
        Kind::Literal(Literal::Number(number)) => Some(number),
        _ => None,
    }
}

fn numbers_in_sum(term: &Term) -> Vec<i128> {
    match term.kind {
        Kind::Apply(Op::Add | Op::Sub, _) => term.operands.iter().flat_map(numbers_in_sum).collect(),
        _ => number(term).into_iter().collect(),
    }
}

/// The operands of `term` that are numbers of bits.
fn bit_counts(term: &Term) -> &[Term] {
    let counts_bits = |term: &Term| {
        matches!(
            term.kind,
            Kind::Literal(Literal::Width | Literal::Top)
                | Kind::WidthOf(_)
                | Kind::Apply(Op::Ctpop | Op::Ctlz | Op::Cttz, _)
        )
    };
    match term.kind {
        Kind::Apply(Op::Shl | Op::LShr | Op::AShr, _) => &term.operands[1..],
        Kind::Apply(Op::Fshl | Op::Fshr, _) => &term.operands[2..],
        _ if term.operands.iter().any(counts_bits) => &term.operands,
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::RuleSet;

    #[test]
    fn masks_amounts_bounds_and_fixed_types_point_to_widths() {
        for (rule, expected) in [
            ("(and x 0xffffff) x", &[24, 25][..]),
            ("(lshr x 200) 0", &[8, 9, 199, 200, 201, 202]),
            ("(add x x) x (if (eq (as x width) 48))", &[6, 7, 47, 48, 49, 50]),
            ("(trunc (as i24 x)) (trunc (add x x))", &[23, 24, 25]),
        ] {
            let set = RuleSet::parse("my.rules", &format!("(rule a {rule})")).unwrap();
            let mut widths = required(&set.rules()[0]);
            widths.retain(|width| !ALL_WIDTHS.contains(width) || expected.contains(width));
            assert_eq!(widths, expected, "{rule}");
        }
    }
}
