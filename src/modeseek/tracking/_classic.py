"""Comaniciu, Ramesh and Meer's kernel tracker: a fixed ellipse climbs to the likest colours."""

import math
from collections.abc import Sequence

import numpy as np

from modeseek._compile.jit import kernel
from modeseek._core.arrays import Array
from modeseek.tracking._frame import Crop, Frame
from modeseek.tracking._histogram import (
    LEAST_LIKENESS,
    MOMENT_X,
    MOMENT_Y,
    PROFILE,
    SLOPE,
    Ellipse,
    Histogram,
    compare,
    fit_ellipse,
    learn_histogram,
)
from modeseek.tracking._state import Pose, TrackState

_SAMPLES = 1500  # of the ellipse, however large it is
_MAX_STEPS = 20  # in a frame, as in the paper
_MAX_HALVINGS = 4  # of a step that lowers the likeness
_TOLERANCE = 0.5  # the paper's half a pixel
_TOLERANCE_SHARE = 0.002  # of the target's size, where that is less
_TRAVEL = 3  # half-axes in a frame


class ClassicTracker:
    """The histogram of the first frame, and the last place."""

    def __init__(self, frame: Frame, pose: Pose, *, is_gaussian: bool) -> None:
        self._pose, self._ellipse = pose, fit_ellipse(*pose[:4], _SAMPLES)
        self._target = learn_histogram(self._crop(frame), self._ellipse, is_gaussian=is_gaussian)
        self._sums = self._target.new_sums()
        self.state = pose.report(1.0, lost=False)

    @property
    def likelihoods(self) -> Array:
        return self._target.likelihoods

    def update(self, frame: Frame, _others: Sequence[complex]) -> TrackState:
        x, y, likeness = _climb(self._crop(frame), self._ellipse, self._target, self._sums)
        self._ellipse = Ellipse(x, y, *self._ellipse[2:])
        self.state = self._pose.at(x, y).report(likeness, lost=likeness < LEAST_LIKENESS)
        return self.state

    def _crop(self, frame: Frame) -> Crop:
        x, y, reach_x, reach_y, _ = self._ellipse
        return frame.crop(x, y, (_TRAVEL + 1) * reach_x, (_TRAVEL + 1) * reach_y)


@kernel
def _climb(
    crop: Crop, start: Ellipse, target: Histogram, sums: Array
) -> tuple[float, float, float]:
    x, y, reach_x, reach_y, stride = start
    tolerance = min(_TOLERANCE_SHARE * reach_x * reach_y, _TOLERANCE)
    likeness = compare(crop, start, target, sums)
    for _ in range(_MAX_STEPS):
        mass = step_x = step_y = 0.0
        for slot in range(1, len(sums)):
            if sums[slot, SLOPE]:
                weight = target.roots[slot] / np.sqrt(sums[slot, PROFILE])
                mass += weight * sums[slot, SLOPE]
                step_x += weight * sums[slot, MOMENT_X]
                step_y += weight * sums[slot, MOMENT_Y]
        if mass == 0:
            break
        step_x, step_y = step_x / mass, step_y / mass
        if max(abs(x + step_x - start.x) / reach_x, abs(y + step_y - start.y) / reach_y) > _TRAVEL:
            break
        before = likeness
        for halvings in range(_MAX_HALVINGS + 1):
            moved = Ellipse(x + step_x, y + step_y, reach_x, reach_y, stride)
            likeness = compare(crop, moved, target, sums)
            is_short = math.hypot(step_x, step_y) < tolerance
            if likeness >= before or is_short or halvings == _MAX_HALVINGS:
                break
            step_x, step_y = step_x / 2, step_y / 2
        x, y = x + step_x, y + step_y
        if is_short:
            break
    return x, y, likeness
