// The pass that LLVM's pass manager sees. ../host.rs is the other side.
#include "shim.h"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

// Each function that changed, and whether the back end has measured it, after which no pass may touch it.
using Changed = SmallVector<std::pair<Function *, bool>>;

struct Callbacks {
  void *(*Create)(const char *Parameters, size_t Size, bool IsAutomatic, bool IsBeforeLink);
  void (*Run)(void *State, Module *M, Function *Only, const TTI *Info, const TargetMachine *Machine, Changed *Out);
  void (*Destroy)(void *State);
  const char *Cleanup;
};

// Only the builder knows the host's target machine: lld calls no `PreCodeGenCallback`. The member is private,
// and an explicit instantiation is the one place where the language lets it be named.
TargetMachine *machineOf(PassBuilder &Builder);
template <TargetMachine *PassBuilder::*Member> struct MachineAccess {
  friend TargetMachine *machineOf(PassBuilder &Builder) { return Builder.*Member; }
};
template struct MachineAccess<&PassBuilder::TM>;

namespace {

// Marks the pass that joins a standard pipeline, so that a printed pipeline runs it the same way.
constexpr StringLiteral AutomaticParameter = "standard-pipeline";
constexpr StringLiteral BeforeLinkSuffix = "-before-link";

class EqoptPass : public PassInfoMixin<EqoptPass> {
  const Callbacks *Rust;
  std::shared_ptr<void> State;
  std::string Parameters;
  const TargetMachine *Machine = nullptr;

public:
  // Runs on each function that changed.
  FunctionPassManager Cleanup;

  EqoptPass(const Callbacks *Rust, PassBuilder &Builder, StringRef Parameters) : Rust(Rust), Parameters(Parameters) {
    bool IsAutomatic = Parameters.consume_front(AutomaticParameter);
    bool IsBeforeLink = IsAutomatic && Parameters.consume_front(BeforeLinkSuffix);
    State.reset(Rust->Create(Parameters.data(), Parameters.size(), IsAutomatic, IsBeforeLink), Rust->Destroy);
    // `opt` generates no code, and leaves its machine's level at none.
    if (TargetMachine *Hosts = machineOf(Builder); Hosts && Hosts->getOptLevel() != CodeGenOptLevel::None)
      Machine = Hosts;
    if (IsAutomatic)
      cantFail(Builder.parsePassPipeline(Cleanup, Rust->Cleanup));
  }

  static StringRef name() { return "eqopt"; }

  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) {
    OS << name();
    if (!Parameters.empty())
      OS << '<' << Parameters << '>';
  }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    Changed Functions;
    Rust->Run(State.get(), F.getParent(), &F, &Analyses.getResult<TargetIRAnalysis>(F), Machine, &Functions);
    return Functions.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
  }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &ModuleAnalyses) {
    auto First = find_if(M, [](Function &F) { return !F.empty(); });
    if (First == M.end())
      return PreservedAnalyses::all();
    auto &Analyses = ModuleAnalyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    Changed Functions;
    Rust->Run(State.get(), &M, nullptr, &Analyses.getResult<TargetIRAnalysis>(*First), Machine, &Functions);
    if (Functions.empty())
      return PreservedAnalyses::all();
    for (auto [F, IsMeasured] : Functions) {
      if (IsMeasured) {
        Analyses.clear(*F, F->getName());
      } else {
        Analyses.invalidate(*F, PreservedAnalyses::none());
        Cleanup.run(*F, Analyses);
      }
    }
    if (is_contained(make_second_range(Functions), true))
      return PreservedAnalyses::none();
    auto Preserved = PreservedAnalyses::allInSet<AllAnalysesOn<Function>>();
    Preserved.preserve<FunctionAnalysisManagerModuleProxy>();
    return Preserved;
  }
};

template <typename Manager> void registerName(PassBuilder &Builder, const Callbacks *Rust) {
  Builder.registerPipelineParsingCallback([&Builder, Rust](StringRef Name, Manager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
    if (!Name.consume_front("eqopt") || !(Name.empty() || (Name.consume_front("<") && Name.consume_back(">"))))
      return false;
    Passes.addPass(EqoptPass(Rust, Builder, Name));
    return true;
  });
}

} // namespace

extern "C" {

void eqopt_register(PassBuilder &Builder, const Callbacks *Rust) {
  // `-print-after` and its like go by this table.
  if (PassInstrumentationCallbacks *Instrumentation = Builder.getPassInstrumentationCallbacks())
    Instrumentation->addClassToPassName(EqoptPass::name(), EqoptPass::name());
  registerName<ModulePassManager>(Builder, Rust);
  registerName<FunctionPassManager>(Builder, Rust);
  auto AddLast = [&Builder, Rust](ModulePassManager &Passes, OptimizationLevel Level,
                                  ThinOrFullLTOPhase Phase = ThinOrFullLTOPhase::FullLTOPostLink) {
    bool IsBeforeLink = Phase == ThinOrFullLTOPhase::ThinLTOPreLink || Phase == ThinOrFullLTOPhase::FullLTOPreLink;
    if (Level != OptimizationLevel::O0)
      Passes.addPass(EqoptPass(Rust, Builder, (AutomaticParameter + (IsBeforeLink ? BeforeLinkSuffix.data() : "")).str()));
  };
  Builder.registerOptimizerLastEPCallback(AddLast);
  // A full-LTO link skips the hook above.
  Builder.registerFullLinkTimeOptimizationLastEPCallback(AddLast);
}

void eqopt_list_option(const char *Name, Bytes *Out) {
  if (cl::Option *Option = cl::getRegisteredOptions().lookup(Name))
    for (const std::string &Value : *static_cast<cl::list<std::string> *>(Option))
      eqopt_append(Out, (Value + '\n').c_str(), Value.size() + 1);
}

void eqopt_note_change(Changed *Out, Function *F, bool IsMeasured, const char *Remark, size_t Size) {
  Out->push_back({F, IsMeasured});
  OptimizationRemarkEmitter(F, nullptr).emit([&] {
    return OptimizationRemark("eqopt", "Optimized", F) << StringRef(Remark, Size);
  });
}

void eqopt_diagnose(Module *M, bool IsError, const char *Message, size_t Size) {
  M->getContext().diagnose(DiagnosticInfoGeneric(StringRef(Message, Size), IsError ? DS_Error : DS_Warning));
}
}
