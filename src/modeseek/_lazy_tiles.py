"""The calls of `_tiles` on Dask arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import imagecodecs
import numpy as np
from numpy.typing import DTypeLike

from modeseek import _lazy, _tiles
from modeseek._arrays import Array, Raster, check_size
from modeseek._tiles import Source, Tile, Tiling, crop

_OPAQUE = np.empty((0, 0, 0, 0), object)  # stands for boxed results


def gather(job: Callable[..., Any], tiling: Tiling, sources: Sequence[Source]) -> list[Any]:
    return _lazy.compute(_map_tiles(job, tiling, sources)).ravel().tolist()


def total(
    job: Callable[..., Any],
    tiling: Tiling,
    sources: Sequence[Source],
    combine: Callable[[Any, Any], Any],
) -> Any:
    return _lazy.fold(_map_tiles(job, tiling, sources), combine)


def paint(
    job: Callable[..., Array],
    tiling: Tiling,
    sources: Sequence[Source],
    dtype: DTypeLike,
    n_bands: int | None,
) -> Any:
    cores = _map_tiles(job, tiling, sources)
    return _as_image(cores, lambda core: core, tiling, dtype, n_bands)


def keep_labels(
    job: Callable[..., tuple[Array, Any]], tiling: Tiling, sources: Sequence[Source]
) -> tuple[Any, list[Any]]:
    def pack(tile: Tile, *windows: Source) -> tuple[bytes, tuple[int, ...], Any, Any]:
        labels, summary = job(tile, *windows)
        narrow = np.ascontiguousarray(labels, np.min_scalar_type(labels.max()))
        return imagecodecs.zstd_encode(narrow, 1), labels.shape, narrow.dtype, summary

    def unpack(packed: tuple[bytes, tuple[int, ...], Any]) -> Array:
        contents, shape, dtype = packed
        return np.frombuffer(imagecodecs.zstd_decode(contents), dtype).astype("i4").reshape(shape)

    results = _lazy.persist(_map_tiles(pack, tiling, sources))
    labels, summaries = (results.map_blocks(_pick, part, meta=_OPAQUE) for part in (slice(3), 3))
    # Held apart from the summaries, which are then free to go.
    labels = _as_image(_lazy.persist(labels), unpack, tiling, np.int32, None)
    return labels, _lazy.compute(summaries).ravel().tolist()


def renumber_tiles(labels: Any, tables: Sequence[Array], tiling: Tiling) -> Any:
    return da.map_blocks(
        lambda core, table: _tiles.look_up(table.item(), core),
        labels,
        _one_a_block(tables, tiling.counts),
        chunks=labels.chunks,
        meta=labels._meta,
    )


def look_up(table: Array, labels: Any) -> Any:
    return labels.map_blocks(
        lambda core, rows: _tiles.look_up(rows, core),
        dask.delayed(table, name=_lazy.new_name("table")),
        new_axis=list(range(labels.ndim, labels.ndim + table.ndim - 1)),
        chunks=(*labels.chunks, *table.shape[1:]),
        meta=table.take(labels._meta, axis=0),
    )


def _one_a_block(items: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """So that each task is sent its own item, and not them all."""
    return da.from_array(np.fromiter(items, object).reshape(shape), chunks=1, name=False)


def _map_tiles(job: Callable[..., Any], tiling: Tiling, sources: Sequence[Source]) -> Any:
    """An array with an element for each tile, which is whatever `job` gives."""
    tiles = _one_a_block(tiling._replace(in_turn=False).list_tiles(), (*tiling.counts, 1))
    check_size([max(s.stop - s.start for s in tiling.list_windows(axis)) for axis in range(3)], 1)
    arrays = [a for one in sources for a in (one[:2] if isinstance(one, Raster) else [one])]
    # The tasks hold no Dask array, only what is needed to make a source of each window.
    forms = [
        one._replace(values=_OPAQUE, valid=_OPAQUE) if isinstance(one, Raster) else one.ndim
        for one in sources
    ]
    return da.map_blocks(
        functools.partial(_call, job, forms),
        tiles,
        *(_cut_windows(array, tiling) for array in arrays),
        chunks=(1, 1, 1, 1),
        meta=_OPAQUE,
        name=_lazy.new_name("tile"),
    )


def _call(job: Callable[..., Any], forms: list[Any], tile: Array, *blocks: Array) -> Any:
    rest, windows = iter(blocks), []
    for form in forms:
        if isinstance(form, Raster):
            windows.append(crop(form._replace(values=next(rest), valid=next(rest)[..., 0]), ...))
        else:
            windows.append(next(rest)[..., 0] if form == 3 else next(rest))
    return _lazy.box(job(tile.item(), *windows), 4)


def _cut_windows(array: Any, tiling: Tiling) -> Any:
    """The windows laid side by side, each as one block with a last axis of bands."""
    array = da.asarray(array, name=False)
    array = array[..., None] if array.ndim == 3 else array.rechunk({3: -1})
    for axis in (2, 1, 0):
        parts = [array[(slice(None),) * axis + (span,)] for span in tiling.list_windows(axis)]
        array = da.concatenate([part.rechunk({axis: -1}) for part in parts], axis)
    return array


def _as_image(
    blocks: Any,
    read: Callable[[Any], Array],
    tiling: Tiling,
    dtype: DTypeLike,
    n_bands: int | None,
) -> Any:
    chunks = [tuple(np.diff(cuts).tolist()) for cuts in tiling.cuts]
    image = blocks.map_blocks(
        lambda block: read(block.item()) if n_bands else read(block.item())[..., None],
        chunks=(*chunks, n_bands or 1),
        meta=np.empty((0, 0, 0, 0), dtype),
        name=_lazy.new_name("image"),
    )
    return image if n_bands else image[..., 0]


def _pick(results: Array, part: Any) -> Array:
    return _lazy.box(results.item()[part], 4)
