// Operands that have each dimension of the result once are converted to its
// format and merged, which also gives their sources. Any other join lists the
// points of each clause, sorts them, and looks the sources up.
#include "runtime/sparse/join.h"

#include "runtime/sparse/arrange.h"
#include "runtime/sparse/merge.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

namespace einloom::runtime {
namespace {

uint64_t bit(size_t i) { return uint64_t{1} << i; }

// The operand in another format, with the one array of sources.
PatternRef convertAfresh(const JoinOperand &operand, const Format &format) {
  auto [pattern, moves] =
      rearrange(*operand.pattern, operand.dimensions, format);
  if (!moves.to)
    return pattern->withSources({moves.from});
  IndexArray sources =
      progression(pattern->entryCount(), format.indexBits, -1, 0);
  forRanges(moves.count, 3, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      sources.set(moves.to[i], moves.from ? moves.from[i] : i);
  });
  return pattern->withSources({sources});
}

PatternRef convert(const JoinOperand &operand, const Format &format) {
  Sizes dimensions = operand.dimensions;
  if (!isStoredAs(*operand.pattern, dimensions, format))
    for (const auto &slot : operand.pattern->withoutSources().conversions) {
      const Conversion &known = slot.get([&] {
        return Conversion{{dimensions.begin(), dimensions.end()},
                          convertAfresh(operand, format)};
      });
      if (known.result->format == format &&
          std::ranges::equal(known.dimensions, dimensions))
        return known.result;
    }
  return convertAfresh(operand, format);
}

// A pattern, with the sources of those operands for which they are known.
struct Partial {
  PatternRef pattern;
  std::vector<std::optional<IndexArray>> sources;
};

class Join {
public:
  Join(const Format &format, Sizes shape, std::span<const JoinOperand> operands,
       std::vector<uint64_t> clauses)
      : format(format), shape(shape), operands(operands),
        clauses(std::move(clauses)) {
    simplifyClauses();
  }

  PatternRef run() const {
    Partial joined = suitsMerging() ? byMerging() : bySorting();
    std::vector<IndexArray> sources;
    Columns indices;
    for (size_t i = 0; i < operands.size(); ++i) {
      std::optional<IndexArray> &known = joined.sources[firstLike(i)];
      if (!known && indices.empty())
        indices = indicesOf(*joined.pattern);
      if (!known)
        known = lookUp(operands[i], indices);
      sources.push_back(*known);
    }
    return joined.pattern->withSources(std::move(sources));
  }

private:
  size_t firstLike(size_t i) const {
    auto isLike = [&](const JoinOperand &other) {
      return other.pattern == operands[i].pattern &&
             std::ranges::equal(other.dimensions, operands[i].dimensions);
    };
    return std::ranges::find_if(operands, isLike) - operands.begin();
  }

  // Names each operand once, and drops the clauses that others cover.
  void simplifyClauses() {
    for (uint64_t &clause : clauses)
      for (size_t i = 0; i < operands.size(); ++i)
        if (clause & bit(i))
          clause = (clause & ~bit(i)) | bit(firstLike(i));
    std::vector<uint64_t> kept;
    for (uint64_t clause : clauses) {
      if (std::ranges::any_of(kept, [&](uint64_t k) { return !(k & ~clause); }))
        continue;
      std::erase_if(kept, [&](uint64_t k) { return !(clause & ~k); });
      kept.push_back(clause);
    }
    clauses = std::move(kept);
  }

  bool suitsMerging() const {
    // Converting to a format that ends in a dense level adds points, which an
    // intersection must not see.
    bool addsPoints = !hasCoordinates(format.levels.back());
    for (uint64_t clause : clauses)
      for (size_t i = 0; i < operands.size(); ++i) {
        const auto &[pattern, dimensions] = operands[i];
        uint64_t covered = 0;
        for (int64_t dimension : dimensions)
          covered |= bit(dimension);
        bool suits = dimensions.size() == shape.size() &&
                     covered == bit(shape.size()) - 1 &&
                     (!addsPoints || clause == bit(i) ||
                      isStoredAs(*pattern, dimensions, format));
        if (clause == 0 || (clause & bit(i) && !suits))
          return false;
      }
    bool isConversion = clauses.size() == 1 && std::has_single_bit(clauses[0]);
    return isConversion || (!clauses.empty() && canMerge(format, shape));
  }

  Partial converted(size_t i) const {
    PatternRef result = convert(operands[i], format);
    Partial partial{&result->withoutSources(), {}};
    partial.sources.resize(operands.size());
    partial.sources[i] =
        result->sources.empty() ? IndexArray() : result->sources[0];
    return partial;
  }

  static Partial combine(Partial left, Partial right, Merge kind) {
    if (!left.pattern)
      return right;
    Merged merged = merge(*left.pattern, *right.pattern, kind);
    for (size_t i = 0; i < left.sources.size(); ++i)
      if (left.sources[i])
        left.sources[i] = gather(*left.sources[i], merged.sources[0]);
      else if (right.sources[i])
        left.sources[i] = gather(*right.sources[i], merged.sources[1]);
    return {merged.pattern, std::move(left.sources)};
  }

  Partial byMerging() const {
    Partial any;
    for (uint64_t clause : clauses) {
      Partial all;
      for (size_t i = 0; i < operands.size(); ++i)
        if (clause & bit(i))
          all = combine(std::move(all), converted(i), Merge::Intersection);
      // Another clause may keep entries that the intersection has dropped.
      if (clauses.size() > 1 && !std::has_single_bit(clause))
        std::ranges::fill(all.sources, std::nullopt);
      any = combine(std::move(any), std::move(all), Merge::Union);
    }
    return any;
  }

  Partial bySorting() const {
    int bits = format.indexBits;
    Columns points(shape.size(), IndexArray::allocate(0, bits));
    for (uint64_t clause : clauses) {
      std::vector<JoinOperand> members;
      for (size_t i = 0; i < operands.size(); ++i)
        if (clause & bit(i))
          members.push_back(operands[i]);
      Columns more = commonPoints(members, shape, bits);
      for (size_t d = 0; d < points.size(); ++d)
        points[d] = concatenate(points[d], more[d]);
    }
    points = toLevels(points, format);
    Partial partial{arrange(format, shape, std::move(points)).pattern, {}};
    partial.sources.resize(operands.size());
    return partial;
  }

  static IndexArray concatenate(const IndexArray &a, const IndexArray &b) {
    return a.size == 0 ? b : tabulate(a.size + b.size, b.bits, 2, [&](auto i) {
      return i < a.size ? a[i] : b[i - a.size];
    });
  }

  const Format &format;
  const Sizes shape;
  const std::span<const JoinOperand> operands;
  std::vector<uint64_t> clauses;
};

} // namespace

PatternRef join(const Format &format, Sizes shape,
                std::span<const JoinOperand> operands,
                std::vector<uint64_t> clauses) {
  for (const auto &[pattern, dimensions] : operands) {
    checkFits(pattern->entryCount(), format.indexBits);
    for (size_t d = 0; d < dimensions.size(); ++d)
      if (pattern->shape[d] != shape[dimensions[d]])
        fail(EINLOOM_ERROR_VALUE, "a sparse operand of shape ",
             describe(pattern->shape), " has size ", pattern->shape[d],
             " in dimension ", d, ", expected ", shape[dimensions[d]]);
  }
  return Join(format, shape, operands, std::move(clauses)).run();
}

} // namespace einloom::runtime
