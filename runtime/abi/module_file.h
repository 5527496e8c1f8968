// The layout of a .loom file, shared by its writer and its loader:
//
//   FileHeader | Variant... | shared objects | padding | constants
//
// Integers are little-endian, and checksums are XXH3's 64 bits with no seed.
#ifndef EINLOOM_RUNTIME_ABI_MODULE_FILE_H
#define EINLOOM_RUNTIME_ABI_MODULE_FILE_H

#include <array>
#include <cstdint>

namespace einloom::abi {

// The line ends and the high bit expose a transfer in text mode.
inline constexpr std::array<char, 8> kMagic = {'\x89', 'L',  'O',  'O',
                                               'M',    '\r', '\n', '\x1a'};
inline constexpr uint32_t kFormatVersion = 1;

// The largest page size of any target, so that constants can be mapped.
inline constexpr uint64_t kConstantsAlignment = 65536;

struct Section {
  uint64_t offset;
  uint64_t size;
  uint64_t checksum;
};

struct FileHeader {
  std::array<char, 8> magic;
  uint32_t formatVersion;
  uint32_t variantCount;
  // Of everything after this field, up to the end of the last Variant.
  uint64_t checksum;
  uint64_t fileSize;
};

// The code for one target. Variants may name the same constants.
struct Variant {
  uint32_t machine;  // a Machine
  uint32_t features; // the CpuFeature bits that the code needs
  Section code;
  Section constants; // all zero if there are none
};

static_assert(sizeof(FileHeader) == 32 && sizeof(Variant) == 56);

} // namespace einloom::abi

#endif
