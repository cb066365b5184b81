//! `verify` must not prove a change to anything that it does not model.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::verify::verify;

const TEMPLATE: &str = include_str!("unmodelled.template");
const ROUNDS_PER_THING: u64 = 3;
/// Equal values. With the second, the prover has work to do beyond seeing that nothing changed.
const HARMLESS: [&str; 2] = ["add i8 %x, 0", "or i8 %x, %x"];

/// One thing in the template, and the text that follows it.
struct Thing {
    forms: Vec<&'static str>,
    /// If so, the first form is the empty one, and a change to that is right.
    is_promise: bool,
    rest: &'static str,
}

fn things() -> Vec<Thing> {
    let thing = |part: &'static str| {
        let (list, rest) = part.split_once('»').unwrap();
        let promises = list.strip_prefix('?');
        let forms = promises.map(|_| "").into_iter().chain(promises.unwrap_or(list).split('|')).collect();
        Thing { forms, is_promise: promises.is_some(), rest }
    };
    TEMPLATE.split('«').skip(1).map(thing).collect()
}

fn module(things: &[Thing], picks: &[usize], harmless: &str) -> String {
    let parts = things.iter().zip(picks).flat_map(|(thing, &pick)| [thing.forms[pick], thing.rest]);
    TEMPLATE.split('«').take(1).chain(parts).collect::<String>().replace("HARMLESS", harmless)
}

/// The report on `@f`, if the two are not proved.
fn objection(things: &[Thing], picks: [&[usize]; 2], harmless: &str) -> Option<String> {
    let [before, after] = [module(things, picks[0], HARMLESS[0]), module(things, picks[1], harmless)];
    let result = verify(&before, &after, &["--function", "f"]);
    assert!(matches!(result.status, Some(0 | 1 | 3)), "{}", result.err);
    (result.status != Some(0)).then_some(result.out)
}

#[test]
fn a_change_of_one_thing_is_proved_only_if_it_drops_a_promise() {
    let things = things();
    for seed in 0..ROUNDS_PER_THING {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        for (index, thing) in things.iter().enumerate() {
            let before: Vec<usize> =
                things.iter().map(|each| random.random_range(0..each.forms.len())).collect();
            let (mut after, count) = (before.clone(), thing.forms.len());
            after[index] = (before[index] + random.random_range(1..count)) % count;
            let objection = objection(&things, [&before, &after], HARMLESS[random.random_range(0..2)]);
            assert_eq!(
                objection.is_none(),
                thing.is_promise && after[index] == 0,
                "seed {seed}: `{}` to `{}` before `{}`: {objection:?}",
                thing.forms[before[index]],
                thing.forms[after[index]],
                thing.rest
            );
        }
    }
}

#[test]
fn the_same_forms_on_both_sides_are_proved() {
    let (things, mut random) = (things(), ChaCha8Rng::seed_from_u64(0));
    for harmless in HARMLESS.into_iter().cycle().take(20) {
        let picks: Vec<usize> = things.iter().map(|each| random.random_range(0..each.forms.len())).collect();
        assert_eq!(objection(&things, [&picks; 2], harmless), None);
    }
}
