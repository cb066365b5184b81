// Compiles a module in memory, and says what came of each function and instruction.
// ../backend/measure.rs declares the same layouts.
#include "machine.h"
#include "shim.h"

#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/RuntimeLibcallInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/BinaryFormat/Wasm.h>
#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/AsmPrinterHandler.h>
#include <llvm/CodeGen/MachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineBranchProbabilityInfo.h>
#include <llvm/CodeGen/MachineConstantPool.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/CodeGen/MachineLoopInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/MC/MCSection.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Object/SymbolSize.h>

#include <csetjmp>

using namespace llvm;

enum class Weighting : uint8_t { None, Frequency, PinnedFrequency };

struct Footprint {
  int64_t Bytes = 0;
  // Machine instructions for each call, in 256ths.
  int64_t Executed = 0;
  int64_t Branches = 0;
  int64_t Moves = 0;
};

struct ObjectSize {
  uint64_t Bytes = 0, UnwindBytes = 0;
};

using Receiver = void (*)(void *Out, Footprint Total, const Footprint *Lines, size_t Count);

namespace {

constexpr double ExecutedUnit = 256, MaxWeight = 1e9;
constexpr unsigned MaxHomeDistance = 4;
constexpr int64_t InlineConstantBytes = 4;

struct Compiled {
  std::string Symbol;
  Footprint Total;
  int64_t TableBytes = 0;
  std::vector<Footprint> Lines;
};

// Charges each machine instruction to its line, as it is emitted.
class Meter : public AsmPrinterHandler {
  AsmPrinter &Printer;
  Weighting How;
  DenseMap<const Function *, Compiled> &Functions;
  Compiled *Current = nullptr;
  std::vector<int64_t> BlockWeights;
  DenseSet<std::pair<unsigned, int>> ChargedTables;
  const MachineInstr *Emitting = nullptr;
  MCFragment *StartFragment = nullptr;
  size_t StartOffset = 0;
  // Copies, spills and constants have no line, and go to the next instruction of their block that has.
  const MachineBasicBlock *Block = nullptr;
  Footprint Waiting;
  unsigned LastLine = 0;

  static void add(Footprint &Sum, const Footprint &Part) {
    Sum = {Sum.Bytes + Part.Bytes, Sum.Executed + Part.Executed, Sum.Branches + Part.Branches, Sum.Moves + Part.Moves};
  }

  static bool isMove(const MachineInstr &MI) {
    const TargetInstrInfo *Info = MI.getMF()->getSubtarget().getInstrInfo();
    auto IsSpillSlot = [](const MachineMemOperand *Each) { return isa_and_nonnull<FixedStackPseudoSourceValue>(Each->getPseudoValue()); };
    return MI.isMoveReg() || Info->isCopyInstr(MI) || any_of(MI.memoperands(), IsSpillSlot);
  }

  // For a block without any line, such as one that splits an edge: the end of its source, or of what leads to it.
  static unsigned homeLine(const MachineBasicBlock &Start) {
    const MachineBasicBlock *Each = &Start;
    for (unsigned Steps = 0; Each && Steps < MaxHomeDistance; ++Steps) {
      if (const BasicBlock *Source = Each->getBasicBlock())
        for (const Instruction &I : reverse(*Source))
          if (I.getDebugLoc() && I.getDebugLoc().getLine())
            return I.getDebugLoc().getLine();
      Each = Each->pred_empty() ? nullptr : *Each->pred_begin();
    }
    return 0;
  }

  void chargeWaiting() {
    if (Current->Lines.size() <= LastLine)
      Current->Lines.resize(LastLine + 1);
    add(Current->Lines[LastLine], std::exchange(Waiting, {}));
  }

  void weighBlocks(MachineFunction &MF) {
    BlockWeights.assign(MF.getNumBlockIDs(), 0);
    if (How == Weighting::None)
      return;
    MachineDominatorTree Dominators(MF);
    MachineLoopInfo Loops(Dominators);
    MachineBranchProbabilityInfo Probabilities;
    MachineBlockFrequencyInfo Frequencies;
    Frequencies.calculate(MF, Probabilities, Loops);
    for (MachineBasicBlock &Each : MF) {
      double Weight = Frequencies.getBlockFreqRelativeToEntryBlock(&Each);
      BlockWeights[Each.getNumber()] = std::llround(ExecutedUnit * std::min(Weight, MaxWeight));
    }
  }

  // Branches count in their short form, which the symbol's size later puts right.
  int64_t emittedBytes() const {
    int64_t Bytes = -int64_t(StartOffset);
    MCFragment *End = Printer.OutStreamer->getCurrentFragment();
    for (MCFragment *Each = StartFragment; Each; Each = Each == End ? nullptr : Each->getNext())
      Bytes += Each->getFixedSize() + (Each->getKind() == MCFragment::FT_Relaxable ? Each->getVarSize() : 0);
    return Bytes;
  }

