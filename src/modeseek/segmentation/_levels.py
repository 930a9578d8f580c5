"""Bright objects, each cut at its own level in the tree of thresholds.

The connected sets above each threshold nest, and so form a tree. A set earns for each face of its
outline by how steep the image is there, and more if it is rounded. The objects are the sets, none
within another, that earn most together.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from modeseek._compile.jit import helper, index, kernel
from modeseek._core.arrays import Array, Raster
from modeseek._image.blur import gaussian_blur
from modeseek._image.graph import Labels, find_root

_N_LEVELS = 96  # thresholds
_N_SAMPLES = 10_000  # pixels, from which noise and contrast are measured
_N_MOMENTS = 10  # the sums of 1, z, y, x and of their six products
_EARNED, _FACES = _N_MOMENTS, _N_MOMENTS + 1  # further columns of a set's row


# Fitted on half of the 2018 Data Science Bowl's images, on six others, and on generated ones.
_BLUR = 0.9  # the standard deviation, in pixels
_SLICE_STRETCH = 3  # times less blur across slices, as a microscope has blurred that way already
_NECK_BLUR = 1.2  # more, of the brightness by which a volume's objects are parted
_FAINTEST = 0.003  # of the contrast: a slope that counts as noise in the cleanest image
_OBJECT_COST = 38.0  # what a set must earn, besides the cost of its faces
_WEAKEST = 0.08  # of the usual object's slope, under which a set is haze or debris
_MOST_FACES = 16  # over the size to the power 2/3; a ball has 7, and noise far more
_FLOOR = 4.0  # noises above the darkest twentieth, under which is only ground
# Of an object that a brighter one outshines:
_HALO = 2  # pixels round the brighter one that are no part of it
_LEAST_LIKENESS = 0.4  # its size and its height, as shares of the usual object's
_LEAST_ROUNDNESS = 0.85
# In a volume, faces are too cheap to tell noise by, and a set must stand clear of the median.
_LEAST_HEIGHT = 2.5  # noises
_LEAST_EXCESS = 400.0  # noises beyond that, summed over its voxels


class _Rules(NamedTuple):
    face_cost: float  # what a face must earn, by its slope in units of noise
    shape_power: float  # of the roundness, by which earnings are multiplied


_FLAT = _Rules(face_cost=1.1, shape_power=2.7)
_SOLID = _Rules(face_cost=0.2, shape_power=0.8)  # objects lie closer, and their edges are softer


class Found(NamedTuple):
    """Objects, which may have holes, and what they earn in all."""

    labels: Labels
    earnings: float
    brightness: Array | None  # in a volume, where a dark gap tells of a neck as much as its shape


def find_bright_objects(shades: Array, like: Raster, min_size: int, max_size: float) -> Found:
    """In a grid of float32. Sets of over `max_size` pixels are not considered."""
    places = np.flatnonzero(like.valid)
    places, is_solid = places[:: len(places) // _N_SAMPLES | 1], like.grid[0] > 1
    steps = np.maximum(like.steps, (_SLICE_STRETCH, 1, 1))
    smooth = gaussian_blur(shades, _BLUR, like._replace(spacing=tuple(steps)))
    low, median, high = _find_percentiles(smooth.take(places))
    if not (contrast := high - median or np.ptp(smooth[like.valid])):
        return Found(np.zeros(like.grid, np.int32), 0.0, None)
    noise = float32(np.hypot(_measure_noise(smooth, places), _FAINTEST * contrast))
    # Thresholds crowd near the ground, where dim objects are.
    heights = np.maximum(smooth - low, 0)
    levels = np.log1p(np.maximum(heights / (8 * noise) - _FLOOR / 8, 0))
    levels *= like.valid
    levels *= (_N_LEVELS - 1) / max(levels.max(), 1e-9)
    slopes, rules = (1 / (noise * like.steps)).astype(float32), _SOLID if is_solid else _FLAT

    def choose(levels: Array, valid: Array, least: int) -> tuple[Labels, float]:
        labels, limits = np.zeros(like.grid, np.int32), (least, float(max_size))
        return labels, _choose_sets(levels, smooth, valid, slopes, rules, *limits, labels.ravel())

    labels, earnings = choose(levels := levels.astype(np.uint8), like.valid, min_size)
    if not is_solid:
        if labels.any():
            labels += _find_outshone(labels, levels, heights, like.valid, choose)
        return Found(labels, earnings, None)
    excess = np.bincount(labels.ravel(), (smooth - (median + _LEAST_HEIGHT * noise)).ravel())
    n_chosen = int(np.count_nonzero(labels))
    labels *= (excess > _LEAST_EXCESS * noise).take(labels)
    earnings *= int(np.count_nonzero(labels)) / (n_chosen or 1)
    brightness = gaussian_blur(heights, _NECK_BLUR, like._replace(spacing=tuple(steps)))
    return Found(
        labels, earnings, brightness / brightness[labels > 0].mean() if labels.any() else None
    )


def _find_outshone(
    labels: Labels,
    levels: Array,
    heights: Array,
    valid: Array,
    choose: Callable[[Array, Array, int], tuple[Labels, float]],
) -> Labels:
    """Dim objects that touch the chosen ones, and so are sets only once those are taken away."""
    is_free, inside = valid & (labels == 0), np.flatnonzero(labels)
    for lines in (is_free[0], is_free[0].T) * _HALO:
        lines[1:] &= lines[:-1]
        lines[:-1] &= lines[1:]
    sizes = np.bincount(labels.take(inside))
    usual_height = _find_percentiles(heights.take(inside[:: len(inside) // _N_SAMPLES + 1]))[1]
    is_candidate = is_free & (heights > _LEAST_LIKENESS * usual_height)
    least_size = int(_LEAST_LIKENESS * np.median(sizes[sizes > 0]))
    more, _ = choose(levels * is_candidate, is_free, least_size)
    if not more.any():
        return more
    is_round = measure_roundness(more)[1] > _LEAST_ROUNDNESS
    is_round[0] = False
    return (is_round * (np.arange(len(is_round)) + len(sizes))).astype(np.int32).take(more)


def _find_percentiles(values: Array) -> Array:
    """The 5th, the median and the 99.8th."""
    ranks = (np.array([0.05, 0.5, 0.998]) * (len(values) - 1)).astype(int)
    return np.partition(values, ranks)[ranks]


def _measure_noise(grid: Array, places: Array) -> float:
    """The usual step between neighbours in a row, from the smaller half, which are not edges."""
    steps, middle = np.abs(grid.take(places) - grid.take(places + 1, mode="clip")), len(places) // 2
    return 2 * float(np.partition(steps, [0, middle])[: middle + 1].mean())


@kernel
def _choose_sets(
    levels: Array,
    smooth: Array,
    valid: Array,
    slopes: Array,
    rules: _Rules,
    min_size: int,
    max_size: float,
    labels: Labels,
) -> float:
    """Flood from the brightest level down, weighing each set as it stands after each level."""
    flat, values = levels.ravel(), smooth.ravel()
    is_valid, (order, ends) = valid.ravel(), _sort_by_level(flat)
    # A set is known by a node, and gains a new one when it joins another. `best` has the most
    # that it or its parts have been worth, and what its outline then earned, on how many faces.
    sums, best = np.empty((1024, _N_MOMENTS + 2)), np.empty((1024, 3))
    roots, links = np.zeros(1024, np.int32), np.zeros((1024, 3), np.int32)
    touched = np.empty(len(order), np.int32)
    count: Any = np.int64(1)
    for level in range(_N_LEVELS - 1, 0, -1):
        pixels = order[ends[level + 1] : ends[level]]
        room = 2 * (count + len(pixels))  # joins never outnumber starts
        if room > sums.shape[0]:
            sums, best = _enlarge(sums, count, 2 * room), _enlarge(best, count, 2 * room)
            roots = _enlarge(roots.reshape(-1, 1), count, 2 * room).ravel()
            links = _enlarge(links, count, 2 * room)
        image, nodes = (values, is_valid, slopes), (sums, best, roots, links)
        count, n_touched = _flood_level(
            level, pixels, levels.shape, image, labels, nodes, count, touched
        )
        _weigh(level, touched[:n_touched], nodes, rules, min_size, max_size)
    total = 0.0
    for node in range(1, count):
        total += best[node, 0] if roots[node] == node else 0
    _label_chosen(flat, links[:count], best, labels)
    return total


@helper
def _flood_level(
    level: int,
    pixels: Array,
    shape: tuple[int, ...],
    image: tuple[Array, ...],
    labels: Labels,
    nodes: tuple[Array, ...],
    count: int,
    touched: Array,
) -> tuple[int, int]:
    """Add a level's pixels and list the nodes that grow. Give the counts of all and of those."""
    links, n_touched = nodes[3], 0
    for pixel in pixels:
        node, count = _flood(pixel, shape, image[0], image[1], image[2], labels, nodes, count)
        if links[node, 2] != level:
            links[node, 2], touched[n_touched], n_touched = level, node, n_touched + 1
    return count, n_touched


