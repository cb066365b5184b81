//! Finds the folds that a rule set lacks, by trying every small expression over a family of operations.
//!
//! An expression is a gap if a smaller one agrees with it on sample inputs, and the optimizer does not get as small.
//! Samples only propose: a gap becomes a rule through the same proofs as `rules import`. `docs/mining.md` has more.

mod conditions;
mod enumerate;
mod pool;

use std::cmp::Reverse;
use std::sync::Arc;

use enumerate::Enumeration;
use rayon::prelude::*;

use super::import::{Imported, generalize};
use super::shape::{Detail, shapes};
use crate::ir::{Expression, Flags, Function, Node, Op, Type};
use crate::passes::{Engine, Settings};
use crate::rules::RuleSet;
use crate::verify::Solver;

/// Operations that are likely to fold with each other.
pub const FAMILIES: [(&str, &str); 9] = [
    ("bitwise", "and,or,xor"),
    ("arithmetic", "add,sub,mul"),
    ("carries", "add,sub,and,or,xor"),
    ("shifts", "shl,lshr,ashr"),
    ("division", "udiv,sdiv,urem,srem"),
    ("extremes", "umin,umax,smin,smax,abs"),
    ("compares", "eq,ne,ult,ule,slt,sle,select"),
    ("casts", "trunc,zext,sext,and,or,xor"),
    ("counts", "ctpop,ctlz,cttz,bitreverse"),
];

#[derive(Clone, Copy)]
pub struct Scope {
    pub operations: usize,
    pub has_constants: bool,
    pub has_flags: bool,
    pub has_conditions: bool,
    /// How many gaps are generalized.
    pub top: usize,
}

/// The operations of a family, or of a list such as `add,xor`.
pub fn operations(family: &str) -> Result<Vec<Op>, String> {
    let list = FAMILIES.iter().find(|(name, _)| *name == family).map_or(family, |(_, list)| list);
    let unknown = |name: &str| {
        let families = FAMILIES.map(|(name, _)| name).join(", ");
        format!("`{name}` is neither an integer operation nor one of the families {families}")
    };
    let named =
        |name: &str| enumerate::operations().find(|op| op.row().name == name).ok_or_else(|| unknown(name));
    list.split(',').map(|name| named(name.trim())).collect()
}

pub struct Gap {
    source: Function,
    target: Function,
    condition: Option<Function>,
}

/// A function that assumes the condition and returns the value.
fn function(value: &Expression, condition: Option<&Expression>) -> Function {
    let mut function = Function::new(String::new(), Arc::default());
    let block = function.add_block();
    for _ in 0..pool::VARIABLES {
        let argument = function.add_argument(Type::int(pool::WIDTH));
        function.attributes_mut(argument).noundef = true;
    }
    for (op, expression) in condition.map(|test| (Op::Assume, test)).into_iter().chain([(Op::Return, value)])
    {
        let result = expression.fold(|node, operands| match node {
            Node::Input(_, number) => function.arguments[*number],
            Node::Constant(ty, constant) => function.constant(*ty, constant.clone()),
            &Node::Apply { op, ty, flags, .. } => function.append(block, op, ty, flags, operands),
        });
        function.append(block, op, Type::VOID, Flags::empty(), &[result]);
    }
    function
}

impl Gap {
    fn new(source: &Expression, target: &Expression, condition: Option<&Expression>) -> Self {
        let (source, target) = (function(source, condition), function(target, condition));
        Self { source, target, condition: condition.map(|test| function(test, None)) }
    }

    fn is_closed_by(&self, engine: &Engine) -> bool {
        let mut function = self.source.clone();
        engine.optimize(&mut function);
        function.size() <= self.target.size()
    }

    /// The rule of a gap that comes earlier is likelier to close later ones.
    fn rank(&self) -> impl Ord + use<> {
        let source = &self.source;
        let flags: u32 = source.all_instructions().map(|id| source[id].flags.bits().count_ones()).sum();
        let variables = source.arguments.iter().filter(|&&id| source[id].use_count() > 0).count();
        (source.size(), flags, Reverse(variables), self.target.size())
    }

    /// The top operations, and a digest to tell such names apart.
    fn name(&self) -> String {
        let function = &self.source;
        let ops: Vec<Op> = function.all_instructions().map(|id| function[id].op).collect();
        let words: Vec<String> =
            ops.iter().rev().skip(1).take_while(|&&op| op != Op::Assume).map(Op::to_string).collect();
        let flags: Vec<Flags> = function.all_instructions().map(|id| function[id].flags).collect();
        let digest = xxhash_rust::xxh3::xxh3_64(format!("{}{flags:?}", self.text()).as_bytes());
        format!("{}-{:04x}", words.join("-").replace('.', "-"), digest as u16)
    }

    fn text(&self) -> String {
        let condition = self.condition.as_ref().unwrap_or(&self.source);
        let [source, target, condition] = shapes([&self.source, &self.target, condition], Detail::Exact);
        format!(
            "{source} => {target}{}",
            self.condition.as_ref().map_or(String::new(), |_| format!(" if {condition}"))
        )
    }
}

#[derive(serde::Serialize)]
pub struct Gaps {
    pub family: String,
    pub expressions: usize,
    /// Those that a smaller one agrees with.
    pub reducible: usize,
    /// Those of them that the optimizer misses.
    pub missed: usize,
    pub rules: Vec<Imported>,
    /// Missed, but no rule for every width was proved that the optimizer could apply.
    pub without_rule: Vec<String>,
    /// Past `Scope::top`.
    pub untried: usize,
}

/// Each rule that is found joins `rules`, so that no later one repeats it.
pub fn find(family: &str, scope: Scope, rules: &mut Arc<RuleSet>, solver: &Solver) -> Result<Gaps, String> {
    let engine_of =
        |rules: &Arc<RuleSet>| Engine::new(Settings { rules: rules.clone(), ..Settings::default() });
    let mut engine = engine_of(rules);
    let mut enumeration = Enumeration::new(&operations(family)?, scope);
    let mut open = enumeration.gaps(|gap| !gap.is_closed_by(&engine))?;
    open.sort_by_key(|gap| Reverse(gap.rank()));
    let (missed, mut found, mut without_rule) = (open.len(), Vec::new(), Vec::new());
    for _ in 0..scope.top {
        let Some(gap) = open.pop() else { break };
        let name = gap.name();
        let rule = generalize(&name, &gap.source, &gap.target, solver).ok().filter(|rule| rule.any_width);
        let extended = rule.and_then(|rule| {
            let more = Arc::new(RuleSet::parse(&name, &rule.rule).and_then(|new| rules.extended(&new)).ok()?);
            let engine = engine_of(&more);
            gap.is_closed_by(&engine).then_some((rule, more, engine))
        });
        let Some((rule, more, new_engine)) = extended else {
            without_rule.push(gap.text());
            continue;
        };
        (*rules, engine) = (more, new_engine);
        found.push(rule);
        open = open.into_par_iter().filter(|gap| !gap.is_closed_by(&engine)).collect();
    }
    let (expressions, reducible) = (enumeration.tried, enumeration.reducible);
    Ok(Gaps {
        family: family.into(),
        expressions,
        reducible,
        missed,
        rules: found,
        without_rule,
        untried: open.len(),
    })
}
