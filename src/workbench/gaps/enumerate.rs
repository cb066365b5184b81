//! Builds expressions by size, each from parts that nothing smaller replaces, and pairs them with smaller ones.

use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::pool::{Entry, Pool, SAMPLES, VARIABLES, WIDTH};
use super::{Gap, Scope, conditions};
use crate::hash::HashMap;
use crate::ir::evaluate::mask;
use crate::ir::{Expression, Flags, Int, Node, NodeId, Op, Type};

/// Results may always use the first three. The rest stand for a sign bit, a power of two and any other number.
const CONSTANTS: [u128; 6] = [0, 1, ALL_ONES, 1 << (WIDTH - 1), 4, 19];
const PLAIN_CONSTANTS: usize = 3;
/// Bounds memory at about a gigabyte.
const MAX_KEPT: usize = 2_000_000;

const ALL_ONES: u128 = (1 << WIDTH) - 1;

type Operands = SmallVec<[NodeId; 3]>;

pub fn operations() -> impl Iterator<Item = Op> {
    Op::integral()
        .filter(|op| op.llvm_name().is_some() && !matches!(op, Op::Gep | Op::PtrToInt | Op::IntToPtr))
}

pub struct Enumeration {
    pool: Pool,
    scope: Scope,
    /// The family's operations, bare and with each single flag.
    variants: Vec<(Op, Flags)>,
    types: Vec<Type>,
    /// The expressions that larger ones are built from, by size.
    by_size: Vec<Vec<NodeId>>,
    /// Possible results by a sample and their value on it, the smallest first.
    results: HashMap<(usize, u16), Vec<NodeId>>,
    /// Each with the samples on which it holds.
    conditions: Vec<(Expression, Vec<bool>)>,
    pub tried: usize,
    pub reducible: usize,
}

/// What became of one expression.
struct Finding {
    is_asked: bool,
    is_reducible: bool,
    /// If it can be a part of larger ones.
    part: Option<Box<Entry>>,
    gap: Option<Box<Gap>>,
}

fn constant(ty: Type, bits: u128) -> Node {
    Node::Constant(ty, Int::new(ty.width(), bits).into())
}

impl Enumeration {
    pub fn new(family: &[Op], scope: Scope) -> Self {
        let flags = |op: Op| (op.allowed_flags() - Flags::FAST_MATH).iter().filter(move |_| scope.has_flags);
        let variants = family
            .iter()
            .flat_map(|&op| [Flags::empty()].into_iter().chain(flags(op)).map(move |flags| (op, flags)));
        let wide = family.iter().any(|op| op.is_cast()).then_some(Type::int(2 * WIDTH));
        let types = [Type::int(WIDTH), Type::BOOL].into_iter().chain(wide).collect();
        let (by_size, results) = (vec![Vec::new(); scope.operations], HashMap::default());
        let (pool, conditions) =
            (Pool::new(), conditions::all().into_iter().filter(|_| scope.has_conditions));
        let mut this = Self {
            conditions: conditions.map(|test| (test.clone(), pool.passing(&test))).collect(),
            pool,
            scope,
            variants: variants.collect(),
            types,
            by_size,
            results,
            tried: 0,
            reducible: 0,
        };
        let constants = &CONSTANTS[..if scope.has_constants { CONSTANTS.len() } else { PLAIN_CONSTANTS }];
        let mut leaves: Vec<Node> =
            (0..VARIABLES).map(|number| Node::Input(Type::int(WIDTH), number)).collect();
        for &ty in &this.types {
            let fitting = constants.iter().filter(|&&bits| bits <= mask(ty.width()));
            leaves.extend(fitting.map(|&bits| constant(ty, bits)));
        }
        for node in leaves {
            let id = this.keep(this.pool.entry(node));
            this.by_size[0].push(id);
        }
        this
    }

