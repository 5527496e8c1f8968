// Frameworks differentiate and batch dense arrays. So the values of a sparse
// operand cross the function's boundary as a vector of their own, and the
// sparse tensor beside them stands for its pattern alone.
//
//   f(%A) { return g(%A) }
//   =>
//   f(%A, %values) { return loom.values g(loom.with_values %A, %values) }

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Passes.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_SEPARATEVALUESPASS
#include "dialects/Derivatives/Passes.h.inc"

namespace {

struct SeparateValuesPass : impl::SeparateValuesPassBase<SeparateValuesPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = mainOf(getOperation());
    if (!function)
      return signalPassFailure();

    Emitter e(&function.front().front());
    for (BlockArgument pattern : llvm::to_vector(function.getArguments())) {
      if (!isSparse(pattern))
        continue;
      unsigned position = pattern.getArgNumber();
      Value values =
          addArgument(function,
                      RankedTensorType::get({ShapedType::kDynamic},
                                            getElementTypeOrSelf(pattern)),
                      function.getArgAttrDict(position), position + 1);
      Value whole = withValues(e, pattern, values);
      pattern.replaceAllUsesExcept(whole, whole.getDefiningOp());
    }

    e.setInsertionPoint(returnOf(function));
    SmallVector<Result> results;
    for (auto [i, result] : llvm::enumerate(resultsOf(function))) {
      if (!isSparse(result.value) || llvm::is_contained(patterns, i))
        results.push_back(result);
      if (isSparse(result.value))
        results.push_back({valuesOf(e, result.value), result.attributes});
    }
    setResults(function, results);
  }
};

} // namespace
} // namespace mlir::loom::derivatives
