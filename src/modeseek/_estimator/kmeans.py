"""K-means: k-means++ starts, and restarts of the c-means iteration at fuzziness 1."""

import math

import numpy as np

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._estimator.blocks import Rows, find_largest
from modeseek._estimator.cmeans import HARD, Fit, Form, Solver

_ROUGH_TOL = 1e-3  # enough to tell starts apart
_HEAT_VALUES = 2**15  # in a sample, past which starts first run a short heat on part of it
_HEAT_ROWS = 50  # at least, for each cluster
_HEAT_STEPS = 4
_FINALISTS = 2  # that go on from the heat
_CHUNK = 2**14  # rows whose distances to all centres are held at once
_K_MEANS = Solver(Form(HARD), max_iter=100, tol=1e-4, n_jobs=1)


def restart(solver: Solver, sample: Rows, starts: Array) -> Fit:
    """The best of the rough fits from each of `starts`."""
    rough = solver._replace(tol=max(solver.tol, _ROUGH_TOL))
    if len(starts) > _FINALISTS and sample.points.size > _HEAT_VALUES:
        heat, few = (
            rough._replace(max_iter=min(solver.max_iter, _HEAT_STEPS)),
            thin(sample, len(starts[0])),
        )
        fits = sorted(
            (heat.converge(few, start) for start in starts), key=lambda fit: fit.objective
        )
        starts = np.array([fit.centres for fit in fits[:_FINALISTS]])
    return min((rough.converge(sample, start) for start in starts), key=lambda fit: fit.objective)


def thin(sample: Rows, n_clusters: int) -> Rows:
    """Fewer rows of a wide sample, on which poor starts still show."""
    stride = min(
        sample.points.size // _HEAT_VALUES, len(sample.points) // (_HEAT_ROWS * n_clusters)
    )
    return sample.like(sample.points[::stride], sample.weights[::stride]) if stride > 1 else sample


def draw_starts(
    solver: Solver, sample: Rows, n_clusters: int, n_starts: int, random: np.random.Generator
) -> Array:
    """(start, cluster, column), each by k-means++ in the solver's own measure of distance."""
    reach = 1 / solver.form.sharpness if solver.form.sharpness else math.inf
    few = thin(sample, n_clusters)
    return np.array([kmeans_plusplus(few, n_clusters, random, reach) for _ in range(n_starts)])


def find_k_means(
    sample: Rows, count: int, random: np.random.Generator, *, n_init: int = 5, max_iter: int = 100
) -> Array:
    """The centres, in order, in the sample's units."""
    solver = _K_MEANS._replace(max_iter=max_iter)
    centres = restart(solver, sample, draw_starts(solver, sample, count, n_init, random)).centres
    centres = solver.converge(sample, centres).centres
    return centres[np.lexsort(centres.T[::-1])]


def assign_to_nearest(centres: Array, rows: Rows) -> Array:
    """The number of the centre nearest to each row."""
    chunks = (rows.like(rows.points[at : at + _CHUNK]) for at in range(0, len(rows.points), _CHUNK))
    return np.concatenate([find_largest(_K_MEANS.assign(chunk, centres)) for chunk in chunks])


def one_hot_nearest(centres: Array, rows: Rows) -> Array:
    """Posteriors that give each row wholly to its nearest centre."""
    return np.eye(len(centres))[assign_to_nearest(centres, rows)]


def kmeans_plusplus(
    sample: Rows, n_clusters: int, random: np.random.Generator, reach: float = math.inf
) -> Array:
    """Greedy k-means++, in the sample's units. Squared distances are capped at `reach`."""
    draws = random.random((n_clusters, 2 + int(math.log(n_clusters))))
    points = sample.transform(sample.points)
    return points[_pick_apart(points.T.copy(), sample.weights, draws, reach)]


@kernel
def _pick_apart(columns: Array, weights: Array, draws: Array, reach: float) -> Array:
    picked, nearest = np.empty(len(draws), np.intp), np.full(len(weights), reach)
    for number in range(len(draws)):
        odds = np.cumsum(weights * nearest if number else weights)
        least, after = np.inf, nearest
        for draw in draws[number] if number else draws[0, :1]:
            row = min(np.searchsorted(odds, draw * odds[-1], "right"), len(odds) - 1)
            squares, cost = np.zeros(len(weights)), 0.0
            for column in columns:
                centre = column[row]
                for at in range(len(column)):
                    squares[index(at)] += (column[index(at)] - centre) ** 2
            for at in range(len(squares)):
                squares[index(at)] = min(squares[index(at)], nearest[index(at)])
                cost += weights[index(at)] * squares[index(at)]
            if not cost >= least:
                least, after, picked[number] = cost, squares, row
        nearest = after
    return picked
