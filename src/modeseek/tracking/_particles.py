"""A colour particle filter: many guesses of place, velocity and scale, weighed by likeness."""

from collections.abc import Sequence

import numpy as np

from modeseek._compile.jit import kernel
from modeseek._core.arrays import Array
from modeseek.tracking._frame import Crop, Frame
from modeseek.tracking._histogram import (
    LEAST_LIKENESS,
    Ellipse,
    Histogram,
    compare,
    fit_ellipse,
    learn_histogram,
)
from modeseek.tracking._state import Pose, TrackState

# Fitted on the 12 OTB and VOT sequences of the benchmarks.
_N_PARTICLES = 300  # more gain little
_SAMPLES = 100  # of each particle's ellipse
_FINE_SAMPLES = 1500  # for the histograms, and for the score of the mean
_SHARPNESS = 30.0  # turns a Bhattacharyya coefficient into a log weight
_JITTER = 0.2  # of place in a frame, as a share of the target's size
_ACCELERATION = 0.03  # likewise of velocity
_GROWTH = 0.005  # and of log scale
_PERSISTENCE = 0.8  # of velocity
_SCALE_LIMIT = 4.0  # the most that a target grows or shrinks
_STRAYS = 0.3  # the share that is scattered over the frame while the target is lost
# Ellipses in the box, as (x, y, width, height) in its sides: the whole, its top and its bottom.
_PARTS = np.array([[0, 0, 1, 1], [0, -0.25, 0.87, 0.5], [0, 0.25, 0.87, 0.5]])


class ParticleTracker:
    """Particles as rows of (x, y, velocity x, velocity y, log scale), and their weights."""

    def __init__(self, frame: Frame, pose: Pose, *, is_gaussian: bool, seed: int) -> None:
        self._first, self._random = pose, np.random.default_rng(seed)
        self._particles = np.tile([pose.x, pose.y, 0, 0, 0], (_N_PARTICLES, 1))
        self._weights = np.full(_N_PARTICLES, 1 / _N_PARTICLES)
        crop = frame.crop(*pose[:4])
        self._parts = [
            learn_histogram(crop, self._ellipse(part, _FINE_SAMPLES), is_gaussian=is_gaussian)
            for part in _PARTS
        ]
        self.state = pose.report(1.0, lost=False)

    @property
    def likelihoods(self) -> Array:
        return self._parts[0].likelihoods

    def update(self, frame: Frame, _others: Sequence[complex]) -> TrackState:
        self._move(frame)
        likeness = self._measure(frame, self._particles, _SAMPLES)
        self._weights *= np.exp(_SHARPNESS * (likeness - likeness.max()))
        self._weights /= self._weights.sum()
        mean = self._weights @ self._particles
        score = self._measure(frame, mean[None], _FINE_SAMPLES).item()
        if score < LEAST_LIKENESS:
            self.state = self.state._replace(score=score, lost=True)
        else:
            x, y, _, _, growth = mean.tolist()
            width, height = (np.exp(growth) * np.array(self._first[2:4])).tolist()
            self.state = Pose(x, y, width, height).report(score, lost=False)
        if self.state.lost or 1 / (self._weights @ self._weights) < _N_PARTICLES / 2:
            marks = (np.arange(_N_PARTICLES) + self._random.random()) / _N_PARTICLES
            self._particles = self._particles[np.searchsorted(self._weights.cumsum()[:-1], marks)]
            self._weights.fill(1 / _N_PARTICLES)
        return self.state

    def _move(self, frame: Frame) -> None:
        places, velocities, growths = np.split(self._particles, [2, 4], axis=1)
        noise = self._random.standard_normal(self._particles.shape)
        sizes = np.sqrt(self._first.width * self._first.height) * np.exp(growths)
        velocities[:] = _PERSISTENCE * velocities + _ACCELERATION * sizes * noise[:, 2:4]
        places += velocities + _JITTER * sizes * noise[:, :2]
        corner = frame.pixels.shape[1::-1]
        if self.state.lost:
            strays = self._random.random(_N_PARTICLES) < _STRAYS
            places[strays] = self._random.random((strays.sum(), 2)) * corner
        else:
            growths += _GROWTH * noise[:, 4:]
        np.clip(places, 0, corner, out=places)
        np.clip(growths, -np.log(_SCALE_LIMIT), np.log(_SCALE_LIMIT), out=growths)

    def _measure(self, frame: Frame, particles: Array, n_samples: int) -> Array:
        places, scales = particles[:, :2], np.exp(particles[:, 4:])
        sides = scales * self._first[2:4]
        low, high = (places - sides).min(axis=0), (places + sides).max(axis=0)
        crop = frame.crop(*(low + high) / 2, *(high - low) / 2 + 1)
        likeness = np.zeros(len(particles))
        for part, target in zip(_PARTS, self._parts, strict=True):
            middles, first = places + part[:2] * sides, self._ellipse(part, n_samples)
            _add_likeness(crop, middles, scales[:, 0], first, target, likeness)
        return likeness / len(self._parts)

    def _ellipse(self, part: Array, n_samples: int) -> Ellipse:
        x, y, width, height = (part * np.tile(self._first[2:4], 2)).tolist()
        return fit_ellipse(self._first.x + x, self._first.y + y, width, height, n_samples)


@kernel
def _add_likeness(
    crop: Crop, middles: Array, scales: Array, first: Ellipse, target: Histogram, likeness: Array
) -> None:
    sums = np.empty((len(target.roots), 4), np.float32)
    for number, scale in enumerate(scales):
        x, y = middles[number]
        stride = max(int(scale * first.stride + 0.5), 1)
        ellipse = Ellipse(x, y, scale * first.reach_x, scale * first.reach_y, stride)
        likeness[number] += compare(crop, ellipse, target, sums)
