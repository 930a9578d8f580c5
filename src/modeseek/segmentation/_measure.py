"""Sizes, places and mean values of labelled regions."""

import numpy as np
from numpy.typing import ArrayLike

from modeseek._arrays import Array, ChannelAxis, Raster, as_labels, as_raster
from modeseek._jit import index, kernel
from modeseek._parallel import run_chunks
from modeseek.segmentation._graph import Labels, Table, add_rows


def measure_regions(
    labels: ArrayLike, image: ArrayLike, *, channel_axis: ChannelAxis = "auto"
) -> dict[str, Array]:
    """A table with a row for each region, ready for ``pandas.DataFrame`` or `io.write_table`.

    The columns are ``label``; ``area`` in pixels; ``centroid_x`` and ``centroid_y``, where the
    first pixel's centre is 0; the box ``x``, ``y``, ``width`` and ``height``; and ``mean_0``,
    ``mean_1``, ... for the bands. A volume adds ``centroid_z``, ``z`` and ``depth``.

    Examples
    --------
    >>> table = measure_regions([[1, 1, 2]], [[10, 20, 90]])
    >>> table["area"], table["mean_0"]
    (array([2, 1]), array([15., 90.]))
    """
    raster = as_raster(image, channel_axis)
    names, numbers = number_labels(as_labels(labels, raster.shape))
    areas = np.bincount(numbers.ravel())
    sums = np.zeros((len(names), 3), np.int64)
    lows, highs = np.full_like(sums, numbers.size), np.zeros_like(sums)
    _measure_places(numbers.reshape(raster.valid.shape), sums, lows, highs)
    rows = np.flatnonzero((areas > 0) & (names != 0))
    axes = list(enumerate("xyz"[: len(raster.shape)]))
    extents = ("width", "height", "depth")
    means = mean_values(numbers, raster)[rows]
    return {
        "label": names[rows],
        "area": areas[rows],
        **{f"centroid_{name}": sums[rows, axis] / areas[rows] for axis, name in axes},
        **{name: lows[rows, axis] for axis, name in axes},
        **{extents[axis]: highs[rows, axis] - lows[rows, axis] + 1 for axis, _ in axes},
        **{f"mean_{band}": means[:, band] for band in range(raster.n_bands)},
    }


def number_labels(labels: Array) -> tuple[Array, Labels]:
    """Labels as indices into their names, so that their table is no larger than the image."""
    largest = int(labels.max())
    if largest <= labels.size:
        return np.arange(largest + 1), np.require(labels, np.int32, ["C", "W"])
    names, numbers = np.unique(labels, return_inverse=True)
    return names, np.ascontiguousarray(numbers, np.int32)


def mean_values(labels: Labels, raster: Raster) -> Table:
    """The mean of each band over the valid pixels of each label; NaN where there are none."""
    groups, valid = labels.ravel(), raster.valid.ravel()
    pixels = raster.pixels
    spare = int(groups.max()) + 1
    if not valid.all():
        groups = np.where(valid, groups, np.int32(spare))
    sums = np.zeros((spare + 1, raster.n_bands))

    def add(start: int, stop: int) -> None:
        add_rows(groups[start:stop], pixels[start:stop].astype(np.float64), sums)

    run_chunks(add, len(pixels), item_cost=50 * raster.n_bands, n_jobs=1)
    with np.errstate(invalid="ignore"):
        return (sums / np.bincount(groups, minlength=spare + 1)[:, None])[:spare]


@kernel
def _measure_places(labels: Labels, sums: Array, lows: Array, highs: Array) -> None:
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            for x in range(labels.shape[2]):
                label = index(labels[z, y, x])
                for axis, place in enumerate((x, y, z)):
                    sums[label, axis] += place
                    lows[label, axis] = min(lows[label, axis], place)
                    highs[label, axis] = max(highs[label, axis], place)
