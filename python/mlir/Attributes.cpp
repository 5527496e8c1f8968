// Binds types and attributes: a function that makes each kind, and `parts`,
// which takes any of them apart. `einloom.ir` checks the arguments.

#include "python/mlir/Bindings.h"
#include "python/mlir/Handles.h"

#include "dialects/Builders/CheckedOps.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/SmallString.h"

namespace einloom::python {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using mlir::AffineExprKind;

template <class T>
std::string print(T printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

template <class Handle, class Range>
py::list wrapAll(Context &context, Range &&range) {
  py::list handles;
  for (auto element : range)
    handles.append(Handle(context, element));
  return handles;
}

llvm::SmallVector<mlir::Type> unwrap(const std::vector<Type> &types) {
  return llvm::map_to_vector(types, [](const Type &t) { return t.type; });
}

/// The name of a class of `einloom.ir`, then what the type consists of.
py::tuple getTypeParts(const Type &self) {
  Context &context = *self.context;
  if (auto integer = dyn_cast<mlir::IntegerType>(self.type))
    return py::make_tuple("IntegerType", integer.getWidth(), integer.isSigned(),
                          integer.isUnsigned());
  if (auto real = dyn_cast<mlir::FloatType>(self.type))
    return py::make_tuple("FloatType", real.getWidth());
  if (auto complex = dyn_cast<mlir::ComplexType>(self.type))
    return py::make_tuple("ComplexType",
                          Type(context, complex.getElementType()));
  if (auto function = dyn_cast<mlir::FunctionType>(self.type))
    return py::make_tuple("FunctionType",
                          wrapAll<Type>(context, function.getInputs()),
                          wrapAll<Type>(context, function.getResults()));
  auto shaped = dyn_cast<mlir::ShapedType>(self.type);
  if (!shaped || !shaped.hasRank())
    return py::make_tuple(self.type.isIndex() ? "IndexType" : "Type");
  auto tensor = dyn_cast<mlir::RankedTensorType>(self.type);
  std::optional<Attribute> encoding;
  if (tensor && tensor.getEncoding())
    encoding.emplace(context, tensor.getEncoding());
  return py::make_tuple(tensor ? "RankedTensorType" : "ShapedType",
                        shaped.getShape().vec(),
                        Type(context, shaped.getElementType()), encoding);
}

/// An affine expression is (kind, number) or (kind, left, right).
py::tuple toTuple(mlir::AffineExpr expr) {
  auto kind = static_cast<int>(expr.getKind());
  if (auto binary = dyn_cast<mlir::AffineBinaryOpExpr>(expr))
    return py::make_tuple(kind, toTuple(binary.getLHS()),
                          toTuple(binary.getRHS()));
  if (auto dimension = dyn_cast<mlir::AffineDimExpr>(expr))
    return py::make_tuple(kind, dimension.getPosition());
  if (auto symbol = dyn_cast<mlir::AffineSymbolExpr>(expr))
    return py::make_tuple(kind, symbol.getPosition());
  return py::make_tuple(kind, cast<mlir::AffineConstantExpr>(expr).getValue());
}

mlir::AffineExpr toExpr(mlir::MLIRContext *context, const py::tuple &expr) {
  auto kind = static_cast<AffineExprKind>(expr[0].cast<int>());
  if (kind <= AffineExprKind::LAST_AFFINE_BINARY_OP)
    return getAffineBinaryOpExpr(kind, toExpr(context, expr[1]),
                                 toExpr(context, expr[2]));
  auto number = expr[1].cast<int64_t>();
  if (kind == AffineExprKind::DimId)
    return getAffineDimExpr(number, context);
  if (kind == AffineExprKind::SymbolId)
    return getAffineSymbolExpr(number, context);
  return getAffineConstantExpr(number, context);
}

/// The name of a class of `einloom.ir`, then the attribute's value.
py::tuple getAttributeParts(const Attribute &self) {
  Context &context = *self.context;
  mlir::Attribute any = self.attribute;
  if (auto integer = dyn_cast<mlir::IntegerAttr>(any)) {
    bool isBool = isa<mlir::BoolAttr>(any);
    llvm::SmallString<32> digits;
    integer.getValue().toString(
        digits, 16, !isBool && !integer.getType().isUnsignedInteger());
    return py::make_tuple(isBool ? "BoolAttr" : "IntegerAttr", digits.c_str());
  }
  if (auto real = dyn_cast<mlir::FloatAttr>(any))
    return py::make_tuple("FloatAttr", real.getValueAsDouble());
  if (auto string = dyn_cast<mlir::StringAttr>(any))
    return py::make_tuple("StringAttr", py::bytes(string.str()));
  if (auto type = dyn_cast<mlir::TypeAttr>(any))
    return py::make_tuple("TypeAttr", Type(context, type.getValue()));
  if (auto array = dyn_cast<mlir::ArrayAttr>(any))
    return py::make_tuple("ArrayAttr", wrapAll<Attribute>(context, array));
  if (auto array = dyn_cast<mlir::DenseI32ArrayAttr>(any))
    return py::make_tuple("DenseI32ArrayAttr", array.asArrayRef().vec());
  if (auto array = dyn_cast<mlir::DenseI64ArrayAttr>(any))
    return py::make_tuple("DenseI64ArrayAttr", array.asArrayRef().vec());
  if (auto dictionary = dyn_cast<mlir::DictionaryAttr>(any)) {
    py::dict entries;
    for (mlir::NamedAttribute entry : dictionary)
      entries[py::str(entry.getName().str())] =
          Attribute(context, entry.getValue());
    return py::make_tuple("DictAttr", entries);
  }
  if (auto symbol = dyn_cast<mlir::SymbolRefAttr>(any)) {
    std::vector<std::string> path{symbol.getRootReference().str()};
    for (mlir::FlatSymbolRefAttr nested : symbol.getNestedReferences())
      path.push_back(nested.getValue().str());
    return py::make_tuple(
        path.size() == 1 ? "FlatSymbolRefAttr" : "SymbolRefAttr", path);
  }
  if (auto attribute = dyn_cast<mlir::AffineMapAttr>(any)) {
    mlir::AffineMap map = attribute.getValue();
    py::list results;
    for (mlir::AffineExpr result : map.getResults())
      results.append(toTuple(result));
    return py::make_tuple("AffineMapAttr", map.getNumDims(),
                          map.getNumSymbols(), results);
  }
  if (auto dense = dyn_cast<mlir::DenseIntOrFPElementsAttr>(any))
    return py::make_tuple("DenseElementsAttr", dense.isSplat());
  if (auto sparse = dyn_cast<mlir::SparseElementsAttr>(any))
    return py::make_tuple("SparseElementsAttr",
                          Attribute(context, sparse.getIndices()),
                          Attribute(context, sparse.getValues()));
  if (auto resource = dyn_cast<mlir::DenseResourceElementsAttr>(any))
    return py::make_tuple("DenseResourceElementsAttr",
                          resource.getRawHandle().getKey().str());
  return py::make_tuple(isa<mlir::UnitAttr>(any) ? "UnitAttr" : "Attribute");
}

/// The stored bytes of an elements attribute.
py::buffer_info getBytes(const Attribute &self) {
  llvm::ArrayRef<char> bytes;
  if (auto dense = dyn_cast<mlir::DenseIntOrFPElementsAttr>(self.attribute))
    bytes = dense.getRawData();
  if (auto resource = dyn_cast<mlir::DenseResourceElementsAttr>(self.attribute))
    bytes = resource.getData();
  const void *data = bytes.empty() ? "" : bytes.data();
  return {static_cast<const uint8_t *>(data),
          static_cast<py::ssize_t>(bytes.size())};
}

template <class Handle, class Parsed>
Handle wrapParsed(Context &context, Parsed parsed, const ErrorLog &log) {
  if (!parsed)
    throw py::value_error(log.str());
  return {context, parsed};
}

void bindTypeMakers(py::class_<Context, std::shared_ptr<Context>> &context) {
  context
      .def("parse_type",
           [](Context &self, const std::string &text) {
             ErrorLog log(&self.mlir);
             return wrapParsed<Type>(self, parseType(text, &self.mlir), log);
           })
      .def("tensor_type",
           [](Context &self, const std::vector<int64_t> &shape,
              const Type &element, const Attribute *encoding) {
             ErrorLog log(&self.mlir);
             auto type = mlir::RankedTensorType::getChecked(
                 [&] { return emitError(mlir::UnknownLoc::get(&self.mlir)); },
                 shape, element.type, encoding ? encoding->attribute : nullptr);
             return wrapParsed<Type>(self, type, log);
           })
      .def("function_type", [](Context &self, const std::vector<Type> &inputs,
                               const std::vector<Type> &results) {
        return Type(self, mlir::FunctionType::get(&self.mlir, unwrap(inputs),
                                                  unwrap(results)));
      });
}

/// Binds `make(builder, arguments...)` as a method of the context.
template <class... Arguments>
auto makes(mlir::Attribute (*make)(mlir::Builder, Arguments...)) {
  return [make](Context &self, Arguments... arguments) {
    return Attribute(self, make(mlir::Builder(&self.mlir), arguments...));
  };
}

void bindAttributeMakers(
    py::class_<Context, std::shared_ptr<Context>> &context) {
  using mlir::Builder;
  using Made = mlir::Attribute;
  using String = const std::string &;
  context.def("parse_attribute", [](Context &self, String text) {
    ErrorLog log(&self.mlir);
    return wrapParsed<Attribute>(self, parseAttribute(text, &self.mlir), log);
  });
  context.def("integer", makes(+[](Builder b, const Type &type, unsigned width,
                                   String hex) -> Made {
                return b.getIntegerAttr(type.type, llvm::APInt(width, hex, 16));
              }));
  context.def("real",
              makes(+[](Builder b, const Type &type, double value) -> Made {
                return b.getFloatAttr(type.type, value);
              }));
  context.def("string", makes(+[](Builder b, String text) -> Made {
                return b.getStringAttr(text);
              }));
  context.def("type_attribute", makes(+[](Builder, const Type &type) -> Made {
                return mlir::TypeAttr::get(type.type);
              }));
  context.def("array",
              makes(+[](Builder b, const std::vector<Attribute> &all) -> Made {
                return b.getArrayAttr(llvm::map_to_vector(
                    all, [](const Attribute &one) { return one.attribute; }));
              }));
  context.def("integer_array",
              makes(+[](Builder b, unsigned width,
                        const std::vector<int64_t> &all) -> Made {
                if (width == 64)
                  return b.getDenseI64ArrayAttr(all);
                return b.getDenseI32ArrayAttr(llvm::to_vector_of<int32_t>(all));
              }));
  context.def("dictionary",
              makes(+[](Builder b,
                        const std::map<std::string, Attribute> &all) -> Made {
                mlir::NamedAttrList entries;
                for (const auto &[name, value] : all)
                  entries.append(name, value.attribute);
                return entries.getDictionary(b.getContext());
              }));
  context.def(
      "symbol",
      makes(+[](Builder b, const std::vector<std::string> &path) -> Made {
        llvm::SmallVector<mlir::FlatSymbolRefAttr> nested;
        for (String name : llvm::drop_begin(path))
          nested.push_back(mlir::FlatSymbolRefAttr::get(b.getContext(), name));
        return mlir::SymbolRefAttr::get(b.getContext(), path.front(), nested);
      }));
  context.def(
      "affine_map", makes(+[](Builder b, unsigned dimensions, unsigned symbols,
                              const py::list &results) -> Made {
        llvm::SmallVector<mlir::AffineExpr> exprs;
        for (py::handle result : results)
          exprs.push_back(toExpr(b.getContext(), result.cast<py::tuple>()));
        return mlir::AffineMapAttr::get(
            mlir::AffineMap::get(dimensions, symbols, exprs, b.getContext()));
      }));
  context.def("file_location", makes(+[](Builder b, String file, unsigned line,
                                         unsigned column) -> Made {
                return mlir::FileLineColLoc::get(b.getContext(), file, line,
                                                 column);
              }));
  context.def(
      "name_location",
      makes(+[](Builder b, String name, const Attribute &child) -> Made {
        return mlir::NameLoc::get(b.getStringAttr(name),
                                  cast<mlir::LocationAttr>(child.attribute));
      }));
}

} // namespace

void bindAttributes(py::module_ &m) {
  m.attr("max_nesting") = kMaxNesting;
  py::class_<Type>(m, "Type")
      .def(
          "id",
          [](const Type &self) { return toId(self.type.getAsOpaquePointer()); })
      .def("text", [](const Type &self) { return print(self.type); })
      .def("parts", getTypeParts);
  py::class_<Attribute>(m, "Attribute", py::buffer_protocol())
      .def_buffer(getBytes)
      .def("id",
           [](const Attribute &self) {
             return toId(self.attribute.getAsOpaquePointer());
           })
      .def("text", [](const Attribute &self) { return print(self.attribute); })
      .def("parts", getAttributeParts)
      .def("type", [](const Attribute &self) {
        auto typed = dyn_cast<mlir::TypedAttr>(self.attribute);
        return Type(*self.context,
                    typed ? typed.getType()
                          : mlir::NoneType::get(&self.context->mlir));
      });
  py::class_<Context, std::shared_ptr<Context>> context(m, "Context");
  context.def(py::init<>());
  bindTypeMakers(context);
  bindAttributeMakers(context);
}

} // namespace einloom::python
