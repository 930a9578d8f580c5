"""The public filter."""

import numpy as np
from numpy.typing import ArrayLike

from modeseek._arrays import Array, ChannelAxis, Spacing, as_raster, cast_like
from modeseek.filtering._color import ColorSpace, from_rgb, to_rgb
from modeseek.filtering._modes import Kernel, choose_radii, find_modes
from modeseek.filtering._statistics import measure_values


def mean_shift_filter(
    image: ArrayLike,
    spatial_radius: float | None = None,
    range_radius: float | None = None,
    *,
    kernel: Kernel = "flat",
    color_space: ColorSpace | None = None,
    max_iter: int = 10,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    n_jobs: int | None = None,
) -> Array:
    """Smooth an image and keep its edges, by moving each pixel to its mode.

    A pixel is a point in position and value. It moves, again and again, to the mean of the pixels
    that are nearer than `spatial_radius` in position and than `range_radius` in value.

    Parameters
    ----------
    image : array
        Grey, colour or many bands; flat or a volume; integer or float.
    spatial_radius : float, optional
        In pixels, or in the units of `spacing`. By default 7 pixels, or 3.5 in a volume.
    range_radius : float, optional
        In the units of the values, or of `color_space`. By default `estimate_range_radius`.
    kernel : "flat" or "gaussian"
        How neighbours are weighted. For a Gaussian the radii are standard deviations, and their
        defaults are halved to smooth as much.
    color_space : "lab" or "luv", optional
        Measure distances between sRGB colours there. Floats must lie from 0 to 1.
    max_iter : int
        The most steps that a pixel takes. It stops sooner at a step under 1% of the radii.
    channel_axis : int or None, optional
        The axis of the bands, or None if there is none. By default a 2-D array is grey, and
        otherwise the last axis is taken if it is short.
    mask : array of bool, optional
        True where a pixel counts. Masked, NaN and infinite pixels are ignored and left as they are.
    spacing : sequence of float, optional
        The distance between pixels along each spatial axis.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.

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
    source = as_raster(image, channel_axis, mask, spacing)
    raster = from_rgb(source, color_space, n_jobs)
    statistics = measure_values(raster)
    spatial_radius, range_radius = choose_radii(
        raster, statistics, spatial_radius, range_radius, kernel
    )

    starts = raster.pixels
    filtered = source.pixels.copy()

    def write(run: slice, shifts: Array) -> None:
        with np.errstate(invalid="ignore"):
            modes = starts[run] + shifts
        if color_space is None:
            # Only where there is a change, as float64 cannot hold every 64-bit integer.
            np.copyto(filtered[run], cast_like(modes, filtered.dtype), where=shifts != 0)
        else:
            moved = shifts.any(axis=1, keepdims=True)
            np.copyto(filtered[run], to_rgb(modes, color_space, filtered.dtype), where=moved)

    find_modes(
        raster,
        statistics.centre,
        write,
        spatial_radius=spatial_radius,
        range_radius=range_radius,
        kernel=kernel,
        max_iter=max_iter,
        n_jobs=n_jobs,
    )
    return source.restore(filtered)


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
    outliers. The parameters are those of `mean_shift_filter`.
    """
    raster = from_rgb(as_raster(image, channel_axis, mask), color_space, n_jobs=None)
    return measure_values(raster).range_radius
