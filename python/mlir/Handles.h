// What Python holds of MLIR's objects. A handle never dangles, because it
// shares the ownership of the memory that it points to.
//
// The classes of `einloom.ir` wrap these handles, and check that those which
// meet in one call have one context.
#ifndef EINLOOM_PYTHON_MLIR_HANDLES_H
#define EINLOOM_PYTHON_MLIR_HANDLES_H

#include "mlir/IR/Builders.h"

#include <memory>

namespace einloom::python {

/// How deep regions, attributes and types may nest. Printing, verifying and
/// freeing them recurse, and must fit a thread's stack of 512 KiB.
inline constexpr unsigned kMaxNesting = 64;

/// Shares the data of a resource, which the context alone would keep for ever.
using Blob = std::shared_ptr<void>;

class Context : public std::enable_shared_from_this<Context> {
public:
  Context();

  /// Adds the resources that `attribute` mentions to `held`.
  void holdBlobs(mlir::Attribute attribute, std::vector<Blob> &held);

  /// Throws if `attribute` nests too deep.
  void checkNesting(mlir::Attribute attribute);

  mlir::MLIRContext mlir{mlir::MLIRContext::Threading::DISABLED};

private:
  template <class T>
  unsigned getHeight(T node, unsigned depth);

  llvm::DenseMap<void *, std::weak_ptr<void>> blobs;
  llvm::DenseMap<const void *, unsigned> heights;
};

struct Type {
  Type(Context &context, mlir::Type type);

  std::shared_ptr<Context> context;
  mlir::Type type;
};

/// Also stands for a location or an affine map.
struct Attribute {
  Attribute(Context &context, mlir::Attribute attribute);

  std::shared_ptr<Context> context;
  mlir::Attribute attribute;
  std::vector<Blob> blobs;
};

/// Owns ops that may refer to each other: at most one module, the ops that are
/// not inserted anywhere, and the erased ones. They are all freed together.
class Arena {
public:
  using Ref = std::shared_ptr<Arena>;

  explicit Arena(Context &context) : context(context.shared_from_this()) {}
  Arena(const Arena &) = delete;
  Arena &operator=(const Arena &) = delete;
  ~Arena();

  /// The arena that has the ops of `arena` now.
  static Ref find(Ref arena);
  /// Joins arenas, before their ops are linked. Throws for two modules.
  static Ref merge(llvm::ArrayRef<Ref> arenas);

  void adoptModule(mlir::Operation *op);
  void holdBlobs(const Attribute &attribute);
  /// Throws if `op` or an op around it was erased.
  void checkAlive(mlir::Operation *op) const;
  void erase(mlir::Operation *op);
  /// Moves `op` to `b`'s insertion point.
  void insert(mlir::Operation *op, mlir::OpBuilder &b);

  const std::shared_ptr<Context> context;
  llvm::DenseSet<mlir::Operation *> roots;

private:
  Ref mergedInto;
  size_t weight = 1; // the lighter arena is merged, so that chains stay short
  mlir::Operation *module = nullptr;
  llvm::DenseSet<mlir::Operation *> erased;
  std::vector<Blob> blobs;
};

inline mlir::Operation *getHolder(mlir::Operation *op) { return op; }
inline mlir::Operation *getHolder(mlir::Block *block) {
  return block->getParentOp();
}
inline mlir::Operation *getHolder(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  return op ? op : getHolder(value.getParentBlock());
}

template <class T>
struct InArena {
  T get() const {
    Arena::find(arena)->checkAlive(getHolder(unchecked));
    return unchecked;
  }

  Arena::Ref arena;
  T unchecked;
};
using Operation = InArena<mlir::Operation *>;
using Block = InArena<mlir::Block *>;
using Value = InArena<mlir::Value>;

/// Before an op of the block, or else at its end.
using InsertionPoint = std::pair<Block, std::optional<Operation>>;

mlir::OpBuilder getBuilder(const InsertionPoint &point);

} // namespace einloom::python

#endif
