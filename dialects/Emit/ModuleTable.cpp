// Describes the entries of a module: as the structures of runtime/abi/abi.h for
// the runtime, and as JSON for tools that do not run the code.

#include "dialects/Builders/ElementTypes.h"
#include "dialects/Emit/Emit.h"
#include "dialects/Support/Signature.h"
#include "dialects/Support/Upstream.h"
#include "runtime/abi/abi.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"

namespace mlir::loom {
namespace {

namespace abi = einloom::abi;
using Constants = SmallVector<llvm::Constant *>;

static_assert(LOOM_DYNAMIC == ShapedType::kDynamic);

// An argument or result of an entry.
struct OperandType {
  OperandType(DictionaryAttr fields, bool isArgument)
      : type(cast<ShapedType>(fields.getAs<TypeAttr>(attr::kType).getValue())),
        strides(fields.getAs<DenseI64ArrayAttr>(attr::kStrides)),
        format(fields.getAs<DenseI64ArrayAttr>(attr::kFormat)),
        updates(fields.getAs<IntegerAttr>(attr::kUpdates)),
        pattern(fields.getAs<IntegerAttr>(attr::kPattern)) {
    auto dtype = fields.getAs<StringAttr>(attr::kDType);
    element = dtype ? abi::findElementType(dtype.getValue())
                    : einloom::toDType(type.getElementType());
    isSignless = isArgument && !dtype && element->isInteger() &&
                 !type.getElementType().isIndex();
  }

  ShapedType type;
  DenseI64ArrayAttr strides, format;
  IntegerAttr updates, pattern;
  const abi::ElementType *element;
  bool isSignless;
};

SmallVector<OperandType> operandsOf(Operation *entry, StringRef kind) {
  SmallVector<OperandType> operands;
  for (auto fields :
       entry->getAttrOfType<ArrayAttr>(kind).getAsRange<DictionaryAttr>())
    operands.emplace_back(fields, kind == attr::kArguments);
  return operands;
}

llvm::json::Array toJson(ArrayRef<int64_t> numbers) {
  llvm::json::Array array;
  for (int64_t number : numbers)
    array.push_back(number == LOOM_DYNAMIC ? llvm::json::Value(nullptr)
                                           : number);
  return array;
}

llvm::json::Array toJson(ArrayRef<OperandType> operands) {
  llvm::json::Array array;
  for (const OperandType &operand : operands) {
    llvm::json::Object fields{{"dtype", StringRef(operand.element->name)},
                              {"shape", toJson(operand.type.getShape())}};
    if (operand.isSignless)
      fields["signless"] = true;
    if (operand.strides)
      fields["strides"] = toJson(operand.strides.asArrayRef());
    if (operand.format)
      fields["format"] = toJson(operand.format.asArrayRef());
    if (operand.updates)
      fields["update_of"] = operand.updates.getInt();
    if (operand.pattern)
      fields["pattern_of"] = operand.pattern.getInt();
    array.push_back(std::move(fields));
  }
  return array;
}

class TableBuilder {
public:
  explicit TableBuilder(llvm::Module &code)
      : code(code), b(code.getContext()) {}

  void build(ModuleOp module) {
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (Attribute entry = function->getAttr(attr::kShapesOf))
        shapes[entry] = code.getFunction(function.getName());
    Constants functions;
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (function->hasAttr(attr::kEntry))
        functions.push_back(describe(function));
    llvm::Constant *table = global(llvm::ConstantStruct::getAnon(
        {b.getInt64(LOOM_ABI_VERSION), b.getInt64(functions.size()),
         array(functions), b.getInt64(sizeof(LoomFunction)),
         b.getInt64(sizeof(LoomOperand)),
         zeros(sizeof(LoomModule::reserved))}));

    for (llvm::Function &function : code)
      if (!function.isDeclaration())
        function.setLinkage(llvm::GlobalValue::InternalLinkage);
    llvm::Function *query = llvm::Function::Create(
        llvm::FunctionType::get(b.getPtrTy(), /*isVarArg=*/false),
        llvm::GlobalValue::ExternalLinkage, LOOM_QUERY_SYMBOL, code);
    b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", query));
    b.CreateRet(table);
  }

private:
  llvm::Constant *null() {
    return llvm::ConstantPointerNull::get(b.getPtrTy());
  }

  llvm::Constant *zeros(size_t bytes) {
    return llvm::ConstantAggregateZero::get(
        llvm::ArrayType::get(b.getInt8Ty(), bytes));
  }

  llvm::Constant *number(Attribute value, int64_t otherwise) {
    return b.getInt64(value ? cast<IntegerAttr>(value).getInt() : otherwise);
  }

  llvm::Constant *global(llvm::Constant *value) {
    return new llvm::GlobalVariable(code, value->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }

  llvm::Constant *array(ArrayRef<llvm::Constant *> elements) {
    return global(llvm::ConstantStruct::getAnon(b.getContext(), elements));
  }

  llvm::Constant *array(ArrayRef<int64_t> numbers) {
    return global(llvm::ConstantDataArray::get(b.getContext(), numbers));
  }

  llvm::Constant *describe(const OperandType &operand) {
    return llvm::ConstantStruct::getAnon(
        {b.getInt8(operand.element->code), b.getInt8(operand.element->bits),
         b.getInt16(operand.isSignless ? LOOM_OPERAND_SIGNLESS : 0),
         b.getInt32(operand.type.getRank()), array(operand.type.getShape()),
         operand.strides ? array(operand.strides.asArrayRef()) : null(),
         number(operand.updates, -1),
         operand.format ? array(operand.format.asArrayRef()) : null(),
         number(operand.pattern, -1), zeros(sizeof(LoomOperand::reserved))});
  }

  llvm::Constant *describe(LLVM::LLVMFuncOp entry) {
    Constants fields{
        global(llvm::ConstantDataArray::getString(
            b.getContext(), entry->getAttrOfType<StringAttr>(attr::kEntry))),
        code.getFunction(entry.getName()),
        b.getInt64(entry->hasAttr(attr::kFailsLate) ? LOOM_FUNCTION_FAILS_LATE
                                                    : 0),
        number(entry->getAttr(attr::kCost), -1)};
    for (StringRef kind : {attr::kArguments, attr::kResults}) {
      Constants operands;
      for (const OperandType &operand : operandsOf(entry, kind))
        operands.push_back(describe(operand));
      fields.append({b.getInt64(operands.size()), array(operands)});
    }
    fields.append({shapes.lookup_or(entry->getAttr(attr::kEntry), null()),
                   zeros(sizeof(LoomFunction::reserved))});
    return llvm::ConstantStruct::getAnon(fields);
  }

  llvm::Module &code;
  llvm::IRBuilder<> b;
  DenseMap<Attribute, llvm::Constant *> shapes; // by the name of the entry
};

} // namespace

void addModuleTable(ModuleOp module, llvm::Module &code) {
  TableBuilder(code).build(module);
}

std::string describeModule(ModuleOp module) {
  llvm::json::Array functions;
  for (Operation &entry : *module.getBody())
    if (auto name = entry.getAttrOfType<StringAttr>(attr::kEntry))
      functions.push_back(llvm::json::Object{
          {"name", name.getValue()},
          {"arguments", toJson(operandsOf(&entry, attr::kArguments))},
          {"results", toJson(operandsOf(&entry, attr::kResults))}});
  return llvm::formatv("{0}", llvm::json::Value(llvm::json::Object{
                                  {"functions", std::move(functions)}}));
}

} // namespace mlir::loom
