// Random patterns, and a naive account of them as sorted lists of points.
#ifndef EINLOOM_TESTS_RUNTIME_SPARSE_ORACLE_H
#define EINLOOM_TESTS_RUNTIME_SPARSE_ORACLE_H

#include "runtime/sparse/derive.h"
#include "runtime/sparse/points.h"

#include <gmock/gmock.h>
#include <random>

namespace einloom::runtime::sparse_test {

using Numbers = std::vector<int64_t>;
using Point = Numbers;
using Points = std::vector<Point>;

Format named(const char *name, int rank = 2, int bits = 32);
Format bsr(int64_t rows, int64_t columns);

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  int64_t below(int64_t limit) { return engine() % limit; }
  Numbers permutation(int64_t size);
  // Any valid format, with blocks of 2 where the shape allows them.
  Format format(const Numbers &shape);
  // In any order, and perhaps with duplicates.
  Points points(const Numbers &shape, int64_t count);
  // Of a random density, from empty to full.
  PatternRef pattern(const Format &format, const Numbers &shape);

private:
  std::mt19937_64 engine;
};

// In row-major order.
Points everyPoint(const Numbers &shape);

// The entries of `points` in `format`: in its order, without duplicates, and
// with the points that dense levels add.
Points storedAs(const Points &points, const Format &format,
                const Numbers &shape);

// Walks the arrays as generated code would.
Points entriesOf(const Pattern &pattern);
Numbers arrayOf(const Pattern &pattern, int64_t role, int64_t index);

PatternRef patternOf(const Points &points, const Format &format,
                     const Numbers &shape);

PatternRef deriveFrom(int64_t derivation, const Format &format,
                      const Numbers &shape, const Numbers &integers,
                      const std::vector<const void *> &inputs);

inline const void *inputOf(const PatternRef &pattern) {
  return static_cast<const LoomPattern *>(pattern.get());
}

// A row-major DLTensor that owns its elements.
template <typename T>
struct Array {
  Array(std::vector<T> given, DLDataTypeCode code = kDLInt, Numbers sizes = {})
      : elements(std::move(given)),
        shape(sizes.empty() ? Numbers{std::ssize(elements)} : std::move(sizes)),
        tensor{elements.data(),
               {kDLCPU, 0},
               static_cast<int32_t>(shape.size()),
               {static_cast<uint8_t>(code), 8 * sizeof(T), 1},
               shape.data(),
               nullptr,
               0} {}
  Array(const Array &) = delete;

  std::vector<T> elements;
  Numbers shape;
  DLTensor tensor;
};

// Frees what the C API has made.
struct Made : EinloomSparse {
  Made() : EinloomSparse{} {}
  Made(const Made &) = delete;
  ~Made() {
    einloom_pattern_release(pattern);
    if (values)
      values->deleter(values);
  }

  Points entries() const { return entriesOf(Pattern::of(pattern)); }

  template <typename T>
  std::vector<T> elements() const {
    const DLTensor &tensor = values->dl_tensor;
    const T *data = static_cast<const T *>(tensor.data);
    return {data, data + volumeOf(Sizes(tensor.shape, tensor.ndim))};
  }
};

// Sets the thread count for as long as it lives.
class Threads {
public:
  explicit Threads(int64_t count) {
    einloom_get_num_threads(&before);
    einloom_set_num_threads(count);
  }
  ~Threads() { einloom_set_num_threads(before); }

private:
  int64_t before = 1;
};

} // namespace einloom::runtime::sparse_test

#endif
