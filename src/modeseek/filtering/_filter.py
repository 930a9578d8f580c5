"""The public filter."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from modeseek._backends.devices import check_device, place_like, to_host
from modeseek._backends.gpu_arrays import is_on_gpu
from modeseek._backends.tiles import count_tile_pixels, split_into_tiles
from modeseek._backends.tiling import Tile, crop
from modeseek._core.arrays import (
    Array,
    ChannelAxis,
    Raster,
    Spacing,
    as_raster,
    cast_like,
    chunked_like,
    is_lazy,
)
from modeseek._core.docs import IMAGE, documented
from modeseek._core.options import ColorSpace, Device, ImageKernel
from modeseek._image.color import choose_view, from_rgb, to_rgb
from modeseek._image.statistics import ValueStatistics, measure_values, with_gains
from modeseek.filtering._modes import find_modes
from modeseek.filtering._window import Window


@documented(IMAGE)
def mean_shift_filter(
    image: ArrayLike,
    spatial_radius: float | None = None,
    range_radius: float | None = None,
    *,
    kernel: ImageKernel = "flat",
    color_space: ColorSpace | None = None,
    max_iter: int = 10,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    n_jobs: int | None = None,
    device: Device = "cpu",
) -> Array:
    """Smooth an image and keep its edges, by moving each pixel to its mode.

    A pixel is a point in position and value. It moves, again and again, to the mean of the pixels
    that are nearer than `spatial_radius` in position and than `range_radius` in value.

    Parameters
    ----------
    image : array
        Grey, colour or many bands; flat or a volume; integer or float. A Dask array gives a Dask
        array, with the same values whatever its chunks.
    max_iter : int
        The most steps that a pixel takes. It stops sooner at a step under 1% of the radii.

    Returns
    -------
    array
        Of the shape and type of `image`.

    References
    ----------
    D. Comaniciu and P. Meer, "Mean shift: a robust approach toward feature space analysis",
    IEEE TPAMI 24(5), 2002.

    Examples
    --------
    >>> mean_shift_filter(np.array([[10, 12, 14, 200, 204]]), 5, 20)
    array([[ 12,  12,  12, 202, 202]])
    """
    check_device(device, is_elsewhere=is_lazy(image))

    def choose_window(raster: Raster, estimate: Callable[[], float]) -> Window:
        options = spatial_radius, range_radius, kernel, max_iter, device
        return Window.choose(raster, estimate, *options)

    if device == "cuda" and is_on_gpu(image) and color_space is None:
        from modeseek.filtering._resident import filter_resident

        filtered = filter_resident(
            image, channel_axis, mask, spacing, choose_window, weighs_bands=range_radius is None
        )
        if filtered is not None:
            return filtered
    source = as_raster(to_host(image), channel_axis, to_host(mask), spacing, keep_lazy=True)
    choose_view(source, color_space)
    measure = functools.cache(lambda: _measure(source, color_space, n_jobs))
    window = choose_window(source, lambda: measure()[0].range_radius)
    # With a radius given, a lazy image is not read before its result is wanted.
    origin, gains = (measure()[0].centre, measure()[1]) if range_radius is None else (None, None)
    # No path can leave such a margin, so tiles change nothing.
    margins = [math.ceil(window.max_iter * radius) for radius in window.find_radii(source).tolist()]
    tiling = split_into_tiles(
        source.valid, count_tile_pixels(source.n_bands), margins, n_jobs=n_jobs
    )
    job = functools.partial(_filter_tile, window, color_space, origin, gains)
    filtered = replace(tiling, in_turn=True).map_tiles(
        job, source, dtype=source.values.dtype, n_bands=source.n_bands
    )
    return place_like(chunked_like(source.restore(filtered), image), image)


def _measure(
    raster: Raster, color_space: ColorSpace | None, n_jobs: int | None
) -> tuple[ValueStatistics, Array | None]:
    """The statistics of the values that pixels climb on, and any gains of the bands there."""
    found = measure_values(raster, choose_view(raster, color_space), n_jobs=n_jobs)
    if color_space or (gains := found.find_band_gains(raster.values.dtype)) is None:
        return found, None
    return measure_values(raster, functools.partial(with_gains, gains=gains), n_jobs=n_jobs), gains


def _filter_tile(
    window: Window,
    color_space: ColorSpace | None,
    origin: Array | None,
    gains: Array | None,
    tile: Tile,
    source: Raster,
) -> Array:
    raster = from_rgb(source, color_space, tile.n_jobs)
    core = source.values[tile.inner].copy()
    starts, filtered = crop(raster, tile.inner).pixels, core.reshape(-1, source.n_bands)

    def write(run: slice, shifts: Array) -> None:
        with np.errstate(invalid="ignore"):
            modes = starts[run] + (shifts if gains is None else shifts / gains)
        if color_space is None:
            # Only where there is a change, as float64 cannot hold every 64-bit integer.
            np.copyto(filtered[run], cast_like(modes, filtered.dtype), where=shifts != 0)
        else:
            moved = shifts.any(axis=1, keepdims=True)
            np.copyto(filtered[run], to_rgb(modes, color_space, filtered.dtype), where=moved)

    if origin is None:  # 8-bit values have no offset that could cost precision
        is_small = raster.values.itemsize == 1
        origin = np.zeros(raster.n_bands) if is_small else measure_values(raster).centre
    find_modes(with_gains(raster, gains), origin, window, write, box=tile.inner, n_jobs=tile.n_jobs)
    return core


@documented(IMAGE)
def estimate_range_radius(
    image: ArrayLike,
    *,
    color_space: ColorSpace | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> float:
    """The range radius that the flat kernel takes when none is given.

    It is ``1 + 2 / sqrt(bands)`` times the median distance in value between neighbouring pixels,
    or 6% of the spread of the values if that is more. It scales with the values and ignores
    outliers. Where one band is over four times as noisy as another, except in 8-bit RGB, each is
    first scaled to the noisiest, as it is in any call that estimates the radius.

    Returns
    -------
    float
        In the units of the values, or of `color_space`.
    """
    raster = as_raster(to_host(image), channel_axis, to_host(mask), keep_lazy=True)
    return _measure(raster, color_space, None)[0].range_radius
