// Builds the structures of runtime/abi/abi.h as LLVM constants.

#include "dialects/Builders/ElementTypes.h"
#include "dialects/Emit/Emit.h"
#include "dialects/Support/Signature.h"
#include "dialects/Support/Upstream.h"
#include "runtime/abi/abi.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace mlir::loom {
namespace {

namespace abi = einloom::abi;
using Constants = SmallVector<llvm::Constant *>;

static_assert(LOOM_DYNAMIC == ShapedType::kDynamic);

class TableBuilder {
public:
  explicit TableBuilder(llvm::Module &code)
      : code(code), b(code.getContext()) {}

  void build(ModuleOp module) {
    Constants functions;
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (function->hasAttr(attr::kEntry))
        functions.push_back(describe(function));
    llvm::Constant *prepare = code.getFunction(attr::kPrepare);
    llvm::Constant *table = global(llvm::ConstantStruct::getAnon(
        {b.getInt64(LOOM_ABI_VERSION), b.getInt64(functions.size()),
         array(functions), prepare ? prepare : null(),
         number(module->getAttr(attr::kPreparedBytes), 0)}));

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

  llvm::Constant *describe(DictionaryAttr operand, bool isArgument) {
    auto type =
        cast<ShapedType>(operand.getAs<TypeAttr>(attr::kType).getValue());
    auto dtype = operand.getAs<StringAttr>(attr::kDType);
    auto strides = operand.getAs<DenseI64ArrayAttr>(attr::kStrides);
    auto format = operand.getAs<DenseI64ArrayAttr>(attr::kFormat);
    const abi::ElementType &element =
        dtype ? *abi::findElementType(dtype.getValue())
              : *einloom::toDType(type.getElementType());
    bool isSignless = isArgument && !dtype && element.isInteger() &&
                      !type.getElementType().isIndex();
    return llvm::ConstantStruct::getAnon(
        {b.getInt8(element.code), b.getInt8(element.bits),
         b.getInt16(isSignless ? LOOM_OPERAND_SIGNLESS : 0),
         b.getInt32(type.getRank()), array(type.getShape()),
         strides ? array(strides.asArrayRef()) : null(),
         number(operand.get(attr::kUpdates), -1),
         format ? array(format.asArrayRef()) : null(),
         number(operand.get(attr::kPattern), -1)});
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
      for (auto operand :
           entry->getAttrOfType<ArrayAttr>(kind).getAsRange<DictionaryAttr>())
        operands.push_back(describe(operand, kind == attr::kArguments));
      fields.append({b.getInt64(operands.size()), array(operands)});
    }
    return llvm::ConstantStruct::getAnon(fields);
  }

  llvm::Module &code;
  llvm::IRBuilder<> b;
};

} // namespace

void addModuleTable(ModuleOp module, llvm::Module &code) {
  TableBuilder(code).build(module);
}

} // namespace mlir::loom
