#ifndef EINLOOM_LOOM_OPS
#define EINLOOM_LOOM_OPS

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Loom_Dialect : Dialect {
  let name = "loom";
  let cppNamespace = "::mlir::loom";
  let summary = "What upstream lacks for fused kernels that never abort";
  let description = [{
    Fused loop nests, checks that return an error, parallel loops with scratch,
    and the boundary between a function and the runtime that calls it.
  }];
}

class Loom_Op<string mnemonic, list<Trait> traits = []>
    : Op<Loom_Dialect, mnemonic, traits>;

def Loom_Array : AnyTypeOf<[AnyRankedTensor, AnyMemRef],
                           "ranked tensor or memref", "::mlir::ShapedType">;

// An op whose one result has a size operand for each dynamic dimension.
defvar Loom_Reifies = DeclareOpInterfaceMethods<
    ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>;

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

def Loom_KernelOp : Loom_Op<"kernel", [
    AttrSizedOperandSegments, RecursiveMemoryEffects, Loom_Reifies,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "An array, defined by a formula for one element";
  let description = [{
    The body has an index for each of `sizes`, which are the array's shape, and
    then one for each of `depths`, which `loom.reduce` ranges over. It reads
    other arrays by element, so fusing a producer is inlining its body.

    ```mlir
    %c = loom.kernel [%m, %n] over [%k] -> tensor<?x?xf32> {
    ^bb0(%i: index, %j: index, %p: index):
      %x = tensor.extract %a[%i, %p] : tensor<?x?xf32>
      %y = tensor.extract %b[%p, %j] : tensor<?x?xf32>
      %xy = arith.mulf %x, %y : f32
      %sum = loom.reduce addf %zero, %xy : f32
      loom.yield %sum : f32
    }
    ```

    After bufferization it has no result and writes `into` a memref, of which
    the body reads at most the element that it replaces.
  }];
  let arguments = (ins Variadic<Index>:$sizes, Variadic<Index>:$depths,
                       Optional<AnyMemRef>:$into);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    ` ` `[` $sizes `]` (`over` ` ` `[` $depths^ `]`)?
    (`into` $into^ `:` type($into))? (`->` type($result)^)?
    attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    Block *getBody() { return &getRegion().front(); }
    Value getYielded() { return getBody()->getTerminator()->getOperand(0); }
  }];
  let hasVerifier = 1;
}

def Loom_Combiner : I32EnumAttr<"Combiner", "an associative operation", [
    I32EnumAttrCase<"addf", 0>, I32EnumAttrCase<"mulf", 1>,
    I32EnumAttrCase<"minimumf", 2>, I32EnumAttrCase<"maximumf", 3>,
    I32EnumAttrCase<"minnumf", 4>, I32EnumAttrCase<"maxnumf", 5>,
    I32EnumAttrCase<"addi", 6>, I32EnumAttrCase<"muli", 7>,
    I32EnumAttrCase<"minsi", 8>, I32EnumAttrCase<"maxsi", 9>,
    I32EnumAttrCase<"minui", 10>, I32EnumAttrCase<"maxui", 11>,
    I32EnumAttrCase<"andi", 12>, I32EnumAttrCase<"ori", 13>,
    I32EnumAttrCase<"xori", 14>]> {
  let cppNamespace = "::mlir::loom";
}

def Loom_ReduceOp : Loom_Op<"reduce", [
    NoMemoryEffect, AllTypesMatch<["init", "term", "result"]>,
    HasParent<"KernelOp">]> {
  let summary = "Combines `init` with `term` at every depth, in any order";
  let description = [{
    `combiner` is the name of an op of `arith`. A term counts only where all the
    conditions in `where` hold, each of which is a `loom.within`.
  }];
  let arguments = (ins Loom_Combiner:$combiner, AnyType:$init, AnyType:$term,
                       Variadic<I1>:$where);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $combiner $init `,` $term (`where` $where^)? attr-dict `:` type($result)
  }];
}

def Loom_WithinOp : Loom_Op<"within", [Pure, HasParent<"KernelOp">]> {
  let summary = "Whether an index of a kernel lies in [begin, end)";
  let description = [{
    The generator visits only what lies within. On a depth, the range may depend
    on the element and on earlier depths, which is how a compressed level is
    walked. On an index of the element there is no `end`: the index is `begin`,
    which depends on depths, and so the terms are scattered.
  }];
  let arguments = (ins Index:$index, Index:$begin, Optional<Index>:$end);
  let results = (outs I1:$result);
  let assemblyFormat = "$index `,` $begin (`,` $end^)? attr-dict";
}

def Loom_YieldOp : Loom_Op<"yield", [
    Pure, Terminator, ReturnLike, ParentOneOf<["KernelOp", "ParallelOp"]>]> {
  let summary = "Ends a kernel's body or a parallel loop's";
  let arguments = (ins Optional<AnyType>:$value);
  let assemblyFormat = "attr-dict ($value^ `:` type($value))?";
}