    fn keep(&mut self, expression: Entry) -> NodeId {
        let id = self.pool.entries.len();
        for (sample, value) in expression.values.iter().enumerate() {
            value.iter().for_each(|&bits| self.results.entry((sample, bits)).or_default().push(id));
        }
        self.pool.entries.push(expression);
        id
    }

    /// Results that are no parts: any constant, and one operation from outside the family or with any constant.
    fn add_further_results(&mut self, size: usize) {
        let (ty, variables) = (Type::int(WIDTH), 0..VARIABLES);
        let constants = (0..=ALL_ONES).filter(|_| self.scope.has_constants);
        let kinds: Vec<Node> = match size {
            0 => constants.map(|bits| constant(ty, bits)).collect(),
            1 => {
                let leaves = (0..self.pool.entries.len()).filter(|&id| self.pool.entries[id].size() == 0);
                let pairs =
                    leaves.flat_map(|leaf| variables.clone().flat_map(move |x| [[x, leaf], [leaf, x]]));
                let tuples: Vec<Operands> = pairs
                    .map(|pair| pair[..].into())
                    .chain(variables.clone().map(|x| smallvec![x]))
                    .collect();
                let cheap = operations().filter(|op| !op.is_division());
                cheap
                    .flat_map(|op| tuples.iter().map(move |tuple| (op, tuple)))
                    .flat_map(|(op, tuple)| self.applied(op, Flags::empty(), tuple))
                    .collect()
            }
            _ => Vec::new(),
        };
        kinds.into_iter().for_each(|node| _ = self.keep(self.pool.entry(node)));
    }

