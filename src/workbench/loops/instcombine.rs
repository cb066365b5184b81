//! Asks a real InstCombine which form of a loop it picks, and which rules it undoes.

use std::path::Path;
use std::{fmt, io};

use serde::Serialize;

use super::{Loop, Reader};
use crate::egraph::RuleIndex;
use crate::llvm::parse_functions;
use crate::workbench::explain::terms::Terms;
use crate::workbench::opt::{self, INSTCOMBINE, Outcome};
use crate::workbench::shape::{Detail, shapes};
use crate::workbench::witness::{Probe, witnesses};

/// Instances of each rule that InstCombine is shown.
const WITNESSES: usize = 3;

/// A rule whose result InstCombine turns back into what the rule matches. As a fold in InstCombine, it would loop.
#[derive(Serialize)]
pub struct Undone {
    pub rule: String,
    /// The rule's result, and what InstCombine makes of it.
    pub forms: [String; 2],
    pub witness: String,
}

/// One for each name among the rules with these numbers.
pub fn undone(opt: &Path, index: &RuleIndex, rules: &[usize]) -> io::Result<Vec<Undone>> {
    let of_rule = |&rule: &usize| {
        witnesses(index.set.rule(rule)).take(WITNESSES).map(move |witness| (rule, witness.text))
    };
    let all: Vec<(usize, String)> = rules.iter().flat_map(of_rule).collect();
    let results =
        opt::run_on_pairs(opt, INSTCOMBINE, &all.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>())?;
    let undone = |((rule, witness), result): ((usize, String), Result<[_; 2], String>)| {
        let (written, [source, target]) = (parse_functions(&witness).ok()?.pop()?, result.ok()?);
        let [source_form, written_form, form] = shapes([&source, &written, &target], Detail::Exact);
        let is_back =
            form == source_form && form != written_form && Probe::of_function(index, &target).fired(rule);
        is_back.then(|| Undone {
            rule: index.set.rule(rule).name.clone(),
            forms: [written_form, form],
            witness,
        })
    };
    let mut found: Vec<Undone> = all.into_iter().zip(results).filter_map(undone).collect();
    found.dedup_by(|a, b| a.rule == b.rule);
    Ok(found)
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rule, forms: [result, back], .. } = self;
        write!(f, "{rule} loops with InstCombine, which turns {result} back into {back}")
    }
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Choice {
    /// `position` is that among the loop's forms, from zero, if it is one of them.
    Picks {
        form: String,
        position: Option<usize>,
    },
    DoesNotSettle,
    Fails {
        message: String,
    },
}

impl Choice {
    pub fn ask(opt: &Path, reader: &Reader, found: &Loop) -> io::Result<Self> {
        Ok(match opt::run(opt, INSTCOMBINE, &found.witness)? {
            Outcome::Printed(text) if text.contains("@src(") => {
                let form = reader.result(&text).map_or_else(
                    |plain| plain,
                    |visit| {
                        let terms = Terms::new(&visit);
                        terms.text(terms.root())
                    },
                );
                Self::Picks { position: found.forms.iter().position(|known| *known == form), form }
            }
            Outcome::Printed(_) => Self::Fails { message: "it printed no function named `src`".to_owned() },
            Outcome::Unsettled => Self::DoesNotSettle,
            Outcome::Failed(message) => Self::Fails { message },
        })
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Picks { form, position: Some(_) } => write!(f, "InstCombine picks {form}"),
            Self::Picks { form, position: None } => write!(f, "InstCombine picks another form, {form}"),
            Self::DoesNotSettle => f.write_str("InstCombine does not settle"),
            Self::Fails { message } => write!(f, "opt failed: {message}"),
        }
    }
}
