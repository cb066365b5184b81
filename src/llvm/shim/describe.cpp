// Everything about a function or module that `ir::Function` leaves out, as the JSON that ../describe.rs reads.
#include "shim.h"
#include "spelling.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/JSON.h>

using namespace llvm;
using namespace eqopt;

extern "C" uint32_t eqopt_address_bits(Module *M, Type *Ty);
extern "C" bool eqopt_models_floats(const Function *F);

namespace {

// How much of a value the prover knows without a description.
enum class Knowledge : uint8_t { Modelled, Opaque, Sealed };

// Debug information and hints, which no behaviour depends on.
bool isInert(unsigned Kind) {
  return is_contained<unsigned>({LLVMContext::MD_dbg, LLVMContext::MD_DIAssignID, LLVMContext::MD_prof,
                                 LLVMContext::MD_unpredictable, LLVMContext::MD_annotation},
                                Kind);
}

// Code is still right without these.
bool isPromise(unsigned Kind) {
  using C = LLVMContext;
  return is_contained<unsigned>(
      {C::MD_tbaa, C::MD_tbaa_struct, C::MD_alias_scope, C::MD_noalias, C::MD_invariant_load, C::MD_invariant_group,
       C::MD_dereferenceable, C::MD_dereferenceable_or_null, C::MD_range, C::MD_nonnull, C::MD_align, C::MD_fpmath,
       C::MD_nontemporal, C::MD_loop, C::MD_access_group, C::MD_callees},
      Kind);
}

bool isPromise(Attribute Each) {
  using A = Attribute;
  return !Each.isStringAttribute() &&
         is_contained({A::Dereferenceable, A::DereferenceableOrNull, A::NoFPClass, A::NoAlias, A::Captures,
                       A::ReadNone, A::ReadOnly, A::WriteOnly, A::Memory, A::Initializes, A::Returned, A::NoFree,
                       A::NoSync, A::NoUnwind, A::NoReturn, A::NoRecurse, A::WillReturn, A::MustProgress},
                      Each.getKindAsEnum());
}

bool isDataOperand(const Use &Operand) {
  auto *Call = dyn_cast<CallBase>(Operand.getUser());
  return isa<Instruction, Argument>(Operand) || (isa<Constant>(Operand) && !(Call && Call->isCallee(&Operand)));
}

bool isModelledFloat(Type *Ty, const Function *F) {
  return Ty->getScalarType()->isIEEELikeFPTy() && Ty->getScalarSizeInBits() <= 64 && eqopt_models_floats(F);
}

// What LLVM prints for an instruction that has no operands, attributes or metadata to speak of.
std::string skeleton(Instruction *I) {
  LLVMContext &Context = I->getContext();
  Instruction *Copy = I->clone();
  // The printer needs a module, and takes time in proportion to its size.
  Module Scratch("", Context);
  auto *Holder = Function::Create(FunctionType::get(Type::getVoidTy(Context), false), Function::ExternalLinkage,
                                  "_", Scratch);
  BasicBlock *Nowhere = BasicBlock::Create(Context, "_", Holder);
  Copy->insertInto(Nowhere, Nowhere->end());
  if (!Copy->getType()->isVoidTy())
    Copy->setName("_.");
  for (Use &Operand : Copy->operands()) {
    if (isa<BasicBlock>(Operand))
      Operand.set(Nowhere);
    else if (isa<MetadataAsValue>(Operand))
      Operand.set(MetadataAsValue::get(Context, MDString::get(Context, "")));
    else if (!isa<InlineAsm>(Operand))
      Operand.set(UndefValue::get(Operand->getType()));
  }
  SmallVector<std::pair<unsigned, MDNode *>> Attached;
  Copy->getAllMetadata(Attached);
  for (auto [Kind, Node] : Attached)
    Copy->setMetadata(Kind, nullptr);
  if (auto *Call = dyn_cast<CallBase>(Copy))
    Call->setAttributes({});
  std::string Full = printed([&](raw_ostream &OS) { Copy->print(OS); });
  StringRef Text = StringRef(Full).trim();
  Text.consume_front("%_. = ");
  return Text.str();
}

struct Promises {
  bool NoUndef = false;
  uint64_t Alignment = 1;
  unsigned ExcludedClasses = 0;
  SmallVector<SmallVector<ConstantRange, 1>, 1> RangeLists;

