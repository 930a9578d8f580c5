"""Whether a camera stands still, and how far it has shaken."""

import math

import numpy as np
from numpy import float32

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._video.flow import build_pyramid, find_corners, follow_points

_N_CELLS = 40  # of the picture, each with a landmark
_LEAST_CORNER = 1.5  # grey levels a pixel
_LASTING = 0.65  # the share of its contrast that a real one keeps at half the size
_LEAST_TEXTURED = 0.3  # the share of cells without which corners may all be on objects
_MATCHED = 0.6  # the misfit of a patch that is found again, as a share of its contrast
_TOGETHER = 2.0  # pixels from the common shift
_LEAST_TOGETHER = 0.3  # the share of landmarks that a still camera keeps
_CLEARLY_TOGETHER = 0.7  # at which no larger shift is looked for
_N_LEVELS = 4
_MOST_SHAKE = 0.08  # of the picture's size
_LEAST_SHAKE = 0.2  # pixels, under which resampling would only blur


class Landmarks:
    """Corners of one view, by which other pictures are aligned with it."""

    def __init__(self, luma: Array) -> None:
        points, strengths = find_corners(luma, max(int(math.sqrt(luma.size / _N_CELLS)), 1))
        self._pyramid = build_pyramid(luma, _N_LEVELS)
        # Noise makes corners too, but it fades when the picture is halved.
        fine, coarse = (
            follow_points([level], [level], points / 2**n, 0 * points)[2]
            for n, level in enumerate([*self._pyramid, *self._pyramid][:2])
        )
        is_corner = (strengths > _LEAST_CORNER) & (coarse > _LASTING * fine)
        is_textured = is_corner.sum() >= max(_LEAST_TEXTURED * len(points), 4)
        self._points = points[is_corner & is_textured]
        self._limit = _MOST_SHAKE * math.sqrt(luma.size)

    def find_shake(self, luma: Array) -> tuple[float, float] | None:
        """The (x, y) by which a picture is shifted, or None if it is another view."""
        if not len(self._points):
            return 0.0, 0.0
        x, y, share = self._match(luma, 1)
        if share < _CLEARLY_TOGETHER:
            x, y, share = max((x, y, share), self._match(luma, _N_LEVELS), key=lambda one: one[2])
        if share < _LEAST_TOGETHER or math.hypot(x, y) > self._limit:
            return None
        return (x, y) if math.hypot(x, y) > _LEAST_SHAKE else (0.0, 0.0)

    def _match(self, luma: Array, n_levels: int) -> tuple[float, float, float]:
        pyramids = self._pyramid[:n_levels], build_pyramid(luma, n_levels)
        return _find_common_move(*follow_points(*pyramids, self._points, 0 * self._points))


@kernel
def _find_common_move(moves: Array, misfits: Array, contrasts: Array) -> tuple[float, float, float]:
    """The mode of the moves of matched patches, and the share of all that are near it."""
    is_matched, most, x, y = misfits < _MATCHED * contrasts + 1, 0, 0.0, 0.0
    near = np.empty((2, len(moves)))
    for seed in np.flatnonzero(is_matched):
        count = 0
        for other in range(len(moves)):
            apart = abs(moves[other, 0] - moves[seed, 0]) + abs(moves[other, 1] - moves[seed, 1])
            near[0, count], near[1, count] = moves[other, 0], moves[other, 1]
            count += is_matched[other] and apart < _TOGETHER
        if count > most:
            most, x, y = count, _find_middle(near[0, :count]), _find_middle(near[1, :count])
    return x, y, most / len(moves)


@kernel
def _find_middle(values: Array) -> float:
    """The median, without Numba's sort, which is slow to compile."""
    least, middle = np.inf, 0.0
    for value in values:
        total = 0.0
        for other in values:
            total += abs(other - value)
        if total < least:
            least, middle = total, value
    return middle


@kernel
def undo_shake(picture: Array, x: float, y: float, view: Array) -> Array:
    """A picture shifted back onto a view, which fills what the picture does not show."""
    steady, (_, n_rows, n_columns) = view.copy(), picture.shape
    left, top = math.floor(x), math.floor(y)
    across, down = float32(x - left), float32(y - top)
    for plane in range(len(picture)):
        for row in range(max(-top, 0), min(n_rows - 1 - top, n_rows)):
            upper, lower = picture[plane, row + top], picture[plane, row + top + 1]
            line = steady[plane, row]
            for column in range(max(-left, 0), min(n_columns - 1 - left, n_columns)):
                a, b = index(column + left), index(column + left + 1)
                above = upper[a] + across * (upper[b] - upper[a])
                below = lower[a] + across * (lower[b] - lower[a])
                line[index(column)] = above + down * (below - above)
    return steady
