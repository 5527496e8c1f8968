// A small window over a padded copy, as in a depthwise convolution or a
// pooling, takes little longer than the copy. So each step pads just the slices
// that a few rows of the result need, and they stay in the second cache.
//
//   %p = pad(%x); kernel [56, 56] over [3, 3] { %p[i + k, j + l] }
//   =>
//   loom.parallel { %p = 9 rows of pad(%x); kernel [7, 56] over [3, 3] {...} }

#include "dialects/Support/Copies.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Padding.h"
#include "dialects/Support/Parallel.h"
#include "dialects/Support/Ragged.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/RowReads.h"
#include "dialects/Transforms/Steps.h"
#include "dialects/Transforms/TargetedPass.h"

namespace mlir::loom {
#define GEN_PASS_DEF_FUSEPADDINGPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// With more terms for each element of the padded array, copying is negligible.
constexpr double kMaxTerms = 64;

// Fewer steps would leave threads idle.
constexpr double kMinSteps = 8;

// A subscript that is `stride` times a kernel's index, plus 0 to `reach`.
struct Window {
  int64_t stride = 0, reach = 0;
};

std::optional<Window> windowOf(Value subscript, KernelOp kernel, size_t loop) {
  Block *body = kernel.getBody();
  if (std::optional<int64_t> number = getConstantIntValue(subscript))
    return llvm::isUInt<16>(*number) ? std::optional(Window{0, *number})
                                     : std::nullopt;
  if (subscript == body->getArgument(loop))
    return Window{1, 0};
  for (auto [index, size] :
       llvm::zip(body->getArguments().take_back(kernel.getDepths().size()),
                 kernel.getDepths()))
    if (subscript == index && getConstantIntValue(size) > 0)
      return Window{0, *getConstantIntValue(size) - 1};
  Operation *op = subscript.getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<Window> a = windowOf(op->getOperand(0), kernel, loop),
                        b = windowOf(op->getOperand(1), kernel, loop);
  if (!a || !b)
    return std::nullopt;
  if (isa<arith::AddIOp>(op))
    return Window{a->stride + b->stride, a->reach + b->reach};
  if (!getConstantIntValue(op->getOperand(1)))
    return std::nullopt;
  return Window{a->stride * b->reach, a->reach * b->reach};
}

bool isNamedMemory(Value root) {
  return isa_and_nonnull<memref::AllocOp, ResultOp>(root.getDefiningOp());
}

class Fusion {
public:
  Fusion(const SlicedPadding &padding, const Target &target)
      : padding(padding), padded(this->padding.fill.getInto()),
        last(padding.rank - 1), target(target) {}

  void run() {
    if (findReader() && sourceLasts() && chooseRows())
      fuse();
  }

private:
  bool findReader() {
    auto others = llvm::filter_to_vector(padded.getUsers(), [&](Operation *op) {
      return op != padding.fill && op != padding.middle;
    });
    read = others.size() == 1 ? dyn_cast<memref::LoadOp>(others[0]) : nullptr;
    kernel = read ? dyn_cast<KernelOp>(read->getParentOp()) : nullptr;
    return kernel && padded.getDefiningOp<memref::AllocOp>() &&
           padding.middle->hasOneUse() && !isRagged(kernel) &&
           kernel->getBlock() == padding.copy->getBlock() &&
           padding.copy->isBeforeInBlock(kernel) &&
           kernel.getSizes().size() > last + 1;
  }

  // Whether the source is unchanged until the kernel ends. Steps may overlap,
  // so the kernel must not read its result either.
  bool sourceLasts() {
    Value source = rootOf(padding.copy.getSource());
    if (!isNamedMemory(source) && !source.getDefiningOp<ArgumentOp>())
      return false;
    for (Operation &op :
         llvm::make_range(std::next(padding.copy->getIterator()),
                          std::next(kernel->getIterator()))) {
      auto writer = dyn_cast<KernelOp>(op);
      Value written = writer ? rootOf(writer.getInto()) : Value();
      if (writer ? !isNamedMemory(written) || written == source
                 : !canBePassed(op))
        return false;
    }
    return llvm::none_of(readsOf(kernel), [&](memref::LoadOp each) {
      return rootOf(each.getMemref()) == rootOf(kernel.getInto());
    });
  }

