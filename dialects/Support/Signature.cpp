#include "dialects/Support/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::loom {

void describeResult(PublishOp op, StringRef field, Attribute value) {
  auto entry = op->getParentOfType<func::FuncOp>();
  SmallVector<Attribute> results(
      entry->getAttrOfType<ArrayAttr>(attr::kResults).getValue());
  NamedAttrList fields(cast<DictionaryAttr>(results[op.getPosition()]));
  fields.set(field, value);
  results[op.getPosition()] = fields.getDictionary(op.getContext());
  entry->setAttr(attr::kResults, ArrayAttr::get(op.getContext(), results));
}

} // namespace mlir::loom
