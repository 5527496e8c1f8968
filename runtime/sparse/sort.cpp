// The coordinates of a point, end to end, are a string of bits. A word holds as
// many of them as fit above the point's number, so sorting words is stable and
// moves eight bytes a point at any rank. Points that tie on one word's bits are
// then sorted by the next bits.
#include "runtime/sparse/sort.h"

#include "runtime/sparse/distribute.h"
#include "runtime/sparse/inspect.h"

#include <bit>
#include <numeric>

namespace einloom::runtime {
namespace {

using Word = uint64_t;
using Words = std::span<Word>;

// The lines that one pass writes to fit in the second cache.
constexpr int kDigitBits = 11;

// Words are made in blocks that stay in the first cache.
constexpr int64_t kWordsPerBlock = 1024;

// Up to here, insertion beats counting.
constexpr size_t kShortRun = 24;

constexpr Word lowBits(int count) { return (Word{1} << count) - 1; }

// The highest bits in which some words differ.
struct Digit {
  Digit(Word varying, size_t count)
      : bits(std::min<int>({kDigitBits, static_cast<int>(std::bit_width(count)),
                            static_cast<int>(std::bit_width(varying))})),
        shift(static_cast<int>(std::bit_width(varying)) - bits) {}

  Word operator()(Word word) const { return word >> shift & lowBits(bits); }

  int bits, shift;
};

Word varyingBits(Words words, Word reference) {
  Word varying = 0;
  for (Word word : words)
    varying |= word ^ reference;
  return varying;
}

// It is apart so that its counters are not on the stack during recursion.
[[gnu::noinline]] void sortByDigit(Words words, Word *spare, Digit digit) {
  std::array<size_t, 1 << kDigitBits> storage;
  std::span next(storage.data(), size_t{1} << digit.bits);
  std::ranges::fill(next, 0);
  for (Word word : words)
    ++next[digit(word)];
  for (size_t total = 0; size_t &count : next)
    total += std::exchange(count, total);
  for (Word word : words)
    spare[next[digit(word)]++] = word;
  std::copy_n(spare, words.size(), words.data());
}

// Calls `action` on each run of more than `length` words that agree from bit
// `shift` up.
template <typename Action>
void forRuns(Words words, int shift, size_t length, Action action) {
  auto agree = [&](size_t i, size_t j) {
    return j < words.size() && (words[i] ^ words[j]) >> shift == 0;
  };
  for (size_t begin = 0, end; begin < words.size(); begin = end) {
    end = begin + 1;
    if (!agree(begin, begin + length))
      continue;
    while (agree(begin, end))
      ++end;
    action(words.subspan(begin, end - begin));
  }
}

void sortWords(Words words, Word *spare) {
  if (words.size() > kShortRun) {
    if (std::ranges::is_sorted(words))
      return;
    Digit digit(varyingBits(words, words[0]), words.size());
    sortByDigit(words, spare, digit);
    forRuns(words, digit.shift, kShortRun,
            [&](Words run) { sortWords(run, spare); });
  }
  for (size_t i = 1; i < words.size(); ++i) {
    Word word = words[i];
    size_t j = i;
    for (; j > 0 && words[j - 1] > word; --j)
      words[j] = words[j - 1];
    words[j] = word;
  }
}

class Keys {
public:
  Keys(const Columns &columns, Sizes sizes)
      : numberBits(static_cast<int>(std::bit_width<Word>(columns[0].size))) {
    int room = 0;
    for (size_t i = 0; i < columns.size(); ++i)
      for (int left = static_cast<int>(std::bit_width<Word>(sizes[i] - 1));
           left > 0;) {
        if (room == 0) {
          rounds.emplace_back();
          room = 64 - numberBits;
        }
        int bits = std::min(left, room);
        left -= bits;
        room -= bits;
        rounds.back().push_back(
            {&columns[i], i, left, bits, numberBits + room});
      }
  }

  Word wordOf(int64_t point, size_t round) const {
    Word word = point;
    for (const Field &field : rounds[round])
      word |= field.placed((*field.column)[point]);
    return word;
  }