  bool chooseRows() {
    OperandRange sizes = kernel.getSizes();
    for (size_t d = 0; d < last; ++d)
      if (read.getIndices()[d] != kernel.getBody()->getArgument(d))
        return false;
    std::optional<Window> found =
        windowOf(read.getIndices()[last], kernel, last);
    extent = getConstantIntValue(sizes[last]).value_or(0);
    if (!found || found->stride < 1 || extent < 1 ||
        padded.getType().isDynamicDim(last))
      return false;
    window = *found;
    sliceBytes = bytesOf(read.getType());
    for (int64_t size : padded.getType().getShape().drop_front(last + 1))
      sliceBytes *= size;
    if (estimate(sizes.drop_front(last + 1)) * estimate(kernel.getDepths()) *
            static_cast<double>(bytesOf(read.getType())) >
        kMaxTerms * static_cast<double>(sliceBytes * window.stride))
      return false;

    // Neighbouring steps both copy the slices between them. Without those,
    // short steps cost nothing.
    int64_t room =
        (window.reach == 0 ? target.l1Bytes / 2 : target.l2Bytes / 3) /
        sliceBytes;
    int64_t most =
        std::max<int64_t>(room - window.reach - 1, 0) / window.stride + 1;
    // An even number of steps suits two threads.
    rows = llvm::divideCeilSigned(extent,
                                  llvm::divideCeilSigned(extent, 2 * most) * 2);
    return slices() <= std::max<int64_t>(room, 1) &&
           rows * window.stride >= 2 * window.reach &&
           estimate(sizes.take_front(last)) *
                   static_cast<double>(llvm::divideCeilSigned(extent, rows)) >=
               kMinSteps;
  }

  void fuse() {
    Emitter e(kernel);
    SmallVector<Expr> extents;
    for (Value size : kernel.getSizes().take_front(last))
      extents.push_back(e(size));
    extents.push_back(ceilDiv(e.index(extent), rows));
    Expr count = e.index(1);
    for (Expr each : extents)
      count = count * each;
    parallelFor(e, e.toI64(count), 4 * bytesOf(e, padded) / kBytesPerCycle,
                e.i64(slices() * sliceBytes), [&](Expr number, Value scratch) {
                  SmallVector<Expr> origin =
                      delinearize(e.toIndex(number), extents);
                  // The last step overlaps the one before it, and so is whole.
                  origin.back() = min(origin.back() * rows, extent - rows);
                  emitStep(e, origin, scratch);
                });
    for (Operation *op : std::initializer_list<Operation *>{
             kernel, padding.copy, padding.middle, padding.fill,
             padded.getDefiningOp()})
      op->erase();
  }

  int64_t slices() const {
    return (rows - 1) * window.stride + window.reach + 1;
  }

  void emitStep(Emitter &e, ArrayRef<Expr> origin, Value scratch) {
    SmallVector<int64_t> shape(padded.getType().getShape());
    std::fill_n(shape.begin(), last, 1);
    shape[last] = slices();
    Value local = ViewOp::create(e, MemRefType::get(shape, read.getType()),
                                 ValueRange(), scratch);
    Expr first = origin.back() * window.stride;
    e.loop(0, e.index(slices()), 1, [&](Expr i) {
      SmallVector<Expr> there(origin), here(last, e.index(0));
      there.back() = first + i;
      here.push_back(i);
      for (Expr &index : there)
        index = e.toI64(index);
      padding.write(e, there, sliceOf(e, local, here), /*isInPlace=*/false);
    });

    Values sizes(kernel.getSizes());
    std::fill_n(sizes.begin(), last, e.index(1));
    sizes[last] = e.index(rows);
    IRMapping mapping;
    cloneForRows(e, kernel, origin, sizes,
                 rowsOf(e, kernel.getInto(), origin, getAsOpFoldResult(sizes)),
                 mapping);
    auto own = mapping.lookup(read.getResult()).getDefiningOp<memref::LoadOp>();
    Emitter inside(own);
    Values subscripts(own.getIndices());
    std::fill_n(subscripts.begin(), last, inside.index(0));
    subscripts[last] = inside(subscripts[last]) - inside(first);
    own.getMemrefMutable().set(local);
    own.getIndicesMutable().assign(subscripts);
  }

  SlicedPadding padding;
  TypedValue<MemRefType> padded;
  // The dimension that steps cut. Each takes one index of those in front.
  const size_t last;
  const Target &target;

  memref::LoadOp read;
  KernelOp kernel;
  Window window;
  int64_t extent = 0, rows = 0, sliceBytes = 0;
};

struct FusePaddingPass
    : TargetedPass<impl::FusePaddingPassBase<FusePaddingPass>> {
  using TargetedPass::TargetedPass;

  void runFor(const Target &description) override {
    for (memref::CopyOp copy : collect<memref::CopyOp>(getOperation()))
      if (std::optional<SlicedPadding> padding = SlicedPadding::match(copy))
        Fusion(*padding, description).run();
  }
};

} // namespace
} // namespace mlir::loom
