//! The values of both versions of a function, as one graph in which equal computations are one node.
//!
//! A value that depends on undef can differ at each use. A node's `lanes` are one of its possible
//! values, and `read` computes it again with a new choice for every undef on the way.

use std::ops::Index;

use super::choices::{Choices, Occasion, Side, Site};
use super::computation::{Computation, Lanes, lane_widths};
use crate::hash::{HashMap, HashSet};
use crate::ir::semantics::{self, Algebra, Word};
use crate::ir::{BlockId, Constant, Int, Lane, Type};
use crate::verify::logic::{Term, Terms};

const MAX_TERMS: usize = 200_000;
/// A value's reads form a tree, which can be exponentially larger than its graph.
const MAX_READ_STEPS: usize = 20_000;
const MAX_LANES: usize = 256;
const MAX_WIDTH: u32 = 4096;

/// A limit was reached.
pub struct TooLarge;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    /// Each lane is undef where its term holds.
    Input(Vec<Term>),
    Constant(Constant),
    Computation(Computation, Vec<NodeId>),
    /// The first arm whose condition holds, or else the last.
    Merge(Vec<Term>, Vec<NodeId>),
    /// For proofs in pieces. Versions that freeze one value in one block share the result, since the
    /// old one may choose as the new one does.
    Freeze {
        operand: NodeId,
        block: BlockId,
        repeat: usize,
    },
}

pub struct Node {
    pub ty: Type,
    pub lanes: Lanes,
    pub traps: Term,
    /// Two uses may see different values.
    pub varies: bool,
    pub source: Source,
}

impl Node {
    pub fn operands(&self) -> &[NodeId] {
        match &self.source {
            Source::Computation(_, operands) | Source::Merge(_, operands) => operands,
            Source::Freeze { operand, .. } => std::slice::from_ref(operand),
            Source::Input(_) | Source::Constant(_) => &[],
        }
    }

    /// The operands that each use reads anew.
    fn reread(&self) -> &[NodeId] {
        if self.varies { self.operands() } else { &[] }
    }

    pub fn undef_lanes(&self) -> Vec<Term> {
        match &self.source {
            Source::Input(undef) => undef.clone(),
            Source::Constant(constant) => (0..self.lanes.len())
                .map(|index| if *constant.lane(index) == Lane::Undef { Term::TRUE } else { Term::FALSE })
                .collect(),
            Source::Computation(..) | Source::Merge(..) | Source::Freeze { .. } => {
                vec![Term::FALSE; self.lanes.len()]
            }
        }
    }
}

#[derive(Default)]
pub struct Values {
    pub terms: Terms,
    pub choices: Choices,
    nodes: Vec<Node>,
    known: HashMap<(Type, Source), NodeId>,
    /// The inputs that were made from a word, by its parts.
    words: HashMap<(Type, Term, Term, Option<Term>), NodeId>,
    read_steps: usize,
}

