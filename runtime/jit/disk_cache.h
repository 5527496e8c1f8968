// A folder of compiled modules that any number of processes share.
//
// It is only ever a shortcut: a folder that cannot be read, written or trusted
// behaves as an empty one. Entries are native code, so a folder or entry is
// trusted only if it is the user's and nobody else may write to it.
#ifndef EINLOOM_RUNTIME_JIT_DISK_CACHE_H
#define EINLOOM_RUNTIME_JIT_DISK_CACHE_H

#include "runtime/support/file.h"

#include <cstdint>
#include <optional>

namespace einloom::jit {

class DiskCache {
public:
  DiskCache(std::string path, uint64_t maxBytes)
      : path(std::move(path)), maxBytes(maxBytes) {}

  // `key` is a digest. The content is a copy, which the caller has to verify.
  std::optional<runtime::Mapping> find(const std::string &key) const;

  // Replaces the entry in one step, and evicts the least recently used.
  void store(const std::string &key, std::string_view content) const;

private:
  runtime::File openFolder() const;
  void evict(const runtime::File &folder) const;

  std::string path;
  uint64_t maxBytes;
};

} // namespace einloom::jit

#endif
