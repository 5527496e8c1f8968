// Computes what depends on constants alone while compiling, so that a module
// maps its weights as its kernels read them, and processes share them.
//
//   @loom.prepare { pack (loom.constant 0) into (loom.constant prepared 0) }
//   @entry { read (loom.constant prepared 0) }
//   =>
//   @entry { read (loom.constant 0) }, and only the packed bytes are stored

#include "dialects/Emit/Constants.h"

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"

#include "mlir/IR/DialectResourceBlobManager.h"

#include <sys/mman.h>

namespace mlir::loom {
namespace {

// A cache line, so that no vector load straddles two needlessly.
constexpr int64_t kAlignment = 64;

// The bytes of a constant as generated code reads them.
Bytes serialize(Attribute constant) {
  // Its address must not be null, which generated code takes for a failure.
  if (cast<ElementsAttr>(constant).empty())
    return llvm::MemoryBuffer::getMemBuffer("");
  auto view = [](ArrayRef<char> bytes) {
    return llvm::MemoryBuffer::getMemBuffer({bytes.data(), bytes.size()}, "",
                                            /*RequiresNullTerminator=*/false);
  };
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
    return view(resource.getData());
  auto dense = cast<DenseElementsAttr>(constant);
  std::string bytes;
  if (dense.getElementType().isInteger(1))
    llvm::append_range(bytes, dense.getValues<bool>());
  else if (dense.isSplat())
    for (int64_t i = 0; i < dense.size(); ++i)
      llvm::append_range(bytes, dense.getRawData());
  else
    return view(dense.getRawData());
  return llvm::MemoryBuffer::getMemBufferCopy(bytes);
}

// Zeros, which makes the padding of a packed array the same every time. They
// are untouched pages if the array is large. Null if there is no room.
class Zeros final : public llvm::MemoryBuffer {
public:
  static Bytes make(size_t size) {
    auto *start = static_cast<char *>(std::calloc(size + 1, 1));
    return start ? Bytes(new Zeros(start, size)) : nullptr;
  }
  ~Zeros() override { std::free(const_cast<char *>(getBufferStart())); }
  BufferKind getBufferKind() const override { return MemoryBuffer_Malloc; }

private:
  Zeros(char *start, size_t size) {
    init(start, start + size, /*RequiresNullTerminator=*/false);
    // Faults on small pages would take longer than the packing.
    constexpr size_t kHugePage = size_t{2} << 20;
    size_t skipped = -reinterpret_cast<uintptr_t>(start) % kHugePage;
    if (size >= skipped + kHugePage)
      madvise(start + skipped, size - skipped, MADV_HUGEPAGE);
  }
};

class Placer {
public:
  Placer(ModuleOp module, ConstantPool &pool) : module(module), pool(pool) {
    auto constants =
        cast_if_present<ArrayAttr>(module->removeAttr(attr::kConstants));
    auto offsets =
        cast_if_present<DenseI64ArrayAttr>(module->removeAttr(attr::kOffsets));
    if (constants)
      for (auto [constant, offset] : llvm::zip(constants, offsets.asArrayRef()))
        arrays[{false, offset}].bytes = serialize(constant);
  }

  llvm::Error prepare(func::FuncOp function) {
    OwningOpRef<ModuleOp> alone = ModuleOp::create(module.getLoc());
    function->moveBefore(alone->getBody(), alone->getBody()->end());
    SmallVector<void *> addresses;
    for (ConstantOp op : collect<ConstantOp>(function)) {
      auto type = cast<MemRefType>(op.getType());
      int64_t size = type.getNumElements() * bytesOf(type.getElementType());
      Bytes &bytes = arrayOf(op).bytes;
      if (!bytes)
        bytes = Zeros::make(size);
      if (!bytes)
        return llvm::createStringError(
            std::errc::not_enough_memory,
            "there is no memory for a constant of %ld bytes", size);
      Emitter e(op);
      replace(op, {ResultOp::create(e, type, addresses.size(), ValueRange())});
      addresses.push_back(const_cast<char *>(bytes->getBufferStart()));
    }
    return runOnHost(*alone, addresses, [&] { pool.releaseSource(); });
  }

  void place() {
    for (ConstantOp op : collect<ConstantOp>(module)) {
      Array &array = arrayOf(op);
      if (array.bytes)
        array.offset = pool.add(std::move(array.bytes));
      op.setOffset(array.offset);
      op.setPrepared(false);
    }
  }

private:
  struct Array {
    Bytes bytes; // until it is in the pool
    int64_t offset = 0;
  };

  Array &arrayOf(ConstantOp op) {
    return arrays[{op.getPrepared(), op.getOffset()}];
  }

  ModuleOp module;
  ConstantPool &pool;
  std::map<std::pair<bool, int64_t>, Array> arrays;
};

} // namespace

int64_t ConstantPool::add(Bytes array) {
  // Arrays that differ nearly always do so early, and then none is read whole.
  constexpr size_t kBeginning = 4096;
  StringRef bytes = array->getBuffer();
  SmallVector<size_t, 1> &alike = byBeginning[bytes.take_front(kBeginning)];
  for (size_t other : alike)
    if (entries[other].array->getBuffer() == bytes) {
      releaseSource();
      return entries[other].offset;
    }
  int64_t offset = llvm::alignTo<kAlignment>(end);
  end = offset + std::ssize(bytes);
  alike.push_back(entries.size());
  entries.push_back({offset, std::move(array)});
  return offset;
}

void ConstantPool::read(function_ref<void(StringRef)> sink) const {
  // Small enough that a pass over a mapped source holds little of it.
  constexpr size_t kPiece = size_t{16} << 20;
  int64_t position = 0, released = 0;
  for (const Entry &entry : entries) {
    sink(std::string(entry.offset - position, '\0'));
    position = entry.offset;
    for (StringRef rest = entry.array->getBuffer(); !rest.empty();
         rest = rest.substr(kPiece)) {
      sink(rest.take_front(kPiece));
      position += std::ssize(rest.take_front(kPiece));
      if (std::cmp_greater_equal(position - released, kPiece)) {
        releaseSource();
        released = position;
      }
    }
  }
}

llvm::Error placeConstants(ModuleOp module, ConstantPool &pool) {
  Placer placer(module, pool);
  if (auto function = module.lookupSymbol<func::FuncOp>(attr::kPrepare)) {
    if (llvm::Error error = placer.prepare(function))
      return error;
    // An address that nothing reads any more must not keep its array.
    IRRewriter rewriter(module.getContext());
    (void)runRegionDCE(rewriter, module->getRegions());
  }
  placer.place();
  return llvm::Error::success();
}

} // namespace mlir::loom
