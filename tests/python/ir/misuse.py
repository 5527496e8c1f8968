"""Calls generated builders with arguments of the right kinds and, mostly, the wrong types.

Run as a script, since what it looks for is a crash: misuse.py SEED ROUNDS [OP...]
"""

import contextlib
import importlib
import inspect
import random
import re
import sys

import numpy as np

from einloom import ir
from einloom.dialects import func

DIALECTS = "arith complex func linalg loom math scf sparse_tensor tensor".split()  # noqa: SIM905
TYPES = """
    i1 i8 i32 i64 ui8 index f32 f64 bf16 f8E5M2 complex<f32> complex<i32> none vector<4xi32>
    tensor<f32> tensor<4xf32> tensor<?xindex> tensor<4xi1> tensor<4x4xf32> tensor<4x4xi32>
    tensor<?x?xbf16> tensor<2x4x4xf32> tensor<1x4x4x2xf32> tensor<*xf32> memref<?xf32>
    memref<4x4xf32> memref<?xindex> memref<*xf32>
""".split()  # noqa: SIM905
CSR = "#sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>"
SPARSE_TYPES = [
    f"tensor<4x4xf32, {CSR}>",
    f"!sparse_tensor.storage_specifier<{CSR}>",
    f"!sparse_tensor.iterator<{CSR}, lvls = 0>",
    f"!sparse_tensor.iter_space<{CSR}, lvls = 0>",
]


def generated_classes():
    for dialect in DIALECTS:
        importlib.import_module(f"einloom.dialects.{dialect}")
        for member in vars(sys.modules[f"einloom.dialects._{dialect}_ops"]).values():
            if isinstance(member, type) and issubclass(member, ir.OpView):
                yield member


class Arguments:
    """Draws an argument for each parameter of a generated constructor."""

    def __init__(self, rng, values):
        self.rng = rng
        self.values = values
        self.favourites = values
        self.encoding = ir.Attribute.parse(CSR)

    def value(self):
        return self.rng.choice(self.favourites if self.rng.random() < 0.8 else self.values)

    def some(self, draw):
        return [draw() for _ in range(self.rng.choice([0, 1, 1, 1, 2, 2, 3]))]

    def number(self):
        return self.rng.choice([0, 0, 1, 1, 2, 4, -1, 70, 2**40, -(2**63)])

    def map(self):
        dims = self.rng.randint(1, 3)
        exprs = self.some(lambda: ir.AffineDimExpr.get(self.rng.randrange(dims)))
        exprs = [self.rng.choice([e, e, e, e + 1, e % 2, e * 0]) for e in exprs]
        return ir.AffineMap.get(dims, self.rng.random() < 0.1, exprs)

    def attribute(self, kind):
        choices = {
            "AffineMapArray": lambda: self.some(self.map),
            "AffineMap": self.map,
            "DictArray": lambda: self.some(dict),
            "IndexListArray": lambda: self.some(lambda: self.some(self.number)),
            "IteratorTypeArray": lambda: self.some(lambda: self.word("parallel reduction")),
            "^ArrayAttr": lambda: self.some(lambda: ir.FloatAttr.get_f32(1)),
            "Array": lambda: self.some(self.number),
            "Str|Symbol": lambda: self.word("f g private"),
            "FastMath|Overflow": lambda: "none",
            "TypeFn": lambda: self.word("cast_signed cast_unsigned"),
            "ElementwiseKind": lambda: self.word("exp sub div max_unsigned powf select"),
            "Encoding": lambda: self.encoding,
            "Direction": lambda: self.word("dim_to_lvl lvl_to_dim"),
            "SortKind": lambda: "quick_sort",
            "SpecifierKind": lambda: self.word("lvl_sz pos_mem_sz val_mem_sz dim_offset"),
            "Typed": lambda: ir.DenseElementsAttr.get(np.ones(4, np.float32)),
            "anonymous": lambda: self.rng.choice([[1], [1, 2], [1, 1, 1], self.value().type]),
        }
        return next((v for k, v in choices.items() if re.search(k, kind)), self.number)()

    def word(self, words):
        return self.rng.choice(words.split())

    def draw(self, name, source):
        if self.rng.random() < 0.02:
            return self.rng.choice([None, 1, "x", [None], self.value(), ir.UnitAttr.get()])
        if name == "function_type":
            return ir.FunctionType.get(self.some(lambda: self.value().type), [])
        if kind := re.search(rf"get\('(\w+)'\)\({name},", source):
            return self.attribute(kind[1])
        if name in ("inputs", "outputs", "result_tensors") and self.rng.random() < 0.8:
            count = self.rng.choice([1, 2, 2, 3, 4]) if name == "inputs" else 1
            values = [self.value() for _ in range(count)]
            return [value.type for value in values] if name == "result_tensors" else values
        if f"values({name})" in source:
            return self.some(self.value)
        if f"operands.append({name})" in source:
            return self.value()
        if f"results.append({name})" in source:
            return self.value().type
        if f"results.extend({name})" in source or name == "results":
            return self.some(lambda: self.value().type)
        return self.rng.randrange(3)

    def for_call(self, parameters, source):
        # Drawing from a few types makes many calls nearly right, which gets them further.
        self.favourites = self.rng.sample(self.values, self.rng.randint(1, 3))
        return {
            name: self.draw(name, source)
            for name, parameter in parameters.items()
            if name not in ("self", "loc", "ip")
            and (parameter.default is not None or self.rng.random() < 0.4)
        }


