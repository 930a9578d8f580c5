"""Components whose density is a product of a free-form one along each axis."""

from typing import Any, NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._estimator.blocks import Rows
from modeseek.mixture._bases import Basis

_CHUNK = 2**15  # rows whose basis functions are held at once
_FADE = 0.01  # of the range
_N_NODES = 4096  # at which a density is tabulated, to draw from it
_SAFE_FACTORS = 8  # densities whose product cannot underflow
_LEAST_WIDTH = 1e-6  # of an axis, as a share of the points' spread


class Axes(NamedTuple):
    """Directions in the points' space, and a basis along each."""

    units: Rows
    turn: Array
    bases: list[Basis]

    @staticmethod
    def lay(sample: Rows, turn: Array, kind: Any, size: int) -> "Axes":
        columns = (sample.transform(sample.points) @ turn).T
        return Axes(sample, turn, [kind(c, sample.weights, size, _LEAST_WIDTH) for c in columns])

    def place(self, points: Array) -> Array:
        """A row of coordinates for each axis."""
        return (self.units.transform(points) @ self.turn).T

    def tabulate(self, columns: Array) -> list[Any]:
        """The bases at the coordinates that `place` gives."""
        return [basis.tabulate(at) for basis, at in zip(self.bases, columns, strict=True)]


class Training(NamedTuple):
    """The sample, ready for EM. With a generator, classes are drawn rather than shared."""

    designs: list[Any]
    weights: Array
    random: np.random.Generator | None


class Products(NamedTuple):
    """Weights, and coefficients for each axis."""

    axes: Axes
    weights: Array
    coefficients: list[Array]

    @staticmethod
    def from_posteriors(axes: Axes, data: Training, posteriors: Array) -> "Products":
        weights, shares = _split(posteriors * data.weights[:, None])
        pairs = zip(axes.bases, data.designs, strict=True)
        return Products(axes, weights, [basis.start(design, shares) for basis, design in pairs])

    def expect(self, data: Training) -> tuple[float, tuple[Training, Array]]:
        densities, posteriors = self._find_posteriors(data.designs)
        if data.random is not None:
            n_draws = np.ceil(data.weights / min(data.weights.mean(), 1)).astype(np.int64)
            posteriors = data.random.multinomial(n_draws, posteriors) / n_draws[:, None]
        return float(np.average(densities, weights=data.weights)), (data, posteriors)

    def maximise(self, statistics: tuple[Training, Array], n_steps: int = 1) -> "Products":
        data, posteriors = statistics
        weights, shares = _split(posteriors * data.weights[:, None])
        coefficients = self.coefficients
        for _ in range(n_steps):
            parts = zip(self.axes.bases, data.designs, coefficients, strict=True)
            coefficients = [basis.improve(design, shares, own) for basis, design, own in parts]
        return Products(self.axes, weights, coefficients)

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        densities, posteriors = np.empty(len(points)), np.empty((len(points), len(self.weights)))
        for start in range(0, len(points), _CHUNK):
            part = slice(start, start + _CHUNK)
            columns = self.axes.place(points[part])
            densities[part], posteriors[part] = self._find_posteriors(self.axes.tabulate(columns))
            # Past its range a density fades from that at the nearest end.
            for basis, places in zip(self.axes.bases, columns, strict=True):
                beyond = np.abs(places - places.clip(basis.low, basis.high))
                densities[part] -= beyond / (_FADE * (basis.high - basis.low))
        return densities, posteriors

    def draw(self, component: int, count: int, random: np.random.Generator) -> Array:
        columns = []
        for basis, coefficients in zip(self.axes.bases, self.coefficients, strict=True):
            edges = np.linspace(basis.low, basis.high, _N_NODES + 1)
            design = basis.tabulate((edges[1:] + edges[:-1]) / 2)
            below = np.r_[0, basis.find_densities(design, coefficients)[:, component].cumsum()]
            columns.append(np.interp(random.random(count) * below[-1], below, edges))
        return self.axes.units.inverse_transform(np.column_stack(columns) @ self.axes.turn.T)

    def _find_posteriors(self, designs: list[Any]) -> tuple[Array, Array]:
        # Classes are rows here, since NumPy is slow to reduce along a short axis.
        joint, logs = self.weights[:, None], np.log(self.axes.units.gains).sum()
        parts = zip(self.axes.bases, designs, self.coefficients, strict=True)
        for axis, (basis, design, coefficients) in enumerate(parts, 1):
            joint = np.multiply(joint, basis.find_densities(design, coefficients).T, order="C")
            if axis % _SAFE_FACTORS == 0 or axis == len(designs):
                total = joint.sum(axis=0)
                joint, logs = joint * (1 / total), logs + np.log(total)
        return logs, joint.T


def _split(masses: Array) -> tuple[Array, Array]:
    """Each class's share of the whole, and each row's share of each class."""
    # A little for all, so that an empty class stays defined.
    masses = np.add(masses, 1e-12 * masses.sum() / masses.size, order="F")
    totals = np.einsum("ij->j", masses)
    return totals / totals.sum(), masses * (1 / totals)
