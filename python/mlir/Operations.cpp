// Binds ops, blocks and values, and reads and writes whole modules.

#include "python/mlir/Bindings.h"
#include "python/mlir/Handles.h"

#include "dialects/Builders/CheckedOps.h"
#include "dialects/Builders/NamedOps.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

namespace einloom::python {
namespace {

template <class Range>
auto wrapAll(const Arena::Ref &arena, Range &&range) {
  std::vector<InArena<std::decay_t<decltype(*range.begin())>>> handles;
  for (auto element : range)
    handles.push_back({arena, element});
  return handles;
}

template <class Range>
auto wrapPointers(const Arena::Ref &arena, Range &&range) {
  return wrapAll(arena, llvm::make_pointer_range(range));
}

/// Null `results` are inferred.
Operation createOp(const std::string &name,
                   const std::optional<std::vector<Type>> &results,
                   const std::vector<Value> &operands,
                   const Attribute &attributes,
                   const std::vector<Block> &successors, unsigned regionCount,
                   const Attribute &location,
                   const std::optional<InsertionPoint> &point) {
  Context &context = *location.context;
  mlir::OperationState state(llvm::cast<mlir::LocationAttr>(location.attribute),
                             name);
  if (!state.name.isRegistered())
    throw py::value_error("there is no op named '" + name + "'");
  llvm::SmallVector<Arena::Ref> arenas;
  std::optional<mlir::OpBuilder> builder;
  if (point) {
    builder = getBuilder(*point);
    arenas.push_back(point->first.arena);
  }
  for (const Value &operand : operands) {
    state.addOperands(operand.get());
    arenas.push_back(operand.arena);
  }
  for (const Block &successor : successors) {
    state.addSuccessors(successor.get());
    arenas.push_back(successor.arena);
  }
  for (unsigned i = 0; i < regionCount; ++i)
    state.addRegion();
  state.attributes = llvm::cast<mlir::DictionaryAttr>(attributes.attribute);
  check(checkAttributes(state.name, state.location, state.attributes));
  if (results)
    for (const Type &result : *results)
      state.addTypes(result.type);
  else
    check(inferResultTypes(state));

  mlir::OwningOpRef<mlir::Operation *> op = mlir::Operation::create(state);
  if (isNamedOp(state.name))
    check(buildNamedBody(*op));
  Arena::Ref arena =
      arenas.empty() ? std::make_shared<Arena>(context) : Arena::merge(arenas);
  if (builder)
    arena->insert(*op, *builder);
  else
    arena->roots.insert(*op);
  arena->holdBlobs(attributes);
  return {arena, op.release()};
}

/// A null `value` removes the attribute.
void setAttribute(const Operation &self, const std::string &name,
                  const Attribute *value) {
  mlir::Operation *op = self.get();
  // What linalg has remembered may depend on the attribute.
  op->removeAttr("linalg.memoized_indexing_maps");
  mlir::StringAttr key = mlir::StringAttr::get(op->getContext(), name);
  if (!value) {
    op->removeAttr(key);
    // Upstream's code expects an attribute that has a default to be there.
    op->getName().populateDefaultProperties(op->getPropertiesStorage());
    return;
  }
  check(checkAttributes(
      op->getName(), op->getLoc(),
      llvm::ArrayRef(mlir::NamedAttribute(key, value->attribute))));
  op->setAttr(key, value->attribute);
  Arena::find(self.arena)->holdBlobs(*value);
}

/// The custom form is only for an op whose whole module is known to be valid.
std::string print(const Operation &self, bool isGeneric, bool hasLocations) {
  mlir::OpPrintingFlags flags;
  flags.assumeVerified()
      .enableDebugInfo(hasLocations)
      .printGenericOpForm(isGeneric);
  std::string text;
  llvm::raw_string_ostream stream(text);
  self.get()->print(stream, flags);
  return text;
}

/// Passes what is written to a Python function, so that a blob is copied only
/// into the buffer that Python keeps.
class CallbackStream final : public llvm::raw_ostream {
public:
  explicit CallbackStream(py::function write)
      : raw_ostream(/*unbuffered=*/true), callback(std::move(write)) {}

  std::exception_ptr error; // cannot be thrown through MLIR

private:
  void write_impl(const char *data, size_t size) override {
    position += size;
    try {
      if (!error)
        callback(
            py::memoryview::from_memory(data, static_cast<py::ssize_t>(size)));
    } catch (...) {
      error = std::current_exception();
    }
  }
  uint64_t current_pos() const override { return position; }

  py::function callback;
  uint64_t position = 0;
};

void writeBytecode(const Operation &self, const py::function &write,
                   bool withResourceData) {
  CallbackStream stream(write);
  check(writeUnverified(self.get(), stream, withResourceData));
  if (stream.error)
    std::rethrow_exception(stream.error);
}

Operation adoptModule(Context &context, mlir::ModuleOp module) {
  auto arena = std::make_shared<Arena>(context);
  arena->adoptModule(module);
  return {arena, module};
}

/// `bytecode` comes from `einloom-compile`, which has verified it.
Operation readBytecode(Context &context, const py::bytes &bytecode) {
  // The sections that hold blobs must be aligned in memory as in the file.
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      std::string_view(bytecode).size(), "", llvm::Align(4096));
  if (!buffer)
    throw std::bad_alloc();
  llvm::copy(std::string_view(bytecode), buffer->getBufferStart());
  ErrorLog log(&context.mlir);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(buffer), llvm::SMLoc());
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(
      sources, mlir::ParserConfig(&context.mlir, /*verifyAfterParse=*/false));
  if (!module)
    throw py::value_error(log.str());
  return adoptModule(context, module.release());
}

