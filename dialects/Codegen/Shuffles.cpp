#include "dialects/Codegen/Shuffles.h"

#include "dialects/Support/Memory.h"

namespace mlir::loom {

Value shuffle(Emitter &e, Value a, Value b,
              function_ref<int64_t(int64_t)> source) {
  int64_t width = cast<VectorType>(a.getType()).getNumElements();
  return vector::ShuffleOp::create(
      e, a, b, llvm::map_to_vector(llvm::seq(width), source));
}

Value combineEach(Emitter &e, Combiner combiner, ValueRange vectors) {
  auto type = cast<VectorType>(vectors[0].getType());
  int64_t width = type.getNumElements();
  int64_t side = std::min(width, 16 / bytesOf(type.getElementType()));
  // Each round halves the vectors, and interleaves what is left of two. It
  // stays within 16 bytes for as long as it can, since those shuffles are
  // cheap.
  Values now(vectors);
  for (int64_t unit = 1; unit < width; unit *= 2) {
    int64_t run = unit < side ? side : width;
    Values next;
    for (size_t pair = 0; pair < now.size(); pair += 2) {
      auto half = [&](int64_t first) {
        return shuffle(e, now[pair], now[std::min(pair + 1, now.size() - 1)],
                       [&](int64_t i) {
                         int64_t slot = i % run / unit;
                         return slot % 2 * width + i / run * run + first +
                                slot / 2 * unit + i % unit;
                       });
      };
      next.push_back(combine(e, combiner, half(0), half(run / 2)));
    }
    now = next;
  }
  return now[0];
}

Value interleave(Emitter &e, ValueRange vectors) {
  int64_t width = cast<VectorType>(vectors[0].getType()).getNumElements();
  int64_t count = std::ssize(vectors);
  Value all = vectors[0];
  for (int64_t i = 1; i < count; ++i)
    all = vector::ShuffleOp::create(
        e, all, vectors[i], llvm::to_vector(llvm::seq((i + 1) * width)));
  return shuffle(e, all, all,
                 [&](int64_t i) { return i % count * width + i / count; });
}

static Values transpose(Emitter &e, ValueRange rows) {
  // Shuffles within 16 bytes are the cheap ones, so the squares of that size
  // are transposed first, by interleaving, and then change places.
  int64_t width = std::ssize(rows);
  int64_t side = std::min(width, 16 / bytesOf(getElementTypeOrSelf(rows[0])));
  Values now(rows), next(width);
  for (int64_t round = 1; round < side; round *= 2, now = next)
    for (int64_t row = 0; row < width; ++row) {
      int64_t first = row / side * side + row % side / 2;
      next[row] = shuffle(e, now[first], now[first + side / 2], [&](int64_t i) {
        return i % 2 * width + i / side * side + row % 2 * side / 2 +
               i % side / 2;
      });
    }
  for (int64_t step = side; step < width; step *= 2, now = next)
    for (int64_t row = 0; row < width; ++row)
      next[row] = shuffle(e, now[row & ~step], now[row | step], [&](int64_t i) {
        return (i & step ? width : 0) + (i & ~step) + (row & step);
      });
  return now;
}

SmallVector<Values> transposedSquares(Emitter &e, int width, Expr count,
                                      bool isBrief,
                                      function_ref<Values(Expr)> lines) {
  SmallVector<Values> squares;
  auto place = [&](size_t i, Value line) {
    squares.resize(std::max(squares.size(), i + 1));
    squares[i].push_back(line);
  };
  if (isBrief) {
    Values vectors;
    for (int line = 0; line < width; ++line) {
      if (line == 0 || line < count.constant().value_or(width))
        vectors = lines(count.is(width) ? e.i64(line) : min(count - 1, line));
      for (auto [i, vector] : llvm::enumerate(vectors))
        place(i, vector);
    }
  } else {
    // Through memory, so that the code for a line is emitted only once.
    SmallVector<std::pair<Value, Type>> buffers;
    auto lineOf = [&](Value memory, Type type, Operand line) {
      return advance(e, memory, getElementTypeOrSelf(type),
                     line.like(count) * width);
    };
    e.loop(0, e.i64(width), 1, [&](Expr line) {
      for (Value vector : lines(min(line, count - 1))) {
        buffers.emplace_back(
            stackMemory(e,
                        bytesOf(getElementTypeOrSelf(vector)) * width * width),
            vector.getType());
        store(e, vector, lineOf(buffers.back().first, vector.getType(), line));
      }
    });
    for (auto [i, buffer] : llvm::enumerate(buffers))
      for (int line = 0; line < width; ++line)
        place(i, load(e, buffer.second,
                      lineOf(buffer.first, buffer.second, line)));
  }
  for (Values &square : squares)
    square = transpose(e, square);
  return squares;
}

void transposeSquares(Emitter &e, int width, Expr count, bool isBrief,
                      function_ref<Values(Expr)> lines,
                      function_ref<Value(size_t)> corner, int64_t pitch) {
  for (auto [i, square] :
       llvm::enumerate(transposedSquares(e, width, count, isBrief, lines))) {
    Value first = corner(i);
    for (auto [line, vector] : llvm::enumerate(square))
      store(e, vector,
            advance(e, first, getElementTypeOrSelf(vector), line * pitch));
  }
}

} // namespace mlir::loom
