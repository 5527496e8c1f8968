"""What the benchmark concludes from its times. No time is taken here."""

import os
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest


@pytest.fixture(scope="module")
def bench():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2])
        patch.setattr("os.environ", dict(os.environ))  # which the import changes
        import benchmarks.page
        import benchmarks.store
        import benchmarks.sweep
    return benchmarks


def measured(bench, name, ratio, share):
    timing = bench.timing.Timing
    row = bench.row.Row(name, None, floor=0.9, goal=bench.row.Goal(1.5, share=0.9))
    limit = bench.machine.Limit(share, "1 GB/s")
    peers = {"NumPy": timing(ratio, 0.1, 7)}
    return bench.measure.Measurement(row, True, timing(1, 0.2, 7), peers, {}, limit, 0, {})


def test_a_ratio_or_a_share_meets_a_goal(bench):
    cases = [(0.8, 0.5), (0.8, 0.86), (1.4, 0.5), (1.5, 0.5), (0.8, 0.9)]
    rows = [measured(bench, "row", *case) for case in cases]
    assert [each.meets_floor for each in rows] == [False, True, True, True, True]
    assert [each.meets_goal for each in rows] == [False, False, False, True, True]
    assert not replace(rows[3], right=False).meets_goal
    assert "Goals met: 2 of 5" in bench.report.summary(rows)


def test_stored_rows_merge_and_are_published(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(bench.store, "FILES", tmp_path / "build")
    win, loss = measured(bench, "win", 2, 0.5), measured(bench, "loss", 0.5, 0.25)
    for each in (measured(bench, "win", 1, 0.1), loss, win):
        bench.store.save(each)
    stored = bench.store.load([win.row, replace(win.row, name="never run"), loss.row])
    assert stored == [win, loss]

    page = tmp_path / "page.md"
    page.write_text(f"before\n{bench.page.BEGIN}old\n{bench.page.END}after\n")
    bench.page.write({"dense": stored[:1], "sparse": stored[1:]}, page)
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("before", "after") and "old" not in lines
    cells = "loss", "1 s (20%)", "NumPy", "500 ms (10%)", "0.50", "0.9 missed", "1.5 or 90%"
    assert f"| {' | '.join(cells)} | 25% of 1 GB/s |" in lines
    texts = set(ElementTree.parse(page.with_suffix(".svg")).getroot().itertext())
    assert {"win", "2.00", "loss", "0.50"} <= texts


def test_only_a_peer_out_of_reach_stops_early(bench, monkeypatch):
    monkeypatch.setattr(bench.timing, "take_turn", lambda call, pace: call())
    calls = {"Einloom": lambda: 9, "fast": lambda: 1, "near": lambda: 2, "far": lambda: 3}
    times = bench.timing.alternate(calls, bench.timing.Pace(5), ["fast", "near", "far"])
    assert [each.rounds for each in times.values()] == [5, 5, 5, 2]


def test_a_sweep_depends_on_its_seed_alone(bench):
    def names(seed, count):
        return [row.name for row in bench.sweep.problems(seed, count)]

    assert names(0, 300)[:16] == names(0, 16) != names(1, 16)


def test_a_wrong_result_is_told(bench):
    expected = np.array([1.0, 100])
    assert bench.measure.fault(expected + 0.5, expected, 0.01) is None
    for wrong in (expected + 2, expected * np.nan, expected[:1]):
        assert "wrong" in bench.measure.fault(wrong, expected, 0.01)
