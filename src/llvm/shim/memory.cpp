// What pointers point at, and new loads and stores.
#include "shim.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

// The contents of larger constants are not read.
constexpr uint64_t MaxContents = 4096;

struct Pointee {
  enum : uint8_t { Unknown, Stack, Variable, ReadOnly, Within, Unshared } Kind = Unknown;
  uint64_t Size = 0;
  Value *Global = nullptr;
  int64_t Offset = 0;
};

extern "C" {

bool eqopt_may_access_null(Function *F) { return F->nullPointerIsDefined(); }

Pointee eqopt_pointee(Function *F, Value *V, Bytes *Contents) {
  const DataLayout &DL = F->getDataLayout();
  if (auto *A = dyn_cast<Argument>(V))
    return {A->hasNoAliasAttr() ? Pointee::Unshared : Pointee::Unknown};
  if (auto *Alloca = dyn_cast<AllocaInst>(V); Alloca && Alloca->isStaticAlloca() && !Alloca->isSwiftError())
    if (auto Size = Alloca->getAllocationSize(DL); Size && Size->isFixed())
      return {Pointee::Stack, Size->getFixedValue()};
  if (auto *Global = dyn_cast<GlobalVariable>(V); Global && Global->getValueType()->isSized()) {
    uint64_t Size = DL.getTypeAllocSize(Global->getValueType());
    if (Global->isConstant() && Global->hasDefinitiveInitializer() && Size <= MaxContents) {
      Constant *Array = ReadByteArrayFromGlobal(Global, 0);
      if (auto *Data = dyn_cast_or_null<ConstantDataArray>(Array))
        eqopt_append(Contents, Data->getRawDataValues().data(), Size);
      else if (Array)
        eqopt_append(Contents, std::string(Size, 0).data(), Size);
    }
    return {Global->isConstant() && !Global->isExternallyInitialized() ? Pointee::ReadOnly : Pointee::Variable, Size};
  }
  if (isa<ConstantExpr>(V)) {
    APInt Offset(DL.getIndexTypeSizeInBits(V->getType()), 0);
    Value *Base = V;
    for (GEPOperator *Gep; (Gep = dyn_cast<GEPOperator>(Base)); Base = Gep->getPointerOperand())
      if (Gep->getInRange() || !Gep->accumulateConstantOffset(DL, Offset))
        return {};
    if (isa<GlobalVariable>(Base) && Offset.isSignedIntN(64))
      return {Pointee::Within, 0, Base, Offset.getSExtValue()};
  }
  return {};
}

Value *eqopt_create_access(Type *Ty, Value **Operands, size_t Count, uint8_t AlignLog2) {
  Align Alignment(uint64_t(1) << AlignLog2);
  if (Count == 1)
    return new LoadInst(Ty, Operands[0], "", /*isVolatile=*/false, Alignment);
  return new StoreInst(Operands[0], Operands[1], /*isVolatile=*/false, Alignment);
}
}
