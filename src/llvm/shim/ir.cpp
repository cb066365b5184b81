// Reading and editing types, constants and instructions where the C API falls short.
#include "shim.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ProfDataUtils.h>

using namespace llvm;

namespace {

// The bits of `ir::Flags`.
enum Flag : uint16_t {
  Nuw = 1,
  Nsw = 1 << 1,
  Exact = 1 << 2,
  Disjoint = 1 << 3,
  NonNeg = 1 << 4,
  SameSign = 1 << 5,
  InBounds = 1 << 6,
  EdgePoison = 1 << 7,
  Annotated = 1 << 8,
  NoNaNs = 1 << 9,
  NoInfs = 1 << 10,
  NoSignedZeros = 1 << 11,
};

// What is known to promise nothing about a value or about where an instruction runs. Anything else
// on a pure instruction is an annotation, and goes when that is moved, merged or redefined.
constexpr unsigned SafeMetadata[] = {LLVMContext::MD_dbg, LLVMContext::MD_prof, LLVMContext::MD_unpredictable,
                                     LLVMContext::MD_annotation};
constexpr Attribute::AttrKind SafeCallAttributes[] = {
    Attribute::NoUnwind,     Attribute::WillReturn, Attribute::NoSync,    Attribute::NoFree,
    Attribute::NoCallback,   Attribute::NoRecurse,  Attribute::Memory,    Attribute::MustProgress,
    Attribute::Speculatable, Attribute::StrictFP,   Attribute::NoBuiltin};

bool isSafe(Attribute A) {
  if (A.isStringAttribute())
    return A.getKindAsString().starts_with("no-builtin");
  return is_contained(SafeCallAttributes, A.getKindAsEnum());
}

SmallVector<unsigned, 2> unsafeMetadata(Instruction *I) {
  SmallVector<std::pair<unsigned, MDNode *>, 2> All;
  I->getAllMetadataOtherThanDebugLoc(All);
  SmallVector<unsigned, 2> Kinds;
  for (auto [Kind, Node] : All)
    if (!is_contained(SafeMetadata, Kind))
      Kinds.push_back(Kind);
  return Kinds;
}

unsigned addressBits(const DataLayout &DL, Type *Ty) {
  unsigned Space = Ty->getPointerAddressSpace(), Bits = DL.getPointerSizeInBits(Space);
  bool Plain = !DL.isNonIntegralAddressSpace(Space) && DL.getIndexSizeInBits(Space) == Bits;
  return Plain && Bits <= UINT16_MAX ? Bits : 0;
}

bool isStrange(const DataLayout &DL, Type *Ty) {
  auto *Vector = dyn_cast<VectorType>(Ty);
  return (Vector && Vector->getElementCount().getKnownMinValue() > INT32_MAX) ||
         (Ty->isPtrOrPtrVectorTy() && !addressBits(DL, Ty));
}

bool hasEdgeArgument(const Instruction *I) {
  auto *Call = dyn_cast<IntrinsicInst>(I);
  auto Id = Call ? Call->getIntrinsicID() : Intrinsic::not_intrinsic;
  return Id == Intrinsic::abs || Id == Intrinsic::ctlz || Id == Intrinsic::cttz;
}

bool isPlainCall(const CallInst *Call) { return !Call->hasOperandBundles() && !Call->isMustTailCall(); }

bool isPlainGep(const DataLayout &DL, GetElementPtrInst *Gep) {
  for (Value *Operand : Gep->operands())
    if (Gep->getType()->isVectorTy() && !Operand->getType()->isVectorTy() && !isa<ConstantData>(Operand))
      return false;
  for (auto Step = gep_type_begin(Gep); Step != gep_type_end(Gep); ++Step) {
    TypeSize Size = Step.isStruct() ? DL.getTypeAllocSize(Step.getStructType())
                                    : Step.getSequentialElementStride(DL);
    if (Size.isScalable() || !isUIntN(addressBits(DL, Gep->getType()) - 1, Size.getKnownMinValue()))
      return false;
    // Leaving out such a step would hide a use.
    if (Size.isZero() && !isa<Constant>(Step.getOperand()))
      return false;
  }
  return true;
}

// These flags allow another value, which no prover can check.
bool isInexact(const Instruction *I) {
  return isa<FPMathOperator>(I) &&
         (I->hasAllowReassoc() || I->hasAllowReciprocal() || I->hasAllowContract() || I->hasApproxFunc());
}

uint32_t kindOf(const DataLayout &DL, Instruction *I) {
  if (isa<PHINode, FreezeInst, ReturnInst>(I))
    return I->getOpcode();
  if (isa<SelectInst>(I))
    return isStrange(DL, I->getOperand(0)->getType()) ? 0 : I->getOpcode();
  if (isInexact(I) || I->hasMetadata(LLVMContext::MD_fpmath))
    return 0;
  if (isStrange(DL, I->getType()) || (I->getNumOperands() && isStrange(DL, I->getOperand(0)->getType())))
    return 0;
  if (auto *Call = dyn_cast<IntrinsicInst>(I))
    return isPlainCall(Call) ? FirstIntrinsicKind + Call->getIntrinsicID() : 0;
  if (auto *Gep = dyn_cast<GetElementPtrInst>(I); Gep && !isPlainGep(DL, Gep))
    return 0;
  if (isa<BitCastInst>(I) && (I->getType()->isX86_AMXTy() || I->getOperand(0)->getType()->isX86_AMXTy()))
    return 0;
  if (isa<ExtractValueInst>(I)) {
    auto *Source = dyn_cast<WithOverflowInst>(I->getOperand(0));
    if (!Source || !isPlainCall(Source))
      return 0;
  }
  return I->getOpcode();
}

bool isAnnotated(Instruction *I) {
  if (auto *Call = dyn_cast<CallInst>(I)) {
    AttributeList List = Call->getAttributes();
    for (unsigned Index : List.indexes())
      if (Index != AttributeList::FunctionIndex && List.hasAttributesAtIndex(Index))
        return true;
    if (!all_of(List.getFnAttrs(), isSafe))
      return true;
  }
  if (isInexact(I))
    return true;
  return I->hasMetadataOtherThanDebugLoc() && !unsafeMetadata(I).empty();
}

void dropAnnotations(Instruction *I) {
  if (auto *Call = dyn_cast<CallInst>(I)) {
    auto Kept = filter_to_vector(Call->getAttributes().getFnAttrs(), isSafe);
    Call->setAttributes(AttributeList::get(I->getContext(), AttributeSet::get(I->getContext(), Kept), {}, {}));
  }
  if (isa<FPMathOperator>(I))
    I->copyFastMathFlags(FastMathFlags());
  for (unsigned Kind : unsafeMetadata(I))
    I->setMetadata(Kind, nullptr);
}

Type *typeOfSize(const DataLayout &DL, LLVMContext &Context, uint64_t Size) {
  if (Size == 1 || Size == 2 || Size == 4 || Size == 8)
    if (Type *Int = Type::getIntNTy(Context, Size * 8); DL.getTypeAllocSize(Int) == Size)
      return Int;
  return ArrayType::get(Type::getInt8Ty(Context), Size);
}

Instruction *createCall(Function *F, Intrinsic::ID Id, Type *Ty, ArrayRef<Value *> Operands, uint64_t Detail) {
  SmallVector<Type *, 2> Overloads;
  if (is_contained({Intrinsic::ucmp, Intrinsic::scmp, Intrinsic::fptoui_sat, Intrinsic::fptosi_sat}, Id))
    Overloads.push_back(Ty);
  if (Id != Intrinsic::assume)
    Overloads.push_back(Operands[0]->getType());
  if (Id == Intrinsic::ldexp)
    Overloads.push_back(Operands[1]->getType());
  Function *Callee = Intrinsic::getOrInsertDeclaration(F->getParent(), Id, Overloads);
  SmallVector<Value *, 3> Arguments(Operands);
  if (Arguments.size() < Callee->arg_size())
    Arguments.push_back(ConstantInt::get(Callee->getFunctionType()->params().back(), Detail));
  CallInst *Call = CallInst::Create(Callee, Arguments);
  if (F->hasFnAttribute(Attribute::StrictFP))
    Call->addFnAttr(Attribute::StrictFP);
  return Call;
}

bool sparesSomeMemory(const CallBase &Call) {
  MemoryEffects Effects = Call.getMemoryEffects();
  bool WritesSome = !Effects.getWithoutLoc(IRMemLocation::InaccessibleMem).onlyReadsMemory();
  return Call.hasRetAttr(Attribute::NoAlias) || (WritesSome && !isModSet(Effects.getModRef(IRMemLocation::Other)));
}

} // namespace