impl Index<NodeId> for Values {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl Values {
    fn check_size(&self, ty: Type) -> Result<(), TooLarge> {
        let fits = ty.lane_count() <= MAX_LANES && lane_widths(ty)[0] <= MAX_WIDTH;
        if fits && self.terms.count() <= MAX_TERMS && self.nodes.len() <= MAX_TERMS {
            Ok(())
        } else {
            Err(TooLarge)
        }
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    fn add_input(&mut self, ty: Type, lanes: Lanes, undef: Vec<Term>) -> NodeId {
        let varies = undef.iter().any(|&flag| flag != Term::FALSE);
        self.add(Node { ty, lanes, traps: Term::FALSE, varies, source: Source::Input(undef) })
    }

    pub fn known(&mut self, ty: Type, word: Word<Terms>) -> NodeId {
        let key = (ty, word.bits, word.poison, word.object.as_ref().map(|object| object.start));
        self.words.get(&key).copied().unwrap_or_else(|| {
            let node = self.add_input(ty, vec![word], vec![Term::FALSE]);
            *self.words.entry(key).or_insert(node)
        })
    }

    /// A value about which nothing else is known.
    pub fn input(&mut self, ty: Type, may_be_poison: bool, may_be_undef: bool) -> Result<NodeId, TooLarge> {
        self.check_size(ty)?;
        let lane = |width| {
            let [poison, undef] = [may_be_poison, may_be_undef]
                .map(|may| if may { self.terms.rare_flag() } else { Term::FALSE });
            (self.terms.any_word(width, ty.is_ptr(), poison), undef)
        };
        let (lanes, undef) = lane_widths(ty).into_iter().map(lane).unzip();
        Ok(self.add_input(ty, lanes, undef))
    }

    fn intern(&mut self, ty: Type, source: Source) -> Result<NodeId, TooLarge> {
        self.check_size(ty)?;
        let key = (ty, source);
        if let Some(&id) = self.known.get(&key) {
            return Ok(id);
        }
        let (operands, varies) = match &key.1 {
            Source::Computation(_, operands) | Source::Merge(_, operands) => {
                (&operands[..], operands.iter().any(|&each| self[each].varies))
            }
            source => (&[][..], matches!(source, Source::Constant(constant) if constant.has_undef())),
        };
        let operands: Vec<&Lanes> = operands.iter().map(|each| &self.nodes[each.0].lanes).collect();
        let (lanes, traps) = compute(&mut self.terms, ty, &key.1, &operands);
        let id = self.add(Node { ty, lanes, traps, varies, source: key.1.clone() });
        self.known.insert(key, id);
        Ok(id)
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> Result<NodeId, TooLarge> {
        self.intern(ty, Source::Constant(constant))
    }

    pub fn step(&mut self, ty: Type, step: Computation, operands: Vec<NodeId>) -> Result<NodeId, TooLarge> {
        self.intern(ty, Source::Computation(step, operands))
    }

    /// The first arm whose condition holds, or else the last.
    pub fn merge(&mut self, ty: Type, mut arms: Vec<(Term, NodeId)>) -> Result<NodeId, TooLarge> {
        arms.retain(|&(condition, _)| condition != Term::FALSE);
        arms.truncate(
            arms.iter().position(|&(condition, _)| condition == Term::TRUE).map_or(arms.len(), |at| at + 1),
        );
        match arms.first() {
            None => self.constant(ty, Constant::POISON),
            Some(&(_, first)) if arms.iter().all(|&(_, arm)| arm == first) => Ok(first),
            Some(_) => {
                let (conditions, arms) = arms.into_iter().unzip();
                self.intern(ty, Source::Merge(conditions, arms))
            }
        }
    }

    pub fn shared_freeze(
        &mut self,
        operand: NodeId,
        block: BlockId,
        repeat: usize,
    ) -> Result<NodeId, TooLarge> {
        let node = &self[operand];
        if !node.varies && node.lanes.iter().all(|word| word.poison == Term::FALSE) {
            return Ok(operand);
        }
        self.intern(node.ty, Source::Freeze { operand, block, repeat })
    }

    pub fn freeze(&mut self, side: Side, site: Site, operand: NodeId) -> Result<NodeId, TooLarge> {
        let (ty, (read, _)) = (self[operand].ty, self.read(side, site, operand)?);
        if !self[operand].varies && read.iter().all(|word| word.poison == Term::FALSE) {
            return Ok(operand);
        }
        self.choices.has_freeze = true;
        let lane = |(lane, word): (usize, &Word<Terms>)| {
            let occasion = Occasion { site, input: None, repeat: 0, lane };
            let arbitrary = self.choices.choose(&mut self.terms, side, occasion, word);
            Word {
                poison: Term::FALSE,
                ..semantics::choose_word(&mut self.terms, &word.poison, &arbitrary, word)
            }
        };
        let lanes: Lanes = read.iter().enumerate().map(lane).collect();
        let undef = vec![Term::FALSE; lanes.len()];
        Ok(self.add_input(ty, lanes, undef))
    }

    /// One use of `root`, and whether computing `root` itself for that use traps.
    pub fn read(&mut self, side: Side, site: Site, root: NodeId) -> Result<(Lanes, Term), TooLarge> {
        let (mut pending, mut done, mut traps) = (vec![(root, false)], Vec::<Lanes>::new(), Term::FALSE);
        while let Some((id, has_operands)) = pending.pop() {
            self.check_size(self[id].ty)?;
            let node = &self.nodes[id.0];
            self.read_steps += usize::from(node.varies);
            if self.read_steps > MAX_READ_STEPS {
                return Err(TooLarge);
            }
            let lanes;
            if has_operands {
                let operands = done.split_off(done.len() - node.reread().len());
                (lanes, traps) =
                    compute(&mut self.terms, node.ty, &node.source, &operands.iter().collect::<Vec<_>>());
            } else if node.reread().is_empty() {
                (traps, lanes) = (node.traps, self.read_leaf(side, site, id));
            } else {
                pending.push((id, true));
                pending.extend(node.reread().iter().rev().map(|&operand| (operand, false)));
                continue;
            }
            done.push(lanes);
        }
        Ok((done.concat(), traps))
    }

    fn read_leaf(&mut self, side: Side, site: Site, id: NodeId) -> Lanes {
        let node = &self.nodes[id.0];
        if !node.varies {
            return node.lanes.clone();
        }
        let repeat = self.choices.count_read(side, site, id);
        let lane = |(lane, (word, undef)): (usize, (&Word<Terms>, Term))| {
            if undef == Term::FALSE {
                return word.clone();
            }
            let arbitrary = self.choices.choose(
                &mut self.terms,
                side,
                Occasion { site, input: Some(id), repeat, lane },
                word,
            );
            Word { poison: word.poison, ..semantics::choose_word(&mut self.terms, &undef, &arbitrary, word) }
        };
        node.lanes.iter().zip(node.undef_lanes()).enumerate().map(lane).collect()
    }

    /// Whether an operation that chooses a NaN or a sign has an operand that may be undef.
    pub fn chooses_for_undef(&self) -> bool {
        self.nodes.iter().any(|node| {
            matches!(node.source, Source::Computation(Computation::Latitude(_), _)) && node.varies
        })
    }

    /// Whether one use of `root` reads no input that may be undef more than once.
    pub fn reads_inputs_once(&self, root: NodeId) -> bool {
        let (mut seen, mut pending) = (HashSet::default(), vec![root]);
        while let Some(id) = pending.pop() {
            if self[id].varies && !matches!(self[id].source, Source::Constant(_)) && !seen.insert(id) {
                return false;
            }
            pending.extend(self[id].reread());
        }
        true
    }
}

pub fn compute(terms: &mut Terms, ty: Type, source: &Source, operands: &[&Lanes]) -> (Lanes, Term) {
    let lanes = match source {
        Source::Input(_) => unreachable!("an input is not computed"),
        Source::Freeze { .. } => {
            lane_widths(ty).into_iter().map(|width| terms.any_word(width, ty.is_ptr(), Term::FALSE)).collect()
        }
        Source::Computation(step, _) => return step.run(terms, ty, operands),
        Source::Constant(constant) => {
            let lane = |(index, width)| {
                let lane = constant.lane(index);
                let bits = terms.constant(lane.as_int().cloned().unwrap_or(Int::zero(width)));
                Word {
                    bits,
                    poison: terms.truth(*lane == Lane::Poison),
                    object: ty.is_ptr().then(|| terms.object_at(&bits)),
                }
            };
            lane_widths(ty).into_iter().enumerate().map(lane).collect()
        }
        Source::Merge(conditions, _) => {
            let mut lanes = operands[operands.len() - 1].clone();
            for (condition, &arm) in conditions.iter().zip(operands).rev().skip(1) {
                lanes = arm
                    .iter()
                    .zip(&lanes)
                    .map(|(a, b)| semantics::choose_word(terms, condition, a, b))
                    .collect();
            }
            lanes
        }
    };
    (lanes, Term::FALSE)
}
