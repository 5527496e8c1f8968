"""Runs clang-tidy on C++ files, or on every one in the given folders.

Nearly all of clang-tidy's time goes into the headers of MLIR and the standard library. So
files that have the same flags are joined end to end and checked as one, and the findings
are traced back to their own files.
"""

import argparse
import bisect
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Small enough to keep the cores evenly busy, and to be retried in halves at little cost.
MAX_BATCH_FILES = 24

# A precompiled header is slower here than its text, since every check reads all of it.
UNWANTED_FLAGS = re.compile(r" (-Xclang -include(-pch)? -Xclang \S+|-include \S+|-o \S+|-c \S+)")

# Each example is a project of its own, which needs only what this file does.
DEFAULT_FLAGS_FROM = ROOT / "runtime/c_api.cpp"

ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\} // namespace$", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(
    r"^(?:struct|class|enum class|enum|using) (\w+)|^(?:[\w\[][^\n(={;]*?\b)??(\w+)(?:\(| =|;|\{)",
    re.MULTILINE,
)

# A macro directive makes readability-duplicate-include start afresh.
SEPARATOR = "\n#define EINLOOM_NEXT_FILE\n#undef EINLOOM_NEXT_FILE\n"


@dataclass
class Batch:
    flags: str
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def private_names(file: Path) -> set[str]:
    """What `file` seems to define for itself. A name that is missed only costs a retry."""
    text = file.read_text()
    private = "".join(ANONYMOUS_NAMESPACE.findall(text))
    names = {kind or other for kind, other in DEFINITION.findall(private)}
    names |= set(re.findall(r"\b(k[A-Z]\w*) =", text))
    return names | set(re.findall(r"^(?:static|int) .*?(\w+)\(", text, re.MULTILINE))


def form_batches(files: list[Path], build: Path) -> list[Batch]:
    commands = json.loads((build / "compile_commands.json").read_text())
    flags_of = {Path(each["file"]): UNWANTED_FLAGS.sub("", each["command"]) for each in commands}
    batches: list[Batch] = []
    for file in files:
        flags, names = flags_of.get(file, flags_of[DEFAULT_FLAGS_FROM]), private_names(file)
        for batch in batches:
            has_room = len(batch.files) < MAX_BATCH_FILES
            if batch.flags == flags and has_room and not batch.names & names:
                break
        else:
            batches.append(batch := Batch(flags))
        batch.files.append(file)
        batch.names |= names
    return batches


def check(files: list[Path], flags: str) -> str:
    """The findings in `files`; empty if there are none."""
    texts = [file.read_text() + SEPARATOR for file in files]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("".join(texts))
        joined.flush()
        command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy", joined.name]
        folders = [f"-iquote{folder}" for folder in {file.parent for file in files}]
        done = subprocess.run(
            [*command, "--", *shlex.split(flags)[1:], *folders], capture_output=True, text=True
        )
    if done.returncode == 0:
        return ""
    if "[clang-diagnostic-error" in done.stdout and (half := len(files) // 2):
        print(f"Files of {files[0].parent.name}/ do not compile as one; halving", file=sys.stderr)
        return check(files[:half], flags) + check(files[half:], flags)

    starts = list(itertools.accumulate((text.count("\n") for text in texts), initial=1))

    def original(place: re.Match[str]) -> str:
        index = bisect.bisect(starts, int(place[1])) - 1
        return f"{files[index]}:{int(place[1]) - starts[index] + 1}"

    return re.sub(rf"{re.escape(joined.name)}:(\d+)", original, done.stdout) or done.stderr or "?"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build/dev")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    found = (path.rglob("*.cpp") if path.is_dir() else [path] for path in options.paths)
    files = sorted({file.resolve() for file in itertools.chain(*found)})
    batches = sorted(form_batches(files, options.build), key=lambda batch: -len(batch.files))
    with ThreadPoolExecutor(options.jobs) as pool:
        findings = "".join(pool.map(lambda batch: check(batch.files, batch.flags), batches))
    print(f"{findings}Checked {len(files)} files in {len(batches)} batches")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
