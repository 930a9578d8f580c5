"""An image as its distinct values, their counts, and which of them each pixel has."""

import math
from typing import NamedTuple

import numpy as np

from modeseek._arrays import Array, Raster

_MAX_CELLS = 2**24
_GREY_LEVELS = 2**16  # for floats, and for whole numbers of a wider range
_HOT_SHARE, _LEAST_HOT = 2e-5, 2
_LEAST_PIXELS = 100  # among which a few can be told to be wild


class Palette(NamedTuple):
    """Where values are too varied to count, each pixel has an entry of its own."""

    values: Array  # (entries, bands)
    counts: Array
    codes: Array  # (depth, rows, columns), and -1 where masked

    def spread(self, table: Array, masked: float) -> Array:
        """Each pixel's row of `table`."""
        return np.concatenate([table, np.full_like(table[:1], masked)]).take(self.codes, axis=0)


def build_palette(raster: Raster) -> Palette:
    """Count the valid pixels' values."""
    is_whole = bool(raster.valid.all())
    pixels = raster.pixels if is_whole else raster.pixels[raster.valid.ravel()]
    pixels = pixels.view(np.uint8) if pixels.dtype == bool else pixels
    bands = [_tame(band) for band in np.ascontiguousarray(pixels.T)]
    lows = [band.min().item() for band in bands]
    spans = [band.max().item() - low for band, low in zip(bands, lows, strict=True)]
    sizes = [span + 1 for span in spans]
    if pixels.dtype.kind in "ui" and math.prod(sizes) <= (
        _MAX_CELLS if len(bands) > 1 else _GREY_LEVELS
    ):
        cells = np.zeros(len(pixels), np.int32)
        for band, low, size in zip(bands, lows, sizes, strict=True):
            cells *= size
            cells += (band - band.dtype.type(low)).view(f"u{band.itemsize}").astype(np.int32)
        used, counts, codes = _count(cells, math.prod(sizes))
        values: Array = np.column_stack(np.unravel_index(used, sizes)) + np.array(lows, np.float64)
    elif len(bands) == 1:
        grey = bands[0].astype(np.float64)
        cells = ((grey - lows[0]) / (spans[0] or 1) * (_GREY_LEVELS - 1)).astype(np.int32)
        _, counts, codes = _count(cells, _GREY_LEVELS)
        values = (np.bincount(codes, grey) / counts)[:, None]
    else:
        values = np.column_stack(bands).astype(np.result_type(pixels.dtype, np.float32), copy=False)
        counts, codes = np.ones(len(values)), np.arange(len(values), dtype=np.int32)
    if not is_whole:
        codes, inside = np.full(raster.valid.size, -1, np.int32), codes
        codes[raster.valid.ravel()] = inside
    return Palette(values, counts, codes.reshape(raster.valid.shape))


def _count(cells: Array, n_cells: int) -> tuple[Array, Array, Array]:
    """The cells that are used, how often, and each pixel's place among them."""
    is_used = np.zeros(n_cells, bool)
    is_used[cells] = True
    used, places = np.flatnonzero(is_used), np.empty(n_cells, np.int32)
    places[used] = np.arange(len(used))
    codes = places.take(cells)
    return used, np.bincount(codes).astype(np.float64), codes


def _tame(band: Array) -> Array:
    """Bring a few hot or dead pixels to within the others' range of them."""
    band = band.astype(band.dtype.newbyteorder("="), copy=False)
    if band.itemsize == 1 or len(band) < _LEAST_PIXELS:
        return band
    n_hot = _LEAST_HOT + int(_HOT_SHARE * len(band))
    low, high = np.partition(band, (n_hot, -1 - n_hot))[[n_hot, -1 - n_hot]].tolist()
    least, most = max(2 * low - high, band.min().item()), min(2 * high - low, band.max().item())
    return band.clip(least, most) if high > low else band
