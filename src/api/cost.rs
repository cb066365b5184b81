//! The cost models that a user can choose, and the table behind the target ones.

use std::sync::Arc;

use crate::egraph::{Cost, CostModel, InstructionCount, Operation};
use crate::hash::HashMap;
use crate::ir::{Op, Scalar, Type};
use crate::llvm::{Functions, Metric, Target};

/// What the optimizer makes smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum CostKind {
    /// The number of IR instructions.
    #[default]
    Instructions,
    /// Machine code size, by LLVM's model of the module's target.
    Size,
    /// Summed latency, by LLVM's model of the module's target.
    Latency,
}

impl CostKind {
    /// `None` if the kind needs a target and LLVM has none for this module.
    pub(crate) fn model(self, functions: &Functions) -> Option<Arc<dyn CostModel>> {
        self.model_of(functions, &LANES)
    }

    /// For code without vectors. Asking LLVM about them takes longer than optimizing a small file.
    pub(crate) fn scalar_model(self, functions: &Functions) -> Option<Arc<dyn CostModel>> {
        self.model_of(functions, &LANES[..1])
    }

    fn model_of(self, functions: &Functions, lanes: &[u32]) -> Option<Arc<dyn CostModel>> {
        let metric = match self {
            Self::Size => Metric::Size,
            Self::Latency => Metric::Latency,
            Self::Instructions => return Some(Arc::new(InstructionCount)),
        };
        Some(Arc::new(CostTable::new(&functions.target()?, metric, lanes)))
    }
}

const WIDTHS: [u32; 6] = [1, 8, 16, 32, 64, 128];
const LANES: [u32; 6] = [0, 2, 4, 8, 16, 32];

/// What one unit of LLVM's cost is worth in IR instructions. An instruction that LLVM calls free
/// still counts as one, since it may need a register or a move.
const UNIT_WEIGHT: u32 = 2;

/// LLVM's answers, asked in advance because its model cannot be shared between threads.
struct CostTable(HashMap<Operation, u32>);

/// The operation on `operand` lanes, once for each result type that it can have.
fn forms(op: Op, operand: Type) -> Vec<Type> {
    let resized = WIDTHS.into_iter().map(|width| operand.with_width(width));
    match op {
        Op::Trunc => resized.filter(|ty| ty.width() < operand.width()).collect(),
        Op::ZExt | Op::SExt => resized.filter(|ty| ty.width() > operand.width()).collect(),
        Op::Icmp(_) => vec![operand.with_width(1)],
        Op::UCmp | Op::SCmp => vec![operand.with_width(8)],
        Op::WithOverflow(_) => vec![Type { scalar: Scalar::Checked(operand.width()), ..operand }],
        Op::Bswap if operand.width() < 16 => Vec::new(),
        Op::Gep | Op::PtrToInt | Op::IntToPtr => Vec::new(),
        _ => vec![operand],
    }
}

/// The table's type that covers `ty`, and how many of it that takes.
fn round_up(ty: Type) -> (Type, u32) {
    let fit = |sizes: [u32; 6], size: u32| match sizes.into_iter().find(|&each| each >= size) {
        Some(each) => (each, 1),
        None => (sizes[5], size.div_ceil(sizes[5])),
    };
    let ((width, wide), (lanes, long)) = (fit(WIDTHS, ty.width()), fit(LANES, ty.lanes % Type::SCALABLE));
    (Type::int(width).with_lanes(lanes), wide.saturating_mul(long))
}

impl CostTable {
    fn new(target: &Target, metric: Metric, lanes: &[u32]) -> Self {
        let types = lanes.iter().flat_map(|&lanes| WIDTHS.map(|width| Type::int(width).with_lanes(lanes)));
        let mut table = HashMap::default();
        for operand in types {
            for op in Op::integral().map(Op::as_instruction) {
                for (ty, by_constant) in
                    forms(op, operand).into_iter().flat_map(|ty| [(ty, false), (ty, true)])
                {
                    let cost = target.cost(metric, op, ty, operand, by_constant);
                    table.extend(cost.map(|cost| (Operation { op, ty, operand, by_constant }, cost)));
                }
            }
        }
        Self(table)
    }

