#include "runtime/module/reader.h"

#include "runtime/abi/module_file.h"
#include "runtime/support/error.h"
#include "runtime/support/hash.h"

#include <algorithm>
#include <vector>

namespace einloom::runtime {
namespace {

// A later target is faster. One that this version does not know is the end.
const abi::TargetName *targetOf(const abi::Variant &variant) {
  return std::ranges::find_if(abi::kTargets,
                              [&](const abi::TargetName &target) {
                                return target.machine == variant.machine &&
                                       target.features == variant.features;
                              });
}

class Reader {
public:
  Reader(std::string_view file, std::string_view name)
      : file(file), name(name) {}

  std::vector<abi::Variant> variants() const {
    abi::FileHeader header = readHeader();
    constexpr size_t kChecked = offsetof(abi::FileHeader, fileSize);
    uint64_t tableBytes = header.variantCount * sizeof(abi::Variant);
    section({kChecked, sizeof(header) - kChecked + tableBytes, header.checksum},
            "header", true);
    std::vector<abi::Variant> table(header.variantCount);
    file.copy(reinterpret_cast<char *>(table.data()), tableBytes,
              sizeof(header));
    return table;
  }

  const abi::Variant &choose(const std::vector<abi::Variant> &table,
                             Cpu cpu) const {
    const abi::Variant *best = nullptr;
    std::string offered;
    for (const abi::Variant &variant : table) {
      const abi::TargetName *target = targetOf(variant);
      if (cpu.runs(variant.machine, variant.features) &&
          (!best || target > targetOf(*best)))
        best = &variant;
      offered.append(offered.empty() ? "" : ", ")
          .append(target == abi::kTargets.end() ? "an unknown target"
                                                : target->name);
    }
    if (!best)
      refuse("has code for ", offered.empty() ? "no target" : offered,
             ", but this CPU is ", cpu.bestTarget().name);
    return *best;
  }

  std::string_view section(abi::Section where, const char *what,
                           bool verify) const {
    if (where.offset > file.size() || where.size > file.size() - where.offset)
      refuse("is damaged: it ends before the end of its ", what);
    std::string_view bytes = file.substr(where.offset, where.size);
    if (verify && checksum(bytes) != where.checksum)
      refuse("is damaged: the checksum of its ", what, " is wrong");
    return bytes;
  }

  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const {
    fail(EINLOOM_ERROR_VALUE, name, ' ', parts...);
  }

private:
  abi::FileHeader readHeader() const {
    abi::FileHeader header{};
    file.copy(reinterpret_cast<char *>(&header), sizeof(header));
    if (header.magic != abi::kMagic)
      refuse("is not an Einloom module");
    if (file.size() < sizeof(header))
      refuse("is damaged: it ends within its header");
    if (header.formatVersion != abi::kFormatVersion)
      refuse("has format version ", header.formatVersion, ", expected ",
             abi::kFormatVersion);
    if (header.fileSize != file.size())
      refuse("is damaged: it has ", file.size(), " bytes, expected ",
             header.fileSize);
    return header;
  }

  std::string_view file;
  std::string_view name;
};

} // namespace

ModuleParts readModule(std::string_view file, std::string_view name, Cpu cpu,
                       Verify verify) {
  Reader reader(file, name);
  std::vector<abi::Variant> table = reader.variants();
  const abi::Variant &variant = reader.choose(table, cpu);
  ModuleParts parts{reader.section(variant.code, "code", true), {}};
  if (variant.constants.size == 0)
    return parts;
  if (variant.constants.offset % abi::kConstantsAlignment != 0)
    reader.refuse("is damaged: its constants are not aligned");
  parts.constants = reader.section(variant.constants, "constants",
                                   verify == Verify::CodeAndConstants);
  return parts;
}

} // namespace einloom::runtime
