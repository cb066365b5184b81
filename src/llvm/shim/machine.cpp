// Target machines for trial compiles, and LLVM's own passes under them. ../backend/machine.rs is the other side.
#include "machine.h"
#include "shim.h"

#include <llvm/IR/StructuralHash.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace {

// `TargetMachine` has a setter for this, and no getter.
struct ThresholdReader : TargetMachine {
  static uint64_t read(const TargetMachine &Machine) { return Machine.*&ThresholdReader::LargeDataThreshold; }
};

template <typename... Fields> void describe(raw_ostream &OS, Fields... Each) { ((OS << uint64_t(Each) << ' '), ...); }

} // namespace

extern "C" {

TargetMachine *eqopt_machine_of_module(Module *M) {
  [[maybe_unused]] static bool Initialized = (InitializeAllTargetInfos(), InitializeAllTargets(),
                                              InitializeAllTargetMCs(), InitializeAllAsmPrinters(),
                                              InitializeAllAsmParsers(), true);
  std::string Error;
  const Target *Found = TargetRegistry::lookupTarget(M->getTargetTriple(), Error);
  if (!Found)
    return nullptr;
  TargetOptions Options;
  Options.UseInitArray = true;
  Options.EmulatedTLS = M->getTargetTriple().hasDefaultEmulatedTLS();
  Options.DataSections = M->getTargetTriple().hasDefaultDataSections();
  std::unique_ptr<TargetMachine> Machine(
      Found->createTargetMachine(M->getTargetTriple(), "", "", Options, {}, M->getCodeModel()));
  return Machine && Machine->isCompatibleDataLayout(M->getDataLayout()) ? Machine.release() : nullptr;
}

TargetMachine *eqopt_machine_copy(const TargetMachine *Model) {
  TargetOptions Options = Model->Options;
  Options.StackUsageOutput.clear();
  Options.MCOptions.SplitDwarfFile.clear();
  Options.MCOptions.AsSecureLogFile.clear();
  TargetMachine *Copy = Model->getTarget().createTargetMachine(
      Model->getTargetTriple(), Model->getTargetCPU(), Model->getTargetFeatureString(), Options,
      Model->getRelocationModel(), Model->getCodeModel(), Model->getOptLevel());
  Copy->setLargeDataThreshold(ThresholdReader::read(*Model));
  return Copy;
}

void eqopt_machine_close(TargetMachine *Machine) { delete Machine; }

void eqopt_machine_describe(const TargetMachine *Machine, Bytes *Out) {
  std::string Text;
  raw_string_ostream OS(Text);
  const TargetOptions &O = Machine->Options;
  OS << Machine->getTargetTriple().str() << '\n' << Machine->getTargetCPU() << '\n'
     << Machine->getTargetFeatureString() << '\n' << O.MCOptions.ABIName << '\n';
  describe(OS, Machine->getRelocationModel(), Machine->getCodeModel(), Machine->getOptLevel(),
           ThresholdReader::read(*Machine), O.BinutilsVersion.first, O.BinutilsVersion.second);
  describe(OS, O.NoInfsFPMath, O.NoNaNsFPMath, O.NoTrappingFPMath, O.NoSignedZerosFPMath, O.AllowFPOpFusion,
           O.HonorSignDependentRoundingFPMathOption, O.FloatABIType, O.VecLib, O.PPCGenScalarMASSEntries);
  describe(OS, O.EnableAIXExtendedAltivecABI, O.EABIVersion, O.ThreadModel, O.ExceptionModel, O.TLSSize,
           O.EmulatedTLS, O.EnableTLSDESC, O.SwiftAsyncFramePointer, O.GuaranteedTailCallOpt);
  describe(OS, O.StackSymbolOrdering, O.EnableFastISel, O.EnableGlobalISel, O.GlobalISelAbort, O.EnableIPRA,
           O.EnableMachineOutliner, O.SupportsDefaultOutlining, O.EnableMachineFunctionSplitter,
           O.EnableStaticDataPartitioning, O.EnableCFIFixup, O.TrapUnreachable, O.NoTrapAfterNoreturn);
  describe(OS, O.NoZerosInBSS, O.UseInitArray, O.DisableIntegratedAS, O.FunctionSections, O.DataSections,
           O.BBSections, O.XCOFFTracebackTable, O.XCOFFReadOnlyPointers, O.XRayFunctionIndex, O.Hotpatch,
           O.JMCInstrument, O.LoopAlignment, O.MCOptions.MCRelaxAll, O.MCOptions.X86RelaxRelocations,
           O.MCOptions.X86Sse2Avx, O.MCOptions.FDPIC, O.MCOptions.EmitDwarfUnwind);
  if (O.BBSectionsFuncListBuf)
    OS << O.BBSectionsFuncListBuf->getBuffer();
  eqopt_append(Out, Text.data(), Text.size());
}

void eqopt_given_options(Bytes *Out) {
  for (auto &[Name, Option] : cl::getRegisteredOptions())
    if (Option->getNumOccurrences())
      eqopt_append(Out, (Name + "\n").str().data(), Name.size() + 1);
}

bool eqopt_run_passes(TargetMachine *Machine, Module *M, Function *Only, const char *Pipeline, size_t Size) {
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  PassBuilder Builder(Machine);
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  if (Only) {
    FunctionPassManager Passes;
    cantFail(Builder.parsePassPipeline(Passes, StringRef(Pipeline, Size)));
    stable_hash Before = StructuralHash(*Only, /*DetailedHash=*/true);
    Passes.run(*Only, Functions);
    return StructuralHash(*Only, /*DetailedHash=*/true) != Before;
  }
  ModulePassManager Passes;
  cantFail(Builder.parsePassPipeline(Passes, StringRef(Pipeline, Size)));
  Passes.run(*M, Modules);
  return true;
}
}
