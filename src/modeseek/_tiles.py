"""Work on an image a tile at a time, whether it is in memory or a Dask array.

Tiles follow from the image's shape and the job alone, never from how a Dask array is chunked. Both
kinds of image therefore go through the same calls, and give the same result.

A job is called as ``job(tile, *windows)``, with the tile's window of each source. A source is a
`Raster`, or an array whose first axes are (depth, rows, columns).
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from modeseek._arrays import Array, Raster, is_lazy
from modeseek._jit import index, kernel
from modeseek._parallel import count_threads, run_chunks

Box: TypeAlias = tuple[slice, ...]
Source: TypeAlias = Raster | Array

TILE_VALUES = 3 * 2048**2  # pixels times bands, where a job has no reason for another size
_LEAST_SIDE = 32
_MARGINS_A_SIDE = 4  # so that margins never take most of the work


class Tile(NamedTuple):
    """Some pixels, and the wider window that a job sees round them."""

    number: int  # in raster order
    core: Box
    window: Box
    n_jobs: int  # the threads that are left for one tile

    @property
    def inner(self) -> Box:
        """The core, within the window."""
        pairs = zip(self.core, self.window, strict=True)
        return tuple(slice(c.start - w.start, c.stop - w.start) for c, w in pairs)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(span.stop - span.start for span in self.core)

    @property
    def corner(self) -> Array:
        return np.array([span.start for span in self.core])


class Tiling(NamedTuple):
    """A division of (depth, rows, columns) into boxes."""

    cuts: tuple[tuple[int, ...], ...]  # along each axis, from 0 to its length
    margins: tuple[int, ...]
    n_jobs: int | None
    in_turn: bool = False  # for a job that keeps all threads busy by itself

    @classmethod
    def of(
        cls,
        grid: Sequence[int],
        n_pixels: float,
        margins: Sequence[int] = (0, 0, 0),
        *,
        cell: int = 1,
        n_jobs: int | None = None,
    ) -> Self:
        """Nearly equal, squarish tiles of up to about `n_pixels`, cut between cells."""
        counts, shortest_first = [1, 1, 1], sorted(range(3), key=lambda axis: grid[axis])
        for n_left, axis in zip((3, 2, 1), shortest_first, strict=True):
            side = max(n_pixels ** (1 / n_left), _MARGINS_A_SIDE * margins[axis], _LEAST_SIDE)
            counts[axis] = max(math.ceil(grid[axis] / side - 1e-9), 1)
            n_pixels /= min(grid[axis], side)
        cuts = (
            (*(round(at * size / (count * cell)) * cell for at in range(count)), size)
            for size, count in zip(grid, counts, strict=True)
        )
        return cls(tuple(cuts), tuple(margins), n_jobs)

    @classmethod
    def for_reading(
        cls, raster: Raster, margin: int = 0, *, cell: int = 1, n_jobs: int | None = None
    ) -> Self:
        """For a job whose result does not depend on the tiles. An image in memory is one."""
        n_pixels = count_tile_pixels(raster.n_bands) if is_lazy(raster.values) else math.inf
        return cls.of(raster.grid, n_pixels, (margin,) * 3, cell=cell, n_jobs=n_jobs)

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(cuts[-1] for cuts in self.cuts)

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(len(cuts) - 1 for cuts in self.cuts)

    def list_cores(self, axis: int) -> list[slice]:
        return [slice(*ends) for ends in itertools.pairwise(self.cuts[axis])]

    def list_windows(self, axis: int) -> list[slice]:
        margin, size = self.margins[axis], self.grid[axis]
        cores = self.list_cores(axis)
        return [slice(max(core.start - margin, 0), min(core.stop + margin, size)) for core in cores]

    def list_tiles(self) -> list[Tile]:
        n_jobs = math.ceil(
            count_threads(self.n_jobs) / (1 if self.in_turn else math.prod(self.counts))
        )
        cores, windows = (
            itertools.product(*map(spans, range(3)))
            for spans in (self.list_cores, self.list_windows)
        )
        boxes = enumerate(zip(cores, windows, strict=True))
        return [Tile(number, core, window, n_jobs) for number, (core, window) in boxes]


def count_tile_pixels(n_bands: int) -> float:
    """The usual size of a tile."""
    return TILE_VALUES / max(n_bands, 3)


def crop(source: Source, box: Any) -> Any:
    """The part of a source that `box` indexes."""
    if not isinstance(source, Raster):
        return source[box]
    values, valid = np.ascontiguousarray(source.values[box]), source.valid[box]
    shape = valid.shape[-len(source.shape) :]
    return source._replace(values=values, valid=np.ascontiguousarray(valid), shape=shape)


def gather(job: Callable[..., Any], tiling: Tiling, *sources: Source) -> list[Any]:
    """The result of `job` on each tile."""
    if _are_lazy(sources):
        from modeseek import _lazy_tiles

        return _lazy_tiles.gather(job, tiling, sources)
    tiles = tiling.list_tiles()
    results = [None] * len(tiles)

    def work(start: int, stop: int) -> None:
        for tile in tiles[start:stop]:
            results[tile.number] = job(tile, *(crop(source, tile.window) for source in sources))

    if len(tiles) == 1:
        work(0, 1)
    else:
        run_chunks(work, len(tiles), item_cost=1e9, n_jobs=1 if tiling.in_turn else tiling.n_jobs)
    return results


def total(
    job: Callable[..., Any],
    tiling: Tiling,
    *sources: Source,
    combine: Callable[[Any, Any], Any] = operator.add,
) -> Any:
    """The results of `job`, combined in order. Those of a Dask array are never all held."""
    if _are_lazy(sources):
        from modeseek import _lazy_tiles

        return _lazy_tiles.total(job, tiling, sources, combine)
    return functools.reduce(combine, gather(job, tiling, *sources))


def sort_together(first: Sequence[Array], second: Sequence[Array]) -> tuple[Array, ...]:
    """Join two tables whose first column is a key, so that `total` can combine equal keys.

    Gives the distinct keys, the row at which each starts, and the other columns in key order.
    """
    keys, *columns = map(np.concatenate, zip(first, second, strict=True))
    order = keys.argsort(kind="stable")
    keys, is_start = keys[order], np.ones(len(keys), bool)
    is_start[1:] = keys[1:] != keys[:-1]
    return keys[is_start], np.flatnonzero(is_start), *(column[order] for column in columns)


def paint(
    job: Callable[..., Array],
    tiling: Tiling,
    *sources: Source,
    dtype: DTypeLike,
    n_bands: int | None = None,
) -> Array:
    """An image made of the cores that `job` gives. It is lazy if the sources are."""
    if _are_lazy(sources):
        from modeseek import _lazy_tiles

        return _lazy_tiles.paint(job, tiling, sources, dtype, n_bands)
    return _fill(lambda *given: (job(*given), None), tiling, sources, dtype, n_bands)[0]


def keep_labels(
    job: Callable[..., tuple[Array, Any]], tiling: Tiling, *sources: Source
) -> tuple[Array, list[Any]]:
    """Run a job that gives the labels of a core and a summary: the label image, and the summaries.

    The labels of a Dask array are held compressed, where they were computed.
    """
    if _are_lazy(sources):
        from modeseek import _lazy_tiles

        return _lazy_tiles.keep_labels(job, tiling, sources)
    return _fill(job, tiling, sources, np.int32, None)


def renumber_tiles(labels: Array, tables: Sequence[Array], tiling: Tiling) -> Array:
    """Look up the labels of `keep_labels`, each in its tile's table, and in place if need be."""
    if is_lazy(labels):
        from modeseek import _lazy_tiles

        return _lazy_tiles.renumber_tiles(labels, tables, tiling)

    def renumber(tile: Tile, core: Array) -> None:
        core[...] = look_up(tables[tile.number], core)

    gather(renumber, tiling._replace(margins=(0, 0, 0)), labels)
    return labels