  // Arm keeps its constants in the code, so the symbol's size has them.
  bool hasInlineConstants() const {
    const Triple &Target = Printer.TM.getTargetTriple();
    return Target.isARM() || Target.isThumb();
  }

  // The constants and jump tables that this instruction is the first to use.
  int64_t tableBytes(const MachineInstr &MI) {
    const MachineFunction &MF = *MI.getMF();
    int64_t Bytes = 0;
    for (const MachineOperand &Each : MI.operands()) {
      if (!(Each.isCPI() || Each.isJTI()) || !ChargedTables.insert({Each.getType(), Each.getIndex()}).second)
        continue;
      const auto &Constants = MF.getConstantPool()->getConstants();
      if (Each.isJTI())
        Bytes += MF.getJumpTableInfo()->getJumpTables()[Each.getIndex()].MBBs.size() *
                 MF.getJumpTableInfo()->getEntrySize(MF.getDataLayout());
      else if (hasInlineConstants())
        Waiting.Bytes += InlineConstantBytes;
      else if (size_t(Each.getIndex()) < Constants.size())
        Bytes += Constants[Each.getIndex()].getSizeInBytes(MF.getDataLayout());
    }
    return Bytes;
  }

public:
  Meter(AsmPrinter &Printer, Weighting How, DenseMap<const Function *, Compiled> &Functions)
      : Printer(Printer), How(How), Functions(Functions) {}

  void beginFunction(const MachineFunction *MF) override {
    Current = &Functions[&MF->getFunction()];
    Current->Symbol = Printer.getSymbol(&MF->getFunction())->getName().str();
    weighBlocks(const_cast<MachineFunction &>(*MF));
    ChargedTables.clear();
    Block = nullptr;
    LastLine = 0;
  }

  void beginInstruction(const MachineInstr *MI) override {
    Emitting = MI;
    StartFragment = Printer.OutStreamer->getCurrentFragment();
    StartOffset = StartFragment->getFixedSize();
  }

  void endInstruction() override {
    const MachineInstr &MI = *Emitting;
    int64_t Bytes = emittedBytes();
    bool IsInlineConstant = MI.getNumOperands() == 3 && MI.getOperand(0).isImm() && MI.getOperand(1).isCPI();
    if (Bytes <= 0 || IsInlineConstant)
      return;
    if (std::exchange(Block, MI.getParent()) != MI.getParent()) {
      chargeWaiting();
      LastLine = homeLine(*Block);
    }
    Footprint Own{Bytes, BlockWeights[Block->getNumber()], MI.isConditionalBranch(), isMove(MI)};
    add(Current->Total, Own);
    if (MI.getFlag(MachineInstr::FrameSetup) || MI.getFlag(MachineInstr::FrameDestroy))
      return;
    int64_t Tables = tableBytes(MI);
    Current->TableBytes += Tables;
    Own.Bytes += Tables;
    add(Waiting, Own);
    if (unsigned Line = MI.getDebugLoc() ? MI.getDebugLoc().getLine() : 0) {
      LastLine = Line;
      chargeWaiting();
    }
  }

  void endFunction(const MachineFunction *) override { chargeWaiting(); }
  void endModule() override {}
};

// Finds the assembly printer, which a target machine adds without handing it out.
struct CodeGenerator : legacy::PassManager {
  Pass *Last = nullptr, *BeforeLast = nullptr;

  void add(Pass *P) override {
    BeforeLast = std::exchange(Last, P);
    legacy::PassManager::add(P);
  }
};

bool isUnwindTable(StringRef Name) {
  return Name.contains("eh_frame") || Name.contains("compact_unwind") || Name.starts_with(".ARM.ex") ||
         Name.starts_with(".xdata") || Name.starts_with(".pdata") || Name == ".sframe";
}

ObjectSize sizeOf(const object::ObjectFile &File) {
  ObjectSize Size;
  for (object::SectionRef Section : File.sections()) {
    StringRef Name = expectedToOptional(Section.getName()).value_or("");
    bool IsLoaded = File.isELF() ? object::ELFSectionRef(Section).getFlags() & ELF::SHF_ALLOC
                                 : Section.isText() || Section.isData();
    if (IsLoaded && !Section.isBSS())
      (isUnwindTable(Name) ? Size.UnwindBytes : Size.Bytes) += Section.getSize();
  }
  return Size;
}

bool compile(TargetMachine &Machine, Module &M, Weighting How, ObjectSize &Size, Receiver Receive, void *Out) {
  SmallVector<const Function *> Definitions;
  for (Function &F : M)
    if (!F.isDeclaration())
      Definitions.push_back(&F);
  SmallVector<char, 0> Object;
  raw_svector_ostream OS(Object);
  DenseMap<const Function *, Compiled> Functions;
  const TargetOptions &Options = Machine.Options;
  CodeGenerator Passes;
  Passes.add(createTargetTransformInfoWrapperPass(Machine.getTargetIRAnalysis()));
  Passes.add(new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(M.getTargetTriple(), Options.VecLib)));
  Passes.add(new RuntimeLibraryInfoWrapper(M.getTargetTriple(), Options.ExceptionModel, Options.FloatABIType,
                                           Options.EABIVersion, Options.MCOptions.ABIName, Options.VecLib));
  if (Machine.addPassesToEmitFile(Passes, OS, nullptr, CodeGenFileType::ObjectFile))
    return false;
  StringRef LastButOne = Passes.BeforeLast->getPassName();
  if (!LastButOne.contains("Printer"))
    return false;
  auto *Printer = static_cast<AsmPrinter *>(Passes.BeforeLast);
  Printer->addAsmPrinterHandler(std::make_unique<Meter>(*Printer, How, Functions));
  Passes.run(M);
  if (std::exchange(const_cast<DiagnosticHandler *>(M.getContext().getDiagHandlerPtr())->HasErrors, false))
    return false;

