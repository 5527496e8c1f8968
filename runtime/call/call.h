// A call from end to end: check, run, and deliver the results or nothing.
#ifndef EINLOOM_RUNTIME_CALL_CALL_H
#define EINLOOM_RUNTIME_CALL_CALL_H

#include "einloom/einloom.h"

#include <span>

namespace einloom::runtime {

void call(const EinloomFunction &function,
          std::span<const EinloomArgument> arguments,
          std::span<EinloomResult> results);

// Goes only as far as the sizes of the results.
void findResultShapes(const EinloomFunction &function,
                      std::span<const EinloomArgument> arguments,
                      std::span<int64_t *const> shapes);

} // namespace einloom::runtime

#endif