  bool empty() const { return !NoUndef && Alignment == 1 && !ExcludedClasses && RangeLists.empty(); }
};

struct Detail {
  std::string Name, Text;
  bool IsPromise;
};

class Describer {
  Module &M;
  Speller Spell;
  SmallVector<StringRef> KindNames;
  // Of the value, global or module at hand.
  std::vector<Detail> Details;

  void note(const Twine &Name, std::string Text, bool IsPromise = false) {
    Details.push_back({Name.str(), std::move(Text), IsPromise});
  }

  void note(const Twine &Name, uint64_t Number) { note(Name, utostr(Number)); }

  void note(Attribute Each, const Twine &Place) {
    std::string Name = Each.isStringAttribute() ? "\"" + escaped(Each.getKindAsString()) + "\""
                                                : Attribute::getNameFromAttrKind(Each.getKindAsEnum()).str();
    note("attribute `" + Name + "`" + Place, Spell.attribute(Each), isPromise(Each));
  }

  void note(unsigned Kind, MDNode *Node) {
    if (Kind >= KindNames.size())
      M.getContext().getMDKindNames(KindNames);
    // This kind has no fixed number, and names a type for the debugger.
    if (!isInert(Kind) && KindNames[Kind] != "heapallocsite")
      note("metadata `!" + escaped(KindNames[Kind]) + "`", Spell.metadata(Node), isPromise(Kind));
  }

  // The bits of an integer or address that the prover computes with, or zero.
  unsigned modelledBits(Type *Ty) {
    return Ty->isPtrOrPtrVectorTy() ? eqopt_address_bits(&M, Ty) : Ty->isIntOrIntVectorTy() ? Ty->getScalarSizeInBits() : 0;
  }

  void promiseNonNull(Promises &Out, Type *Ty) {
    if (unsigned Bits = modelledBits(Ty))
      Out.RangeLists.push_back({ConstantRange(APInt::getZero(Bits)).inverse()});
  }

  void promiseAlignment(Promises &Out, Type *Ty, uint64_t Alignment) {
    if (modelledBits(Ty))
      Out.Alignment = std::max(Out.Alignment, Alignment);
  }

  void promiseDereferenceable(Promises &Out, Type *Ty, const Function *F) {
    Out.NoUndef = true;
    if (!NullPointerIsDefined(F, Ty->getPointerAddressSpace()))
      promiseNonNull(Out, Ty);
  }

  // Adds what the attribute promises. True if that is all it means.
  bool model(Attribute Each, AttributeSet Set, Type *Ty, const Function *F, Promises &Out) {
    if (Each.isStringAttribute())
      return false;
    switch (Each.getKindAsEnum()) {
    case Attribute::NoUndef:
      return Out.NoUndef = true;
    case Attribute::NonNull:
      promiseNonNull(Out, Ty);
      return modelledBits(Ty);
    case Attribute::NoFPClass:
      if (isModelledFloat(Ty, F))
        Out.ExcludedClasses |= Each.getNoFPClass();
      return isModelledFloat(Ty, F);
    case Attribute::Range:
      if (modelledBits(Ty))
        Out.RangeLists.push_back({Each.getRange()});
      return modelledBits(Ty);
    case Attribute::Alignment:
      // Beside `byval` and its like, it lays out the argument's memory.
      if (any_of(Set, [](Attribute Other) { return Other.isTypeAttribute(); }))
        return false;
      promiseAlignment(Out, Ty, Each.getAlignment()->value());
      return modelledBits(Ty);
    case Attribute::Dereferenceable:
      promiseDereferenceable(Out, Ty, F);
      return false;
    case Attribute::DereferenceableOrNull:
      Out.NoUndef = true;
      return false;
    default:
      return false;
    }
  }

