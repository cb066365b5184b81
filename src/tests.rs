//! Feeds damaged input to each parser of our own. It must refuse it with a message, or else work.
//!
//! `EQOPT_PARSER_ROUNDS` sets the number of rounds, for a long run.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use regex::Regex;

use crate::api::Weights;
use crate::api::plugin_options;
use crate::llvm::{input, parse_functions};
use crate::passes::{Engine, Settings};
use crate::rules::RuleSet;
use crate::verify::logic::{Terms, model_request, parse_model};
use crate::workbench::compare::{self, Comparison};
use crate::workbench::mine::{FORMAT_VERSION, Findings};
use crate::workbench::shards::{self, Survey};
use crate::workbench::witness::witnesses;

const ROUNDS: u64 = 1500;

const AWKWARD: [&str; 16] = [
    "(",
    ")",
    "\"",
    "\0",
    "\u{feff}",
    "é",
    "\r",
    ";",
    "-1",
    "0",
    "18446744073709551615",
    "i1024",
    "x*",
    "[]",
    "null",
    "#x",
];
const OPTIONS: &str = "effort=max;rules=a b.rules;disable=phis;jobs=2;rewrite-limit=7;cost=size;verify";
const WEIGHTS: &str = r#"{"version": 1, "weights": {"mul": 3, "icmp": 0, "uadd.overflow": 65535}}"#;
const SURVEY: &str = r#"{"version": 1, "job": ["a", "b"], "shard": [1, 1], "failures": [], "findings":
    {"pairs": {"x": {"instructions": 2, "sites": 1}}, "unpaired": {"instructions": 0, "sites": 0}, "warnings": []}}"#;
const RUN: &str = r#"{"size": {"cost": 5, "instructions": 5}, "code_bytes": 9, "microseconds": 1, "nodes": 3,
    "limits_hit": {"nodes": 1}, "rules": {}}"#;
const MODULE: &str = "; clang version 21.1\ndefine i8 @f(i8 %x) #0 !dbg !3 {\n  #dbg_value(i8 %x, !4)\n  ret i8 %x, !dbg !5\n}";

fn comparison() -> String {
    let change = r#"{"function": "f", "configuration": 1, "baseline_cost": 3, "cost": 2, "diff": "-a\n+b"}"#;
    format!(
        r#"{{"version": 1, "job": {{"configurations": [["a", ""], ["b", ""]], "code_size": true, "per_rule": true,
        "corpus": "0"}}, "shard": [1, 1], "totals": [], "failures": [], "files": [{{"file": "in.ll", "warnings": [],
        "input": {{"cost": 6, "instructions": 6}}, "runs": [{RUN}, {RUN}], "changes": [{change}]}}]}}"#
    )
}

/// Up to three edits of whole words and signs, which get further into a parser than edits of bytes.
fn damage(random: &mut ChaCha8Rng, text: &str, donor: &str) -> String {
    static PIECES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w.*?-]+|\S|\s+").unwrap());
    let split = |text| PIECES.find_iter(text).map(|found| found.as_str()).collect::<Vec<&str>>();
    let (mut words, others) = (split(text), split(donor));
    for _ in 0..random.random_range(0..=3) {
        let at = random.random_range(..words.len());
        match random.random_range(0..8) {
            0 => words[at] = "",
            1 => words.truncate(at + 1),
            2 => words[at] = AWKWARD.choose(random).unwrap(),
            3 => words.insert(at, AWKWARD.choose(random).unwrap()),
            _ if !words[at].starts_with(char::is_alphanumeric) => words.swap(at, at / 2),
            _ => words[at] = others.choose(random).unwrap(),
        }
    }
    words.concat()
}

/// Runs a rule that loads on an instance of its own pattern.
fn try_rules(text: &str) -> Result<(), String> {
    let set = RuleSet::parse("my.rules", text).map_err(|error| error.to_string())?;
    let witness = set.rules().first().and_then(|rule| witnesses(rule).next());
    let engine = Engine::new(Settings { rules: Arc::new(set), ..Settings::default() });
    for mut function in witness.and_then(|witness| parse_functions(&witness.text).ok()).unwrap_or_default() {
        engine.optimize(&mut function);
    }
    Ok(())
}

