"""How likely each colour is to be the target's rather than its surround's."""

import numpy as np

from modeseek._arrays import Array
from modeseek._jit import kernel
from modeseek.tracking._frame import Frame
from modeseek.tracking._sampling import OUTSIDE, Grid, sample_colours
from modeseek.tracking._state import Pose

_SAMPLES = 32  # across the target; the surround is twice as wide
_INSIDE = slice(_SAMPLES // 2, 3 * _SAMPLES // 2)
_RARE = 1e-3
_LEAST_SLANT, _MOST_SLANT = 0.3, 0.98


class ColourModel:
    """Running histograms of a target and of the ring round it."""

    def __init__(self, frame: Frame, pose: Pose) -> None:
        self._histograms = np.zeros((2, OUTSIDE + 1), np.float32)
        self.likelihoods = np.zeros(OUTSIDE + 1, np.float32)  # of each bin
        self.learn(frame, pose, 1.0)

    def learn(self, frame: Frame, pose: Pose, rate: float) -> None:
        """Blend in the colours at `pose`."""
        _blend(_sample_bins(frame, pose), np.float32(rate), self._histograms, self.likelihoods)

    def find_slant(self, frame: Frame, pose: Pose) -> float:
        """The correlation of x and y over the target's own colours, if it is plainly tilted."""
        weights = np.maximum(self.likelihoods[_sample_bins(frame, pose)[_INSIDE, _INSIDE]] - 0.5, 0)
        if np.count_nonzero(weights) < 2 * _SAMPLES:
            return 0.0
        spread = np.cov(np.indices(weights.shape).reshape(2, -1), aweights=weights.ravel(), ddof=0)
        slant = float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1]))
        return 0.0 if abs(slant) < _LEAST_SLANT else min(max(slant, -_MOST_SLANT), _MOST_SLANT)


def _sample_bins(frame: Frame, pose: Pose) -> Array:
    return sample_colours(frame, Grid.over(pose, _SAMPLES, _SAMPLES), (2 * _SAMPLES,) * 2)[0]


@kernel
def _blend(bins: Array, rate: np.float32, histograms: Array, likelihoods: Array) -> None:
    counts = np.zeros(histograms.shape, np.int32)
    for row in range(2 * _SAMPLES):
        for column in range(2 * _SAMPLES):
            is_ring = max(abs(2 * row + 1 - 2 * _SAMPLES), abs(2 * column + 1 - 2 * _SAMPLES))
            counts[int(is_ring > _SAMPLES), bins[row, column]] += 1
    for part, n_samples in enumerate((_SAMPLES**2, 3 * _SAMPLES**2)):
        gain = rate / np.float32(max(n_samples - counts[part, OUTSIDE], 1))
        for at in range(OUTSIDE):
            share = (np.float32(1) - rate) * histograms[part, at]
            share += gain * np.float32(counts[part, at])
            # Left to fade for ever, a share would turn subnormal, and slow.
            histograms[part, at] = share if share > np.float32(1e-9) else np.float32(0)
    for at in range(OUTSIDE):
        both = histograms[0, at] + histograms[1, at] + np.float32(_RARE)
        likelihoods[at] = histograms[0, at] / both
