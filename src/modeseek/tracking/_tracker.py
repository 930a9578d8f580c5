"""Following one target through frames."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._core.docs import documented
from modeseek._core.options import TrackKernel, TrackMethod
from modeseek._video.pictures import as_pixels
from modeseek.tracking._lookout import Lookout
from modeseek.tracking._looks import TRACKING, LooksTracker
from modeseek.tracking._multi import MultiTracker
from modeseek.tracking._state import TrackState


class _AmongOthers(MultiTracker):
    """Goes on with a target that was alone until this frame."""

    def __init__(self, frame: ArrayLike, target: LooksTracker) -> None:
        super().__init__(n_jobs=1)
        self._enter(frame, target, 1)


@documented(TRACKING)
class MeanShiftTracker:
    """Follow the target in a box from one frame to the next.

    Once other things move before a still camera, the fused method follows them too, as
    `MultiTracker` does, so that it does not take one of them for the target.

    References
    ----------
    Comaniciu, Ramesh and Meer, "Kernel-based object tracking", 2003.

    Perez, Hue, Vermaak and Gangnet, "Color-based probabilistic tracking", 2002.

    Examples
    --------
    >>> frame = np.zeros((60, 80), np.uint8)
    >>> frame[20:30, 30:40] = 255
    >>> tracker = MeanShiftTracker(frame, (30, 20, 10, 10))
    >>> [round(side) for side in tracker.update(np.roll(frame, 4, axis=1)).box]
    [34, 20, 10, 10]
    """

    def __init__(
        self,
        frame: ArrayLike,
        box: Sequence[float],
        *,
        method: TrackMethod = "fused",
        kernel: TrackKernel = "epanechnikov",
        random_state: int = 0,
    ) -> None:
        self._looks = LooksTracker(frame, box, method, kernel, random_state)
        self._lookout = Lookout(as_pixels(frame), self._looks.state) if method == "fused" else None
        self._crowd: MultiTracker | None = None

    @property
    def state(self) -> TrackState:
        """The target in the latest frame."""
        return self._crowd.states[1] if self._crowd else self._looks.state

    def update(self, frame: ArrayLike) -> TrackState:
        """Find the target in the next frame, which has the first one's size and type.

        Returns
        -------
        TrackState
            Where the target is now.
        """
        if self._crowd:
            return self._crowd.update(frame)[1]
        state = self._looks.update(frame)
        if self._lookout and self._lookout.sees_company(as_pixels(frame), state):
            self._crowd = _AmongOthers(frame, self._looks)
        return state

    def back_project(self, frame: ArrayLike) -> NDArray[np.float32]:
        """How much each pixel's colour speaks for the target, from 0 to 1.

        Returns
        -------
        (rows, columns) array of float32
            The likelihood of each pixel.
        """
        return self._looks.back_project(frame)


@documented(TRACKING)
def track(
    frames: Iterable[ArrayLike],
    box: Sequence[float],
    *,
    method: TrackMethod = "fused",
    kernel: TrackKernel = "epanechnikov",
    random_state: int = 0,
) -> list[TrackState]:
    """The target's state in each of `frames`, the first included.

    Frames are taken one at a time and not kept.

    Parameters
    ----------
    frames : iterable of arrays
        Grey or RGB, all of one size and type, such as `io.read_video` gives.

    Returns
    -------
    list of TrackState
        One for each frame.
    """
    rest: Iterator[ArrayLike] = iter(frames)
    if (first := next(rest, None)) is None:
        raise ValueError("there are no frames")
    tracker = MeanShiftTracker(first, box, method=method, kernel=kernel, random_state=random_state)
    return [tracker.state, *map(tracker.update, rest)]
