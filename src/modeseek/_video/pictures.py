"""Frames at the boundary: checked, and shrunk to planes of brightness and colour."""

import math

import numpy as np
from numpy import float32
from numpy.typing import ArrayLike

from modeseek._compile.jit import constant, index, kernel
from modeseek._core.arrays import Array, check_size

_MOST_PIXELS = 125_000  # of a picture, which bounds the cost of a frame
_MARGIN = 0.25  # of the first frame's range, left for later values at each end


def as_pixels(frame: ArrayLike) -> Array:
    """A frame as (rows, columns, bands), without copying it."""
    pixels = np.asarray(frame)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.dtype.kind not in "buif":
        raise ValueError(f"a frame must be an array of real numbers, not of {pixels.dtype}")
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise ValueError(f"a frame must be grey, RGB or RGBA, but its shape is {np.shape(frame)}")
    check_size(pixels.shape[:2], 1)
    return pixels


def check_like(pixels: Array, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """`pixels`, if they have the first frame's size and type."""
    if (pixels.shape[:2], pixels.dtype) != (shape[:2], dtype):
        raise ValueError(
            f"the frames change in size or type: from {shape[1]} x {shape[0]} {dtype} "
            f"to {pixels.shape[1]} x {pixels.shape[0]} {pixels.dtype}"
        )
    return pixels


class Shrinker:
    """Makes *pictures*: float32 planes of luma, from 0 to 255, and of two colour differences."""

    def __init__(self, first: ArrayLike, most_pixels: int = _MOST_PIXELS) -> None:
        pixels = as_pixels(first)
        self.shape, self._dtype = pixels.shape[:2], pixels.dtype
        self.block = min(math.ceil(math.sqrt(math.prod(self.shape) / most_pixels)), *self.shape)
        self._black, self._gain = (0.0, 1.0) if pixels.dtype == np.uint8 else _find_range(pixels)

    def __call__(self, frame: ArrayLike) -> Array:
        pixels = check_like(as_pixels(frame), self.shape, self._dtype)
        if pixels.dtype != np.uint8:
            with np.errstate(over="ignore"):
                pixels = np.nan_to_num((pixels - np.float64(self._black)) * self._gain)
            pixels = pixels.clip(0, 1000).astype(float32)
        lines = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view()
        lines.flags.writeable = False
        block = constant(self.block) if self.block <= 2 else self.block
        return _shrink(lines, constant(pixels.shape[2]), block)


def _find_range(pixels: Array) -> tuple[float, float]:
    """Black and a gain. Zero stays black if values start near it, for the sake of shadows."""
    values = pixels[:: len(pixels) // 256 + 1, :: pixels.shape[1] // 256 + 1, :3].astype(float)
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [0.001, 0.999]) if len(values) else (0, 1)
    extent = high - low or abs(high) or 1.0
    black = 0.0 if 0 <= low <= extent else low - _MARGIN * extent
    return black, 255 / (low + extent - black)


@kernel
def _shrink(lines: Array, n_bands: int, block: int) -> Array:
    n_rows, n_columns = len(lines) // block, lines.shape[1] // n_bands // block
    picture = np.empty((3, n_rows, n_columns), float32)
    sums, step = np.empty(lines.shape[1], float32), int(n_bands > 1)
    for row in range(n_rows):
        sums[:] = 0
        for line in lines[row * block : (row + 1) * block]:
            for at in range(len(sums)):
                sums[at] += float32(line[at])
        luma, blues, reds = picture[0, row], picture[1, row], picture[2, row]
        for column in range(n_columns):
            red = green = blue = float32(0)
            for offset in range(block):
                at = (column * block + offset) * n_bands
                red += sums[index(at)]
                green += sums[index(at + step)]
                blue += sums[index(at + 2 * step)]
            share = float32(1 / (block * block))
            grey = float32(0.299) * red + float32(0.587) * green + float32(0.114) * blue
            luma[column] = grey * share
            blues[column], reds[column] = (blue - grey) * share, (red - grey) * share
    return picture
