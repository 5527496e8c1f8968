"""A context for each test, and a function to build in."""

import pytest

from einloom import ir
from einloom.dialects import func


@pytest.fixture
def context():
    with ir.Context() as context, ir.Location.unknown():
        yield context


@pytest.fixture
def function(context):
    """Gives a function that starts a module with a `func.func` "main" of these argument types."""

    def start(*types):
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            main = func.FuncOp("main", ([ir.Type.parse(text) for text in types], []))
        return module, ir.InsertionPoint(main.add_entry_block()), main.arguments

    return start


@pytest.fixture
def finish():
    """Gives a function that returns values from the function at the insertion point."""

    def build_return(*values):
        main = ir.InsertionPoint.current.block.owner
        results = [value.type for value in values]
        main.function_type = ir.TypeAttr.get(ir.FunctionType.get(main.type.inputs, results))
        func.ReturnOp(values)
        return main

    return build_return
