// What this CPU runs, in the terms of runtime/abi/targets.h.
#ifndef EINLOOM_RUNTIME_MODULE_CPU_H
#define EINLOOM_RUNTIME_MODULE_CPU_H

#include "runtime/abi/targets.h"

namespace einloom::runtime {

struct Cpu {
  uint32_t machine; // an abi::Machine, unless a file says otherwise
  uint32_t features;

  static Cpu host();

  bool runs(uint32_t codeMachine, uint32_t codeFeatures) const {
    return codeMachine == machine && (codeFeatures & ~features) == 0;
  }
  const abi::TargetName &bestTarget() const;
};

} // namespace einloom::runtime

#endif
