// Remembers which kernel serves which calls.
//
// Calls fall into classes by all that can change the choice of a kernel other
// than the exact sizes and strides. Within a class, a variant serves the calls
// that its compiled signature admits.
#ifndef EINLOOM_PYTHON_CORE_VARIANT_CACHE_H
#define EINLOOM_PYTHON_CORE_VARIANT_CACHE_H

#include "python/core/kernel.h"
#include "python/core/operand.h"

#include <memory_resource>
#include <unordered_map>
#include <vector>

namespace einloom::python {

// A call, as far as the choice of a kernel goes. It never frees what it takes
// from `memory`.
struct Query {
  Query(py::handle key, std::span<const Operand> operands,
        const ElementType *resultType, bool narrow,
        std::pmr::memory_resource *memory);

  py::handle key;
  std::span<const Operand> operands;
  const ElementType *resultType; // null for the default
  bool narrow;                   // default types have 32 bits
  std::string_view callClass;    // with `key`
  size_t hash;
};

struct Variant {
  Kernel kernel;
  py::object owner; // whatever must live as long as the kernel is in use
  // If nonzero, the kernel suits only sizes within this factor of the ones
  // that it was chosen for.
  int64_t tolerance = 0;
};

// The GIL guards it, so comparing keys must not run Python code.
class VariantCache {
public:
  std::shared_ptr<const Variant> find(const Query &query);
  void insert(const Query &query, std::shared_ptr<const Variant> variant);
  void clear();

private:
  struct Entry {
    py::object key;
    std::string callClass;
    std::vector<int64_t> sizes;
    std::shared_ptr<const Variant> variant;
    uint64_t made;
    uint64_t lastUse;

    bool serves(const Query &query) const;
  };

  std::unordered_multimap<size_t, Entry> entries;
  uint64_t clock = 0;
};

} // namespace einloom::python

#endif
