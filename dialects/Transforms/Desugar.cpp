// Rewrites rare constructs in terms of common ones, before checks are inserted:
// functions as values, scf.parallel, sparse constants, bit casts of complex
// numbers and Winograd transforms.
//
//   func.call_indirect %f(%x)  =>  if %f == 0 { call @g(%x) } else { call
//   @h(%x) }

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace mlir::loom {
#define GEN_PASS_DEF_DESUGARPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// A function as a value is its position among those that are used as one.
using Functions = llvm::MapVector<Attribute, Type>;

Values dispatch(Emitter &e, func::CallIndirectOp call,
                const Functions &functions, size_t first) {
  auto fits = [&](const auto &function) {
    return function.second == call.getCallee().getType();
  };
  const auto *match =
      std::find_if(functions.begin() + first, functions.end(), fits);
  size_t position = match - functions.begin();
  bool isLast = std::none_of(match + 1, functions.end(), fits);
  return e.choose(
      isLast ? e.boolean(true)
             : equal(e(UnrealizedConversionCastOp::create(e, e.getIndexType(),
                                                          call.getCallee())
                           .getResult(0)),
                     position),
      [&]() -> Values {
        return func::CallOp::create(e, cast<SymbolRefAttr>(match->first),
                                    call.getResultTypes(),
                                    call.getCalleeOperands())
            .getResults();
      },
      [&] { return dispatch(e, call, functions, position + 1); });
}

LogicalResult numberFunctions(ModuleOp module) {
  Functions functions;
  for (func::ConstantOp op : collect<func::ConstantOp>(module))
    functions.insert({op.getValueAttr(), op.getType()});
  for (func::CallIndirectOp call : collect<func::CallIndirectOp>(module)) {
    if (!llvm::is_contained(functions.values(), call.getCallee().getType()))
      return emitError(call.getLoc())
             << "no func.constant has the type that is called";
    Emitter e(call);
    replace(call, dispatch(e, call, functions, 0));
  }
  for (func::ConstantOp op : collect<func::ConstantOp>(module))
    replace(op, {Emitter(op).index(functions.find(op.getValueAttr()) -
                                   functions.begin())});

  auto renumber = [](Type type) -> Type {
    return isa<FunctionType>(type) ? IndexType::get(type.getContext()) : type;
  };
  module.walk([&](Block *block) {
    for (Value argument : block->getArguments())
      argument.setType(renumber(argument.getType()));
    for (Operation &op : *block)
      for (Value result : op.getResults())
        result.setType(renumber(result.getType()));
  });
  for (auto function : module.getOps<func::FuncOp>())
    function.setType(FunctionType::get(
        module.getContext(),
        llvm::map_to_vector(function.getArgumentTypes(), renumber),
        llvm::map_to_vector(function.getResultTypes(), renumber)));
  for (auto cast : collect<UnrealizedConversionCastOp>(module))
    replace(cast, cast.getInputs());
  return success();
}

// On tensors a parallel loop has no effect but its reductions, whose order must
// not depend on the threads. Bufferization also understands only scf.for.
void serialize(scf::ParallelOp loop) {
  Emitter e(loop);
  auto reduce = cast<scf::ReduceOp>(loop.getBody()->getTerminator());
  IRMapping mapping;
  auto inlined = [&](Block &block, ValueRange arguments) {
    mapping.map(block.getArguments(), arguments);
    for (Operation &op : block.without_terminator())
      e.clone(op, mapping);
    return llvm::map_to_vector(
        block.getTerminator()->getOperands(),
        [&](Value value) { return mapping.lookupOrDefault(value); });
  };
  scf::LoopNest nest = scf::buildLoopNest(
      e, e.getLoc(), loop.getLowerBound(), loop.getUpperBound(), loop.getStep(),
      loop.getInitVals(),
      [&](OpBuilder &, Location, ValueRange indices, ValueRange sums) {
        scf::ValueVector next;
        for (auto [region, sum, term] :
             llvm::zip(reduce.getReductions(), sums,
                       inlined(*loop.getBody(), indices)))
          next.push_back(inlined(region.front(), {sum, term})[0]);
        return next;
      });
  replace(loop, nest.results);
}

void densify(arith::ConstantOp op) {
  auto sparse = dyn_cast<SparseElementsAttr>(op.getValue());
  if (!sparse)
    return;
  Builder b(op);
  Type element = sparse.getElementType();
  Attribute zero;
  if (auto complexType = dyn_cast<ComplexType>(element))
    zero = b.getArrayAttr(
        SmallVector<Attribute>(2, b.getZeroAttr(complexType.getElementType())));
  else
    zero = b.getZeroAttr(element);
  SmallVector<Attribute> elements(sparse.getNumElements(), zero);
  auto coordinate = sparse.getIndices().value_begin<int64_t>();
  for (Attribute value : sparse.getValues().getValues<Attribute>()) {
    int64_t position = 0;
    for (int64_t size : sparse.getType().getShape())
      position = position * size + *coordinate++;
    elements[position] = value;
  }
  op.setValueAttr(DenseElementsAttr::get(sparse.getType(), elements));
}

// The real part is in the low bits, as it is in memory. Validation has left
// only complex<f32>, since no other type is 128 bits wide.
void expand(complex::BitcastOp op) {
  Emitter e(op);
  Type i32 = e.getI32Type(), i64 = e.getI64Type();
  Value source = op.getOperand();
  if (source.getType() == op.getType())
    return replace(op, source);
  if (isa<ComplexType>(source.getType())) {
    auto bits = [&](Value part) {
      return e.resize(e.bitcast(part, i32), i64, /*isSigned=*/false);
    };
    Expr both = bits(e.fold<complex::ReOp>(source)) |
                (bits(e.fold<complex::ImOp>(source)) << 32);
    return replace(op, {e.bitcast(both, op.getType())});
  }
  auto part = [&](int shift) {
    return e.bitcast(e.resize(e.bitcast(source, i64) >> shift, i32),
                     e.getF32Type());
  };
  replace(op, {e.fold<complex::CreateOp>(op.getType(), part(0), part(32))});
}

struct DesugarPass : impl::DesugarPassBase<DesugarPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(numberFunctions(module)))
      return signalPassFailure();
    llvm::for_each(collect<scf::ParallelOp>(module), serialize);
    llvm::for_each(collect<arith::ConstantOp>(module), densify);
    llvm::for_each(collect<complex::BitcastOp>(module), expand);

    auto isWinograd = llvm::IsaPred<linalg::WinogradFilterTransformOp,
                                    linalg::WinogradInputTransformOp,
                                    linalg::WinogradOutputTransformOp>;
    RewritePatternSet patterns(&getContext());
    linalg::populateDecomposeWinogradOpsPatterns(patterns);
    (void)applyOpPatternsGreedily(
        llvm::filter_to_vector(collect(module), isWinograd),
        std::move(patterns),
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingOps));
    for (Operation *op : llvm::filter_to_vector(collect(module), isWinograd)) {
      emitError(op->getLoc())
          << "'" << op->getName() << "' is not supported for these sizes";
      return signalPassFailure();
    }
  }
};

} // namespace
} // namespace mlir::loom
