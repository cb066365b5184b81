// The removal of edges: decided branches, switch cases, and blocks that repeat another.
#include "shim.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace {

bool mayStandForTwo(const Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  if (!Call)
    return !isa<PHINode, AllocaInst, CallBase>(I) && !I.isEHPad() && !I.getType()->isTokenTy();
  return !Call->cannotMerge() && !Call->isConvergent() && !Call->isInlineAsm() && !Call->isMustTailCall() &&
         !Call->canReturnTwice() && !Call->hasOperandBundles() && !Call->getType()->isTokenTy() &&
         !Call->hasMetadata(LLVMContext::MD_callsite) && !Call->hasMetadata(LLVMContext::MD_memprof);
}

// Later edits may have changed either block, so what the engine saw is checked again.
bool repeats(BasicBlock &Copy, BasicBlock &Kept) {
  auto MayBeRedirected = [](BasicBlock *From) { return isa<BranchInst, SwitchInst, InvokeInst>(From->getTerminator()); };
  if (Copy.size() != Kept.size() || Copy.hasAddressTaken() || !all_of(predecessors(&Copy), MayBeRedirected))
    return false;
  DenseMap<Value *, Value *> Twins;
  auto Corresponds = [&](Value *Ours, Value *Theirs) { return Twins.lookup_or(Ours, Ours) == Theirs; };
  for (auto [Ours, Theirs] : zip(Copy, Kept)) {
    if (!mayStandForTwo(Ours) || !mayStandForTwo(Theirs) || !Ours.isSameOperationAs(&Theirs) ||
        !equal(Ours.operands(), Theirs.operands(), Corresponds))
      return false;
    if (auto *Call = dyn_cast<CallInst>(&Ours); Call && Call->getFunctionType() != cast<CallInst>(Theirs).getFunctionType())
      return false;
    if (Ours.isUsedOutsideOfBlock(&Copy) || Theirs.isUsedOutsideOfBlock(&Kept))
      return false;
    Twins[&Ours] = &Theirs;
  }
  for (BasicBlock *Next : successors(&Copy))
    for (PHINode &Phi : Next->phis())
      if (!Corresponds(Phi.getIncomingValueForBlock(&Copy), Phi.getIncomingValueForBlock(&Kept)))
        return false;
  return true;
}

} // namespace

extern "C" {

uint32_t eqopt_call_key(Instruction *I) {
  auto *Call = dyn_cast<CallInst>(I);
  if (!Call || !mayStandForTwo(*Call))
    return 0;
  hash_code Key = hash_combine(Call->getFunctionType(), Call->getAttributes().getRawPointer(), Call->getCallingConv(),
                               Call->getTailCallKind());
  for (Value *Operand : Call->operands())
    Key = hash_combine(Key, isa<Instruction, Argument>(Operand) ? nullptr : Operand);
  return uint32_t(size_t(Key)) | 1;
}

void eqopt_merge_tail(BasicBlock *Copy, BasicBlock *Kept) {
  if (!repeats(*Copy, *Kept))
    return;
  for (auto [Ours, Theirs] : zip(*Copy, *Kept)) {
    Theirs.andIRFlags(&Ours);
    MDNode *Loop = Theirs.getMetadata(LLVMContext::MD_loop);
    combineMetadataForCSE(&Theirs, &Ours, /*DoesKMove=*/true);
    Theirs.setMetadata(LLVMContext::MD_loop, Loop);
    Theirs.applyMergedLocation(Theirs.getDebugLoc(), Ours.getDebugLoc());
    // A record of either path would be wrong on the other.
    Theirs.cloneDebugInfoFrom(&Ours);
    for (DbgVariableRecord &Record : filterDbgVars(Theirs.getDbgRecordRange()))
      if (!Record.isDbgDeclare())
        Record.setKillLocation();
  }
  for (BasicBlock *From : to_vector(predecessors(Copy)))
    From->getTerminator()->replaceSuccessorWith(Copy, Kept);
}

void eqopt_drop_case(BasicBlock *Block, ConstantInt *Value) {
  SwitchInstProfUpdateWrapper Switch(*cast<SwitchInst>(Block->getTerminator()));
  auto Case = Switch->findCaseValue(Value);
  // A constant condition may name this very case, to stand for its edge.
  if (isa<Constant>(Switch->getCondition()) || Case == Switch->case_default())
    return;
  auto Weight = Switch.getSuccessorWeight(Case->getSuccessorIndex());
  if (Weight && Case->getCaseSuccessor() == Switch->getDefaultDest())
    Switch.setSuccessorWeight(0, SaturatingAdd(*Weight, Switch.getSuccessorWeight(0).value_or(0)));
  Case->getCaseSuccessor()->removePredecessor(Block, /*KeepOneInputPHIs=*/true);
  Switch.removeCase(Case);
}

bool eqopt_has_block_addresses(Function *F) {
  return any_of(*F, [](BasicBlock &Block) { return Block.hasAddressTaken(); });
}

bool eqopt_prune(Function *F) {
  if (eqopt_has_block_addresses(F))
    return false;
  SmallVector<WeakVH> Loosened;
  for (BasicBlock &Block : *F) {
    Instruction *Last = Block.getTerminator();
    bool HasOneWay = Last->getNumOperands() > 1 && Block.getUniqueSuccessor();
    if (isa<BranchInst, SwitchInst>(Last) && (isa<ConstantInt>(Last->getOperand(0)) || HasOneWay)) {
      append_range(Loosened, successors(&Block));
      ConstantFoldTerminator(&Block, /*DeleteDeadConditions=*/true);
    }
  }
  for (BasicBlock &Block : *F)
    if (pred_empty(&Block) && !Block.isEntryBlock())
      append_range(Loosened, successors(&Block));
  bool Changed = EliminateUnreachableBlocks(*F) || !Loosened.empty();
  for (Value *Each : Loosened)
    if (auto *Block = cast_or_null<BasicBlock>(Each)) {
      BasicBlock *Next = Block->getUniqueSuccessor();
      if (Next && Next != Block)
        MergeBlockIntoPredecessor(Next);
      MergeBlockIntoPredecessor(Block);
    }
  return Changed;
}
}
