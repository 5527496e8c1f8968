"""The signatures in a module file, read without running any of its code."""

import json
from typing import Any, NamedTuple

from . import _core
from ._library import OperandType, Signature

_WORDS_PER_LEVEL = 4


class Function(NamedTuple):
    name: str
    signature: Signature


def functions_of(image: _core.Image) -> list[Function]:
    return [
        Function(
            function["name"],
            Signature(
                tuple(map(_operand, function["arguments"])),
                tuple(map(_operand, function["results"])),
            ),
        )
        for function in json.loads(image.contents()[-1])["functions"]
    ]


def _operand(fields: dict[str, Any]) -> OperandType:
    sparse_format = None
    if "format" in fields:
        index_bits, _, _, *words = fields["format"]
        starts = range(0, len(words), _WORDS_PER_LEVEL)
        sparse_format = tuple(tuple(words[i : i + _WORDS_PER_LEVEL]) for i in starts), index_bits
    return OperandType(
        fields["dtype"],
        tuple(fields["shape"]),
        tuple(fields["strides"]) if "strides" in fields else None,
        sparse_format,
        fields.get("pattern_of"),
        fields.get("update_of"),
        fields.get("signless", False),
    )
