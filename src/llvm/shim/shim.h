// What the shim's files share. ../ffi.rs declares the same layouts and documents each function.
#pragma once

#include <cstddef>
#include <cstdint>

// The kind of an instruction is its opcode, or this plus its intrinsic's number. Zero is opaque.
constexpr uint32_t FirstIntrinsicKind = 256;

// A Rust `Vec<u8>`.
struct Bytes;
extern "C" void eqopt_append(Bytes *Out, const char *Data, size_t Size);

namespace llvm {
class Value;
}

// `ir::Role`.
enum class Role : uint8_t {
  Fixed,
  Call,
  Arithmetic,
  CommutativeArithmetic,
  Load,
  Store,
  Fill,
  Copy,
  Compare,
  Lifetime,
  Slot,
  Unreachable
};

extern "C" Role eqopt_role(llvm::Value *V);