mlir::Region &getRegion(const Operation &self, unsigned index) {
  if (index >= self.get()->getNumRegions())
    throw py::index_error("the op has no such region");
  return self.get()->getRegion(index);
}

void bindOperation(py::module_ &m) {
  using Self = const Operation &;
  py::class_<Operation>(m, "Operation")
      .def_static("create", createOp)
      .def_static("read_bytecode", readBytecode)
      .def_static(
          "create_module",
          [](const Attribute &location) {
            auto loc = llvm::cast<mlir::LocationAttr>(location.attribute);
            return adoptModule(*location.context, mlir::ModuleOp::create(loc));
          })
      .def("id", [](Self self) { return toId(self.unchecked); })
      .def("name",
           [](Self self) { return self.get()->getName().getStringRef().str(); })
      .def("location",
           [](Self self) {
             return Attribute(*self.arena->context,
                              mlir::LocationAttr(self.get()->getLoc()));
           })
      .def("attributes",
           [](Self self) {
             return Attribute(*self.arena->context,
                              self.get()->getAttrDictionary());
           })
      .def("set_attribute", setAttribute)
      .def("operands",
           [](Self self) {
             return wrapAll(self.arena, self.get()->getOperands());
           })
      .def("set_operand",
           [](Self self, unsigned index, const Value &value) {
             if (index >= self.get()->getNumOperands())
               throw py::index_error("the op has no such operand");
             mlir::Value operand = value.get();
             Arena::merge({self.arena, value.arena});
             self.get()->setOperand(index, operand);
           })
      .def("results",
           [](Self self) {
             return wrapAll(self.arena,
                            mlir::ValueRange(self.get()->getResults()));
           })
      .def("successors",
           [](Self self) {
             return wrapAll(self.arena, self.get()->getSuccessors());
           })
      .def("region_count",
           [](Self self) { return self.get()->getNumRegions(); })
      .def("blocks",
           [](Self self, unsigned region) {
             return wrapPointers(self.arena, getRegion(self, region));
           })
      .def("append_block",
           [](Self self, unsigned region) {
             return Block{self.arena, &getRegion(self, region).emplaceBlock()};
           })
      .def("block",
           [](Self self) -> std::optional<Block> {
             if (mlir::Block *block = self.get()->getBlock())
               return Block{self.arena, block};
             return std::nullopt;
           })
      .def("move",
           [](Self self, const InsertionPoint &point) {
             mlir::OpBuilder builder = getBuilder(point);
             mlir::Operation *op = self.get();
             Arena::merge({self.arena, point.first.arena})->insert(op, builder);
           })
      .def("erase",
           [](Self self) { Arena::find(self.arena)->erase(self.get()); })

      .def("text", print)
      .def("write_bytecode", writeBytecode);
}

void bindBlock(py::module_ &m) {
  using Self = const Block &;
  py::class_<Block>(m, "Block")
      .def("id", [](Self self) { return toId(self.unchecked); })
      .def("owner",
           [](Self self) {
             return Operation{self.arena, getHolder(self.get())};
           })
      .def("region",
           [](Self self) { return self.get()->getParent()->getRegionNumber(); })
      .def("operations",
           [](Self self) { return wrapPointers(self.arena, *self.get()); })
      .def("arguments",
           [](Self self) {
             return wrapAll(self.arena,
                            mlir::ValueRange(self.get()->getArguments()));
           })
      .def("add_argument",
           [](Self self, const Type &type, const Attribute &location) {
             auto loc = llvm::cast<mlir::LocationAttr>(location.attribute);
             return Value{self.arena, self.get()->addArgument(type.type, loc)};
           });
}

void bindValue(py::module_ &m) {
  using Self = const Value &;
  py::class_<Value>(m, "Value")
      .def("id",
           [](Self self) { return toId(self.unchecked.getAsOpaquePointer()); })
      .def("type",
           [](Self self) {
             return Type(*self.arena->context, self.get().getType());
           })
      .def("is_result",
           [](Self self) { return llvm::isa<mlir::OpResult>(self.unchecked); })
      .def("place",
           [](Self self) -> py::tuple {
             if (auto result = llvm::dyn_cast<mlir::OpResult>(self.get()))
               return py::make_tuple(Operation{self.arena, result.getOwner()},
                                     result.getResultNumber());
             auto argument = llvm::cast<mlir::BlockArgument>(self.get());
             return py::make_tuple(Block{self.arena, argument.getOwner()},
                                   argument.getArgNumber());
           })
      .def("replace_uses", [](Self self, Self other) {
        mlir::Value from = self.get(), to = other.get();
        Arena::merge({self.arena, other.arena});
        if (from != to)
          from.replaceAllUsesWith(to);
      });
}

} // namespace

void bindOperations(py::module_ &m) {
  bindOperation(m);
  bindBlock(m);
  bindValue(m);
}

} // namespace einloom::python
