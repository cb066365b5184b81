// Parsing, checking and printing modules.
#include "shim.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

namespace {

class BytesStream : public raw_ostream {
  Bytes *Out;
  uint64_t Written = 0;

  void write_impl(const char *Data, size_t Size) override {
    eqopt_append(Out, Data, Size);
    Written += Size;
  }
  uint64_t current_pos() const override { return Written; }

public:
  explicit BytesStream(Bytes *Out) : Out(Out) {}
  ~BytesStream() override { flush(); }
};

// As under `opt`, a module with a triple and no layout gets its target's layout.
ParserCallbacks parserCallbacks() {
  ParserCallbacks Callbacks;
  Callbacks.DataLayout = [](StringRef Target, StringRef Layout) -> std::optional<std::string> {
    if (!Layout.empty() || Target.empty())
      return std::nullopt;
    return Triple(Target).computeDataLayout();
  };
  return Callbacks;
}

bool hasDebugInfo(const Function &F) {
  auto IsLocated = [](const Instruction &I) { return I.getDebugLoc() || I.hasDbgRecords(); };
  return F.hasMetadata(LLVMContext::MD_dbg) || any_of(instructions(F), IsLocated);
}

} // namespace

extern "C" {

void eqopt_set_option(const char *Name, bool Value) {
  if (cl::Option *Option = cl::getRegisteredOptions().lookup(Name))
    static_cast<cl::opt<bool> *>(Option)->setValue(Value);
}

Module *eqopt_parse(LLVMContext *Context, const char *Data, size_t Size, const char *Name, Bytes *Error) {
  SMDiagnostic Diagnostic;
  auto Parsed = parseIR(MemoryBufferRef(StringRef(Data, Size), Name), Diagnostic, *Context, parserCallbacks());
  if (!Parsed) {
    BytesStream OS(Error);
    Diagnostic.print(nullptr, OS, /*ShowColors=*/false, /*ShowKindLabel=*/false);
  }
  return Parsed.release();
}

Module *eqopt_open_bitcode(LLVMContext *Context, const char *Data, size_t Size, const char *Name) {
  auto Opened = expectedToStdOptional(getOwningLazyBitcodeModule(
      MemoryBuffer::getMemBufferCopy(StringRef(Data, Size), Name), *Context, false, false, parserCallbacks()));
  if (!Opened)
    return nullptr;
  Module &M = **Opened;
  auto IsDebugInfo = [](NamedMDNode &Node) { return Node.getName().starts_with("llvm.dbg."); };
  if (errorToBool(M.materializeMetadata()) || any_of(M.named_metadata(), IsDebugInfo) || verifyModule(M))
    return nullptr;
  return Opened->release();
}

bool eqopt_load_function(Function *F) {
  return !errorToBool(F->materialize()) && !hasDebugInfo(*F) && !verifyFunction(*F);
}

bool eqopt_finish_bitcode(Module *M) { return !errorToBool(M->materializeAll()); }

bool eqopt_verify_function(Function *F) { return !verifyFunction(*F); }

bool eqopt_verify(Module *M, bool *DroppedDebugInfo, Bytes *Error) {
  if (DroppedDebugInfo && getDebugMetadataVersionFromModule(*M) != DEBUG_METADATA_VERSION)
    *DroppedDebugInfo = StripDebugInfo(*M);
  BytesStream OS(Error);
  bool BrokenDebugInfo = false;
  if (verifyModule(*M, &OS, DroppedDebugInfo ? &BrokenDebugInfo : nullptr))
    return false;
  if (BrokenDebugInfo)
    *DroppedDebugInfo = StripDebugInfo(*M);
  return true;
}

void eqopt_print(Module *M, bool AsText, bool KeepsUseOrder, Bytes *Out) {
  BytesStream OS(Out);
  if (AsText)
    M->print(OS, nullptr);
  else
    WriteBitcodeToFile(*M, OS, KeepsUseOrder);
}

bool eqopt_is_optnone(Function *F) { return F->hasOptNone(); }

bool eqopt_has_vectors(Function *F) {
  return any_of(instructions(F), [](Instruction &I) { return I.getType()->isVectorTy(); });
}

bool eqopt_is_optsize(Function *F) { return F->hasOptSize(); }

bool eqopt_is_minsize(Function *F) { return F->hasMinSize(); }
}
