//! Cost weights from a file, and the cost of a whole function.

use std::collections::BTreeMap;

use crate::egraph::{Cost, CostModel, InstructionCount, Operation};
use crate::hash::HashMap;
use crate::ir::{Function, Op, ValueId};

const WEIGHTS_VERSION: u32 = 1;

/// An operation that the file does not name costs 1.
pub struct Weights(HashMap<Op, u16>);

impl Weights {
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
            let is_named =
                |op: &Op| name == if let Op::Icmp(_) = op { "icmp".into() } else { op.to_string() };
            let all = Op::LANEWISE.into_iter().map(|(_, op)| op).chain([Op::Phi]);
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
            main: self.0.get(&operation.op).map_or(1, |&weight| weight.into()),
            ..InstructionCount.cost(operation)
        }
    }
}

/// Terminators are free, and a switch case costs 1, as in `Function::size`.
pub fn function_cost(model: &dyn CostModel, function: &Function) -> u64 {
    let cost = |id: ValueId| -> u64 {
        let (value, operands) = (&function[id], function[id].operands());
        if id == function.terminator(function.block_of(id)) {
            return if value.op == Op::Switch { operands.len() as u64 - 1 } else { 0 };
        }
        model.cost(Operation::of(function, id)).main.into()
    };
    function.all_instructions().map(cost).sum()
}
