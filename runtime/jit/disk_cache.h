// A folder of compiled modules that any number of processes share.
//
// It is only ever a shortcut: a folder that cannot be read, written or trusted
// behaves as an empty one. Entries are native code, so a folder or entry is
// trusted only if it is the user's and nobody else may write to it.
#ifndef EINLOOM_RUNTIME_JIT_DISK_CACHE_H
#define EINLOOM_RUNTIME_JIT_DISK_CACHE_H

#include "runtime/support/file.h"

#include <cstdint>

namespace einloom::jit {

inline constexpr const char *kEntrySuffix = ".loom";

class DiskCache {
public:
  DiskCache(std::string path, uint64_t maxBytes)
      : path(std::move(path)), maxBytes(maxBytes) {}

  // `name` is a digest and then kEntrySuffix, and may go on. The caller has to
  // verify the content. Each of these gives no file if it fails.
  runtime::File find(const std::string &name) const;

  // An empty file on the cache's disk, which vanishes unless it is stored.
  runtime::File unnamedFile() const;

  // Replaces the entry in one step, and evicts the least recently used. An
  // unnamedFile() becomes the entry; any other is copied.
  runtime::File store(const std::string &name,
                      const runtime::File &content) const;

private:
  runtime::File openFolder() const;
  void evict(const runtime::File &folder) const;

  std::string path;
  uint64_t maxBytes;
};

} // namespace einloom::jit

#endif
