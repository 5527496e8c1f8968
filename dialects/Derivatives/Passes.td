#ifndef EINLOOM_DERIVATIVES_PASSES
#define EINLOOM_DERIVATIVES_PASSES

include "mlir/Pass/PassBase.td"

// Each works on the one public function of a module, and leaves an ordinary
// program. Its source file opens with its reason.
class DerivativePass<string name, string text>
    : Pass<"loom-" # name, "ModuleOp"> {
  let summary = text;
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "complex::ComplexDialect",
    "linalg::LinalgDialect", "LoomDialect", "math::MathDialect",
    "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

class Positions<string name, string text>
    : ListOption<name, name, "unsigned", text>;

def SeparateValuesPass
    : DerivativePass<"separate-values", "Pass sparse values as dense vectors"> {
  let options = [Positions<"patterns", "Results whose pattern is returned">];
}
def PadValuesPass
    : DerivativePass<"pad-values", "Let vectors of values have spare room"> {
  let options = [
    Positions<"patterns", "The sparse arguments whose values follow them">,
    Positions<"results", "The results that are values on one of those">,
    Positions<"sources", "For each such result, that argument">
  ];
}
def NormalizePass
    : DerivativePass<"normalize", "Leave only generics, slices and loops">;
def SaveIntermediatesPass
    : DerivativePass<"save-intermediates", "Return what a derivative needs"> {
  let options = [Positions<"wrt", "The arguments that vary">];
}
def LinearizePass
    : DerivativePass<"linearize", "Compute the tangents of the results"> {
  let options = [Positions<"wrt", "The arguments that vary">];
}
def TransposePass
    : DerivativePass<"transpose", "Run a linearized function backwards"> {
  let options = [
    Positions<"given", "The results that have a cotangent">,
    Option<"conjugate", "conjugate", "bool", "false",
           "Take the conjugate transpose">
  ];
}
def BatchPass : DerivativePass<"batch", "Compute many examples at once"> {
  let options = [
    Positions<"batched", "The arguments that get a leading axis">,
    Option<"size", "size", "int64_t", "-1", "Its size, or -1 for dynamic">
  ];
}
def SweepPass : DerivativePass<"sweep", "Remove dead code, in loops too"> {
  let options = [
    Positions<"results", "The results to keep, if not all">,
    Option<"arguments", "arguments", "bool", "false",
           "Remove unused arguments as well">
  ];
}
def FindShardingsPass
    : DerivativePass<"find-shardings", "List the axes that can be split">;

#endif
