// The cost of a contraction is the number of points in its loop nest. Pairs are
// chosen greedily until few enough tensors remain to try every order.

#include "dialects/Builders/ContractionOrder.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

#include <vector>

using namespace llvm;

namespace einloom {
namespace {

/// The search takes 3^n steps: about a millisecond for 7 tensors.
constexpr size_t kMaxSearched = 7;
/// The guess for a size that nothing tells: sizes that vary are seldom small.
constexpr double kUnknownSize = 256;
/// Fewer points than this cost less than the extra pass that would save them.
constexpr double kLeastSaving = 4096;

class Planner {
public:
  explicit Planner(const Equation &equation)
      : equation(equation), tensors(equation.operands) {
    IndexSet all;
    for (size_t tensor = 0; tensor < tensors.size(); ++tensor) {
      live.push_back(tensor);
      all |= toSet(tensors[tensor]);
    }
    for (Index index = 0; index < kIndexCount; ++index)
      if (all[index])
        used.push_back(index);
  }

  SmallVector<ContractionStep> plan() && {
    // An empty sum is 0 whatever it would have been multiplied by, so an empty
    // loop nest stays whole.
    if (live.size() == 1 || is_contained(equation.sizes, 0))
      return {{live, equation.result}};
    while (live.size() > kMaxSearched)
      contractGreedily();
    contractOptimally();
    return std::move(steps);
  }

private:
  double count(const IndexSet &set) const { return countPoints(equation, set); }

  /// The indices that the result or a live tensor outside `group` has.
  IndexSet getNeeded(ArrayRef<size_t> group) const {
    IndexSet needed = toSet(equation.result);
    for (size_t tensor : live)
      if (!is_contained(group, tensor))
        needed |= toSet(tensors[tensor]);
    return needed;
  }

  size_t addStep(ArrayRef<size_t> inputs) {
    Subscripts result = equation.result;
    if (inputs.size() < live.size()) {
      // Shared indices lead, which is the layout of a batched product.
      IndexSet kept = getNeeded(inputs);
      IndexSet shared =
          toSet(tensors[inputs.front()]) & toSet(tensors[inputs.back()]);
      result.clear();
      for (IndexSet wanted : {kept & shared, kept})
        for (size_t input : inputs)
          for (Index index : tensors[input])
            if (index != kBroadcast && wanted[index] &&
                !is_contained(result, index))
              result.push_back(index);
    }
    erase_if(live, [&](size_t tensor) { return is_contained(inputs, tensor); });
    live.push_back(tensors.size());
    tensors.push_back(result);
    steps.push_back({to_vector<2>(inputs), result});
    return live.back();
  }

  /// First sums the indices that only `tensor` has, if that at least halves the
  /// work of contracting it with `other`.
  size_t sumAlone(size_t tensor, size_t other) {
    IndexSet own = toSet(tensors[tensor]), others = toSet(tensors[other]);
    double direct = count(own | others);
    double split = count(own) + count((own & getNeeded(tensor)) | others);
    bool saves = 2 * split <= direct && direct - split >= kLeastSaving;
    return saves ? addStep(tensor) : tensor;
  }

  size_t contract(size_t lhs, size_t rhs) {
    lhs = sumAlone(lhs, rhs);
    rhs = sumAlone(rhs, lhs);
    return addStep({lhs, rhs});
  }

  /// Contracts the pair that leaves the fewest elements, preferring pairs with
  /// an index in common.
  void contractGreedily() {
    std::array<int, kIndexCount> holders{};
    SmallVector<IndexSet> sets;
    for (size_t tensor : live)
      sets.push_back(toSet(tensors[tensor]));
    IndexSet result = toSet(equation.result);
    for (Index index : used)
      for (const IndexSet &set : concat<const IndexSet>(sets, ArrayRef(result)))
        holders[index] += set[index];

    std::optional<std::tuple<bool, double, size_t, size_t>> best;
    for (size_t i = 0; i < live.size(); ++i) {
      for (size_t j = i + 1; j < live.size(); ++j) {
        IndexSet kept = sets[i] | sets[j];
        for (Index index : used)
          if (holders[index] == sets[i][index] + sets[j][index])
            kept.reset(index);
        std::tuple choice((sets[i] & sets[j]).none(),
                          count(kept) - count(sets[i]) - count(sets[j]),
                          live[i], live[j]);
        if (!best || choice < *best)
          best = choice;
      }
    }
    if (best)
      contract(std::get<2>(*best), std::get<3>(*best));
  }

  /// The cheapest way to contract a group of tensors, named by a bit mask.
  struct Group {
    IndexSet indices; // of its result
    double cost = 0;
    unsigned left = 0; // the part that makes its last step's first input
  };

  void contractOptimally() {
    const auto leaves = live;
    std::vector<Group> groups(size_t{1} << leaves.size());
    for (unsigned mask = 1; mask < groups.size(); ++mask) {
      Group &group = groups[mask];
      SmallVector<size_t> members;
      for (auto [bit, tensor] : enumerate(leaves)) {
        if (mask >> bit & 1) {
          members.push_back(tensor);
          group.indices |= toSet(tensors[tensor]);
        }
      }
      group.indices &= getNeeded(members);
      // The last member stays on the right, so each split is seen once.
      unsigned rest = mask ^ bit_floor(mask);
      for (unsigned left = rest; left != 0; left = (left - 1) & rest) {
        const Group &lhs = groups[left], &rhs = groups[mask ^ left];
        double cost = lhs.cost + rhs.cost + count(lhs.indices | rhs.indices);
        if (group.left == 0 || cost < group.cost)
          std::tie(group.cost, group.left) = std::pair(cost, left);
      }
    }
    contractGroup(groups.size() - 1, groups, leaves);
  }

  size_t contractGroup(unsigned mask, ArrayRef<Group> groups,
                       ArrayRef<size_t> leaves) {
    unsigned left = groups[mask].left;
    if (left == 0)
      return leaves[countr_zero(mask)];
    size_t lhs = contractGroup(left, groups, leaves);
    size_t rhs = contractGroup(mask ^ left, groups, leaves);
    return contract(lhs, rhs);
  }

  const Equation &equation;
  Subscripts used;
  SmallVector<Subscripts> tensors;
  SmallVector<size_t, 2> live; // the tensors that no step has taken yet
  SmallVector<ContractionStep> steps;
};

} // namespace

IndexSet toSet(const Subscripts &subscripts) {
  IndexSet set;
  for (Index index : subscripts)
    if (index != kBroadcast)
      set.set(index);
  return set;
}

double countPoints(const Equation &equation, const IndexSet &set) {
  double points = 1;
  for (Index index = 0; index < kIndexCount; ++index)
    if (set[index])
      points *= equation.sizes[index].value_or(kUnknownSize);
  return points;
}

SmallVector<ContractionStep> orderContractions(const Equation &equation) {
  return Planner(equation).plan();
}

} // namespace einloom
