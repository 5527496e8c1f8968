// The reader of module files. Each input is read as it is, and again with its
// size and checksums put right, so that what lies behind them is reached. No
// code is ever loaded.
#include "runtime/module/reader.h"
#include "runtime/support/error.h"
#include "runtime/support/hash.h"
#include "tests/fuzz/parsers/fuzzer.h"

#include <cstring>
#include <optional>

namespace einloom::fuzzing {
namespace {

using runtime::Cpu;
using runtime::ModuleFile;
using runtime::Verify;

constexpr size_t kFirstChecked = offsetof(abi::FileHeader, fileSize);

template <typename Record>
Record recordAt(std::string_view file, size_t offset) {
  Record record;
  std::memcpy(&record, file.data() + offset, sizeof(record));
  return record;
}

size_t variantOffset(size_t index) {
  return sizeof(abi::FileHeader) + index * sizeof(abi::Variant);
}

void seal(std::string &file) {
  auto header = recordAt<abi::FileHeader>(file, 0);
  // Constants start too far out for an input, so zeros fill the gap.
  if (header.constants.size != 0)
    file.resize(file.size() + abi::kConstantsAlignment);
  std::string_view bytes = file;
  auto mend = [&](abi::Section &section) {
    if (section.offset <= bytes.size())
      section.checksum =
          runtime::checksum(bytes.substr(section.offset, section.size));
  };
  for (size_t i = 0;
       i < header.variantCount && variantOffset(i + 1) <= file.size(); ++i) {
    auto variant = recordAt<abi::Variant>(file, variantOffset(i));
    mend(variant.code);
    std::memcpy(&file[variantOffset(i)], &variant, sizeof(variant));
  }
  mend(header.description);
  mend(header.constants);
  header.fileSize = file.size();
  std::memcpy(file.data(), &header, sizeof(header));
  header.checksum = runtime::checksum(bytes.substr(
      kFirstChecked, variantOffset(header.variantCount) - kFirstChecked));
  std::memcpy(file.data(), &header, sizeof(header));
}

std::optional<ModuleFile> readModule(std::string_view file) try {
  return ModuleFile(file, "the file", Verify::CodeAndConstants);
} catch (const runtime::Error &error) {
  REQUIRE(error.status == EINLOOM_ERROR_VALUE && isPrintable(error.what()));
  return std::nullopt;
}

// A CPU gets code if and only if the file has some that it runs.
void checkChoice(std::string_view file, const ModuleFile &parts, Cpu cpu) {
  const ModuleFile::Variant *chosen = parts.findVariant(cpu);
  for (size_t i = 0; i < parts.variants.size(); ++i) {
    auto stored = recordAt<abi::Variant>(file, variantOffset(i));
    bool runs =
        stored.machine == cpu.machine && !(stored.features & ~cpu.features);
    REQUIRE(runs ? chosen != nullptr : chosen != &parts.variants[i]);
  }
}

void checkFile(std::string file) {
  std::optional<ModuleFile> parts = readModule(file);
  if (!parts)
    return;
  auto header = recordAt<abi::FileHeader>(file, 0);
  auto matches = [&](std::string_view part, abi::Section section) {
    return part.data() - file.data() == std::ptrdiff_t(section.offset) &&
           part.size() == section.size &&
           runtime::checksum(part) == section.checksum;
  };
  REQUIRE(matches(parts->description, header.description));
  REQUIRE(header.constants.size == 0 ||
          matches(parts->constants, header.constants));
  REQUIRE(parts->variants.size() == header.variantCount);
  // Otherwise a small file could have the same bytes checked over and over.
  size_t checked = 0;
  for (size_t i = 0; const ModuleFile::Variant &variant : parts->variants) {
    auto stored = recordAt<abi::Variant>(file, variantOffset(i++));
    REQUIRE(matches(variant.code, stored.code));
    REQUIRE(isPrintable(variant.target()));
    checked += variant.code.size();
  }
  REQUIRE(checked <= file.size());
  for (const abi::TargetName &target : abi::kTargets)
    checkChoice(file, *parts, {target.machine, target.features});

  // Any one bit of the tables that changes is noticed.
  file[header.checksum % variantOffset(header.variantCount)] ^= 0x10;
  REQUIRE(!readModule(file));
}

} // namespace

void fuzz(std::string_view input) {
  std::string file(input);
  checkFile(file);
  if (file.size() < sizeof(abi::FileHeader))
    return;
  seal(file);
  checkFile(std::move(file));
}

} // namespace einloom::fuzzing
