"""How many clusters a method that needs a count should try, and which rows should not get one."""

import warnings

import numpy as np

from modeseek._backends.row_chunks import map_rows
from modeseek._core.arrays import Array
from modeseek._estimator.blocks import Rows
from modeseek._estimator.modes.hierarchy import count_modes
from modeseek._estimator.sample import find_far_rows

MOST_CLUSTERS = 40  # that "auto" gives by default
USUAL_CLUSTERS = 10  # up to which every count is rated

_LEAST_CLUSTER = 8  # rows; fewer that lie far off are mistakes


class CountWarning(UserWarning):
    """Some rows or modes got no cluster of their own."""


def find_mode_count(sample: Rows, counts: range, n_jobs: int | None) -> int:
    """The significant modes of a sample, or the most of `counts` with a warning."""
    n_modes = count_modes(sample.transform(sample.points), sample.weights, n_jobs)
    if n_modes > counts[-1] >= USUAL_CLUSTERS:
        warnings.warn(
            f"the density has {n_modes} modes, but only {counts[-1]} clusters are allowed; "
            "give their count, or raise max_clusters or max_components",
            CountWarning,
            stacklevel=2,
        )
    return min(n_modes, counts[-1])


def set_far_rows_aside(
    sample: Rows, counts: range, points: Array, weights: Array | None, n_jobs: int | None
) -> tuple[Rows, Array | None]:
    """The sample without far rows that would take a cluster from the rest, and all rows' weights.

    They stay if they are enough to be a cluster, and the rest has too few modes to need it.
    """
    is_far = find_far_rows(sample.points, sample.weights)
    if not is_far.any() or np.count_nonzero(~is_far) < counts[0]:
        return sample, weights
    near = sample.like(sample.points[~is_far], sample.weights[~is_far])
    n_far = np.maximum(sample.weights[is_far] / np.median(sample.weights), 1).sum()
    if n_far >= _LEAST_CLUSTER and (
        len(counts) > 1
        or count_modes(near.transform(near.points), near.weights, n_jobs) < counts[0]
    ):
        return sample, weights
    low, high = near.points.min(axis=0), near.points.max(axis=0)
    low, high = low - 2 * (high - low), high + 2 * (high - low)
    is_near = map_rows(
        lambda _, rows: ((low <= rows) & (rows <= high)).all(axis=1) * 1.0, points, np.float64
    )
    warnings.warn(
        "rows that lie far from all the rest got a label but no say in the fit: "
        f"{len(points) - int(is_near.sum()):,} of {len(points):,}",
        CountWarning,
        stacklevel=2,
    )
    return near, is_near if weights is None else is_near * weights
