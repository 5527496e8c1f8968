// XXH3, compiled into the runtime so that it needs no library for it.
#ifndef EINLOOM_RUNTIME_SUPPORT_HASH_H
#define EINLOOM_RUNTIME_SUPPORT_HASH_H

#include <cstdint>
#include <string>
#include <string_view>

namespace einloom::runtime {

// The checksum of the module file format.
uint64_t checksum(std::string_view bytes);

// 128 bits as hexadecimal digits: enough to stand for the bytes in a key.
inline constexpr size_t kDigestLength = 32;
std::string digest(std::string_view bytes);

} // namespace einloom::runtime

#endif
