#include "python/core/entry_points.h"

#include "python/core/dispatcher.h"

#include <structmember.h>

#include <algorithm>

namespace einloom::python {
namespace {

using Objects = std::span<PyObject *const>;

// The arguments of a vectorcall.
struct Arguments {
  Objects positional;
  PyObject *keywords; // their values follow the positional ones

  // The parameters called `names`, with None for those not given. The first
  // `required` may also be given by position, from position `first` on.
  template <size_t N>
  std::array<PyObject *, N> bind(std::string_view function,
                                 const std::array<const char *, N> &names,
                                 size_t required, size_t first) const {
    std::array<PyObject *, N> values{};
    if (positional.size() > first + required)
      fail(EINLOOM_ERROR_TYPE, function, "() takes ", required,
           " positional arguments, but got ", positional.size());
    std::ranges::copy(positional.subspan(first), values.begin());
    for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); ++k) {
      PyObject *keyword = PyTuple_GET_ITEM(keywords, k);
      size_t slot =
          std::ranges::find_if(
              names, [&](const char *name) { return isNamed(keyword, name); }) -
          names.begin();
      if (slot == N || values[slot])
        fail(EINLOOM_ERROR_TYPE, function, "() got ",
             slot == N ? "an unexpected" : "a second value for the",
             " argument ", py::repr(keyword).cast<std::string>());
      values[slot] = valueOf(k).ptr();
    }
    for (size_t slot = 0; slot < required; ++slot)
      if (!values[slot])
        fail(EINLOOM_ERROR_TYPE, function, "() is missing the argument '",
             names[slot], "'");
    std::ranges::replace(values, nullptr, Py_None);
    return values;
  }

  // Makes the call anew as `detour(function, args, kwargs)`.
  py::object take(py::handle detour, py::handle function) const {
    py::tuple args(positional.size());
    for (size_t i = 0; i < positional.size(); ++i)
      args[i] = py::handle(positional[i]);
    py::dict kwargs;
    for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); ++k)
      kwargs[PyTuple_GET_ITEM(keywords, k)] = valueOf(k);
    return detour(function, args, kwargs);
  }

  py::handle valueOf(Py_ssize_t keyword) const {
    return *(positional.data() + positional.size() + keyword);
  }

  static bool isNamed(PyObject *keyword, const char *name) {
    return PyUnicode_CompareWithASCIIString(keyword, name) == 0;
  }
};

const ElementType *toElementType(py::handle dtype, const Role &role) {
  static Imported known("einloom._dtypes", "POSITIONS");
  static Imported find("einloom._dtypes", "position");
  if (PyObject *position = PyDict_GetItem(known.get().ptr(), dtype.ptr()))
    return &abi::kElementTypes.at(PyLong_AsSize_t(position));
  return &abi::kElementTypes.at(find.get()(dtype, role.str()).cast<size_t>());
}

const ElementType *toResultType(py::handle dtype, std::string_view function) {
  return dtype.is_none() ? nullptr
                         : toElementType(dtype, {function, "out_dtype"});
}

// A spelling that the cache can compare without running Python code.
py::object toPlainFormat(py::handle format) {
  static Imported checked("einloom._sparse.formats", "checked");
  return PyUnicode_Check(format.ptr())
             ? own(PyUnicode_FromObject(format.ptr()))
             : checked.get()(format, "einsum: out_format");
}

// A function of _operations.py, whose dispatcher is made at its first call and
// never freed.
struct Operation {
  const char *name;
  Dispatcher *dispatcher = nullptr;

  py::object operator()(const Call &call) {
    if (!dispatcher) {
      py::object resolver =
          py::module_::import("einloom._operations").attr(name);
      // The import may have let another thread get here first.
      if (!dispatcher)
        dispatcher = new Dispatcher(name, "operand", resolver);
    }
    return (*dispatcher)(call);
  }
};

Operation einsumOperation{"einsum"};
Operation matmulOperation{"matmul"};
Operation astypeOperation{"astype"};

