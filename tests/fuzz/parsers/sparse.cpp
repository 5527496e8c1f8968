// The check of a sparse tensor's arrays, against a naive walk of them. The
// input is numbers: options, a shape, a format, and then the arrays, each with
// its length first.
#include "einloom/sparse.hpp"
#include "tests/fuzz/parsers/fuzzer.h"

#include <deque>
#include <map>
#include <numeric>

namespace einloom::fuzzing {
namespace {

using Integers = std::vector<int64_t>;
// The value at each point, if it is not zero.
using Entries = std::map<Integers, int64_t>;

// Beyond this many nodes on a level, the naive walk is not tried.
constexpr int64_t kMaxNodes = 2000;

// Holds integers in any width and stride, in a heap block of their exact size.
struct Indices {
  Indices(Numbers &numbers, uint8_t layout) {
    constexpr std::array<uint8_t, 4> kBits = {32, 64, 16, 8};
    constexpr std::array<int64_t, 4> kStrides = {1, 2, -1, 3};
    uint8_t bits = kBits[layout % 4];
    stride = kStrides[layout / 4 % 4];
    size = numbers.byte() % 32;
    int64_t width = bits / 8, step = stride * width;
    int64_t span = size ? (size - 1) * std::abs(step) : 0;
    bytes.resize(size ? span + width : 0);
    char *first = bytes.data() + (stride < 0 ? span : 0);
    for (int64_t i = 0; i < size; ++i) {
      int64_t value = numbers.next() << (64 - bits) >> (64 - bits);
      elements.push_back(value);
      std::copy_n(reinterpret_cast<char *>(&value), width, first + i * step);
    }
    tensor = {first, {kDLCPU, 0}, 1, {kDLInt, bits, 1}, &size, &stride, 0};
  }
  Indices(const Indices &) = delete;

  Integers elements;
  int64_t size, stride;
  std::vector<char> bytes;
  DLTensor tensor;
};

struct Level : EinloomLevel {
  Integers positions, coordinates;
};

// A node, with the part of its indices that its ancestors decide.
struct Node {
  Integers point;
  bool isPadding = false;
};

enum class Validity : uint8_t { Valid, Invalid, TooLarge };

// Replaces `nodes` by their children.
Validity descend(std::vector<Node> &nodes, const Level &level,
                 const Shape &shape, bool padded) {
  int64_t count = std::ssize(nodes), stored = std::ssize(level.coordinates);
  int64_t size =
      level.modulus ? level.modulus : shape[level.dimension] / level.divisor;
  bool isDense = level.kind == EINLOOM_LEVEL_DENSE;
  Integers starts = level.positions;
  if (isDense || level.kind == EINLOOM_LEVEL_SINGLETON) {
    if (isDense && (size > kMaxNodes || count * size > kMaxNodes))
      return Validity::TooLarge;
    for (int64_t i = 0; i <= count; ++i)
      starts.push_back(isDense ? i * size : i);
  } else if (padded && std::ssize(starts) > count) {
    starts.resize(count + 1);
  }
  if (std::ssize(starts) != count + 1 || starts[0] != 0 ||
      !std::ranges::is_sorted(starts) ||
      (!isDense && (padded ? starts.back() > stored : starts.back() != stored)))
    return Validity::Invalid;

  std::vector<Node> children;
  for (int64_t parent = 0; parent < count; ++parent)
    for (int64_t i = starts[parent]; i < starts[parent + 1]; ++i) {
      int64_t at = isDense ? i - starts[parent] : level.coordinates[i];
      if (at < 0 || at - padded >= size)
        return Validity::Invalid;
      Node &child = children.emplace_back(nodes[parent]);
      child.isPadding |= at == size;
      child.point[level.dimension] += at * (level.modulus ? 1 : level.divisor);
    }
  nodes = std::move(children);
  return Validity::Valid;
}

Entries entriesOf(const SparseTensor &tensor) {
  Entries entries;
  Tensor coordinates = tensor.coordinates();
  int32_t rank = tensor.parts().rank;
  const int64_t *point = coordinates.data<int64_t>();
  for (int64_t i = 0; i < tensor.size(); ++i, point += rank)
    if (int64_t value = tensor.data<int64_t>()[i])
      REQUIRE(entries.emplace(Integers(point, point + rank), value).second);
  return entries;
}

class Case {
public:
  explicit Case(Numbers numbers) {
    options.flags = numbers.byte() % 8 & ~EINLOOM_SPARSE_BORROW_VALUES;
    uint8_t layout = numbers.byte();
    shape.resize(numbers.byte() % 5);
    for (int64_t &size : shape)
      size = numbers.next();
    format.resize(numbers.byte() % 7);
    for (EinloomLevel &level : format)
      level = {numbers.next(), numbers.next(), numbers.next(), numbers.next()};
    for (const EinloomLevel &level : format)
      addLevel(level, numbers, layout);
    parts = {static_cast<int32_t>(shape.size()),
             shape.data(),
             {nullptr, layout / 16 % 3 * 32,
              static_cast<int32_t>(format.size()), format.data()},
             arrays.data()};
  }

