// Binds the builders of dialects/Builders: the typed ops at an insertion point,
// and the constants.

#include "python/mlir/Bindings.h"
#include "python/mlir/Handles.h"

#include "dialects/Builders/Constants.h"
#include "dialects/Builders/NamedOps.h"
#include "dialects/Builders/Scalars.h"

namespace einloom::python {
namespace {

/// A value, and the name of its element type.
using Typed = std::pair<Value, std::string>;
using Sizes = std::optional<std::vector<std::vector<int64_t>>>;

/// A place to build at, and the operands of what is built there.
struct Site {
  Site(const InsertionPoint &point, const Attribute &location,
       const std::vector<Typed> &values)
      : b(llvm::cast<mlir::LocationAttr>(location.attribute),
          getBuilder(point)) {
    llvm::SmallVector<Arena::Ref> arenas{point.first.arena};
    for (const auto &[value, name] : values) {
      Tensor operand{value.get(), check(parseDType(name))};
      mlir::Type type = operand.value.getType();
      if (auto tensor = llvm::dyn_cast<mlir::RankedTensorType>(type))
        type = tensor.getElementType();
      if (type != toMLIRType(b.getContext(), operand.type))
        throw py::type_error("operand " + std::to_string(operands.size()) +
                             " does not hold " + name);
      operands.push_back(operand);
      arenas.push_back(value.arena);
    }
    arena = Arena::merge(arenas);
  }

  mlir::RankedTensorType getTensorType(size_t operand) const {
    mlir::Type type = operands[operand].value.getType();
    if (auto tensor = llvm::dyn_cast<mlir::RankedTensorType>(type))
      return tensor;
    throw py::type_error("operand " + std::to_string(operand) +
                         " is a scalar, but must be a tensor");
  }

  Typed wrap(llvm::Expected<Tensor> built) const {
    Tensor result = check(std::move(built));
    return {{arena, result.value}, std::string(result.type->name)};
  }

  mlir::ImplicitLocOpBuilder b;
  llvm::SmallVector<Tensor> operands;
  Arena::Ref arena;
};

/// An einsum, or without `spec` a matmul.
Typed contract(const InsertionPoint &point, const Attribute &location,
               const std::vector<Typed> &values,
               const std::optional<std::string> &spec,
               const std::optional<std::string> &resultName,
               const Sizes &sizes) {
  Site site(point, location, values);
  llvm::SmallVector<Shape> shapes(values.size());
  for (auto [i, shape] : llvm::enumerate(shapes)) {
    for (auto [axis, size] :
         llvm::enumerate(site.getTensorType(i).getShape())) {
      if (mlir::ShapedType::isStatic(size))
        shape.push_back({size, false});
      else
        shape.push_back(
            {sizes ? std::optional(sizes->at(i).at(axis)) : std::nullopt,
             true});
    }
  }
  if (!spec && shapes.size() != 2)
    throw py::type_error("matmul takes two operands");
  Equation equation = check(spec ? parseEinsum(*spec, shapes)
                                 : getMatmulEquation(shapes[0], shapes[1]));
  DType resultType = resultName ? check(parseDType(*resultName)) : nullptr;
  return site.wrap(
      buildContraction(site.b, equation, site.operands, resultType));
}

/// Casts a tensor or a scalar.
Typed astype(const InsertionPoint &point, const Attribute &location,
             const std::array<Typed, 1> &value, const std::string &name) {
  Site site(point, location, {value[0]});
  Tensor operand = site.operands.front();
  DType type = check(parseDType(name));
  if (llvm::isa<mlir::RankedTensorType>(operand.value.getType()))
    return site.wrap(buildAstype(site.b, operand, type));
  check(checkCast(operand.type, type, "astype: the operand"));
  return site.wrap(
      Tensor{buildCast(site.b, operand.value, operand.type, type), type});
}

/// The last of `values` is the output.
Typed applyNamedOp(const InsertionPoint &point, const Attribute &location,
                   const std::vector<Typed> &values, const std::string &name,
                   const Attribute &attributes) {
  Site site(point, location, values);
  if (values.empty())
    throw py::type_error(name + " needs an output");
  site.getTensorType(values.size() - 1);
  return site.wrap(buildNamedOp(
      site.b, mlir::OperationName(name, site.b.getContext()),
      llvm::ArrayRef(site.operands).drop_back(), site.operands.back(),
      llvm::cast<mlir::DictionaryAttr>(attributes.attribute)));
}

std::vector<std::string> getNamedOps(Context &context) {
  std::vector<std::string> names;
  for (mlir::OperationName name : context.mlir.getRegisteredOperations())
    if (isNamedOp(name))
      names.push_back(name.getStringRef().str());
  return names;
}

/// A resource if it has a `name`. The capsule is read but not consumed.
Attribute makeConstant(const Type &type, const py::capsule &capsule,
                       const std::optional<std::string> &name) {
  if (llvm::StringRef(capsule.name()) != "dltensor_versioned")
    throw py::type_error("expected a versioned DLPack capsule");
  const auto *managed = capsule.get_pointer<DLManagedTensorVersioned>();
  ConstantSource source{managed->dl_tensor, managed->flags};
  auto shaped = llvm::cast<mlir::ShapedType>(type.type);
  if (name)
    return {*type.context, check(getResourceAttr(shaped, source, *name))};
  return {*type.context, check(getDenseAttr(shaped, source))};
}

/// Rounds each value once, and gives its bits as an attribute stores them.
py::bytes encodeFloats(const Type &type, const std::vector<double> &values) {
  auto floatType = llvm::cast<mlir::FloatType>(type.type);
  size_t size = llvm::divideCeil(floatType.getWidth(), 8);
  std::vector<uint8_t> bytes(values.size() * size);
  for (auto [i, value] : llvm::enumerate(values)) {
    llvm::APFloat number(value);
    bool isInexact = false;
    number.convert(floatType.getFloatSemantics(),
                   llvm::APFloat::rmNearestTiesToEven, &isInexact);
    llvm::StoreIntToMemory(number.bitcastToAPInt(), &bytes[i * size], size);
  }
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

double decodeFloat(const Type &type, const std::string &hex) {
  auto floatType = llvm::cast<mlir::FloatType>(type.type);
  llvm::APInt bits(floatType.getWidth(), hex, 16);
  return mlir::FloatAttr::getValueAsDouble(
      {floatType.getFloatSemantics(), bits});
}

} // namespace

void bindBuilders(py::module_ &m) {
  m.def("contract", contract);
  m.def("astype", astype);
  m.def("apply_named_op", applyNamedOp);
  m.def("named_ops", getNamedOps);
  m.def("element_type", [](Context &context, const std::string &name) {
    return Type(context, toMLIRType(&context.mlir, check(parseDType(name))));
  });
  m.def("dtype_name", [](const Type &type) -> std::optional<std::string_view> {
    DType dtype = toDType(type.type);
    return dtype ? std::optional(dtype->name) : std::nullopt;
  });
  m.def("constant", makeConstant);
  m.def("encode_floats", encodeFloats);
  m.def("decode_float", decodeFloat);
}

} // namespace einloom::python
