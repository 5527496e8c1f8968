// Upstream's region builders know each op's arithmetic, but not Einloom's
// casts. Run on arguments that already have the result's type, they emit no
// cast.
//
//   conv_2d on uint8 and int8 to int32
//     =>  linalg.generic { extui, extsi, <conv_2d's body on i32> }

#include "dialects/Builders/NamedOps.h"

#include "dialects/Builders/CheckedOps.h"
#include "dialects/Builders/Errors.h"
#include "dialects/Builders/Scalars.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using einloom::abi::Kind;
using linalg::LinalgOp;

namespace einloom {

bool isNamedOp(OperationName name) {
  auto *structured = name.getInterface<LinalgOp>();
  return structured && structured->getRegionBuilder();
}

/// The contractions that are written by hand upstream, and take their maps from
/// the user.
static bool isMatmulLike(LinalgOp op) {
  return isa<linalg::MatmulOp, linalg::BatchMatmulOp,
             linalg::BatchReduceMatmulOp, linalg::ContractOp>(op);
}

/// The ops whose loops follow from attributes that only a verifier checks.
static bool isRearrangement(LinalgOp op) {
  return isa<linalg::TransposeOp, linalg::BroadcastOp>(op);
}

static bool reduces(LinalgOp op) {
  return isMatmulLike(op) ||
         (!isRearrangement(op) && op.getNumReductionLoops() > 0);
}

static size_t getInputCount(LinalgOp op) {
  if (auto elementwise = dyn_cast<linalg::ElementwiseOp>(*op)) {
    using Limits = linalg::ElementwiseCaseLimits;
    auto kind = llvm::to_underlying(elementwise.getKind());
    return 1 + (kind >= llvm::to_underlying(Limits::LastUnary)) +
           (kind >= llvm::to_underlying(Limits::LastBinary));
  }
  using namespace linalg;
  if (isa<linalg::SelectOp, FillRng2DOp>(op))
    return 3;
  if (isa<AddOp, SubOp, MulOp, DivOp, DivUnsignedOp, MaxOp, MinOp, PowFOp>(
          op) ||
      isMatmulLike(op))
    return 2;
  if (!reduces(op))
    return 1;
  size_t count = op.getIndexingMaps().size() - 1;
  op->removeAttr(linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
  return count;
}

/// Checks what the region builders and the maps assume, and sets the maps that
/// `linalg.elementwise` has only from its builder.
static llvm::Error prepare(LinalgOp op) {
  StringRef name = op->getName().getStringRef();
  auto sizes = op->getAttrOfType<DenseI32ArrayAttr>("operandSegmentSizes");
  int64_t operands = op->getNumOperands();
  if (operands == 0 || op->getNumRegions() != 1 ||
      (sizes &&
       (sizes.size() != 2 || sizes[0] != operands - 1 || sizes[1] != 1)))
    return typeError(name + " takes one output, and has one region");
  auto output = dyn_cast<ShapedType>(op->getOperands().back().getType());
  if (!output || !output.hasRank())
    return typeError(name + ": the output must be a ranked tensor");
  auto elementwise = dyn_cast<linalg::ElementwiseOp>(*op);
  if (elementwise && !elementwise.getKindAttr())
    return typeError(name + " needs a kind");
  if (size_t count = getInputCount(op); count + 1 != op->getNumOperands())
    return typeError(name + " takes " + Twine(count) + " inputs, but got " +
                     Twine(operands - 1));

  for (auto [i, operand] : llvm::enumerate(op->getOperandTypes())) {
    Type type = getElementTypeOrSelf(operand);
    auto complex = dyn_cast<ComplexType>(type);
    if (!(complex ? isa<FloatType>(complex.getElementType())
                  : type.isSignlessIntOrIndexOrFloat()))
      return typeError(
          name + ": operand " + Twine(i) +
          " must hold signless integers, floats or complex numbers");
  }
  if (elementwise && !elementwise.getIndexingMapsAttr())
    elementwise.setIndexingMapsAttr(
        Builder(op->getContext())
            .getAffineMapArrayAttr(
                linalg::ElementwiseOp::getDefaultIndexingMaps(
                    operands, output.getRank(), op->getContext())));
  return llvm::Error::success();
}

/// Makes the signed ops of `body` unsigned, and tells whether there were any.
static bool makeUnsigned(Block &body) {
  bool changed = false;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    ImplicitLocOpBuilder b(op.getLoc(), &op);
    Operation *other = nullptr;
    if (isa<arith::MaxSIOp>(op))
      other = arith::MaxUIOp::create(b, op.getOperand(0), op.getOperand(1));
    else if (isa<arith::MinSIOp>(op))
      other = arith::MinUIOp::create(b, op.getOperand(0), op.getOperand(1));
    else if (isa<arith::DivSIOp>(op))
      other = arith::DivUIOp::create(b, op.getOperand(0), op.getOperand(1));
    else
      continue;
    op.replaceAllUsesWith(other);
    op.erase();
    changed = true;
  }
  return changed;
}

/// Runs the region builder of the op `name`, and tells whether it gave a valid
/// body.
static bool runRegionBuilder(const Twine &name, LinalgOp op, Region &region,
                             TypeRange types) {
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  Block *body = b.createBlock(&region, region.end(), types,
                              SmallVector(types.size(), op.getLoc()));
  ErrorLog log(op.getContext());
  OperationName(name.str(), op.getContext())
      .getInterface<LinalgOp>()
      ->getRegionBuilder()(b, *body, op->getAttrDictionary().getValue(),
                           [&] { return emitError(op.getLoc()); });
  auto yield =
      body->empty() ? nullptr : dyn_cast<linalg::YieldOp>(body->back());
  return yield && yield.getOperand(0).getType() == types.back() &&
         llvm::all_of(body->without_terminator(), [](Operation &scalar) {
           // The verifier of `linalg.index` needs a parent, and there may be
           // none.
           return isa<linalg::IndexOp>(scalar) || succeeded(verify(&scalar));
         });
}

/// Adds to `region` the body that `op` has for arguments of `types`.
static llvm::Error buildBody(LinalgOp op, Region &region, TypeRange types) {
  // The region builders that are written by hand crash on types that they do
  // not take, so a generated one stands in for them or goes first.
  Region trial;
  if (auto elementwise = dyn_cast<linalg::ElementwiseOp>(*op)) {
    auto [name, sign] =
        stringifyElementwiseKind(elementwise.getKind()).split('_');
    if (runRegionBuilder("linalg." + name, op, region, types)) {
      if (sign == "unsigned")
        makeUnsigned(region.front());
      return llvm::Error::success();
    }
  } else if ((!isMatmulLike(op) ||
              runRegionBuilder("linalg.matvec", op, trial, types)) &&
             runRegionBuilder(op->getName().getStringRef(), op, region,
                              types)) {
    return llvm::Error::success();
  }
  std::string message;
  llvm::raw_string_ostream os(message);
  os << op->getName() << " is not defined from (";
  llvm::interleaveComma(types.drop_back(), os);
  os << ") to " << types.back();
  return typeError(message);
}

llvm::Error buildNamedBody(Operation *op) {
  if (llvm::Error error = prepare(cast<LinalgOp>(op)))
    return error;
  auto types = llvm::map_to_vector(op->getOperands(), [](Value operand) {
    return getElementTypeOrSelf(operand);
  });
  return buildBody(cast<LinalgOp>(op), op->getRegion(0), types);
}

/// The type in which the body of `op` should see each operand.
static SmallVector<DType> getBodyTypes(LinalgOp op, ArrayRef<Tensor> inputs,
                                       DType result) {
  SmallVector<DType> types(inputs.size() + 1, result);
  if (isa<linalg::SelectOp, linalg::ElementwiseOp>(op) && inputs.size() == 3)
    types[0] = abi::findElementType("bool");
  if (isa<linalg::FillRng2DOp>(op)) {
    types[0] = types[1] = abi::findElementType("float64");
    types[2] = abi::findElementType("int32");
  }
  return types;
}

/// Replaces `op` by a generic that casts its inputs to `types` for `body`.
static Operation *generalize(LinalgOp op, ArrayRef<Tensor> inputs,
                             ArrayRef<DType> types, Block &body) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto buildCasts = [&](OpBuilder &builder, Location loc, ValueRange elements) {
    ImplicitLocOpBuilder inner(loc, builder);
    IRMapping mapping;
    mapping.map(body.getArguments(), elements);
    for (auto [i, input] : llvm::enumerate(inputs))
      if (!body.getArgument(i).use_empty())
        mapping.map(body.getArgument(i),
                    buildCast(inner, elements[i], input.type, types[i]));
    for (Operation &scalar : body)
      inner.clone(scalar, mapping);
  };
  auto generic = linalg::GenericOp::create(
      b, op->getResultTypes(), op.getDpsInputs(), op.getDpsInits(),
      op.getIndexingMapsArray(), op.getIteratorTypesArray(), buildCasts);
  op->erase();
  return generic;
}

