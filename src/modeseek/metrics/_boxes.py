"""Scores of a track, as the Object Tracking Benchmark defines them.

Boxes are rows of (x, y, width, height). A frame whose true box is NaN or empty does not count.
"""

import numpy as np
from numpy.typing import ArrayLike

from modeseek._core.arrays import Array
from modeseek._core.docs import documented

_THRESHOLDS = np.linspace(0, 1, 21)

_BOXES = """
truth : (frames, 4) array
    The true x, y, width and height. A frame with NaN or no area does not count.
boxes : (frames, 4) array
    Those that were found.
"""


@documented(_BOXES)
def box_overlaps(truth: ArrayLike, boxes: ArrayLike) -> Array:
    """Intersection over union in each frame that counts. A missing box overlaps nothing.

    Returns
    -------
    array
        From 0 to 1, for each frame that has a true box.
    """
    return measure_overlaps(*_pair(truth, boxes))


def measure_overlaps(truth: Array, boxes: Array) -> Array:
    """Of boxes along the last axis of arrays that broadcast."""
    starts = np.maximum(truth[..., :2], boxes[..., :2])
    ends = np.minimum(truth[..., :2] + truth[..., 2:], boxes[..., :2] + boxes[..., 2:])
    shared = np.maximum(ends - starts, 0).prod(axis=-1)
    union = truth[..., 2:].prod(axis=-1) + np.abs(boxes[..., 2:].prod(axis=-1)) - shared
    return np.minimum(np.nan_to_num(shared / union), 1)


@documented(_BOXES)
def success_auc(truth: ArrayLike, boxes: ArrayLike) -> float:
    """The share of frames that overlap by more than t, averaged over t = 0, 0.05, ..., 1.

    A perfect track scores 20/21.

    Returns
    -------
    float
        The area under the success curve.

    Examples
    --------
    >>> round(success_auc([[0, 0, 10, 10]], [[5, 0, 10, 10]]), 3)
    0.333
    """
    return float((box_overlaps(truth, boxes)[:, None] > _THRESHOLDS).mean())


@documented(_BOXES)
def center_precision(truth: ArrayLike, boxes: ArrayLike, *, distance: float = 20.0) -> float:
    """The share of frames in which the middles are within `distance` pixels.

    Parameters
    ----------
    distance : float
        In pixels.

    Returns
    -------
    float
        From 0 to 1.
    """
    truth, boxes = _pair(truth, boxes)
    apart = truth[:, :2] - boxes[:, :2] + (truth[:, 2:] - boxes[:, 2:]) / 2
    return float((np.hypot(*apart.T) <= distance).mean())


def _pair(truth: ArrayLike, boxes: ArrayLike) -> tuple[Array, Array]:
    truth, boxes = np.asarray(truth, float), np.asarray(boxes, float)
    if truth.shape != boxes.shape or truth.shape[1:] != (4,):
        raise ValueError(
            "the truth and the boxes must have a row of four numbers for each frame, "
            f"but their shapes are {truth.shape} and {boxes.shape}"
        )
    counts = np.isfinite(truth).all(axis=1) & (truth[:, 2:] > 0).all(axis=1)
    if not counts.any():
        raise ValueError("the truth has no box with an area")
    return truth[counts], boxes[counts]
