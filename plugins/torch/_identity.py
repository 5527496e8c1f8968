"""How a graph names a program, and how another process finds it again.

An operator's name holds the kernel's name and the hash of the program's IR. Each call also
carries a recipe, which says how to trace the kernel and transform the result. A process that
loads the graph follows it with its own kernels of that name, and takes one only if the hash agrees.
"""

import base64
import pickle
import re
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._trace import jit
from .._transform.call import Call
from .._transform.program import Program
from . import _state

# 96 bits keep a billion programs apart, with odds of a collision below one in 10**11.
_HASH_DIGITS = 24

_NAME = re.compile(rf"(\w+)_([0-9a-f]{{{_HASH_DIGITS}}})_(\d{{1,4}})_(\d{{1,4}})", re.ASCII)

# Those who hold a function of a module, under a token like a `jit` function's.
HOLDERS = weakref.WeakValueDictionary[str, Any]()


class Name(NamedTuple):
    """It has the counts because PyTorch needs a schema to load a graph, before any recipe."""

    kernel: str
    hash: str
    inputs: int
    outputs: int

    def __str__(self) -> str:
        return "_".join(map(str, self))

    @staticmethod
    def of(program: Program, inputs: int, outputs: int) -> "Name":
        return Name(_identifier(program.origin.name), _hash(program), inputs, outputs)

    @staticmethod
    def parse(text: str) -> "Name | None":
        match = _NAME.fullmatch(text)
        return Name(match[1], match[2], int(match[3]), int(match[4])) if match else None


def function_of(token: str) -> Any:
    return jit.LIVE.get(token) or HOLDERS[token]._function


def recipe_of(program: Program) -> str:
    """Empty if a compile-time argument cannot be written down, as a lambda cannot."""
    origin = program.origin
    try:
        data = pickle.dumps((origin.call.key, origin.types, program.steps))
    except (pickle.PicklingError, AttributeError, TypeError):
        return ""
    return base64.b64encode(data).decode()


def find(name: Name, recipe: str) -> Program:
    """The program that a loaded graph means."""
    needs = f"this program needs the Einloom kernel {name.kernel!r} with the IR hash {name.hash}"
    if not recipe:
        raise ValueError(
            f"{needs}, whose compile-time arguments could not be saved; "
            "export the model again in this process, or give them names that pickle can find"
        )
    candidates = list(_functions_named(name.kernel))
    if not candidates:
        raise ValueError(
            f"{needs}, which this process has not defined; "
            "define it, and wrap it with einloom.torch.op, before running the program"
        )
    key, types, steps = pickle.loads(base64.b64decode(recipe))
    cause = None
    for function in candidates:
        try:
            with _state.unobserved():
                program = Call.of(function, key).program(types).apply(steps)
        except Exception as error:  # Another kernel of that name may raise anything.
            cause = error
            continue
        if _hash(program) == name.hash:
            return program
    raise ValueError(
        f"{needs}, but the kernel of that name in this process is a different one: "
        "its code, its constants or the version of Einloom has changed since the program was saved"
    ) from cause


def _functions_named(name: str) -> Iterator[Any]:
    for function in list(jit.LIVE.values()):
        if _identifier(function.__name__) == name:
            yield function
    for holder in list(HOLDERS.values()):
        if _identifier(holder._function.name) == name:
            yield holder._function


def _identifier(name: str) -> str:
    """As PyTorch's schemas allow."""
    return re.sub(r"^(?![A-Za-z])", "k", re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_"))


def _hash(program: Program) -> str:
    return program.digest[:_HASH_DIGITS]
