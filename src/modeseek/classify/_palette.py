"""An image as its distinct values, their counts, and which of them each pixel has."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from modeseek._backends.tiles import tiles_for_reading
from modeseek._backends.tiling import Tile, Tiling, sort_together
from modeseek._core.arrays import Array, Raster, is_lazy
from modeseek._core.checks import check_magnitude
from modeseek._image.statistics import measure_values, without_fill

_MAX_CELLS = 2**24  # every colour of 8-bit RGB
_GREY_LEVELS = 2**16  # for floats, and for whole numbers of a wider range
_POOLED_AXES = 3  # principal axes along which a Dask array's values are pooled
_POOLED_LEVELS = 96  # on each, which gives under a million cells
_HOT_SHARE = 2e-5  # of the pixels may be hot or dead
_LEAST_HOT = 2  # and at least so many
_FARTHEST_FILL = 4  # ranges of the scene: still a class apart, but not the unit of all lengths
_LEAST_PIXELS = 100  # among which a few can be told to be wild


class Palette(NamedTuple):
    """Where values are too varied to count, each pixel has an entry of its own.

    Those of a Dask array are pooled in small cells instead, for each of which one pixel stands.
    """

    values: Array  # (entries, bands)
    counts: Array
    codes: Array  # (depth, rows, columns), and -1 where masked; lazy if the image is
    limits: Array | None = None  # if it is pooled, those that `list_pixels` takes

    def spread(self, table: Array, masked: float) -> Array:
        """Each pixel's row of `table`."""
        fill = np.full((1, *table.shape[1:]), masked, table.dtype)
        return np.concatenate([table, fill]).take(self.codes, axis=0)


class _Tally(NamedTuple):
    cells: Array  # those that are used, in order
    counts: Array
    values: Array  # the sum of one band, or a pixel of several; no columns if the cell says it


def build_palette(raster: Raster, n_valid: int, n_jobs: int | None) -> Palette:
    """Count the valid pixels' values."""
    tiling = tiles_for_reading(raster, n_jobs=n_jobs)
    limits = _find_limits(raster, n_valid, tiling)
    check_magnitude(np.abs(limits.astype(np.float64)).max())
    lows, highs = limits.tolist()
    sizes = [high - low + 1 for low, high in zip(lows, highs, strict=True)]
    most = _MAX_CELLS if raster.n_bands > 1 else _GREY_LEVELS
    is_counted = limits.dtype.kind in "ui" and math.prod(sizes) <= most
    if is_counted:
        place: Callable[[Array], Array]
        place, n_cells = partial(_place_whole, limits[0], sizes), math.prod(sizes)
    elif raster.n_bands == 1:
        place, n_cells = partial(_place_grey, lows[0], highs[0]), _GREY_LEVELS
    elif is_lazy(raster.values):
        place, n_cells = _choose_pools(raster), _POOLED_LEVELS**_POOLED_AXES
    else:
        return list_pixels(raster, limits)

    def find_cells(_tile: Tile, window: Raster) -> Array:
        return _scatter(place(_read_bands(window, limits)), window.valid)

    cells = tiling.map_tiles(find_cells, raster, dtype=np.int32)
    sources = (cells,) if is_counted else (cells, raster)
    tally = tiling.reduce_tiles(partial(_count, n_cells, limits), *sources, combine=_merge)
    codes = tiling.map_tiles(
        lambda _, part: _encode(tally.cells, n_cells, part), cells, dtype=np.int32
    )
    if is_counted:
        values = np.column_stack(np.unravel_index(tally.cells, sizes)) + np.array(lows, np.float64)
        return Palette(values, tally.counts, codes)
    if raster.n_bands == 1:
        return Palette(tally.values / tally.counts[:, None], tally.counts, codes)
    return Palette(tally.values, tally.counts, codes, limits)


def list_pixels(raster: Raster, limits: Array) -> Palette:
    """A palette with an entry for each pixel, held within the least and most of each band."""
    values = np.ascontiguousarray(_read_bands(raster, limits).T, np.result_type(limits, np.float32))
    codes = _scatter(np.arange(len(values), dtype=np.int32), raster.valid)
    return Palette(values, np.ones(len(values)), codes)


def _read_bands(raster: Raster, limits: Array | None = None) -> Array:
    """A row for each band, of the valid pixels."""
    pixels = raster.pixels if raster.valid.all() else raster.pixels[raster.valid.ravel()]
    pixels = pixels.view(np.uint8) if pixels.dtype == bool else pixels
    bands = np.ascontiguousarray(pixels.T, pixels.dtype.newbyteorder("="))
    return bands if limits is None or bands.itemsize == 1 else bands.clip(*limits[..., None])


def _scatter(numbers: Array, valid: Array) -> Array:
    if len(numbers) < valid.size:
        numbers, inside = np.full(valid.size, -1, np.int32), numbers
        numbers[valid.ravel()] = inside
    return numbers.reshape(valid.shape)