  auto File = expectedToOptional(
      object::ObjectFile::createObjectFile(MemoryBufferRef(StringRef(Object.data(), Object.size()), "")));
  if (!File)
    return false;
  Size = sizeOf(**File);
  StringMap<uint64_t> SymbolBytes;
  for (auto [Symbol, Bytes] : object::computeSymbolSizes(**File))
    SymbolBytes[expectedToOptional(Symbol.getName()).value_or("")] = Bytes;
  for (const Function *F : Definitions) {
    Compiled &Each = Functions[F];
    Each.Total.Bytes = std::max<int64_t>(Each.Total.Bytes, SymbolBytes.lookup(Each.Symbol)) + Each.TableBytes;
    Receive(Out, Each.Total, Each.Lines.data(), Each.Lines.size());
  }
  return true;
}

thread_local sigjmp_buf *Escape = nullptr;

} // namespace

extern "C" {

Module *eqopt_new_batch(Module *Model) { return eqopt::emptyModuleLike(*Model).release(); }

Function *eqopt_add_trial(Module *Batch, Function *F) {
  Function *Copy = eqopt::cloneInto(*Batch, *F, "eqopt.trial." + Twine(Batch->size()));
  // Trials of one function are alike, and would be outlined into one another.
  Copy->addFnAttr("nooutline");
  return Copy;
}

void eqopt_pin_branch_weights(Function *F) {
  DominatorTree Dominators(*F);
  LoopInfo Loops(Dominators);
  BranchProbabilityInfo Probabilities(*F, Loops, nullptr, &Dominators);
  for (BasicBlock &Block : *F) {
    Instruction *Last = Block.getTerminator();
    if (!isa<BranchInst, SwitchInst>(Last) || Last->getNumSuccessors() < 2 || hasBranchWeightMD(*Last))
      continue;
    SmallVector<uint32_t> Weights;
    for (unsigned Index = 0; Index < Last->getNumSuccessors(); ++Index)
      Weights.push_back(Probabilities.getEdgeProbability(&Block, Index).getNumerator());
    setBranchWeights(*Last, Weights, /*IsExpected=*/false);
  }
}

DISubprogram *eqopt_new_line_scope(Module *M) {
  DIBuilder Builder(*M);
  DIFile *File = Builder.createFile("trial", "");
  // Locations then reach the machine instructions, and nothing is emitted for them.
  Builder.createCompileUnit(dwarf::DW_LANG_C, File, "", true, "", 0, "", DICompileUnit::NoDebug);
  DISubprogram *Scope = Builder.createFunction(File, "", "", File, 0, nullptr, 0, DINode::FlagZero,
                                               DISubprogram::SPFlagDefinition);
  Builder.finalize();
  M->getNamedMetadata("llvm.dbg.cu")->eraseFromParent();
  return Scope;
}

void eqopt_number_lines(Function *F, DISubprogram *Scope, Instruction **Numbered, size_t Count) {
  // The function itself gets no subprogram, which would make the back end track variables.
  for (size_t Index = 0; Index < Count; ++Index) {
    DebugLoc Line = DILocation::get(F->getContext(), Index + 1, 0, Scope);
    // One of ours may have been written as several of LLVM's.
    for (Instruction *I = Numbered[Index]; I && !I->getDebugLoc(); I = I->getPrevNode())
      I->setDebugLoc(Line);
  }
}

bool eqopt_compile(TargetMachine *Machine, Module *M, bool IsBatch, Weighting How, ObjectSize *Size,
                   Receiver Receive, void *Out) {
  bool HadSections = Machine->Options.FunctionSections;
  sigjmp_buf Here;
  volatile bool IsCompiled = false;
  // No trial may depend on where its neighbours leave it.
  Machine->Options.FunctionSections = HadSections || IsBatch;
  if (!sigsetjmp(Here, /*savesigs=*/1)) {
    Escape = &Here;
    IsCompiled = compile(*Machine, *M, How, *Size, Receive, Out);
  }
  Escape = nullptr;
  Machine->Options.FunctionSections = HadSections;
  return IsCompiled;
}

void eqopt_abandon_compile() {
  if (Escape)
    siglongjmp(*Escape, 1);
}
}
