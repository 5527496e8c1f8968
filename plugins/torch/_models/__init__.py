"""Whole models: PyTorch's graphs of ATen ops, run on Einloom's tracer.

Each module uses only those above it.

    rules           what each op means, in files by family
    fast_paths      the fused ops of `torch.nn`'s transformer layers, spelled out
    decompositions  which of PyTorch's own decompositions lead to those ops
    symbols         PyTorch's symbolic sizes as the tracer's
    translation     runs the rules on the nodes of a graph
    partition       cuts a graph where an op is left to PyTorch
    inference       captures the ops of a graph that has no use for AOTAutograd
    backend         `torch.compile(model, backend="einloom")`
    weights         an exported program's constants, and their quantisation
    lowering        `einloom.torch.lower`
"""
