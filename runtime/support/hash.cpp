#include "runtime/support/hash.h"

#include <cinttypes>
#include <cstdio>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace einloom::runtime {

uint64_t checksum(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string digest(std::string_view bytes) {
  XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  std::string text(kDigestLength, '0');
  std::snprintf(text.data(), text.size() + 1, "%016" PRIx64 "%016" PRIx64,
                hash.high64, hash.low64);
  return text;
}

} // namespace einloom::runtime
