"""Frames at the boundary: checked, and read only where the target is."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from modeseek._compile.jit import helper, index
from modeseek._core.arrays import Array
from modeseek._core.checks import check_magnitude

Colour: TypeAlias = tuple[Any, Any, Any]

LEVELS = 16  # bins for each of red, green and blue
N_BINS = LEVELS**3

_NATIVE = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32)))
_RANGE_SAMPLES = 128  # along each side
_LIGHT_SAMPLES = 40  # likewise
_LEAST_DIMMING = 1.1  # a smaller change of light is followed by learning
_MOST_DIMMING = 10  # and after a larger one the frame is blank


class Crop(NamedTuple):
    """Part of a frame, in one layout. Pixel (row, column) covers up to (row + 1, column + 1)."""

    pixels: Array  # (rows, columns, 1 or 3 or 4), contiguous and read-only
    left: int
    top: int
    black: np.float32
    gain: np.float32  # takes a value above black to a shade from 0 to 1


class Frame(NamedTuple):
    """A frame as the caller holds it, and how the first one showed that it is best read."""

    pixels: Array
    black: float
    gain: float
    mix: Array  # the weights of red, green and blue in the grey whose gradients are taken

    def crop(self, x: float, y: float, reach_x: float, reach_y: float) -> Crop:
        """At least the pixels within reach of a point, or else the nearest ones."""
        pixels, black, gain, left, top = self.pixels, self.black, self.gain, 0, 0
        # Kernels bin 8-bit values with no gain.
        is_native = pixels.dtype in _NATIVE and (pixels.dtype != np.uint8 or gain == 1 / 256)
        if pixels.flags.c_contiguous and is_native:
            pixels = pixels.view()
        else:
            top, bottom = span(y, reach_y, pixels.shape[0])
            left, right = span(x, reach_x, pixels.shape[1])
            pixels = pixels[top:bottom, left:right]
            if not is_native:  # its values may lie outside the range of float32
                with np.errstate(over="ignore"):
                    pixels, black, gain = ((pixels - np.float64(black)) * gain).astype("f4"), 0, 1
            pixels = np.array(pixels, order="C")
        pixels.flags.writeable = False
        return Crop(pixels, left, top, np.float32(black), np.float32(gain))

    def measure_dimming(self, earlier: "Frame") -> float:
        """How many times brighter an earlier frame was, or 1 if the two are much alike."""
        step = max(self.pixels.shape[:2]) // _LIGHT_SAMPLES + 1
        with np.errstate(all="ignore"):
            before, now = (
                (np.median(one.pixels[::step, ::step, :3]) - np.float64(one.black)) * one.gain
                for one in (earlier, self)
            )
            ratio = float(before / now)
        return ratio if ratio > 0 and _LEAST_DIMMING < max(ratio, 1 / ratio) < _MOST_DIMMING else 1


def span(middle: float, reach: float, length: int) -> tuple[int, int]:
    """The indices within reach of `middle` on an axis, of which there is at least one."""
    start = min(max(math.floor(middle - reach), 0), length - 1)
    return start, max(min(math.ceil(middle + reach) + 1, length), start + 1)


def first_frame(pixels: Array, x: float, y: float, width: float, height: float) -> Frame:
    """Fix the range of values, and the grey with most contrast, from a target and its surround."""
    samples = []
    for reach in (0.5, 1.0, 2.0):  # a small, bright target is an outlier in a wide surround
        rows, columns = (
            slice(start, stop, (stop - start) // _RANGE_SAMPLES + 1)
            for start, stop in (
                span(y, reach * height, pixels.shape[0]),
                span(x, reach * width, pixels.shape[1]),
            )
        )
        values = pixels[rows, columns, :3].reshape(-1, min(pixels.shape[2], 3)).astype(np.float64)
        samples.append(values[np.isfinite(values).all(axis=1)])
    if not all(map(len, samples)):
        raise ValueError("the box holds only NaN or infinite values")
    check_magnitude(np.percentile(np.abs(samples[0]), 99))
    black, extent = (0.0, 256.0) if pixels.dtype == np.uint8 else _find_range(samples)
    mix = _find_contrast((samples[1] - black) / extent)
    return Frame(pixels, black, 1 / extent, mix)


def _find_range(samples: list[Array]) -> tuple[float, float]:
    lows, highs = zip(*(np.percentile(values, (1, 99)) for values in samples), strict=True)
    low, extent = min(lows), max(highs) - min(lows) or abs(min(lows)) or 1.0
    # The room at each end keeps flat extremes in the middle of a bin.
    margin = 1.5 * extent / (LEVELS - 3)
    return low - margin, extent + 2 * margin


def _find_contrast(shades: Array) -> Array:
    """The principal axis of the colours, so that red on a grey as bright still has edges."""
    shades = np.clip(np.broadcast_to(shades, (len(shades), 3)), 0, 1)
    shades = shades - shades.mean(axis=0)
    axis = np.linalg.eigh(shades.T @ shades + 1e-6)[1][:, -1]  # with no contrast, plain grey
    return (np.copysign(3**-0.5, axis.sum()) * axis).astype(np.float32)


@helper
def read_colour(crop: Crop, pixel: int) -> Colour:
    """The red, green and blue values of a pixel of the crop, by its flat index."""
    values, n_bands = crop.pixels.flat, crop.pixels.shape[2]
    at, step = pixel * n_bands, int(n_bands > 1)
    return values[index(at)], values[index(at + step)], values[index(at + 2 * step)]


@helper
def to_shade(crop: Crop, value: Any) -> np.float32:
    """A value on the scale of 0 to 1, held there. NaN is black."""
    shade = (np.float32(value) - crop.black) * crop.gain
    return min(shade, np.float32(0.999)) if shade > 0 else np.float32(0)


@helper
def find_bin(crop: Crop, colour: Colour) -> Any:
    """The bin of a colour in a joint histogram."""
    red, green, blue = colour
    return (_find_level(crop, red) * LEVELS + _find_level(crop, green)) * LEVELS + _find_level(
        crop, blue
    )


@helper
def _find_level(crop: Crop, value: Any) -> Any:
    if isinstance(value, np.uint8):  # settled while compiling; the same result, sooner
        return np.int32(value >> 4)
    return np.int32(to_shade(crop, value) * np.float32(LEVELS))
