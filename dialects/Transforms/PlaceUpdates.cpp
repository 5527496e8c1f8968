// Finds results that are an argument with slices replaced, such as a key-value
// cache. If the caller names that argument as the result, only the slices are
// written. They are written last, when nothing reads the old values any more.
//
//   loom.publish 0, insert_slice(%new into %argument)
//   =>
//   loom.publish 0, insert_slice(%new into loom.update 0, %argument)

#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_PLACEUPDATESPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

struct Update {
  PublishOp publish;
  ArgumentOp argument;
  // From the last step to the first. Operand 0 of a cast is the array, and
  // operand 1 of an insertion.
  SmallVector<Operation *> steps;
};

OpOperand &arrayOf(Operation *step) {
  return step->getOpOperand(isa<tensor::CastOp>(step) ? 0 : 1);
}

std::optional<Update> matchUpdate(PublishOp publish) {
  Update update{publish, nullptr, {}};
  Value array = publish.getValue();
  while (
      isa_and_nonnull<tensor::InsertSliceOp, tensor::InsertOp, tensor::CastOp>(
          array.getDefiningOp()) &&
      array.hasOneUse()) {
    update.steps.push_back(array.getDefiningOp());
    array = arrayOf(update.steps.back()).get();
  }
  update.argument = array.getDefiningOp<ArgumentOp>();
  if (!update.argument ||
      llvm::all_of(update.steps, llvm::IsaPred<tensor::CastOp>))
    return std::nullopt;
  return update;
}

// Copies an inserted slice that may be a view of an argument being updated.
void isolateSource(Emitter &e, tensor::InsertSliceOp insert,
                   ArrayRef<Update> updates) {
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
  insert.getSourceMutable().set(bufferization::AllocTensorOp::create(
      e, insert.getSourceType(), ValueRange(), source));
}

void record(func::FuncOp entry, Update &update) {
  SmallVector<Attribute> results(
      entry->getAttrOfType<ArrayAttr>(attr::kResults).getValue());
  Attribute &result = results[update.publish.getPosition()];
  NamedAttrList fields(cast<DictionaryAttr>(result));
  fields.set(attr::kUpdates, update.argument.getPositionAttr());
  result = fields.getDictionary(entry.getContext());
  entry->setAttr(attr::kResults, ArrayAttr::get(entry.getContext(), results));
}

struct PlaceUpdatesPass : impl::PlaceUpdatesPassBase<PlaceUpdatesPass> {
  void runOnOperation() override {
    for (auto entry : getOperation().getOps<func::FuncOp>()) {
      SmallVector<Update> updates;
      for (auto publish : entry.getOps<PublishOp>())
        if (std::optional<Update> update = matchUpdate(publish))
          updates.push_back(*update);
      if (updates.empty())
        continue;

      Operation *end = entry.front().getTerminator();
      Emitter e(end);
      for (Update &update : updates) {
        for (Operation *step : update.steps)
          if (auto insert = dyn_cast<tensor::InsertSliceOp>(step))
            isolateSource(e, insert, updates);
        arrayOf(update.steps.back())
            .set(UpdateOp::create(e, update.argument.getType(),
                                  update.publish.getPosition(),
                                  update.argument));
        record(entry, update);
      }
      for (Update &update : updates) {
        for (Operation *step : llvm::reverse(update.steps))
          step->moveBefore(end);
        update.publish->moveBefore(end);
      }
    }
  }
};

} // namespace
} // namespace mlir::loom
