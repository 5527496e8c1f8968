// What einloom-compile tells the process that started it, beside its output.
#ifndef EINLOOM_RUNTIME_ABI_COMPILER_H
#define EINLOOM_RUNTIME_ABI_COMPILER_H

#include <cstdint>

namespace einloom::abi {

// Its exit status.
enum CompilerStatus : uint8_t {
  kCompiled = 0,
  kBadProgram = 1,
  kInternalError = 2,
  kCannotWrite = 74, // EX_IOERR
};

// With --progress, a line of standard error that begins so names a stage.
inline constexpr char kProgressMark = '\x1e';

} // namespace einloom::abi

#endif
