// Copies of modules and functions that can be compiled without a trace. ../backend is the other side.
#include "machine.h"
#include "shim.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace {

// The back end turns a short copy from a constant into stores of its bytes.
constexpr uint64_t MaxKeptConstantBytes = 256;
constexpr StringLiteral LocalPrefix = "eqopt.local.";

struct Silence : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
  bool isAnalysisRemarkEnabled(StringRef) const override { return false; }
  bool isMissedOptRemarkEnabled(StringRef) const override { return false; }
  bool isPassedOptRemarkEnabled(StringRef) const override { return false; }
  bool isAnyRemarkEnabled() const override { return false; }
};

// Declares each global that a copied body names.
class Declarer final : public ValueMaterializer {
  Module &Destination;

  GlobalValue *declareVariable(const GlobalValue &Global, const Twine &Name) {
    auto *Old = dyn_cast<GlobalVariable>(&Global);
    auto *New = new GlobalVariable(Destination, Global.getValueType(), Old && Old->isConstant(),
                                   GlobalValue::ExternalLinkage, nullptr, Name, nullptr,
                                   Global.getThreadLocalMode(), Global.getAddressSpace());
    if (!Old)
      return New;
    const DataLayout &DL = Destination.getDataLayout();
    New->copyAttributesFrom(Old);
    if (Old->getValueType()->isSized())
      New->setAlignment(Old->getPointerAlignment(DL));
    if (Old->isConstant() && Old->hasDefinitiveInitializer() && !Old->getInitializer()->needsRelocation() &&
        DL.getTypeAllocSize(Old->getValueType()) <= MaxKeptConstantBytes) {
      New->setInitializer(const_cast<Constant *>(Old->getInitializer()));
      New->setLinkage(GlobalValue::AvailableExternallyLinkage);
    }
    return New;
  }

  GlobalValue *declareFunction(const GlobalValue &Global, const Twine &Name) {
    auto *New = Function::Create(cast<FunctionType>(Global.getValueType()), GlobalValue::ExternalLinkage,
                                 Global.getAddressSpace(), Name, &Destination);
    if (auto *Old = dyn_cast<Function>(&Global)) {
      New->setAttributes(Old->getAttributes());
      New->setCallingConv(Old->getCallingConv());
    }
    return New;
  }

  GlobalValue *declare(const GlobalValue &Global) {
    // Names such as `.str.12` change with the rest of the file, and the back end does not read them.
    bool IsLocal = Global.hasLocalLinkage() || !Global.hasName() || Global.getName().starts_with(LocalPrefix);
    if (GlobalValue *Known = IsLocal ? nullptr : Destination.getNamedValue(Global.getName()))
      return Known;
    std::string Name = IsLocal ? (LocalPrefix + Twine(Destination.size() + Destination.global_size())).str()
                               : Global.getName().str();
    GlobalValue *New =
        isa<FunctionType>(Global.getValueType()) ? declareFunction(Global, Name) : declareVariable(Global, Name);
    if (Global.hasExternalWeakLinkage())
      New->setLinkage(GlobalValue::ExternalWeakLinkage);
    New->setVisibility(Global.getVisibility());
    New->setDSOLocal(Global.isDSOLocal());
    if (Global.hasDLLImportStorageClass())
      New->setDLLStorageClass(GlobalValue::DLLImportStorageClass);
    return New;
  }

public:
  explicit Declarer(Module &Destination) : Destination(Destination) {}

  Value *materialize(Value *V) override {
    if (auto *Global = dyn_cast<GlobalValue>(V))
      return declare(*Global);
    // A block of another function, since those of the copy are mapped already.
    if (isa<BlockAddress>(V))
      return ConstantExpr::getIntToPtr(ConstantInt::get(Type::getInt32Ty(V->getContext()), 1), V->getType());
    // No edit changes its size, and its labels or macros might not assemble apart from the module.
    if (auto *Assembly = dyn_cast<InlineAsm>(V))
      return InlineAsm::get(Assembly->getFunctionType(), "", Assembly->getConstraintString(),
                            Assembly->hasSideEffects(), Assembly->isAlignStack(), Assembly->getDialect(),
                            Assembly->canThrow());
    return nullptr;
  }
};

