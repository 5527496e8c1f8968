#include "dialects/Codegen/Lanes.h"

#include "dialects/Codegen/Shuffles.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {
namespace {

constexpr int64_t kMaxBlendedBytes = 64;

Expr lanesBelow(Expr count, int width) {
  Emitter &e = count.builder();
  return iota(e, e.getI32Type(), 0, width) <
         broadcast(e, e.resize(count, e.getI32Type()), width);
}

// Fills a vector one element at a time. Reading it back from memory waits for
// all the stores, which only a wide one repays.
Expr assembleInLoop(Type element, const Span &span,
                    function_ref<Value(Expr)> valueAt) {
  Emitter &e = span.start.builder();
  if (span.width * bytesOf(element) <= kMaxBlendedBytes) {
    Type counter = e.getIntegerType(8 * bytesOf(element));
    return e(e.loop(0, span.count, 1, Value(e.zero(span.typeOf(element))),
                    [&](Expr lane, ValueRange vector) {
                      auto spread = [&](Value value) {
                        return broadcast(e, value, span.width);
                      };
                      return Values{select(
                          equal(iota(e, counter, 0, span.width),
                                spread(e.resize(lane, counter))),
                          spread(valueAt(span.start + lane)), e(vector[0]))};
                    })[0]);
  }
  Value buffer = stackMemory(e, span.width * bytesOf(element));
  store(e, e.zero(span.typeOf(element)), buffer);
  e.loop(0, span.count, 1, [&](Expr lane) {
    store(e, valueAt(span.start + lane), advance(e, buffer, element, lane));
  });
  return load(e, span.typeOf(element), buffer);
}

// Whether all lanes exist and are `stride` apart, which is the walk's own
// unless it has an actual run.
Expr isRegular(const Walk &walk, const Span &span, const Size &stride) {
  Emitter &e = span.start.builder();
  Expr isFull = equal(span.count, span.width);
  if (walk.isLinear() || (span.isAligned && !walk.actualRun() &&
                          walk.run().constant().value_or(1) % span.width == 0))
    return isFull;
  if (walk.run().constant().value_or(span.width) < span.width)
    return e.boolean(false);
  if (!walk.hasTable()) {
    Expr run = walk.run().emit(e);
    return isFull & (span.start % run + span.width <= run);
  }
  Expr step = stride.emit(e);
  if (const auto &run = walk.actualRun())
    isFull = isFull & ((run->length >= span.width) & equal(run->stride, step));
  // Lanes that hold at most one end of a run show it in their last offset.
  return isFull & equal(walk.offset(span.start + (span.width - 1)) -
                            walk.offset(span.start),
                        step * (span.width - 1));
}

// The strides at which regular lanes get code of their own. Those in `cheap`
// need no instruction for each lane.
SmallVector<Size> stridesToTry(const Walk &walk, const Span &span,
                               ArrayRef<Size> cheap) {
  SmallVector<Size> strides;
  if (llvm::is_contained(cheap, walk.stride()) ||
      (span.width <= kMaxUnrolledLanes && !walk.hasTable()))
    strides.push_back(walk.stride());
  for (Size usual : {1, 0})
    if (walk.actualRun() && usual != walk.stride() &&
        llvm::is_contained(cheap, usual))
      strides.push_back(usual);
  return strides;
}

// Builds `regular` for each of `strides`, and `irregular` for what is left.
Values branchOnStride(const Walk &walk, const Span &span,
                      ArrayRef<Size> strides,
                      function_ref<Values(const Size &)> regular,
                      function_ref<Values()> irregular) {
  if (strides.empty())
    return irregular();
  return span.start.builder().choose(
      isRegular(walk, span, strides[0]), [&] { return regular(strides[0]); },
      [&] {
        return branchOnStride(walk, span, strides.drop_front(), regular,
                              irregular);
      });
}

bool isContiguous(const Walk &walk) {
  return walk.isLinear() && walk.stride() == 1;
}

// A partial vector is moved in pieces, one for each bit of its count.
Value loadPieces(Type element, Value pointer, const Span &span) {
  Emitter &e = span.start.builder();
  Value vector = e.zero(span.typeOf(element));
  for (int size = 1; size < span.width; size *= 2)
    vector = e.choose(
        unequal(span.count & size, 0),
        [&] {
          Value piece =
              load(e, VectorType::get(size, element),
                   advance(e, pointer, element, span.count & (-2 * size)));
          piece = vector::ShuffleOp::create(
              e, piece, piece,
              llvm::map_to_vector(llvm::seq<int64_t>(span.width),
                                  [&](int64_t i) { return i % size; }));
          return Values{shuffle(e, piece, vector, [&](int64_t i) {
            return i < size ? i : span.width + i - size;
          })};
        },
        [&] { return Values{vector}; })[0];
  return vector;
}

void storePieces(Value vector, Value pointer, const Span &span) {
  Emitter &e = span.start.builder();
  Type element = getElementTypeOrSelf(vector);
  for (int size = span.width / 2; size > 0; size /= 2) {
    auto half = [&](int64_t first) -> Value {
      return vector::ShuffleOp::create(
          e, vector, vector, llvm::to_vector(llvm::seq(first, first + size)));
    };
    vector = e.choose(
        unequal(span.count & size, 0),
        [&] {
          store(e, half(0),
                advance(e, pointer, element, span.count & (-2 * size)));
          return Values{half(size)};
        },
        [&] { return Values{half(0)}; })[0];
  }
}

// LLVM 22 merges a truncation into a masked store, and forgets it if the mask
// turns out to have one lane. It then writes too many bytes. So it must not
// learn how many integers are stored.
void storeMasked(Value vector, Value pointer, Span span) {
  Emitter &e = span.start.builder();
  if (isa<IntegerType>(getElementTypeOrSelf(vector))) {
    Value place = stackMemory(e, bytesOf(e.getI32Type()));
    store(e, e.resize(span.count, e.getI32Type()), place);
    span.count = loadOpaque(e, e.getI32Type(), place);
  }
  LLVM::MaskedStoreOp::create(e, vector, pointer, span.mask(), /*alignment=*/1);
}

// Whether a vector holds so few contiguous runs that each is best moved with a
// mask.
bool hasMaskedRuns(const Target &target, const Walk &walk, const Span &span) {
  constexpr int64_t mostRuns = 4;
  return walk.hasTable() && target.masksStores && walk.stride() == 1 &&
         walk.run().constant().value_or(0) * mostRuns >= span.width;
}

// Gives `move` each run's mask, and the address that lane 0 would have in it.
Values forMaskedRuns(const Walk &walk, const Span &span, Type element,
                     Value pointer, ValueRange initial,
                     function_ref<Values(Expr, Value, ValueRange)> move) {
  Emitter &e = span.start.builder();
  return forRuns(walk.run(), {span.start, span.start + span.count}, initial,
                 [&](Stretch run, ValueRange carried) {
                   Expr first = run.begin - span.start;
                   return move(lanesBelow(run.end - span.start, span.width) &
                                   (lanesBelow(first, span.width) ^ -1),
                               advance(e, pointer, element,
                                       walk.offset(run.begin) - first),
                               carried);
                 });
}

// Whether each lane is worth code of its own, where they are not regular.
Expr unrolls(const Walk &walk, const Span &span) {
  Emitter &e = span.start.builder();
  if (span.width > kMaxUnrolledLanes ||
      !(walk.hasTable() || (walk.isLinear() && span.count.constant())))
    return e.boolean(false);
  return equal(span.count, span.count.constant().value_or(span.width));
}

// A microcoded gather is still the quicker where neighbours share a line.
Expr loadsSoonerByLanes(const Target &target, Type element, const Walk &walk,
                        const Span &span) {
  constexpr int64_t nearBytes = 32;
  Emitter &e = span.start.builder();
  if (!target.microcodesGather)
    return e.boolean(false);
  Expr stride =
      walk.actualRun() ? walk.actualRun()->stride : walk.stride().emit(e);
  return unrolls(walk, span) & (stride * bytesOf(element) >= nearBytes);
}

Expr loadStrided(Emitter &e, VectorType type, Value pointer,
                 const Size &stride) {
  Type element = type.getElementType();
  int width = static_cast<int>(type.getNumElements());
  auto vectorAt = [&](int offset) {
    return load(e, type, advance(e, pointer, element, offset));
  };
  if (stride == 0)
    return broadcast(e, load(e, element, pointer), width);
  if (stride == 1)
    return vectorAt(0);
  if (stride == -1) {
    Value reversed = vectorAt(1 - width);
    return e(shuffle(e, reversed, reversed,
                     [&](int64_t i) { return width - 1 - i; }));
  }
  // The two loads overlap by one, so the second ends at the last element.
  if (stride == 2)
    return e(shuffle(e, vectorAt(0), vectorAt(width - 1),
                     [&](int64_t i) { return 2 * i + (2 * i >= width); }));
  Expr step = stride.emit(e);
  return assemble(e, type, [&](int lane) {
    return load(e, element, advance(e, pointer, element, step * lane));
  });
}

} // namespace

