// Gives each public function an entry, which takes its arguments from the
// runtime and hands its results back. Every function gets a name of ours: a
// user's name is data in the module's table, and never a symbol.
//
//   func @f(%x: tensor<?xf32>) -> f32
//   =>
//   func @loom.entry0() attributes {loom.entry = "f", ...} {
//     %x = loom.argument 0[loom.size 0, 0] : tensor<?xf32>
//     loom.publish 0, tensor.from_elements(call @loom.function0(%x))
//   }

#include "dialects/Sparse/Format.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_BINDENTRIESPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// A scalar crosses the boundary as a tensor of rank 0.
RankedTensorType asTensor(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor;
  return RankedTensorType::get({}, type);
}

ArrayAttr describe(Emitter &e, TypeRange types,
                   function_ref<Attribute(unsigned, StringRef)> attribute) {
  SmallVector<Attribute> operands;
  for (auto [i, type] : llvm::enumerate(types)) {
    NamedAttrList fields;
    fields.set(attr::kType, TypeAttr::get(asTensor(type)));
    if (std::optional<Format> format = Format::of(type))
      fields.set(attr::kFormat, e.getDenseI64ArrayAttr(format->words()));
    for (StringRef name : {attr::kDType, attr::kStrides})
      if (Attribute value = attribute(i, name))
        fields.set(name, value);
    operands.push_back(fields.getDictionary(e.getContext()));
  }
  return e.getArrayAttr(operands);
}

void buildEntry(func::FuncOp function, StringAttr name, size_t number) {
  Emitter e(function);
  auto entry = func::FuncOp::create(e, ("loom.entry" + Twine(number)).str(),
                                    e.getFunctionType({}, {}));
  entry->setAttr(attr::kEntry, name);
  entry->setAttr(
      attr::kArguments,
      describe(e, function.getArgumentTypes(), [&](unsigned i, StringRef key) {
        return function.getArgAttr(i, key);
      }));
  entry->setAttr(
      attr::kResults,
      describe(e, function.getResultTypes(), [&](unsigned i, StringRef key) {
        return key == attr::kDType ? function.getResultAttr(i, key)
                                   : Attribute();
      }));

  e.setInsertionPointToStart(entry.addEntryBlock());
  Values arguments;
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes())) {
    RankedTensorType tensor = asTensor(type);
    Values sizes;
    for (int64_t d = 0; d < tensor.getRank(); ++d)
      if (tensor.isDynamicDim(d))
        sizes.push_back(SizeOp::create(e, i, d));
    Value argument = ArgumentOp::create(
        e, tensor, i, sizes,
        function.getArgAttrOfType<DenseI64ArrayAttr>(i, attr::kStrides));
    if (tensor != type)
      argument = tensor::ExtractOp::create(e, argument, ValueRange());
    arguments.push_back(argument);
  }
  for (OpResult result :
       func::CallOp::create(e, function, arguments).getResults()) {
    Value tensor = result;
    if (!isa<TensorType>(tensor.getType()))
      tensor =
          tensor::FromElementsOp::create(e, asTensor(result.getType()), tensor);
    PublishOp::create(e, result.getResultNumber(), tensor);
  }
  func::ReturnOp::create(e);
}

struct BindEntriesPass : impl::BindEntriesPassBase<BindEntriesPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module->setDiscardableAttrs(ArrayRef<NamedAttribute>());
    DenseMap<StringAttr, StringAttr> symbols;
    for (auto [i, function] : llvm::enumerate(collect<func::FuncOp>(module)))
      symbols[function.getSymNameAttr()] =
          StringAttr::get(&getContext(), "loom.function" + Twine(i));
    for (func::CallOp call : collect<func::CallOp>(module))
      call.setCallee(symbols[call.getCalleeAttr().getAttr()]);

    for (auto [i, function] : llvm::enumerate(collect<func::FuncOp>(module))) {
      StringAttr name = function.getSymNameAttr();
      function.setSymNameAttr(symbols[name]);
      if (function.isPublic())
        buildEntry(function, name, i);
      // No attribute of the user's may steer a later pass.
      function.setPrivate();
      function.setNoInline(false);
      function.removeArgAttrsAttr();
      function.removeResAttrsAttr();
      function.walk([](Operation *op) {
        op->setDiscardableAttrs(ArrayRef<NamedAttribute>());
      });
    }
  }
};

} // namespace
} // namespace mlir::loom
