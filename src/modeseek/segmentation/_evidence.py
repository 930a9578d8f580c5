"""What the merger knows: histograms within regions, and contrast along their borders."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import float32

from modeseek._arrays import Array, Raster
from modeseek._jit import index, kernel
from modeseek.filtering._blur import blur
from modeseek.segmentation import _graph as graph
from modeseek.segmentation._graph import Labels, Table
from modeseek.segmentation._leaves import Leaves
from modeseek.segmentation._scale import Reduction

BINS = 16
# Columns of the table of borders: sums over their faces.
FACES, FINE, BROAD, COLOUR, TEXTURE, SALIENCE = range(6)


class Evidence(NamedTuple):
    """Sums for each region and each border, which add up when regions merge."""

    sizes: Table
    frames: Table  # pixels on the edge of the image
    histograms: Array  # (region, BINS for each of brightness, texture, then the colour axes)
    pairs: Labels
    borders: Table


def gather_evidence(leaves: Leaves, channels: Array) -> Evidence:
    """Describe the leaves by `channels`, which are at the reduced size."""
    labels, reduced, reduction = leaves
    brightness, colours = channels[0], channels[1:]
    activity = _slope(blur(brightness, 0.6, reduced), reduced)
    texture = np.log(activity + float32(0.5))

    sizes = graph.count_pixels(labels)
    histograms = np.zeros((len(sizes), (len(channels) + 1) * BINS), float32)
    for number, shades in enumerate(_list_shades(channels, blur(texture, 1, reduced))):
        places = np.clip((shades + 0.5) * (BINS - 1), 0, BINS - 1.001)
        _fill_histograms(labels, reduction, places, number * BINS, histograms)

    pairs, sides = graph.find_borders(labels)
    before, after = reduction.cells_across(sides).T.astype(np.intp, order="C")

    def across(grid: Array, sigma: float) -> Array:
        blurred = blur(grid, sigma, reduced).ravel()
        return np.abs(blurred.take(after) - blurred.take(before))

    def colour_across(sigma: float) -> Array:
        return np.sqrt(sum((across(axis, sigma) ** 2 for axis in colours), np.zeros_like(fine)))

    fine = across(brightness, 1)
    surround = blur(activity, 4, reduced).ravel()
    # A step counts for more where its surroundings are calm.
    salience = (fine + colour_across(1)) / (surround.take(before) + surround.take(after) + 1)
    pairs, fates = graph.contract(pairs, np.arange(len(sizes), dtype=np.int32))
    faces = [np.ones_like(fine), fine, across(brightness, 2.5), colour_across(5)]
    faces += [across(texture, 3), salience]
    borders = np.hstack([graph.sum_rows(fates, face[:, None], len(pairs))[1:] for face in faces])
    return Evidence(sizes, _count_frames(labels, len(sizes)), histograms, pairs, borders)


def _list_shades(channels: Array, texture: Array) -> Iterator[Array]:
    """What each histogram counts, brought to about -0.5 to 0.5."""
    yield channels[0] / 150
    yield (texture - 1) / 4.5
    for colour in channels[1:]:
        yield colour / (2 * abs(colour) + 40)


def _slope(grid: Array, like: Raster) -> Array:
    squares = np.zeros_like(grid)
    for axis, step in enumerate(like.steps):
        if grid.shape[axis] > 1:
            squares += np.gradient(grid, float32(step), axis=axis) ** 2
    return np.sqrt(squares)


def _count_frames(labels: Labels, n_rows: int) -> Table:
    frames = np.zeros(n_rows)
    for axis, size in enumerate(labels.shape):
        if size > 1:
            frames += np.bincount(labels.take([0, -1], axis=axis).ravel(), minlength=n_rows)
    return frames


@kernel
def _fill_histograms(
    labels: Labels, reduction: Reduction, places: Array, first: int, histograms: Array
) -> None:
    """Share each pixel between the two bins next to its cell's place."""
    depth, rows, columns = labels.shape
    cells = reduction.column_cells
    for z in range(depth):
        for y in range(rows):
            line, row, run = labels[z, y], index(reduction.row_cells[y]), float32(0)
            for x in range(columns):
                run += float32(1)
                if x + 1 < columns and cells[x + 1] == cells[x] and line[x + 1] == line[x]:
                    continue
                place, region = places[z, row, index(cells[x])], index(line[x])
                upper_share = place - float32(int(place))
                histograms[region, index(first + int(place))] += run - run * upper_share
                histograms[region, index(first + int(place) + 1)] += run * upper_share
                run = float32(0)
