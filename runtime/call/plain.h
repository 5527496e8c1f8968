// A short way for the call that a service makes over and over: every operand is
// dense, row-major, not empty and of just the type that is wanted, and every
// result is supplied and overlaps nothing. It takes half the
// instructions of the general way.
#ifndef EINLOOM_RUNTIME_CALL_PLAIN_H
#define EINLOOM_RUNTIME_CALL_PLAIN_H

#include "einloom/einloom.h"

#include <span>

namespace einloom::runtime {

// For any other call, right or wrong, it does nothing and returns false. The
// numbers of operands have been checked.
bool tryPlainCall(const EinloomFunction &function,
                  std::span<const EinloomArgument> arguments,
                  std::span<const EinloomResult> results);

} // namespace einloom::runtime

#endif
