// Vectors of eight 32-bit keys, and the steps of sorting networks on them, for
// the x86 CPUs that have AVX2. Keys compare as unsigned numbers.
#ifndef EINLOOM_RUNTIME_SPARSE_LANES_H
#define EINLOOM_RUNTIME_SPARSE_LANES_H

#include <array>
#include <bit>
#include <cstdint>
#include <immintrin.h>

// NOLINTBEGIN(portability-simd-intrinsics): other CPUs take one key at a time.
#define EINLOOM_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

namespace einloom::runtime::lanes {

using Vector = __m256i;
inline constexpr int kLanes = 8;

// For each set of lanes, as a bit for each, a byte for each lane.
using Table = std::array<uint64_t, 1 << kLanes>;

constexpr Table makeTable(auto byteOf) {
  Table table{};
  for (unsigned set = 0; set < table.size(); ++set)
    for (int lane = 0; lane < kLanes; ++lane)
      table[set] |= static_cast<uint64_t>(byteOf(set, lane)) << (8 * lane);
  return table;
}

inline constexpr Table kMembers = makeTable([](unsigned set, int lane) {
  for (int skipped = 0; skipped < lane; ++skipped)
    set &= set - 1;
  return std::countr_zero(set);
});

EINLOOM_AVX2 inline Vector splat(int64_t value) {
  return _mm256_set1_epi32(static_cast<int32_t>(value));
}

// The lanes whose highest bit is set.
EINLOOM_AVX2 inline unsigned setOf(Vector flags) {
  return _mm256_movemask_ps(_mm256_castsi256_ps(flags));
}

EINLOOM_AVX2 inline Vector firstLanes(int64_t count) {
  return _mm256_cmpgt_epi32(splat(count),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

EINLOOM_AVX2 inline Vector load(const void *keys) {
  return _mm256_loadu_si256(static_cast<const Vector *>(keys));
}

EINLOOM_AVX2 inline void store(void *to, Vector keys) {
  _mm256_storeu_si256(static_cast<Vector *>(to), keys);
}

// The lanes of `set`, moved to the front.
EINLOOM_AVX2 inline Vector compressed(Vector keys, unsigned set) {
  return _mm256_permutevar8x32_epi32(
      keys, _mm256_cvtepu8_epi32(_mm_loadu_si64(&kMembers[set])));
}

// Puts the greater of each lane and its partner in the lanes of `Upper`.
template <int Upper>
EINLOOM_AVX2 inline Vector exchange(Vector keys, Vector partners) {
  return _mm256_blend_epi32(_mm256_min_epu32(keys, partners),
                            _mm256_max_epu32(keys, partners), Upper);
}

// Sorts keys that first rise and then fall.
EINLOOM_AVX2 inline Vector sortBitonic(Vector keys) {
  keys = exchange<0xf0>(keys, _mm256_permute2x128_si256(keys, keys, 1));
  keys = exchange<0xcc>(keys, _mm256_shuffle_epi32(keys, 0x4e));
  return exchange<0xaa>(keys, _mm256_shuffle_epi32(keys, 0xb1));
}

EINLOOM_AVX2 inline Vector reversed(Vector keys) {
  return _mm256_shuffle_epi32(_mm256_permute2x128_si256(keys, keys, 1), 0x1b);
}

// Each lane's predecessor, which for the first is the last of `before`.
EINLOOM_AVX2 inline Vector predecessors(Vector before, Vector keys) {
  return _mm256_alignr_epi8(keys, _mm256_permute2x128_si256(before, keys, 0x21),
                            12);
}

// Leaves the lesser of each pair of lanes in `low`.
EINLOOM_AVX2 inline void order(Vector &low, Vector &high) {
  Vector least = _mm256_min_epu32(low, high);
  high = _mm256_max_epu32(low, high);
  low = least;
}

EINLOOM_AVX2 inline Vector sortLanes(Vector keys) {
  keys = exchange<0xaa>(keys, _mm256_shuffle_epi32(keys, 0xb1));
  keys = exchange<0xcc>(keys, _mm256_shuffle_epi32(keys, 0x1b));
  keys = exchange<0xaa>(keys, _mm256_shuffle_epi32(keys, 0xb1));
  keys = exchange<0xf0>(keys, reversed(keys));
  keys = exchange<0xcc>(keys, _mm256_shuffle_epi32(keys, 0x4e));
  return exchange<0xaa>(keys, _mm256_shuffle_epi32(keys, 0xb1));
}

// The networks are bitonic, for a power of two of vectors. Those from `Count`
// on are taken to hold the greatest key, so their comparisons are left out.
template <int Count>
inline constexpr int kHalf =
    static_cast<int>(std::bit_ceil<unsigned>(Count)) / 2;

// Sorts vectors whose keys rise and then fall, or the other way.
template <int Count>
[[gnu::always_inline]] EINLOOM_AVX2 inline void sortBitonic(Vector *keys) {
  if constexpr (Count == 1) {
    keys[0] = sortBitonic(keys[0]);
  } else {
    for (int i = kHalf<Count>; i < Count; ++i)
      order(keys[i - kHalf<Count>], keys[i]);
    sortBitonic<kHalf<Count>>(keys);
    sortBitonic<Count - kHalf<Count>>(keys + kHalf<Count>);
  }
}

template <int Count>
[[gnu::always_inline]] EINLOOM_AVX2 inline void sortVectors(Vector *keys) {
  if constexpr (Count == 1) {
    keys[0] = sortLanes(keys[0]);
  } else {
    sortVectors<kHalf<Count>>(keys);
    sortVectors<Count - kHalf<Count>>(keys + kHalf<Count>);
    for (int i = kHalf<Count>; i < Count; ++i) {
      keys[i] = reversed(keys[i]);
      order(keys[2 * kHalf<Count> - 1 - i], keys[i]);
    }
    sortBitonic<kHalf<Count>>(keys);
    sortBitonic<Count - kHalf<Count>>(keys + kHalf<Count>);
  }
}

} // namespace einloom::runtime::lanes
// NOLINTEND(portability-simd-intrinsics)

#endif
