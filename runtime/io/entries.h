// The body of a file, which is alike in both formats: a line for each entry,
// with its indices from 1 and then its value. All threads share the work.
#ifndef EINLOOM_RUNTIME_IO_ENTRIES_H
#define EINLOOM_RUNTIME_IO_ENTRIES_H

#include "runtime/io/numbers.h"
#include "runtime/io/table.h"
#include "runtime/io/text.h"

namespace einloom::runtime::io {

// Stands for a count that the file does not state.
inline constexpr int64_t kUnstated = -1;

// Reads the `early` lines and then the rest of `text`, which must hold
// `promised` entries within `shape`. Memory follows what it finds, never the
// promise.
Table readEntries(Text &text, std::span<const Line> early,
                  std::vector<int64_t> shape, int64_t promised,
                  const Numbers &numbers);

// `indices` has a row for each entry.
void writeEntries(OutputFile &file, const DLTensor &indices,
                  const std::byte *values, const Numbers &numbers);

} // namespace einloom::runtime::io

#endif
