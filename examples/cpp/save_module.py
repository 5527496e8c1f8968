"""Saves the module that the C and C++ examples load.

python save_module.py walk.loom [TARGET...]
"""

import sys
from typing import Any

import einloom as el


@el.jit
def walk(graph: Any, shares: Any) -> Any:
    """One step of a lazy random walk: half of each share stays, and half follows the edges."""
    return 0.5 * (shares + el.einsum("ij,bj->bi", graph, shares))


if __name__ == "__main__":
    path, *targets = sys.argv[1:]
    program = walk.lower(
        el.Spec(("nodes", "nodes"), el.float32, format="csr"),
        el.Spec(("batch", "nodes"), el.float32),
    )
    el.compile(program, targets=targets or None).save(path)