void copyUseOrder(const Value &Old, ValueToValueMapTy &Copies) {
  if (!Old.hasNUsesOrMore(2))
    return;
  SmallDenseMap<const Use *, unsigned, 16> Ranks;
  for (const Use &Each : Old.uses())
    if (auto *User = dyn_cast_or_null<Instruction>(Copies.lookup(Each.getUser())))
      Ranks.try_emplace(&User->getOperandUse(Each.getOperandNo()), Ranks.size() + 1);
  Copies[&Old]->sortUseList([&](const Use &A, const Use &B) { return Ranks.lookup(&A) < Ranks.lookup(&B); });
}

// A computed `goto` reads its targets from a table, which is only declared beside the copy.
void keepBlockAddresses(Function &F) {
  for (BasicBlock &Block : F)
    if (Block.hasAddressTaken())
      new GlobalVariable(*F.getParent(), F.getType(), true, GlobalValue::PrivateLinkage, BlockAddress::get(&Block));
}

void writeBitcode(const Module &M, Bytes *Out) {
  SmallVector<char, 0> Buffer;
  BitcodeWriter Writer(Buffer);
  Writer.writeModule(M, /*ShouldPreserveUseListOrder=*/true);
  Writer.writeStrtab();
  eqopt_append(Out, Buffer.data(), Buffer.size());
}

} // namespace

Function *eqopt::cloneInto(Module &Destination, const Function &Original, const Twine &Name) {
  auto *Copy = Function::Create(Original.getFunctionType(), GlobalValue::ExternalLinkage,
                                Original.getAddressSpace(), Name, &Destination);
  ValueToValueMapTy Copies;
  Copies[&Original] = Copy;
  for (auto [Old, New] : zip(Original.args(), Copy->args()))
    Copies[&Old] = &New;
  Declarer Declarations(Destination);
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Copy, &Original, Copies, CloneFunctionChangeType::DifferentModule, Returns, "", nullptr, nullptr,
                    &Declarations);
  Copy->setDSOLocal(Original.isDSOLocal());
  Copy->setSection("");
  for (const Argument &Each : Original.args())
    copyUseOrder(Each, Copies);
  for (const BasicBlock &Block : Original) {
    copyUseOrder(Block, Copies);
    for (const Instruction &I : Block)
      copyUseOrder(I, Copies);
  }
  keepBlockAddresses(*Copy);
  return Copy;
}

std::unique_ptr<Module> eqopt::emptyModuleLike(const Module &Model) {
  auto M = std::make_unique<Module>("", Model.getContext());
  M->setTargetTriple(Model.getTargetTriple());
  M->setDataLayout(Model.getDataLayout());
  SmallVector<Module::ModuleFlagEntry> Flags;
  Model.getModuleFlagsMetadata(Flags);
  for (auto &Flag : Flags) {
    StringRef Key = Flag.Key->getString();
    bool IsForDebuggers =
        is_contained({"Debug Info Version", "Dwarf Version", "CodeView", "debug-info-assignment-tracking"}, Key);
    // Such a list may name functions.
    if (!IsForDebuggers && Flag.Behavior != Module::Append)
      M->addModuleFlag(Flag.Behavior, Key, Flag.Val);
  }
  return M;
}

extern "C" {

void eqopt_silence(LLVMContext *Context) {
  Context->setDiagnosticHandler(std::make_unique<Silence>());
  Context->setDiscardValueNames(true);
}

void eqopt_snapshot(Module *M, Bytes *Out) { writeBitcode(*M, Out); }

Module *eqopt_open_snapshot(LLVMContext *Context, const char *Data, size_t Size) {
  auto Parsed = expectedToStdOptional(parseBitcodeFile(MemoryBufferRef(StringRef(Data, Size), ""), *Context));
  if (!Parsed)
    return nullptr;
  StripDebugInfo(**Parsed);
  return Parsed->release();
}

Module *eqopt_isolate(Function *F) {
  auto M = eqopt::emptyModuleLike(*F->getParent());
  Function *Copy = eqopt::cloneInto(*M, *F, F->hasName() ? F->getName() : "eqopt.unnamed");
  // It changes with every edit further up the file.
  for (Instruction &I : instructions(Copy))
    I.setMetadata("srcloc", nullptr);
  if (NamedMDNode *Units = M->getNamedMetadata("llvm.dbg.cu"))
    Units->eraseFromParent();
  return M.release();
}
}
