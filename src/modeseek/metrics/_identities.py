"""Scores of many tracks at once, as the MOT Challenge defines them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from modeseek._core.arrays import Array
from modeseek._core.docs import documented
from modeseek.metrics._boxes import measure_overlaps

_ROWS = """
truth : (rows, 6) array
    The frame, target, x, y, width and height of each true box. A row with NaN does not count.
found : (rows, 6) array
    The same for those that were found, without any that are marked lost.
overlap : float
    The least intersection over union of a match.
"""


@documented(_ROWS)
def mota(truth: ArrayLike, found: ArrayLike, *, overlap: float = 0.5) -> float:
    """Multiple object tracking accuracy: 1 - (misses + false boxes + switches) / true boxes.

    Returns
    -------
    float
        At best 1. It can be negative.

    References
    ----------
    K. Bernardin and R. Stiefelhagen, "Evaluating multiple object tracking performance", 2008.
    """
    truth, found = _check(truth, found)
    last: dict[float, float] = {}
    n_matched = n_switches = 0
    for people, tracks, overlaps in _compare(truth, found):
        is_free = overlaps >= overlap
        for row, person in enumerate(people):  # a match holds for as long as it can
            if (is_kept := is_free[row] & (tracks == last.get(person))).any():
                is_free[row], is_free[:, is_kept.argmax()], n_matched = False, False, n_matched + 1
        for row, column in zip(
            *linear_sum_assignment(is_free * (len(people) + overlaps), maximize=True), strict=True
        ):
            if is_free[row, column]:
                n_switches += last.get(people[row], tracks[column]) != tracks[column]
                last[people[row]], n_matched = tracks[column], n_matched + 1
    return float(1 - (len(truth) + len(found) - 2 * n_matched + n_switches) / len(truth))


@documented(_ROWS)
def idf1(truth: ArrayLike, found: ArrayLike, *, overlap: float = 0.5) -> float:
    """The F1 of boxes, when each true target is paired with one track for the whole film.

    Returns
    -------
    float
        From 0 to 1.

    References
    ----------
    E. Ristani and others, "Performance measures and a data set for multi-target, multi-camera
    tracking", 2016.
    """
    truth, found = _check(truth, found)
    names = np.unique(truth[:, 1]), np.unique(found[:, 1])
    together = np.zeros(tuple(map(len, names)))
    for people, tracks, overlaps in _compare(truth, found):
        together[np.ix_(names[0].searchsorted(people), names[1].searchsorted(tracks))] += (
            overlaps >= overlap
        )
    return float(
        2
        * together[linear_sum_assignment(together, maximize=True)].sum()
        / (len(truth) + len(found))
    )


def _check(*tables: ArrayLike) -> list[Array]:
    """The rows that count, in order of frame."""
    checked = []
    for table in (np.asarray(table, float) for table in tables):
        if table.size and table.shape[1:] != (6,):
            raise ValueError(
                "each row must be frame, target, x, y, width, height, but the shape is "
                f"{table.shape}"
            )
        rows = table.reshape(-1, 6)
        rows = rows[np.isfinite(rows).all(axis=1)]
        checked.append(rows[rows[:, 0].argsort(kind="stable")])
    if not len(checked[0]):
        raise ValueError("the truth has no box")
    return checked


def _compare(truth: Array, found: Array) -> Iterator[tuple[Array, Array, Array]]:
    """For each frame that has both, the true targets, the found ones, and their overlaps."""
    for frame in np.intersect1d(truth[:, 0], found[:, 0]):
        ours, theirs = (
            rows[rows[:, 0].searchsorted(frame) : rows[:, 0].searchsorted(frame, "right")]
            for rows in (truth, found)
        )
        yield ours[:, 1], theirs[:, 1], measure_overlaps(ours[:, None, 2:], theirs[:, 2:])
