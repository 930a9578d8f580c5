"""K-means: k-means++ starts, and restarts of the c-means iteration at fuzziness 1."""

import math

import numpy as np

from modeseek._compile.jit import index, kernel
from modeseek._compile.simd import (
    add_square,
    convert,
    load,
    minimum,
    multiply_add,
    splat,
    store,
    totals,
    where,
    zeros,
)
from modeseek._core.arrays import Array
from modeseek._estimator.blocks import BLOCK, LANES, Rows, new_block, read_block, square_distances
from modeseek._estimator.cmeans import HARD, Fit, Form, Solver

_ROUGH_TOL = 1e-3  # enough to tell starts apart
_HEAT_VALUES = 2**15  # in a sample, past which starts first run a short heat on part of it
_HEAT_ROWS = 50  # at least, for each cluster
_HEAT_STEPS = 4
_FINALISTS = 2  # that go on from the heat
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
    return kmeans_plusplus(thin(sample, n_clusters), n_clusters, n_starts, random, reach)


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
    return _assign_to_nearest(np.ascontiguousarray(centres), rows)


@kernel
def _assign_to_nearest(centres: Array, rows: Rows) -> Array:
    labels, block = np.empty(len(rows.points) + LANES, np.intp), new_block(centres.shape[1] + 1)
    for first in range(0, len(rows.points), BLOCK):
        for at in range(0, read_block(rows, first, len(rows.points), block), LANES):
            label = zeros(block, LANES)
            least = splat(np.inf, label)
            for cluster in range(len(centres)):
                square = square_distances(block, at, centres, cluster)
                label, least = (
                    where(square < least, splat(cluster, label), label),
                    minimum(square, least),
                )
            store(labels, first + at, convert(label, np.intp))
    return labels[: len(rows.points)]


def one_hot_nearest(centres: Array, rows: Rows) -> Array:
    """Posteriors that give each row wholly to its nearest centre."""
    return np.eye(len(centres))[assign_to_nearest(centres, rows)]


def kmeans_plusplus(
    sample: Rows,
    n_clusters: int,
    n_starts: int,
    random: np.random.Generator,
    reach: float = math.inf,
) -> Array:
    """Greedy k-means++ starts, in the sample's units. Squared distances are capped at `reach`."""
    draws = random.random((n_starts, n_clusters, 2 + int(math.log(n_clusters))))
    points = sample.transform(sample.points)
    table = np.zeros((points.shape[1] + 1, -(-len(points) // LANES) * LANES))
    table[:-1, : len(points)], table[-1, : len(points)] = points.T, sample.weights
    return points[[_pick_apart(table, len(points), own, reach) for own in draws]]


@kernel
def _pick_apart(table: Array, n_rows: int, draws: Array, reach: float) -> Array:
    """`table` has a row for each column and one of weights, padded to whole vectors."""
    n_dims, size = len(table) - 1, table.shape[1]
    picked, room = np.empty(len(draws), np.intp), np.empty((4, size))
    nearest, best, squares, odds = room[0], room[1], room[2], room[3]
    nearest[:] = reach
    for number in range(len(draws)):
        total, least = 0.0, np.inf
        for row in range(n_rows):
            odds[row] = total = total + table[n_dims, row] * (nearest[row] if number else 1.0)
        for trial in range(draws.shape[1] if number else 1):
            row = min(
                np.searchsorted(odds[:n_rows], draws[number, trial] * total, "right"), n_rows - 1
            )
            costs = zeros(table, LANES)
            for at in range(0, size, LANES):
                square = zeros(table, LANES)
                for axis in range(n_dims):
                    square = add_square(
                        load(table, axis * size + at, LANES) - table[axis, index(row)], square
                    )
                square = minimum(square, load(nearest, at, LANES))
                store(squares, at, square)
                costs = multiply_add(square, load(table, n_dims * size + at, LANES), costs)
            cost = totals((costs,))[0]
            if not cost >= least:
                least, picked[number] = cost, row
                for at in range(size):
                    best[at] = squares[at]
        for at in range(size):
            nearest[at] = best[at]
    return picked
