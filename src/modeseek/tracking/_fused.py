"""The default tracker: when to trust what it sees, when to learn, and when to search."""

from typing import NamedTuple

from modeseek._arrays import Array
from modeseek.tracking._colours import ColourModel
from modeseek.tracking._features import describe_window
from modeseek.tracking._frame import Frame
from modeseek.tracking._kalman import Kalman
from modeseek.tracking._sampling import Grid
from modeseek.tracking._search import Search
from modeseek.tracking._shape import ShapeModel
from modeseek.tracking._state import Pose, TrackState
from modeseek.tracking._surface import Fusion, Peak
from modeseek.tracking._template import TAPER, Template

# The scores needed to keep a target, to take it back where it was expected, and anywhere else.
_KEPT, _RESUMED, _FOUND = 0.45, 0.55, 0.7
# A target that looks as it usually does is learned only now and then, which saves time.
_FAMILIAR, _LESSON_INTERVAL = 0.9, 3
_USUAL_RATE, _COLOUR_RATE = 0.05, 0.04
_FIRST_SHARE = 0.4  # no later frame matches the template as the one that taught it does
_COLOUR_WEIGHT, _FAINTEST = 1.5, 0.1


class Sighting(NamedTuple):
    """The best place in one window."""

    score: float
    pose: Pose
    peak: Peak


class Usual:
    """How strong the evidence for the target has lately been."""

    def __init__(self, first: Peak) -> None:
        self._template, self._colour = _FIRST_SHARE * first.template, max(first.colour, 0)

    def score(self, peak: Peak) -> float:
        """The evidence as a share of the usual. Richer colour cannot make up for the wrong form."""
        weight = _COLOUR_WEIGHT * self._colour**2  # colour counts where it is distinctive
        evidence = peak.template + weight * min(peak.colour, self._colour)
        return evidence / max(self._template + weight * self._colour, _FAINTEST)

    def learn(self, peak: Peak) -> None:
        self._template += _USUAL_RATE * (peak.template - self._template)
        self._colour += _USUAL_RATE * (max(peak.colour, 0) - self._colour)


class FusedTracker:
    """Mean shift on a surface of template response and colour likelihood."""

    def __init__(self, frame: Frame, pose: Pose) -> None:
        self._pose, self._motion = pose, Kalman(pose.x, pose.y)
        self._colours = ColourModel(frame, pose)
        self._slant = self._colours.find_slant(frame, pose)
        self._shape = ShapeModel(frame, pose)
        self._template = Template(pose.width / pose.height)
        self._template.learn(self._describe(frame, pose)[1], is_first=True)
        self._fusion = Fusion(TAPER.shape, self._template.cells)
        self._search: Search | None = None
        self._n_sightings, self._usual = 0, Usual(self._find_peak(frame, pose)[1])
        self.state = pose.report(1.0, lost=False, slant=self._slant)

    @property
    def likelihoods(self) -> Array:
        return self._colours.likelihoods

    def update(self, frame: Frame) -> TrackState:
        expected = self._within(frame, *self._motion.predict())
        best = self._look(frame, expected)
        if best.score >= (_RESUMED if self.state.lost else _KEPT):
            self._motion.correct(best.pose.x, best.pose.y)
        elif (found := self._look_everywhere(frame)).score >= _FOUND:
            best, self._motion = found, Kalman(found.pose.x, found.pose.y)
        else:
            self._motion.coast()
            self.state = expected.report(best.score, lost=True, slant=self._slant)
            return self.state
        self._learn(frame, best)
        self.state = self._pose.report(best.score, lost=False, slant=self._slant)
        return self.state

    def _learn(self, frame: Frame, sighting: Sighting) -> None:
        self._pose = self._shape.refit(frame, sighting.pose)
        self._n_sightings += 1
        if self._n_sightings % _LESSON_INTERVAL == 0 or sighting.score < _FAMILIAR:
            self._colours.learn(frame, self._pose, _COLOUR_RATE)
            self._template.learn(self._describe(frame, self._pose)[1])
        self._usual.learn(sighting.peak)
        self._search = None

    def _look(self, frame: Frame, pose: Pose) -> Sighting:
        grid, peak = self._find_peak(frame, pose)
        place = self._within(frame, *grid.locate(peak.across, peak.down))
        return Sighting(self._usual.score(peak), place, peak)

    def _find_peak(self, frame: Frame, pose: Pose) -> tuple[Grid, Peak]:
        grid, features, likely = self._describe(frame, pose)
        return grid, next(self._fusion.find_peaks(self._template.respond(features), likely))

    def _look_everywhere(self, frame: Frame) -> Sighting:
        if self._search is None:
            self._search = Search(frame, self._pose, self._template, self.likelihoods)
        places = self._search.propose(frame)
        return max(self._look(frame, self._within(frame, *place)) for place in places)

    def _describe(self, frame: Frame, pose: Pose) -> tuple[Grid, Array, Array]:
        grid = Grid.over(pose, *self._template.cells)
        return grid, *describe_window(frame, grid, TAPER, self.likelihoods)

    def _within(self, frame: Frame, x: float, y: float) -> Pose:
        height, width = frame.pixels.shape[:2]
        return self._pose.at(min(max(x, 0.0), float(width)), min(max(y, 0.0), float(height)))
