"""The command line of the benchmark."""

import argparse
import re
import sys
from collections.abc import Iterable
from dataclasses import replace

from benchmarks import ROOT, THREADS, groups, processes, report, scaling, store, sweep
from benchmarks.measure import Options, measure
from benchmarks.row import Row
from benchmarks.timing import Pace

PAGE = ROOT / "docs" / "performance.md"

COMMANDS = """\
With no GROUP, every group runs, and docs/performance.md gets a new table and chart.
These can stand in a group's place:

  report   write that table and chart from each row's latest measurement
  sweep    time random problems against NumPy, SciPy and eager PyTorch
  scaling  time two threads against one
  call     time a call from C++"""


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"it is {number}, expected 1 or more")
    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Einloom against its peers.",
        epilog=COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, names = parser.add_argument, groups.NAMES
    choices = [*names, "report", "sweep", "scaling"]
    add("group", nargs="?", choices=choices, metavar="GROUP", help=", ".join(names))
    add("-k", type=re.compile, metavar="REGEX", help="only rows whose name matches")
    add("--peers", default="", metavar="REGEX", help="only peers that match; nothing is stored")
    add("--rounds", type=positive, help=f"default: {Pace.rounds}; {sweep.PACE.rounds} in the sweep")
    add("--seed", type=int, default=0, help="of the sweep's problems; default: %(default)s")
    add("--count", type=positive, default=300, help="of the sweep's problems; default: %(default)s")
    add("-v", "--verbose", action="store_true", help="show every peer, or every problem")
    return parser.parse_args()


def matching(rows: Iterable[Row], pattern: re.Pattern[str] | None) -> list[Row]:
    chosen = [row for row in rows if not pattern or pattern.search(row.name)]
    if pattern and not chosen:
        sys.exit(f"no row's name matches {pattern.pattern!r}")
    return chosen


def run_rows(rows: list[Row], options: Options, verbose: bool) -> None:
    print(report.heading(options), flush=True)
    measurements = []
    for row in rows:
        measurements.append(measured := processes.run(measure, row, options))
        print(report.line(measured, verbose), flush=True)
        if not options.peers:
            store.save(measured)
    print("", *report.summary(measurements), sep="\n")
    if not all(measured.right for measured in measurements):
        sys.exit("Einloom gave a wrong result")


def publish() -> None:
    from benchmarks import page  # which imports Matplotlib

    stored = {name: store.load(groups.rows(name)) for name in groups.NAMES}
    right = {each.row.name for group in stored.values() for each in group if each.right}
    if missing := [row.name for row in groups.rows(*stored) if row.name not in right]:
        sys.exit(f"{store.path()} lacks a right result for these rows:\n" + "\n".join(missing))
    page.write(stored, PAGE)
    print(f"Wrote {PAGE} and {PAGE.with_suffix('.svg').name}")


def main() -> None:
    arguments = parse_arguments()
    pace = sweep.PACE if arguments.group == "sweep" else Pace()
    pace = replace(pace, rounds=arguments.rounds or pace.rounds)
    if arguments.group == "report":
        publish()
    elif arguments.group == "sweep":
        problems = matching(sweep.problems(arguments.seed, arguments.count), arguments.k)
        if not sweep.run(problems, pace, arguments.verbose):
            sys.exit("Einloom refused a problem or gave a wrong result")
    elif arguments.group == "scaling":
        if THREADS < 2:
            sys.exit("scaling needs two CPUs, but this process may use only one")
        scaling.run(matching(groups.rows(*scaling.GROUPS), arguments.k), pace)
    else:
        names = [arguments.group] if arguments.group else groups.NAMES
        processes.preload_peers(models="models" in names)
        rows = matching(groups.rows(*names), arguments.k)
        run_rows(rows, Options(pace, arguments.peers), arguments.verbose)
        if not (arguments.group or arguments.k or arguments.peers):
            publish()


if __name__ == "__main__":
    main()