/// The op that `buildNamedOp` describes, without a body.
static LinalgOp createShell(ImplicitLocOpBuilder &b, OperationName name,
                            ArrayRef<Tensor> inputs, Value init,
                            NamedAttrList attributes) {
  OperationState state(b.getLoc(), name);
  for (const Tensor &input : inputs)
    state.addOperands(input.value);
  state.addOperands(init);
  state.addTypes(init.getType());
  state.addRegion();
  if (name.hasTrait<OpTrait::AttrSizedOperandSegments>())
    attributes.set(
        "operandSegmentSizes",
        b.getDenseI32ArrayAttr({static_cast<int>(inputs.size()), 1}));
  state.attributes = attributes;
  return cast<LinalgOp>(b.create(state));
}

/// Checks what the verifier assumes of a permutation, or of the axes that a
/// broadcast adds.
static llvm::Error checkAxes(LinalgOp op) {
  StringRef name = op->getName().getStringRef();
  StringRef key = isa<linalg::TransposeOp>(op) ? "permutation" : "dimensions";
  auto axes = op->getAttrOfType<DenseI64ArrayAttr>(key);
  int64_t rank = op.getRank(op.getDpsInitOperand(0));
  if (!isa<RankedTensorType>(op->getOperand(0).getType()) || rank == 0)
    return typeError(name + " takes a tensor, and an output that has axes");
  if (!axes || llvm::any_of(axes.asArrayRef(), [&](int64_t axis) {
        return axis < 0 || axis >= rank || count(axes.asArrayRef(), axis) > 1;
      }))
    return valueError(name + ": " + key + " must list distinct axes below " +
                      Twine(rank));
  return llvm::Error::success();
}

