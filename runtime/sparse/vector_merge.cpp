// A key is doubled, and its lowest bit says that it is the right side's. A
// sorting network then merges the sides, and a key that both have shows as two
// neighbours. Only the number of keys in a segment decides a branch.
//
//   left 1 4, right 4 6  =>  2 8 9 13  =>  left, left, right and repeat, right
#include "runtime/sparse/vector_merge.h"

#ifdef __x86_64__

#include <bit>
#include <cstring>
#include <immintrin.h>

// NOLINTBEGIN(portability-simd-intrinsics): other CPUs merge one key at a time.
#define EINLOOM_AVX2 __attribute__((target("avx2,popcnt")))

namespace einloom::runtime {
namespace {

using Vector = __m256i;
constexpr int kLanes = 8;

// The bits of a step.
constexpr int kRightBit = 0, kRepeatBit = 1;

// For each set of lanes, as a bit for each, a byte for each lane.
using Table = std::array<uint64_t, 1 << kLanes>;

constexpr Table makeTable(auto byteOf) {
  Table table{};
  for (unsigned set = 0; set < table.size(); ++set)
    for (int lane = 0; lane < kLanes; ++lane)
      table[set] |= static_cast<uint64_t>(byteOf(set, lane)) << (8 * lane);
  return table;
}

constexpr Table kIsMember =
    makeTable([](unsigned set, int lane) { return (set >> lane) & 1; });
constexpr Table kMembersBefore = makeTable([](unsigned set, int lane) {
  return std::popcount(set & ((1U << lane) - 1));
});
constexpr Table kMembers = makeTable([](unsigned set, int lane) {
  for (int skipped = 0; skipped < lane; ++skipped)
    set &= set - 1;
  return std::countr_zero(set);
});

EINLOOM_AVX2 Vector splat(int64_t value) {
  return _mm256_set1_epi32(static_cast<int32_t>(value));
}

EINLOOM_AVX2 Vector toLanes(const void *bytes) {
  return _mm256_cvtepu8_epi32(_mm_loadu_si64(bytes));
}

// The lanes whose highest bit is set.
EINLOOM_AVX2 unsigned setOf(Vector flags) {
  return _mm256_movemask_ps(_mm256_castsi256_ps(flags));
}

EINLOOM_AVX2 Vector firstLanes(int64_t count) {
  return _mm256_cmpgt_epi32(splat(count),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// All ones in the lanes of the steps that have this bit.
EINLOOM_AVX2 Vector having(Vector steps, int bit) {
  return _mm256_srai_epi32(_mm256_slli_epi32(steps, 31 - bit), 31);
}

// The next keys of a side. Past its end they are all ones, which sorts last.
EINLOOM_AVX2 Vector tagged(const int32_t *keys, int64_t count, int side) {
  Vector mask = firstLanes(count), loaded = _mm256_maskload_epi32(keys, mask);
  return _mm256_slli_epi32(loaded, 1) | splat(side) | ~mask;
}

// Puts the greater of each lane and its partner in the lanes of `Upper`.
template <int Upper>
EINLOOM_AVX2 Vector exchange(Vector keys, Vector partners) {
  return _mm256_blend_epi32(_mm256_min_epu32(keys, partners),
                            _mm256_max_epu32(keys, partners), Upper);
}

// Sorts keys that first rise and then fall.
EINLOOM_AVX2 Vector sortBitonic(Vector keys) {
  keys = exchange<0xf0>(keys, _mm256_permute2x128_si256(keys, keys, 1));
  keys = exchange<0xcc>(keys, _mm256_shuffle_epi32(keys, 0x4e));
  return exchange<0xaa>(keys, _mm256_shuffle_epi32(keys, 0xb1));
}

EINLOOM_AVX2 Vector reversed(Vector keys) {
  return _mm256_shuffle_epi32(_mm256_permute2x128_si256(keys, keys, 1), 0x1b);
}

// Each lane's predecessor, which for the first is the last of `before`.
EINLOOM_AVX2 Vector predecessors(Vector before, Vector keys) {
  return _mm256_alignr_epi8(keys, _mm256_permute2x128_si256(before, keys, 0x21),
                            12);
}

EINLOOM_AVX2 int64_t recordSteps(VectorMerge lists, Chunk chunk, uint8_t *steps,
                                 int32_t *merged) {
  auto [leftAt, rightAt] = lists.positions;
  int64_t total = 0, repeats = 0, kept = 0;
  for (int64_t s = chunk.begin; s < chunk.end; ++s) {
    int64_t i = leftAt[s], leftEnd = leftAt[s + 1];
    int64_t j = rightAt[s], rightEnd = rightAt[s + 1];
    uint8_t *step = steps + total;
    total += leftEnd - i + rightEnd - j;
    Vector before = splat(-1);
    // An empty segment takes a turn too, which spares a branch.
    do {
      Vector least = _mm256_min_epu32(
          tagged(lists.keys[0] + i, leftEnd - i, 0),
          reversed(tagged(lists.keys[1] + j, rightEnd - j, 1)));
      int fromRight = std::popcount(setOf(having(least, kRightBit)));
      i += kLanes - fromRight;
      j += fromRight;

      Vector keys = sortBitonic(least);
      unsigned repeated = setOf(
          _mm256_cmpeq_epi32(keys ^ splat(1), predecessors(before, keys)));
      uint64_t bytes = kIsMember[setOf(having(keys, kRightBit))] << kRightBit |
                       kIsMember[repeated] << kRepeatBit;
      std::memcpy(step, &bytes, kLanes);
      repeats += std::popcount(repeated);
      before = keys;
    } while ((step += kLanes) < steps + total);
    kept = lists.kind == Merge::Union ? total - repeats : repeats;
    merged[s + 1] = static_cast<int32_t>(kept);
  }
  std::memset(steps + total, 0, kLanes);
  return kept;
}

// Writes the lanes that `order` names, but no more than there is `room` for.
EINLOOM_AVX2 void put(int32_t *to, int64_t room, Vector values, Vector order) {
  values = _mm256_permutevar8x32_epi32(values, order);
  if (room >= kLanes)
    _mm256_storeu_si256(reinterpret_cast<Vector *>(to), values);
  else
    _mm256_maskstore_epi32(to, firstLanes(room), values);
}

EINLOOM_AVX2 Vector spread(const int32_t *keys, int64_t count, Vector places) {
  return _mm256_permutevar8x32_epi32(
      _mm256_maskload_epi32(keys, firstLanes(count)), places);
}

// A key of both sides is written for the left's step, and not for its repeat.
EINLOOM_AVX2 void replaySteps(VectorMerge lists, Chunk chunk,
                              const uint8_t *step, int64_t count,
                              int32_t *merged,
                              std::array<int32_t *, 2> sources) {
  auto [leftAt, rightAt] = lists.positions;
  int64_t i = leftAt[chunk.begin], leftEnd = leftAt[chunk.end];
  int64_t j = rightAt[chunk.begin], rightEnd = rightAt[chunk.end];
  for (int64_t next = 0; next < count; step += kLanes) {
    Vector steps = toLanes(step), isRight = having(steps, kRightBit);
    Vector isShared = having(toLanes(step + 1), kRepeatBit);
    unsigned rights = setOf(isRight);
    unsigned kept = setOf(
        lists.kind == Merge::Union ? ~having(steps, kRepeatBit) : isShared);
    Vector left = toLanes(&kMembersBefore[rights ^ 0xff]);
    Vector right = toLanes(&kMembersBefore[rights]);
    Vector keys = _mm256_blendv_epi8(
        spread(lists.keys[0] + i, leftEnd - i, left),
        spread(lists.keys[1] + j, rightEnd - j, right), isRight);

    Vector order = toLanes(&kMembers[kept]);
    int64_t room = count - next;
    put(merged + next, room, keys, order);
    put(sources[0] + next, room, _mm256_add_epi32(left, splat(i)) | isRight,
        order);
    put(sources[1] + next, room,
        _mm256_add_epi32(right, splat(j)) | ~(isRight | isShared), order);
    next += std::popcount(kept);
    i += kLanes - std::popcount(rights);
    j += std::popcount(rights);
  }
}

} // namespace

int64_t VectorMerge::record(Chunk chunk, uint8_t *steps,
                            int32_t *merged) const {
  return recordSteps(*this, chunk, steps, merged);
}

void VectorMerge::replay(Chunk chunk, const uint8_t *steps, int64_t count,
                         int32_t *merged,
                         std::array<int32_t *, 2> sources) const {
  replaySteps(*this, chunk, steps, count, merged, sources);
}

} // namespace einloom::runtime
// NOLINTEND(portability-simd-intrinsics)

#endif
