// Makes a function of each parallel loop, for the runtime to call, and turns
// each loom.require into a return. Both wait until every value has an LLVM type
// and control flow is flat, when they are simple. Loops that differ only in
// what they capture, as those of a model's layers do, share one function.
//
//   loom.parallel { uses %x }  =>  parallel_for(@task, {name, %x}, ...)

#include "dialects/Support/Context.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_OUTLINETASKSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Gives `body` its own constants, in the order of their first use. Equal loops
// then look alike, whichever constants were at hand around them.
void gatherConstants(Region &body) {
  OpBuilder b = OpBuilder::atBlockBegin(&body.front());
  DenseMap<std::pair<Attribute, Type>, Value> copies;
  SmallVector<Operation *> originals;
  for (Operation &op : body.getOps()) {
    if (op.hasTrait<OpTrait::ConstantLike>())
      originals.push_back(&op);
    for (OpOperand &operand : op.getOpOperands())
      if (Attribute value; matchPattern(operand.get(), m_Constant(&value))) {
        Value &copy = copies[{value, operand.get().getType()}];
        if (!copy)
          copy = b.clone(*operand.get().getDefiningOp())->getResult(0);
        operand.set(copy);
      }
  }
  for (Operation *op : originals)
    op->erase();
}

// What the body of `loop` takes from outside.
Values capturesOf(ParallelOp loop) {
  gatherConstants(loop.getRegion());
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(loop.getRegion(), outside);
  return llvm::to_vector(outside);
}

// Where each field of a closure is. The first is that of a LoomClosure.
struct Closure {
  Closure(Emitter &e, ValueRange captures) : e(e) {
    SmallVector<Type> fields{pointerType(e)};
    llvm::append_range(fields, captures.getTypes());
    type = LLVM::LLVMStructType::getLiteral(e.getContext(), fields);
  }

  Value field(Value memory, size_t i) const {
    return LLVM::GEPOp::create(
        e, pointerType(e), type, memory,
        ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(i)});
  }

  Emitter &e;
  Type type;
};

// NameKernels has named the loops that come from kernels.
std::string nameOf(ParallelOp loop) {
  if (auto named = dyn_cast<NameLoc>(loop.getLoc()))
    return named.getName().str();
  return withPosition("plain loops", loop.getLoc());
}

class Outliner {
public:
  explicit Outliner(ModuleOp module) : module(module) {}

  // What perf and gdb show: letters and digits of the user's words.
  std::string newSymbol(const Twine &words) {
    constexpr size_t kMaxLength = 120;
    std::string symbol = "einloom_";
    for (char letter : words.str().substr(0, kMaxLength))
      if (llvm::isAlnum(letter) || letter == '?')
        symbol += letter == '?' ? 'N' : letter;
      else if (symbol.back() != '_')
        symbol += '_';
    // A dot keeps the number apart from any other symbol's words.
    unsigned earlier = uses[symbol]++;
    return earlier == 0 ? symbol : symbol + "." + std::to_string(earlier);
  }

  void outline(ParallelOp loop) {
    Values captures = capturesOf(loop);
    LLVM::LLVMFuncOp task = shared(makeTask(loop, captures), loop);
    Emitter e(loop);
    Closure closure(e, captures);
    Value memory = stackMemory(e, closure.type);
    captures.insert(captures.begin(), labelFor(e, loop));
    for (auto [i, value] : llvm::enumerate(captures))
      LLVM::StoreOp::create(e, value, closure.field(memory, i));
    Type status = e.getI32Type();
    Value result =
        callBack(e, offsetof(LoomContext, parallel_for), status,
                 {LLVM::AddressOfOp::create(e, task), memory, loop.getCount(),
                  loop.getCost(), loop.getScratchBytes()});
    RequireOp::create(e,
                      LLVM::ICmpOp::create(e, LLVM::ICmpPredicate::eq, result,
                                           LLVM::ZeroOp::create(e, status)));
    loop.erase();
  }

private:
  static LLVM::LLVMFuncOp makeTask(ParallelOp loop, ValueRange captures) {
    Emitter e(loop->getParentOfType<LLVM::LLVMFuncOp>());
    Type pointer = pointerType(e), status = e.getI32Type();
    Type i64 = e.getI64Type();
    auto task = LLVM::LLVMFuncOp::create(
        e, "unnamed",
        LLVM::LLVMFunctionType::get(status,
                                    {pointer, pointer, i64, i64, pointer}),
        LLVM::Linkage::Internal);
    Region &body = task.getBody();
    body.takeBody(loop.getRegion());
    body.insertArgument(0U, pointer, e.getLoc());
    Value memory = body.insertArgument(1U, pointer, e.getLoc());
    e.setInsertionPointToStart(&body.front());
    Closure closure(e, captures);
    DenseMap<Value, Value> loaded;
    for (auto [i, value] : llvm::enumerate(captures))
      loaded[value] = LLVM::LoadOp::create(e, value.getType(),
                                           closure.field(memory, i + 1));
    task.walk([&](Operation *op) {
      for (OpOperand &operand : op->getOpOperands())
        if (Value inside = loaded.lookup(operand.get()))
          operand.set(inside);
    });
    for (YieldOp yield : collect<YieldOp>(task)) {
      e.setInsertionPoint(yield);
      LLVM::ReturnOp::create(e, LLVM::ZeroOp::create(e, status));
      yield.erase();
    }
    return task;
  }

