// Gathers strided data into the layout of MLIR's elements attributes.

#include "dialects/Builders/Constants.h"

#include "dialects/Builders/Errors.h"

#include "mlir/IR/AsmState.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <cstdlib>
#include <cstring>

using namespace mlir;

namespace einloom {
namespace {

/// That of `malloc`. Bytecode that asks for more can be read only from a buffer
/// that has it.
constexpr size_t kBlobAlignment = alignof(std::max_align_t);

/// Copies the elements of a tensor in row-major order, each into whole bytes.
class Gatherer {
public:
  explicit Gatherer(ConstantSource source)
      : tensor(source.tensor), shape(tensor.shape, tensor.ndim),
        strides(shape.size()),
        elementBytes(llvm::divideCeil(tensor.dtype.bits, 8)),
        holdsNibbles(
            tensor.dtype.bits == 4 &&
            !(source.flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED)) {
    for (size_t axis = shape.size(); axis-- > 0;) {
      strides[axis] = tensor.strides ? tensor.strides[axis] : count;
      // Axes from `runAxis` on are contiguous, and are copied at once.
      if (!holdsNibbles && runAxis == axis + 1 &&
          (strides[axis] == count || shape[axis] == 1)) {
        runAxis = axis;
        runBytes *= shape[axis];
      }
      count *= shape[axis];
    }
  }

  size_t getByteCount() const { return count * elementBytes; }

  void copyTo(char *target) const {
    if (count > 0)
      copy(target, 0, 0);
  }

private:
  void copy(char *&target, size_t axis, int64_t offset) const {
    if (axis < runAxis) {
      for (int64_t i = 0; i < shape[axis]; ++i)
        copy(target, axis + 1, offset + i * strides[axis]);
      return;
    }
    const char *data = static_cast<char *>(tensor.data) + tensor.byte_offset;
    if (holdsNibbles)
      *target =
          static_cast<char>(data[offset >> 1] >> (4 * (offset & 1)) & 0xF);
    else
      std::memcpy(target, data + offset * elementBytes, runBytes);
    target += runBytes;
  }

  const DLTensor &tensor;
  ArrayRef<int64_t> shape;
  SmallVector<int64_t> strides;
  int64_t elementBytes;
  bool holdsNibbles;
  int64_t count = 1;
  size_t runAxis = shape.size();
  int64_t runBytes = elementBytes;
};

} // namespace

static llvm::Expected<AsmResourceBlob> allocate(size_t size) {
  // LLVM's allocator aborts when memory runs out.
  void *data = std::malloc(std::max<size_t>(size, 1));
  if (!data)
    return memoryError("cannot allocate " + Twine(size) +
                       " bytes for a constant");
  return UnmanagedAsmResourceBlob::allocateWithAlign(
      {static_cast<char *>(data), size}, kBlobAlignment,
      [](void *data, size_t, size_t) { std::free(data); },
      /*dataIsMutable=*/true);
}

/// The width of a real element or of each part of a complex one, or 0 if
/// attributes cannot hold `type`.
static unsigned getPartWidth(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    unsigned width = getPartWidth(complex.getElementType());
    return width < 8 ? 0 : width;
  }
  if (type.isIndex())
    return IndexType::kInternalStorageBitWidth;
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
}

/// Clears the bits that pad each part, so that equal values have equal bytes.
static void clearPadding(MutableArrayRef<char> bytes, unsigned width) {
  size_t step = llvm::divideCeil(width, 8);
  if (width % 8 != 0)
    for (size_t last = step - 1; last < bytes.size(); last += step)
      bytes[last] = static_cast<char>(bytes[last] & ((1 << width % 8) - 1));
}

static llvm::Expected<AsmResourceBlob> unpackBits(ArrayRef<char> bits,
                                                  size_t count) {
  llvm::Expected<AsmResourceBlob> blob = allocate(count);
  if (blob)
    for (auto [i, byte] : llvm::enumerate(blob->getMutableData()))
      byte = static_cast<char>(bits[i / 8] >> i % 8 & 1);
  return blob;
}

/// The elements of `type` at whole bytes each, or just one if `maySplat` and
/// the source has the size of one.
static llvm::Expected<AsmResourceBlob>
load(ShapedType type, ConstantSource source, bool maySplat) {
  std::string name;
  llvm::raw_string_ostream(name) << type;
  unsigned width = getPartWidth(type.getElementType());
  if (width == 0 || !type.hasStaticShape())
    return typeError("a constant needs a static shape and numbers, not " +
                     name);
  bool isBool = source.tensor.dtype.code == kDLBool;
  bool isPacked = width == 1 && !isBool;
  size_t elementBytes = llvm::divideCeil(width, 8) *
                        (isa<ComplexType>(type.getElementType()) ? 2 : 1);
  std::optional<int64_t> count = 1;
  for (int64_t size : type.getShape())
    count = count ? llvm::checkedMul(*count, size) : count;
  if (!count || !llvm::checkedMul<int64_t>(*count, 8 * elementBytes))
    return valueError(name + " has too many elements");

  Gatherer gatherer(source);
  size_t size = gatherer.getByteCount();
  size_t expected =
      isPacked ? llvm::divideCeil(*count, 8) : *count * elementBytes;
  auto refuse = [&] {
    return valueError("the data has " + Twine(size) + " bytes, but " + name +
                      " takes " + Twine(expected));
  };
  if (size != expected && !(maySplat && size == elementBytes))
    return refuse();
  llvm::Expected<AsmResourceBlob> blob = allocate(size);
  if (!blob)
    return blob;
  MutableArrayRef<char> bytes = blob->getMutableData();
  gatherer.copyTo(bytes.data());

  if (isPacked && size == expected)
    return unpackBits(bytes, *count);
  // A byte of packed bits is a splat only if they are all the same.
  if (isPacked && bytes[0] != 0 && bytes[0] != '\xFF')
    return refuse();
  if (isBool)
    for (char &byte : bytes)
      byte = static_cast<char>(byte != 0);
  clearPadding(bytes, width);
  return blob;
}

llvm::Expected<DenseElementsAttr> getDenseAttr(ShapedType type,
                                               ConstantSource source) {
  llvm::Expected<AsmResourceBlob> blob = load(type, source, /*maySplat=*/true);
  if (!blob)
    return blob.takeError();
  if (type.getNumElements() == 0)
    return DenseElementsAttr::getFromRawBuffer(type, {});
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(type, blob->getDataAs<bool>());
  return DenseElementsAttr::getFromRawBuffer(type, blob->getData());
}

llvm::Expected<DenseResourceElementsAttr>
getResourceAttr(ShapedType type, ConstantSource source, StringRef name) {
  llvm::Expected<AsmResourceBlob> blob = load(type, source, /*maySplat=*/false);
  if (!blob)
    return blob.takeError();
  return DenseResourceElementsAttr::get(type, name, std::move(*blob));
}

} // namespace einloom
