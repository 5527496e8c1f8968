#include "runtime/executor/profile.h"

#include <utility>

namespace einloom::runtime {

Profile::Profile() : outer(std::exchange(active, this)) {}

Profile::~Profile() { active = outer; }

template <auto Callback, typename... Arguments>
auto Profile::timed(const char *kernel, Arguments... arguments) noexcept {
  auto start = std::chrono::steady_clock::now();
  auto result = (original.*Callback)(arguments...);
  auto time = std::chrono::steady_clock::now() - start;
  try {
    if (!rowOf.contains(kernel)) {
      Row &added = rows.emplace_back(Row{kernel});
      rowOf[added.kernel] = &added;
    }
    Row &row = *rowOf[kernel];
    ++row.runs;
    row.time += time;
  } catch (const std::bad_alloc &) {
    return result; // No exception may cross generated code.
  }
  return result;
}

// Tasks have a context of their own, so only outermost loops are timed.
void Profile::intercept(LoomContext &context) {
  constexpr const char *kPatterns = "sparse patterns";
  original = context;
  context.parallel_for = [](LoomContext *self, LoomTask task, void *closure,
                            auto... sizes) {
    return active->timed<&LoomContext::parallel_for>(
        static_cast<const LoomClosure *>(closure)->kernel, self, task, closure,
        sizes...);
  };
  context.derive = [](auto... arguments) {
    return active->timed<&LoomContext::derive>(kPatterns, arguments...);
  };
  context.pattern_array = [](auto... arguments) {
    return active->timed<&LoomContext::pattern_array>(kPatterns, arguments...);
  };
}

} // namespace einloom::runtime
