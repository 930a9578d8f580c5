"""A sample of the rows that stands for them all while starts are tried."""

import math
from typing import Any

import numpy as np

from modeseek._backends.row_chunks import join_rows, reduce_rows, take_rows
from modeseek._compile.jit import kernel
from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_count
from modeseek._estimator.blocks import Rows, as_rows, as_table
from modeseek._estimator.tree import bounding_box

MAX_CLUSTERS = 4096  # past which starts take minutes

_FAR_SHARE = 0.05  # the most of the weight that can be far from the rest
_FAR_GAP = 8.0  # how many times further than all the rest it is, or than their range
_ROWS_A_CLUSTER = 100  # the fewest in a sample


def as_generator(random_state: Any) -> np.random.Generator:
    """A generator from a seed, or from scikit-learn's kind. NumPy's global one is never used."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise OptionError(
            f"random_state must be a whole number from 0, not {random_state}"
        ) from None


def draw_sample(
    points: Array,
    weights: Array | None,
    n_clusters: int,
    random: np.random.Generator,
    *,
    by_column: bool = False,
    size: int = 4096,
) -> Rows:
    """Distinct rows in order, with weights, in units of their spread or of each column's.

    A small table is taken whole, so that neither its order nor repeats in place of weights matter.
    """
    size, picked = max(size, _ROWS_A_CLUSTER * n_clusters), None
    if len(points) > size:
        picked = merge_repeats(*_draw_rows(points, weights, size, random))
    if picked is None or len(picked[0]) < max(n_clusters, 2):
        picked = reduce_rows(
            lambda _, *chunk: merge_repeats(*chunk),
            points,
            weights,
            combine=lambda *both: merge_repeats(*join_rows(*both)),
        )
    distinct, counts = picked[0].astype(np.float64), picked[1]
    is_near = ~find_far_rows(distinct, counts)
    near, shares = distinct.compress(is_near, axis=0), counts[is_near] / counts[is_near].sum()
    origin = near[0] + shares @ (near - near[0])
    # Scaled first, so that the squares of very large or small values stay in range.
    units = np.maximum(np.abs(apart := near - origin).max(axis=0), 1e-300)
    spreads = units * np.sqrt(shares @ (apart / units) ** 2)
    spreads = np.abs(spreads) if by_column else np.full(len(origin), math.hypot(*spreads))
    return as_rows(distinct, counts, origin, 1 / np.where(spreads > 0, spreads, 1))


def find_far_rows(points: Array, weights: Array) -> Array:
    """Whether each row is among a few that an empty gap parts from all the rest, as -9999 is."""
    if len(points) < 1 / _FAR_SHARE:
        return np.zeros(len(points), bool)
    some = points[np.searchsorted(weights.cumsum(), (np.arange(200) + 0.5) * (weights.sum() / 200))]
    low, high = np.sort(some, axis=0)[[round(200 * _FAR_SHARE), -1 - round(200 * _FAR_SHARE)]]
    spans = np.where(high > low, high - low, np.inf)

    def measure(rows: Array) -> Array:
        with np.errstate(over="ignore"):
            return (np.maximum(low - rows, rows - high) / spans).max(axis=1).clip(1, 1e300)

    if measure(np.array(bounding_box(points))).max() <= _FAR_GAP:  # as is usual, and quick to tell
        return np.zeros(len(points), bool)
    ordered = np.sort(beyond := measure(points))
    gaps = np.flatnonzero(ordered[1:] > _FAR_GAP * ordered[:-1])
    is_far = beyond > (ordered[gaps[0]] if len(gaps) else np.inf)
    return is_far & (weights[is_far].sum() <= _FAR_SHARE * weights.sum())


def _draw_rows(
    points: Array, weights: Array | None, size: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """Rows by chance, and more from outside their box, where a rare cluster would be missed."""
    mass, rows = _choose_rows(len(points), weights, size, random)
    drawn = take_rows(points, rows)
    box = drawn.min(axis=0).astype(float), drawn.max(axis=0).astype(float)

    def find_far(start: int, chunk: Array, shares: Array | None) -> tuple[Array, Array]:
        far = _find_outside(as_table(chunk), *box)
        far = far if shares is None else far[shares[far] > 0]
        return start + far, np.ones(len(far)) if shares is None else shares[far]

    far, shares = reduce_rows(find_far, points, weights, combine=join_rows)
    kept = random.permutation(len(far))[: size // 8]
    shares = shares[kept] * (size / mass * len(far) / max(len(kept), 1))
    rows = np.r_[rows, far[kept]]
    order = rows.argsort()  # so that a sorted table gives a sorted sample
    return np.r_[drawn, take_rows(points, far[kept])].take(order, axis=0), np.r_[
        np.ones(size), shares
    ][order]


def _choose_rows(
    n_rows: int, weights: Array | None, size: int, random: np.random.Generator
) -> tuple[float, Array]:
    """The total weight, and rows drawn in proportion to theirs."""
    if weights is None:
        return n_rows, random.choice(n_rows, size)
    column, draws = weights[:, None], np.sort(random.random(size))
    starts, masses = reduce_rows(
        lambda at, part: (np.r_[at], part.sum(axis=0)), column, combine=join_rows
    )
    bounds = np.r_[0, masses.cumsum()]
    marks = draws * bounds[-1]
    owners = np.searchsorted(bounds[1:-1], marks, "right")

    def locate(start: int, part: Array) -> Array:
        number = np.searchsorted(starts, start)
        places = np.searchsorted(part.cumsum()[:-1], marks - bounds[number], "right")
        return (start + places) * (owners == number)

    return bounds[-1], reduce_rows(locate, column)


@kernel
def _find_outside(points: Array, lows: Array, highs: Array) -> Array:
    is_outside = np.zeros(len(points), np.bool_)
    for row in range(len(points)):
        for axis in range(points.shape[1]):
            if not lows[axis] <= points[row, axis] <= highs[axis]:
                is_outside[row] = True
    return np.flatnonzero(is_outside)


def merge_repeats(points: Array, weights: Array | None) -> tuple[Array, Array]:
    """The distinct rows that have weight, in order, and the total weight of each."""
    if weights is not None:
        points, weights = points.compress(weights > 0, axis=0), weights[weights > 0]
    if len(points) == 0:
        return points, np.empty(0)
    order = points[:, 0].argsort(kind="stable")
    ordered = points.take(order, axis=0)
    is_new = np.ones(len(points), bool)
    # Measurements seldom tie but in copies of a row, and then the first column is order enough.
    if not _mark_new_rows(as_table(ordered), is_new):
        order = np.lexsort(points.T[::-1])
        _mark_new_rows(as_table(ordered := points.take(order, axis=0)), is_new)
    firsts = np.flatnonzero(is_new)
    weights = np.ones(len(points)) if weights is None else weights[order]
    return ordered.take(firsts, axis=0), np.add.reduceat(weights, firsts)


@kernel
def _mark_new_rows(points: Array, is_new: Array) -> bool:
    """Mark the rows that differ from the one before, and say whether all are in order."""
    for row in range(1, len(points)):
        axis = 0
        while axis < points.shape[1] - 1 and points[row, axis] == points[row - 1, axis]:
            axis += 1
        if points[row, axis] < points[row - 1, axis]:
            return False
        is_new[row] = points[row, axis] > points[row - 1, axis]
    return True


def list_counts(name: str, count: Any, most_name: str, most: int, least: int) -> range:
    """The counts of clusters to try: one, or for "auto" all from `least` to `most`."""
    if count == "auto":
        name, count = most_name, check_count(most_name, most, least=least)
    else:
        least = count = check_count(name, count)
    if count > MAX_CLUSTERS:
        raise OptionError(f"{name} is {count:,}; the limit is {MAX_CLUSTERS:,}")
    return range(least, count + 1)


def within_sample(name: str, counts: range, sample: Rows) -> range:
    """Those of `counts` for which there are points enough. A single count must be one of them."""
    n_distinct = len(sample.points)
    if len(counts) > 1:
        # A cluster for each point fits perfectly, and so would win.
        return range(
            min(counts[0], n_distinct), min(counts[-1], max(n_distinct // 2, 2), n_distinct) + 1
        )
    check_enough_points(name, counts[0], n_distinct)
    return counts


def check_enough_points(name: str, count: int, n_distinct: int) -> None:
    """Refuse more clusters than there are distinct points."""
    if count > n_distinct:
        raise OptionError(
            f"{name} is {count}, more than the count of distinct points (n_samples={n_distinct})"
        )


def find_grid_steps(points: Array) -> Array:
    """The least gap between the values of each column, or 0 where they are too few to tell."""
    steps = []
    for gaps in (np.diff(np.unique(column)) for column in points.T):
        is_even = len(gaps) >= 6 and np.median(gaps) < 1.01 * gaps.min()  # as counts or ratings are
        steps.append(gaps.min() if is_even or len(gaps) >= 16 else 0.0)
    return np.array(steps)


def count_enough_rows(points: Array) -> int:
    """The rows that settle a density: any 16-bit histogram whole, or a sample of wider tables."""
    return 2**16 if points.shape[1] == 1 else 2**14
