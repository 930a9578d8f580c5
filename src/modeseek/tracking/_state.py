"""Where a target is: the ellipse that a tracker moves, and the state that it reports."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

Box: TypeAlias = tuple[float, float, float, float]

_NEARLY_ROUND = 0.15  # so that its long axis would flicker


class TrackState(NamedTuple):
    """A target in one frame.

    Attributes
    ----------
    box : (x, y, width, height)
        The upright box round the target, in pixels from 0. It may reach past the frame.
    score : float
        Confidence, from 0 to 1.
    lost : bool
        Whether the target is hidden or gone. The box is then only a guess.
    angle : float
        The direction of the target's long axis, in degrees clockwise from horizontal, 0 to 180.
    """

    box: Box
    score: float
    lost: bool
    angle: float

    @property
    def center(self) -> tuple[float, float]:
        """The (x, y) of the middle of the box."""
        x, y, width, height = self.box
        return x + width / 2, y + height / 2


class Pose(NamedTuple):
    """The first frame's box, moved, stretched, and then turned by so many radians."""

    x: float  # of its middle
    y: float
    width: float
    height: float
    turn: float = 0.0

    @property
    def place(self) -> complex:
        return complex(self.x, self.y)

    @property
    def size(self) -> float:
        return math.sqrt(self.width * self.height)

    def at(self, x: float, y: float) -> "Pose":
        return Pose(x, y, self.width, self.height, self.turn)

    def report(self, score: float, *, lost: bool, first: "Orientation | None" = None) -> TrackState:
        """The state of the ellipse in this box: upright, unless its `first` outline was not."""
        slant, tilt = first or Orientation.of(self, 0.0)
        cos, sin = math.cos(self.turn), math.sin(self.turn)
        xx, yy, xy = self.width**2, self.height**2, slant * self.width * self.height
        width = math.sqrt(cos * cos * xx - 2 * cos * sin * xy + sin * sin * yy)
        height = math.sqrt(sin * sin * xx + 2 * cos * sin * xy + cos * cos * yy)
        if math.hypot(2 * xy, xx - yy) > _NEARLY_ROUND * (xx + yy):
            tilt = Orientation.of(self, slant).tilt
        angle = round(math.degrees(tilt + self.turn), 9) % 180
        box = self.x - width / 2, self.y - height / 2, width, height
        return TrackState(box, min(max(score, 0.0), 1.0), lost, angle)


class Orientation(NamedTuple):
    """How an ellipse lies in its box."""

    slant: float  # the correlation of x and y over it
    tilt: float  # of its long axis, in radians

    @staticmethod
    def of(pose: Pose, slant: float) -> "Orientation":
        across = 2 * slant * pose.width * pose.height
        return Orientation(slant, math.atan2(across, pose.width**2 - pose.height**2) / 2)


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = 1.0
    for axis in range(2):
        end = min(first[axis] + first[axis + 2], second[axis] + second[axis + 2])
        shared *= max(end - max(first[axis], second[axis]), 0)
    return shared / (first[2] * first[3] + second[2] * second[3] - shared)


def by_number(states: Sequence[TrackState] | Mapping[int, TrackState]) -> Mapping[int, TrackState]:
    """States by their targets' numbers, which in a sequence count from 1."""
    return states if isinstance(states, Mapping) else dict(enumerate(states, 1))
