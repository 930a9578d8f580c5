"""What the merger knows: histograms within regions, and contrast along their borders."""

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

    places = np.stack(
        [
            brightness / 150,
            (blur(texture, 1, reduced) - 1) / 4.5,
            *colours / (2 * abs(colours) + 40),
        ]
    )
    places = np.clip((places + 0.5) * (BINS - 1), 0, BINS - 1.001)
    sizes = np.bincount(labels.ravel()).astype(np.float64)
    histograms = np.zeros((len(sizes), len(places) * BINS), float32)
    _fill_histograms(labels, reduction, places, histograms)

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
    faces = [np.ones_like(fine), fine, across(brightness, 2.5), colour_across(5)]
    faces += [across(texture, 3), salience]
    pairs, fates = graph.contract(pairs, np.arange(len(sizes), dtype=np.int32))
    borders = graph.sum_rows(fates, np.stack(faces, axis=1), len(pairs))[1:]
    return Evidence(sizes, _count_frames(labels, len(sizes)), histograms, pairs, borders)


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
    labels: Labels, reduction: Reduction, places: Array, histograms: Array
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
                for channel in range(len(places)):
                    place = places[channel, z, row, index(cells[x])]
                    upper_share = place - np.floor(place)
                    lower = channel * BINS + int(place)
                    histograms[index(line[x]), index(lower)] += run - run * upper_share
                    histograms[index(line[x]), index(lower + 1)] += run * upper_share
                run = float32(0)