struct Inspection {
  uint32_t Kind, Detail;
};

struct Effects {
  bool MayNotReturn, IsPad, MayRead, MayWrite, SparesSomeMemory, IsRestricted;
  uint8_t AlignLog2;
};

struct Promises {
  bool NoUndef, NonNull;
  uint8_t AlignLog2;
  uint16_t ExcludedClasses;
  Value *Low, *High;
};

struct Profile {
  uint32_t Weights[2];
  bool HasWeights, IsExpected, IsUnpredictable;
};

struct GepIndex {
  uint64_t Bytes;
  bool IsField;
};

extern "C" {

uint32_t eqopt_kind_named(const char *Data, size_t Size) {
  StringRef Name(Data, Size);
  for (unsigned Opcode = 1; Opcode < Instruction::OtherOpsEnd; ++Opcode)
    if (Name == Instruction::getOpcodeName(Opcode))
      return Opcode;
  return FirstIntrinsicKind + Intrinsic::lookupIntrinsicID(Name);
}

uint32_t eqopt_address_bits(Module *M, Type *Ty) { return addressBits(M->getDataLayout(), Ty); }

bool eqopt_is_valueless(Type *Ty) {
  return Ty->isVoidTy() || Ty->isTokenLikeTy() || Ty->isLabelTy() || Ty->isMetadataTy();
}

Value *eqopt_splat_value(Constant *C) { return C->getSplatValue(); }

Value *eqopt_splat(VectorType *Ty, Constant *C) { return ConstantVector::getSplat(Ty->getElementCount(), C); }

const uint64_t *eqopt_int_words(ConstantInt *C) { return C->getValue().getRawData(); }

uint64_t eqopt_float_bits(ConstantFP *C) { return C->getValueAPF().bitcastToAPInt().getZExtValue(); }

bool eqopt_models_floats(Function *F) {
  auto IsUsual = [&](const fltSemantics &Format) { return F->getDenormalMode(Format) == DenormalMode::getIEEE(); };
  auto Allows = [&](StringRef Name) { return F->getFnAttribute(Name).getValueAsBool(); };
  return !F->hasFnAttribute(Attribute::StrictFP) && !F->hasFnAttribute(Attribute::NoImplicitFloat) &&
         IsUsual(APFloat::IEEEsingle()) && IsUsual(APFloat::IEEEdouble()) && !Allows("no-nans-fp-math") &&
         !Allows("no-infs-fp-math") && !Allows("no-signed-zeros-fp-math");
}

Inspection eqopt_inspect(Module *M, Instruction *I) {
  uint32_t Detail = 0;
  if (auto *Compare = dyn_cast<CmpInst>(I))
    Detail = Compare->getPredicate();
  else if (auto *Test = dyn_cast<IntrinsicInst>(I); Test && Test->getIntrinsicID() == Intrinsic::is_fpclass)
    Detail = cast<ConstantInt>(Test->getArgOperand(1))->getZExtValue() & fcAllFlags;
  else if (auto *Extract = dyn_cast<ExtractValueInst>(I))
    Detail = Extract->getIndices()[0];
  return {kindOf(M->getDataLayout(), I), Detail};
}

Effects eqopt_effects(Instruction *I) {
  auto *Call = dyn_cast<CallBase>(I);
  auto *Bulk = dyn_cast<MemIntrinsic>(I);
  bool IsVisible = !Call || !Call->onlyAccessesInaccessibleMemory();
  Align Alignment = isa<LoadInst, StoreInst>(I) ? getLoadStoreAlignment(I)
                    : Bulk                      ? Bulk->getDestAlign().valueOrOne()
                                                : Align();
  return {!isGuaranteedToTransferExecutionToSuccessor(I),
          I->isEHPad(),
          // A `byval` operand is read by the call itself.
          (IsVisible && I->mayReadFromMemory()) || (Call && Call->hasByValArgument()),
          IsVisible && I->mayWriteToMemory(),
          Call && sparesSomeMemory(*Call),
          isa<LoadInst>(I) && I->hasPoisonGeneratingMetadata(),
          uint8_t(Log2(Alignment))};
}

Value *eqopt_sealing_call(BasicBlock *Block) {
  CallInst *Call = Block->getTerminatingMustTailCall();
  return Call ? Call : Block->getTerminatingDeoptimizeCall();
}

uint16_t eqopt_flags(Instruction *I) {
  auto When = [](bool Holds, Flag Bit) { return Holds ? Bit : 0; };
  uint16_t Flags = When(isAnnotated(I), Annotated);
  if (isa<FPMathOperator>(I))
    return Flags | When(I->hasNoNaNs(), NoNaNs) | When(I->hasNoInfs(), NoInfs) |
           When(I->hasNoSignedZeros(), NoSignedZeros);
  if (isa<OverflowingBinaryOperator, TruncInst>(I))
    return Flags | When(I->hasNoUnsignedWrap(), Nuw) | When(I->hasNoSignedWrap(), Nsw);
  if (auto *Gep = dyn_cast<GetElementPtrInst>(I))
    return Flags | When(Gep->hasNoUnsignedWrap(), Nuw) | When(Gep->hasNoUnsignedSignedWrap(), Nsw) |
           When(Gep->isInBounds(), InBounds);
  if (auto *Or = dyn_cast<PossiblyDisjointInst>(I))
    return Flags | When(Or->isDisjoint(), Disjoint);
  if (auto *Compare = dyn_cast<ICmpInst>(I))
    return Flags | When(Compare->hasSameSign(), SameSign);
  return Flags | When(isa<PossiblyExactOperator>(I) && I->isExact(), Exact) |
         When(isa<PossiblyNonNegInst>(I) && I->hasNonNeg(), NonNeg) |
         When(hasEdgeArgument(I) && cast<Constant>(I->getOperand(1))->isOneValue(), EdgePoison);
}

void eqopt_set_flags(Instruction *I, uint16_t Flags) {
  if (!(Flags & Annotated) && isAnnotated(I))
    dropAnnotations(I);
  if (isa<FPMathOperator>(I)) {
    I->setHasNoNaNs(Flags & NoNaNs);
    I->setHasNoInfs(Flags & NoInfs);
    I->setHasNoSignedZeros(Flags & NoSignedZeros);
  } else if (isa<OverflowingBinaryOperator, TruncInst>(I)) {
    I->setHasNoUnsignedWrap(Flags & Nuw);
    I->setHasNoSignedWrap(Flags & Nsw);
  } else if (auto *Gep = dyn_cast<GetElementPtrInst>(I)) {
    auto When = [&](Flag Bit, GEPNoWrapFlags Set) { return Flags & Bit ? Set : GEPNoWrapFlags::none(); };
    Gep->setNoWrapFlags(When(Nuw, GEPNoWrapFlags::noUnsignedWrap()) |
                        When(Nsw, GEPNoWrapFlags::noUnsignedSignedWrap()) |
                        When(InBounds, GEPNoWrapFlags::inBounds()));
  } else if (auto *Or = dyn_cast<PossiblyDisjointInst>(I)) {
    Or->setIsDisjoint(Flags & Disjoint);
  } else if (auto *Compare = dyn_cast<ICmpInst>(I)) {
    Compare->setSameSign(Flags & SameSign);
  } else if (isa<PossiblyExactOperator>(I)) {
    I->setIsExact(Flags & Exact);
  } else if (isa<PossiblyNonNegInst>(I)) {
    I->setNonNeg(Flags & NonNeg);
  } else if (hasEdgeArgument(I)) {
    I->setOperand(1, ConstantInt::getBool(I->getContext(), Flags & EdgePoison));
  }
}

Promises eqopt_promises(Function *F, Value *V) {
  bool NoUndef = false, NonNull = false, Dereferenceable = false;
  MaybeAlign Alignment;
  FPClassTest Excluded = fcNone;
  std::optional<ConstantRange> Range;
  if (auto *A = dyn_cast<Argument>(V)) {
    NoUndef = A->hasAttribute(Attribute::NoUndef) || A->hasAttribute(Attribute::DereferenceableOrNull);
    NonNull = A->hasAttribute(Attribute::NonNull);
    Dereferenceable = A->hasAttribute(Attribute::Dereferenceable);
    Alignment = F->getParamAlign(A->getArgNo());
    Range = A->getRange();
    Excluded = A->getNoFPClass();
  } else if (auto *Call = dyn_cast<CallBase>(V)) {
    NoUndef = Call->hasRetAttr(Attribute::NoUndef) || Call->hasRetAttr(Attribute::DereferenceableOrNull);
    NonNull = Call->hasRetAttr(Attribute::NonNull);
    Dereferenceable = Call->hasRetAttr(Attribute::Dereferenceable);
    Alignment = Call->getRetAlign();
    Range = Call->getRange();
    Excluded = Call->getRetNoFPClass();
  } else if (auto *Alloca = dyn_cast<AllocaInst>(V)) {
    Dereferenceable = true;
    Alignment = Alloca->getAlign();
  } else if (auto *Global = dyn_cast<GlobalObject>(V)) {
    NoUndef = true;
    NonNull = !Global->hasExternalWeakLinkage() && !Global->isAbsoluteSymbolRef() && !Global->getAddressSpace();
    Alignment = Global->getPointerAlignment(F->getDataLayout());
  } else if (isa<Constant>(V)) {
    NoUndef = isGuaranteedNotToBeUndefOrPoison(V);
  }
  if (auto *I = dyn_cast<Instruction>(V); I && I->hasMetadataOtherThanDebugLoc()) {
    if (MDNode *Node = I->getMetadata(LLVMContext::MD_range); Node && !Range)
      Range = getConstantRangeFromMetadata(*Node);
    if (isa<LoadInst>(I)) {
      NoUndef = I->hasMetadata(LLVMContext::MD_noundef) || I->hasMetadata(LLVMContext::MD_dereferenceable_or_null);
      NonNull = I->hasMetadata(LLVMContext::MD_nonnull);
      Dereferenceable = I->hasMetadata(LLVMContext::MD_dereferenceable);
      if (MDNode *Node = I->getMetadata(LLVMContext::MD_align))
        Alignment = mdconst::extract<ConstantInt>(Node->getOperand(0))->getMaybeAlignValue();
    }
  }
  NonNull |= Dereferenceable && !NullPointerIsDefined(F, V->getType()->getPointerAddressSpace());
  Promises Result{NoUndef || Dereferenceable, NonNull, uint8_t(Log2(Alignment.valueOrOne())), uint16_t(Excluded),
                  nullptr, nullptr};
  if (Range && !Range->isFullSet() && !Range->isEmptySet()) {
    Result.Low = ConstantInt::get(F->getContext(), Range->getLower());
    Result.High = ConstantInt::get(F->getContext(), Range->getUpper() - 1);
  }
  return Result;
}

bool eqopt_operand_is_noundef(Instruction *I, uint32_t Index) {
  if (auto *Call = dyn_cast<CallBase>(I))
    return Index < Call->arg_size() ? Call->isPassingUndefUB(Index) : Call->isCallee(&I->getOperandUse(Index));
  if (isa<ReturnInst>(I))
    return I->getFunction()->hasRetAttribute(Attribute::NoUndef);
  if (isa<StoreInst>(I))
    return Index == StoreInst::getPointerOperandIndex();
  return Index == 0 && isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst, BranchInst, SwitchInst>(I);
}

bool eqopt_operand_is_nonnull(Instruction *I, uint32_t Index) {
  if (auto *Call = dyn_cast<CallBase>(I))
    return Index < Call->arg_size() && Call->getArgOperand(Index)->getType()->isPointerTy() &&
           Call->paramHasNonNullAttr(Index, /*AllowUndefOrPoison=*/true);
  return isa<ReturnInst>(I) && I->getFunction()->hasRetAttribute(Attribute::NonNull);
}

bool eqopt_is_pinned(Value *V) { return isa<AllocaInst>(V) || V->isSwiftError() || V->getType()->isTokenLikeTy(); }

void eqopt_gep_steps(Module *M, GetElementPtrInst *Gep, GepIndex *Out) {
  const DataLayout &DL = M->getDataLayout();
  for (auto Each = gep_type_begin(Gep); Each != gep_type_end(Gep); ++Each) {
    if (StructType *Struct = Each.getStructTypeOrNull()) {
      uint64_t Field = cast<Constant>(Each.getOperand())->getUniqueInteger().getZExtValue();
      *Out++ = {DL.getStructLayout(Struct)->getElementOffset(Field).getFixedValue(), true};
    } else {
      *Out++ = {Each.getSequentialElementStride(DL).getFixedValue(), false};
    }
  }
}

Value *eqopt_shuffle_mask(ShuffleVectorInst *I) { return I->getShuffleMaskForBitcode(); }

Value *eqopt_create(Function *F, uint32_t Kind, uint64_t Detail, Type *Ty, Value **Operands, size_t Count) {
  if (Kind >= FirstIntrinsicKind)
    return createCall(F, Kind - FirstIntrinsicKind, Ty, ArrayRef(Operands, Count), Detail);
  if (Instruction::isBinaryOp(Kind))
    return BinaryOperator::Create(Instruction::BinaryOps(Kind), Operands[0], Operands[1]);
  if (Instruction::isCast(Kind))
    return CastInst::Create(Instruction::CastOps(Kind), Operands[0], Ty);
  switch (Kind) {
  case Instruction::ICmp:
    return new ICmpInst(CmpInst::Predicate(Detail), Operands[0], Operands[1]);
  case Instruction::FCmp:
    return new FCmpInst(CmpInst::Predicate(Detail), Operands[0], Operands[1]);
  case Instruction::FNeg:
    return UnaryOperator::CreateFNeg(Operands[0]);
  case Instruction::Select:
    return SelectInst::Create(Operands[0], Operands[1], Operands[2]);
  case Instruction::GetElementPtr:
    return GetElementPtrInst::Create(typeOfSize(F->getDataLayout(), F->getContext(), Detail), Operands[0],
                                     Operands[1]);
  case Instruction::ExtractValue:
    return ExtractValueInst::Create(Operands[0], unsigned(Detail));
  case Instruction::PHI:
    return PHINode::Create(Ty, 0);
  case Instruction::ExtractElement:
    return ExtractElementInst::Create(Operands[0], Operands[1]);
  case Instruction::InsertElement:
    return InsertElementInst::Create(Operands[0], Operands[1], Operands[2]);
  case Instruction::ShuffleVector:
    return new ShuffleVectorInst(Operands[0], Operands[1], Operands[2]);
  default:
    return new FreezeInst(Operands[0]);
  }
}

void eqopt_place(Instruction *I, BasicBlock *Block, Instruction *Previous) {
  BasicBlock::iterator Position = Previous ? std::next(Previous->getIterator()) : Block->begin();
  if (&*Position == I)
    return;
  // Ahead of the debug records there: they may describe `I`, and none may precede a phi.
  Position.setHeadBit(true);
  if (I->getParent())
    I->moveBefore(*Block, Position);
  else
    I->insertInto(Block, Position);
}

void eqopt_swap_successors(BranchInst *I) { I->swapSuccessors(); }

Profile eqopt_profile(Instruction *I) {
  Profile Result{{0, 0}, false, false, I->hasMetadata(LLVMContext::MD_unpredictable)};
  SmallVector<uint32_t, 2> Weights;
  if (extractBranchWeights(*I, Weights) && Weights.size() == 2)
    Result = {{Weights[0], Weights[1]}, true, hasBranchWeightOrigin(*I), Result.IsUnpredictable};
  return Result;
}

void eqopt_set_profile(Instruction *I, Profile New) {
  if (New.HasWeights)
    setBranchWeights(*I, New.Weights, New.IsExpected);
  if (New.IsUnpredictable)
    I->setMetadata(LLVMContext::MD_unpredictable, MDNode::get(I->getContext(), {}));
}

void eqopt_take_name(Value *To, Value *From) {
  if (From->hasName())
    To->takeName(From);
}

void eqopt_copy_metadata(Instruction *To, Instruction *From) { To->copyMetadata(*From); }

void eqopt_erase(Instruction *I) {
  if (!I->use_empty())
    I->replaceAllUsesWith(PoisonValue::get(I->getType()));
  if (I->getParent())
    I->eraseFromParent();
  else
    I->deleteValue();
}
}
