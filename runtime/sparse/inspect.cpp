// A tuple comes before the next if subtracting the next from it, column by
// column from the last, ends in a borrow. Like the test of range, that takes
// only subtractions and sign bits, which every vector unit has at both widths.
#include "runtime/sparse/inspect.h"

#include "runtime/sparse/wide.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>

namespace einloom::runtime {
namespace {

// The differences of one block stay in the first cache.
constexpr int64_t kBlock = 2048;

template <typename Index>
class Inspector {
  using Word = std::make_unsigned_t<Index>;
  static constexpr int kSign = std::numeric_limits<Index>::digits;

public:
  // Looks at the tuples [begin, end), and at the one before them.
  Verdict run(std::span<const IndexArray> columns,
              std::span<const int64_t> highest, Repeats repeats,
              const IndexArray &positions, int64_t begin, int64_t end) {
    const Index *restart = positions.as<Index>();
    if (restart)
      restart = std::lower_bound(restart, restart + positions.size, begin);
    for (; begin < end; begin += kBlock) {
      int64_t count = std::min(kBlock, end - begin);
      for (size_t i = columns.size(); i-- > 0;) {
        if (i + 1 == columns.size())
          subtract(columns[i], highest[i], begin, count, [=](int64_t) -> Word {
            return repeats == Repeats::Allowed;
          });
        else
          subtract(columns[i], highest[i], begin, count,
                   [&](int64_t k) { return differences[k] >> kSign; });
      }
      for (; restart && *restart < begin + count; ++restart)
        differences[*restart - begin] = ~Word{};
      Word all = rising;
      for (int64_t k = 0; k < count; ++k)
        all &= differences[k];
      rising = all;
    }
    return {!(outside >> kSign), (rising >> kSign) != 0};
  }

private:
  template <typename Borrow>
  void subtract(const IndexArray &column, int64_t highest, int64_t begin,
                int64_t count, Borrow borrow) {
    auto limit = static_cast<Word>(
        std::min<int64_t>(highest, std::numeric_limits<Index>::max()));
    auto sweep = [&](auto stride) {
      const Word *__restrict at = column.as<Word>() + begin * stride;
      Word signs = outside;
      for (int64_t k = 0; k < count; ++k) {
        Word value = at[k * stride];
        signs |= value | (limit - value);
        differences[k] = at[(k - 1) * stride] - value - borrow(k);
      }
      outside = signs;
    };
    // A stride of 2 is that of a matrix's coordinates in JAX.
    if (column.stride == 1)
      sweep(std::integral_constant<int64_t, 1>());
    else if (column.stride == 2)
      sweep(std::integral_constant<int64_t, 2>());
    else
      sweep(column.stride);
  }

  alignas(64) std::array<Word, kBlock> differences;
  Word outside = 0;
  Word rising = ~Word{};
};

} // namespace

Verdict inspect(std::span<const IndexArray> columns,
                std::span<const int64_t> highest, Repeats repeats,
                const IndexArray &positions) {
  int64_t count = columns[0].size;
  std::atomic<bool> inRange = true, inOrder = true;
  for (size_t i = 0; count > 0 && i < columns.size(); ++i)
    if (columns[i][0] < 0 || columns[i][0] > highest[i])
      inRange = false;
  forRanges(count - 1, std::ssize(columns), [&](int64_t begin, int64_t end) {
    Verdict verdict =
        withIndexType(columns[0].bits, [&]<typename Index>(Index) {
          return runWide([&] {
            Inspector<Index> inspector;
            return inspector.run(columns, highest, repeats, positions,
                                 begin + 1, end + 1);
          });
        });
    if (!verdict.inRange)
      inRange = false;
    if (!verdict.inOrder)
      inOrder = false;
  });
  return {inRange, inOrder};
}

} // namespace einloom::runtime
