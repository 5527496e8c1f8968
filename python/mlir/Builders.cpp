// Binds the builders of dialects/Builders: the typed ops at an insertion point,
// and the constants.

#include "python/mlir/Bindings.h"
#include "python/mlir/Handles.h"

#include "dialects/Builders/Constants.h"
#include "dialects/Builders/Encodings.h"
#include "dialects/Builders/NamedOps.h"
#include "dialects/Builders/Scalars.h"

#include "mlir/IR/AsmState.h"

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

Shape getShape(mlir::RankedTensorType type, const Sizes &sizes,
               size_t operand) {
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(type.getShape())) {
    if (mlir::ShapedType::isStatic(size))
      shape.push_back({size, false});
    else
      shape.push_back(
          {sizes ? std::optional(sizes->at(operand).at(axis)) : std::nullopt,
           true});
  }
  return shape;
}

void checkEinsum(const std::string &spec, const std::vector<Value> &operands,
                 const Sizes &sizes) {
  llvm::SmallVector<Shape> shapes;
  for (auto [i, operand] : llvm::enumerate(operands))
    shapes.push_back(getShape(
        llvm::cast<mlir::RankedTensorType>(operand.get().getType()), sizes, i));
  check(parseEinsum(spec, shapes));
}

/// An einsum, or without `spec` a matmul.
Typed contract(const InsertionPoint &point, const Attribute &location,
               const std::vector<Typed> &values,
               const std::optional<std::string> &spec,
               const std::optional<std::string> &resultName, const Sizes &sizes,
               const Attribute *encoding) {
  Site site(point, location, values);
  llvm::SmallVector<Shape> shapes;
  for (size_t i = 0; i < values.size(); ++i)
    shapes.push_back(getShape(site.getTensorType(i), sizes, i));
  if (!spec && shapes.size() != 2)
    throw py::type_error("matmul takes two operands");
  Equation equation = check(spec ? parseEinsum(*spec, shapes)
                                 : getMatmulEquation(shapes[0], shapes[1]));
  DType resultType = resultName ? check(parseDType(*resultName)) : nullptr;
  return site.wrap(buildContraction(site.b, equation, site.operands, resultType,
                                    encoding ? encoding->attribute : nullptr));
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

/// A resource that reads the bytes of `array` where they lie, and keeps it.
Attribute borrowConstant(const Type &type, const py::buffer &array) {
  constexpr size_t kAlignment = 64; // that it gets in a file
  auto view = std::make_shared<py::buffer_info>(array.request());
  llvm::ArrayRef bytes(static_cast<const char *>(view->ptr), view->size);
  return {*type.context,
          mlir::DenseResourceElementsAttr::get(
              llvm::cast<mlir::ShapedType>(type.type), "resource",
              mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
                  bytes, kAlignment, [view](void *, size_t, size_t) {}))};
}

Attribute makeEncoding(Context &context,
                       const std::vector<std::array<int64_t, 4>> &levels,
                       unsigned indexBits) {
  auto words = llvm::map_to_vector(levels, [](const auto &level) {
    return LoomLevel{level[0], level[1], level[2], level[3]};
  });
  return {context, getEncoding(&context.mlir, words, indexBits)};
}

Attribute makeSparseConstant(const Type &type, const Attribute &indices,
                             const Attribute &values) {
  return {*type.context,
          mlir::SparseElementsAttr::get(
              llvm::cast<mlir::ShapedType>(type.type),
              llvm::cast<mlir::DenseElementsAttr>(indices.attribute),
              llvm::cast<mlir::DenseElementsAttr>(values.attribute))};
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
  m.def("check_einsum", checkEinsum);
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
  m.def("borrowed_constant", borrowConstant);
  m.def("sparse_constant", makeSparseConstant);
  m.def("sparse_encoding", makeEncoding);
  m.def("encode_if_sparse", [](const Value &result, const Attribute &encoding) {
    return encodeIfSparse(result.get(), encoding.attribute);
  });
  m.def("encode_floats", encodeFloats);
  m.def("decode_float", decodeFloat);
}

} // namespace einloom::python
