// The one table of element types, for the runtime, the compiler and Python.
#ifndef EINLOOM_RUNTIME_ABI_ELEMENT_TYPES_H
#define EINLOOM_RUNTIME_ABI_ELEMENT_TYPES_H

#include <array>
#include <cstdint>
#include <string_view>

namespace einloom::abi {

enum class Kind : uint8_t { Bool, Signed, Unsigned, Float, Complex };

struct ElementType {
  std::string_view name; // NumPy's, and the value of a `loom.dtype` attribute
  std::string_view mlir; // its spelling in MLIR, where integers have no sign
  Kind kind;
  uint8_t code; // DLPack's DLDataTypeCode
  uint8_t bits; // DLPack's width
  bool storageOnly = false;

  // The size of an element as generated code sees it.
  constexpr int bytes() const { return (bits + 7) / 8; }
  constexpr bool isInteger() const {
    return kind == Kind::Signed || kind == Kind::Unsigned;
  }
};

// Signed types come first: they are what an unmarked MLIR integer means.
inline constexpr auto kElementTypes = std::to_array<ElementType>({
    {"bool", "i1", Kind::Bool, 6, 8},
    {"int4", "i4", Kind::Signed, 0, 4, true},
    {"int8", "i8", Kind::Signed, 0, 8},
    {"int16", "i16", Kind::Signed, 0, 16},
    {"int32", "i32", Kind::Signed, 0, 32},
    {"int64", "i64", Kind::Signed, 0, 64},
    {"uint4", "i4", Kind::Unsigned, 1, 4, true},
    {"uint8", "i8", Kind::Unsigned, 1, 8},
    {"uint16", "i16", Kind::Unsigned, 1, 16},
    {"uint32", "i32", Kind::Unsigned, 1, 32},
    {"uint64", "i64", Kind::Unsigned, 1, 64},
    {"float8_e4m3fn", "f8E4M3FN", Kind::Float, 10, 8, true},
    {"float8_e5m2", "f8E5M2", Kind::Float, 12, 8, true},
    {"float16", "f16", Kind::Float, 2, 16},
    {"bfloat16", "bf16", Kind::Float, 4, 16},
    {"float32", "f32", Kind::Float, 2, 32},
    {"float64", "f64", Kind::Float, 2, 64},
    {"complex64", "complex<f32>", Kind::Complex, 5, 64},
    {"complex128", "complex<f64>", Kind::Complex, 5, 128},
});

// Each lookup returns null for a type that is not in the table.
constexpr const ElementType *findElementType(std::string_view name) {
  for (const ElementType &type : kElementTypes)
    if (type.name == name)
      return &type;
  return nullptr;
}

constexpr const ElementType *findElementType(uint8_t code, uint8_t bits) {
  for (const ElementType &type : kElementTypes)
    if (type.code == code && type.bits == bits)
      return &type;
  return nullptr;
}

// The most dimensions that an argument or result may have.
inline constexpr int kMaxRank = 32;

} // namespace einloom::abi

#endif
