// The plan starts as one step. Pairs are taken out of it for as long as that
// lowers the number of points that are visited.

#include "dialects/Builders/SparseOrder.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace einloom {
namespace {

/// The number of entries must not cause a compilation, so this stands for it:
/// so many in each row of a sparse tensor, along or across its longest side.
constexpr double kEntriesPerRow = 16;

struct Factor {
  size_t number; // as in ContractionStep
  IndexSet indices;
  bool isSparse;
};

bool isWithin(const IndexSet &part, const IndexSet &whole) {
  return (part & ~whole).none();
}

class Planner {
public:
  Planner(const Equation &equation, ArrayRef<bool> isSparse)
      : equation(equation) {
    for (auto [number, subscripts] : enumerate(equation.operands))
      live.push_back({number, toSet(subscripts), isSparse[number]});
    given = live;
    given.push_back({0, toSet(equation.result), isSparse.back()});
  }

  SmallVector<ContractionStep> plan() && {
    while (live.size() > 2 && contractBestPair())
      continue;
    ContractionStep &last = steps.emplace_back();
    for (const Factor &factor : live)
      last.inputs.push_back(factor.number);
    last.result = equation.result;
    return std::move(steps);
  }

private:
  double countElements(const Factor &factor) const {
    double all = countPoints(equation, factor.indices), longest = 1;
    if (!factor.isSparse)
      return all;
    for (Index index = 0; index < kIndexCount; ++index)
      if (factor.indices[index])
        longest =
            std::max(longest, countPoints(equation, IndexSet().set(index)));
    return std::min(all, std::max(longest, all / longest) * kEntriesPerRow);
  }

  /// The points of one loop nest at which every factor has an entry.
  double countVisits(ArrayRef<Factor> factors) const {
    IndexSet all;
    double density = 1;
    for (const Factor &factor : factors) {
      all |= factor.indices;
      density *= countElements(factor) /
                 std::max(1.0, countPoints(equation, factor.indices));
    }
    return density * countPoints(equation, all);
  }

  /// Whether a dense tensor would span a sparse one, or span dimensions of
  /// sparse ones that no given dense tensor spans.
  bool densifies(const IndexSet &indices) const {
    IndexSet spanned;
    for (const Factor &factor : given) {
      if (!factor.isSparse)
        continue;
      if (factor.indices.count() > 1 && isWithin(factor.indices, indices))
        return true;
      spanned |= factor.indices & indices;
    }
    return spanned.count() > 1 && none_of(given, [&](const Factor &factor) {
             return !factor.isSparse && isWithin(spanned, factor.indices);
           });
  }

  /// The live factors once two have been contracted. Their product is the last,
  /// and the compiler keeps it sparse if both are.
  SmallVector<Factor> afterContracting(const Factor &a, const Factor &b) const {
    SmallVector<Factor> rest;
    IndexSet needed = given.back().indices;
    for (const Factor &factor : live) {
      if (&factor != &a && &factor != &b) {
        rest.push_back(factor);
        needed |= factor.indices;
      }
    }
    rest.push_back({equation.operands.size() + steps.size(),
                    (a.indices | b.indices) & needed,
                    a.isSparse && b.isSparse});
    return rest;
  }

  bool contractBestPair() {
    double least = countVisits(live);
    const Factor *lhs = nullptr, *rhs = nullptr;
    for (auto [position, a] : enumerate(live)) {
      for (const Factor &b : drop_begin(live, position + 1)) {
        SmallVector<Factor> rest = afterContracting(a, b);
        if (!rest.back().isSparse && densifies(rest.back().indices))
          continue;
        double cost = countVisits({a, b}) + countElements(rest.back()) +
                      countVisits(rest);
        if (cost < least)
          std::tie(least, lhs, rhs) = std::tuple(cost, &a, &b);
      }
    }
    if (!lhs)
      return false;
    SmallVector<Factor> rest = afterContracting(*lhs, *rhs);
    steps.push_back({{lhs->number, rhs->number}, arrange(rest.back().indices)});
    live = std::move(rest);
    return true;
  }

  /// The indices of sparse operands lead, so that what an entry reads or writes
  /// is contiguous.
  Subscripts arrange(const IndexSet &indices) const {
    Subscripts order;
    for (bool sparse : {true, false})
      for (auto [subscripts, factor] : zip_first(equation.operands, given))
        for (Index index : subscripts)
          if (factor.isSparse == sparse && index != kBroadcast &&
              indices[index] && !is_contained(order, index))
            order.push_back(index);
    return order;
  }

  const Equation &equation;
  SmallVector<Factor> given; // the operands, and last the result
  SmallVector<Factor> live;  // those that no step has taken yet
  SmallVector<ContractionStep> steps;
};

} // namespace

SmallVector<ContractionStep> orderSparseContractions(const Equation &equation,
                                                     ArrayRef<bool> isSparse) {
  return Planner(equation, isSparse).plan();
}

} // namespace einloom
