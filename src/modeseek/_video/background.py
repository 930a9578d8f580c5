"""A still camera's background, as the modes of each pixel's values, and what differs from it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy import float32

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._image.blur import blur_axes
from modeseek._video import modes
from modeseek._video.blobs import label_blobs
from modeseek._video.camera import Landmarks, undo_shake

N_SAMPLES = 25  # pictures from which a background is first learned
LEAST_AREA = 20  # pixels of a picture, in an object

# Fitted on the first 60% of the six films of the benchmarks.
_BLUR = np.array([1e-9, 1.45, 1.45])  # of the scores, in pixels
_SOLID = 1.25  # the score, with shadows discounted, inside an object
_VIVID = 1.7  # the score that a share of an object's pixels must pass
_LEAST_VIVID = 0.185  # that share
_LEAST_SOLID = 0.13  # the share of a blob without which it has nothing to cast a shadow
_GHOST = 1.7  # the ratio of a blob's outlines, in the background and the picture
_RATE = 0.02  # of learning, in each frame
_RATE_UNDER_OBJECTS = 1e-4  # so that one that stops is kept for minutes
_SURVEY_INTERVAL = 50  # frames between choices of landmarks
_MOST_CHANGED = 0.6  # of the picture, past which it is another scene
_LEAST_ALIGNED = 0.8  # the share of a still camera's samples that fit the first


class Foreground(NamedTuple):
    """What differs from the background, in the background's own coordinates."""

    picture: Array
    labels: Array  # of its blobs, from 1
    n_blobs: int
    shake: tuple[float, float]  # to add to a place, for the frame's


class Background:
    """Each pixel's main mode, a second one if it keeps returning, and its noise."""

    def __init__(self, samples: Sequence[Array]) -> None:
        """From one picture, or from several that are aligned and spread over time."""
        self._modes, self._noise = modes.find_modes(np.array(samples))
        self._landmarks, self.n_seen = Landmarks(self._modes[0, 0]), len(samples)
        # What stood still in most samples shows as a ghost in the rest, and is then forgotten.
        for sample in samples[::4] if len(samples) > 1 else ():
            self._separate(sample, (0.0, 0.0))

    @classmethod
    def of_film(cls, pictures: Iterable[Array]) -> Self | None:
        """From pictures that are spread over a film, or None if its camera moves."""
        samples: list[Array] = []
        n_failures = 0
        for picture in pictures:
            if not samples:
                landmarks = Landmarks(picture[0])
                samples.append(picture)
            elif (shake := landmarks.find_shake(picture[0])) is not None:
                samples.append(undo_shake(picture, *shake, samples[0]) if any(shake) else picture)
            elif (n_failures := n_failures + 1) > (1 - _LEAST_ALIGNED) * N_SAMPLES:
                return None
        return cls(samples) if len(samples) > _LEAST_ALIGNED * (len(samples) + n_failures) else None

    def separate(self, picture: Array) -> Foreground | None:
        """The foreground, or None if this is another view. The rest is learned."""
        if self.n_seen % _SURVEY_INTERVAL == 0:
            self._landmarks = Landmarks(self._modes[0, 0])
        if (shake := self._landmarks.find_shake(picture[0])) is None:
            return None
        if any(shake):
            picture = undo_shake(picture, *shake, self._modes[0])
        return self._separate(picture, shake)

    def _separate(self, picture: Array, shake: tuple[float, float]) -> Foreground | None:
        gain = _find_gain(picture[0], self._modes[0, 0])
        scores = blur_axes(modes.score(picture, self._modes, self._noise, gain), _BLUR)
        changes, count = label_blobs(scores[0], 1.0, LEAST_AREA)
        areas, solid, vivid, outline, old_outline = _survey(
            changes, count, scores, picture, self._modes[0]
        )
        if areas.sum() > _MOST_CHANGED * changes.size:
            return None
        # What has left leaves an outline in the background, and none in the picture.
        is_ghost, is_faint = old_outline > _GHOST * outline, vivid <= _LEAST_VIVID * areas
        self.n_seen += 1
        rates = np.where(is_faint, max(_RATE, 1 / self.n_seen), _RATE_UNDER_OBJECTS)
        rates[is_ghost] = 1
        modes.learn(picture, self._modes, self._noise, gain, changes, rates.astype(float32))
        # A blob that is all shadow is a dark object, and keeps its plain score.
        gains = np.where(is_ghost | is_faint, 0, np.where(solid > _LEAST_SOLID * areas, -1, _SOLID))
        _replace_scores(scores, changes, gains)
        return Foreground(picture, *label_blobs(scores[1], _SOLID, LEAST_AREA), shake)


def _find_gain(luma: Array, main: Array) -> float32:
    """How much brighter the whole picture is than the background."""
    step = int(math.sqrt(luma.size / 400)) + 1
    ratios = ((luma[::step, ::step] + 4) / (main[::step, ::step] + 4)).ravel()
    return float32(np.partition(ratios, len(ratios) // 2)[len(ratios) // 2])


@kernel
def _survey(labels: Array, count: int, scores: Array, picture: Array, main: Array) -> Array:
    """Each blob's area, solid and vivid parts, and outline in the picture and background."""
    sums, (n_rows, n_columns) = np.zeros((5, count + 1)), labels.shape
    for row in range(n_rows if count else 0):
        for at in range(n_columns):
            label = index(labels[row, at])
            if label == 0:
                continue
            sums[0, label] += 1
            sums[1, label] += scores[1, row, at] > _SOLID
            sums[2, label] += scores[0, row, at] > _VIVID
            if not (3 <= row < n_rows - 3 and 3 <= at < n_columns - 3):
                continue
            for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                if not labels[index(row + down), index(at + across)]:
                    y, x, y_in, x_in = (
                        row + 2 * down,
                        at + 2 * across,
                        row - 3 * down,
                        at - 3 * across,
                    )
                    for plane in range(3):
                        sums[3, label] += abs(picture[plane, y, x] - picture[plane, y_in, x_in])
                        sums[4, label] += abs(main[plane, y, x] - main[plane, y_in, x_in])
    return sums


@kernel
def _replace_scores(scores: Array, labels: Array, gains: Array) -> None:
    """In each blob whose gain is not negative, the shaded score becomes that times the plain."""
    for row in range(len(labels) if (gains[1:] >= 0).any() else 0):
        for at in range(labels.shape[1]):
            label = index(labels[row, at])
            if label and gains[label] >= 0:
                scores[1, row, at] = gains[label] * scores[0, row, at]
