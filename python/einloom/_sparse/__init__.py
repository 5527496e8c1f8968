"""Sparse tensors in Python. `einloom.sparse` has the public names.

Each module uses only those above it, except that the tensor's methods look theirs up when called.

    formats   levels, and the ways to spell them
    pattern   what a tensor stores
    values    values, which a framework may be tracking
    tensor    a pattern and its values
    parts     the arrays of SciPy's, PyTorch's and JAX's sparse objects
    splitters the same for their usual ones, in the form that the extension reads
    making    tensors from arrays, files and kernels
    exports   the way back to each framework
"""

# No imports here. Python locks a module before its package, so two threads could deadlock.