  bool model(unsigned Kind, MDNode *Node, Instruction *I, Promises &Out) {
    Type *Ty = I->getType();
    auto Int = [&](unsigned Index) { return mdconst::extract<ConstantInt>(Node->getOperand(Index))->getValue(); };
    if (Kind == LLVMContext::MD_range && modelledBits(Ty)) {
      auto &List = Out.RangeLists.emplace_back();
      for (unsigned Index = 0; Index < Node->getNumOperands(); Index += 2)
        List.push_back(ConstantRange::getNonEmpty(Int(Index), Int(Index + 1)));
      return true;
    }
    if (!isa<LoadInst>(I))
      return false;
    switch (Kind) {
    case LLVMContext::MD_noundef:
      return Out.NoUndef = true;
    case LLVMContext::MD_nonnull:
      promiseNonNull(Out, Ty);
      return modelledBits(Ty);
    case LLVMContext::MD_align:
      promiseAlignment(Out, Ty, Int(0).getZExtValue());
      return modelledBits(Ty);
    case LLVMContext::MD_dereferenceable:
      promiseDereferenceable(Out, Ty, I->getFunction());
      return false;
    case LLVMContext::MD_dereferenceable_or_null:
      Out.NoUndef = true;
      return false;
    default:
      return false;
    }
  }

  // For attributes that are compared elsewhere.
  void modelOnly(AttributeSet Set, Type *Ty, const Function *F, Promises &Out) {
    for (Attribute Each : Set)
      model(Each, Set, Ty, F, Out);
  }

  void modelOrNote(AttributeSet Set, Type *Ty, const Function *F, Promises &Out, const Twine &Place) {
    for (Attribute Each : Set)
      if (!model(Each, Set, Ty, F, Out))
        note(Each, Place);
  }

  void noteAttributes(Function *F, bool WithModelled) {
    AttributeList List = F->getAttributes();
    auto Note = [&](AttributeSet Set, Type *Ty, const Twine &Place) {
      Promises Unused;
      for (Attribute Each : Set)
        if (WithModelled || !model(Each, Set, Ty, F, Unused))
          note(Each, Place);
    };
    for (Attribute Each : List.getFnAttrs())
      note(Each, "");
    Note(List.getRetAttrs(), F->getReturnType(), " of the result");
    for (auto [Index, Ty] : enumerate(F->getFunctionType()->params()))
      Note(List.getParamAttrs(Index), Ty, " of parameter " + Twine(Index));
  }

  void noteObject(GlobalObject *Object) {
    note("section", escaped(Object->getSection()));
    if (const Comdat *Group = Object->getComdat())
      note("comdat", utostr(Group->getSelectionKind()) + " " + escaped(Group->getName()));
    SmallVector<std::pair<unsigned, MDNode *>> Attached;
    Object->getAllMetadata(Attached);
    for (auto [Kind, Node] : Attached)
      note(Kind, Node);
  }

  void noteVariable(GlobalVariable *Variable) {
    note("constness", Variable->isConstant());
    note("alignment", encode(Variable->getAlign()));
    note("`externally_initialized`", Variable->isExternallyInitialized());
    if (Variable->hasInitializer())
      note("initializer", Spell.constant(Variable->getInitializer()));
    if (auto Model = Variable->getCodeModel())
      note("code model", *Model);
    for (Attribute Each : Variable->getAttributes())
      note(Each, "");
  }

  void noteFunction(Function *F) {
    note("calling convention", F->getCallingConv());
    note("alignment", encode(F->getAlign()));
    if (F->hasGC())
      note("`gc`", escaped(F->getGC()));
    if (F->hasPersonalityFn())
      note("personality", Spell.constant(F->getPersonalityFn()));
    if (F->hasPrefixData())
      note("prefix data", Spell.constant(F->getPrefixData()));
    if (F->hasPrologueData())
      note("prologue data", Spell.constant(F->getPrologueData()));
  }

