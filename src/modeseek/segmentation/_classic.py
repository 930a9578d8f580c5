"""Comaniciu and Meer's regions: link pixels with close modes, fuse, and absorb the small."""

from typing import NamedTuple, Self

import numpy as np

from modeseek._arrays import Array
from modeseek._jit import index, kernel
from modeseek.segmentation import _graph as graph
from modeseek.segmentation._graph import Labels, Table

# A blurred edge leaves strips up to this many pixels thick, and this many deep on each side.
_BLUR_THICKNESS, _BLUR_LAYERS = 3, 3


class _Regions(NamedTuple):
    numbers: Labels  # the present label of each original one
    sizes: Array
    sums: Table
    pairs: Labels
    faces: Array  # along each border

    @classmethod
    def of(cls, labels: Labels, values: Array) -> Self:
        sizes = graph.count_pixels(labels)
        numbers = np.arange(len(sizes), dtype=np.int32)
        pairs, fates = graph.contract(graph.find_borders(labels)[0], numbers)
        sums = graph.sum_rows(labels.ravel(), values, len(sizes) - 1)
        return cls(numbers, sizes, sums, pairs, np.bincount(fates)[1:])

    def gaps(self) -> Table:
        """The squared distance between the mean values at the ends of each edge."""
        return _squared_gaps(self.sizes, self.sums, self.pairs)

    def joined(self, pairs: Labels) -> Self:
        numbers = graph.renumber_joined(len(self.sizes) - 1, pairs)
        pairs, fates = graph.contract(self.pairs, numbers)
        return type(self)(
            graph.relabel(numbers, self.numbers),
            np.bincount(numbers, self.sizes),
            graph.sum_rows(numbers, self.sums, numbers.max()),
            pairs,
            np.bincount(fates, self.faces)[1:],
        )


def link_modes(modes: Array, valid: Array, tolerance: float, n_jobs: int | None) -> Labels:
    """Join neighbouring pixels whose modes, one to a row, are nearer than `tolerance`."""

    def are_close(these: slice, those: slice) -> Array:
        steps = modes[these] - modes[those]
        return np.einsum("ij,ij->i", steps, steps) < tolerance**2

    return graph.label_connected(valid, are_close, n_jobs)


def simplify(
    labels: Labels, values: Array, *, fuse_within: float, min_size: int, deblur: bool = False
) -> Labels:
    """Fuse neighbours with close mean `values`, then give each small region to its closest.

    With `deblur`, the strips that a soft edge leaves between two regions go the same way.
    """
    regions = _Regions.of(labels, values)
    while fuse_within and (close := regions.gaps() < fuse_within**2).any():
        regions = regions.joined(regions.pairs[close])
    while len(chosen := _choose_absorbers(regions, regions.gaps(), regions.sizes < min_size)):
        regions = regions.joined(chosen)
    if deblur:
        is_solid = ~_find_blur(regions)[regions.numbers]
        for _ in range(_BLUR_LAYERS):
            is_blur = np.bincount(regions.numbers, is_solid) == 0
            gaps = np.where(is_blur[regions.pairs].all(axis=1), np.nan, regions.gaps())
            regions = regions.joined(_choose_absorbers(regions, gaps, is_blur))
    return graph.relabel(regions.numbers, labels)


def _find_blur(regions: _Regions) -> Array:
    """Thin regions whose value lies between their neighbours', as a drawn line's does not."""
    means, (a, b) = regions.sums / regions.sizes.clip(1)[:, None], regions.pairs.T.copy()
    pulls = (means[b] - means[a]) * (regions.faces / np.sqrt(regions.gaps()).clip(1e-9))[:, None]
    count = len(means) - 1
    net_pulls = graph.sum_rows(a, pulls, count) - graph.sum_rows(b, pulls, count)
    perimeters = np.bincount(regions.pairs.ravel(), regions.faces.repeat(2), count + 1)
    is_thin = 2 * regions.sizes < _BLUR_THICKNESS * perimeters
    return is_thin & (np.linalg.norm(net_pulls, axis=1) < perimeters / 2)


@kernel
def _squared_gaps(sizes: Table, sums: Table, pairs: Labels) -> Table:
    gaps = np.zeros(len(pairs))
    for edge in range(len(pairs)):
        a, b = index(pairs[edge, 0]), index(pairs[edge, 1])
        for band in range(sums.shape[1]):
            gaps[edge] += (sums[a, band] / sizes[a] - sums[b, band] / sizes[b]) ** 2
    return gaps


def _choose_absorbers(regions: _Regions, gaps: Table, is_due: Array) -> Labels:
    """Pair the regions that are due with their closest neighbours."""
    closest = np.zeros(len(regions.sizes), np.int32)
    is_tied = np.zeros(len(regions.sizes), bool)
    _find_closest(regions.pairs, gaps, closest, is_tied)
    is_due = is_due & (closest != 0)
    # A tie would go by order, which mirroring changes. It can wait while most others move on.
    if 2 * np.count_nonzero(is_due & is_tied) <= np.count_nonzero(is_due):
        is_due &= ~is_tied
    small = np.flatnonzero(is_due).astype(np.int32)
    return np.stack([small, closest.take(small)], axis=1)


@kernel
def _find_closest(pairs: Labels, gaps: Table, closest: Labels, is_tied: Array) -> None:
    least = np.full(len(closest), np.inf)
    for edge in range(len(pairs)):
        for side in range(2):
            region = index(pairs[edge, side])
            if gaps[edge] <= least[region]:
                is_tied[region] = gaps[edge] == least[region]
                least[region], closest[region] = gaps[edge], pairs[edge, 1 - side]
