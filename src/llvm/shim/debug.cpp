// Source locations, debug records and remarks.
#include "shim.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace llvm {
// From Transforms/Utils/Local.h, which is slow to compile.
void salvageDebugInfoForDbgValues(Instruction &I, ArrayRef<DbgVariableRecord *> Records);
} // namespace llvm

namespace {

// Each record is salvaged through at most this many instructions, so that a long dead chain takes linear time.
constexpr unsigned MaxSalvaged = 16;

void salvage(DbgVariableRecord &Record, function_ref<bool(Value *)> IsLost) {
  auto LostValue = [&]() -> Value * {
    auto Operands = Record.location_ops();
    auto Found = find_if(Operands, IsLost);
    return Found == Operands.end() ? nullptr : *Found;
  };
  auto LostAddress = [&]() -> Value * {
    return Record.isDbgAssign() && IsLost(Record.getAddress()) ? Record.getAddress() : nullptr;
  };
  for (unsigned Step = 0; Step < MaxSalvaged && LostValue(); ++Step)
    salvageDebugInfoForDbgValues(*cast<Instruction>(LostValue()), &Record);
  if (LostValue())
    Record.setKillLocation();
  for (unsigned Step = 0; Step < MaxSalvaged && LostAddress(); ++Step)
    salvageDebugInfoForDbgValues(*cast<Instruction>(LostAddress()), &Record);
  if (LostAddress())
    Record.setKillAddress();
}

} // namespace

extern "C" {

void eqopt_salvage_records(Function *F, Value **Values, size_t Count) {
  DenseSet<Value *> Lost(Values, Values + Count);
  for (Instruction &I : instructions(F))
    for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
      salvage(Record, [&](Value *V) { return Lost.contains(V); });
}

void eqopt_salvage_early_records(Function *F) {
  DominatorTree Dominators(*F);
  for (Instruction &I : instructions(F))
    for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
      salvage(Record, [&](Value *V) { return isa_and_nonnull<Instruction>(V) && !Dominators.dominates(V, &I); });
}

DILocation *eqopt_location(Instruction *I) { return I->getDebugLoc().get(); }

DILocation *eqopt_merge_locations(DILocation *First, DILocation *Second) {
  return DILocation::getMergedLocation(First, Second);
}

void eqopt_set_location(Instruction *I, DILocation *Location) {
  if (Location)
    I->setDebugLoc(Location);
  else
    I->dropLocation();
}

void eqopt_remark(Instruction *I, const char *Text, size_t Size, Bytes *Out) {
  OptimizationRemarkMissed Remark("eqopt", "LeftAlone", I);
  Remark << StringRef(Text, Size);
  I->getContext().diagnose(Remark);
  std::string Place = Remark.isLocationAvailable() ? Remark.getLocationStr() + ": " : "";
  eqopt_append(Out, Place.data(), Place.size());
}
}