  void check() const {
    bool isAccepted = create(nullptr).pattern;
    if (!isAccepted && !hasValidFormat())
      return;
    std::vector<Node> nodes = {{Integers(shape.size())}};
    Validity validity = Validity::Valid;
    for (size_t i = 0; i < levels.size() && validity == Validity::Valid; ++i)
      validity = isRagged(i) ? Validity::Invalid
                             : descend(nodes, levels[i], shape,
                                       options.flags & EINLOOM_SPARSE_PADDED);
    if (validity == Validity::TooLarge)
      return;
    // The indices that were asked for may be too narrow for a large shape.
    if (!isAccepted && std::ranges::max(shape) > kMaxNodes)
      return;
    REQUIRE(isAccepted == (validity == Validity::Valid));
    if (isAccepted && std::ranges::max(shape) <= kMaxNodes)
      checkValues(nodes);
  }

private:
  struct Made : EinloomSparse {
    Made() : EinloomSparse{} {}
    Made(Made &&other) noexcept
        : EinloomSparse{std::exchange<EinloomSparse>(other, {})} {}
    ~Made() { einloom_pattern_release(pattern); }
  };

  void addLevel(const EinloomLevel &kind, Numbers &numbers, uint8_t layout) {
    Level &level = levels.emplace_back(Level{kind});
    EinloomLevelArrays &given = arrays.emplace_back();
    bool hasPositions = kind.kind == EINLOOM_LEVEL_COMPRESSED ||
                        kind.kind == EINLOOM_LEVEL_REPEATING;
    if (hasPositions) {
      level.positions = storage.emplace_back(numbers, layout / 2).elements;
      given.positions = &storage.back().tensor;
    }
    if (kind.kind != EINLOOM_LEVEL_DENSE) {
      level.coordinates = storage.emplace_back(numbers, layout).elements;
      given.coordinates = &storage.back().tensor;
    }
    if (hasPositions && levels.size() == 1 && level.positions.empty()) {
      level.positions = {0, std::ssize(level.coordinates)};
      given.positions = nullptr;
    }
  }

  bool isRagged(size_t i) const {
    return levels[i].kind == EINLOOM_LEVEL_SINGLETON &&
           levels[i].coordinates.size() != levels[i - 1].coordinates.size();
  }

  Made create(const DLTensor *values) const {
    Made made;
    EinloomStatus status =
        einloom_sparse_create(&parts, values, &options, &made);
    REQUIRE(status == EINLOOM_OK ||
            (status != EINLOOM_ERROR_INTERNAL && !made.pattern &&
             isPrintable(einloom_last_error())));
    return made;
  }

  // A valid format of a valid shape can hold no entries.
  bool hasValidFormat() const {
    Tensor none(Integers(), {0, parts.rank});
    Made made;
    return einloom_sparse_from_coo(parts.rank, parts.shape, &none.view(),
                                   nullptr, &parts.format, nullptr,
                                   &made) == EINLOOM_OK;
  }

  void checkValues(const std::vector<Node> &nodes) const {
    int64_t count = 1;
    for (const Level &level : levels)
      count = level.kind != EINLOOM_LEVEL_DENSE ? std::ssize(level.coordinates)
              : level.modulus ? count * level.modulus
                              : count * shape[level.dimension] / level.divisor;
    Integers values(count);
    std::iota(values.begin(), values.end(), 1);
    Entries expected;
    for (size_t i = 0; i < nodes.size(); ++i)
      if (!nodes[i].isPadding)
        expected[nodes[i].point] += values[i];

    Made made = create(&Tensor(values, {count}).view());
    REQUIRE(made.pattern != nullptr);
    SparseTensor tensor(
        Tensor(made.values, std::exchange(made.pattern, nullptr)));
    REQUIRE(entriesOf(tensor) == expected);
    REQUIRE(entriesOf(tensor.convert("csf")) == expected);
    REQUIRE(
        entriesOf(SparseTensor::fromCoo(tensor.coordinates(), tensor.values(),
                                        shape, parts.format)) == expected);
  }

  EinloomSparseOptions options{};
  Shape shape;
  std::vector<EinloomLevel> format;
  std::vector<Level> levels;
  std::deque<Indices> storage;
  std::vector<EinloomLevelArrays> arrays;
  EinloomPatternParts parts;
};

} // namespace

void fuzz(std::string_view input) { Case(Numbers(input)).check(); }

} // namespace einloom::fuzzing
