// The entries of a file, as they are read: a column of indices from 0 for each
// dimension, and a column of values.
#ifndef EINLOOM_RUNTIME_IO_TABLE_H
#define EINLOOM_RUNTIME_IO_TABLE_H

#include "einloom/sparse.h"
#include "runtime/abi/element_types.h"
#include "runtime/memory/block.h"

#include <vector>

namespace einloom::runtime::io {

class Table {
public:
  // No index will exceed those of `shape`.
  Table(std::vector<int64_t> shape, const abi::ElementType &type);

  int64_t rank() const { return std::ssize(shape); }
  int64_t capacity() const { return room; }

  int64_t index(int64_t entry, int64_t dimension) const {
    int64_t place = dimension * room + entry;
    return isWide ? indices<int64_t>()[place] : indices<int32_t>()[place];
  }
  void setIndex(int64_t entry, int64_t dimension, int64_t index) const {
    int64_t place = dimension * room + entry;
    if (isWide)
      indices<int64_t>()[place] = index;
    else
      indices<int32_t>()[place] = static_cast<int32_t>(index);
  }
  std::byte *value(int64_t entry) const {
    return values.data() + entry * type.bytes();
  }

  void reserve(int64_t entries);
  // Copies entries to places of `target`, which may be this table.
  void move(int64_t from, int64_t entries, const Table &target,
            int64_t to) const;

  // Sorts the entries into a format, and adds duplicates.
  EinloomStatus toSparse(const EinloomFormat &format,
                         EinloomSparse *sparse) const;

  std::vector<int64_t> shape;
  const abi::ElementType &type;
  int64_t count = 0;

private:
  template <typename Index>
  Index *indices() const {
    return reinterpret_cast<Index *>(columns.data());
  }
  int indexBytes() const { return isWide ? 8 : 4; }

  bool isWide;
  int64_t room = 0;
  Block columns, values;
};

} // namespace einloom::runtime::io

#endif
