// Types, constants, attributes and metadata as text that is equal in two modules only if they are alike.
// LLVM's printer will not do: it gives a struct's name for its body, and numbers for nodes and blocks.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/SaveAndRestore.h>

#include <atomic>

namespace eqopt {

using namespace llvm;

template <typename Printer> std::string printed(Printer Print) {
  std::string Text;
  raw_string_ostream OS(Text);
  Print(OS);
  return Text;
}

inline std::string escaped(StringRef Bytes) {
  return printed([&](raw_ostream &OS) { printEscapedString(Bytes, OS); });
}

// Shared parts would make the full text exponentially long.
inline std::string abridged(std::string Text) {
  constexpr size_t MaxLength = 160, KeptLength = 48;
  if (Text.size() <= MaxLength)
    return Text;
  return Text.substr(0, KeptLength) + "..." + toHex(BLAKE3::hash<16>(arrayRefFromStringRef(Text)));
}

// Text that equals no other, for what cannot be spelled.
inline std::string incomparable() {
  static std::atomic<uint64_t> Count;
  return "<incomparable " + utostr(Count++) + ">";
}

class Speller {
  static constexpr unsigned MaxDepth = 500;

  const Module &M;
  unsigned Depth = 0;
  DenseMap<const Type *, std::string> Types;
  DenseMap<const GlobalValue *, unsigned> UnnamedGlobals;
  DenseMap<const BasicBlock *, unsigned> BlockNumbers;
  // Nodes that globals hold keep their identity from one function to the next.
  DenseMap<const MDNode *, std::string> NodesOfGlobals;

  // The rest is for one owner: a function's body, a global or the module.
  std::string Owner;
  DenseMap<const Constant *, std::string> Constants;
  // A node that is being spelled has empty text.
  DenseMap<const MDNode *, std::string> Nodes;
  DenseMap<const MDNode *, unsigned> Identities;
  SetVector<const GlobalValue *> Mentioned;

  std::string identity(const MDNode *Node) {
    return Owner + "#" + utostr(Identities.try_emplace(Node, Identities.size()).first->second);
  }

  unsigned blockNumber(const BasicBlock *Block) {
    if (!BlockNumbers.contains(Block))
      for (auto [Number, Each] : enumerate(*Block->getParent()))
        BlockNumbers[&Each] = Number;
    return BlockNumbers.lookup(Block);
  }

  std::string typeBody(Type *Ty) {
    std::string Text;
    if (auto *Struct = dyn_cast<StructType>(Ty))
      Text = Struct->isOpaque() ? "opaque" : Struct->isPacked() ? "packed" : "struct";
    else if (auto *Array = dyn_cast<ArrayType>(Ty))
      Text = "array " + utostr(Array->getNumElements());
    else if (auto *Signature = dyn_cast<FunctionType>(Ty))
      Text = Signature->isVarArg() ? "variadic" : "function";
    else if (auto *Target = dyn_cast<TargetExtType>(Ty)) {
      Text = "target \"" + escaped(Target->getName()) + "\"";
      for (unsigned Parameter : Target->int_params())
        Text += " " + utostr(Parameter);
    } else
      return printed([&](raw_ostream &OS) { Ty->print(OS); });
    return Text + "(" + join(map_range(Ty->subtypes(), [&](Type *Part) { return type(Part); }), ", ") + ")";
  }

  std::string constantBody(const Constant *C) {
    if (auto *Global = dyn_cast<GlobalValue>(C)) {
      Mentioned.insert(Global);
      return name(Global);
    }
    if (auto *Address = dyn_cast<BlockAddress>(C))
      return "blockaddress(" + constant(Address->getFunction()) + ", " +
             utostr(blockNumber(Address->getBasicBlock())) + ")";
    if (auto *Data = dyn_cast<ConstantDataSequential>(C))
      return "\"" + escaped(Data->getRawDataValues()) + "\"";
    if (isa<ConstantData>(C))
      return printed([&](raw_ostream &OS) { C->printAsOperand(OS, /*PrintType=*/false); });
    std::string Text = "kind " + utostr(C->getValueID());
    if (auto *Expression = dyn_cast<ConstantExpr>(C)) {
      Text = Expression->getOpcodeName() + (" flags " + utostr(C->getRawSubclassOptionalData()));
      if (Expression->getOpcode() == Instruction::ShuffleVector)
        Text += " " + constant(Expression->getShuffleMaskForBitcode());
    }
    if (auto *Gep = dyn_cast<GEPOperator>(C)) {
      Text += " " + type(Gep->getSourceElementType());
      if (auto Range = Gep->getInRange())
        Text += printed([&](raw_ostream &OS) { OS << " inrange" << *Range; });
    }
    auto Operand = [&](const Use &Each) { return constant(cast<Constant>(Each)); };
    return Text + "(" + join(map_range(C->operands(), Operand), ", ") + ")";
  }

