// Finds results that are an argument with slices replaced, such as a key-value
// cache. If the caller names that argument as the result, only the slices are
// written: after every check, and as late as their readers allow, so that
// nothing needs the old values any more.
//
//   loom.publish 0, insert_slice(%new into %argument)
//   =>
//   loom.publish 0, insert_slice(%new into loom.update 0, %argument)

#include "dialects/Support/Failures.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_PLACEUPDATESPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Casts, insertions and loops of those, each applied to the result of the last.
struct Chain {
  explicit Chain(Value result);
  bool runsInPlace() const;

  Value origin;
  // The operands through which the array enters each step, the last one first.
  SmallVector<OpOperand *> steps;
};

struct Update {
  PublishOp publish;
  ArgumentOp argument;
  Chain chain;
};

OpOperand *stepOf(Value result) {
  Operation *op = result.getDefiningOp();
  if (isa_and_nonnull<tensor::CastOp>(op))
    return &op->getOpOperand(0);
  if (isa_and_nonnull<tensor::InsertSliceOp, tensor::InsertOp>(op))
    return &op->getOpOperand(1);
  auto loop = dyn_cast_or_null<scf::ForOp>(op);
  if (!loop || loop.getNumResults() != 1)
    return nullptr;
  Chain body(loop.getYieldedValues()[0]);
  bool updates = body.origin == loop.getRegionIterArg(0) && body.runsInPlace();
  return updates ? &loop.getInitArgsMutable()[0] : nullptr;
}

Chain::Chain(Value result) : origin(result) {
  while (OpOperand *step = stepOf(origin)) {
    steps.push_back(step);
    origin = step->get();
  }
}

// Whether `step` is the last use of `array` and of all that may be a view of
// it.
bool isLastUse(OpOperand *step, Value array) {
  Operation *writer = step->getOwner();
  SetVector<Value> views;
  views.insert(array);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < views.size(); ++i)
    for (OpOperand &use : views[i].getUses()) {
      if (&use == step)
        continue;
      Operation *user =
          writer->getBlock()->findAncestorOpInBlock(*use.getOwner());
      if (!user || !user->isBeforeInBlock(writer))
        return false;
      if (!isa<KernelOp, bufferization::AllocTensorOp>(user))
        for (Value result : user->getResults())
          if (isa<TensorType>(result.getType()))
            views.insert(result);
    }
  return true;
}

bool Chain::runsInPlace() const {
  return llvm::all_of(
      steps, [](OpOperand *step) { return isLastUse(step, step->get()); });
}

// Copies an inserted slice that may be a view of an argument being updated.
void isolateSource(tensor::InsertSliceOp insert, ArrayRef<Update> updates) {
  Value source = insert.getSource(), root = source;
  while (isa_and_nonnull<tensor::CastOp, tensor::ExtractSliceOp,
                         tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
      root.getDefiningOp()))
    root = root.getDefiningOp()->getOperand(0);
  Operation *origin = root.getDefiningOp();
  if (isa_and_nonnull<KernelOp, ArgumentOp, ConstantOp, arith::ConstantOp>(
          origin) &&
      llvm::none_of(updates, [&](const Update &update) {
        return update.argument == origin;
      }))
    return;
  Emitter e(insert);
  insert.getSourceMutable().set(bufferization::AllocTensorOp::create(
      e, insert.getSourceType(), ValueRange(), source));
}

void moveToFirstUser(Operation *op) {
  Operation *first = op->getBlock()->getTerminator();
  for (Operation *user : op->getUsers())
    if (user = op->getBlock()->findAncestorOpInBlock(*user);
        user->isBeforeInBlock(first))
      first = user;
  op->moveBefore(first);
}

void schedule(Block &body, ArrayRef<Update> updates) {
  DenseSet<Operation *> steps;
  for (const Update &update : updates) {
    update.publish->moveBefore(body.getTerminator());
    for (OpOperand *step : update.chain.steps)
      steps.insert(step->getOwner());
  }
  SmallVector<Operation *> writes;
  for (Operation &op : body)
    if (steps.contains(&op))
      writes.push_back(&op);
  for (Operation *op : writes) {
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      isolateSource(insert, updates);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      splitChecks(loop);
  }
  failFirst(body, writes);
  llvm::for_each(llvm::reverse(writes), moveToFirstUser);
}

void place(func::FuncOp entry, Update &update) {
  OpOperand *first = update.chain.steps.back();
  Emitter e(first->getOwner());
  first->set(UpdateOp::create(e, update.argument.getType(),
                              update.publish.getPosition(), update.argument));
  // While it is still to be read, nothing else takes the result's memory.
  update.publish->moveBefore(entry.front().getTerminator());
  describeResult(update.publish, attr::kUpdates,
                 update.argument.getPositionAttr());
}

struct PlaceUpdatesPass : impl::PlaceUpdatesPassBase<PlaceUpdatesPass> {
  void runOnOperation() override {
    for (auto entry : getOperation().getOps<func::FuncOp>()) {
      SmallVector<Update> updates;
      for (auto publish : entry.getOps<PublishOp>()) {
        Chain chain(publish.getValue());
        auto argument = chain.origin.getDefiningOp<ArgumentOp>();
        if (argument && !llvm::all_of(chain.steps, [](OpOperand *step) {
              return isa<tensor::CastOp>(step->getOwner());
            }))
          updates.push_back({publish, argument, chain});
      }
      if (updates.empty())
        continue;
      schedule(entry.front(), updates);
      // Of results that share their first step, only one can have the memory.
      for (Update &update : updates)
        if (update.chain.steps.back()->get() == update.argument &&
            update.chain.runsInPlace())
          place(entry, update);
    }
  }
};

} // namespace
} // namespace mlir::loom