def look_up(table: Array, labels: Array) -> Array:
    """``table[labels]``, lazily if the labels are."""
    if is_lazy(labels):
        from modeseek import _lazy_tiles

        return _lazy_tiles.look_up(table, labels)
    if table.dtype == labels.dtype == np.int32 and table.ndim == 1:  # NumPy would copy to 64 bits
        return _look_up(table, labels.ravel()).reshape(labels.shape)
    return table.take(labels, axis=0)


@kernel
def _look_up(table: Array, labels: Array) -> Array:
    found = np.empty_like(labels)
    for i in range(len(labels)):
        found[i] = table[index(labels[i])]
    return found


def count_valid(raster: Raster) -> int:
    """The pixels that are not masked."""
    tiling = Tiling.for_reading(raster)
    return int(total(lambda _, valid: np.count_nonzero(valid), tiling, raster.valid))


def _are_lazy(sources: Sequence[Source]) -> bool:
    return any(is_lazy(one.values if isinstance(one, Raster) else one) for one in sources)


def _fill(
    job: Callable[..., tuple[Array, Any]],
    tiling: Tiling,
    sources: Sequence[Source],
    dtype: DTypeLike,
    n_bands: int | None,
) -> tuple[Array, list[Any]]:
    if tiling.counts == (1, 1, 1):
        ((image, summary),) = gather(job, tiling, *sources)
        return image, [summary]
    image = np.empty((*tiling.grid, n_bands) if n_bands else tiling.grid, dtype)

    def fill(tile: Tile, *windows: Source) -> Any:
        image[tile.core], summary = job(tile, *windows)
        return summary

    return image, gather(fill, tiling, *sources)
