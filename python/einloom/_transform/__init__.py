"""Derivatives and batches of Einloom's functions, for `grad` and for the framework plugins.

A `Call` is a function with its compile-time arguments. For the types of its operands it gives a
`Program`, which is IR. The compiler's passes in dialects/Derivatives turn one program into another.
"""

# No imports here. Python locks a module before its package, so two threads could deadlock.