Expr loadOpaque(Emitter &e, Type type, Value pointer) {
  return e(LLVM::LoadOp::create(e, type, pointer, /*alignment=*/1,
                                /*isVolatile=*/true));
}

Expr iota(Emitter &e, Type element, int first, int width) {
  auto steps =
      llvm::map_to_vector(llvm::seq(first, first + width), [&](int step) {
        return APInt(element.getIntOrFloatBitWidth(), step);
      });
  return e(arith::ConstantOp::create(
      e, DenseElementsAttr::get(VectorType::get(width, element), steps)));
}

Expr assemble(Emitter &e, VectorType type, function_ref<Value(int)> element) {
  Value vector = e.zero(type);
  for (int lane = 0; lane < type.getNumElements(); ++lane)
    vector = vector::InsertOp::create(e, element(lane), vector, lane);
  return e(vector);
}

Expr Span::mask() const { return lanesBelow(count, width); }

Expr broadcast(Emitter &e, Value value, int width) {
  if (isa<VectorType>(value.getType()))
    return e(value);
  return e.fold<vector::BroadcastOp>(VectorType::get(width, value.getType()),
                                     value);
}

Expr loadLanes(const Target &target, Type element, Value pointer,
               const Walk &walk, const Span &span) {
  Emitter &e = span.start.builder();
  VectorType type = span.typeOf(element);
  auto at = [&](Expr position) {
    return advance(e, pointer, element, walk.offset(position));
  };
  auto elementAt = [&](Expr position) {
    return load(e, element, at(position));
  };
  auto eachLane = [&]() -> Values {
    bool gathers = walk.hasTable() && canGather(target, element, span);
    return e.choose(
        gathers ? loadsSoonerByLanes(target, element, walk, span)
                : unrolls(walk, span),
        [&] {
          return Values{assemble(e, type, [&](int lane) {
            return lane < span.count.constant().value_or(span.width)
                       ? elementAt(span.start + lane)
                       : e.zero(element);
          })};
        },
        [&] {
          return Values{gathers ? gatherLanes(target, element, pointer,
                                              offsetLanes(walk, span), span)
                                : assembleInLoop(element, span, elementAt)};
        });
  };
  auto irregular = [&]() -> Values {
    if (hasMaskedRuns(target, walk, span))
      return forMaskedRuns(
          walk, span, element, pointer, Value(e.zero(type)),
          [&](Expr mask, Value address, ValueRange others) {
            return Values{LLVM::MaskedLoadOp::create(
                e, type, address, mask, others[0], /*alignment=*/1)};
          });
    if (!isContiguous(walk))
      return eachLane();
    if (target.maskedBytes == 0 || bytesOf(element) < target.maskedBytes ||
        llvm::isPowerOf2_64(span.count.constant().value_or(0)))
      return {loadPieces(element, at(span.start), span)};
    return {LLVM::MaskedLoadOp::create(e, type, at(span.start), span.mask(),
                                       e.zero(type), /*alignment=*/1)};
  };
  auto regular = [&](const Size &stride) {
    return Values{loadStrided(e, type, at(span.start), stride)};
  };
  return e(branchOnStride(walk, span, stridesToTry(walk, span, {-1, 0, 1, 2}),
                          regular, irregular)[0]);
}

