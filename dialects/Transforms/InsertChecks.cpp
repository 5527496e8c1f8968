// Guards every op whose misuse upstream leaves undefined, so that a wrong size
// or subscript ends the call with a message instead of touching memory. It
// runs first, because upstream's folds assume that these conditions hold.
//
//   linalg.matmul ins(%a, %b)  =>  loom.check dim(%a, 1) == dim(%b, 0), ...
//                                  linalg.matmul ins(%a, %b)

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

#include <numeric>

namespace mlir::loom {
#define GEN_PASS_DEF_INSERTCHECKSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

using llvm::formatv;

class Checker {
public:
  explicit Checker(Operation *op) : e(op), op(op) {}

  void run() {
    TypeSwitch<Operation *>(op)
        .Case<linalg::LinalgOp, linalg::SoftmaxOp, linalg::PackOp,
              linalg::UnPackOp, tensor::CastOp, tensor::BitcastOp,
              tensor::ConcatOp, tensor::DimOp, tensor::ExpandShapeOp,
              tensor::ReshapeOp, tensor::PadOp, tensor::ScatterOp, scf::ForOp,
              scf::ForallOp, cf::AssertOp>([&](auto known) { check(known); })
        .Case<tensor::EmptyOp, tensor::GenerateOp>(
            [&](auto) { checkSizes(op->getOperands()); })
        .Case(
            [&](tensor::SplatOp splat) { checkSizes(splat.getDynamicSizes()); })
        .Case([&](tensor::ExtractOp extract) {
          checkSubscripts(extract.getTensor(), extract.getIndicesMutable());
        })
        .Case([&](tensor::InsertOp insert) {
          checkSubscripts(insert.getDest(), insert.getIndicesMutable());
        })
        .Case([&](tensor::ExtractSliceOp slice) {
          checkSlice(slice, slice.getSource());
        })
        .Case([&](tensor::InsertSliceOp slice) { checkInsertion(slice); })
        .Case([&](tensor::ParallelInsertSliceOp slice) {
          e.setInsertionPoint(slice->getParentOp());
          checkInsertion(slice);
        });
  }

private:
  std::string message(const Twine &text) {
    return withPosition(op->getName().getStringRef() + ": " + text,
                        op->getLoc());
  }

  void require(Expr condition, Fault fault, const Twine &text,
               ValueRange values) {
    if (!condition.constant() || condition.is(0))
      CheckOp::create(e, condition, fault, message(text), values);
  }

  void requireSize(Value array, int64_t dimension, Expr size,
                   const Twine &name) {
    Expr actual = e.dim(array, dimension);
    require(equal(actual, size), Fault::value,
            "dimension " + Twine(dimension) + " of " + name +
                " is {} but must be {}",
            {actual, size});
  }

  void checkSizes(ValueRange sizes) {
    for (Value size : sizes)
      require(e(size) >= 0, Fault::value, "the size {} is negative", size);
  }

  // The dividend runs from `low` to `high` in multiples of `step`. If it wraps,
  // it is taken to leave every remainder that such a multiple can.
  std::pair<Expr, Expr> rangeOfRemainder(Expr low, Expr high, Expr modulus,
                                         int64_t step) {
    Expr base = e.fold<arith::FloorDivSIOp>(low, modulus) * modulus;
    Expr wraps = high - base >= modulus;
    int64_t gap = std::gcd(step, modulus.constant().value_or(1));
    return {select(wraps, e.index(0), low - base),
            select(wraps, modulus - gap, high - base)};
  }

  // The least and greatest value of an affine subscript.
  std::pair<Expr, Expr> range(AffineExpr expr, ArrayRef<Expr> extents) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      return {e.index(0), extents[loop.getPosition()] - 1};
    if (auto constant = dyn_cast<AffineConstantExpr>(expr))
      return {e.index(constant.getValue()), e.index(constant.getValue())};
    auto binary = cast<AffineBinaryOpExpr>(expr);
    auto [low, high] = range(binary.getLHS(), extents);
    auto [otherLow, other] = range(binary.getRHS(), extents);
    auto ordered = [](Expr a, Expr b) {
      return std::pair(min(a, b), max(a, b));
    };
    switch (expr.getKind()) {
    case AffineExprKind::Add:
      return {low + otherLow, high + other};
    case AffineExprKind::Mul:
      return ordered(low * other, high * other);
    case AffineExprKind::FloorDiv:
      return ordered(e.fold<arith::FloorDivSIOp>(low, other),
                     e.fold<arith::FloorDivSIOp>(high, other));
    case AffineExprKind::CeilDiv:
      return ordered(e.fold<arith::CeilDivSIOp>(low, other),
                     e.fold<arith::CeilDivSIOp>(high, other));
    default:
      return rangeOfRemainder(low, high, other,
                              binary.getLHS().getLargestKnownDivisor());
    }
  }

