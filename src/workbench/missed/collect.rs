//! Optimizes a module's functions, and turns each gain into a proved pair.

use std::time::Duration;

use rayon::prelude::*;

use super::{Gains, Place, Sites, excerpt};
use crate::egraph::lower::{Lowered, Site};
use crate::egraph::region::Region;
use crate::egraph::{Outcome, Verdict, Watcher};
use crate::hash::HashMap;
use crate::ir::{Expression, Flags, Function, Location, Node, Op, ValueId};
use crate::llvm::{Definition, Functions};
use crate::passes::synthesis::{Example, Synthesizer};
use crate::passes::{Engine, Onlookers, RegionWatcher, Settings, Step};
use crate::verify::{self, Solver};
use crate::workbench::pair;

const SOLVER_TIME_LIMIT: Duration = Duration::from_secs(2);

/// With the result that the region's search gave, or `None` for an excerpt around a step's edit.
type Gain = (Region, Option<Expression>);

#[derive(Default)]
struct Collector {
    searched: Option<(Region, Location)>,
    gains: Vec<(Option<Gain>, Location)>,
}

/// That of the value, or else of an operand, since a hoisted or merged instruction has none.
fn location(function: &Function, id: ValueId) -> Location {
    let mut locations = [id]
        .into_iter()
        .chain(function[id].operands().iter().copied())
        .map(|each| function[each].notes().location);
    locations.find(|location| matches!(location, Location::Of(_))).unwrap_or_default()
}

impl Watcher for Collector {}

impl RegionWatcher for Collector {
    fn lowered(&mut self, function: &Function, site: Site, lowered: &Lowered) {
        self.searched = Some((lowered.region.clone(), location(function, site.root)));
    }

    fn finished(&mut self, outcome: &Outcome, committed: bool) {
        let (Some((region, location)), Verdict::Replace(plan), true) =
            (self.searched.take(), &outcome.verdict, committed)
        else {
            return;
        };
        // The result's flags are a matter for the patch, and would set apart pairs that are one fold.
        let program = plan.form.map(|node| {
            if let Node::Apply { flags, .. } = node {
                *flags = Flags::empty();
            }
        });
        let has_phi = program.nodes().any(|node| node.op() == Some(Op::Phi));
        let example = (!has_phi).then_some(Example { region, program });
        if example.as_ref().is_none_or(|example| example.saving() > 0) {
            self.gains.push((example.map(|example| (example.region, Some(example.program))), location));
        }
    }
}

fn gains_of(engine: &Engine, mut function: Function) -> Vec<(Option<Gain>, Location)> {
    let (mut collector, mut by_steps) = (Collector::default(), Vec::new());
    let mut before_edit = |function: &Function, step: Step, subject: ValueId| {
        if !matches!(step, Step::Region | Step::Uses | Step::Flags | Step::DeadCode) {
            by_steps.push((
                excerpt::around(function, subject).map(|region| (region, None)),
                location(function, subject),
            ));
        }
    };
    engine.optimize_watched(
        &mut function,
        Onlookers { edits: Some(&mut before_edit), regions: Some(&mut collector) },
    );
    collector.gains.into_iter().chain(by_steps).collect()
}

fn demangled(name: &str) -> String {
    let rust =
        rustc_demangle::try_demangle(name).ok().filter(|_| name.starts_with("_R") || name.contains("17h"));
    let cpp = || cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?.demangle().ok();
    rust.map(|rust| format!("{rust:#}")).or_else(cpp).unwrap_or_else(|| name.to_owned())
}

/// `settings` may or may not ask the synthesizer, which in any case cuts the gains down.
pub fn collect<'m>(
    settings: Settings,
    synthesizer: &Synthesizer,
    functions: &mut Functions<'m>,
    definitions: &[Definition<'m>],
) -> Gains {
    let (bodies, origins): (Vec<_>, Vec<_>) = definitions.iter().map(|&each| functions.read(each)).unzip();
    let (alone, engine) =
        (Engine::new(Settings { fallback: None, ..settings.clone() }), Engine::new(settings));
    let found: Vec<_> =
        bodies.into_par_iter().with_max_len(1).map(|function| gains_of(&engine, function)).collect();

    let (mut sites, mut gains) = (HashMap::<Gain, Sites>::default(), Gains::default());
    for ((definition, origin), found) in definitions.iter().zip(&origins).zip(found) {
        let function = demangled(&definition.name());
        for (gain, location) in found {
            let (file, line) =
                if let Location::Of(id) = location { origin.source_line(id) } else { None }.unzip();
            let place = Place {
                lacks_line: line.is_none(),
                file: file.unwrap_or_default(),
                line,
                function: function.clone(),
            };
            match gain {
                Some(gain) => *sites.entry(gain).or_default() += Sites { count: 1, places: vec![place] },
                None => gains.unpaired += 1,
            }
        }
    }
    let cut_down = |((region, program), sites): (Gain, Sites)| {
        let example = match program {
            Some(program) => Some(Example { region, program }),
            None => excerpt::optimized(&alone, region),
        };
        (example.and_then(|example| synthesizer.shrink(example)).map(|small| pair::module(&small)), sites)
    };
    for (text, sites) in sites.into_par_iter().map(cut_down).collect::<Vec<_>>() {
        match text {
            Some(text) => *gains.proved_pairs.entry(text).or_default() += sites,
            None => gains.unpaired += sites.count,
        }
    }
    let solver = Solver::new(SOLVER_TIME_LIMIT);
    let is_proved = |(text, _): &(String, Sites)| {
        pair::verdict(text, &solver).is_ok_and(|verdict| verdict == verify::Verdict::Proved)
    };
    let (proved, unproved): (_, Vec<(String, Sites)>) =
        std::mem::take(&mut gains.proved_pairs).into_par_iter().partition(is_proved);
    gains.proved_pairs = proved;
    gains.unpaired += unproved.iter().map(|(_, sites)| sites.count).sum::<u64>();
    gains.warnings.extend(synthesizer.take_warnings());
    gains
}
