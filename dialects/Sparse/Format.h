// The formats of runtime/abi/sparse.h, and how upstream's encodings spell them.
#ifndef EINLOOM_DIALECTS_SPARSE_FORMAT_H
#define EINLOOM_DIALECTS_SPARSE_FORMAT_H

#include "dialects/Support/Upstream.h"
#include "runtime/abi/sparse.h"

namespace mlir::loom {

inline bool isSparse(Type type) {
  return static_cast<bool>(sparse_tensor::getSparseTensorEncoding(type));
}

/// Whether a constant has a sparse type, or is only ever converted to one.
inline bool staysSparse(arith::ConstantOp op) {
  return isSparse(op.getType()) ||
         llvm::all_of(op->getUsers(), [](Operation *user) {
           return isa<sparse_tensor::ConvertOp>(user) &&
                  isSparse(user->getResult(0).getType());
         });
}

struct Format {
  int64_t indexBits = 0;
  SmallVector<LoomLevel> levels;

  /// Nothing if `type` has an encoding that no format matches.
  static std::optional<Format> of(Type type);
  /// A level for each dimension in turn, all compressed but the first `dense`.
  static Format plain(int64_t indexBits, size_t rank, size_t dense);

  /// As they lie in memory.
  SmallVector<int64_t> words() const;
  bool operator==(const Format &other) const {
    return words() == other.words();
  }

  /// The level that has `dimension`, or its blocks.
  size_t levelOf(int64_t dimension) const;
  /// Whether each level is dense or compressed, and has a whole dimension.
  bool isPlain() const;
};

inline bool hasPositions(const LoomLevel &level) {
  return level.kind == LOOM_LEVEL_COMPRESSED ||
         level.kind == LOOM_LEVEL_REPEATING;
}

} // namespace mlir::loom

#endif
