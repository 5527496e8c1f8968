// Keeps the arrays between convolutions with their channels last. A window's
// rows are then read in place, and the filters are the side that is packed,
// which for constants happens once. Only the ends of the chain are transposed.
//
//   conv(relu(conv(%x))) on [n, c, h, w]  =>  the same on [n, h, w, c]

#include "dialects/Sparse/KernelBuilder.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Prepared.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "llvm/ADT/EquivalenceClasses.h"

namespace mlir::loom {
#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// A batch, the channels, and one dimension of space or more.
constexpr int64_t kMinRank = 3;

// With fewer convolutions, the transpositions at the ends may cost what is
// gained.
constexpr size_t kMinChain = 2;

// Transposing an element takes as long as packing this many.
constexpr int64_t kTermsPerChannel = 4;

// Fewer filters, or points in a row, leave the vectors of their axis partly
// empty. Where both are few, vectors run along the channels if those are ample.
constexpr int64_t kMinAxis = 12, kAmpleChannels = 32;

// A single kernel keeps to its bound on memory with copies of this size.
constexpr int64_t kMaxCopiedBytes = 12 << 20;

// Filters that are not constants are packed at each call, by gathering. That
// takes as long as this many points of the result do.
constexpr int64_t kPointsPerPacking = 1024;

int64_t rankOf(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getRank();
}

// From [n, c, ...] to [n, ..., c].
template <typename Range>
auto channelsLast(const Range &dimensions) {
  auto moved = llvm::to_vector(dimensions);
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  return moved;
}

SmallVector<unsigned> orderOf(Value tensor) {
  return channelsLast(llvm::seq<unsigned>(rankOf(tensor)));
}

// Whether `read` takes an image of the batch that `kernel` is working on.
bool readsImage(tensor::ExtractOp read, KernelOp kernel) {
  return kernel.getSizes().size() >= kMinRank &&
         read.getIndices().size() == kernel.getSizes().size() &&
         read.getIndices()[0] == kernel.getBody()->getArgument(0);
}

bool slidesWindow(tensor::ExtractOp read, KernelOp kernel) {
  auto depths =
      kernel.getBody()->getArguments().drop_front(kernel.getSizes().size());
  auto sum = read.getIndices().back().getDefiningOp<arith::AddIOp>();
  return sum && isa<BlockArgument>(read.getIndices()[1]) &&
         llvm::any_of(sum->getOperands(), [&](Value term) {
           if (auto dilated = term.getDefiningOp<arith::MulIOp>())
             term = dilated.getLhs();
           return llvm::is_contained(depths, term);
         });
}

bool gainsFromChannelsLast(KernelOp kernel) {
  bool slides = false, hasFilters = false, isConstant = true;
  for (auto read : kernel.getBody()->getOps<tensor::ExtractOp>())
    if (readsImage(read, kernel)) {
      slides |= slidesWindow(read, kernel);
    } else if (rankOf(read.getTensor()) >= kMinRank) {
      hasFilters = true;
      isConstant &= constantBytes(read.getTensor()).has_value();
    }
  RankedTensorType type = kernel.getResult().getType();
  return slides && hasFilters &&
         (isConstant ||
          (type.hasStaticShape() &&
           type.getNumElements() >= kPointsPerPacking * type.getDimSize(1)));
}

// Infinity unless all sizes but the batch are static.
double bytesPerImage(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  auto bytes = static_cast<double>(bytesOf(type.getElementType()));
  for (int64_t size : type.getShape().drop_front())
    bytes *= ShapedType::isStatic(size) ? static_cast<double>(size) : HUGE_VAL;
  return bytes;
}

// With a dynamic batch, that needs images that are copied anyway for their
// padding, and a result that is no larger.
bool mayCopy(ValueRange images, TypedValue<RankedTensorType> result) {
  double bytes = 0;
  for (Value image : images)
    bytes += bytesPerImage(image);
  int64_t batch = result.getType().getDimSize(0);
  if (ShapedType::isStatic(batch))
    return (bytes + bytesPerImage(result)) * static_cast<double>(batch) <=
           kMaxCopiedBytes;
  return bytes < HUGE_VAL && bytesPerImage(result) <= bytes &&
         llvm::all_of(
             images,
             [](Value image) {
               return image.getDefiningOp<tensor::InsertSliceOp>();
             });
}

// Whether packing the windows takes longer than transposing the image and the
// result.
bool gainsAlone(KernelOp kernel) {
  Values images;
  for (auto read : kernel.getBody()->getOps<tensor::ExtractOp>())
    if (readsImage(read, kernel))
      images.push_back(read.getTensor());
  if (!mayCopy(images, kernel.getResult()))
    return false;
  double terms = 1;
  for (Value depth : kernel.getDepths())
    terms *= static_cast<double>(getConstantIntValue(depth).value_or(0));
  int64_t channels = 0;
  for (Value image : images)
    channels += cast<ShapedType>(image.getType()).getDimSize(1);
  ArrayRef<int64_t> shape = kernel.getResult().getType().getShape();
  int64_t filters = shape[1];
  return (filters >= kMinAxis ||
          (shape.back() < kMinAxis && channels >= kAmpleChannels)) &&
         terms >= static_cast<double>(kTermsPerChannel * (channels + filters));
}

bool keepsRank(tensor::InsertSliceOp insert) {
  return rankOf(insert.getSource()) == rankOf(insert);
}

// The arrays that should share a layout.
llvm::EquivalenceClasses<Value> findChains(Block &block) {
  llvm::EquivalenceClasses<Value> chains;
  for (Operation &op : block) {
    if (auto kernel = dyn_cast<KernelOp>(op)) {
      for (auto read : kernel.getBody()->getOps<tensor::ExtractOp>())
        if (readsImage(read, kernel))
          chains.unionSets(kernel.getResult(), read.getTensor());
    } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op);
               insert && keepsRank(insert)) {
      chains.unionSets(insert, insert.getSource());
      chains.unionSets(insert, insert.getDest());
    }
  }
  return chains;
}

