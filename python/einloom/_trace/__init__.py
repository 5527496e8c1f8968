"""The tracer: runs a Python function on stand-ins, and records it as linalg on tensors.

Each module uses only those above it, except that operators look `apply` and `subscripts` up
when they are called.

    constants     copies of captured arrays
    state         the function being built
    polynomials   the algebra of sizes
    sizes         dynamic sizes, and checks on them
    promotion     the rules for element types
    scalars       arithmetic on one element
    formulas      the functions that take several ops
    rules         each elementwise function: its types and its formula
    values        traced arrays, and their operators
    sparse        sparse constants, and the values of sparse arrays
    terms         formulas for one element, in terms of indices
    loops         terms become `linalg.generic`
    views         slices and reshapes
    apply         elementwise functions on arrays and terms
    notation      assignments in index notation
    subscripts    what `x[key]` and `x[key] = y` mean
    contractions  `einsum`, `matmul` and `astype`
    arguments     run-time and compile-time arguments
    program       one run of a function gives one module
    jit           which program serves a call
    eager         the extension's three operations, as `jit` functions

The array functions are in `einloom._array`.
"""
