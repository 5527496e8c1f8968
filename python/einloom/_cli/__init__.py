"""The `einloom` command: its arguments, and how it ends."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence

from .. import _core
from . import commands

_FAILED = 1  # argparse ends a wrong command line with 2
_SIGNALLED = 128

_OPTION = re.compile(r"-(?![\d.]|inf$)")

_STATUS = "exit status: 0 on success, 1 if the work failed, 2 for a wrong command line"
_INPUTS = "a .npy, .mtx or .tns file for each argument (or .mtx.gz, .tns.gz); a number for a scalar"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    try:
        options.action(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNALLED + signal.SIGPIPE
    except (OSError, TypeError, ValueError, IndexError, BufferError, MemoryError) as error:
        print(_message(error), file=sys.stderr)
        return _FAILED
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, _core.CompileError) and "error: " in str(error):
        return str(error)  # It begins with its position, as editors expect.
    if isinstance(error, OSError) and error.strerror:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return f"einloom: error: {where}{error.strerror}"
    return f"einloom: error: {str(error) or 'out of memory'}"


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    # Left over are inputs that follow an option, or begin with a number such as -1e-5.
    options, rest = parser.parse_known_args(arguments)
    if rest and ("inputs" not in options or any(map(_OPTION.match, rest))):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        options.inputs = [*options.inputs, *rest]
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="einloom", description="Compile, run and examine Einloom modules.", epilog=_STATUS
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(action: Callable[[argparse.Namespace], None], text: str) -> argparse.ArgumentParser:
        added = subparsers.add_parser(action.__name__, help=text, description=text, epilog=_STATUS)
        added.set_defaults(action=action)
        return added

    def add_call(to: argparse.ArgumentParser) -> None:
        to.add_argument("module", help="a .loom file: native code, so from a source you trust")
        to.add_argument("function", help="the name of one of its functions")
        to.add_argument("inputs", nargs="*", default=[], metavar="input", help=_INPUTS)

    compiling = command(commands.compile, "compile MLIR to a module file")
    compiling.add_argument("source", help="a file of MLIR text or bytecode")
    compiling.add_argument("-o", "--output", required=True, help="the .loom file to write")
    compiling.add_argument(
        "--target",
        action="append",
        choices=_core.TARGETS,
        metavar="TARGET",
        help=f"one of {', '.join(_core.TARGETS)}; may be repeated (default: this CPU's)",
    )

    running = command(commands.run, "call a function on files")
    add_call(running)
    running.add_argument(
        "-o",
        "--output",
        action="append",
        help="a .npy, .mtx or .tns file; repeat it for each result (default: print them)",
    )

    inspecting = command(commands.inspect, "show a module's signatures, targets and sizes")
    inspecting.add_argument("module", help="a .loom file, none of whose code is run")
    inspecting.add_argument("--verify", action="store_true", help="check the constants too")

    add_call(command(commands.bench, "show the time of each kernel in a function"))

    folders = command(commands.config, "print where the C and C++ parts are installed")
    choice = folders.add_mutually_exclusive_group(required=True)
    for option, folder, text in (
        ("--cmake-dir", "lib/cmake/einloom", "the einloom_DIR of find_package(einloom)"),
        ("--include-dir", "include", "the folder of the headers"),
        ("--lib-dir", "lib", "the folder of the libraries"),
    ):
        choice.add_argument(option, action="store_const", dest="folder", const=folder, help=text)
    return parser


class _ShowVersion(argparse.Action):
    """Looks the version up only when it is asked for, since that takes a while."""

    def __call__(self, parser: argparse.ArgumentParser, *unused: object, **too: object) -> None:
        import importlib.metadata

        print("einloom", importlib.metadata.version("einloom"))
        parser.exit()
