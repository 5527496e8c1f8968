// Makes a function of each parallel loop, for the runtime to call, and turns
// each loom.require into a return. Both wait until every value has an LLVM type
// and control flow is flat, when they are simple.
//
//   loom.parallel { uses %x }  =>  context->parallel_for(@task, {%x}, ...)

#include "dialects/Support/Context.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_OUTLINETASKSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// What the body of `loop` takes from outside. Constants are copied into it.
Values capturesOf(ParallelOp loop) {
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(loop.getRegion(), outside);
  OpBuilder b = OpBuilder::atBlockBegin(&loop.getRegion().front());
  Values captures;
  for (Value value : outside)
    if (matchPattern(value, m_Constant()))
      replaceAllUsesInRegionWith(value,
                                 b.clone(*value.getDefiningOp())->getResult(0),
                                 loop.getRegion());
    else
      captures.push_back(value);
  return captures;
}

void outline(ParallelOp loop, size_t number) {
  Values captures = capturesOf(loop);
  Emitter e(loop->getParentOfType<LLVM::LLVMFuncOp>());
  Type pointer = pointerType(e), status = e.getI32Type(), i64 = e.getI64Type();
  auto closureType = LLVM::LLVMStructType::getLiteral(
      e.getContext(), llvm::to_vector(ValueRange(captures).getTypes()));
  auto field = [&](Value closure, size_t i) -> Value {
    return LLVM::GEPOp::create(
        e, pointer, closureType, closure,
        ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(i)});
  };

  auto task = LLVM::LLVMFuncOp::create(
      e, ("loom.task" + Twine(number)).str(),
      LLVM::LLVMFunctionType::get(status,
                                  {pointer, pointer, i64, i64, pointer}),
      LLVM::Linkage::Internal);
  Region &body = task.getBody();
  body.takeBody(loop.getRegion());
  body.insertArgument(0U, pointer, e.getLoc());
  Value closure = body.insertArgument(1U, pointer, e.getLoc());
  e.setInsertionPointToStart(&body.front());
  for (auto [i, value] : llvm::enumerate(captures))
    replaceAllUsesInRegionWith(
        value, LLVM::LoadOp::create(e, value.getType(), field(closure, i)),
        body);
  for (YieldOp yield : collect<YieldOp>(task)) {
    e.setInsertionPoint(yield);
    LLVM::ReturnOp::create(e, LLVM::ZeroOp::create(e, status));
    yield.erase();
  }

  e.setInsertionPoint(loop);
  closure =
      stackMemory(e, DataLayout().getTypeSize(closureType).getFixedValue());
  for (auto [i, value] : llvm::enumerate(captures))
    LLVM::StoreOp::create(e, value, field(closure, i));
  Value result =
      callBack(e, offsetof(LoomContext, parallel_for), status,
               {LLVM::AddressOfOp::create(e, task), closure, loop.getCount(),
                loop.getCost(), loop.getScratchBytes()});
  RequireOp::create(e, LLVM::ICmpOp::create(e, LLVM::ICmpPredicate::eq, result,
                                            LLVM::ZeroOp::create(e, status)));
  loop.erase();
}

// Entries and tasks fail with a nonzero status, and other functions with zeros,
// of which the last says so.
Block *failureOf(LLVM::LLVMFuncOp function) {
  Emitter e(function);
  Block *block = e.createBlock(&function.getBody(), function.getBody().end());
  Type type = function.getFunctionType().getReturnType();
  LLVM::ReturnOp::create(e, type.isInteger(32)
                                ? Value(LLVM::ConstantOp::create(e, type, 1))
                                : Value(LLVM::ZeroOp::create(e, type)));
  return block;
}

void finish(LLVM::LLVMFuncOp function) {
  for (ContextOp op : collect<ContextOp>(function))
    replace(op, function.getArgument(0));
  Block *failure = failureOf(function);
  // From the last, so that each split moves only the ops up to the next one.
  SmallVector<RequireOp> requirements = collect<RequireOp>(function);
  for (RequireOp op : llvm::reverse(requirements)) {
    Emitter e(op);
    Block *rest = op->getBlock()->splitBlock(op->getNextNode());
    constexpr uint32_t likely = 2000;
    LLVM::CondBrOp::create(e, op.getOk(), rest, ValueRange(), failure,
                           ValueRange(), std::pair(likely, 1U));
    op.erase();
  }
}

struct OutlineTasksPass : impl::OutlineTasksPassBase<OutlineTasksPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (auto [number, loop] : llvm::enumerate(collect<ParallelOp>(module)))
      outline(loop, number);
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (!function.isExternal())
        finish(function);
  }
};

} // namespace
} // namespace mlir::loom