py::object einsum(const Arguments &arguments) {
  Objects positional = arguments.positional;
  auto [outDtype, outFormat, out] = arguments.bind<3>(
      "einsum", {"out_dtype", "out_format", "out"}, 0, positional.size());
  if (positional.empty() || !PyUnicode_Check(positional[0]))
    fail(EINLOOM_ERROR_TYPE, "einsum: the first argument is ",
         positional.empty() ? "missing" : Py_TYPE(positional[0])->tp_name,
         ", but a string such as \"mk,kn->mn\" was expected");
  py::object key = own(PyUnicode_FromObject(positional[0]));
  if (outFormat != Py_None)
    key = py::make_tuple(key, toPlainFormat(outFormat));
  return einsumOperation({.key = key,
                          .operands = positional.subspan(1),
                          .out = out,
                          .resultType = toResultType(outDtype, "einsum")});
}

py::object matmul(const Arguments &arguments) {
  auto values =
      arguments.bind<4>("matmul", {"a", "b", "out_dtype", "out"}, 2, 0);
  return matmulOperation({.operands = Objects(values).first(2),
                          .out = values[3],
                          .resultType = toResultType(values[2], "matmul")});
}

bool hasType(py::handle array, const ElementType *type) {
  Operand operand;
  operand.readInput(array, {"astype", "operand", 0});
  return !operand.detour && !operand.isNumber && operand.view.type == type;
}

py::object astype(const Arguments &arguments) {
  auto [x, dtype, copy, device] =
      arguments.bind<4>("astype", {"x", "dtype", "copy", "device"}, 2, 0);
  // JAX names the kind of a device in `platform`; NumPy and PyTorch print it.
  if (device != Py_None &&
      py::str(py::getattr(device, "platform", device)).cast<std::string>() !=
          "cpu")
    fail(EINLOOM_ERROR_VALUE, "astype: device is ",
         py::repr(device).cast<std::string>(), ", but Einloom runs on the CPU");
  const ElementType *type = toElementType(dtype, {"astype", "dtype"});
  if (copy == Py_False && hasType(x, type))
    return py::reinterpret_borrow<py::object>(x);
  return astypeOperation({.operands = Objects(&x, 1), .resultType = type});
}

// A context variable. While it holds a tracer, that takes the operations'
// calls.
PyObject *tracerVariable = nullptr;

template <const Operation &Op, py::object (*Body)(const Arguments &)>
PyObject *callOperation(PyObject *, PyObject *const *objects, Py_ssize_t count,
                        PyObject *keywords) {
  return guarded([&] {
    PyObject *value = nullptr;
    PyContextVar_Get(tracerVariable, Py_None, &value);
    py::object tracer = own(value);
    if (!tracer.is_none())
      return own(PyObject_Vectorcall(py::getattr(tracer, Op.name).ptr(),
                                     objects, count, keywords));
    static Imported traced("einloom._trace.eager", Op.name);
    Arguments arguments{Objects(objects, count), keywords};
    py::object result = Body(arguments);
    return isDetour(result) ? arguments.take(result, traced.get()) : result;
  });
}

template <const Operation &Op, py::object (*Body)(const Arguments &)>
PyMethodDef method(const char *doc) {
  auto untyped = reinterpret_cast<void (*)()>(&callOperation<Op, Body>);
  return {Op.name, reinterpret_cast<PyCFunction>(untyped),
          METH_FASTCALL | METH_KEYWORDS, doc};
}

// Function(name, resolver, takes_detours=True) is called as
// f(*arguments, out=None). One that takes no detours returns them.
// f._try(arguments) gives NotImplemented unless all are common arrays.
struct Function {
  PyObject base;
  vectorcallfunc vectorcall;
  Dispatcher *dispatcher;
  bool takesDetours;

  static Dispatcher &of(PyObject *self) {
    return *reinterpret_cast<Function *>(self)->dispatcher;
  }

  static PyObject *call(PyObject *self, PyObject *const *objects, size_t count,
                        PyObject *keywords) {
    return guarded([&] {
      Objects positional(objects, PyVectorcall_NARGS(count));
      Arguments arguments{positional, keywords};
      auto [out] =
          arguments.bind<1>(of(self).name, {"out"}, 0, positional.size());
      py::object result = of(self)({.operands = positional, .out = out});
      if (reinterpret_cast<Function *>(self)->takesDetours && isDetour(result))
        return arguments.take(result, self);
      return result;
    });
  }

