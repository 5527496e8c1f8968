// Where indices may repeat, the number of entries is known only at run time,
// but XLA needs every shape before. So the values that loom-separate-values has
// set apart get room to spare, and results on the same pattern get as much.
//
//   f(%A, %values) { return g(%values) }
//   =>
//   f(%A, %values) { return concat(g(%values[:nnz(%A)]), zeros) }

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Passes.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_PADVALUESPASS
#include "dialects/Derivatives/Passes.h.inc"

namespace {

struct PadValuesPass : impl::PadValuesPassBase<PadValuesPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = mainOf(getOperation(), patterns);
    if (!function)
      return signalPassFailure();

    Emitter e(&function.front().front());
    for (unsigned position : patterns) {
      Value values = function.getArgument(position + 1);
      auto uses = llvm::to_vector(llvm::make_pointer_range(values.getUses()));
      Value stored =
          Slice::whole(e, valuesOf(e, function.getArgument(position)))
              .of(e, values);
      for (OpOperand *use : uses)
        use->set(stored);
    }

    e.setInsertionPoint(returnOf(function));
    SmallVector<Result> all = resultsOf(function);
    for (auto [position, source] : llvm::zip(results, sources)) {
      Value &values = all[position].value;
      Type element = getElementTypeOrSelf(values);
      Value room = emptyLike(e, function.getArgument(source + 1), element);
      values = Slice::whole(e, values).put(e, values,
                                           fill(e, room, e.zero(element)));
    }
    setResults(function, all);
  }
};

} // namespace
} // namespace mlir::loom::derivatives
