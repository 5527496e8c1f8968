// Rewrites the loom ops and allocation as uses of the ABI in runtime/abi/abi.h.
// Each function gets the context as its first argument, and each thing that can
// fail is followed by a loom.require.
//
//   memref.alloc  =>  %p = context->allocate(bytes); loom.require %p != null

#include "dialects/Support/Context.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::loom {
#define GEN_PASS_DEF_CALLRUNTIMEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// With frames of a few hundred bytes, this fits the stack of any thread.
constexpr int64_t kMaxCallDepth = 2000;

// An entry has the ABI's signature. Any other function also takes its depth
// of calls, and returns whether it succeeded after its results.
void extendSignature(func::FuncOp function) {
  Emitter e(function);
  bool isEntry = function.isPublic();
  Type second = isEntry ? pointerType(e) : e.getI64Type();
  Type status = isEntry ? e.getI32Type() : e.getI1Type();
  (void)function.insertArgument(0, pointerType(e), {}, e.getLoc());
  (void)function.insertArgument(1, second, {}, e.getLoc());
  (void)function.insertResult(function.getNumResults(), status, {});
  for (auto exit : function.getOps<func::ReturnOp>()) {
    e.setInsertionPoint(exit);
    exit.getOperandsMutable().append({e.integer(status, isEntry ? 0 : 1)});
  }
}

class Lowering {
public:
  explicit Lowering(ModuleOp module)
      : e(module), symbols(module), types(module.getContext()) {}

  void visit(Operation *op) {
    e.setInsertionPoint(op);
    e.setLoc(op->getLoc());
    TypeSwitch<Operation *>(op)
        .Case<CheckOp, BoundOp, SizeOp, ArgumentOp, ConstantOp, ResultOp,
              InPlaceOp, ThreadsOp, ViewOp, PatternOp, DeriveOp, ArrayOp,
              PublishPatternOp, memref::AllocOp, memref::DeallocOp,
              func::CallOp>([&](auto known) { lower(known); });
  }

private:
  Value contextField(Type type, size_t offset) {
    return loadField(e, type, threadContext(e), offset);
  }

  Value viewField(Operation *op, uint64_t position, size_t offset) {
    Value views = op->getParentOfType<func::FuncOp>().getArgument(1);
    return loadField(e, pointerType(e), views,
                     position * sizeof(LoomView) + offset);
  }

  Expr element(Value array, size_t i) {
    return e(loadField(e, e.getI64Type(), array, i * sizeof(int64_t)));
  }

  Value spill(ValueRange numbers) {
    Value array = stackMemory(e, 8 * std::ssize(numbers));
    for (auto [i, number] : llvm::enumerate(numbers))
      store(e, number.getType().isIndex() ? e.toI64(number) : number,
            advance(e, array, e.getI64Type(), i));
    return array;
  }

  Value spill(ArrayRef<int64_t> numbers) {
    return spill(llvm::map_to_vector(
        numbers, [&](int64_t number) -> Value { return e.i64(number); }));
  }

  Value text(StringRef message) {
    LLVM::GlobalOp &global = messages[message];
    if (!global) {
      OpBuilder detached(e.getContext());
      std::string bytes = message.str() + '\0';
      global = LLVM::GlobalOp::create(
          detached, e.getLoc(),
          LLVM::LLVMArrayType::get(e.getI8Type(), bytes.size()),
          /*isConstant=*/true, LLVM::Linkage::Private, "loom.message",
          e.getStringAttr(bytes));
      symbols.insert(global);
    }
    return LLVM::AddressOfOp::create(e, global);
  }

  void check(Expr condition, Fault fault, StringRef message,
             ValueRange values) {
    e.when(equal(condition, 0), [&] {
      callBack(e, offsetof(LoomContext, fail), nullptr,
               {e.i64(static_cast<int64_t>(fault)), text(message),
                spill(values), e.i64(std::ssize(values))});
      RequireOp::create(e, e.boolean(false));
    });
  }

