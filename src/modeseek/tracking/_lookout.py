"""Telling cheaply whether anything but the target moves before a still camera."""

import math

import numpy as np

from modeseek._core.arrays import Array
from modeseek.tracking._state import TrackState

_N_SAMPLES = 12_000  # pixels of a frame that are compared
_INTERVAL = 3  # frames between comparisons
_STIRRED = 0.03  # of the range of values: a difference that is more than noise
_MOST_STIRRED = 0.1  # of the samples, over which the camera or the light has moved
_CHANGED = 0.1  # of the range of values: a difference that is another thing
_LEAST_CHANGED = 6  # samples
_MARGIN = 0.5  # of the target's sides, for its limbs and its shadow


class Lookout:
    """Compares a sparse grid of pixels now and then. A background would double a frame's cost."""

    def __init__(self, pixels: Array, target: TrackState) -> None:
        self._step = math.ceil(math.sqrt(math.prod(pixels.shape[:2]) / _N_SAMPLES))
        self._last, self._n_frames = (self._sample(pixels), target), 0

    def sees_company(self, pixels: Array, target: TrackState) -> bool:
        """Whether a small part of the scene has changed, away from the target."""
        self._n_frames += 1
        if self._n_frames % _INTERVAL != 1:
            return False
        (before, earlier), now = self._last, self._sample(pixels)
        self._last = now, target
        if earlier.lost or target.lost:  # what moves may be the target itself
            return False
        both = np.nan_to_num(np.array([before, now]) / 4, posinf=0, neginf=0)  # lest they overflow
        changes = abs(both[0] - both[1]) / (np.ptp(both) or 1)
        for x, y, width, height in (earlier.box, target.box):
            changes[self._span(y, height), self._span(x, width)] = 0
        is_still = np.count_nonzero(changes > _STIRRED) <= _MOST_STIRRED * changes.size
        return bool(is_still and np.count_nonzero(changes > _CHANGED) >= _LEAST_CHANGED)

    def _sample(self, pixels: Array) -> Array:
        return pixels[:: self._step, :: self._step, min(1, pixels.shape[2] - 1)].copy()

    def _span(self, start: float, length: float) -> slice:
        ends = start - _MARGIN * length, start + (1 + _MARGIN) * length + self._step
        return slice(*(max(int(end / self._step), 0) for end in ends))
