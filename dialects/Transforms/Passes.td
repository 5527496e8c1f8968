#ifndef EINLOOM_TRANSFORMS_PASSES
#define EINLOOM_TRANSFORMS_PASSES

include "mlir/Pass/PassBase.td"

// In the order of the pipeline. Each pass's source file opens with its reason.
class LoomPass<string name, string text> : Pass<"loom-" # name, "ModuleOp"> {
  let summary = text;
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect",
    "bufferization::BufferizationDialect", "complex::ComplexDialect",
    "linalg::LinalgDialect", "LLVM::LLVMDialect", "LoomDialect",
    "math::MathDialect", "memref::MemRefDialect", "scf::SCFDialect",
    "sparse_tensor::SparseTensorDialect", "tensor::TensorDialect",
    "vector::VectorDialect"
  ];
}

def TargetOption : Option<"target", "target", "std::string", "",
                          "A target description; by default this machine's">;

def ValidatePass : LoomPass<"validate", "Refuse what cannot be compiled">;
def DesugarPass : LoomPass<"desugar", "Rewrite rare constructs as common ones">;
def InsertChecksPass : LoomPass<"insert-checks", "Check sizes and subscripts">;
def AddShapeEntriesPass
    : LoomPass<"add-shape-entries", "Let callers ask for the sizes of results">;
def DecomposePass : LoomPass<"decompose", "Rewrite array ops as linalg.generic">;
def WidenAccumulatorsPass
    : LoomPass<"widen-accumulators", "Reduce in 32 bits or more">;
def BindEntriesPass
    : LoomPass<"bind-entries", "Give each public function an entry">;
def DesugarSparsePass
    : LoomPass<"desugar-sparse", "Rewrite sparse_tensor ops as linalg.generic">;
def LowerSparsePass
    : LoomPass<"lower-sparse", "Split sparse tensors into patterns and values">;
def SimplifyPass : LoomPass<"simplify", "Canonicalize and resolve sizes">;
def HoistChecksPass
    : LoomPass<"hoist-checks", "Check arguments before any work is done">;
def FormKernelsPass
    : LoomPass<"form-kernels", "Rewrite linalg.generic as loom.kernel">;
def FuseKernelsPass
    : LoomPass<"fuse-kernels", "Inline kernels into those that read them">;
def ChooseLayoutsPass
    : LoomPass<"choose-layouts", "Keep channels last between convolutions">;
def PlaceUpdatesPass
    : LoomPass<"place-updates", "Let results replace slices of arguments">;
def ExtractConstantsPass
    : LoomPass<"extract-constants", "Move arrays out of the code">;
def PrecomputePass
    : LoomPass<"precompute", "Run kernels of constants once, while compiling">;
def BufferizePass : LoomPass<"bufferize", "Turn tensors into memrefs">;
def PlaceResultsPass
    : LoomPass<"place-results", "Compute results in the caller's memory">;
def FuseRowsPass
    : LoomPass<"fuse-rows", "Run neighbouring kernels a few rows at a time"> {
  let options = [TargetOption];
}
def FusePaddingPass
    : LoomPass<"fuse-padding", "Pad the rows that a window needs, step by step"> {
  let options = [TargetOption];
}
def PlanMemoryPass
    : LoomPass<"plan-memory", "Let temporaries share one allocation">;
def LowerCopiesPass : LoomPass<"lower-copies", "Rewrite copies as loops"> {
  let options = [Option<"reference", "reference", "bool", "false",
                        "Emit linalg.copy instead of kernels">];
}
def NameKernelsPass
    : LoomPass<"name-kernels", "Say what each kernel does, for profiles">;
def GeneratePass : LoomPass<"generate", "Turn kernels into tiled vector code"> {
  let options = [TargetOption];
}
def LowerLoopsPass
    : LoomPass<"lower-loops", "Turn what is left of linalg into plain loops">;
def SummarizeEntriesPass
    : LoomPass<"summarize-entries", "Record each entry's cost and late checks">;
def LowerExpansionsPass
    : LoomPass<"lower-expansions", "Spell out the strides of dynamic reshapes">;
def LegalizeIntegersPass
    : LoomPass<"legalize-integers", "Define all integer arithmetic"> {
  let options = [TargetOption];
}
def LegalizeFloatsPass
    : LoomPass<"legalize-floats", "Compute narrow floats in f32"> {
  let options = [TargetOption];
}
def ApproximateMathPass
    : LoomPass<"approximate-math", "Expand transcendentals to vector code"> {
  let options = [TargetOption];
}
def LowerMathPass : LoomPass<"lower-math", "Expand what LLVM has no op for">;
def CallRuntimePass
    : LoomPass<"call-runtime", "Rewrite loom ops as uses of the ABI">;
def ConvertToLLVMPass : LoomPass<"convert-to-llvm", "Convert to LLVM's dialect">;
def OutlineTasksPass
    : LoomPass<"outline-tasks", "Make functions of parallel loops">;

#endif
