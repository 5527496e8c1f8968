#include "runtime/io/table.h"

#include <algorithm>
#include <cstring>

namespace einloom::runtime::io {

Table::Table(std::vector<int64_t> shape, const abi::ElementType &type)
    : shape(std::move(shape)), type(type),
      isWide(std::ranges::any_of(
          this->shape, [](int64_t size) { return size > INT32_MAX; })) {}

void Table::reserve(int64_t entries) {
  if (entries <= room)
    return;
  Table larger(shape, type);
  larger.isWide = isWide;
  larger.room = entries;
  larger.columns = Block(entries * rank() * indexBytes());
  larger.values = Block(entries * type.bytes());
  move(0, count, larger, 0);
  room = entries;
  columns = std::move(larger.columns);
  values = std::move(larger.values);
}

void Table::move(int64_t from, int64_t entries, const Table &target,
                 int64_t to) const {
  if (entries == 0 || (&target == this && from == to))
    return;
  for (int64_t d = 0; d < rank(); ++d)
    std::memmove(target.columns.data() + (d * target.room + to) * indexBytes(),
                 columns.data() + (d * room + from) * indexBytes(),
                 entries * indexBytes());
  std::memmove(target.value(to), value(from), entries * type.bytes());
}

EinloomStatus Table::toSparse(const EinloomFormat &format,
                              EinloomSparse *sparse) const {
  std::array<int64_t, 2> sizes = {count, rank()}, strides = {1, room};
  auto tensor = [&](const Block &block, int32_t ndim, DLDataType dtype) {
    return DLTensor{block.data(), {kDLCPU, 0},    ndim, dtype,
                    sizes.data(), strides.data(), 0};
  };
  DLTensor coordinates =
      tensor(columns, 2, {kDLInt, static_cast<uint8_t>(8 * indexBytes()), 1});
  DLTensor elements = tensor(values, 1, {type.code, type.bits, 1});
  return einloom_sparse_from_coo(static_cast<int32_t>(rank()), shape.data(),
                                 &coordinates, &elements, &format, nullptr,
                                 sparse);
}

} // namespace einloom::runtime::io
