//! The user's own costs: weights from a file, or a function.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::egraph::{Cost, CostModel, InstructionCount, Operation};
use crate::hash::HashMap;
use crate::ir::Op;

const WEIGHTS_VERSION: u32 = 1;
const MAX_WEIGHTS_MIB: u64 = 1;

/// An operation that the file does not name costs 1.
#[derive(Debug)]
pub struct Weights(HashMap<Op, u16>);

impl Weights {
    pub fn read(path: &Path) -> Result<Self, String> {
        let read = crate::bounded::read_file(path, MAX_WEIGHTS_MIB).map_err(|error| error.to_string());
        read.and_then(|bytes| Self::from_json(&bytes)).map_err(|error| format!("{}: {error}", path.display()))
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, String> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Written {
            version: u32,
            weights: BTreeMap<String, u16>,
        }
        let written: Written =
            serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| error.to_string())?;
        if written.version != WEIGHTS_VERSION {
            return Err(format!("this eqopt reads version {WEIGHTS_VERSION} only"));
        }
        let mut weights = HashMap::default();
        for (name, weight) in written.weights {
            let is_named = |op: &Op| name == opcode(*op);
            let all = Op::lanewise().chain([Op::Phi]);
            let named: Vec<Op> = all.filter(is_named).collect();
            named.first().ok_or_else(|| format!("unknown operation `{name}`"))?;
            weights.extend(named.into_iter().map(|op| (op.as_instruction(), weight)));
        }
        Ok(Self(weights))
    }
}

impl CostModel for Weights {
    fn cost(&self, operation: Operation) -> Cost {
        Cost {
            main: self.0.get(&operation.op.generic()).map_or(1, |&weight| weight.into()),
            ..InstructionCount.cost(operation)
        }
    }
}

fn opcode(op: Op) -> String {
    if let Op::Icmp(_) = op { "icmp".into() } else { op.to_string() }
}

/// What a [`CostFunction`] is told of an instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// As in a rule, such as `add` or `uadd.sat`, and `icmp` for every predicate.
    pub opcode: String,
    /// The bits in a lane of the result.
    pub width: u32,
    /// The bits in a lane of the first operand.
    pub operand_width: u32,
    /// One for a scalar.
    pub lanes: usize,
    /// Whether an operand is a constant.
    pub has_constant_operand: bool,
}

/// Your own cost for each instruction. The optimizer makes the sum smaller, and breaks ties as it does by default.
///
/// ```
/// use eqopt::{CostFunction, Optimizer, Options};
///
/// let text = "define i32 @f(i32 %x) {\n  %y = shl i32 %x, 3\n  %z = add i32 %y, %x\n  ret i32 %z\n}";
/// let optimized = |cost_function| Optimizer::new(Options { cost_function, ..Options::default() })?.optimize_text(text);
/// assert!(optimized(None)?.contains("mul i32 %x, 9"));
///
/// let slow_multiplier = CostFunction::new(|instruction| if instruction.opcode == "mul" { 5 } else { 1 });
/// assert!(!optimized(Some(slow_multiplier))?.contains("mul"));
/// # Ok::<(), eqopt::Error>(())
/// ```
#[derive(Clone)]
pub struct CostFunction(Arc<dyn Fn(&Instruction) -> u16 + Send + Sync>);

impl CostFunction {
    /// The function must give one answer for equal instructions.
    pub fn new(cost: impl Fn(&Instruction) -> u16 + Send + Sync + 'static) -> Self {
        Self(Arc::new(cost))
    }
}

impl fmt::Debug for CostFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CostFunction")
    }
}

impl CostModel for CostFunction {
    fn cost(&self, operation @ Operation { op, ty, operand, by_constant }: Operation) -> Cost {
        let (width, operand_width, lanes) = (ty.width(), operand.width(), ty.lane_count());
        let instruction = Instruction {
            opcode: opcode(op),
            width,
            operand_width,
            lanes,
            has_constant_operand: by_constant,
        };
        Cost { main: self.0(&instruction).into(), ..InstructionCount.cost(operation) }
    }
}
