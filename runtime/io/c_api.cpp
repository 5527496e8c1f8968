// The functions of einloom/io.h. The name of a file says what its format is.
#include "einloom/io.h"

#include "runtime/executor/float_mode.h"
#include "runtime/io/formats.h"
#include "runtime/support/boundary.h"
#include "runtime/tensor/describe.h"

using namespace einloom;
using namespace einloom::runtime;
using namespace einloom::runtime::io;

namespace {

struct FileKind {
  explicit FileKind(const char *path) {
    std::string name = lowerCase(path);
    isCompressed = name.ends_with(".gz");
    if (isCompressed)
      name.resize(name.rfind('.'));
    isMatrixMarket = name.ends_with(".mtx");
    if (!isMatrixMarket && !name.ends_with(".tns"))
      fail(EINLOOM_ERROR_VALUE, path,
           ": expected a name that ends in .mtx, .tns, .mtx.gz or .tns.gz");
  }

  bool isMatrixMarket, isCompressed;
};

const abi::ElementType &elementType(DLDataType dtype) {
  const abi::ElementType *type = abi::findElementType(dtype.code, dtype.bits);
  if (!type || dtype.lanes != 1)
    fail(EINLOOM_ERROR_TYPE, "a sparse tensor cannot have the type ",
         describe(dtype));
  return *type;
}

void check(EinloomStatus status, const char *path) {
  if (status != EINLOOM_OK)
    fail(status, path, ": ", einloom_last_error());
}

struct DeleteTensor {
  void operator()(DLManagedTensorVersioned *tensor) const {
    tensor->deleter(tensor);
  }
};
using Tensor = std::unique_ptr<DLManagedTensorVersioned, DeleteTensor>;

// Checks the values, and returns a contiguous copy of them if they need one.
Tensor contiguous(const EinloomPattern *pattern, const EinloomFormat &format,
                  const DLTensor *values, const char *path) {
  EinloomSparseOptions options{};
  options.flags = EINLOOM_SPARSE_BORROW_INDICES | EINLOOM_SPARSE_BORROW_VALUES;
  EinloomSparse same;
  check(einloom_sparse_convert(pattern, values, &format, &options, &same),
        path);
  einloom_pattern_release(same.pattern);
  return Tensor(same.values);
}

Tensor indicesOf(const EinloomPattern *pattern, const char *path) {
  DLManagedTensorVersioned *indices = nullptr;
  check(einloom_pattern_to_coo(pattern, &indices), path);
  return Tensor(indices);
}

} // namespace

EinloomStatus einloom_sparse_read(const char *path, const EinloomFormat *format,
                                  const DLDataType *dtype,
                                  EinloomSparse *sparse) {
  return guard([&] {
    *required(sparse, "sparse") = {};
    const abi::ElementType *type = dtype ? &elementType(*dtype) : nullptr;
    StandardFloatMode mode;
    Text text(required(path, "path"));
    Table table = FileKind(path).isMatrixMarket ? readMatrixMarket(text, type)
                                                : readFrostt(text, type);
    EinloomFormat coo = {"coo", 0, 0, nullptr};
    check(table.toSparse(format ? *format : coo, sparse), path);
  });
}

EinloomStatus einloom_sparse_write(const char *path,
                                   const EinloomPattern *pattern,
                                   const DLTensor *values) {
  return guard([&] {
    FileKind kind(required(path, "path"));
    const EinloomPatternParts *parts =
        einloom_pattern_parts(required(pattern, "pattern"));
    if (!parts)
      throw std::bad_alloc();
    Tensor copy =
        contiguous(pattern, parts->format, required(values, "values"), path);
    const DLTensor &elements = copy ? copy->dl_tensor : *values;
    const abi::ElementType &type = elementType(elements.dtype);
    std::span<const int64_t> shape(parts->shape, parts->rank);
    int64_t entries = einloom_pattern_entry_count(pattern);
    std::string header = kind.isMatrixMarket
                             ? matrixMarketHeader(shape, entries, type)
                             : frosttHeader(shape, entries);

    StandardFloatMode mode;
    OutputFile file(path, kind.isCompressed);
    file.write(header);
    writeEntries(
        file, indicesOf(pattern, path)->dl_tensor,
        static_cast<const std::byte *>(elements.data) + elements.byte_offset,
        Numbers(type, kind.isMatrixMarket ? Notation::Pair : Notation::Mixed));
    file.commit();
  });
}
