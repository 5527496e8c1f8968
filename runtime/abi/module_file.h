// The layout of a .loom file, shared by its writer and its loader:
//
//   FileHeader | Variant... | shared objects | description | constants
//
// Integers are little-endian, and checksums are XXH3's 64 bits with no seed.
// Reserved fields are written as zero and not read, so a later release may use
// them for what an earlier one can do without. Any other change to this layout
// or to abi.h takes a new format version.
#ifndef EINLOOM_RUNTIME_ABI_MODULE_FILE_H
#define EINLOOM_RUNTIME_ABI_MODULE_FILE_H

#include <array>
#include <cstdint>

namespace einloom::abi {

// The line ends and the high bit expose a transfer in text mode.
inline constexpr std::array<char, 8> kMagic = {'\x89', 'L',  'O',  'O',
                                               'M',    '\r', '\n', '\x1a'};
inline constexpr uint32_t kFormatVersion = 2;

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
  // The signatures as JSON, for tools that cannot or must not run the code.
  // Spaces at its end align the constants, so no byte lacks a checksum.
  Section description;
  Section constants; // of all variants; all zero if there are none
  std::array<uint64_t, 6> reserved;
};

// The code for one target.
struct Variant {
  uint32_t machine;  // a Machine
  uint32_t features; // the CpuFeature bits that the code needs
  Section code;
  std::array<uint64_t, 4> reserved;
};

} // namespace einloom::abi

#endif
