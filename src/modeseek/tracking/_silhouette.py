"""One thing that moves before a still camera: an ellipse, its colours, and its motion."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from modeseek._core.arrays import Array
from modeseek.tracking._ownership import AREA, BOTTOM, LEFT, N_BANDS, RIGHT, TOP, XX, YY, X, Y
from modeseek.tracking._state import Box, TrackState

# Fitted on PETS 2009, played forwards and backwards.
_BASE = 0.62  # a pixel's score for being foreground
_COLOUR_WEIGHT = 0.35  # and for the log of its colour's share
_USUAL_SHARE = 0.01  # beside this one
_DEVIATION = 0.25  # of the expected place, in sizes
_DOUBT = 0.15  # its rise in each frame of hiding
_SURPRISE = 0.57  # and with recent misses
_AGILITY = 0.54  # the share of a miss that goes into the velocity
_CROWDED_AGILITY = 0.1  # the same in a shared blob
_COASTING = 0.985  # the share of its velocity that a hidden one keeps
_SHAPE_RATE = 0.2  # of learning, when it is seen whole and alone
_PARTIAL_RATE = 0.044  # alone but not whole
_CROWDED_RATE = 0.024  # whole but not alone
_COLOUR_RATE = 0.015  # of learning its colours
_LEAST_WHOLE = 0.7  # the share of its usual area at which it is whole
_MOST_WHOLE = 1.5  # and past which it is more than itself
_CROWDED_HIDDEN = 0.51  # the share under which it is hidden in a shared blob
_HIDDEN = 0.4  # and elsewhere
_STUCK = 4  # frames of adding nothing to its neighbours, after which it is behind them
_RECENT = 8  # frames over which its present colours are averaged
_DOUBTFUL = 8  # frames after a crossing in which its lasting colours are not learned
_MOST_MARGIN = 0.2  # deviations
_HALO = 0.55  # pixels by which blurring widens a blob, which a user's box should not gain
YOUNG = 4  # frames for which it takes any shape


@dataclass(eq=False)
class Identity:
    """What a silhouette is taken to be. Two are exchanged if a crossing mixed them up."""

    colours: Array  # lasting: learned slowly, and only while it is alone
    number: int | None = None
    is_given: bool = False  # by a user's box, and so never forgotten
    margins: Sequence[float] = (0, 0, 0, 0)  # from its own edges to those of a user's box
    halo: float = 0  # pixels taken off each side of its box
    n_learned: int = 1
    look: Array = field(init=False)  # a score for each colour

    def __post_init__(self) -> None:
        self.look = np.float32(_BASE) + np.float32(_COLOUR_WEIGHT) * np.log(
            self.colours / np.float32(_USUAL_SHARE) + np.float32(0.2)
        )

    @property
    def is_named(self) -> bool:
        return self.number is not None

    @property
    def is_reported(self) -> bool:
        """A bystander, which nobody asked for, has a negative number."""
        return self.number is not None and self.number >= 0

    def learn(self, colours: Array, least_rate: float) -> None:
        self.n_learned += 1
        self.colours += np.float32(max(least_rate, 1 / self.n_learned)) * (colours - self.colours)
        if self.n_learned < 8 or self.n_learned % 4 == 0:
            self.__post_init__()

    def compare(self, colours: Array) -> float:
        """Bhattacharyya's coefficient."""
        return float(np.sqrt(self.colours * colours).sum()) / N_BANDS


