// A call from end to end: check, run, and deliver the results or nothing.
#ifndef EINLOOM_RUNTIME_CALL_CALL_H
#define EINLOOM_RUNTIME_CALL_CALL_H

#include "einloom/einloom.h"

#include <span>

namespace einloom::runtime {

void call(const EinloomFunction &function,
          std::span<const EinloomArgument> arguments,
          std::span<EinloomResult> results);

} // namespace einloom::runtime

#endif