    /// The operation at each type that fits.
    fn applied<'s>(
        &'s self,
        op: Op,
        flags: Flags,
        operands: &'s Operands,
    ) -> impl Iterator<Item = Node> + 's {
        let types: SmallVec<[Type; 3]> = operands.iter().map(|&id| self.pool.entries[id].node.ty()).collect();
        let fitting =
            self.types.iter().filter(move |&&ty| op.typing().is_some_and(|typing| typing.admits(ty, &types)));
        fitting.map(move |&ty| Node::Apply { op, ty, flags, operands: operands.clone() })
    }

    /// The lists of `arity` operands with `size` operations among them, in which `largest` has the most.
    fn operand_lists(&self, largest: NodeId, arity: usize, size: usize) -> Vec<Operands> {
        let most = self.pool.entries[largest].size();
        let mut lists: Vec<Operands> = vec![smallvec![largest]];
        for _ in 1..arity {
            let longer = lists.iter().flat_map(|list| {
                let parts = self.pool.parts(list);
                let others = self.by_size[..=(size - parts.len()).min(most)].iter().flatten().copied();
                others.chain(parts).flat_map(move |other| {
                    (0..=list.len()).map(move |position| {
                        let mut list = list.clone();
                        list.insert(position, other);
                        list
                    })
                })
            });
            lists = longer.collect();
        }
        let rank = |&id: &NodeId| (self.pool.entries[id].size(), id);
        let is_varying = |&id: &NodeId| self.pool.entries[id].node.constant().is_none();
        lists.retain(|list| {
            list.iter().all(|id| rank(id) <= rank(&largest))
                && list.iter().any(is_varying)
                && self.pool.parts(list).len() == size
        });
        lists.sort_unstable();
        lists.dedup();
        lists
    }

    fn smaller_result(&self, source: &Entry, matters: impl Fn(usize) -> bool) -> Option<&Entry> {
        let samples = (0..SAMPLES).filter(|&sample| matters(sample));
        let lists = samples.filter_map(|sample| Some(self.results.get(&(sample, source.values[sample]?))));
        let shortest = lists.min_by_key(|list| list.map_or(0, Vec::len))??;
        let results = shortest.iter().map(|&id| &self.pool.entries[id]);
        results
            .take_while(|result| result.size() < source.size())
            .find(|result| self.pool.seems_to_refine(source, result, &matters))
    }

    /// The rewrites that a condition on its variables allows, unless it already lets a part of it shrink.
    fn conditional_gaps(&self, source: &Entry) -> impl Iterator<Item = Gap> {
        let expression = self.pool.expression(source);
        self.conditions.iter().filter_map(move |(condition, passing)| {
            let shrinks = |entry| self.smaller_result(entry, |sample| passing[sample]);
            let mut variables = condition.nodes().filter(|node| node.input().is_some());
            let target =
                variables.all(|variable| expression.find(variable).is_some()).then(|| shrinks(source))??;
            let is_minimal = source.parts.iter().all(|&part| shrinks(&self.pool.entries[part]).is_none());
            is_minimal.then(|| Gap::new(&expression, &self.pool.expression(target), Some(condition)))
        })
    }

    /// `None` for an expression that is neither a part of others nor worth asking about.
    fn examine(&self, node: Node, is_last: bool, is_missed: &impl Fn(&Gap) -> bool) -> Option<Finding> {
        let (op, operands) = (node.op()?, node.operands());
        let has_constant = operands.iter().any(|&id| self.pool.entries[id].has_constant);
        let is_asked =
            (self.scope.has_constants || !has_constant) && self.pool.is_named_in_order(&node, &mut 0);
        let [first, last] =
            [0, operands.len() - 1].map(|position| self.pool.entries[operands[position]].size());
        if (is_last && !is_asked) || (op.is_commutative() && first < last) {
            return None;
        }
        let source = self.pool.entry(node);
        source.values.iter().find(|value| value.is_some())?;
        let target = self.smaller_result(&source, |_| true);
        let gaps: Vec<Gap> = match target {
            _ if !is_asked => Vec::new(),
            Some(target) => {
                vec![Gap::new(&self.pool.expression(&source), &self.pool.expression(target), None)]
            }
            None if self.conditions.is_empty() => Vec::new(),
            None => self.conditional_gaps(&source).collect(),
        };
        let (is_reducible, gap) = (!gaps.is_empty(), gaps.into_iter().find(is_missed).map(Box::new));
        Some(Finding {
            is_asked,
            is_reducible,
            part: (target.is_none() && !is_last).then(|| Box::new(source)),
            gap,
        })
    }

    pub fn gaps(&mut self, is_missed: impl Fn(&Gap) -> bool + Sync) -> Result<Vec<Gap>, String> {
        let mut gaps = Vec::new();
        for size in 1..=self.scope.operations {
            self.add_further_results(size - 1);
            let is_last = size == self.scope.operations;
            let parts: Vec<NodeId> = self.by_size[..size].concat();
            // In batches, so that only what is kept takes memory.
            for batch in parts.chunks(256) {
                let examine_all = |&largest: &NodeId| {
                    let lists = [1, 2, 3].map(|arity| {
                        match self.variants.iter().any(|(op, _)| op.arity() == arity) {
                            true => self.operand_lists(largest, arity, size - 1),
                            false => Vec::new(),
                        }
                    });
                    let applied = self.variants.iter().flat_map(|&(op, flags)| {
                        lists[op.arity() - 1].iter().map(move |list| (op, flags, list))
                    });
                    let kinds = applied.flat_map(|(op, flags, list)| self.applied(op, flags, list));
                    kinds.filter_map(|each| self.examine(each, is_last, &is_missed)).collect::<Vec<_>>()
                };
                let findings: Vec<Finding> = batch.par_iter().flat_map_iter(examine_all).collect();
                for Finding { is_asked, is_reducible, part, gap } in findings {
                    self.tried += usize::from(is_asked);
                    self.reducible += usize::from(is_reducible);
                    gaps.extend(gap.map(|gap| *gap));
                    let kept = part.map(|part| self.keep(*part));
                    kept.into_iter().for_each(|id| self.by_size[size].push(id));
                }
                if self.pool.entries.len() > MAX_KEPT {
                    return Err(format!(
                        "there are over {MAX_KEPT} expressions of {size} operations; ask for fewer"
                    ));
                }
            }
        }
        Ok(gaps)
    }
}
