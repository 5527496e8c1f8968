"""What a call has to give, and whether it did."""

import numpy as np

from .oracle.values import ROUNDED, kind, noise, require, rounding_error

# A result may be this many times further off than the farthest of a few runs with noise.
_MARGIN = 4
_NOISY_RUNS = 3


class Mismatch(AssertionError):
    pass


def _check_type(name, actual, dtype, shape):
    if (actual.dtype.name, actual.shape) != (dtype, shape):
        raise Mismatch(f"wrong type: {name} is {actual.dtype}{actual.shape}, not {dtype}{shape}")


class Results:
    def __init__(self, program, data):
        names = program.evaluate(data)
        self._values = {name: names[name] for name in program.results}
        self._tolerances = dict.fromkeys(program.results, 0)
        rounded = [name for name, value in self._values.items() if value.grade == ROUNDED]
        for seed in range(_NOISY_RUNS if rounded else 0):
            with noise(seed), np.errstate(all="ignore"):
                names = program.evaluate(data)
                for name in rounded:
                    clean, noisy = self._values[name].data, names[name].read()
                    finite = np.isfinite(clean)
                    require((np.isfinite(noisy) == finite).all())
                    spread = _MARGIN * abs(noisy - clean)[finite].max(initial=0)
                    self._tolerances[name] = max(self._tolerances[name], spread)
        self.formats = [value.format for value in self._values.values()]
        self.is_exact = not rounded

    def check(self, results):
        for (name, value), actual in zip(self._values.items(), results, strict=True):
            _check_type(name, actual, value.dtype, value.shape)
            actual, wanted = actual.astype(value.data.dtype), value.data
            wrong = actual != wanted
            if kind(value.dtype) in "fc":
                close = np.isclose(actual, wanted, 0, self._tolerances[name], equal_nan=True)
                wrong = ~close
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0].tolist())
                raise Mismatch(
                    f"wrong value: {name}{list(at)} is {actual[at]}, not {wanted[at]} within "
                    f"{self._tolerances[name]:.3g}; {wrong.sum()} of {wrong.size} differ"
                )


class Gradients:
    """For each varied input, the oracle's central difference along a random direction."""

    _STEP = 1e-6
    is_exact = False

    def __init__(self, program, data):
        self._program, self._data = program, data
        self._inputs = [x for x in program.inputs if x.name in program.varied]
        self.formats = [x.format for x in self._inputs]
        self._slopes = [self._slope(x) for x in self._inputs]

    def _slope(self, x):
        start = x.value(self._data[x.name]).data
        parts = np.random.default_rng(0).uniform(-1, 1, (2, *start.shape))
        direction = parts[0] + 1j * parts[1] if kind(x.dtype) == "c" else parts[0]
        direction = direction * (start != 0) if x.format else direction

        def loss(steps):
            moved = self._data | {x.name: start + steps * self._STEP * direction}
            return float(self._program.evaluate(moved)[self._program.results[0]].data)

        ahead, here, behind = loss(1), loss(0), loss(-1)
        slope = (ahead - behind) / 2 / self._STEP
        # The two sides differ by the curvature, by rounding, and at a kink.
        errors = [abs(ahead - 2 * here + behind) / self._STEP + 1e-7 * (1 + abs(here))]
        for seed in range(_NOISY_RUNS):
            with noise(seed):
                ahead = loss(1)
            with noise(seed):
                errors.append(abs((ahead - loss(-1)) / 2 / self._STEP - slope))
        require(np.isfinite(errors).all())
        return direction, slope, _MARGIN * max(errors)

    def check(self, results):
        for x, actual, (direction, slope, error) in zip(
            self._inputs, results, self._slopes, strict=True
        ):
            _check_type(x.name, actual, x.dtype, direction.shape)
            terms = actual * direction
            error += rounding_error(x.dtype) * abs(terms).sum()
            if not abs(terms.sum().real - slope) <= error:
                raise Mismatch(
                    f"wrong gradient: that of {x.name} gives the slope {terms.sum().real}, "
                    f"not {slope} within {error:.3g}"
                )
