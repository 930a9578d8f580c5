"""OpenCV's calcHist and calcBackProject, which make the probability image that a window climbs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modeseek._compile.jit import constant, index, kernel
from modeseek._core.arrays import Array, as_mask, cast_like
from modeseek._core.docs import documented
from modeseek._core.threads import run_chunks

_HISTOGRAMS = """
images : sequence of arrays
    Of one size.
channels : sequence of int
    Which channels to use, counted through all the images.
ranges : sequence of float
    The low and the high end for each channel, one after another.
"""


class _Band(NamedTuple):
    values: Array  # flat, from the band's first
    step: int
    shape: tuple[int, ...]


def _as_band(image: Array, band: int) -> _Band:
    values = image.reshape(-1)[band:]
    values.flags.writeable = False  # so that one compiled form serves all images
    return _Band(values, constant(image.shape[2]), image.shape[:-1])


_EVERY_BYTE = _Band(np.arange(256.0), constant(1), (256,))


@documented(_HISTOGRAMS)
def calcHist(
    images: Sequence[ArrayLike],
    channels: Sequence[int],
    mask: ArrayLike | None,
    histSize: Sequence[int],
    ranges: Sequence[float],
    hist: Array | None = None,
    accumulate: bool = False,
) -> Array:
    """``cv2.calcHist``: float32 counts in even bins, with a (low, high) in `ranges` for each.

    Parameters
    ----------
    mask : array or None
        Not zero where a pixel counts.
    histSize : sequence of int
        The number of bins for each channel.
    hist : array of float32
        Takes the counts, if it has their shape.
    accumulate : bool
        Add the counts to those in `hist`.

    Returns
    -------
    array of float32
        The counts, with an axis for each channel.
    """
    bands = _pick_bands(images, channels)
    are_alike = len({(band.values.dtype, band.step) for band in bands}) == 1
    if mask is None and are_alike and bands[0].values.dtype == np.uint8:
        counts = _count_bytes(bands, histSize, ranges)
    else:
        places = _find_places(bands, histSize, ranges)
        places = places if mask is None else places[as_mask(mask, places.shape)]
        counts = np.bincount(places.ravel(), minlength=math.prod(histSize) + 1)[:-1]
    counts = counts.astype(np.float32).reshape(histSize)
    if accumulate and hist is not None and _fits(hist, counts):
        counts += hist.reshape(histSize)
    return _deliver(counts, hist)


@documented(_HISTOGRAMS)
def calcBackProject(
    images: Sequence[ArrayLike],
    channels: Sequence[int],
    hist: ArrayLike,
    ranges: Sequence[float],
    scale: float,
    dst: Array | None = None,
) -> Array:
    """``cv2.calcBackProject``: `scale` times each pixel's bin of `hist`, in the image's type.

    The top of a range is never in it. OpenCV's rounding sometimes lets it in, past 8 bits.

    Parameters
    ----------
    hist : array
        Counts as `calcHist` gives them.
    scale : float
        A factor for the result.
    dst : array
        Takes the result, if it has its shape and type.

    Returns
    -------
    array
        Each pixel's count, in the type of the images.
    """
    counts, bands = np.asarray(hist, np.float32), _pick_bands(images, channels)
    if len(bands) == 1:  # OpenCV 4 gives a column
        counts = counts.ravel()
    table = cast_like(np.append(counts * np.float32(scale), np.float32(0)), bands[0].values.dtype)
    if len(bands) == 1 and table.dtype == np.uint8:
        band, table = bands[0], table[_find_places([_EVERY_BYTE], counts.shape, ranges)]
    else:
        band = _as_band(_find_places(bands, counts.shape, ranges)[..., None], 0)
    return _deliver(_look_up(band.values, band.step, table, np.empty(band.shape, table.dtype)), dst)


def _fits(target: Array, result: Array) -> bool:
    return target.dtype == result.dtype and target.shape in (result.shape, (*result.shape, 1))


def _deliver(result: Array, target: Array | None) -> Array:
    """As in OpenCV, an output of another shape or type is left alone."""
    if target is None or not _fits(target, result):
        return result
    target[...] = result.reshape(target.shape)
    return target


def _pick_bands(images: Sequence[ArrayLike], channels: Sequence[int]) -> list[_Band]:
    arrays = [np.ascontiguousarray(np.atleast_3d(image)) for image in images]
    if len({array.shape[:2] for array in arrays}) != 1 or np.ndim(images[0]) not in (2, 3):
        raise ValueError("images must be a list of images of one size, as [hsv]")
    bands = [(array, band) for array in arrays for band in range(array.shape[2])]
    if not len(channels) or not set(channels) <= set(range(len(bands))):
        raise ValueError(f"channels must be from 0 to {len(bands) - 1}, not {channels}")
    return [_as_band(*bands[channel]) for channel in channels]


def _count_bytes(bands: list[_Band], sizes: Sequence[int], ranges: Sequence[float]) -> Array:
    """With a table for each band, no place is stored."""
    _check_bins(len(bands), sizes, ranges)
    nowhere, tables = math.prod(sizes), np.empty((len(bands), 256), np.int64)
    for axis, size in enumerate(sizes):
        bins = _find_places([_EVERY_BYTE], [size], ranges[2 * axis : 2 * axis + 2])
        tables[axis] = np.where(bins < size, bins * math.prod(sizes[axis + 1 :]), nowhere)
    columns = tuple(band.values[:: band.step.value] for band in bands)  # type: ignore[attr-defined]
    n_pixels, n_parts = math.prod(bands[0].shape), 2 if nowhere > 2**16 else 8
    counts = np.zeros((n_parts, 2, nowhere + 1), np.uint32)

    def add(first: int, last: int) -> None:
        _tally(
            columns, tables, first * n_pixels // n_parts, last * n_pixels // n_parts, counts[first]
        )

    run_chunks(add, n_parts, item_cost=n_pixels / n_parts / 4, n_jobs=None)
    return counts.sum(axis=(0, 1))[:-1]


@kernel
def _tally(columns: tuple[Array, ...], tables: Array, start: int, stop: int, counts: Array) -> None:
    """Neighbours are often alike, and take turns at two rows so as not to wait for each other."""
    nowhere = counts.shape[1] - 1
    for at in range(start, stop):
        place = 0
        for axis in range(len(columns)):
            place += tables[axis, columns[axis][index(at)]]
        counts[index(at & 1), index(min(place, nowhere))] += 1


def _check_bins(n_bands: int, sizes: Sequence[int], ranges: Sequence[float]) -> list[list[float]]:
    """The low and high ends of each axis."""
    if not 2 * n_bands == 2 * len(sizes) == len(ranges):
        raise ValueError("each channel needs an axis of the histogram, and two numbers in ranges")
    limits = np.array(ranges, np.float32).reshape(-1, 2).tolist()
    if min(sizes) < 1 or math.prod(sizes) > 2**30 or not all(low < high for low, high in limits):
        raise ValueError("each channel needs at least one bin, and a range that rises")
    return limits


def _find_places(bands: list[_Band], sizes: Sequence[int], ranges: Sequence[float]) -> Array:
    """Each pixel's index in the flattened histogram, or its length if there is none."""
    limits = _check_bins(len(bands), sizes, ranges)
    places = np.zeros(bands[0].shape, np.uint32)
    for axis, (band, (low, high)) in enumerate(zip(bands, limits, strict=True)):
        shape = sizes[axis], math.prod(sizes[axis + 1 :]), math.prod(sizes)
        _add_axis(band.values, band.step, low, high, shape, places.reshape(-1))
    return places


@kernel
def _add_axis(
    values: Array, n_bands: int, low: float, high: float, shape: tuple[int, ...], places: Array
) -> None:
    size, step, nowhere = np.int32(shape[0]), np.int32(shape[1]), np.uint32(shape[2])
    slope = size / (high - low)
    for at in range(len(places)):
        value = np.float64(values[index(at * n_bands)])
        is_inside = (low <= value) & (value < high)
        offset = np.int32(min(value * slope - low * slope, size - 1.0) if is_inside else 0.0)
        place = np.uint32(places[index(at)] + np.uint32(offset * step))
        places[index(at)] = min(place, nowhere) if is_inside else nowhere


@kernel
def _look_up(values: Array, n_bands: int, table: Array, found: Array) -> Array:
    flat = found.reshape(-1)
    for at in range(len(flat)):
        flat[index(at)] = table[values[index(at * n_bands)]]
    return found
