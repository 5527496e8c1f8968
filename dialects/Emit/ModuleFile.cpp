// Writes the file that runtime/abi/module_file.h lays out.

#include "dialects/Emit/Emit.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Signature.h"
#include "runtime/abi/module_file.h"
#include "runtime/abi/targets.h"

#include "mlir/IR/DialectResourceBlobManager.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mlir::loom {
namespace {

namespace abi = einloom::abi;
using Sink = function_ref<void(StringRef)>;

StringRef asText(ArrayRef<char> bytes) { return {bytes.data(), bytes.size()}; }

// Passes on the bytes of a constant as generated code reads them.
void serialize(Attribute constant, Sink sink) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
    return sink(asText(resource.getData()));
  auto dense = cast<DenseElementsAttr>(constant);
  if (dense.getElementType().isInteger(1)) {
    auto truths = dense.getValues<bool>();
    return sink(std::string(truths.begin(), truths.end()));
  }
  for (int64_t i = 0; i < (dense.isSplat() ? dense.size() : 1); ++i)
    sink(asText(dense.getRawData()));
}

// Passes on the constants of `module` piece by piece: they may be gigabytes.
uint64_t serializeConstants(ModuleOp module, Sink sink) {
  auto constants = module->getAttrOfType<ArrayAttr>(attr::kConstants);
  if (!constants)
    return 0;
  uint64_t size = 0;
  auto count = [&](StringRef bytes) {
    sink(bytes);
    size += bytes.size();
  };
  for (auto [constant, offset] : llvm::zip(
           constants, module->getAttrOfType<DenseI64ArrayAttr>(attr::kOffsets)
                          .asArrayRef())) {
    count(std::string(offset - size, '\0'));
    serialize(constant, count);
  }
  return size;
}

} // namespace

void writeModuleFile(ModuleOp module, const Target &target, StringRef code,
                     raw_ostream &out) {
  struct {
    abi::FileHeader header;
    abi::Variant variant;
  } head{};
  const auto *needs = llvm::find_if(abi::kTargets, [&](const auto &known) {
    return StringRef(known.name) == target.name;
  });
  head.variant.machine = needs->machine;
  head.variant.features = needs->features;
  head.variant.code = {sizeof(head), code.size(),
                       XXH3_64bits(code.data(), code.size())};
  uint64_t codeEnd = sizeof(head) + code.size();

  XXH3_state_t hash;
  XXH3_64bits_reset(&hash);
  uint64_t size = serializeConstants(module, [&](StringRef bytes) {
    XXH3_64bits_update(&hash, bytes.data(), bytes.size());
  });
  uint64_t start =
      size == 0 ? codeEnd : llvm::alignTo(codeEnd, abi::kConstantsAlignment);
  if (size != 0)
    head.variant.constants = {start, size, XXH3_64bits_digest(&hash)};

  head.header = {abi::kMagic, abi::kFormatVersion, 1, 0, start + size};
  StringRef bytes(reinterpret_cast<const char *>(&head), sizeof(head));
  StringRef checked = bytes.drop_front(offsetof(abi::FileHeader, fileSize));
  head.header.checksum = XXH3_64bits(checked.data(), checked.size());

  out << bytes << code;
  out.write_zeros(start - codeEnd);
  serializeConstants(module, [&](StringRef piece) { out << piece; });
}

} // namespace mlir::loom
