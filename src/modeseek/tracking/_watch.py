"""Watching a film for as long as its camera is still: from frames to numbered silhouettes."""

import itertools
import math
import statistics
from collections.abc import Iterable

from numpy.typing import ArrayLike

from modeseek._core.arrays import Array
from modeseek._video.background import Background
from modeseek._video.pictures import Shrinker
from modeseek.tracking._crowd import Crowd
from modeseek.tracking._silhouette import Silhouette
from modeseek.tracking._state import Box, TrackState, overlap

_PATIENCE = 10  # frames that do not fit the background, after which it is learned afresh
_TRUSTED = 5  # frames that a background has seen before it is believed
_GHOST_MARGIN = 3  # pixels of a picture, round where a target first stood
_STEADY = 1.0  # pixels of shake that a background of one frame may show; more may be a pan
_PROVEN = 50  # frames after which it may show more
_CONFIRMED = 3  # frames for which a newcomer is seen before it gets a number,
_MOVED = 0.5  # if it has moved by so many sizes,
_STAYED = 20  # or else has been seen alone for so many
_SPECK = 0.15  # of the usual area, under which it gets none
_TAKEN = 0.3  # its overlap with a target's box, over which it is that target


class Watch:
    """A background, and the crowd before it."""

    def __init__(self, samples: Iterable[ArrayLike] | None, count: int | None) -> None:
        self._count, self._crowd = count, Crowd(count)
        self._shrink: Shrinker | None = None
        self._background: Background | None = None
        self._lost: dict[int, TrackState] = {}  # that were out of view when the camera moved
        self._ghosts: dict[int, Box] = {}
        self._n_misfits, self._shake, self.is_still = 0, (0.0, 0.0), False
        rest = iter(() if samples is None else samples)
        if (first := next(rest, None)) is not None:
            self._shrink = Shrinker(first)
            self._background = Background.of_film(map(self._shrink, itertools.chain([first], rest)))
        self._is_primed = self._background is not None

    def look(self, pixels: Array) -> dict[int, TrackState]:
        """Take in a frame. If it is another view, give up the users' targets as they last were."""
        self._shrink = self._shrink or Shrinker(pixels)
        if not self._is_primed and 0 < self._n_misfits < _PATIENCE and not self._crowd.members:
            self._n_misfits += 1  # a moving camera is not tried in every frame
            return {}
        picture = self._shrink(pixels)
        if self._background is None or self._n_misfits >= _PATIENCE:
            self._background, self._is_primed, self._crowd = (
                Background([picture]),
                False,
                Crowd(self._count),
            )
            self._ghosts.clear()
        foreground = self._background.separate(picture)
        if (
            foreground
            and not self._is_primed
            and math.hypot(*foreground.shake) > _STEADY
            and self._background.n_seen < _PROVEN
        ):
            foreground = None
        self.is_still = foreground is not None
        self._n_misfits = 0 if foreground else self._n_misfits + 1
        if foreground:
            self._shake = foreground.shake
            self._crowd.update(foreground)
            return {}
        given = [one for one in self._crowd.members if one.identity.is_given]
        self._crowd.members = [one for one in self._crowd.members if one not in given]
        states = {one.identity.number or 0: self._report(one) for one in given}
        self._lost |= {number: state for number, state in states.items() if state.lost}
        return {number: state for number, state in states.items() if not state.lost}

    def report(self) -> dict[int, TrackState]:
        """The numbered silhouettes."""
        members = self._crowd.members if self.is_still else ()
        numbered = ((one.identity.number, one) for one in members)
        return self._lost | {
            n: self._report(one) for n, one in numbered if n is not None and n >= 0
        }

    def adopt(self, number: int, box: Box) -> bool:
        """Follow a user's box as a silhouette, if it is round a whole thing that moves."""
        if not (self.is_still and self._shrink and self._background):
            return False
        # A background of one frame holds the target itself, until that has moved well clear.
        if self._background.n_seen < _TRUSTED:
            margin = _GHOST_MARGIN * self._shrink.block
            grown = box[0] - margin, box[1] - margin, box[2] + 2 * margin, box[3] + 2 * margin
            self._ghosts.setdefault(number, grown)
            return False
        if number in self._ghosts and overlap(self._ghosts[number], box):
            return False
        x, y, width, height = (side / self._shrink.block for side in box)
        if one := self._crowd.adopt((x - self._shake[0], y - self._shake[1], width, height)):
            one.identity.number = number
        return one is not None

    def forget(self, number: int) -> None:
        self._lost.pop(number, None)
        for one in self._crowd.members:
            if one.identity.number == number:
                one.identity.number, one.identity.is_given = None, False

    def keep_lost(self, number: int, state: TrackState) -> None:
        self._lost[number] = state._replace(lost=True, score=0.0)

    def number_newcomers(self, last: int, taken: list[Box]) -> int:
        """Number those that proved real and are in no box that is `taken`. Give the last."""
        members = sorted(self._crowd.members, key=lambda one: -one.area)
        numbered = [one.area for one in members if one.identity.number is not None]
        for one in members:
            if one.identity.number is not None or one.is_lost or one.n_seen < _CONFIRMED:
                continue
            if self._count is None:
                is_real = abs(one.place - one.origin) > _MOVED * one.size or one.n_alone > _STAYED
            else:
                is_real = len(numbered) + len(taken) < self._count
            is_real &= one.area > _SPECK * (1 if self._count is None else 2) * statistics.median(
                numbered or [members[0].area]
            )
            if is_real and not any(overlap(self._report(one).box, box) > _TAKEN for box in taken):
                last += 1
                one.identity.number, one.identity.is_given = last, self._count is not None
                numbered.append(one.area)
        return last

    def _report(self, one: Silhouette) -> TrackState:
        return one.report(self._shrink.block if self._shrink else 1, self._shake)