def Loom_DotOp : Loom_Op<"dot", [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "Adds neighbouring products of narrow numbers to each lane";
  let description = [{
    `instruction` names a dot instruction of a target description, which gives
    the type of the numbers that each lane of `lhs` and `rhs` holds.
  }];
  let arguments = (ins StrAttr:$instruction,
                       VectorOfNonZeroRankOf<[I32, F32]>:$sum,
                       VectorOfNonZeroRankOf<[I32]>:$lhs,
                       VectorOfNonZeroRankOf<[I32]>:$rhs);
  let results = (outs VectorOfNonZeroRankOf<[I32, F32]>:$result);
  let assemblyFormat = [{
    $instruction $sum `,` $lhs `,` $rhs attr-dict `:` type($sum) `,` type($lhs)
    `,` type($rhs)
  }];
}

//===----------------------------------------------------------------------===//
// Sparse tensors
//===----------------------------------------------------------------------===//

def Loom_StoredOp : Loom_Op<"stored", [Pure]> {
  let summary = "Whether a sparse operand of a linalg op stores this element";
  let description = [{
    `element` is the body's argument for that operand. With `loom.keep`, it puts
    a result on exactly the pattern of an operand:

    ```mlir
    %is = loom.stored %a : f32
    %kept = loom.keep %x : f32
    %y = arith.select %is, %kept, %zero : f32
    ```
  }];
  let arguments = (ins AnyType:$element);
  let results = (outs I1:$result);
  let assemblyFormat = "$element attr-dict `:` type($element)";
}

def Loom_KeepOp : Loom_Op<"keep", [Pure, SameOperandsAndResultType]> {
  let summary = "Gives `value`, which is stored even where it must be zero";
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Loom_ValuesOp : Loom_Op<"values", [Pure]> {
  let summary = "The stored values of a sparse tensor, as a dense vector";
  let arguments = (ins AnyRankedTensor:$tensor);
  let results = (outs 1DTensorOf<[AnyType]>:$result);
  let assemblyFormat = "$tensor attr-dict `:` type($tensor) `->` type($result)";
}

def Loom_WithValuesOp : Loom_Op<"with_values", [Pure]> {
  let summary = "The pattern of a sparse tensor with other values";
  let description = [{ Their count is checked, and their type may differ. }];
  let arguments = (ins AnyRankedTensor:$tensor, 1DTensorOf<[AnyType]>:$values);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $tensor `,` $values attr-dict `:` type($tensor) `,` type($values)
    `->` type($result)
  }];
}

def Loom_PatternOp : Loom_Op<"pattern", [Pure]> {
  let summary = "The LoomPattern of a sparse argument, and its count of entries";
  let arguments = (ins I64Attr:$position);
  let results = (outs AnyType:$pattern, Index:$count);
  let assemblyFormat = "$position attr-dict `:` type($pattern)";
}

def Loom_DeriveOp : Loom_Op<"derive", [
    AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "A pattern that the runtime makes from patterns or arrays";
  let description = [{
    `derivation` is a LoomDerivation, and `format` has the words of a LoomFormat.
  }];
  let arguments = (ins I64Attr:$derivation, DenseI64ArrayAttr:$format,
                       DenseI64ArrayAttr:$integers, Variadic<Index>:$sizes,
                       Variadic<AnyType>:$inputs);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $derivation `[` $sizes `]` `(` $inputs `)` attr-dict
    `:` `(` type($inputs) `)` `->` type($result)
  }];
}

def Loom_ArrayOp : Loom_Op<"array", [NoMemoryEffect]> {
  let summary = "The array of a pattern that has a LoomArrayRole";
  let arguments = (ins AnyType:$pattern, I64Attr:$role, I64Attr:$index,
                       UnitAttr:$strided);
  let results = (outs Loom_Array:$result);
  let assemblyFormat = [{
    $pattern `,` $role `,` $index (`strided` $strided^)? attr-dict
    `:` type($pattern) `->` type($result)
  }];
}

def Loom_PublishPatternOp
    : Loom_Op<"publish_pattern", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a sparse result its pattern, before its values";
  let arguments = (ins I64Attr:$position, AnyType:$pattern);
  let assemblyFormat = "$position `,` $pattern attr-dict `:` type($pattern)";
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

// The values are those of LoomFault in the ABI.
def Loom_Fault : I32EnumAttr<"Fault", "a kind of error", [
    I32EnumAttrCase<"value", 1>, I32EnumAttrCase<"index", 2>,
    I32EnumAttrCase<"memory", 3>]> {
  let cppNamespace = "::mlir::loom";
}

