"""Following one target by its looks alone."""

import math
from collections.abc import Sequence
from typing import Protocol, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_choice, check_count
from modeseek._core.options import TrackKernel, TrackMethod
from modeseek._video.pictures import as_pixels, check_like
from modeseek.tracking._frame import Frame, first_frame
from modeseek.tracking._sampling import look_up
from modeseek.tracking._state import Pose, TrackState

_SMALLEST_SIDE = 2  # pixels, below which a box has no gradient

TRACKING = """
frame : array
    Grey or RGB, of any depth. Alpha is ignored.
box : (x, y, width, height)
    Round the target, in pixels from 0. A part outside the frame is cut off.
kernel : {"epanechnikov", "gaussian"}
    How the classic and particle methods weight a pixel by its distance from the middle.
method : {"fused", "classic", "particle"}
    "fused" climbs a surface of template response and colour likelihood. It follows size, shape and
    turn, learns as it goes, and finds a lost target again among look-alikes. "classic" is the
    kernel tracker of Comaniciu, Ramesh and Meer: by far the quickest, with a fixed size and a
    fixed histogram. "particle" is a particle filter on such histograms.
"""


class _Follower(Protocol):
    state: TrackState

    @property
    def likelihoods(self) -> Array: ...

    def update(self, frame: Frame, others: Sequence[complex]) -> TrackState: ...


class LooksTracker:
    """Checks the frames and options, and hands them to one of the methods."""

    def __init__(
        self,
        frame: ArrayLike,
        box: Sequence[float],
        method: TrackMethod,
        kernel: TrackKernel,
        random_state: int,
    ) -> None:
        check_choice("method", method, get_args(TrackMethod))
        check_choice("kernel", kernel, get_args(TrackKernel))
        seed = check_count("random_state", random_state, least=0)
        if method == "fused" and kernel != "epanechnikov":
            raise OptionError("kernel is for the classic and particle methods")
        pixels = as_pixels(frame)
        pose = place_box(box, *pixels.shape[:2])
        first = first_frame(pixels, *pose[:4])
        self._layout, self._reading = (pixels.shape, pixels.dtype), first[1:]
        self._follower = _start(first, pose, method, kernel == "gaussian", seed)

    @property
    def state(self) -> TrackState:
        return self._follower.state

    def update(self, frame: ArrayLike, others: Sequence[tuple[float, float]] = ()) -> TrackState:
        """`others` are where other things are expected, which are not taken for the target."""
        return self._follower.update(self._check(frame), [complex(*place) for place in others])

    def back_project(self, frame: ArrayLike) -> NDArray[np.float32]:
        checked = self._check(frame)
        return look_up(checked.crop(0, 0, *checked.pixels.shape[1::-1]), self._follower.likelihoods)

    def _check(self, frame: ArrayLike) -> Frame:
        return Frame(check_like(as_pixels(frame), *self._layout), *self._reading)


def _start(
    frame: Frame, pose: Pose, method: TrackMethod, is_gaussian: bool, seed: int
) -> _Follower:
    if method == "classic":
        from modeseek.tracking._classic import ClassicTracker

        return ClassicTracker(frame, pose, is_gaussian=is_gaussian)
    if method == "particle":
        from modeseek.tracking._particles import ParticleTracker

        return ParticleTracker(frame, pose, is_gaussian=is_gaussian, seed=seed)
    from modeseek.tracking._fused import FusedTracker

    return FusedTracker(frame, pose)


def place_box(box: Sequence[float], n_rows: int, n_columns: int) -> Pose:
    """A user's box, checked and cut to the frame."""
    try:
        x, y, width, height = map(float, box)
    except (TypeError, ValueError):
        raise OptionError(f"box must be four numbers, x, y, width and height, not {box}") from None
    shown = f"{x:g},{y:g},{width:g},{height:g}"
    if not (math.isfinite(x + y + width + height) and width > 0 and height > 0):
        raise OptionError(f"box {shown} has no area: its width and height must be positive")
    left, top = max(x, 0.0), max(y, 0.0)
    wide, tall = min(x + width, n_columns) - left, min(y + height, n_rows) - top
    if min(wide, tall) <= 0:
        raise OptionError(f"box {shown} is outside the frame, which is {n_columns} x {n_rows}")
    if min(wide, tall) < _SMALLEST_SIDE:
        raise OptionError(
            f"box {shown} must be at least {_SMALLEST_SIDE} pixels each way "
            f"within the frame, which is {n_columns} x {n_rows}"
        )
    return Pose(left + wide / 2, top + tall / 2, wide, tall)
