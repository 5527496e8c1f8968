"""Runs the rows of the chosen groups, each in a process of its own.

A fresh process keeps a row independent of those before it: its sizes have not
gone dynamic, and no memory is left over to hide what it needs.
"""

import argparse
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks import groups, report
from benchmarks.measure import Measurement, Options, measure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Einloom against its peers.")
    parser.add_argument("group", nargs="?", choices=groups.names(), help="default: every group")
    parser.add_argument("-k", default="", metavar="REGEX", help="only rows whose name matches")
    parser.add_argument("--peers", default="", metavar="REGEX", help="only peers that match")
    parser.add_argument("--rounds", type=int, default=7, help="default: %(default)s")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every peer's time")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}, expected 1 or more")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    options = Options(arguments.rounds, arguments.peers)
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
