// What a custom call in an XLA program stands for.
//
// The program holds only a key, which is a hash of the kernel's IR and of its
// patterns. Code and patterns always come from this process, so an executable
// from JAX's persistent cache cannot bring stale ones along.
#ifndef EINLOOM_PLUGINS_JAX_BINDING_H
#define EINLOOM_PLUGINS_JAX_BINDING_H

#include "python/core/c_api.h"

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace einloom::xla {

// One buffer.
struct Dense {};

// No buffer: the pattern was known when the program was traced.
struct Fixed {
  const EinloomPattern *pattern;
};

// A buffer for each of a pattern's arrays, as JAX's sparse classes keep them.
struct Indexed {
  std::vector<int64_t> shape;
  std::vector<EinloomLevel> levels;
  int32_t indexBits;
};

using Source = std::variant<Dense, Fixed, Indexed>;

// Python keeps the function and the patterns for as long as this lives.
struct Binding {
  const EinloomApi *api;
  std::string name;
  const EinloomFunction *function; // null if the call only orders a pattern
  std::vector<Source> arguments;
};

// Null if there is none.
std::shared_ptr<const Binding> findBinding(std::string_view key);

// The addresses that JAX registers. The first handler serves the other two.
struct Handlers {
  void *instantiate, *call, *order, *stateId, *stateInfo;
};
Handlers handlers();

} // namespace einloom::xla

#endif