  // What a specialized node holds beside its operands, which LLVM prints as their addresses.
  static std::string fields(const MDNode *Node) {
    std::string Full = printed([&](raw_ostream &OS) { Node->print(OS); }), Text;
    for (StringRef Rest = Full; !Rest.empty();) {
      auto [Before, After] = Rest.split("<0x");
      Text += Before;
      Rest = After.drop_while(isHexDigit);
    }
    return Text;
  }

  std::string node(const MDNode *Node) {
    if (auto Found = NodesOfGlobals.find(Node); Found != NodesOfGlobals.end())
      return Found->second;
    if (auto [Found, IsNew] = Nodes.try_emplace(Node); !IsNew)
      return Found->second.empty() ? identity(Node) : Found->second;
    SmallVector<std::string> Operands;
    // A loop's node lists where the loop is in the source.
    for (const MDOperand &Operand : Node->operands())
      if (!isa_and_nonnull<DILocation>(Operand))
        Operands.push_back(metadata(Operand));
    std::string Text = (isa<MDTuple>(Node) ? "!" : fields(Node)) + "{" + join(Operands, ", ") + "}";
    if (Node->isDistinct() || Identities.contains(Node))
      Text = identity(Node) + " " + Text;
    return Nodes[Node] = abridged(Text);
  }

public:
  explicit Speller(const Module &M) : M(M) {}

  // Distinct and cyclic nodes are numbered as they are met, from here on.
  void start(std::string NewOwner) {
    Owner = std::move(NewOwner);
    Constants.clear();
    Nodes.clear();
    Identities.clear();
    Mentioned.clear();
  }

  void keepNodes() { NodesOfGlobals.insert(Nodes.begin(), Nodes.end()); }

  // The globals that were spelled since `start`.
  ArrayRef<const GlobalValue *> mentioned() const { return Mentioned.getArrayRef(); }

  std::string name(const GlobalValue *Global) {
    if (Global->hasName()) {
      std::string Name = escaped(Global->getName());
      bool IsPlain = !isDigit(Name[0]) && all_of(Name, [](char C) { return isAlnum(C) || C == '_' || C == '.'; });
      return IsPlain ? "@" + Name : "@\"" + Name + "\"";
    }
    if (UnnamedGlobals.empty())
      for (const GlobalValue &Each : M.global_values())
        if (!Each.hasName())
          UnnamedGlobals.try_emplace(&Each, UnnamedGlobals.size());
    return "@" + utostr(UnnamedGlobals.lookup(Global));
  }

  std::string type(Type *Ty) {
    if (auto Found = Types.find(Ty); Found != Types.end())
      return Found->second;
    SaveAndRestore Deeper(Depth, Depth + 1);
    std::string Text = Depth > MaxDepth ? incomparable() : abridged(typeBody(Ty));
    return Types[Ty] = Text;
  }

  std::string constant(const Constant *C) {
    if (auto Found = Constants.find(C); Found != Constants.end())
      return Found->second;
    SaveAndRestore Deeper(Depth, Depth + 1);
    std::string Text = Depth > MaxDepth ? incomparable() : abridged(type(C->getType()) + " " + constantBody(C));
    return Constants[C] = Text;
  }

  std::string metadata(const Metadata *Data) {
    SaveAndRestore Deeper(Depth, Depth + 1);
    if (!Data)
      return "null";
    if (auto *String = dyn_cast<MDString>(Data))
      return "!\"" + escaped(String->getString()) + "\"";
    if (auto *Wrapped = dyn_cast<ConstantAsMetadata>(Data))
      return constant(Wrapped->getValue());
    auto *Node = dyn_cast<MDNode>(Data);
    return Node && Depth <= MaxDepth ? node(Node) : incomparable();
  }

  std::string attribute(Attribute Each) {
    if (Each.isStringAttribute())
      return escaped(Each.getValueAsString());
    return Each.isTypeAttribute() ? type(Each.getValueAsType()) : Each.getAsString();
  }
};

} // namespace eqopt