  Value requireMemory(Value pointer) {
    RequireOp::create(
        e, LLVM::ICmpOp::create(e, LLVM::ICmpPredicate::ne, pointer,
                                LLVM::ZeroOp::create(e, pointer.getType())));
    return pointer;
  }

  // The sizes of the memref that `op` gives, whose first operands are the
  // dynamic ones.
  Values shapeOf(Operation *op) {
    Values shape;
    for (OpFoldResult size :
         getMixedValues(cast<ShapedType>(op->getResult(0).getType()).getShape(),
                        op->getOperands(), e))
      shape.push_back(e.toI64(e.index(size)));
    return shape;
  }

  // Replaces `op` by a memref at `pointer`: row-major, without `strides`.
  void describe(Operation *op, Value pointer, ValueRange strides = {}) {
    describe(op, pointer, shapeOf(op), strides);
  }

  void describe(Operation *op, Value pointer, ValueRange shape,
                ValueRange strides) {
    Type type = op->getResult(0).getType();
    Location loc = op->getLoc();
    auto memref = MemRefDescriptor::poison(e, loc, types.convertType(type));
    memref.setAllocatedPtr(e, loc, pointer);
    memref.setAlignedPtr(e, loc, pointer);
    memref.setOffset(e, loc, e.i64(0));
    Expr stride = e.i64(1);
    for (int64_t d = std::ssize(shape) - 1; d >= 0; --d) {
      memref.setSize(e, loc, d, shape[d]);
      memref.setStride(e, loc, d, strides.empty() ? Value(stride) : strides[d]);
      stride = stride * e(shape[d]);
    }
    replace(op, UnrealizedConversionCastOp::create(e, type, Value(memref))
                    .getResults());
  }

  void lower(CheckOp op) {
    check(e(op.getCondition()), op.getFault(), op.getMessage(), op.getValues());
    op.erase();
  }

  void lower(BoundOp op) {
    check(below(e(op.getIndex()), e(op.getSize())), Fault::index,
          op.getMessage(), op->getOperands());
    replace(op, op.getIndex());
  }

  void lower(SizeOp op) {
    Value shape = viewField(op, op.getPosition(), offsetof(LoomView, shape));
    replace(op, {e.toIndex(element(shape, op.getDimension()))});
  }

  void lower(ArgumentOp op) {
    Values strides;
    for (auto [d, stride] :
         llvm::enumerate(op.getStrides().value_or(ArrayRef<int64_t>())))
      strides.push_back(ShapedType::isStatic(stride)
                            ? e.i64(stride)
                            : element(viewField(op, op.getPosition(),
                                                offsetof(LoomView, strides)),
                                      d));
    Value data = viewField(op, op.getPosition(), offsetof(LoomView, data));
    if (op.getSparse())
      data = loadField(e, pointerType(e), data, offsetof(LoomSparse, values));
    describe(op, data, strides);
  }

  void lower(PatternOp op) {
    Value sparse = viewField(op, op.getPosition(), offsetof(LoomView, data));
    replace(op, {loadField(e, pointerType(e), sparse,
                           offsetof(LoomSparse, pattern)),
                 e.toIndex(loadField(e, e.getI64Type(), sparse,
                                     offsetof(LoomSparse, count)))});
  }

  void lower(DeriveOp op) {
    Values inputs(op.getInputs());
    for (Value &input : inputs)
      if (auto type = dyn_cast<MemRefType>(input.getType())) {
        int64_t stride = type.getStridesAndOffset().first[0];
        input = spill({addressOf(e, input), e.dim(input, 0),
                       ShapedType::isStatic(stride)
                           ? Value(e.i64(stride))
                           : memref::ExtractStridedMetadataOp::create(e, input)
                                 .getStrides()[0]});
      }
    replace(op, requireMemory(
                    callBack(e, offsetof(LoomContext, derive), pointerType(e),
                             {e.i64(op.getDerivationAttr().getInt()),
                              spill(op.getFormat()), spill(op.getSizes()),
                              spill(op.getIntegers()), spill(inputs)})));
  }