fn try_comparison(text: &str) -> Result<(), String> {
    let merged = Comparison::merge(vec![Comparison::from_json(text.as_bytes())?])?;
    assert!(!compare::summary(&merged, true).is_empty() && !compare::html(&merged).is_empty());
    let rows: Result<Vec<_>, _> =
        csv::Reader::from_reader(&compare::csv(&merged)[..]).into_records().collect();
    assert!(rows.is_ok(), "{rows:?}");
    Ok(())
}

/// Only what is done to the text around LLVM's parser, which damaged text can crash.
fn try_module(text: &str) -> Result<(), String> {
    let wide: Vec<u8> = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &wide, &wide[wide.len().min(1)..]] {
        let message = input::explain("in.ll: bad", bytes, "in.ll");
        assert!(message.starts_with("in.ll: "), "{message}");
    }
    let narrow = input::prepare(text.as_bytes())?;
    let lines = |bytes: &[u8]| bytes.split(|&byte| byte == b'\n').count();
    assert_eq!(lines(&input::without_debug_records(&narrow)), lines(&narrow));
    input::prepare(&wide).map(drop)
}

fn try_model(text: &str) -> Result<(), String> {
    let mut terms = Terms::default();
    let variables = [terms.variable(3), terms.variable(200)];
    parse_model(&terms, &variables, text).map(drop).ok_or("no model".into())
}

#[test]
fn damaged_input_is_refused_with_a_message_or_works() {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("rules").read_dir().unwrap();
    let mut texts: Vec<String> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    texts.sort();
    let forms: Vec<String> =
        texts.iter().flat_map(|text| text.split("\n(").skip(1)).map(|form| format!("({form}")).collect();
    let mut terms = Terms::default();
    let request = model_request(&[terms.variable(3), terms.variable(200)]);
    let names: Vec<&str> = request.split([' ', '(', ')', '\n']).filter(|word| !word.is_empty()).collect();

    type Parser = fn(&str) -> Result<(), String>;
    let parsers: [(Vec<String>, Parser); 7] = [
        (forms, try_rules),
        (vec![OPTIONS.into()], |text| plugin_options::parse(text).map(drop)),
        (vec![WEIGHTS.into()], |text| Weights::from_json(text.as_bytes()).map(drop)),
        (vec![SURVEY.into()], |text| {
            Survey::<Findings>::merge(vec![shards::from_json(text.as_bytes(), "mine", FORMAT_VERSION)?])
                .map(drop)
        }),
        (vec![comparison()], try_comparison),
        (vec![MODULE.into()], try_module),
        (vec![format!("(({} #b101) ({} #xff))", names[1], names[2])], try_model),
    ];
    let rounds = std::env::var("EQOPT_PARSER_ROUNDS").map_or(ROUNDS, |text| text.parse().unwrap());
    let (mut outcomes, mut faults) = ([[0u64; 2]; 7], 0);
    for seed in 0..rounds {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        // The rule parser is the largest, and gets half of the rounds.
        let chosen = if seed % 2 == 0 { 0 } else { random.random_range(1..parsers.len()) };
        let (samples, parse) = &parsers[chosen];
        let [text, donor] = [(); 2].map(|()| samples.choose(&mut random).unwrap());
        let text = damage(&mut random, text, donor);
        let is_located =
            |message: &str| !message.is_empty() && (chosen != 0 || message.starts_with("my.rules:"));
        match std::panic::catch_unwind(|| parse(&text)) {
            Ok(Ok(())) => outcomes[chosen][1] += 1,
            Ok(Err(message)) if is_located(&message) => outcomes[chosen][0] += 1,
            // A long run goes on, to show every fault at once.
            outcome => {
                eprintln!("seed {seed}: {text:?}: {outcome:?}");
                faults += 1;
            }
        }
    }
    assert_eq!(faults, 0);
    assert!(
        outcomes.iter().flatten().all(|&count| count > 0),
        "each must refuse some and accept some: {outcomes:?}"
    );
}
