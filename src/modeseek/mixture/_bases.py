"""Ways to write a density along one axis as a sum of fixed functions."""

from typing import Any, Protocol

import numpy as np

from modeseek._core.arrays import Array
from modeseek._estimator.sample import find_grid_steps
from modeseek.mixture import _spline_loops as loops

_DEGREE = loops.ORDER - 1
_TAIL = 1e-3  # of the values, on each side, that gets no even knots
_FLOOR = 1e-9  # as a share of the uniform density
_N_NODES = 512  # for a series' integral


class Basis(Protocol):
    """Coefficients are (functions, classes). `design` is what `tabulate` gave."""

    low: float
    high: float

    def tabulate(self, values: Array) -> Any:
        """Each function at each value, which is first brought within the range."""

    def find_densities(self, design: Any, coefficients: Array) -> Array: ...

    def start(self, design: Any, shares: Array) -> Array:
        """Coefficients for classes that hold these shares of the values, which sum to 1 in each."""

    def improve(self, design: Any, shares: Array, coefficients: Array) -> Array: ...


def _find_range(values: Array, least_width: float, room: float) -> tuple[float, float, float]:
    """The ends, each half a grid step out, and that step."""
    step = float(find_grid_steps(values[:, None])[0])
    margin = max(step, least_width, room * float(np.ptp(values))) / 2
    return float(values.min()) - margin, float(values.max()) + margin, step


class Splines:
    """Cubic B-splines, each scaled to be a density."""

    def __init__(self, values: Array, weights: Array, size: int, least_width: float) -> None:
        self.low, self.high, step = _find_range(values, least_width, 1e-3)
        # Half the knots are even and half follow the data, so that a far value wastes none.
        order = np.argsort(values)
        places = np.r_[self.low, values[order], self.high]
        below = np.r_[0, (weights[order].cumsum() - weights[order] / 2) / weights.sum(), 1]
        inner = np.interp([_TAIL, 1 - _TAIL], below, places)
        progress = (below + np.interp(places, (inner[0], inner[1] + least_width), [0, 1])) / 2
        wanted = np.interp(np.linspace(0, 1, size - _DEGREE + 1)[1:-1], progress, places)
        knots, closest = [self.low], max(2 * step, 1e-4 * (inner[1] - inner[0]), least_width)
        for knot in wanted:
            if min(knot - knots[-1], self.high - knot) >= closest:
                knots.append(knot)
        self._knots = np.pad([*knots, self.high], _DEGREE, "edge")
        self.heights = (_DEGREE + 1) / (self._knots[_DEGREE + 1 :] - self._knots[: -_DEGREE - 1])

    def tabulate(self, values: Array) -> Any:
        return loops.tabulate(np.clip(values, self.low, self.high), self._knots)

    def evaluate(self, values: Array) -> Array:
        """(values, splines), before each is scaled to be a density."""
        return loops.combine(self.tabulate(values), np.eye(len(self.heights)), 0.0).T

    def find_densities(self, design: Any, coefficients: Array) -> Array:
        return loops.combine(design, *self._scale(coefficients)).T

    def start(self, design: Any, shares: Array) -> Array:
        flat = np.ones((shares.shape[1], len(self.heights)))  # splines sum to 1 everywhere
        return loops.project(design, np.ascontiguousarray(shares.T), flat, 0.0).T

    def improve(self, design: Any, shares: Array, coefficients: Array) -> Array:
        scaled, floor = self._scale(coefficients)
        sums = loops.project(design, np.ascontiguousarray(shares.T), scaled, floor)
        improved = (scaled * sums).T + 1e-100
        return improved / improved.sum(axis=0)

    def _scale(self, coefficients: Array) -> tuple[Array, float]:
        """The coefficients and the least density, as the compiled loops take them."""
        return np.multiply(coefficients.T, self.heights, order="C"), _FLOOR / (self.high - self.low)


class Chebyshev:
    """Chebyshev polynomials of the second kind. A series is cut off at zero and scaled again."""

    def __init__(self, values: Array, _weights: Array, size: int, least_width: float) -> None:
        self.low, self.high, _ = _find_range(values, least_width, 0.02)  # the ends carry no weight
        self._size = size
        self._nodes = self.tabulate(np.linspace(self.low, self.high, 2 * _N_NODES + 1)[1::2])

    def tabulate(self, values: Array) -> Array:
        places = np.clip(2 * (values - self.low) / (self.high - self.low) - 1, -1, 1)
        design = np.ones((self._size, len(places)))
        design[1] = 2 * places
        for degree in range(2, self._size):
            design[degree] = design[1] * design[degree - 1] - design[degree - 2]
        return design.T

    def find_densities(self, design: Array, coefficients: Array) -> Array:
        return np.maximum(design @ coefficients, _FLOOR / (self.high - self.low))

    def start(self, design: Array, shares: Array) -> Array:
        coefficients = design.T @ (shares * np.sqrt(1 - design[:, 1:2] ** 2 / 4))
        areas = self.find_densities(self._nodes, coefficients).mean(axis=0) * (self.high - self.low)
        return coefficients / areas

    def improve(self, design: Array, shares: Array, _coefficients: Array) -> Array:
        return self.start(design, shares)