class Mover {
public:
  void move(KernelOp kernel) {
    size_t rank = kernel.getSizes().size();
    Block *body = kernel.getBody();
    body->getArgument(1).replaceAllUsesWith(body->insertArgument(
        rank, body->getArgument(1).getType(), kernel.getLoc()));
    body->eraseArgument(1);
    kernel.getSizesMutable().assign(channelsLast(Values(kernel.getSizes())));
    retype(kernel.getResult());
  }

  void move(tensor::InsertSliceOp insert) {
    Emitter e(insert);
    auto moved = tensor::InsertSliceOp::create(
        e, movedOf(e, insert.getSource()), movedOf(e, insert.getDest()),
        channelsLast(insert.getMixedOffsets()),
        channelsLast(insert.getMixedSizes()),
        channelsLast(insert.getMixedStrides()));
    redirect(insert, moved);
    insert.erase();
  }

  void eraseUnusedCopies() const {
    for (Value copy : originals.keys())
      if (copy.use_empty())
        copy.getDefiningOp()->erase();
  }

private:
  Value movedOf(Emitter &e, Value tensor) const {
    Value moved = originals.lookup(tensor);
    return moved ? moved : transpose(e, tensor, orderOf(tensor));
  }

  void retype(TypedValue<RankedTensorType> tensor) {
    RankedTensorType type = tensor.getType();
    Emitter e(tensor.getDefiningOp());
    auto stand = UnrealizedConversionCastOp::create(e, type, ValueRange());
    tensor.replaceAllUsesWith(stand.getResult(0));
    tensor.setType(type.clone(channelsLast(type.getShape())));
    redirect(stand.getResult(0), tensor);
    stand.erase();
  }

  // Reads of an element follow the move. Other users get a copy in the old
  // layout, which is dead once they have moved too.
  void redirect(Value old, Value moved) {
    for (Operation *user : llvm::to_vector(old.getUsers()))
      if (auto read = dyn_cast<tensor::ExtractOp>(user)) {
        read.getTensorMutable().set(moved);
        read.getIndicesMutable().assign(
            channelsLast(Values(read.getIndices())));
      }
    Emitter e(moved.getDefiningOp());
    e.setInsertionPointAfterValue(moved);
    SmallVector<unsigned> back =
        llvm::to_vector(llvm::seq<unsigned>(rankOf(old)));
    std::rotate(back.begin() + 1, back.end() - 1, back.end());
    Value copy = transpose(e, moved, back);
    copy.setType(old.getType());
    originals[copy] = moved;
    old.replaceAllUsesWith(copy);
  }

  // What each copy in the old layout was made from.
  DenseMap<Value, Value> originals;
};

void chooseLayouts(Block &block) {
  llvm::EquivalenceClasses<Value> chains = findChains(block);
  DenseMap<Value, size_t> gains;
  for (KernelOp kernel : block.getOps<KernelOp>())
    if (kernel.getResult() && gainsFromChannelsLast(kernel))
      gains[chains.getLeaderValue(kernel.getResult())] +=
          gainsAlone(kernel) ? kMinChain : 1;

  SmallVector<Operation *> moving;
  for (Operation &op : block) {
    auto insert = dyn_cast<tensor::InsertSliceOp>(op);
    if ((insert ? keepsRank(insert)
                : isa<KernelOp>(op) && op.getNumResults() == 1) &&
        chains.contains(op.getResult(0)) &&
        gains.lookup(chains.getLeaderValue(op.getResult(0))) >= kMinChain)
      moving.push_back(&op);
  }
  Mover mover;
  for (Operation *op : moving)
    TypeSwitch<Operation *>(op).Case<KernelOp, tensor::InsertSliceOp>(
        [&](auto known) { mover.move(known); });
  mover.eraseUnusedCopies();
}

struct ChooseLayoutsPass : impl::ChooseLayoutsPassBase<ChooseLayoutsPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.getBody().hasOneBlock())
        chooseLayouts(function.front());
  }
};

} // namespace
} // namespace mlir::loom
