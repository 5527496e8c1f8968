// Gives each entry with dynamic results a second function, which only checks
// the arguments and reports the results' sizes. It is the entry without all
// that reads an array, so a caller can ask before it has any data.
//
//   loom.publish 0, (matmul %a, %b)  =>  loom.result 0[loom.size 0, 0, ...]

#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"
#include "runtime/abi/abi.h"
#include "runtime/abi/element_types.h"

#include "mlir/Dialect/MemRef/Transforms/Transforms.h"

namespace mlir::loom {
#define GEN_PASS_DEF_ADDSHAPEENTRIESPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

bool hasDynamicResults(func::FuncOp function) {
  auto results = function->getAttrOfType<ArrayAttr>(attr::kResults);
  return results &&
         llvm::any_of(results.getAsRange<DictionaryAttr>(), [](auto result) {
           Type type = cast<TypeAttr>(result.get(attr::kType)).getValue();
           return !cast<ShapedType>(type).hasStaticShape();
         });
}

void publishSizes(PublishOp publish) {
  Emitter e(publish);
  Values sizes;
  for (int64_t d = 0; d < publish.getValue().getType().getRank(); ++d)
    sizes.push_back(tensor::DimOp::create(e, publish.getValue(), d));
  SmallVector<int64_t> shape(sizes.size(), ShapedType::kDynamic);
  ResultOp::create(e, MemRefType::get(shape, e.getI8Type()),
                   publish.getPosition(), sizes);
  publish.erase();
}

LogicalResult sizeOfPattern(tensor::DimOp size, PatternRewriter &rewriter) {
  auto source = size.getSource().getDefiningOp<WithValuesOp>();
  if (!source)
    return failure();
  rewriter.replaceOpWithNewOp<tensor::DimOp>(size, source.getTensor(),
                                             size.getIndex());
  return success();
}

// Traces each size to where it is decided, which leaves most arrays unused.
void resolveSizes(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  tensor::DimOp::getCanonicalizationPatterns(patterns, function.getContext());
  patterns.add(sizeOfPattern);
  (void)applyPatternsGreedily(function, std::move(patterns));
}

// A number, or a list of them that could be a shape.
bool isSmall(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  int64_t most = value.getDefiningOp<ArgumentOp>() ? 0 : 1;
  return !type || (type.getRank() <= most && type.hasStaticShape() &&
                   !type.getEncoding() &&
                   type.getNumElements() <= einloom::abi::kMaxRank);
}

void eraseWhatNeedsData(func::FuncOp function) {
  SetVector<Operation *> dropped;
  auto isDropped = [&](Value value) {
    return dropped.contains(value.getDefiningOp());
  };
  for (Operation &op : function.front().without_terminator()) {
    if (isa<ResultOp>(op)) {
      Emitter e(&op);
      for (OpOperand &size : op.getOpOperands())
        if (isDropped(size.get()))
          size.set(arith::ConstantIndexOp::create(e, LOOM_DYNAMIC));
      continue;
    }
    WalkResult reading = op.walk([&](Operation *inner) {
      return isa<func::CallOp>(inner) ||
                     llvm::any_of(inner->getOperands(), isDropped) ||
                     !llvm::all_of(inner->getResults(), isSmall)
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    });
    if (reading.wasInterrupted())
      dropped.insert(&op);
  }
  for (Operation *op : llvm::reverse(dropped))
    op->erase();
}

struct AddShapeEntriesPass
    : impl::AddShapeEntriesPassBase<AddShapeEntriesPass> {
  void runOnOperation() override {
    for (func::FuncOp entry : collect<func::FuncOp>(getOperation())) {
      if (!hasDynamicResults(entry) || !entry.getBody().hasOneBlock())
        continue;
      auto shapes = cast<func::FuncOp>(OpBuilder(entry).clone(*entry));
      shapes.setSymName((entry.getSymName() + ".shapes").str());
      shapes->setDiscardableAttrs(
          {NamedAttribute(attr::kShapesOf, entry->getAttr(attr::kEntry))});
      shapes->moveAfter(entry);
      for (PublishOp publish : collect<PublishOp>(shapes))
        publishSizes(publish);
      resolveSizes(shapes);
      eraseWhatNeedsData(shapes);
    }
  }
};

} // namespace
} // namespace mlir::loom