def Loom_CheckOp : Loom_Op<"check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the call with an error unless `condition` holds";
  let description = [{ Each `{}` of `message` stands for one of `values`. }];
  let arguments = (ins I1:$condition, Loom_Fault:$fault, StrAttr:$message,
                       Variadic<Index>:$values);
  let assemblyFormat =
      "$condition `,` $fault $message (`(` $values^ `)`)? attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Loom_BoundOp : Loom_Op<"bound", [NoMemoryEffect]> {
  let summary = "Gives `index`, or ends the call if it is outside [0, size)";
  let description = [{
    Unlike `loom.check` it has no effect of its own, so a kernel that gathers
    can still be fused or dropped. `message` has a `{}` for each operand.
  }];
  let arguments = (ins Index:$index, Index:$size, StrAttr:$message);
  let results = (outs Index:$result);
  let assemblyFormat = "$index `,` $size $message attr-dict";
  let hasFolder = 1;
}

//===----------------------------------------------------------------------===//
// The boundary with the runtime
//===----------------------------------------------------------------------===//

def Loom_SizeOp : Loom_Op<"size", [Pure]> {
  let summary = "The size of a dimension of an argument";
  let arguments = (ins I64Attr:$position, I64Attr:$dimension);
  let results = (outs Index:$result);
  let assemblyFormat = "$position `,` $dimension attr-dict";
}

def Loom_ArgumentOp : Loom_Op<"argument", [Pure, Loom_Reifies]> {
  let summary = "An argument of the call, to be read in place";
  let description = [{
    Without `strides` it is row-major. With `sparse`, it is the values of a
    sparse argument.
  }];
  let arguments = (ins I64Attr:$position, Variadic<Index>:$dynamicSizes,
                       OptionalAttr<DenseI64ArrayAttr>:$strides,
                       UnitAttr:$sparse);
  let results = (outs Loom_Array:$result);
  let assemblyFormat = [{
    $position (`[` $dynamicSizes^ `]`)? attr-dict `:` type($result)
  }];
}

def Loom_ConstantOp : Loom_Op<"constant", [Pure]> {
  let summary = "An array at a byte offset in the module's constants";
  let description = [{ With `prepared`, it is computed while compiling. }];
  let arguments = (ins I64Attr:$offset, UnitAttr:$prepared);
  let results = (outs Loom_Array:$result);
  let assemblyFormat =
      "(`prepared` $prepared^)? $offset attr-dict `:` type($result)";
}

def Loom_PublishOp : Loom_Op<"publish", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Makes an array a result of the call";
  let arguments = (ins I64Attr:$position, Loom_Array:$value);
  let assemblyFormat = "$position `,` $value attr-dict `:` type($value)";
}

def Loom_ResultOp : Loom_Op<"result", [MemoryEffects<[MemWrite]>]> {
  let summary = "The memory of a result, which the runtime owns";
  let arguments = (ins I64Attr:$position, Variadic<Index>:$dynamicSizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $position (`[` $dynamicSizes^ `]`)? attr-dict `:` type($result)
  }];
}

def Loom_UpdateOp : Loom_Op<"update", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "The memory of a result that starts as a copy of an argument";
  let description = [{
    If the caller asked for the result in that argument, it is the argument's
    own memory, and nothing is copied.
  }];
  let arguments = (ins I64Attr:$position, Loom_Array:$argument);
  let results = (outs Loom_Array:$result);
  let assemblyFormat = [{
    $position `,` $argument attr-dict `:` type($argument) `->` type($result)
  }];
}

def Loom_InPlaceOp : Loom_Op<"in_place", [Pure]> {
  let summary = "Whether the caller asked for a result in its argument";
  let arguments = (ins I64Attr:$position);
  let results = (outs I1:$result);
  let assemblyFormat = "$position attr-dict";
}

//===----------------------------------------------------------------------===//
// Execution
//===----------------------------------------------------------------------===//

def Loom_ParallelOp : Loom_Op<"parallel", [RecursiveMemoryEffects]> {
  let summary = "Runs ranges of [0, count) on the runtime's threads";
  let description = [{
    The body gets the begin and end of a range, and a pointer to `scratchBytes`
    of its own. `cost` estimates the cycles of the whole loop.
  }];
  let arguments = (ins I64:$count, I64:$cost, I64:$scratchBytes);
  let regions = (region MinSizedRegion<1>:$region);
  let assemblyFormat =
      "$count `cost` $cost `scratch` $scratchBytes attr-dict-with-keyword $region";
}

def Loom_ViewOp : Loom_Op<"view", [Pure]> {
  let summary = "A row-major array at a pointer into scratch";
  let arguments = (ins Variadic<Index>:$dynamicSizes, AnyType:$pointer);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $pointer `[` $dynamicSizes `]` attr-dict `:` type($pointer) `->` type($result)
  }];
}

def Loom_ThreadsOp : Loom_Op<"threads", [MemoryEffects<[MemRead]>]> {
  let summary = "How many threads a parallel loop would get here";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Loom_ContextOp : Loom_Op<"context", [MemoryEffects<[MemRead]>]> {
  let summary = "The LoomContext of this thread";
  let results = (outs AnyType:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Loom_RequireOp : Loom_Op<"require", [MemoryEffects<[MemWrite]>]> {
  let summary = "Returns a failure, already recorded, unless `ok` holds";
  let arguments = (ins I1:$ok);
  let assemblyFormat = "$ok attr-dict";
}

#endif
