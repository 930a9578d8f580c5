"""Robust figures of an image's values, from which the range radius is chosen."""

import math
from typing import NamedTuple

import numpy as np

from modeseek._arrays import Array, Raster

_SAMPLE_SIZE = 8192
_TAIL = 0.01


class ValueStatistics(NamedTuple):
    """Each figure scales with the values, and ignores a few wild pixels and mirroring."""

    sample: Array  # rows of valid pixels
    centre: Array  # the median of each band
    spread: float  # the length of the box that holds all but the tails of each band
    roughness: float  # the median distance in value between neighbouring pixels

    @property
    def range_radius(self) -> float:
        """Wide enough to span noise, and never a small part of the contrast."""
        # With more bands, distances between noisy pixels crowd closer round their median.
        margin = 1 + 2 / math.sqrt(len(self.centre))
        return max(margin * self.roughness, 0.06 * self.spread)


def measure_values(raster: Raster) -> ValueStatistics:
    """Measure a sample of the valid pixels. The spread is always above zero."""
    pixels = raster.pixels
    places, neighbours = _sample_pairs(raster.valid)
    if len(places) == 0:
        return ValueStatistics(np.zeros((1, raster.n_bands)), np.zeros(raster.n_bands), 1.0, 0.0)
    sample = pixels.take(places, axis=0).astype(np.float64)
    ordered = np.sort(sample.T)
    low, centre, high = (_quantile(ordered, share) for share in (_TAIL, 0.5, 1 - _TAIL))
    spread = _length(high - low)
    if spread == 0:
        spread = _typical_departure(pixels, raster.valid.ravel(), centre)
    # Divided first, so that squares of very large or small values stay in range.
    with np.errstate(over="ignore"):
        steps = pixels.take(neighbours[0], axis=0).astype(np.float64)
        steps = (steps - pixels.take(neighbours[1], axis=0)) / spread
        squares = np.sort(np.einsum("ij,ij->i", steps, steps))
    roughness = spread * float(np.sqrt(_quantile(squares, 0.5))) if len(squares) else 0.0
    return ValueStatistics(sample, centre, spread, roughness)


def _sample_pairs(valid: Array) -> tuple[Array, Array]:
    """Flat indices of valid pixels on a mirror-symmetric grid, and of pairs of neighbours."""
    long_axes = max(sum(size > 1 for size in valid.shape), 1)
    step = max((np.count_nonzero(valid) / _SAMPLE_SIZE) ** (1 / long_axes), 1)
    halves = [np.arange(0, size / 2, step).astype(np.intp) for size in valid.shape]
    axes = [
        np.union1d(half, size - 1 - half) for half, size in zip(halves, valid.shape, strict=True)
    ]
    found = np.nonzero(valid[np.ix_(*axes)])
    coordinates = [axis[at] for axis, at in zip(axes, found, strict=True)]
    if len(found[0]) == 0:  # a thin mask can slip between the lines of the grid
        coordinates = list(np.nonzero(valid))
    places = np.ravel_multi_index(coordinates, valid.shape)
    pairs = []
    for along, size, stride in zip(coordinates, valid.shape, valid.strides, strict=True):
        for inside, offset in ((along > 0, -stride), (along < size - 1, stride)):
            ours = places[inside]
            ours = ours[valid.ravel()[ours + offset]]
            pairs.append(np.stack([ours, ours + offset]))
    return places, np.concatenate(pairs, axis=1)


def _quantile(ordered: Array, share: float) -> Array:
    """Along the last axis, rounding towards the middle so that a tail is never the extreme."""
    last = ordered.shape[-1] - 1
    rank = min(int(np.ceil(min(share, 1 - share) * last)), last // 2)
    return ordered[..., rank if share <= 0.5 else last - rank]


def _typical_departure(pixels: Array, valid: Array, background: Array) -> float:
    """For a few objects on a perfectly flat background, their median distance from it."""
    objects = pixels[valid & (pixels != background).any(axis=1)]
    if len(objects) == 0:
        return 1.0
    return float(np.median(np.hypot.reduce(objects - background, axis=1, initial=0)))


def _length(vector: Array) -> float:
    return float(np.hypot.reduce(vector, initial=0))
