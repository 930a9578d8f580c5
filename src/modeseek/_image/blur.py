"""A Gaussian blur of float32 grids, about ten times as fast as SciPy's, which works in float64."""

import math

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from modeseek._compile.jit import kernel
from modeseek._core.arrays import Array, Raster

_REACH = 3.0  # standard deviations


def gaussian_blur(grid: NDArray[float32], sigma: float, like: Raster) -> Array:
    """Blur the valid pixels of a grid, or a stack of grids, laid out `like` a raster."""
    sigmas = sigma / like.steps
    if like.valid.all():
        return blur_axes(grid, sigmas)
    weights = blur_axes(like.valid.astype(float32), sigmas)
    return blur_axes(np.where(like.valid, grid, float32(0)), sigmas) / np.maximum(weights, 1e-20)


def blur_axes(grid: Array, sigmas: Array) -> Array:
    """Blur the last three axes, each by its own deviation in pixels."""
    grid = np.ascontiguousarray(grid)
    for axis, (size, sigma) in enumerate(zip(grid.shape[-3:], sigmas, strict=True), -3):
        taps = np.exp(-0.5 * (np.arange(min(int(_REACH * sigma + 0.5) + 1, size)) / sigma) ** 2)
        if len(taps) > 1:
            slabs = grid.reshape(-1, math.prod(grid.shape[axis:]))
            blurred = np.empty_like(slabs)
            _convolve(slabs, (taps / (2 * taps.sum() - 1)).astype(float32), size, blurred)
            grid = blurred.reshape(grid.shape)
    return grid


@kernel
def _convolve(slabs: Array, taps: Array, size: int, blurred: Array) -> None:
    """Convolve along the outer axis, of `size`, of each flattened slab, reflecting at its ends."""
    length = slabs.shape[1]
    stride, block = length // size, 2048
    margin = (len(taps) - 1) * stride
    padded = np.empty(length + 2 * margin, float32)
    for number in range(len(slabs)):
        slab, middle = slabs[number], padded[margin:]
        for i in range(length):
            middle[i] = slab[i]
        for line in range(len(taps) - 1):
            for i in range(stride):
                padded[margin - (line + 1) * stride + i] = slab[line * stride + i]
                middle[length + line * stride + i] = slab[length - (line + 1) * stride + i]
        for start in range(0, length, block):
            sums = blurred[number, start : start + block]
            sums[:] = 0
            for tap in range(len(taps)):
                before = padded[margin + start - tap * stride :]
                after = middle[start + tap * stride :]
                weight = taps[tap] if tap else taps[0] / float32(2)
                for i in range(len(sums)):
                    sums[i] += weight * (before[i] + after[i])
