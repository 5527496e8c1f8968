// A function's types, read from its module and put as the C API shows them.
#ifndef EINLOOM_RUNTIME_CALL_SIGNATURE_H
#define EINLOOM_RUNTIME_CALL_SIGNATURE_H

#include "runtime/abi/abi.h"
#include "runtime/sparse/format.h"

#include <forward_list>

namespace einloom::runtime {

// What EinloomType.format points at.
struct SparseType : EinloomFormat {
  SparseType(const LoomFormat &source, const EinloomType &type);
  SparseType(const SparseType &) = delete;
  SparseType &operator=(const SparseType &) = delete;

  static const SparseType &of(const EinloomType &type) {
    return *static_cast<const SparseType *>(type.format);
  }

  Format format;
  EinloomType values;
};

// The type of the tensor that holds the elements.
inline const EinloomType &storageOf(const EinloomType &type) {
  return type.format ? SparseType::of(type).values : type;
}
const EinloomType &storageOf(EinloomType &&) = delete;

class Signature {
public:
  // Refuses types that this runtime lacks.
  explicit Signature(const LoomFunction &code);
  Signature(const Signature &) = delete;
  Signature &operator=(const Signature &) = delete;

  void checkCounts(size_t argumentCount, size_t resultCount) const;

  const LoomFunction &code;
  std::vector<EinloomType> arguments;
  std::vector<EinloomType> results;
  EinloomSignature signature;

private:
  EinloomType typeOf(const LoomOperand &operand);

  std::forward_list<SparseType> sparseTypes;
};

} // namespace einloom::runtime

#endif
