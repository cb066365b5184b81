//! A search that its caller drives one match at a time, and in which no rule merges anything.

use egg::Id;

use super::{Match, Saturation, Search, Verdict};
use crate::egraph::extract::Extraction;
use crate::egraph::graph::Graph;
use crate::egraph::plan::Planner;

pub struct Stepper<'a>(Saturation<'a>);

impl<'a> Stepper<'a> {
    pub fn new(search: Search<'a>) -> Self {
        let mut saturation = Saturation::new(search);
        saturation.load();
        saturation.settle();
        Self(saturation)
    }

    pub fn graph(&self) -> &Graph {
        &self.0.graph
    }

    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.0.graph
    }

    /// The class of each item.
    pub fn classes(&self) -> &[Id] {
        &self.0.classes
    }

    /// Brings the graph and its facts up to date, which matching and planning need.
    pub fn settle(&mut self) {
        self.0.settle();
    }

    /// The matches at `roots` whose guards hold. Patterns look into the `visible` classes.
    pub fn matches(&mut self, visible: &[Id], roots: &[Id]) -> Vec<Match> {
        self.0.find_matches(visible, roots, 0, |_| true)
    }

    /// Adds what a match offers, as a class of its own.
    pub fn result(&mut self, found: &Match) -> Option<Id> {
        self.0.instantiate(found)
    }

    /// Plans to replace the root by an equal class at any cost, if that lets no poison or undef out.
    /// `under` holds the varying classes below it, parents first.
    pub fn replace_root(&self, class: Id, under: &[Id]) -> Verdict {
        let Saturation { input: Search { region, model, .. }, graph, classes, .. } = &self.0;
        let extraction = Extraction::new(region, graph, classes, under, *model);
        extraction.best(class).map_or(Verdict::Keep, |form| {
            self.0.checked(Planner::plan(region, graph, classes, &extraction, form))
        })
    }
}
