#include "runtime/jit/source_file.h"

#include "runtime/jit/process.h"
#include "runtime/support/hash.h"

#include <sys/mman.h>

namespace einloom::jit {

SourceFile::SourceFile(const runtime::File &content)
    : file(aboveStandardStreams(content)), size(file.status().st_size) {
  // No more than this is in the process's memory at a time.
  constexpr size_t kWindow = size_t{8} << 20;
  auto mapping = runtime::Mapping::map(file);
  std::string digests;
  for (size_t start = 0; start < size; start += kWindow) {
    std::string_view window = mapping.bytes().substr(start, kWindow);
    digests += runtime::digest(window);
    madvise(const_cast<char *>(window.data()), window.size(), MADV_DONTNEED);
  }
  digest = runtime::digest(digests);
}

} // namespace einloom::jit
