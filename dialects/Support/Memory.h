// Raw memory in IR: how elements are stored, and pointers to them.
#ifndef EINLOOM_DIALECTS_SUPPORT_MEMORY_H
#define EINLOOM_DIALECTS_SUPPORT_MEMORY_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// The bytes that an element takes in an array: never less than one.
int64_t bytesOf(Type element);

/// The bytes of an array as an i64, or -1 if that overflows.
Expr bytesOf(Emitter &e, MemRefType type, ValueRange dynamicSizes);
/// The same for one that exists.
Expr bytesOf(Emitter &e, Value memref);

/// The size that estimates assume for what is dynamic.
inline constexpr double kTypicalSize = 512;

/// The type that holds a real element in memory: f32, f64 or an integer.
Type storageOf(Type element);
Value toStorage(Emitter &e, Value value);
Value fromStorage(Emitter &e, Value stored, Type element);

Type pointerType(Emitter &e);

/// The address of the first element of a memref.
Value addressOf(Emitter &e, Value memref);

/// Whether `bytes` from `first` end before the memref does.
Expr endsWithin(Emitter &e, Value memref, Value first, Operand bytes);
/// `first` if so, or else the address of the memref's last such bytes.
Value keepWithin(Emitter &e, Value memref, Value first, Operand bytes);

/// `pointer` advanced by `count` elements.
Value advance(Emitter &e, Value pointer, Type element, Operand count);

/// Moves a scalar or vector of a storage type, at any alignment.
Expr load(Emitter &e, Type type, Value pointer);
void store(Emitter &e, Value value, Value pointer);

/// Asks for the cache line at `pointer`, which need not be valid. But it should
/// mostly be: each request for an unmapped page walks the page tables again.
enum class Cache : uint8_t { L1, L2 };
void prefetch(Emitter &e, Value pointer, Cache level);
/// The same into the first cache, taking it from every other core.
void prefetchForWriting(Emitter &e, Value pointer);

/// Bytes in the frame of the enclosing function or parallel loop.
Value stackMemory(Emitter &e, int64_t bytes);
/// The same for a value of `type`. Only LLVM knows the size of a structure:
/// MLIR's default layout aligns an i64 to four bytes.
Value stackMemory(Emitter &e, Type type);

} // namespace mlir::loom

#endif
