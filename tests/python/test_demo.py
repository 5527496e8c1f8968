"""What `./dev demo` runs."""

import re

from threadpoolctl import threadpool_limits

from examples import digits


def test_the_quantised_network_classifies_digits(capsys, monkeypatch):
    monkeypatch.setattr(digits.timeit, "repeat", lambda call, **_: [call() is not None])
    with threadpool_limits(1):  # on a busy machine, the threads of BLAS only wait for each other
        digits.main()
    said = capsys.readouterr().out
    assert float(re.search(r"int8 weights: +([\d.]+)%", said)[1]) > 95
    agreed, total = map(int, re.search(r"same digit for (\d+) of (\d+)", said).groups())
    assert agreed >= total - 1  # a near tie may fall either way