  // An earlier task with the same code in place of `task`, or else it, named.
  LLVM::LLVMFuncOp shared(LLVM::LLVMFuncOp task, ParallelOp loop) {
    llvm::hash_code hash(0);
    for (Operation &op : task.getBody().getOps())
      hash = llvm::hash_combine(hash, op.getName(), op.hashProperties());
    for (LLVM::LLVMFuncOp earlier : tasks[hash])
      if (OperationEquivalence::isRegionEquivalentTo(
              &earlier.getBody(), &task.getBody(),
              OperationEquivalence::IgnoreLocations)) {
        task.erase();
        return earlier;
      }
    auto entry =
        loop->getParentOfType<LLVM::LLVMFuncOp>()->getAttrOfType<StringAttr>(
            attr::kEntry);
    task.setSymName(
        newSymbol((entry ? entry.getValue() : "") + " " + nameOf(loop)));
    tasks[hash].push_back(task);
    return task;
  }

  Value labelFor(Emitter &e, ParallelOp loop) {
    if (loop->getParentOfType<ParallelOp>())
      return LLVM::ZeroOp::create(e, pointerType(e));
    std::string name = nameOf(loop) + '\0';
    LLVM::GlobalOp &label = labels[name];
    if (!label) {
      auto top = OpBuilder::atBlockBegin(module.getBody());
      label = LLVM::GlobalOp::create(
          top, loop.getLoc(),
          LLVM::LLVMArrayType::get(e.getI8Type(), name.size()),
          /*isConstant=*/true, LLVM::Linkage::Private,
          "loom.kernel" + std::to_string(labels.size()), e.getStringAttr(name));
    }
    return LLVM::AddressOfOp::create(e, label);
  }

  ModuleOp module;
  llvm::StringMap<unsigned> uses;
  llvm::StringMap<LLVM::GlobalOp> labels;
  DenseMap<llvm::hash_code, SmallVector<LLVM::LLVMFuncOp, 1>> tasks;
};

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

// Streaming stores are not ordered by what tells other threads of a task's end.
void fenceStreams(LLVM::LLVMFuncOp function) {
  if (llvm::none_of(collect<LLVM::StoreOp>(function),
                    [](LLVM::StoreOp op) { return op.getNontemporal(); }))
    return;
  for (LLVM::ReturnOp op : collect<LLVM::ReturnOp>(function)) {
    Emitter e(op);
    LLVM::FenceOp::create(e, LLVM::AtomicOrdering::seq_cst);
  }
}

void finish(LLVM::LLVMFuncOp function) {
  for (ContextOp op : collect<ContextOp>(function))
    replace(op, function.getArgument(0));
  Block *failure = failureOf(function);
  fenceStreams(function);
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
    Outliner outliner(module);
    // No code refers to an entry.
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (auto name = function->getAttrOfType<StringAttr>(attr::kEntry))
        function.setSymName(outliner.newSymbol(name.getValue()));
    for (ParallelOp loop : collect<ParallelOp>(module))
      outliner.outline(loop);
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (!function.isExternal())
        finish(function);
  }
};

} // namespace
} // namespace mlir::loom