  void check(linalg::LinalgOp structured) {
    SmallVector<Expr> extents(structured.getNumLoops());
    SmallVector<std::string> origins(extents.size());
    auto eachSubscript = [&](auto visit) {
      for (OpOperand &operand : op->getOpOperands())
        for (auto [d, expr] : llvm::enumerate(
                 structured.getMatchingIndexingMap(&operand).getResults()))
          visit(expr, e.dim(operand.get(), d),
                formatv("dimension {0} of operand {1}", d,
                        operand.getOperandNumber())
                    .str());
    };
    eachSubscript([&](AffineExpr expr, Expr size, const std::string &name) {
      auto dimension = dyn_cast<AffineDimExpr>(expr);
      if (!dimension)
        return;
      unsigned loop = dimension.getPosition();
      if (!extents[loop]) {
        extents[loop] = size;
        origins[loop] = name;
      }
      require(equal(size, extents[loop]), Fault::value,
              name + " is {} but " + origins[loop] + " is {}",
              {size, extents[loop]});
    });
    Expr isEmpty = e.boolean(false);
    for (Expr extent : extents)
      isEmpty = isEmpty | equal(extent, 0);
    eachSubscript([&](AffineExpr expr, Expr size, const std::string &name) {
      if (isa<AffineDimExpr>(expr))
        return;
      auto [low, high] = range(expr, extents);
      require(isEmpty | (below(low, size) & below(high, size)), Fault::value,
              name + " is {} but its subscripts run from {} to {}",
              {size, low, high});
    });
  }

  void check(linalg::SoftmaxOp softmax) {
    for (int64_t d = 0; d < softmax.getInputOperandRank(); ++d)
      requireSize(softmax.getOutput(), d, e.dim(softmax.getInput(), d),
                  "the output");
  }

  template <typename Op>
  void checkTiles(Op relayout, Value plain, Value tiled, bool allowsPartial) {
    int64_t rank = cast<ShapedType>(plain.getType()).getRank();
    SmallVector<Expr> counts;
    for (int64_t d = 0; d < rank; ++d)
      counts.push_back(e.dim(plain, d));
    for (auto [i, d, size] : llvm::enumerate(relayout.getInnerDimsPos(),
                                             relayout.getMixedTiles())) {
      Expr tile = e.index(size);
      require(tile > 0, Fault::value, "the tile size {} is not positive",
              {tile});
      if (!allowsPartial)
        require(equal(counts[d] % tile, 0), Fault::value,
                "the size {} is no multiple of the tile size {}, and there is "
                "no padding value",
                {counts[d], tile});
      requireSize(tiled, rank + i, tile, "the tiled operand");
      counts[d] = ceilDiv(counts[d], tile);
    }
    ArrayRef<int64_t> order = relayout.getOuterDimsPerm();
    for (int64_t d = 0; d < rank; ++d)
      requireSize(tiled, d, counts[order.empty() ? d : order[d]],
                  "the tiled operand");
  }

  void check(linalg::PackOp pack) {
    checkTiles(pack, pack.getSource(), pack.getDest(),
               static_cast<bool>(pack.getPaddingValue()));
  }

  void check(linalg::UnPackOp unpack) {
    checkTiles(unpack, unpack.getDest(), unpack.getSource(), true);
  }

  void checkStaticSizes(Value source, Type type) {
    for (auto [d, size] : llvm::enumerate(cast<ShapedType>(type).getShape()))
      if (ShapedType::isStatic(size))
        requireSize(source, d, e.index(size), "the operand");
  }

  void check(tensor::CastOp cast) {
    checkStaticSizes(cast.getSource(), cast.getType());
  }

  void check(tensor::BitcastOp cast) {
    checkStaticSizes(cast.getSource(), cast.getType());
  }

  void check(tensor::ConcatOp concat) {
    for (auto [d, size] : llvm::enumerate(concat.getType().getShape())) {
      Expr total = e.dim(concat.getInputs()[0], d);
      for (auto [i, input] :
           llvm::drop_begin(llvm::enumerate(concat.getInputs())))
        if (d == concat.getDim())
          total = total + e.dim(input, d);
        else
          requireSize(input, d, total, "operand " + Twine(i));
      checkResultSize(d, total, size);
    }
  }

  void checkResultSize(size_t dimension, Expr actual, int64_t declared) {
    if (ShapedType::isStatic(declared))
      require(equal(actual, declared), Fault::value,
              "dimension " + Twine(dimension) +
                  " of the result is {} but its type says " + Twine(declared),
              {actual});
  }

  void check(tensor::DimOp dim) {
    int64_t rank = cast<ShapedType>(dim.getSource().getType()).getRank();
    require(below(e(dim.getIndex()), rank), Fault::index,
            "there is no dimension {} at rank " + Twine(rank), dim.getIndex());
  }

