#include "dialects/Emit/ModuleFile.h"

#include "runtime/abi/module_file.h"
#include "runtime/abi/targets.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mlir::loom {
namespace {

namespace abi = einloom::abi;

uint64_t checksum(StringRef bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

uint64_t checksum(const ConstantPool &constants) {
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  constants.read([&](StringRef piece) {
    XXH3_64bits_update(&state, piece.data(), piece.size());
  });
  return XXH3_64bits_digest(&state);
}

template <typename Record>
StringRef asBytes(const Record &record) {
  return {reinterpret_cast<const char *>(&record), sizeof(record)};
}

} // namespace

void writeModuleFile(ArrayRef<Variant> variants, std::string description,
                     const ConstantPool &constants, raw_ostream &out) {
  uint64_t end =
      sizeof(abi::FileHeader) + variants.size() * sizeof(abi::Variant);
  auto append = [&](uint64_t size, uint64_t sum) {
    return abi::Section{std::exchange(end, end + size), size, sum};
  };

  std::string table;
  for (const auto &[target, code] : variants) {
    const auto *needs = llvm::find_if(abi::kTargets, [&](const auto &known) {
      return StringRef(known.name) == target->name;
    });
    table += asBytes(abi::Variant{needs->machine,
                                  needs->features,
                                  append(code.size(), checksum(code)),
                                  {}});
  }

  abi::FileHeader header{};
  header.magic = abi::kMagic;
  header.formatVersion = abi::kFormatVersion;
  header.variantCount = variants.size();
  if (constants.size() != 0)
    description.resize(
        llvm::alignTo(end + description.size(), abi::kConstantsAlignment) - end,
        ' ');
  header.description = append(description.size(), checksum(description));
  if (constants.size() != 0)
    header.constants = append(constants.size(), checksum(constants));
  header.fileSize = end;
  header.checksum = checksum(
      asBytes(header).drop_front(offsetof(abi::FileHeader, fileSize)).str() +
      table);

  out << asBytes(header) << table;
  for (const Variant &variant : variants)
    out << variant.sharedObject;
  out << description;
  constants.read([&](StringRef piece) { out << piece; });
}

} // namespace mlir::loom
