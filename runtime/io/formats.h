// What differs between Matrix Market and FROSTT files.
#ifndef EINLOOM_RUNTIME_IO_FORMATS_H
#define EINLOOM_RUNTIME_IO_FORMATS_H

#include "runtime/io/entries.h"

namespace einloom::runtime::io {

// A null `type` asks for the one that suits the file.
Table readMatrixMarket(Text &text, const abi::ElementType *type);
Table readFrostt(Text &text, const abi::ElementType *type);

std::string matrixMarketHeader(std::span<const int64_t> shape, int64_t entries,
                               const abi::ElementType &type);
std::string frosttHeader(std::span<const int64_t> shape, int64_t entries);

// `wanted`, or else the type named `usual`. Refuses to drop imaginary parts.
inline const abi::ElementType &chooseType(const abi::ElementType *wanted,
                                          std::string_view usual) {
  const abi::ElementType &fallback = *abi::findElementType(usual);
  if (wanted && fallback.kind == abi::Kind::Complex &&
      wanted->kind != fallback.kind)
    fail(EINLOOM_ERROR_TYPE,
         "the values are complex, so they cannot be read as ", wanted->name);
  return wanted ? *wanted : fallback;
}

} // namespace einloom::runtime::io

#endif