void storeLanes(const Target &target, Value vector, Value pointer,
                const Walk &walk, const Span &span) {
  Emitter &e = span.start.builder();
  Type element = getElementTypeOrSelf(vector);
  auto at = [&](Expr position) {
    return advance(e, pointer, element, walk.offset(position));
  };
  auto storeEach = [&](function_ref<Value(int)> address) {
    for (int lane = 0; lane < span.count.constant().value_or(span.width);
         ++lane)
      store(e, vector::ExtractOp::create(e, vector, lane), address(lane));
  };
  auto regular = [&](const Size &stride) {
    Value first = at(span.start);
    Expr step = stride.emit(e);
    if (stride == 1)
      store(e, vector, first);
    else
      storeEach(
          [&](int lane) { return advance(e, first, element, step * lane); });
    return Values();
  };
  auto inLoop = [&] {
    Value buffer = stackMemory(e, span.width * bytesOf(element));
    store(e, vector, buffer);
    e.loop(0, span.count, 1, [&](Expr lane) {
      store(e, load(e, element, advance(e, buffer, element, lane)),
            at(span.start + lane));
    });
  };
  auto irregular = [&] {
    // Integers would need the care of storeMasked.
    if (hasMaskedRuns(target, walk, span) && isa<FloatType>(element))
      forMaskedRuns(walk, span, element, pointer, {},
                    [&](Expr mask, Value address, ValueRange) {
                      LLVM::MaskedStoreOp::create(e, vector, address, mask,
                                                  /*alignment=*/1);
                      return Values();
                    });
    else if (!isContiguous(walk))
      e.when(
          unrolls(walk, span),
          [&] { storeEach([&](int lane) { return at(span.start + lane); }); },
          inLoop);
    else if (target.masksStores &&
             !llvm::isPowerOf2_64(span.count.constant().value_or(0)))
      storeMasked(vector, at(span.start), span);
    else
      storePieces(vector, at(span.start), span);
    return Values();
  };
  branchOnStride(walk, span, stridesToTry(walk, span, {1}), regular, irregular);
}

