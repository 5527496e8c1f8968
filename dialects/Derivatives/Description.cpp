#include "dialects/Derivatives/Description.h"

#include "dialects/Builders/ElementTypes.h"
#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Passes.h"
#include "dialects/Sparse/Format.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Pipeline.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "llvm/Support/SHA256.h"

namespace mlir::loom::derivatives {
namespace {

namespace json = llvm::json;

class HashStream : public llvm::raw_ostream {
public:
  HashStream() : raw_ostream(/*unbuffered=*/true) {}
  std::string hex() { return llvm::toHex(hash.final(), /*LowerCase=*/true); }

private:
  void write_impl(const char *data, size_t size) override {
    hash.update(StringRef(data, size));
    written += size;
  }
  uint64_t current_pos() const override { return written; }

  llvm::SHA256 hash;
  uint64_t written = 0;
};

// The same for the same code in another file or on another line.
std::string digestOf(ModuleOp module) {
  OwningOpRef<ModuleOp> copy = module.clone();
  Location nowhere = UnknownLoc::get(module.getContext());
  copy->walk([&](Operation *op) {
    op->setLoc(nowhere);
    if (isa<CheckOp, BoundOp>(op))
      op->setAttr("message", StringAttr::get(module.getContext()));
  });
  copy->walk([&](Block *block) {
    for (BlockArgument argument : block->getArguments())
      argument.setLoc(nowhere);
  });
  HashStream stream;
  (void)writeBytecodeToFile(*copy, stream);
  return stream.hex();
}

json::Value toJSON(Attribute attribute) {
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return json::Array(llvm::map_range(list, toJSON));
  if (auto list = dyn_cast<DenseI64ArrayAttr>(attribute))
    return json::Array(list.asArrayRef());
  if (auto text = dyn_cast<StringAttr>(attribute))
    return text.str();
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    return number.getInt();
  return nullptr;
}

ArrayRef<int64_t> shapeOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

json::Object describeOperand(Value value, Attribute dtype) {
  json::Array shape;
  for (int64_t size : shapeOf(value.getType()))
    shape.push_back(ShapedType::isStatic(size) ? json::Value(size) : nullptr);
  json::Value words = nullptr;
  if (std::optional<Format> format = Format::of(value.getType()))
    words = json::Array(format->words());
  return json::Object{
      {"shape", std::move(shape)},
      {"dtype",
       dtype
           ? toJSON(dtype)
           : std::string(einloom::toDType(getElementTypeOrSelf(value))->name)},
      {"format", std::move(words)}};
}

// Writes out how sizes follow from those of the arguments.
class SizeProgram {
public:
  explicit SizeProgram(TypeRange arguments) : arguments(arguments) {}

  size_t lineOf(Value size) {
    if (auto known = numbers.find(size); known != numbers.end())
      return known->second;
    json::Value line = spell(size);
    lines.push_back(std::move(line));
    return numbers[size] = lines.size() - 1;
  }

  json::Array lines;

private:
  json::Value spell(Value size) {
    if (DenseIntElementsAttr splat; matchPattern(size, m_Constant(&splat)))
      return splat.getSplatValue<APInt>().getSExtValue();
    if (std::optional<int64_t> number = getConstantIntValue(size))
      return *number;
    Operation *op = size.getDefiningOp();
    if (auto own = dyn_cast<SizeOp>(op))
      return json::Array{"size", own.getPosition(), own.getDimension()};
    if (auto pattern = dyn_cast<PatternOp>(op))
      return json::Array{"size", pattern.getPosition(),
                         shapeOf(arguments[pattern.getPosition()]).size()};
    if (isa<tensor::FromElementsOp, arith::IndexCastOp>(op))
      return spell(op->getOperand(0));
    if (!isa<arith::ArithDialect>(op->getDialect()))
      return nullptr;
    auto comparison = dyn_cast<arith::CmpIOp>(op);
    json::Array line{comparison ? stringifyEnum(comparison.getPredicate())
                                : op->getName().stripDialect()};
    for (Value operand : op->getOperands())
      line.push_back(lineOf(operand));
    return line;
  }

  TypeRange arguments;
  DenseMap<Value, size_t> numbers;
};

// Compiles, as far as kernels, a copy of the function that gives only the
// sparse results and the dynamic sizes of all. That says where each comes from.
LogicalResult inferResults(func::FuncOp function, json::Array &results,
                           json::Array &lines) {
  OwningOpRef<ModuleOp> module =
      cast<ModuleOp>(function->getParentOp()).clone();
  func::FuncOp probe = mainOf(*module);
  Emitter e(returnOf(probe));
  SmallVector<Result> asked;
  for (Result result : resultsOf(probe)) {
    if (isSparse(result.value))
      asked.push_back(result);
    for (auto [d, size] : llvm::enumerate(shapeOf(result.value.getType())))
      if (ShapedType::isDynamic(size))
        asked.push_back({e.dim(result.value, d)});
  }
  if (asked.empty())
    return success();
  setResults(probe, asked);
  PassManager passes(function.getContext());
  passes.enableVerifier(false);
  passes.addPass(createNormalizePass());
  buildKernelStage(passes, {"", "", /*reference=*/true});
  passes.addPass(createLowerAffinePass());
  if (failed(passes.run(*module)))
    return failure();

  SmallVector<PublishOp> answers = collect<PublishOp>(*module);
  llvm::sort(answers, [](PublishOp a, PublishOp b) {
    return a.getPosition() < b.getPosition();
  });
  SizeProgram sizes(function.getArgumentTypes());
  // There are none after a check that always fails.
  const PublishOp *next =
      answers.size() == asked.size() ? answers.begin() : nullptr;
  for (json::Value &each : results) {
    json::Object &result = *each.getAsObject();
    if (next && result.getArray("format")) {
      PublishOp answer = *next++;
      auto fields =
          cast<DictionaryAttr>(answer->getParentOp()->getAttrOfType<ArrayAttr>(
              attr::kResults)[answer.getPosition()]);
      if (Attribute shared = fields.get(attr::kPattern))
        result["pattern"] = toJSON(shared);
    }
    json::Array formulas;
    for (const json::Value &size : *result.getArray("shape"))
      if (next && size.getAsNull())
        formulas.push_back(sizes.lineOf(PublishOp(*next++).getValue()));
    result["lines"] = std::move(formulas);
  }
  lines = std::move(sizes.lines);
  return success();
}

} // namespace

FailureOr<json::Object> describe(func::FuncOp function) {
  auto module = cast<ModuleOp>(function->getParentOp());
  json::Object description;
  for (StringRef name : {kInputs, kShardings})
    if (Attribute note = module->removeAttr(name))
      description[name] = toJSON(note);

  json::Array arguments, results, sizes;
  for (auto [i, argument] : llvm::enumerate(function.getArguments()))
    arguments.push_back(
        describeOperand(argument, function.getArgAttr(i, attr::kDType)));
  for (auto [i, result] : llvm::enumerate(returnOf(function)->getOperands()))
    results.push_back(
        describeOperand(result, function.getResultAttr(i, attr::kDType)));
  if (failed(inferResults(function, results, sizes)))
    return failure();
  description["name"] = llvm::toHex(function.getName());
  description["digest"] = digestOf(module);
  description["arguments"] = std::move(arguments);
  description["results"] = std::move(results);
  description["sizes"] = std::move(sizes);
  return description;
}

} // namespace mlir::loom::derivatives