class Silhouette:
    """Lengths are in a picture's pixels."""

    def __init__(self, sums: Array, colours: Array) -> None:
        self.place, self.area = complex(sums[X], sums[Y]), float(sums[AREA])
        self.whole_area = self.area  # when it was last clear of the edge
        self.spread: list[float] = sums[XX : YY + 1].tolist()
        self.identity, self.colours = Identity(colours.copy()), colours  # as last seen alone
        self.origin = self.last_seen = self.place
        self.velocity, self._surprise = 0j, 0.0
        self._edges = _find_edges(sums.tolist())
        self.n_seen = self.n_alone = 1  # frames in all
        self.n_hidden = self.n_free = self.n_idle = self.n_parted = 0  # frames in a row
        self.partners: set[Silhouette] = set()  # that it may have been taken for
        self.has_left, self.score = False, 1.0

    @property
    def size(self) -> float:
        return math.sqrt(self.area)

    @property
    def is_lost(self) -> bool:
        return self.n_hidden > 0 or self.n_idle > _STUCK

    @property
    def box(self) -> Box:
        left, top, right, bottom = map(operator.add, self._edges, self.identity.margins)
        wide, tall = math.sqrt(self.spread[0]), math.sqrt(self.spread[2])
        x, y = self.place.real + left * wide, self.place.imag + top * tall
        return x, y, (right - left) * wide, (bottom - top) * tall

    def fit_to(self, box: Box) -> None:
        """Keep, from now on, the room that a user's box leaves round it."""
        wanted = np.cumsum(np.reshape(box, (2, 2)), axis=0) - (self.place.real, self.place.imag)
        margins = (wanted / np.sqrt(self.spread[::2])).ravel() - self._edges
        self.identity.halo = _HALO
        self.identity.margins = margins.clip(-_MOST_MARGIN, _MOST_MARGIN).tolist()

    def report(self, block: int, shake: tuple[float, float]) -> TrackState:
        """Its state in the pixels of the frame."""
        x, y, width, height = self.box
        halo = min(self.identity.halo, width / 4, height / 4)
        x, y, width, height = (
            x + shake[0] + halo,
            y + shake[1] + halo,
            width - 2 * halo,
            height - 2 * halo,
        )
        box = x * block, y * block, width * block, height * block
        xx, xy, yy = self.spread
        angle = round(math.degrees(math.atan2(2 * xy, xx - yy) / 2), 9) % 180
        return TrackState(box, 0.0 if self.is_lost else self.score, self.is_lost, angle)

    def predict(self) -> tuple[float, float, float]:
        """Step one frame on, and give the expected x, y and their deviation."""
        self.place += self.velocity
        share = _DEVIATION * (1 + _DOUBT * min(self.n_hidden, 10) + (self.n_seen < 3))
        return self.place.real, self.place.imag, share * self.size + _SURPRISE * self._surprise

    def is_at_edge(self, shape: tuple[int, ...]) -> bool:
        x, y, width, height = self.box
        return min(x, y, shape[1] - x - width, shape[0] - y - height) < 1.5

    def could_reach(self, place: complex) -> bool:
        n_frames = self.n_hidden + self.n_idle
        reach = self.size * (1.5 + 0.1 * n_frames) + abs(self.velocity) * n_frames
        return abs(place - self.last_seen) < reach

    def observe(
        self, place: complex, sums: list[float], colours: Array, *, is_alone: bool, is_at_edge: bool
    ) -> None:
        """Take in its best place, and the pixels that it owns there."""
        expected, self.place, ratio = self.place, place, sums[AREA] / self.area
        if ratio < (_HIDDEN if is_alone else _CROWDED_HIDDEN):
            self.n_hidden, self.n_free, self.score = self.n_hidden + 1, 0, 0.0
            self.velocity *= _COASTING
            self.has_left = is_at_edge and (is_alone or self.n_hidden > 3)
            return
        is_young = self.n_seen < YOUNG or (is_at_edge and is_alone)
        is_whole = _LEAST_WHOLE < ratio < _MOST_WHOLE
        if is_alone and (is_whole or is_young):
            rate, self.place = 0.8 if is_young else _SHAPE_RATE, complex(sums[X], sums[Y])
            self._edges = _blend(self._edges, _find_edges(sums), rate / 2)
            self.n_alone, self.n_free = self.n_alone + (not is_at_edge), self.n_free + 1
            self.colours = self.colours + (colours - self.colours) / min(self.n_free, _RECENT)
            if not (self.partners and self.n_free < _DOUBTFUL) and not (
                is_at_edge and self.identity.is_named
            ):
                self.identity.learn(
                    colours, 0.5 if is_young and not self.identity.is_given else _COLOUR_RATE
                )
        else:
            rate = _PARTIAL_RATE if is_alone else _CROWDED_RATE * is_whole
            self.n_free *= is_alone
        before, self.spread = self.spread, _blend(self.spread, sums[XX : YY + 1], rate)
        if is_alone:
            self.area += rate * (sums[AREA] - self.area)
        else:  # it may turn, but its share of the blob says little of its size
            gain = math.sqrt(_determinant(before) / _determinant(self.spread))
            self.spread = [gain * value for value in self.spread]
        self.whole_area = self.whole_area if is_at_edge else self.area
        miss = self.place - expected
        self.velocity += (
            max(_AGILITY if is_alone else _CROWDED_AGILITY, 1 / self.n_seen)
            * miss
            / (1 + self.n_hidden)
        )
        self._surprise += 0.2 * (abs(miss) - self._surprise)
        self.score = min(ratio, 1 / ratio) ** 0.25 * min(self.identity.compare(colours) / 0.9, 1)
        self.n_seen, self.n_hidden, self.has_left = self.n_seen + 1, 0, False
        self.last_seen = self.last_seen if self.n_idle else self.place


def _find_edges(sums: list[float]) -> list[float]:
    """Its left, top, right and bottom, in deviations from its middle."""
    wide, tall = math.sqrt(sums[XX]), math.sqrt(sums[YY])
    return [
        (sums[LEFT] - sums[X]) / wide,
        (sums[TOP] - sums[Y]) / tall,
        (sums[RIGHT] - sums[X]) / wide,
        (sums[BOTTOM] - sums[Y]) / tall,
    ]


def _blend(old: list[float], new: list[float], rate: float) -> list[float]:
    return [a + rate * (b - a) for a, b in zip(old, new, strict=True)]


def _determinant(spread: list[float]) -> float:
    return spread[0] * spread[2] - spread[1] ** 2
