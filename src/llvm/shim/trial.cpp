// A passing copy of a function, on which edits can be tried.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

extern "C" {

// LLVM's own cloning would copy debug information, and give the copy block addresses of its own.
Function *eqopt_copy_function(Function *F) {
  auto *Copy = Function::Create(F->getFunctionType(), F->getLinkage(), F->getAddressSpace(), "eqopt.trial",
                                F->getParent());
  Copy->copyAttributesFrom(F);
  Copy->setComdat(F->getComdat());
  Copy->copyMetadata(F, 0);
  Copy->eraseMetadata(LLVMContext::MD_dbg);
  DenseMap<Value *, Value *> Copies;
  for (auto [Old, New] : zip(F->args(), Copy->args()))
    Copies[&Old] = &New;
  for (BasicBlock &Block : *F) {
    BasicBlock *NewBlock = BasicBlock::Create(F->getContext(), "", Copy);
    Copies[&Block] = NewBlock;
    for (Instruction &I : Block) {
      Instruction *New = I.clone();
      New->insertInto(NewBlock, NewBlock->end());
      New->setDebugLoc({});
      New->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
      Copies[&I] = New;
    }
  }
  for (Instruction &I : instructions(Copy)) {
    for (Use &Operand : I.operands())
      if (Value *New = Copies.lookup(Operand))
        Operand.set(New);
    if (auto *Phi = dyn_cast<PHINode>(&I))
      for (unsigned Index = 0; Index < Phi->getNumIncomingValues(); ++Index)
        Phi->setIncomingBlock(Index, cast<BasicBlock>(Copies[Phi->getIncomingBlock(Index)]));
  }
  return Copy;
}

void eqopt_erase_copy(Function *Copy) {
  auto &Functions = Copy->getParent()->getFunctionList();
  Copy->dropAllReferences();
  Functions.erase(Copy->getIterator(), Functions.end());
}
}