  // The first round's words of the points from `first` on, a field at a time.
  void list(Words words, int64_t first) const {
    std::iota(words.begin(), words.end(), first);
    for (Field field : rounds[0])
      withIndexType(field.column->bits, [&]<typename Index>(Index) {
        const Index *column = field.column->as<Index>() + first;
        for (Word &word : words)
          word |= field.placed(*column++);
      });
  }

  int64_t pointOf(Word word) const {
    return static_cast<int64_t>(word & lowBits(numberBits));
  }

  // Sorts words of this round, and breaks their ties by the later ones.
  void sort(Words words, Word *spare, size_t round) const {
    sortWords(words, spare);
    if (round + 1 < rounds.size())
      forRuns(words, numberBits, 1, [&](Words tied) {
        for (Word &word : tied)
          word = wordOf(pointOf(word), round + 1);
        sort(tied, spare, round + 1);
      });
  }

  // Words that hold whole points spare a gather.
  void reorder(Columns &columns, const Word *words,
               const IndexArray &order) const {
    if (rounds.size() > 1) {
      columns = select(std::move(columns), order);
      return;
    }
    for (const Field &field : rounds[0])
      columns[field.index] =
          tabulate(order.size, order.bits, 1, [=](int64_t i) {
            return words[i] >> field.shift & lowBits(field.bits);
          });
  }

  const int numberBits;

private:
  // Some bits of a column, above its `skipped` lowest, at `shift` in a word.
  struct Field {
    Word placed(Word coordinate) const {
      return (coordinate >> skipped & lowBits(bits)) << shift;
    }

    const IndexArray *column;
    size_t index;
    int skipped, bits, shift;
  };

  std::vector<std::vector<Field>> rounds;
};

// Deals the words into buckets by their first digit, and sorts each in a cache.
IndexArray sortedWords(const Keys &keys, int64_t count) {
  IndexArray unsorted = IndexArray::allocate(count, 64);
  IndexArray sorted = IndexArray::allocate(count, 64);
  Word *from = unsorted.as<Word>(), *to = sorted.as<Word>();
  std::atomic<Word> varying = 0;
  forRanges(count, 6, [&](int64_t begin, int64_t end) {
    Word some = 0;
    for (; begin < end; begin += kWordsPerBlock) {
      Words words(from + begin, std::min(kWordsPerBlock, end - begin));
      keys.list(words, begin);
      some |= varyingBits(words, keys.wordOf(0, 0));
    }
    varying |= some;
  });

  // Points that tie must share a bucket, so the digit spares their numbers.
  Digit digit(varying >> keys.numberBits, count / kShortRun + 1);
  digit.shift += keys.numberBits;
  int64_t buckets = int64_t{1} << digit.bits;
  IndexArray starts = distribute<int64_t>(
      Chunks(count, 4), buckets, [=](int64_t i) { return digit(from[i]); },
      [=](int64_t i, int64_t slot) { to[slot] = from[i]; });
  Chunks::balanced(buckets, [&](int64_t bucket) {
    return 20 * starts[bucket];
  }).forEach([&](Chunk chunk) {
    for (int64_t bucket = chunk.begin; bucket < chunk.end; ++bucket)
      keys.sort({to + starts[bucket], to + starts[bucket + 1]},
                from + starts[chunk.begin], 0);
  });
  return sorted;
}

} // namespace

IndexArray sortPoints(Columns &columns, Sizes sizes) {
  if (inspect(columns, sizes, Repeats::Allowed).inOrder)
    return {};
  int64_t count = columns[0].size;
  Keys keys(columns, sizes);
  IndexArray sorted = sortedWords(keys, count);
  const Word *words = sorted.as<Word>();
  IndexArray order = tabulate(count, columns[0].bits, 1, [&](int64_t i) {
    return keys.pointOf(words[i]);
  });
  keys.reorder(columns, words, order);
  return order;
}

} // namespace einloom::runtime