  // All but a function's attributes and body.
  void noteGlobal(GlobalValue *Global) {
    note("kind", Global->getValueID());
    note("type", Spell.type(Global->getValueType()));
    note("address space", Global->getAddressSpace());
    note("being defined", !Global->isDeclaration());
    note("linkage", Global->getLinkage());
    note("visibility", Global->getVisibility());
    note("DLL storage class", Global->getDLLStorageClass());
    note("`thread_local`", Global->getThreadLocalMode());
    note("`unnamed_addr`", uint64_t(Global->getUnnamedAddr()));
    note("`dso_local`", Global->isDSOLocal());
    note("partition", escaped(Global->getPartition()));
    if (Global->hasSanitizerMetadata()) {
      auto Marks = Global->getSanitizerMetadata();
      note("sanitizer marks", Marks.NoAddress | Marks.NoHWAddress << 1 | Marks.Memtag << 2 | Marks.IsDynInit << 3);
    }
    if (auto *Object = dyn_cast<GlobalObject>(Global))
      noteObject(Object);
    if (auto *Variable = dyn_cast<GlobalVariable>(Global))
      noteVariable(Variable);
    else if (auto *F = dyn_cast<Function>(Global))
      noteFunction(F);
    else
      note("target", Spell.constant(cast<Constant>(Global->getOperand(0))));
  }

  void noteModule() {
    note("data layout", escaped(M.getDataLayoutStr()));
    note("target triple", escaped(M.getTargetTriple().str()));
    note("inline assembly", abridged(escaped(M.getModuleInlineAsm())));
    SmallVector<Module::ModuleFlagEntry> Flags;
    M.getModuleFlagsMetadata(Flags);
    for (auto &Flag : Flags) {
      StringRef Key = Flag.Key->getString();
      if (!is_contained({"Debug Info Version", "Dwarf Version", "CodeView", "debug-info-assignment-tracking"}, Key))
        note("flag `" + escaped(Key) + "`", utostr(Flag.Behavior) + " " + Spell.metadata(Flag.Val));
    }
    for (NamedMDNode &List : M.named_metadata()) {
      StringRef Name = List.getName();
      if (Name.starts_with("llvm.dbg.") ||
          is_contained({"llvm.module.flags", "llvm.ident", "llvm.commandline", "llvm.debugify"}, Name))
        continue;
      auto Spelled = map_range(List.operands(), [&](MDNode *Node) { return Spell.metadata(Node); });
      note("metadata `!" + escaped(Name) + "`", abridged(join(Spelled, ", ")));
    }
  }

  // The skeleton names types without their bodies, and leaves out the operands that are not data.
  void noteOpaque(Instruction *I, Knowledge Known) {
    note("result type", Spell.type(I->getType()));
    if (auto *Alloca = dyn_cast<AllocaInst>(I))
      note("allocated type", Spell.type(Alloca->getAllocatedType()));
    if (auto *Gep = dyn_cast<GetElementPtrInst>(I))
      note("element type", Spell.type(Gep->getSourceElementType()));
    if (auto *Call = dyn_cast<CallBase>(I))
      note("function type", Spell.type(Call->getFunctionType()));
    for (Use &Operand : I->operands()) {
      std::string Place = "operand " + utostr(Operand.getOperandNo());
      auto *C = dyn_cast<Constant>(Operand);
      auto *Earlier = dyn_cast<Instruction>(Operand);
      if (auto *Wrapped = dyn_cast<MetadataAsValue>(Operand))
        note(Place, Spell.metadata(Wrapped->getMetadata()));
      else if (isa<BasicBlock>(Operand))
        continue; // The prover follows the edges itself.
      else if (C && !isDataOperand(Operand))
        note("callee", Spell.constant(C));
      else if (Known == Knowledge::Sealed)
        note(Place, C ? Spell.constant(C) : Earlier && Earlier == I->getPrevNode() ? "previous" : incomparable());
      else
        note("type of " + Place, Spell.type(Operand->getType()));
    }
    if (isa<ReturnInst>(I))
      for (Attribute Each : I->getFunction()->getAttributes().getRetAttrs())
        note(Each, " of the function's result");
  }

