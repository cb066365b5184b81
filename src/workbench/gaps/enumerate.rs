//! Builds expressions by size, each from parts that nothing smaller replaces, and pairs them with smaller ones.

use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::expression::{Expression, Id, Kind, Pool, SAMPLES, VARIABLES, WIDTH};
use super::{Gap, Scope};
use crate::hash::HashMap;
use crate::ir::evaluate::{Instruction, mask};
use crate::ir::{Flags, Op, Type};

/// Results may always use the first three. The rest stand for a sign bit, a power of two and any other number.
const CONSTANTS: [u128; 6] = [0, 1, ALL_ONES, 1 << (WIDTH - 1), 4, 19];
const PLAIN_CONSTANTS: usize = 3;
/// Bounds memory at about a gigabyte.
const MAX_KEPT: usize = 2_000_000;

const ALL_ONES: u128 = (1 << WIDTH) - 1;

type Operands = SmallVec<[Id; 3]>;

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
    by_size: Vec<Vec<Id>>,
    /// Possible results by a sample and their value on it, the smallest first.
    results: HashMap<(usize, u16), Vec<Id>>,
    pub tried: usize,
    pub reducible: usize,
}

enum Finding {
    Irreducible(Box<Expression>),
    Reducible(Option<Box<Gap>>),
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
        let mut this = Self {
            pool: Pool::new(),
            scope,
            variants: variants.collect(),
            types,
            by_size,
            results,
            tried: 0,
            reducible: 0,
        };
        let constants = &CONSTANTS[..if scope.has_constants { CONSTANTS.len() } else { PLAIN_CONSTANTS }];
        let mut leaves: Vec<(Kind, Type)> =
            (0..VARIABLES).map(|number| (Kind::Variable(number), Type::int(WIDTH))).collect();
        for &ty in &this.types {
            let fitting = constants.iter().filter(|&&bits| bits <= mask(ty.width()));
            leaves.extend(fitting.map(|&bits| (Kind::Constant(bits), ty)));
        }
        for (kind, ty) in leaves {
            let id = this.keep(this.pool.expression(kind, ty));
            this.by_size[0].push(id);
        }
        this
    }

    fn keep(&mut self, expression: Expression) -> Id {
        let id = self.pool.expressions.len();
        for (sample, value) in expression.values.iter().enumerate() {
            value.iter().for_each(|&bits| self.results.entry((sample, bits)).or_default().push(id));
        }
        self.pool.expressions.push(expression);
        id
    }

    /// Results that are no parts: any constant, and one operation from outside the family or with any constant.
    fn add_further_results(&mut self, size: usize) {
        let (ty, variables) = (Type::int(WIDTH), 0..VARIABLES);
        let constants = (0..=ALL_ONES).filter(|_| self.scope.has_constants);
        let kinds: Vec<(Kind, Type)> = match size {
            0 => constants.map(|bits| (Kind::Constant(bits), ty)).collect(),
            1 => {
                let leaves =
                    (0..self.pool.expressions.len()).filter(|&id| self.pool.expressions[id].size() == 0);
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
        kinds.into_iter().for_each(|(kind, ty)| _ = self.keep(self.pool.expression(kind, ty)));
    }

    /// The operation at each type that fits.
    fn applied<'s>(
        &'s self,
        op: Op,
        flags: Flags,
        operands: &'s Operands,
    ) -> impl Iterator<Item = (Kind, Type)> + 's {
        let types: SmallVec<[Type; 3]> = operands.iter().map(|&id| self.pool.expressions[id].ty).collect();
        let width = types[0].width();
        let fitting =
            self.types.iter().filter(move |&&ty| op.typing().is_some_and(|typing| typing.admits(ty, &types)));
        fitting.map(move |&ty| (Kind::Apply(Instruction { op, flags, ty, width }, operands.clone()), ty))
    }

    /// The lists of `arity` operands with `size` operations among them, in which `largest` has the most.
    fn operand_lists(&self, largest: Id, arity: usize, size: usize) -> Vec<Operands> {
        let most = self.pool.expressions[largest].size();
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
        let rank = |&id: &Id| (self.pool.expressions[id].size(), id);
        let is_varying = |&id: &Id| !matches!(self.pool.expressions[id].kind, Kind::Constant(_));
        lists.retain(|list| {
            list.iter().all(|id| rank(id) <= rank(&largest))
                && list.iter().any(is_varying)
                && self.pool.parts(list).len() == size
        });
        lists.sort_unstable();
        lists.dedup();
        lists
    }

    fn smaller_result(&self, source: &Expression) -> Option<&Expression> {
        let lists =
            (0..SAMPLES).filter_map(|sample| Some(self.results.get(&(sample, source.values[sample]?))));
        let shortest = lists.min_by_key(|list| list.map_or(0, Vec::len))??;
        let results = shortest.iter().map(|&id| &self.pool.expressions[id]);
        results
            .take_while(|result| result.size() < source.size())
            .find(|result| self.pool.seems_to_refine(source, result))
    }

    /// `None` for an expression that is neither a part of others nor worth asking about.
    fn examine(
        &self,
        (kind, ty): (Kind, Type),
        is_last: bool,
        is_missed: &impl Fn(&Gap) -> bool,
    ) -> Option<(bool, Finding)> {
        let Kind::Apply(instruction, operands) = &kind else { return None };
        let has_constant = operands.iter().any(|&id| self.pool.expressions[id].has_constant);
        let is_asked =
            (self.scope.has_constants || !has_constant) && self.pool.is_named_in_order(&kind, &mut 0);
        let [first, last] =
            [0, operands.len() - 1].map(|position| self.pool.expressions[operands[position]].size());
        if (is_last && !is_asked) || (instruction.op.is_commutative() && first < last) {
            return None;
        }
        let source = self.pool.expression(kind, ty);
        source.values.iter().find(|value| value.is_some())?;
        let Some(target) = self.smaller_result(&source) else {
            return Some((is_asked, Finding::Irreducible(Box::new(source))));
        };
        let gap =
            is_asked.then(|| Gap { source: self.pool.function(&source), target: self.pool.function(target) });
        Some((is_asked, Finding::Reducible(gap.filter(is_missed).map(Box::new))))
    }

    pub fn gaps(&mut self, is_missed: impl Fn(&Gap) -> bool + Sync) -> Result<Vec<Gap>, String> {
        let mut gaps = Vec::new();
        for size in 1..=self.scope.operations {
            self.add_further_results(size - 1);
            let is_last = size == self.scope.operations;
            let parts: Vec<Id> = self.by_size[..size].concat();
            // In batches, so that only what is kept takes memory.
            for batch in parts.chunks(256) {
                let examine_all = |&largest: &Id| {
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
                let findings: Vec<(bool, Finding)> = batch.par_iter().flat_map_iter(examine_all).collect();
                for (is_asked, finding) in findings {
                    self.tried += usize::from(is_asked);
                    match finding {
                        Finding::Reducible(gap) => {
                            self.reducible += usize::from(is_asked);
                            gaps.extend(gap.map(|gap| *gap));
                        }
                        Finding::Irreducible(_) if is_last => {}
                        Finding::Irreducible(expression) => {
                            let id = self.keep(*expression);
                            self.by_size[size].push(id);
                        }
                    }
                }
                if self.pool.expressions.len() > MAX_KEPT {
                    return Err(format!(
                        "there are over {MAX_KEPT} expressions of {size} operations; ask for fewer"
                    ));
                }
            }
        }
        Ok(gaps)
    }
}
