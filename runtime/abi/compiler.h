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
  kOutOfMemory = 71, // EX_OSERR
  kCannotWrite = 74, // EX_IOERR
};

// In its environment if a host has started it: the threads that it may use.
inline constexpr const char *kHostedVariable = "_EINLOOM_HOSTED";

// With --progress, a line of standard error that begins so names a stage.
inline constexpr char kProgressMark = '\x1e';

} // namespace einloom::abi

#endif
