"""Images at the boundary: checked once, and seen in one layout whatever their axes."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._checks import check_positive

Array: TypeAlias = NDArray[Any]
ChannelAxis: TypeAlias = int | Literal["auto"] | None
Spacing: TypeAlias = Sequence[float] | None

MAX_PIXELS = 2**30
MAX_BANDS = 1024
# A last axis up to the first length is channels; up to the second, only if it is the shortest.
_SURELY_CHANNELS, _LIKELY_CHANNELS = 8, 16


class Raster(NamedTuple):
    """An image or volume. A flat image has depth 1 and a grey one has one band."""

    values: Array  # (depth, rows, columns, bands), of the caller's type; never written to
    valid: NDArray[np.bool_]  # (depth, rows, columns)
    spacing: tuple[float, float, float]
    shape: tuple[int, ...]  # the caller's spatial axes
    channel_axis: int | None

    @property
    def n_bands(self) -> int:
        return self.values.shape[-1]

    @property
    def finest_spacing(self) -> float:
        return min(self.spacing[-len(self.shape) :])

    @property
    def steps(self) -> Array:
        """The spacing as multiples of its finest step."""
        return np.minimum(np.array(self.spacing) / self.finest_spacing, 1e9)

    @property
    def pixels(self) -> Array:
        """The values with a row for each pixel."""
        return self.values.reshape(-1, self.n_bands)

    def restore(self, values: Array) -> Array:
        """Give an array laid out like `values` the caller's axes."""
        if self.channel_axis is None:
            return values.reshape(self.shape)
        return np.moveaxis(values.reshape(*self.shape, -1), -1, self.channel_axis)


def as_raster(
    image: ArrayLike,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
) -> Raster:
    """Check an image and its description. Masked, NaN and infinite pixels are not valid."""
    array = np.asarray(image)
    if array.dtype.kind not in "buif":
        raise ValueError(f"an image must be an array of real numbers, not of {array.dtype}")
    axis = find_channel_axis(array.shape, channel_axis)

    def bands_last(pixels: Array) -> Array:
        return pixels[..., None] if axis is None else np.moveaxis(pixels, axis, -1)

    values = bands_last(array)
    shape, n_bands = values.shape[:-1], values.shape[-1]
    if len(shape) not in (2, 3) or array.size == 0:
        raise ValueError(
            f"an image needs 2 or 3 spatial axes and at least one pixel, "
            f"but its shape is {array.shape} with channel_axis={axis}"
        )
    check_size(shape, n_bands)

    valid = np.ones(shape, bool) if mask is None else as_mask(mask, shape)
    if isinstance(image, np.ma.MaskedArray):
        valid &= ~bands_last(np.ma.getmaskarray(image)).any(axis=-1)
    if array.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        valid &= finite.all(axis=-1)
    grid = (1, *shape)[-3:]
    values = np.ascontiguousarray(values).reshape(*grid, n_bands)
    return Raster(values, valid.reshape(grid), _check_spacing(spacing, len(shape)), shape, axis)


def check_size(shape: Sequence[int], n_bands: int) -> None:
    """Refuse an image past the stated limits."""
    if math.prod(shape) > MAX_PIXELS:
        raise ValueError(f"the image has {math.prod(shape):,} pixels; the limit is {MAX_PIXELS:,}")
    if n_bands > MAX_BANDS:
        raise ValueError(f"the image has {n_bands:,} bands; the limit is {MAX_BANDS:,}")


def as_labels(labels: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    """Check a label image, and that it has `shape` if one is given."""
    array = np.asarray(labels)
    if array.dtype.kind not in "bui" or array.size == 0 or array.min() < 0:
        raise ValueError("labels must be a non-empty array of whole numbers from 0")
    if shape is not None and array.shape != shape:
        raise ValueError(f"the labels have shape {array.shape}, but the image has {shape}")
    return array.view(np.uint8) if array.dtype == bool else array


def cast_like(values: Array, dtype: np.dtype[Any]) -> Array:
    """Floats as `dtype`, rounded and held in range if it is an integer type."""
    if dtype.kind == "f":
        return values.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    # The largest 64-bit integer rounds up, out of range, as a float.
    return np.rint(np.clip(values, low, np.nextafter(high, 0))).astype(dtype)


def ends_in_channels(shape: Sequence[int]) -> bool:
    """Whether the last of three or more axes is short enough to be taken for channels."""
    limit = max(_SURELY_CHANNELS, min(_LIKELY_CHANNELS, min(shape[:-1], default=0) - 1))
    return len(shape) > 2 and shape[-1] <= limit


def find_channel_axis(shape: tuple[int, ...], channel_axis: ChannelAxis) -> int | None:
    """The axis that holds the bands, counted from 0, or None if there is none."""
    if channel_axis == "auto":
        if len(shape) <= 2:
            return None
        if ends_in_channels(shape):
            return len(shape) - 1
        raise ValueError(
            f"the last axis of shape {shape} is too long to be taken for channels: "
            "give channel_axis=None for a volume, or the axis that holds the bands"
        )
    if channel_axis is None:
        return None
    if channel_axis not in range(-len(shape), len(shape)):
        raise ValueError(f"channel_axis={channel_axis!r} is not an axis of shape {shape}")
    return int(channel_axis) % len(shape)


def as_mask(mask: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """A copy of `mask` as booleans, checked to have `shape`."""
    valid = np.array(mask, dtype=bool, order="C")
    if valid.shape != shape:
        raise ValueError(f"the mask has shape {valid.shape}, but the image has {shape}")
    return valid


def _check_spacing(spacing: Spacing, ndim: int) -> tuple[float, float, float]:
    if spacing is None:
        return 1.0, 1.0, 1.0
    if np.shape(spacing) != (ndim,):
        raise ValueError(f"spacing must give one step for each of {ndim} axes, not {spacing}")
    depth, rows, columns = [1.0, *(check_positive("spacing", step) for step in spacing)][-3:]
    return depth, rows, columns
