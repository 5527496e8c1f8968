"""What each command does. They raise the package's ordinary errors."""

import os
import pathlib
from argparse import Namespace

from .. import _core, _library, _module
from .._description import functions_of
from .._library import OperandType
from .._profile import profile
from . import tensors


def compile(options: Namespace) -> None:
    _refuse_to_overwrite([options.output], [options.source])
    _module.compile(pathlib.Path(options.source), targets=options.target).save(options.output)


def run(options: Namespace) -> None:
    function = _module.load(options.module)[options.function]
    types = _library.signature(function._resolver.kernel).results
    if options.output:
        _check_count(function.name, "gives", "result", types, options.output, "given with -o")
        _refuse_to_overwrite(options.output, [options.module])
        for path, expected in zip(options.output, types, strict=True):
            tensors.check_writable(path, expected)
        if len(set(map(os.path.realpath, options.output))) < len(types):
            raise ValueError("two results cannot go to the same file")
    outcome = function(*_arguments(function, options.inputs))
    results = [outcome] if len(types) == 1 else list(outcome or ())
    for i, result in enumerate(results):
        if options.output:
            tensors.write(options.output[i], result)
        else:
            print(tensors.as_text(result))


def bench(options: Namespace) -> None:
    function = _module.load(options.module)[options.function]
    table = profile(function, *_arguments(function, options.inputs))
    target = function._resolver.origin.target
    print(f"{function.name} for {target}, threads: {_core.get_num_threads()}\n{table}")


def inspect(options: Namespace) -> None:
    image = _core.Image.open(os.fsencode(options.module))
    if options.verify:
        image.verify()
    version, variants, constant_bytes, _ = image.contents()
    print(
        f"{_printable(options.module)}: format version {version}, {_size(len(memoryview(image)))}"
    )
    print("targets:")
    for target, code_bytes in variants:
        chosen = " (used on this CPU)" if target == image.target else ""
        print(f"  {target}: {_size(code_bytes)} of code{chosen}")
    if image.target is None:
        print("  none of them runs on this CPU")
    print(f"constants: {_size(constant_bytes)}")
    print("functions:")
    for name, (arguments, results) in functions_of(image):
        given, returned = (", ".join(map(_type_text, types)) for types in (arguments, results))
        print(f"  {_printable(name)}({given}) -> ({returned})")
    if options.verify:
        print("verified: every checksum is right")


def config(options: Namespace) -> None:
    print(os.path.join(os.path.dirname(_core.__file__), options.folder))


def _arguments(function: _core.Function, inputs: list[str]) -> list[object]:
    types = _library.signature(function._resolver.kernel).arguments
    _check_count(function.name, "takes", "argument", types, inputs, "given")
    return [tensors.read(text, expected) for text, expected in zip(inputs, types, strict=True)]


def _check_count(
    name: str, verb: str, noun: str, types: tuple[OperandType, ...], paths: list[str], how: str
) -> None:
    if len(paths) != len(types):
        raise TypeError(
            f"{name} {verb} {len(types)} {noun}{'' if len(types) == 1 else 's'} "
            f"({', '.join(map(_type_text, types))}), "
            f"but {len(paths)} {'was' if len(paths) == 1 else 'were'} {how}"
        )


def _refuse_to_overwrite(outputs: list[str], inputs: list[str]) -> None:
    for output in outputs:
        if os.path.realpath(output) in map(os.path.realpath, inputs):
            raise ValueError(f"the output {output} is also the input")


def _type_text(operand: OperandType) -> str:
    dtype = f"(u){operand.dtype}" if operand.signless else operand.dtype
    shape = ", ".join("?" if size is None else str(size) for size in operand.shape)
    layout = f" {tensors.format_name(operand)}" if operand.format else ""
    return f"{dtype}[{shape}]{layout}"


def _size(count: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count} bytes ({count / scale:.1f} {unit})"
    return f"{count} bytes"


def _printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return text if text.isprintable() else ascii(text)
