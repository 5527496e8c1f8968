#include "python/core/variant_cache.h"

#include <algorithm>

namespace einloom::python {
namespace {

// A loaded kernel costs a handful of mappings, of which Linux gives a process
// 65,530. An evicted one comes back from the disk cache.
constexpr size_t kCapacity = 512;

char typeCode(const ElementType *type) {
  return static_cast<char>(type ? type - abi::kElementTypes.data() : -1);
}

const EinloomFormat *formatOf(const Operand &operand) {
  const EinloomPattern *pattern = operand.sparse.handle;
  return pattern ? &einloom_pattern_parts(pattern)->format : nullptr;
}

// What `classify` writes.
size_t lengthOf(const Operand &operand) {
  const EinloomFormat *format = formatOf(operand);
  return 3 + operand.view.rank +
         (format ? 2 + format->level_count * sizeof(EinloomLevel) : 0);
}

char *classify(const EinloomFormat &format, char *text) {
  *text++ = static_cast<char>(format.index_bits);
  *text++ = static_cast<char>(format.level_count);
  return std::copy_n(reinterpret_cast<const char *>(format.levels),
                     format.level_count * sizeof(EinloomLevel), text);
}

// Sizes of 0 and 1 stand apart because they broadcast or skip loops, and
// strides of -1, 0 and 1 because they decide what can be vectorised.
char *classify(const Operand &operand, char *text) {
  const View &view = operand.view;
  bool strided = !view.isPacked() && !view.isRowMajor();
  *text++ = typeCode(view.type);
  *text++ = static_cast<char>(view.rank * 3 + (operand.isNumber ? 2 : strided));
  *text++ = static_cast<char>(operand.sparse.handle != nullptr);
  if (const EinloomFormat *format = formatOf(operand))
    text = classify(*format, text);
  for (int32_t d = 0; d < view.rank; ++d) {
    int64_t size = std::min<int64_t>(view.shape[d], 2);
    int64_t stride = strided && size > 1 ? view.strides[d] : 0;
    *text++ = static_cast<char>(size * 4 +
                                (stride >= -1 && stride <= 1 ? stride + 1 : 3));
  }
  return text;
}

} // namespace

Query::Query(py::handle key, std::span<const Operand> operands,
             const ElementType *resultType, bool narrow,
             std::pmr::memory_resource *memory)
    : key(key), operands(operands), resultType(resultType), narrow(narrow) {
  size_t length = 2;
  for (const Operand &operand : operands)
    length += lengthOf(operand);
  auto *text = static_cast<char *>(memory->allocate(length, 1));
  callClass = {text, length};
  *text++ = typeCode(resultType);
  *text++ = static_cast<char>(narrow);
  for (const Operand &operand : operands)
    text = classify(operand, text);
  hash = std::hash<std::string_view>()(callClass) ^ py::hash(key);
}

bool VariantCache::Entry::serves(const Query &query) const {
  if (callClass != query.callClass ||
      !(key.is(query.key) || key.equal(query.key)))
    return false;
  const Kernel &kernel = variant->kernel;
  int64_t tolerance = variant->tolerance;
  const int64_t *chosenFor = sizes.data();
  for (size_t i = 0; i < query.operands.size(); ++i) {
    const Operand &operand = query.operands[i];
    const EinloomType &type = kernel.signature->arguments[i];
    for (int32_t d = 0; d < type.rank; ++d) {
      int64_t size = operand.view.shape[d];
      auto [low, high] = std::minmax(size, *chosenFor++);
      if (type.shape[d] == EINLOOM_DYNAMIC
              ? tolerance != 0 && high / tolerance > low
              : size != type.shape[d])
        return false;
    }
    if (type.strides &&
        !einloom_function_fits_layout(kernel.function, i, &operand.tensor))
      return false;
  }
  return true;
}

std::shared_ptr<const Variant> VariantCache::find(const Query &query) {
  // The oldest is the most specialised, and keeps repeating its bits.
  Entry *found = nullptr;
  for (auto [it, end] = entries.equal_range(query.hash); it != end; ++it)
    if ((!found || it->second.made < found->made) && it->second.serves(query))
      found = &it->second;
  if (!found)
    return nullptr;
  found->lastUse = ++clock;
  return found->variant;
}

// Freeing an entry can run Python code, so it leaves the table first.
void VariantCache::insert(const Query &query,
                          std::shared_ptr<const Variant> variant) {
  std::vector<int64_t> sizes;
  for (const Operand &operand : query.operands)
    std::ranges::copy(operand.view.sizes(), std::back_inserter(sizes));
  ++clock;
  entries.emplace(query.hash,
                  Entry{.key = py::reinterpret_borrow<py::object>(query.key),
                        .callClass = std::string(query.callClass),
                        .sizes = std::move(sizes),
                        .variant = std::move(variant),
                        .made = clock,
                        .lastUse = clock});
  if (entries.size() > kCapacity)
    entries.extract(std::ranges::min_element(
        entries, {}, [](const auto &entry) { return entry.second.lastUse; }));
}

void VariantCache::clear() { std::exchange(entries, {}); }

} // namespace einloom::python
