"""A builder for each op of the dialects that Einloom compiles.

`mlir-tblgen` generates the builders from the ops' definitions. The modules here
add the shorter constructors that MLIR's own bindings have.
"""
