#include "dialects/Support/Memory.h"

#include "dialects/Loom/Loom.h"

namespace mlir::loom {

int64_t bytesOf(Type element) {
  if (auto complexType = dyn_cast<ComplexType>(element))
    return 2 * bytesOf(complexType.getElementType());
  if (!element.isIntOrFloat())
    return 8;
  return static_cast<int64_t>(
      llvm::PowerOf2Ceil(llvm::divideCeil(element.getIntOrFloatBitWidth(), 8)));
}

Expr bytesOf(Emitter &e, MemRefType type, ValueRange dynamicSizes) {
  SmallVector<OpFoldResult> factors =
      getMixedValues(type.getShape(), dynamicSizes, e);
  factors.push_back(e.getIndexAttr(bytesOf(type.getElementType())));
  return e.toI64(e.product(factors));
}

Expr bytesOf(Emitter &e, Value memref) {
  Expr bytes = e.i64(bytesOf(getElementTypeOrSelf(memref)));
  for (OpFoldResult size : e.shape(memref))
    bytes = bytes * e.toI64(e.index(size));
  return bytes;
}

Type storageOf(Type element) {
  if (element.isF32() || element.isF64())
    return element;
  return IntegerType::get(element.getContext(), 8 * bytesOf(element));
}

Value toStorage(Emitter &e, Value value) {
  Type element = getElementTypeOrSelf(value);
  if (isa<FloatType>(element))
    return e.bitcast(value, storageOf(element));
  return e.resize(value, storageOf(element), /*isSigned=*/false);
}

Value fromStorage(Emitter &e, Value stored, Type element) {
  if (isa<FloatType>(element))
    return e.bitcast(stored, element);
  if (element.isInteger(1))
    return unequal(e(stored), 0);
  return e.resize(stored, element);
}

Type pointerType(Emitter &e) {
  return LLVM::LLVMPointerType::get(e.getContext());
}

Value addressOf(Emitter &e, Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  Value base = LLVM::IntToPtrOp::create(
      e, pointerType(e),
      Value(
          e.toI64(memref::ExtractAlignedPointerAsIndexOp::create(e, memref))));
  int64_t offset = type.getStridesAndOffset().second;
  Expr elements =
      ShapedType::isDynamic(offset)
          ? e.toI64(
                memref::ExtractStridedMetadataOp::create(e, memref).getOffset())
          : e.i64(offset);
  return advance(e, base, e.getI8Type(),
                 elements * bytesOf(type.getElementType()));
}

static Expr bytesSpanned(Emitter &e, Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  if (type.getLayout().isIdentity())
    return bytesOf(e, memref);
  auto layout = memref::ExtractStridedMetadataOp::create(e, memref);
  Expr elements = e.i64(1);
  for (auto [size, stride] : llvm::zip(layout.getConstifiedMixedSizes(),
                                       layout.getConstifiedMixedStrides()))
    elements = elements +
               (e.toI64(e.index(size)) - 1) * max(e.toI64(e.index(stride)), 0);
  return elements * bytesOf(type.getElementType());
}

static Value addressOfLast(Emitter &e, Value memref, Operand bytes) {
  return advance(e, addressOf(e, memref), e.getI8Type(),
                 bytesSpanned(e, memref) - bytes);
}

Expr endsWithin(Emitter &e, Value memref, Value first, Operand bytes) {
  return e(LLVM::ICmpOp::create(e, LLVM::ICmpPredicate::ule, first,
                                addressOfLast(e, memref, bytes)));
}

Value keepWithin(Emitter &e, Value memref, Value first, Operand bytes) {
  return arith::SelectOp::create(e, endsWithin(e, memref, first, bytes), first,
                                 addressOfLast(e, memref, bytes));
}

Value advance(Emitter &e, Value pointer, Type element, Operand count) {
  Expr offset = count.like(e.i64(0));
  if (offset.is(0))
    return pointer;
  return LLVM::GEPOp::create(e, pointerType(e), element, pointer,
                             ValueRange{offset});
}

Expr load(Emitter &e, Type type, Value pointer) {
  return e(LLVM::LoadOp::create(e, type, pointer, /*alignment=*/1));
}

void store(Emitter &e, Value value, Value pointer) {
  LLVM::StoreOp::create(e, value, pointer, /*alignment=*/1);
}

void prefetch(Emitter &e, Value pointer, Cache level) {
  LLVM::Prefetch::create(e, pointer, /*rw=*/0,
                         /*hint=*/level == Cache::L1 ? 3 : 2, /*cache=*/1);
}

void prefetchForWriting(Emitter &e, Value pointer) {
  LLVM::Prefetch::create(e, pointer, /*rw=*/1, /*hint=*/3, /*cache=*/1);
}

static Value allocate(Emitter &e, Type type, int64_t count,
                      unsigned alignment) {
  Region *frame = e.getInsertionBlock()->getParent();
  while (!isa<FunctionOpInterface, ParallelOp>(frame->getParentOp()))
    frame = frame->getParentRegion();
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPointToStart(&frame->front());
  return LLVM::AllocaOp::create(
      e, pointerType(e), type,
      LLVM::ConstantOp::create(e, e.getI64Type(), count), alignment);
}

Value stackMemory(Emitter &e, int64_t bytes) {
  return allocate(e, e.getI8Type(), bytes, bytes > 64 ? 64 : 16);
}

Value stackMemory(Emitter &e, Type type) { return allocate(e, type, 1, 64); }

} // namespace mlir::loom
