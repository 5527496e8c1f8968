// The lifetimes of contexts, resources and ops.

#include "python/mlir/Handles.h"

#include "dialects/Builders/Contractions.h"
#include "dialects/Loom/Loom.h"

#include "mlir-c/Dialect/ControlFlow.h"
#include "mlir-c/Dialect/Func.h"
#include "mlir-c/Dialect/SCF.h"
#include "mlir-c/Dialect/SparseTensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"

#include <stdexcept>

namespace einloom::python {

[[noreturn]] static void refuseNesting(const std::string &what) {
  throw std::invalid_argument(what + " may nest at most " +
                              std::to_string(kMaxNesting) + " deep");
}

Context::Context() {
  mlir.printOpOnDiagnostic(false);
  loadBuilderDialects(mlir);
  mlir.loadDialect<mlir::loom::LoomDialect>();
  // The C API's headers save compiling the classes of all these ops.
  for (MlirDialectHandle dialect :
       {mlirGetDialectHandle__cf__(), mlirGetDialectHandle__func__(),
        mlirGetDialectHandle__scf__(), mlirGetDialectHandle__sparse_tensor__()})
    mlirDialectHandleLoadDialect(dialect, {&mlir});
}

void Context::holdBlobs(mlir::Attribute attribute, std::vector<Blob> &held) {
  using Entry = mlir::DialectResourceBlobManager::BlobEntry;
  attribute.walk([&](mlir::DenseResourceElementsAttr resource) {
    Entry *entry = resource.getRawHandle().getResource();
    Blob blob = blobs[entry].lock();
    if (!blob) {
      blob = Blob(entry, [context = shared_from_this()](Entry *dead) mutable {
        dead->setBlob(mlir::UnmanagedAsmResourceBlob::allocateWithAlign({}, 1));
        // The weak pointer in the context keeps this deleter.
        context.reset();
      });
      blobs[entry] = blob;
    }
    held.push_back(std::move(blob));
  });
}

template <class T>
unsigned Context::getHeight(T node, unsigned depth) {
  unsigned height = heights.lookup(node.getAsOpaquePointer());
  if (depth + std::max(height, 1U) > kMaxNesting)
    refuseNesting("attributes and types");
  if (height > 0)
    return height;
  auto visit = [&](auto part) {
    height = std::max(height, getHeight(part, depth + 1));
  };
  node.walkImmediateSubElements(visit, visit);
  return heights[node.getAsOpaquePointer()] = height + 1;
}

void Context::checkNesting(mlir::Attribute attribute) {
  getHeight(attribute, 0);
}

Type::Type(Context &context, mlir::Type type)
    : context(context.shared_from_this()), type(type) {
  context.checkNesting(mlir::TypeAttr::get(type));
}

Attribute::Attribute(Context &context, mlir::Attribute attribute)
    : context(context.shared_from_this()), attribute(attribute) {
  context.checkNesting(attribute);
  context.holdBlobs(attribute, blobs);
}

Arena::~Arena() {
  for (mlir::Operation *root : roots)
    root->dropAllReferences();
  for (mlir::Operation *root : roots)
    root->destroy();
}

Arena::Ref Arena::find(Ref arena) {
  while (arena->mergedInto)
    arena = arena->mergedInto;
  return arena;
}

Arena::Ref Arena::merge(llvm::ArrayRef<Ref> arenas) {
  Ref target = find(arenas.front());
  mlir::Operation *module = nullptr;
  for (const Ref &arena : llvm::map_range(arenas, find)) {
    if (module && arena->module && arena->module != module)
      throw std::invalid_argument(
          "a value, block or op belongs to another module");
    module = arena->module ? arena->module : module;
    target = arena->weight > target->weight ? arena : target;
  }
  for (const Ref &arena : llvm::map_range(arenas, find)) {
    if (arena == target)
      continue;
    target->roots.insert_range(std::exchange(arena->roots, {}));
    target->erased.insert_range(std::exchange(arena->erased, {}));
    llvm::append_range(target->blobs, std::exchange(arena->blobs, {}));
    target->weight += arena->weight;
    arena->mergedInto = target;
  }
  target->module = module;
  return target;
}

static unsigned getDepth(mlir::Operation *op) {
  unsigned depth = 0;
  for (; op; op = op->getParentOp())
    ++depth;
  return depth;
}

/// Checks `op` as if it had `depth` ops around it.
static void checkRegionNesting(mlir::Operation *op, unsigned depth) {
  if (depth > kMaxNesting)
    refuseNesting("regions");
  for (mlir::Region &region : op->getRegions())
    for (mlir::Operation &nested : region.getOps())
      checkRegionNesting(&nested, depth + 1);
}

void Arena::adoptModule(mlir::Operation *op) {
  roots.insert(module = op);
  checkRegionNesting(op, 0);
  op->walk([&](mlir::Operation *nested) {
    holdBlobs({*context, nested->getAttrDictionary()});
  });
}

void Arena::holdBlobs(const Attribute &attribute) {
  llvm::append_range(blobs, attribute.blobs);
}

void Arena::checkAlive(mlir::Operation *op) const {
  while (op->getParentOp())
    op = op->getParentOp();
  if (erased.contains(op))
    throw std::invalid_argument("the op that this belongs to was erased");
}

void Arena::erase(mlir::Operation *op) {
  auto checkUnused = [&](auto &&values) {
    for (mlir::Value value : values)
      for (mlir::Operation *user : value.getUsers())
        if (!op->isAncestor(user))
          throw std::invalid_argument(
              (op->getName().getStringRef() + " cannot be erased while " +
               user->getName().getStringRef() + " uses its value")
                  .str());
  };
  op->walk([&](mlir::Operation *nested) { checkUnused(nested->getResults()); });
  op->walk([&](mlir::Block *block) { checkUnused(block->getArguments()); });
  op->remove();
  op->dropAllReferences();
  roots.insert(op);
  erased.insert(op);
}

void Arena::insert(mlir::Operation *op, mlir::OpBuilder &b) {
  mlir::Operation *parent = b.getBlock()->getParentOp();
  if (op == module || op->isAncestor(parent))
    throw std::invalid_argument("an op cannot be put inside itself, nor a "
                                "module inside an op");
  checkRegionNesting(op, getDepth(parent));
  if (op->getBlock() && b.getInsertionPoint() == op->getIterator())
    return;
  op->remove();
  roots.erase(op);
  b.insert(op);
}

mlir::OpBuilder getBuilder(const InsertionPoint &point) {
  const auto &[block, before] = point;
  if (!before)
    return mlir::OpBuilder::atBlockEnd(block.get());
  if (before->get()->getBlock() != block.get())
    throw std::invalid_argument("the op of the insertion point has moved");
  return mlir::OpBuilder(before->get());
}

} // namespace einloom::python
