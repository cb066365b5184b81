//! Turns a pair's constants into names: formulas for those of the result, and guards that they all meet.

use super::draft::{Condition, Draft};
use crate::ir::Int;

/// The guards grow with the square of this.
const MAX_SYMBOLS: usize = 4;

type Formula = (String, Int);

/// Drafts with every guard that the constants meet, simplest formulas first.
pub fn symbolic_drafts<'p>(literal: &Draft<'p>) -> Vec<Draft<'p>> {
    let (pair, mut draft) = (literal.pair, literal.clone());
    let is_plain = |int: &Int| int.is_zero() || int.is_one() || int.is_ones();
    let constants = (0..pair.nodes.node_count())
        .filter_map(|node| Some((node, pair.int(node).filter(|int| !is_plain(int))?)));
    let (matched, computed): (Vec<_>, Vec<_>) = constants.partition(|&(node, _)| node < pair.pattern_nodes);
    if !(1..=MAX_SYMBOLS).contains(&matched.len()) {
        return Vec::new();
    }
    let mut symbols = Vec::new();
    for (&(node, int), name) in matched.iter().zip('C'..) {
        draft.symbols[node] = Some(name.into());
        symbols.push((name.to_string(), int.clone()));
    }
    draft.guards.extend(guards(literal, &symbols).into_iter().map(Condition::Written));
    let choices: Vec<Vec<String>> = computed.iter().map(|(_, int)| formulas(&symbols, int)).collect();
    let with_choice = |choice: usize| {
        let mut draft = draft.clone();
        for (&(node, _), formulas) in computed.iter().zip(&choices) {
            draft.symbols[node] = formulas.get(choice).or(formulas.first()).cloned();
        }
        draft
    };
    (0..choices.iter().map(Vec::len).max().unwrap_or(1)).map(with_choice).collect()
}

fn formulas(symbols: &[Formula], wanted: &Int) -> Vec<String> {
    let (width, mut atoms) = (wanted.width(), Vec::new());
    for (name, int) in symbols {
        if int.width() == width {
            atoms.push((name.clone(), int.clone()));
        } else {
            atoms.push((format!("(zcast {name})"), int.resize(width)));
            atoms.extend((int.width() < width).then(|| (format!("(scast {name})"), int.sext(width))));
        }
    }
    let (one, mut all) = (Int::new(width, 1), atoms.clone());
    for (name, int) in &atoms {
        let (amount, zeros) =
            (int.saturating_u32().min(width - 1), Int::new(width, int.trailing_zeros().into()));
        let unary = [
            ("not", int.not()),
            ("neg", int.neg()),
            ("inc", int.add(&one)),
            ("dec", int.sub(&one)),
            ("cttz", zeros),
            ("shl 1", one.shl(amount)),
            ("low-bits", one.shl(amount).sub(&one)),
        ];
        all.extend(unary.map(|(op, value)| (format!("({op} {name})"), value)));
    }
    for ((left, a), (right, b)) in atoms.iter().flat_map(|left| atoms.iter().map(move |right| (left, right)))
    {
        let amount = b.saturating_u32().min(width - 1);
        let mut binary = vec![("sub", a.sub(b)), ("shl", a.shl(amount)), ("lshr", a.lshr(amount))];
        binary.extend((!b.is_zero()).then(|| ("udiv", a.udiv(b))));
        if left <= right {
            binary.extend([
                ("add", a.add(b)),
                ("xor", a.xor(b)),
                ("and", a.and(b)),
                ("or", a.or(b)),
                ("mul", a.mul(b)),
            ]);
        }
        for (op, value) in binary {
            all.push((format!("(dec ({op} {left} {right}))"), value.sub(&one)));
            all.push((format!("({op} {left} {right})"), value));
        }
    }
    let mut found: Vec<String> =
        all.into_iter().filter(|(_, int)| int == wanted).map(|(text, _)| text).collect();
    found.sort_by_key(|text| text.matches('(').count());
    found
}

/// Weakest first, since the last are dropped first.
fn guards(draft: &Draft, symbols: &[Formula]) -> Vec<String> {
    let (pair, mut guards) = (draft.pair, Vec::new());
    let mut offer = |holds: bool, guard: String| guards.extend(holds.then_some(guard));
    for (name, a) in symbols {
        offer(true, format!("(nonzero? {name})"));
        offer(true, format!("({} {name})", if a.is_negative() { "negative?" } else { "nonnegative?" }));
    }
    for ((left, a), (right, b)) in
        symbols.iter().flat_map(|left| symbols.iter().map(move |right| (left, right)))
    {
        if a.width() == b.width() && left != right {
            offer(a.unsigned_cmp(b).is_lt(), format!("(ult {left} {right})"));
            offer(left < right && a.and(b).is_zero(), format!("(disjoint? {left} {right})"));
            offer(a.and(b) == *a, format!("(subset? {left} {right})"));
            offer(*a == b.add(&Int::new(a.width(), 1)), format!("(eq {left} (inc {right}))"));
            offer(*a == b.neg() && left < right, format!("(eq {left} (neg {right}))"));
            offer(*a == b.add(b), format!("(eq {left} (add {right} {right}))"));
        }
    }
    for (name, a) in symbols {
        let inputs = (0..pair.pattern_nodes).filter(|&node| pair.nodes[node].input().is_some());
        for node in inputs.filter(|&node| pair.nodes[node].ty().is_int()) {
            let (input, width) = (draft.name_of(node), pair.nodes[node].ty().width());
            if width < a.width() {
                offer(a.resize(width).resize(a.width()) == *a, format!("(fits-unsigned? {name} {input})"));
                offer(a.resize(width).sext(a.width()) == *a, format!("(fits-signed? {name} {input})"));
                offer(
                    *a == Int::ones(width).resize(a.width()),
                    format!("(eq {name} (zcast (as {input} -1)))"),
                );
            }
        }
        offer(a.count_ones() == 1, format!("(pow2? {name})"));
        offer(a.and(&a.add(&Int::new(a.width(), 1))).is_zero(), format!("(low-mask? {name})"));
    }
    guards
}
