// Questions for LLVM's alias analyses.
#include "shim.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

// How many earlier instructions that touch memory each access is compared with.
constexpr size_t Window = 12;

using ReceivePair = void (*)(void *Out, Value *, Value *);

struct Analyses {
  TargetLibraryInfoImpl Functions;
  TargetLibraryInfo Library;
  AssumptionCache Assumptions;
  BasicAAResult Basic;
  AAResults All;

  Analyses(Function &F, DominatorTree *Dominators)
      : Functions(F.getParent()->getTargetTriple()), Library(Functions, &F), Assumptions(F),
        Basic(F.getDataLayout(), F, Library, Assumptions, Dominators), All(Library) {
    All.addAAResult(Basic);
  }
};

bool isPlain(Instruction &I) { return isa<LoadInst, StoreInst>(I) && eqopt_role(&I) != Role::Fixed; }

// Whether a plain load or store gives the same result on either side of `Other`.
bool commute(BatchAAResults &Aliases, Instruction &Access, Instruction &Other) {
  if (!isa<LoadInst, StoreInst>(Other) && !Other.isLifetimeStartOrEnd())
    return false;
  if (Other.isAtomic() || Other.isVolatile())
    return false;
  ModRefInfo Effect = Aliases.getModRefInfo(&Other, MemoryLocation::get(&Access));
  return isa<LoadInst>(Access) ? !isModSet(Effect) : isNoModRef(Effect);
}

std::pair<Value *, int64_t> placeOf(Instruction &Access) {
  int64_t Offset = 0;
  Value *Base = GetPointerBaseWithConstantOffset(getLoadStorePointerOperand(&Access), Offset, Access.getDataLayout());
  return {Base, Offset};
}

} // namespace

extern "C" {

void eqopt_commuting_accesses(Function *F, ReceivePair Receive, void *Out) {
  DominatorTree Dominators(*F);
  TypeBasedAAResult Types(/*UsingTypeSanitizer=*/false);
  ScopedNoAliasAAResult Scopes;
  Analyses Known(*F, &Dominators);
  Known.All.addAAResult(Scopes);
  Known.All.addAAResult(Types);
  BatchAAResults Aliases(Known.All);
  for (BasicBlock &Block : *F) {
    SmallVector<Instruction *> Earlier;
    for (Instruction &I : Block) {
      if (!I.mayReadOrWriteMemory())
        continue;
      for (Instruction *Other : ArrayRef(Earlier).take_back(Window))
        if (isPlain(I) ? commute(Aliases, I, *Other) : isPlain(*Other) && commute(Aliases, *Other, I))
          Receive(Out, Other, &I);
      Earlier.push_back(&I);
    }
  }
}

// Type and scope metadata stay out of it, since no checker could confirm a value that rests on them.
void eqopt_harmless_writers(Function *F, ReceivePair Receive, void *Out) {
  struct Event {
    Instruction *I;
    std::pair<Value *, int64_t> Place;
    // On the only way here, or -1.
    int Previous;
  };
  SmallVector<Event, 64> Events;
  DenseMap<BasicBlock *, int> LastOf;
  std::optional<Analyses> Known;
  std::optional<BatchAAResults> Aliases;
  for (BasicBlock &Block : *F) {
    int Last = LastOf.lookup_or(Block.getUniquePredecessor(), -1);
    for (Instruction &I : Block) {
      bool IsPlain = isPlain(I);
      if (!IsPlain && !I.mayWriteToMemory())
        continue;
      Events.push_back({&I, IsPlain ? placeOf(I) : std::pair<Value *, int64_t>(), Last});
      SmallVector<Instruction *, Window> Writers;
      int At = IsPlain ? Last : -1;
      for (size_t Count = 0; At >= 0 && Events[At].Place != Events.back().Place; ++Count) {
        if (Events[At].I->mayWriteToMemory())
          Writers.push_back(Events[At].I);
        At = Count < Window ? Events[At].Previous : -1;
      }
      Last = Events.size() - 1;
      for (Instruction *Writer : At >= 0 ? ArrayRef(Writers) : ArrayRef<Instruction *>()) {
        if (!Aliases)
          Aliases.emplace(Known.emplace(*F, nullptr).All);
        MemoryLocation Bytes = MemoryLocation::get(&I).getWithoutAATags();
        if (Writer->isAtomic() || Writer->isVolatile() || isModSet(Aliases->getModRefInfo(Writer, Bytes)))
          break;
        Receive(Out, Writer, &I);
      }
    }
    LastOf[&Block] = Last;
  }
}
}
