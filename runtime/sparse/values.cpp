#include "runtime/sparse/values.h"

#include "runtime/sparse/floats.h"

#include <algorithm>
#include <complex>
#include <cstring>

namespace einloom::runtime {
namespace {

// Values are read at random, and asked for this many moves ahead.
constexpr int64_t kMovesAhead = 32;

int64_t at(const IndexArray &array, int64_t i) { return array ? array[i] : i; }

class Mover {
public:
  Mover(const Moves &moves, const abi::ElementType &type,
        const std::byte *given, std::byte *out)
      : moves(moves), type(type), given(given), out(out) {}

  // Does the moves to each entry whose first move is in [begin, end).
  template <int Bytes>
  void move(int64_t begin, int64_t end) const {
    if (!moves.to)
      return withIndexType(moves.from.bits, [&]<typename Index>(Index) {
        permute<Bytes>(moves.from.as<Index>(), begin, end);
      });
    while (begin < end && isRepeat(begin))
      ++begin;
    for (int64_t next; begin < end; begin = next) {
      if (moves.from && begin + kMovesAhead < end)
        __builtin_prefetch(given + moves.from[begin + kMovesAhead] * Bytes);
      for (next = begin + 1; isRepeat(next);)
        ++next;
      if (next == begin + 1)
        std::memcpy(out + at(moves.to, begin) * Bytes,
                    given + at(moves.from, begin) * Bytes, Bytes);
      else
        addDuplicates(begin, next);
    }
  }

private:
  // The common case. The fewer instructions a move has, the more loads overlap.
  template <int Bytes, typename Index>
  void permute(const Index *from, int64_t begin, int64_t end) const {
    const std::byte *source = given;
    std::byte *target = out;
    for (int64_t i = begin, stride = moves.from.stride; i < end; ++i) {
      int64_t ahead = std::min(i + kMovesAhead, end - 1);
      __builtin_prefetch(source + int64_t{from[ahead * stride]} * Bytes);
      std::memcpy(target + i * Bytes,
                  source + int64_t{from[i * stride]} * Bytes, Bytes);
    }
  }

  bool isRepeat(int64_t i) const {
    return moves.to && i > 0 && i < moves.count &&
           moves.to[i] == moves.to[i - 1];
  }

  // An element that is narrower than T fills its low bytes.
  template <typename T>
  T load(int64_t i) const {
    T value{};
    std::memcpy(&value, given + at(moves.from, i) * type.bytes(), type.bytes());
    return value;
  }

  template <typename T>
  void store(int64_t i, T value) const {
    std::memcpy(out + moves.to[i] * type.bytes(), &value, type.bytes());
  }

  template <typename Term>
  static auto sum(int64_t begin, int64_t end, Term term) {
    auto total = term(begin);
    while (++begin < end)
      total += term(begin);
    return total;
  }

  template <typename T>
  T sumAs(int64_t begin, int64_t end) const {
    return sum(begin, end, [&](int64_t i) { return load<T>(i); });
  }

  [[gnu::noinline]] void addDuplicates(int64_t begin, int64_t end) const {
    if (type.kind == abi::Kind::Bool)
      return store<uint64_t>(begin, sumAs<uint64_t>(begin, end) != 0);
    if (type.isInteger())
      return store(begin, sumAs<uint64_t>(begin, end) &
                              ~uint64_t{} >> (64 - type.bits));
    if (type.kind == abi::Kind::Complex && type.bits == 64)
      return store(begin, sumAs<std::complex<float>>(begin, end));
    if (type.kind == abi::Kind::Complex)
      return store(begin, sumAs<std::complex<double>>(begin, end));
    if (type.bits == 64)
      return store(begin, sumAs<double>(begin, end));
    NarrowFloat narrow({type.code, type.bits, 1});
    store(begin, narrow.encode(sum(begin, end, [&](int64_t i) {
      return static_cast<float>(narrow.decode(load<uint32_t>(i)));
    })));
  }

  const Moves &moves;
  const abi::ElementType &type;
  const std::byte *given;
  std::byte *out;
};

} // namespace

void moveValues(const Moves &moves, const abi::ElementType &type,
                const std::byte *given, std::byte *out, int64_t count) {
  int64_t bytes = type.bytes();
  if (moves.to)
    forRanges(count, 1, [&](int64_t begin, int64_t end) {
      std::memset(out + begin * bytes, 0, (end - begin) * bytes);
    });
  Mover mover(moves, type, given, out);
  forRanges(moves.count, 4, [&](int64_t begin, int64_t end) {
    if (!moves.from && !moves.to) {
      std::memcpy(out + begin * bytes, given + begin * bytes,
                  (end - begin) * bytes);
      return;
    }
    constexpr std::array kByWidth = {&Mover::move<1>, &Mover::move<2>,
                                     &Mover::move<4>, &Mover::move<8>,
                                     &Mover::move<16>};
    (mover.*kByWidth[std::countr_zero<uint64_t>(bytes)])(begin, end);
  });
}

void writeDestinations(const Moves &moves, int64_t *destinations,
                       int64_t count) {
  if (moves.count < count)
    std::fill_n(destinations, count, -1);
  forRanges(moves.count, 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      destinations[at(moves.from, i)] = at(moves.to, i);
  });
}

} // namespace einloom::runtime
