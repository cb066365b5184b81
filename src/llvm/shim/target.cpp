// LLVM's cost model for a module's target.
#include "shim.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

struct OwnedTarget {
  std::unique_ptr<TargetMachine> Machine;
  TargetTransformInfo Info;
};

namespace {

InstructionCost intrinsicCost(const TTI &Info, TTI::TargetCostKind Metric, Intrinsic::ID Id, Type *Ty, Type *Operand,
                              unsigned Arity) {
  SmallVector<Type *, 3> Types(Arity, Operand);
  if (Id == Intrinsic::abs || Id == Intrinsic::ctlz || Id == Intrinsic::cttz)
    Types.push_back(Type::getInt1Ty(Ty->getContext()));
  return Info.getIntrinsicInstrCost(IntrinsicCostAttributes(Id, Ty, Types), Metric);
}

InstructionCost opcodeCost(const TTI &Info, TTI::TargetCostKind Metric, unsigned Opcode, unsigned Detail, Type *Ty,
                           Type *Operand, bool ByConstant) {
  TTI::OperandValueInfo Second{ByConstant ? TTI::OK_UniformConstantValue : TTI::OK_AnyValue, TTI::OP_None};
  if (Instruction::isBinaryOp(Opcode))
    return Info.getArithmeticInstrCost(Opcode, Ty, Metric, {}, Second);
  if (Instruction::isCast(Opcode))
    return Info.getCastInstrCost(Opcode, Ty, Operand, TTI::CastContextHint::None, Metric);
  if (Opcode == Instruction::ICmp)
    return Info.getCmpSelInstrCost(Opcode, Operand, Ty, CmpInst::Predicate(Detail), Metric, {}, Second);
  if (Opcode == Instruction::Select)
    return Info.getCmpSelInstrCost(Opcode, Ty, Ty->getWithNewBitWidth(1), CmpInst::BAD_ICMP_PREDICATE, Metric);
  return InstructionCost::getInvalid();
}

} // namespace

extern "C" {

OwnedTarget *eqopt_target_open(Function *F) {
  [[maybe_unused]] static bool Initialized =
      (InitializeAllTargetInfos(), InitializeAllTargets(), InitializeAllTargetMCs(), true);
  const Triple &Name = F->getParent()->getTargetTriple();
  std::string Error;
  const Target *Found = TargetRegistry::lookupTarget(Name, Error);
  std::unique_ptr<TargetMachine> Machine(Found ? Found->createTargetMachine(Name, "", "", {}, {}) : nullptr);
  if (!Machine)
    return nullptr;
  TargetTransformInfo Info = Machine->getTargetTransformInfo(*F);
  return new OwnedTarget{std::move(Machine), std::move(Info)};
}

const TTI *eqopt_target_info(OwnedTarget *Owned) { return &Owned->Info; }

void eqopt_target_close(OwnedTarget *Owned) { delete Owned; }

int64_t eqopt_target_cost(const TTI *Info, bool ForSize, uint32_t Kind, uint32_t Detail, Type *Ty, Type *Operand,
                          uint32_t Arity, bool ByConstant) {
  auto Metric = ForSize ? TTI::TCK_CodeSize : TTI::TCK_Latency;
  InstructionCost Cost = Kind >= FirstIntrinsicKind
                             ? intrinsicCost(*Info, Metric, Kind - FirstIntrinsicKind, Ty, Operand, Arity)
                             : opcodeCost(*Info, Metric, Kind, Detail, Ty, Operand, ByConstant);
  return Cost.isValid() ? Cost.getValue() : -1;
}
}
