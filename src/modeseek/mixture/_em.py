"""The EM loop. A family of densities supplies both steps."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from modeseek._arrays import Array
from modeseek.cluster._blocks import Rows, find_largest
from modeseek.fuzzy._iteration import HARD, Form, Solver
from modeseek.fuzzy._starts import search_starts

_K_MEANS = Solver(Form(HARD), max_iter=100, tol=1e-4, n_jobs=1)
_NEAREST = _K_MEANS._replace(form=Form(2.0))  # which ranks centres alike, and takes no powers
_CHUNK = 2**14


class Components(Protocol):
    """A mixture with given parameters."""

    @property
    def weights(self) -> Array: ...

    def expect(self, data: Any) -> tuple[float, Any]:
        """The mean log-likelihood of `data`, and the statistics that `maximise` needs."""

    def maximise(self, statistics: Any) -> Self: ...

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """The log density at each point, and its posteriors."""

    def draw(self, component: int, count: int, random: np.random.Generator) -> Array: ...


class Outcome(NamedTuple):
    """Where EM ended. The likelihood is that before the last step."""

    components: Any
    likelihood: float
    n_iter: int
    converged: bool


def run_em(components: Components, data: Any, max_iter: int, tol: float) -> Outcome:
    """Alternate the steps until the mean log-likelihood gains less than `tol`."""
    likelihood = -np.inf
    for n_iter in range(1, max_iter + 1):
        before, (likelihood, statistics) = likelihood, components.expect(data)
        components = components.maximise(statistics)
        if abs(likelihood - before) < tol:
            return Outcome(components, likelihood, n_iter, True)
    return Outcome(components, likelihood, max_iter, False)


def find_k_means(
    sample: Rows, count: int, random: np.random.Generator, *, n_init: int = 5, max_iter: int = 100
) -> Array:
    """The centres, in order, in the sample's units."""
    solver = _K_MEANS._replace(max_iter=max_iter)
    centres = search_starts(solver, sample, count, "k-means++", n_init, random).centres
    centres = solver.converge(sample, centres).centres
    return centres[np.lexsort(centres.T[::-1])]


def find_nearest(centres: Array, rows: Rows) -> Array:
    """The number of the centre nearest to each row."""
    chunks = (rows.like(rows.points[at : at + _CHUNK]) for at in range(0, len(rows.points), _CHUNK))
    return np.concatenate([find_largest(_NEAREST.assign(chunk, centres)) for chunk in chunks])


def split_at(centres: Array, rows: Rows) -> Array:
    """Posteriors that give each row wholly to its nearest centre."""
    return np.eye(len(centres))[find_nearest(centres, rows)]


def find_grid_steps(points: Array) -> Array:
    """The least gap between the values of each column, or 0 where they are too few to tell."""
    steps = []
    for gaps in (np.diff(np.unique(column)) for column in points.T):
        is_even = len(gaps) >= 6 and np.median(gaps) < 1.01 * gaps.min()  # as counts or ratings are
        steps.append(gaps.min() if is_even or len(gaps) >= 16 else 0.0)
    return np.array(steps)