  static PyObject *tryCall(PyObject *self, PyObject *tuple) {
    if (!PyTuple_Check(tuple))
      return Py_NewRef(Py_NotImplemented);
    Objects operands(PySequence_Fast_ITEMS(tuple), PyTuple_GET_SIZE(tuple));
    return guarded(
        [&] { return of(self)({.operands = operands, .declines = true}); });
  }

  static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *) {
    return guarded([&] {
      const char *name = nullptr;
      PyObject *resolver = nullptr;
      int takesDetours = 1;
      if (!PyArg_ParseTuple(arguments, "sO|p", &name, &resolver, &takesDetours))
        throw py::error_already_set();
      py::object self = own(type->tp_alloc(type, 0));
      auto *function = reinterpret_cast<Function *>(self.ptr());
      function->vectorcall = call;
      function->takesDetours = takesDetours != 0;
      function->dispatcher = new Dispatcher(
          name, "argument", py::reinterpret_borrow<py::object>(resolver));
      return self;
    });
  }

  static void destroy(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    delete reinterpret_cast<Function *>(self)->dispatcher;
    type->tp_free(self);
    Py_DECREF(type);
  }

  static PyObject *name(PyObject *self, void *) {
    return PyUnicode_FromString(of(self).name.c_str());
  }

  static PyObject *resolver(PyObject *self, void *) {
    return of(self).resolver.inc_ref().ptr();
  }

  static PyObject *repr(PyObject *self) {
    return PyUnicode_FromFormat("<einloom function %s>", of(self).name.c_str());
  }
};

py::object makeFunctionType() {
  static std::array<PyMemberDef, 2> members = {
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, vectorcall),
        READONLY, nullptr}}};
  static std::array<PyGetSetDef, 3> properties = {
      {{"name", Function::name, nullptr, nullptr, nullptr},
       {"_resolver", Function::resolver, nullptr, nullptr, nullptr}}};
  static std::array<PyMethodDef, 2> methods = {
      {{"_try", Function::tryCall, METH_O, nullptr}}};
  std::array<PyType_Slot, 8> slots = {
      {{Py_tp_new, reinterpret_cast<void *>(Function::create)},
       {Py_tp_dealloc, reinterpret_cast<void *>(Function::destroy)},
       {Py_tp_repr, reinterpret_cast<void *>(Function::repr)},
       {Py_tp_call, reinterpret_cast<void *>(PyVectorcall_Call)},
       {Py_tp_methods, methods.data()},
       {Py_tp_getset, properties.data()},
       {Py_tp_members, members.data()}}};
  PyType_Spec spec = {"einloom._core.Function", sizeof(Function), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                          Py_TPFLAGS_IMMUTABLETYPE,
                      slots.data()};
  return own(PyType_FromSpec(&spec));
}

constexpr const char *kEinsumDoc =
    R"(einsum(spec, /, *operands, out_dtype=None, out_format=None, out=None)
--

Multiply and sum the operands as `spec` says, in NumPy's notation.

Each operand is cast to `out_dtype` first, or to float32 if that is a narrower
float. The result is written to `out` if that is given. It is dense, unless
`out_format` names a sparse format.)";

constexpr const char *kMatmulDoc = R"(matmul(a, b, *, out_dtype=None, out=None)
--

The matrix product, with NumPy's broadcasting and the types of `einsum`.)";

constexpr const char *kAstypeDoc =
    R"(astype(x, dtype, *, copy=True, device=None)
--

A new array with the elements of `x` cast to `dtype`.

With `copy=False`, an `x` that has the type already is returned as it is.)";

} // namespace

void bindEntryPoints(py::module_ &module) {
  static std::array<PyMethodDef, 4> methods = {
      method<einsumOperation, einsum>(kEinsumDoc),
      method<matmulOperation, matmul>(kMatmulDoc),
      method<astypeOperation, astype>(kAstypeDoc), PyMethodDef{}};
  if (PyModule_AddFunctions(module.ptr(), methods.data()) < 0)
    throw py::error_already_set();
  tracerVariable = own(PyContextVar_New("TRACER", nullptr)).release().ptr();
  module.attr("TRACER") = py::handle(tracerVariable);
  module.attr("Function") = makeFunctionType();
  module.def("forget_variants", [] {
    for (Operation *op : {&einsumOperation, &matmulOperation, &astypeOperation})
      if (op->dispatcher)
        op->dispatcher->cache.clear();
  });
}

} // namespace einloom::python