def exercise(op, module, arguments):
    """Use an op in each way that runs upstream's code on it."""
    for region in op.operation.regions:
        if not len(region.blocks) and arguments.rng.random() < 0.8:
            block = region.blocks.append(*arguments.some(lambda: arguments.value().type))
            ending = arguments.word("linalg scf tensor sparse_tensor loom") + ".yield"
            if arguments.rng.random() < 0.8:
                ending = op.operation.name.split(".")[0] + ".yield"
            with contextlib.suppress(ValueError):
                ir.Operation.create(ending, [], block.arguments[-1:], ip=ir.InsertionPoint(block))
    names = [name for name in op.operation.attributes if "Segment" not in name]
    if names and arguments.rng.random() < 0.3:
        del op.operation.attributes[arguments.rng.choice(names)]
    assert op.operation.name in op.operation.get_asm(print_generic_op_form=True)
    assert module._bytecode()


def misuse(view, seed, rounds):
    """How many of the calls built an op."""
    parameters = inspect.signature(view.__init__).parameters
    source = inspect.getsource(view.__init__)
    module = ir.Module.create()
    types = [ir.Type.parse(text) for text in TYPES + SPARSE_TYPES]
    function = func.FuncOp("f", (types, []), ip=ir.InsertionPoint(module.body))
    end = func.ReturnOp([], ip=ir.InsertionPoint(function.add_entry_block()))
    arguments = Arguments(random.Random(f"{seed}{view.OPERATION_NAME}"), function.arguments)
    built = 0
    for _ in range(rounds):
        try:
            options = arguments.for_call(parameters, source)
            op = view(**options, ip=ir.InsertionPoint(end))
        except (TypeError, ValueError, IndexError):
            assert len(function.entry_block.operations) == 1
            continue
        built += 1
        exercise(op, module, arguments)
        # Verifying starts a process, so it is done for one op of each kind.
        if built == 1:
            assert op.operation.name.split(".")[-1] in str(op)
        op.erase()
    return built


if __name__ == "__main__":
    with ir.Context(), ir.Location.unknown():
        for view in generated_classes():
            if view.OPERATION_NAME in sys.argv[3:] or not sys.argv[3:]:
                print(view.OPERATION_NAME, end=" ", flush=True)
                print(misuse(view, int(sys.argv[1]), int(sys.argv[2])))
