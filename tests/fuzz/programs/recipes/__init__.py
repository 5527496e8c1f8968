"""A recipe picks operands from a draft and gives the Python for a new value.

It need not be right each time, since the oracle refuses what is not valid.
"""

from . import arranging, computing, named_ops, notation

# Each group maps the name of a function, or of a form of statement, to its recipe.
GROUPS = {
    "elementwise": computing.ELEMENTWISE,
    "arithmetic": computing.ARITHMETIC,
    "reductions": computing.REDUCTIONS,
    "rows": computing.ROWS,
    "products": computing.PRODUCTS,
    "arranging": arranging.ARRANGING,
    "subscripts": arranging.SUBSCRIPTS,
    "creating": arranging.CREATING,
    "sparse": arranging.SPARSE,
    "notation": notation.NOTATION,
    "windows": named_ops.WINDOWS,
    "layers": named_ops.LAYERS,
    "named": named_ops.OTHERS,
}
