//! The arbitrary values that undef and freeze yield.
//!
//! The new version is right if, whatever it chooses, the old one can choose so as to agree. So the
//! new version's choices are plain variables, and the old one's each get a list of likely answers.

use super::values::NodeId;
use crate::hash::HashMap;
use crate::ir::Int;
use crate::ir::semantics::{Algebra, Word};
use crate::verify::logic::{Choice, Term, Terms};

const MAX_SIMILAR_CHOICES: usize = 6;
const MAX_HINTS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Before,
    After,
}

pub const SIDES: [Side; 2] = [Side::Before, Side::After];

/// A place that uses a value. Places that correspond in the two versions have one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// Counts the opaque instructions and terminators that ran before.
    pub stretch: usize,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Operand(usize),
    /// Each of these is numbered among its kind in the stretch.
    Check(usize),
    Freeze(usize),
    Phi(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Occasion {
    pub site: Site,
    /// The undef that is read, or `None` for the value that a freeze gives poison.
    pub input: Option<NodeId>,
    /// How often this site has read that input before.
    pub repeat: usize,
    pub lane: usize,
}

struct Made {
    occasion: Occasion,
    /// The bits, and for a pointer the bounds of its object.
    variables: Vec<Term>,
    /// What the same parts are where nothing is undef or poison.
    ordinary: Vec<Term>,
}

#[derive(Default)]
pub struct Choices {
    /// Each freeze of the old version chooses as its counterpart does. Induction over a loop needs this,
    /// since a free choice could differ from one iteration to the next.
    pub pins_freezes: bool,
    pub has_freeze: bool,
    /// Values that the new version computes, which a choice of the old one may have to match.
    hints: Vec<Vec<Term>>,
    made: [Vec<Made>; 2],
    pinned: HashMap<(Occasion, u32, bool), Word<Terms>>,
    reads: HashMap<(Side, Site, NodeId), usize>,
}

fn parts(word: &Word<Terms>) -> Vec<Term> {
    [word.bits].into_iter().chain(word.object.iter().flat_map(|object| [object.start, object.end])).collect()
}

impl Choices {
    pub fn add_hints(&mut self, words: &[Word<Terms>]) {
        self.hints.extend(words.iter().map(parts));
    }

    /// How often the site has read the input before.
    pub fn count_read(&mut self, side: Side, site: Site, input: NodeId) -> usize {
        let count = self.reads.entry((side, site, input)).or_default();
        *count += 1;
        *count - 1
    }

    /// An arbitrary word in the place of `ordinary`.
    pub fn choose(
        &mut self,
        terms: &mut Terms,
        side: Side,
        occasion: Occasion,
        ordinary: &Word<Terms>,
    ) -> Word<Terms> {
        let (width, is_pointer) = (terms.width(&ordinary.bits), ordinary.object.is_some());
        if self.pins_freezes && matches!(occasion.site.role, Role::Freeze(_)) {
            let shared = self.pinned.entry((occasion, width, is_pointer));
            return shared.or_insert_with(|| terms.any_word(width, is_pointer, Term::FALSE)).clone();
        }
        let ordinary = parts(ordinary);
        let variables: Vec<Term> = ordinary.iter().map(|_| terms.variable(width)).collect();
        let object = is_pointer.then(|| terms.object(variables[1], variables[2]));
        let word = Word { bits: variables[0], poison: Term::FALSE, object };
        self.made[side as usize].push(Made { occasion, variables, ordinary });
        word
    }

    /// The old version's choices among `relevant`, which is sorted, each with its likeliest answers first.
    pub fn of_old_version(&self, terms: &mut Terms, relevant: &[Term]) -> Vec<Choice> {
        let mut choices = Vec::new();
        for made in &self.made[Side::Before as usize] {
            for (part, &variable) in made.variables.iter().enumerate() {
                if relevant.binary_search(&variable).is_ok() {
                    choices.push(Choice { variable, answers: self.answers(terms, made, part) });
                }
            }
        }
        choices
    }

    fn answers(&self, terms: &mut Terms, made: &Made, part: usize) -> Vec<Term> {
        let (own, width) = (made.occasion, terms.width(&made.variables[0]));
        let distance = |other: Occasion| {
            let places = (other.site.stretch.abs_diff(own.site.stretch), other.site != own.site);
            (other.input != own.input, other.lane != own.lane, places, other.repeat.abs_diff(own.repeat))
        };
        let mut similar: Vec<&Made> = (self.made[Side::After as usize].iter())
            .filter(|other| other.variables.len() > part && terms.width(&other.variables[0]) == width)
            .collect();
        similar.sort_by_key(|other| distance(other.occasion));
        similar.truncate(MAX_SIMILAR_CHOICES);
        let same_input = similar.iter().take_while(|other| other.occasion.input == own.input).count();
        let mut answers: Vec<Term> = similar.iter().map(|other| other.variables[part]).collect();
        answers.insert(same_input, made.ordinary[part]);
        let hints = self.hints.iter().rev().filter_map(|parts| parts.get(part));
        answers.extend(hints.filter(|&hint| terms.width(hint) == width).take(MAX_HINTS));
        answers.extend([Int::zero(width), Int::ones(width)].map(|int| terms.constant(int)));
        answers
    }
}
