// The base of a pass whose `target` option names the processor that it is for.
#ifndef EINLOOM_DIALECTS_TRANSFORMS_TARGETEDPASS_H
#define EINLOOM_DIALECTS_TRANSFORMS_TARGETEDPASS_H

#include "dialects/Target/Target.h"

#include "mlir/Pass/Pass.h"

namespace mlir::loom {

template <typename Generated>
struct TargetedPass : Generated {
  using Generated::Generated;

  virtual void runFor(const Target &description) = 0;

  void runOnOperation() final {
    if (const Target *description = findTarget(this->target))
      return runFor(*description);
    emitError(this->getOperation().getLoc())
        << "there is no target '" << this->target << "'";
    this->signalPassFailure();
  }
};

} // namespace mlir::loom

#endif
