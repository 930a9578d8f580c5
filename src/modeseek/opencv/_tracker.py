"""The default tracker, with the calls of OpenCV's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from modeseek._core.docs import documented
from modeseek.tracking import MeanShiftTracker

_TRACKER = """
image : array
    Grey or BGR.
boundingBox : (x, y, width, height)
    Round the target.
"""


@documented(_TRACKER)
class TrackerMeanShift:
    """`MeanShiftTracker`, in place of ``cv2.TrackerCSRT``."""

    def __init__(self) -> None:
        self._tracker: MeanShiftTracker | None = None

    def init(self, image: ArrayLike, boundingBox: Sequence[float]) -> None:
        """Start on a target, or start again."""
        self._tracker = MeanShiftTracker(image, boundingBox)

    def update(self, image: ArrayLike) -> tuple[bool, tuple[int, ...]]:
        """Find the target in the next frame.

        Returns
        -------
        ok : bool
            False if it is lost.
        box : (x, y, width, height)
            In whole pixels within the image, or all 0 if it is lost.
        """
        if self._tracker is None:
            raise ValueError("init must be called before update")
        state = self._tracker.update(image)
        if state.lost:
            return False, (0, 0, 0, 0)
        corners = np.rint(np.cumsum(np.reshape(state.box, (2, 2)), axis=0))
        start, end = corners.clip(0, np.shape(image)[1::-1]).astype(int)
        return True, (*start.tolist(), *(end - start).tolist())


@documented()
def TrackerMeanShift_create() -> TrackerMeanShift:
    """A tracker to use in place of ``cv2.TrackerCSRT_create()``.

    Returns
    -------
    TrackerMeanShift
        Call its ``init`` once, and ``update`` for each further frame.
    """
    return TrackerMeanShift()
