"""Corners followed from frame to frame, for those who want tracks and not masks."""

import math

import numpy as np
from numpy.typing import ArrayLike

from modeseek._core.arrays import Array
from modeseek._video.flow import build_pyramid, find_corners, follow_points
from modeseek._video.pictures import Shrinker

_N_CELLS = 600  # of a picture, each of which starts a track when it has none
_LEAST_CORNER = 2.0  # grey levels a pixel
_MOST_DRIFT = 0.5  # pixels between a feature and where following it back leads
_MATCHED = 0.5  # the misfit of a patch that is found again, as a share of its contrast


class FeatureTracks:
    """Tracks that start where there is room, and end when their corner is lost."""

    def __init__(self, first: ArrayLike) -> None:
        self._shrink = Shrinker(first)
        self._pyramid: list[Array] = []
        self._points, self._numbers, self._n_started = np.empty((0, 2)), np.empty(0, int), 0

    def update(self, frame: ArrayLike) -> tuple[Array, Array]:
        """The number of each track in the next frame, and its (x, y) there."""
        luma = self._shrink(frame)[0]
        before, self._pyramid = self._pyramid, build_pyramid(luma)
        points, numbers = self._points, self._numbers
        if len(points):
            moves, misfits, contrasts = follow_points(before, self._pyramid, points, 0 * points)
            points = points + moves
            drifts = np.hypot(
                *(moves + follow_points(self._pyramid, before, points, 0 * points)[0]).T
            )
            is_kept = (drifts < _MOST_DRIFT) & (misfits < _MATCHED * contrasts)
            is_kept &= ((points > 0) & (points < luma.shape[::-1])).all(axis=1)
            points, numbers = points[is_kept], numbers[is_kept]
        cell = max(int(math.sqrt(luma.size / _N_CELLS)), 4)
        corners, strengths = find_corners(luma, cell)
        is_new = (strengths > _LEAST_CORNER) & ~np.isin(
            corners // cell @ [1, 1j], points // cell @ [1, 1j]
        )
        self._points = np.concatenate([points, corners[is_new]])
        self._numbers = np.r_[numbers, self._n_started + np.arange(is_new.sum())]
        self._n_started += int(is_new.sum())
        return self._numbers, self._points * self._shrink.block