Expr offsetLanes(const Walk &walk, const Span &span) {
  Emitter &e = span.start.builder();
  if (walk.hasTable())
    return load(e, span.typeOf(e.getI64Type()), walk.entryOf(span.start));
  // Spelt so that LLVM knows the low bits, and a remainder becomes a constant.
  if (span.isAligned && walk.isLinear() && walk.stride() == 1)
    return broadcast(e, span.start & -span.width, span.width) |
           iota(e, e.getI64Type(), 0, span.width);
  return e(e.choose(
      walk.isLinear() ? e.boolean(true) : isRegular(walk, span, walk.stride()),
      [&]() -> Values {
        return {broadcast(e, walk.offset(span.start), span.width) +
                iota(e, e.getI64Type(), 0, span.width) *
                    broadcast(e, walk.stride().emit(e), span.width)};
      },
      [&]() -> Values {
        return {assembleInLoop(e.getI64Type(), span, [&](Expr position) {
          return walk.offset(position);
        })};
      })[0]);
}

bool canGather(const Target &target, Type element, const Span &span) {
  return target.hasGather && bytesOf(element) >= 4 && span.width >= 8;
}

Expr gatherLanes(const Target &target, Type element, Value pointer,
                 Expr offsets, const Span &span) {
  Emitter &e = offsets.builder();
  if (canGather(target, element, span)) {
    Value addresses =
        LLVM::GEPOp::create(e, VectorType::get(span.width, pointerType(e)),
                            element, pointer, ValueRange{offsets});
    return e(LLVM::masked_gather::create(
        e, span.typeOf(element), addresses, span.mask(),
        ValueRange{e.zero(span.typeOf(element))}, /*alignment=*/1));
  }
  if (span.count.is(span.width) && span.width <= kMaxUnrolledLanes)
    return assemble(e, span.typeOf(element), [&](int lane) {
      return load(e, element,
                  advance(e, pointer, element,
                          e.fold<vector::ExtractOp>(offsets, lane)));
    });
  Type i64 = e.getI64Type();
  Value buffer = stackMemory(e, span.width * bytesOf(i64));
  store(e, offsets, buffer);
  return assembleInLoop(element, span, [&](Expr position) {
    Expr offset = load(e, i64, advance(e, buffer, i64, position - span.start));
    return load(e, element, advance(e, pointer, element, offset));
  });
}

Expr repeatLanes(Type element, Value pointer, int64_t times, const Span &span) {
  Emitter &e = span.start.builder();
  Value few = load(e, VectorType::get(span.width / times, element), pointer);
  return e(vector::ShuffleOp::create(
      e, few, few,
      llvm::map_to_vector(llvm::seq<int64_t>(span.width),
                          [&](int64_t lane) { return lane / times; })));
}

void forSpans(Expr begin, Expr end, int width, bool isWhole,
              function_ref<void(const Span &)> body, bool isAligned) {
  Emitter &e = begin.builder();
  Expr rest = isWhole ? e.i64(0) : (end - begin) % width;
  e.loop(begin, end - rest, width,
         [&](Expr start) { body({start, width, e.i64(width), isAligned}); });
  e.when(rest > 0, [&] { body({end - rest, width, rest, isAligned}); });
}

} // namespace mlir::loom
