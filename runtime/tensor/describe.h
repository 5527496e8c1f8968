// The words in which errors speak of operands.
#ifndef EINLOOM_RUNTIME_TENSOR_DESCRIBE_H
#define EINLOOM_RUNTIME_TENSOR_DESCRIBE_H

#include <cstdint>
#include <dlpack/dlpack.h>
#include <iosfwd>
#include <span>
#include <string>

namespace einloom::runtime {

// Prints as "main: argument 1", or as "main: out" without an index.
struct Label {
  const char *function;
  const char *role;
  int64_t index = -1;
};
std::ostream &operator<<(std::ostream &stream, const Label &label);

std::string describe(DLDataType type);
std::string describe(DLDevice device);

// "(3, ?)", where ? is dynamic.
std::string describe(std::span<const int64_t> sizes);

} // namespace einloom::runtime

#endif
