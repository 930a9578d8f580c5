"""Weighted, repeated or rounded rows as equal draws from a continuous density."""

import numpy as np

from modeseek._core.arrays import Array
from modeseek._estimator.knn import find_neighbours
from modeseek._estimator.tree import Tree, build_tree

_FEW_DRAWS = 64  # repeats always count up to this many, so that a few repeated values are modes
_FEW_VALUES = 12  # in a column of categories
_FEW_COLUMNS = 4  # in which rounding shows between neighbours even when no row repeats


def draw_evenly(tree: Tree, size: int) -> Array:
    """The places of `size` points spread evenly through the weight. Heavy points repeat."""
    totals = np.cumsum(tree.weights)
    return np.searchsorted(totals, (np.arange(size) + 1 / np.pi) * (totals[-1] / size))


def draw_unrounded(tree: Tree, most: int) -> tuple[Array, Array]:
    """The places of up to `most` draws, and their values with any rounding undone at random.

    A table that is repeated whole, or whose weights are all large, is no more evidence than one
    copy of it. So the draws are counted in units of a light point's weight.
    """
    total, n_dims = tree.weights.sum(), tree.points.shape[1]
    some = tree.points[draw_evenly(tree, int(np.clip(total, len(tree.points), most)))]
    steps = np.zeros(n_dims)
    if n_dims <= _FEW_COLUMNS or np.mean(tree.weights > tree.weights.min()) > 0.005:
        steps = np.array([find_rounding_step(column) for column in some.T])
    # Beside measurements, a yes or a no would cut every cluster in two.
    is_flag = find_flags(some)
    if is_flag.any() and any(len(np.unique(column)) > _FEW_VALUES for column in some.T[~is_flag]):
        steps[is_flag] = 1
    unit = np.quantile(tree.weights, 0.1 if steps.all() else 0.5)
    size = min(max(total / unit, min(total, _FEW_DRAWS)), most)
    places = draw_evenly(tree, max(round(size), 1))
    noise = np.random.default_rng(0).random((len(places), n_dims)) - 0.5
    return places, tree.points[places] + steps * noise


def find_flags(rows: Array) -> Array:
    """Whether each column holds just two values, 1 apart."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    return (high - low == 1) & ((rows == low) | (rows == high)).all(axis=0)


def find_rounding_step(column: Array) -> float:
    """The step to which values were rounded, or 0 if they were not, or are a few categories."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) < 3:
        return 0.0
    gaps, masses = np.diff(values), counts[1:] + counts[:-1]
    step = np.quantile(gaps, 0.25, weights=masses, method="inverted_cdf")
    is_even = masses @ np.isclose(gaps, step, rtol=0.01, atol=0) > 0.5 * masses.sum()
    is_decimal = step <= 1 and np.isclose(np.log10(step), np.rint(np.log10(step)), atol=1e-4)
    is_measured = len(values) >= 5 or (is_decimal and len(column) >= 20)
    return float(step) if is_even and is_measured else 0.0


def spread_copies(points: Array) -> Array:
    """Scatter equal points over a part of the room round them, so that their density is finite."""
    tree, places = build_tree(points)
    if len(tree.points) in (1, len(points)):
        return points
    rooms = find_neighbours(tree, tree.points, 2, n_jobs=1)[1][:, 1] * (tree.weights > 1)
    noise = np.random.default_rng(1).normal(size=points.shape) / np.sqrt(points.shape[1])
    return points + noise * (rooms[places, None] / 8)
