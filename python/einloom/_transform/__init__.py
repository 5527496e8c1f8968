"""Derivatives and batches of Einloom's functions, for `grad` and for the framework plugins.

A `Call` is a function with its compile-time arguments. For the types of its operands it gives a
`Program`, which is IR. The compiler's passes in dialects/Derivatives turn one program into another.
"""

from .call import Call, split, type_of
from .program import Output, Program, Sharding, find
from .signature import Dynamic, Type

__all__ = ["Call", "Dynamic", "Output", "Program", "Sharding", "Type", "find", "split", "type_of"]
