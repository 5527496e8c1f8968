#include "runtime/module/reader.h"

#include "runtime/support/error.h"
#include "runtime/support/hash.h"

#include <algorithm>
#include <utility>

namespace einloom::runtime {
namespace {

// A later target is faster. One that this version does not know is the end.
const abi::TargetName *targetOf(Cpu needs) {
  return std::ranges::find_if(abi::kTargets, [&](const abi::TargetName &known) {
    return known.machine == needs.machine && known.features == needs.features;
  });
}

} // namespace

std::string_view ModuleFile::Variant::target() const {
  const abi::TargetName *known = targetOf(needs);
  return known == abi::kTargets.end() ? "an unknown target" : known->name;
}

template <typename... Parts>
void ModuleFile::refuse(const Parts &...parts) const {
  fail(EINLOOM_ERROR_VALUE, name, ' ', parts...);
}

ModuleFile::ModuleFile(std::string_view file, std::string_view name,
                       Verify verify)
    : file(file), name(name) {
  abi::FileHeader header = readHeader();
  version = header.formatVersion;
  uint64_t end = 0;
  for (size_t i = 0; i < header.variantCount; ++i) {
    abi::Variant variant{};
    file.copy(reinterpret_cast<char *>(&variant), sizeof(variant),
              sizeof(header) + i * sizeof(variant));
    // Otherwise a small file could have its bytes summed any number of times.
    if (variant.code.offset <
        std::exchange(end, variant.code.offset + variant.code.size))
      refuse("is damaged: the code of two targets overlaps");
    variants.push_back(
        {{variant.machine, variant.features}, section(variant.code, "code")});
  }
  description = section(header.description, "description");
  if (header.constants.size == 0)
    return;
  if (header.constants.offset % abi::kConstantsAlignment != 0)
    refuse("is damaged: its constants are not aligned");
  constants = section(header.constants, "constants",
                      verify == Verify::CodeAndConstants);
}

abi::FileHeader ModuleFile::readHeader() const {
  abi::FileHeader header{};
  file.copy(reinterpret_cast<char *>(&header), sizeof(header));
  if (header.magic != abi::kMagic)
    refuse("is not an Einloom module");
  if (header.formatVersion > abi::kFormatVersion)
    refuse("has format version ", header.formatVersion,
           ", but the newest that this release of Einloom reads is ",
           abi::kFormatVersion);
  if (file.size() < sizeof(header))
    refuse("is damaged: it is truncated within its header");
  if (header.formatVersion == 0)
    refuse("is damaged: its format version is 0");
  if (header.fileSize != file.size())
    refuse("is ", file.size() < header.fileSize ? "truncated or " : "",
           "damaged: it has ", file.size(), " bytes, expected ",
           header.fileSize);
  constexpr size_t kChecked = offsetof(abi::FileHeader, fileSize);
  uint64_t end = sizeof(header) + header.variantCount * sizeof(abi::Variant);
  section({kChecked, end - kChecked, header.checksum}, "header");
  return header;
}

std::string_view ModuleFile::section(abi::Section where, const char *what,
                                     bool verify) const {
  if (where.offset > file.size() || where.size > file.size() - where.offset)
    refuse("is damaged: it ends before the end of its ", what);
  std::string_view bytes = file.substr(where.offset, where.size);
  if (verify && checksum(bytes) != where.checksum)
    refuse("is damaged: the checksum of its ", what, " is wrong");
  return bytes;
}

const ModuleFile::Variant *ModuleFile::findVariant(Cpu cpu) const {
  const Variant *best = nullptr;
  for (const Variant &variant : variants)
    if (cpu.runs(variant.needs.machine, variant.needs.features) &&
        (!best || targetOf(variant.needs) > targetOf(best->needs)))
      best = &variant;
  return best;
}

const ModuleFile::Variant &ModuleFile::variantFor(Cpu cpu) const {
  if (const Variant *best = findVariant(cpu))
    return *best;
  std::string offered;
  for (const Variant &variant : variants)
    offered.append(offered.empty() ? "" : ", ").append(variant.target());
  refuse("has code for ", offered.empty() ? "no target" : offered,
         ", but this CPU is ", cpu.bestTarget().name);
}

} // namespace einloom::runtime