  void describeCall(CallBase *Call, Knowledge Known, Promises &Result, MutableArrayRef<Promises> Operands) {
    Function *F = Call->getFunction(), *Callee = Call->getCalledFunction();
    AttributeList Own = Call->getAttributes(), Declared = Callee ? Callee->getAttributes() : AttributeList();
    bool IsModelled = Known == Knowledge::Modelled;
    for (Attribute Each : Own.getFnAttrs())
      if (!IsModelled || !(Each.hasAttribute(Attribute::StrictFP) || is_contained(Declared.getFnAttrs(), Each)))
        note(Each, "");
    if (IsModelled && Call->getCallingConv() != CallingConv::C)
      note("calling convention", Call->getCallingConv());
    modelOrNote(Own.getRetAttrs(), Call->getType(), F, Result, " of the result");
    modelOnly(Declared.getRetAttrs(), Call->getType(), F, Result);
    for (auto [Index, Argument] : enumerate(Call->args())) {
      modelOrNote(Own.getParamAttrs(Index), Argument->getType(), F, Operands[Index], " of operand " + Twine(Index));
      modelOnly(Declared.getParamAttrs(Index), Argument->getType(), F, Operands[Index]);
    }
    Operands[Call->getCalledOperandUse().getOperandNo()].NoUndef = true;
  }

  void describeInstruction(json::OStream &J, Instruction *I, Knowledge Known, Promises &Result) {
    SmallVector<Promises, 4> Operands(I->getNumOperands());
    if (Known != Knowledge::Modelled) {
      J.attribute("text", json::fixUTF8(skeleton(I)));
      noteOpaque(I, Known);
    } else if (isa<BitCastInst>(I)) {
      J.attribute("text", Spell.type(I->getOperand(0)->getType()) + " to " + Spell.type(I->getType()));
    } else if (isa<FPMathOperator>(I)) {
      FastMathFlags Unmodelled = I->getFastMathFlags();
      if (isa<FCmpInst>(I) || (!isa<PHINode>(I) && isModelledFloat(I->getType(), I->getFunction()))) {
        Unmodelled.setNoNaNs(false);
        Unmodelled.setNoInfs(false);
        Unmodelled.setNoSignedZeros(false);
      }
      J.attribute("fast_math", printed([&](raw_ostream &OS) { OS << Unmodelled; }));
    }
    if (auto *Call = dyn_cast<CallBase>(I)) {
      describeCall(Call, Known, Result, Operands);
    } else if (auto *Alloca = dyn_cast<AllocaInst>(I)) {
      promiseDereferenceable(Result, I->getType(), I->getFunction());
      promiseAlignment(Result, I->getType(), Alloca->getAlign().value());
    } else if (isa<ReturnInst>(I) && !Operands.empty()) {
      Function *F = I->getFunction();
      modelOnly(F->getAttributes().getRetAttrs(), F->getReturnType(), F, Operands[0]);
    } else if (isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(I)) {
      Operands[isa<StoreInst>(I) ? StoreInst::getPointerOperandIndex() : 0].NoUndef = true;
    }
    SmallVector<std::pair<unsigned, MDNode *>> Attached;
    I->getAllMetadataOtherThanDebugLoc(Attached);
    for (auto [Kind, Node] : Attached)
      // Sanitizers leave arithmetic alone, with this mark or without it.
      if (!model(Kind, Node, I, Result) && !(Known == Knowledge::Modelled && Kind == LLVMContext::MD_nosanitize))
        note(Kind, Node);
    J.attributeArray("operands", [&] {
      for (Use &Operand : I->operands())
        if (isDataOperand(Operand))
          write(J, Operands[Operand.getOperandNo()]);
    });
  }

  void describeSymbol(json::OStream &J, Constant *C, Promises &Result) {
    J.attribute("text", Spell.constant(C));
    J.attribute("is_expression", !isa<ConstantData, GlobalVariable, Function>(C));
    auto *Object = dyn_cast<GlobalObject>(C);
    Result.NoUndef = Object || isGuaranteedNotToBeUndefOrPoison(C);
    if (!Object)
      return;
    promiseAlignment(Result, C->getType(), Object->getPointerAlignment(M.getDataLayout()).value());
    if (!Object->hasExternalWeakLinkage() && !Object->isAbsoluteSymbolRef() && !Object->getAddressSpace())
      promiseNonNull(Result, C->getType());
  }

  void describeValue(json::OStream &J, Value *V, Knowledge Known) {
    Promises Result;
    if (auto *I = dyn_cast_or_null<Instruction>(V))
      describeInstruction(J, I, Known, Result);
    else if (auto *A = dyn_cast_or_null<Argument>(V))
      modelOnly(A->getAttributes(), A->getType(), A->getParent(), Result);
    else if (auto *C = dyn_cast_or_null<Constant>(V))
      describeSymbol(J, C, Result);
    else if (V)
      J.attribute("text", incomparable());
    J.attributeBegin("result");
    write(J, Result);
    J.attributeEnd();
    writeDetails(J);
  }

