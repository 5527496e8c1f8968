// Moves constant tensors out of the code and gives each a place in the module
// file, where it is mapped and not compiled. A splat is filled in instead.
//
//   arith.constant dense<[1, 2]>  =>  loom.constant 0, and the module lists it

#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_EXTRACTCONSTANTSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Up to this size, a splat in the file is cheaper than a fill in each call.
constexpr int64_t kMaxSplatBytes = 4096;

Value fill(Emitter &e, SplatElementsAttr splat) {
  ShapedType type = splat.getType();
  auto element = splat.getSplatValue<Attribute>();
  Value value = isa<ComplexType>(type.getElementType())
                    ? Value(complex::ConstantOp::create(
                          e, type.getElementType(), cast<ArrayAttr>(element)))
                    : arith::ConstantOp::create(e, cast<TypedAttr>(element));
  Value empty = tensor::EmptyOp::create(e, type, ValueRange());
  return linalg::FillOp::create(e, value, empty).getResult(0);
}

struct ExtractConstantsPass
    : impl::ExtractConstantsPassBase<ExtractConstantsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    llvm::MapVector<Attribute, int64_t> offsets;
    int64_t end = 0;
    for (arith::ConstantOp op : collect<arith::ConstantOp>(module)) {
      auto type = dyn_cast<RankedTensorType>(op.getType());
      if (!type)
        continue;
      Emitter e(op);
      int64_t size = bytesOf(type.getElementType());
      auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
      if (splat && type.getNumElements() > kMaxSplatBytes / size) {
        replace(op, fill(e, splat));
        continue;
      }
      auto [place, isNew] = offsets.insert({op.getValue(), end});
      // An offset only tells arrays apart until Emit/Constants.cpp places them.
      if (isNew)
        end += std::max<int64_t>(type.getNumElements() * size, 1);
      replace(op, {ConstantOp::create(e, type, place->second)});
    }
    if (offsets.empty())
      return;
    Builder b(module);
    module->setAttr(attr::kConstants,
                    b.getArrayAttr(llvm::to_vector(offsets.keys())));
    module->setAttr(attr::kOffsets,
                    b.getDenseI64ArrayAttr(llvm::to_vector(offsets.values())));
  }
};

} // namespace
} // namespace mlir::loom
