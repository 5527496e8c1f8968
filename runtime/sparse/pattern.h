// What a sparse tensor stores: a shape, a format, and the arrays of its levels.
// A pattern is valid and in order, and never changes, so tensors share it.
#ifndef EINLOOM_RUNTIME_SPARSE_PATTERN_H
#define EINLOOM_RUNTIME_SPARSE_PATTERN_H

#include "runtime/sparse/array.h"
#include "runtime/sparse/format.h"
#include "runtime/sparse/lazy.h"

#include <array>
#include <utility>

// The handles of the C API and of generated code. Each is a Pattern.
struct EinloomPattern {};
struct LoomPattern {};

namespace einloom::runtime {

class Pattern;

// One counted reference, or none.
class PatternRef {
public:
  PatternRef() = default;
  // Takes a new reference.
  PatternRef(const Pattern *pattern);
  PatternRef(const PatternRef &other) : PatternRef(other.pattern) {}
  PatternRef(PatternRef &&other) noexcept : pattern(other.release()) {}
  PatternRef &operator=(PatternRef other) noexcept {
    std::swap(pattern, other.pattern);
    return *this;
  }
  ~PatternRef();

  explicit operator bool() const { return pattern; }
  const Pattern *get() const { return pattern; }
  const Pattern *operator->() const { return pattern; }
  const Pattern &operator*() const { return *pattern; }
  // Hands the reference to the caller.
  const Pattern *release() { return std::exchange(pattern, nullptr); }

private:
  const Pattern *pattern = nullptr;
};

struct LevelArrays {
  IndexArray positions;
  IndexArray coordinates;
};

// What a pattern became in another format, with its dimensions in this order.
struct Conversion {
  std::vector<int64_t> dimensions;
  PatternRef result;
};

class Pattern : public EinloomPattern, public LoomPattern {
public:
  // Trusts the arrays, and copies those whose width or stride does not suit.
  // It refuses sizes and counts that the format's indices cannot hold.
  static PatternRef create(Format format, Sizes shape,
                           std::vector<LevelArrays> arrays);

  static const Pattern &of(const EinloomPattern *pattern) {
    return *static_cast<const Pattern *>(pattern);
  }
  static const Pattern &of(const LoomPattern *pattern) {
    return *static_cast<const Pattern *>(pattern);
  }

  void retain() const { references.fetch_add(1, std::memory_order_relaxed); }
  void release() const;

  const EinloomPatternParts &parts() const;

  int64_t levelCount() const { return std::ssize(arrays); }
  int64_t sizeOf(int64_t level) const {
    return runtime::sizeOf(format.levels[level], shape);
  }
  // Level -1 is the root.
  int64_t nodeCount(int64_t level) const { return nodeCounts[level + 1]; }
  int64_t entryCount() const { return nodeCounts.back(); }

  // Answers LoomContext.pattern_array.
  LoomArray array(int64_t role, int64_t index) const;

  const IndexArray &parents(int64_t level) const;
  const IndexArray &starts() const;

  // The same pattern as the result of a join. An absent array, or none at all,
  // says that each entry reads the operand's entry with the same number.
  PatternRef withSources(std::vector<IndexArray> sources) const;
  const Pattern &withoutSources() const { return plain ? *plain : *this; }

  // The same pattern, fit to outlive a call as its result: it borrows no array
  // and holds no sources. It is this very one if that is so already.
  PatternRef standalone() const;

  // The same pattern with indices of this width, or this very one.
  PatternRef withIndexBits(int bits) const;

  const Format format;
  const std::vector<int64_t> shape;
  const std::vector<LevelArrays> arrays;
  const std::vector<IndexArray> sources;

  // A loop that multiplies by a transpose converts the pattern only once. There
  // is room for one conversion for a kernel, and another for its gradient.
  std::array<Lazy<Conversion>, 2> conversions;

private:
  struct Description;
  struct LazyLevel {
    Lazy<IndexArray> parents, ends;
  };

  Pattern(Format format, Sizes shape, std::vector<LevelArrays> arrays,
          std::vector<IndexArray> sources, PatternRef plain);
  ~Pattern();

  // These are absent until earlier requests show that they will be used often.
  const IndexArray &ends(int64_t level) const;
  const IndexArray &walk(int64_t bytes) const;

  mutable std::atomic<int64_t> references = 0;
  const PatternRef plain; // for a join, the pattern that holds the lazy arrays
  std::vector<int64_t> nodeCounts;
  std::vector<LazyLevel> lazyLevels;
  mutable std::atomic<int64_t> endsWanted = 0, bytesGathered = 0;
  Lazy<IndexArray> lazyWalk;
  Lazy<IndexArray> lazyStarts;
  Lazy<IndexArray> lazyIdentity;
  Lazy<Description> description;
};

} // namespace einloom::runtime

#endif