    fn look_up(&self, operation: Operation) -> Option<u32> {
        let op = operation.op.as_instruction();
        let data = if op == Op::Select { operation.ty } else { operation.operand };
        let ((operand, pieces), (result, result_pieces)) = (round_up(data), round_up(operation.ty));
        let ty = match op {
            Op::UCmp | Op::SCmp => operand.with_width(8),
            Op::WithOverflow(_) => Type { scalar: Scalar::Checked(operand.width()), ..operand },
            _ => result,
        };
        let cost = self.0.get(&Operation { op, ty, operand, ..operation }).filter(|_| data.width() != 0)?;
        // A width that no register has needs masking.
        let masking = u32::from(!data.width().is_power_of_two() || (2..8).contains(&data.width()));
        Some((cost + masking).saturating_mul(pieces.max(result_pieces)))
    }
}

impl CostModel for CostTable {
    fn cost(&self, operation: Operation) -> Cost {
        let units = match operation.op {
            Op::ExtractValue(_) | Op::Freeze | Op::BitCast | Op::PtrToInt | Op::IntToPtr => 0,
            // A constant offset folds into the address of whatever uses it.
            Op::Gep => u32::from(!operation.by_constant),
            // A conditional move takes no immediate, so the constant needs an instruction of its own.
            Op::UMin | Op::UMax | Op::SMin | Op::SMax
                if operation.by_constant && !operation.ty.is_vector() =>
            {
                self.look_up(operation).unwrap_or(1) + 1
            }
            // The table holds integers alone.
            op if op.is_float() => op.row().weight.div_ceil(Op::Add.row().weight),
            _ => self.look_up(operation).unwrap_or(1),
        };
        Cost { main: units.saturating_mul(UNIT_WEIGHT).saturating_add(1), ..InstructionCount.cost(operation) }
    }

    fn is_of_machine(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Module;

    fn model(triple: &str, kind: CostKind) -> Option<Arc<dyn CostModel>> {
        let text = format!("target triple = \"{triple}\"\ndefine void @f() {{ ret void }}");
        kind.model(&Module::parse(text.as_bytes(), "f").unwrap().functions())
    }

    fn cost(model: &dyn CostModel, op: Op, ty: Type, operand: Type) -> u32 {
        model.cost(Operation { op, ty, operand, by_constant: false }).main
    }

    #[test]
    fn costs_follow_the_target() {
        let (int, long) = (Type::int(32), Type::int(64));
        let [x86, arm] =
            ["x86_64-linux-gnu", "aarch64-linux-gnu"].map(|triple| model(triple, CostKind::Latency).unwrap());
        for model in [&*x86, &*arm] {
            assert!(cost(model, Op::SDiv, long, long) > cost(model, Op::Add, long, long));
            assert!(cost(model, Op::Trunc, int, long) < cost(model, Op::Add, int, int));
            assert!(
                cost(model, Op::Add, Type::int(4096), Type::int(4096)) > cost(model, Op::Add, long, long)
            );
        }
        // Only AArch64 has an instruction for this.
        assert!(cost(&*x86, Op::BitReverse, int, int) > cost(&*arm, Op::BitReverse, int, int));
    }

    #[test]
    fn a_scalar_model_serves_the_functions_without_vectors() {
        let text = "target triple = \"x86_64-linux-gnu\"
            define i8 @scalar(i8 %x) { %y = add i8 %x, 1 ret i8 %y }
            define void @vector(<2 x i8> %x) { %y = add <2 x i8> %x, %x ret void }";
        let mut module = Module::parse(text.as_bytes(), "f").unwrap();
        let functions = module.functions();
        let has_vectors: Vec<bool> = functions.definitions().iter().map(|each| each.has_vectors()).collect();
        assert_eq!(has_vectors, [false, true]);
        let [full, scalar] = [CostKind::model, CostKind::scalar_model]
            .map(|make| make(CostKind::Latency, &functions).unwrap());
        for op in Op::integral() {
            let ty = Type::int(64);
            assert_eq!(cost(&*full, op, ty, ty), cost(&*scalar, op, ty, ty), "{op}");
        }
    }

    #[test]
    fn only_target_costs_need_a_target() {
        assert!(model("", CostKind::Size).is_none());
        assert!(model("", CostKind::Instructions).is_some());
    }
}
