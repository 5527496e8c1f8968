"""Ten times the job is still right, and takes memory in proportion. `growth.py` gives times."""

import pytest
from growth import JOBS, measure
from hosts import SWEEP

PROGRAMS = ["elementwise", "text"]
if SWEEP > 1:
    PROGRAMS += ["diamonds", "matmuls", "layers", "terms", "operands", "results", "gradient"]


@pytest.mark.parametrize("job", PROGRAMS)
def test_a_long_program(job):
    cost = measure(job, 10 * JOBS[job][1])
    assert cost.host_megabytes < 50 and cost.compiler_megabytes < 400


# With the most megabytes that each may take for one of its own, in the host and the compiler.
@pytest.mark.parametrize(
    ("job", "host", "compiler"),
    [("constant", 1.2, 1.2), ("weights", 2.2, 2.2), ("matrix_file", 3, 0)],
)
def test_a_large_constant_or_file(job, host, compiler):
    size = JOBS[job][1] * min(SWEEP, 10)
    cost = measure(job, size)
    assert cost.host_megabytes < host * size + 20
    assert cost.compiler_megabytes < compiler * size + 100
