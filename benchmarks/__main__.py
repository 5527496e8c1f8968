"""Runs the rows of the chosen groups, each in a process of its own.

A fresh process keeps a row independent of those before it: its sizes have not
gone dynamic, and no memory is left over to hide what it needs.
"""

import argparse
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from benchmarks import groups, report, sweep
from benchmarks.measure import Measurement, Options, measure
from benchmarks.timing import Pace


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Einloom against its peers.")
    parser.add_argument(
        "group", nargs="?", choices=[*groups.names(), "sweep"], help="default: every group"
    )
    parser.add_argument("-k", default="", metavar="REGEX", help="only rows whose name matches")
    parser.add_argument("--peers", default="", metavar="REGEX", help="only peers that match")
    parser.add_argument("--rounds", type=int, help="default: 7, and 5 in the sweep")
    parser.add_argument("--seed", type=int, default=0, help="of the sweep's problems")
    parser.add_argument("--count", type=int, default=300, help="of the sweep's problems")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="show every peer's time, or every problem"
    )
    arguments = parser.parse_args()
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}, expected 1 or more")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.group == "sweep":
        problems = sweep.problems(arguments.seed, arguments.count)
        chosen = [row for row in problems if re.search(arguments.k, row.name)]
        pace = replace(sweep.PACE, rounds=arguments.rounds or sweep.PACE.rounds)
        sys.exit(not sweep.run(chosen, pace, arguments.verbose))
    options = Options(Pace(arguments.rounds or Pace.rounds), arguments.peers)
    chosen = [
        row
        for group in ([arguments.group] if arguments.group else groups.names())
        for row in groups.rows(group)
        if re.search(arguments.k, row.name)
    ]
    if not chosen:
        sys.exit(f"no row's name matches {arguments.k!r}")

    print(report.heading(options), flush=True)
    measurements: list[Measurement] = []
    for row in chosen:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            measurements.append(process.submit(measure, row, options).result())
        print(report.line(measurements[-1], arguments.verbose), flush=True)
    print(report.summary(measurements))
    if not all(measurement.right for measurement in measurements):
        sys.exit("Einloom gave a wrong result")


if __name__ == "__main__":
    main()
