"""Runs libFuzzer on the project's parsers, under ASan and UBSan.

What it has learnt stays in build/address/fuzz for the next run, beside its logs and any input
that failed. To see a failure again, give that input to build/address/bin/einloom-fuzz-TARGET.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .seeds import TARGETS

BUILD = Path(__file__).resolve().parents[3] / "build/address"

# Room for a few dozen entries or variants. Longer inputs only repeat themselves.
MAX_INPUT_BYTES = 1024


def fuzz(target, options):
    """Says whether the target passed, and prints what it did."""
    kept = BUILD / "fuzz" / target
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        seeds, words = Path(scratch, "seeds"), Path(scratch, "words")
        seeds.mkdir()
        for i, seed in enumerate(TARGETS[target].seeds):
            (seeds / str(i)).write_bytes(seed)
        escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in TARGETS[target].words)
        words.write_text("".join(f'"{word}"\n' for word in escaped))
        if options.runs:
            extent = [f"-runs={options.runs}", "-seed=1", "-reload=0", seeds]
        else:
            extent = [f"-max_total_time={options.seconds}", kept / "corpus", seeds]
        with (kept / "log").open("w") as log:
            done = subprocess.run(
                [
                    BUILD / f"bin/einloom-fuzz-{target}",
                    *(f"-dict={words}", f"-max_len={MAX_INPUT_BYTES}", "-len_control=10"),
                    "-timeout=120",
                    *(f"-artifact_prefix={kept}/", "-print_final_stats=1", "-print_funcs=0"),
                    "-malloc_limit_mb=2000000000",  # ASan refuses these, and that is tested
                    *extent,
                ],
                stderr=log,
                env=os.environ | {"TMPDIR": scratch},
            )
    said = (kept / "log").read_text(errors="replace")
    if done.returncode == 0:
        runs = re.findall(r"number_of_executed_units: (\d+)", said)[-1]
        print(f"{target}: passed {int(runs):,} inputs", flush=True)
    else:
        finding = re.split(r"(?m)^#\d+\t.*\n", said)[-1]
        print(f"{target}: FAILED\n{finding}", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz parsers", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"some of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=int, default=120, help="for each target")
    parser.add_argument("--runs", type=int, help="try this many inputs, from the seeds alone")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)!r}")
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda target: fuzz(target, options), options.targets or TARGETS))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
