"""The default tracker: when to trust what it sees, when to learn, and when to search."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek.tracking._colours import ColourModel
from modeseek.tracking._features import describe_window
from modeseek.tracking._frame import Frame
from modeseek.tracking._kalman import Kalman
from modeseek.tracking._look_alikes import SAME, LookAlikes, is_taken
from modeseek.tracking._sampling import Grid
from modeseek.tracking._search import Search
from modeseek.tracking._shape import ShapeModel
from modeseek.tracking._state import Orientation, Pose, TrackState
from modeseek.tracking._surface import Fusion, Peak
from modeseek.tracking._template import TAPER, Template

# Fitted on the 12 OTB and VOT sequences of the benchmarks.
_KEPT = 0.45  # the score needed to keep a target
_RESUMED = 0.55  # to take it back where it was expected
_FOUND = 0.7  # and anywhere else
_RIVAL = 0.8  # for a second mode in the window to be a look-alike
_LEAP = 2.5  # sizes that a target can move in one frame,
_SPRINT = 0.4  # and in each further one, beyond its usual speed
_LEAST_INSIDE = 0.5  # the share of a target in the frame, under which it is lost
_INSIDE = 0.8  # and under which a lost one has left
_NEAR_EDGE = 1.5  # lengths from the edge, within which it is coming in
_FAMILIAR = 0.9  # above this score the target looks as it usually does
_UPDATE_INTERVAL = 3  # frames between updates of such a target's model, which saves time
_CONFIDENCE_RATE = 0.05  # of the running confidence, in each frame
_COLOUR_RATE = 0.04  # of the colour model, in each update
_FIRST_SHARE = 0.4  # no later frame matches the template as the one that taught it does
_COLOUR_WEIGHT = 1.5  # of a wholly distinctive colour, beside the template
_FAINTEST = 0.1  # the least usual evidence, so that noise cannot score highly
_PLAIN_MATCH = 0.45  # a template response that is enough by itself
_OTHER_SIZES = (1.45, 0.7)  # at which a target that stays lost is also sought, in turn
_PATIENCE = 4  # frames before that
_OTHER_SIZE_TRUST = 0.7  # the share of its score that such a match keeps
_DISTINCTIVE = 0.65  # colour evidence above which its loss shows occlusion
_MOSTLY = 0.8  # the share of it that must remain
_EMERGING = 25  # frames for which a target that is back keeps its shape, as part may be hidden
_MEMORY = 40  # frames whose sizes are remembered
_SHRUNK = 1.15  # the ratio of areas that shows a target sliding out of sight


class Sighting(NamedTuple):
    """The best place in one window."""

    score: float
    pose: Pose
    peak: Peak


class RunningConfidence:
    """How strong the evidence for the target has lately been."""

    def __init__(self, first: Peak) -> None:
        self._template, self._colour = _FIRST_SHARE * first.template, max(first.colour, 0)

    def score(self, peak: Peak) -> float:
        """The evidence as a share of the usual. Richer colour cannot make up for the wrong form."""
        weight = _COLOUR_WEIGHT * self._colour**2  # colour counts where it is distinctive
        evidence = peak.template + weight * min(peak.colour, self._colour)
        both = evidence / max(self._template + weight * self._colour, _FAINTEST)
        # A plain match of form is enough by itself, as when the light changes.
        return max(both, peak.template / max(self._template, _PLAIN_MATCH))

    def is_partly_occluded(self, peak: Peak) -> bool:
        """Whether much of a very distinctive colour has gone."""
        return self._colour > _DISTINCTIVE and peak.colour < _MOSTLY * self._colour

    def learn(self, peak: Peak) -> None:
        self._template += _CONFIDENCE_RATE * (peak.template - self._template)
        self._colour += _CONFIDENCE_RATE * (max(peak.colour, 0) - self._colour)


class FusedTracker:
    """Mean shift on a surface of template response and colour likelihood."""

    def __init__(self, frame: Frame, pose: Pose) -> None:
        self._pose, self._motion = pose, Kalman(pose.x, pose.y)
        self._colours = ColourModel(frame, pose)
        self._orientation = Orientation.of(pose, self._colours.find_slant(frame, pose))
        self._shape = ShapeModel(frame, pose, self._colours)
        self._template = Template(pose.width / pose.height)
        self._template.learn(self._describe(frame, pose)[1], is_first=True)
        self._fusion = Fusion(TAPER.shape, self._template.cells)
        self._speed = 0.0  # in pixels a frame, lately
        self._searches: dict[float, Search] = {}
        self._emerging_until = 0
        self._dimming = 1.0  # by which sudden changes of light have divided the values
        self._look_alikes, self._last_frame, self._has_left = LookAlikes(), frame, False
        self._n_searches, self._recent = 0, deque([pose], _MEMORY)
        self._n_sightings, self._confidence = 0, RunningConfidence(self._find_peak(frame, pose)[1])
        self.state = pose.report(1.0, lost=False, first=self._orientation)

    @property
    def likelihoods(self) -> Array:
        return self._colours.likelihoods

    def update(self, frame: Frame, others: Sequence[complex]) -> TrackState:
        expected = _within(frame, self._pose, *self._motion.predict())
        alikes = self._look_alikes.predict()
        frame = frame._replace(gain=frame.gain * self._dimming)
        best = self._look_near(frame, expected, [*others, *alikes])
        if best.score < _KEPT and (dimming := frame.measure_dimming(self._last_frame)) != 1:
            relit = frame._replace(gain=frame.gain * dimming)
            if (seen := self._look_near(relit, expected, [*others, *alikes])).score >= _FOUND:
                frame, best, self._dimming = relit, seen, self._dimming * dimming
        is_inside = _share_inside(frame, best.pose) > _LEAST_INSIDE
        if (
            best.score >= (_FOUND if self._has_left else _RESUMED if self.state.lost else _KEPT)
            and is_inside
        ):
            self._motion.correct(best.pose.x, best.pose.y)
        elif found := self._look_everywhere(frame, expected, others, alikes):
            best, self._motion = found, Kalman(found.pose.x, found.pose.y)
        else:
            self._motion.coast()
            self.state = expected.report(
                min(best.score, _KEPT) / 2, lost=True, first=self._orientation
            )
            return self.state
        self._learn(
            frame,
            best,
            is_crowded=any(
                abs(best.pose.place - other) < self._pose.size * SAME for other in others
            ),
        )
        self.state = self._pose.report(best.score, lost=False, first=self._orientation)
        return self.state

    def _look_near(self, frame: Frame, expected: Pose, others: list[complex]) -> Sighting:
        """The best of the window's modes that is no other thing's. The rest may be look-alikes."""
        grid, features, likely = self._describe(frame, expected)
        best, n_peaks = None, 2 if others or self._n_sightings % _UPDATE_INTERVAL == 0 else 1
        for peak in islice(
            self._fusion.find_peaks(self._template.respond(features), likely), n_peaks
        ):
            seen = self._sight(frame, expected, grid, peak)
            if best is None and not is_taken(
                seen.pose.place, expected.place, others, expected.size
            ):
                best = seen
            elif seen.score > _RIVAL:
                self._look_alikes.note(seen.pose.place, expected.size)
        return best or seen._replace(score=0.0)

    def _learn(self, frame: Frame, sighting: Sighting, *, is_crowded: bool) -> None:
        self._last_frame, self._has_left = frame, False
        if self._n_searches >= _PATIENCE and sighting.pose.width == self._pose.width:
            self._emerging_until = self._n_sightings + _EMERGING
        self._pose = sighting.pose
        if self._n_sightings < self._emerging_until and self._overflows(frame):
            self._emerging_until = 0  # it is larger than it was, and not partly hidden
        if not is_crowded and self._n_sightings >= self._emerging_until:
            self._pose = self._shape.refit(frame, self._pose)
        self._speed = abs(self._pose.place - self._recent[0].place) / len(self._recent)
        self._recent.append(self._pose)
        self._n_sightings += 1
        if not is_crowded and (
            self._n_sightings % _UPDATE_INTERVAL == 0 or sighting.score < _FAMILIAR
        ):
            is_occluded = self._confidence.is_partly_occluded(sighting.peak)
            self._colours.learn(frame, self._pose, _COLOUR_RATE, is_occluded=is_occluded)
            self._template.learn(self._describe(frame, self._pose)[1])
        self._confidence.learn(sighting.peak)
        self._searches, self._n_searches = {}, 0

    def _overflows(self, frame: Frame) -> bool:
        """Whether the target's colours reach well past its box."""
        larger = np.log([[max(_OTHER_SIZES), max(_OTHER_SIZES), 1]])
        return self._colours.sample(frame, self._pose, larger, 8).mean() > _DISTINCTIVE

    def _look(self, frame: Frame, pose: Pose) -> Sighting:
        return self._sight(frame, pose, *self._find_peak(frame, pose))

    def _sight(self, frame: Frame, pose: Pose, grid: Grid, peak: Peak) -> Sighting:
        place = _within(frame, pose, *grid.locate(peak.across, peak.down))
        return Sighting(self._confidence.score(peak), place, peak)

    def _find_peak(self, frame: Frame, pose: Pose) -> tuple[Grid, Peak]:
        grid, features, likely = self._describe(frame, pose)
        return grid, next(self._fusion.find_peaks(self._template.respond(features), likely))

    def _look_everywhere(
        self, frame: Frame, expected: Pose, others: Sequence[complex], alikes: list[complex]
    ) -> Sighting | None:
        """The best match in the frame that the target could be. Other matches are look-alikes."""
        self._n_searches += 1
        self._has_left |= _share_inside(frame, expected) < _INSIDE
        if self._n_searches == _PATIENCE:
            self._restore_size()
        sizes = [1.0]
        if self._n_searches > _PATIENCE:
            sizes.append(_OTHER_SIZES[self._n_searches % len(_OTHER_SIZES)])
        taken, size = list(others), self._pose.size
        for place in alikes:
            seen = self._look(frame, _within(frame, self._pose, place.real, place.imag))
            if seen.score > _RESUMED:
                self._look_alikes.note(seen.pose.place, size)
            taken.append(seen.pose.place if seen.score > _RESUMED else place)
        for seen in sorted(
            (s for scale in sizes for s in self._search(frame, scale)), reverse=True
        ):
            if seen.score < _RESUMED or is_taken(seen.pose.place, expected.place, taken, size):
                continue
            if not self._could_be(frame, seen.pose):
                self._look_alikes.note(seen.pose.place, size)
            elif seen.score >= _FOUND:
                return seen
        return None

    def _could_be(self, frame: Frame, pose: Pose) -> bool:
        """Whether the target could have got there, and nothing like it was there already."""
        last, (height, width) = self._pose, frame.pixels.shape[:2]
        if self._has_left:
            room = min(pose.x, pose.y, width - pose.x, height - pose.y)
            if (
                room > _NEAR_EDGE * max(pose.width, pose.height)
                or _share_inside(frame, pose) < _INSIDE
            ):
                return False
        if (
            abs(pose.place - last.place)
            > last.size * (_LEAP + _SPRINT * self._n_searches) + self._n_searches * self._speed
        ):
            return False
        before = self._look(self._last_frame, pose)
        return before.score < _FOUND or abs(before.pose.place - last.place) < SAME * last.size

    def _restore_size(self) -> None:
        """A target that shrank just before it vanished was sliding out of sight."""
        largest = max(self._recent, key=lambda pose: pose.width * pose.height)
        if largest.width * largest.height > _SHRUNK * self._pose.width * self._pose.height:
            self._pose, self._searches = largest.at(self._pose.x, self._pose.y), {}

    def _search(self, frame: Frame, size: float) -> Iterator[Sighting]:
        pose = self._pose._replace(width=size * self._pose.width, height=size * self._pose.height)
        if size not in self._searches:
            self._searches[size] = Search(frame, pose, self._template, self.likelihoods)
        for place in self._searches[size].propose(frame):
            found = self._look(frame, _within(frame, pose, *place))
            yield found._replace(score=found.score * (1 if size == 1 else _OTHER_SIZE_TRUST))

    def _describe(self, frame: Frame, pose: Pose) -> tuple[Grid, Array, Array]:
        grid = Grid.over(pose, *self._template.cells)
        return grid, *describe_window(frame, grid, TAPER, self.likelihoods)


def _share_inside(frame: Frame, pose: Pose) -> float:
    """How much of a target's box is in the frame."""
    share = 1.0
    for middle, side, length in zip(pose[:2], pose[2:4], frame.pixels.shape[1::-1], strict=True):
        share *= (min(middle + side / 2, length) - max(middle - side / 2, 0)) / min(side, length)
    return share


def _within(frame: Frame, pose: Pose, x: float, y: float) -> Pose:
    height, width = frame.pixels.shape[:2]
    return pose.at(min(max(x, 0.0), float(width)), min(max(y, 0.0), float(height)))