def _find_limits(raster: Raster, n_valid: int, tiling: Tiling) -> Array:
    """Bounds on each band that bring a few hot or dead pixels within the others' range of them."""
    has_hot = raster.values.itemsize > 1 and n_valid >= _LEAST_PIXELS
    n_kept = 1 + has_hot * (_LEAST_HOT + int(_HOT_SHARE * n_valid))

    def keep_ends(*parts: Array) -> Array:
        bands = parts[0] if len(parts) == 1 else np.hstack(parts)
        if bands.shape[1] <= 2 * n_kept:
            return bands
        if n_kept == 1:
            return np.c_[bands.min(axis=1), bands.max(axis=1)]
        bands = np.partition(bands, (n_kept - 1, -n_kept))
        return np.c_[bands[:, :n_kept], bands[:, -n_kept:]]

    fill = measure_values(raster).fill if has_hot else np.empty((0, raster.n_bands))
    scene = without_fill(raster, fill)
    ends = tiling.reduce_tiles(
        lambda _, part: keep_ends(_read_bands(part)), scene, combine=keep_ends
    )
    limits, kept = [], np.sort(ends)[:, [0, n_kept - 1, -n_kept, -1]].tolist()
    for (least, low, high, most), fills in zip(kept, fill.T.tolist(), strict=True):
        fills = [value for value in fills if not math.isnan(value)]
        if high > low:
            least, most = max(2 * low - high, least), min(2 * high - low, most)
            reach = _FARTHEST_FILL * (high - low)
            fills = [min(max(value, low - reach), high + reach) for value in fills]
        limits.append((min([least, *fills]), max([most, *fills])))
    return np.array(limits, ends.dtype).T


def _place_whole(lows: Array, sizes: list[int], bands: Array) -> Array:
    cells = np.zeros(bands.shape[1], np.int32)
    for band, low, size in zip(bands, lows, sizes, strict=True):
        cells *= size
        cells += (band - low).view(f"u{band.itemsize}").astype(np.int32)
    return cells


def _place_grey(low: float, high: float, bands: Array) -> Array:
    shares = (bands[0].astype(np.float64) - low) / (high - low or 1)
    return (shares * (_GREY_LEVELS - 1)).astype(np.int32)


def _choose_pools(raster: Raster) -> Callable[[Array], Array]:
    """Cells along the axes on which a sample varies most."""
    sample = measure_values(raster).sample
    low, high = np.quantile(sample, [0.001, 0.999], axis=0)
    units = np.where(high > low, high - low, 1)
    scaled = (sample.clip(low, high) - low) / units
    axes = np.linalg.eigh(np.cov(scaled.T, ddof=0))[1].T[::-1][:_POOLED_AXES]
    places = scaled @ axes.T
    gains = 0.8 * _POOLED_LEVELS / np.ptp(places, axis=0).clip(1e-9)
    offsets = 0.1 * _POOLED_LEVELS - places.min(axis=0) * gains

    def place(bands: Array) -> Array:
        steps = ((bands.T - low) @ (axes / units).T * gains + offsets).clip(0, _POOLED_LEVELS - 1)
        return steps.astype(np.int32) @ _POOLED_LEVELS ** np.arange(len(axes), dtype=np.int32)

    return place


def _count(
    n_cells: int, limits: Array, _tile: Tile, cells: Array, raster: Raster | None = None
) -> _Tally:
    cells = cells.ravel() if cells.min() >= 0 else cells[cells >= 0]
    if raster is None and len(cells) < n_cells:
        used, counts = np.unique(cells, return_counts=True)
        return _Tally(used.astype(np.intp), counts.astype(np.float64), np.empty((len(used), 0)))
    is_used = np.zeros(n_cells, bool)
    is_used[cells] = True
    used = np.flatnonzero(is_used)
    codes = _encode(used, n_cells, cells)
    values = np.empty((len(used), raster.n_bands if raster else 0))
    if raster and raster.n_bands == 1:
        values[:, 0] = np.bincount(codes, _read_bands(raster, limits)[0])
    elif raster:
        values[codes] = _read_bands(raster, limits).T
    return _Tally(used, np.bincount(codes).astype(np.float64), values)


def _merge(first: _Tally, second: _Tally) -> _Tally:
    cells, starts, counts, values = sort_together(first, second)
    is_grey = values.shape[1] == 1
    values = np.add.reduceat(values, starts) if is_grey else values[starts]
    return _Tally(cells, np.add.reduceat(counts, starts), values)


def _encode(used: Array, n_cells: int, cells: Array) -> Array:
    """The place of each cell among those that are used. -1 stays so."""
    if 32 * cells.size < n_cells:  # then sorting is quicker than touching all of a table's memory
        distinct, numbers = np.unique(cells, return_inverse=True)
        return (
            np.where(distinct < 0, -1, np.searchsorted(used, distinct))
            .astype(np.int32)
            .take(numbers)
        )
    places = np.empty(n_cells + 1, np.int32)
    places[used], places[-1] = np.arange(len(used)), -1
    return places.take(cells)