  static void write(json::OStream &J, const ConstantRange &Range) {
    J.array([&] {
      for (const APInt &End : {Range.getLower(), Range.getUpper() - 1})
        J.value(json::Array(ArrayRef(End.getRawData(), End.getNumWords())));
    });
  }

  static void write(json::OStream &J, const Promises &Each) {
    J.object([&] {
      if (Each.empty())
        return;
      J.attribute("noundef", Each.NoUndef);
      J.attribute("align_log2", Log2_64(Each.Alignment));
      J.attribute("excluded_classes", Each.ExcludedClasses);
      J.attributeArray("range_lists", [&] {
        for (auto &List : Each.RangeLists)
          J.array([&] {
            for (const ConstantRange &Range : List)
              if (!Range.isEmptySet())
                write(J, Range);
          });
      });
    });
  }

  void writeDetails(json::OStream &J) {
    J.attributeArray("details", [&] {
      for (const Detail &Each : Details)
        J.object([&] {
          J.attribute("name", Each.Name);
          J.attribute("text", json::fixUTF8(Each.Text));
          J.attribute("is_promise", Each.IsPromise);
        });
    });
    Details.clear();
  }

  void writeMentions(json::OStream &J) {
    J.attributeArray("mentions", [&] {
      for (const GlobalValue *Global : Spell.mentioned())
        J.value(Spell.name(Global));
    });
  }

  void describeGlobal(json::OStream &J, GlobalValue *Global) {
    auto *F = dyn_cast<Function>(Global);
    Spell.start(Spell.name(Global));
    noteGlobal(Global);
    if (F)
      noteAttributes(F, /*WithModelled=*/true);
    J.attribute("name", Spell.name(Global));
    J.attribute("has_body", F && !F->isDeclaration());
    J.attribute("is_exported", !Global->isDeclaration() && !Global->hasLocalLinkage());
    writeDetails(J);
    writeMentions(J);
    Spell.keepNodes();
  }

public:
  explicit Describer(Module &M) : M(M), Spell(M) {}

  void describeModule(json::OStream &J) {
    J.attributeArray("globals", [&] {
      for (GlobalValue &Global : M.global_values())
        J.object([&] { describeGlobal(J, &Global); });
    });
    Spell.start("module");
    noteModule();
    writeDetails(J);
    Spell.keepNodes();
  }

  void describeFunction(json::OStream &J, Function *F, ArrayRef<Value *> Values, const Knowledge *Known) {
    Spell.start("");
    noteGlobal(F);
    noteAttributes(F, /*WithModelled=*/false);
    J.attribute("name", Spell.name(F));
    writeDetails(J);
    J.attributeArray("values", [&] {
      for (size_t Index = 0; Index < Values.size(); ++Index)
        J.object([&] { describeValue(J, Values[Index], Known[Index]); });
    });
    writeMentions(J);
  }
};

template <typename Writer> void writeObject(Bytes *Out, Writer Write) {
  std::string Text = printed([&](raw_ostream &OS) {
    json::OStream J(OS);
    J.object([&] { Write(J); });
  });
  eqopt_append(Out, Text.data(), Text.size());
}

} // namespace

extern "C" {

bool eqopt_is_data_operand(Instruction *I, uint32_t Index) { return isDataOperand(I->getOperandUse(Index)); }

void *eqopt_describer_open(Module *M) { return new Describer(*M); }

void eqopt_describer_close(void *State) { delete static_cast<Describer *>(State); }

void eqopt_describe_module(void *State, Bytes *Out) {
  writeObject(Out, [&](json::OStream &J) { static_cast<Describer *>(State)->describeModule(J); });
}

void eqopt_describe_function(void *State, Function *F, Value **Values, const uint8_t *Known, size_t Count, Bytes *Out) {
  writeObject(Out, [&](json::OStream &J) {
    static_cast<Describer *>(State)->describeFunction(J, F, ArrayRef(Values, Count),
                                                      reinterpret_cast<const Knowledge *>(Known));
  });
}
}