  void check(tensor::ExpandShapeOp expand) {
    SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
    for (auto [d, group] : llvm::enumerate(expand.getReassociationIndices()))
      requireSize(expand.getSrc(), d,
                  e.product(ArrayRef(sizes).slice(group.front(), group.size())),
                  "the operand");
    for (auto [d, size] : llvm::enumerate(expand.getType().getShape()))
      checkResultSize(d, e.index(sizes[d]), size);
  }

  void check(tensor::ReshapeOp reshape) {
    SmallVector<OpFoldResult> sizes;
    for (auto [d, declared] :
         llvm::enumerate(cast<ShapedType>(reshape.getType()).getShape())) {
      Expr size = e.toIndex(e.fold<tensor::ExtractOp>(
          reshape.getShape(), ValueRange{e.index(static_cast<int64_t>(d))}));
      checkResultSize(d, size, declared);
      sizes.push_back(Value(size));
    }
    Expr wanted = e.product(sizes),
         held = e.product(e.shape(reshape.getSource()));
    require(equal(wanted, held), Fault::value,
            "the operand has {} elements but the shape has {}", {held, wanted});
  }

  void check(tensor::PadOp pad) {
    for (auto [d, low, high] :
         llvm::enumerate(pad.getMixedLowPad(), pad.getMixedHighPad())) {
      Expr before = e.index(low), after = e.index(high);
      Expr partial = before + e.dim(pad.getSource(), d);
      Expr total = partial + after;
      require((before | after | partial | total) >= 0, Fault::value,
              "the padding {}, {} is negative or too large", {before, after});
      checkResultSize(d, total, pad.getType().getDimSize(d));
    }
  }

  // Decomposing gather and scatter checks their coordinates.
  void check(tensor::ScatterOp scatter) {
    int64_t leading = scatter.getIndicesType().getRank() - 1;
    for (int64_t d = 0; d < leading; ++d)
      requireSize(scatter.getSource(), d, e.dim(scatter.getIndices(), d),
                  "the source");
    bool keepsUnits = scatter.getSourceType().getRank() ==
                      leading + scatter.getDestType().getRank();
    for (int64_t d = 0, at = leading; d < scatter.getDestType().getRank(); ++d)
      if (!llvm::is_contained(scatter.getScatterDims(), d))
        requireSize(scatter.getSource(), at++, e.dim(scatter.getDest(), d),
                    "the source");
      else if (keepsUnits)
        ++at;
  }

  void checkSubscripts(Value array, MutableOperandRange subscripts) {
    for (auto [d, subscript] : llvm::enumerate(subscripts)) {
      // Outside any linalg body, which then stays elementwise.
      Emitter outer = e;
      outer.setInsertionPointAfterValue(array);
      subscript.set(e.fold<BoundOp>(
          subscript.get(), outer.dim(array, d),
          message("the index {} is out of range for dimension " + Twine(d) +
                  " of size {}")));
    }
  }

  void checkSlice(OffsetSizeAndStrideOpInterface slice, Value whole) {
    for (auto [d, first, count, step] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                         slice.getMixedStrides())) {
      Expr offset = e.index(first), size = e.index(count);
      Expr stride = e.index(step), limit = e.dim(whole, d);
      Expr span = e.product({Value(size - 1), Value(max(stride, 0 - stride))});
      Expr fits = below(offset, limit) & below(span, limit) &
                  below(offset + (size - 1) * stride, limit);
      require(equal(size, 0) | fits, Fault::index,
              "a slice with offset {}, size {} and stride {} is out of range "
              "for dimension " +
                  Twine(d) + " of size {}",
              {offset, size, stride, limit});
    }
  }

  template <typename Op>
  void checkInsertion(Op slice) {
    checkSlice(slice, slice.getDest());
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    int64_t at = 0;
    for (auto [d, size] : llvm::enumerate(slice.getMixedSizes()))
      if (!dropped[d])
        requireSize(slice.getSource(), at++, e.index(size), "the source");
  }

  void checkSteps(ValueRange steps, bool isUnsigned = false) {
    for (Value step : steps)
      require(isUnsigned ? unequal(e(step), 0) : e(step) > 0, Fault::value,
              "the step {} is not positive", {e.toIndex(step)});
  }

  void check(scf::ForOp loop) {
    checkSteps(loop.getStep(), loop.getUnsignedCmp());
  }
  void check(scf::ForallOp loop) { checkSteps(loop.getDynamicStep()); }

  void check(cf::AssertOp assertion) {
    require(e(assertion.getArg()), Fault::value, assertion.getMsg(), {});
    assertion.erase();
  }

  Emitter e;
  Operation *op;
};

struct InsertChecksPass : impl::InsertChecksPassBase<InsertChecksPass> {
  void runOnOperation() override {
    for (Operation *op : collect(getOperation()))
      Checker(op).run();
    // A condition on static sizes leaves only these, and many of them.
    for (auto constant : collect<arith::ConstantOp>(getOperation()))
      if (constant->use_empty())
        constant.erase();
  }
};

} // namespace
} // namespace mlir::loom
