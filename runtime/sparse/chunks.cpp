#include "runtime/sparse/chunks.h"

#include "runtime/executor/parallel.h"

#include <algorithm>
#include <numeric>

namespace einloom::runtime {
namespace {

// About 10 us, beside which taking a chunk costs nothing.
constexpr int64_t kMinCyclesPerChunk = 30'000;

// Enough for threads to finish together when costs are misjudged.
constexpr int64_t kChunksPerThread = 16;

int64_t chunkCount(int64_t steps, int64_t cycles) {
  int64_t threads = availableThreads();
  int64_t wanted = std::min({steps, cycles / kMinCyclesPerChunk,
                             threads > 1 ? threads * kChunksPerThread : 1});
  return std::max<int64_t>(wanted, 1);
}

} // namespace

Chunks::Chunks(int64_t count, int64_t cyclesPerStep, int64_t limit)
    : cycles(saturatingMultiply(count, cyclesPerStep)) {
  int64_t chunks = std::min(limit, chunkCount(count, cycles));
  for (int64_t i = 0; i <= chunks; ++i)
    cuts.push_back(count / chunks * i + std::min(i, count % chunks));
}

Chunks Chunks::balanced(int64_t count,
                        Callback<int64_t, int64_t> cyclesBefore) {
  Chunks result;
  result.cycles = cyclesBefore(count);
  int64_t chunks = chunkCount(count, result.cycles);
  for (int64_t i = 0; i < chunks; ++i)
    result.cuts.push_back(firstWhere(0, count, [&](int64_t step) {
      return cyclesBefore(step) >= result.cycles / chunks * i;
    }));
  result.cuts.push_back(count);
  return result;
}

void Chunks::forEach(Callback<void, Chunk> body) const {
  parallelFor(size(), cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      body((*this)[i]);
  });
}

std::vector<int64_t> Chunks::offsets(Callback<int64_t, Chunk> count) const {
  std::vector<int64_t> sums(cuts.size());
  forEach([&](Chunk chunk) { sums[chunk.number + 1] = count(chunk); });
  std::partial_sum(sums.begin(), sums.end(), sums.begin(), saturatingAdd);
  return sums;
}

void forRanges(int64_t count, int64_t cyclesPerStep,
               Callback<void, int64_t, int64_t> body) {
  if (count > 0)
    parallelFor(count, saturatingMultiply(count, cyclesPerStep), body);
}

} // namespace einloom::runtime
