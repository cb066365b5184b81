//! Optimizes functions with synthesis, and keeps each rewrite that only synthesis found.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::{Findings, Gain};
use crate::egraph::Verdict;
use crate::egraph::plan::Plan;
use crate::egraph::region::Region;
use crate::hash::HashMap;
use crate::ir::{Expression, Function};
use crate::passes::synthesis::{Example, Synthesizer};
use crate::passes::{Engine, Fallback, Settings};
use crate::workbench::pair;

struct Collector {
    synthesis: Arc<dyn Fallback>,
    sites: Mutex<HashMap<(Region, Expression), u64>>,
}

impl Fallback for Collector {
    fn verdict(&self, region: &Region) -> Verdict {
        self.synthesis.verdict(region)
    }

    fn committed(&self, region: &Region, plan: &Plan) {
        let mut sites = self.sites.lock().unwrap_or_else(PoisonError::into_inner);
        *sites.entry((region.clone(), plan.form.clone())).or_default() += 1;
    }
}

pub fn collect(settings: Settings, synthesizer: &Arc<Synthesizer>, functions: Vec<Function>) -> Findings {
    let synthesis = synthesizer.clone().fallback(settings.cost.clone());
    let collector = Arc::new(Collector { synthesis, sites: Mutex::default() });
    let engine = Engine::new(Settings { fallback: Some(collector.clone()), ..settings });
    functions.into_par_iter().with_max_len(1).for_each(|mut function| _ = engine.optimize(&mut function));

    let sites = std::mem::take(&mut *collector.sites.lock().unwrap_or_else(PoisonError::into_inner));
    let shrink = |((region, program), sites): ((Region, Expression), u64)| {
        let example = Example { region, program };
        let gain = Gain { instructions: u64::from(example.saving()) * sites, sites };
        (gain.instructions > 0).then(|| (synthesizer.shrink(example).map(|small| pair::module(&small)), gain))
    };
    let mut findings = Findings::default();
    for (text, gain) in sites.into_par_iter().filter_map(shrink).collect::<Vec<_>>() {
        *text.map_or(&mut findings.unpaired, |text| findings.pairs.entry(text).or_default()) += gain;
    }
    findings.warnings.extend(synthesizer.take_warnings());
    findings
}
