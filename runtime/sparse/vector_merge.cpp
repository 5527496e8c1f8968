// The segments of a window are laid end to end, so that their keys make one
// rising list and no branch depends on a segment's length. A key is doubled,
// and its lowest bit says that it is the right side's. A sorting network then
// merges the sides, and a key that both have shows as two neighbours.
//
//   left 1 4, right 4 6  =>  2 8 9 13  =>  left, left, right and repeat, right
#include "runtime/sparse/vector_merge.h"

#ifdef __x86_64__

#include "runtime/memory/scratch.h"
#include "runtime/sparse/lanes.h"

#include <algorithm>

// NOLINTBEGIN(portability-simd-intrinsics): other CPUs merge one key at a time.
namespace einloom::runtime {
namespace {

using namespace lanes;

// Where a round of the merge loads depends on the round before it. Sorting this
// many vectors hides that wait, and their steps fill one.
constexpr int kVectors = 4;
constexpr int64_t kRound = int64_t{kVectors} * kLanes;

// The keys of a window stay in the first cache.
constexpr int64_t kKeysPerWindow = 2048;

constexpr Table kMembersBefore = makeTable([](unsigned set, int lane) {
  return std::popcount(set & ((1U << lane) - 1));
});
// A sign bit for each lane that is not in the set.
constexpr Table kOthers = makeTable(
    [](unsigned set, int lane) { return (set >> lane & 1) ? 0 : 0x80; });

// The first `count` keys, and then zeros.
EINLOOM_AVX2 Vector loadSome(const int32_t *keys, int64_t count) {
  if (count >= kLanes) [[likely]]
    return load(keys);
  return _mm256_maskload_epi32(keys, firstLanes(count));
}

EINLOOM_AVX2 void storeSome(int32_t *to, int64_t count, Vector keys) {
  if (count >= kLanes) [[likely]]
    store(to, keys);
  else
    _mm256_maskstore_epi32(to, firstLanes(count), keys);
}

// In each lane, the greatest of those up to it.
EINLOOM_AVX2 Vector runningMaximum(Vector keys) {
  keys = _mm256_max_epu32(keys, _mm256_slli_epi64(keys, 32));
  keys = _mm256_max_epu32(keys, _mm256_shuffle_epi32(keys, 0x54));
  Vector lasts = _mm256_shuffle_epi32(keys, 0xff);
  return _mm256_max_epu32(keys, _mm256_permute2x128_si256(lasts, lasts, 0x08));
}

// Writes the window's keys of one side, and then a round of keys that sort
// last. Each segment leaves its offset at its first key, for the rest to copy.
EINLOOM_AVX2 void layOut(const VectorMerge &lists, int side, Chunk window,
                         uint32_t *out) {
  const int32_t *positions = lists.positions[side] + window.begin;
  int64_t segments = window.end - window.begin, first = positions[0];
  int64_t count = positions[segments] - first;
  const int32_t *keys = lists.keys[side] + first;
  std::fill_n(out, count + kLanes, 0);
  inBatches<8>(
      0, segments, [=](int64_t s) { return positions[s] - first; },
      [=, width = lists.width](int64_t s, int64_t start) {
        out[start] = static_cast<uint32_t>(s * width);
      });
  Vector before = splat(0);
  for (int64_t i = 0; i < count; i += kLanes) {
    Vector own = runningMaximum(load(out + i));
    Vector sums = _mm256_add_epi32(_mm256_max_epu32(before, own),
                                   loadSome(keys + i, count - i));
    store(out + i, _mm256_add_epi32(sums, sums) | splat(side));
    before =
        _mm256_max_epu32(before, _mm256_permutevar8x32_epi32(own, splat(7)));
  }
  std::fill_n(out + count, kRound, UINT32_MAX);
}

// The repeats of a round, as a bit for each step, and how many came before it.
struct Repeats {
  uint32_t set, before;
};

// Writes the steps of `count` keys in all, and their repeats. A step is 0 for
// the left side, 1 for the right, and -1 for a repeat.
EINLOOM_AVX2 void mergeSides(const uint32_t *left, const uint32_t *right,
                             int64_t count, uint8_t *steps, Repeats *repeats) {
  Vector before = splat(-1);
  uint32_t total = 0;
  for (int64_t done = 0; done <= count; done += kRound) {
    Vector keys[kVectors];
    int64_t fromRight = 0;
    for (int64_t i = 0; i < kVectors; ++i) {
      keys[i] =
          _mm256_min_epu32(load(left + i * kLanes),
                           reversed(load(right + (kVectors - 1 - i) * kLanes)));
      fromRight += std::popcount(setOf(_mm256_slli_epi32(keys[i], 31)));
    }
    // The padding counts as the right side's, and is taken only at the end.
    left += kRound - fromRight;
    right += fromRight;

    sortBitonic<kVectors>(keys);
    for (Vector &own : keys) {
      Vector previous = predecessors(before, own);
      before = own;
      own = (own & splat(1)) | _mm256_cmpeq_epi32(own ^ splat(1), previous);
    }
    Vector bytes = _mm256_permutevar8x32_epi32(
        _mm256_packs_epi16(_mm256_packs_epi32(keys[0], keys[1]),
                           _mm256_packs_epi32(keys[2], keys[3])),
        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    store(steps + done, bytes);
    uint32_t set = _mm256_movemask_epi8(bytes);
    *repeats++ = {set, total};
    total += std::popcount(set);
  }
}

// `kept` entries precede the window. Returns how many precede the next.
EINLOOM_AVX2 int64_t recordWindow(VectorMerge lists, Chunk window,
                                  uint8_t *steps, int64_t kept,
                                  int32_t *merged) {
  int64_t first = lists.keysBefore(window.begin);
  int64_t count = lists.keysBefore(window.end) - first;
  int64_t rounds = count / kRound + 1, room = count + 2 * kRound;
  Scratch scratch(rounds * sizeof(Repeats) + room * sizeof(uint32_t));
  auto *left = static_cast<uint32_t *>(scratch.data());
  uint32_t *right = left + lists.positions[0][window.end] -
                    lists.positions[0][window.begin] + kRound;
  auto *repeats = reinterpret_cast<Repeats *>(left + room);
  layOut(lists, 0, window, left);
  layOut(lists, 1, window, right);
  mergeSides(left, right, count, steps, repeats);

  int64_t own = 0;
  for (int64_t s = window.begin + 1; s <= window.end; ++s) {
    uint64_t keys = lists.keysBefore(s) - first;
    auto [set, before] = repeats[keys / kRound];
    int64_t repeated = before + std::popcount(_bzhi_u32(set, keys % kRound));
    own = lists.kind == Merge::Union ? static_cast<int64_t>(keys) - repeated
                                     : repeated;
    merged[s] = static_cast<int32_t>(kept + own);
  }
  return kept + own;
}

// The entry at each of `places` after the `first`, or -1 at a negative place.
EINLOOM_AVX2 Vector sourcesAt(int64_t first, Vector places) {
  return _mm256_add_epi32(splat(first), places) | _mm256_srai_epi32(places, 31);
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
    __m128i steps = _mm_loadu_si128(reinterpret_cast<const __m128i *>(step));
    unsigned repeats = _mm_movemask_epi8(steps);
    uint8_t rights = _mm_movemask_epi8(_mm_slli_epi64(steps, 7));
    uint8_t lefts = ~rights, shared = repeats >> 1;
    uint8_t kept = lists.kind == Merge::Union ? ~repeats : shared;
    // For each key that is kept, its place among the next of a side.
    auto placesOf = [&](uint8_t taken, uint8_t present) EINLOOM_AVX2 {
      return _mm256_cvtepi8_epi32(
          _mm_shuffle_epi8(_mm_loadu_si64(&kMembersBefore[taken]) |
                               _mm_loadu_si64(&kOthers[present]),
                           _mm_loadu_si64(&kMembers[kept])));
    };
    Vector left = placesOf(lefts, lefts);
    Vector right = placesOf(rights, rights | shared);
    Vector keys = _mm256_blendv_epi8(
        _mm256_permutevar8x32_epi32(loadSome(lists.keys[0] + i, leftEnd - i),
                                    left),
        _mm256_permutevar8x32_epi32(loadSome(lists.keys[1] + j, rightEnd - j),
                                    right),
        left);

    storeSome(merged + next, count - next, keys);
    storeSome(sources[0] + next, count - next, sourcesAt(i, left));
    storeSome(sources[1] + next, count - next, sourcesAt(j, right));
    next += std::popcount(kept);
    i += std::popcount(lefts);
    j += std::popcount(rights);
  }
}

} // namespace

int64_t VectorMerge::record(Chunk chunk, uint8_t *steps,
                            int32_t *merged) const {
  int64_t kept = 0;
  for (Chunk window = chunk; window.begin < chunk.end;
       window.begin = window.end) {
    int64_t first = keysBefore(window.begin);
    window.end = firstWhere(
        window.begin + 1,
        std::min(chunk.end, window.begin + segmentsPerWindow()),
        [&](int64_t s) { return keysBefore(s) - first >= kKeysPerWindow; });
    kept = recordWindow(*this, window, steps, kept, merged);
    steps += keysBefore(window.end) - first;
  }
  return kept;
}

void VectorMerge::replay(Chunk chunk, const uint8_t *steps, int64_t count,
                         int32_t *merged,
                         std::array<int32_t *, 2> sources) const {
  replaySteps(*this, chunk, steps, count, merged, sources);
}

} // namespace einloom::runtime
// NOLINTEND(portability-simd-intrinsics)

#endif