/// Checks what an op's loops and its verifier assume of its maps.
static llvm::Error checkMaps(LinalgOp op) {
  StringRef name = op->getName().getStringRef();
  bool isContract = isa<linalg::ContractOp>(op);
  auto given = op->getAttrOfType<ArrayAttr>("indexing_maps");
  if (given ? given.size() != op->getNumOperands() : isContract)
    return valueError(name + " needs an indexing map for each operand");
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  op->removeAttr(linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
  unsigned loops = isContract ? maps[0].getNumDims() : op.getNumLoops();
  bool needsAxes = isMatmulLike(op) && !isContract;
  for (auto [i, map] : llvm::enumerate(maps)) {
    int64_t rank = op.getRank(&op->getOpOperand(i));
    if (map.getNumResults() != rank)
      return valueError(name + ": operand " + Twine(i) + " has " + Twine(rank) +
                        " dimensions, but must have " +
                        Twine(map.getNumResults()));
    if (given && (map.getNumDims() != loops || !map.isProjectedPermutation() ||
                  (needsAxes && rank == 0)))
      return valueError(name + ": indexing map " + Twine(i) +
                        " must pick some of " + Twine(loops) +
                        " loops, each at most once");
  }
  return llvm::Error::success();
}

/// `buildNamedOp`, except that a failure leaves ops behind.
static llvm::Expected<Tensor> buildOrLitter(ImplicitLocOpBuilder &b,
                                            OperationName name,
                                            ArrayRef<Tensor> inputs,
                                            Tensor init,
                                            const NamedAttrList &attributes) {
  LinalgOp op = createShell(b, name, inputs, init.value, attributes);
  if (llvm::Error error = prepare(op))
    return error;
  if (llvm::Error error = isRearrangement(op) ? checkAxes(op) : checkMaps(op))
    return error;
  if (isRearrangement(op) && inputs[0].type->mlir != init.type->mlir) {
    op->erase();
    llvm::Expected<Tensor> input = buildAstype(b, inputs[0], init.type);
    return input ? buildOrLitter(b, name, *input, init, attributes)
                 : input.takeError();
  }
  if (DType wide = getAccumulatorType(init.type);
      reduces(op) && wide != init.type) {
    op->erase();
    Tensor start = cantFail(buildAstype(b, init, wide));
    llvm::Expected<Tensor> sum =
        buildOrLitter(b, name, inputs, start, attributes);
    return sum ? buildAstype(b, *sum, init.type) : sum.takeError();
  }

  SmallVector<DType> types = getBodyTypes(op, inputs, init.type);
  auto mlirTypes = llvm::map_to_vector(
      types, [&](DType type) { return toMLIRType(b.getContext(), type); });
  Region uncast;
  if (llvm::Error error = buildBody(op, uncast, mlirTypes))
    return error;
  Block &body = uncast.front();
  bool hasSign =
      init.type->kind != Kind::Unsigned && init.type->kind != Kind::Bool;
  bool isUpstreams = hasSign || !makeUnsigned(body);
  bool casts = reduces(op) || isa<linalg::CopyOp>(op);
  auto stated = op->getAttrOfType<linalg::TypeFnAttr>("cast");
  bool castsSigned =
      !name.getStringRef().contains("unsigned") &&
      !(stated && stated.getValue() != linalg::TypeFn::cast_signed);
  for (auto [i, input] : llvm::enumerate(inputs)) {
    if (body.getArgument(i).use_empty() || input.type->mlir == types[i]->mlir)
      continue;
    if (llvm::Error error =
            checkCast(input.type, types[i],
                      name.getStringRef() + ": operand " + Twine(i)))
      return error;
    isUpstreams &= casts && isNamedOpCast(input.type, types[i], castsSigned);
  }

  Operation *result = op;
  if (!isUpstreams)
    result = generalize(op, inputs, types, body);
  else if (llvm::Error error = buildNamedBody(op))
    return error;
  ErrorLog log(b.getContext());
  if (failed(verify(result)))
    return valueError(log.str());
  return Tensor{result->getResult(0), init.type};
}

llvm::Expected<Tensor> buildNamedOp(ImplicitLocOpBuilder &b, OperationName name,
                                    ArrayRef<Tensor> inputs, Tensor init,
                                    const NamedAttrList &attributes) {
  if (!isNamedOp(name))
    return valueError(name.getStringRef() + " is not a named op of linalg");
  if (llvm::Error error = checkAttributes(name, b.getLoc(), attributes))
    return error;
  for (NamedAttribute attribute : attributes)
    if (!llvm::is_contained(name.getAttributeNames(), attribute.getName()))
      return typeError(name.getStringRef() + " has no attribute '" +
                       attribute.getName().strref() + "'");

  Block *block = b.getInsertionBlock();
  Block::iterator end = b.getInsertionPoint();
  auto getLast = [&] {
    return end == block->begin() ? nullptr : &*std::prev(end);
  };
  Operation *last = getLast();
  llvm::Expected<Tensor> result =
      buildOrLitter(b, name, inputs, init, attributes);
  while (!result && getLast() != last)
    getLast()->erase();
  return result;
}

} // namespace einloom
