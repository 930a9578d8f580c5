"""Following several targets that know of each other, and of what else moves."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_count
from modeseek._core.docs import documented
from modeseek._core.options import TrackKernel, TrackMethod
from modeseek._core.threads import run_chunks
from modeseek._video.pictures import as_pixels
from modeseek.tracking._looks import TRACKING, LooksTracker
from modeseek.tracking._state import TrackState, overlap
from modeseek.tracking._watch import Watch

_SAME_OBJECT = 0.6  # the overlap of two boxes that are on one
_BYSTANDERS = -(10**6)  # from which they are numbered; only those from 0 are reported
_TARGET_COST = 300_000  # nanoseconds in which a target's update lets other threads run


@documented(TRACKING)
class MultiTracker:
    """Follow several targets at once, so that no two take one object.

    While the camera is still, everything that moves is followed as a silhouette against the
    background, and a target that is such a thing is followed by its silhouette. One that passes
    behind another is lost and coasts, and colours undo a swap when they part. Other targets are
    followed by their looks, and know where the rest are.

    Parameters
    ----------
    moving : bool
        Also start a target for each thing that moves before a still camera, and end it when it
        leaves.
    count : int
        For an arena with so many animals: start that many targets, and end none. It implies
        `moving`.
    background : iterable of arrays
        About 25 frames from all through the film. Without them the background is learned as it
        goes, so a thing must move before it is seen.

    Examples
    --------
    >>> frame = np.zeros((60, 80), np.uint8)
    >>> frame[10:20, 30:40] = frame[40:50, 10:20] = 255
    >>> tracker = MultiTracker()
    >>> tracker.add(frame, (30, 10, 10, 10)), tracker.add(frame, (10, 40, 10, 10))
    (1, 2)
    >>> states = tracker.update(np.roll(frame, 4, axis=1))
    >>> {number: round(state.box[0]) for number, state in states.items()}
    {1: 34, 2: 14}
    """

    def __init__(
        self,
        *,
        moving: bool = False,
        count: int | None = None,
        background: Iterable[ArrayLike] | None = None,
        method: TrackMethod = "fused",
        kernel: TrackKernel = "epanechnikov",
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        count = None if count is None else check_count("count", count)
        self._is_finding = moving or count is not None
        if self._is_finding and method != "fused":
            raise OptionError("method must be fused to find what moves")
        self._start: Any = partial(
            LooksTracker, method=method, kernel=kernel, random_state=random_state
        )
        self._watch = Watch(background, count) if method == "fused" else None
        self._singles: dict[int, LooksTracker] = {}
        self._states: dict[int, TrackState] = {}
        self._moves: dict[int, Array] = {}  # of each centre, in the last frame
        self._last_frame: Array | None = None
        self._last_number, self._n_jobs = 0, n_jobs

    @property
    def states(self) -> dict[int, TrackState]:
        """Each target in the latest frame, by its number."""
        return dict(sorted(self._states.items()))

    @property
    def is_camera_still(self) -> bool:
        """Whether the latest frame could be compared with a background."""
        return self._watch is not None and self._watch.is_still

    def add(self, frame: ArrayLike, box: Sequence[float], number: int | None = None) -> int:
        """Start a target in the first frame or the latest, or correct one from there on.

        Parameters
        ----------
        number : int
            The target's, if it has one or is to have one. By default the next, from 1.

        Returns
        -------
        int
            The target's number.
        """
        number = self._last_number + 1 if number is None else check_count("number", number, least=0)
        self._enter(frame, self._start(frame, box), number)
        return number

    def remove(self, number: int) -> None:
        """Stop following a target.

        Parameters
        ----------
        number : int
            As `add` gave it.
        """
        for by_number in (self._singles, self._states, self._moves):
            by_number.pop(number, None)
        if self._watch:
            self._watch.forget(number)

    def update(self, frame: ArrayLike) -> dict[int, TrackState]:
        """Find the targets in the next frame, which has the first one's size and type.

        Returns
        -------
        dict of int to TrackState
            Each target by its number, in order.
        """
        pixels, before = as_pixels(frame), self._states
        self._look(pixels)
        states = self._watch.report() if self._watch else {}
        others = {n: s.center for n, s in states.items() if not s.lost}
        others |= {
            n: tuple(np.add(before[n].center, self._moves.get(n, 0)))
            for n in self._singles
            if not before[n].lost
        }
        numbers = list(self._singles)

        def follow(start: int, stop: int) -> None:
            for number in numbers[start:stop]:
                self._singles[number].update(pixels, [p for n, p in others.items() if n != number])

        run_chunks(follow, len(numbers), item_cost=_TARGET_COST, n_jobs=self._n_jobs)
        for number in sorted(numbers, key=lambda n: -self._singles[n].state.score):
            state = self._singles[number].state
            if any(
                not s.lost and overlap(s.box, state.box) > _SAME_OBJECT for s in states.values()
            ):
                state = state._replace(lost=True, score=0.0)
            states[number] = state
            self._moves[number] = np.subtract(state.center, before[number].center)
        self._states = states
        self._adopt(numbers)
        return self.states

    def _enter(self, frame: ArrayLike, single: LooksTracker, number: int) -> None:
        self.remove(number)
        self._singles[number], self._states[number] = single, single.state
        self._last_number = max(self._last_number, number)
        if self._last_frame is None:
            self._look(as_pixels(frame))
        self._adopt([number])

    def _look(self, pixels: Array) -> None:
        """Move the silhouettes. If the camera has moved, their targets go on by their looks."""
        if self._watch:
            for number, state in self._watch.look(pixels).items():
                try:
                    self._singles[number] = self._start(self._last_frame, state.box)
                except OptionError:  # its box is outside the frame
                    self._watch.keep_lost(number, state)
            boxes = [self._states[number].box for number in self._singles]
            if self._is_finding:
                self._last_number = self._watch.number_newcomers(self._last_number, boxes)
            else:  # bystanders keep identities too, so that a swap with one can be undone
                self._watch.number_newcomers(_BYSTANDERS, boxes)
        self._last_frame = pixels

    def _adopt(self, numbers: list[int]) -> None:
        for number in numbers:
            state = self._states[number]
            if self._watch and not state.lost and self._watch.adopt(number, state.box):
                del self._singles[number]
