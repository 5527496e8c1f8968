"""Checks the programs of a range of seeds, and prints each failure as a small script."""

import argparse
import collections
import contextlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from .generate import generate
from .worker import Worker, report


def _run(seeds, options, tally):
    with contextlib.closing(Worker()) as worker:
        for seed in seeds:
            program = generate(seed, reference=options.reference)
            verdict = worker(program)
            tally.append(verdict.outcome)
            if verdict.outcome == "failed":
                print(report(program, verdict, worker, options.shrink), flush=True)
            if len(tally) % 100 == 0:
                print(f"# {_summary(tally)}", file=sys.stderr, flush=True)


def _summary(tally):
    counts = sorted(collections.Counter(tally).items())
    return f"{len(tally)} programs: " + ", ".join(f"{count} {word}" for word, count in counts)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz.programs", description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="how many programs to check")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first")
    parser.add_argument("--jobs", type=int, default=1, help="how many to check at a time")
    parser.add_argument("--shrink", type=int, default=150, help="the most attempts to shrink one")
    parser.add_argument(
        "--reference", type=float, default=1, help="the share to run as plain loops too"
    )
    options = parser.parse_args()
    seeds, tally = iter(range(options.seed, options.seed + options.count)), []
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(options.jobs) as pool:
        os.environ |= {"EINLOOM_CACHE_DIR": cache, "OPENBLAS_NUM_THREADS": "1"}
        try:
            for job in [pool.submit(_run, seeds, options, tally) for _ in range(options.jobs)]:
                job.result()
        finally:
            collections.deque(seeds, 0)  # after Ctrl-C, leaves the jobs nothing more to do
    print(f"# {_summary(tally)}")
    return int("failed" in tally)


if __name__ == "__main__":
    sys.exit(main())