@helper
def _weigh(
    level: int,
    touched: Array,
    nodes: tuple[Array, ...],
    rules: _Rules,
    min_size: int,
    max_size: float,
) -> None:
    """Choose each set that is now worth more than it or its parts have been."""
    sums, best, roots, links = nodes
    for node in touched:
        own = sums[node]
        is_sponge = own[_FACES] > _MOST_FACES * own[0] ** (2 / 3)
        if roots[node] == node and min_size <= own[0] <= max_size and not is_sponge:
            worth = own[_EARNED] * find_roundness(own) ** rules.shape_power
            worth -= rules.face_cost * own[_FACES] + _OBJECT_COST
            if worth > best[node, 0]:
                best[node, 0], links[node, 1] = worth, level
                best[node, 1], best[node, 2] = own[_EARNED], own[_FACES]


@helper
def _flood(
    pixel: int,
    shape: tuple[int, ...],
    values: Array,
    is_valid: Array,
    slopes: Array,
    labels: Labels,
    nodes: tuple[Array, ...],
    count: int,
) -> tuple[int, int]:
    """Add a pixel to the sets beside it, or start one. Give its node, and the count of nodes."""
    (n_slices, rows, columns), (sums, best, roots, links) = shape, nodes
    line = int(np.uint32(pixel) // np.uint32(columns))
    z = line // rows if n_slices > 1 else 0
    y, x = line - z * rows, pixel - line * columns
    node, earned, faces = 0, 0.0, 0
    for axis, (place, size, stride) in enumerate(
        ((z, n_slices, rows * columns), (y, rows, columns), (x, columns, 1))
    ):
        for side in (-1, 1):
            other = index(pixel + side * stride)
            if not (0 <= place + side < size and is_valid[other]):
                continue
            gain = _earn(abs(values[pixel] - values[other]) * slopes[axis])
            if labels[other] == 0:
                earned, faces = earned + gain, faces + 1
                continue
            earned, faces, theirs = (earned - gain, faces - 1, find_root(roots, labels[other]))
            if node and theirs != node:
                roots[count], links[count, 0], links[count, 1], links[count, 2] = (count, 0, 0, 0)
                for column in range(sums.shape[1]):
                    sums[count, column] = sums[node, column] + sums[theirs, column]
                best[count, 0] = best[node, 0] + best[theirs, 0]
                roots[node] = roots[theirs] = links[node, 0] = links[theirs, 0] = count
                theirs, count = count, count + 1
            node = theirs
    if node == 0:
        node, roots[count], count = count, count, count + 1
        best[node, 0], links[node, 0], links[node, 1], links[node, 2] = 0, 0, 0, 0
        for column in range(sums.shape[1]):
            sums[node, column] = 0
    labels[pixel] = node
    add_place(sums[index(node)], z, y, x)
    sums[node, _EARNED] += earned
    sums[node, _FACES] += faces
    return node, count


@kernel
def _enlarge(table: Array, n_used: int, n_rows: int) -> Array:
    """With room for more rows, which costs no memory until they are used."""
    longer = np.empty((n_rows, table.size // len(table)), table.dtype)
    longer[:n_used] = table[:n_used]
    return longer


@kernel
def _sort_by_level(levels: Array) -> tuple[Array, Array]:
    """The pixels above level 0, brightest first, and how many are at each level or above."""
    ends = np.zeros(_N_LEVELS + 1, np.int64)
    for level in levels:
        ends[level] += 1
    ends = np.cumsum(ends[::-1])[::-1].copy()
    order, places = np.empty(ends[1], np.int32), ends[1:].copy()
    for pixel in range(len(levels)):
        if levels[pixel]:
            order[places[levels[pixel]]] = pixel
            places[levels[pixel]] += 1
    return order, ends


@kernel
def _label_chosen(levels: Array, links: Labels, best: Array, labels: Labels) -> None:
    """`links` hold each node's parent and the level at which it is chosen, if it is."""
    owners = np.zeros(len(links), np.int32)
    for node in range(len(links) - 1, 0, -1):  # parents first
        owners[node] = owners[links[node, 0]] or (node if links[node, 1] else 0)
    chosen = np.flatnonzero(owners == np.arange(len(owners)))[1:]
    slopes, weights = (1 + best[chosen, 1] / best[chosen, 2] / 4) ** 4 - 1, best[chosen, 0]
    usual = np.exp((np.log(slopes) * weights).sum() / weights.sum())
    links[chosen[slopes < _WEAKEST * usual], 1] = _N_LEVELS
    for pixel in range(len(labels)):
        owner = owners[index(labels[pixel])]
        labels[pixel] = owner if levels[pixel] >= links[index(owner), 1] else 0


@helper
def _earn(slope: float) -> float:
    """About ``log(1 + slope)``, so that a bright spot does not outweigh the dim object round it."""
    return float32(4) * np.sqrt(np.sqrt(float32(1) + slope)) - float32(4)


@helper
def add_place(sums: Array, z: int, y: int, x: int) -> None:
    """Count a pixel in a row of moments."""
    for column, term in enumerate(
        (1, z + 0, y + 0, x + 0, z * z, z * y, z * x, y * y, y * x, x * x)
    ):
        sums[column] += term


@helper
def find_roundness(sums: Array) -> float:
    """From a row of moments, the size over that of an ellipse or ellipsoid that is as spread."""
    n, own = sums[0], 1 / 12
    z, y, x = sums[1] / n, sums[2] / n, sums[3] / n
    zz, zy, zx = sums[4] / n - z * z, sums[5] / n - z * y, sums[6] / n - z * x
    yy, yx, xx = sums[7] / n - y * y + own, sums[8] / n - y * x, sums[9] / n - x * x + own
    if zz < 1e-9:
        return n / (4 * np.pi * np.sqrt(yy * xx - yx * yx))
    volume = (zz + own) * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return n / (4 / 3 * np.pi * 5**1.5 * np.sqrt(volume))


@kernel
def measure_roundness(labels: Labels) -> tuple[Array, Array]:
    """The size and the roundness of each label."""
    sums = np.zeros((labels.max() + 1, _N_MOMENTS))
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            for x in range(labels.shape[2]):
                if labels[z, y, x]:
                    add_place(sums[index(labels[z, y, x])], z, y, x)
    return sums[:, 0].copy(), np.array([find_roundness(row) for row in sums])