  void requireSuccess(size_t callback, ValueRange arguments) {
    RequireOp::create(
        e, equal(e(callBack(e, callback, e.getI32Type(), arguments)), 0));
  }

  void lower(ArrayOp op) {
    Value array = stackMemory(e, sizeof(LoomArray));
    requireSuccess(offsetof(LoomContext, pattern_array),
                   {op.getPattern(), e.i64(op.getRoleAttr().getInt()),
                    e.i64(op.getIndexAttr().getInt()), array});
    Type i64 = e.getI64Type();
    describe(op, loadField(e, pointerType(e), array, offsetof(LoomArray, data)),
             loadField(e, i64, array, offsetof(LoomArray, size)),
             op.getStrided()
                 ? loadField(e, i64, array, offsetof(LoomArray, stride))
                 : e.i64(1));
  }

  void lower(PublishPatternOp op) {
    requireSuccess(offsetof(LoomContext, result_pattern),
                   {e.i64(op.getPositionAttr().getInt()), op.getPattern()});
    op.erase();
  }

  void lower(ConstantOp op) {
    Value base = contextField(pointerType(e), offsetof(LoomContext, constants));
    describe(op, advance(e, base, e.getI8Type(), op.getOffset()));
  }

  void lower(ResultOp op) {
    describe(
        op, requireMemory(callBack(
                e, offsetof(LoomContext, result), pointerType(e),
                {e.toI64(e.index(op.getPositionAttr())), spill(shapeOf(op))})));
  }

  void lower(ViewOp op) { describe(op, op.getPointer()); }

  void lower(InPlaceOp op) {
    Value flags = contextField(pointerType(e), offsetof(LoomContext, in_place));
    replace(
        op,
        {unequal(e(loadField(e, e.getI8Type(), flags, op.getPosition())), 0)});
  }

  void lower(ThreadsOp op) {
    replace(op, contextField(e.getI64Type(), offsetof(LoomContext, threads)));
  }

  void lower(memref::AllocOp op) {
    Expr bytes = bytesOf(e, op.getType(), op.getDynamicSizes());
    check(
        bytes >= 0, Fault::memory,
        withPosition("a temporary array is too large to address", op.getLoc()),
        ValueRange());
    describe(op, requireMemory(callBack(e, offsetof(LoomContext, allocate),
                                        pointerType(e), {bytes})));
  }

  void lower(memref::DeallocOp op) {
    Value address = e.toI64(
        memref::ExtractAlignedPointerAsIndexOp::create(e, op.getMemref()));
    callBack(e, offsetof(LoomContext, release), nullptr,
             {LLVM::IntToPtrOp::create(e, pointerType(e), address)});
    op.erase();
  }

  void lower(func::CallOp op) {
    auto callee = symbols.lookup<func::FuncOp>(op.getCallee());
    if (callee.isDeclaration())
      return;
    auto caller = op->getParentOfType<func::FuncOp>();
    Expr depth = caller.isPublic() ? e.i64(1) : e(caller.getArgument(1)) + 1;
    check(depth <= kMaxCallDepth, Fault::value,
          withPosition("calls are nested more than " + Twine(kMaxCallDepth) +
                           " deep",
                       op.getLoc()),
          {});
    Values arguments{threadContext(e), depth};
    llvm::append_range(arguments, op.getOperands());
    ValueRange results =
        func::CallOp::create(e, callee, arguments).getResults();
    RequireOp::create(e, results.back());
    replace(op, results.drop_back());
  }

  Emitter e;
  SymbolTable symbols;
  LLVMTypeConverter types;
  llvm::StringMap<LLVM::GlobalOp> messages;
};

struct CallRuntimePass : impl::CallRuntimePassBase<CallRuntimePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (auto function : module.getOps<func::FuncOp>())
      if (!function.isDeclaration())
        extendSignature(function);
    Lowering lowering(module);
    for (Operation *op : collect(module))
      lowering.visit(op);
  }
};

} // namespace
} // namespace mlir::loom
