// What part an instruction plays, as far as moving it goes.
#include "shim.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

bool isInstrumented(const Function &F) {
  using A = Attribute;
  auto Has = [&](A::AttrKind Kind) { return F.hasFnAttribute(Kind); };
  return any_of(std::array{A::SanitizeAddress, A::SanitizeHWAddress, A::SanitizeMemory, A::SanitizeMemTag,
                           A::SanitizeThread, A::SanitizeType, A::SanitizeNumericalStability},
                Has);
}

// Whether it calls the C library's `memcmp` or `bcmp`, which `-fno-builtin` denies.
bool comparesBytes(const CallInst &Call) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !is_contained({"memcmp", "bcmp"}, Callee->getName()) || Callee->hasLocalLinkage())
    return false;
  TargetLibraryInfoImpl Functions(Call.getModule()->getTargetTriple());
  TargetLibraryInfo Library(Functions, Call.getFunction());
  LibFunc Which;
  return Library.getLibFunc(Call, Which) && Library.has(Which) && !Call.hasOperandBundles() && !Call.isMustTailCall();
}

// LLVM calls `fmuladd` commutative too, for the first two of its three operands. An attribute stays with its position.
bool mayExchangeOperands(const Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  return I.isCommutative() && (!Call || (Call->arg_size() == 2 && !Call->getParamAttributes(0).hasAttributes() &&
                                         !Call->getParamAttributes(1).hasAttributes()));
}

Role roleOf(Instruction &I) {
  if (isa<AllocaInst>(I))
    return Role::Slot;
  if (isa<UnreachableInst>(I))
    return Role::Unreachable;
  auto *Load = dyn_cast<LoadInst>(&I);
  auto *Store = dyn_cast<StoreInst>(&I);
  if (((Load && Load->isSimple()) || (Store && Store->isSimple())) && !isInstrumented(*I.getFunction()) &&
      !getLoadStorePointerOperand(&I)->isSwiftError())
    return Load ? Role::Load : Role::Store;
  if (auto *Bulk = dyn_cast<MemIntrinsic>(&I); Bulk && isa<MemSetInst, MemTransferInst>(I) && isa<CallInst>(I) &&
                                               !Bulk->isVolatile() && !Bulk->hasOperandBundles() &&
                                               !Bulk->isMustTailCall() && !isInstrumented(*I.getFunction()))
    return isa<MemSetInst>(I) ? Role::Fill : Role::Copy;
  if (isa<CallInst>(I) && comparesBytes(cast<CallInst>(I)) && !isInstrumented(*I.getFunction()))
    return Role::Compare;
  if (I.isLifetimeStartOrEnd())
    return Role::Lifetime;
  auto *Call = dyn_cast<CallBase>(&I);
  bool IsArithmetic = Call ? isa<IntrinsicInst>(Call) && isa<FPMathOperator>(Call) && !Call->isConvergent() &&
                                 !Call->hasOperandBundles() && !Call->isMustTailCall() &&
                                 !Call->getAttributes().hasAttrSomewhere(Attribute::NoUndef)
                           : isa<BinaryOperator, UnaryOperator, CastInst, CmpInst>(I);
  if (IsArithmetic && !I.mayReadOrWriteMemory() && !I.getFunction()->hasFnAttribute(Attribute::StrictFP) &&
      !I.hasMetadata(LLVMContext::MD_noundef) && isSafeToSpeculativelyExecuteWithVariableReplaced(&I))
    return mayExchangeOperands(I) ? Role::CommutativeArithmetic : Role::Arithmetic;
  return Call ? Role::Call : Role::Fixed;
}

} // namespace

extern "C" {

Role eqopt_role(Value *V) {
  if (auto *A = dyn_cast<Argument>(V))
    return A->isSwiftError() || A->hasPassPointeeByValueCopyAttr() ? Role::Slot : Role::Fixed;
  return roleOf(*cast<Instruction>(V));
}

bool eqopt_is_replaceable_constant(Instruction *I, uint32_t Index) {
  Value *Operand = I->getOperand(Index);
  auto *Global = dyn_cast<GlobalValue>(Operand);
  if (Global ? Global->isThreadLocal() : !isa<ConstantInt, ConstantFP, ConstantPointerNull>(Operand))
    return false;
  if (auto *Call = dyn_cast<CallBase>(I))
    return Index < Call->arg_size() && !isa<IntrinsicInst>(Call) && !Call->isInlineAsm() && !Call->isMustTailCall() &&
           !Call->isPassPointeeByValueArgument(Index) && !Call->paramHasAttr(Index, Attribute::ImmArg);
  return isa<LoadInst, StoreInst, BinaryOperator, CmpInst>(I);
}
}
